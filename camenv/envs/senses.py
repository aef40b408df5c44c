"""Observations for agents: their own cameras, how each frames the subject, and the room. None reads the true joints."""

import math

import numpy as np

from camenv.geometry import lens
from camenv.geometry.cameras import rows_to_centres
from camenv.kernels import kernel
from camenv.scene import obstacles
from camenv.scene.scenes import Scenes

BEAMS, MAX_RANGE, FARTHEST = 16, 10.0, 1e4
_PERSON = 0.3, 1.8  # As an obstacle: radius and height.


def camera_poses(scenes: Scenes, frames: int) -> dict[str, np.ndarray]:
    poses = {
        "camera_position": rows_to_centres(scenes.rows).clip(-FARTHEST, FARTHEST),
        "camera_forward": scenes.rows[..., lens.R][..., 6:].clip(-1, 1),
    }
    return {key: x[:, None].repeat(frames, 1).astype(np.float32) for key, x in poses.items()}


def surroundings(scenes: Scenes, frames: int) -> dict[str, np.ndarray]:
    """`obstacles` [B, T, K, 4]: x, y, radius and height of each, then of each other person; at least one row."""
    (batch, solids), people = scenes.solids[:, 1:].shape[:2], scenes.others.shape[2]
    listed = np.zeros((batch, frames, max(1, solids + people), 4), np.float32)
    listed[:, :, :solids] = scenes.solids[:, None, 1:, obstacles.X :]
    if people:
        listed[:, :, solids:, :2], listed[:, :, solids:, 2:] = scenes.window(frames).others[..., 0, :2], _PERSON
    return {"obstacles": listed, "ranges": _ranges(scenes.rows, scenes.solids, scenes.edges)[:, None].repeat(frames, 1)}


@kernel
def _ranges(rows: np.ndarray, solids: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Level distances to walls and obstacles, all around each camera from its heading towards its left."""
    ranges = np.empty((*rows.shape[:2], BEAMS), np.float32)
    for b, v in np.ndindex(rows.shape[:2]):
        camera = lens.read_camera(rows[b, v])
        eye, heading = lens.centre(camera), math.atan2(camera.R[2][1], camera.R[2][0])
        for beam in range(BEAMS):
            angle, share = heading + math.tau * beam / BEAMS, 1.0
            end = eye[0] + MAX_RANGE * math.cos(angle), eye[1] + MAX_RANGE * math.sin(angle), eye[2]
            for k in range(solids.shape[1]):
                if solids[b, k, obstacles.HEIGHT] > eye[2] and (
                    k == 0 or obstacles.distance_to_line(solids[b], k, eye, end) < solids[b, k, obstacles.RADIUS]
                ):
                    share = min(share, obstacles.first_crossing(obstacles.own_edges(solids[b], edges[b], k), eye, end))
            ranges[b, v, beam] = MAX_RANGE * share
    return ranges


@kernel
def framing(rows: np.ndarray, keypoints: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """[B, T, V, 5]: the share of joints detected, and their box's centre and size as shares of the image."""
    found = np.zeros((*confidence.shape[:3], 5), np.float32)
    for b, t, v in np.ndindex(confidence.shape[:3]):
        for axis in range(2):
            low, high, count = 1.0, 0.0, 0
            for j in range(confidence.shape[3]):
                if confidence[b, t, v, j] > 0:
                    share = min(max(keypoints[b, t, v, j, axis] / rows[b, v, lens.SIZE.start + axis], 0.0), 1.0)
                    low, high, count = min(low, share), max(high, share), count + 1
            found[b, t, v, 0] = count / confidence.shape[3]
            found[b, t, v, 1 + axis], found[b, t, v, 3 + axis] = (low + high) / 2, max(high - low, 0.0)
    return found
