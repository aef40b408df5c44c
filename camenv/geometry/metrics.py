"""Errors of poses and cameras that are known only up to a rotation and a scale."""

from collections.abc import Callable

import numpy as np


def nearest_rotation(matrices: np.ndarray) -> np.ndarray:
    """The rotations closest to matrices [..., 3, 3]. Given Σ b aᵀ, the one that best turns each a onto its b."""
    u, _, vt = np.linalg.svd(matrices)
    u[..., 2] *= np.sign(np.linalg.det(u @ vt))[..., None]
    return u @ vt


def fit_rotation_and_scale(points: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, float]:
    """The R and s for which `s * points @ R.T` has the least mean distance to `target`; both [..., 3]."""
    a, b = points.reshape(-1, 3).astype(float), target.reshape(-1, 3).astype(float)
    weight = np.ones((len(a), 1))
    for _ in range(5):
        moments = (weight * b).T @ a
        rotation = nearest_rotation(moments)
        size = float((rotation * moments).sum() / max((weight * a * a).sum(), 1e-12))
        weight = 1 / np.maximum(np.linalg.norm(size * a @ rotation.T - b, axis=1, keepdims=True), 0.02)
    return rotation, size


def aligned_errors(joints: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Distances [T, J] between root-relative clips [T, J, 3], after one rotation and one scale for the whole clip."""
    rotation, size = fit_rotation_and_scale(joints, truth)
    return np.linalg.norm(size * joints @ rotation.T - truth, axis=-1)


def fit_similarity(points: np.ndarray, target: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """The rotation, scale and shift that best take `points` to `target`, as a function of any points [..., 3]."""
    middle, goal = (x.reshape(-1, 3).mean(0) for x in (points, target))
    rotation, size = fit_rotation_and_scale(points - middle, target - goal)
    return lambda x: size * (x - middle) @ rotation.T + goal


def procrustes_errors(joints: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Distances [T, J] after each frame's own least-squares rotation, scale and shift: P-MPJPE's."""
    a, b = (x - x.mean(1, keepdims=True, dtype=float) for x in (joints, truth))
    turned = a @ nearest_rotation(b.mT @ a).mT
    size = (turned * b).sum((1, 2), keepdims=True) / np.square(a).sum((1, 2), keepdims=True).clip(1e-12)
    return np.linalg.norm(size * turned - b, axis=-1)


def relative_rotation_errors(R: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Radians by which the rotation between each pair of cameras is off; both [V, 3, 3]."""
    i, j = np.triu_indices(len(R), 1)
    traces = ((R[i] @ R[j].mT) * (truth[i] @ truth[j].mT)).sum((1, 2))
    return np.arccos(np.clip((traces - 1) / 2, -1, 1))
