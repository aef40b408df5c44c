"""camenv evaluate MODEL --motions cmu-test

A model's errors on simulated scenes, or on a user's recordings with ground truth.
"""

import re
from pathlib import Path
from typing import Any

import camenv
import zoo
from camenv import InputError
from camenv.errors import whole_number
from camenv.io.datasets import find_dataset
from camenv.io.photo_labels import read_photo_labels
from recipes.evaluation.cases import stored_cases
from recipes.evaluation.lifters import measure_cases, measure_lifter
from recipes.evaluation.peers import Anipose
from recipes.evaluation.poses import measure_pose
from recipes.evaluation.protocols import measure_protocol
from recipes.evaluation.stage_one import measure_image_reader, measure_keypoint_reader, measure_photos
from recipes.imports import import_named
from recipes.routes import ROUTES, Route, find_route, has_detector
from zoo.record import Measurement, pivot

_MEASURES = {
    zoo.AbstractPose: measure_pose,
    zoo.ImageToAbstract: measure_image_reader,
    zoo.KeypointsToAbstract: measure_keypoint_reader,
}


def evaluate(
    model: Any,
    motions: str = "builtin",
    cases: Path | None = None,
    count: int | None = None,
    protocol: str | None = None,
    photos: Path | None = None,
) -> list[Measurement]:
    """`model` is a zoo model or its name, any object with a `lift` method, `module:name` of one, or `anipose`.

    `count` is how many clips, or images, each row is measured on.
    """
    model = find_model(model) if isinstance(model, str) else model
    sizes: list[Any] = [] if count is None else [whole_number("count", count, 1, 10**7)]
    measure: Any = measure_lifter if hasattr(model, "lift") else _MEASURES.get(type(model))
    if measure is not measure_lifter and (cases or protocol or not measure):
        raise InputError(f"a {type(model).__name__} has no lift method, so it cannot be measured on keypoints")
    if photos:
        return _on_photos(model, photos, count)
    if protocol:
        return measure_protocol(model, protocol, motions)
    if cases:
        return [error for name, group in stored_cases(cases).items() for error in measure_cases(model, group, name)]
    return measure(model, *test_motions(motions), *sizes)


def _on_photos(model: Any, labels: Path, count: int | None) -> list[Measurement]:
    """The network's route is set beside the detector's, where that is installed."""
    if not isinstance(model, zoo.ImageToAbstract | zoo.KeypointsToAbstract):
        raise InputError(f"--photos is for {' and '.join(ROUTES.values())}, and not a {type(model).__name__}")
    people, routes = read_photo_labels(labels)[:count], [Route(model)]
    if routes[0].name == "network" and has_detector():
        routes.append(find_route("detector"))
    return [error for route in routes for error in measure_photos(route, people, labels.stem)]


def add_to_record(folder: str, errors: list[Measurement]) -> None:
    """Put errors in a checkpoint's record and card, in place of any earlier ones on the same data."""
    model, measured = zoo.from_pretrained(Path(folder)), {error.data for error in errors}
    if model.record is None:
        raise InputError(f"{folder} has no training record to add to")
    model.record.errors = [error for error in model.record.errors if error.data not in measured] + errors
    model.save_pretrained(folder)


def test_motions(motions: str) -> tuple[Any, str]:
    """The clips, and their name. Of a data set, its test split; if generated, a pool that no recipe trains on."""
    if motions == "builtin":
        return camenv.GeneratedMotions(seed=2), motions
    if find_dataset(Path(motions).expanduser()):
        return [recording.clip for recording in camenv.load_dataset(motions, "test")], Path(motions).resolve().name
    return camenv.load_motions(motions), Path(motions).resolve().name


def find_model(name: str) -> Any:
    if name == "anipose":
        return Anipose()
    if not re.fullmatch(r"[\w.]+:[\w.]+", name):
        return zoo.from_pretrained(name)
    found = import_named(name, "a lifter or its class")
    return found() if isinstance(found, type) else found


def table(errors: list[Measurement]) -> str:
    rows = pivot(errors)
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join("  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]) for name, *cells in rows)
