"""The abstract-image paper's heatmap codes (§3.3–3.5) for a viewpoint and for bone directions.

Decoding takes the mean unit vector under a heatmap, so it falls between cells and ignores seams.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from camenv.body.skeleton import LAYOUTS, PARENT, indices
from camenv.errors import InputError, number, shaped, whole_number

JOINTS = LAYOUTS["abstract14"]
BONES = JOINTS[1:]  # Each is named for the joint that it ends at.
BONE_PARENTS = indices(JOINTS, ["pelvis" if name == "neck" else PARENT[name] for name in BONES])
BONE_SUMS = np.zeros((len(JOINTS), len(BONES)), np.float32)  # Adds up the bones between the pelvis and each joint.
for _bone, _parent in enumerate(BONE_PARENTS):
    BONE_SUMS[_bone + 1] = BONE_SUMS[_parent]
    BONE_SUMS[_bone + 1, _bone] = 1

# The paper presets the mean of its training set's bones; these are an average adult's, on our skeleton.
_LENGTHS = {"hip": 0.1, "knee": 0.405, "ankle": 0.425, "neck": 0.45, "shoulder": 0.195, "elbow": 0.29, "wrist": 0.22}
PRESET_LENGTHS = np.array([_LENGTHS[name.split("_")[-1]] for name in BONES])
_SIDES = [indices(JOINTS, (f"{side}_hip", f"{side}_shoulder")) for side in ("left", "right")]


def cell_angles(count: int, span: float = 2 * np.pi) -> np.ndarray:
    """The angles at the centres of `count` cells that divide `span`, which is centred on zero."""
    return ((np.arange(count) + 0.5) / count - 0.5) * span


def gaussian(angles: Any, count: int, span: float, sigma: float, wrap: bool, xp: Any = np) -> Any:
    """Eqs. 1 and 2 along one axis: angles [...] to [..., count], with a peak of 1 and `sigma` in cells.

    `xp` is the angles' array library, so that training can draw its targets on a GPU.
    """
    gaps = xp.asarray(cell_angles(count, span), dtype=angles.dtype, device=angles.device) - angles[..., None]
    gaps = (gaps + np.pi) % (2 * np.pi) - np.pi if wrap else gaps
    return xp.exp(-0.5 * ((gaps * (count / span / sigma)) ** 2).clip(max=100))  # Tinier values are slow to compute.


def direction_to_angles(directions: np.ndarray) -> np.ndarray:
    """[..., 3] to [..., 2]: the angle about z from +x, and the angle from the xy plane towards +z."""
    x, y, z = np.moveaxis(directions, -1, 0)
    return np.stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))], -1)


def angles_to_direction(angles: np.ndarray) -> np.ndarray:
    around, up = np.moveaxis(angles, -1, 0)
    return np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], -1)


def _batch(name: str, value: ArrayLike, *tail: int | str) -> np.ndarray:
    return shaped(name, value, *np.shape(value)[: -len(tail)], *tail)


def viewpoint_of(joints_world: ArrayLike, R: ArrayLike) -> np.ndarray:
    """Azimuth and elevation [..., 2] of a camera with rotation R [..., 3, 3] that faces abstract14 joints [..., 14, 3].

    Both are zero in front of the subject, and grow to their left and upwards. Measuring from the subject's level
    heading is Algorithm 1 without the rounding to a camera: it puts the seam, ±π, behind them.
    """
    joints, backward = _batch("joints", joints_world, len(JOINTS), 3), -_batch("R", R, 3, 3)[..., 2, :]
    left = (joints[..., _SIDES[0], :] - joints[..., _SIDES[1], :]).sum(-2)
    angles = direction_to_angles(backward + np.zeros_like(left))
    angles[..., 0] = (angles[..., 0] - np.arctan2(-left[..., 0], left[..., 1]) + np.pi) % (2 * np.pi) - np.pi
    return angles


def viewpoint_to_heatmap(viewpoint: ArrayLike, size: int = 64, sigma: float = 1.0) -> np.ndarray:
    """[..., 2] to [..., size, size]. Columns are azimuths from −π to π, and wrap; rows are elevations from −π/2 up."""
    angles, size, sigma = (
        _batch("viewpoint", viewpoint, 2),
        whole_number("size", size, 4, 1024),
        number("sigma", sigma, 0.3, 100),
    )
    rows = gaussian(angles[..., 1], size, np.pi, sigma, wrap=False)
    return rows[..., None] * gaussian(angles[..., 0], size, 2 * np.pi, sigma, wrap=True)[..., None, :]


def heatmap_to_viewpoint(heatmap: ArrayLike) -> np.ndarray:
    """[..., H, W] to [..., 2]. Each angle is averaged on its own circle, so the azimuth holds up near a pole."""
    heat = _weights(_batch("heatmap", heatmap, "H", "W"))
    around, up = cell_angles(heat.shape[-1]), cell_angles(heat.shape[-2], np.pi)
    return np.stack([np.angle(heat.sum(-2) @ np.exp(1j * around)), np.angle(heat.sum(-1) @ np.exp(1j * up))], -1)


def pose_to_bones(joints: ArrayLike) -> np.ndarray:
    """abstract14 joints [..., 14, 3] to the vectors [..., 13, 3] of `BONES`."""
    pose = _batch("joints", joints, len(JOINTS), 3)
    return pose[..., 1:, :] - pose[..., BONE_PARENTS, :]


def bones_to_heatmaps(bones: ArrayLike, size: int = 128, sigma: float = 1.0) -> np.ndarray:
    """Vectors [..., 3] in a camera's axes to [..., size, size], wrapped both ways (Eq. 3).

    Columns are the bone's angle in the image, and rows its tilt away from the camera; both run from −π to π. A
    sphere does not wrap like a torus, but a torus covers it twice: (θ, φ) and (θ + π, π − φ) are one direction.
    So a heatmap has two peaks, and changes smoothly across both seams and both poles.
    """
    angles, size = direction_to_angles(_batch("bones", bones, 3)), whole_number("size", size, 4, 1024)
    around, tilt = np.moveaxis(angles, -1, 0)
    columns, rows = (
        gaussian(np.stack(pair, -1), size, 2 * np.pi, number("sigma", sigma, 0.3, 100), wrap=True)
        for pair in ((around, around + np.pi), (tilt, np.pi - tilt))
    )
    return rows.mT @ columns


def heatmaps_to_bones(heatmaps: ArrayLike) -> np.ndarray:
    """[..., H, W] to unit vectors [..., 3]."""
    heat = _weights(_batch("heatmaps", heatmaps, "H", "W"))
    cells = np.stack(np.meshgrid(cell_angles(heat.shape[-1]), cell_angles(heat.shape[-2])), -1)
    mean = np.tensordot(heat, angles_to_direction(cells), 2)
    return mean / np.linalg.norm(mean, axis=-1, keepdims=True).clip(1e-30)


def _weights(heatmaps: np.ndarray) -> np.ndarray:
    if (heatmaps.max((-2, -1)) <= 0).any():
        raise InputError("a heatmap has no positive value, so it points nowhere")
    return heatmaps.clip(0)


def camera_to_subject(joints_camera: np.ndarray, viewpoint: np.ndarray) -> np.ndarray:
    """Joints [..., J, 3] in a level camera's axes to the subject's: x forward, y left, z up."""
    forward, around = -angles_to_direction(viewpoint), viewpoint[..., 0]
    right = np.stack([-np.sin(around), np.cos(around), np.zeros_like(around)], -1)
    return joints_camera @ np.stack([right, np.cross(forward, right), forward], -2)


def reconstruct(
    bone_heatmaps: ArrayLike, viewpoint_heatmap: ArrayLike, lengths: ArrayLike = PRESET_LENGTHS
) -> tuple[np.ndarray, np.ndarray]:
    """§3.5: pelvis-relative joints [..., 14, 3] in the camera's axes, and in the subject's."""
    directions = heatmaps_to_bones(_batch("bone_heatmaps", bone_heatmaps, len(BONES), "H", "W"))
    joints = BONE_SUMS @ (directions * _batch("lengths", lengths, len(BONES))[..., None])
    return joints, camera_to_subject(joints, heatmap_to_viewpoint(viewpoint_heatmap))
