"""OpenCV's camera model for kernels, over cameras packed as rows of numbers."""

import math
from typing import NamedTuple

import numpy as np

from camenv.geometry.vectors import Axes, Vector, add, axes_along, into, out_of, scale, sub
from camenv.kernels import inline, kernel

K, DISTORTION, R, T, SIZE = slice(0, 9), slice(9, 14), slice(14, 23), slice(23, 26), slice(26, 28)
ROW = 28
NEAR = 0.01  # Metres. Nothing closer to a camera's plane is seen.


class Camera(NamedTuple):
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, float, float, float, float]
    R: Axes
    t: Vector
    width: float
    height: float


@inline
def read_camera(row: np.ndarray) -> Camera:
    axes = (row[14], row[15], row[16]), (row[17], row[18], row[19]), (row[20], row[21], row[22])
    distortion = row[9], row[10], row[11], row[12], row[13]
    return Camera(row[0], row[4], row[2], row[5], distortion, axes, (row[23], row[24], row[25]), row[26], row[27])


@kernel
def write_lens(row: np.ndarray, fx: float, fy: float, cx: float, cy: float, width: float, height: float) -> None:
    row[0], row[4], row[2], row[5], row[8], row[26], row[27] = fx, fy, cx, cy, 1.0, width, height


@kernel
def write_pose(row: np.ndarray, axes: Axes, position: Vector) -> None:
    t = into(axes, position)
    for i in range(3):
        row[14 + 3 * i], row[15 + 3 * i], row[16 + 3 * i] = axes[i]
        row[23 + i] = -t[i]


@kernel
def facing(direction: Vector, roll: float) -> Axes:
    """The axes of a camera that looks along `direction`, `roll` radians from level."""
    x, y, z = axes_along(direction, (0.0, 0.0, -1.0))
    cos, sin = math.cos(roll), math.sin(roll)
    return add(scale(x, cos), scale(y, sin)), sub(scale(y, cos), scale(x, sin)), z


@inline
def centre(camera: Camera) -> Vector:
    return scale(out_of(camera.R, camera.t), -1.0)


@inline
def distort(camera: Camera, x: float, y: float) -> tuple[float, float, float, float]:
    """The distorted point, the radial factor, and that factor's derivative by the squared radius."""
    k1, k2, p1, p2, k3 = camera.distortion
    r2 = x * x + y * y
    radial = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
    u = x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x)
    v = y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y)
    return u, v, radial, k1 + r2 * (2 * k2 + 3 * r2 * k3)


@inline
def project(camera: Camera, point_world: Vector) -> tuple[float, float, float, bool]:
    """A point's pixel, the pixels that a metre spans there, and whether the camera has it in frame."""
    x, y, z = add(into(camera.R, point_world), camera.t)
    inverse = 1 / max(z, NEAR)
    x, y = x * inverse, y * inverse
    u, v, radial, slope = distort(camera, x, y)
    u, v = camera.fx * u + camera.cx, camera.fy * v + camera.cy
    # Far outside the field of view the polynomial folds back, and would put unseen points in the image.
    unfolded = (radial > 0) & (radial + 2 * slope * (x * x + y * y) > 0)
    return u, v, camera.fx * inverse, (z > NEAR) & unfolded & in_frame(camera, u, v)


@inline
def in_frame(camera: Camera, u: float, v: float) -> bool:
    return (u >= 0) & (u <= camera.width) & (v >= 0) & (v <= camera.height)


@inline
def ray(camera: Camera, u: float, v: float) -> Vector:
    """The world direction through a pixel, with a depth of 1. Newton's method undoes the distortion."""
    seen_x, seen_y = (u - camera.cx) / camera.fx, (v - camera.cy) / camera.fy
    x, y = seen_x, seen_y
    for _ in range(20):
        at_x, at_y, radial, slope = distort(camera, x, y)
        dx, dy = seen_x - at_x, seen_y - at_y
        outward = radial + 2 * slope * (x * x + y * y)
        if min(radial, outward) < 0.05:
            break
        # The radial terms' Jacobian, inverted by Sherman–Morrison; the tangential terms are too small to matter.
        inverse, along = 1 / (radial * outward), 2 * slope * (x * dx + y * dy)
        x, y = x + (dx * outward - along * x) * inverse, y + (dy * outward - along * y) * inverse
        if dx * dx + dy * dy < 1e-11:
            break
    return out_of(camera.R, (x, y, 1.0))
