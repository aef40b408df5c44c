"""The error for a user's mistake, and the checks that raise it."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


class InputError(ValueError):
    """A bad argument or file. The message names the value and what would be valid."""


def one_of(name: str, value: Any, choices: Collection[str], other: str = "") -> str:
    """Return `value` if it is among `choices`. `other` describes what else the caller accepts."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"unknown {name} {value!r}; choose from {', '.join(choices)}{other and ', or ' + other}")
    return value


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")
    return int(value)


def number(name: str, value: Any, low: float, high: float) -> float:
    try:
        found = float(value) if isinstance(value, Real) or np.ndim(value) == 0 else math.nan
    except (TypeError, ValueError):
        found = math.nan
    if not low <= found <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
    return found


def shaped(name: str, value: ArrayLike, *shape: int | str, dtype: type = np.float64, finite: bool = True) -> np.ndarray:
    """Return `value` as a new array of `shape`, in which a letter stands for any length from 1 up."""
    wanted = f"[{', '.join(map(str, shape))}]"
    try:
        array: np.ndarray = np.array(np.asarray(value), dtype, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers with shape {wanted}: {error}") from None
    fits = (found > 0 if isinstance(size, str) else found == size for found, size in zip(array.shape, shape))
    if array.ndim != len(shape) or not all(fits):
        raise InputError(f"{name} must have shape {wanted}, not {list(array.shape)}")
    if finite and not np.isfinite(array).all():
        raise InputError(f"{name} must be finite, but holds NaN or infinity")
    return array
