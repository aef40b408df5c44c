"""Versioned `.npz` files of plain arrays, read without pickle."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from camenv.errors import InputError, whole_number
from camenv.io.atomic import atomic_write
from camenv.io.reading import reading

MAX_BYTES = 2**31


def write_npz(path: str | os.PathLike, version: int, **arrays: Any) -> None:
    with atomic_write(path) as file:
        np.savez(file, allow_pickle=False, format_version=version, **arrays)


@contextmanager
def read_npz(
    path: str | os.PathLike, version: int, required: Collection[str], optional: Collection[str] = ()
) -> Iterator[dict[str, np.ndarray]]:
    """Yield the named arrays. An `InputError` raised while they are used gains the file's name."""
    with reading(path, "an .npz of plain arrays", MAX_BYTES) as path:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            if (size := sum(member.file_size for member in archive.zip.infolist())) > MAX_BYTES:  # type: ignore
                raise InputError(f"it unpacks to {size:,} bytes, and the limit is {MAX_BYTES:,}; split it")
            found = whole_number("format_version", archive.get("format_version", np.array(1))[()], 1, 2**31)
            if found > version:
                raise InputError(f"it has format {found}, and this release reads up to {version}; upgrade camenv")
            if missing := [key for key in required if key not in archive]:
                raise InputError(f"it lacks the keys {missing}; it has {archive.files}")
            arrays = {key: archive[key] for key in (*required, *optional) if key in archive}
        yield arrays
