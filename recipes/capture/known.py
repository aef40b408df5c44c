"""Using a calibration file: which camera is which, its unit, and its floor."""

import os
import re
from dataclasses import replace

import numpy as np

import camenv
from camenv import LIMBS, Cameras, InputError
from camenv.body.landmarks import LEG, STATURE
from camenv.body.skeleton import PARENT, indices
from recipes.capture.views import View
from zoo import LiftResult
from zoo.lifting.placement import floor_height, level

_UNITS = {1.0: "metres", 0.01: "centimetres", 0.001: "millimetres"}
_LEVEL, _ON_FLOOR = np.cos(np.radians(8)), 0.12  # A calibration's axis and floor are believed when this near to ours.
_SEGMENTS = {"knee": 0.41, "ankle": 0.42, "elbow": 0.29, "wrist": 0.23}  # Metres, on the average adult.


def cameras_for(path: str | os.PathLike, views: list[View]) -> Cameras:
    """By name where every view has one camera's, and otherwise in order. Lenses are scaled to the views' images."""
    cameras, names = camenv.read_calibration(path)
    fitting = [[i for i, name in enumerate(names) if _names(view.name, name)] for view in views]
    if all(len(found) == 1 for found in fitting) and len({found[0] for found in fitting}) == len(views):
        cameras = cameras[[found[0] for found in fitting]]
    elif len(cameras) != len(views):
        raise InputError(
            f"{path}: has {len(cameras)} cameras ({', '.join(names[:8])}) for {len(views)} views; name each view's "
            "file after its camera"
        )
    sizes = np.array([view.image_size or size for view, size in zip(views, cameras.image_size.tolist())])
    zoom = sizes / cameras.image_size
    if (off := np.abs(zoom[:, 0] / zoom[:, 1] - 1) > 0.02).any():
        theirs, ours = ("{:.0f}x{:.0f}".format(*x[off.argmax()]) for x in (cameras.image_size, sizes))
        raise InputError(f"{path}: is for images of {theirs}, and {views[off.argmax()].source} is {ours}")
    zoom = np.where(np.abs(zoom - 1) < 0.02, 1, zoom)  # Codecs pad 1080 to 1088.
    return replace(cameras, K=cameras.K * np.c_[zoom, np.ones(len(zoom))][..., None], image_size=sizes)


def _names(view: str, camera: str) -> bool:
    """Whether a camera's name is in a view's, as `cam01` is in `cam_1_json` and is not in `cam12`."""
    whole, part = (
        " ".join(x.lstrip("0") or "0" for x in re.findall(r"\d+|[^\W\d_]+", name.lower())) for name in (view, camera)
    )
    return f" {part} " in f" {whole} "


def in_metres(
    path: str | os.PathLike, cameras: Cameras, detections: np.ndarray, names: list[str], height: float | None
) -> tuple[Cameras, list[str]]:
    """The unit follows from the subject's size. Returns notes too."""
    detections = detections[:: len(detections) // 500 + 1]
    joints, sizes = camenv.triangulate(detections[..., :2], cameras, detections[..., 2]), []
    for name in (name for name in LIMBS if name in names and PARENT[name] in LIMBS and PARENT[name] in names):
        lengths = np.linalg.norm(np.subtract(*joints[:, indices(names, (name, PARENT[name]))].swapaxes(0, 1)), axis=1)
        sizes += list(lengths[np.isfinite(lengths)] / _SEGMENTS[name.partition("_")[2]])
    if not sizes:
        return cameras, []
    leg = LEG * float(np.median(sizes))
    if unit := next((unit for unit in _UNITS if 0.4 < unit * leg < 1.25), None):
        notes = [f"The calibration is in {_UNITS[unit]}. The results are in metres."] * (unit != 1)
    elif height:
        unit, notes = LEG * height / STATURE / leg, ["The calibration's unit is unknown, so --height sets the scale."]
    else:
        raise InputError(
            f"{path}: makes the person {leg / LEG * STATURE:.3g} units tall, which is not metres, centimetres or "
            "millimetres; check that its cameras are in the views' order, or pass --height"
        )
    return replace(cameras, t=cameras.t * unit), notes


def stand_upright(result: LiftResult) -> tuple[LiftResult, list[str]]:
    """Keep the calibration's world if it has z up and the floor at 0. Often it is the first camera's axes instead."""
    axis, up, notes = np.abs(result.up).argmax(), result.up, []
    if abs(up[axis]) > _LEVEL and not _is_a_cameras(result):
        up = np.eye(3)[axis] * np.sign(up[axis])
    turn = np.eye(3) if up[2] == 1 else level(result.cameras.R[0], up)
    joints = result.joints @ turn.T.astype(np.float32)
    floor = floor_height(joints, result.names)
    floor *= abs(floor) > _ON_FLOOR or np.abs(up).max() < 1
    if up[2] != 1 or floor:
        notes.append(
            "The calibration's world does not have z up and the floor at 0, so it was turned and moved until it does."
        )
    R = result.cameras.R @ turn.T
    cameras = replace(result.cameras, R=R, t=result.cameras.t + floor * R[..., 2])
    return replace(result, joints=joints - np.array([0, 0, floor], np.float32), cameras=cameras, up=np.eye(3)[2]), notes


def _is_a_cameras(result: LiftResult) -> bool:
    """Whether the world has some camera's axes, which are level only by chance."""
    return bool(np.isclose(result.cameras.R, np.eye(3), atol=1e-3).all((1, 2)).any())
