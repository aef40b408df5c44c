"""Linear triangulation: the point nearest to all the rays that saw a joint."""

import numpy as np
from numpy.typing import ArrayLike

from camenv.errors import shaped
from camenv.geometry import lens
from camenv.geometry.cameras import Cameras
from camenv.geometry.vectors import Vector, add, cross, dot, put, scale, sub
from camenv.kernels import inline, kernel

Sums = tuple[Vector, Vector, Vector, Vector]  # The three rows of a linear system, and its right side.
NO_RAYS: Sums = ((0.0, 0.0, 0.0),) * 4


def clean_detections(
    keypoints: ArrayLike, confidence: ArrayLike | None, views: int | str = "V", joints: int | str = "J"
) -> tuple[np.ndarray, np.ndarray]:
    """Check keypoints [T, V, J, 2] and confidence [T, V, J], and give missing ones zeros in both."""
    pixels = shaped("keypoints", keypoints, "T", views, joints, 2, dtype=np.float32, finite=False)
    given = np.ones(pixels.shape[:3]) if confidence is None else confidence
    scores = shaped("confidence", given, *pixels.shape[:3], dtype=np.float32, finite=False)
    # Detectors write (0, 0) for a joint that they did not find.
    missing = ~(np.isfinite(pixels).all(-1) & pixels.any(-1) & np.isfinite(scores) & (scores > 0))
    pixels[missing], scores[missing] = 0, 0
    return pixels, scores


def triangulate(keypoints: ArrayLike, cameras: Cameras, confidence: ArrayLike | None = None) -> np.ndarray:
    """Pixels [T, V, J, 2] to world joints [T, J, 3]; NaN where fewer than two distinct rays saw a joint.

    Every detection with a confidence above 0 counts equally.
    """
    joints, found = triangulate_rows(cameras.rows()[None], *clean_detections(keypoints, confidence, len(cameras)))
    return np.where(found[..., None], joints, np.nan)


@kernel
def triangulate_rows(rows: np.ndarray, keypoints: np.ndarray, confidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`rows` is [T, V, lens.ROW], or [1, V, lens.ROW] for cameras that stand still."""
    frames, _, count = confidence.shape
    joints, found = np.zeros((frames, count, 3)), np.empty((frames, count), np.bool_)
    for t, j in np.ndindex(frames, count):
        sums = NO_RAYS
        for v in range(rows.shape[1]):
            if confidence[t, v, j] > 0:
                camera = lens.read_camera(rows[t % len(rows), v])
                ray = lens.ray(camera, keypoints[t, v, j, 0], keypoints[t, v, j, 1])
                sums = with_ray(sums, ray, lens.centre(camera), 1.0)
        joint, found[t, j] = meeting_point(sums)
        put(joints[t], j, joint)
    return joints, found


@inline
def with_ray(sums: Sums, ray: Vector, origin: Vector, weight: float) -> Sums:
    """Add a ray to Σ (I − d dᵀ) x = Σ (I − d dᵀ) c, for unit rays d from centres c. A weight of −1 removes it."""
    shrunk = scale(ray, weight / dot(ray, ray))
    return (
        add(sums[0], sub((weight, 0.0, 0.0), scale(shrunk, ray[0]))),
        add(sums[1], sub((0.0, weight, 0.0), scale(shrunk, ray[1]))),
        add(sums[2], sub((0.0, 0.0, weight), scale(shrunk, ray[2]))),
        add(sums[3], sub(scale(origin, weight), scale(shrunk, dot(ray, origin)))),
    )


@inline
def meeting_point(sums: Sums) -> tuple[Vector, bool]:
    """The point nearest to the rays, and whether they fix one."""
    x, y, z, target = sums
    determinant = dot(x, cross(y, z))
    if determinant < 1e-9:
        return (0.0, 0.0, 0.0), False
    adjugate = dot(cross(y, z), target), dot(cross(z, x), target), dot(cross(x, y), target)
    return scale(adjugate, 1 / determinant), True
