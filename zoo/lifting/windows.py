"""Running a network with a fixed window over a clip of any length and frame rate."""

from collections.abc import Iterator

import numpy as np
from tqdm import trange


def windows(frames: int, length: int, hop: int, stride: int, batch: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of frame numbers [B, length] that cover a clip, and each one's weight in the blend.

    A window takes every `stride`th frame, so fast footage is covered by interleaved windows. Where the clip is too
    short to fill one, the frames that overhang are clamped and weigh 0. Weights fade towards a window's ends, which
    leaves no seam.
    """
    starts = []
    for phase in range(min(stride, frames)):
        spare = len(range(phase, frames, stride)) - length
        steps = np.linspace(0, spare, -(-spare // hop) + 1).round().astype(int) if spare > 0 else [spare // 2]
        starts += [phase + stride * step for step in steps]
    fade = np.sin(np.pi * (np.arange(length) + 0.5) / length).astype(np.float32) ** 2
    for first in trange(0, len(starts), batch, desc="lifting", leave=False, disable=None, delay=2):
        at = np.add.outer(starts[first : first + batch], stride * np.arange(length))
        yield at.clip(0, frames - 1), fade * ((at >= 0) & (at < frames))
