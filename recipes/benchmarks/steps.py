"""A step of each recipe: on one core, and on the best device."""

import itertools
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import torch
from torch.utils.flop_counter import FlopCounterMode

import zoo
from recipes.benchmarks.timing import Baseline, Job, Row
from recipes.train import TASKS, make_task
from recipes.training.data import load_training_data
from recipes.training.ranks import Ranks, join_ranks
from recipes.training.stepper import Stepper

_SIDE = 512


def rows(folder: Path) -> Iterator[Row]:
    for name, kind in TASKS.items():
        usual = kind.Options().batch
        limit: Baseline | None = Baseline("its arithmetic at the core's best", partial(_arithmetic, name))
        limit = None if name == "image-to-abstract" else limit  # torch overcounts its depthwise convolutions.
        yield Row(f"step of {name}", "samples", (max(4, usual // 8), usual, 10 * usual), partial(_step, name), limit)


def _stepper(name: str, ranks: Ranks, batch: int | None = None) -> Stepper:
    """It starts from the bundled weights, so that no backbone is downloaded."""
    settings = ({"start": name} if name in zoo.list_models() else {}) | ({"batch": batch} if batch else {})
    if batch and "settings" in TASKS[name].Options.model_fields:
        settings["settings"] = batch // 2
    return Stepper(make_task(TASKS[name], settings, load_training_data("builtin")), ranks)


def _step(name: str, batch: int) -> Job:
    """Always the first, as batches' shapes vary from step to step. Drawing the batch is included."""
    stepper = _stepper(name, Ranks(torch.device("cpu")), batch)
    return lambda: stepper.step(next(stepper.batches(range(1))), 0.01)


def _arithmetic(name: str, batch: int) -> Job:
    """As many operations as a step's products and convolutions, in one large product."""
    step, counts = _step(name, small := min(batch, TASKS[name].Options().batch)), FlopCounterMode(display=False)
    with counts:
        step()
    products, square = counts.get_total_flops() * batch / small / (2 * _SIDE**3), torch.rand(_SIDE, _SIDE)
    return lambda: [(square @ square).shape for _ in range(max(1, round(products)))]


def report_waiting(seconds: float = 10) -> None:
    """Each recipe's samples a second, and the share of the time in which the device waits for them."""
    with join_ranks("auto") as ranks:
        for name in TASKS:
            stepper, waited, began, asked = _stepper(name, ranks), 0.0, 0.0, 0.0
            for steps, batch in zip(itertools.count(1 - stepper.task.cycle), stepper.batches(range(10**6))):
                arrived = time.perf_counter()
                stepper.step(batch, 0.1)
                if stepper.cuda:
                    torch.cuda.synchronize()
                waited, asked = waited + arrived - asked, time.perf_counter()
                if steps <= 0:  # These compile and warm up.
                    waited, began = 0.0, asked
                elif steps % stepper.task.cycle == 0 and ranks.agree(asked - began > seconds):
                    break
            if ranks.rank == 0:
                rate, share = steps * stepper.task.settings.batch / (asked - began), waited / (asked - began)
                print(f"{name} on {ranks.describe()}: {rate:,.0f} samples a second, waiting {share:.0%} of the time")
