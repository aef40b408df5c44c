"""The experiments whose tables are in the manual. Each `study` yields its tables."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from camenv import Cameras
from recipes.training.data import TrainingData


@dataclass(frozen=True)
class Study:
    data: TrainingData
    tests: dict[str, Any]  # Motion to test on, by name.
    rigs: dict[str, Cameras]  # Real rigs to test on, by name.
    out: Path
    steps: int | None  # Of each run, in place of the study's own budget.
    model: str | None  # In place of the bundled one.
