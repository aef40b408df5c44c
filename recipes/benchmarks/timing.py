"""Timing a job and measuring its memory, in a forked process so that no job inherits another's heap."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numba
import torch
from threadpoolctl import threadpool_limits

Job = Callable[[], object]
MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10  # In the unit of `ru_maxrss`.
_pending: list[Job] = []  # Closures cannot be pickled, so the forked process finds its job here.


class Cost(NamedTuple):
    seconds: float
    megabytes: float


class Baseline(NamedTuple):
    name: str
    make: Callable[[int], Job]
    most: int = 10**9  # A slow one is run at no larger a size than this, and its time is scaled.


class Row(NamedTuple):
    name: str
    unit: str  # What a size counts.
    sizes: tuple[int, ...]  # A small one, the usual one, and ten times that.
    make: Callable[[int], Job]  # It is not timed. A job that returns a `Cost` has measured itself.
    baseline: Baseline | None = None
    threaded: bool = False  # Whether camenv's kernels get every core. Everything else gets one.
    repeats: int = 1  # How many times a job does what the row names.
    warm: bool = True  # Whether to run it once before forking, which compiles and loads its kernels.


def use_one_thread() -> None:
    torch.set_num_threads(1)
    numba.set_num_threads(1)
    threadpool_limits(1)


def measure(job: Job, budget: float, threaded: bool = False) -> Cost:
    _pending[:] = [job]
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(_measure_pending, budget, threaded).result()


def _measure_pending(budget: float, threaded: bool) -> Cost:
    """The best of five rounds that share `budget` seconds, or of two if a call takes longer than that."""
    numba.set_num_threads(numba.config.NUMBA_NUM_THREADS if threaded else 1)  # type: ignore[attr-defined]
    before, times = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, list[float]()
    while len(times) < (2 if sum(times) > budget else 5):
        start, calls = time.perf_counter(), 0
        while not calls or time.perf_counter() - start < budget / 5:
            if isinstance(cost := _pending[0](), Cost):
                return cost
            cost, calls = None, calls + 1  # A result that was kept would count towards the next call's memory.
        times.append((time.perf_counter() - start) / calls)
    return Cost(min(times), (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / MEGABYTE)
