"""What a checkpoint says about itself in `config.json`."""

import reprlib
from pathlib import Path
from statistics import fmean
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from camenv import InputError

FORMAT_VERSION = 1
MAX_CONFIG_BYTES = 2**20


class Config(BaseModel):
    """The sizes that rebuild a network."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Measurement(BaseModel):
    data: str
    metric: str  # With its unit, such as `mpjpe_mm`.
    value: float
    spread: float | None = Field(None, exclude=True)  # In a study, the standard deviation over seeds.


class Record(BaseModel):
    """How the weights came to be."""

    recipe: str
    settings: dict[str, Any]
    seed: int
    steps: int
    data: str
    credit: str = ""
    hardware: str
    minutes: float
    errors: list[Measurement] = []
    parent: "Record | None" = None  # Of the weights that training started from.


class _Versioned(BaseModel):
    format_version: int = Field(ge=1)


class Checkpoint(_Versioned):
    family: str
    config: dict[str, Any]
    record: Record | None = None


def read_checkpoint(path: Path) -> Checkpoint:
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise InputError(f"{path.name} has {path.stat().st_size:,} bytes, and the limit is {MAX_CONFIG_BYTES:,}")
    try:
        text = path.read_text("utf-8-sig")
        if (version := _Versioned.model_validate_json(text).format_version) > FORMAT_VERSION:
            raise InputError(f"it has format {version}, and this release reads up to {FORMAT_VERSION}; upgrade camenv")
        return Checkpoint.model_validate_json(text)
    except ValidationError as error:
        raise InputError(f"{path.name} is not a camenv checkpoint's: {describe_errors(error)}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text") from None


def describe_errors(error: ValidationError) -> str:
    """One line that names each bad field and its value."""

    def describe(fault: Any) -> str:
        value = f" = {reprlib.repr(fault['input'])}" if fault["loc"] and fault["type"] != "missing" else ""
        return f"{'.'.join(map(str, fault['loc']))}{value}: {fault['msg']}".removeprefix(": ")

    return "; ".join(map(describe, error.errors()[:3]))


def averages(data: str, rows: list[dict[str, float]]) -> list[Measurement]:
    """Each metric's mean over the rows that have it."""
    metrics = dict.fromkeys(metric for row in rows for metric in row)
    return [Measurement(data=data, metric=key, value=fmean(row[key] for row in rows if key in row)) for key in metrics]


def pivot(errors: list[Measurement]) -> list[list[str]]:
    """The cells of a table with a heading, a row for each set of data, and a column for each metric."""
    metrics, sets = dict.fromkeys(error.metric for error in errors), dict.fromkeys(error.data for error in errors)
    values = {
        (error.data, error.metric): f"{error.value:.1f}" + (f" ± {error.spread:.1f}" if error.spread else "")
        for error in errors
    }
    return [["", *metrics], *([data, *(values.get((data, metric), "–") for metric in metrics)] for data in sets)]
