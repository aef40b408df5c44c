"""The cube style: each part is its box, seen by a virtual camera that faces the pelvis and fits the figure."""

import numpy as np

from camenv.geometry import lens
from camenv.geometry.vectors import Axes, Vector, add, axes_along, between, into, length, point, put, scale, sub
from camenv.kernels import inline, kernel
from camenv.render.raster import join_all
from camenv.render.solids import PART_COUNT, read_box

FILL = 0.94  # The figure reaches this far from the image's centre to its edge.
MIN_FOCAL = 0.25  # In image widths: a field of view of 127°, for a camera in among the limbs.

# A corner's three bits say which end of each axis it is at. An edge joins two corners that differ in one bit.
_EDGES = np.array([(a, a | 1 << axis) for axis in range(3) for a in range(8) if not a >> axis & 1])


def _silhouettes() -> np.ndarray:
    """[27, 6]: for each place that the eye can be (below, within or above each axis' ends), the outline's edges.

    Those are the edges with one face turned to the eye. Where there are four, two are listed again.
    """
    table = np.zeros((27, 6), np.int64)
    for place, sides in enumerate(np.ndindex(3, 3, 3)):
        lit = [sum(sides[k] == 2 * (a >> k & 1) for k in range(3) if not (a ^ b) >> k & 1) for a, b in _EDGES]
        table[place] = np.resize(np.flatnonzero(np.equal(lit, 1)), 6)
    return table


_SILHOUETTES = _silhouettes()


@inline
def virtual_axes(camera: lens.Camera, pelvis: Vector) -> Axes:
    """The real camera's axes, panned and tilted to face the pelvis."""
    return axes_along(sub(pelvis, lens.centre(camera)), camera.R[1])


@inline
def _side(coordinate: float, half: float) -> int:
    return (coordinate >= -half) + (coordinate > half)


@kernel
def outline_boxes(
    boxes: np.ndarray,
    eye: Vector,
    axes: Axes,
    corners: np.ndarray,  # scratch [PART_COUNT, 8, 5]: x, y, z, x / z, y / z
    outlines: np.ndarray,
    counts: np.ndarray,
    distances: np.ndarray,
) -> float:
    """Outline each part and measure its distance. Returns the focal length that fits the figure, in image widths."""
    widest = 1e-6
    for part in range(PART_COUNT):
        (x, y, z), centre, half = read_box(boxes[part])
        middle, nearest = into(axes, sub(centre, eye)), np.inf
        x, y, z = scale(into(axes, x), half[0]), scale(into(axes, y), half[1]), scale(into(axes, z), half[2])
        for i in range(8):
            steps = add(scale(x, (i & 1) * 2 - 1), add(scale(y, (i & 2) - 1), scale(z, (i & 4) / 2 - 1)))
            corner = add(middle, steps)
            put(corners[part], i, corner)
            inverse = 1 / max(corner[2], lens.NEAR)
            corners[part, i, 3], corners[part, i, 4] = corner[0] * inverse, corner[1] * inverse
            widest = max(widest, max(abs(corner[0]), abs(corner[1])) * inverse)
            nearest = min(nearest, corner[2])
        distances[part], counts[part] = length(middle), nearest >= lens.NEAR
    focal = max(FILL / 2 / widest, MIN_FOCAL)
    for part in range(PART_COUNT):
        if not counts[part]:
            counts[part] = _outline_clipped(corners[part], focal, outlines[part])
            continue
        box_axes, centre, half = read_box(boxes[part])
        local = into(box_axes, sub(eye, centre))
        edges = _SILHOUETTES[9 * _side(local[0], half[0]) + 3 * _side(local[1], half[1]) + _side(local[2], half[2])]
        for i in range(6):
            for k in range(4):
                outlines[part, i, k] = 0.5 + focal * corners[part, _EDGES[edges[i], k // 2], 3 + k % 2]
        counts[part] = 6
    return focal


@inline
def to_image(a: Vector, focal: float) -> tuple[float, float]:
    zoom = focal / a[2]
    return 0.5 + a[0] * zoom, 0.5 + a[1] * zoom


@kernel
def _outline_clipped(corners: np.ndarray, focal: float, segments: np.ndarray) -> int:
    """Outline what is left of a box that reaches behind the camera."""
    points, count = np.empty((16, 2)), 0
    for i in range(8):
        if corners[i, 2] >= lens.NEAR:
            points[count, 0], points[count, 1] = to_image(point(corners, i), focal)
            count += 1
    for edge in range(len(_EDGES)):
        a, b = point(corners, _EDGES[edge, 0]), point(corners, _EDGES[edge, 1])
        if (a[2] >= lens.NEAR) != (b[2] >= lens.NEAR):
            points[count, 0], points[count, 1] = to_image(between(a, b, (lens.NEAR - a[2]) / (b[2] - a[2])), focal)
            count += 1
    return join_all(points, count, segments)
