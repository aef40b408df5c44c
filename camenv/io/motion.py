"""Motion files. The plain format is an `.npz` with `joints` [T, J, 3], `names` [J] and `fps`."""

import os
import pkgutil
from pathlib import Path
from typing import Any

from camenv.body.clips import Clip, Motions
from camenv.errors import InputError, one_of
from camenv.io.datasets import files_under, find_dataset, load_dataset
from camenv.io.npz import read_npz, write_npz

FORMAT_VERSION = 1
# Imported when they are needed, which keeps `import camenv` quick. Of one take in several formats, the first is read.
_READERS = {
    ".npz": "motion:read_plain",
    ".amc": "amc:read_amc",
    ".bvh": "bvh:read_bvh",
    ".trc": "trc:read_trc",
    ".c3d": "c3d_file:read_c3d",
}
_WRITERS = {
    ".npz": "motion:write_plain",
    ".csv": "motion_csv:write_csv",
    ".trc": "trc:write_trc",
    ".c3d": "c3d_file:write_c3d",
    ".bvh": "bvh:write_bvh",
}


def load_motions(path: str | os.PathLike, *, mirror: bool = False, vary: bool = False) -> Motions:
    """Read one motion file, or every one in a folder and its subfolders, in order of name.

    Besides the plain format, it reads BVH, AMC with its ASF, TRC or C3D that hold joint centres, and whatever
    `load_dataset` does. With `mirror`, half of the scenes drawn from the clips swap left and right. With `vary`, each
    has its own body proportions.
    """
    path, kinds = Path(path).expanduser(), ", ".join(_READERS)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder; motions are 'builtin', a file ({kinds}) or a folder")
    if find_dataset(path, listed := files_under(path)):
        return Motions((recording.clip for recording in load_dataset(path)), mirror=mirror, vary=vary)
    files = [file for file in listed if file.suffix.lower() in _READERS and file.is_file()]
    if not files:
        raise InputError(f"{path}: {'holds no' if path.is_dir() else 'is not a'} motion file ({kinds})")
    files.sort(key=lambda file: -list(_READERS).index(file.suffix.lower()))
    takes = sorted({file.with_suffix(""): file for file in files}.values())
    return Motions((_find(_READERS[file.suffix.lower()])(file) for file in takes), mirror=mirror, vary=vary)


def save_motion(path: str | os.PathLike, clip: Clip) -> None:
    """Write a clip in the format of the path's suffix: .npz, .csv, .trc, .c3d or .bvh."""
    _find(_WRITERS[one_of("motion format", Path(path).suffix.lower(), _WRITERS)])(path, clip)


def _find(name: str) -> Any:
    return pkgutil.resolve_name(f"camenv.io.{name}")


def write_plain(path: str | os.PathLike, clip: Clip, **extra: Any) -> None:
    """With any further arrays beside the clip's."""
    write_npz(path, FORMAT_VERSION, joints=clip.joints, names=clip.names, fps=clip.fps, subject=clip.subject, **extra)


def read_plain(path: Path) -> Clip:
    with read_npz(path, FORMAT_VERSION, ("joints", "names", "fps"), ("subject",)) as arrays:
        names, fps = arrays["names"].astype(str).squeeze().tolist(), arrays["fps"].squeeze().tolist()
        clip = Clip(arrays["joints"], names, fps, str(arrays.get("subject", "")))
        clip.check_body()
    return clip
