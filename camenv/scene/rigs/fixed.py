"""Rigs whose cameras are known beforehand: a user's own, Human3.6M's, and the abstract-image paper's dome."""

import math
from functools import cache

import numpy as np

from camenv.geometry import lens
from camenv.geometry.cameras import MAX_VIEWS, Cameras
from camenv.kernels import kernel
from camenv.keys import below

DOME_ROWS, DOME_COLUMNS, DOME_RADIUS, DOME_FIXED_POINT = 24, 64, 5.569, 0.4
DOME_ROW_STEP = math.pi / 64  # The rows are 24 of the 64 that would reach from pole to pole.


class FixedRig:
    """The same cameras every time; the subject moves about their world's origin."""

    def __init__(self, cameras: Cameras) -> None:
        self.rows = cameras.rows()
        self.default_views, self.max_views = len(cameras), min(len(cameras), MAX_VIEWS)

    def draw(self, keys: np.ndarray, points: np.ndarray, views: int) -> np.ndarray:
        return np.tile(self.rows[:views], (len(keys), 1, 1))


class DomeRig:
    """Different cameras of the dome for each setting."""

    default_views, max_views = 4, MAX_VIEWS

    def __init__(self) -> None:
        self.rows = dome_cameras().rows()

    def draw(self, keys: np.ndarray, points: np.ndarray, views: int) -> np.ndarray:
        return self.rows[_choose(keys, len(self.rows), views)]


@kernel
def _choose(keys: np.ndarray, count: int, views: int) -> np.ndarray:
    chosen = np.full((len(keys), views), -1)
    for s, key in enumerate(keys):
        v = attempt = 0
        while v < views:
            candidate, attempt = below(key, attempt, count), attempt + 1
            if candidate not in chosen[s]:
                chosen[s, v], v = candidate, v + 1
    return chosen


@cache
def dome_cameras() -> Cameras:
    """The 24 × 64 cameras of the abstract-image paper (§3.1), row by row from the lowest, all facing one point."""
    row, column = np.indices((DOME_ROWS, DOME_COLUMNS)).reshape(2, -1)
    up, around = (row + 0.5) * DOME_ROW_STEP, column * math.tau / DOME_COLUMNS
    positions = DOME_RADIUS * np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], 1)
    rows, target = np.zeros((len(positions), lens.ROW)), DOME_FIXED_POINT * positions.mean(0)
    for camera, position in zip(rows, positions):
        lens.write_lens(camera, 1145.0, 1145.0, 500.0, 500.0, 1000.0, 1000.0)
        lens.write_pose(camera, lens.facing(tuple(target - position), 0.0), tuple(position))
    return Cameras.from_rows(rows)


@cache
def h36m_cameras() -> Cameras:
    """Human3.6M's four cameras as calibrated for subject S9, with the origin under the point that they face."""
    rows = np.zeros((len(_H36M), lens.ROW))
    for camera, (intrinsics, distortion, position, forward, roll) in zip(rows, _H36M):
        lens.write_lens(camera, *intrinsics)
        lens.write_pose(camera, lens.facing(forward, roll), position)
        camera[lens.DISTORTION] = distortion
    return Cameras.from_rows(rows)


# (fx, fy, cx, cy, width, height), distortion, position, optical axis, roll.
_H36M = [
    ( (1145.05, 1143.78, 512.54, 515.45, 1000.0, 1002.0) , (-0.2071, 0.24778, -0.00142, -0.00098, -0.00308) , (1.9945, 4.5651, 1.4812) , (-0.426892, -0.885593, -0.182999) , -0.042043 ),
    ( (1149.68, 1147.59, 508.85, 508.06, 1000.0, 1000.0) , (-0.19421, 0.24041, -0.00274, -0.00162, 0.00682) , (1.941, -5.4938, 1.5688) , (-0.357122, 0.91112, -0.205728) , 0.007489 ),
    ( (1149.14, 1148.8, 519.82, 501.4, 1000.0, 1000.0) , (-0.20834, 0.25549, -0.00076, 0.00148, -0.00246) , (-1.721, 4.842, 1.5284) , (0.372235, -0.901704, -0.219933) , 0.039602 ),
    ( (1145.51, 1144.77, 514.97, 501.88, 1000.0, 1002.0) , (-0.19838, 0.21832, -0.00181, -0.00059, -0.00895) , (-1.746, -4.1971, 1.5914) , (0.399363, 0.877696, -0.264876) , -0.066027 ),
]
