"""Speed, as ratios to a baseline that is timed in the same run."""

import time
from collections.abc import Callable


def seconds_each(job: Callable[[], object], items: int = 1, rounds: int = 5, least: float = 0.3) -> float:
    """The best of several rounds of at least `least` seconds, after one call to warm up."""
    job()
    best = float("inf")
    for _ in range(rounds):
        start, calls = time.perf_counter(), 0
        while not calls or time.perf_counter() - start < least:
            job()
            calls += 1
        best = min(best, (time.perf_counter() - start) / calls / items)
    return best
