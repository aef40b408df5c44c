"""Which way is up, from where the feet are planted."""

import numpy as np

from camenv.body.skeleton import indices
from zoo.poseirm.network import JOINTS

_ANKLES = indices(JOINTS, ("left_ankle", "right_ankle"))
_TILT = np.radians(1.5)  # The error of the network's own idea of up.
_STILL, _PATCH, _ROUGH = 0.25, 0.15, 0.02  # Metres: a planted foot's travel in a second, a footprint, and its error.


def up_from_feet(joints: np.ndarray, up: np.ndarray, fps: float) -> np.ndarray:
    """Improve `up`, which is near z, by a robust plane through the footprints of a clip [T, 17, 3]."""
    feet, lag = joints[:, _ANKLES].astype(float), max(1, round(0.1 * fps))
    heights, slope = feet[lag:-lag] @ up, -up[:2] / up[2]
    still = np.linalg.norm(feet[2 * lag :] - feet[: -2 * lag], axis=-1) < _STILL * 2 * lag / fps
    planted = feet[lag:-lag][still & (heights < heights.min(1, keepdims=True) + 0.06)]
    if not len(planted):
        return up
    # A foot that stays put errs alike all the while, so each footprint counts once.
    _, owner, frames = np.unique((planted[:, :2] / _PATCH).round(), axis=0, return_inverse=True, return_counts=True)
    prints = np.stack([np.bincount(owner.ravel(), x) for x in planted.T], 1) / frames[:, None]
    design, prior = np.c_[prints[:, :2], np.ones(len(prints))], np.diag([_TILT**-2, _TILT**-2, 1e-6])
    start = plane = np.r_[slope, np.median(prints[:, 2] - prints[:, :2] @ slope)]
    for _ in range(8):
        weights = frames / (frames + 0.2 * fps) / (_ROUGH**2 + (design @ plane - prints[:, 2]) ** 2)
        plane = np.linalg.solve(
            (design.T * weights) @ design + prior, design.T @ (weights * prints[:, 2]) + prior @ start
        )
    return np.r_[-plane[:2], 1]
