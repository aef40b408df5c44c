"""Where a job's results go."""

from collections.abc import Iterable
from pathlib import Path

from camenv import InputError


def check_free(out: Path, names: Iterable[str], force: bool) -> None:
    """Refuse, before any work is done, to replace results that are already there."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; --out names a folder")
    for name in names:
        if (out / name).exists() and not force:
            raise InputError(f"{out / name} already exists; choose another --out, or pass --force to replace it")
