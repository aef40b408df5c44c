"""Random colours and patterns, for clothes and for clutter alike."""

import math
from typing import NamedTuple

import numpy as np

from camenv.geometry.vectors import Vector, between, scale
from camenv.kernels import inline, kernel
from camenv.keys import below, chance, log_uniform, uniform

_TILE = 64
_NOISE = np.random.Generator(np.random.PCG64(0)).random((_TILE, _TILE), np.float32)
PLAIN, MOTTLED, STRIPED, CHECKED, BLOTCHED = range(5)


class Material(NamedTuple):
    first: Vector
    second: Vector
    pattern: int
    cos: float  # These two are the pattern's direction, times its frequency.
    sin: float


@inline
def noise(u: float, v: float) -> float:
    """Smooth, from 0 to 1, with features one unit apart."""
    column, row = math.floor(u), math.floor(v)
    x, y, left, top = u - column, v - row, column & (_TILE - 1), row & (_TILE - 1)
    right, bottom = (left + 1) & (_TILE - 1), (top + 1) & (_TILE - 1)
    upper = _NOISE[top, left] + x * (_NOISE[top, right] - _NOISE[top, left])
    return upper + y * (_NOISE[bottom, left] + x * (_NOISE[bottom, right] - _NOISE[bottom, left]) - upper)


@kernel
def any_colour(key: int) -> Vector:
    """Mostly dull, as things are."""
    hue, brightness = (chance(key, 0), chance(key, 1), chance(key, 2)), uniform(key, 3, 0.04, 1.0)
    return between(scale((1.0, 1.0, 1.0), brightness), scale(hue, min(1.0, 1.5 * brightness)), chance(key, 4) ** 1.5)


@kernel
def skin_colour(key: int) -> Vector:
    tone = between((0.28, 0.17, 0.12), (0.98, 0.8, 0.7), chance(key, 0) ** 0.7)
    return tone[0], tone[1] * uniform(key, 1, 0.85, 1.05), tone[2] * uniform(key, 2, 0.8, 1.08)


@kernel
def material_of(key: int, colour: Vector, patterned: float, coarsest: float, finest: float) -> Material:
    """A share `patterned` have a pattern, which repeats between `coarsest` and `finest` times in a unit."""
    frequency, angle = log_uniform(key, 10, coarsest, finest), math.pi / 2 * below(key, 11, 2)
    angle += uniform(key, 12, -0.8, 0.8) * (chance(key, 13) < 0.3)
    pattern = STRIPED + below(key, 14, 3) if chance(key, 15) < patterned else MOTTLED
    second = between(colour, any_colour(key + 1), chance(key, 16))
    second = scale(colour, uniform(key, 16, 0.6, 1.0)) if pattern == MOTTLED else second
    return Material(colour, second, pattern, frequency * math.cos(angle), frequency * math.sin(angle))


@inline
def colour_at(material: Material, x: float, y: float) -> Vector:
    if material.pattern == PLAIN:
        return material.first
    u, v = material.cos * x + material.sin * y, material.cos * y - material.sin * x
    if material.pattern in (STRIPED, CHECKED):
        share = _stripe(u) if material.pattern == STRIPED else (_stripe(u) + _stripe(v)) / 2
    else:
        share = noise(2 * u, 2 * v)
        share = min(1.0, max(0.0, 8 * share - 4)) if material.pattern == BLOTCHED else share
    return between(material.first, material.second, share)


@inline
def _stripe(u: float) -> float:
    return min(1.0, max(0.0, 6 * abs(u - math.floor(u) - 0.5) - 1))
