"""The speed of the models, on one thread, and of their training, on the best device."""

import importlib.util
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numba
import torch
from threadpoolctl import threadpool_limits

import camenv
import zoo
from recipes.benchmarks import seconds_each
from recipes.evaluation.cases import simulated_cases
from recipes.evaluation.peers import Anipose
from recipes.train import TASKS, make_task
from recipes.training.data import load_training_data
from recipes.training.ranks import join_ranks
from recipes.training.stepper import Stepper
from zoo.abstract_pose.network import AbstractPoseConfig


@contextmanager
def _one_thread() -> Iterator[None]:
    before = torch.get_num_threads(), numba.get_num_threads()
    torch.set_num_threads(1)
    numba.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(before[0])
        numba.set_num_threads(before[1])


def measure_lifters() -> Iterator[tuple[str, float]]:
    """Anipose is timed too if `aniposelib` is installed."""
    with _one_thread():
        for frames, count in ((100, 5), (3000, 1)):
            noise = camenv.DetectorNoise(mishaps=False)
            cases = list(simulated_cases("builtin", count, frames, rig="h36m", noise=noise))
            for name in ("poseirm", "riglift"):
                lifter = zoo.from_pretrained(name)
                ours = seconds_each(lambda: [case.lifted_by(lifter) for case in cases], count * frames, 3)  # noqa: B023
                yield f"{name}, 4 views, {frames:,} frames: frames a second", 1 / ours
            if importlib.util.find_spec("aniposelib"):
                peer = Anipose()
                theirs = seconds_each(lambda: [c.lifted_by(peer, cameras=c.cameras) for c in cases], count * frames, 1)  # noqa: B023
                yield "  times as fast as Anipose", theirs / ours


def measure_predict() -> Iterator[tuple[str, float]]:
    with _one_thread():
        images = camenv.make(views=1, rig="dome", observe="image").sample(256)[0]["image"][:, 0, 0]
        ours, paper = (
            zoo.from_pretrained("abstract-pose"),
            zoo.AbstractPose(AbstractPoseConfig(backbone="hrnet", width=32)).eval(),
        )
        for count in (1, 256):
            each = seconds_each(partial(ours.predict, images[:count]), count)
            yield f"abstract-pose, {count} at a time: images a second", 1 / each
            few = images[: min(count, 8)]
            yield (
                "  times as fast as the paper's networks",
                seconds_each(partial(paper.predict, few), len(few), 2) / each,
            )


def measure_training(seconds: float = 10) -> Iterator[tuple[str, float]]:
    data = load_training_data("builtin")
    with join_ranks("auto") as ranks:
        for name, kind in TASKS.items():
            task = make_task(kind, {}, data)
            stepper, waited, steps, began, asked = Stepper(task, ranks), 0.0, 0, 0.0, 0.0
            for step, batch in enumerate(stepper.batches(range(10**6))):
                arrived = time.perf_counter()
                stepper.step(batch, 0.1)
                if stepper.cuda:
                    torch.cuda.synchronize()
                if step < task.cycle:  # These compile and warm up.
                    began = asked = time.perf_counter()
                    continue
                waited, steps, asked = waited + arrived - asked, steps + 1, time.perf_counter()
                if steps % task.cycle == 0 and ranks.agree(asked - began > seconds):
                    break
            if ranks.rank == 0:
                yield (
                    f"training {name} on {ranks.describe()}: samples a second",
                    steps * task.settings.batch / (asked - began),
                )
                yield "  per cent of the time spent waiting for data", 100 * waited / (asked - began)
