"""Training batches from a user's labelled photos."""

import hashlib
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from camenv import LIMBS, InputError
from camenv.body.skeleton import limbs_from_hips, mirror_indices
from camenv.io.photo_labels import read_photo_labels
from camenv.render.solids import PART_COUNT
from recipes.labelled import Example, load_example
from recipes.training.data import HELD_OUT_SHARE
from zoo.to_abstract import crops
from zoo.to_abstract.network import JOINTS, STRIDE
from zoo.to_abstract.occlusion import mirrored

_TWINS = mirror_indices(JOINTS)


class Photos:
    """A twentieth of the photos are held out, with everybody in them."""

    def __init__(self, files: Sequence[str]) -> None:
        people = [person for file in files for person in read_photo_labels(file)]
        photos = sorted(dict.fromkeys(x.path for x in people), key=lambda path: zlib.crc32(path.name.encode()))
        if len(photos) < 2:
            raise InputError(f"{files[0]}: labels one photo; training needs at least two, as one is held out")
        out = set(photos[: max(1, round(HELD_OUT_SHARE * len(photos)))])
        self.train, self.held_out = ([x for x in people if (x.path in out) == side] for side in (False, True))
        self.name, solid = ", ".join(Path(file).name for file in files), sum(x.joints is not None for x in self.train)
        self.description = f"{self.name}: {len(self.train):,} people in photos, {solid:,} of them with 3D labels"
        self.fingerprint = hashlib.sha256(b"".join(x.keypoints.tobytes() for x in people)).hexdigest()[:16]

    def draw(self, seeds: Sequence[tuple], size: int, loose: float) -> dict[str, np.ndarray]:
        rngs = map(np.random.default_rng, seeds)
        samples = [_crop(load_example(self.train[rng.integers(len(self.train))]), rng, size, loose) for rng in rngs]
        return {key: np.stack([sample[key] for sample in samples]) for key in samples[0]}


def _crop(example: Example, rng: np.random.Generator, size: int, loose_share: float) -> dict[str, np.ndarray]:
    """Framed as rendered people are; and half the time mirrored."""
    loose, square = rng.random() < loose_share, crops.around_box(example.box)
    fill = np.exp(rng.uniform(*np.log((0.4, 1.4) if loose else (0.9, 1.1))))
    square[2] /= fill
    square[:2] += square[2] * (abs(1 - fill) / 2 + 0.03) * rng.uniform(-1, 1, 2)
    angle, solid = rng.normal() * (0.3 if loose else 0.1), example.limbs is not None
    image = crops.Pyramid(example.photo).cut(square, size, angle) * rng.uniform(0.9, 1.1, 3) * rng.uniform(0.7, 1.2)
    keypoints = crops.into_crop(example.keypoints, square, size, angle)
    depths = np.zeros(len(LIMBS)) if example.limbs is None else limbs_from_hips(example.limbs, LIMBS)[:, 2]
    occlusion = np.zeros((PART_COUNT, PART_COUNT)) if example.occlusion is None else example.occlusion
    if rng.random() < 0.5:
        image, keypoints = image[:, ::-1], [size - 1, 0] + keypoints[_TWINS] * [-1, 1]
        depths, occlusion = depths[_TWINS[: len(LIMBS)]], mirrored(occlusion)
    labels = {"keypoints": np.nan_to_num(keypoints), "labelled": np.isfinite(keypoints[:, 0]), "solid": solid}
    labels |= {"depths": depths, "occlusion": occlusion}
    return {
        "images": image.clip(0, 255).astype(np.uint8),
        "parts": np.full((size // STRIDE,) * 2, -1, np.int8),
        **{key: np.asarray(value, np.float32) for key, value in labels.items()},
    }
