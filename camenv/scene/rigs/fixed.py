"""Rigs whose cameras are known beforehand: a user's own, Human3.6M's, and the abstract-image paper's dome."""

import math
from functools import cache

import numpy as np

from camenv.errors import InputError, whole_number
from camenv.geometry import lens
from camenv.geometry.cameras import MAX_VIEWS, Cameras
from camenv.geometry.vectors import scale, sub
from camenv.kernels import kernel
from camenv.keys import below, fork, uniform

DOME_ROWS, DOME_COLUMNS, DOME_RADIUS, DOME_FIXED_POINT = 24, 64, 5.569, 0.4
DOME_ROW_STEP = math.pi / 64  # The rows are 24 of the 64 that would reach from pole to pole.
_DOME_TARGET = DOME_FIXED_POINT * DOME_RADIUS * np.sin((np.arange(DOME_ROWS) + 0.5) * DOME_ROW_STEP).mean()


class FixedRig:
    """The same cameras every time; the subject moves about their world's origin."""

    def __init__(self, cameras: Cameras) -> None:
        if (nearest := np.linalg.norm(cameras.centres, axis=1).min()) > 150:
            raise InputError(
                f"the nearest camera is {nearest:.4g} from the origin, where people move; give t in metres"
            )
        self.rows = cameras.rows()
        self.default_views, self.max_views = len(cameras), min(len(cameras), MAX_VIEWS)

    def draw(self, keys: np.ndarray, points: np.ndarray, views: int) -> np.ndarray:
        return np.tile(self.rows[:views], (len(keys), 1, 1))


class DomeRig:
    """Different cameras of the dome for each setting.

    `rows` keeps that many of its rows, evenly spread. With `jitter`, a camera stands anywhere in its cell.
    """

    default_views, max_views = 4, MAX_VIEWS

    def __init__(self, rows: int = DOME_ROWS, jitter: bool = False) -> None:
        rows = whole_number("rows", rows, 1, DOME_ROWS)
        self.levels, self.jitter = ((np.arange(rows) + 0.5) * DOME_ROWS / rows).astype(np.int64), float(jitter)

    def draw(self, keys: np.ndarray, points: np.ndarray, views: int) -> np.ndarray:
        return _dome_rows(keys, _choose(keys, len(self.levels) * DOME_COLUMNS, views), self.levels, self.jitter)


@kernel
def _dome_rows(keys: np.ndarray, cells: np.ndarray, levels: np.ndarray, jitter: float) -> np.ndarray:
    rows = np.zeros((*cells.shape, lens.ROW))
    for s, v in np.ndindex(cells.shape):
        (level, column), key = divmod(cells[s, v], DOME_COLUMNS), fork(keys[s], -1 - v)
        up = (levels[level] + 0.5 + jitter * uniform(key, 0, -0.5, 0.5)) * DOME_ROW_STEP
        around = (column + jitter * uniform(key, 1, -0.5, 0.5)) * math.tau / DOME_COLUMNS
        position = scale((math.cos(up) * math.cos(around), math.cos(up) * math.sin(around), math.sin(up)), DOME_RADIUS)
        lens.write_lens(rows[s, v], 1145.0, 1145.0, 500.0, 500.0, 1000.0, 1000.0)
        lens.write_pose(rows[s, v], lens.facing(sub((0.0, 0.0, _DOME_TARGET), position), 0.0), position)
    return rows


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
    cells = np.arange(DOME_ROWS * DOME_COLUMNS)[None]
    return Cameras.from_rows(_dome_rows(np.zeros(1, np.int64), cells, np.arange(DOME_ROWS), 0.0)[0])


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
    (
        (1145.05, 1143.78, 512.54, 515.45, 1000.0, 1002.0),
        (-0.2071, 0.24778, -0.00142, -0.00098, -0.00308),
        (1.9945, 4.5651, 1.4812),
        (-0.426892, -0.885593, -0.182999),
        -0.042043,
    ),
    (
        (1149.68, 1147.59, 508.85, 508.06, 1000.0, 1000.0),
        (-0.19421, 0.24041, -0.00274, -0.00162, 0.00682),
        (1.941, -5.4938, 1.5688),
        (-0.357122, 0.91112, -0.205728),
        0.007489,
    ),
    (
        (1149.14, 1148.8, 519.82, 501.4, 1000.0, 1000.0),
        (-0.20834, 0.25549, -0.00076, 0.00148, -0.00246),
        (-1.721, 4.842, 1.5284),
        (0.372235, -0.901704, -0.219933),
        0.039602,
    ),
    (
        (1145.51, 1144.77, 514.97, 501.88, 1000.0, 1002.0),
        (-0.19838, 0.21832, -0.00181, -0.00059, -0.00895),
        (-1.746, -4.1971, 1.5914),
        (0.399363, 0.877696, -0.264876),
        -0.066027,
    ),
]
