"""A wide family of 2D detectors: every scene has its own, with its own accuracy, habits and mishaps."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from camenv.body.skeleton import BODY, Names, indices, mirror_indices
from camenv.errors import number
from camenv.geometry import lens
from camenv.geometry.vectors import Vector, add, between, point, scale, sub, turn, unit
from camenv.kernels import in_threads, inline, kernel
from camenv.keys import below, chance, fork, log_uniform, uniform
from camenv.scene.noise.base import Noise
from camenv.scene.noise.drift import Four, blend_at, drift, four_normals, in_spell, mix, normal_quantile
from camenv.scene.scenes import Scenes
from camenv.scene.sight import BLOCKED, HIDDEN

_ARM, _LEG = 1, 2
# A joint's size of error, its tails' weight, how differently detectors define it, and the limb that it swaps with.
_HABITS = {
    ("shoulder",): (1.0, 0.5, 1.0, _ARM),
    ("elbow",): (1.0, 1.0, 0.6, _ARM),
    ("wrist", "pinky", "index", "thumb"): (1.1, 1.2, 0.6, _ARM),
    ("hip",): (1.2, 0.4, 1.6, _LEG),
    ("knee",): (1.0, 1.0, 0.7, _LEG),
    ("ankle", "heel", "toe", "big_toe", "small_toe", "foot_index"): (0.9, 1.2, 0.7, _LEG),
    ("pelvis", "spine", "neck", "upper_neck", "mid_shoulder", "head", "head_top"): (1.0, 0.5, 2.5, 0),
}
_GUESSING, _BLOCKED_FOUND = 4.0, -1.0  # Behind an obstacle: how much worse a joint is; and a sixth are reported.
_FACE = (0.6, 0.8, 1.0, 0)
_LEFT_HIP, _RIGHT_HIP = (int(index) for index in indices(BODY, ("left_hip", "right_hip")))


class DetectorNoise(Noise):
    """Heavy-tailed errors that last many frames and are worse on hidden joints, with gaps and swapped limbs.

    `strength` scales the size of the errors. With `mishaps`, a view is now and then late, shifted, or on
    a bystander.
    """

    def __init__(self, strength: float = 1.0, mishaps: bool = True) -> None:
        self.strength, self.mishaps = number("strength", strength, 0, 10), bool(mishaps)

    def detect(
        self, scenes: Scenes, pixels: np.ndarray, sight: np.ndarray, clock: np.ndarray | None = None
    ) -> tuple[np.ndarray, ...]:
        """`clock` [B] is the frame numbers that the errors belong to, where those are not `scenes.now`."""
        keypoints, confidence = np.empty_like(pixels), np.empty(sight.shape, np.float32)
        frames = scenes.now, scenes.last, scenes.now if clock is None else clock
        in_threads(
            _detect, len(sight), 0.04 * sight.size / len(sight), scenes.body, scenes.joints, scenes.rows, scenes.keys,
            *frames, scenes.fps, self.strength, self.mishaps, _habits(scenes.names), sight, keypoints, confidence,
        )  # fmt: skip
        return keypoints, confidence


@lru_cache(64)
def _habits(names: Names) -> np.ndarray:
    """[J, 6]: the four habits, the joint's twin, and its side (1 for left, −1 for right)."""
    table = {part: habits for parts, habits in _HABITS.items() for part in parts}
    habits = [table.get(name.removeprefix("left_").removeprefix("right_"), _FACE) for name in names]
    sides = [name.startswith("left") - name.startswith("right") for name in names]
    return np.column_stack([habits, mirror_indices(names), sides])


class Detector(NamedTuple):
    metres: float  # The scale of the error that grows with the body in the image,
    pixels: float  # and of the part that does not.
    tails: float  # 2 / (9 ν), for a Student-t with ν degrees of freedom.
    hidden: float  # How much worse hidden joints are.
    weights: Four  # Of the error's constant, slow, fast and white parts; their squares sum to 1.
    slow: float  # Seconds between the knots of the slow part,
    fast: float  # and of the fast one.
    offset: float  # Metres by which its idea of a joint differs from the skeleton's.
    missing: float  # A joint is missing where a standard normal exceeds this.
    blind: float  # The share of frames in which a view finds nobody,
    swaps: float  # and in which it swaps the arms, or the legs.
    top: float  # Confidence: its ceiling,
    doubt: float  # how far it falls with the error,
    blur: float  # and how far by chance.


@kernel
def _draw_detector(key: int, strength: float) -> Detector:
    constant, slow, fast = chance(key, 0) ** 2, chance(key, 1), chance(key, 2)
    white = 0.01 + 0.6 * chance(key, 3) ** 2
    total = constant + slow + fast + white
    weights = math.sqrt(constant / total), math.sqrt(slow / total), math.sqrt(fast / total), math.sqrt(white / total)
    return Detector(
        metres=strength * log_uniform(key, 4, 0.007, 0.04),
        pixels=strength * log_uniform(key, 5, 0.4, 2.5),
        tails=2 / (9 * log_uniform(key, 6, 2.5, 10.0)),
        hidden=uniform(key, 7, 1.1, 2.0),
        weights=weights,
        slow=uniform(key, 8, 0.3, 1.2),
        fast=uniform(key, 9, 0.06, 0.2),
        offset=strength * 0.02 * chance(key, 10) ** 2,
        missing=normal_quantile(0.15 * chance(key, 11) ** 3),
        blind=0.1 * chance(key, 12) ** 4,
        swaps=0.04 * chance(key, 13) ** 3,
        top=uniform(key, 14, 0.7, 1.1),
        doubt=log_uniform(key, 15, 0.02, 0.5),
        blur=uniform(key, 16, 0.02, 0.15),
    )


class Mishaps(NamedTuple):
    lag: float  # Seconds by which a view is late.
    shift: tuple[float, float]  # Pixels by which it is displaced.
    stray: float  # The share of the time that it follows a bystander.


@kernel
def _draw_mishaps(key: int, allowed: bool) -> Mishaps:
    rate = 1.0 if allowed else 0.0
    lag = uniform(key, 1, -0.05, 0.05) if chance(key, 0) < 0.08 * rate else 0.0
    shift = (uniform(key, 3, -20, 20), uniform(key, 4, -20, 20)) if chance(key, 2) < 0.03 * rate else (0.0, 0.0)
    return Mishaps(lag, shift, uniform(key, 6, 0.1, 0.9) if chance(key, 5) < 0.03 * rate else 0.0)


@kernel
def _detect(
    start: int,
    stop: int,
    body: np.ndarray,
    joints: np.ndarray,
    rows: np.ndarray,
    keys: np.ndarray,
    now: np.ndarray,
    last: np.ndarray,
    clock: np.ndarray,
    fps: float,
    strength: float,
    mishaps_allowed: bool,
    habits: np.ndarray,
    sight: np.ndarray,
    keypoints: np.ndarray,
    confidence: np.ndarray,
) -> None:
    _, frames, views, count = sight.shape
    offsets, seen = np.empty((count, 3)), np.empty((count, 3))
    for b in range(start, stop):
        detector = _draw_detector(keys[b, 0], strength)
        _draw_offsets(fork(keys[b, 0], -1), detector.offset, habits, offsets)
        for v in range(views):
            key, camera = fork(keys[b, 1], v), lens.read_camera(rows[b, v])
            mishaps = _draw_mishaps(fork(key, 0), mishaps_allowed and views > 1)
            for t in range(frames):
                seconds, at = (clock[b] + t) / fps, now[b] + t - mishaps.lag * fps
                stray = in_spell(fork(key, 1), seconds, 1.0, mishaps.stray)
                _apparent_pose(fork(key, 2), body[b], joints[b, : last[b] + 1], at, stray, offsets, seen)
                _report(
                    fork(key, 3), clock[b] + t, seconds, detector, camera, mishaps.shift, habits, seen,
                    sight[b, t, v], keypoints[b, t, v], confidence[b, t, v],
                )  # fmt: skip


@kernel
def _draw_offsets(key: int, size: float, habits: np.ndarray, offsets: np.ndarray) -> None:
    """Where the detector puts each joint, forward, left and up of the skeleton's; mirrored between the sides."""
    for j in range(len(habits)):
        forward, outward, up, _ = four_normals(key, min(j, int(habits[j, 4])))
        for axis, value in enumerate((1.0 * forward, outward * habits[j, 5], 1.0 * up)):
            offsets[j, axis] = value * size * habits[j, 2]


@inline
def _apparent_pose(
    key: int, body: np.ndarray, joints: np.ndarray, at: float, stray: bool, offsets: np.ndarray, seen: np.ndarray
) -> None:
    """The pose that the detector is looking at. A bystander is the subject at another time, turned and set aside."""
    last, cos, sin = len(joints) - 1, 1.0, 0.0
    pivot: Vector = (0.0, 0.0, 0.0)
    spot = pivot
    if stray:
        at = abs((below(key, 0, last + 1) + 0.4 * at) % max(2 * last, 1) - last)
        angle, side = math.tau * chance(key, 1), math.tau * chance(key, 2)
        cos, sin, pivot = math.cos(angle), math.sin(angle), (np.float64(body[0, 0, 0]), np.float64(body[0, 0, 1]), 0.0)
        spot = scale((math.cos(side), math.sin(side), 0.0), uniform(key, 3, 0.7, 2.0))
    at = max(0.0, min(at, last))
    before, after, share = joints[int(at)], joints[min(int(at) + 1, last)], at - int(at)
    across = sub(point(body[int(at)], _LEFT_HIP), point(body[int(at)], _RIGHT_HIP))
    left = unit((across[0], across[1], 0.0))
    for j in range(len(seen)):
        joint = add(between(point(before, j), point(after, j), share), turn(point(offsets, j), left[1], -left[0]))
        seen[j, 0], seen[j, 1], seen[j, 2] = add(turn(sub(joint, pivot), cos, sin), spot)


@inline
def _report(
    key: int,
    frame: int,
    seconds: float,
    detector: Detector,
    camera: lens.Camera,
    shift: tuple[float, float],
    habits: np.ndarray,
    seen: np.ndarray,
    sight: np.ndarray,
    keypoints: np.ndarray,
    confidence: np.ndarray,
) -> None:
    """One view's detections in one frame."""
    blind, spell = in_spell(fork(key, 0), seconds, 0.25, detector.blind), 1.5 * detector.fast
    swapped = (
        False,
        in_spell(fork(key, 1), seconds, spell, detector.swaps),
        in_spell(fork(key, 2), seconds, spell, detector.swaps),
    )
    slow, fast = blend_at(fork(key, 3), seconds, detector.slow), blend_at(fork(key, 4), seconds, detector.fast)
    constant_key, white_key, weights = fork(key, 5), fork(fork(key, 6), frame), detector.weights
    for j in range(len(seen)):
        shown = int(habits[j, 4]) if swapped[int(habits[j, 3])] else j
        x, y, pixels_per_metre, in_frame = lens.project(camera, point(seen, shown))
        blocked = sight[shown] == BLOCKED
        hidden, quick, white = sight[shown] == HIDDEN, drift(fast, j), four_normals(white_key, j)
        lasting = mix(four_normals(constant_key, j), weights[0], drift(slow, j), weights[1])
        dx, dy, heavy, _ = mix(lasting, 1.0, mix(quick, weights[2], white, weights[3]), 1.0)
        # Wilson and Hilferty's cube turns a normal into χ²/ν, so the error is Student-t and still smooth in time.
        tails = detector.tails * habits[j, 1]
        root = max(1 - tails - heavy * math.sqrt(tails), 0.22)
        spread = (
            habits[j, 0] * (_GUESSING if blocked else detector.hidden if hidden else 1.0) / (root * math.sqrt(root))
        )
        size = spread * math.sqrt((detector.metres * pixels_per_metre) ** 2 + detector.pixels**2)
        x, y = x + shift[0] + size * dx, y + shift[1] + size * dy
        doubt = detector.doubt * spread * (0.5 + 0.5 * math.sqrt(dx * dx + dy * dy))
        score = detector.top / (1 + doubt * doubt + 0.3 * doubt) + detector.blur * (lasting[3] + 0.3 * white[3])
        missing = blind | (
            0.9 * quick[3] + 0.436 * white[3] + 0.5 * hidden > (_BLOCKED_FOUND if blocked else detector.missing)
        )
        found = in_frame & lens.in_frame(camera, x, y) & (not missing)
        keypoints[j, 0], keypoints[j, 1], confidence[j] = x * found, y * found, max(0.05, min(score, 1.0)) * found
