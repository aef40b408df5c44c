"""3DPW: `sequenceFiles/test/*.pkl` and so on, each with one moving camera and one or two people."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from camenv.body.clips import Clip
from camenv.body.skeleton import COCO18
from camenv.errors import shaped
from camenv.geometry.cameras import Cameras
from camenv.geometry.metrics import nearest_rotation
from camenv.io.datasets.recording import Recording, with_pelvis
from camenv.io.mocap import on_floor
from camenv.io.pickles import read_pickle
from camenv.io.reading import reading

FPS = 30
_SMPL = {"pelvis": 0, "spine": 6, "neck": 12, "head": 15} | {
    f"{side}_{part}": first + (side == "right")
    for part, first in {"hip": 1, "knee": 4, "ankle": 7, "toe": 10, "shoulder": 16, "elbow": 18, "wrist": 20}.items()
    for side in ("left", "right")
}


def read(path: Path) -> Iterator[Recording]:
    with reading(path, "a 3DPW sequence"):
        data, names, found = read_pickle(path.read_bytes()), tuple(_SMPL), []
        K, poses = (
            shaped("cam_intrinsics", data["cam_intrinsics"], 3, 3),
            shaped("cam_poses", data["cam_poses"], "T", 4, 4),
        )
        R = np.roll(poses[:, :3, :3], 1, -1)  # The world has y up.
        # A camera that stands at the origin and tilts as the real one does on average sees the same pictures.
        still = Cameras(K[None], np.zeros((1, 5)), _mean_tilt(R)[None], np.zeros((1, 3)), 2 * K[None, :2, 2])
        for actor, (smpl, pixels, valid) in enumerate(
            zip(*(data[key] for key in ("jointPositions", "poses2d", "campose_valid")))
        ):
            joints = shaped("jointPositions", smpl, len(R), 72).reshape(-1, 24, 3)[:, list(_SMPL.values())]
            joints, subject = with_pelvis(np.roll(joints, 1, -1), names), f"{path.stem}-{actor}"
            filmed = Clip((joints @ R.mT + poses[:, None, :3, 3]) @ still.R[0], names, FPS, subject)
            detections = shaped("poses2d", pixels, len(R), 3, 18, dtype=np.float32).mT[:, None]
            detections *= shaped("campose_valid", valid, len(R))[:, None, None, None] > 0
            clip = Clip(on_floor(joints, names), names, FPS, subject)
            found.append(Recording(clip, path.stem, path.absolute().parent.name, still, detections, COCO18, filmed))
    yield from found


def _mean_tilt(R: np.ndarray) -> np.ndarray:
    up = R[:, :, 2].mean(0)
    right = np.cross([0, 0, 1], up)
    return nearest_rotation(np.column_stack([right, np.cross(up, right), up]))
