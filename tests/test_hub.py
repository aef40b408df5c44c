import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from loopback_hub import TOKEN, client_environment, loopback_hub

import zoo
from recipes.training import state

CLIENT = Path(__file__).with_name("hub_client.py")


def test_the_real_client_round_trips(python, tmp_path):
    with loopback_hub() as hub:
        hub.repos["them/pickled"] = {
            "private": False,
            "commits": {"a" * 40: {"config.json": b"{}", "pytorch_model.bin": b"."}},
        }
        env = client_environment(hub, tmp_path)
        printed = python(CLIENT, "online", env=env)
        asked = len(hub.requests)
        printed += python(CLIENT, "offline", env=env | {"HF_HUB_OFFLINE": "1"})
    assert len(hub.requests) == asked and not any("pytorch_model" in path for _, path in hub.requests)
    assert (
        hub.repos["me/model"]["private"]
        and not hub.repos["me/open"]["private"]
        and len(hub.repos["me/open"]["commits"]) == 1
    )
    files = [
        content for repo in hub.repos.values() for commit in repo["commits"].values() for content in commit.values()
    ]
    files += [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(TOKEN.encode() in content for content in [*files, printed.encode()])


def test_a_dry_run_shows_the_card_and_sends_nothing(command, monkeypatch):
    monkeypatch.setattr(zoo.model, "upload", lambda *_: pytest.fail("a dry run must not upload"))
    status, printed = command("publish", "poseirm", "me/mine", "--dry-run")
    assert status == 0 and all(text in printed for text in ("private repo me/mine", "model.safetensors", "model-index"))


@pytest.mark.skipif(os.name != "posix", reason="kills processes by signal")
def test_train_in_two_processes_kill_resume_publish_and_load(python, motion_folder, tmp_path):
    def launch(out):
        run = [
            "-m",
            "torch.distributed.run",
            "--nproc-per-node=2",
            "--rdzv-backend=c10d",
            "--rdzv-endpoint=127.0.0.1:0",
        ]
        options = [
            "--motions",
            motion_folder,
            "--steps",
            40,
            "--set",
            "preset=tiny",
            "--save-every",
            0,
            "--device",
            "cpu",
        ]
        return list(
            map(str, [*run, "--local-addr=127.0.0.1", "-m", "recipes", "train", "poseirm", "--out", out, *options])
        )

    killed, whole = tmp_path / "killed", tmp_path / "whole"
    with subprocess.Popen([sys.executable, *launch(killed)], stderr=subprocess.DEVNULL) as launcher:
        # Every step is saved, so the kill comes as soon as a save is seen under way.
        while not ((progress := state.read_progress(killed)) and progress.step >= 5 and any(killed.glob(".*.partial"))):
            assert launcher.poll() is None
            time.sleep(0.001)
        workers = subprocess.check_output(["pgrep", "-P", str(launcher.pid)]).split()
        for pid in (*map(int, workers), launcher.pid):
            os.kill(pid, signal.SIGKILL)
    assert len(workers) == 2 and state.read_progress(killed).step < 40 and not (killed / "config.json").exists()
    python(*launch(killed))
    python(*launch(whole))
    assert (killed / "model.safetensors").read_bytes() == (whole / "model.safetensors").read_bytes()
    assert not any(killed.glob(".*.partial"))

    keypoints = np.random.default_rng(0).uniform(100, 900, (5, 3, 17, 2))
    np.save(tmp_path / "in.npy", keypoints)
    lift = "zoo.from_pretrained('owner/name').lift(np.load(sys.argv[1]), image_size=(1000, 1000))"
    lift = f"np.save(sys.argv[2], {lift}.joints)"
    with loopback_hub() as hub:
        assert "private" in python(
            "-m", "recipes", "publish", killed, "owner/name", env=client_environment(hub, tmp_path / "mine")
        )
        theirs = client_environment(hub, tmp_path / "theirs")
        python("-c", f"import sys, numpy as np, zoo; {lift}", tmp_path / "in.npy", tmp_path / "out.npy", env=theirs)
    assert np.array_equal(
        np.load(tmp_path / "out.npy"), zoo.from_pretrained(killed).lift(keypoints, image_size=(1000, 1000)).joints
    )
