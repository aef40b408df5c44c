import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import settings

import camenv
from recipes import cli

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

torch.set_num_threads(1)  # `make test` runs a process on each core.

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def shared():
    if not (folder := ROOT.parent / "shared").is_dir():
        pytest.skip("the real data in ../shared is not part of the project, and is absent here")
    return folder


@pytest.fixture(scope="session")
def clips():
    """Sixteen lively generated clips."""
    pool = camenv.GeneratedMotions(seed=7)[:32]
    return camenv.Motions(sorted(pool, key=lambda clip: -np.abs(np.diff(clip.joints, axis=0)).mean())[:16])


@pytest.fixture(scope="session")
def motion_folder(clips, tmp_path_factory):
    folder = tmp_path_factory.mktemp("motions")
    for number, clip in enumerate(clips):
        camenv.save_motion(folder / f"{number:02}.npz", clip)
    return folder


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `camenv ...` in this process, and returns its exit status and all that it printed."""

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["camenv", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, "".join(capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def python():
    """Runs a fresh interpreter, which must succeed, and returns all that it printed."""

    def run(*words, env=None):
        done = subprocess.run(
            [sys.executable, *map(str, words)],
            env=os.environ | (env or {}),
            text=True,
            capture_output=True,
            timeout=240,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run
