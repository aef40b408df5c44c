"""The flat style: rectangles between 2D keypoints, stacked as an occlusion matrix says."""

import math

import numpy as np

from camenv.body.skeleton import LIMBS, indices
from camenv.kernels import inline, kernel
from camenv.render.raster import join_all
from camenv.render.solids import LIMB_PARTS, PART_COUNT, TORSO_CORNERS

# Shares of the image's width. They do not depend on depth, which keypoints from a photo lack.
LIMB_HALF_WIDTH, TORSO_HALF_WIDTH = 0.026, 0.045

_ENDS = np.array([indices(LIMBS, limb[:2]) for limb in LIMB_PARTS.values()])
_CORNERS = indices(LIMBS, TORSO_CORNERS)


@kernel
def outline_flat(keypoints: np.ndarray, found: np.ndarray, outlines: np.ndarray, counts: np.ndarray) -> None:
    """Outline the parts from the 12 limb joints, in image widths. A part that lacks a joint is left out.

    The torso is the hull of its corners and of a rectangle along the spine, which inflates it when sideways.
    It needs one shoulder and one hip.
    """
    points = np.empty((8, 2))
    for limb in range(len(_ENDS)):
        a, b = _ENDS[limb]
        _rectangle(keypoints[a, 0], keypoints[a, 1], keypoints[b, 0], keypoints[b, 1], LIMB_HALF_WIDTH, points)
        counts[limb + 1] = _join_ring(points, outlines[limb + 1]) if found[a] and found[b] else 0
    for i in range(4):
        corner = _CORNERS[i] if found[_CORNERS[i]] else _CORNERS[i ^ 1]
        points[4 + i, 0], points[4 + i, 1] = keypoints[corner, 0], keypoints[corner, 1]
    top_x, top_y = (points[4, 0] + points[5, 0]) / 2, (points[4, 1] + points[5, 1]) / 2
    _rectangle(
        top_x, top_y, (points[6, 0] + points[7, 0]) / 2, (points[6, 1] + points[7, 1]) / 2, TORSO_HALF_WIDTH, points
    )
    enough = (found[_CORNERS[0]] or found[_CORNERS[1]]) and (found[_CORNERS[2]] or found[_CORNERS[3]])
    counts[0] = join_all(points, 8, outlines[0]) if enough else 0


@inline
def _rectangle(x0: float, y0: float, x1: float, y1: float, half_width: float, points: np.ndarray) -> None:
    """Four corners in order. It is never shorter than it is wide, so a limb that points at the camera shows."""
    span = math.hypot(x1 - x0, y1 - y0)
    dx, dy = ((x1 - x0) / span, (y1 - y0) / span) if span > 1e-9 else (0.0, 1.0)
    half_length = max(span / 2, half_width)
    for i, (along, across) in enumerate(((-1, -1), (-1, 1), (1, 1), (1, -1))):
        points[i, 0] = (x0 + x1) / 2 + along * half_length * dx - across * half_width * dy
        points[i, 1] = (y0 + y1) / 2 + along * half_length * dy + across * half_width * dx


@inline
def _join_ring(points: np.ndarray, segments: np.ndarray) -> int:
    for i in range(4):
        for axis in range(2):
            segments[i, axis], segments[i, 2 + axis] = points[i, axis], points[(i + 1) % 4, axis]
    return 4


@kernel
def paint_order(occlusion: np.ndarray, order: np.ndarray) -> None:
    """Sort the parts so that each is painted after those that it hides.

    Where cycles leave no such part, the next is the one whose painting wrongs the fewest pairs, less those it sets
    right; ties go to the lower index.
    """
    done = 0
    for place in range(PART_COUNT):
        best, least = 0, 1 << 30
        for part in range(PART_COUNT):
            hides = hidden_by = 0
            for other in range(PART_COUNT):
                waiting = (other != part) & (done >> other & 1 == 0)
                hides += waiting & (occlusion[part, other] != 0)
                hidden_by += waiting & (occlusion[other, part] != 0)
            cost = hides - hidden_by if hides else -PART_COUNT
            if cost < least and not done >> part & 1:
                best, least = part, cost
        order[place] = best
        done |= 1 << best
