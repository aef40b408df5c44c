"""What a label map says about each part: its outline, its moments, and which parts cover it.

Parts are convex, so the hull of what shows, and the least rectangle around that, tell what is hidden and by what.
Lengths are in tenths of the figure's size, so that neither the image's size nor its margins matter.
"""

import math

import numpy as np

from camenv.kernels import in_threads, inline, kernel
from camenv.render import raster
from camenv.render.solids import PART_COUNT

_DIRECTIONS = 24
_COS, _SIN = (wave(np.arange(_DIRECTIONS) * math.tau / _DIRECTIONS).astype(np.float32) for wave in (np.cos, np.sin))
_SKEW, _RECTANGLE, _REACH = 7, 11, 19  # Where each group of features starts.
_COVER = _REACH + _DIRECTIONS
FEATURES = _COVER + 4 * PART_COUNT


def describe(labels: np.ndarray) -> np.ndarray:
    """Square label maps [N, S, S], with S a multiple of 8, to features [N, 9, FEATURES]; zeros for an absent part."""
    labels, features = np.ascontiguousarray(labels), np.zeros((len(labels), PART_COUNT, FEATURES), np.float32)
    in_threads(_describe, len(labels), 30, labels, labels.view(np.uint64), features)
    return features


@kernel
def _describe(start: int, stop: int, labels: np.ndarray, words: np.ndarray, features: np.ndarray) -> None:
    size = labels.shape[1]
    runs, ends = np.empty((size * size, 4), np.int32), np.empty((PART_COUNT, 2, size), np.int32)
    hull, rectangles = np.empty((4 * size + 4, 2), np.float32), np.zeros((PART_COUNT, 4, 4), np.float32)
    (outlines, counts), (spans, reach) = raster.new_outlines(), raster.new_spans(size)
    for i in range(start, stop):
        found, out = runs[: _find_runs(labels[i], words[i], runs, ends)], features[i]
        if not len(found):
            continue
        left, right, top, bottom = found[:, 2].min(), found[:, 3].max(), found[0, 1], found[-1, 1] + 1
        origin, unit = ((left + right) / 2, (top + bottom) / 2), max(right - left, bottom - top) / 10
        centres = _moments(found, origin, unit, out)
        for part in range(PART_COUNT):
            corners = hull[: _hull(ends[part], top, bottom, hull)]
            counts[part] = _outline(corners, size, outlines[part])
            if len(corners):
                _measure(corners, centres[part, 0], centres[part, 1], unit, out[part], rectangles[part])
        raster.scan(outlines, counts, spans, reach)
        _cover(found, spans, reach, unit, out[:, _COVER : _COVER + 2 * PART_COUNT])
        for part in range(PART_COUNT):
            counts[part] = _outline(rectangles[part, : 4 * (counts[part] > 0)], size, outlines[part])
        raster.scan(outlines, counts, spans, reach)
        _cover(found, spans, reach, unit, out[:, _COVER + 2 * PART_COUNT :])


@kernel
def _find_runs(labels: np.ndarray, words: np.ndarray, runs: np.ndarray, ends: np.ndarray) -> int:
    """List each run of one part in a row (part, row, first, stop), and each part's outermost ends in each row."""
    size, count = len(labels), 0
    ends[:, 0], ends[:, 1] = size, 0
    for row in range(size):
        current = first = 0
        for word in range(size // 8 + 1):
            last = word == size // 8
            if not last and words[row, word] == np.uint64(current) * np.uint64(0x0101010101010101):
                continue
            for x in range(8 * word, 8 * word + (1 if last else 8)):
                label = 0 if last else labels[row, x]
                if label != current:
                    if current:
                        runs[count, 0], runs[count, 1], runs[count, 2], runs[count, 3] = current - 1, row, first, x
                        ends[current - 1, 0, row], ends[current - 1, 1, row] = min(ends[current - 1, 0, row], first), x
                        count += 1
                    current, first = label, x
    return count


@kernel
def _moments(runs: np.ndarray, origin: tuple[float, float], unit: float, out: np.ndarray) -> np.ndarray:
    """Write each part's size, centre, and second and third moments; return the centres in pixels."""
    sums = np.zeros((PART_COUNT, 10))
    for i in range(len(runs)):
        n, y = (runs[i, 3] - runs[i, 2]) / unit, (runs[i, 1] + 0.5 - origin[1]) / unit
        x = ((runs[i, 2] + runs[i, 3]) / 2 - origin[0]) / unit
        xx, xxx = x * x + n * n / 12, x * (x * x + n * n / 4)
        for k, value in enumerate((1.0, x, y, xx, x * y, y * y, xxx, xx * y, x * y * y, y * y * y)):
            sums[runs[i, 0], k] += n / unit * value
    centres = np.zeros((PART_COUNT, 2))
    for part in range(PART_COUNT):
        area = sums[part, 0]
        if area > 0:
            sums[part] /= area
            _, x, y, xx, xy, yy, xxx, xxy, xyy, yyy = sums[part]
            centres[part, 0], centres[part, 1] = origin[0] + x * unit, origin[1] + y * unit
            a, b, c = xx - x * x, xy - x * y, yy - y * y + 1 / (12 * unit * unit)
            root = math.sqrt(max(a * c - b * b, 0.0))
            trace = math.sqrt(a + c + 2 * root)
            third = (
                xxx - 3 * x * xx + 2 * x**3, xxy - 2 * x * xy - y * xx + 2 * x * x * y,
                xyy - 2 * y * xy - x * yy + 2 * x * y * y, yyy - 3 * y * yy + 2 * y**3,
            )  # fmt: skip
            shape = 2 * (a + root) / trace, 4 * b / trace, 2 * (c + root) / trace  # The covariance's square root.
            _write(out[part], 0, (1.0, math.sqrt(area), x / 1.5, y / 1.5))
            _write(out[part], 4, shape)
            for k in range(4):
                out[part, _SKEW + k] = math.tanh(20 * third[k] / trace**2)
    return centres


@kernel
def _hull(ends: np.ndarray, top: int, bottom: int, hull: np.ndarray) -> int:
    """The convex hull of a part's rows: down their left ends, then up their right ends."""
    count = 0
    for side in range(2):
        base = count
        for step in range(bottom - top):
            row = bottom - 1 - step if side else top + step
            if ends[1, row]:
                x, y = np.float32(ends[side, row]), np.float32(row + 0.5)
                while count >= base + 2 and _turns_outward(hull, count, x, y):
                    count -= 1
                hull[count, 0], hull[count, 1] = x, y
                count += 1
    return count


@inline
def _turns_outward(hull: np.ndarray, count: int, x: np.float32, y: np.float32) -> bool:
    x0, y0 = hull[count - 2, 0], hull[count - 2, 1]
    return (hull[count - 1, 0] - x0) * (y - y0) >= (hull[count - 1, 1] - y0) * (x - x0)


@kernel
def _outline(corners: np.ndarray, size: int, segments: np.ndarray) -> int:
    count = min(len(corners), raster.MAX_SEGMENTS)
    for i in range(count):
        for axis in range(2):
            segments[i, axis], segments[i, 2 + axis] = corners[i, axis] / size, corners[(i + 1) % count, axis] / size
    return count


@kernel
def _measure(corners: np.ndarray, x: float, y: float, unit: float, out: np.ndarray, rectangle: np.ndarray) -> None:
    """Write how far the hull reaches from (x, y) in each direction, and the least rectangle around it."""
    reach = out[_REACH:_COVER]
    for i in range(len(corners)):
        right, down = np.float32((corners[i, 0] - x) / unit), np.float32((corners[i, 1] - y) / unit)
        for k in range(_DIRECTIONS):
            reach[k] = max(reach[k], right * _COS[k] + down * _SIN[k])
    best, area = (np.inf, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0), 0.0
    for i in range(len(corners)):
        dx, dy = np.float64(corners[i, 0] - corners[i - 1, 0]), np.float64(corners[i, 1] - corners[i - 1, 1])
        area += (corners[i, 1] - y) * dx - (corners[i, 0] - x) * dy
        span = math.sqrt(dx * dx + dy * dy)
        cos, sin, u0, u1, v0, v1 = dx / span, dy / span, 1e9, -1e9, 1e9, -1e9
        for k in range(len(corners)):
            u, v = (
                (corners[k, 0] - x) * cos + (corners[k, 1] - y) * sin,
                (corners[k, 1] - y) * cos - (corners[k, 0] - x) * sin,
            )
            u0, u1, v0, v1 = min(u0, u), max(u1, u), min(v0, v), max(v1, v)
        if (u1 - u0) * (v1 - v0) < best[0]:
            best = (u1 - u0) * (v1 - v0), cos, sin, u0, u1, v0, v1
    _, cos, sin, u0, u1, v0, v1 = best  # type: ignore[assignment]
    for i, (u, v) in enumerate(((u0 - 1, v0 - 1), (u1 + 1, v0 - 1), (u1 + 1, v1 + 1), (u0 - 1, v1 + 1))):
        rectangle[i, 0], rectangle[i, 1] = (
            x + u * cos - v * sin,
            y + u * sin + v * cos,
        )  # A pixel wider, to find contact.
    along, across, u, v = (u1 - u0) / unit, (v1 - v0) / unit, (u0 + u1) / 2 / unit, (v0 + v1) / 2 / unit
    # A rectangle looks the same after half a turn, so its direction goes in as the doubled angle.
    double = (along - across) * (cos * cos - sin * sin), (along - across) * 2 * cos * sin
    sizes = max(along, across) - 1.5, 3 * min(along, across) - 2, 3 * (u * cos - v * sin), 3 * (u * sin + v * cos)
    area = abs(area) / 2 / unit**2
    gaps = 2 * math.sqrt(max(area - out[1] ** 2, 0.0)), 2 * math.sqrt(max(along * across - area, 0.0))
    _write(out, _RECTANGLE, double + sizes + gaps)


@inline
def _write(out: np.ndarray, first: int, values: tuple[float, ...]) -> None:
    for k, value in enumerate(values):
        out[first + k] = value


@kernel
def _cover(runs: np.ndarray, spans: np.ndarray, reach: np.ndarray, unit: float, out: np.ndarray) -> None:
    """How much of each other part lies within a part's spans, and the reverse."""
    size, covered = spans.shape[2] - raster.FLOATS, np.zeros((PART_COUNT, PART_COUNT), np.float32)
    for i in range(len(runs)):
        other, row, first, stop = runs[i, 0], runs[i, 1], runs[i, 2], runs[i, 3]
        for part in range(PART_COUNT):
            if reach[part, 0] <= row < reach[part, 1]:
                covered[part, other] += max(
                    min(stop, spans[part, 1, row] * size) - max(first, spans[part, 0, row] * size), 0
                )
    for part in range(PART_COUNT):
        for other in range(PART_COUNT):
            out[part, other] = out[other, PART_COUNT + part] = (
                4 * math.sqrt(covered[part, other]) / unit * (part != other)
            )
