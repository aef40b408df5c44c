"""Loading each model and using it. Anipose and MediaPipe are timed too if they are installed."""

import importlib.util
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.torch import load_file

import camenv
import zoo
from camenv.io.photos import as_photo
from recipes.benchmarks.files import recording
from recipes.benchmarks.timing import Baseline, Job, Row
from recipes.capture import lift_files
from recipes.evaluation.cases import simulated_cases
from recipes.evaluation.peers import Anipose
from recipes.pose import PoseReader
from recipes.routes import has_detector
from zoo.abstract_pose.network import AbstractPoseConfig
from zoo.to_abstract.network import ImageToAbstractConfig

_FRAMES, _IMAGES, _PHOTOS = (100, 300, 3000), (1, 256, 2560), (1, 4, 40)
_PAPER: dict[str, Any] = {"backbone": "hrnet", "width": 32}


def rows(folder: Path) -> Iterator[Row]:
    for name in zoo.list_models():
        reading = Baseline("reading its file", _fixed(load_file, zoo.BUNDLED / name / zoo.hub.WEIGHTS))
        yield Row(f"load {name}", "model", (1,), _fixed(zoo.from_pretrained, name), reading)
    anipose = Baseline("Anipose", partial(_lift, "anipose")) if importlib.util.find_spec("aniposelib") else None
    for name in ("poseirm", "riglift"):
        yield Row(f"{name}, 4 views", "frames", _FRAMES, partial(_lift, name), anipose if name == "riglift" else None)
        yield Row(f"{name}, 300 frames", "views", (1, 4, 32), partial(_lift, name, 300))
    yield Row("lift_files and save, 4 views", "frames", (100, 1800, 18000), partial(_capture, folder))
    paper = Baseline("the paper's HRNets", lambda n: _predict(zoo.AbstractPose(AbstractPoseConfig(**_PAPER)), n), 2)
    yield Row("abstract-pose", "images", _IMAGES, lambda n: _predict(zoo.from_pretrained("abstract-pose"), n), paper)
    yield Row("keypoints-to-abstract", "people", _IMAGES, _from_keypoints)
    config = ImageToAbstractConfig(**_PAPER, size=256)
    paper = Baseline("the paper's HRNet", lambda n: _in_boxes(zoo.ImageToAbstract(config), n), 1)
    yield Row(
        "image-to-abstract, in boxes",
        "photos",
        _PHOTOS,
        lambda n: _in_boxes(zoo.from_pretrained("image-to-abstract"), n),
        paper,
    )
    for route in ("network", "detector")[: 1 + has_detector()]:
        warm = route == "network"  # MediaPipe does not survive a fork.
        yield Row(f"photo to pose, {route} route", "megapixels", (1, 12, 120), partial(_photo, route), warm=warm)


def _fixed(function: Callable, *arguments: Any) -> Callable[[int], Job]:
    return lambda _: partial(function, *arguments)


def _lift(name: str, frames: int, views: int = 0) -> Job:
    """Without `views`, on Human3.6M's rig."""
    rig: dict[str, Any] = {"rig": "wide", "views": views} if views else {"rig": "h36m"}
    (case,) = simulated_cases("builtin", 1, frames, noise=camenv.DetectorNoise(mishaps=False), **rig)
    if name == "anipose":
        return lambda: case.lifted_by(Anipose(), cameras=case.cameras)
    return partial(case.lifted_by, zoo.from_pretrained(name))


def _capture(folder: Path, frames: int) -> Job:
    np.save(path := folder / "take.npy", recording(frames, 4))
    return lambda: lift_files(path, image_size=(1000, 1000)).save(folder / "capture", force=True)


def images(count: int, style: str) -> np.ndarray:
    (env := camenv.make(views=1, rig="dome", observe="image", style=style)).reset(seed=0)
    return env.sample(count)[0]["image"][:, 0, 0]


def _predict(model: Any, count: int) -> Job:
    return partial(model.eval().predict, images(count, "cube"))


def _in_boxes(model: Any, count: int) -> Job:
    return partial(model.eval().predict, images(count, "shaded"), boxes=[(0, 0, 256, 256)] * count)


def _from_keypoints(count: int) -> Job:
    model, found = zoo.from_pretrained("keypoints-to-abstract"), recording(count, 1)[:, 0]
    return lambda: model.predict(found[..., :2], found[..., 2], joints="coco17").images


def _photo(route: str, megapixels: int) -> Job:
    photo = as_photo(images(1, "shaded")[0]).resize((round(1000 * megapixels**0.5),) * 2)
    return partial(PoseReader(route), photo)
