"""Detections as NumPy arrays: [T, J, C] for one camera, or [T, V, J, C] for several. C is x, y and perhaps a score."""

from pathlib import Path

import numpy as np

from camenv.body.clips import FPS_RANGE
from camenv.body.skeleton import joint_names
from camenv.errors import InputError, number, shaped
from camenv.geometry.cameras import MAX_VIEWS
from camenv.io.npz import read_npz
from camenv.io.reading import reading
from camenv.io.sightings import Detections

FORMAT_VERSION = 1


def read_arrays(path: Path) -> list[Detections]:
    if path.suffix.lower() == ".npy":
        with reading(path, "a NumPy array of numbers"):  # Mapped, so that a header cannot claim more than the file has.
            return _views(path, {"keypoints": np.lib.format.open_memmap(path, "r")})
    with read_npz(path, FORMAT_VERSION, ["keypoints"], ("confidence", "names", "image_size", "fps")) as arrays:
        return _views(path, arrays)


def _views(path: Path, arrays: dict[str, np.ndarray]) -> list[Detections]:
    given = arrays["keypoints"]
    if given.ndim not in (3, 4) or given.shape[-1] not in (2, 3) or given.dtype.kind not in "fiu" or not given.size:
        raise InputError(
            f"the keypoints are {given.dtype} with shape {list(given.shape)}; give numbers [frames, joints, 2 or 3], "
            "or [frames, cameras, joints, 2 or 3]"
        )
    scores = arrays.get("confidence", given[..., 2] if given.shape[-1] == 3 else np.ones(given.shape[:-1]))
    scores = shaped("confidence", scores, *given.shape[:-1], dtype=np.float32, finite=False)
    people = np.concatenate([given[..., :2], scores[..., None]], -1, dtype=np.float32)
    people = people if people.ndim == 4 else people[:, None]
    frames, views = people.shape[:2]
    if views > MAX_VIEWS:
        raise InputError(f"shape {list(given.shape)} means {views:,} cameras; put frames first, then cameras")
    names = arrays["names"].astype(str).squeeze().tolist() if "names" in arrays else None
    names = joint_names(names) if isinstance(names, str) else names
    sizes, rates = (_for_each(arrays, key, views, *shape) for key, shape in (("image_size", [2]), ("fps", [])))
    return [
        Detections.from_arrays(
            f"{path}, view {v + 1}" if views > 1 else path,
            np.arange(frames),
            people[:, v],
            names=names,
            image_size=sizes[v] and (round(sizes[v][0]), round(sizes[v][1])),
            fps=None if rates[v] is None else number("fps", rates[v], *FPS_RANGE),
        )
        for v in range(views)
    ]


def _for_each(arrays: dict[str, np.ndarray], key: str, views: int, *shape: int) -> list:
    if key not in arrays:
        return [None] * views
    once = arrays[key].size == np.prod(shape)
    return shaped(key, [arrays[key].reshape(shape)] * views if once else arrays[key], views, *shape).tolist()
