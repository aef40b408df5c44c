"""camenv benchmark [PART ...]

Times each feature at a small size, the usual one and ten times that.
"""

import pkgutil
import tempfile
from pathlib import Path

from camenv.errors import InputError, number, one_of
from recipes.benchmarks.steps import report_waiting
from recipes.benchmarks.timing import Row, measure, use_one_thread

PARTS = ("env", "files", "models", "steps", "commands")
_WIDTHS = 40, 30, 28, 17, 6, 0


def benchmark(parts: list[str], only: str = "", seconds: float = 0.5) -> None:
    """`only` keeps the rows whose names hold it. `seconds` is spent on each figure."""
    if parts == ["device"]:
        return report_waiting()
    parts, seconds = (
        [one_of("benchmark", part, PARTS, "device alone") for part in parts] or list(PARTS),
        number("seconds", seconds, 0, 60),
    )
    use_one_thread()
    with tempfile.TemporaryDirectory() as folder:
        listed = (pkgutil.resolve_name(f"recipes.benchmarks.{part}:rows")(Path(folder)) for part in parts)
        if not (chosen := [row for rows in listed for row in rows if only.lower() in row.name.lower()]):
            raise InputError(f"no row of {', '.join(parts)} has {only!r} in its name")
        _print("", "sizes", "time", "peak MB", "growth", "beside")
        for row in chosen:
            _print(*_cells(row, seconds))


def _print(*cells: str) -> None:
    print("  ".join(map(str.ljust, cells, _WIDTHS)).rstrip(), flush=True)


def _cells(row: Row, budget: float) -> list[str]:
    """Growth is the time for each item at the largest size, over that at the usual one."""
    if row.warm:
        row.make(row.sizes[0])()
    costs = [measure(row.make(size), budget, row.threaded) for size in row.sizes]
    growth = [b.seconds / a.seconds * m / n for a, b, m, n in zip(costs[1:], costs[2:], row.sizes[1:], row.sizes[2:])]
    beside = ""
    if peer := row.baseline:
        theirs = [measure(peer.make(min(n, peer.most)), budget).seconds * max(1, n / peer.most) for n in row.sizes]
        ratios = [cost.seconds / other for cost, other in zip(costs, theirs)]
        faster = ratios[len(ratios) // 2] < 1
        figures = " / ".join(f"{1 / ratio if faster else ratio:.3g}" for ratio in ratios)
        beside = f"{figures} times {'as fast as' if faster else 'the time of'} {peer.name}"
    return [
        row.name,
        f"{' / '.join(map(str, row.sizes))} {row.unit}" if row.unit else "",
        " / ".join(_duration(cost.seconds / row.repeats) for cost in costs),
        " / ".join(f"{cost.megabytes:.0f}" for cost in costs),
        "".join(f"{x:.2f}" for x in growth),
        beside,
    ]


def _duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds > 0.9995 else ("ms", 1e3) if seconds > 0.0009995 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"
