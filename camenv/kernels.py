"""How numba kernels are compiled, and how a batch is shared among threads."""

import os
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": True}
_MICROSECONDS_PER_THREAD = 100  # A shorter share costs more to hand over than it saves.


def kernel(function: Function) -> Function:
    """Compile a function. It may assume finite numbers, so callers check for NaN first."""
    return _compile(function)


def inline(function: Function) -> Function:
    """Compile a small helper into its callers, which lets the compiler drop the arrays' reference counts."""
    return _compile(function, forceinline=True)


def _compile(function: Function, **options: Any) -> Function:
    try:
        compiled = numba.njit(cache=True, **_OPTIONS, **options)(function)
    except RuntimeError:  # Neither the package's folder nor the user's cache can be written to.
        return cast(Function, numba.njit(**_OPTIONS, **options)(function))
    # numba checks only a kernel's own file, so after an upgrade it would run old copies of the kernels that it calls.
    index = compiled._cache._cache_file
    index._source_stamp = index._source_stamp, _package_digest()
    return cast(Function, compiled)


@cache
def _package_digest() -> int:
    root = Path(__file__).parent
    sources = sorted(path for path in root.rglob("*.py") if not path.is_relative_to(root / "io"))
    return zlib.crc32(b"".join(path.read_bytes() for path in sources))


@cache
def _workers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS, "camenv")  # type: ignore[attr-defined]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_workers.cache_clear)


def in_threads(job: Callable[..., None], items: int, microseconds_each: float, *arguments: Any) -> None:
    """Call `job(start, stop, *arguments)` over `range(items)`, on up to `numba.get_num_threads()` threads.

    These are Python threads because numba's own layers either abort after a fork or cannot be entered by
    two threads at once, and vector envs and data loaders do both.
    """
    worth = items * microseconds_each / _MICROSECONDS_PER_THREAD
    if worth < 2 or (shares := min(items, int(worth), numba.get_num_threads())) < 2:
        return job(0, items, *arguments)
    edges = [items * share // shares for share in range(shares + 1)]
    others = [_workers().submit(job, start, stop, *arguments) for start, stop in zip(edges[1:], edges[2:])]
    job(0, edges[1], *arguments)
    for other in others:
        other.result()
