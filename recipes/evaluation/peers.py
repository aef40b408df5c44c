"""Other tools, behind the zoo's `lift` method, so that one command measures them beside ours."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from camenv import LIMBS, Cameras, InputError
from camenv.body.skeleton import PARENT, indices
from camenv.geometry.gaps import bridge_gaps


class Anipose:
    """Its most accurate mode, with smoothing and constant limbs. It needs the whole calibration."""

    needs_cameras, fewest_views = True, 2

    def __init__(self) -> None:
        try:
            from aniposelib import cameras
        except ImportError:
            raise InputError("measuring Anipose needs its library: pip install aniposelib") from None
        self._library = cameras

    def lift(
        self, keypoints: np.ndarray, confidence: np.ndarray, *, joints: list[str], cameras: Cameras, **_: Any
    ) -> Any:
        turns, group = Rotation.from_matrix(cameras.R.copy()).as_rotvec(), []
        for v, turn in enumerate(turns):
            lens = {"matrix": cameras.K[v], "dist": cameras.distortion[v], "size": cameras.image_size[v].tolist()}
            group.append(self._library.Camera(**lens, rvec=turn, tvec=cameras.t[v]))
        rigid = [(name, PARENT[name]) for name in LIMBS if PARENT[name] in LIMBS] + [("left_hip", "right_hip")]
        pixels = np.where(confidence[..., None] > 0.3, keypoints.astype(float), np.nan)[:, :, indices(joints, LIMBS)]
        found = self._library.CameraGroup(group).triangulate_optim(
            pixels.swapaxes(0, 1), constraints=[indices(LIMBS, bone).tolist() for bone in rigid]
        )
        return SimpleNamespace(joints=bridge_gaps(found), names=LIMBS)
