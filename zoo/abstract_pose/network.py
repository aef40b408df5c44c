"""The network that suits a CPU: a transformer over the nine parts, whose heatmaps are products of two axes."""

import math
from typing import Literal, NamedTuple, Self

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor, nn

from camenv.body.skeleton import mirror_indices
from camenv.render import codes
from camenv.render.solids import LIMB_PARTS, PART_COUNT
from zoo.abstract_pose.shapes import FEATURES
from zoo.layers import Block, head
from zoo.record import Config

_PART_ENDING_AT = {end: part for part, (_, end, _) in enumerate(LIMB_PARTS.values(), 1)}
_TRUNK = [name for name in codes.BONES if name not in _PART_ENDING_AT]
# The heads give the trunk's bones, then the limbs' in the order of the parts, then the viewpoint.
_ORDER = [(_TRUNK + list(_PART_ENDING_AT)).index(name) for name in codes.BONES]


class AbstractPoseConfig(Config):
    backbone: Literal["parts", "hrnet"] = "parts"
    width: int = Field(128, ge=2, le=4096)  # For HRNet, the channels of its finest branch.
    layers: int = Field(6, ge=1, le=64)
    heads: int = Field(4, ge=1)
    grid: int = Field(128, ge=8, le=512, multiple_of=4)  # Cells along a bone's heatmap; a viewpoint's has half as many.
    harmonics: int = Field(3, ge=0, le=64)  # Logits are sums of this many waves around the circle; 0 frees every cell.
    wrap: bool = True

    @model_validator(mode="after")
    def _divides(self) -> Self:
        if self.backbone == "parts" and self.width % self.heads:
            raise ValueError("heads must divide width")
        return self


class Axes(NamedTuple):
    """Log probabilities along a heatmap's two axes. Columns span a whole turn, and rows half of one."""

    columns: Tensor
    rows: Tensor


class Prediction(NamedTuple):
    bones: Axes  # [N, 13, ·]
    viewpoint: Axes  # [N, ·]
    lengths: Tensor  # [N, 13]


class PartsNetwork(nn.Module):
    def __init__(self, config: AbstractPoseConfig) -> None:
        super().__init__()
        width, self.config = config.width, config
        self.embed_part = nn.Parameter(torch.empty(PART_COUNT * FEATURES, width).normal_(std=FEATURES**-0.5 / 2))
        self.embed_all = nn.Linear(PART_COUNT * FEATURES, width)
        self.blocks = nn.Sequential(*(Block(width, config.heads, 2) for _ in range(config.layers)), nn.LayerNorm(width))
        # Each bone has a code for either axis, and a length.
        self.sizes = [2 * config.harmonics] * 2 + [1] if config.harmonics else [config.grid, config.grid // 2, 1]
        self.limb_head = head(width, width, sum(self.sizes))
        self.trunk_head = head(width, 2 * width, (len(_TRUNK) + 1) * sum(self.sizes))

    def pose_heads(self) -> list[nn.Module]:
        return [self.limb_head, self.trunk_head]

    def forward(self, features: Tensor) -> Prediction:
        """Takes what `shapes.describe` gives."""
        own = features.transpose(0, 1) @ self.embed_part.unflatten(0, (PART_COUNT, -1))
        x = self.blocks(own.transpose(0, 1).float() + self.embed_all(features.flatten(1))[:, None])
        trunk = self.trunk_head(x[:, 0]).unflatten(-1, (len(_TRUNK) + 1, -1))
        bones = torch.cat([trunk[:, :-1], self.limb_head(x[:, 1:])], 1)[:, _ORDER].float()
        with torch.autocast(x.device.type, enabled=False):
            lengths = bones.new_tensor(codes.PRESET_LENGTHS) * (0.2 * bones[..., -1]).exp()
            return Prediction(self._axes(bones, 1), self._axes(trunk[:, -1].float(), 2), lengths)

    def _axes(self, outputs: Tensor, shrink: int) -> Axes:
        grid, harmonics, logits = self.config.grid, self.config.harmonics, []
        cells = (grid, grid // 2) if shrink == 1 else (grid // 2, grid // 2)
        for code, count, span in zip(outputs.split(self.sizes, -1), cells, (math.tau, math.pi)):
            if harmonics:
                phases = (
                    np.outer(np.arange(1, harmonics + 1), codes.cell_angles(count, span))
                    * math.tau
                    / span
                    / (1 + (span < 4) / 2)
                )
                code = 8 * code @ code.new_tensor(np.vstack([np.cos(phases), np.sin(phases)]))
            logits.append(code[..., :count].log_softmax(-1))
        return Axes(*logits)


def with_mirrored(own: Prediction, mirrored: Prediction) -> Prediction:
    """The mean of two predictions, of which the second was made from the image in a mirror."""
    twins, half = mirror_indices(codes.BONES), own.bones.columns.shape[-1] // 2
    others = (
        (mirrored.bones.columns[:, twins].flip(-1).roll(half, -1), mirrored.bones.rows[:, twins]),
        (mirrored.viewpoint.columns.flip(-1), mirrored.viewpoint.rows),
    )
    bones, viewpoint = (Axes(*(a.logaddexp(b) - math.log(2) for a, b in zip(*pair))) for pair in zip(own[:2], others))
    return Prediction(bones, viewpoint, (own.lengths + mirrored.lengths[:, twins]) / 2)


def mean_angles(axes: Axes, wrap: bool) -> tuple[Tensor, Tensor]:
    """The mean unit vector [..., 2] on each axis' circle. Without `wrap`, the unit vector of the mean cell."""
    means = []
    for logits, span in zip(axes, (math.tau, math.pi)):
        angles, weights = logits.new_tensor(codes.cell_angles(logits.shape[-1], span)), logits.exp()
        means.append(weights @ _unit(angles) if wrap else _unit(weights @ angles))
    return means[0], means[1]


def _unit(angles: Tensor) -> Tensor:
    return torch.stack([angles.cos(), angles.sin()], -1)


def decode(prediction: Prediction, wrap: bool) -> tuple[Tensor, Tensor]:
    """Unit bones [N, 13, 3] and the viewpoint [N, 2]: what `codes` would decode from the whole heatmaps."""
    around, tilt = mean_angles(prediction.bones, wrap)
    bones = nn.functional.normalize(torch.cat([around * tilt[..., :1], tilt[..., 1:]], -1), dim=-1)
    return bones, torch.stack(
        [torch.atan2(mean[..., 1], mean[..., 0]) for mean in mean_angles(prediction.viewpoint, wrap)], -1
    )


def heatmaps(prediction: Prediction) -> tuple[Tensor, Tensor]:
    """The bones' heatmaps [N, 13, G, G] with both of their peaks, and the viewpoint's [N, G/2, G/2]; peaks are 1."""
    bones, viewpoint = (
        (
            (rows - rows.amax(-1, keepdim=True))[..., None] + (columns - columns.amax(-1, keepdim=True))[..., None, :]
        ).exp()
        for columns, rows in (prediction.bones, prediction.viewpoint)
    )
    quarter, half = bones.shape[-1] // 4, bones.shape[-1] // 2
    twin = bones.flip(-2).roll(half, -1)
    return torch.cat([twin[..., quarter:, :], bones, twin[..., :quarter, :]], -2), viewpoint
