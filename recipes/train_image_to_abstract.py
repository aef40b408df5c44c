"""camenv train image-to-abstract --motions cmu-train --steps 9500 --out run

Stage 1 of the abstract-image paper, on people that are rendered afresh for every batch, and on any labelled photos.
"""

from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

import camenv
from camenv import Shaded
from recipes.evaluation.stage_one import in_image, measure_image_reader, measure_photos
from recipes.routes import Route
from recipes.train_abstract_pose import PAPER_TRAINING
from recipes.train_keypoints_to_abstract import occlusion_losses, occlusion_targets
from recipes.training.data import TrainingData
from recipes.training.photos import Photos
from recipes.training.pretrained import load_pretrained
from recipes.training.ranks import Ranks
from recipes.training.task import Listed, Settings, Task, is_turn_of
from zoo.backbones.mobilenet import MobileNet
from zoo.record import Measurement
from zoo.to_abstract.from_image import ImageToAbstract
from zoo.to_abstract.network import JOINTS, STRIDE, ImageToAbstractConfig, Prediction

_RIGS = ("wide", "wide", "wide", "dome")
_WEIGHTS = {"heatmaps": 0.5, "places": 1.0, "parts": 2.0, "occlusion": 6.0, "depth": 6.0}


class ImageToAbstractSettings(Settings):
    PRESETS = {  # noqa: RUF012
        "tiny": {"network": {"size": 64, "width": 32, "layers": 1}, "pretrained": "", "batch": 8, "checks": 1},
        "paper": {
            "network": {"backbone": "hrnet", "size": 256, "width": 32},
            "pretrained": "timm/hrnet_w32.ms_in1k",
            **PAPER_TRAINING,
        },
    }
    preset: Literal["tiny", "cpu", "paper"] = "cpu"
    network: ImageToAbstractConfig = ImageToAbstractConfig()
    batch: int = Field(48, ge=2)
    pretrained: str = Field("timm/mobilenetv3_large_100.ra_in1k", description="a Hub id or a safetensors file")
    photos: Listed[str] = Field((), description="COCO keypoint files, and .npz files of 3D labels")
    real: float = Field(0.8, ge=0, le=1, description="the share of steps on photos, if there are any")
    loose: float = Field(0.2, ge=0, le=1, description="the share of people who are small, tilted or cut off")


class ImageToAbstractTask(Task):
    name, Options, cycle = "image-to-abstract", ImageToAbstractSettings, len(_RIGS)
    settings: ImageToAbstractSettings
    model: ImageToAbstract

    def __init__(self, settings: ImageToAbstractSettings, data: TrainingData) -> None:
        self.settings, self.data, self.model = settings, data, ImageToAbstract(settings.network)
        self.photos, backbone = Photos(settings.photos) if settings.photos else None, self.model.network.backbone
        if settings.pretrained and not settings.start:
            load_pretrained(backbone, settings.pretrained)
        if settings.pretrained and isinstance(backbone, MobileNet):
            backbone.early_layers().requires_grad_(False)
        make = partial(camenv.make, views=1, observe=("image", "labels", "occlusion"), skeleton=JOINTS)
        style, size = Shaded(settings.loose), settings.network.size
        self._envs = {rig: make(rig=rig, motions=data.train, style=style, image_size=size) for rig in set(_RIGS)}
        for env in self._envs.values():
            env.reset(seed=settings.seed)

    def trained_on(self, data: TrainingData) -> TrainingData:
        description = f"people rendered in camenv's shaded style, moving as in {data.description}"
        if not self.photos:
            return replace(data, description=f"no photos, but {description}")
        described = f"{self.photos.description}; and {description}"
        return replace(data, description=described, fingerprint=data.fingerprint + self.photos.fingerprint)

    def batch(self, step: int, ranks: Ranks) -> dict[str, np.ndarray]:
        """`labelled` [N, J] marks the known keypoints, and `solid` [N] the known 3D labels. Unknown `parts` are −1."""
        count, size, share = self.settings.batch, self.model.config.size, ranks.share_of(self.settings.batch)
        if self.photos and is_turn_of(self.settings.real, step):
            seeds = [(self.settings.seed, step, number) for number in range(share[0], count, share[1])]
            return self.photos.draw(seeds, size, self.settings.loose)
        obs, truth = self._envs[_RIGS[step % self.cycle]].sample(count, start=step * count, share=share)
        keypoints = in_image(truth).clip(-size, 2 * size)
        arrays = occlusion_targets(obs, truth, truth["image_R"][:, 0, 0]) | {
            "keypoints": keypoints,
            "labelled": np.ones(keypoints.shape[:2]),
            "solid": (np.abs(keypoints / size - 0.5) < 0.6).all((1, 2)),
        }
        parts = obs["labels"][:, 0, 0, STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE].astype(np.int8)
        return {"images": obs["image"][:, 0, 0], "parts": parts} | {k: x.astype(np.float32) for k, x in arrays.items()}

    def losses(self, forward: nn.Module, batch: dict[str, Tensor], ranks: Ranks) -> dict[str, Tensor]:
        predicted = forward(batch["images"])
        terms = occlusion_losses(predicted.occlusion, predicted.depths, batch)
        terms = {key: value * batch["solid"] for key, value in terms.items()} | _heatmap_losses(predicted, batch)
        terms["loss"] = torch.stack([_WEIGHTS[key] * value for key, value in terms.items()]).sum(0)
        return {key: ranks.gather(value).mean() for key, value in terms.items()}

    def validate(self, final: bool) -> list[Measurement]:
        count = self.settings.checks * (16 if final else 4)
        errors = measure_image_reader(self.model, self.data.held_out, self.data.held_out_name, count)
        if not self.photos:
            return errors
        return (
            measure_photos(Route(self.model), self.photos.held_out[:count], f"held out of {self.photos.name}") + errors
        )


def _heatmap_losses(predicted: Prediction, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """The paper's squared error. The two cross-entropies are ours: they give a short run far more to learn from."""
    cells = predicted.heatmaps.shape[-1]
    centres, width = STRIDE * (torch.arange(cells, device=batch["keypoints"].device) + 0.5) - 0.5, STRIDE * cells / 32
    columns, rows = (-0.5 * ((centres - batch["keypoints"][..., None]) / width).square()).clamp(min=-30).exp().unbind(2)
    target, labelled = rows[..., None] * columns[..., None, :], batch["labelled"]
    terms = {"heatmaps": ((predicted.heatmaps - target).square().mean((2, 3)) * labelled).mean(1) * 32**2}
    if predicted.logits is not None and predicted.parts is not None:
        shares = target.flatten(2) / target.sum((2, 3)).clamp(min=3 * (cells / 32) ** 2)[..., None]
        terms["places"] = -((shares * predicted.logits.flatten(2).log_softmax(2)).sum(2) * labelled).mean(1)
        parts = functional.cross_entropy(predicted.parts, batch["parts"].long(), ignore_index=-1, reduction="none")
        terms["parts"] = parts.mean((1, 2))
    return terms
