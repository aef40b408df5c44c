"""What was found about each camera, and what to do about it, in plain words."""

from dataclasses import dataclass

import numpy as np

from camenv import LIMBS, InputError
from camenv.body.skeleton import indices
from recipes.capture.epipolar import Clock
from recipes.capture.people import body_sizes
from recipes.capture.sync import NEAR, Match
from recipes.capture.views import View
from zoo import LiftResult
from zoo.riglift import faults

_POOR, _MISFIT = 0.03, 0.06  # Errors, in body sizes: about 5 and 10 cm.
_REMEDIES = {
    faults.EMPTY: "It did not see the subject while the first camera ran. Check --offsets, and where it points.",
    faults.FROZEN: "Its keypoints never move. The video may have frozen, or the detector may have followed an object.",
    faults.MISFIT: "It disagrees with the others. Check that its video is not mirrored, as selfie cameras' are, that "
    "it stood still, and that it shows this take; or give its start with --offsets.",
}


@dataclass(frozen=True, eq=False)
class ViewReport:
    source: str
    name: str
    times: np.ndarray  # Of its own frames, on the first camera's clock.
    start: float  # Seconds after the first camera's first frame.
    fps: float
    people: list[str]  # Where each is in the image, whoever moves most first.
    seen: float  # The share of the output's frames in which it saw the subject.
    errors_px: np.ndarray  # [T]: each frame's median reprojection error; NaN where it saw nothing
    error_px: float
    misfits: bool
    left_out: bool
    advice: str  # Empty if all is well.


def describe_views(views: list[View], detections: np.ndarray, result: LiftResult) -> list[ViewReport]:
    limbs, reports = views[0].limbs, []
    body, given = result.joints[:, indices(result.names, LIMBS)], indices(LIMBS, np.take(views[0].names, limbs))
    for v, view in enumerate(views):
        own, errors = detections[:, v, limbs], np.full(len(body), np.nan)
        seen, whole = own[..., 2].any(1), result.cameras[v].project(body)[:, 0]  # The view may show only a part of it.
        misses = np.where(own[..., 2] > 0, np.linalg.norm(whole[:, given] - own[..., :2], axis=-1), np.nan)
        errors[seen] = np.nanmedian(misses[seen], 1)
        size = float(np.median(body_sizes(np.dstack([whole, whole[..., :1] * 0 + 1])[seen]))) if seen.any() else 1.0
        error, fault = float(np.median(errors[seen])) if seen.any() else 0.0, getattr(result, "left_out", {}).get(v)
        strayed = float((errors[seen] > 1.5 * _MISFIT * size).mean()) if seen.any() else 0.0
        advice = f"It was left out. {_REMEDIES[fault]}" if fault else _advice(error / size, strayed, seen.mean(), size)
        places = [_where(view, person.rows) for person in view.people]
        misfits = fault == faults.MISFIT or error > _MISFIT * size
        reports.append(
            ViewReport(
                view.source,
                view.name,
                view.times,
                *view.clock,
                places,
                seen.mean(),
                errors,
                error,
                misfits,
                bool(fault),
                advice,
            )
        )
    return reports


def _advice(error: float, strayed: float, seen: float, size: float) -> str:
    if error > _POOR:
        return (
            "Its keypoints fit poorly. Check that it stood still and that --image-size is right, and light the subject."
        )
    if strayed > 0.1:
        return f"In {strayed:.0%} of its frames it shows somebody else, or it moved. Keep others out of its view."
    if seen < 0.5:
        return f"It saw the subject in only {seen:.0%} of the frames. Move it back, or start it with the others."
    return f"The subject is only {size:.0f} pixels tall. Move it closer, or record a larger image." * (size < 120)


def _where(view: View, rows: np.ndarray) -> str:
    sightings = view.sightings[rows]
    x, y = np.median(sightings[sightings[..., 2] > 0, :2], 0)
    return f"around x {x:.0f}, y {y:.0f}" + (" (followed)" if np.isin(rows, view.chosen).mean() > 0.5 else "")


def timing_notes(views: list[View], given: list[Clock], matches: list[Match]) -> list[str]:
    """What the synchronisation changed or could not settle. Refuses to pick among several new starts that fit alike."""
    offsets = [view.clock.start - clock.start + given[0].start for view, clock in zip(views, given)]
    notes, unsettled = [], []
    for view, clock, match, offset in zip(views, given, matches, offsets):
        if match.rivals and abs(match.clock.start - clock.start) > NEAR:
            others = " or ".join(f"{offset + start - match.clock.start:.2f}" for start in match.rivals)
            raise InputError(
                f"{view.source}: the motion repeats, so it cannot settle when this camera started ({offset:.2f} or "
                f"{others} s); pass the right starts, as in --offsets={','.join(f'{x:.2f}' for x in offsets)}"
            )
        if not match.found or match.rivals:
            unsettled.append(view.name)
        elif abs(offset) > 1e-6:
            notes.append(
                f"{view.name} started {abs(offset):.3f} s {'after' if offset > 0 else 'before'} {views[0].name}."
            )
        if abs(view.clock.fps / clock.fps - 1) > 1e-9:
            notes.append(f"By the motion, {view.name} ran at {view.clock.fps:.3f} fps and not {clock.fps:g}.")
    if unsettled:
        notes.append(
            f"The motion is too short, still or regular to settle the offset of {', '.join(unsettled)}, so equal frame "
            "numbers are taken to be the same moment. If the cameras did not start together, pass --offsets."
        )
    return notes
