"""What a recipe gives the training loop."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeVar

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from torch import Tensor, nn

from recipes.training.data import TrainingData
from recipes.training.ranks import Ranks
from zoo.model import Model
from zoo.record import Measurement, Record

Item = TypeVar("Item")
Listed = Annotated[tuple[Item, ...], BeforeValidator(lambda x: x.split(",") if isinstance(x, str) else x)]
_GOLDEN = 0.6180339887


class Settings(BaseModel):
    """Everything that decides a run's result, bar its data and length. Recipes add their own; `--set` changes any."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {}  # The defaults that each value of `preset` changes.

    seed: int = Field(0, ge=0, lt=2**63)
    batch: int = Field(64, ge=1, description="samples in a step, over all processes together")
    lr: float = Field(3e-3, gt=0)
    weight_decay: float = Field(0.02, ge=0)
    mixed_precision: bool = Field(True, description="bfloat16, where the hardware has it")
    checks: int = Field(48, ge=1, description="how thorough validation is: clips for each row, or images over 64")
    start: str = Field("", description="a trained model to start from")
    head_only: bool = Field(False, description="whether all but the model's pose head is frozen")
    optimiser: Literal["muon", "adam"] = "muon"
    schedule: Literal["linear", "restarts"] = "linear"

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, given: dict[str, Any]) -> dict[str, Any]:
        preset = cls.PRESETS.get(str(given.get("preset")), {})
        merged = preset | given
        if isinstance(given.get("network"), dict):
            merged["network"] = preset.get("network", {}) | given["network"]
        return merged


class Task(ABC):
    name: ClassVar[str]
    Options: ClassVar[type[Settings]]
    cycle: ClassVar[int] = 1  # Steps after which the shapes of the batches repeat.
    model: Model
    settings: Settings

    @abstractmethod
    def batch(self, step: int, ranks: Ranks) -> dict[str, np.ndarray]:
        """This rank's share of a step's batch. It depends on nothing but the settings, the data and the step."""

    @abstractmethod
    def losses(self, forward: nn.Module, batch: dict[str, Tensor], ranks: Ranks) -> dict[str, Tensor]:
        """Scalars to log, the same on every rank; `loss` is minimised. `forward` is the model, wrapped."""

    @abstractmethod
    def validate(self, final: bool) -> list[Measurement]:
        """Errors on held-out data; briefly, unless the run is over."""

    def trained_on(self, data: TrainingData) -> TrainingData:
        """The motion, described and fingerprinted together with anything else that the recipe learns from."""
        return data

    def export(self, out: Path, record: Record) -> None:
        self.model.record = record
        self.model.save_pretrained(out)


def is_turn_of(share: float, step: int) -> bool:
    """True in a share of the steps, which are spread evenly and out of step with any cycle."""
    return step * _GOLDEN % 1 < share


def variance_penalty(losses: Tensor, compare: int) -> Tensor:
    """PoseIRM's Eq. 10 for per-setting losses [S, terms]: each term's variance among settings, summed over terms.

    Only settings that were shown the same clips are compared, so the motion's difficulty does not count.
    """
    return losses.unflatten(0, (-1, compare)).var(1, correction=min(1, compare - 1)).mean(0).sum()
