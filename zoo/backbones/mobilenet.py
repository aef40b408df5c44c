"""MobileNetV3-Large (Howard et al., 2019) down to a sixteenth of the image, with its weights under timm's names."""

import torch
from torch import Tensor, nn
from torch.nn import functional

# Each stage's width, kernel and stride; and each of its blocks' inner width, and squeezed width if it has a gate.
_STAGES = (
    (24, 3, 2, ((64, 0), (72, 0))),
    (40, 5, 2, ((72, 24), (120, 32), (120, 32))),
    (80, 3, 2, ((240, 0), (200, 0), (184, 0), (184, 0))),
    (112, 3, 1, ((480, 120), (672, 168))),
)
WIDTHS = 24, 40, 112  # Of the maps at a quarter, an eighth and a sixteenth.


class _Gate(nn.Module):
    def __init__(self, width: int, squeezed: int) -> None:
        super().__init__()
        self.conv_reduce, self.conv_expand = nn.Conv2d(width, squeezed, 1), nn.Conv2d(squeezed, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x * functional.hardsigmoid(self.conv_expand(self.conv_reduce(x.mean((2, 3), keepdim=True)).relu()))


class _Block(nn.Module):
    """Widen, filter each channel, and narrow again. The first block of all does not widen."""

    def __init__(self, inputs: int, inner: int, outputs: int, kernel: int, stride: int, squeezed: int) -> None:
        super().__init__()
        self.skips, activation = inputs == outputs and stride == 1, nn.Hardswish if outputs > 40 else nn.ReLU
        convolutions = {
            **({"conv_pw": nn.Conv2d(inputs, inner, 1, bias=False)} if inner > inputs else {}),
            "conv_dw": nn.Conv2d(inner, inner, kernel, stride, kernel // 2, groups=inner, bias=False),
            "conv_pwl" if inner > inputs else "conv_pw": nn.Conv2d(inner, outputs, 1, bias=False),
        }
        for number, (name, convolution) in enumerate(convolutions.items(), 1):
            self.add_module(name, convolution)
            self.add_module(f"bn{number}", nn.BatchNorm2d(convolution.out_channels))
            if number < len(convolutions):
                self.add_module(f"act{number}", activation(inplace=True))
            if squeezed and name == "conv_dw":
                self.se = _Gate(inner, squeezed)

    def forward(self, x: Tensor) -> Tensor:
        y = x
        for layer in self.children():
            y = layer(y)
        return x + y if self.skips else y


class MobileNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv_stem, self.bn1, width = nn.Conv2d(3, 16, 3, 2, 1, bias=False), nn.BatchNorm2d(16), 16
        self.blocks = nn.Sequential(nn.Sequential(_Block(16, 16, 16, 3, 1, 0)))
        for outputs, kernel, stride, blocks in _STAGES:
            self.blocks.append(stage := nn.Sequential())
            for inner, squeezed in blocks:
                stage.append(_Block(width, inner, outputs, kernel, stride, squeezed))
                width, stride = outputs, 1

    def early_layers(self) -> nn.Sequential:
        """Those down to an eighth. They are most of the cost of training, and what they have learned is general."""
        return nn.Sequential(self.conv_stem, self.bn1, nn.Hardswish(inplace=True), *list(self.blocks)[:3])

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        early = self.early_layers()
        at_once = len(images) if self.bn1.training or images.is_cuda else 4  # So few stay in a CPU's cache.
        maps = [(x, early[-1](x)) for x in map(early[:-1], images.split(at_once))]
        quarter, eighth = map(torch.cat, zip(*maps))
        return quarter, eighth, self.blocks[4](self.blocks[3](eighth))

    @staticmethod
    def published_name(name: str) -> str:
        return name
