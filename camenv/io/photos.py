"""Photos as a viewer shows them: upright, and in 8-bit RGB."""

import os
import warnings
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageOps

from camenv.errors import InputError
from camenv.geometry.cameras import MAX_IMAGE_SIDE
from camenv.io.reading import reading

MAX_PIXELS, MIN_SIDE = 2**27, 16
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM")  # Some of Pillow's others start outside programs.


def as_photo(photo: Any) -> Image.Image:
    """From a file, a Pillow image, or a uint8 array that is grey [H, W], RGB or RGBA."""
    if isinstance(photo, str | os.PathLike):
        with reading(photo, "a photo") as path, path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            try:
                return _upright(Image.open(file, formats=_FORMATS))
            except Image.DecompressionBombError:
                raise InputError(f"it has over {MAX_PIXELS:,} pixels, which is the limit; shrink it") from None
            except Image.UnidentifiedImageError:
                raise InputError("it is not a JPEG, PNG, WebP, TIFF, BMP or GIF; export it as one") from None
    if isinstance(photo, Image.Image):
        return _upright(photo)
    array = np.asarray(photo.cpu() if hasattr(photo, "cpu") else photo)
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)):
        raise InputError(f"a photo must be uint8 [H, W], [H, W, 3] or [H, W, 4], not {array.dtype} {list(array.shape)}")
    return _upright(Image.fromarray(array))


def _upright(image: Image.Image) -> Image.Image:
    if min(image.size) < MIN_SIDE or max(image.size) > MAX_IMAGE_SIDE or image.width * image.height > MAX_PIXELS:
        raise InputError(
            f"the photo is {image.width}x{image.height}; a side must have {MIN_SIDE} to {MAX_IMAGE_SIDE:,} pixels, "
            f"and the whole at most {MAX_PIXELS:,}"
        )
    image.load()
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:  # Pillow would copy even an upright one.
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
