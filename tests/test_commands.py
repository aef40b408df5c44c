import importlib
import re
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from camenv import LIMBS
from camenv.geometry.cameras import rows_to_arrays
from recipes.evaluation.cases import simulated_cases


def test_the_demo_beats_triangulation_and_draws(command, tmp_path):
    status, said = command("demo", "--out", tmp_path)
    ours, baseline = map(float, re.findall(r"([\d.]+) mm", said))
    assert status == 0 and ours < 0.8 * baseline
    with Image.open(tmp_path / "demo.gif") as animation, Image.open(tmp_path / "abstract-images.png") as sheet:
        assert animation.n_frames > 50 and len(sheet.getcolors()) == 10


class Statue:
    def lift(self, keypoints, confidence, **_):
        return SimpleNamespace(
            joints=np.random.default_rng(0).random((1, 12, 3)).repeat(len(keypoints), 0), names=LIMBS
        )


def test_evaluate_takes_a_zoo_model_or_a_users_lifter(command, clips, tmp_path):
    status, said = command("evaluate", "riglift", "--count", 1)
    assert status == 0 and all(word in said for word in ("p_mpjpe_mm", "world_mm", "rotation_deg", "wide rig, 8 views"))
    assert "flat images" in command("evaluate", "abstract-pose", "--count", 8)[1]
    case = next(simulated_cases(clips, 1, 30, rig="h36m"))
    arrays = {key: getattr(case, key) for key in ("keypoints", "confidence", "names", "fps", "truth")}
    np.savez(tmp_path / "take.npz", **arrays, **rows_to_arrays(case.cameras.rows()))
    ours, theirs = (
        command("evaluate", name, "--cases", tmp_path)[1].splitlines()[1].split()[1]
        for name in ("riglift", "test_commands:Statue")
    )
    assert float(ours) < 50 < 200 < float(theirs)


def test_the_benchmark_reports_sizes_memory_and_ratios(python):
    said = python("-m", "recipes", "benchmark", "env", "--only", "opencv", "--seconds", 0)
    megabytes = re.search(r"1 / 64 / 640 images .* \d+ / (\d+) / (\d+) .* times as fast as OpenCV", said)
    assert int(megabytes[1]) < 100 < int(megabytes[2]) < 200  # 640 images take 120 MB.


@pytest.mark.parametrize("part", ["env", "files", "models", "steps"])
def test_every_benchmark_runs_at_its_smallest_size(part, tmp_path):
    rows = list(importlib.import_module(f"recipes.benchmarks.{part}").rows(tmp_path))
    assert len({row.name for row in rows}) == len(rows) > 5
    for row in rows:
        row.make(row.sizes[0])()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("evaluate riglif", "poseirm, riglift"),
        ("evaluate riglift --motions absent", "absent: no such file"),
        ("demo --model abstract-pose", "needs poseirm or riglift"),
        ("train riglift --set depth=3 --out run", "sketch"),
        ("pose absent.jpg --route network --out out", "absent.jpg: no such file"),
        ("pose a.jpg --route magic --out out", "detector, network"),
        ("pose a.jpg --route detector --model image-to-abstract --out out", "network route's model"),
        ("evaluate riglift --record", "model's folder"),
        ("evaluate riglift --photos a.json", "image-to-abstract"),
        ("study nothing --out run", "abstract-pose"),
        ("benchmark nothing", "env, files"),
        ("publish riglift nobody", "OWNER/NAME"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(words, message, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, said = command(*words.split())
    assert status == 2 and message in said and said.count("\n") == 1 and not list(tmp_path.iterdir())


def test_help_imports_nothing_heavy(python):
    said = python("-X", "importtime", "-m", "recipes", "--help")
    assert "Commands:" in said and not re.search(r"\| +(torch|numba|numpy)$", said, re.MULTILINE)
