"""One optimisation step, and the stream of batches that feeds it."""

import os
from collections.abc import Iterator

import numba
import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from camenv import InputError
from recipes.training.muon import make_optimisers
from recipes.training.ranks import Ranks
from recipes.training.task import Task


class Diverged(InputError):
    """The loss or its gradient is not finite. The weights are as they were before the step."""


class Stepper:
    def __init__(self, task: Task, ranks: Ranks) -> None:
        self.task, self.ranks, self.cuda = task, ranks, ranks.device.type == "cuda"
        self.dtype = ranks.dtype if task.settings.mixed_precision else torch.float32
        self.forward: nn.Module = task.model.to(ranks.device)
        if ranks.count > 1:
            self.forward = nn.parallel.DistributedDataParallel(self.forward)
        if self.cuda:
            self.forward = torch.compile(self.forward)  # type: ignore[assignment]
        self.reset_optimisers()

    def reset_optimisers(self) -> None:
        self.optimisers = make_optimisers(self.task.model, self.task.settings, self.dtype)

    def batches(self, steps: range) -> Iterator[dict[str, Tensor]]:
        """For a GPU, workers draw batches ahead into pinned memory. On a CPU they would only take the model's cores."""
        cores = (os.cpu_count() or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        workers = min(8, max(1, cores - 1)) if self.cuda else 0
        loader = DataLoader(
            _Steps(self.task, self.ranks), None, sampler=steps, num_workers=workers, pin_memory=self.cuda,
            worker_init_fn=_one_thread, generator=torch.Generator(),
        )  # fmt: skip
        for batch in loader:
            yield {key: value.to(self.ranks.device, non_blocking=True) for key, value in batch.items()}

    def gradients(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        self.task.model.train().zero_grad()
        with torch.autocast(self.ranks.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16):
            losses = self.task.losses(self.forward, batch, self.ranks)
        losses["loss"].backward()
        return {key: value.detach() for key, value in losses.items()}

    def step(self, batch: dict[str, Tensor], rate: float) -> dict[str, Tensor]:
        """Take a step at `rate` times the learning rate, and return the losses."""
        losses = self.gradients(batch)
        norm = nn.utils.clip_grad_norm_(self.task.model.parameters(), 1.0, foreach=True)
        if not (norm + losses["loss"]).isfinite():
            raise Diverged(f"the loss is {losses['loss']:.3g} and its gradient's norm {norm:.3g}")
        for optimiser in self.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate * self.task.settings.lr
            optimiser.step()
        return losses


class _Steps(Dataset):
    def __init__(self, task: Task, ranks: Ranks) -> None:
        self.batch, self.ranks = task.batch, ranks

    def __getitem__(self, step: int) -> dict[str, np.ndarray]:
        return self.batch(step, self.ranks)


def _one_thread(worker: int) -> None:
    numba.set_num_threads(1)
