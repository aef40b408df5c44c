"""PoseIRM's lifting network (§3.4): PoseFormer on each view, a decoder across views, and two heads."""

from typing import NamedTuple, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor, nn

from camenv import LAYOUTS
from zoo.layers import Block, head
from zoo.record import Config

JOINTS = LAYOUTS["h36m17"]
FPS = 30
_PER_JOINT, _PER_FRAME = 4, 6


class PoseIRMConfig(Config):
    frames: int = Field(27, ge=1, le=243)
    patch: int = Field(3, ge=1)  # Frames in a token.
    joint_width: int = Field(16, ge=2, le=256)
    spatial_layers: int = Field(1, ge=0, le=16)
    width: int = Field(128, ge=8, le=4096)
    temporal_layers: int = Field(2, ge=0, le=16)
    decoder_layers: int = Field(2, ge=1, le=16)
    heads: int = Field(4, ge=1)
    joint_heads: int = Field(1, ge=1)
    expansion: float = Field(1.5, ge=0.5, le=8)

    @model_validator(mode="after")
    def _divides(self) -> Self:
        if self.frames % self.patch or self.width % self.heads or self.joint_width % self.joint_heads:
            raise ValueError("patch must divide frames, heads width, and joint_heads joint_width")
        return self


class Prediction(NamedTuple):
    """The world has its origin under the middle frame's pelvis and +y along the first view's heading."""

    poses: Tensor  # [B, T, V, J, 3]: from the pelvis, in each camera's axes, for a body of average size
    R: Tensor  # [B, V, 3, 3], near a rotation but not exactly one
    t: Tensor  # [B, V, 3]
    intrinsics: Tensor  # [B, V, 4]: log fx, log fy, and cx, cy from the image's centre; in half its longer side
    distortion: Tensor  # [B, V, 5]


def fill_gaps(values: Tensor, present: Tensor) -> Tensor:
    """Interpolate [B, T, ..., C] over time where it is not `present` [B, T, ...]; hold it at the ends."""
    frames = values.shape[1]
    now = torch.arange(frames, device=values.device).view(1, -1, *[1] * (present.ndim - 2))
    before = torch.where(present, now, -1).cummax(1).values
    after = torch.where(present, now, frames).flip(1).cummin(1).values.flip(1)
    before, after = torch.where(before < 0, after, before), torch.where(after == frames, before, after)
    ends = (values.gather(1, at.clamp(0, frames - 1)[..., None].expand_as(values)) for at in (before, after))
    return torch.lerp(*ends, ((now - before) / (after - before).clamp(min=1)).clamp(0, 1)[..., None])  # type: ignore[call-overload]


@torch.no_grad()
def describe(keypoints: Tensor, confidence: Tensor, image_size: Tensor) -> tuple[Tensor, Tensor]:
    """Each joint's place in the figure [B, T, V, J, 4], and the figure's in the image [B, T, V, 6]."""
    size, present = image_size[:, None, :, None].float(), confidence > 0
    half = size.amax(-1, keepdim=True) / 2
    known = present.any(1, keepdim=True)[..., None].float()
    count = known.sum(3, keepdim=True).clamp(min=1)
    points = fill_gaps((keypoints - size / 2) / half, present) * known
    centre = points.sum(3, keepdim=True) / count
    offsets = (points - centre) * known
    spread = (offsets.square().sum((3, 4), keepdim=True).mean(1, keepdim=True) / count).sqrt().clamp(min=0.005)
    travel = (centre - centre.mean(1, keepdim=True)) / spread
    joints = torch.cat([(offsets / spread * 1.5).clamp(-8, 8), torch.stack([confidence, present * 1.0], -1) - 0.5], -1)
    shape = torch.cat([spread.log() + 1.8, (size[..., :1] - size[..., 1:]) / half], -1).expand_as(centre)
    return joints, torch.cat([3 * centre, travel.clamp(-8, 8), shape], -1)[..., 0, :]


class PoseIRMNetwork(nn.Module):
    """Predicts every frame of its window from every view. The poses do not depend on the order of the views."""

    def __init__(self, config: PoseIRMConfig) -> None:
        super().__init__()
        self.frames, self.patch, width, joints = config.frames, config.patch, config.width, len(JOINTS)

        def blocks(count: int, width: int = width, heads: int = config.heads) -> nn.ModuleList:
            return nn.ModuleList(Block(width, heads, config.expansion) for _ in range(count))

        self.embed_joint = nn.Linear(config.patch * _PER_JOINT, config.joint_width)
        self.joint_codes = nn.Parameter(torch.empty(joints, config.joint_width).normal_(std=0.2))
        self.spatial = blocks(config.spatial_layers, config.joint_width, config.joint_heads)
        self.embed_pose = nn.Linear(joints * config.joint_width, width)
        self.embed_frame = nn.Linear(config.patch * _PER_FRAME, width, bias=False)
        nn.init.normal_(self.embed_frame.weight, std=0.03)
        self.time_codes = nn.Parameter(torch.empty(config.frames // config.patch, 1, width).normal_(std=0.1))
        self.temporal = blocks(config.temporal_layers)
        self.across_views, self.across_time = blocks(config.decoder_layers), blocks(config.decoder_layers)
        self.norm = nn.LayerNorm(width)
        self.pose_head = head(width, 2 * width, config.patch * (joints * 3 + 1))
        self.camera_head = head(2 * width, width, 21)

    def forward(self, joints: Tensor, figure: Tensor) -> Prediction:
        """Takes what `describe` gives."""
        x = self.embed_joint(joints.unflatten(1, (-1, self.patch)).movedim(2, -2).flatten(-2)) + self.joint_codes
        for block in self.spatial:
            x = block(x)  # [B, T / patch, V, J, joint_width]
        frames = figure.unflatten(1, (-1, self.patch)).movedim(2, -2).flatten(-2)
        x = self.time_codes + self.embed_pose(x.flatten(-2)) + self.embed_frame(frames)  # [B, T / patch, V, width]
        for block in self.temporal:
            x = block(x, 1)
        for views, time in zip(self.across_views, self.across_time):
            x = time(views(x, 2), 1)
        x = self.norm(x)

        pose = self.pose_head(x).float().unflatten(-1, (self.patch, -1)).movedim(3, 2).flatten(1, 2)  # [B, T, V, ·]
        # The head corrects the keypoints rather than repeating them, which keeps their detail.
        seen = nn.functional.pad(joints[..., :2], (0, 1)) * (0.3 + 0.3 * pose[..., -1:, None])
        poses = seen + 0.3 * pose[..., :-1].unflatten(-1, (-1, 3))
        camera = self.camera_head(torch.cat([x, x[:, :, :1].expand_as(x)], -1)).float().mean(1)
        R, t, intrinsics, distortion = camera.split([9, 3, 4, 5], -1)
        t = t * t.new_tensor([1, 1, 4]) + t.new_tensor([0, 1, 4])
        return Prediction(poses - poses[..., :1, :], R.unflatten(-1, (3, 3)), t, intrinsics, 0.1 * distortion)
