"""camenv train poseirm --motions cmu-train --minutes 10 --out run

PoseIRM's training (§3.3): pose and camera losses, plus their variance across camera settings.
"""

from typing import Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from recipes.training.data import TrainingData
from recipes.training.lifter_batches import LifterBatches, LifterSettings, LifterTask
from recipes.training.ranks import Ranks
from recipes.training.task import variance_penalty
from zoo.lifting.size import body_size
from zoo.poseirm.model import PoseIRM
from zoo.poseirm.network import PoseIRMConfig, Prediction

# The paper gives only the decoder's depth; the extractor has PoseFormer's published size.
_PAPER = {"joint_width": 32, "spatial_layers": 4, "joint_heads": 8, "width": 544, "temporal_layers": 4, "heads": 8}


class PoseIRMSettings(LifterSettings):
    PRESETS = {  # noqa: RUF012
        "tiny": {
            "network": {"joint_width": 4, "width": 32, "temporal_layers": 1},
            "batch": 8,
            "settings": 4,
            "checks": 1,
        },
        "paper": {"network": {**_PAPER, "patch": 1, "expansion": 2}, "batch": 512, "settings": 128, "lr": 1e-3},
    }
    preset: Literal["tiny", "cpu", "paper"] = "cpu"
    network: PoseIRMConfig = PoseIRMConfig()
    camera_weight: float = Field(0.02, ge=0, description="of the camera loss, beside a pose loss in metres")


class PoseIRMTask(LifterTask):
    name, Options = "poseirm", PoseIRMSettings
    settings: PoseIRMSettings
    model: PoseIRM

    def __init__(self, settings: PoseIRMSettings, data: TrainingData) -> None:
        self.settings, self.data, self.model = settings, data, PoseIRM(settings.network)
        self._batches = LifterBatches(data, settings, self.model.config.frames)

    def batch(self, step: int, ranks: Ranks) -> dict[str, np.ndarray]:
        drawn = self._batches(step, ranks)
        inputs = {key: drawn[key] for key in ("keypoints", "confidence", "image_size", "kept")}
        return inputs | {key: value.astype(np.float32) for key, value in targets(drawn)._asdict().items()}

    def losses(self, forward: nn.Module, batch: dict[str, Tensor], ranks: Ranks) -> dict[str, Tensor]:
        predicted = forward(batch["keypoints"], batch["confidence"], batch["image_size"])
        seen = batch["confidence"].amax((1, 3)) > 0  # [B, V]: a view that saw nothing has no axes.
        weights = batch["kept"][..., None] * seen[:, None] * 1.0
        distances = (predicted.poses - batch["poses"]).norm(dim=-1).mean(-1)
        pose = (distances * weights).sum((1, 2)) / weights.sum((1, 2)).clamp(min=1)
        gaps = {key: (getattr(predicted, key) - batch[key]).flatten(2).norm(dim=-1) for key in Prediction._fields[1:]}
        camera = ((gaps["R"] + 0.1 * gaps["t"] + gaps["intrinsics"] + 0.5 * gaps["distortion"]) * seen).mean(1)
        each = self.settings.batch // self.settings.settings
        terms = torch.stack([pose, self.settings.camera_weight * camera], 1).unflatten(0, (-1, each)).mean(1)
        terms = ranks.gather(terms)  # [settings, 2]
        penalty, (pose, camera) = variance_penalty(terms, self.settings.compare), terms.mean(0)
        return {"loss": pose + camera + self.settings.irm * penalty, "pose": pose, "camera": camera, "penalty": penalty}


def targets(truth: dict[str, np.ndarray]) -> Prediction:
    """What the network should say. Keypoints show neither body size nor the world's heading, so both are fixed."""
    joints, R, K, size = truth["joints"], truth["R"], truth["K"], truth["image_size"]
    middle = joints[:, joints.shape[1] // 2]
    body = body_size(middle[:, None])[:, None, None]
    relative = (joints - joints[:, :, :1]).reshape(len(joints), 1, -1, 3)
    poses = (relative @ (R.mT / body[..., None]).astype(np.float32)).reshape(*R.shape[:2], *joints.shape[1:])
    heading = np.arctan2(R[:, 0, 2, 1], R[:, 0, 2, 0])
    cos, sin, zero = np.cos(heading), np.sin(heading), np.zeros(len(R))
    axes = np.stack([sin, cos, zero, -cos, sin, zero, zero, zero, zero + 1], 1).reshape(-1, 1, 3, 3)
    t = (truth["t"] + np.einsum("bvij,bj->bvi", R, middle[:, 0] * [1, 1, 0])) / body
    half = size.max(-1, keepdims=True) / 2
    intrinsics = np.concatenate([np.log(K[..., [0, 1], [0, 1]] / half), (K[..., :2, 2] - size / 2) / half], -1)
    return Prediction(poses.swapaxes(1, 2), R @ axes, t, intrinsics, truth["distortion"])  # type: ignore[arg-type]
