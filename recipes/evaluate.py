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
from recipes.evaluation.cases import stored_cases
from recipes.evaluation.lifters import measure_cases, measure_lifter
from recipes.evaluation.peers import Anipose
from recipes.evaluation.poses import measure_pose
from recipes.evaluation.protocols import measure_protocol
from recipes.imports import import_named
from zoo.record import Measurement, pivot


def evaluate(
    model: Any,
    motions: str = "builtin",
    cases: Path | None = None,
    count: int | None = None,
    protocol: str | None = None,
) -> list[Measurement]:
    """`model` is a zoo model or its name, any object with a `lift` method, `module:name` of one, or `anipose`.

    `count` is how many clips, or images, each row is measured on.
    """
    model = find_model(model) if isinstance(model, str) else model
    sizes = [] if count is None else [whole_number("count", count, 1, 10**7)]
    if not hasattr(model, "lift") and (cases or protocol or not hasattr(model, "predict")):
        raise InputError(f"a {type(model).__name__} has no lift method, so it cannot be measured on keypoints")
    if protocol:
        return measure_protocol(model, protocol, motions)
    if cases:
        return [error for name, group in stored_cases(cases).items() for error in measure_cases(model, group, name)]
    measure: Any = measure_lifter if hasattr(model, "lift") else measure_pose
    return measure(model, *test_motions(motions), *sizes)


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
