"""What every noise model offers, and what the fitted ones share."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from camenv.body.skeleton import Names, joint_names
from camenv.errors import InputError, shaped
from camenv.geometry.cameras import Cameras
from camenv.geometry.triangulation import clean_detections
from camenv.io.npz import write_npz
from camenv.scene.scenes import Scenes
from camenv.scene.sight import BLOCKED, OUTSIDE

FORMAT_VERSION = 1
MIN_SAMPLES = 20


class Noise(ABC):
    @abstractmethod
    def detect(self, scenes: Scenes, pixels: np.ndarray, sight: np.ndarray) -> tuple[np.ndarray, ...]:
        """Keypoints and confidence for the frames that `scenes.look` gave. Missing ones are all 0."""

    def check_joints(self, names: Names) -> None:  # noqa: B027
        """Refuse a skeleton that the model knows too little about."""


class NoNoise(Noise):
    def detect(self, scenes: Scenes, pixels: np.ndarray, sight: np.ndarray) -> tuple[np.ndarray, ...]:
        seen = (sight != OUTSIDE) & (sight != BLOCKED)
        return np.where(seen[..., None], pixels, np.float32(0)), seen.astype(np.float32)


@dataclass(frozen=True, eq=False)
class FittedNoise(Noise):
    kind: ClassVar[str]
    names: Names

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", joint_names(self.names))

    def check_joints(self, names: Names) -> None:
        if missing := [name for name in names if name not in self.names]:
            raise InputError(
                f"the noise model was not fitted to {', '.join(missing)}; give a skeleton from {', '.join(self.names)}"
            )

    def save(self, path: str | os.PathLike) -> None:
        """Write the model as an `.npz` that `camenv.load_noise` reads."""
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        write_npz(path, FORMAT_VERSION, kind=self.kind, **arrays)


def check_recording(
    keypoints: ArrayLike, confidence: ArrayLike | None, truth: ArrayLike, cameras: Cameras, names: Names
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The arrays that a model is fitted to. A joint without ground truth counts as not detected."""
    if not isinstance(cameras, Cameras):
        raise InputError(f"cameras must be a camenv.Cameras, not {type(cameras).__name__}")
    pixels, scores = clean_detections(keypoints, confidence, len(cameras), len(names))
    joints = shaped("truth", truth, len(pixels), len(names), 3, finite=False)
    known = np.isfinite(joints).all(-1)
    return pixels, scores * known[:, None], np.where(known[..., None], joints, 0)


def check_samples(counts: np.ndarray, names: Names, what: str) -> None:
    if counts.min() < MIN_SAMPLES:
        name = names[counts.argmin()]
        raise InputError(f"{name} has {counts.min()} {what} with ground truth; at least {MIN_SAMPLES} are needed")
