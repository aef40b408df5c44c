"""Labelled photos: COCO keypoint files, and `.npz` files of 3D joints and cameras."""

import json
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from camenv.body.skeleton import LIMBS, Names, distinct, indices, plain_name
from camenv.errors import InputError, shaped
from camenv.geometry.cameras import Cameras, project_rows
from camenv.io.mocap import metres_per_unit
from camenv.io.npz import read_npz
from camenv.io.reading import read_text, reading

FORMAT_VERSION = 1
_FEWEST_LIMB_JOINTS = 4
_CAMERA_SHAPES = {"K": (3, 3), "distortion": (5,), "R": (3, 3), "t": (3,), "image_size": (2,)}


class LabelledPhoto(NamedTuple):
    """One person in a photo."""

    path: Path
    image_size: np.ndarray  # [2], of the upright photo as it was labelled
    names: Names
    keypoints: np.ndarray  # [J, 2]; NaN where there is no label
    box: np.ndarray  # [2, 2]: the person's top left and bottom right
    joints: np.ndarray | None = None  # [J, 3], metres, in the camera's axes


def read_photo_labels(path: str | os.PathLike) -> list[LabelledPhoto]:
    path = Path(path).expanduser()
    people = (_read_solid if path.suffix.lower() == ".npz" else _read_coco)(path)
    if not people:
        raise InputError(f"{path}: labels nobody with at least {_FEWEST_LIMB_JOINTS} of {', '.join(LIMBS)}")
    if absent := [photo for photo in dict.fromkeys(person.path for person in people) if not photo.is_file()]:
        raise InputError(f"{path}: {len(absent):,} of its photos are not there, such as {absent[0]}")
    return people


def _read_coco(path: Path) -> list[LabelledPhoto]:
    people = []
    with reading(path, "a COCO keypoint file, with images, annotations and categories"):
        content = json.loads(read_text(path))
        images = {image["id"]: image for image in content["images"]}
        layouts = {kind["id"]: tuple(map(plain_name, kind.get("keypoints", ()))) for kind in content["categories"]}
        limbs = {kind: np.isin(names, LIMBS) for kind, names in layouts.items()}
        folder = _photo_folder(path, _relative(content["images"][0]["file_name"]))
        for label in content["annotations"]:
            names, image = layouts[label["category_id"]], images[label["image_id"]]
            if int(label.get("iscrowd") or 0) or not label.get("keypoints"):
                continue
            if len(label["keypoints"]) != 3 * len(names):
                raise InputError(
                    f"a person in {image['file_name']} lacks three numbers for each of {len(names)} joints"
                )
            points = np.array(label["keypoints"], float).reshape(-1, 3)
            known = (points[:, 2] > 0) & np.isfinite(points).all(1)
            if known[limbs[label["category_id"]]].sum() >= _FEWEST_LIMB_JOINTS:
                size = shaped("an image's width and height", [image["width"], image["height"]], 2)
                keypoints, given = np.where(known[:, None], points[:, :2], np.nan), label.get("bbox")
                box = (
                    shaped("bbox", given, 4).reshape(2, 2).cumsum(0)
                    if given and all(float(x or 0) > 0 for x in given[2:])
                    else _box(keypoints)
                )
                people.append(LabelledPhoto(folder / _relative(image["file_name"]), size, names, keypoints, box))
        _check_pixels(people)
    return people


def _relative(name: str) -> str:
    return name.replace("\\", "/")


def _photo_folder(path: Path, example: str) -> Path:
    """Beside the labels; or as in COCO, where `annotations/person_keypoints_val2017.json` labels `val2017/`."""
    split, here = path.stem.rpartition("_")[2], path.absolute().parent
    folders = [base / inner for base in (here, here.parent) for inner in (split, f"images/{split}", "", "images")]
    return next((folder for folder in folders if (folder / example).is_file()), here)


def _box(keypoints: np.ndarray) -> np.ndarray:
    low, high = np.nanmin(keypoints, 0), np.nanmax(keypoints, 0)
    margin = 0.07 * max(*(high - low), 1)
    return np.array([low - margin, high + margin])


def _check_pixels(people: list[LabelledPhoto]) -> None:
    some = people[:: 1 + len(people) // 1000]
    if some and all(np.nanmax(np.abs(person.keypoints)) <= 2 for person in some):
        raise InputError("its keypoints are all within ±2, so they look normalised; give pixels")
    if 2 * sum((np.abs(np.nanmedian(x.keypoints, 0) / x.image_size - 0.5) > 0.5).any() for x in some) > len(some):
        raise InputError(
            "most of its people lie outside their photos; check the sizes, and any cameras' axes and units"
        )


def _read_solid(path: Path) -> list[LabelledPhoto]:
    required = "images", "joints", "names", "K", "R", "t", "image_size"
    with read_npz(path, FORMAT_VERSION, required, ["distortion"]) as arrays:
        files, names = arrays["images"].astype(str).ravel(), distinct([*map(plain_name, arrays["names"].astype(str))])
        joints = shaped("joints", arrays["joints"], len(files), len(names), 3)
        given = {key: (arrays.get(key, np.zeros(5)), shape) for key, shape in _CAMERA_SHAPES.items()}
        cameras = Cameras(**{key: [x] * len(files) if x.shape == shape else x for key, (x, shape) in given.items()})  # type: ignore[arg-type]
        if len(cameras) != len(files):
            raise InputError(f"it has {len(cameras):,} cameras for {len(files):,} images; give one, or one for each")
        indices(names, LIMBS)
        leg = joints[:, indices(names, ("left_hip", "left_knee", "left_ankle"))]
        unit = metres_per_unit(float(np.median(np.linalg.norm(np.diff(leg, axis=1), axis=-1).sum(1))))
        local = unit * (joints @ cameras.R.mT + cameras.t[:, None])
        if (behind := (local[..., 2] <= 0).any(1)).any():
            raise InputError(f"the person in {files[behind.argmax()]} is behind the camera; x_cam is R @ x_world + t")
        keypoints = project_rows(cameras.rows()[:, None], joints)[:, 0]
        people = [
            LabelledPhoto(path.parent / _relative(file), size, names, points, _box(points), solid)
            for file, size, points, solid in zip(files, cameras.image_size, keypoints, local)
        ]
        _check_pixels(people)
    return people
