"""A set of calibrated cameras."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from camenv.errors import InputError, shaped
from camenv.geometry import lens
from camenv.geometry.vectors import point, put, unit
from camenv.kernels import kernel

MAX_VIEWS = 32
MAX_IMAGE_SIDE = 16384


@dataclass(frozen=True, eq=False)
class Cameras:
    """V cameras, as in OpenCV: x right, y down, z forward, and `x_cam = R @ x_world + t`.

    A point's pixel is `K @ distort(x_cam / z_cam)`. Indexing gives a subset, always with its V axis.
    """

    K: np.ndarray  # [V, 3, 3], pixels
    distortion: np.ndarray  # [V, 5]: k1 k2 p1 p2 k3
    R: np.ndarray  # [V, 3, 3]
    t: np.ndarray  # [V, 3], metres
    image_size: np.ndarray  # [V, 2]: width, height

    def __post_init__(self) -> None:
        views = len(shaped("K", self.K, "V", 3, 3))
        for field, shape in zip(fields(self), ((3, 3), (5,), (3, 3), (3,), (2,))):
            array = shaped(field.name, getattr(self, field.name), views, *shape)
            array = array.round().astype(np.int64) if field.name == "image_size" else array
            array.flags.writeable = False
            object.__setattr__(self, field.name, array)
        plain = np.isclose(self.K[:, [0, 1, 2, 2, 2], [1, 0, 0, 1, 2]], [0, 0, 0, 0, 1], atol=1e-6).all(1)
        if len(bad := self.K[~plain | (self.K[:, [0, 1], [0, 1]] <= 0).any(1)]):
            raise InputError(f"K must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]] with fx, fy > 0, not {bad[0].tolist()}")
        proper = np.isclose(self.R @ self.R.mT, np.eye(3), atol=1e-3).all((1, 2)) & (np.linalg.det(self.R) > 0)
        if not proper.all():
            raise InputError(f"R must hold rotation matrices, but camera {proper.argmin()} has another kind")
        check_image_size(self.image_size)
        if (tiny := self.K[:, 0, 0] < 0.02 * self.image_size.max(1)).any():
            raise InputError(f"camera {tiny.argmax()}'s focal length is {self.K[tiny][0, 0, 0]:.3g}; give K in pixels")

    def __len__(self) -> int:
        return len(self.K)

    def __getitem__(self, index: int | slice | list[int] | np.ndarray) -> Self:
        return self.from_rows(np.atleast_2d(self.rows()[index]))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Cameras) and np.array_equal(self.rows(), other.rows())

    @property
    def centres(self) -> np.ndarray:
        """Where the cameras are: [V, 3], in the world."""
        return rows_to_centres(self.rows())

    def moved_to(self, centres: np.ndarray) -> Self:
        """The same cameras, facing the same way, from other places [V, 3]."""
        return replace(self, t=-np.einsum("vij,vj->vi", self.R, centres))

    def project(self, points_world: ArrayLike) -> np.ndarray:
        """Points [..., J, 3] to pixels [..., V, J, 2]. A point behind a camera has no meaningful pixel."""
        points = shaped("points", points_world, *np.shape(points_world)[:-2], "J", 3, finite=False)
        pixels = project_rows(self.rows()[None], points.reshape(-1, *points.shape[-2:]))
        return pixels.reshape(*points.shape[:-2], *pixels.shape[1:])

    def rays(self, keypoints: ArrayLike) -> np.ndarray:
        """Pixels [..., V, J, 2] to unit directions [..., V, J, 3] in the world, with the distortion undone."""
        pixels = shaped("keypoints", keypoints, *np.shape(keypoints)[:-3], len(self), "J", 2)
        return rays_rows(self.rows()[None], pixels.reshape(-1, *pixels.shape[-3:])).reshape(*pixels.shape[:-1], 3)

    def rows(self) -> np.ndarray:
        """The packed form that kernels take: [V, lens.ROW]."""
        return arrays_to_rows(self.K, self.distortion, self.R, self.t, self.image_size)

    @classmethod
    def from_rows(cls, rows: np.ndarray) -> Self:
        return cls(**rows_to_arrays(rows))


def check_image_size(image_size: np.ndarray) -> None:
    if len(bad := image_size[((image_size < 1) | (image_size > MAX_IMAGE_SIDE)).any(-1)]):
        raise InputError(f"image_size must be from 1 to {MAX_IMAGE_SIDE} pixels a side, not {bad[0].tolist()}")


def rows_to_arrays(rows: np.ndarray) -> dict[str, np.ndarray]:
    """Packed cameras [..., lens.ROW] as views under the names of `Cameras`' fields."""
    matrices = (*rows.shape[:-1], 3, 3)
    return {
        "K": rows[..., lens.K].reshape(matrices),
        "distortion": rows[..., lens.DISTORTION],
        "R": rows[..., lens.R].reshape(matrices),
        "t": rows[..., lens.T],
        "image_size": rows[..., lens.SIZE],
    }


def rows_to_centres(rows: np.ndarray) -> np.ndarray:
    arrays = rows_to_arrays(rows)
    return -np.einsum("...ij,...i->...j", arrays["R"], arrays["t"])


# Below, `rows` is [T, V, lens.ROW] for cameras that move, or [1, V, lens.ROW].


@kernel
def project_rows(rows: np.ndarray, points: np.ndarray) -> np.ndarray:
    pixels = np.empty((len(points), rows.shape[1], points.shape[1], 2), points.dtype)
    for t, v in np.ndindex(pixels.shape[:2]):
        camera = lens.read_camera(rows[t % len(rows), v])
        for j in range(points.shape[1]):
            pixels[t, v, j, 0], pixels[t, v, j, 1], _, _ = lens.project(camera, point(points[t], j))
    return pixels


@kernel
def rays_rows(rows: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    rays = np.empty((len(pixels), rows.shape[1], pixels.shape[2], 3), pixels.dtype)
    for t, v in np.ndindex(pixels.shape[:2]):
        camera = lens.read_camera(rows[t % len(rows), v])
        for j in range(pixels.shape[2]):
            put(rays[t, v], j, unit(lens.ray(camera, pixels[t, v, j, 0], pixels[t, v, j, 1])))
    return rays


def arrays_to_rows(
    K: np.ndarray, distortion: np.ndarray, R: np.ndarray, t: np.ndarray, image_size: np.ndarray
) -> np.ndarray:
    flat = (*K.shape[:-2], 9)
    return np.concatenate([K.reshape(flat), distortion, R.reshape(flat), t, image_size], -1, dtype=float)
