"""Giving a clip constant bone lengths, at the least cost to the joints that are surest."""

import numpy as np

from camenv.body.skeleton import PARENTS
from camenv.geometry.vectors import add, length, point, put, scale, sub, unit
from camenv.kernels import kernel


def constant_bones(joints: np.ndarray, radius: np.ndarray) -> np.ndarray:
    """h36m17 joints [T, 17, 3], whose errors are about `radius` [T, 17], with one length for each bone."""
    parents = PARENTS[: joints.shape[1]]
    weights = 1 / (radius**2 + radius[:, parents] ** 2)
    lengths = (np.linalg.norm(joints - joints[:, parents], axis=-1) * weights).sum(0, dtype=float) / weights.sum(
        0, dtype=float
    )
    joints = joints.astype(np.float32, order="C")
    _project(joints, np.square(radius, order="C"), parents, lengths)
    return joints


@kernel
def _project(joints: np.ndarray, freedom: np.ndarray, parents: np.ndarray, lengths: np.ndarray) -> None:
    for t in range(len(joints)):
        pose = joints[t]
        for sweep in range(9):
            for j in range(1, len(pose)):
                child, parent = point(pose, j), point(pose, parents[j])
                mend = scale(unit(sub(child, parent)), lengths[j] - length(sub(child, parent)))
                # The last sweep moves only children, outward from the pelvis, which makes every length exact.
                share = 1.0 if sweep == 8 else freedom[t, j] / (freedom[t, j] + freedom[t, parents[j]])
                put(pose, j, add(child, scale(mend, share)))
                put(pose, parents[j], sub(parent, scale(mend, 1 - share)))
