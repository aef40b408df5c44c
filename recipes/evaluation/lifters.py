"""A lifter's errors, beside those of triangulation that is given the true cameras."""

from collections.abc import Iterable
from typing import Any

import numpy as np

import camenv
from camenv import LIMBS
from camenv.body.skeleton import indices, limbs_from_hips
from camenv.envs.simulator import MotionsLike
from camenv.geometry.gaps import bridge_gaps
from camenv.geometry.metrics import aligned_errors, fit_similarity, procrustes_errors, relative_rotation_errors
from recipes.evaluation.cases import Case, simulated_cases
from zoo.record import Measurement, averages

RIGS = (("wide", 4), ("wide", 1), ("wide", 2), ("wide", 8), ("h36m", 4), ("random", 4))


def mpjpe_mm(limbs: np.ndarray, truth: np.ndarray) -> float:
    """The hip-relative error of the 12 limb joints [T, 12, 3], after one rotation and one scale for the clip."""
    return 1000 * float(aligned_errors(limbs_from_hips(limbs, LIMBS), limbs_from_hips(truth, LIMBS)).mean())


def limbs_of(result: Any) -> np.ndarray:
    return np.asarray(result.joints)[:, indices(result.names, LIMBS)]


def triangulated(case: Case) -> np.ndarray:
    """The baseline's limb joints: linear triangulation, with gaps bridged."""
    limbs = indices(case.names, LIMBS)
    return bridge_gaps(camenv.triangulate(case.keypoints[:, :, limbs], case.cameras, case.confidence[:, :, limbs]))


def errors_of(result: Any, case: Case) -> dict[str, float]:
    """`result` has `joints` and `names`, and may have `cameras`. Views that it left out have no camera errors."""
    limbs, truth = limbs_of(result), case.truth
    into_world = fit_similarity(limbs, truth)
    errors = {
        "mpjpe_mm": mpjpe_mm(limbs, truth),
        "p_mpjpe_mm": 1000 * procrustes_errors(limbs, truth).mean(),
        "world_mm": 1000 * np.linalg.norm(into_world(limbs) - truth, axis=-1).mean(),
    }
    if len(case.cameras) > 1:
        errors["triangulation_mm"] = mpjpe_mm(triangulated(case), truth)
    if getattr(result, "cameras", None) is not None:
        used = [view for view in range(len(case.cameras)) if view not in getattr(result, "left_out", ())]
        found, true = result.cameras[used], case.cameras[used]
        if len(used) > 1:
            errors["rotation_deg"] = np.degrees(relative_rotation_errors(found.R, true.R).mean())
        errors["position_cm"] = 100 * np.linalg.norm(into_world(found.centres) - true.centres, axis=1).mean()
        errors["focal_percent"] = 100 * np.median(np.abs(found.K[:, 0, 0] / true.K[:, 0, 0] - 1))
    return errors


def measure_cases(lifter: Any, cases: Iterable[Case], name: str) -> list[Measurement]:
    calibrated = getattr(lifter, "needs_cameras", False)
    rows = [
        errors_of(case.lifted_by(lifter, **{"cameras": case.cameras} if calibrated else {}), case) for case in cases
    ]
    return [
        *averages(name, rows),
        Measurement(data=name, metric="worst_mm", value=max(row["mpjpe_mm"] for row in rows)),
    ]


def measure_lifter(
    lifter: Any, motions: MotionsLike, name: str, clips: int = 48, rigs: Iterable = RIGS
) -> list[Measurement]:
    """Errors by rig and number of views. `lifter` is anything with a `lift` method like the zoo's."""
    found = []
    for rig, views in rigs:
        if views < getattr(lifter, "fewest_views", 1):
            continue
        cases = simulated_cases(motions, clips, rig=rig, views=views)
        found += measure_cases(lifter, cases, f"{name}, {rig} rig, {views} view{'s' * (views > 1)}")
    return found
