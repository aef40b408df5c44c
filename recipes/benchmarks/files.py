"""Each reader and writer, beside the plainest way to parse or write as many numbers."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
from PIL import Image

import camenv
from camenv.io.atomic import atomic_write
from camenv.io.photos import as_photo
from recipes.benchmarks import sample_datasets, sample_files
from recipes.benchmarks.timing import Baseline, Job, Row

_FRAMES = 30, 1800, 18000


def rows(folder: Path) -> Iterator[Row]:
    def fresh() -> Path:
        return Path(mkdtemp(dir=folder), "take")

    def write(suffix: str, frames: int) -> Job:
        return partial(camenv.save_motion, fresh().with_suffix(suffix), _clip(frames))

    def read(suffix: str, frames: int) -> Job:
        camenv.save_motion(path := fresh().with_suffix(suffix), _clip(frames))
        return partial(camenv.load_motions, path)

    def detections(writer: Callable, frames: int) -> Job:
        return partial(camenv.read_detections, writer(fresh(), recording(frames, 1), camenv.LAYOUTS["coco17"]))

    def dataset(name: str, frames: int) -> Job:
        getattr(sample_datasets, name)(root := fresh().parent, _clip(frames).joints)
        return partial(camenv.load_dataset, root)

    def photo(megapixels: int) -> Job:
        image = camenv.make(views=1, observe="image", style="shaded").sample(1)[0]["image"][0, 0, 0]
        Image.fromarray(image).resize((round(1000 * megapixels**0.5),) * 2).save(path := fresh().with_suffix(".jpg"))
        return partial(as_photo, path)

    def calibration(views: int) -> Job:
        cameras, path = camenv.dome_cameras()[:views], fresh().with_suffix(".toml")
        names = [f"camera {view}" for view in range(views)]
        return lambda: (camenv.write_calibration(path, cameras, names), camenv.read_calibration(path))  # type: ignore[func-returns-value]

    saving = Baseline("np.savetxt", lambda frames: partial(_save_text, fresh(), _clip(frames)))
    parsing = Baseline("json.loads", lambda frames: partial(json.loads, json.dumps(recording(frames, 1).tolist())))
    for suffix in (".npz", ".csv", ".trc", ".c3d", ".bvh"):
        yield Row(f"write motion, {suffix}", "frames", _FRAMES, partial(write, suffix), saving)
    for suffix in (".npz", ".trc", ".c3d", ".bvh"):
        yield Row(f"read motion, {suffix}", "frames", _FRAMES, partial(read, suffix), parsing)
    acclaim = lambda frames: partial(camenv.load_motions, sample_files.acclaim(fresh().parent, frames))  # noqa: E731
    yield Row("read motion, .amc", "frames", _FRAMES, acclaim, parsing)
    for writer in sample_files.WRITERS:
        yield Row(f"read detections, {writer.__name__}", "frames", _FRAMES, partial(detections, writer), parsing)
    for name in ("h36m", "totalcapture", "mpi_inf", "pw3d"):
        yield Row(f"read a data set, {name}", "frames a take", (30, 300, 3000), partial(dataset, name))
    yield Row("read a photo", "megapixels", (1, 12, 120), photo)
    yield Row("write and read a calibration", "views", (1, 4, 32), calibration)


def recording(frames: int, views: int) -> np.ndarray:
    """Simulated detections [T, V, 17, 3] in COCO's layout, from images of 1000 × 1000 pixels."""
    env = camenv.make(rig="h36m", views=views, skeleton="coco17", noise=camenv.DetectorNoise(mishaps=False))
    env.reset(seed=0)
    obs = env.sample(1, frames)[0]
    return np.concatenate([obs["keypoints"], obs["confidence"][..., None]], -1)[0]


def _clip(frames: int) -> camenv.Clip:
    (env := camenv.make(views=1)).reset(seed=0)
    return camenv.Clip(env.sample(1, frames)[1]["joints"][0], tuple(env.joint_names), 30)


def _save_text(path: Path, clip: camenv.Clip) -> None:
    with atomic_write(path) as file:
        np.savetxt(file, clip.joints.reshape(len(clip.joints), -1), "%.5f")
