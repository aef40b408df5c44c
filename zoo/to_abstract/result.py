"""What Stage 1 gives."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from camenv import InputError, flat_image
from camenv.body.skeleton import indices
from camenv.render.solids import LIMB_PARTS, TORSO_CORNERS

SIZE = 256
_ENDS = [joint for limb in LIMB_PARTS.values() for joint in limb[:2]]


@dataclass(frozen=True, eq=False)
class AbstractResult:
    keypoints: np.ndarray  # [N, J, 2], in the pixels of each photo
    confidence: np.ndarray  # [N, J]: 0 for a joint that is out of frame, and for all if nobody was found
    names: list[str]
    occlusion: np.ndarray  # [N, 9, 9]: the chance that the row's part hides the column's

    @cached_property
    def images(self) -> np.ndarray:
        """Flat abstract images [N, 256, 256, 3], for `abstract-pose`. One with no whole part to draw is black."""
        images = np.zeros((len(self.keypoints), SIZE, SIZE, 3), np.uint8)
        for image, points, scores, hides in zip(images, self.keypoints, self.confidence, self.occlusion):
            with suppress(InputError):
                image[:] = flat_image(points, hides, joints=self.names, confidence=scores, size=SIZE)
        return images

    @cached_property
    def has_figure(self) -> np.ndarray:
        """[N]: whether an image has enough of a person to read a pose from, which is any five of the nine parts."""
        found = self.confidence > 0
        limbs = found[:, indices(self.names, _ENDS)].reshape(len(found), -1, 2).all(2).sum(1)
        return limbs + found[:, indices(self.names, TORSO_CORNERS)].all(1) >= 5
