"""camenv benchmark [PART ...]"""

from camenv.errors import one_of
from recipes.benchmarks import environment, models

PARTS = {
    "env": environment.measure,
    "lift": models.measure_lifters,
    "predict": models.measure_predict,
    "train": models.measure_training,
}


def benchmark(parts: list[str]) -> None:
    for part in [one_of("benchmark", part, PARTS) for part in parts] or PARTS:
        for name, value in PARTS[part]():
            print(f"{value:10,.{1 if value >= 10 else 2}f}  {name}", flush=True)
