"""camenv train MODEL: picks the recipe, reads its settings, and runs it in the shared loop."""

import os
from pathlib import Path
from typing import Any

import torch
from pydantic import ValidationError

from camenv.errors import InputError, number, one_of, whole_number
from recipes.train_poseirm import PoseIRMTask
from recipes.training import loop
from recipes.training.data import TrainingData, load_training_data
from recipes.training.ranks import join_ranks
from recipes.training.task import Task
from zoo.record import Record, describe_errors

TASKS: dict[str, Any] = {task.name: task for task in (PoseIRMTask,)}


def make_task(model: str, motions: str | os.PathLike, credit: str = "", **settings: Any) -> tuple[Task, TrainingData]:
    kind = TASKS[one_of("model", model, TASKS)]
    for name in settings:
        one_of(f"{model} setting", name, list(kind.Settings.model_fields))
    try:
        checked = kind.Settings(**settings)
    except ValidationError as error:
        raise InputError(describe_errors(error)) from None
    data = load_training_data(motions, credit)
    with torch.random.fork_rng([]):
        torch.manual_seed(checked.seed)
        return kind(checked, data), data


def train(
    model: str,
    out: str | os.PathLike,
    motions: str | os.PathLike = "builtin",
    *,
    minutes: float | None = None,
    steps: int | None = None,
    device: str = "auto",
    save_every: float = 60,
    credit: str = "",
    **settings: Any,
) -> Record | None:
    """Train a model into the folder `out`, or go on with the run that is there."""
    if minutes is not None and steps is not None:
        raise InputError("give minutes or steps, not both")
    minutes = None if minutes is None else number("minutes", minutes, 0.001, 1e6)
    steps = None if steps is None else whole_number("steps", steps, 1, 10**9)
    task, data = make_task(model, motions, credit, **settings)
    with join_ranks(device) as ranks:
        return loop.run(task, data, Path(out).expanduser(), ranks, steps, minutes, save_every)
