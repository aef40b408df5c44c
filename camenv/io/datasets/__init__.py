"""The public data sets that the papers use, as their licence holders have them on disk."""

import os
import pkgutil
from pathlib import Path

from camenv.errors import InputError, one_of
from camenv.io.datasets.recording import Recording

__all__ = ["Recording", "find_dataset", "load_dataset"]

# Each reader's module, and the files that give a data set away.
_MARKS = {
    "h36m": ("data_3d_h36m.npz",),
    "totalcapture": ("gt_skel_gbl_pos.txt",),
    "mpi_inf": ("annot.mat", "annot_data.mat"),
    "pw3d": ("sequenceFiles/*/*.pkl", "test/*.pkl", "train/*.pkl", "validation/*.pkl"),
}


def files_under(path: Path) -> list[Path]:
    return sorted(path.rglob("[!.]*")) if path.is_dir() else [path]


def find_dataset(path: Path, files: list[Path] | None = None) -> tuple[str, list[Path]] | None:
    """Which data set a file or folder is part of, and its files there. `files` saves listing the folder again."""
    files = files_under(path) if files is None else files
    for name, marks in _MARKS.items():
        wanted = {Path(mark).suffix for mark in marks}
        if found := [x for x in files if x.suffix in wanted and any(x.absolute().match(mark) for mark in marks)]:
            return name, found
    return None


def load_dataset(path: str | os.PathLike, split: str | None = None) -> list[Recording]:
    """Human3.6M (VideoPose3D's files), TotalCapture, MPI-INF-3DHP or 3DPW; all of it, or its usual `split`."""
    path = Path(path).expanduser()
    if not path.exists() or not (found := find_dataset(path)):
        marks = ", ".join(marks[0] for marks in _MARKS.values())
        raise InputError(f"{path}: is not a data set that camenv knows; it holds none of {marks}")
    read = pkgutil.resolve_name(f"{__name__}.{found[0]}:read")
    recordings = [recording for file in found[1] for recording in read(file)]
    if split is not None:
        one_of(f"split of {path}", split, sorted({recording.split for recording in recordings}))
    return [recording for recording in recordings if split in (None, recording.split)]
