"""HRNet, on which both stages of the abstract-image paper are built."""

import re

from torch import Tensor, nn
from torch.nn import functional

from zoo.layers import convolve

# From our weights' names to those in the authors' checkpoints, which timm keeps. A number after @ is shifted up.
_PUBLISHED = {
    r"^stem\.([01])\.0\.": r"conv@1+\1.",
    r"^stem\.([01])\.1\.": r"bn@1+\1.",
    r"^stem\.(\d)\.": r"layer1.@-2+\1.",
    r"^finest\.": "transition1.0.",
    r"^coarser\.(\d)\.": r"transition@1+\1.@1+\1.0.",
    r"^stages\.(\d)\.": r"stage@2+\1.",
    r"\.body\.(\d)\.0\.": r".conv@1+\1.",
    r"\.body\.(\d)\.1\.": r".bn@1+\1.",
    r"\.shortcut\.": ".downsample.",
}


class _Residual(nn.Module):
    def __init__(self, *layers: nn.Module, shortcut: nn.Module | None = None) -> None:
        super().__init__()
        self.body, self.shortcut = nn.Sequential(*layers), shortcut or nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(self.body(x) + self.shortcut(x))


def _bottleneck(inputs: int, width: int) -> _Residual:
    layers = convolve(inputs, width, 1), convolve(width, width), convolve(width, 4 * width, 1, relu=False)
    return _Residual(*layers, shortcut=None if inputs == 4 * width else convolve(inputs, 4 * width, 1, relu=False))


def _resample(widths: list[int], source: int, target: int) -> nn.Module:
    """From one branch's resolution and width to another's."""
    if source == target:
        return nn.Identity()
    if source > target:
        shrink = convolve(widths[source], widths[target], 1, relu=False)
        return nn.Sequential(shrink, nn.Upsample(scale_factor=2 ** (source - target)))
    halvings = (convolve(widths[source], widths[source], stride=2) for _ in range(target - source - 1))
    return nn.Sequential(*halvings, convolve(widths[source], widths[target], stride=2, relu=False))


class _Exchange(nn.Module):
    """Four residual blocks on each branch, and then each of the first `outputs` branches gets the sum of all."""

    def __init__(self, widths: list[int], outputs: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Sequential(*(_Residual(convolve(w, w), convolve(w, w, relu=False)) for _ in range(4))) for w in widths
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
        self.stem = nn.Sequential(convolve(3, stem, stride=2), convolve(stem, stem, stride=2), *bottlenecks)
        self.finest = convolve(4 * stem, width)
        self.coarser = nn.ModuleList(convolve(a, b, stride=2) for a, b in zip([4 * stem, *widths[1:]], widths[1:]))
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

    @staticmethod
    def published_name(name: str) -> str:
        for ours, theirs in _PUBLISHED.items():
            name = re.sub(ours, theirs, name)
        name = re.sub(r"@(-?\d)\+(\d)", lambda terms: str(int(terms[1]) + int(terms[2])), name)
        if not (route := re.fullmatch(r"(stage(\d)\.\d)\.routes\.(\d+)\.(.*)", name)):
            return name
        target, source = divmod(int(route[3]), int(route[2]))
        return f"{route[1]}.fuse_layers.{target}.{source}.{route[4].removeprefix('0.' * (source > target))}"
