"""`keypoints-to-abstract`: the occlusion matrix, and so an abstract image, from any detector's keypoints."""

from collections.abc import Sequence
from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn

from camenv import LIMBS, InputError
from camenv.body.skeleton import indices, joint_names, mirror_indices, plain_name, select_joints
from camenv.errors import shaped
from camenv.geometry.triangulation import clean_detections
from zoo.card import PATENT, Card
from zoo.lifting.checks import as_shares
from zoo.model import Model
from zoo.record import Config
from zoo.to_abstract.occlusion import OcclusionNetwork, mirrored, normalise
from zoo.to_abstract.result import AbstractResult

# Beyond the limbs, these show which way the head and the feet point.
JOINTS = (
    *LIMBS,
    "nose",
    *(f"{side}_{x}" for x in ("ear", "heel", "big_toe", "foot_index") for side in ("left", "right")),
)
_TWINS = mirror_indices(JOINTS).tolist()


class KeypointsToAbstractConfig(Config):
    width: int = Field(192, ge=8, le=4096)
    layers: int = Field(4, ge=1, le=32)


class KeypointsToAbstract(Model):
    family, config_type = "keypoints-to-abstract", KeypointsToAbstractConfig
    config: KeypointsToAbstractConfig
    card = Card(
        "Tells from one view's 2D keypoints which body parts hide which, and draws the flat abstract image of Manzur "
        "and Hayes' method, which `abstract-pose` reads. Trained on a simulated detector in camenv's PoseRoom-v0.",
        'result = model.predict(keypoints, confidence, joints="coco17")  # [N, J, 2] and [N, J]\n'
        "result.occlusion, result.images",
        "The wide rig's cameras and a simulated detector. `occlusion_f1_percent` is over the matrix's entries. "
        "`p_mpjpe_mm` is the error of `abstract-pose` on the images, after Procrustes alignment of the 12 limb joints.",
        "- It sees no pixels, so where the keypoints allow two poses, it gives the more usual one.\n" + PATENT,
    )

    def __init__(self, config: KeypointsToAbstractConfig | None = None) -> None:
        super().__init__(config or KeypointsToAbstractConfig())
        self.network = OcclusionNetwork(JOINTS, self.config.width, self.config.layers, 2 * len(LIMBS))

    def forward(self, keypoints: Tensor, confidence: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The matrix's logits, the limb joints' depths [N, 12], and the shifts [N, 12, 2] that mend them."""
        logits, rest = self.network(keypoints, confidence)
        shifts = 0.5 * rest[:, len(LIMBS) :].unflatten(1, (-1, 2)) * normalise(keypoints, confidence)[1]
        return logits, rest[:, : len(LIMBS)], shifts

    def pose_heads(self) -> list[nn.Module]:
        return [self.network.head]

    @torch.inference_mode()
    def predict(self, keypoints: Any, confidence: Any = None, *, joints: str | Sequence[str]) -> AbstractResult:
        """Keypoints [N, J, 2] in pixels, of one person in each of N views. `joints` is a layout or a list of names.

        The result's limb keypoints are moved towards a likely body, as a detector's errors mislead `abstract-pose`.
        """
        names = joint_names(joints) if isinstance(joints, str) else tuple(map(plain_name, joints))
        if missing := [name for name in LIMBS if name not in names]:
            raise InputError(f"an abstract image needs the 12 limb joints, and these lack {', '.join(missing)}")
        pixels = shaped("keypoints", keypoints, "N", len(names), 2, finite=False)[:, None]
        given = (
            None if confidence is None else shaped("confidence", confidence, *pixels.shape[::2], finite=False)[:, None]
        )
        pixels, scores = clean_detections(pixels, given)
        scores = as_shares(scores).clip(0, 1)
        inputs = (torch.from_numpy(select_joints(x, names, JOINTS)[:, 0]).to(self.device) for x in (pixels, scores))
        parts = [self._both_ways(*some) for some in zip(*(x.split(1024) for x in inputs))]
        (occlusion, shifts), limbs = (torch.cat(part).cpu().numpy() for part in zip(*parts)), indices(names, LIMBS)
        pixels[:, 0, limbs] += shifts * (scores[:, 0, limbs, None] > 0)
        return AbstractResult(pixels[:, 0], scores[:, 0], list(names), occlusion)

    def _both_ways(self, keypoints: Tensor, confidence: Tensor) -> tuple[Tensor, Tensor]:
        """The mean of the answers for the keypoints and for their mirror image."""
        flip, (logits, _, shifts) = keypoints.new_tensor([-1, 1]), self(keypoints, confidence)
        other_logits, _, other_shifts = self(keypoints[:, _TWINS] * flip, confidence[:, _TWINS])
        occlusion = (logits.sigmoid() + mirrored(other_logits).sigmoid()) / 2
        return occlusion, (shifts + other_shifts[:, _TWINS[: len(LIMBS)]] * flip) / 2
