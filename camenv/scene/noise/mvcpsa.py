"""PoseIRM's multi-view consistent pose synthesis (§3.2): triangulate a source rig's detections, then reproject."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from camenv.body.skeleton import BODY, Names, indices, joint_names
from camenv.errors import InputError, number, shaped
from camenv.geometry.cameras import Cameras
from camenv.geometry.gaps import bridge_gaps
from camenv.geometry.triangulation import triangulate, triangulate_rows
from camenv.scene.noise.base import FittedNoise, Noise, NoNoise, check_recording, check_samples
from camenv.scene.noise.detector import DetectorNoise
from camenv.scene.rigs.fixed import h36m_cameras
from camenv.scene.scenes import Scenes


class SimulatedMvcpsaNoise(Noise):
    """Triangulates simulated detections from `source`, Human3.6M's rig by default, with the subject at its centre."""

    def __init__(self, source: Cameras | None = None) -> None:
        self.source = h36m_cameras() if source is None else source
        if not isinstance(self.source, Cameras) or len(self.source) < 2:
            raise InputError("the source rig must be a Cameras with at least two views")
        self._rows, self._detector = self.source.rows()[None], DetectorNoise(mishaps=False)

    def detect(self, scenes: Scenes, pixels: np.ndarray, sight: np.ndarray) -> tuple[np.ndarray, ...]:
        (batch, frames), window = sight.shape[:2], scenes.window(sight.shape[1])
        ground = window.body[:, :, :1] * np.array([1, 1, 0], np.float32)
        studio = {
            "rows": np.tile(self._rows, (batch, 1, 1)),
            "solids": window.solids[:, :0],
            "others": window.others[:, :, :0],
        }
        source = replace(window, body=window.body - ground, joints=window.joints - ground, **studio)  # type: ignore[arg-type]
        detections = self._detector.detect(source, *source.look(frames), clock=scenes.now)
        solved, found = triangulate_rows(self._rows, *(array.reshape(-1, *array.shape[2:]) for array in detections))
        errors = (solved - source.joints.reshape(solved.shape)) * found[..., None]
        return _reproject(window, errors.reshape(source.joints.shape))


@dataclass(frozen=True, eq=False)
class MvcpsaNoise(FittedNoise):
    """The errors of triangulating real detections, kept in the subject's axes and replayed on any motion."""

    kind = "mvcpsa"
    errors: np.ndarray  # [N, J, 3], metres: forward, left, up
    fps: float

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "errors", shaped("errors", self.errors, "N", len(self.names), 3, dtype=np.float32))
        object.__setattr__(self, "fps", number("fps", self.fps, 1, 2000))

    @classmethod
    def fit(
        cls,
        keypoints: ArrayLike,
        truth: ArrayLike,
        cameras: Cameras,
        *,
        joints: str | Sequence[str],
        confidence: ArrayLike | None = None,
        fps: float = 30,
    ) -> Self:
        """Fit to detections [T, V, J, 2] of the true world joints [T, J, 3], which must include both hips."""
        names = joint_names(joints)
        pixels, scores, world = check_recording(keypoints, confidence, truth, cameras, names)
        errors = (triangulate(pixels, cameras, scores) - world) @ _subject_axes(world, names).mT
        known = np.isfinite(errors).all(-1)
        check_samples(known.sum(0), names, "frames seen by two cameras")
        return cls(names, bridge_gaps(errors), fps)

    def detect(self, scenes: Scenes, pixels: np.ndarray, sight: np.ndarray) -> tuple[np.ndarray, ...]:
        frames, window = scenes.now[:, None] + np.arange(sight.shape[1]), scenes.window(sight.shape[1])
        at = scenes.keys[:, 1:] % len(self.errors) + (frames * self.fps / scenes.fps).astype(int)
        errors = self.errors[at % len(self.errors)][:, :, indices(self.names, scenes.names)]
        return _reproject(window, errors @ _subject_axes(window.body, BODY))


def _subject_axes(joints: np.ndarray, names: Names) -> np.ndarray:
    """Level axes [..., 3, 3] whose rows point forward, left and up."""
    left, right = indices(names, ("left_hip", "right_hip"))
    across = joints[..., left, :] - joints[..., right, :]
    angle = np.arctan2(across[..., 1], across[..., 0])
    cos, sin, zero = np.cos(angle), np.sin(angle), np.zeros_like(angle)
    return np.stack([sin, -cos, zero, cos, sin, zero, zero, zero, zero + 1], -1).reshape(*angle.shape, 3, 3)


def _reproject(window: Scenes, errors: np.ndarray) -> tuple[np.ndarray, ...]:
    moved = replace(window, joints=(window.joints + errors).astype(np.float32))
    return NoNoise().detect(moved, *moved.look(errors.shape[1]))
