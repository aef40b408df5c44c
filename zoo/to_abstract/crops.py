"""Square crops of photos. A square is its centre's x and y, and its side; a pixel's centre is at whole numbers."""

import math

import numpy as np
from PIL import Image

ROOM = 1.22  # A square's side over that of its keypoints' box, as the network mostly saw people.
_GREY = (118, 118, 118)


class Pyramid:
    """A photo, and its halves, quarters and so on as they are needed; so a crop costs the same from any photo."""

    def __init__(self, photo: Image.Image) -> None:
        self.size, self._levels = photo.size, [photo]

    def cut(self, square: np.ndarray, size: int, angle: float = 0.0) -> np.ndarray:
        """[size, size, 3], averaged down rather than sampled, and grey beyond the photo's edges."""
        level = max(0, math.ceil(math.log2(square[2] / size / 3)))
        while len(self._levels) <= level:
            self._levels.append(self._levels[-1].reduce(2))
        (x, y, side), cos, sin = np.add(square, [0.5, 0.5, 0]) / 2**level, math.cos(angle), math.sin(angle)
        finer = math.ceil(side / size)
        step, corner = side / size / finer, (x - side / 2 * (cos - sin), y - side / 2 * (sin + cos))
        matrix = step * cos, -step * sin, corner[0], step * sin, step * cos, corner[1]
        whole = self._levels[level].transform(
            (finer * size,) * 2, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR, fillcolor=_GREY
        )
        return np.asarray(whole.reduce(finer))


def into_crop(points: np.ndarray, square: np.ndarray, size: int, angle: float = 0.0) -> np.ndarray:
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    return (points - square[:2]) @ turn * size / square[2] + (size - 1) / 2


def out_of_crops(points: np.ndarray, squares: np.ndarray, size: int) -> np.ndarray:
    """Points [N, J, 2] of upright crops [N, 3], in their photos."""
    return (points - (size - 1) / 2) * squares[:, None, 2:] / size + squares[:, None, :2]


def around(points: np.ndarray) -> np.ndarray:
    low, high = points.min(0), points.max(0)
    return np.r_[(low + high) / 2, ROOM * max(*(high - low), 8)]


def around_box(box: np.ndarray) -> np.ndarray:
    """A person's box [2, 2] is larger than their keypoints'."""
    return around(box) / [1, 1, 1.12]


def tiles(width: int, height: int, level: int) -> np.ndarray:
    """Squares [K, 3] that cover a photo, each overlapping half of the next. Every level halves their side."""
    side = max(width, height) / 2**level
    xs, ys = (
        (extent - 1) / 2 + max(0, extent - side) / 2 * np.linspace(-1, 1, max(1, math.ceil(2 * extent / side - 1.2)))
        for extent in (width, height)
    )
    return np.array([(x, y, side) for y in ys for x in xs])
