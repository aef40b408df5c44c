"""A labelled photo as the image models see it: its pixels, and its labels under their joint names."""

from typing import NamedTuple

import numpy as np
from PIL import Image

import camenv
from camenv import LIMBS, Cameras, InputError
from camenv.body.skeleton import indices
from camenv.io.photo_labels import LabelledPhoto
from camenv.io.photos import as_photo
from zoo.to_abstract.network import JOINTS

_AT_ORIGIN = Cameras(np.eye(3)[None], np.zeros((1, 5)), np.eye(3)[None], np.zeros((1, 3)), np.ones((1, 2)))


class Example(NamedTuple):
    photo: Image.Image
    keypoints: np.ndarray  # [17, 2] in the order of `JOINTS`; NaN where there is no label
    box: np.ndarray  # [2, 2]
    limbs: np.ndarray | None  # [12, 3], in the camera's axes
    occlusion: np.ndarray | None  # [9, 9]


def load_example(person: LabelledPhoto) -> Example:
    """Labels follow a photo that has been resized since."""
    photo = as_photo(person.path)
    zoom = photo.size / person.image_size.clip(1)
    if abs(zoom[0] / zoom[1] - 1) > 0.02:
        raise InputError(
            f"{person.path}: is {photo.width}x{photo.height} when upright, but was labelled as "
            f"{person.image_size[0]:.0f}x{person.image_size[1]:.0f}; save it as it was labelled"
        )
    by_name = dict(zip(person.names, person.keypoints * zoom))
    keypoints = np.array([by_name.get(name, (np.nan, np.nan)) for name in JOINTS])
    if person.joints is None:
        return Example(photo, keypoints, person.box * zoom, None, None)
    limbs = person.joints[indices(person.names, LIMBS)]
    occlusion = camenv.occlusion_matrix([limbs], _AT_ORIGIN, joints=LIMBS)[0, 0]
    return Example(photo, keypoints, person.box * zoom, limbs, occlusion)
