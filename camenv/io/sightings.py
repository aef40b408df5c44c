"""One camera's 2D detections, whichever file they came from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from camenv.errors import InputError
from camenv.geometry.triangulation import clean_detections

MAX_FRAMES, MAX_JOINTS, MAX_PEOPLE = 2_000_000, 600, 200


@dataclass(frozen=True, eq=False)
class Detections:
    """N sightings of people, in order of frame. They carry no identities."""

    source: str  # The file or folder, for messages.
    frames: np.ndarray  # [N]: the number of each sighting's frame
    people: np.ndarray  # [N, J, 3]: x and y in pixels, and confidence; zeros where a joint is missing
    span: range  # The recording's frame numbers, with or without people.
    names: Sequence[str] | None = None  # As the file spells them, if it does. So too below.
    image_size: tuple[int, int] | None = None
    fps: float | None = None
    times: np.ndarray | None = None  # Of each frame in `span`, in seconds from the first, where the rate varies.

    @classmethod
    def from_arrays(cls, source: Any, frames: Any, people: Any, listed: Any = None, **facts: Any) -> Self:
        """Checks and sorts. `listed` is every frame number that the file mentions, if that is more than `frames`."""
        frames, people = np.asarray(frames, np.int64), np.asarray(people, np.float32)
        listed = frames if listed is None else np.asarray(listed, np.int64)
        if not people.size:
            raise InputError("nobody was detected in any frame; leave this camera out")
        if people.shape[1] > MAX_JOINTS:
            raise InputError(f"each person has {people.shape[1]:,} keypoints, and the limit is {MAX_JOINTS}")
        span = range(listed.min(), int(listed.max()) + 1)
        if span.stop - span.start > min(MAX_FRAMES, 1000 + 100 * len(listed)):
            raise InputError(
                f"its {len(np.unique(listed)):,} frames are numbered from {span[0]:,} to {span[-1]:,}; they must be "
                f"one video's frame numbers, at most {MAX_FRAMES:,} apart"
            )
        pixels, scores = clean_detections(people[:, None, :, :2], people[:, None, :, 2])
        order = np.argsort(frames, kind="stable")
        order = order[scores.max((1, 2))[order] > 0]
        if not len(order):
            raise InputError("nobody was detected in any frame; leave this camera out")
        if (crowd := np.bincount(frames[order] - span[0]).max()) > MAX_PEOPLE:
            raise InputError(f"one frame holds {crowd:,} people, and the limit is {MAX_PEOPLE}")
        return cls(str(source), frames[order], np.dstack([pixels[order, 0], scores[order, 0]]), span, **facts)

    @classmethod
    def from_frames(cls, source: Any, frames: Iterable[tuple[int, list[np.ndarray]]], **facts: Any) -> Self:
        """From each frame's number and its people, each [J, 3]."""
        listed = list(frames)
        people = [person for _, found in listed for person in found]
        if len(counts := sorted({len(person) for person in people})) > 1:
            raise InputError(f"its people have {counts} keypoints; keep to one detector's output")
        numbers = [number for number, _ in listed]
        return cls.from_arrays(source, np.repeat(numbers, [len(x) for _, x in listed]), people, numbers, **facts)
