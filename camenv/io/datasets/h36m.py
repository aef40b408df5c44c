"""Human3.6M, in VideoPose3D's files: `data_3d_h36m.npz`, and detections in a `data_2d_h36m_*.npz` beside it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from camenv.body.clips import Clip
from camenv.body.skeleton import LAYOUTS, LIMBS, Names, indices
from camenv.errors import InputError, shaped
from camenv.geometry.cameras import Cameras
from camenv.geometry.resection import resect
from camenv.io.datasets.recording import Recording
from camenv.io.npz import MAX_BYTES
from camenv.io.pickles import read_pickled_member
from camenv.io.reading import reading
from camenv.scene.rigs.fixed import h36m_cameras

NAMES, FPS, TEST_SUBJECTS = LAYOUTS["h36m17"], 50, ("S9", "S11")
_USUAL = [0, 1, 2, 3, 6, 7, 8, 12, 13, 14, 15, 17, 18, 19, 25, 26, 27]
_PREFERRED = "data_2d_h36m_cpn_ft_h36m_dbb.npz"  # The detections that papers report on.


def read(path: Path) -> Iterator[Recording]:
    with reading(path, "VideoPose3D's Human3.6M", MAX_BYTES):
        truth = {
            subject: {
                action: Clip(shaped(action, x, "T", 32, 3)[:, _USUAL], NAMES, FPS, subject)
                for action, x in takes.items()
            }
            for subject, takes in read_pickled_member(path, "positions_3d").items()
        }
    source = _detections_beside(path)
    names = LAYOUTS["coco17"] if source and "coco" in source.name else NAMES
    with reading(source or path, "VideoPose3D's detections", MAX_BYTES):
        found = read_pickled_member(source, "positions_2d") if source else {}
        for subject, takes in truth.items():
            seen = {
                action: _views(found[subject][action], clip)
                for action, clip in takes.items()
                if action in found.get(subject, ())
            }
            cameras = _cameras([takes[action] for action in seen], list(seen.values()), names) if seen else None
            for action, clip in takes.items():
                split = "test" if subject in TEST_SUBJECTS else "train"
                yield Recording(clip, action.partition(" ")[0], split, cameras, seen.get(action), names)


def _detections_beside(path: Path) -> Path | None:
    files = sorted(file for file in path.parent.glob("data_2d_h36m_*.npz") if not file.stem.endswith("_gt"))
    if len(files) > 1 and path.with_name(_PREFERRED) not in files:
        raise InputError(f"{path.parent}: has the detections {files[0].name} and {files[1].name}; keep one there")
    return path.with_name(_PREFERRED) if len(files) > 1 else next(iter(files), None)


def _views(listed: list, clip: Clip) -> np.ndarray:
    """Some videos run on after the motion capture."""
    pixels = shaped(
        "each take",
        [np.asarray(x)[: len(clip.joints), :, :2] for x in listed],
        4,
        len(clip.joints),
        17,
        2,
        dtype=np.float32,
        finite=False,
    )
    return np.nan_to_num(np.concatenate([pixels, np.isfinite(pixels).all(-1, keepdims=True)], -1).swapaxes(0, 1))


def _cameras(clips: list[Clip], detections: list[np.ndarray], names: Names) -> Cameras:
    """The files hold no cameras. The lenses are the same for all subjects, and the poses are fitted to each's."""
    points = np.concatenate([clip.joints[:, indices(NAMES, LIMBS)] for clip in clips])
    step, rows = len(points) // 500 + 1, []
    points, seen = points[::step], np.concatenate([x[:, :, indices(names, LIMBS)] for x in detections])[::step]
    for v, own in enumerate(seen.swapaxes(0, 1)):
        rows.append(resect(h36m_cameras()[v], points[own[..., 2] > 0], own[own[..., 2] > 0, :2]).rows()[0])
    return Cameras.from_rows(np.array(rows))
