"""Motion as the generator sees it: bone directions and the pelvis' steps, in axes that turn with the person."""

import numpy as np

from camenv.body.landmarks import LEG
from camenv.body.skeleton import BODY, PARENTS, indices, mirror_indices

FPS = 30
BONES = len(BODY) - 1
FEATURES = 3 * BONES + 4  # Then the step forward, the step left, the turn, and the lowest joint's height.
FOOT_HEIGHT = 0.035  # Of the ball of a standing foot.

_HIPS, _SHOULDERS = (indices(BODY, (f"left_{part}", f"right_{part}")) for part in ("hip", "shoulder"))
_LEG = indices(BODY, ("left_knee", "left_ankle")) - 1
_HIP_BONES = _HIPS - 1
_LIMITS = np.array([(-0.2, -0.2, -0.5, 0), (0.25, 0.2, 0.5, 1)], np.float32)
_SUMS = np.zeros((len(BODY), BONES), np.float32)  # Adds up the bones between the pelvis and each joint.
for _joint in range(1, len(BODY)):
    _SUMS[_joint] = _SUMS[PARENTS[_joint]]
    _SUMS[_joint, _joint - 1] = 1


def bone_lengths(joints: np.ndarray) -> np.ndarray:
    """[BONES], of a clip [T, len(BODY), 3]."""
    return np.linalg.norm(joints - joints[:, PARENTS], axis=-1).mean(0)[1:]


def mirrored(joints: np.ndarray) -> np.ndarray:
    return joints[:, mirror_indices(BODY)] * np.array([-1, 1, 1], np.float32)


def _turn(vectors: np.ndarray, angle: np.ndarray) -> np.ndarray:
    """Turn [..., N, 3] about the vertical by angles [...]."""
    cos, sin = np.cos(angle), np.sin(angle)
    matrices = np.zeros((*angle.shape, 3, 3), np.float32)
    matrices[..., 0, 0], matrices[..., 0, 1], matrices[..., 1, 0], matrices[..., 1, 1] = cos, sin, -sin, cos
    matrices[..., 2, 2] = 1
    return vectors @ matrices


def encode(joints: np.ndarray) -> np.ndarray:
    """A clip [T, len(BODY), 3] at `FPS` as features [T, FEATURES], for a body of average size."""
    from scipy.ndimage import gaussian_filter1d  # Only training encodes.

    joints = joints * (LEG / bone_lengths(joints)[_LEG].sum())
    across = sum(joints[:, left] - joints[:, right] for left, right in (_HIPS, _SHOULDERS))
    across = gaussian_filter1d(across, 4, axis=0, mode="nearest")
    heading = gaussian_filter1d(np.unwrap(np.arctan2(-across[:, 0], across[:, 1])), 2, mode="nearest")
    bones = (joints - joints[:, PARENTS])[:, 1:]
    directions = _turn(bones / np.linalg.norm(bones, axis=-1, keepdims=True).clip(1e-6), -heading)
    steps = _turn(np.gradient(joints[:, :1], axis=0), -heading)[:, 0, :2]
    lowest = joints[..., 2].min(1)
    lift = (lowest - np.quantile(lowest, 0.2)).clip(0)
    return np.column_stack([directions.reshape(len(joints), -1), steps, np.gradient(heading), lift]).astype(np.float32)


def constrain(features: np.ndarray) -> np.ndarray:
    """The nearest features [B, T, FEATURES] that a body could have, which keeps a long generation from drifting."""
    directions = features[..., : 3 * BONES].reshape(*features.shape[:2], BONES, 3).copy()
    left, right = _HIP_BONES
    directions[:, :, left] -= directions[:, :, right]  # The pelvis is the midpoint of the hips.
    directions[:, :, right] = -directions[:, :, left]
    directions /= np.sqrt(np.einsum("...i,...i", directions, directions)[..., None] + 1e-12)
    return np.concatenate([directions.reshape(*features.shape[:2], -1), features[..., -4:].clip(*_LIMITS)], -1)


def decode(features: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Features [B, T, FEATURES] and bone lengths [B, BONES] as joints [B, T, len(BODY), 3]."""
    directions = features[..., : 3 * BONES].reshape(*features.shape[:2], BONES, 3) * lengths[:, None, :, None]
    size = lengths[:, _LEG].sum(1)[:, None] / LEG
    heading = _integrate(features[..., -2])
    steps = np.concatenate([features[..., -4:-2], np.zeros_like(features[..., :1])], -1) * size[..., None]
    joints = _turn(_SUMS @ directions, heading) + _integrate(_turn(steps[:, :, None], heading))
    joints[..., 2] += ((features[..., -1] + FOOT_HEIGHT) * size - joints[..., 2].min(2))[..., None]
    return joints


def _integrate(rates: np.ndarray) -> np.ndarray:
    return rates.cumsum(1) - rates / 2
