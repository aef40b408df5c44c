"""The plain motion format: an `.npz` with `joints` [T, J, 3], `names` [J] and `fps`."""

import os
from pathlib import Path
from typing import Any

from camenv.body.clips import Clip, Motions
from camenv.errors import InputError
from camenv.io.npz import read_npz, write_npz

FORMAT_VERSION = 1


def load_motions(path: str | os.PathLike, *, mirror: bool = False, vary: bool = False) -> Motions:
    """Read one motion file, or every one in a folder and its subfolders, in order of name.

    With `mirror`, half of the scenes drawn from the clips swap left and right. With `vary`, each scene has its
    own body size and proportions.
    """
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"{path}: no such file or folder; motions are 'builtin', an .npz file or a folder of them")
    files = [path]
    if path.is_dir():
        files = sorted(file for file in path.rglob("[!.]*") if file.suffix.lower() == ".npz" and file.is_file())
    if not files:
        raise InputError(f"{path}: holds no .npz motion files")
    return Motions(map(_read_clip, files), mirror=mirror, vary=vary)


def save_motion(path: str | os.PathLike, clip: Clip, **extra: Any) -> None:
    """Write a clip, and any further arrays beside it."""
    write_npz(path, FORMAT_VERSION, joints=clip.joints, names=clip.names, fps=clip.fps, subject=clip.subject, **extra)


def _read_clip(path: Path) -> Clip:
    with read_npz(path, FORMAT_VERSION, ("joints", "names", "fps"), ("subject",)) as arrays:
        names, fps = arrays["names"].astype(str).squeeze().tolist(), arrays["fps"].squeeze().tolist()
        clip = Clip(arrays["joints"], names, fps, str(arrays.get("subject", "")))
        clip.check_body()
    return clip
