"""Turning stored clips into a scene's motion: cut, resampled, mirrored, reshaped, turned and centred."""

import math

import numpy as np

from camenv.body.clips import MotionSource
from camenv.body.skeleton import BODY, PARENTS, indices, mirror_indices
from camenv.geometry.vectors import Vector, add, between, length, point, put, scale, sub, turn
from camenv.kernels import inline, kernel
from camenv.keys import below, chance, fork, log_uniform, normal, uniform

_JOINTS = len(BODY)
_TWINS = mirror_indices(BODY)
_KNEE, _ANKLE = (int(index) for index in indices(BODY, ("left_knee", "left_ankle")))
_SCATTER = 0.25  # Metres by which a scene's middle strays from the origin, along each axis.

# For the bone that ends at each joint: its usual share of the leg's length (0 where skeletons define the joint
# too differently to say), and the spread of its log length among people and detectors.
_PROPORTIONS = {
    "hip": (0.14, 0.14),
    "knee": (0.5, 0.04),
    "ankle": (0.5, 0.04),
    "shoulder": (0.0, 0.12),
    "elbow": (0.35, 0.06),
    "wrist": (0.31, 0.06),
}
_USUAL, _SPREAD = np.array([_PROPORTIONS.get(name.split("_")[-1], (0.0, 0.08)) for name in BODY]).T.copy()

_CLIP, _START, _MIRROR, _SHAPE, _HEADING, _X, _Y = range(7)  # What a scene's key decides.


def draw_windows(source: MotionSource, keys: np.ndarray, progress: np.ndarray, frames: int, fps: float) -> np.ndarray:
    """A stretch of motion for each key: [B, frames, len(BODY), 3]. A clip that is too short plays back and forth."""
    body = np.empty((len(keys), frames, _JOINTS, 3), np.float32)
    store, clips = source.pick(_clip_chances(keys), progress)
    _pose_scenes(*store, clips, keys, source.mirror, source.vary, fps, False, body)
    return body


def draw_clip(source: MotionSource, keys: np.ndarray, progress: np.ndarray, fps: float) -> np.ndarray:
    """A whole clip for one key: [1, N, len(BODY), 3]."""
    store, clips = source.pick(_clip_chances(keys), progress)
    clip = clips[0]
    frames = int((store.starts[clip + 1] - store.starts[clip] - 1) * fps / store.fps[clip] + 1e-6) + 1
    body = np.empty((1, frames, _JOINTS, 3), np.float32)
    _pose_scenes(*store, clips, keys, source.mirror, source.vary, fps, True, body)
    return body


@kernel
def _clip_chances(keys: np.ndarray) -> np.ndarray:
    return np.array([chance(key, _CLIP) for key in keys])


@kernel
def _pose_scenes(
    frames: np.ndarray,
    starts: np.ndarray,
    clip_fps: np.ndarray,
    clips: np.ndarray,
    keys: np.ndarray,
    mirror: bool,
    vary: bool,
    fps: float,
    whole: bool,
    body: np.ndarray,
) -> None:
    stretch = np.ones(_JOINTS)
    for b, c in enumerate(clips):
        clip, key, stride = frames[starts[c] : starts[c + 1]], keys[b], clip_fps[c] / fps
        last = len(clip) - 1
        first = 0 if whole else below(key, _START, max(int(last - (body.shape[1] - 1) * stride), 0) + 1)
        stride_length = _draw_shape(fork(key, _SHAPE), clip[first], stretch) if vary else 1.0
        for t in range(body.shape[1]):
            at = last - abs((first + t * stride) % max(2 * last, 1e-9) - last)
            _pose(clip, max(at, 0.0), stretch, stride_length, body[b, t])
        _place_in_room(key, mirror and chance(key, _MIRROR) < 0.5, body[b])


@inline
def _bone(pose: np.ndarray, j: int) -> Vector:
    return sub(point(pose, j), point(pose, PARENTS[j]))


@kernel
def _draw_shape(key: int, pose: np.ndarray, stretch: np.ndarray) -> float:
    """Fill in a factor for each bone, the same on both sides, and return the leg's.

    Bodies lie between the clip's proportions and the usual ones, because a data set's skeleton can be far from
    what detectors see: CMU's forearms are a quarter shorter.
    """
    thigh, shin = length(_bone(pose, _KNEE)), length(_bone(pose, _ANKLE))
    size, pull = log_uniform(key, -1, 0.9, 1.12), uniform(key, -2, -0.2, 1.2)
    for j in range(1, _JOINTS):
        if _TWINS[j] < j:
            stretch[j] = stretch[_TWINS[j]]
            continue
        own = length(_bone(pose, j))
        gap = math.log(_USUAL[j] * (thigh + shin) / own) if _USUAL[j] > 0 and own > 0.01 else 0.0
        stretch[j] = size * math.exp(pull * gap + _SPREAD[j] * normal(key, j))
    return (thigh * stretch[_KNEE] + shin * stretch[_ANKLE]) / max(thigh + shin, 1e-6)


@inline
def _pose(clip: np.ndarray, at: float, stretch: np.ndarray, stride_length: float, pose: np.ndarray) -> None:
    """Interpolate bones rather than joints, so that they keep their length; keep the lowest joint's height."""
    before, after, share = clip[int(at)], clip[min(int(at) + 1, len(clip) - 1)], at - int(at)
    root = between(point(before, 0), point(after, 0), share)
    put(pose, 0, scale(root, stride_length))
    lowest, was_lowest = np.float64(pose[0, 2]), root[2]
    for j in range(1, _JOINTS):
        bone, factor = _bone(before, j), stretch[j]
        if share > 0:
            wanted = (1 - share) * length(bone) + share * length(_bone(after, j))
            bone = between(bone, _bone(after, j), share)
            factor *= wanted / max(length(bone), 1e-9)
        put(pose, j, add(point(pose, PARENTS[j]), scale(bone, factor)))
        lowest = min(lowest, pose[j, 2])
        was_lowest = min(was_lowest, (1 - share) * before[j, 2] + share * after[j, 2])
    for j in range(_JOINTS):
        pose[j, 2] += was_lowest * stride_length - lowest


@kernel
def _place_in_room(key: int, mirrored: bool, poses: np.ndarray) -> None:
    middle = (0.0, 0.0, 0.0)
    for t in range(len(poses)):
        middle = add(middle, (poses[t, 0, 0] / len(poses), poses[t, 0, 1] / len(poses), 0.0))
    heading, side = math.tau * chance(key, _HEADING), -1.0 if mirrored else 1.0
    cos, sin, spot = math.cos(heading), math.sin(heading), scale((normal(key, _X), normal(key, _Y), 0.0), _SCATTER)
    for t in range(len(poses)):
        pose = poses[t]
        for j in range(_JOINTS):
            x, y, z = sub(point(pose, j), middle)
            put(pose, j, add(turn((side * x, y, z), cos, sin), spot))
        for j in range(_JOINTS):
            if mirrored and _TWINS[j] > j:
                own = point(pose, j)
                put(pose, j, point(pose, _TWINS[j]))
                put(pose, _TWINS[j], own)
