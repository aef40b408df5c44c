import http.server
import io
import os
import pickle
import threading
import zipfile

import numpy as np
import pytest
import torch

import camenv
import zoo
from camenv import LIMBS, InputError
from camenv.body.skeleton import indices
from camenv.geometry.metrics import aligned_errors
from camenv.io.pickles import read_pickle
from recipes.benchmarks import sample_datasets as files
from recipes.benchmarks.sample_files import acclaim
from recipes.studies import poseirm
from recipes.train import train
from recipes.training.data import load_training_data
from recipes.training.recorded import fit_noise

WRITERS = files.h36m, files.totalcapture, files.mpi_inf, files.pw3d


@pytest.fixture(scope="module")
def joints(clips):
    return clips[0].joints[:100, :17] - clips[0].joints[:100, :1] * np.float32([0.7, 0.7, 0])


@pytest.fixture(scope="module")
def folders(joints, tmp_path_factory):
    made = {write: tmp_path_factory.mktemp(write.__name__) for write in WRITERS}
    for write, folder in made.items():
        write(folder, joints)
    return made


@pytest.mark.parametrize("write", WRITERS)
def test_a_data_set_gives_its_motion_cameras_and_splits(write, folders, joints):
    takes, limbs = camenv.load_dataset(folders[write]), joints[:, indices(files.H36M, LIMBS)]
    assert {"train", "test"} <= {take.split for take in takes} and len(camenv.load_motions(folders[write])) == len(
        takes
    )
    for take in takes:
        found = take.clip.joints[:, indices(take.clip.names, LIMBS)]
        if take.cameras is None:
            assert found[..., 2].max() > 1.1
            assert aligned_errors(found[-5:] - found[-1, 0], limbs[-5:] - limbs[-1, 0]).max() < 1e-3 or len(found) == 10
            continue
        np.testing.assert_allclose(found, limbs[: len(found)], atol=1e-4)
        if take.detections is not None:
            expected = take.cameras.project(take.truth.joints[:, indices(take.truth.names, LIMBS)])
            assert np.abs(expected - take.detections[:, :, indices(take.names, LIMBS), :2]).mean() < 2
    assert camenv.make(motions=folders[write]).sample(2, 3)[1]["joints"].shape == (2, 3, 17, 3)


def test_cameras_that_the_files_lack_are_recovered(folders):
    assert np.abs(camenv.load_dataset(folders[files.h36m])[0].cameras.centres - files.FOUR.centres).max() < 0.03


@pytest.mark.parametrize("write", [files.h36m, files.totalcapture, files.pw3d])
def test_real_detections_train_and_fit_noise_and_test_takes_do_not(write, folders, tmp_path):
    data = load_training_data(folders[write])
    assert data.recorded and {take.split for take in data.recorded} == {"train"}
    assert 0.004 < np.median(fit_noise("dapsa", data.recorded).scale) < 0.015
    settings = {"preset": "tiny", "real": 0.5, "noise": "dapsa" if write is files.pw3d else "mvcpsa"}
    assert train("poseirm", tmp_path, folders[write], steps=4, settings=settings).steps == 4


@pytest.mark.parametrize(
    ("write", "rows"),
    [
        (files.h36m, ["Photo", "Walking", "mean"]),
        (files.totalcapture, ["seen subjects, walking2", "unseen subjects, acting3", "mean"] * 2 + ["mean"]),
    ],
)
def test_a_protocol_prints_the_papers_table(write, rows, folders, command):
    status, said = command("evaluate", "riglift", "--protocol", write.__name__, "--motions", folders[write])
    table = [line.rsplit(maxsplit=3) for line in said.splitlines()[1:]]
    assert status == 0 and len(table) == len(rows) and all(row[0].endswith(end) for row, end in zip(table, rows))
    assert 0 < float(table[-1][3]) <= float(table[-1][2]) <= float(table[-1][1]) < 50
    assert command("evaluate", "riglift", "--protocol", write.__name__, "--motions", folders[files.mpi_inf])[0] == 2


def test_abstract_pose_is_measured_on_a_data_set(folders, command):
    status, said = command("evaluate", "abstract-pose", "--motions", folders[files.mpi_inf], "--count", 16)
    assert status == 0 and "cube images" in said


def test_a_pickle_runs_nothing(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    np.savez(tmp_path / "data_3d_h36m.npz", positions_3d={"S1": Trap()})
    with pytest.raises(InputError, match=r"data_3d_h36m.npz: its pickle asks for \w+.mkdir"):
        camenv.load_motions(tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("content", [b"]r\xff\xff\xff\x7f.", b"\x96" + (2**35).to_bytes(8, "little") + b"."])
def test_a_pickle_that_claims_much_memory_is_refused(content):
    with pytest.raises(ValueError, match=r"numbers an object|only 1 remain"):
        read_pickle(content)


@pytest.mark.parametrize("protocol", range(6))
def test_arrays_survive_every_pickle_protocol(protocol):
    arrays = [np.arange(6, dtype=">f4").reshape(2, 3), np.arange(6).reshape(2, 3).T, np.float64(1.5), np.array([True])]
    for found, array in zip(read_pickle(pickle.dumps(arrays, protocol)), arrays):
        np.testing.assert_array_equal(np.asarray(found), array)


@pytest.mark.parametrize("write", WRITERS)
def test_a_file_that_is_cut_short_is_named(write, joints, tmp_path):
    write(tmp_path, joints[:30])
    for path in {file.name: file for file in tmp_path.rglob("*.*")}.values():
        whole = path.read_bytes()
        path.write_bytes(whole[: len(whole) // 2 - 30])
        with pytest.raises(InputError, match=path.name):
            camenv.load_dataset(tmp_path)
        path.write_bytes(whole)


@pytest.mark.parametrize("name", ["poseirm", "riglift", "abstract-pose"])
def test_head_only_tunes_the_head_alone(name, command, motion_folder, tmp_path):
    camenv.write_calibration(tmp_path / "studio.toml", files.FOUR, "abcd")
    changes = ["batch=4", "checks=1"] + (
        [] if name == "abstract-pose" else ["settings=2", f"rigs={tmp_path / 'studio.toml'}"]
    )
    options = "--motions", motion_folder, "--steps", 2, "--out", tmp_path / "run", *(f"--set={x}" for x in changes)
    assert command("train", name, "--head-only", *options)[0] == 2
    assert command("train", name, "--from", name, "--head-only", *options)[0] == 0
    before, after = zoo.from_pretrained(name), zoo.from_pretrained(tmp_path / "run")
    heads = {id(weight) for head in after.pose_heads() for weight in head.parameters()}
    changed = {id(new) for old, new in zip(before.parameters(), after.parameters()) if not torch.equal(old, new)}
    assert changed and changed <= heads and after.record.parent == before.record
    assert str(tmp_path) not in (tmp_path / "run/README.md").read_text()


def test_the_poseirm_study_writes_its_tables_and_plot(command, motion_folder, tmp_path, monkeypatch):
    for name, value in {"SEEDS": (0, 1), "WEIGHTS": (0,), "WINDOWS": 4, "TAKES": 12}.items():
        monkeypatch.setattr(poseirm, name, value)
    monkeypatch.setattr(poseirm, "_PENALTY", {key: x for key, x in poseirm._PENALTY.items() if not x["irm"]})
    status, said = command("study", "poseirm", "--motions", motion_folder, "--steps", 2, "--out", tmp_path)
    assert status == 0 and said.strip() == (tmp_path / "tables.txt").read_text().strip()
    assert (
        all(word in said for word in ("DAPSA", "±", "unseen axis", "pose head only"))
        and (tmp_path / "penalty.png").exists()
    )


def test_cmu_is_downloaded_with_resuming_and_split(command, tmp_path):
    amc, content, ranges = acclaim(tmp_path), io.BytesIO(), []
    with zipfile.ZipFile(content, "w") as archive:
        for subject in ("02", "60", "83", "122"):
            archive.write(tmp_path / "60.asf", f"all_asfamc/subjects/{subject}/{subject}.asf")
            archive.writestr(f"../../{subject}_01.amc", amc.read_text() * 4)
        archive.writestr("all_asfamc/subjects/60/60_02.amc", "1\nroot 0")

    class Server(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            ranges.append(first := int(self.headers["Range"][6:-1]))
            self.send_response(206)
            self.send_header("Content-Length", len(content.getvalue()) - first)
            self.end_headers()
            self.wfile.write(content.getvalue()[first : 1000 if len(ranges) == 1 else None])

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Server) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        words = "data", "cmu", "--out", tmp_path / "a/data", "--url", f"http://127.0.0.1:{server.server_port}/all.zip"
        results = [command(*words) for _ in range(3)]
        server.shutdown()
    assert (
        [status for status, _ in results] == [2, 0, 2] and ranges == [0, 999] and "passed over 60_02" in results[1][1]
    )
    found = {
        name: [(x.subject, len(x.joints), x.fps) for x in camenv.load_motions(tmp_path / "a/data" / name)]
        for name in ("cmu-train", "cmu-test")
    }
    assert found == {"cmu-train": [("60", 4, 30), ("83", 2, 30)], "cmu-test": [("02", 2, 30)]}
    assert sorted(path.name for path in tmp_path.rglob("*.amc")) == ["60_01.amc"]
