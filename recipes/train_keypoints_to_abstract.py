"""camenv train keypoints-to-abstract --motions cmu-train --steps 4000 --out run

The occlusion matrix, and the keypoints' errors, from a simulated detector's keypoints, in every layout.
"""

from typing import Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

import camenv
from camenv import LAYOUTS, LIMBS, DetectorNoise
from camenv.body.skeleton import limbs_from_hips
from recipes.evaluation.stage_one import measure_keypoint_reader
from recipes.training.data import TrainingData
from recipes.training.ranks import Ranks
from recipes.training.task import Settings, Task
from zoo.record import Measurement
from zoo.to_abstract.from_keypoints import JOINTS, KeypointsToAbstract, KeypointsToAbstractConfig
from zoo.to_abstract.occlusion import normalise

_SUBSETS = np.array([[name in layout for name in JOINTS] for layout in LAYOUTS.values()])


class KeypointsToAbstractSettings(Settings):
    PRESETS = {"tiny": {"network": {"width": 32, "layers": 1}, "batch": 64, "checks": 1}}  # noqa: RUF012
    preset: Literal["tiny", "cpu"] = "cpu"
    network: KeypointsToAbstractConfig = KeypointsToAbstractConfig()
    batch: int = Field(1024, ge=1)


class KeypointsToAbstractTask(Task):
    name, Options, cycle = "keypoints-to-abstract", KeypointsToAbstractSettings, 3
    settings: KeypointsToAbstractSettings
    model: KeypointsToAbstract

    def __init__(self, settings: KeypointsToAbstractSettings, data: TrainingData) -> None:
        self.settings, self.data, self.model = settings, data, KeypointsToAbstract(settings.network)
        self._envs = [
            camenv.make(
                views=1, observe=("keypoints", "occlusion"), motions=data.train, skeleton=JOINTS, rig=rig, noise=noise
            )
            for rig, noise in (("wide", DetectorNoise()), ("wide", DetectorNoise(0.5)), ("dome", DetectorNoise()))
        ]
        for env in self._envs:
            env.reset(seed=settings.seed)

    def batch(self, step: int, ranks: Ranks) -> dict[str, np.ndarray]:
        size, rng = self.settings.batch, np.random.default_rng([self.settings.seed, step])
        obs, truth = self._envs[step % self.cycle].sample(size, start=step * size, share=ranks.share_of(size))
        drawn = _SUBSETS[rng.integers(len(_SUBSETS), size=size)], rng.random((size, 1)), rng.normal(0, 0.15, (size, 1))
        given, luck, roll = (x[ranks.rank :: ranks.count] for x in drawn)
        # Detectors' confidences mean different things, and some give none.
        confidence = obs["confidence"][:, 0, 0]
        confidence = (confidence > 0) * given * confidence ** (1.5 * luck - 0.3).clip(0)
        turn = np.stack([np.cos(roll), np.sin(roll), -np.sin(roll), np.cos(roll)], 1).reshape(-1, 2, 2)
        keypoints, true = (x["keypoints"][:, 0, 0] @ turn for x in (obs, truth))
        arrays = {"keypoints": keypoints, "confidence": confidence, "shifts": (true - keypoints)[:, : len(LIMBS)]}
        arrays |= occlusion_targets(obs, truth, truth["R"][:, 0])
        return {key: value.astype(np.float32) for key, value in arrays.items()}

    def losses(self, forward: nn.Module, batch: dict[str, Tensor], ranks: Ranks) -> dict[str, Tensor]:
        logits, depths, shifts = forward(batch["keypoints"], batch["confidence"])
        terms, spread = occlusion_losses(logits, depths, batch), normalise(batch["keypoints"], batch["confidence"])[1]
        misses = ((shifts - batch["shifts"]) / spread).norm(dim=-1).clamp(max=2)
        terms["shifts"] = (misses * (batch["confidence"][:, : len(LIMBS)] > 0)).mean(1)
        terms["loss"] = terms["occlusion"] + terms["depth"] + 2 * terms["shifts"]
        return {key: ranks.gather(value).mean() for key, value in terms.items()}

    def validate(self, final: bool) -> list[Measurement]:
        count = self.settings.checks * (64 if final else 16)
        return measure_keypoint_reader(self.model, self.data.held_out, self.data.held_out_name, count)


def occlusion_targets(obs: dict, truth: dict, R: np.ndarray) -> dict[str, np.ndarray]:
    """For single views of a skeleton that starts with the limb joints."""
    limbs = limbs_from_hips(truth["joints"][:, 0, : len(LIMBS)], LIMBS)
    return {"occlusion": obs["occlusion"][:, 0, 0], "depths": (limbs @ R[:, 2, :, None])[..., 0]}


def occlusion_losses(logits: Tensor, depths: Tensor | None, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """Each [N]."""
    entropy = functional.binary_cross_entropy_with_logits(logits, batch["occlusion"], reduction="none").mean((1, 2))
    return {"occlusion": entropy} | ({} if depths is None else {"depth": torch.abs(depths - batch["depths"]).mean(1)})
