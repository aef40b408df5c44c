"""A body as tapered rods with round ends, hung on the boxes of `solids`, and lit."""

import math
from typing import NamedTuple

import numpy as np

from camenv.body.skeleton import BODY, indices
from camenv.geometry import lens
from camenv.geometry.vectors import Vector, add, axes_along, between, dot, into, out_of, point, put, scale, sub, unit
from camenv.kernels import inline, kernel
from camenv.keys import chance, fork, uniform
from camenv.render.shaded import outfit as wear
from camenv.render.solids import PART_COUNT, PARTS, SOLID_COUNT, fill_boxes, read_box, write_box

SURFACE = 6  # What is kept for a pixel: its normal's three parts, and then these.
_DEPTH, _COVER, _ROD = 3, 4, 5
_BLEND = 0.06  # Metres of depth over which rods melt into each other.
_BOXES = (*PARTS, "head", "left_foot", "right_foot")
_FEET = np.array([indices(BODY, (f"{x}_ankle", f"{x}_toe", f"{x}_knee")) for x in ("left", "right")])


class Frame(NamedTuple):
    focal: float  # All three in pixels.
    x: float
    y: float


def _side_rods(side: str, left: float) -> list[tuple]:
    arm, forearm, thigh, shin, foot = (f"{side}_{x}" for x in ("upper_arm", "forearm", "thigh", "shin", "foot"))
    waist, chest = ("torso", 0, 0.35 * left, -0.3, 0.088), ("torso", 0, 0.42 * left, 0.65, 0.098)
    return [
        (wear.TRUNK, waist, (thigh, 0, 0, -0.95, 0.085)),
        (wear.TRUNK, waist, chest),
        (wear.TRUNK, ("torso", -0.02, 0.15 * left, 1.05, 0.055), (arm, 0, 0, -1, 0.05)),
        (wear.TRUNK, ("torso", 0.045, 0.45 * left, 0.5, 0.068), ("torso", 0.03, 0.5 * left, 0.65, 0.06)),
        (wear.TRUNK, ("torso", -0.045, 0.45 * left, -1.05, 0.08), ("torso", -0.025, 0.4 * left, -0.8, 0.075)),
        (wear.UPPER_ARM, (arm, 0, 0, -0.95, 0.054), (arm, 0, 0, 1, 0.039)),
        (wear.FOREARM, (forearm, 0, 0, -0.85, 0.041), (forearm, 0, 0, 1, 0.027)),
        (wear.SKIN, (forearm, 0, 0, 1.35, 0.034), (forearm, 0, 0, 1.95, 0.026)),
        (wear.THIGH, (thigh, 0, 0, -0.85, 0.086), (thigh, 0, 0, 1, 0.053)),
        (wear.SHIN, (shin, 0, 0, -1, 0.051), (shin, 0, 0, -0.4, 0.057)),
        (wear.SHIN, (shin, 0, 0, -0.4, 0.057), (shin, 0, 0, 1, 0.033)),
        (wear.FOOT, (foot, 0, -0.35, -1, 0.043), (foot, 0, 0, 1.6, 0.032)),
    ]


# What each rod wears, and its two ends: a box; a point in it, with x in metres and y and z from −1 to 1; and a radius.
_RODS = [
    (wear.HAIR, ("head", -0.04, 0, 0.2, 0.075), ("head", -0.07, 0, -1.5, 0.055)),
    (wear.TRUNK, ("torso", 0.015, 0, -0.55, 0.1), ("torso", 0.01, 0, 0.4, 0.095)),
    (wear.SKIN, ("head", -0.01, 0, -0.3, 0.048), ("torso", -0.01, 0, 1, 0.052)),
    (wear.HEAD, ("head", 0.028, 0, -0.3, 0.062), ("head", 0, 0, 0.45, 0.085)),
    (wear.SKIN, ("head", 0.08, 0, 0.3, 0.01), ("head", 0.093, 0, 0, 0.016)),
    *_side_rods("left", 1),
    *_side_rods("right", -1),
]
_PLACES = np.array([rod[0] for rod in _RODS])
_END_BOXES = np.array([[_BOXES.index(end[0]) for end in rod[1:]] for rod in _RODS])
_ENDS = np.array([[end[1:] for end in rod[1:]] for rod in _RODS], float)
# The part whose hiding hides a rod, and its label: one more than its part, or 0 where abstract images show nothing.
_OWNERS = np.array([PARTS.index(rod[1][0].replace("head", "torso").replace("foot", "shin")) for rod in _RODS])
_LABELS = np.where(_END_BOXES[:, 0] < PART_COUNT, _OWNERS + 1, 0).astype(np.uint8)


@kernel
def draw_figure(
    key: int,
    pose: np.ndarray,  # [len(BODY), 3], in the camera's axes
    frame: Frame,
    light: Vector,
    blocked: np.ndarray,  # [9 or 0]: the parts to leave out
    surface: np.ndarray,  # scratch [S, S, SURFACE]
    canvas: np.ndarray,
    labels: np.ndarray,
) -> None:
    boxes = np.empty((SOLID_COUNT + 2, 5, 3))
    size = fill_boxes(pose, boxes)
    for side in range(2):
        ankle, toe, knee = point(pose, _FEET[side, 0]), point(pose, _FEET[side, 1]), point(pose, _FEET[side, 2])
        axes, half = axes_along(sub(toe, ankle), sub(knee, ankle)), scale((0.1, 0.1, 0.075), size)
        write_box(boxes[SOLID_COUNT + side], axes, between(ankle, toe, 0.5), half)
    surface[:, :, _COVER] = 0
    girth, long_hair = uniform(key, -1, 0.85, 1.25), chance(key, -2) < 0.25
    for rod in range(0 if long_hair else 1, len(_PLACES)):
        if not (len(blocked) and blocked[_OWNERS[rod]]):
            own = size * (girth * uniform(key, -3 - _PLACES[rod], 0.9, 1.12) if _PLACES[rod] < wear.FOOT else 1.0)
            first, second = _end(boxes, rod, 0, size), _end(boxes, rod, 1, size)
            _draw_rod(first, second, own * _ENDS[rod, 0, 3], own * _ENDS[rod, 1, 3], rod, frame, surface)
    _shade(fork(key, 0), boxes, size, frame, light, surface, canvas, labels)


@inline
def _end(boxes: np.ndarray, rod: int, end: int, size: float) -> Vector:
    (axes, centre, half), (x, y, z) = read_box(boxes[_END_BOXES[rod, end]]), point(_ENDS[rod], end)
    return add(centre, out_of(axes, (x * size, y * half[1], z * half[2])))


@kernel
def _draw_rod(a: Vector, b: Vector, at_a: float, at_b: float, rod: int, frame: Frame, surface: np.ndarray) -> None:
    """In the image a rod is a run of discs, each the outline of a ball."""
    if min(a[2], b[2]) < 2 * lens.NEAR:
        return
    zoom_a, zoom_b, size = frame.focal / a[2], frame.focal / b[2], len(surface)
    x0, y0, r0, r1 = frame.x + a[0] * zoom_a, frame.y + a[1] * zoom_a, at_a * zoom_a + 1e-6, at_b * zoom_b + 1e-6
    dx, dy, reach = b[0] * zoom_b - a[0] * zoom_a, b[1] * zoom_b - a[1] * zoom_a, max(r0, r1) + 1
    inverse = 1 / (dx * dx + dy * dy + 1e-9)
    for row in range(max(0, int(y0 + min(dy, 0) - reach)), min(size, int(y0 + max(dy, 0) + reach) + 1)):
        for column in range(max(0, int(x0 + min(dx, 0) - reach)), min(size, int(x0 + max(dx, 0) + reach) + 1)):
            share = min(1.0, max(0.0, ((column - x0) * dx + (row - y0) * dy) * inverse))
            x, y, radius = column - x0 - share * dx, row - y0 - share * dy, r0 + share * (r1 - r0)
            cover = radius + 0.5 - math.sqrt(x * x + y * y)
            if cover <= 0:
                continue
            normal = x / radius, y / radius, -math.sqrt(max(0.0, 1 - (x * x + y * y) / radius**2))
            depth = a[2] + share * (b[2] - a[2]) + normal[2] * (at_a + share * (at_b - at_a))
            pixel, cover = surface[row, column], min(cover, 1.0)
            gain = min(1.0, max(0.0, 0.5 + (pixel[_DEPTH] - depth) / _BLEND)) * cover if pixel[_COVER] else 1.0
            put(surface[row], column, between(point(surface[row], column), normal, gain) if pixel[_COVER] else normal)
            if gain > 0.5:
                pixel[_DEPTH], pixel[_ROD] = depth, rod
            pixel[_COVER] = max(pixel[_COVER], cover)


@kernel
def _shade(
    key: int,
    boxes: np.ndarray,
    size: float,
    frame: Frame,
    light: Vector,
    surface: np.ndarray,
    canvas: np.ndarray,
    labels: np.ndarray,
) -> None:
    outfit, ambient, rim = wear.dress(fork(key, 0)), uniform(key, 1, 0.35, 0.9), uniform(key, 2, 0.0, 0.4)
    sheen, halfway = 0.2 * chance(key, 3), unit(sub(light, (0.0, 0.0, 1.0)))
    for row in range(len(canvas)):
        for column in range(len(canvas)):
            if not surface[row, column, _COVER]:
                continue
            rod, depth = int(surface[row, column, _ROD]), np.float64(surface[row, column, _DEPTH])
            (axes, centre, half), normal = read_box(boxes[_END_BOXES[rod, 0]]), unit(point(surface[row], column))
            spot = scale((column - frame.x, row - frame.y, frame.focal), depth / frame.focal)
            at = into(axes, sub(spot, centre))
            colour = wear.colour_of(outfit, _PLACES[rod], scale(at, 1 / (size + 1e-9)), at[2] / (half[2] + 1e-9))
            lit = (ambient + 1.5 * (1 - ambient) * max(0.0, 0.2 + 0.8 * dot(normal, light))) * (
                1 - rim - rim * normal[2]
            )
            colour = add(scale(colour, lit), scale((1.0, 1.0, 1.0), sheen * max(0.0, dot(normal, halfway)) ** 8))
            put(canvas[row], column, between(point(canvas[row], column), colour, surface[row, column, _COVER]))
            if surface[row, column, _COVER] > 0.5:
                labels[row, column] = _LABELS[rod]
