"""The paper's networks (§4): an HRNet for the viewpoint and another for the pose, each with its own head."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from camenv.render.codes import BONES
from zoo.abstract_pose.labels import PALETTE


def _convolve(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, relu: bool = True) -> nn.Sequential:
    layers = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs)
    return nn.Sequential(*layers, *([nn.ReLU()] if relu else []))


class _Residual(nn.Module):
    def __init__(self, *layers: nn.Module, shortcut: nn.Module | None = None) -> None:
        super().__init__()
        self.body, self.shortcut = nn.Sequential(*layers), shortcut or nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(self.body(x) + self.shortcut(x))


def _bottleneck(inputs: int, width: int) -> _Residual:
    layers = _convolve(inputs, width, 1), _convolve(width, width), _convolve(width, 4 * width, 1, relu=False)
    return _Residual(*layers, shortcut=None if inputs == 4 * width else _convolve(inputs, 4 * width, 1, relu=False))


def _resample(widths: list[int], source: int, target: int) -> nn.Module:
    """From one branch's resolution and width to another's."""
    if source == target:
        return nn.Identity()
    if source > target:
        shrink = _convolve(widths[source], widths[target], 1, relu=False)
        return nn.Sequential(shrink, nn.Upsample(scale_factor=2 ** (source - target)))
    halvings = (_convolve(widths[source], widths[source], stride=2) for _ in range(target - source - 1))
    return nn.Sequential(*halvings, _convolve(widths[source], widths[target], stride=2, relu=False))


class _Exchange(nn.Module):
    """Four residual blocks on each branch, and then each of the first `outputs` branches gets the sum of all."""

    def __init__(self, widths: list[int], outputs: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Sequential(*(_Residual(_convolve(w, w), _convolve(w, w, relu=False)) for _ in range(4))) for w in widths
        )
        self.routes = nn.ModuleList(_resample(widths, i, o) for o in range(outputs) for i in range(len(widths)))

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        maps, count = [branch(x) for branch, x in zip(self.branches, maps)], len(maps)
        moved = [route(maps[i % count]) for i, route in enumerate(self.routes)]
        return [functional.relu(sum(moved[i + 1 : i + count], moved[i])) for i in range(0, len(moved), count)]


class HRNet(nn.Module):
    """Sun et al. (2019), for pose: [N, 3, H, W] to [N, width, H / 4, W / 4]. A width of 32 is HRNet-W32."""

    def __init__(self, width: int) -> None:
        super().__init__()
        stem, widths = 2 * width, [width * 2**branch for branch in range(4)]
        bottlenecks = (_bottleneck(4 * stem if block else stem, stem) for block in range(4))
        self.stem = nn.Sequential(_convolve(3, stem, stride=2), _convolve(stem, stem, stride=2), *bottlenecks)
        self.finest = _convolve(4 * stem, width)
        self.coarser = nn.ModuleList(_convolve(a, b, stride=2) for a, b in zip([4 * stem, *widths[1:]], widths[1:]))
        self.stages = nn.ModuleList(
            nn.Sequential(*(_Exchange(widths[:branches], outputs) for outputs in exchanges))
            for branches, exchanges in ((2, [2]), (3, [3] * 4), (4, [4, 4, 1]))
        )

    def forward(self, images: Tensor) -> Tensor:
        x = self.stem(images)
        maps = [self.finest(x)]
        for coarser, stage in zip(self.coarser, self.stages):
            maps = stage([*maps, coarser(x)])
            x = maps[-1]
        return maps[0]


class PaperNetworks(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        enlarge = nn.ConvTranspose2d(width, len(BONES), 3, stride=2, padding=1, output_padding=1)
        self.pose = nn.Sequential(HRNet(width), _convolve(width, width), _convolve(width, width), enlarge)
        self.viewpoint = nn.Sequential(HRNet(width), _convolve(width, width), nn.Conv2d(width, 1, 3, padding=1))

    def pose_heads(self) -> list[nn.Module]:
        return list(self.pose)[1:]

    def forward(self, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Label maps [N, S, S] to heatmaps of the bones [N, 13, S/2, S/2] and the viewpoint [N, S/4, S/4].

        The colours are looked up here, on the device, which is a third of the traffic of sending them.
        """
        palette = torch.tensor(PALETTE, device=labels.device) / 255
        images = palette[labels.int()].permute(0, 3, 1, 2)
        return self.pose(images).float(), self.viewpoint(images)[:, 0].float()
