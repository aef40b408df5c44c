"""camenv pose photo.jpg --out out

A photo to an abstract image, and that to a 3D pose.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

import zoo
from camenv import LIMBS, InputError
from camenv.io.npz import write_npz
from camenv.io.photos import as_photo
from recipes.imports import import_named
from recipes.outputs import all_or_none, check_free
from recipes.routes import find_route, has_detector
from recipes.video import Detector
from zoo.abstract_pose.plot import plot_stages

FORMAT_VERSION = 1
FILES = PICTURE, ABSTRACT, ARRAYS = "pose.png", "abstract.png", "pose.npz"


@dataclass(frozen=True, eq=False)
class PhotoPose:
    photo: Image.Image  # Upright.
    abstract: zoo.AbstractResult
    pose: zoo.PoseResult

    @property
    def unseen(self) -> list[str]:
        """The limb joints that were not found in the photo, whose places in the pose are guesses."""
        return [name for name in LIMBS if not self.abstract.confidence[0, self.abstract.names.index(name)]]

    def save(self, out: str | os.PathLike, force: bool = False) -> None:
        abstract, pose = self.abstract, self.pose
        with all_or_none(Path(out).expanduser(), FILES, force) as folder:
            plot_stages(self.photo, abstract, pose).savefig(folder / PICTURE)
            Image.fromarray(abstract.images[0]).save(folder / ABSTRACT)
            arrays = {key: getattr(pose, key)[0] for key in ("joints", "joints_subject", "viewpoint")}
            arrays |= {key: getattr(abstract, key)[0] for key in ("keypoints", "confidence", "occlusion")}
            write_npz(folder / ARRAYS, FORMAT_VERSION, names=pose.names, keypoint_names=abstract.names, **arrays)


class PoseReader:
    """Call it with a file, a Pillow image or a uint8 array. The arguments are those of `camenv pose`."""

    def __init__(
        self, route: str | None = None, model: Any = None, detector: Callable[[], Detector] | None = None
    ) -> None:
        self.route, self._stage_two = find_route(route, model, detector), zoo.from_pretrained("abstract-pose")

    def __call__(self, photo: Any) -> PhotoPose:
        upright = as_photo(photo)
        if not (abstract := self.route.read(upright)).has_figure[0]:
            other = "--route network" if self.route.name == "detector" else "--route detector"
            raise InputError(
                f"{photo if isinstance(photo, str | os.PathLike) else 'the photo'}: "
                f"{'too little of anybody' if abstract.confidence.any() else 'nobody'} was found; "
                f"crop it around one whole person, or try {other}"
            )
        return PhotoPose(upright, abstract, self._stage_two.predict(abstract.images))


def pose(photo: Path, out: Path, force: bool, route: str | None, model: str | None, detector: str | None) -> None:
    check_free(out, FILES, force)
    reader = PoseReader(route, model, import_named(detector, "a detector's class") if detector else None)
    (found := reader(photo)).save(out, force)
    if found.unseen:
        print(f"Not seen, and so guessed: {', '.join(found.unseen)}.")
    if not (route or model or detector or has_detector()):
        print("A detector does better on real photos. In camenv's folder, run: pip install '.[video]'")
    print(f"wrote {out / PICTURE}, {ABSTRACT} and {ARRAYS}, by the {reader.route.name} route")
