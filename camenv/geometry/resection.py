"""Where a camera with a known lens stands, from points and their pixels."""

from dataclasses import replace

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from camenv.geometry.cameras import Cameras
from camenv.geometry.metrics import nearest_rotation


def resect(camera: Cameras, points: np.ndarray, pixels: np.ndarray) -> Cameras:
    """The same lens, posed so that world points [N, 3] fall on pixels [N, 2]. Outliers are tolerated."""
    rays, middle = camera.rays(pixels[None])[0] @ camera.R[0].T, points.mean(0, dtype=float)
    places, points = rays[:, :2] / rays[:, 2:], points - middle
    lifted = np.c_[points, np.ones(len(points))]
    rows = np.concatenate(
        [np.c_[lifted, 0 * lifted, -places[:, :1] * lifted], np.c_[0 * lifted, lifted, -places[:, 1:] * lifted]]
    )
    linear = np.linalg.eigh(rows.T @ rows)[1][:, 0].reshape(3, 4)
    linear *= np.sign(linear[2, 3]) / np.linalg.norm(linear[:2, :3], axis=1).mean()
    start = nearest_rotation(np.r_[linear[:2, :3], np.cross(linear[:1, :3], linear[1:2, :3])])

    def misses(pose: np.ndarray) -> np.ndarray:
        local = points @ (Rotation.from_rotvec(pose[:3]).as_matrix() @ start).T + pose[3:]
        return (camera.K[0, 0, 0] * (local[:, :2] / local[:, 2:] - places)).ravel()

    pose = least_squares(misses, np.r_[0, 0, 0, linear[:, 3]], loss="soft_l1", f_scale=5).x
    R = Rotation.from_rotvec(pose[:3]).as_matrix() @ start
    return replace(camera, R=R[None], t=(pose[3:] - R @ middle)[None])
