"""Walls and obstacles as kernels read them: polygons that stand on the floor, each with a height.

`solids` [K, 6] gives each one's run of `edges` [E, 4], a circle around it, and its height. The first is the floor
plan, whose outside is solid and whose height is the ceiling's. Unused rows have no edges.
"""

import math

import numpy as np

from camenv.geometry.vectors import Vector, between
from camenv.kernels import inline, kernel

FIRST, STOP, X, Y, RADIUS, HEIGHT = range(6)


@inline
def own_edges(solids: np.ndarray, edges: np.ndarray, k: int) -> np.ndarray:
    return edges[int(solids[k, FIRST]) : int(solids[k, STOP])]


@inline
def contains(edges: np.ndarray, x: float, y: float) -> bool:
    inside = False
    for e in range(len(edges)):
        x0, y0, x1, y1 = edges[e, 0], edges[e, 1], edges[e, 2], edges[e, 3]
        if (y0 > y) != (y1 > y) and x < x0 + (y - y0) * (x1 - x0) / (y1 - y0):
            inside = not inside
    return inside


@inline
def first_crossing(edges: np.ndarray, a: Vector, b: Vector) -> float:
    """The share of the way from a to b, seen from above, at which an edge is first crossed; 1 if none is."""
    dx, dy, first = b[0] - a[0], b[1] - a[1], 1.0
    for e in range(len(edges)):
        x, y, ex, ey = edges[e, 0] - a[0], edges[e, 1] - a[1], edges[e, 2] - edges[e, 0], edges[e, 3] - edges[e, 1]
        across = dx * ey - dy * ex
        if abs(across) > 1e-12 and 0 <= (x * dy - y * dx) / across <= 1:
            share = (x * ey - y * ex) / across
            first = min(first, share) if share >= 0 else first
    return first


@inline
def distance_to_line(solids: np.ndarray, k: int, a: Vector, b: Vector) -> float:
    """From a solid's centre to the segment, seen from above."""
    x, y = _from_segment(solids[k, X], solids[k, Y], a[0], a[1], b[0], b[1])
    return math.sqrt(x * x + y * y)


@inline
def _from_segment(x: float, y: float, x0: float, y0: float, x1: float, y1: float) -> tuple[float, float]:
    dx, dy = x1 - x0, y1 - y0
    share = max(0.0, min(1.0, ((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy + 1e-18)))
    return x - x0 - share * dx, y - y0 - share * dy


@kernel
def hits(solids: np.ndarray, edges: np.ndarray, k: int, a: Vector, b: Vector) -> bool:
    """Whether the segment from a to b passes through a solid."""
    own, height = own_edges(solids, edges, k), solids[k, HEIGHT]
    if k == 0:
        return first_crossing(own, a, b) < 1
    low, high = (a, b) if a[2] < b[2] else (b, a)
    if low[2] >= height:
        return False
    high = between(low, high, (height - low[2]) / (high[2] - low[2])) if high[2] > height else high
    return first_crossing(own, low, high) < 1 or contains(own, low[0], low[1])


@kernel
def nearest_solid(solids: np.ndarray, edges: np.ndarray, at: Vector) -> tuple[float, Vector]:
    """The distance to the nearest wall, ceiling or obstacle, negative inside one; and the way out of it."""
    least, way = (solids[0, HEIGHT] - at[2], (0.0, 0.0, -1.0)) if len(solids) else (1e9, (0.0, 0.0, 1.0))
    for k in range(len(solids)):
        own, gap, x, y = own_edges(solids, edges, k), 1e9, 0.0, 0.0
        if k and distance_to_line(solids, k, at, at) - solids[k, RADIUS] > max(least, 0):
            continue
        for e in range(len(own)):
            dx, dy = _from_segment(at[0], at[1], own[e, 0], own[e, 1], own[e, 2], own[e, 3])
            distance = math.sqrt(dx * dx + dy * dy) + 1e-12
            if distance < gap:
                gap, x, y = distance, dx / distance, dy / distance
        sign, above = -1.0 if contains(own, at[0], at[1]) == (k > 0) else 1.0, at[2] - solids[k, HEIGHT]
        if len(own) and max(sign * gap, above if k else -1e9) < least:
            least, way = (
                (above, (0.0, 0.0, 1.0)) if k and above > sign * gap else (sign * gap, (sign * x, sign * y, 0.0))
            )
    return least, way
