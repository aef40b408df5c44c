"""`poseirm`: the network, run over a clip and read out into a world."""

import numpy as np
import torch

from camenv import Cameras, InputError
from zoo.card import Card
from zoo.lifting.lifter import LIFT_EXAMPLE, LIFT_METRICS, Footage, Lifter, LiftResult
from zoo.lifting.placement import finish, locate, measured_size
from zoo.lifting.size import stature
from zoo.poseirm.merge import merge_views, view_trust
from zoo.poseirm.network import JOINTS, PoseIRMConfig, PoseIRMNetwork, Prediction, describe
from zoo.poseirm.reading import read_clip, uncalibrated


class PoseIRM(Lifter):
    family, config_type = "poseirm", PoseIRMConfig
    config: PoseIRMConfig
    card = Card(
        "Lifts one person's 2D keypoints from 1 to 32 uncalibrated cameras to 3D. An independent implementation of "
        "*PoseIRM* (Cai, Zhang, Wu and Jin, CVPR 2024), trained in camenv's PoseRoom-v0.",
        LIFT_EXAMPLE,
        LIFT_METRICS,
        "- The cameras must be synchronised and stand still.\n"
        "- Without `height=` or `cameras=`, the scale is an average adult's.\n"
        "- Focal lengths and distortion are the network's guesses, not a calibration.\n"
        "- It has not been validated for clinical use, or on children.",
    )

    def __init__(self, config: PoseIRMConfig | None = None) -> None:
        super().__init__(config or PoseIRMConfig())
        self.network = PoseIRMNetwork(self.config)

    def forward(self, keypoints: torch.Tensor, confidence: torch.Tensor, image_size: torch.Tensor) -> Prediction:
        """Windows of `config.frames` frames of h36m17 keypoints [B, T, V, 17, 2], as `env.sample` gives them."""
        return self.network(*describe(keypoints, confidence, image_size))

    def pose_heads(self) -> list[torch.nn.Module]:
        return [self.network.pose_head]

    def _lift(self, footage: Footage) -> LiftResult:
        rows, (keypoints, confidence) = footage.rows, footage.select(JOINTS)
        if rows is not None and len(rows) > 1:
            raise InputError("poseirm takes cameras that stand still; use riglift for cameras that move")
        reading = read_clip(self.network, keypoints, confidence, footage, overlap=2 / 3)
        trust = view_trust(confidence)
        if rows is None:
            merged, cameras = uncalibrated(reading, trust, footage.image_size)
            merged = merged * footage.height / stature(merged, JOINTS)
        else:
            cameras = Cameras.from_rows(rows[0])
            merged = merge_views(reading.poses, trust, cameras.R)[0]
            merged = merged * measured_size(footage, rows, merged, JOINTS)
        path, centres = locate(
            merged, cameras.rays(keypoints), confidence, cameras.centres, footage.fps, rows is not None
        )
        up = np.einsum("vij,vi,v->j", cameras.R, reading.up, trust.sum((0, 2)))
        return finish(footage, merged + path[:, None], JOINTS, cameras.moved_to(centres).rows()[None], up)
