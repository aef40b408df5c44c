"""The rasteriser. Every part is convex, so it covers one span of each row, and that is all that is stored.

Coordinates run from 0 to 1 across the image, and a pixel is painted if its centre is covered.
"""

import math
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from camenv.kernels import inline, kernel
from camenv.render.solids import PART_COUNT

MAX_SEGMENTS = 120
OVERLAP_ROWS = 128  # Overlaps are measured on this many rows, whatever the image's size.
MIN_OVERLAP = 1e-4  # The share of the image that two parts must have in common for one to hide the other.


@inline
def new_outlines() -> tuple[np.ndarray, np.ndarray]:
    """Room for each part's segments (x, y, x, y), which must include its boundary; and for how many it has."""
    return np.empty((PART_COUNT, MAX_SEGMENTS, 4), np.float32), np.zeros(PART_COUNT, np.int64)


@inline
def new_spans(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Room for each part's left and right ends in each row; and for its first row and the one after its last."""
    return np.empty((PART_COUNT, 2, rows), np.float32), np.zeros((PART_COUNT, 2), np.int64)


@kernel
def join_all(points: np.ndarray, count: int, segments: np.ndarray) -> int:
    """Outline the convex hull of points by joining every pair of them, and return how many segments that takes."""
    n = 0
    for i in range(count):
        for k in range(i):
            segments[n, 0], segments[n, 1], segments[n, 2], segments[n, 3] = points[i, 0], points[i, 1], points[k, 0], points[k, 1]
            n += 1
    return n


@inline
def _next_centre(position: float, size: int) -> int:
    return max(0, min(size, math.ceil(position * np.float32(size) - np.float32(0.5))))


@kernel
def scan(outlines: np.ndarray, counts: np.ndarray, spans: np.ndarray, reach: np.ndarray) -> None:
    rows = spans.shape[2]
    for part in range(PART_COUNT):
        segments, left, right = outlines[part], spans[part, 0], spans[part, 1]
        top, bottom = np.float32(1), np.float32(0)
        for i in range(counts[part]):
            top, bottom = min(top, segments[i, 1], segments[i, 3]), max(bottom, segments[i, 1], segments[i, 3])
        reach[part, 0], reach[part, 1] = _next_centre(top, rows), _next_centre(bottom, rows)
        for row in range(np.uint64(reach[part, 0]), np.uint64(reach[part, 1])):
            left[row], right[row] = 1e9, -1e9
        for i in range(counts[part]):
            x0, y0, x1, y1 = segments[i, 0], segments[i, 1], segments[i, 2], segments[i, 3]
            first, stop = _next_centre(min(y0, y1), rows), _next_centre(max(y0, y1), rows)
            if first < stop:
                slope = (x1 - x0) / (y1 - y0)
                x, step = x0 + np.float32((first + 0.5) / rows - y0) * slope, slope / np.float32(rows)
                for row in range(np.uint64(first), np.uint64(stop)):
                    left[row], right[row] = min(left[row], x), max(right[row], x)
                    x += step


@kernel
def find_occlusion(spans: np.ndarray, reach: np.ndarray, distances: np.ndarray, occlusion: np.ndarray) -> None:
    """Where two parts overlap, the one whose midpoint is nearer hides the other."""
    occlusion[:] = 0
    for a in range(PART_COUNT):
        for b in range(a):
            shared = np.float32(0)
            for row in range(np.uint64(max(reach[a, 0], reach[b, 0])), np.uint64(min(reach[a, 1], reach[b, 1]))):
                left = max(spans[a, 0, row], spans[b, 0, row], np.float32(0))
                shared += max(min(spans[a, 1, row], spans[b, 1, row], np.float32(1)) - left, np.float32(0))
            overlap, nearer = shared > MIN_OVERLAP * spans.shape[2], distances[a] <= distances[b]
            occlusion[a, b], occlusion[b, a] = overlap & nearer, overlap & (not nearer)


@intrinsic
def _copy_bytes(context: Any, target: Any, source: Any, count: Any) -> Any:
    """memcpy between addresses. On spans this short it is several times as fast as a compiled loop."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointers = (builder.inttoptr(address, cgutils.voidptr_t) for address in arguments[:2])
        cgutils.raw_memcpy(builder, *pointers, arguments[2], 1)

    return types.void(types.intp, types.intp, types.intp), generate


@kernel
def paint(spans: np.ndarray, reach: np.ndarray, order: np.ndarray, inks: np.ndarray, image: np.ndarray) -> None:
    """Paint the parts in `order` on a cleared, contiguous image [S, S, C]. `inks` is a row [S, C] of each part."""
    size, _, channels = image.shape
    image.reshape(-1)[:] = 0
    for part in order:
        ink = inks[part].ctypes.data
        for row in range(reach[part, 0], reach[part, 1]):
            first, stop = _next_centre(spans[part, 0, row], size), _next_centre(spans[part, 1, row], size)
            _copy_bytes(image.ctypes.data + (row * size + first) * channels, ink, max(stop - first, 0) * channels)
