"""Cameras in TOML, as Anipose, Pose2Sim and Caliscope write them; or in JSON, as a list with `Cameras`' fields."""

import json
import os
import tomllib
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np
import tomli_w

from camenv.errors import InputError, shaped
from camenv.geometry.cameras import Cameras
from camenv.io.atomic import atomic_write
from camenv.io.reading import last_number, read_text, reading

FORMAT_VERSION = 1
_KEYS = ("matrix", "distortions", "rotation", "translation", "size")


def read_calibration(path: str | os.PathLike) -> tuple[Cameras, list[str]]:
    """The cameras, in order of their tables' numbers, and their names. `t` is in the file's unit, which it omits."""
    with reading(path, "a calibration", 2**22) as file:
        if file.suffix.lower() == ".json":
            listed = json.loads(file.read_bytes())
            cameras = Cameras(*(np.array([camera[field.name] for camera in listed]) for field in fields(Cameras)))
            return cameras, [str(camera.get("name", v)) for v, camera in enumerate(listed)]
        document = tomllib.loads(read_text(file))
        if (version := document.get("metadata", {}).get("camenv_format", 1)) > FORMAT_VERSION:
            raise InputError(f"it has format {version}, and this release reads up to {FORMAT_VERSION}; upgrade camenv")
        nested = document.get("cameras")
        tables = [
            (key, table)
            for key, table in (nested if isinstance(nested, dict) else document).items()
            if isinstance(table, dict) and {"matrix", "rotation", "translation"} & set(table)
        ]
        if not (tables := [(key, table) for key, table in tables if table.get("ignore") is not True]):
            raise InputError(f"it has no table with {', '.join(_KEYS)}, so it is not a calibration")
        if all(last_number(key) is not None for key, _ in tables):  # Anipose writes cam_10 before cam_2.
            tables.sort(key=lambda item: last_number(item[0]) or 0)
        names = [str(table.get("name", key)) for key, table in tables]
        return Cameras(*map(np.array, zip(*(_camera(name, table) for name, (_, table) in zip(names, tables))))), names


def _rotation() -> Any:
    from scipy.spatial.transform import Rotation  # Slow to import, and `import camenv` comes here.

    return Rotation


def _camera(name: str, table: dict[str, Any]) -> tuple[np.ndarray, ...]:
    if missing := [key for key in _KEYS if table.get(key, "null") == "null"]:
        raise InputError(f"the camera {name!r} lacks {', '.join(missing)}; finish its calibration")
    if table.get("fisheye"):
        raise InputError(f"the camera {name!r} has a fisheye model, which camenv lacks; lift without the calibration")
    K, distortion, turn, t, size = (np.array(table[key], float).squeeze() for key in _KEYS)
    if distortion.ndim != 1 or distortion[5:].any():
        raise InputError(f"the camera {name!r} has {distortion.size} distortions; camenv takes k1, k2, p1, p2 and k3")
    R = turn if turn.shape == (3, 3) else _rotation().from_rotvec(shaped(f"{name}'s rotation", turn, 3)).as_matrix()
    K, t = shaped(f"{name}'s matrix", K, 3, 3), shaped(f"{name}'s translation", t, 3)
    return K, np.r_[distortion, np.zeros(5)][:5], R, t, shaped(f"{name}'s size", size, 2)


def write_calibration(path: str | os.PathLike, cameras: Cameras, names: Sequence[str]) -> None:
    """Anipose's form, in metres. Anipose sorts its tables as text, so past ten their numbers have two digits."""
    turns, digits = _rotation().from_matrix(cameras.R.copy()).as_rotvec(), len(str(len(cameras) - 1))
    arrays = dict(zip(_KEYS, (cameras.K, cameras.distortion, turns, cameras.t, cameras.image_size)))
    document: dict[str, Any] = {
        f"cam_{v:0{digits}}": {"name": name, **{key: x[v].tolist() for key, x in arrays.items()}, "fisheye": False}
        for v, name in enumerate(names)
    }
    with atomic_write(path) as file:
        tomli_w.dump(document | {"metadata": {"camenv_format": FORMAT_VERSION, "unit": "m"}}, file)
