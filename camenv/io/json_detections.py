"""Detections in JSON: OpenPose's file for each frame, MMPose's three forms, and COCO results."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from camenv.errors import InputError
from camenv.io.reading import last_number, reading
from camenv.io.sightings import Detections

_KIND = "OpenPose, MMPose or COCO JSON"
_MAX_FRAME_BYTES = 2**24


def read_json(path: Path) -> Detections:
    """A file that holds a whole recording, or one image."""
    with reading(path, _KIND):
        data, names, first = json.loads(path.read_bytes()), None, 0
        if isinstance(data, dict) and "instance_info" in data:  # MMPose's demo script, which counts from 1.
            if by_id := data.get("meta_info", {}).get("keypoint_id2name"):
                names = [str(by_id[key]) for key in sorted(by_id, key=int)]
            data, first = data["instance_info"], 1
        head = data[0] if isinstance(data, list) and data else {}
        if "frame_id" in head:
            frames = [(int(frame["frame_id"]) - first, _people(frame["instances"])) for frame in data]
        elif "image_id" in head:
            frames = [(_image_number(found["image_id"]), _people([found])) for found in data]
        else:
            frames = [(0, _people(data))]
        return Detections.from_frames(path, frames, names=names)


def read_json_folder(folder: Path, paths: list[Path]) -> Detections:
    """A file for each frame, whose name ends in its number. Files that hold no keypoints are passed over."""
    frames: dict[int, tuple[Path, list[np.ndarray]]] = {}
    for path in paths:
        if (number := last_number(path.stem)) is None:
            continue
        with reading(path, _KIND, _MAX_FRAME_BYTES):
            if not _is_frame(data := json.loads(path.read_bytes())):
                continue
            people = _people(data)
            other, theirs = frames.setdefault(number, (path, people))
            if other != path and not np.array_equal(people, theirs, equal_nan=True):
                raise InputError(f"it and {other.name} are both frame {number}; keep one take in a folder")
    try:
        if not frames:
            raise InputError("holds no numbered JSON files of keypoints; give each camera's own folder or file")
        return Detections.from_frames(folder, ((number, people) for number, (_, people) in frames.items()))
    except InputError as error:
        raise InputError(f"{folder}: {error}") from None


def _is_frame(data: Any) -> bool:
    if isinstance(data, list):
        return all(isinstance(person, dict) and "keypoints" in person for person in data[:1])
    return isinstance(data, dict) and "people" in data


def _people(data: Any) -> list[np.ndarray]:
    if not _is_frame(data):
        raise InputError(f"it holds no people with keypoints, so it is not {_KIND}")
    if isinstance(data, dict):
        return [_triples(person["pose_keypoints_2d"]) for person in data["people"] if person["pose_keypoints_2d"]]
    return [_instance(person) for person in data if person["keypoints"]]


def _instance(person: dict) -> np.ndarray:
    points = np.array(person["keypoints"], np.float32)
    if points.ndim == 2 and points.shape[1] == 2:
        return np.column_stack([points, np.array(person.get("keypoint_scores", [1] * len(points)), np.float32)])
    if "keypoint_scores" in person:
        raise InputError(f"its keypoints have shape {list(points.shape)}; give the 2D ones, in pixels")
    return _triples(points)


def _triples(numbers: Any) -> np.ndarray:
    return np.array(numbers, np.float32).reshape(-1, 3)


def _image_number(image_id: Any) -> int:
    if (number := last_number(Path(str(image_id)).stem)) is None:
        raise InputError(f"the image_id {image_id!r:.60} holds no frame number")
    return number
