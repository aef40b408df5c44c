"""The cameras of one recording: what each saw, when, and whom."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from camenv import LIMBS, Detections, InputError
from camenv.body.clips import FPS_RANGE
from camenv.body.skeleton import Names, indices
from camenv.errors import number, shaped
from recipes.capture.epipolar import Clock, Series
from recipes.capture.layouts import name_keypoints
from recipes.capture.people import Person, body_sizes, find_people
from zoo.lifting.checks import as_shares

DEFAULT_FPS = 30
_LEAP = 0.15  # Body sizes. A keypoint that moves further in one frame is not interpolated, as one end is wrong.


@dataclass(eq=False)
class View:
    source: str
    name: str  # Short, and different for each view.
    names: Names
    frames: np.ndarray  # [N]: each sighting's frame, from 0
    sightings: np.ndarray  # [N, J, 3]
    ticks: np.ndarray  # [frames]: when each was taken, in frames of `clock`; 0, 1, 2 and so on unless the rate varies
    image_size: tuple[int, int] | None
    clock: Clock
    people: list[Person]
    chosen: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # The subject's sightings.

    @property
    def length(self) -> int:
        """In frames of `clock`."""
        return round(self.ticks[-1]) + 1

    @property
    def times(self) -> np.ndarray:
        return self.clock.start + self.ticks / self.clock.fps

    @property
    def limbs(self) -> np.ndarray:
        return indices(self.names, [name for name in LIMBS if name in self.names])

    def series(self, person: Person) -> Series:
        times = self.clock.start + np.arange(self.length) / self.clock.fps
        return Series.of(self.resampled(person.rows, times, self.limbs), self.clock.fps)

    def resampled(self, rows: np.ndarray, times: np.ndarray, joints: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Some sightings [T, J, 3] at any times, from the frames to either side; or the nearer, where they disagree."""
        found, ticks = self.sightings[rows][:, joints], np.r_[-1, self.ticks, self.ticks[-1] + 1]
        poses = np.zeros((len(ticks) + 1, *found.shape[1:]), np.float32)
        poses[self.frames[rows] + 1] = found
        at = np.interp((times - self.clock.start) * self.clock.fps, ticks, np.arange(len(ticks))).round(3)
        before, after, share = poses[at.astype(int)], poses[at.astype(int) + 1], (at % 1).astype(np.float32)
        share, reach = share[:, None, None], _LEAP * max(1, 30 / self.clock.fps) * body_sizes(before)[:, None]
        close = np.linalg.norm(after[..., :2] - before[..., :2], axis=-1) < reach
        blend = (close & (before[..., 2] > 0) & (after[..., 2] > 0))[..., None]
        return np.where(blend, before + share * (after - before), np.where(share < 0.5, before, after))


def make_views(found: list[Detections], joints: Any, image_size: Any, fps: Any) -> tuple[list[View], list[str]]:
    """The views, on clocks that make equal frame numbers the same moment; and notes on what was assumed."""
    sizes, rates = for_each("--image-size", image_size, len(found), 2), for_each("--fps", fps, len(found))
    layouts, notes = _layouts(found, joints), []
    if fps is None and any(view.fps is None for view in found):
        notes.append(f"No frame rate was given, so {DEFAULT_FPS} fps is assumed. If that is wrong, pass --fps.")
    # Where cameras share no frame number, the numbers say nothing, and each is taken to start with the first.
    shared = max(view.span[0] for view in found) <= min(view.span[-1] for view in found)
    views = []
    for view, name, names, size, rate in zip(found, _short_names(found), layouts, sizes, rates):
        rate = number("--fps", rate if rate is not None else view.fps or DEFAULT_FPS, *FPS_RANGE)
        frames, sightings = view.frames - view.span[0], view.people[:, indices(names, layouts[0])]
        sightings[..., 2] = as_shares(sightings[..., 2])
        clock, size = Clock((view.span[0] - found[0].span[0]) / rate * shared, rate), size or view.image_size
        ticks = np.arange(len(view.span), dtype=float) if view.times is None else view.times * (view.fps or rate)
        views.append(View(view.source, name, layouts[0], frames, sightings, ticks, size, clock, []))
        views[-1].people = find_people(frames, sightings[:, views[-1].limbs], rate)
        if not views[-1].people:
            raise InputError(f"{view.source}: no frame shows three of a person's limb joints; leave this camera out")
    return views, notes


def for_each(option: str, value: Any, views: int, *shape: int) -> list:
    """A value that is given once, or for each view."""
    if value is None:
        return [None] * views
    listed = [value] if np.ndim(value) == len(shape) else list(value)
    if len(listed) not in (1, views):
        raise InputError(f"{option} has {len(listed)} values for {views} cameras; give one, or one for each")
    return shaped(option, listed * (views // len(listed)), views, *shape).tolist()


def _layouts(found: list[Detections], joints: Any) -> list[Names]:
    """A view whose own keypoints leave their layout open takes the others'."""
    layouts: dict[int, Names] = {}
    errors = []
    for v, view in enumerate(found):
        if view.people.shape[1] != found[0].people.shape[1]:
            counts = f"has {view.people.shape[1]} keypoints, and {found[0].source} {found[0].people.shape[1]}"
            raise InputError(f"{view.source}: {counts}; use one detector for all cameras")
        try:
            layouts[v] = name_keypoints(view, joints)
        except InputError as error:
            errors.append(error)
    if not layouts or (errors and joints is not None):
        raise errors[0]
    first, names = next(iter(layouts.items()))
    for v, other in layouts.items():
        if differing := sorted(set(other) ^ set(names)):
            raise InputError(
                f"{found[v].source}: its joints are not those of {found[first].source} ({differing[0]} is in only "
                "one); use one detector for all cameras, or pass --joints"
            )
    return [layouts.get(v, names) for v in range(len(found))]


def _short_names(found: list[Detections]) -> list[str]:
    """The last part of the paths that tells them apart."""
    paths = [Path(re.sub(r"(?i)\.\w{3,4}$", "", view.source)).absolute() for view in found]
    for up in range(1, min(len(path.parts) for path in paths)):
        if len({path.parts[-up] for path in paths}) == len(paths):
            return [path.parts[-up].encode(errors="replace").decode() for path in paths]
    return [f"camera {v + 1}" for v in range(len(found))]
