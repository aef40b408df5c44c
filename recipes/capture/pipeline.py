"""From detection files to one person's motion: name the joints, follow, synchronise, lift, and look again."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import camenv
import zoo
from camenv import JOINT_NAMES, Cameras, Clip, InputError
from camenv.body.skeleton import indices
from camenv.errors import number, whole_number
from camenv.geometry.gaps import bridge_gaps
from recipes.capture import known
from recipes.capture.advice import describe_views, timing_notes
from recipes.capture.epipolar import Clock
from recipes.capture.matching import nearest_sightings, same_person
from recipes.capture.result import Capture
from recipes.capture.sources import read_sources
from recipes.capture.sync import synchronise
from recipes.capture.views import View, for_each, make_views
from recipes.video import Detector, MediaPipe
from zoo.lifting.checks import check_pixels
from zoo.lifting.lifter import MAX_VIEW_FRAMES

_ROUNDS, _WORTH_ANOTHER = 3, 0.01  # Lifts at most; and the share of a view's frames that must change to lift again.


def lift_files(
    paths: Sequence[str | os.PathLike] | str | os.PathLike,
    *,
    model: Any = "riglift",
    joints: str | Sequence[str] | None = None,
    image_size: Any = None,
    fps: Any = None,
    offsets: Sequence[float] | None = None,
    person: int | None = None,
    height: float | None = None,
    calibration: str | os.PathLike | None = None,
    detector: Callable[[], Detector] = MediaPipe,
    keep: str | os.PathLike | None = None,
    any_way_up: bool = False,
) -> Capture:
    """Lift each camera's video, or its file or folder of detections. The arguments are those of `camenv lift`.

    `image_size` and `fps` are given once or for each camera. `offsets` is the seconds at which each camera started.
    `detector` is a class, and `keep` a folder in which videos' detections are kept for later runs.
    """
    height = None if height is None else number("--height, in metres,", height, 0.3, 3)
    lifter = zoo.load_as(model, zoo.Lifter) if isinstance(model, str | os.PathLike) else model
    found = read_sources(
        [paths] if isinstance(paths, str | os.PathLike) else paths, detector, Path(keep).expanduser() if keep else None
    )
    views, notes = make_views(found, joints, image_size, fps)
    del found
    whole_number("frames times cameras", views[0].length * len(views), 1, MAX_VIEW_FRAMES)
    if person is not None:
        whole_number(f"--person, among the people in {views[0].source},", person, 1, len(views[0].people))
    cameras = None if calibration is None else known.cameras_for(calibration, views)
    job = _Job(lifter, views, _image_sizes(views, cameras), height)
    notes += _set_clocks(views, offsets)
    if calibration is not None and cameras is not None:
        job.cameras, more = known.in_metres(calibration, cameras, job.detections(), list(views[0].names), height)
        notes += more
    result = job.settle(try_others=True)
    if person is not None and not np.isin(views[0].people[person - 1].rows, views[0].chosen).mean() > 0.5:
        subject = views[0].people[person - 1]
        for v, view in enumerate(views):
            view.chosen = same_person(views[0], subject, view, result.cameras[[0, v]]) if v else subject.rows
        result = job.settle(try_others=False)
    if calibration is None and not any_way_up:
        result.check_upright("--any-way-up")
    detections = job.latest
    reports = describe_views(views, detections, result)
    if calibration is not None:
        if len(views) > 1 and 2 * sum(report.misfits for report in reports) >= len(views):
            raise InputError(
                f"{calibration}: does not fit these views; give them in the order of its cameras, or leave it out"
            )
        result, more = known.stand_upright(result)
        notes += more
    clip, more = _with_other_keypoints(result, detections, views[0].names)
    return Capture(clip, result.cameras, reports, notes + more, result)


@dataclass
class _Job:
    lifter: zoo.Lifter
    views: list[View]
    sizes: np.ndarray
    height: float | None
    cameras: Cameras | None = None
    latest: np.ndarray = field(init=False)  # The detections of the last lift.

    def detections(self) -> np.ndarray:
        """The chosen sightings [T, V, J, 3], at the first camera's frames."""
        times = np.arange(self.views[0].length) / self.views[0].clock.fps
        return np.stack([view.resampled(view.chosen, times) for view in self.views], 1)

    def lift(self) -> zoo.LiftResult:
        names, fps = [name for name in self.views[0].names if name in JOINT_NAMES], self.views[0].clock.fps
        self.latest = self.detections()
        found = self.latest[:, :, indices(self.views[0].names, names)]
        options: dict[str, Any] = {"image_size": self.sizes, "fps": fps, "cameras": self.cameras, "height": self.height}
        return self.lifter.lift(found[..., :2], found[..., 2], joints=names, strict=False, **options)

    def settle(self, try_others: bool) -> zoo.LiftResult:
        """Lift, and lift again while that changes who is taken for the subject."""
        untried = [[p.rows for p in view.people if p.rows is not view.chosen and try_others] for view in self.views]
        for _ in range(_ROUNDS - 1):
            result = self.lift()
            changed: dict[int, np.ndarray] = {}
            for v, view in enumerate(self.views):
                if v in getattr(result, "left_out", ()) and self.cameras is None:  # Its camera is only a guess.
                    if untried[v]:
                        changed[v] = untried[v].pop(0)
                elif len(view.chosen) < len(view.frames):
                    rows = nearest_sightings(view, result.cameras[v], result)
                    if np.isin(rows, view.chosen, invert=True).sum() > _WORTH_ANOTHER * len(rows):
                        changed[v] = rows
            if not changed:
                return result
            for v, rows in changed.items():
                self.views[v].chosen = rows
        return self.lift()


def _image_sizes(views: list[View], cameras: Cameras | None) -> np.ndarray:
    for view in views:
        if cameras is None and view.image_size is None:
            raise InputError(f"{view.source}: does not hold its image size; pass --image-size, such as 1920x1080")
    sizes = np.array([view.image_size for view in views]) if cameras is None else cameras.image_size
    for view, size in zip(views, sizes):
        check_pixels(view.sightings[view.sightings[..., 2] > 0, :2], size, view.source)
    return sizes


def _set_clocks(views: list[View], offsets: Sequence[float] | None) -> list[str]:
    """Set each view's clock so that the first starts at 0, and choose its person. Returns notes."""
    if offsets is not None:
        if np.size(offsets) != len(views):
            raise InputError(f"--offsets has {np.size(offsets)} values for {len(views)} cameras; give one for each")
        for view, start in zip(views, for_each("--offsets", offsets, len(views))):
            view.clock = view.clock._replace(start=view.clock.start + number("--offsets", start, -86400, 86400))
    given = [view.clock for view in views]
    series = [[view.series(person) for person in view.people] for view in views]
    matches = synchronise(series, [[p.activity for p in view.people] for view in views], given, offsets is None)
    first = matches[0].clock
    # A rate that is far from the given one is a correction of it; a near one is drift, which the first camera sets.
    pace = given[0].fps / first.fps if abs(given[0].fps / first.fps - 1) < 0.02 else 1
    for view, match in zip(views, matches):
        view.clock = Clock((match.clock.start - first.start) / pace, match.clock.fps * pace)
        view.chosen = view.people[match.person].rows
    return timing_notes(views, given, matches) if offsets is None and len(views) > 1 else []


def _with_other_keypoints(
    result: zoo.LiftResult, detections: np.ndarray, names: Sequence[str]
) -> tuple[Clip, list[str]]:
    """Keypoints that no lifter knows, such as fingers, are triangulated, and carried by the nearest joint in gaps."""
    points = dict(zip(result.names, result.joints.swapaxes(0, 1)))
    if others := [name for name in names if name not in points]:
        found = detections[:, :, indices(names, others)]
        believed = ~(getattr(result, "rejected", np.zeros((1, 1, 1))).mean(2, keepdims=True) > 0.5)
        placed = camenv.triangulate(found[..., :2], result.cameras, found[..., 2] * believed)
        for name, path in zip(others, placed.swapaxes(0, 1)):
            if (seen := np.isfinite(path[:, 0])).any():
                gaps = np.linalg.norm(result.joints[seen][::10] - path[seen][::10, None], axis=-1)
                carrier = result.joints[:, np.median(gaps, 0).argmin()]
                points[name] = carrier + bridge_gaps((path - carrier)[:, None])[:, 0]
    listed = tuple(name for name in dict.fromkeys((*names, *points)) if name in points)
    lost = [name for name in names if name not in points]
    notes = [f"No two cameras saw {', '.join(lost[:5])}{', ...' * (len(lost) > 5)}, so they are not in the result."]
    return Clip(np.stack([points[name] for name in listed], 1), listed, result.fps), notes * bool(lost)
