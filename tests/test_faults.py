"""What goes wrong on users' machines, and in data that is in the wrong units or axes."""

import errno
import io
import json
import os
import resource
import signal
import subprocess
import sys
import time
import zipfile
from dataclasses import replace

import gymnasium
import numpy as np
import pytest

import camenv
import zoo
from camenv import InputError
from recipes.benchmarks.files import recording
from recipes.evaluation.cases import simulated_cases
from recipes.evaluation.lifters import limbs_of, mpjpe_mm

FOUR = camenv.h36m_cameras()


@pytest.fixture(scope="module")
def case(clips):
    return next(simulated_cases(clips, 1, 40, rig="h36m", noise=camenv.DetectorNoise(mishaps=False)))


@pytest.fixture(scope="module", params=["riglift", "poseirm"])
def lifter(request):
    return zoo.from_pretrained(request.param)


@pytest.fixture
def take(tmp_path):
    (folder := tmp_path / "my takes, été").mkdir()
    np.save(folder / "prise 1.npy", recording(60, 4))
    return "lift", folder / "prise 1.npy", "--image-size", "1000x1000", "--out", folder / "résultats"


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda k: k[..., ::-1], "x and y were swapped"),
        (lambda k: k * [1, -1] + [0, 1000], "y pointed up"),
        (lambda k: k / 1000, "normalised"),
        (lambda k: k / 10, "percentages"),
        (lambda k: k - 500, "top left corner"),
        (lambda k: k * 0 + 500, "one point"),
        (lambda k: k * np.nan, "every keypoint is missing"),
    ],
)
def test_keypoints_in_other_units_or_axes_are_refused(lifter, case, spoil, message):
    with pytest.raises(InputError, match=message):
        replace(case, keypoints=spoil(case.keypoints)).lifted_by(lifter)


def test_somebody_who_really_lies_down_is_lifted(lifter, case):
    lying = (case.truth - case.truth[:, 6:7])[..., [2, 0, 1]] + [0, 0, 0.3]
    for cameras in (FOUR, FOUR[[0, 2]], FOUR[[0, 1]], FOUR[0]):
        seen = replace(case, keypoints=cameras.project(lying), confidence=None, cameras=cameras)
        assert mpjpe_mm(limbs_of(seen.lifted_by(lifter)), lying) < 150


def test_turned_images_can_be_insisted_on(take, case, command):
    np.savez(path := take[1].with_suffix(".npz"), keypoints=case.keypoints[..., ::-1], names=case.names)
    take = take[0], path, *take[2:]
    status, said = command(*take)
    assert status == 2 and "--any-way-up" in said and command(*take, "--any-way-up")[0] == 0


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda c: replace(c, t=1000 * c.t), "in metres"),
        (lambda c: replace(c, K=c.K * [[0.001], [0.001], [1]]), "K in pixels"),
        (lambda c: replace(c, R=c.R.mT, t=c.centres), "do not fit|in metres"),
        (lambda c: replace(c, t=c.t * np.inf), "finite"),
    ],
)
def test_cameras_in_other_units_or_axes_are_refused(lifter, case, spoil, message):
    with pytest.raises(InputError, match=message):
        case.lifted_by(lifter, cameras=spoil(case.cameras))


def test_infinities_zero_length_bones_and_coincident_cameras_still_give_the_pose(lifter, case):
    holed, folded, twice = case.keypoints.copy(), case.keypoints.copy(), [0, 0]
    holed[::3, :, 2], holed[1::3, 0, 3], folded[:, :, 4] = np.inf, 1e38, folded[:, :, 2]
    same = replace(case, keypoints=case.keypoints[:, twice], confidence=case.confidence[:, twice], cameras=FOUR[twice])
    results = [x.lifted_by(lifter) for x in (replace(case, keypoints=holed), replace(case, keypoints=folded), same)]
    for result, most in zip([*results, same.lifted_by(lifter, cameras=same.cameras)], (55, 80, 110, 110)):
        assert np.isfinite(result.joints).all() and mpjpe_mm(limbs_of(result), case.truth) < most


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x: 1000 * x, "to metres"),
        (lambda x: x[..., [1, 2, 0]], "along y"),
        (lambda x: x[..., [2, 0, 1]], "along x"),
        (lambda x: x[..., [0, 2, 1]] * [1, -1, 1], "along -y"),
        (lambda x: x * [1, -1, -1], "along -z"),
        (lambda x: x + 1e6, "damaged"),
    ],
)
def test_motion_in_other_units_or_axes_is_refused(case, spoil, message):
    with pytest.raises(InputError, match=message):
        camenv.make(motions=camenv.Clip(spoil(case.truth - case.truth[:, 6:7] * [1, 1, 0]), camenv.LIMBS, 30))


@pytest.mark.parametrize("style", ["mixed", "shaded"])
def test_the_env_takes_zero_length_bones_and_coincident_cameras(clips, style):
    joints = clips[0].joints.copy()
    joints[:, 7:17] = joints[:, :1]
    kinds = "keypoints", "occlusion", "image"
    env = camenv.make(motions=replace(clips[0], joints=joints), rig=FOUR[[0, 0]], observe=kinds, style=style)
    env.reset(seed=0)
    obs, reward, *_, truth = env.step(np.zeros((2, 3)))
    assert obs in env.observation_space and -0.5 <= reward < 0 and all(np.isfinite(x).all() for x in truth.values())
    with pytest.raises(InputError, match="in metres"):
        camenv.make(rig=replace(FOUR, t=1000 * FOUR.t))


def test_a_full_disk_is_named_and_leaves_earlier_results_alone(take, command, monkeypatch):
    assert command(*take)[0] == 0
    before, writes = {path: path.read_bytes() for path in take[-1].iterdir()}, iter(range(99))

    def fill_up(descriptor):
        if next(writes) > 2:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fill_up)
    status, said = command(*take, "--force", "--height", 1.2)
    assert status == 2 and "résultats: No space left" in said and said.count("\n") == 1
    assert {path: path.read_bytes() for path in take[-1].iterdir()} == before


def test_ctrl_c_leaves_no_traceback_and_a_run_that_resumes(motion_folder, command, tmp_path):
    words = "train", "poseirm", "--motions", motion_folder, "--set", "preset=tiny", "--steps", 150, "--out", tmp_path
    start = "import signal; signal.signal(2, signal.default_int_handler); from recipes.cli import main; main()"
    with subprocess.Popen([sys.executable, "-c", start, *map(str, words)], stderr=subprocess.PIPE, text=True) as run:
        while run.poll() is None and not list(tmp_path.glob("*.safetensors")):
            time.sleep(0.01)
        run.send_signal(signal.SIGINT)
        assert "Traceback" not in run.communicate()[1] and run.returncode == 130
    assert not list(tmp_path.glob(".*.partial")) and not (tmp_path / "config.json").exists()
    assert command(*words)[0] == 0


def test_kernels_run_where_no_cache_can_be_written(python):
    script = """
import tempfile
def refuse(*_, **__): raise PermissionError(13, "Read-only file system")
tempfile.TemporaryFile = refuse  # It is how numba tries each folder.
import camenv
from camenv.geometry.cameras import project_rows
print(camenv.h36m_cameras().project([[0, 0, 1]]).shape, project_rows.stats.cache_path)
"""
    assert "(4, 1, 2) None" in python("-c", script)


@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_workers_play_what_the_native_vector_env_does(context, python, tmp_path):
    (tmp_path / "play.py").write_text(f"""
import gymnasium, numpy as np, camenv
if __name__ == "__main__":
    options = {{"observe": ("keypoints", "image"), "views": 8}}
    native = gymnasium.make_vec("PoseRoom-v0", 2, **options)
    expected = native.reset(seed=0)[0]  # Its threads are running before the fork.
    workers = gymnasium.make_vec("PoseRoom-v0", 2, "async", {{"context": "{context}"}}, **options)
    found = workers.reset(seed=0)[0]
    print("same:", all(np.array_equal(found[key], expected[key]) for key in expected))
    workers.close()
""")
    assert "same: True" in python(tmp_path / "play.py")


def test_a_million_steps_stay_in_their_space_and_in_flat_memory(clips):
    env = gymnasium.make_vec(
        "PoseRoom-v0", 250, motions=clips, rig="wide", observe=("keypoints", "occlusion", "framing")
    )
    env.reset(seed=0)
    env.action_space.seed(0)
    actions, blocks = [env.action_space.sample() for _ in range(7)], []
    for step in range(4000):
        obs, rewards, *_ = env.step(actions[step // 40 % 7])
        assert obs in env.observation_space and ((rewards >= -0.5) & (rewards <= 0)).all()
        if step % 500 == 0:
            blocks.append(sys.getallocatedblocks())
        if step == 1000:
            resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    assert blocks[-1] - blocks[2] < 1000 and resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < 1.03 * resident


def npy_header(shape):
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), {"descr": "<f4", "fortran_order": False, "shape": shape})
    return file.getvalue() + bytes(64)


def test_files_that_claim_to_be_huge_are_refused_under_a_cap_on_memory_and_time(python, tmp_path):
    (tmp_path / "claim.npy").write_bytes(npy_header((10**9, 17, 3)))
    with zipfile.ZipFile(tmp_path / "claim.npz", "w") as archive:
        archive.writestr("keypoints.npy", npy_header((10**8, 17, 3)))
    with zipfile.ZipFile(tmp_path / "bomb.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("keypoints.npy", bytes(1000))
        archive.filelist[0].file_size = 2**40
    (tmp_path / "deep.json").write_text("[" * 10**6)
    (tmp_path / "far.json").write_text(json.dumps([{"image_id": n, "keypoints": [5] * 51} for n in (0, 10**12)]))
    with (tmp_path / "long.csv").open("wb") as file:
        file.truncate(2**31)
    (tmp_path / "deep.bvh").write_text("HIERARCHY\n" + "JOINT a\n{\n" * 10**5 + "MOTION\nFrames: 1\nFrame Time: 1\n0")
    camenv.save_motion(path := tmp_path / "claim.bvh", camenv.GeneratedMotions()[0])
    path.write_text(path.read_text().replace("Frames: ", "Frames: 9999999"))
    script = """
import pathlib, resource, sys, time, numpy as np, camenv, camenv.io.bvh
def read(path): return lambda: (camenv.load_motions if path.suffix == ".bvh" else camenv.read_detections)(path)
env = camenv.make(observe="image")
jobs = [*map(read, pathlib.Path(sys.argv[1]).iterdir()), lambda: env.sample(2**24, 2**20)]
jobs += [lambda: camenv.make(views=33), lambda: camenv.make(image_size=10**6)]
jobs += [lambda: camenv.make(observe="image", views=32, image_size=4096)]
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
for job in jobs:
    start = time.process_time()
    try:
        job()
    except camenv.InputError as error:
        print("refused" if time.process_time() - start < 1 else "slow", error)
"""
    said = python("-c", script, tmp_path, env={"OPENBLAS_NUM_THREADS": "1"})
    assert said.count("refused") == said.count("\n") == 12, said
