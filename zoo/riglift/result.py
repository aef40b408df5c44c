"""riglift's result, with what it found about each detection."""

from dataclasses import dataclass, replace

import numpy as np

from camenv.body.landmarks import SITES
from camenv.body.skeleton import indices, mirror_indices
from camenv.geometry.cameras import project_rows, rows_to_centres
from zoo.lifting.lifter import Footage, LiftResult
from zoo.lifting.placement import finish
from zoo.poseirm.network import JOINTS
from zoo.riglift import faults
from zoo.riglift.refiner import ARMS, LEGS


@dataclass(frozen=True, eq=False)
class RigLiftResult(LiftResult):
    """J is `names`; Jᵢ is the input's joints."""

    uncertainty: np.ndarray  # [T, J]: metres within which the joint lies nine times in ten
    reprojection_px: np.ndarray  # [T, V, Jᵢ]: from each keypoint, once unswapped, to its joint; 0 where missing
    view_error_px: np.ndarray  # [V]: the median of that
    rejected: np.ndarray  # [T, V, Jᵢ]: detections that were given and not believed
    unswapped: np.ndarray  # [T, V, Jᵢ]: detections that were taken for the other side's
    left_out: dict[int, str]  # Views that were not used, and why. Their cameras are only guesses.


def _carrier(name: str) -> str:
    """The modelled joint that a landmark hangs on."""
    return name if name in JOINTS else "neck" if name == "mid_shoulder" else _carrier(SITES[name].origin)


def report(
    footage: Footage,
    joints: np.ndarray,
    radius: np.ndarray,
    rows: np.ndarray,
    up: np.ndarray,
    believed: np.ndarray,
    swapped: np.ndarray,
    left_out: dict,
) -> RigLiftResult:
    """`believed` [T, V] is the views in use, and `swapped` [T, V, 2] whether their arms and their legs were."""
    limbs = np.array([[_carrier(name).endswith(limb) for name in footage.names] for limb in (ARMS, LEGS)])
    twins, given = mirror_indices(footage.names), footage.confidence > 0
    turned = (swapped @ limbs) & (twins != np.arange(len(twins)))
    keypoints = np.where(turned[..., None], footage.keypoints[:, :, twins], footage.keypoints)
    confidence = np.where(turned, footage.confidence[:, :, twins], footage.confidence)
    result = finish(
        replace(footage, keypoints=keypoints, confidence=confidence * believed[..., None]), joints, JOINTS, rows, up
    )

    rows, own = rows if footage.rows is not None else result.cameras.rows()[None], result.joints[:, : len(twins)]
    seen = confidence > 0
    gaps = project_rows(rows, np.ascontiguousarray(own)) - keypoints
    pixels = np.hypot(gaps[..., 0], gaps[..., 1]) * seen
    distance = np.linalg.norm(own.mean(1, keepdims=True) - rows_to_centres(rows), axis=-1)
    metres = pixels * (distance / rows[..., 0]).astype(np.float32)[..., None]
    rejected = (faults.far_frames(metres, seen) | ~believed)[..., None] | (
        metres > max(0.15, 5 * np.median(metres[seen]))
    )
    rejected, pixels = (np.where(turned, x[:, :, twins], x) for x in (rejected, pixels))
    by_view = np.array(
        [np.median(pixels[:, v][given[:, v]]) if given[:, v].any() else 0 for v in range(given.shape[1])]
    )
    uncertainty = radius[:, indices(JOINTS, map(_carrier, result.names))].astype(np.float32)
    return RigLiftResult(
        *(result.joints, result.names, result.cameras, result.fps, result.up),
        uncertainty,
        pixels,
        by_view,
        rejected & given,
        turned & given,
        dict(sorted(left_out.items())),
    )
