"""`riglift`: sketch the pose, calibrate the cameras on it, and triangulate with a learned prior."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d

from camenv.geometry import lens
from camenv.geometry.cameras import rays_rows, rows_to_arrays, rows_to_centres
from zoo.card import Card
from zoo.lifting.lifter import LIFT_EXAMPLE, LIFT_METRICS, Footage, Lifter
from zoo.lifting.placement import level, measured_size
from zoo.lifting.size import stature
from zoo.lifting.windows import windows
from zoo.poseirm.network import FPS, JOINTS
from zoo.poseirm.reading import Reading, read_clip
from zoo.riglift import faults
from zoo.riglift.bones import constant_bones
from zoo.riglift.calibration import calibrate, chosen_frames
from zoo.riglift.floor import up_from_feet
from zoo.riglift.network import RigLiftConfig, RigLiftNetwork, first_guess
from zoo.riglift.result import RigLiftResult, report

_WINDOW, _OVERLAP = 1100, 60  # Frames that the refiner takes at once, and that neighbouring windows share.
_OWN_WORLD = 0.88  # Measured on held-out scenes: a world that is solved for takes up some of the error.
_LEVER = 0.5  # Metres of error in a joint, for each radian in the cameras' rotations.


class RigLift(Lifter):
    family, config_type = "riglift", RigLiftConfig
    config: RigLiftConfig
    card = Card(
        "Lifts one person's 2D keypoints from 1 to 32 uncalibrated cameras to 3D, and calibrates the cameras on the "
        "way. A network sketches the pose, bundle adjustment solves the cameras, and a second network triangulates.",
        LIFT_EXAMPLE + ", result.uncertainty",
        LIFT_METRICS,
        "- The cameras must be synchronised, and must stand still unless their calibration is given.\n"
        "- Without `height=` or `cameras=`, the scale is an average adult's.\n"
        "- Focal lengths are only as good as the subject's movement through the image allows.\n"
        "- It has not been validated for clinical use, or on children.",
    )

    def __init__(self, config: RigLiftConfig | None = None) -> None:
        super().__init__(config or RigLiftConfig())
        self.network = RigLiftNetwork(self.config)

    def forward(self, *arguments: torch.Tensor) -> Any:
        """The refiner, which is the part that riglift's recipe trains."""
        return self.network.refiner(*arguments)

    def pose_heads(self) -> list[torch.nn.Module]:
        return [self.network.refiner.rounds[-1].get_submodule("out")]

    def _lift(self, footage: Footage) -> RigLiftResult:
        keypoints, confidence = footage.select(JOINTS)
        left_out = dict.fromkeys(np.flatnonzero(~confidence.any((0, 2))).tolist(), faults.EMPTY)
        confidence *= ~faults.stuck_frames(keypoints, confidence, footage.fps)[..., None]
        left_out = dict.fromkeys(np.flatnonzero(~confidence.any((0, 2))).tolist(), faults.FROZEN) | left_out
        reading = self._sketch(None, keypoints, confidence, left_out, footage)
        while True:
            used = np.array([view not in left_out for view in range(len(footage.image_size))])
            rows, size, turn_spread, misfit = self._cameras(reading, keypoints, confidence, used, footage)
            if misfit is None:
                break
            left_out[misfit] = faults.MISFIT
            reading = self._sketch(reading, keypoints, confidence, left_out, footage)
        confidence *= used[:, None]

        # The refiner works on a body of average size in a level world, whichever world the cameras are in.
        turn = level(rows_to_arrays(rows[0, 0])["R"], _up(reading, rows, used))
        joints, radius, up, swapped = self._refine(
            reading, keypoints, confidence, _transformed(rows, turn, 1 / size), footage.fps
        )
        joints = constant_bones(joints, radius)
        joints, radius, up = joints @ turn * size, radius * size, up_from_feet(joints, up, footage.fps) @ turn
        if footage.rows is None:
            turn = level(rows_to_arrays(rows[0, 0])["R"], up)
            size = footage.height / stature(joints, JOINTS)
            joints, rows = joints @ turn.T * size, _transformed(rows, turn, size)
            radius = _OWN_WORLD * np.hypot(radius * size, _LEVER * turn_spread)
        return report(footage, joints, radius, rows, up, confidence.max(2) > 0, swapped, left_out)

    def _sketch(
        self, before: Reading | None, keypoints: np.ndarray, confidence: np.ndarray, left_out: dict, footage: Footage
    ) -> Reading:
        """The network's reading. A view that is left out keeps its earlier one, and is hidden from the others."""
        if before is None:
            return read_clip(self.network.sketch, keypoints, confidence, footage, overlap=0.1)
        used = [view for view in range(keypoints.shape[1]) if view not in left_out]
        fewer = replace(footage, image_size=footage.image_size[used])
        again = read_clip(self.network.sketch, keypoints[:, used], confidence[:, used], fewer, overlap=0.1)
        before.poses[:, used] = again.poses
        for old, new in zip(before[1:], again[1:]):
            old[used] = new
        return before

    def _cameras(
        self, reading: Reading, keypoints: np.ndarray, confidence: np.ndarray, used: np.ndarray, footage: Footage
    ) -> tuple:
        """Packed cameras, the body's size under them, their rotations' standard error, and a view that does not fit."""
        if (rows := footage.rows) is not None:
            frames = chosen_frames(confidence * used[:, None], footage.fps)
            keypoints, confidence = keypoints[frames], confidence[frames] * used[:, None]
            misfit = faults.misfit_under(rows[frames % len(rows)], keypoints, confidence)
            trusted = replace(footage, confidence=footage.confidence * used[:, None])
            size = 1.0 if misfit is not None else measured_size(trusted, rows, reading.poses[:, used.argmax()], JOINTS)
            return rows, size, 0.0, misfit
        found, frames = calibrate(reading, keypoints, confidence, used, footage)
        misfit = faults.worst_misfit(found.misses, (confidence[frames] > 0) & used[:, None])
        return found.cameras.rows()[None], 1.0, found.turn_spread, misfit

    def _refine(
        self, reading: Reading, keypoints: np.ndarray, confidence: np.ndarray, rows: np.ndarray, fps: float
    ) -> tuple:
        """Joints [T, J, 3], radii [T, J], up [3], and swaps [T, V, 2]."""
        (frames, views, count), stride = confidence.shape, max(1, round(fps / FPS))
        rays, centres = rays_rows(rows, keypoints), rows_to_centres(rows).astype(np.float32)
        guess = first_guess(reading.poses, rows_to_arrays(rows)["R"], centres, rays, confidence)[0].numpy()
        centres = np.broadcast_to(centres, (frames, views, 3))
        sums = [np.zeros((frames, *shape), np.float32) for shape in ((count, 3), (count,), (3,), (views, 2))]
        total, each = np.zeros(frames, np.float32), -(-frames // stride)
        pieces = max(1, -(-(each - _OVERLAP) // (_WINDOW - _OVERLAP)))
        length = -(-(each + (pieces - 1) * _OVERLAP) // pieces)  # No longer than it takes to cover the clip.
        for (at,), (fade,) in windows(frames, length, _WINDOW - _OVERLAP, stride, 1):
            at, fade = at[fade > 0], fade[fade > 0]
            last = self(*(torch.from_numpy(x[at])[None].to(self.device) for x in (guess, centres, rays, confidence)))[
                -1
            ]
            for so_far, part in zip(
                sums, (last.joints.movedim(0, -1), last.radius, last.up.movedim(0, -1), last.swapped)
            ):
                so_far[at] += (part[0].cpu().numpy().T * fade).T
            total[at] += fade
        joints, radius, up, swapped = ((so_far.T / total).T for so_far in sums)
        if stride > 1:  # The interleaved windows were refined apart.
            joints = _smooth(joints, 0.5 * stride)
        return joints, radius, up.mean(0), swapped > 0.5


def _smooth(joints: np.ndarray, frames: float) -> np.ndarray:
    """A Gaussian, less its own blur, so that it takes out jitter and keeps peaks."""
    once = gaussian_filter1d(joints, frames, axis=0, mode="nearest")
    return 2 * once - gaussian_filter1d(once, frames, axis=0, mode="nearest")


def _up(reading: Reading, rows: np.ndarray, used: np.ndarray) -> np.ndarray:
    return np.einsum("tvij,vi->j", rows_to_arrays(rows)["R"], reading.up * used[:, None])


def _transformed(rows: np.ndarray, turn: np.ndarray, size: float) -> np.ndarray:
    """The cameras of a world that is turned and scaled about its origin."""
    rows = rows.copy()
    rows[..., lens.R] = (rows_to_arrays(rows)["R"] @ turn.T).reshape(*rows.shape[:-1], 9)
    rows[..., lens.T] *= size
    return rows
