"""A network that tells from one view's keypoints which parts hide which."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from camenv import LIMBS, PARTS
from camenv.body.skeleton import indices, mirror_indices
from camenv.render.solids import LIMB_PARTS, PART_COUNT
from zoo.layers import FeedForward

_ENDS = [("left_shoulder", "left_hip"), ("right_shoulder", "right_hip"), *(limb[:2] for limb in LIMB_PARTS.values())]
_STARTS, _STOPS = (indices(LIMBS, ends).tolist() for ends in zip(*_ENDS))
_PAIRS = np.triu_indices(len(_ENDS), 1)
_TWINS = mirror_indices(PARTS).tolist()


def mirrored(occlusion: Any) -> Any:
    """Matrices [..., 9, 9], in NumPy or torch, with left and right exchanged."""
    return occlusion[..., _TWINS, :][..., _TWINS]


def normalise(keypoints: Tensor, confidence: Tensor) -> tuple[Tensor, Tensor]:
    """Keypoints [N, J, 2] that start with `LIMBS`, from the limbs' centre and in units of their spread [N, 1, 1]."""
    present = (confidence > 0)[..., None].float()
    limbs = present[:, : len(LIMBS)]
    count = limbs.sum(1, keepdim=True).clamp(min=1)
    points = (keypoints - (keypoints[:, : len(LIMBS)] * limbs).sum(1, keepdim=True) / count) * present
    spread = (points[:, : len(LIMBS)].square().sum((1, 2), keepdim=True) / count).sqrt().clamp(min=1e-6)
    return (points / spread).clamp(-5, 5), spread


@torch.no_grad()
def describe(keypoints: Tensor, confidence: Tensor) -> Tensor:
    """The keypoints, their bones, and how close each pair of bones comes."""
    points, present = normalise(keypoints, confidence)[0], (confidence > 0)[..., None].float()
    whole = present[:, _STARTS] * present[:, _STOPS]
    starts, bones = points[:, _STARTS], (points[:, _STOPS] - points[:, _STARTS]) * whole
    along = starts[:, :, None] + bones[:, :, None] * torch.linspace(0, 1, 5, device=points.device)[:, None]
    offsets, runs = along[:, :, None] - starts[:, None, :, None], bones[:, None, :, None]  # [N, bone, bone, 5, 2]
    nearest = ((offsets * runs).sum(-1, keepdim=True) / (runs.square().sum(-1, keepdim=True) + 1e-6)).clamp(0, 1)
    gaps = (offsets - nearest * runs).square().sum(-1).amin(-1).sqrt()
    closeness = ((-5 * torch.minimum(gaps, gaps.mT)).exp() * whole * whole.mT)[:, _PAIRS[0], _PAIRS[1]]
    lengths = bones.norm(dim=-1, keepdim=True)
    parts = 2 * points, confidence - 0.5, present - 0.5, bones / (lengths + 0.1), 4 * lengths - 2, 2 * closeness
    return torch.cat([part.flatten(1) for part in parts], 1)


class OcclusionNetwork(nn.Module):
    def __init__(self, joints: Sequence[str], width: int, layers: int, extra: int = 0) -> None:
        super().__init__()
        self.embed = nn.Linear(4 * len(joints) + 3 * len(_ENDS) + len(_PAIRS[0]), width)
        self.layers = nn.Sequential(*(FeedForward(width, width) for _ in range(layers)), nn.LayerNorm(width))
        self.head = nn.Linear(width, PART_COUNT**2 + len(LIMBS) + extra)

    def forward(self, keypoints: Tensor, confidence: Tensor, hint: Tensor | float = 0) -> tuple[Tensor, Tensor]:
        """The matrix's logits [N, 9, 9]; and [N, 12 + extra], first the limb joints' depths, which help it to learn."""
        output = self.head(self.layers(self.embed(describe(keypoints, confidence)) + hint)).float()
        odds = 3 * output[:, : PART_COUNT**2].unflatten(1, (PART_COUNT, PART_COUNT))
        # Two parts cannot hide each other, and none hides itself.
        logits = (odds - functional.softplus(odds.mT)).masked_fill(torch.eye(PART_COUNT, device=odds.device) > 0, -20)
        return logits, 0.2 * output[:, PART_COUNT**2 :]
