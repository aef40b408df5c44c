"""What every reader shares: a limit on size, and errors that name the file."""

import csv
import gc
import os
import re
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from camenv.errors import InputError

MAX_FILE_BYTES = 2**30
# What taking apart data of an unexpected shape raises.
_MALFORMED = (
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RuntimeError, EOFError, SyntaxError),
    *(MemoryError, csv.Error, tokenize.TokenError, zipfile.BadZipFile, zlib.error),
)


@contextmanager
def reading(path: str | os.PathLike, kind: str, limit: int = MAX_FILE_BYTES) -> Iterator[Path]:
    """While a file of some `kind` is read, any complaint about it becomes an `InputError` that starts with its name."""
    path, collecting = Path(path).expanduser(), gc.isenabled()
    gc.disable()  # It would walk all that has been parsed again and again, so that time grew faster than the file.
    try:
        if not path.is_file():
            raise InputError("no such file")
        if not (size := path.stat().st_size):
            raise InputError("the file is empty; export it again, or remove it")
        if size > limit:
            raise InputError(f"it has {size:,} bytes, and the limit for {kind} is {limit:,}; split it")
        with np.errstate(all="ignore"):
            yield path
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error})") from None
    except _MALFORMED as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise InputError(f"{path}: is cut short, damaged or not {kind} ({cause[:160]}); export it again") from None
    finally:
        if collecting:
            gc.enable()


def read_text(path: Path) -> str:
    """Bytes that are not UTF-8 occur in comments, where they do no harm."""
    if "\0" in (text := path.read_text("utf-8-sig", "replace")):
        raise InputError("it is not UTF-8 text; save it as UTF-8")
    return text


def last_number(name: str) -> int | None:
    found = re.findall(r"[0-9]+", name)
    return int(found[-1][-18:]) if found else None
