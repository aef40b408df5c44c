"""The errors of the models that draw abstract images: their keypoints, their occlusion matrices, and the poses."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
from tqdm import tqdm

import zoo
from camenv import LAYOUTS, LIMBS
from camenv.body.skeleton import indices
from camenv.envs.simulator import MotionsLike
from camenv.geometry.metrics import procrustes_errors
from camenv.io.photo_labels import LabelledPhoto
from recipes.evaluation.poses import single_views
from recipes.labelled import load_example
from recipes.routes import Route
from zoo.record import Measurement

_SHOULDERS, _HIPS = (indices(LIMBS, (f"left_{x}", f"right_{x}")) for x in ("shoulder", "hip"))


def in_image(truth: dict[str, np.ndarray]) -> np.ndarray:
    """The joints of a batch of single views [B, J, 2], in the pixels of its images."""
    centres = -np.einsum("bji,bj->bi", truth["R"][:, 0], truth["t"][:, 0])
    rays = (truth["joints"][:, 0] - centres[:, None]) @ (truth["image_K"] @ truth["image_R"])[:, 0, 0].mT
    return rays[..., :2] / rays[..., 2:].clip(1e-3)


def hits(result: zoo.AbstractResult, truth: np.ndarray) -> np.ndarray:
    """For each labelled limb joint in `truth` [N, 12, 2], whether it is within a fifth of the torso's length."""
    limbs, torso = indices(result.names, LIMBS), truth[:, _SHOULDERS].mean(1) - truth[:, _HIPS].mean(1)
    excess = np.linalg.norm(result.keypoints[:, limbs] - truth, axis=-1) - np.linalg.norm(torso, axis=-1)[:, None] / 5
    return ((excess <= 0) & (result.confidence[:, limbs] > 0))[np.isfinite(excess)]


@cache
def _stage_two() -> zoo.AbstractPose:
    return zoo.from_pretrained("abstract-pose")


def pose_errors_mm(result: zoo.AbstractResult, limbs: np.ndarray) -> np.ndarray:
    """After Procrustes alignment, for each abstract image that has a figure; `limbs` [N, 12, 3] is the truth."""
    if not (drawn := result.has_figure).any():
        return np.empty(0)
    pose = _stage_two().predict(result.images[drawn])
    return 1000 * procrustes_errors(pose.joints[:, indices(pose.names, LIMBS)], limbs[drawn]).mean(1)


def summarise(name: str, batches: Iterable[tuple[zoo.AbstractResult, Any, Any, Any]]) -> list[Measurement]:
    """Each batch is a result and its true limb keypoints, occlusion matrices and limb joints; or None for any."""
    found: dict[str, list] = {"pck_percent": [], "occlusion_f1_percent": [], "p_mpjpe_mm": [], "drawn_percent": []}
    for result, keypoints, occlusion, limbs in batches:
        if keypoints is not None:
            found["pck_percent"] += list(100.0 * hits(result, keypoints))
        if occlusion is not None:
            said, true = result.occlusion > 0.5, occlusion > 0
            found["occlusion_f1_percent"] += [*100.0 * true[said], *100.0 * said[true]]
        if limbs is not None:
            found["p_mpjpe_mm"] += list(pose_errors_mm(result, limbs))
            found["drawn_percent"] += list(100.0 * result.has_figure)
    return [Measurement(data=name, metric=key, value=np.mean(values)) for key, values in found.items() if values]


def measure_image_reader(model: Any, motions: MotionsLike, name: str, count: int = 2048) -> list[Measurement]:
    batches = single_views(motions, count, skeleton=LIMBS, rig="wide", style="shaded", observe=("image", "occlusion"))
    return summarise(
        f"{name}, rendered people",
        (
            (model.predict(obs["image"][:, 0, 0]), in_image(truth), obs["occlusion"][:, 0, 0], truth["joints"][:, 0])
            for obs, truth in batches
        ),
    )


def measure_photos(route: Route, people: Sequence[LabelledPhoto], name: str) -> list[Measurement]:
    """A route is told where the person is only in a photo with several labelled people."""

    def read(person: LabelledPhoto) -> tuple:
        photo, keypoints, box, limbs, occlusion = load_example(person)
        truths = (None if x is None else x[None] for x in (keypoints[: len(LIMBS)], occlusion, limbs))
        return route.read(photo, box if counts[person.path] > 1 else None), *truths

    counts = Counter(person.path for person in people)
    return summarise(f"{name}, {route.name} route", map(read, tqdm(people, name, leave=False, disable=None)))


def measure_keypoint_reader(model: Any, motions: MotionsLike, name: str, count: int = 8192) -> list[Measurement]:
    def read(layout: str) -> Iterable:
        options = {"skeleton": layout, "rig": "wide", "noise": "detector", "observe": ("keypoints", "occlusion")}
        for obs, truth in single_views(motions, count, **options):
            result = model.predict(obs["keypoints"][:, 0, 0], obs["confidence"][:, 0, 0], joints=layout)
            yield result, None, obs["occlusion"][:, 0, 0], truth["joints"][:, 0, indices(LAYOUTS[layout], LIMBS)]

    return [error for layout in ("coco17", "mediapipe33") for error in summarise(f"{name}, {layout}", read(layout))]
