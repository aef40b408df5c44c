"""The paper's networks (§4): an HRNet for the viewpoint and another for the pose, each with its own head."""

import torch
from torch import Tensor, nn

from camenv.render.codes import BONES
from zoo.abstract_pose.labels import PALETTE
from zoo.backbones.hrnet import HRNet
from zoo.layers import convolve


class PaperNetworks(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        enlarge = nn.ConvTranspose2d(width, len(BONES), 3, stride=2, padding=1, output_padding=1)
        self.pose = nn.Sequential(HRNet(width), convolve(width, width), convolve(width, width), enlarge)
        self.viewpoint = nn.Sequential(HRNet(width), convolve(width, width), nn.Conv2d(width, 1, 3, padding=1))

    def pose_heads(self) -> list[nn.Module]:
        return list(self.pose)[1:]

    def forward(self, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Label maps [N, S, S] to heatmaps of the bones [N, 13, S/2, S/2] and the viewpoint [N, S/4, S/4].

        The colours are looked up here, on the device, which is a third of the traffic of sending them.
        """
        palette = torch.tensor(PALETTE, device=labels.device) / 255
        images = palette[labels.int()].permute(0, 3, 1, 2)
        return self.pose(images).float(), self.viewpoint(images)[:, 0].float()
