"""OpenPose's output: a folder for each camera, with a JSON file for each frame."""

import json
import os
import re
from pathlib import Path

import numpy as np

from camenv.errors import InputError

MAX_FILE_BYTES, MAX_FRAMES = 2**24, 2_000_000


def read_openpose(folder: str | os.PathLike) -> dict[int, np.ndarray]:
    """For each frame number, the people found: [P, J, 3] of x, y and confidence. Other files are passed over."""
    folder = Path(folder).expanduser()
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder; give a folder of OpenPose JSON files for each camera")
    files: dict[int, Path] = {}
    for path in sorted(folder.iterdir()):
        numbers = re.findall(r"[0-9]+", path.stem)
        if path.suffix.lower() == ".json" and numbers and not path.name.startswith("."):
            if (other := files.setdefault(int(numbers[-1]), path)) != path:
                raise InputError(
                    f"{other} and {path.name} are both frame {int(numbers[-1])}; keep one take in a folder"
                )
    if not files:
        raise InputError(f"{folder}: holds no numbered .json files; give each camera's own folder")
    if (span := max(files) - min(files) + 1) > min(MAX_FRAMES, 1000 + 100 * len(files)):
        ends = " to ".join(files[end(files)].name for end in (min, max))
        raise InputError(
            f"{folder}: {len(files):,} files span {span:,} frames, {ends}; the last number must be the frame's"
        )
    frames = {number: _read_frame(files[number]) for number in sorted(files)}
    if len(counts := {people.shape[1] for people in frames.values() if len(people)}) > 1:
        raise InputError(f"{folder}: its files have {sorted(counts)} joints; keep one detector's output in a folder")
    return frames


def _read_frame(path: Path) -> np.ndarray:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: is larger than {MAX_FILE_BYTES >> 20} MB, so it is not one frame's keypoints")
    try:
        listed = (person["pose_keypoints_2d"] for person in json.loads(path.read_bytes())["people"])
        people = np.array([numbers for numbers in listed if len(numbers)], np.float32)
        return people.reshape(len(people), -1 if len(people) else 0, 3)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not valid OpenPose JSON ({error}); mend or remove it") from None
    except (KeyError, TypeError):
        raise InputError(f"{path}: has no people[].pose_keypoints_2d, so it is not OpenPose's; remove it") from None
