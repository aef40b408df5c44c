"""The processes of one run, as `torchrun` or `accelerate launch` starts them, and the hardware under them."""

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, distributed

from camenv.errors import InputError, one_of


@dataclass(frozen=True)
class Ranks:
    device: torch.device
    rank: int = 0
    count: int = 1

    @property
    def dtype(self) -> torch.dtype:
        """bfloat16 where the hardware has it."""
        if self.device.type == "cuda":
            return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
        found = torch.cpu.get_capabilities()
        return torch.bfloat16 if found.get("avx512_bf16") or found.get("amx_bf16") else torch.float32

    def gather(self, values: Tensor) -> Tensor:
        """All ranks' values [N, ...], interleaved as `env.sample(share=...)` dealt them out.

        Gradients reach this rank's own, enlarged so that averaging over ranks gives the gradient of the whole.
        """
        if self.count == 1:
            return values
        parts = [torch.empty_like(values) for _ in range(self.count)]
        distributed.all_gather(parts, values.detach().contiguous())
        parts[self.rank] = values.detach() + self.count * (values - values.detach())
        return torch.stack(parts, 1).flatten(0, 1)

    def share_of(self, batch: int, parts: int = 1) -> tuple[int, int]:
        """What `env.sample(share=...)` takes, for a batch of equal `parts`, each of which the ranks must divide."""
        if batch % (unit := parts * self.count):
            raise InputError(
                f"{self.count} processes cannot share a batch of {batch}; --set batch= a multiple of {unit}"
            )
        return self.rank, self.count

    def agree(self, value: Any) -> Any:
        """The first rank's value, on every rank."""
        box = [value]
        if self.count > 1:
            distributed.broadcast_object_list(box)
        return box[0]

    def describe(self) -> str:
        if self.device.type == "cuda":
            return f"{self.count} × {torch.cuda.get_device_name(self.device)}"
        threads, name = self.count * torch.get_num_threads(), torch.cpu.get_capabilities().get("cpu_name")
        return f"{threads} thread{'s' * (threads > 1)} of {name or platform.machine()}"


@contextmanager
def join_ranks(device: str) -> Iterator[Ranks]:
    cuda = one_of("device", device, ("auto", "cpu", "cuda")) != "cpu" and torch.cuda.is_available()
    if device == "cuda" and not cuda:
        raise InputError("device is 'cuda', but PyTorch finds no GPU; use 'cpu' or 'auto'")
    own = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0))) if cuda else torch.device("cpu")
    if cuda:
        torch.cuda.set_device(own)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Ranks(own)
        return
    distributed.init_process_group("nccl" if cuda else "gloo")
    try:
        yield Ranks(own, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
