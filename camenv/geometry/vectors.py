"""Three-vectors as tuples, which kernels keep in registers."""

import math

import numpy as np

from camenv.kernels import inline

Vector = tuple[float, float, float]
Axes = tuple[Vector, Vector, Vector]  # The rows of a rotation matrix.


@inline
def point(points: np.ndarray, row: int) -> Vector:
    return np.float64(points[row, 0]), np.float64(points[row, 1]), np.float64(points[row, 2])


@inline
def put(points: np.ndarray, row: int, a: Vector) -> None:
    points[row, 0], points[row, 1], points[row, 2] = a


@inline
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inline
def sub(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def scale(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def between(a: Vector, b: Vector, share: float) -> Vector:
    return add(a, scale(sub(b, a), share))


@inline
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def length(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@inline
def unit(a: Vector) -> Vector:
    """The direction of `a`; +z where it has none."""
    size = length(a)
    return scale(a, 1 / size) if size > 1e-9 else (0.0, 0.0, 1.0)


@inline
def axes_along(z: Vector, y: Vector) -> Axes:
    """Right-handed axes whose third lies along `z` and whose second is as near `y` as it can be."""
    z = unit(z)
    x = cross(y, z)
    if dot(x, x) < 1e-12:
        x = cross((0.0, 1.0, 0.0) if abs(z[1]) < 0.9 else (1.0, 0.0, 0.0), z)
    x = unit(x)
    return x, cross(z, x), z


@inline
def into(axes: Axes, a: Vector) -> Vector:
    """R @ a: a world vector in the given axes."""
    return dot(axes[0], a), dot(axes[1], a), dot(axes[2], a)


@inline
def out_of(axes: Axes, a: Vector) -> Vector:
    """R.T @ a: a vector in the given axes, in the world."""
    return add(add(scale(axes[0], a[0]), scale(axes[1], a[1])), scale(axes[2], a[2]))


@inline
def turn(a: Vector, cos: float, sin: float) -> Vector:
    """Turn about the vertical."""
    return cos * a[0] - sin * a[1], sin * a[0] + cos * a[1], a[2]
