"""Muon for hidden matrices, and AdamW for the other weights."""

from collections import defaultdict

import torch
from torch import Tensor, nn

from recipes.training.task import Settings

_MIN_SIDE = 24  # Narrower matrices are embeddings and read-outs, which Muon does not suit.


class Muon(torch.optim.Optimizer):
    """Momentum whose every singular value is pushed towards 1 (Jordan et al., 2024), scaled to AdamW's step size.

    `torch.optim.Muon` takes one matrix at a time and always in bfloat16, which many CPUs only emulate.
    """

    def __init__(self, matrices: list[nn.Parameter], lr: float, weight_decay: float, dtype: torch.dtype) -> None:
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[matrix.flatten(1).shape].append(matrix)
        super().__init__([{"params": same} for same in by_shape.values()], {"lr": lr, "weight_decay": weight_decay})
        self.dtype = dtype

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            ahead = []
            for matrix in group["params"]:
                if "momentum" not in self.state[matrix]:
                    self.state[matrix]["momentum"] = torch.zeros_like(matrix)
                momentum = self.state[matrix]["momentum"].lerp_(matrix.grad, 0.05)
                ahead.append(matrix.grad.lerp(momentum, 0.95).flatten(1).to(self.dtype))
            updates = _orthogonalise(torch.stack(ahead))
            for matrix, update in zip(group["params"], updates):
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.add_(update.view_as(matrix), alpha=-group["lr"] * 0.2 * max(update.shape) ** 0.5)


def _orthogonalise(x: Tensor) -> Tensor:
    """Five Newton–Schulz steps on [N, rows, columns]."""
    tall = x.shape[1] > x.shape[2]
    x = x.mT.contiguous() if tall else x
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.mT.contiguous() if tall else x


def make_optimisers(model: nn.Module, settings: Settings, dtype: torch.dtype) -> list[torch.optim.Optimizer]:
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    lr, weight_decay = settings.lr, settings.weight_decay
    if settings.optimiser == "adam":
        return [torch.optim.AdamW(trained, lr, weight_decay=weight_decay, fused=True)]
    hidden = [weight for weight in trained if weight.ndim > 1 and min(weight.flatten(1).shape) >= _MIN_SIDE]
    others = [weight for weight in trained if all(weight is not matrix for matrix in hidden)]
    adam = torch.optim.AdamW(others, lr, betas=(0.9, 0.98), weight_decay=0, fused=True)
    return [adam, Muon(hidden, lr, weight_decay, dtype)] if hidden else [adam]
