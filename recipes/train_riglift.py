"""camenv train riglift --motions cmu-train --minutes 10 --out run

Trains riglift's refiner on the first guesses of a trained `poseirm`, which becomes the model's sketch.
"""

from typing import Literal

import numpy as np
import torch
from pydantic import Field
from scipy.spatial.transform import Rotation
from torch import Tensor, nn

import zoo
from camenv import LIMBS
from camenv.body.skeleton import indices
from camenv.geometry.cameras import arrays_to_rows, rays_rows, rows_to_centres
from recipes.training.data import TrainingData
from recipes.training.lifter_batches import LifterBatches, LifterSettings, LifterTask
from recipes.training.ranks import Ranks
from recipes.training.task import variance_penalty
from zoo.lifting.size import body_size
from zoo.poseirm.network import JOINTS, describe
from zoo.riglift.model import RigLift
from zoo.riglift.network import RigLiftConfig, first_guess

_JOINT_WEIGHTS = np.array([1.0 if name in LIMBS else 0.3 for name in JOINTS], np.float32)
_JOINT_WEIGHTS /= _JOINT_WEIGHTS.sum()
_HIPS = indices(JOINTS, ("left_hip", "right_hip")).tolist()
_TILT, _SIZE_ERROR = np.radians(2.5), 0.02  # How wrong a calibration's idea of up, and of the body's size, can be.


class RigLiftSettings(LifterSettings):
    PRESETS = {  # noqa: RUF012
        "tiny": {"network": {"rounds": [[16, 1], [16, 1]]}, "batch": 8, "settings": 4, "checks": 1},
        "large": {"network": {"rounds": [[256, 4], [256, 4], [384, 10]]}, "batch": 512, "settings": 256},
    }
    preset: Literal["tiny", "cpu", "large"] = "cpu"
    network: RigLiftConfig = RigLiftConfig()
    sketch: str = Field("poseirm", description="the trained poseirm to build on")
    batch: int = Field(32, ge=1)
    settings: int = Field(32, ge=1)


class RigLiftTask(LifterTask):
    name, Options = "riglift", RigLiftSettings
    settings: RigLiftSettings
    model: RigLift

    def __init__(self, settings: RigLiftSettings, data: TrainingData) -> None:
        sketch = None if settings.start else zoo.load_as(settings.sketch, zoo.PoseIRM)  # `start` brings its own.
        config = settings.network.model_copy(update={"sketch": sketch.config} if sketch else {})
        self.settings, self.data, self.model = settings.model_copy(update={"network": config}), data, RigLift(config)
        self._batches = LifterBatches(data, settings, 2 * config.sketch.frames)
        if sketch:
            self.model.network.sketch.load_state_dict(sketch.network.state_dict())
            self.model.record = sketch.record

    def batch(self, step: int, ranks: Ranks) -> dict[str, np.ndarray]:
        """Scenes in a world that is a little off level, and scaled to a body of about average size."""
        drawn, rng = self._batches(step, ranks), np.random.default_rng([self.settings.seed, step, 1])
        errors = rng.standard_normal((self.settings.settings, self.settings.batch // self.settings.settings, 3))
        errors = errors[ranks.rank :: ranks.count].reshape(-1, 3)
        tilt = Rotation.from_rotvec(errors * [_TILT, _TILT, 0]).as_matrix()
        size = (body_size(drawn["joints"]) * np.exp(_SIZE_ERROR * errors[:, 2]))[:, None, None]
        R = drawn["R"] @ tilt.mT[:, None]
        rows = arrays_to_rows(drawn["K"], drawn["distortion"], R, drawn["t"] / size, drawn["image_size"])
        rays = np.stack([rays_rows(own[None], pixels) for own, pixels in zip(rows, drawn["keypoints"])])
        geometry = {
            "R": R,
            "centres": rows_to_centres(rows),
            "up": tilt[..., 2],
            "joints": drawn["joints"] @ (tilt.mT / size)[:, None],
        }
        kept = {key: drawn[key] for key in ("keypoints", "confidence", "image_size", "kept")}
        return kept | {key: value.astype(np.float32) for key, value in geometry.items()} | {"rays": rays}

    @torch.no_grad()
    def _guess(self, batch: dict[str, Tensor]) -> Tensor:
        clips, frames = batch["kept"].shape
        keypoints, confidence = (batch[key].unflatten(1, (2, -1)).flatten(0, 1) for key in ("keypoints", "confidence"))
        sizes = batch["image_size"].repeat_interleave(2, 0)
        poses = self.model.network.sketch(*describe(keypoints, confidence, sizes)).poses
        cameras = (batch[key].repeat_interleave(frames, 0) for key in ("R", "centres"))
        arrays = poses.flatten(0, 1), *cameras, batch["rays"].flatten(0, 1), batch["confidence"].flatten(0, 1)
        return first_guess(*(x.float().cpu().numpy() for x in arrays), clips=clips).to(poses.device)  # type: ignore

    def losses(self, forward: nn.Module, batch: dict[str, Tensor], ranks: Ranks) -> dict[str, Tensor]:
        rounds = forward(self._guess(batch), batch["centres"][:, None], batch["rays"], batch["confidence"])
        truth, kept = batch["joints"].movedim(-1, 0), batch["kept"] / batch["kept"].sum(1, keepdim=True)
        weights, terms = kept[..., None] * kept.new_tensor(_JOINT_WEIGHTS), []

        def mean(values: Tensor) -> Tensor:
            return (values * weights).sum((1, 2))

        for found in rounds:
            gaps = found.joints - truth
            world, pose = (
                (x.square().sum(0) + 1e-8).sqrt() for x in (gaps, gaps - gaps[..., _HIPS].mean(-1, keepdim=True))
            )
            # The root lets easy scenes count as much as hard ones, where no millimetre is to be won.
            fit = 2 * (0.03 * (mean(pose) + 0.03 * mean((world / 0.1).log1p()))).sqrt()
            excess = (world.detach() + 1e-3).log() - found.radius.log()
            up = ((found.up - batch["up"].T[..., None])[:2].square().sum(0) + 1e-6).sqrt()
            extras = 0.01 * mean(torch.maximum(0.9 * excess, -0.1 * excess)) + 0.1 * (up * kept).sum(1)
            terms.append(torch.stack([fit, extras, mean(pose).detach()], 1))
        each = self.settings.batch // self.settings.settings
        found = ranks.gather(torch.stack(terms, 1).unflatten(0, (-1, each)).mean(1))  # [settings, rounds, 3]
        penalty = variance_penalty(found[:, -1, :1], self.settings.compare)
        return {
            "loss": found[..., :2].sum(-1).mean() + self.settings.irm * penalty,
            "pose": found[:, -1, 2].mean(),
            "penalty": penalty,
        }
