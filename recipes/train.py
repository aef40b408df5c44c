"""camenv train MODEL: picks the recipe, reads its settings, and runs it in the shared loop."""

import os
from pathlib import Path
from typing import Any

import torch
from pydantic import ValidationError

import zoo
from camenv.errors import InputError, number, one_of, whole_number
from recipes.train_abstract_pose import AbstractPoseTask
from recipes.train_image_to_abstract import ImageToAbstractTask
from recipes.train_keypoints_to_abstract import KeypointsToAbstractTask
from recipes.train_motion import MotionTask
from recipes.train_poseirm import PoseIRMTask
from recipes.train_riglift import RigLiftTask
from recipes.training import loop
from recipes.training.data import TrainingData, load_training_data
from recipes.training.ranks import join_ranks
from recipes.training.task import Task
from zoo.record import Record, describe_errors

TASKS: dict[str, Any] = {
    task.name: task
    for task in (PoseIRMTask, RigLiftTask, AbstractPoseTask, ImageToAbstractTask, KeypointsToAbstractTask, MotionTask)
}


def parse_changes(changes: list[str]) -> dict[str, Any]:
    """`--set lr=0.001 --set network.width=64 --set rigs=wide,random` as settings."""
    settings: dict[str, Any] = {}
    for change in changes:
        name, equals, value = change.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not {change!r}")
        group, _, member = name.partition(".")
        settings[group] = {**settings.get(group, {}), member: value} if member else value
    return settings


def make_task(kind: Any, settings: dict[str, Any], data: TrainingData) -> Task:
    for name in settings:
        one_of(f"{kind.name} setting", name, list(kind.Options.model_fields))
    if start := settings.get("start") and zoo.load_as(
        settings["start"], zoo.FAMILIES[one_of("recipe for --from", kind.name, zoo.FAMILIES)]
    ):
        settings = settings | {"network": start.config.model_dump()}
    try:
        checked = kind.Options(**settings)
    except ValidationError as error:
        raise InputError(describe_errors(error)) from None
    with torch.random.fork_rng([]):
        torch.manual_seed(checked.seed)
        task = kind(checked, data)
    if start:
        task.model.load_state_dict(start.state_dict())
        task.model.record = start.record
    if checked.head_only:
        if not start:
            raise InputError("--head-only tunes a trained model; name one with --from")
        task.model.requires_grad_(False)
        for head in task.model.pose_heads():
            head.requires_grad_(True)
    return task


def run_task(kind: Any, settings: dict[str, Any], data: TrainingData, out: Path, steps: int) -> Task:
    """One of a study's short runs. The study measures it, so its own validation is only a token one."""
    task = make_task(kind, {"checks": 1, **settings}, data)
    with join_ranks("auto") as ranks:
        loop.run(task, data, out, ranks, whole_number("steps", steps, 1, 10**9))
    return task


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
    settings: dict[str, Any] | None = None,
) -> Record | None:
    """Train a model into the folder `out`, or go on with the run that is there."""
    if minutes is not None and steps is not None:
        raise InputError("give minutes or steps, not both")
    minutes = None if minutes is None else number("minutes", minutes, 0.001, 1e6)
    steps = None if steps is None else whole_number("steps", steps, 1, 10**9)
    kind, data = TASKS[one_of("model", model, TASKS)], load_training_data(motions, credit)
    task = make_task(kind, settings or {}, data)
    with join_ranks(device) as ranks:
        return loop.run(task, task.trained_on(data), Path(out).expanduser(), ranks, steps, minutes, save_every)
