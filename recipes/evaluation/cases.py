"""Clips with ground truth to measure a lifter on: simulated ones, and a user's own."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np

import camenv
from camenv import LIMBS, Cameras, InputError
from camenv.body.clips import FPS_RANGE
from camenv.body.skeleton import Names, indices, joint_names
from camenv.envs.simulator import MotionsLike
from camenv.errors import number, shaped
from camenv.geometry.triangulation import clean_detections
from camenv.io.npz import read_npz

SEED = 2**40  # No training run is likely to have this seed.
FORMAT_VERSION = 1
_CAMERA_KEYS = [field.name for field in fields(Cameras)]


@dataclass(frozen=True, eq=False)
class Case:
    keypoints: np.ndarray  # [T, V, J, 2]
    confidence: np.ndarray  # [T, V, J]
    names: Names
    fps: float
    cameras: Cameras  # The true ones.
    truth: np.ndarray  # [T, 12, 3], the joints of `LIMBS`

    @classmethod
    def from_sample(cls, env: camenv.PoseRoom, obs: dict, truth: dict, index: int) -> Self:
        cameras = Cameras(**{key: (obs | truth)[key][index] for key in _CAMERA_KEYS})
        limbs = truth["joints"][index][:, indices(env.joint_names, LIMBS)]
        return cls(obs["keypoints"][index], obs["confidence"][index], tuple(env.joint_names), env.fps, cameras, limbs)

    def lifted_by(self, lifter: Any, **options: Any) -> Any:
        arguments = {"joints": list(self.names), "image_size": self.cameras.image_size, "fps": self.fps}
        return lifter.lift(self.keypoints, self.confidence, **arguments, **options)


def simulated_cases(motions: MotionsLike, count: int, frames: int = 100, **arguments: Any) -> Iterator[Case]:
    """By default only the 12 limb joints are given, as every detector has those."""
    env = camenv.make(motions=motions, **{"skeleton": LIMBS, **arguments})
    env.reset(seed=SEED)
    for _ in range(count):
        yield Case.from_sample(env, *env.sample(1, frames), 0)


def stored_cases(path: str | os.PathLike) -> dict[str, list[Case]]:
    """One file, or the files under a folder, grouped by the folder that holds each."""
    path, groups = Path(path).expanduser(), {}  # type: ignore[var-annotated]
    for file in sorted(path.rglob("[!.]*.npz")) if path.is_dir() else [path]:
        with read_npz(
            file, FORMAT_VERSION, ("keypoints", "confidence", "names", "fps", "truth", *_CAMERA_KEYS)
        ) as arrays:
            names, cameras = joint_names(arrays["names"].tolist()), Cameras(*(arrays[key] for key in _CAMERA_KEYS))
            detections = clean_detections(arrays["keypoints"], arrays["confidence"], len(cameras), len(names))
            truth = shaped("truth", arrays["truth"], len(detections[0]), len(LIMBS), 3)
            case = Case(*detections, names, number("fps", arrays["fps"], *FPS_RANGE), cameras, truth)
        groups.setdefault(file.resolve().parent.name, []).append(case)
    if not groups:
        raise InputError(f"{path}: holds no .npz cases")
    return groups
