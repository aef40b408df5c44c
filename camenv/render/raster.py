"""The rasteriser. Every part is convex, so it covers one span of each row, and that is all that is stored.

Coordinates run from 0 to 1 across the image, and a pixel is painted if its centre is covered.
"""

import numpy as np

from camenv.kernels import inline, kernel
from camenv.render.lanes import BYTES, FLOATS, copy_first, widen
from camenv.render.solids import PART_COUNT

MAX_SEGMENTS = 120
OVERLAP_ROWS = 256  # Overlaps are measured on this many rows, whatever the image's size.
MIN_OVERLAP = 1e-4  # The share of the image that two parts must have in common for one to hide the other.


@inline
def new_outlines() -> tuple[np.ndarray, np.ndarray]:
    """Room for each part's segments (x, y, x, y), which must include its boundary; and for how many it has."""
    return np.empty((PART_COUNT, MAX_SEGMENTS, 4), np.float32), np.zeros(PART_COUNT, np.int64)


@inline
def new_spans(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Room for each part's left and right ends in each row; and for its first row and the one after its last."""
    return np.empty((PART_COUNT, 2, rows + FLOATS), np.float32), np.zeros((PART_COUNT, 2), np.int64)


@kernel
def join_all(points: np.ndarray, count: int, segments: np.ndarray) -> int:
    """Outline the convex hull of points by joining every pair of them, and return how many segments that takes."""
    n = 0
    for i in range(count):
        for k in range(i):
            segments[n, 0], segments[n, 1], segments[n, 2], segments[n, 3] = (
                points[i, 0],
                points[i, 1],
                points[k, 0],
                points[k, 1],
            )
            n += 1
    return n


@inline
def _next_centre(position: float, size: int) -> int:
    return np.int32(np.ceil(max(np.float32(0), min(np.float32(size), position * np.float32(size) - np.float32(0.5)))))  # type: ignore[return-value]


@kernel
def scan(outlines: np.ndarray, counts: np.ndarray, spans: np.ndarray, reach: np.ndarray) -> None:
    rows = spans.shape[2] - FLOATS
    for part in range(PART_COUNT):
        segments, left, right = outlines[part], spans[part, 0], spans[part, 1]
        top, bottom = np.float32(1), np.float32(0)
        for i in range(counts[part]):
            top, bottom = min(top, segments[i, 1], segments[i, 3]), max(bottom, segments[i, 1], segments[i, 3])
        reach[part, 0], reach[part, 1] = _next_centre(top, rows), _next_centre(bottom, rows)  # type: ignore[arg-type]
        for row in range(
            np.uint64(reach[part, 0] // FLOATS * FLOATS), np.uint64(-(-reach[part, 1] // FLOATS) * FLOATS)
        ):
            left[row], right[row] = 1e9, -1e9
        for i in range(counts[part]):
            x0, y0, x1, y1 = segments[i, 0], segments[i, 1], segments[i, 2], segments[i, 3]
            first, stop = _next_centre(min(y0, y1), rows), _next_centre(max(y0, y1), rows)
            if first < stop:
                slope = (x1 - x0) / (y1 - y0)
                x, step = x0 + np.float32((first + 0.5) / rows - y0) * slope, slope / np.float32(rows)
                for row in range(first // FLOATS * FLOATS, stop, FLOATS):
                    widen(left.ctypes.data + 4 * row, right.ctypes.data + 4 * row, x, step, row - first, stop - first)


@kernel
def find_occlusion(spans: np.ndarray, reach: np.ndarray, distances: np.ndarray, occlusion: np.ndarray) -> None:
    """Where two parts overlap, the one whose midpoint is nearer hides the other."""
    occlusion[:] = 0
    for a in range(PART_COUNT):
        for b in range(a):
            shared = np.float32(0)
            # `scan` leaves the rest of a vector's rows empty, so the range may be rounded out to whole vectors.
            first, stop = max(reach[a, 0], reach[b, 0]) // FLOATS, -(-min(reach[a, 1], reach[b, 1]) // FLOATS)
            for row in range(np.uint64(first * FLOATS), np.uint64(stop * FLOATS)):
                left = max(spans[a, 0, row], spans[b, 0, row], np.float32(0))
                shared += max(min(spans[a, 1, row], spans[b, 1, row], np.float32(1)) - left, np.float32(0))
            overlap, nearer = shared > MIN_OVERLAP * OVERLAP_ROWS, distances[a] <= distances[b]
            occlusion[a, b], occlusion[b, a] = overlap & nearer, overlap & (not nearer)


@kernel
def paint(spans: np.ndarray, reach: np.ndarray, order: np.ndarray, inks: np.ndarray, image: np.ndarray) -> None:
    """Clear a contiguous image [S, S, C] and paint the parts in `order`. `inks` is what `new_inks` gives."""
    size, _, channels = image.shape
    flat, stride = image.reshape(-1), BYTES // channels * channels
    flat[:] = 0
    for part in order:
        ink, left, right = inks[part], spans[part, 0], spans[part, 1]
        for row in range(np.uint64(reach[part, 0]), np.uint64(reach[part, 1])):
            at = (np.int64(row) * size + _next_centre(left[row], size)) * channels
            stop = (np.int64(row) * size + _next_centre(right[row], size)) * channels
            if stop + BYTES > len(flat):  # What lies past the image belongs to another thread.
                for byte in range(at, stop):
                    flat[byte] = ink[byte % channels]
                continue
            while at < stop:
                copy_first(flat.ctypes.data + at, ink.ctypes.data, min(stop - at, stride))
                at += stride


def new_inks(colours: np.ndarray) -> np.ndarray:
    """Each part's colour [9, C], repeated to fill a vector."""
    return np.ascontiguousarray(np.tile(colours, BYTES)[:, :BYTES])
