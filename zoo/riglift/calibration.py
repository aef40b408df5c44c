"""Cameras from the sketch: a first placing, bundle adjustment, and the views that do not fit."""

import numpy as np

from camenv import Cameras
from camenv.geometry.cameras import rays_rows
from zoo.lifting.lifter import Footage
from zoo.poseirm.merge import view_trust
from zoo.poseirm.network import JOINTS
from zoo.poseirm.reading import Reading, uncalibrated
from zoo.riglift.adjustment import Adjusted, Bundle
from zoo.riglift.guess import guess_joints
from zoo.riglift.network import first_guess

_MOST_FRAMES, _FEWEST_FRAMES, _FRAMES_A_SECOND = 300, 40, 4
_STEPS = 6


def chosen_frames(confidence: np.ndarray, fps: float) -> np.ndarray:
    """Frames to calibrate on, spread over those that the most views saw."""
    views = confidence.any(2).sum(1)
    usable = np.flatnonzero(views >= min(2, views.max()))
    count = min(len(usable), _MOST_FRAMES, max(_FEWEST_FRAMES, round(len(usable) / fps * _FRAMES_A_SECOND)))
    return usable[np.linspace(0, len(usable) - 1, count).round().astype(int)]


def calibrate(
    reading: Reading, keypoints: np.ndarray, confidence: np.ndarray, used: np.ndarray, footage: Footage
) -> tuple[Adjusted, np.ndarray]:
    """Cameras for a body of average size, from the views that are `used` [V]; and the frames that they were fitted to.

    The other views get the camera that suits their own keypoints best, and sway nothing.
    """
    frames = chosen_frames(confidence * used[:, None], footage.fps)
    keypoints, confidence, poses = keypoints[frames], confidence[frames], reading.poses[frames]
    trust = view_trust(confidence) * np.where(used, 1, 1e-6)[:, None]
    merged, cameras = uncalibrated(reading._replace(poses=poses), trust, footage.image_size)
    rays = rays_rows(cameras.rows()[None], keypoints)
    cameras, confidence = _place(merged, rays, confidence, used, cameras), confidence * used[:, None]
    guess = first_guess(poses, cameras.R[None], cameras.centres[None], rays, confidence)[0].numpy()
    if used.sum() <= 1:
        return Adjusted(cameras, np.zeros(confidence.shape), 0.0), frames
    given, seconds = np.flatnonzero(confidence.any((0, 1))), np.ptp(frames) / len(frames) / footage.fps
    names = tuple(JOINTS[j] for j in given)
    bundle = Bundle(keypoints[:, :, given], confidence[:, :, given], names, guess[:, given], cameras, seconds)
    found, misses = bundle.solve(_STEPS), np.zeros(confidence.shape)
    misses[:, :, given] = found.misses
    return Adjusted(found.cameras, misses, found.turn_spread), frames


def _place(merged: np.ndarray, rays: np.ndarray, confidence: np.ndarray, used: np.ndarray, cameras: Cameras) -> Cameras:
    """Each view alone says where the pelvis is from it. Medians of the differences place the cameras."""
    frames, views = confidence.shape[:2]
    alone = (
        np.ascontiguousarray(x, np.float32).reshape(frames * views, 1, *x.shape[2:])
        for x in (merged[:, None].repeat(views, 1), rays, confidence)
    )
    poses, *seen = alone
    _, pelvis, found = guess_joints(
        poses, np.eye(3, dtype=np.float32)[None, None], np.zeros((1, 1, 3), np.float32), *seen
    )
    pelvis, found = pelvis.reshape(frames, views, 3), found.reshape(frames, views)
    centres, path, known = cameras.centres, np.zeros((frames, 3)), np.zeros(frames, bool)
    for v in np.argsort(-found.sum(0) * used, kind="stable"):
        shared = known & found[:, v]
        if shared.any():
            centres[v] = np.median(path[shared] - pelvis[shared, v], 0)
        elif found[:, v].any():
            centres[v] = -np.median(pelvis[found[:, v], v], 0)
        new = found[:, v] & ~known & used[v]
        path[new], known = centres[v] + pelvis[new, v], known | new
    return cameras.moved_to(centres)
