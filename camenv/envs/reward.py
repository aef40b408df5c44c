"""What a frame's detections are worth, and each camera's share in that."""

from collections.abc import Callable
from typing import Any

import numpy as np

from camenv.body.skeleton import Names, indices
from camenv.errors import InputError, shaped
from camenv.geometry import lens
from camenv.geometry.cameras import Cameras
from camenv.geometry.triangulation import NO_RAYS, meeting_point, with_ray
from camenv.geometry.vectors import length, point, sub
from camenv.kernels import in_threads, inline, kernel

MAX_ERROR = 0.5
Estimator = Callable[[np.ndarray, np.ndarray, Cameras], Any]  # Keypoints [V, J, 2] and confidence to joints [J, 3].


def as_estimator(estimator: Any, names: Names, fps: float) -> Estimator | None:
    if hasattr(estimator, "lift"):
        return _FromLifter(estimator, names, fps)
    if estimator is not None and not callable(estimator):
        raise InputError(
            f"estimator must be None, a lifter, or a function of keypoints, confidence and cameras, not {estimator!r}"
        )
    return estimator


class _FromLifter:
    def __init__(self, lifter: Any, names: Names, fps: float) -> None:
        self.lifter, self.names, self.fps = lifter, names, fps

    def __call__(self, keypoints: np.ndarray, confidence: np.ndarray, cameras: Cameras) -> np.ndarray:
        try:
            result = self.lifter.lift(
                keypoints[None], confidence[None], joints=self.names, cameras=cameras, fps=self.fps
            )
        except InputError:  # It saw nobody, or nothing that could be a person.
            return np.full((len(self.names), 3), np.nan)
        return result.joints[0, indices(result.names, self.names)]


def score(
    estimator: Estimator | None, rows: np.ndarray, keypoints: np.ndarray, confidence: np.ndarray, joints: np.ndarray
) -> np.ndarray:
    """From one frame [B, 1, ...] to [B, 1 + V]: the reward, then how much lower it is without each camera."""
    scores = np.zeros((len(rows), 1 + rows.shape[1]))
    if estimator is None:
        in_threads(
            _triangulate, len(rows), 0.04 * confidence.size / len(rows), rows, keypoints, confidence, joints, scores
        )
        return scores
    for b, cameras in enumerate(map(Cameras.from_rows, rows)):
        for column, kept in enumerate(1 - np.eye(1 + len(cameras), len(cameras), -1, np.float32)):
            found = estimator(keypoints[b, 0] * kept[:, None, None], confidence[b, 0] * kept[:, None], cameras)
            gaps = shaped("the estimator's result", found, *joints.shape[2:], finite=False) - joints[b, 0]
            scores[b, column] = -np.fmin(np.linalg.norm(gaps, axis=1), MAX_ERROR).mean()
    scores[:, 1:] = scores[:, :1] - scores[:, 1:]
    return scores


@kernel
def _triangulate(
    start: int,
    stop: int,
    rows: np.ndarray,
    keypoints: np.ndarray,
    confidence: np.ndarray,
    joints: np.ndarray,
    scores: np.ndarray,
) -> None:
    views, count = confidence.shape[2:]
    rays, centres = np.empty((views, count, 3)), np.empty((views, 3))
    for b in range(start, stop):
        for v in range(views):
            camera = lens.read_camera(rows[b, v])
            centres[v, 0], centres[v, 1], centres[v, 2] = lens.centre(camera)
            for j in range(count):
                if confidence[b, 0, v, j] > 0:
                    rays[v, j, 0], rays[v, j, 1], rays[v, j, 2] = lens.ray(
                        camera, keypoints[b, 0, v, j, 0], keypoints[b, 0, v, j, 1]
                    )
        for j in range(count):
            sums = NO_RAYS
            for v in range(views):
                if confidence[b, 0, v, j] > 0:
                    sums = with_ray(sums, point(rays[v], j), point(centres, v), 1.0)
            error = _error(sums, point(joints[b, 0], j))
            scores[b, 0] -= error / count
            for v in range(views):
                if confidence[b, 0, v, j] > 0:
                    without = with_ray(sums, point(rays[v], j), point(centres, v), -1.0)
                    scores[b, 1 + v] += (_error(without, point(joints[b, 0], j)) - error) / count


@inline
def _error(sums: tuple, truth: tuple) -> float:
    estimate, found = meeting_point(sums)
    return min(length(sub(estimate, truth)), MAX_ERROR) if found else MAX_ERROR
