"""`image-to-abstract`: keypoints, an occlusion matrix and a flat abstract image from a photo."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from camenv import LIMBS, InputError
from camenv.body.skeleton import mirror_indices
from camenv.errors import shaped
from camenv.io.photos import as_photo
from zoo.card import PATENT, Card
from zoo.model import Model
from zoo.to_abstract import crops
from zoo.to_abstract.network import JOINTS, ImageToAbstractConfig, PaperNetwork, Prediction, SmallNetwork, find_peaks
from zoo.to_abstract.occlusion import mirrored
from zoo.to_abstract.result import AbstractResult

_TWINS = mirror_indices(JOINTS).tolist()
_LEVELS, _CANDIDATES, _AT_ONCE = 3, 2, 16
_SURE, _SOMEBODY, _SEEN = 0.5, 0.25, 0.02  # Peak heights: a mean that ends the search; the least mean; the least.


class _Sighting(NamedTuple):
    keypoints: np.ndarray
    confidence: np.ndarray
    occlusion: np.ndarray

    @property
    def score(self) -> float:
        return float(self.confidence[: len(LIMBS)].mean())

    @property
    def square(self) -> np.ndarray:
        return crops.around(self.keypoints[self.confidence >= 0.15 * self.confidence.max()])


class ImageToAbstract(Model):
    family, config_type = "image-to-abstract", ImageToAbstractConfig
    config: ImageToAbstractConfig
    card = Card(
        "Finds one person's keypoints in a photo, and which body parts hide which, and draws the flat abstract image "
        "that `abstract-pose` reads. An independent implementation of Stage 1 of Manzur and Hayes' method.",
        "result = model.predict(photo)  # a file, a Pillow image, a uint8 array, or a list of them\n"
        "result.keypoints, result.names, result.occlusion, result.images",
        "`pck_percent` is the share of the 12 limb joints that are within a fifth of the torso's length in the image, "
        "hidden ones included. `occlusion_f1_percent` is over the matrix's entries. `p_mpjpe_mm` is the error of "
        "`abstract-pose` on the abstract images, after Procrustes alignment, over the `drawn_percent` that had a "
        "figure. The network route is this model; the detector route, for comparison, is MediaPipe and "
        "`keypoints-to-abstract`. These are not the paper's tests.",
        "- Weights that were trained on rendered people, from an ImageNet backbone, do far worse on real photos than a "
        "detector does.\n"
        "- It finds one person, who should be whole and at least a tenth as tall as the photo's longer side.\n"
        + PATENT,
    )

    def __init__(self, config: ImageToAbstractConfig | None = None) -> None:
        super().__init__(config or ImageToAbstractConfig())
        self.network = (PaperNetwork if self.config.backbone == "hrnet" else SmallNetwork)(self.config)

    def forward(self, images: Tensor) -> Prediction:
        """Crops, as uint8 [N, S, S, 3]."""
        return self.network(images)

    def pose_heads(self) -> list[nn.Module]:
        return self.network.pose_heads()

    def predict(self, photos: Any, *, boxes: Any = None) -> AbstractResult:
        """Read one photo, a batch [N, H, W, 3] or a list. The result always has an N axis.

        The person is searched for, unless `boxes` [N, 4] gives the left, top, right and bottom of each.
        """
        listed = photos if isinstance(photos, list | tuple) or getattr(photos, "ndim", 0) == 4 else [photos]
        if not len(listed):
            raise InputError("the list of photos is empty")
        corners = [None] * len(listed) if boxes is None else shaped("boxes", boxes, len(listed), 4).reshape(-1, 2, 2)
        found = [self._find(crops.Pyramid(as_photo(photo)), box) for photo, box in zip(listed, corners)]
        keypoints, confidence, occlusion = (np.stack(part).astype(np.float32) for part in zip(*found))
        return AbstractResult(keypoints, confidence, list(JOINTS), occlusion)

    def _find(self, photo: crops.Pyramid, box: np.ndarray | None) -> _Sighting:
        if box is None:
            square = self._search(photo)
        elif (box[1] > box[0]).all() and np.abs(box).max() < 4 * max(photo.size):
            square = self._read(photo, [crops.around_box(box)])[0].square
        else:
            raise InputError(f"{box.ravel().tolist()} is not a left, top, right and bottom in the photo's pixels")
        best = self._read(photo, [square], both_ways=True)[0]
        inside = ((best.keypoints > -0.5) & (best.keypoints < np.subtract(photo.size, 0.5))).all(1)
        somebody = box is not None or best.score >= _SOMEBODY
        return best._replace(confidence=best.confidence * (inside & (best.confidence >= _SEEN) & somebody))

    def _search(self, photo: crops.Pyramid) -> np.ndarray:
        """Look at ever smaller tiles, and more closely at the best of them, until somebody is clearly seen."""
        closer: list[_Sighting] = []
        for level in range(_LEVELS):
            glances = sorted(self._read(photo, crops.tiles(*photo.size, level)), key=lambda x: -x.score)
            closer += self._read(photo, [glance.square for glance in glances[:_CANDIDATES]])
            if (best := max(sighting.score for sighting in closer)) >= _SURE:
                break
        people = [sighting for sighting in closer if sighting.score >= min(best, max(_SOMEBODY, best / 2))]
        return max(people, key=lambda sighting: sighting.score * sighting.square[2]).square

    @torch.inference_mode()
    def _read(self, photo: crops.Pyramid, squares: Sequence | np.ndarray, both_ways: bool = False) -> list[_Sighting]:
        size, found = self.config.size, list[_Sighting]()
        for first in range(0, len(squares), _AT_ONCE):
            some = np.array(squares[first : first + _AT_ONCE])
            images = torch.from_numpy(np.stack([photo.cut(square, size) for square in some])).to(self.device)
            heatmaps, logits = self(torch.cat([images, images.flip(2)]) if both_ways else images)[:2]
            occlusion, count = logits.sigmoid(), len(some)
            if both_ways:
                heatmaps = (heatmaps[:count] + heatmaps[count:, _TWINS].flip(3)) / 2
                occlusion = (occlusion[:count] + mirrored(occlusion[count:])) / 2
            points, heights, hides = (x.cpu().numpy() for x in (*find_peaks(heatmaps), occlusion))
            found += map(_Sighting, crops.out_of_crops(points, some, size), heights, hides)
        return found
