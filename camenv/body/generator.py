"""The built-in motion generator: a small flow-matching network that writes motion a third of a second at a time."""

import os
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from camenv.body import motion_code
from camenv.io.npz import read_npz, write_npz

FORMAT_VERSION = 1
BUNDLED = Path(__file__).with_name("generator.npz")
CHUNK, CONTEXT = 10, 3  # Frames written at a time, and frames before them that the network is shown.
FLOW_TIMES = (0.0, 0.3, 0.6, 0.85)  # From noise towards motion.
TEMPERATURE = 1.2  # So few steps shrink the spread of what is drawn; wider noise restores it.


def flow(weights: dict[str, Any], shared: Any, noisy: Any, clock: Any, relu: Any) -> Any:
    """The network's guess at the clean code. The same lines run on NumPy arrays here and on tensors in training."""
    x = shared + noisy @ weights["noisy"] + clock @ weights["clock"]
    for layer in range(len(weights["up"])):
        x = x + relu(x @ weights["up"][layer] + weights["bias"][layer]) @ weights["down"][layer]
    return x @ weights["out"] + noisy * (clock @ weights["skip"])


def clock_features(time: np.ndarray) -> np.ndarray:
    """Flow times [...] as [..., 8]."""
    return np.cos(np.pi * np.multiply.outer(time, np.arange(8))).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Generator:
    """A chunk is a linear continuation of its context, plus a code that the network draws, in a PCA basis.

    A clip's first chunk has no context, and its own basis. Only weights and statistics are stored, and no clip.
    """

    weights: dict[str, np.ndarray]
    mean: np.ndarray  # [FEATURES]
    spread: np.ndarray  # [FEATURES]
    carry: np.ndarray  # [CONTEXT × FEATURES, CHUNK × FEATURES]
    bases: np.ndarray  # [2, code, CHUNK × FEATURES]: for later chunks, and for the first
    whiten: np.ndarray  # [CONTEXT × FEATURES, inputs]
    body: np.ndarray  # [1 + modes, BONES]: the mean of the log bone lengths, then how they vary

    def generate(self, rng: np.random.Generator, clips: int, frames: int) -> np.ndarray:
        """New clips [clips, frames, len(BODY), 3] at `motion_code.FPS`."""
        weights, chunks, count = self.weights, [], -(-frames // CHUNK) + 1
        clocks, context = clock_features(np.array(FLOW_TIMES)), np.zeros((clips, len(self.carry)), np.float32)
        temper = rng.standard_normal((clips, 2), np.float32).clip(-2.5, 2.5)
        for chunk, code in enumerate(
            TEMPERATURE * rng.standard_normal((count, clips, self.bases.shape[1]), np.float32)
        ):
            first = int(chunk == 0)
            shared = context @ self.whiten @ weights["context"] + weights["kind"][first] + temper @ weights["temper"]
            for clock, now, then in zip(clocks, FLOW_TIMES, (*FLOW_TIMES[1:], 1.0)):
                code = code + (flow(weights, shared, code, clock, _relu) - code) * ((then - now) / (1 - now))
            features = (context @ self.carry + code @ self.bases[first]).reshape(clips, CHUNK, -1)
            chunks.append(motion_code.constrain(features * self.spread + self.mean))
            context = ((chunks[-1][:, -CONTEXT:] - self.mean) / self.spread).reshape(clips, -1)
        modes = rng.standard_normal((clips, len(self.body) - 1), np.float32).clip(-2.5, 2.5)
        return motion_code.decode(
            np.concatenate(chunks[1:], 1)[:, :frames], np.exp(self.body[0] + modes @ self.body[1:])
        )

    def save(self, path: str | os.PathLike, record: str) -> None:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)[1:]} | self.weights
        write_npz(
            path, FORMAT_VERSION, record=record, **{key: array.astype(np.float16) for key, array in arrays.items()}
        )

    @classmethod
    def load(cls, path: str | os.PathLike) -> Self:
        statistics = [field.name for field in fields(cls)[1:]]
        with read_npz(path, FORMAT_VERSION, (*statistics, *WEIGHT_NAMES)) as stored:
            arrays = {key: array.astype(np.float32) for key, array in stored.items()}
        return cls({key: arrays[key] for key in WEIGHT_NAMES}, *(arrays[key] for key in statistics))


WEIGHT_NAMES = ("context", "kind", "temper", "noisy", "clock", "up", "bias", "down", "out", "skip")


def _relu(x: np.ndarray) -> np.ndarray:
    return np.maximum(x, 0, out=x)


@cache
def bundled_generator() -> Generator:
    return Generator.load(BUNDLED)
