"""riglift's learned parts: a sketch of the pose that needs no cameras, and the refiner that uses them."""

from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from zoo.poseirm.network import PoseIRMConfig, PoseIRMNetwork, fill_gaps
from zoo.record import Config
from zoo.riglift.guess import guess_joints
from zoo.riglift.refiner import Refiner

Width = Annotated[int, Field(ge=4, le=4096, multiple_of=4)]
Layers = Annotated[int, Field(ge=1, le=32)]


class RigLiftConfig(Config):
    sketch: PoseIRMConfig = PoseIRMConfig()
    rounds: tuple[tuple[Width, Layers], ...] = Field(((96, 2), (224, 5)), min_length=1, max_length=8)


class RigLiftNetwork(nn.Module):
    def __init__(self, config: RigLiftConfig) -> None:
        super().__init__()
        self.sketch, self.refiner = PoseIRMNetwork(config.sketch).requires_grad_(False), Refiner(config.rounds)


def first_guess(
    poses: np.ndarray, R: np.ndarray, centres: np.ndarray, rays: np.ndarray, confidence: np.ndarray, clips: int = 1
) -> Tensor:
    """`guess_joints` as world joints [clips, T, J, 3]. Where no view placed the pelvis, it is interpolated."""
    arrays = (np.ascontiguousarray(x, np.float32) for x in (poses, R, centres, rays, confidence))
    pose, pelvis, found = (torch.from_numpy(x).unflatten(0, (clips, -1)) for x in guess_joints(*arrays))
    return pose + fill_gaps(pelvis, found)[:, :, None]
