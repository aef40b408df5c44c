"""Reading pickles of plain containers and NumPy arrays. Nothing that a file names is imported or called."""

import io
import pickle
import pickletools
import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from camenv.errors import InputError
from camenv.io.npz import MAX_BYTES


class _Type:
    """Stands for a dtype. NumPy's own would take a forged state, and then treat numbers as pointers."""

    def __init__(self, code: str, *_: Any) -> None:
        if not re.fullmatch(r"[biufOSU]\d{1,4}", code):
            raise InputError(f"it holds an array of type {code!r:.20}, which is not allowed")
        self.code, self.order = code, "="

    def __setstate__(self, state: tuple) -> None:
        self.order = state[1]

    def decode(self, data: Any, shape: tuple, order: str = "C") -> Any:
        if self.code[0] == "O":
            return data if shape else data[0]
        data = data.encode("latin1") if isinstance(data, str) else data
        return np.frombuffer(data, np.dtype(self.code).newbyteorder(self.order)).reshape(shape, order=order)  # type: ignore


class _Array:
    """Stands for an array. `np.asarray` gives its numbers; an array of objects is its list, or its only item."""

    value: Any = None

    def __init__(self, *_: Any) -> None: ...

    def __setstate__(self, state: tuple) -> None:
        *_, shape, kind, fortran, data = state
        self.value = kind.decode(data, shape, "F" if fortran else "C")

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.array(self.value, dtype)


def _from_buffer(data: bytes, kind: _Type, shape: tuple, order: str, axes: tuple | None = None) -> np.ndarray:
    return kind.decode(data, shape).transpose(axes) if axes else kind.decode(data, shape, order)


_ALLOWED: dict[str, Any] = {
    "numpy._reconstruct": _Array,
    "numpy.ndarray": _Array,
    "numpy.dtype": _Type,
    "numpy.scalar": lambda kind, data: kind.decode(data, ()).item(),
    "numpy._frombuffer": _from_buffer,
    "_codecs.encode": lambda text, _: text.encode("latin1"),
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if not (found := _ALLOWED.get(f"{module.partition('.')[0]}.{name}")):
            raise InputError(f"its pickle asks for {module[:40]}.{name[:40]}; only NumPy's arrays are allowed")
        # Wrapped, so that a pickle cannot set attributes on what later reads will use.
        return lambda *arguments: found(*arguments)


def read_pickle(content: bytes) -> Any:
    """Call it while `reading` a file. Pickles from Python 2 are read too."""
    # The unpickler allocates whatever a length or an object's number claims. This walk checks lengths on its way.
    for count, (operation, argument, _) in enumerate(pickletools.genops(content)):
        if operation.name.endswith("PUT") and int(argument or 0) > count:
            raise ValueError(f"it numbers an object {argument:,}")
    try:
        found = _Unpickler(io.BytesIO(content), encoding="latin1").load()
    except pickle.UnpicklingError as error:
        raise ValueError(error) from None
    return found.value if isinstance(found, _Array) else found


def read_pickled_member(path: Path, key: str) -> Any:
    """The object that `np.savez` stored under `key`."""
    with zipfile.ZipFile(path) as archive:
        if (size := archive.getinfo(f"{key}.npy").file_size) > MAX_BYTES:
            raise InputError(f"it unpacks to {size:,} bytes, and the limit is {MAX_BYTES:,}")
        with archive.open(f"{key}.npy") as file:
            np.lib.format.read_magic(file)
            np.lib.format.read_array_header_1_0(file)
            return read_pickle(file.read())
