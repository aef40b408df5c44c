"""camenv train motion --motions cmu-train --minutes 10 --out run

Trains the generator behind `motions="builtin"`, and writes it as `generator.npz`.
"""

from pathlib import Path

import numpy as np
import torch
from pydantic import Field
from scipy.ndimage import uniform_filter1d
from scipy.stats import norm, rankdata
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

from camenv import Clip, InputError
from camenv.body import motion_code
from camenv.body.generator import CHUNK, CONTEXT, Generator, clock_features, flow
from camenv.body.landmarks import place
from camenv.body.skeleton import BODY, indices, mirror_indices
from recipes.training.data import TrainingData
from recipes.training.ranks import Ranks
from recipes.training.task import Settings, Task
from zoo.record import Measurement, Record

_CODE, _INPUTS, _BODY_MODES = 96, 128, 6
_FIRST_SHARE = 0.15  # Of training samples, that stand for a clip's first chunk.
_TEMPER_FRAMES = 90
# How much each feature matters, roughly in metres of joint movement for each unit.
_IMPORTANCE = {"hip": 0.25, "knee": 0.5, "ankle": 0.4, "toe": 0.12, "spine": 0.5, "elbow": 0.3, "wrist": 0.2}
_SPREAD = 0.1 / np.r_[np.repeat([_IMPORTANCE.get(name.split("_")[-1], 0.15) for name in BODY[1:]], 3), 12, 12, 3, 1.5]


class MotionSettings(Settings):
    batch: int = Field(1024, ge=1)
    width: int = Field(256, ge=8, le=4096)
    layers: int = Field(4, ge=1, le=32)
    context_noise: float = Field(0.03, ge=0, description="teaches the network to recover from its own slips")


class FlowNetwork(nn.Module):
    record = None

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()

        def matrix(rows: int, columns: int, gain: float = 1.0) -> nn.Parameter:
            return nn.Parameter(gain * torch.randn(rows, columns) / rows**0.5)

        hidden = 5 * width // 4
        shapes = {"context": _INPUTS, "kind": 2, "temper": 2, "noisy": _CODE, "clock": 8}
        self.ends = nn.ParameterDict({key: matrix(rows, width, 0.4) for key, rows in shapes.items()})
        self.ends.update({"out": matrix(width, _CODE, 0), "skip": matrix(8, _CODE, 0)})
        self.up = nn.ParameterList(matrix(width, hidden) for _ in range(layers))
        self.down = nn.ParameterList(matrix(hidden, width, 0) for _ in range(layers))
        self.bias = nn.Parameter(torch.zeros(layers, hidden))

    def weights(self) -> dict:
        return {**self.ends, "up": list(self.up), "down": list(self.down), "bias": self.bias}

    def forward(self, context: Tensor, first: Tensor, temper: Tensor, noisy: Tensor, clock: Tensor) -> Tensor:
        shared = context @ self.ends["context"] + self.ends["kind"][first] + temper @ self.ends["temper"]
        return flow(self.weights(), shared, noisy, clock, torch.relu)


class MotionTask(Task):
    name, Options = "motion", MotionSettings
    settings: MotionSettings
    model: FlowNetwork  # type: ignore[assignment]

    def __init__(self, settings: MotionSettings, data: TrainingData) -> None:
        self.settings, self.data, self.model = settings, data, FlowNetwork(settings.width, settings.layers)
        clips = [joints for joints in map(_at_30_fps, data.train) if len(joints) > CONTEXT + CHUNK]
        if not clips:
            raise InputError(
                f"the generator needs clips of more than {(CONTEXT + CHUNK) / 30:.1f} s, and there is none"
            )
        coded = [motion_code.encode(version) for joints in clips for version in (joints, motion_code.mirrored(joints))]
        ends = np.cumsum([len(features) for features in coded])
        self.starts = np.concatenate(
            [np.arange(end - len(own), end - CONTEXT - CHUNK) for own, end in zip(coded, ends)]
        )
        features = np.concatenate(coded)
        self.mean, self.spread = features.mean(0), _SPREAD.astype(np.float32)
        self.features = (features - self.mean) / self.spread
        tempers = np.concatenate([_temper(own) for own in np.split(self.features, ends[:-1])])
        self.temper = norm.ppf(rankdata(tempers, axis=0) / (len(features) + 1)).astype(np.float32)
        with threadpool_limits(1, "blas"):  # Rounding moves the bases, and a run may resume on other threads.
            self._fit_bases()
        lengths = np.log([motion_code.bone_lengths(joints).clip(1e-3) for joints in clips])
        lengths = (lengths + lengths[:, mirror_indices(BODY)[1:] - 1]) / 2
        values, vectors = _principal_axes(lengths - lengths.mean(0), _BODY_MODES)
        self.body = np.vstack([lengths.mean(0), values[:, None] * vectors])

    def _windows(self, rng: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Noisy contexts, the chunks after them, and the temper of the motion about them."""
        at = self.starts[rng.integers(len(self.starts), size=count)]
        window = self.features[at[:, None] + np.arange(CONTEXT + CHUNK)]
        # Slips last for several frames, so most of the noise does too.
        slip = rng.standard_normal((count, 1, window.shape[2]), np.float32)
        jitter = rng.standard_normal((count, CONTEXT, window.shape[2]), np.float32)
        context = window[:, :CONTEXT] + (slip + 0.3 * jitter) * (
            2 * self.settings.context_noise * rng.random((count, 1, 1), np.float32)
        )
        return context.reshape(count, -1), window[:, CONTEXT:].reshape(count, -1), self.temper[at]

    def _fit_bases(self) -> None:
        context, chunk, _ = self._windows(np.random.default_rng(0), 60_000)
        gram = (context.T @ context).astype(float)
        self.carry = (
            np.linalg.solve(gram + 1e-5 * len(context) * np.eye(len(gram)), context.T @ chunk)
            .astype(np.float16)
            .astype(np.float32)
        )
        # Components are only partly whitened, so that the loss still cares most about the large ones.
        axes = [_principal_axes(x, _CODE) for x in (chunk - context @ self.carry, chunk)]
        scales = [np.sqrt(values * values.mean())[:, None] for values, _ in axes]
        self.bases = np.stack([vectors * scale for (_, vectors), scale in zip(axes, scales)])
        self.coders = np.stack([vectors / scale for (_, vectors), scale in zip(axes, scales)]).mT
        values, vectors = _principal_axes(context, _INPUTS)
        self.whiten = (vectors / (values + 0.05)[:, None]).T

    def batch(self, step: int, ranks: Ranks) -> dict[str, np.ndarray]:
        rng, size = np.random.default_rng([self.settings.seed, step]), self.settings.batch
        if size % ranks.count:
            raise InputError(f"{ranks.count} processes cannot share a batch of {size}; --set batch= a multiple")
        context, chunk, temper = self._windows(rng, size)
        first = rng.random(size) < _FIRST_SHARE
        context[first] = 0
        drawn = {"context": context, "chunk": chunk, "first": first * 1, "temper": temper}
        drawn |= {
            "noise": rng.standard_normal((size, _CODE), np.float32),
            "time": 0.92 * rng.random((size, 1), np.float32),
        }
        drawn["clock"] = clock_features(drawn["time"][:, 0])
        return {key: value[ranks.rank :: ranks.count] for key, value in drawn.items()}

    def losses(self, forward: nn.Module, batch: dict[str, Tensor], ranks: Ranks) -> dict[str, Tensor]:
        context, time = batch["context"], batch["time"]
        carry, coders, whiten = (
            torch.as_tensor(x, device=ranks.device) for x in (self.carry, self.coders, self.whiten)
        )
        with torch.autocast(ranks.device.type, enabled=False):
            codes = (batch["chunk"] - context @ carry) @ coders
            code, context = torch.where(batch["first"][:, None] > 0, codes[1], codes[0]), context @ whiten
        guess = forward(
            context, batch["first"], batch["temper"], torch.lerp(batch["noise"], code, time), batch["clock"]
        )
        # Robust, so that a few violent moves do not drown the many quiet ones.
        errors = (((guess - code) / (1 - time).clamp(min=0.25)).square().mean(1) + 4.0).sqrt()
        return {"loss": ranks.gather(errors).mean()}

    def generator(self) -> Generator:
        weights = {key: torch.stack(list(value)).detach().cpu().numpy() for key, value in self.model.weights().items()}
        return Generator(
            weights, self.mean, self.spread, self.carry, self.bases, self.whiten, self.body.astype(np.float32)
        )

    def validate(self, final: bool) -> list[Measurement]:
        sets = {"generated": list(self.generator().generate(np.random.default_rng(0), 256 if final else 64, 180))}
        if final:
            sets[self.data.name] = [_at_30_fps(clip) for clip in self.data.train]
        return [
            Measurement(data=name, metric=key, value=value)
            for name, clips in sets.items()
            for key, value in motion_statistics(clips).items()
        ]

    def export(self, out: Path, record: Record) -> None:
        self.generator().save(out / "generator.npz", record.model_dump_json())


def motion_statistics(clips: list[np.ndarray]) -> dict[str, float]:
    """Figures by which generated motion can be set beside real motion."""
    clips = [clip for clip in clips if len(clip) > 2]
    coded = np.concatenate([motion_code.encode(clip) for clip in clips])
    speed = np.concatenate([np.linalg.norm(np.diff(clip, axis=0), axis=-1) for clip in clips]) * motion_code.FPS
    jolt = np.concatenate([np.linalg.norm(np.diff(clip, 2, axis=0), axis=-1) for clip in clips]) * motion_code.FPS**2
    return {
        "speed_cm_s": 100 * speed.mean(),
        "acceleration_m_s2": jolt.mean(),
        "slower_foot_cm_s": 100 * np.median(speed[:, indices(BODY, ("left_toe", "right_toe"))].min(1)),
        "bone_spread_deg": np.degrees(np.sqrt(3 * coded[:, : 3 * motion_code.BONES].var(0).mean())),
    }


def _at_30_fps(clip: Clip) -> np.ndarray:
    joints = place(clip.joints, clip.names, BODY)
    at = np.arange(0, len(joints) - 1 + 1e-6, clip.fps / motion_code.FPS)
    before, share = at.astype(int), (at % 1)[:, None, None].astype(np.float32)
    return joints[before] * (1 - share) + joints[(before + 1).clip(max=len(joints) - 1)] * share


def _temper(features: np.ndarray) -> np.ndarray:
    """[T, 2]: how fast the bones turn, and how unusual the posture is, in the seconds around each frame.

    A generated clip is told to keep one value of each. Left to itself, it drifts towards standing still.
    """
    bones = features[:, : 3 * motion_code.BONES]
    return uniform_filter1d(np.abs([np.gradient(bones, axis=0), bones]).mean(2).T, _TEMPER_FRAMES, axis=0)


def _principal_axes(rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The root mean square along each of the first `count` axes, and the axes."""
    values, vectors = np.linalg.eigh((rows.T @ rows).astype(float) / len(rows))
    return np.sqrt(values[::-1][:count].clip(1e-8)).astype(np.float32), vectors.T[::-1][:count].astype(np.float32)
