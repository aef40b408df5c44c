"""The errors of a model that reads abstract images."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import camenv
from camenv import LIMBS
from camenv.body.skeleton import indices
from camenv.envs.simulator import MotionsLike
from camenv.render import codes
from recipes.evaluation.cases import SEED
from zoo.record import Measurement

BATCH = 128


def pose_targets(truth: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """For a batch of single images: joints [B, 14, 3] from the pelvis in the image's axes, and the viewpoint [B, 2]."""
    joints, R = truth["joints"][:, 0], truth["image_R"][:, 0, 0]
    return (joints - joints[:, :1]) @ R.mT, codes.viewpoint_of(joints, R)


def scaled_errors_mm(joints: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """[N]: the limb joints' mean distance after the least-squares scale for each image, and no rotation."""
    a, b = (x[:, indices(codes.JOINTS, LIMBS)] for x in (joints, truth))
    size = (a * b).sum((1, 2), keepdims=True) / (a * a).sum((1, 2), keepdims=True)
    return 1000 * np.linalg.norm(size * a - b, axis=-1).mean(1)


def viewpoint_errors_deg(viewpoint: np.ndarray, truth: np.ndarray) -> np.ndarray:
    cosines = (codes.angles_to_direction(viewpoint) * codes.angles_to_direction(truth)).sum(-1)
    return np.degrees(np.arccos(cosines.clip(-1, 1)))


def pose_errors(result: Any, truth: dict[str, np.ndarray]) -> np.ndarray:
    """[2, N]: the joints' error in millimetres, and the viewpoint's in degrees."""
    joints, viewpoint = pose_targets(truth)
    return np.array([scaled_errors_mm(result.joints, joints), viewpoint_errors_deg(result.viewpoint, viewpoint)])


def single_views(motions: MotionsLike, count: int, **arguments: Any) -> Iterator[tuple[dict, dict]]:
    """Batches of one frame from one camera; by default a noiseless one of the dome's."""
    options: dict[str, Any] = {"skeleton": codes.JOINTS, "rig": "dome", "noise": None} | arguments
    env = camenv.make(views=1, motions=motions, **options)
    env.reset(seed=SEED)
    for first in range(0, count, BATCH):
        yield env.sample(min(BATCH, count - first))


def measure_pose(model: Any, motions: MotionsLike, name: str, count: int = 8192) -> list[Measurement]:
    found = []
    for style in ("cube", "flat"):
        batches = single_views(motions, count, observe="image", style=style)
        errors = [pose_errors(model.predict(obs["image"][:, 0, 0]), truth) for obs, truth in batches]
        means = zip(("mpjpe_mm", "viewpoint_deg"), np.hstack(errors).mean(1))
        found += [Measurement(data=f"{name}, {style} images", metric=metric, value=value) for metric, value in means]
    return found
