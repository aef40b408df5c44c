"""`abstract-pose`: a viewpoint and a 3D pose from one abstract image."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from camenv.errors import InputError, shaped
from camenv.render import codes
from zoo.abstract_pose import network, shapes
from zoo.abstract_pose.labels import as_images, in_mirror, to_labels
from zoo.abstract_pose.network import AbstractPoseConfig, PartsNetwork
from zoo.abstract_pose.paper import PaperNetworks
from zoo.card import PATENT, Card
from zoo.model import Model

_PEAK = 0.2  # An L2-trained heatmap has a noisy floor, so what is below this share of its peak is ignored.


@dataclass(frozen=True, eq=False)
class PoseResult:
    joints: np.ndarray  # [N, 14, 3], metres from the pelvis, in the image's camera axes
    names: list[str]
    joints_subject: np.ndarray  # The same in the subject's axes: x forward, y left, z up.
    viewpoint: np.ndarray  # [N, 2]: azimuth and elevation
    bone_heatmaps: np.ndarray | None = None  # [N, 13, 128, 128]
    viewpoint_heatmap: np.ndarray | None = None  # [N, 64, 64]


class AbstractPose(Model):
    family, config_type = "abstract-pose", AbstractPoseConfig
    config: AbstractPoseConfig
    card = Card(
        "Reads a viewpoint and a 3D pose from an abstract image: nine coloured body parts on black. An independent "
        "implementation of Stage 2 of Manzur and Hayes' abstract-image method, trained in camenv's PoseRoom-v0.",
        "result = model.predict(images)  # uint8 [N, H, W, 3]\nresult.joints, result.names, result.viewpoint",
        "Images from the dome's cameras, without noise. `mpjpe_mm` is the pelvis-relative error of the 12 limb joints "
        "in the image's camera axes, after one scale for each image and no rotation. `viewpoint_deg` is the mean angle "
        "to the true viewpoint. These are not the tests that the paper reports.",
        "- It reads abstract images in camenv's colours, and not photos.\n"
        "- An image does not show size, so the result is an average adult's.\n"
        "- It was trained on level cameras from 0° to 68° above the floor.\n" + PATENT,
    )

    def __init__(self, config: AbstractPoseConfig | None = None) -> None:
        super().__init__(config or AbstractPoseConfig())
        self.reads_pixels = self.config.backbone == "hrnet"
        self.network = PaperNetworks(self.config.width) if self.reads_pixels else PartsNetwork(self.config)

    def prepare(self, labels: np.ndarray) -> np.ndarray:
        """What `forward` takes, from label maps [N, S, S]."""
        return labels if self.reads_pixels else shapes.describe(labels)

    def forward(self, prepared: torch.Tensor) -> Any:
        return self.network(prepared)

    def pose_heads(self) -> list[torch.nn.Module]:
        return self.network.pose_heads()

    def predict(self, images: Any, *, heatmaps: bool = False, lengths: Any = None) -> PoseResult:
        """Read one image [H, W, 3], a batch [N, H, W, 3] or a list, of any size. The result always has an N axis.

        Bone lengths are predicted, unless `lengths` is `"preset"` or 13 lengths in the order of `codes.BONES`.
        """
        if isinstance(lengths, str) and lengths != "preset":
            raise InputError(f"unknown lengths {lengths!r}; give None, 'preset', or 13 lengths in metres")
        if lengths is not None:
            lengths = codes.PRESET_LENGTHS if isinstance(lengths, str) else shaped("lengths", lengths, len(codes.BONES))
        listed, size = as_images(images), 2 * self.config.grid if self.reads_pixels else None
        batch, parts = 8 if self.reads_pixels else 256, []
        for first in range(0, len(listed), batch):
            labels = [to_labels(image, i, size)[None] for i, image in enumerate(listed[first : first + batch], first)]
            prepared = np.concatenate([self.prepare(x) for x in labels])
            # The figure in a mirror is as likely, and the network errs differently on it.
            mirrored = None if self.reads_pixels else np.concatenate([self.prepare(in_mirror(x)) for x in labels])
            parts.append(vars(self.infer(prepared, heatmaps, lengths, mirrored)))
        arrays = {
            key: np.concatenate([part[key] for part in parts])
            for key, value in parts[0].items()
            if isinstance(value, np.ndarray)
        }
        return PoseResult(**{**parts[0], **arrays})

    def plot(self, image: Any) -> Any:
        """A matplotlib figure of one image, both kinds of heatmap, and the reconstruction."""
        from zoo.abstract_pose.plot import plot_prediction  # matplotlib is slow to import.

        if len(images := as_images(image)) != 1:
            raise InputError(f"plot takes one image, not {len(images)}")
        return plot_prediction(images[0], self.predict(images[0], heatmaps=True))

    def infer(
        self,
        prepared: np.ndarray,
        heatmaps: bool = False,
        lengths: np.ndarray | None = None,
        mirrored: np.ndarray | None = None,
    ) -> PoseResult:
        """`predict`, from what `prepare` gives."""
        bones, viewpoint, predicted, *maps = self._read(prepared, heatmaps, mirrored)
        joints = (codes.BONE_SUMS @ (bones * (predicted if lengths is None else lengths)[..., None])).astype(np.float32)
        return PoseResult(joints, list(codes.JOINTS), codes.camera_to_subject(joints, viewpoint), viewpoint, *maps)

    @torch.inference_mode()
    def _read(self, prepared: np.ndarray, heatmaps: bool, mirrored: np.ndarray | None) -> list[np.ndarray]:
        """Unit bones, the viewpoint and bone lengths; then both kinds of heatmap if they are asked for."""
        output = self(torch.from_numpy(prepared).to(self.device))
        if mirrored is not None:
            output = network.with_mirrored(output, self(torch.from_numpy(mirrored).to(self.device)))
        if not self.reads_pixels:
            found = (
                *network.decode(output, self.config.wrap),
                output.lengths,
                *(network.heatmaps(output) if heatmaps else ()),
            )
            return [tensor.cpu().numpy() for tensor in found]
        maps = [tensor.cpu().numpy() for tensor in output]
        bones, viewpoint = (
            (x - x.max((-2, -1), keepdims=True) + (1 - _PEAK) * np.ptp(x, (-2, -1), keepdims=True) + 1e-9).clip(0)
            for x in maps
        )
        lengths = np.tile(codes.PRESET_LENGTHS, (len(prepared), 1))
        return [
            codes.heatmaps_to_bones(bones),
            codes.heatmap_to_viewpoint(viewpoint),
            lengths,
            *(maps if heatmaps else ()),
        ]
