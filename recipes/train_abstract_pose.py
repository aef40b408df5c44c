"""camenv train abstract-pose --motions cmu-train --minutes 10 --out run

Stage 2 of the abstract-image paper, on images that are drawn afresh for every batch.
"""

import math
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

import camenv
from camenv import DetectorNoise, DomeRig, Style
from camenv.render import codes
from recipes.evaluation.poses import measure_pose, pose_targets
from recipes.training.data import TrainingData
from recipes.training.ranks import Ranks
from recipes.training.task import Settings, Task
from zoo.abstract_pose import network
from zoo.abstract_pose.model import AbstractPose
from zoo.abstract_pose.network import AbstractPoseConfig, Axes
from zoo.record import Measurement

PAPER_TRAINING = {"optimiser": "adam", "schedule": "restarts", "lr": 1e-3, "weight_decay": 0, "batch": 64}
_SIZES = (256, 256, 128, 256, 192, 256, 80)  # Of the images, one a step in turn.


class AbstractPoseSettings(Settings):
    PRESETS = {  # noqa: RUF012
        "tiny": {"network": {"width": 32, "layers": 1}, "batch": 32, "checks": 2},
        "paper": {"network": {"backbone": "hrnet", "width": 32}, **PAPER_TRAINING},
    }
    preset: Literal["tiny", "cpu", "paper"] = "cpu"
    network: AbstractPoseConfig = AbstractPoseConfig()
    batch: int = Field(256, ge=4, multiple_of=4)
    flat: float = Field(0.5, ge=0, le=1, description="the share of flat images")
    dome_rows: int = Field(24, ge=1, le=24)
    dropped: float = Field(0.08, ge=0, le=1, description="the share of limbs left out of the spoiled images")
    heatmap_weight: float = Field(0.002, ge=0, description="of the cross-entropy, beside a joint error in metres")


class AbstractPoseTask(Task):
    name, Options, cycle = "abstract-pose", AbstractPoseSettings, len(_SIZES)
    settings: AbstractPoseSettings
    model: AbstractPose

    def __init__(self, settings: AbstractPoseSettings, data: TrainingData) -> None:
        self.settings, self.data, self.model = settings, data, AbstractPose(settings.network)
        self._envs: dict[tuple, camenv.PoseRoom] = {}

    def _env(self, size: int, spoiled: bool) -> camenv.PoseRoom:
        if (size, spoiled) not in self._envs:
            style = Style(self.settings.flat, self.settings.dropped * spoiled, 0.1 * spoiled)
            self._envs[size, spoiled] = camenv.make(
                views=1, observe="labels", motions=self.data.train, skeleton=codes.JOINTS, style=style, image_size=size,
                rig=DomeRig(self.settings.dome_rows, jitter=True), noise=DetectorNoise(0.7) if spoiled else None,
            )  # fmt: skip
            self._envs[size, spoiled].reset(seed=self.settings.seed)
        return self._envs[size, spoiled]

    def batch(self, step: int, ranks: Ranks) -> dict[str, np.ndarray]:
        """A quarter of the images are spoiled: limbs are dropped, and flat ones have noisy keypoints and stacking."""
        total, quarter = self.settings.batch, self.settings.batch // 4
        size, parts = 2 * self.model.config.grid if self.model.reads_pixels else _SIZES[step % len(_SIZES)], []
        for spoiled, first, count in ((True, 0, quarter), (False, quarter, total - quarter)):
            obs, truth = self._env(size, spoiled).sample(
                count, start=step * total + first, share=ranks.share_of(total, parts=4)
            )
            parts.append((self.inputs(obs, truth), *pose_targets(truth)))
        inputs, joints, viewpoint = (np.concatenate(part) for part in zip(*parts))
        bones = codes.pose_to_bones(joints)
        size_of_body = np.linalg.norm(bones, axis=-1).sum(1)[:, None, None] / codes.PRESET_LENGTHS.sum()
        targets = {"joints": joints / size_of_body, "bones": codes.direction_to_angles(bones), "viewpoint": viewpoint}
        if self.model.reads_pixels:
            targets["bones"] = np.stack([targets["bones"], targets["bones"] * [1, -1] + np.pi], -2)
        return {"inputs": inputs} | {key: value.astype(np.float32) for key, value in targets.items()}

    def inputs(self, obs: dict, truth: dict) -> np.ndarray:
        return self.model.prepare(obs["labels"][:, 0, 0])

    def losses(self, forward: nn.Module, batch: dict[str, Tensor], ranks: Ranks) -> dict[str, Tensor]:
        predicted = forward(batch["inputs"])
        with torch.autocast(ranks.device.type, enabled=False):
            terms = (_paper_losses if self.model.reads_pixels else self._losses)(predicted, batch)
        return {key: ranks.gather(value).mean() for key, value in terms.items()}

    def _losses(self, predicted: network.Prediction, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        wrap = self.model.config.wrap
        bones, viewpoint = network.decode(predicted, wrap)
        joints = bones.new_tensor(codes.BONE_SUMS) @ (bones * predicted.lengths[..., None])
        pose = (joints - batch["joints"]).norm(dim=-1).mean(1)
        view = ((viewpoint - batch["viewpoint"] + math.pi) % math.tau - math.pi).norm(dim=-1)
        entropy = _cross_entropy(predicted.bones, batch["bones"], wrap).mean(1)
        entropy = entropy + _cross_entropy(predicted.viewpoint, batch["viewpoint"], wrap) / 2
        return {"loss": pose + 0.12 * view + self.settings.heatmap_weight * entropy, "pose": pose, "viewpoint": view}

    def validate(self, final: bool) -> list[Measurement]:
        count = max(4, self.settings.checks * (64 if final else 16) // (64 if self.model.reads_pixels else 1))
        return measure_pose(self.model, self.data.held_out, self.data.held_out_name, count)


def _cross_entropy(axes: Axes, angles: Tensor, wrap: bool) -> Tensor:
    total = torch.zeros(())
    for logits, angle, span in zip(axes, angles.unbind(-1), (math.tau, math.pi)):
        target = codes.gaussian(angle, logits.shape[-1], span, 1.0, wrap and span > 4, torch)
        total = total - (target * logits).sum(-1) / target.sum(-1)
    return total


def _paper_losses(predicted: Any, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """The L2 loss on whole heatmaps, which are drawn here so that they need not travel to the device."""
    bones, viewpoint = predicted
    columns, rows = (codes.gaussian(x, bones.shape[-1], math.tau, 1.0, True, torch) for x in batch["bones"].unbind(-1))
    pose = (bones - rows.mT @ columns).square().mean((1, 2, 3))
    around, up = batch["viewpoint"].unbind(-1)
    columns = codes.gaussian(around, viewpoint.shape[-1], math.tau, 1.0, True, torch)
    rows = codes.gaussian(up, viewpoint.shape[-1], math.pi, 1.0, False, torch)
    view = (viewpoint - rows[..., None] * columns[:, None]).square().mean((1, 2))
    return {"loss": pose + view, "pose": pose, "viewpoint": view}
