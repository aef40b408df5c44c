"""PoseIRM's camera setting proposal (§3.1)."""

import math

import numpy as np

from camenv.errors import InputError, number
from camenv.geometry import lens
from camenv.geometry.cameras import MAX_VIEWS, Cameras
from camenv.geometry.vectors import Vector, add, into, point, scale, sub
from camenv.kernels import kernel
from camenv.keys import chance, fork, normal, shuffle, uniform

MAX_PITCH, MAX_ROLL, LOOK_AT_SPREAD = math.pi / 6, math.pi / 36, 0.1


class ProposalRig:
    """Cameras from any side, with lenses like those of `source`, just far enough away to see every joint.

    `margin` is the paper's λ_scale and `extra_distance` its λ_D, in metres. Its ε, the least azimuth between two
    cameras, is `separation` times an even ring's spacing, so that it shrinks as views are added.
    """

    default_views, max_views = 4, MAX_VIEWS

    def __init__(self, source: Cameras, margin: float = 0.2, extra_distance: float = 2.5, separation: float = 0.5):
        if not isinstance(source, Cameras):
            raise InputError(f"a ProposalRig is fitted to a Cameras, not to {source!r}")
        self.margin = number("margin", margin, 0, 0.9)
        self.extra_distance = number("extra_distance", extra_distance, 0, 100)
        self.separation = number("separation", separation, 0, 1)
        self.image_size = source.image_size.mean(0).round()
        lenses = np.hstack([source.K[:, [0, 1, 0, 1], [0, 1, 2, 2]], source.distortion])  # fx fy cx cy k1 k2 p1 p2 k3
        self.mean = lenses.mean(0)
        # Eq. 3 draws F and C from two-dimensional normals: fx and fy vary together, or pixels would not be square.
        blocks = np.array([0, 0, 1, 1, 2, 2, 2, 2, 2])
        covariance = np.cov(lenses.T, ddof=min(1, len(source) - 1)) * (blocks[:, None] == blocks)
        values, vectors = np.linalg.eigh(covariance)
        self.spread = (vectors * np.sqrt(values.clip(0))) @ vectors.T

    def draw(self, keys: np.ndarray, points: np.ndarray, views: int) -> np.ndarray:
        rows = np.zeros((len(keys), views, lens.ROW))
        gap = self.separation * math.tau / views
        _propose(keys, points, self.mean, self.spread, self.image_size, self.margin, self.extra_distance, gap, rows)
        return rows


@kernel
def centroid(points: np.ndarray) -> Vector:
    total = (0.0, 0.0, 0.0)
    for i in range(len(points)):
        total = add(total, point(points, i))
    return scale(total, 1 / len(points))


@kernel
def spaced_azimuths(key: int, views: int, gap: float) -> np.ndarray:
    """Uniform among the sets that satisfy Eq. 7: exponential spacings share out what the gaps leave free."""
    azimuths, total = np.empty(views), 0.0
    for v in range(views):
        total -= math.log(chance(key, v))
        azimuths[v] = total
    for v in range(views):
        azimuths[v] = math.tau * chance(key, -1) + v * gap + azimuths[v] / total * (math.tau - views * gap)
    shuffle(fork(key, -2), azimuths)
    return azimuths


@kernel
def _propose(
    keys: np.ndarray,
    points: np.ndarray,
    mean: np.ndarray,
    spread: np.ndarray,
    size: np.ndarray,
    margin: float,
    extra_distance: float,
    gap: float,
    rows: np.ndarray,
) -> None:
    drawn = np.empty(len(mean))
    for s in range(len(keys)):
        middle, azimuths = centroid(points[s]), spaced_azimuths(fork(keys[s], -1), rows.shape[1], gap)
        for v, azimuth in enumerate(azimuths):
            key, row = fork(keys[s], v), rows[s, v]
            _draw_lens(fork(key, 0), mean, spread, drawn)
            lens.write_lens(row, drawn[0], drawn[1], drawn[2], drawn[3], size[0], size[1])
            for i in range(5):
                row[lens.DISTORTION.start + i] = drawn[4 + i]
            pitch, roll = uniform(key, 1, -MAX_PITCH, MAX_PITCH), uniform(key, 2, -MAX_ROLL, MAX_ROLL)
            forward = math.cos(pitch) * math.cos(azimuth), math.cos(pitch) * math.sin(azimuth), math.sin(pitch)
            axes = lens.facing(forward, roll)  # Eq. 2
            look_at = add(middle, scale((normal(key, 3), normal(key, 4), normal(key, 5)), LOOK_AT_SPREAD))
            # Eq. 4 holds for focal lengths in units of half the image.
            fx, fy, least = 2 * drawn[0] / size[0], 2 * drawn[1] / size[1], 0.0
            for i in range(points.shape[1]):
                x, y, z = into(axes, sub(point(points[s], i), look_at))
                least = max(least, max(abs(fx * x), abs(fy * y)) - z)
            distance = least / (1 - margin) + extra_distance * chance(key, 6)  # Eq. 5
            lens.write_pose(row, axes, sub(look_at, scale(forward, distance)))  # Eq. 6


@kernel
def _draw_lens(key: int, mean: np.ndarray, spread: np.ndarray, drawn: np.ndarray) -> None:
    """Eq. 3. A source with very unlike lenses has a tail of focal lengths near zero; those are drawn again."""
    for attempt in range(64):
        for i in range(len(mean)):
            drawn[i] = mean[i]
        for k in range(len(mean)):
            step = normal(fork(key, attempt), k)
            for i in range(len(mean)):
                drawn[i] += spread[i, k] * step
        if drawn[0] > mean[0] / 4 and drawn[1] > mean[1] / 4:
            return
