"""Putting pelvis-relative poses and their cameras into one world."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from camenv import LIMBS, Cameras, InputError
from camenv.body.landmarks import ANKLE_HEIGHT, STATURE, place
from camenv.body.skeleton import PARENT, Names, indices
from camenv.geometry.cameras import rays_rows, rows_to_centres
from camenv.geometry.triangulation import triangulate_rows
from zoo.lifting.lifter import Footage, LiftResult
from zoo.lifting.size import stature

_RAY_SCALE = 0.08  # A ray that misses its joint by this many metres counts a quarter.
_CHUNK = 4096  # Frames at a time, which bounds the memory.


def ray_weights(joints: np.ndarray, rays: np.ndarray, centres: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """How far to trust unit rays [T, V, J, 3], given how near they pass to joints [T, J, 3]."""
    offsets = joints[:, None] - centres[..., None, :]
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


def measured_size(footage: Footage, rows: np.ndarray, poses: np.ndarray, names: Names) -> float:
    """The subject's size over that of `poses`, under known cameras; if no two views saw a limb, as `footage` says."""
    joints, found = triangulate_rows(rows, *footage.select(LIMBS))
    far = [name for name in LIMBS if PARENT[name] in LIMBS]
    ends = indices(LIMBS, far), indices(LIMBS, map(PARENT.__getitem__, far))
    seen, predicted = (
        np.linalg.norm(x[:, ends[0]] - x[:, ends[1]], axis=-1) for x in (joints, poses[:, indices(names, LIMBS)])
    )
    known = found[:, ends[0]] & found[:, ends[1]]
    size = (
        float(np.median(seen[known] / predicted[known].clip(1e-6)))
        if known.any()
        else footage.height / stature(poses, names)
    )
    if not 0.15 < size < 3:
        raise InputError(
            f"under these cameras the person is {size * STATURE:.3g} m tall; give t in metres, and the views in order"
        )
    return size


def finish(footage: Footage, joints: np.ndarray, names: Names, rows: np.ndarray, up: np.ndarray) -> LiftResult:
    """Add the input's other landmarks to the modelled joints. Without a calibration, stand the scene on the floor."""
    listed = tuple(dict.fromkeys(footage.names + names))
    placed, cameras = place(joints, names, listed), footage.cameras
    if others := [name for name in footage.names if name not in names]:
        at, (keypoints, confidence) = indices(listed, others), footage.select(others)
        for first in range(0, len(joints), _CHUNK):
            part = slice(first, first + _CHUNK)
            own = rows[part] if len(rows) > 1 else rows
            placed[part, at] = _draw_to_rays(
                placed[part, at], rays_rows(own, keypoints[part]), confidence[part], rows_to_centres(own)
            )
    if cameras is None:
        origin = [*joints[0, names.index("pelvis"), :2], floor_height(placed, listed)]
        up = np.eye(3)[2]
        cameras = Cameras.from_rows(rows[0])
        placed, cameras = placed - np.array(origin, np.float32), replace(cameras, t=cameras.t + cameras.R @ origin)
    return LiftResult(placed, list(listed), cameras, footage.fps, up / np.linalg.norm(up))  # type: ignore[arg-type]


def floor_height(joints: np.ndarray, names: Sequence[str]) -> float:
    """Where the floor is under a level clip: below the standing ankle, and below whatever else often goes lower."""
    ankles = joints[:, indices(names, ("left_ankle", "right_ankle")), 2].min(1)
    by_ankles = np.quantile(ankles, 0.25) - ANKLE_HEIGHT * stature(joints, names)
    return float(min(by_ankles, np.quantile(joints[..., 2].min(1), 0.1)))


def _draw_to_rays(guess: np.ndarray, rays: np.ndarray, confidence: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Triangulate landmarks, with their usual place on the body as a weak prior."""
    joints, prior, by_joint = guess, 0.02, rays.swapaxes(1, 2).astype(float)
    for _ in range(3):
        weights = ray_weights(joints, rays, centres, confidence).mT  # [T, J, V]
        weighted = (by_joint * weights[..., None]).mT
        across = (weights.sum(2) + prior)[..., None, None] * np.eye(3) - weighted @ by_joint
        along = weighted @ (by_joint * centres[:, None]).sum(-1, keepdims=True)
        joints = np.linalg.solve(across, (weights @ centres + prior * guess)[..., None] - along)[..., 0]
    return joints


def level(R: np.ndarray, up: np.ndarray) -> np.ndarray:
    """The rotation onto axes with z along `up` and +y along the heading of the camera with rotation `R`."""
    z = up / np.linalg.norm(up)
    x = np.cross(R[2], z)
    x = x if np.linalg.norm(x) > 1e-3 else R[0] - z * (R[0] @ z)  # It looks straight up or down.
    x = x / np.linalg.norm(x)
    return np.stack([x, np.cross(z, x), z])
