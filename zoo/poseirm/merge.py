"""One pose from the poses that the network gives in each camera's axes."""

import numpy as np

from camenv.geometry.metrics import nearest_rotation

_DEPTH_WEIGHT = 0.1  # A view knows a joint's depth less well than its place in the image.
_SCALE = 0.06  # Metres of disagreement at which a view's joint counts half.


def view_trust(confidence: np.ndarray) -> np.ndarray:
    """How far to trust each view's pose [T, V, J]: its guess at a joint that it missed is worth something too."""
    return 1e-6 + (0.3 + confidence) * (confidence > 0).mean(2, keepdims=True, dtype=np.float32)


def merge_views(poses: np.ndarray, trust: np.ndarray, R: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Robust Procrustes over the clip: poses [T, V, J, 3] and their `trust` [T, V, J] to one [T, J, 3], and R.

    R [V, 3, 3] turns the merged pose into each view's; if it is known, it stays as it is.
    """
    free, weights = R is None, trust
    merged = poses[:, trust.sum((0, 2)).argmax()]
    for _ in range(5):
        if free:
            R = nearest_rotation(np.einsum("tvja,tjb->vab", poses * weights[..., None], merged, optimize=True))
        assert R is not None
        stiffness = R.mT * [1, 1, _DEPTH_WEIGHT]  # [V, 3, 3]
        system = np.einsum("tvj,vab->tjab", weights, stiffness @ R, optimize=True)
        merged = np.linalg.solve(system, ((poses * weights[..., None]) @ stiffness.mT).sum(1)[..., None])[..., 0]
        gaps = merged[:, None] @ R.mT - poses
        # A view's pelvis errs like any joint, so the views are lined up on all joints rather than on it.
        shift = (gaps * weights[..., None]).sum(2, keepdims=True) / weights.sum(2)[..., None, None]
        poses, weights = poses + shift, trust / (1 + np.square(gaps - shift).sum(-1) / _SCALE**2)
    assert R is not None
    return merged - merged[:, :1], R
