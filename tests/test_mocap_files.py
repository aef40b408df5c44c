import contextlib
import csv
import re
import shutil
from dataclasses import replace

import bvhio
import ezc3d
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import camenv
from camenv import LIMBS, Clip, InputError
from camenv.body.rotations import RIG, solve_rotations
from camenv.body.skeleton import BODY, indices
from recipes.benchmarks import sample_files
from recipes.benchmarks.sample_files import acclaim


@pytest.fixture(scope="module")
def clip(clips):
    return replace(clips[0], joints=clips[0].joints[:40])


def saved(folder, suffix, clip):
    camenv.save_motion(folder / f"take{suffix}", clip)
    return folder / f"take{suffix}"


def test_amc_follows_its_skeleton(tmp_path):
    (found,) = camenv.load_motions(acclaim(tmp_path))
    shin = np.subtract(*found.joints[:, indices(found.names, ("left_ankle", "left_knee"))].swapaxes(0, 1))
    np.testing.assert_allclose(shin, np.array([[0, 0, -7], [-7, 0, 0]]) * 0.0254 / 0.45, atol=1e-6)
    assert found.fps == 60
    (tmp_path / "60.asf").unlink()
    with pytest.raises(InputError, match=r"60_01.amc: needs its skeleton"):
        camenv.load_motions(tmp_path)


def test_outside_readers_agree_with_each_export(clip, tmp_path):
    c3d = ezc3d.c3d(str(saved(tmp_path, ".c3d", clip)))
    facts = {key: c3d["parameters"]["POINT"][key]["value"] for key in ("LABELS", "RATE", "UNITS")}
    assert (facts["LABELS"], facts["RATE"][0], facts["UNITS"]) == (list(clip.names), clip.fps, ["mm"])
    np.testing.assert_allclose(c3d["data"]["points"][:3].T / 1000, clip.joints, atol=1e-6)

    rows = list(csv.DictReader(saved(tmp_path, ".csv", clip).read_text().splitlines()))
    table = [[[float(row[f"{name}_{axis}"]) for axis in "xyz"] for name in clip.names] for row in rows]
    np.testing.assert_allclose(table, clip.joints, atol=1e-5)

    table = np.loadtxt(saved(tmp_path, ".trc", clip), skiprows=6)
    np.testing.assert_allclose(table[:, 2:].reshape(clip.joints.shape), clip.joints[..., [1, 2, 0]], atol=1e-5)

    root, at = bvhio.readAsHierarchy(str(saved(tmp_path, ".bvh", clip))), {bone.name: bone.at for bone in RIG}
    for t in range(0, 40, 3):
        for joint, *_ in root.loadPose(t).layout():
            x, y, z = joint.PositionWorld
            np.testing.assert_allclose([x, -z, y], clip.joints[t, clip.names.index(at[joint.Name])], atol=1e-3)


def test_rotations_are_smooth_and_knees_are_hinges(clips):
    for clip in clips[:6]:
        turns = solve_rotations(clip)[2]
        assert max(Rotation.from_matrix(x[1:] @ x[:-1].mT).magnitude().max() for x in turns.values()) < 1.3
        knee = Rotation.from_matrix(turns["LeftLeg"]).as_rotvec()
        assert (knee[:, 0] > 0.95 * np.linalg.norm(knee, axis=1))[np.linalg.norm(knee, axis=1) > 0.8].all()


@pytest.mark.parametrize("suffix", [".trc", ".c3d"])
@pytest.mark.parametrize(("unit", "axes"), [(1, [0, 1, 2]), (100, [1, 2, 0]), (1000, [2, 0, 1])])
def test_the_unit_and_the_up_axis_are_found(suffix, unit, axes, clip, tmp_path):
    unit /= 1000 if suffix == ".c3d" else 1  # The writer turns metres into millimetres.
    (found,) = camenv.load_motions(saved(tmp_path, suffix, replace(clip, joints=clip.joints[..., axes] * unit)))
    assert found.names == clip.names and found.fps == clip.fps
    np.testing.assert_allclose(found.joints, clip.joints, atol=1e-4)


def test_somebody_lying_down_stays_down(clip, tmp_path):
    lying = (clip.joints[:1] - clip.joints[0, 0])[..., [1, 2, 0]].repeat(5, 0)
    lying[..., 2] = 0.2 * np.abs(lying[..., 2]) + 0.1
    (found,) = camenv.load_motions(saved(tmp_path, ".trc", Clip(lying, BODY, 30)))
    assert found.joints[..., 2].max() < 0.4


def test_bvh_of_other_rigs_is_read(clip, tmp_path):
    path = saved(tmp_path, ".bvh", clip)
    (clean,) = camenv.load_motions(path)
    np.testing.assert_allclose(clean.joints, clip.joints[..., [1, 0, 2]] * [-1, 1, 1], atol=1e-3)
    text = re.sub(r"(ROOT|JOINT) ", r"\1 mixamorig:", path.read_text()).replace("Frames: 40", "Frames: 41")
    rest = " ".join(["0"] * len(text.splitlines()[-1].split()))
    path.write_text(re.sub(r"Frame Time.*\n", rf"\g<0>{rest}\n", text), newline="\r\n")
    np.testing.assert_array_equal(camenv.load_motions(path)[0].joints, clean.joints)


def test_gaps_are_bridged_and_skin_markers_refused(clip, tmp_path):
    path = saved(tmp_path, ".trc", clip)
    lines = path.read_text().splitlines()
    path.write_text("\n".join(["", *lines[:20], *lines[21:], ""]).replace("\t", ";").replace(".", ","))
    np.testing.assert_allclose(camenv.load_motions(path)[0].joints, clip.joints, atol=0.05)
    markers = Clip(clip.joints[:, indices(BODY, LIMBS)], [name.replace("hip", "thigh") for name in LIMBS], 30)
    for suffix in (".trc", ".c3d"):
        with pytest.raises(InputError, match="Skin markers alone"):
            camenv.load_motions(saved(tmp_path, suffix, markers))


def test_a_take_in_several_formats_is_read_once(clip, tmp_path):
    for suffix in (".npz", ".bvh", ".trc", ".csv"):
        saved(tmp_path, suffix, clip)
    (found,) = camenv.load_motions(tmp_path)
    np.testing.assert_array_equal(found.joints, clip.joints)


@pytest.mark.parametrize("suffix", [".bvh", ".trc", ".c3d"])
def test_a_file_that_is_cut_short_is_named(suffix, clip, tmp_path):
    path = saved(tmp_path, suffix, clip)
    whole = path.read_bytes()
    for length in (0, 100, len(whole) // 2, len(whole) - 700):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=rf"{path.name}: .*(cut short|empty|not TRC)"):
            camenv.load_motions(path)


def test_calibrations_of_other_tools_are_read_and_ours_by_anipose(tmp_path):
    anipose = pytest.importorskip("aniposelib.cameras", reason="`make test` installs it")
    cameras, path = camenv.make(rig="wide", views=12).sample_cameras(), tmp_path / "cameras.toml"
    camenv.write_calibration(path, cameras, names := [f'"{v}\n' for v in range(12)])
    group, points = anipose.CameraGroup.load(str(path)), np.random.default_rng(0).normal([0, 0, 1], 0.1, (9, 3))
    np.testing.assert_allclose(group.project(points), cameras.project(points), rtol=1e-6, atol=1e-3)
    group.dump(str(tmp_path / "anipose.toml"))
    (tmp_path / "caliscope.toml").write_text(re.sub(r"\[cam_(\d+)\]", r"[cameras.\1]", path.read_text()))
    for file in tmp_path.iterdir():
        np.testing.assert_allclose(camenv.read_calibration(file)[0].rows(), cameras.rows(), atol=1e-9)
    assert camenv.read_calibration(path)[1] == names
    path.write_text(path.read_text().replace("false", "true"))
    with pytest.raises(InputError, match="fisheye"):
        camenv.read_calibration(path)


def mutations(content, count):
    rng, words = np.random.default_rng(0), b'nan inf -1 1e308 0 99999999999999999999 { } [ ] null " , \n x'.split(b" ")
    tokens = re.findall(rb"[\w.+-]+|.", content, re.DOTALL)
    for _ in range(count):
        changed = list(tokens)
        for at in (len(tokens) * rng.random(rng.integers(1, 4)) ** 2).astype(int):
            choices = [words[rng.integers(len(words))], tokens[rng.integers(len(tokens))], rng.bytes(2), b""]
            changed[at] = choices[rng.integers(4)]
        yield b"".join(changed[: rng.integers(len(changed)) if rng.random() < 0.1 else None])


def test_fuzzed_files_load_or_get_a_message(clip, tmp_path):
    short, frames = replace(clip, joints=clip.joints[:3]), np.random.default_rng(0).uniform(1, 99, (3, 2, 12, 3))
    motions = [saved(tmp_path, suffix, short) for suffix in (".bvh", ".trc", ".c3d")] + [amc := acclaim(tmp_path)]
    camenv.write_calibration(tmp_path / "a.toml", camenv.h36m_cameras(), "abcd")
    readers = {path: lambda path=path: camenv.load_motions(path) for path in motions}
    readers |= {
        tmp_path / "60.asf": readers[amc],
        tmp_path / "a.toml": lambda: camenv.read_calibration(tmp_path / "a.toml"),
    }
    for write in sample_files.WRITERS:
        path = write(tmp_path / write.__name__, frames, LIMBS)
        readers[min(path.iterdir()) if path.is_dir() else path] = lambda path=path: camenv.read_detections(path)
    for path, read in readers.items():
        whole, loaded = path.read_bytes(), 0
        for content in mutations(whole, 250):
            path.write_bytes(content)
            with contextlib.suppress(InputError):
                read()
                loaded += 1
        assert loaded < 250, path.name
        path.write_bytes(whole)
        assert read()


def test_real_files_load_upright_and_life_sized(shared, tmp_path):
    samples = shared / "data" / "samples"
    found = {path.name: camenv.load_motions(path)[0] for path in samples.iterdir() if path.suffix in (".bvh", ".amc")}
    assert len(found) == 6
    for clip in found.values():
        top, ankle = (clip.joints[:, clip.names.index(name), 2] for name in ("head_top", "left_ankle"))
        assert 1.45 < top.max() < 2 and 0 < ankle.min() < 0.16
    amc, bvh = found["cmu_02_01.amc"], found["cmu_02_01_cgspeed.bvh"]
    assert amc.fps == bvh.fps and np.linalg.norm(amc.joints - bvh.joints, axis=-1).max() < 0.01
    for name in ("cmu_02_01.c3d", "pyomeca_markers.trc"):
        with pytest.raises(InputError, match="Skin markers alone"):
            camenv.load_motions(shutil.copy(samples / name, tmp_path))
