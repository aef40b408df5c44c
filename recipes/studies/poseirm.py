"""camenv study poseirm --motions cmu-train --test cmu-test --rig shelf.json --rig panoptic.json --out study

PoseIRM's experiments (§4.3 to §4.5), over three seeds at one small budget. A simulated detector on Human3.6M's four
cameras stands in for the recorded data; the rigs that are tested on are never trained on.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from scipy.spatial.transform import Rotation

import camenv
import zoo
from camenv import Cameras, Clip, DetectorNoise, Recording
from camenv.body.skeleton import indices
from camenv.geometry.metrics import nearest_rotation
from camenv.io.atomic import atomic_write
from recipes.evaluation.cases import SEED
from recipes.studies import Study
from recipes.train import run_task
from recipes.train_poseirm import PoseIRMTask, targets
from recipes.training.recorded import draw_recorded
from zoo.poseirm.network import JOINTS
from zoo.record import Measurement

STEPS, SEEDS, WEIGHTS = 400, (0, 1, 2), (0, 1, 10, 100)
TAKES, WINDOWS = 1000, 96  # Of three seconds, that stand for the recorded data; and for testing, on each rig.
_BASE = {
    "network": {"width": 64, "joint_width": 8, "temporal_layers": 1, "spatial_layers": 0},
    **{"batch": 32, "settings": 8, "compare": 4, "views": [4], "rigs": ["random"], "noise": "mvcpsa", "real": 0.5},
}
_FEW = 25  # Batches that are reused: 200 settings with four windows each.
_SYNTHESIS: dict[str, dict[str, Any]] = {"no synthesis": {"real": 1}, "DAPSA": {"noise": "dapsa"}, "MVCPSA": {}}
_PENALTY: dict[str, dict[str, Any]] = {
    f"λ = {weight}, {title} samples": {"irm": weight, "pool": pool}
    for title, pool in (("few", _FEW), ("unlimited", 0))
    for weight in WEIGHTS
}


def study(job: Study) -> Iterator[list[Measurement]]:
    source, test, steps = camenv.h36m_cameras(), next(iter(job.tests.values())), job.steps or STEPS
    others = _four_camera_rigs(job.rigs)
    data = replace(job.data, recorded=_record(job.data.train, source, TAKES))
    seen, unseen = [_windows(_record(test, source, WINDOWS))], [_windows(_record(test, x, WINDOWS)) for x in others]
    found: dict[str, list[dict[str, Any]]] = defaultdict(list)
    samples: dict[str, list[np.ndarray]] = defaultdict(list)
    for title, changes in (_SYNTHESIS | _PENALTY).items():
        for seed in SEEDS:
            settings = PoseIRMTask.Options(**{**_BASE, **changes, "seed": seed})
            folder = job.out / f"{settings.noise}-real{settings.real}-irm{settings.irm}-pool{settings.pool}-seed{seed}"
            model = run_task(PoseIRMTask, {**_BASE, **changes, "seed": seed}, data, folder, steps).model
            near, far = ([_errors(model, batch) for batch in batches] for batches in (seen, unseen))
            figures = {
                f"{place} {key}": float(np.mean([x[key] for x in rigs]))
                for place, rigs in (("seen", near), ("unseen", far))
                for key in near[0]
            }
            found[title].append(figures | {"worst rig mm": max(x["mm"].mean() for x in far), "folder": folder})
            samples[title] += [x["mm"] for x in far]
    errors = ["seen mm", "unseen mm", "worst rig mm"]
    yield _summary(found, _SYNTHESIS, errors)
    yield _summary(found, _PENALTY, errors)
    _plot(found, samples, job.out / "penalty.png")
    yield _summary(
        found, _SYNTHESIS, [f"{x} {key}" for x in ("seen", "unseen") for key in ("axis °", "angle °", "t cm")]
    )
    yield _head_only(job, [run["folder"] for run in found["MVCPSA"]], others[0], steps // 2)


def _four_camera_rigs(rigs: dict[str, Cameras]) -> list[Cameras]:
    """Up to three sets of four from each rig. With none given, six phone-like ones."""
    if not rigs:
        env = camenv.make(rig="wide")
        env.reset(seed=SEED)
        return [env.sample_cameras() for _ in range(6)]
    sets = ((rig, max(1, len(rig) // 4)) for rig in rigs.values())
    return [rig[first::gap][:4] for rig, gap in sets for first in range(min(3, gap))]


def _record(motions: Any, cameras: Cameras, count: int, other_skeleton: bool = False) -> tuple[Recording, ...]:
    env = camenv.make(motions=motions, rig=cameras, noise=DetectorNoise(0.6, mishaps=False))
    env.reset(seed=SEED)
    obs, truth = env.sample(count, 90)
    detections = np.concatenate([obs["keypoints"], obs["confidence"][..., None]], -1)
    joints = _other_skeleton(truth["joints"]) if other_skeleton else truth["joints"]
    return tuple(
        Recording(Clip(x, JOINTS, 30), "", "train", cameras, own, JOINTS) for x, own in zip(joints, detections)
    )


def _other_skeleton(joints: np.ndarray) -> np.ndarray:
    """Ground truth as another studio might define it: narrower hips and shoulders, and a higher neck."""
    moved = joints.copy()
    for towards, share, names in (
        ("pelvis", 0.3, ("left_hip", "right_hip")),
        ("neck", 0.2, ("left_shoulder", "right_shoulder", "spine")),
        ("head", 0.5, ("neck",)),
    ):
        at = indices(JOINTS, names)
        moved[..., at, :] += share * (joints[..., indices(JOINTS, [towards]), :] - joints[..., at, :])
    return moved


def _windows(recordings: tuple[Recording, ...]) -> dict[str, np.ndarray]:
    """Those in which every camera sees most of the subject, who may otherwise have walked out of a small studio."""
    batch = draw_recorded(recordings, np.random.default_rng(0), np.arange(4 * WINDOWS), 27, 4, 30)
    seen = (batch["confidence"] > 0).mean((1, 3)).min(1)
    return {key: x[np.argsort(seen < 0.7, kind="stable")[:WINDOWS]] for key, x in batch.items()}


@torch.inference_mode()
def _errors(model: Any, batch: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """For each window, the errors of the network's own outputs, with no alignment."""
    inputs = (torch.from_numpy(batch[key]).to(model.device) for key in ("keypoints", "confidence", "image_size"))
    (poses, R, t, *_), truth = (x.cpu().numpy() for x in model(*inputs)), targets(batch)
    # Each camera's rotation from the first, as an axis and an angle. Past half a turn, the axis flips.
    ours, true = (
        Rotation.from_matrix((x[:, 1:] @ x[:, :1].mT).reshape(-1, 3, 3)).as_rotvec()
        for x in (nearest_rotation(R), np.asarray(truth.R))
    )
    angles, true_angles = (np.linalg.norm(x, axis=1).clip(1e-9) for x in (ours, true))
    cosines = (ours * true).sum(1) / angles / true_angles
    return {
        "mm": 1000 * np.linalg.norm(poses - truth.poses, axis=-1).mean((1, 2, 3)),
        "axis °": np.degrees(np.arccos(np.abs(cosines).clip(0, 1))),
        "angle °": np.degrees(np.abs(np.where(cosines < 0, 2 * np.pi - angles, angles) - true_angles)),
        "t cm": 100 * np.linalg.norm(t - truth.t, axis=-1).mean(1),
    }


def _summary(found: dict[str, list[dict[str, float]]], titles: Any, keys: list[str]) -> list[Measurement]:
    return [
        Measurement(data=title, metric=key, value=float(np.mean(values)), spread=float(np.std(values, ddof=1)))
        for title in titles
        for key, values in ((key, [run[key] for run in found[title]]) for key in keys)
    ]


def _head_only(job: Study, trained: list[Any], rig: Cameras, steps: int) -> list[Measurement]:
    data = replace(job.data, recorded=_record(job.data.train, rig, TAKES, other_skeleton=True))
    batch, found = _windows(_record(next(iter(job.tests.values())), rig, WINDOWS, True)), defaultdict(list)
    for seed, folder in zip(SEEDS, trained):
        for title, changes in (("pose head only", {"head_only": True}), ("every layer", {})):
            settings = {**_BASE, "real": 1, "seed": seed, "start": str(folder), "lr": 1e-3, **changes}
            model = run_task(PoseIRMTask, settings, data, job.out / f"{title.split()[0]}-seed{seed}", steps).model
            found[f"{title} tuned"].append({"new rig and skeleton mm": float(_errors(model, batch)["mm"].mean())})
        before = _errors(zoo.from_pretrained(folder), batch)
        found["not tuned"].append({"new rig and skeleton mm": float(before["mm"].mean())})
    return _summary(found, found, ["new rig and skeleton mm"])


def _plot(found: dict[str, list[dict[str, float]]], samples: dict[str, list[np.ndarray]], path: Path) -> None:
    figure = Figure((10, 3.6), layout="constrained")
    sweep, spread = figure.subplots(1, 2)
    for title, colour in (("few", "C1"), ("unlimited", "C0")):
        for key, style in (("unseen mm", "-"), ("worst rig mm", ":")):
            runs = np.array([[run[key] for run in found[f"λ = {x}, {title} samples"]] for x in WEIGHTS])
            label = f"{title} samples, {key.removesuffix(' mm')}"
            sweep.errorbar(
                list(map(str, WEIGHTS)),
                runs.mean(1),
                runs.std(1, ddof=1),
                color=colour,
                ls=style,
                capsize=3,
                label=label,
            )
    for weight in (WEIGHTS[0], WEIGHTS[-1]):
        values = np.concatenate(samples[f"λ = {weight}, few samples"])
        spread.hist(values, np.linspace(0, 400, 41), histtype="step", label=f"λ = {weight}")
    sweep.set(xlabel="penalty weight λ", ylabel="error on unseen rigs (mm)", title="Mean and deviation over seeds")
    spread.set(xlabel="error (mm)", ylabel="windows", title="Unseen rigs, few samples for each setting")
    sweep.legend()
    spread.legend()
    with atomic_write(path) as file:
        figure.savefig(file, format="png", dpi=100)
