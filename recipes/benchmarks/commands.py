"""Imports, first calls and whole commands, each in a new process. Cold ones have an empty numba cache."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
from PIL import Image

from recipes.benchmarks.files import recording
from recipes.benchmarks.models import images
from recipes.benchmarks.timing import MEGABYTE, Baseline, Cost, Job, Row

# A process inherits its parent's peak memory, so a small one stands between us and the command.
_METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(done.returncode)
"""
_STEP = "import camenv; env = camenv.make(); env.reset(); env.step(env.action_space.sample())"
_COMMANDS = (
    "--help",
    "demo",
    "pose photo.png --route network --out out --force",
    "train poseirm --steps 1 --set checks=1 --out out",
    "evaluate riglift --count 1",
    "publish riglift owner/name --dry-run",
)


def rows(folder: Path) -> Iterator[Row]:
    def python(*words: str, frames: int = 0, cold: bool = False) -> Job:
        here = Path(mkdtemp(dir=folder))
        Image.fromarray(images(1, "shaded")[0]).save(here / "photo.png")
        np.save(here / "take.npy", recording(max(frames, 1), 4))
        return partial(_run, words, here, {"NUMBA_CACHE_DIR": str(here)} if cold else {})

    def once(name: str, *words: str, cold: bool = False, beside: str = "") -> Row:
        baseline = Baseline(beside, lambda _: python("-c", beside)) if beside else None
        return Row(name, "", (1,), lambda _: python(*words, cold=cold), baseline, warm=not cold)

    def lift(frames: int, cold: bool = False) -> Job:
        words = ["-m", "recipes", "lift", "take.npy", "--image-size", "1000x1000", "--out", "out", "--force"]
        return python(*words, frames=frames, cold=cold)

    yield once("import camenv", "-c", "import camenv", beside="import gymnasium, numba")
    yield once("import zoo", "-c", "import zoo", beside="import torch, numba")
    yield once("first step, cold", "-c", _STEP, cold=True)
    yield once("first step, cached", "-c", _STEP, beside="import numba; numba.njit(lambda: 0)()")
    for command in _COMMANDS:
        beside = "pass" if command == "--help" else "import torch, numba"
        yield once(f"camenv {command.split()[0]}", "-m", "recipes", *command.split(), beside=beside)
    for job in ("recipes.study", "recipes.cmu"):
        yield once(f"start-up of {job}", "-c", f"import {job}")
    yield Row("camenv lift, cold", "", (1,), lambda _: lift(100, cold=True), warm=False)
    yield Row("camenv lift, 4 views", "frames", (100, 1800, 18000), lift)


def _run(words: tuple[str, ...], folder: Path, variables: dict[str, str]) -> Cost:
    command = [sys.executable, "-c", _METER, sys.executable, *words]
    done = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"python {' '.join(words)} failed:\n{done.stderr}")
    seconds, peak = map(float, done.stdout.split())
    return Cost(seconds, peak / MEGABYTE)
