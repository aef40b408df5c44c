"""Networks from a square crop of a photo to keypoint heatmaps and an occlusion matrix."""

from typing import Literal, NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from camenv import LAYOUTS, LIMBS
from camenv.render.solids import PART_COUNT
from zoo.backbones import mobilenet
from zoo.backbones.hrnet import HRNet
from zoo.layers import Block, convolve
from zoo.record import Config
from zoo.to_abstract.occlusion import OcclusionNetwork

JOINTS = (*LIMBS, *(name for name in LAYOUTS["coco17"] if name not in LIMBS))
STRIDE = 4  # Pixels in a heatmap's cell.
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's, which both backbones expect.


class ImageToAbstractConfig(Config):
    backbone: Literal["mobilenet", "hrnet"] = "mobilenet"
    size: int = Field(128, ge=32, le=1024, multiple_of=32)  # Of a crop.
    width: int = Field(128, ge=8, le=1024, multiple_of=8)
    layers: int = Field(2, ge=0, le=16)  # Of attention, in the MobileNet's head.


class Prediction(NamedTuple):
    heatmaps: Tensor  # [N, J, S / 4, S / 4], which peak at 1
    occlusion: Tensor  # [N, 9, 9] logits
    logits: Tensor | None = None  # Of the heatmaps. The paper's network has neither these nor the rest.
    parts: Tensor | None = None  # [N, 10, S / 4, S / 4]: logits of the part labels
    depths: Tensor | None = None  # [N, 12]


def standardise(images: Tensor) -> Tensor:
    """From uint8 [N, S, S, 3] to [N, 3, S, S], with the channels still last in memory."""
    mean, deviation = (255 * torch.tensor(x, device=images.device) for x in (_MEAN, _DEVIATION))
    return ((images - mean) / deviation).permute(0, 3, 1, 2)


@torch.no_grad()
def find_peaks(heatmaps: Tensor) -> tuple[Tensor, Tensor]:
    """Keypoints [N, J, 2] in a crop's pixels, each the centre of mass around its peak; and the peaks' heights."""
    cells = torch.arange(heatmaps.shape[-1], device=heatmaps.device)
    best = heatmaps.flatten(2).argmax(2, keepdim=True)
    rows, columns = (((cells - at).abs() <= 2).float() for at in (best // len(cells), best % len(cells)))
    near = heatmaps.clamp(min=1e-6) * rows[..., None] * columns[..., None, :]
    weights = near.square()
    centres = torch.stack([(weights.sum(axis) * cells).sum(-1) for axis in (2, 3)], -1) / weights.sum((2, 3))[..., None]
    return STRIDE * (centres + 0.5) - 0.5, near.amax((2, 3)).clamp(max=1)


class SmallNetwork(nn.Module):
    """MobileNet finds the details, and attention over the whole crop tells left from right."""

    def __init__(self, config: ImageToAbstractConfig) -> None:
        super().__init__()
        (quarter, eighth, sixteenth), width = mobilenet.WIDTHS, config.width
        self.backbone, self.embed = mobilenet.MobileNet(), convolve(sixteenth, width, 1, relu=False)
        self.places = nn.Parameter(torch.empty((config.size // 16) ** 2, width).normal_(std=0.2))
        self.blocks = nn.Sequential(*(Block(width, 4, 1.5) for _ in range(config.layers)), nn.LayerNorm(width))
        self.spread, self.middle = nn.Conv2d(width, 2 * width, 1), convolve(eighth, width // 2, 1, relu=False)
        self.mix, self.narrow = convolve(width // 2, width // 2), nn.Conv2d(width // 2, width, 1)
        self.fine = convolve(quarter, width // 4, 1, relu=False)
        self.head = nn.Sequential(nn.ReLU(), nn.Conv2d(width // 4, len(JOINTS) + PART_COUNT + 1, 1))
        self.hint = nn.Linear(len(LIMBS) * width // 2 + width, width)
        self.occlusion = OcclusionNetwork(JOINTS, width, 3)

    def pose_heads(self) -> list[nn.Module]:
        return [self.head]

    def forward(self, images: Tensor) -> Prediction:
        quarter, eighth, sixteenth = self.backbone(standardise(images))
        tokens = self.blocks(self.embed(sixteenth).flatten(2).mT + self.places)
        coarse = functional.pixel_shuffle(self.spread(tokens.mT.unflatten(2, sixteenth.shape[2:])), 2)
        middle = self.mix((self.middle(eighth) + coarse).relu())
        output = self.head(self.fine(quarter) + functional.pixel_shuffle(self.narrow(middle), 2)).float()
        logits = (2 * output[:, : len(JOINTS)] - 6).contiguous()
        heatmaps = logits.sigmoid()
        # The occlusion branch is shown the keypoints, and the features under each limb joint.
        focus = logits[:, : len(LIMBS), ::2, ::2].detach().flatten(2).softmax(2)
        hint = self.hint(torch.cat([(focus @ middle.flatten(2).mT).flatten(1), tokens.mean(1)], 1))
        occlusion, depths = self.occlusion(*find_peaks(heatmaps), hint)
        return Prediction(heatmaps, occlusion, logits, output[:, len(JOINTS) :], depths)


class PaperNetwork(nn.Module):
    """§4: HRNet with its usual head, and a branch of three convolutions and two fully connected layers."""

    def __init__(self, config: ImageToAbstractConfig) -> None:
        super().__init__()
        width = config.width
        self.backbone, self.head = HRNet(width), nn.Conv2d(width, len(JOINTS), 1)
        self.occlusion = nn.Sequential(
            *(convolve(width, width, stride=2) for _ in range(3)),
            nn.Flatten(),
            nn.Linear(width * (config.size // 32) ** 2, 16 * width),
            nn.ReLU(),
            nn.Linear(16 * width, PART_COUNT**2),
            nn.Unflatten(1, (PART_COUNT, PART_COUNT)),
        )
        nn.init.normal_(self.head.weight, std=0.001)

    def pose_heads(self) -> list[nn.Module]:
        return [self.head]

    def forward(self, images: Tensor) -> Prediction:
        features = self.backbone(standardise(images))
        return Prediction(self.head(features).float(), self.occlusion(features).float())
