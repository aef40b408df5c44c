"""The shaded style, which stands in for photos: a rounded, dressed and lit person in front of clutter."""

import math
from dataclasses import dataclass

import numpy as np

from camenv.body.skeleton import BODY
from camenv.errors import number
from camenv.geometry import lens
from camenv.geometry.vectors import Axes, Vector, add, into, length, point, put, scale, sub, turn, unit
from camenv.kernels import in_threads, kernel
from camenv.keys import chance, fork, log_uniform, normal, uniform
from camenv.render.cube import MIN_FOCAL, virtual_axes
from camenv.render.shaded.clutter import draw_backdrop, draw_shapes
from camenv.render.shaded.figure import SURFACE, Frame, draw_figure
from camenv.render.shaded.film import develop
from camenv.scene.scenes import Scenes

_JOINT_COUNT = len(BODY)
_MARGIN = 0.12  # Metres of flesh around the joints.


@dataclass(frozen=True)
class Shaded:
    loose: float = 0.0  # The share of images whose person is tilted, small, off centre or cut off; or, rarely, absent.

    def __post_init__(self) -> None:
        object.__setattr__(self, "loose", number("loose", self.loose, 0, 1))


def draw_shaded(
    scenes: Scenes, size: int, style: Shaded, blocked: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Images [B, T, V, S, S, 3], their part labels, and their cameras' K and R. `blocked` is [B, T, V, 9 or 0]."""
    shape = blocked.shape[:3]
    images, labels = np.empty((*shape, size, size, 3), np.uint8), np.zeros((*shape, size, size), np.uint8)
    K, R = np.zeros((*shape, 3, 3)), np.empty((*shape, 3, 3))
    arguments = scenes.body, scenes.rows, scenes.keys, scenes.now, blocked, style.loose
    in_threads(_draw, math.prod(shape), size**2 / 20, *arguments, images, labels, K, R)
    return images, labels, K, R


@kernel
def _draw(
    start: int,
    stop: int,
    body: np.ndarray,
    rows: np.ndarray,
    keys: np.ndarray,
    now: np.ndarray,
    blocked: np.ndarray,
    loose_share: float,
    images: np.ndarray,
    labels: np.ndarray,
    K: np.ndarray,
    R: np.ndarray,
) -> None:
    _, frames, views, size = images.shape[:4]
    canvas, surface = np.empty((size, size, 3), np.float32), np.empty((size, size, SURFACE), np.float32)
    pose = np.empty((_JOINT_COUNT, 3))
    for item in range(start, stop):
        b, t, v = item // (frames * views), item // views % frames, item % views
        person, joints, camera = fork(keys[b, 1], -2), body[b, now[b] + t], lens.read_camera(rows[b, v])
        key, eye = fork(person, -1 - v), lens.centre(camera)
        loose = chance(key, 0) < loose_share
        axes = _rolled(virtual_axes(camera, point(joints, 0)), 0.3 * normal(key, 1) * loose)
        _move(joints, 0.0, (0.0, 0.0, 0.0), eye, axes, pose)
        frame, absent = _frame(fork(key, 2), pose, size, loose)
        light = into(axes, unit((normal(person, 0), normal(person, 1), uniform(person, 2, 0.2, 2.0))))
        draw_backdrop(fork(key, 3), canvas)
        if chance(key, 4) < 0.2 and not absent:
            _move(joints, math.tau * chance(key, 5), _behind(fork(key, 6), point(joints, 0), eye), eye, axes, pose)
            draw_figure(fork(key, 7), pose, frame, light, blocked[b, t, v, :0], surface, canvas, labels[b, t, v])
            labels[b, t, v] = 0
            _move(joints, 0.0, (0.0, 0.0, 0.0), eye, axes, pose)
        draw_figure(fork(person, 3), pose, frame, light, blocked[b, t, v], surface, canvas, labels[b, t, v])
        draw_shapes(fork(key, 8), int(chance(key, 9) < 0.15), 0.02, 0.07, canvas)
        develop(fork(key, 10), now[b] + t, canvas, images[b, t, v])
        for i in range(3):
            put(R[b, t, v], i, axes[i])
        put(K[b, t, v], 0, (frame.focal, 0.0, frame.x))
        put(K[b, t, v], 1, (0.0, frame.focal, frame.y))
        K[b, t, v, 2, 2] = 1


@kernel
def _rolled(axes: Axes, angle: float) -> Axes:
    (x, y, z), cos, sin = axes, math.cos(angle), math.sin(angle)
    return add(scale(x, cos), scale(y, sin)), sub(scale(y, cos), scale(x, sin)), z


@kernel
def _move(joints: np.ndarray, angle: float, shift: Vector, eye: Vector, axes: Axes, pose: np.ndarray) -> None:
    """Turn a body about its pelvis, shift it, and put it in a camera's axes."""
    pelvis, cos, sin = point(joints, 0), math.cos(angle), math.sin(angle)
    for j in range(len(pose)):
        put(pose, j, into(axes, add(turn(sub(point(joints, j), pelvis), cos, sin), sub(add(pelvis, shift), eye))))


@kernel
def _behind(key: int, pelvis: Vector, eye: Vector) -> Vector:
    """From the subject to a bystander, who is far enough away to be clearly the smaller."""
    away = sub(pelvis, eye)
    heading, back = unit((away[0], away[1], 1e-6)), uniform(key, 0, 0.5, 2.0)
    return add(
        scale(heading, back * length(away)), scale(turn(heading, 0.0, 1.0), (1 + back) * uniform(key, 1, -0.9, 0.9))
    )


@kernel
def _frame(key: int, pose: np.ndarray, size: int, loose: bool) -> tuple[Frame, bool]:
    """The zoom and shift that frame a pose, never quite exactly; and whether they miss it altogether."""
    left, right, top, bottom = 1e9, -1e9, 1e9, -1e9
    for j in range(len(pose)):
        x, y, z = point(pose, j)
        z = max(z, lens.NEAR)
        left, right = min(left, (x - _MARGIN) / z), max(right, (x + _MARGIN) / z)
        top, bottom = min(top, (y - _MARGIN) / z), max(bottom, (y + _MARGIN) / z)
    fill = log_uniform(key, 0, 0.35, 1.4) if loose else uniform(key, 0, 0.84, 1.0)
    focal = max(fill / max(right - left, bottom - top), MIN_FOCAL)
    absent, slack = loose and chance(key, 1) < 0.05, abs(1 - fill) / 2 + 0.12 * loose
    x = 0.5 - focal * (left + right) / 2 + slack * uniform(key, 2, -1, 1) + 3 * absent
    y = 0.5 - focal * (top + bottom) / 2 + slack * uniform(key, 3, -1, 1)
    return Frame(focal * size, x * size - 0.5, y * size - 0.5), absent
