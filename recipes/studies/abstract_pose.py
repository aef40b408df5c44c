"""camenv study abstract-pose --motions cmu-train --test cmu-test --test accad --test hdm05 --out study

The abstract-image paper's studies (§5.3, §5.5), with every variant trained for the same small number of steps.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

import zoo
from camenv.geometry.metrics import procrustes_errors
from camenv.render import codes
from camenv.render.solids import LIMB_PARTS, PART_COUNT
from recipes.evaluation.poses import pose_errors, pose_targets, single_views
from recipes.studies import Study
from recipes.train import run_task
from recipes.train_abstract_pose import AbstractPoseTask
from zoo.abstract_pose.shapes import FEATURES
from zoo.record import Measurement

STEPS, IMAGES = 400, 2048
_SMALL = {"width": 96, "layers": 3}
_FREE = {**_SMALL, "harmonics": 0}  # Waves around the circle wrap by construction, so these studies free every cell.
VARIANTS: dict[str, dict[str, Any]] = {
    "as bundled, but small": {},
    "free cells, grid 128": {"network": _FREE},
    "free cells, no wrapping": {"network": {**_FREE, "wrap": False}},
    "free cells, grid 32": {"network": {**_FREE, "grid": 32}},
    "free cells, grid 16": {"network": {**_FREE, "grid": 16}},
    "4 dome rows": {"dome_rows": 4},
    "1 dome row": {"dome_rows": 1},
    "cube images only": {"flat": 0},
}


class KeypointTask(AbstractPoseTask):
    """The same network, given each part's exact keypoints and nothing of what hides what."""

    name = "keypoints"
    _LIMB_ENDS = np.array([[codes.JOINTS.index(end) for end in limb[:2]] for limb in LIMB_PARTS.values()])

    def inputs(self, obs: dict, truth: dict) -> np.ndarray:
        centre = -np.einsum("bji,bj->bi", truth["R"][:, 0], truth["t"][:, 0])
        local = (truth["joints"][:, 0] - centre[:, None]) @ truth["image_R"][:, 0, 0].mT
        points = local[..., :2] / local[..., 2:]
        points *= 10 / np.ptp(points, axis=1).max(1)[:, None, None]
        features = np.zeros((len(points), PART_COUNT, FEATURES), np.float32)
        start, end = points[:, self._LIMB_ENDS[:, 0]], points[:, self._LIMB_ENDS[:, 1]]
        features[:, 0, : points[0].size] = points.reshape(len(points), -1) / 2
        features[:, 1:, :7] = np.dstack([start / 2, end / 2, end - start, np.linalg.norm(end - start, axis=-1)])
        return features


def study(job: Study) -> Iterator[list[Measurement]]:
    found = []
    trained = [(name, AbstractPoseTask, changes) for name, changes in VARIANTS.items()]
    for number, (name, kind, changes) in enumerate([*trained, ("2D keypoints", KeypointTask, {})]):
        task = run_task(
            kind, {"network": _SMALL, "batch": 256, **changes}, job.data, job.out / str(number), job.steps or STEPS
        )
        for index, (test, motions) in enumerate(job.tests.items()):
            cube = _measure(task, motions, "cube")
            figures = {f"{test}_mm": cube[0]}
            if index == 0:
                figures |= {"flat_mm": _measure(task, motions, "flat")[0], "viewpoint_deg": cube[1]}
            found += [Measurement(data=name, metric=key, value=value) for key, value in figures.items()]
    yield found
    bundled, motions = zoo.from_pretrained(job.model or "abstract-pose"), next(iter(job.tests.values()))
    yield _missing_limbs(bundled, motions)
    yield _bone_scale(bundled, motions)


def _measure(task: Any, motions: Any, style: str) -> np.ndarray:
    batches = single_views(motions, IMAGES, observe="labels", style=style)
    return np.hstack([pose_errors(task.model.infer(task.inputs(obs, truth)), truth) for obs, truth in batches]).mean(1)


def _missing_limbs(model: Any, motions: Any) -> list[Measurement]:
    """Limbs are erased from the image, so a gap is left where one lay over another part."""
    rng, errors = np.random.default_rng(0), []
    for obs, truth in single_views(motions, IMAGES, observe="labels"):
        labels, rows = obs["labels"][:, 0, 0], []
        for limb in rng.permuted(np.tile(np.arange(1, PART_COUNT), (len(labels), 1)), axis=1).T[:5]:
            rows.append(pose_errors(model.infer(model.prepare(labels)), truth)[0])
            labels = labels * (labels != limb[:, None, None] + 1)
        errors.append(rows)
    return [
        Measurement(data=f"{n} limbs missing", metric="mpjpe_mm", value=v)
        for n, v in enumerate(np.hstack(errors).mean(1))
    ]


def _bone_scale(model: Any, motions: Any) -> list[Measurement]:
    """Errors with no scale fitted, as in the paper's Fig. 8b."""
    batches = [
        (model.prepare(obs["labels"][:, 0, 0]), pose_targets(truth)[0])
        for obs, truth in single_views(motions, IMAGES, observe="labels")
    ]
    inputs, truth = (np.concatenate(part) for part in zip(*batches))
    choices = {"predicted lengths": None} | {
        f"preset lengths × {s}": s * codes.PRESET_LENGTHS for s in (0.5, 0.9, 1.0, 1.1, 1.5)
    }
    found = []
    for name, lengths in choices.items():
        joints = model.infer(inputs, lengths=lengths).joints
        figures = {
            "unscaled_mm": np.linalg.norm(joints - truth, axis=-1),
            "procrustes_mm": procrustes_errors(joints, truth),
        }
        found += [Measurement(data=name, metric=key, value=1000 * value.mean()) for key, value in figures.items()]
    return found
