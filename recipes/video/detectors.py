"""2D pose detectors, which turn a video's frames into keypoints."""

import importlib
import warnings
import weakref
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from PIL import Image

from camenv import LAYOUTS, InputError
from camenv.body.skeleton import mirror_indices
from camenv.errors import one_of, shaped

_LARGEST = 2048  # Pixels a side. MediaPipe looks at far fewer, and copies all that it is given.
_TWINS = mirror_indices(LAYOUTS["mediapipe33"])


class Detector(Protocol):
    """One is made, with no arguments, for each video, and is shown its frames in order; so it may track."""

    @property
    def joints(self) -> str | Sequence[str]:
        """A layout, or names."""

    def __call__(self, image: np.ndarray) -> np.ndarray:
        """An upright RGB image [H, W, 3] to the people in it [P, J, 3]: x and y in pixels, and confidence."""


def names_of(detector: Detector) -> list[str]:
    joints = detector.joints
    return list(LAYOUTS[one_of("detector's layout", joints, LAYOUTS)] if isinstance(joints, str) else joints)


def people_in(detector: Detector, image: np.ndarray) -> list[np.ndarray]:
    """What a detector finds, checked: [J, 3] for each person."""
    if not len(found := detector(image)):
        return []
    return list(shaped("the detector's result", found, "P", len(names_of(detector)), 3, dtype=np.float32, finite=False))


def from_extra(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"videos and MediaPipe need the video extra ({error}); in camenv's folder, run: pip install '.[video]'"
        ) from None


class MediaPipe:
    """Google's BlazePose, whose weights come in its wheel. It finds one person, and then follows them."""

    joints = "mediapipe33"

    def __init__(self) -> None:
        # Its own smoothing makes keypoints late, and by a different amount in each view.
        self._pose = from_extra("mediapipe.python.solutions.pose").Pose(smooth_landmarks=False)
        weakref.finalize(self, self._pose.close)  # Its graph is otherwise never freed.
        warnings.filterwarnings("ignore", "SymbolDatabase.GetPrototype", UserWarning)

    def __call__(self, image: np.ndarray) -> np.ndarray:
        if not (found := self._pose.process(image).pose_landmarks):
            return np.zeros((0, 33, 3))
        points = np.array([(point.x, point.y, point.visibility) for point in found.landmark])
        inside = ((points[:, :2] >= 0) & (points[:, :2] <= 1)).all(1, keepdims=True)  # It guesses at the rest.
        return (points * [image.shape[1], image.shape[0], 1] * inside)[None]


class MediaPipeStill:
    """For photos: the median of four readings, as it errs differently on a mirror image and on a second look."""

    joints = MediaPipe.joints

    def __call__(self, image: np.ndarray) -> np.ndarray:
        shrink, readings = 1 + max(image.shape) // _LARGEST, []
        image = np.asarray(Image.fromarray(image).reduce(shrink))
        for mirrored in (False, True):
            detector, shown = MediaPipe(), np.ascontiguousarray(image[:, :: 1 - 2 * mirrored])
            for person in (*detector(shown), *detector(shown)):
                person = person[_TWINS] * [-1, 1, 1] + [image.shape[1], 0, 0] if mirrored else person
                readings.append(np.ma.masked_where(person[:, [2, 2, 2]] <= 0, person))
        groups = [np.ma.stack([x for x in readings if x is one or _agree(x, one)]) for one in readings]
        best = sorted(groups, key=lambda group: group[..., 2].filled(0).sum())[-1:]
        return np.array([np.ma.median(group, 0).filled(0) * [shrink, shrink, 1] for group in best])


def _agree(reading: np.ma.MaskedArray, other: np.ma.MaskedArray) -> bool:
    """Whether two readings are of one person, facing one way. A mean of front and back would be neither."""
    gap, swapped = (abs(x[:, :2] - other[:, :2]).mean() for x in (reading, reading[_TWINS]))
    return bool(gap < swapped and gap < 0.2 * np.ma.ptp(other[:, :2], 0).max())
