"""Layers that the zoo's networks share."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def convolve(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, relu: bool = True) -> nn.Sequential:
    layers = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs)
    return nn.Sequential(*layers, *([nn.ReLU()] if relu else []))


class Attention(nn.Module):
    """Pre-norm residual self-attention along one axis of [..., width]."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.norm = heads, nn.LayerNorm(width)
        self.project, self.out = nn.Linear(width, 3 * width, bias=False), nn.Linear(width, width, bias=False)
        nn.init.zeros_(self.out.weight)

    def forward(self, x: Tensor, axis: int = -2) -> Tensor:
        packed = self.project(self.norm(x)).movedim(axis, -2)  # [..., N, 3 × width]
        query, key, value = packed.flatten(0, -3).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        # Sequences here are a few tokens long, where plain products beat the fused kernels.
        weights = torch.softmax(query @ key.mT * query.shape[-1] ** -0.5, -1)
        mixed = (weights @ value).transpose(1, 2).reshape(*packed.shape[:-1], -1)
        return x + self.out(mixed.movedim(-2, axis))


class FeedForward(nn.Module):
    """A residual gated layer. Products of features suit geometry, where rotations multiply positions."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.gate, self.value = nn.Linear(width, hidden, bias=False), nn.Linear(width, hidden, bias=False)
        self.out = nn.Linear(hidden, width, bias=False)
        nn.init.zeros_(self.out.weight)

    def inputs(self, x: Tensor) -> Tensor:
        return self.norm(x)

    def forward(self, x: Tensor) -> Tensor:
        normal = self.inputs(x)
        return x + self.out(functional.silu(self.gate(normal)) * self.value(normal))


class Block(nn.Module):
    def __init__(self, width: int, heads: int, expansion: float) -> None:
        super().__init__()
        self.attention, self.feed_forward = Attention(width, heads), FeedForward(width, round(width * expansion))

    def forward(self, x: Tensor, axis: int = -2) -> Tensor:
        return self.feed_forward(self.attention(x, axis))


def head(inputs: int, width: int, outputs: int) -> nn.Sequential:
    """Three fully connected layers, whose output starts at zero."""
    last = nn.Linear(width, outputs)
    nn.init.zeros_(last.weight)
    nn.init.zeros_(last.bias)
    return nn.Sequential(nn.Linear(inputs, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU(), last)
