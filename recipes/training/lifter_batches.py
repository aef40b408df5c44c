"""Training batches for lifters: several samples from each of many camera settings, with joints left out."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

import camenv
from camenv import LAYOUTS, Cameras, InputError
from camenv.errors import one_of
from camenv.geometry.cameras import MAX_VIEWS
from camenv.scene.noise import NOISES
from camenv.scene.rigs import RIGS, find_rig
from recipes.evaluation.lifters import RIGS as RIGS_MEASURED
from recipes.evaluation.lifters import measure_lifter
from recipes.training.data import TrainingData
from recipes.training.ranks import Ranks
from recipes.training.recorded import draw_recorded, fit_noise
from recipes.training.task import Listed, Settings, Task, is_turn_of
from zoo.poseirm.network import FPS, JOINTS
from zoo.record import Measurement

# One entry a step, in turn. The lengths share no factor, so every combination comes up.
VIEWS, FRAME_RATES = (4, 2, 3, 4, 1, 6, 2, 4), (30, 30, 24, 30, 40, 15, 30)
_SUBSETS = np.array([[name in layout for name in JOINTS] for layout in LAYOUTS.values()])


class LifterSettings(Settings):
    settings: int = Field(32, ge=1, description="camera settings in a step")
    compare: int = Field(2, ge=1, description="settings that see the same clips, among which the variance is taken")
    irm: float = Field(1.0, ge=0, description="λ, the variance penalty's weight, for losses in metres")
    rigs: Listed[str] = Field(("wide", "random", "wide"), min_length=1, description="names or calibration files")
    views: Listed[Annotated[int, Field(ge=1, le=MAX_VIEWS)]] = Field(VIEWS, min_length=1)
    noise: str = Field("detector", description="or a noise file; dapsa and mvcpsa are fitted to any real detections")
    real: float = Field(0.25, ge=0, le=1, description="the share of steps on real detections, if the data has any")
    pool: int = Field(0, ge=0, description="synthesised batches that are reused in turn; with 0, each is new")

    @model_validator(mode="after")
    def _divides(self) -> Self:
        if self.batch % self.settings or self.settings % self.compare:
            raise ValueError(
                f"settings ({self.settings}) must divide batch ({self.batch}), and compare ({self.compare}) settings"
            )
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
        self.data, self.settings, self.frames = data, settings, frames
        self._rigs = {rig: _named_or_read("rig", rig, RIGS, _read_rig) for rig in settings.rigs}
        self._noise = _named_or_read("noise", settings.noise, NOISES, camenv.load_noise)
        if data.recorded and settings.noise in ("dapsa", "mvcpsa"):
            self._noise = fit_noise(settings.noise, data.recorded)
        self._envs: dict[tuple, camenv.PoseRoom] = {}

    def _env(self, step: int) -> camenv.PoseRoom:
        name, views, fps = (
            cycle[step % len(cycle)] for cycle in (self.settings.rigs, self.settings.views, FRAME_RATES)
        )
        if (key := (name, views, fps)) not in self._envs:
            rig = find_rig(self._rigs[str(name)])
            self._envs[key] = camenv.make(
                rig=rig, views=min(views, rig.max_views), fps=fps, motions=self.data.train, noise=self._noise
            )
            self._envs[key].reset(seed=self.settings.seed)
        return self._envs[key]

    def __call__(self, step: int, ranks: Ranks) -> dict[str, np.ndarray]:
        """Detections, cameras, true joints, and `kept` [B, T], the frames in use."""
        size, settings, compare = self.settings.batch, self.settings.settings, self.settings.compare
        if settings % ranks.count:
            raise InputError(f"{ranks.count} processes cannot share {settings} settings; --set settings= a multiple")
        clips, mine = (
            np.arange(size // compare).reshape(settings // compare, -1).repeat(compare, 0),
            slice(ranks.rank, None, ranks.count),
        )
        if self.data.recorded and is_turn_of(self.settings.real, step):
            rng, views = np.random.default_rng([self.settings.seed, step, 2]), self.settings.views
            whole = draw_recorded(self.data.recorded, rng, clips.ravel(), self.frames, views[step % len(views)], FPS)
            batch = {key: x[np.arange(size).reshape(settings, -1)[mine].ravel()] for key, x in whole.items()}
        else:
            number = step % self.settings.pool if self.settings.pool else step
            obs, truth = self._env(number).sample(
                size, self.frames, settings, compare=compare, start=number * size, share=(ranks.rank, ranks.count)
            )
            batch = truth | obs
        # Settings that are compared lose the same joints and frames.
        drawn = _draw_masks(np.random.default_rng([self.settings.seed, step]), size // compare, self.frames)
        joints, kept, unscored = (mask[clips[mine].ravel()] for mask in drawn)
        confidence = np.where(unscored[:, None, None, None], batch["confidence"] > 0, batch["confidence"])
        return batch | {"confidence": confidence * (joints[:, None, None] & kept[..., None, None]), "kept": kept}


def _named_or_read(kind: str, value: str, names: Collection[str], read: Callable[[str], Any]) -> Any:
    return read(value) if value not in names and Path(value).is_file() else one_of(kind, value, names, "give a file")


def _read_rig(path: str) -> Cameras:
    """A calibration in metres with z up, moved so that its cameras face the origin, about which people move."""
    cameras = camenv.read_calibration(path)[0]
    across = np.eye(3) - cameras.R[:, 2, :, None] * cameras.R[:, 2, None]
    target = np.linalg.lstsq(across.sum(0), np.einsum("vij,vj->i", across, cameras.centres))[0]
    if not -0.5 < target[2] < 2.5 or np.linalg.norm(cameras.centres - target, axis=1).max() > 50:
        raise InputError(f"{path}: its cameras do not face a spot above z = 0, in metres; use one that `lift` wrote")
    return cameras.moved_to(cameras.centres - target * [1, 1, 0])


def _draw_masks(rng: np.random.Generator, count: int, frames: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The joints [N, J] and frames [N, T] that are given, and the samples [N] that come without confidences."""
    joints = _SUBSETS[rng.integers(len(_SUBSETS), size=count)]
    joints = joints & (rng.random(joints.shape) > 0.5 * rng.random((count, 1)) * (rng.random((count, 1)) < 0.12))
    length = np.where(rng.random(count) < 0.05, (frames ** rng.random(count)).astype(int), frames)[:, None]
    first = (frames - length + 1) // 2
    return joints, (np.arange(frames) >= first) & (np.arange(frames) < first + length), rng.random(count) < 0.12
