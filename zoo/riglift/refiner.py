"""Learned triangulation: weigh each ray, triangulate, denoise across joints and time, and do it again.

Vectors have their x, y, z axis first here, which makes the many small sums over it fast. The result does not
depend on the views' number or order, or on the world's origin or heading.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from camenv.body.skeleton import PARENTS, indices, mirror_indices
from zoo.layers import FeedForward
from zoo.poseirm.network import JOINTS

_COUNT = len(JOINTS)
_TWINS, _PARENTS = mirror_indices(JOINTS).tolist(), PARENTS[:_COUNT].tolist()
_LEFT, _RIGHT = (indices(JOINTS, (f"{side}_hip", f"{side}_shoulder")).tolist() for side in ("left", "right"))
ARMS, LEGS = ("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle")
_LIMBS = np.array([[name.endswith(limb) for name in JOINTS] for limb in (ARMS, LEGS)], np.float32)
_LAGS = (1, 2, 4)
_RAY_FEATURES, _JOINT_FEATURES, _JOINT_OUTPUTS = 12, 18 + 3 * len(_LAGS), 6 + len(_LAGS)


class Refined(NamedTuple):
    joints: Tensor  # [3, B, T, J]
    radius: Tensor  # [B, T, J]: metres within which the truth lies nine times in ten
    up: Tensor  # [3, B, T]
    swapped: Tensor  # [B, T, V, 2]: the arms, and the legs


def _shift(x: Tensor, lag: int, axis: int) -> Tensor:
    """The value `lag` frames later; the first or last frame's where there is none."""
    frames = x.shape[axis]
    return x.index_select(axis, torch.arange(lag, frames + lag, device=x.device).clamp(0, frames - 1))


def _blur(x: Tensor, axis: int) -> Tensor:
    for lag in (1, 3):
        x = (x + _shift(x, lag, axis) + _shift(x, -lag, axis)) / 3
    return x


def _mean(x: Tensor, seen: Tensor, *axes: int) -> Tensor:
    return (x * seen).sum(axes, keepdim=True) / seen.sum(axes, keepdim=True).clamp(min=1e-3)


def _length(x: Tensor) -> Tensor:
    return (x[0] * x[0] + x[1] * x[1] + x[2] * x[2] + 1e-10).sqrt()


def _turn(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    return torch.stack([cos * x[0] - sin * x[1], sin * x[0] + cos * x[1], x[2]])


def _limit(x: Tensor, unit: float) -> Tensor:
    """In units, and growing slowly beyond a few of them."""
    x = x / unit
    return x * (1 + x * x / 9).rsqrt()


@torch.no_grad()
def _inspect(joints: Tensor, centres: Tensor, rays: Tensor, confidence: Tensor) -> tuple[Tensor, ...]:
    """Undo swapped limbs. Returns the rays, the joints' steps to them, their features, who saw, and the swaps."""
    offsets, limbs = joints[:, :, :, None] - centres[..., None], joints.new_tensor(_LIMBS)
    versions = []
    for ray, score in ((rays, confidence), (rays[..., _TWINS], confidence[..., _TWINS])):
        step = ray * (offsets * ray).sum(0) - offsets
        versions.append((ray, step, score, torch.where(score > 0, (_length(step) / 0.07).square().log1p(), 1.0)))
    margin = (versions[0][3] - versions[1][3]) @ limbs.T
    swapped = margin > 2
    chosen = (swapped.float() @ limbs) > 0
    ray, step, score = (torch.where(chosen, other, own) for own, other in zip(versions[0][:3], versions[1][:3]))

    seen = (score > 0).float()
    step = step * seen
    miss, views = (_length(step) + 0.003).log() + 3.5, seen.sum(2, keepdim=True)
    usual, nearby = _mean(miss, seen, 1, 2, 3), _blur(seen, 1)
    jitter = (_length(step - (_shift(step, 1, 2) + _shift(step, -1, 2)) / 2) + 0.002).log() + 4
    features = (
        *(score - 0.6, 4 * (score - _mean(score, seen, 1, 3)), miss - usual, usual, jitter, nearby - 0.5),
        *(_mean(miss, seen, 3) - usual, _mean(miss, seen, 1, 3) - usual, _mean(miss, seen, 2) - usual),
        *(
            _blur(miss * seen, 1) / nearby.clamp(min=0.1) - usual,
            2 / views.clamp(min=1),
            (-margin.abs() / 4).exp() @ limbs,
        ),
    )
    return ray, step, torch.stack(torch.broadcast_tensors(*features)), seen, swapped


def _triangulate(rays: Tensor, steps: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """The step [3, ...] to where the weighted rays meet, against a pull of 1 to stay; and its covariance [6, ...]."""
    weighted, total = rays * weights, weights.sum(2) + 1
    (a, b, c), (x, y, z) = total - (weighted * rays).sum(3), (steps * weights).sum(3)
    d, e, f = -(weighted * rays.roll(-1, 0)).sum(3)  # The matrix is [[a, d, f], [d, b, e], [f, e, c]].
    cofactors = b * c - e * e, a * c - f * f, a * b - d * d, e * f - d * c, d * f - a * e, d * e - b * f
    covariance = torch.stack(cofactors) / (a * cofactors[0] + d * cofactors[3] + f * cofactors[5])
    a, b, c, d, e, f = covariance
    return torch.stack([a * x + d * y + f * z, d * x + b * y + e * z, f * x + e * y + c * z]), covariance


class _TimeBlock(FeedForward):
    """A quarter of the features come from `lag` frames earlier, and a quarter from as many later."""

    def __init__(self, width: int, lag: int) -> None:
        super().__init__(width, 3 * width // 2)
        self.lag = lag

    def inputs(self, x: Tensor) -> Tensor:
        earlier, later, *now = self.norm(x).chunk(4, -1)
        return torch.cat([_shift(earlier, -self.lag, 1), _shift(later, self.lag, 1), *now], -1)


class Round(nn.Module):
    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.weigh = nn.Sequential(
            nn.Linear(_RAY_FEATURES, 16), nn.ReLU(), nn.Linear(16, 16), nn.ReLU(), nn.Linear(16, 1)
        )
        self.joint_trust = nn.Parameter(torch.zeros(_COUNT))
        self.embed = nn.Linear(_COUNT * _JOINT_FEATURES, width)
        self.blocks = nn.Sequential(
            *(_TimeBlock(width, (1, 2, 4, 8, 1)[i % 5]) for i in range(layers)), nn.LayerNorm(width)
        )
        self.out = nn.Linear(width, _COUNT * _JOINT_OUTPUTS + 2)
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)

    def forward(self, joints: Tensor, centres: Tensor, rays: Tensor, confidence: Tensor) -> Refined:
        device, mixed = joints.device.type, torch.is_autocast_enabled(joints.device.type)

        def learned(*layers: nn.Module, x: Tensor) -> Tensor:
            with torch.autocast(device, torch.bfloat16, enabled=mixed):
                for layer in layers:
                    x = layer(x)
            return x.float()

        with torch.autocast(device, enabled=False):  # Geometry needs every bit.
            rays, steps, features, seen, swapped = _inspect(joints, centres, rays, confidence)
            trust = learned(self.weigh, x=features.flatten(1).T).view_as(seen) + self.joint_trust
            weights = 30 * torch.sigmoid(2 * trust - 0.5 * functional.softplus(2 * features[2] - 1) - 1) * seen

            left = _blur((joints[..., _LEFT] - joints[..., _RIGHT]).sum(-1, keepdim=True), 2)
            cos, sin = functional.normalize(left[:2] + 1e-6, dim=0).flip(0)  # Turns the body's left onto +y.
            rays, steps = (_turn(x, cos[..., None], sin[..., None]) for x in (rays, steps))
            step, covariance = _triangulate(rays, steps, weights)
            met = joints + _turn(step, cos, -sin)
            bends = [_turn((_shift(met, lag, 2) + _shift(met, -lag, 2)) / 2 - met, cos, sin) for lag in _LAGS]
            speed = _turn(_shift(met, 2, 2) - _shift(met, -2, 2), cos, sin)
            pose = _turn(met - joints[..., :1], cos, sin)
            bones = pose - pose[..., _PARENTS]
            lengths, spread = _length(bones), covariance[:3].clamp(min=1e-4).sqrt()
            slack = bones * (_mean(lengths, 1 / spread.detach().sum(0), 1) / lengths.clamp(min=0.03) - 1)
            described = torch.cat(
                [
                    *(_limit(pose, 0.3), _limit(step, 0.04), _limit(speed, 0.15), _limit(slack, 0.02)),
                    *(spread.log() + 1, covariance[3:] / (spread * spread.roll(-1, 0))),
                    *(_limit(bend, 0.02 * lag**0.5) for bend, lag in zip(bends, _LAGS)),
                ]
            )
            outputs = learned(self.embed, self.blocks, self.out, x=described.permute(1, 2, 0, 3).flatten(2))

            # Besides a free correction, the network says how far to smooth, to step back, and to mend each bone.
            own = outputs[..., 2:].unflatten(-1, (-1, _COUNT)).permute(2, 0, 1, 3).contiguous()
            change = 0.02 * own[:3] + 0.3 * (own[3] * step + own[4] * slack)
            for gate, bend, usual in zip(own[6:], bends, (0.5, 0.15, 0.0)):
                change = change + (usual + 0.2 * gate) * bend
            up = _turn(
                functional.pad(0.05 * outputs[..., :2], (0, 1), value=1).permute(2, 0, 1), cos[..., 0], -sin[..., 0]
            )
            return Refined(met + _turn(change, cos, -sin), 0.06 * (0.5 * own[5]).exp(), up, swapped)


class Refiner(nn.Module):
    def __init__(self, rounds: tuple[tuple[int, int], ...]) -> None:
        super().__init__()
        self.rounds = nn.ModuleList(Round(width, layers) for width, layers in rounds)

    def forward(self, joints: Tensor, centres: Tensor, rays: Tensor, confidence: Tensor) -> list[Refined]:
        """Each round's result, from joints [B, T, J, 3], centres [B, T or 1, V, 3] and unit rays [B, T, V, J, 3].

        The body is of about average size, z is about up, and frames are about a thirtieth of a second apart.
        """
        joints, centres, rays = (x.movedim(-1, 0).contiguous() for x in (joints, centres, rays))
        results = []
        for step in self.rounds:
            results.append(step(joints, centres, rays, confidence))
            joints = results[-1].joints.detach()
        return results
