"""Joints that are missing for a while."""

import numpy as np


def bridge_gaps(joints: np.ndarray) -> np.ndarray:
    """Interpolate the NaNs of [T, J, C] over time. A joint that is never known sits at the mean of the others."""
    joints, frames = joints.copy(), np.arange(len(joints))
    known = np.isfinite(joints).all(-1)
    for j in np.flatnonzero(known.any(0) & ~known.all(0)):
        joints[:, j] = np.stack([np.interp(frames, frames[known[:, j]], x) for x in joints[known[:, j], j].T], 1)
    joints[:, ~known.any(0)] = joints[:, known.any(0)].mean(1, keepdims=True) if known.any() else 0
    return joints
