"""camenv evaluate poseirm --motions cmu-test

A lifter's errors on simulated scenes, beside triangulation that is given the true cameras.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import camenv
import zoo
from camenv import LIMBS, Cameras
from camenv.body.skeleton import limbs_from_hips
from camenv.envs.simulator import MotionsLike
from camenv.geometry.metrics import aligned_errors, relative_rotation_errors
from recipes.evaluate_pose import SEED, measure_pose
from zoo.record import Measurement

CASES = (("wide", 4), ("h36m", 4), ("wide", 8), ("wide", 2), ("wide", 1))
FRAMES = 100


def scenes(motions: MotionsLike, rig: str, views: int, count: int, frames: int = FRAMES) -> Iterator[tuple[dict, dict, Cameras]]:
    env = camenv.make(motions=motions, rig=rig, views=views, skeleton=LIMBS)
    env.reset(seed=SEED)
    for _ in range(count):
        obs, truth = ({key: value[0] for key, value in arrays.items()} for arrays in env.sample(1, frames))
        yield obs, truth, Cameras(truth["K"], truth["distortion"], truth["R"], truth["t"], obs["image_size"])


def mpjpe_mm(joints: np.ndarray, names: Any, truth: np.ndarray, truth_names: Any) -> float:
    """The 12 limb joints' hip-relative error, after one rotation and one scale for the clip."""
    return 1000 * float(aligned_errors(limbs_from_hips(joints, names), limbs_from_hips(truth, truth_names)).mean())


def triangulate_throughout(obs: dict, cameras: Cameras) -> np.ndarray:
    """The baseline. Gaps are bridged over time, and a joint that is never found sits at the body's centre."""
    joints = camenv.triangulate(obs["keypoints"], cameras, obs["confidence"])
    frames, known = np.arange(len(joints)), np.isfinite(joints[..., 0])
    for j in np.flatnonzero(known.any(0)):
        joints[:, j] = np.stack([np.interp(frames, frames[known[:, j]], x) for x in joints[known[:, j], j].T], 1)
    joints[:, ~known.any(0)] = joints[:, known.any(0)].mean(1, keepdims=True) if known.any() else 0
    return joints


def measure_lifter(lifter: Any, motions: MotionsLike, name: str, brief: bool = False, clips: int = 48) -> list[Measurement]:
    found = []
    for rig, views in CASES[:1] if brief else CASES:
        rows = []
        for obs, truth, cameras in scenes(motions, rig, views, clips // 2 if brief else clips):
            result = lifter.lift(obs["keypoints"], obs["confidence"], joints=LIMBS, image_size=obs["image_size"], fps=30)
            row = {"mpjpe_mm": mpjpe_mm(result.joints, result.names, truth["joints"], LIMBS)}
            if views > 1:
                row["triangulation_mm"] = mpjpe_mm(triangulate_throughout(obs, cameras), LIMBS, truth["joints"], LIMBS)
                row["rotation_deg"] = np.degrees(relative_rotation_errors(result.cameras.R, cameras.R).mean())
            rows.append(row)
        data = f"{name}, {rig} rig, {views} view{'s' * (views > 1)}"
        found += [Measurement(data=data, metric=key, value=np.mean([row[key] for row in rows])) for key in rows[0]]
    return found


def evaluate(model: str, motions: str) -> list[Measurement]:
    loaded, name = zoo.from_pretrained(model), motions if motions == "builtin" else Path(motions).resolve().name
    clips = camenv.GeneratedMotions(seed=2) if motions == "builtin" else camenv.load_motions(motions)
    return (measure_lifter if isinstance(loaded, zoo.Lifter) else measure_pose)(loaded, clips, name)


def table(errors: list[Measurement]) -> str:
    metrics, sets = (list(dict.fromkeys(getattr(error, field) for error in errors)) for field in ("metric", "data"))
    values, width = {(error.data, error.metric): f"{error.value:.1f}" for error in errors}, max(map(len, sets))
    rows = [("", metrics), *((data, [values.get((data, metric), "-") for metric in metrics]) for data in sets)]
    return "\n".join("  ".join([data.ljust(width), *(c.rjust(len(m)) for c, m in zip(cells, metrics))]) for data, cells in rows)
