"""camenv study riglift --motions cmu-train --out study

What riglift promises beyond joint error, on held-out scenes of 20 seconds; and the weight of its variance penalty.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import zoo
from camenv import LIMBS, DetectorNoise, InputError, Motions
from camenv.body.skeleton import PARENT, indices
from camenv.geometry.metrics import fit_rotation_and_scale, fit_similarity
from recipes.capture import lift_files
from recipes.evaluation.cases import Case, simulated_cases
from recipes.evaluation.lifters import errors_of, limbs_of, measure_lifter, mpjpe_mm
from recipes.studies import Study
from recipes.train import run_task
from recipes.train_riglift import RigLiftTask
from zoo.lifting.size import stature
from zoo.record import Measurement, averages

SCENES, FRAMES, STEPS, WEIGHTS = 32, 600, 200, (0, 1, 10, 100)
_FAR = [name for name in LIMBS if PARENT[name] in LIMBS]
_BONES = indices(LIMBS, _FAR), indices(LIMBS, map(PARENT.__getitem__, _FAR))


def study(job: Study) -> Iterator[list[Measurement]]:
    lifter, motions = zoo.from_pretrained(job.model or "riglift"), job.data.held_out
    if isinstance(motions, Motions):  # Short clips would play back and forth, with the same poses again and again.
        motions = Motions([clip for clip in motions if len(clip.joints) / clip.fps >= 15] or motions, vary=True)
    yield long_scenes(lifter, motions)
    yield shifted_scenes(lifter, motions)
    found = []
    for weight in WEIGHTS:
        settings = {"irm": weight, "network": {"rounds": [[64, 2], [96, 3]]}}
        task = run_task(RigLiftTask, settings, job.data, job.out / f"irm-{weight}", job.steps or STEPS)
        errors = measure_lifter(task.model, job.data.held_out, "", 96, (("wide", 4), ("wide", 2)))
        found += [
            Measurement(data=f"λ = {weight}", metric=f"{error.metric}, {error.data.split(', ')[-1]}", value=error.value)
            for error in errors
            if error.metric in ("mpjpe_mm", "worst_mm")
        ]
    yield found


def long_scenes(lifter: Any, motions: Any, count: int = SCENES) -> list[Measurement]:
    cases = list(simulated_cases(motions, count + 1, FRAMES, rig="wide", views=4, noise=DetectorNoise(mishaps=False)))
    return _summary([_check(lifter, case, other) for case, other in zip(cases, cases[1:])])


def shifted_scenes(lifter: Any, motions: Any, count: int = SCENES) -> list[Measurement]:
    """`camenv lift` on views that start up to five seconds from the first, with the last at 25 fps."""
    rows: list[dict[str, float]] = []
    rng, rate, steps = np.random.default_rng(0), 150, np.array([5, 5, 5, 6])
    for case in simulated_cases(motions, count, 30 * rate, rig="wide", fps=rate, noise=DetectorNoise(mishaps=False)):
        detections, shifts = (
            np.concatenate([case.keypoints, case.confidence[..., None]], -1),
            rng.integers(-750, 751, 4),
        )
        shifts[0], truth, row = 0, case.truth[5 * rate : 25 * rate : 5], {}
        for name, starts, strides in (("in_step_mm", 0 * shifts, steps[[0] * 4]), ("shifted_mm", shifts, steps)):
            with tempfile.TemporaryDirectory() as folder:
                paths = [Path(folder, f"{v}.npy") for v in range(4)]
                for v, path in enumerate(paths):
                    np.save(path, detections[5 * rate + starts[v] :, v][: 20 * rate : strides[v]])
                options = {"joints": LIMBS, "image_size": case.cameras.image_size, "fps": rate / strides}
                try:
                    capture = lift_files(paths, model=lifter, **options)
                except InputError:  # The motion repeats, so it asks for --offsets.
                    break
            row[name] = mpjpe_mm(limbs_of(capture.clip), truth)
        else:
            misses = np.abs([view.start for view in capture.views] - shifts / rate)[1:] * 30
            row |= {"offset_frames": np.median(misses), "under_half_a_frame_percent": 100 * np.mean(misses < 0.5)}
        rows.append({**row, "refused_percent": 0} if len(row) > 2 else {"refused_percent": 100})
    return _summary(rows)


def _summary(rows: list[dict[str, float]]) -> list[Measurement]:
    means = averages("", rows)
    medians = {mean.metric: np.median([row[mean.metric] for row in rows if mean.metric in row]) for mean in means}
    return [
        Measurement(data=mean.metric, metric=kind, value=value)
        for mean in means
        for kind, value in (("mean", mean.value), ("median", medians[mean.metric]))
    ]


def _check(lifter: Any, case: Case, other: Case) -> dict[str, float]:
    result = case.lifted_by(lifter, height=stature(case.truth, LIMBS))
    limbs, truth = limbs_of(result), case.truth
    lengths, true_lengths = (np.linalg.norm(x[:, _BONES[0]] - x[:, _BONES[1]], axis=-1).mean(0) for x in (limbs, truth))
    turn, _ = fit_rotation_and_scale(limbs - limbs.mean((0, 1)), truth - truth.mean((0, 1)))
    misses = np.linalg.norm(fit_similarity(truth, limbs)(truth) - limbs, axis=-1)

    # For the first 80% of the clip, the last view shows somebody else; or is not given at all.
    keypoints, confidence, stray = case.keypoints.copy(), case.confidence.copy(), slice(0, round(0.8 * FRAMES))
    scale = case.cameras.image_size[-1] / other.cameras.image_size[0]
    keypoints[stray, -1], confidence[stray, -1] = other.keypoints[stray, 0] * scale.min(), other.confidence[stray, 0]
    strayed = replace(case, keypoints=keypoints, confidence=confidence)
    dropped = replace(case, keypoints=keypoints[:, :-1], confidence=confidence[:, :-1], cameras=case.cameras[:-1])
    errors = errors_of(result, case)
    return {
        **{key: errors[key] for key in ("mpjpe_mm", "focal_percent")},
        "limb_length_percent": 100 * np.abs(lengths / true_lengths - 1).mean(),
        "up_deg": np.degrees(np.arccos(min(turn[2, 2], 1))),
        "within_uncertainty_percent": 100 * (misses < result.uncertainty[:, indices(result.names, LIMBS)]).mean(),
        "given_cameras_mm": mpjpe_mm(limbs_of(case.lifted_by(lifter, cameras=case.cameras)), truth),
        "bystander_view_mm": mpjpe_mm(limbs_of(strayed.lifted_by(lifter)), truth),
        "dropped_view_mm": mpjpe_mm(limbs_of(dropped.lifted_by(lifter)), truth),
    }
