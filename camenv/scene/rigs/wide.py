"""The cameras that people really use: phones, webcams and ceiling cameras, wherever they fit."""

import math

import numpy as np

from camenv.geometry import lens
from camenv.geometry.cameras import MAX_VIEWS
from camenv.geometry.vectors import Vector, add, axes_along, out_of, point, sub
from camenv.kernels import kernel
from camenv.keys import below, chance, fork, log_uniform, normal, shuffle, uniform
from camenv.scene.rigs.proposal import centroid, spaced_azimuths

FOV_DEG = (40.0, 110.0)  # Across the longer side.
_SIZES = np.array([(1920, 1080), (1920, 1080), (1280, 720), (3840, 2160), (640, 480), (1440, 1080), (1024, 1024)])
_CLEARANCE = 0.6  # Metres between a camera and the furthest that any joint comes towards it.


class WideRig:
    """Lenses of 40–110°, portrait and landscape, floor to ceiling, near and far, spread out or bunched."""

    default_views, max_views = 4, MAX_VIEWS

    def draw(self, keys: np.ndarray, points: np.ndarray, views: int) -> np.ndarray:
        rows = np.zeros((len(keys), views, lens.ROW))
        _draw_settings(keys, points, rows)
        return rows


@kernel
def _draw_settings(keys: np.ndarray, points: np.ndarray, rows: np.ndarray) -> None:
    for s, key in enumerate(keys):
        middle, alike = centroid(points[s]), chance(key, -2) < 0.5
        for v, azimuth in enumerate(_draw_azimuths(fork(key, -1), rows.shape[1])):
            _draw_lens(fork(fork(key, 0 if alike else v), 0), fork(fork(key, v), 1), rows[s, v])
            _draw_pose(fork(fork(key, v), 2), azimuth, points[s], middle, rows[s, v])


@kernel
def _draw_azimuths(key: int, views: int) -> np.ndarray:
    if chance(key, 0) < 0.7:
        return spaced_azimuths(fork(key, 1), views, uniform(key, 2, 0.2, 0.9) * math.tau / max(views, 3))
    start, arc, azimuths = math.tau * chance(key, 3), math.radians(uniform(key, 4, 40, 180)), np.empty(views)
    for v in range(views):
        azimuths[v] = start + arc * (v + uniform(key, 6 + v, -0.3, 0.3)) / views
    shuffle(fork(key, 5), azimuths)
    return azimuths


@kernel
def _draw_lens(model: int, copy: int, row: np.ndarray) -> None:
    """`model` decides the kind of camera, and `copy` what differs between two of that kind."""
    long, short = _SIZES[below(model, 0, len(_SIZES))].astype(np.float64)
    width, height = (short, long) if chance(model, 1) < 0.4 else (long, short)
    edge = math.tan(math.radians(log_uniform(model, 2, *FOV_DEG)) / 2)
    cx, cy = width / 2 + 0.008 * long * normal(copy, 0), height / 2 + 0.008 * long * normal(copy, 1)
    lens.write_lens(row, long / 2 / edge, long / 2 / edge, cx, cy, width, height)
    k1 = (uniform(model, 4, -0.3, 0.1) if chance(model, 3) < 0.5 else 0.04 * normal(model, 4)) / max(1.0, edge**2)
    k2 = k1 * k1 * uniform(model, 5, 0.6, 3.0)  # From 0.45 k1² up, the distortion never folds back.
    for i, value in enumerate((k1, k2, 0.001 * normal(copy, 2), 0.001 * normal(copy, 3))):
        row[lens.DISTORTION.start + i] = value


@kernel
def _draw_pose(key: int, azimuth: float, points: np.ndarray, middle: Vector, row: np.ndarray) -> None:
    camera, cos, sin, mount = lens.read_camera(row), math.cos(azimuth), math.sin(azimuth), chance(key, 0)
    low, high = (0.1, 0.8) if mount < 0.12 else (0.8, 2.2) if mount < 0.75 else (2.2, 4.0)
    reach = 0.0
    for i in range(len(points)):
        x, y, _ = sub(point(points, i), middle)
        reach = max(reach, x * cos + y * sin)
    share = log_uniform(key, 1, 0.2, 1.0)  # Of the image's height, that a standing person fills.
    distance = max(min(1.8 * camera.fy / (share * camera.height), 14.0), reach + _CLEARANCE, 1.5)
    position = middle[0] + distance * cos, middle[1] + distance * sin, uniform(key, 2, low, high)
    off_x = max(-0.7, min(0.7, 0.25 * normal(key, 3))) * camera.width / 2 / camera.fx
    off_y = max(-0.5, min(0.5, 0.18 * normal(key, 4))) * camera.height / 2 / camera.fy
    ahead = axes_along(sub(middle, position), (0.0, 0.0, -1.0))
    roll = math.radians(12 if chance(key, 5) < 0.15 else 2.5) * normal(key, 6)
    lens.write_pose(row, lens.facing(add(ahead[2], out_of(ahead, (off_x, off_y, 0.0))), roll), position)
