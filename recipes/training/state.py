"""A run's resumable state: one safetensors file, replaced atomically."""

from pathlib import Path
from typing import Any

import torch
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import nn

from camenv import InputError
from camenv.io.atomic import atomic_write

FILE, FORMAT_VERSION = "training-state.safetensors", 1


class Progress(BaseModel):
    format_version: int = FORMAT_VERSION
    run: dict[str, Any]  # What must be the same for a run to go on.
    steps: int
    minutes: float | None = None  # What `steps` was fixed from.
    step: int = 0
    seconds: float = 0


def save_state(out: Path, progress: Progress, model: nn.Module, optimisers: list[torch.optim.Optimizer]) -> None:
    tensors = {f"model/{key}": value for key, value in model.state_dict().items()}
    for i, optimiser in enumerate(optimisers):
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{i}/{index}/{key}": value for key, value in state.items()}
    with atomic_write(out / FILE) as file:
        file.write(
            save(
                {key: value.cpu().contiguous() for key, value in tensors.items()},
                {"progress": progress.model_dump_json()},
            )
        )


def read_progress(out: Path) -> Progress | None:
    if not (out / FILE).exists():
        return None
    try:
        with safe_open(out / FILE, "pt") as file:
            progress = Progress.model_validate_json((file.metadata() or {}).get("progress", ""))
    except (SafetensorError, ValidationError):
        raise InputError(f"{out / FILE} is damaged, or is not a training state; train into another folder") from None
    if progress.format_version > FORMAT_VERSION:
        raise InputError(f"{out / FILE} has format {progress.format_version}, which is newer; upgrade camenv")
    return progress


def load_state(out: Path, model: nn.Module, optimisers: list[torch.optim.Optimizer]) -> None:
    tensors = [(key.split("/"), value.clone()) for key, value in load_file(out / FILE).items()]
    model.load_state_dict({key[1]: value for key, value in tensors if key[0] == "model"})
    for i, optimiser in enumerate(optimisers):
        state: dict[int, dict] = {}
        for key, value in tensors:
            if key[0] == str(i):
                state.setdefault(int(key[1]), {})[key[2]] = value
        optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
