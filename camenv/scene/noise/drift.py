"""Gaussian noise that changes smoothly with time, yet needs no state: it is hashed at knots and blended between."""

import math
from statistics import NormalDist

import numpy as np

from camenv.kernels import inline
from camenv.keys import chance, fork

Four = tuple[float, float, float, float]
Blend = tuple[int, int, float, float]  # The keys of the knots before and after a moment, and their weights.

_QUANTILES = np.array([NormalDist().inv_cdf((i + 0.5) / 4096) for i in range(4096)], np.float32)


@inline
def four_normals(key: int, index: int) -> Four:
    """Four standard normals from one hash, by table; they reach ±3.7."""
    bits = fork(key, index)
    return (
        _QUANTILES[bits & 4095],
        _QUANTILES[bits >> 16 & 4095],
        _QUANTILES[bits >> 32 & 4095],
        _QUANTILES[bits >> 48 & 4095],
    )


@inline
def normal_quantile(share: float) -> float:
    """The value that a standard normal exceeds `share` of the time; out of `four_normals`' reach for 0."""
    return -_QUANTILES[min(int(share * 4096), 4095)] if share > 0 else 99.0


@inline
def blend_at(key: int, seconds: float, period: float) -> Blend:
    at = seconds / period + chance(key, -1)
    knot = int(at)
    share = at - knot
    weight = 1 / math.sqrt(share * share + (1 - share) ** 2)  # Keeps the variance at 1 between knots.
    return fork(key, knot), fork(key, knot + 1), (1 - share) * weight, share * weight


@inline
def drift(blend: Blend, index: int) -> Four:
    """Four standard normals that are unrelated to their values two periods earlier."""
    return mix(four_normals(blend[0], index), blend[2], four_normals(blend[1], index), blend[3])


@inline
def mix(a: Four, a_weight: float, b: Four, b_weight: float) -> Four:
    return (
        a[0] * a_weight + b[0] * b_weight,
        a[1] * a_weight + b[1] * b_weight,
        a[2] * a_weight + b[2] * b_weight,
        a[3] * a_weight + b[3] * b_weight,
    )


@inline
def in_spell(key: int, seconds: float, period: float, share: float) -> bool:
    """True for `share` of the time, in spells of `period` seconds."""
    return chance(key, int(seconds / period + chance(key, -1))) < share
