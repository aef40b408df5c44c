from pathlib import Path

import numpy as np
import pytest
import torch
from filelock import FileLock
from gradients import SMALL, gradients
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import camenv
import zoo
from camenv import InputError
from recipes.train import TASKS, make_task, train
from recipes.train_poseirm import PoseIRMTask, targets
from recipes.training import loop, state
from recipes.training.data import load_training_data, split
from recipes.training.ranks import Ranks, join_ranks
from recipes.training.stepper import Diverged, Stepper
from recipes.training.task import variance_penalty

TINY = {"preset": "tiny"}


def test_two_processes_give_the_gradients_of_one_on_the_joined_batch(python, motion_folder, tmp_path):
    launch = "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"
    python(*launch, "--local-addr=127.0.0.1", Path(__file__).with_name("gradients.py"), motion_folder, tmp_path)
    alone, _ = gradients(motion_folder)
    for rank in (0, 1):
        for name, found in torch.load(tmp_path / f"{rank}.pt").items():
            assert (found - alone[name]).norm() < 1e-3 * alone[name].norm(), name


def test_the_penalty_is_the_variance_among_settings_that_saw_the_same_clips(motion_folder):
    losses = torch.tensor([[1.0, 0], [3, 2], [10, 5], [10, 5]])
    assert variance_penalty(losses, 2) == (2 + 2) / 2 and variance_penalty(losses, 1) == 0
    data, found = load_training_data(motion_folder), []
    for weight in (0, 100):
        stepper = Stepper(make_task(PoseIRMTask, {**TINY, "irm": weight}, data), Ranks(torch.device("cpu")))
        found.append(stepper.gradients(next(stepper.batches(range(1)))))
    assert found[1]["penalty"] > 0 and found[1]["loss"] == pytest.approx(found[0]["loss"] + 100 * found[1]["penalty"])


def test_camera_targets_do_not_depend_on_the_worlds_heading(clips):
    env = camenv.make(motions=clips)
    env.reset(seed=0)
    obs, truth = env.sample(4, 3)
    turn = np.array([[0.6, -0.8, 0], [0.8, 0.6, 0], [0, 0, 1]])
    plain, turned = (
        targets(truth | obs),
        targets(truth | obs | {"joints": truth["joints"] @ turn.T, "R": truth["R"] @ turn.T}),
    )
    for a, b in zip(plain, turned):
        np.testing.assert_allclose(a, b, atol=1e-5)
    assert np.abs(plain.R[:, 0, 2, 0]).max() < 1e-9 < plain.R[:, 0, 2, 1].min()


@pytest.mark.parametrize("name", TASKS)
def test_a_recipe_learns_and_an_interrupted_run_ends_on_the_same_weights(name, motion_folder, tmp_path, monkeypatch):
    def run(folder):
        return train(name, tmp_path / folder, motion_folder, steps=14, save_every=0, settings=SMALL[name])

    def interrupted(out, progress, *rest, save=state.save_state):
        save(out, progress, *rest)
        if progress.step == 6:
            raise KeyboardInterrupt

    record = run("whole")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(state, "save_state", interrupted)
        run("parts")
    assert (
        run("parts").errors == record.errors
        and record.steps == 14
        and str(tmp_path.parent) not in record.model_dump_json()
    )
    if name == "motion":
        made = [
            camenv.GeneratedMotions(generator=tmp_path / folder / "generator.npz")[0].joints
            for folder in ("whole", "parts")
        ]
        assert np.array_equal(*made)
    else:
        assert (tmp_path / "whole/model.safetensors").read_bytes() == (
            tmp_path / "parts/model.safetensors"
        ).read_bytes()
        assert zoo.from_pretrained(tmp_path / "parts").record.errors == record.errors

    stepper = Stepper(
        make_task(TASKS[name], SMALL[name], load_training_data(motion_folder)), Ranks(torch.device("cpu"))
    )
    batch = next(stepper.batches(range(1)))
    before = stepper.gradients(batch)["loss"]
    state.load_state(tmp_path / "whole", stepper.task.model, stepper.optimisers)
    assert stepper.gradients(batch)["loss"] < before
    assert EventAccumulator(str(tmp_path / "whole/logs")).Reload().Scalars("train/loss")[-1].step == 14


def test_minutes_fix_the_steps_once(command, motion_folder, tmp_path):
    options = "train", "poseirm", "--motions", motion_folder, "--set", "preset=tiny", "--out"
    assert command(*options, tmp_path / "timed", "--minutes", 0.005)[0] == 0
    steps = state.read_progress(tmp_path / "timed").steps
    assert (
        command(*options, tmp_path / "timed", "--minutes", 0.005)[0]
        == command(*options, tmp_path / "counted", "--steps", steps)[0]
        == 0
    )
    assert (tmp_path / "timed/model.safetensors").read_bytes() == (tmp_path / "counted/model.safetensors").read_bytes()
    status, printed = command(*options, tmp_path / "timed", "--set", "lr=0.5")
    assert status == 2 and "lr 0.003, not 0.5" in printed


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_last_good_state(motion_folder, tmp_path, monkeypatch):
    def spoiled(task, step, ranks, batch=PoseIRMTask.batch):
        drawn = batch(task, step, ranks)
        return drawn | {"poses": drawn["poses"] * np.nan} if step == 3 else drawn

    monkeypatch.setattr(PoseIRMTask, "batch", spoiled)
    with pytest.raises(Diverged, match="stopped at step 4: the loss is nan"):
        train("poseirm", tmp_path, motion_folder, steps=6, save_every=0, settings=TINY)
    assert state.read_progress(tmp_path).step == 3 and not (tmp_path / "model.safetensors").exists()
    monkeypatch.undo()
    assert np.isfinite(train("poseirm", tmp_path, motion_folder, steps=6, settings=TINY).errors[0].value)


def test_a_folder_that_is_in_use_is_refused(motion_folder, tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(InputError, match="another run"):
        train("poseirm", tmp_path, motion_folder, steps=1, settings=TINY)
    with pytest.raises(InputError, match="already holds files"):
        train("poseirm", motion_folder, motion_folder, steps=1, settings=TINY)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["bert"], "'bert'; choose from poseirm"),
        (["poseirm", "--set", "speed=3"], "'speed'; choose from seed"),
        (["poseirm", "--set", "lr=fast"], "lr = 'fast'"),
        (["poseirm", "--set", "batch=7"], "must divide batch (7)"),
        (["poseirm", "--set", "rigs=wide,ring"], "'ring'; choose from random"),
        (["poseirm", "--minutes", "0"], "not 0.0"),
    ],
)
def test_bad_settings_are_named(command, tmp_path, words, message):
    status, printed = command("train", *words, "--out", tmp_path / "run")
    assert status == 2 and message in printed and not (tmp_path / "run").exists()


def test_held_out_subjects_are_not_trained_on(clips):
    named = [camenv.Clip(clip.joints, clip.names, clip.fps, f"s{i % 4}") for i, clip in enumerate(clips)]
    kept, held_out = ({clip.subject for clip in part} for part in split(camenv.Motions(named)))
    assert len(kept) == 3 and len(held_out) == 1 and not kept & held_out


def test_the_papers_size_takes_a_step(motion_folder):
    task = make_task(PoseIRMTask, {"preset": "paper", "batch": 2, "settings": 2}, load_training_data(motion_folder))
    stepper = Stepper(task, Ranks(torch.device("cpu")))
    assert task.model.config.width == 544 and stepper.gradients(next(stepper.batches(range(1))))["loss"].isfinite()


@pytest.mark.parametrize("kind", ["linear", "restarts"])
def test_schedules_rise_and_end_near_zero(kind):
    rates = np.array([loop.schedule(kind, step, 1000) for step in range(1000)])
    assert rates[0] < 0.05 and 0.99 < rates.max() <= 1 and 0 < rates[-1] < 0.01
    assert (np.diff(rates) > 0.5).sum() == {"linear": 0, "restarts": 2}[kind]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("name", zoo.FAMILIES)
def test_a_gpu_trains_as_the_cpu_does(name, motion_folder, tmp_path):
    data, losses = load_training_data(motion_folder), []
    for device in ("cpu", "cuda"):
        with join_ranks(device) as ranks:
            stepper = Stepper(make_task(TASKS[name], SMALL[name], data), ranks)
            losses.append([float(stepper.step(batch, 1.0)["loss"]) for batch in stepper.batches(range(4))])
    np.testing.assert_allclose(*losses, rtol=0.05)
    record = train(name, tmp_path, motion_folder, steps=4, device="cuda", settings=SMALL[name])
    assert (
        torch.cuda.get_device_name() in record.hardware
        and zoo.from_pretrained(tmp_path, device="cuda").device.type == "cuda"
    )
