"""PoseIRM's distribution-aware pose synthesis (§3.2): an independent Student-t error for each joint."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from camenv.body.skeleton import JOINT_NAMES, indices, joint_names
from camenv.errors import InputError, shaped
from camenv.geometry import lens
from camenv.geometry.cameras import Cameras
from camenv.geometry.vectors import point
from camenv.kernels import in_threads, kernel
from camenv.keys import chance, fork
from camenv.scene.noise.base import FittedNoise, check_recording, check_samples
from camenv.scene.scenes import Scenes
from camenv.scene.sight import BLOCKED

# Degrees of freedom and scale, as measured for OpenPose. Its hips were near Gaussian.
_TYPICAL = {
    "shoulder": (14, 0.031),
    "elbow": (3.1, 0.021),
    "wrist": (3.4, 0.034),
    "hip": (100, 0.056),
    "knee": (3.7, 0.028),
    "ankle": (2.3, 0.022),
}
_TYPICAL_OTHER = (4, 0.03)


@dataclass(frozen=True, eq=False)
class DapsaNoise(FittedNoise):
    """Errors are in metres at the joint's distance, so that a model fitted on one rig suits any other."""

    kind = "dapsa"
    dof: np.ndarray  # [J], degrees of freedom
    scale: np.ndarray  # [J], metres, along each image axis

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, least in (("dof", 0.5), ("scale", 0)):
            values = shaped(name, getattr(self, name), len(self.names))
            if values.min() < least:
                raise InputError(f"{name} must be at least {least}, not {values.min():g}")
            object.__setattr__(self, name, values)

    @classmethod
    def typical(cls) -> Self:
        """What `noise="dapsa"` uses."""
        return cls(
            JOINT_NAMES, *np.array([_TYPICAL.get(name.split("_")[-1], _TYPICAL_OTHER) for name in JOINT_NAMES]).T
        )

    @classmethod
    def fit(
        cls,
        keypoints: ArrayLike,
        truth: ArrayLike,
        cameras: Cameras,
        *,
        joints: str | Sequence[str],
        confidence: ArrayLike | None = None,
    ) -> Self:
        """Fit to detections [T, V, J, 2] of the true world joints [T, J, 3], by maximum likelihood."""
        names = joint_names(joints)
        pixels, scores, world = check_recording(keypoints, confidence, truth, cameras, names)
        depth = np.einsum("vi,tji->tvj", cameras.R[:, 2], world) + cameras.t[:, 2:]
        errors = (pixels - cameras.project(world)) * (depth / cameras.K[:, :1, 0])[..., None]
        seen = (scores > 0) & (depth > lens.NEAR)
        check_samples(seen.sum((0, 1)), names, "detections")
        return cls(names, *np.array([_fit_student(errors[:, :, j][seen[:, :, j]]) for j in range(len(names))]).T)

    def detect(self, scenes: Scenes, pixels: np.ndarray, sight: np.ndarray) -> tuple[np.ndarray, ...]:
        keypoints, confidence = np.zeros_like(pixels), np.zeros(sight.shape, np.float32)
        order = indices(self.names, scenes.names)
        arguments = scenes.joints, scenes.rows, scenes.keys, scenes.now, self.dof[order], self.scale[order], sight
        in_threads(_detect, len(sight), 0.04 * sight[0].size, *arguments, keypoints, confidence)
        return keypoints, confidence


def _fit_student(errors: np.ndarray) -> np.ndarray:
    """The degrees of freedom and scale of a centred Student-t. `scipy.stats.t.fit` takes twenty times as long."""
    from scipy.optimize import minimize  # Slow to import.

    squares, typical = np.square(errors), np.median(np.abs(errors)) + 1e-9

    def cost(logs: np.ndarray) -> float:
        dof, size = np.exp(logs)
        constant = math.lgamma(dof / 2) - math.lgamma((dof + 1) / 2) + math.log(dof * size**2) / 2
        return constant + (dof + 1) / 2 * np.log1p(squares / (dof * size**2)).mean()

    return np.exp(minimize(cost, np.log([4, typical]), bounds=np.log([[0.5, 1000], [typical / 10, typical * 10]])).x)


@kernel
def _detect(
    start: int,
    stop: int,
    joints: np.ndarray,
    rows: np.ndarray,
    keys: np.ndarray,
    now: np.ndarray,
    dof: np.ndarray,
    scale: np.ndarray,
    sight: np.ndarray,
    keypoints: np.ndarray,
    confidence: np.ndarray,
) -> None:
    _, frames, views, count = confidence.shape
    for b in range(start, stop):
        for t, v in np.ndindex(frames, views):
            camera, frame_key = lens.read_camera(rows[b, v]), fork(fork(keys[b, 1], v), now[b] + t)
            for j in range(count):
                x, y, pixels_per_metre, seen = lens.project(camera, point(joints[b, now[b] + t], j))
                # Bailey's polar method: each coordinate is exactly Student-t.
                radius = math.sqrt(dof[j] * (chance(frame_key, 2 * j) ** (-2 / dof[j]) - 1)) * scale[j]
                angle = math.tau * chance(frame_key, 2 * j + 1)
                x, y = x + radius * pixels_per_metre * math.cos(angle), y + radius * pixels_per_metre * math.sin(angle)
                if seen and sight[b, t, v, j] != BLOCKED and lens.in_frame(camera, x, y):
                    keypoints[b, t, v, j, 0], keypoints[b, t, v, j, 1], confidence[b, t, v, j] = x, y, 1
