"""Training batches for lifters: several samples from each of many camera settings, with joints left out."""

from typing import Self

import numpy as np
from pydantic import Field, field_validator, model_validator

import camenv
from camenv import LAYOUTS, InputError
from camenv.scene.noise import NOISES
from camenv.scene.rigs import RIGS
from recipes.evaluation.lifters import RIGS as RIGS_MEASURED
from recipes.evaluation.lifters import measure_lifter
from recipes.training.data import TrainingData
from recipes.training.ranks import Ranks
from recipes.training.task import Settings, Task
from zoo.record import Measurement

JOINTS = LAYOUTS["h36m17"]
# One entry a step, in turn. The lengths share no factor, so every combination comes up.
VIEWS, FRAME_RATES = (4, 2, 3, 4, 1, 6, 2, 4), (30, 30, 24, 30, 40, 15, 30)
_SUBSETS = np.array([[name in layout for name in JOINTS] for layout in LAYOUTS.values()])


class LifterSettings(Settings):
    settings: int = Field(32, ge=1, description="camera settings in a step")
    compare: int = Field(2, ge=1, description="settings that see the same clips, among which the variance is taken")
    irm: float = Field(1.0, ge=0, description="λ, the variance penalty's weight, for losses in metres")
    rigs: tuple[str, ...] = Field(("wide", "random", "wide"), min_length=1, description="taken in turn")
    noise: str = "detector"

    @field_validator("rigs", mode="before")
    @classmethod
    def _split(cls, rigs: object) -> object:
        return rigs.split(",") if isinstance(rigs, str) else rigs

    @model_validator(mode="after")
    def _divides(self) -> Self:
        if self.batch % self.settings or self.settings % self.compare:
            raise ValueError(
                f"settings ({self.settings}) must divide batch ({self.batch}), and compare ({self.compare}) settings"
            )
        if unknown := {*self.rigs} - {*RIGS} or {self.noise} - {*NOISES}:
            raise ValueError(f"unknown {unknown.pop()!r}; rigs are {', '.join(RIGS)}, and noise {', '.join(NOISES)}")
        return self


class LifterTask(Task):
    cycle = len(VIEWS)
    data: TrainingData

    def validate(self, final: bool) -> list[Measurement]:
        held_out = self.data.held_out, self.data.held_out_name
        return measure_lifter(
            self.model, *held_out, self.settings.checks, RIGS_MEASURED if final else RIGS_MEASURED[:1]
        )


class LifterBatches:
    def __init__(self, data: TrainingData, settings: LifterSettings, frames: int) -> None:
        self.motions, self.settings, self.frames = data.train, settings, frames
        self._envs: dict[tuple, camenv.PoseRoom] = {}

    def _env(self, step: int) -> camenv.PoseRoom:
        rig, views, fps = (cycle[step % len(cycle)] for cycle in (self.settings.rigs, VIEWS, FRAME_RATES))
        key = rig, min(views, 4) if rig == "h36m" else views, fps
        if key not in self._envs:
            self._envs[key] = camenv.make(
                rig=rig, views=key[1], fps=fps, motions=self.motions, noise=self.settings.noise
            )
            self._envs[key].reset(seed=self.settings.seed)
        return self._envs[key]

    def __call__(self, step: int, ranks: Ranks) -> dict[str, np.ndarray]:
        """The observations, the truth (whose keypoints are `true_keypoints`), and `kept` [B, T], the frames in use."""
        size, settings, compare = self.settings.batch, self.settings.settings, self.settings.compare
        if settings % ranks.count:
            raise InputError(f"{ranks.count} processes cannot share {settings} settings; --set settings= a multiple")
        share = ranks.rank, ranks.count
        obs, truth = self._env(step).sample(
            size, self.frames, settings, compare=compare, start=step * size, share=share
        )
        # Settings that are compared lose the same joints and frames.
        drawn = _draw_masks(np.random.default_rng([self.settings.seed, step]), size // compare, self.frames)
        clip = np.arange(size // compare).reshape(settings // compare, -1).repeat(compare, 0)[ranks.rank :: ranks.count]
        joints, kept, unscored = (mask[clip.ravel()] for mask in drawn)
        confidence = np.where(unscored[:, None, None, None], obs["confidence"] > 0, obs["confidence"])
        obs["confidence"] = confidence * (joints[:, None, None] & kept[..., None, None])
        return {**truth, "true_keypoints": truth["keypoints"], **obs, "kept": kept}


def _draw_masks(rng: np.random.Generator, count: int, frames: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The joints [N, J] and frames [N, T] that are given, and the samples [N] that come without confidences."""
    joints = _SUBSETS[rng.integers(len(_SUBSETS), size=count)]
    joints = joints & (rng.random(joints.shape) > 0.5 * rng.random((count, 1)) * (rng.random((count, 1)) < 0.12))
    length = np.where(rng.random(count) < 0.05, (frames ** rng.random(count)).astype(int), frames)[:, None]
    first = (frames - length + 1) // 2
    return joints, (np.arange(frames) >= first) & (np.arange(frames) < first + length), rng.random(count) < 0.12
