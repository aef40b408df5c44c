"""`motions="builtin"`: a pool of generated clips that is refreshed as samples are drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from camenv.body.clips import Clip, Store
from camenv.body.generator import Generator, bundled_generator
from camenv.body.motion_code import FPS
from camenv.body.skeleton import BODY
from camenv.errors import whole_number

CLIP_FRAMES = 180
BLOCK, POOL = 32, 512  # Clips that are generated together, and clips that are in use at once.
FRAMES_PER_NEW_CLIP = 4096


@dataclass(frozen=True)
class GeneratedMotions(Sequence[Clip]):
    """An endless series of clips, fixed by `seed`. Scenes come from a window of it that slides as they are drawn.

    As a sequence it holds the first window. `mirror` and `vary` are as in `Motions`. `generator` is a file that
    `camenv train motion` wrote, in place of the bundled one.
    """

    seed: int = 0
    mirror: bool = True
    vary: bool = True
    generator: str | Path | None = None

    def __post_init__(self) -> None:
        whole_number("seed", self.seed, 0, 2**64)

    def __len__(self) -> int:
        return POOL

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[i] for i in range(POOL)[index]]
        return Clip(self._clip(range(POOL)[index]), BODY, FPS)

    def _clip(self, number: int) -> np.ndarray:
        return _block(self.generator, self.seed, number // BLOCK)[number % BLOCK]

    def pick(self, chances: np.ndarray, progress: np.ndarray) -> tuple[Store, np.ndarray]:
        numbers = (chances * POOL).astype(np.int64) + progress // FRAMES_PER_NEW_CLIP
        if len(numbers) < POOL // BLOCK:  # An episode does not wait for the whole pool.
            return _store(np.stack([self._clip(number) for number in numbers.tolist()])), np.arange(len(numbers))
        first, last = (int(frames) // FRAMES_PER_NEW_CLIP // BLOCK for frames in (progress.min(), progress.max()))
        return _window(self.generator, self.seed, first, last + POOL // BLOCK + 1), numbers - first * BLOCK


def _store(clips: np.ndarray) -> Store:
    return Store(
        clips.reshape(-1, len(BODY), 3), CLIP_FRAMES * np.arange(len(clips) + 1), np.full(len(clips), float(FPS))
    )


@lru_cache(2)
def _window(path: str | Path | None, seed: int, first: int, stop: int) -> Store:
    return _store(np.concatenate([_block(path, seed, block) for block in range(first, stop)]))


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@lru_cache(4 * POOL // BLOCK)
def _block(path: str | Path | None, seed: int, block: int) -> np.ndarray:
    generator = bundled_generator() if path is None else Generator.load(path)
    with _blas().limit(limits=1):  # Threads would change the rounding, and the products are too small to gain.
        return generator.generate(np.random.default_rng([seed, block]), BLOCK, CLIP_FRAMES)
