"""Linear triangulation: the point nearest to all the rays that saw a joint."""

import numpy as np
from numpy.typing import ArrayLike

from camenv.errors import shaped
from camenv.geometry import lens
from camenv.geometry.cameras import Cameras
from camenv.geometry.vectors import Vector, add, cross, dot, put, scale, sub
from camenv.kernels import inline, kernel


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
        joint, found[t, j] = nearest_to_rays(rows[t % len(rows)], keypoints[t], confidence[t], j)
        put(joints[t], j, joint)
    return joints, found


@inline
def nearest_to_rays(rows: np.ndarray, keypoints: np.ndarray, confidence: np.ndarray, j: int) -> tuple[Vector, bool]:
    """Solve Σ (I − d dᵀ)(x − c) = 0 over the unit rays d from the centres c; and say whether that was possible."""
    x = y = z = target = (0.0, 0.0, 0.0)
    for v in range(len(rows)):
        if confidence[v, j] > 0:
            camera = lens.read_camera(rows[v])
            ray, origin = lens.ray(camera, keypoints[v, j, 0], keypoints[v, j, 1]), lens.centre(camera)
            shrunk = scale(ray, 1 / dot(ray, ray))
            x = add(x, sub((1.0, 0.0, 0.0), scale(shrunk, ray[0])))
            y = add(y, sub((0.0, 1.0, 0.0), scale(shrunk, ray[1])))
            z = add(z, sub((0.0, 0.0, 1.0), scale(shrunk, ray[2])))
            target = add(target, sub(origin, scale(shrunk, dot(ray, origin))))
    determinant = dot(x, cross(y, z))
    if determinant < 1e-9:
        return (0.0, 0.0, 0.0), False
    adjugate = dot(cross(y, z), target), dot(cross(z, x), target), dot(cross(x, y), target)
    return scale(adjugate, 1 / determinant), True
