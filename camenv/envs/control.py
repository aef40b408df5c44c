"""What an action does to the cameras, and what the result is worth."""

import math

import numpy as np

from camenv.geometry import lens
from camenv.geometry.triangulation import nearest_to_rays
from camenv.geometry.vectors import add, length, point, scale, sub
from camenv.kernels import kernel

ORBIT_SPEED, CLIMB_SPEED, RADIAL_SPEED = math.radians(90), math.radians(45), 1.5  # Per second, at full action.
MAX_ELEVATION, MIN_DISTANCE, MAX_DISTANCE, MIN_HEIGHT = math.radians(80), 1.0, 15.0, 0.1
MAX_ERROR = 0.5


@kernel
def steer(rows: np.ndarray, action: np.ndarray, body: np.ndarray, frame: int, seconds: float) -> None:
    """Move cameras [V, lens.ROW] about the pelvis. One that is already past a limit may go no further past it."""
    pelvis = point(body[frame], 0)
    for v in range(len(rows)):
        if point(action, v) == (0.0, 0.0, 0.0):
            continue
        orbit, climb, retreat = _clip(action[v, 0], -1, 1), _clip(action[v, 1], -1, 1), _clip(action[v, 2], -1, 1)
        x, y, z = sub(lens.centre(lens.read_camera(rows[v])), pelvis)
        was_distance = max(length((x, y, z)), 1e-6)
        was_elevation = math.asin(_clip(z / was_distance, -1, 1))
        distance = _advance(was_distance, retreat * RADIAL_SPEED * seconds, MIN_DISTANCE, MAX_DISTANCE)
        elevation = _advance(was_elevation, climb * CLIMB_SPEED * seconds, -MAX_ELEVATION, MAX_ELEVATION)
        rise = _clip(max(math.sin(elevation), min(MIN_HEIGHT - pelvis[2], z) / distance), -1, 1)
        azimuth, level = math.atan2(y, x) + orbit * ORBIT_SPEED * seconds, math.sqrt(1 - rise * rise)
        outward = level * math.cos(azimuth), level * math.sin(azimuth), rise
        lens.write_pose(rows[v], lens.facing(scale(outward, -1.0), 0.0), add(pelvis, scale(outward, distance)))


@kernel
def _clip(value: float, low: float, high: float) -> float:
    return max(low, min(high, value))


@kernel
def _advance(value: float, change: float, low: float, high: float) -> float:
    return _clip(value + change, min(low, value), max(high, value))


@kernel
def triangulation_reward(rows: np.ndarray, keypoints: np.ndarray, confidence: np.ndarray, joints: np.ndarray) -> float:
    """Minus the mean error of triangulating one frame's detections [V, J, 2], with each joint's capped."""
    total = 0.0
    for j in range(len(joints)):
        estimate, found = nearest_to_rays(rows, keypoints, confidence, j)
        total += min(length(sub(estimate, point(joints, j))), MAX_ERROR) if found else MAX_ERROR
    return -total / len(joints)
