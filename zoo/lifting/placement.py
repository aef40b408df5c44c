"""Putting pelvis-relative poses and their cameras into one world."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from camenv import LIMBS, Cameras, triangulate
from camenv.body.landmarks import place
from camenv.body.skeleton import Names, indices
from zoo.lifting.lifter import Footage, LiftResult

ANKLE_HEIGHT = 0.08  # Metres, standing.
_RAY_SCALE = 0.08  # A ray that misses its joint by this many metres counts half.


def ray_weights(joints: np.ndarray, rays: np.ndarray, centres: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """How far to trust unit rays [T, V, J, 3], given how near they pass to joints [T, J, 3]."""
    offsets = joints[:, None] - centres[:, None]
    misses = np.einsum("...i,...i", offsets, offsets) - np.einsum("...i,...i", offsets, rays) ** 2
    return confidence / (1 + misses / _RAY_SCALE**2) ** 2


def locate(
    poses: np.ndarray, rays: np.ndarray, confidence: np.ndarray, centres: np.ndarray, fps: float, fixed: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The pelvis' path [T, 3] and the camera centres [V, 3] that bring poses [T, J, 3] nearest to their rays.

    Unless they are `fixed`, the centres given are only a weak prior, for what the rays leave open.
    """
    frames, views = confidence.shape[:2]
    # Acceleration and speed are penalised too, which bridges frames that nobody saw.
    steps = sparse.eye(frames, format="csr")
    speed = steps[1:] - steps[:-1]
    change = speed[1:] - speed[:-1] if frames > 1 else speed
    smooth = sparse.kron(10 * (fps / 30) ** 4 * change.T @ change + 0.01 * speed.T @ speed + 1e-9 * steps, np.eye(3))
    weights, prior, trust = confidence, centres, 1e9 if fixed else 1e-4
    for _ in range(4):
        weighted = rays * weights[..., None]
        across = weights.sum(2)[..., None, None] * np.eye(3) - weighted.mT @ rays  # Σ w (I − d dᵀ): [T, V, 3, 3]
        pull = weights @ poses - np.einsum("tvji,tvj->tvi", weighted, np.einsum("tvji,tji->tvj", rays, poses))
        own = sparse.bsr_array((across.sum(1), np.arange(frames), np.arange(frames + 1)))
        coupling = -across.transpose(0, 2, 1, 3).reshape(3 * frames, 3 * views)
        # The path is eliminated first; it is banded, so the work grows with the length of the clip.
        solved = spsolve((own + smooth).tocsc(), np.c_[coupling, -pull.sum(1).ravel()], permc_spec="NATURAL")
        system = sparse.block_diag(across.sum(0) + trust * np.eye(3)).toarray() - coupling.T @ solved[:, :-1]
        flat = np.linalg.solve(system, (pull.sum(0) + trust * prior).ravel() - coupling.T @ solved[:, -1])
        path, centres = (solved[:, -1] - solved[:, :-1] @ flat).reshape(-1, 3), flat.reshape(-1, 3)
        weights = ray_weights(poses + path[:, None], rays, centres, confidence) + 1e-4 * confidence
    return path, centres


def measured_size(footage: Footage, poses: np.ndarray, names: Names) -> float | None:
    """How much larger than `poses` the subject is under known cameras; None if no two views saw a limb."""
    assert footage.cameras is not None
    keypoints, confidence = footage.select(LIMBS)
    pair = triangulate(keypoints, footage.cameras, confidence), poses[:, indices(names, LIMBS)]
    found, predicted = (np.linalg.norm(x[:, [0, 1, 2, 3, 6, 7, 8, 9]] - x[:, [2, 3, 4, 5, 8, 9, 10, 11]], axis=-1) for x in pair)
    known = np.isfinite(found)
    return float(np.median(found[known] / predicted[known].clip(1e-6))) if known.any() else None


def finish(footage: Footage, joints: np.ndarray, names: Names, cameras: Cameras) -> LiftResult:
    """Add the input's other landmarks to the modelled joints, and without a calibration stand the scene on the floor."""
    listed = tuple(dict.fromkeys(footage.names + names))
    placed = place(joints, names, listed)
    if others := [name for name in footage.names if name not in names]:
        at = indices(listed, others)
        placed[:, at] = _draw_to_rays(placed[:, at], *footage.select(others), cameras)
    if footage.cameras is None:
        ankles = joints[:, indices(names, ("left_ankle", "right_ankle")), 2].min(1)
        origin = [*joints[0, names.index("pelvis"), :2], np.quantile(ankles, 0.25) - ANKLE_HEIGHT * (footage.size or 1)]
        placed, cameras = placed - origin, replace(cameras, t=cameras.t + cameras.R @ origin)
    return LiftResult(placed.astype(np.float32), list(listed), cameras, footage.fps)


def _draw_to_rays(guess: np.ndarray, keypoints: np.ndarray, confidence: np.ndarray, cameras: Cameras) -> np.ndarray:
    """Triangulate landmarks, with their usual place on the body as a weak prior."""
    rays, centres, joints, prior = cameras.rays(keypoints), cameras.centres, guess, 0.02
    for _ in range(3):
        weights = ray_weights(joints, rays, centres, confidence)
        weighted = rays * weights[..., None]
        across = (weights.sum(1) + prior)[..., None, None] * np.eye(3) - np.einsum("tvja,tvjb->tjab", weighted, rays)
        along = np.einsum("tvja,tvj->tja", weighted, np.einsum("tvja,va->tvj", rays, centres))
        joints = np.linalg.solve(across, (weights.mT @ centres - along + prior * guess)[..., None])[..., 0]
    return joints


def level(R: np.ndarray, up: np.ndarray) -> np.ndarray:
    """The rotation onto axes with z along `up` and +y along the heading of the camera with rotation `R`."""
    z = up / np.linalg.norm(up)
    x = np.cross(R[2], z)
    x = x if np.linalg.norm(x) > 1e-3 else R[0] - z * (R[0] @ z)  # It looks straight up or down.
    x = x / np.linalg.norm(x)
    return np.stack([x, np.cross(z, x), z])
