"""Refusing keypoints and cameras that are in other units or axes than `lift` takes, where the data show it."""

import numpy as np

from camenv import Cameras, InputError
from camenv.body.skeleton import Names, indices
from camenv.geometry.cameras import project_rows

_MISFIT = 0.12  # Of the figure's size in the image.
_FEWEST_FRAMES, _MOST_FRAMES = 5, 300  # That a calibration is judged on.


def check_detections(pixels: np.ndarray, scores: np.ndarray, sizes: np.ndarray) -> None:
    """Also drops the odd keypoint that is far outside its image."""
    if not scores.any():
        raise InputError("every keypoint is missing, so there is nobody to lift")
    for view, size in enumerate(sizes):
        check_pixels(pixels[:, view][scores[:, view] > 0], size, f"view {view}")
    if np.count_nonzero(scores, 2).max() > 2 and (pixels == pixels.max(2, keepdims=True))[scores > 0].all():
        raise InputError("each view's keypoints are all at one point, so they show no body")
    if pixels.max() <= 100 < sizes.min() / 4 and np.count_nonzero(scores) > 50:
        raise InputError("the keypoints are all below 100, so they look like percentages; give pixels")
    far = (np.abs(pixels - sizes[:, None] / 2) > 1.5 * sizes[:, None]).any(-1)
    pixels[far], scores[far] = 0, 0


def as_shares(scores: np.ndarray) -> np.ndarray:
    """Confidences from about 0 to 1. Some detectors give percentages."""
    return scores / top if (top := scores.max()) > 2 else scores


def check_pixels(seen: np.ndarray, size: np.ndarray, view: str) -> None:
    """Refuse keypoints [N, 2] that cannot be pixels of an image of this size."""
    if len(seen) and np.abs(seen).max() <= 2 < size.min():
        raise InputError(f"{view}: its keypoints are all within ±2, so they look normalised; give pixels")
    if len(seen) and (seen < -0.05 * size).any(1).mean() > 0.3:
        raise InputError(
            f"{view}: many of its keypoints are negative; give pixels from the top left corner, with y down"
        )
    if len(seen) and (seen > 1.05 * size).any(1).mean() > 0.3:
        raise InputError(
            f"{view}: many of its keypoints lie outside the {size[0]:.0f}x{size[1]:.0f} image, up to "
            f"{seen[:, 0].max():.0f}x{seen[:, 1].max():.0f}; give the image size as width, then height"
        )


def check_fit(joints: np.ndarray, keypoints: np.ndarray, confidence: np.ndarray, rows: np.ndarray) -> None:
    """Refuse given cameras under which most views miss the lifted joints [T, J, 3]."""
    if len(joints) < _FEWEST_FRAMES:
        return
    every = slice(None, None, 1 + len(joints) // _MOST_FRAMES)
    pixels = project_rows(np.ascontiguousarray(rows[every]), np.ascontiguousarray(joints[every]))
    sizes = np.ptp(pixels, axis=2).max(-1, keepdims=True).clip(1e-6)
    misses, seen = np.linalg.norm(pixels - keypoints[every], axis=-1) / sizes, confidence[every] > 0
    misfits = [np.median(misses[:, v][seen[:, v]]) > _MISFIT for v in np.flatnonzero(seen.any((0, 2)))]
    if 2 * sum(misfits) >= max(len(misfits), 3):
        raise InputError(
            f"{sum(misfits)} of the {len(misfits)} views do not fit these cameras, or show different people. Give the "
            "cameras in the views' order, with x_cam = R @ x_world + t; or leave them out, or pass strict=False"
        )


def check_upright(joints: np.ndarray, names: Names, cameras: Cameras, option: str) -> None:
    """Refuse a person who lies or hangs the same way in every image, although the cameras stand all around them.

    Somebody who really lies down points another way in each view, and somebody on their hands has them past the head.
    """
    ankles, shoulders, wrists = (
        joints[:, indices(names, (f"left_{part}", f"right_{part}"))].mean(1) for part in ("ankle", "shoulder", "wrist")
    )
    axes = (shoulders - ankles) / np.linalg.norm(shoulders - ankles, axis=1, keepdims=True).clip(1e-6)
    axis = axes.mean(0)
    around = np.cross(cameras.R[:, 2], axis)
    around /= np.linalg.norm(around, axis=1, keepdims=True).clip(1e-6)
    if (around @ around.T).min() > 0.5 or np.median(((wrists - shoulders) * axes).sum(1)) > 0:
        return
    for direction, how, cause in (
        ((0, 1), "upside down", "y pointed up"),
        ((-1, 0), "sideways", "x and y were swapped"),
        ((1, 0), "sideways", "x and y were swapped"),
    ):
        if (cameras.R[:, :2] @ axis @ direction > 0.7).all():
            raise InputError(
                f"the person is {how} in every view, as if {cause} or the images were turned. Give x to the right "
                f"and y down in upright images; if they are so, pass {option}"
            )
