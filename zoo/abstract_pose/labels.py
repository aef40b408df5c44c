"""Abstract images, as users have them, to the label maps that the networks read."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from scipy import ndimage

from camenv import PART_COLOURS, PARTS, InputError
from camenv.body.skeleton import mirror_indices
from camenv.kernels import kernel

PALETTE = np.vstack([np.zeros((1, 3), np.uint8), PART_COLOURS])
_TWINS = np.r_[0, 1 + mirror_indices(PARTS)].astype(np.uint8)
SIDES = (16, 8192)
_UNSURE, _TOLERANCE = 255, 60  # A pixel further than this from every colour belongs to no part for certain.
_MOST_UNSURE = 0.25  # More of such pixels than this, and the image is something else, such as a photo.

_GRID = np.indices((32, 32, 32)).transpose(1, 2, 3, 0) * (255 / 31)
_DISTANCES = np.linalg.norm(_GRID[..., None, :] - PALETTE, axis=-1)
_NEAREST = np.where(_DISTANCES.min(-1) < _TOLERANCE, _DISTANCES.argmin(-1), _UNSURE).astype(np.uint8)


@kernel
def in_mirror(labels: np.ndarray) -> np.ndarray:
    """Label maps [N, S, S] flipped, with left and right parts exchanged."""
    flipped = np.empty_like(labels)
    for n, y in np.ndindex(labels.shape[:2]):
        row = flipped[n, y, ::-1]
        for x in range(len(row)):
            row[x] = _TWINS[labels[n, y, x]]
    return flipped


def as_images(images: Any) -> Sequence[np.ndarray]:
    """One image or many, from NumPy, torch or Pillow, as uint8 arrays [H, W, 3 or 4]."""
    if isinstance(images, Image.Image):
        return [np.asarray(images.convert("RGBA"))]
    if isinstance(images, list | tuple) and images:
        return [image for item in images for image in as_images(item)]
    array = np.asarray(images.cpu() if isinstance(images, torch.Tensor) else images)
    if array.dtype != np.uint8 or array.ndim not in (3, 4) or array.shape[-1] not in (3, 4) or not array.size:
        raise InputError(f"images must be uint8 RGB, [H, W, 3] or [N, H, W, 3], not {array.dtype} {list(array.shape)}")
    return array[None] if array.ndim == 3 else array  # type: ignore[return-value]


def to_labels(image: np.ndarray, number: int, size: int | None) -> np.ndarray:
    """A square label map: `size` pixels a side, or if that is None, about the image's own size up to 256."""
    height, width = image.shape[:2]
    if min(height, width) < SIDES[0] or max(height, width) > SIDES[1]:
        raise InputError(f"image {number} is {width}x{height}; each side must be from {SIDES[0]} to {SIDES[1]} pixels")
    size, longer = size or min(256, -(-max(height, width) // 8) * 8), max(height, width)
    labels = np.zeros((size, size), np.uint8)
    step = 1.0 if size - 8 < longer <= size else longer / size
    unsure, figure, blended = _sample(np.ascontiguousarray(image), step, labels)
    if unsure > _MOST_UNSURE * height * width / step**2 or unsure > 2 * figure > 0:
        raise InputError(f"image {number} is not an abstract image: it must be camenv.PART_COLOURS on black")
    labels = _clean(labels) if blended else labels
    if np.count_nonzero(np.bincount(labels.ravel(), minlength=2)[1:]) < 2:
        raise InputError(f"image {number} has no figure in it: it needs at least two parts in camenv.PART_COLOURS")
    return labels


@kernel
def _sample(image: np.ndarray, step: float, labels: np.ndarray) -> tuple[int, int, bool]:
    """Label the pixel at each cell's centre. Returns how many are unsure, how many are parts, and if any is off."""
    height, width, channels = image.shape
    rows, columns, size = min(len(labels), round(height / step)), min(len(labels), round(width / step)), len(labels)
    unsure = figure = off = 0
    for row in range(rows):
        pixels, out = image[min(int((row + 0.5) * step), height - 1)], labels[row + (size - rows) // 2]
        for column in range(columns):
            x = min(int((column + 0.5) * step), width - 1)
            red, green, blue = pixels[x, 0], pixels[x, 1], pixels[x, 2]
            if (red | green | blue) and (channels == 3 or pixels[x, 3] > 127):
                label = out[column + (size - columns) // 2] = _NEAREST[red >> 3, green >> 3, blue >> 3]
                unsure, figure = unsure + (label == _UNSURE), figure + (0 < label < _UNSURE)
                known = min(label, len(PALETTE) - 1)
                off += (red != PALETTE[known, 0]) | (green != PALETTE[known, 1]) | (blue != PALETTE[known, 2])
    return unsure, figure, off > 0


def _clean(labels: np.ndarray) -> np.ndarray:
    """Undo smoothing and compression: a blend of two colours can pass for a third, so specks and seams are refilled."""
    solid = np.zeros(labels.shape, bool)
    for label in range(len(PALETTE)):
        solid |= ndimage.binary_opening(labels == label, np.ones((2, 2), bool))
    return labels[tuple(ndimage.distance_transform_edt(~solid, return_distances=False, return_indices=True))] % _UNSURE
