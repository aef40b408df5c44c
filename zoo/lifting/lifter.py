"""The `lift` method that every lifter has: its checks, and its result."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from camenv import LAYOUTS, LIMBS, Cameras, InputError
from camenv.body.clips import FPS_RANGE
from camenv.body.landmarks import STATURE
from camenv.body.skeleton import Names, joint_names, select_joints
from camenv.errors import number, shaped, whole_number
from camenv.geometry.cameras import MAX_VIEWS, check_image_size, rows_to_arrays
from camenv.geometry.triangulation import clean_detections
from zoo.lifting.checks import as_shares, check_detections, check_fit, check_upright
from zoo.model import Model

MAX_VIEW_FRAMES = 8_000_000  # Frames times views: over four hours of eight cameras at 60 fps.

LIFT_EXAMPLE = (
    "# keypoints is [frames, views, 17, 2] in pixels, and confidence [frames, views, 17]\n"
    'result = model.lift(keypoints, confidence, joints="coco17", image_size=(1920, 1080), fps=30)\n'
    "result.joints, result.names, result.cameras"
)
LIFT_METRICS = (
    "Simulated cameras and detector errors, on clips of 100 frames, given the 12 limb joints. `mpjpe_mm` is their "
    "hip-relative error after one rotation and one scale for each clip, and `worst_mm` that of the worst clip. "
    "`triangulation_mm` is the same for linear triangulation that is given the true cameras. `p_mpjpe_mm` aligns "
    "each frame, and `world_mm` keeps the trajectory. The other columns are the cameras' errors. "
    "These are not the tests that papers report."
)


@dataclass(frozen=True, eq=False)
class Footage:
    """Checked input."""

    keypoints: np.ndarray  # [T, V, J, 2], pixels; 0 where missing
    confidence: np.ndarray  # [T, V, J] in [0, 1]; 0 where missing
    names: Names
    image_size: np.ndarray  # [V, 2]
    fps: float
    cameras: Cameras | Sequence[Cameras] | None
    rows: np.ndarray | None  # The same, packed: [T or 1, V, lens.ROW].
    height: float  # The subject's, or an average adult's.

    def select(self, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Keypoints and confidence for other names; those that were not given are missing throughout."""
        return select_joints(self.keypoints, self.names, names), select_joints(self.confidence, self.names, names)


@dataclass(frozen=True, eq=False)
class LiftResult:
    joints: np.ndarray  # [T, J, 3], metres, in the world
    names: list[str]  # The input's, in order, then those that the model infers.
    cameras: Cameras  # Or the list that was given, for cameras that move.
    fps: float
    up: np.ndarray  # [3]: z, unless `cameras=` set the world; then the model's estimate of up in it

    def check_upright(self, option: str) -> None:
        used = [view for view in range(len(self.cameras)) if view not in getattr(self, "left_out", ())]
        check_upright(self.joints, tuple(self.names), self.cameras[used], option)


class Lifter(Model):
    def lift(
        self,
        keypoints: Any,
        confidence: Any = None,
        *,
        joints: str | Sequence[str] = "h36m17",
        image_size: Any = None,
        fps: float = 30,
        cameras: Cameras | Sequence[Cameras] | None = None,
        height: float | None = None,
        strict: bool = True,
    ) -> LiftResult:
        """Lift one person's keypoints [T, V, J, 2], in pixels, from V synchronised cameras.

        A keypoint is missing where it is NaN or (0, 0), or where `confidence` [T, V, J] is 0. `joints` is a layout
        or a list of names, and `image_size` one (width, height) or one for each view. `height`, in metres, fixes
        the scale, which is otherwise an average adult's. With `cameras`, fixed or one for each frame, the result is in
        their world. Without, the cameras must stand still; the origin is on the floor under the first frame's pelvis,
        z is up, and +y is the first camera's heading.

        Unless `strict` is false, it refuses cameras that do not fit, and images that seem to be turned or flipped.
        """
        names = joint_names(joints)
        pixels, scores = clean_detections(_to_numpy(keypoints), _to_numpy(confidence))
        frames, views, count = scores.shape
        if count != len(names):
            raise InputError(f"keypoints has {count} joints, but joints={joints!r} names {len(names)}; {_fits(count)}")
        if not set(names) & set(LAYOUTS["h36m17"]):
            raise InputError(f"{', '.join(names)} cannot place a body; give some of {', '.join(LIMBS)} too")
        whole_number("the number of views (keypoints is [T, V, J, 2])", views, 1, MAX_VIEWS)
        whole_number("frames times views", frames * views, 1, MAX_VIEW_FRAMES)
        rows = None if cameras is None else _pack(cameras, frames, views)
        sizes = _image_sizes(_to_numpy(image_size), rows, views)
        check_detections(pixels, scores, sizes)
        height = STATURE if height is None else number("height, in metres,", height, 0.3, 3)
        footage = Footage(
            pixels, as_shares(scores).clip(0, 1), names, sizes, number("fps", fps, *FPS_RANGE), cameras, rows, height
        )
        with torch.inference_mode():
            result = self._lift(footage)
        if strict and rows is not None:
            check_fit(result.joints[:, :count], pixels, scores, rows)
        elif strict:
            result.check_upright("strict=False")
        return result

    @abstractmethod
    def _lift(self, footage: Footage) -> LiftResult: ...


def _to_numpy(value: Any) -> Any:
    return value.detach().float().cpu().numpy() if isinstance(value, torch.Tensor) else value


def _fits(count: int) -> str:
    layouts = [name for name, names in LAYOUTS.items() if len(names) == count]
    return f"give a list of {count} names" + "".join(f" or {name!r}" for name in layouts)


def _pack(cameras: Any, frames: int, views: int) -> np.ndarray:
    listed = cameras if isinstance(cameras, list | tuple) else [cameras]
    if len(listed) not in (1, frames):
        raise InputError(f"cameras must be one Cameras, or one for each of the {frames} frames, not {len(listed)}")
    for item in listed:
        if not isinstance(item, Cameras) or len(item) != views:
            found = len(item) if isinstance(item, Cameras) else f"a {type(item).__name__}"
            raise InputError(f"cameras must be a Cameras with the keypoints' {views} views, not {found}")
    return np.stack([item.rows() for item in listed])


def _image_sizes(image_size: Any, rows: np.ndarray | None, views: int) -> np.ndarray:
    if image_size is None:
        if rows is None:
            raise InputError("image_size is needed: one (width, height), or one for each view")
        return rows_to_arrays(rows[0])["image_size"].astype(np.int64)
    one = np.ndim(image_size) == 1 and len(image_size) == 2
    sizes = shaped("image_size", [image_size] * views if one else image_size, views, 2).round().astype(np.int64)
    check_image_size(sizes)
    return sizes
