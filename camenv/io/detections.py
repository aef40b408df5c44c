"""Reading 2D detections, in whichever format a file or folder holds."""

import os
from pathlib import Path

from camenv.errors import InputError
from camenv.io.arrays import read_arrays
from camenv.io.deeplabcut import read_deeplabcut
from camenv.io.json_detections import read_json, read_json_folder
from camenv.io.sightings import Detections

FORMATS = "a folder of OpenPose JSON, DeepLabCut CSV, MMPose or COCO JSON, .npy or .npz"
_TABLES, _ARRAYS = (".csv", ".tsv", ".txt"), (".npy", ".npz")


def read_detections(path: str | os.PathLike) -> list[Detections]:
    """One `Detections` for each camera in a file or folder. Only NumPy arrays can hold more than one."""
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"{path}: no such file or folder; give {FORMATS}")
    if path.is_dir():
        files = sorted(file for file in path.iterdir() if not file.name.startswith(".") and file.is_file())
        frames = [file for file in files if file.suffix.lower() == ".json"]
        whole = frames or [file for file in files if file.suffix.lower() in (".csv", *_ARRAYS)]
        return read_detections(whole[0]) if len(whole) == 1 else [read_json_folder(path, frames)]
    suffix = path.suffix.lower()
    if suffix in _ARRAYS:
        return read_arrays(path)
    if suffix in (".json", *_TABLES):
        return [(read_json if suffix == ".json" else read_deeplabcut)(path)]
    raise InputError(f"{path}: {suffix or 'such'} files hold no keypoints that camenv can read; give {FORMATS}")
