"""Where a job's results go."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from camenv import InputError


def check_free(out: Path, names: Iterable[str], force: bool) -> None:
    """Refuse, before any work is done, to replace results that are already there."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; --out names a folder")
    for name in names:
        if (out / name).exists() and not force:
            raise InputError(f"{out / name} already exists; choose another --out, or pass --force to replace it")


@contextmanager
def all_or_none(out: Path, names: Sequence[str], force: bool) -> Iterator[Path]:
    """A folder to write the named files in. All are finished before any takes the place of an earlier result."""
    check_free(out, names, force)
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=out) as folder:
        try:
            yield Path(folder)
        except OSError as error:
            raise OSError(error.errno, f"{error.strerror or error}, so nothing was written", str(out)) from None
        for name in names:
            Path(folder, name).replace(out / name)
