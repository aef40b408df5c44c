import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import camenv
from camenv import JOINT_NAMES, LAYOUTS, Detections, InputError
from camenv.body.skeleton import plain_name
from recipes.benchmarks import sample_files as files
from recipes.capture.layouts import FILE_LAYOUTS, name_keypoints

NAMES = LAYOUTS["coco17"]


@pytest.fixture(scope="module")
def frames():
    people = np.random.default_rng(0).uniform([1, 1, 0.1], [900, 900, 1], (12, 2, 17, 3)).astype(np.float32)
    people[3, 0, 5] = 0
    return [list(both[: 1 + t % 2]) for t, both in enumerate(people)]


def read(path):
    (found,) = camenv.read_detections(path)
    return found


@pytest.mark.parametrize("write", files.WRITERS)
def test_each_format_gives_what_was_written(write, frames, tmp_path):
    found, kept = read(write(tmp_path / "cam", frames, NAMES)), 2 if write in files.CROWDS else 1
    assert found.span == range(12) and found.names in (None, list(NAMES))
    assert found.frames.tolist() == [t for t, people in enumerate(frames) for _ in people[:kept]]
    np.testing.assert_array_equal(found.people, [person for people in frames for person in people[:kept]])


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t"),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "Take 2, left camera\n\n" + text.replace("\n", "\n,,,\n"),
        lambda text: text.upper(),
        lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
        lambda text: re.sub(r",+\n", "\n", text),
        lambda text: text + text,
    ],
)
def test_a_table_as_people_save_it_gives_the_same(resave, frames, tmp_path):
    path = files.deeplabcut(tmp_path / "cam", frames, NAMES)
    clean = read(path)
    path.write_bytes(resave(path.read_text()).encode())
    np.testing.assert_array_equal(read(path).people, clean.people)
    assert name_keypoints(read(path), None) == NAMES


def test_missing_and_stray_files_are_passed_over(frames, tmp_path):
    folder = files.openpose(tmp_path / "cam", frames, NAMES)
    (folder / f"take2_{4:012}_keypoints.json").unlink()
    for name, text in {"settings2.json": "{}", "notes.txt": "x", "._take2_5.json": "\0", "meta.json": "["}.items():
        (folder / name).write_text(text)
    assert sorted(set(read(folder).frames)) == [t for t in range(12) if t != 4]


def test_one_array_may_hold_every_camera(tmp_path):
    np.savez(
        tmp_path / "all", keypoints=np.ones((5, 3, 17, 2)), names="coco17", image_size=[640, 480], fps=[25, 30, 60]
    )
    found = camenv.read_detections(tmp_path / "all.npz")
    assert [(view.fps, view.image_size, view.names) for view in found] == [(x, (640, 480), NAMES) for x in (25, 30, 60)]


@pytest.mark.parametrize("write", files.WRITERS)
@pytest.mark.parametrize("spoil", [lambda x: x[: len(x) // 2], lambda x: b"", lambda x: b"\x89PNG\r\n\x1a\n" * 9])
def test_a_spoiled_file_is_named(write, spoil, frames, tmp_path):
    path = write(tmp_path / "cam", frames, NAMES)
    file = min(path.iterdir()) if path.is_dir() else path
    file.write_bytes(spoil(file.read_bytes()))
    with pytest.raises(InputError, match=re.escape(file.name)):
        read(path)


def test_pickles_and_absurd_sizes_are_refused(tmp_path):
    np.save(tmp_path / "objects", np.array([{}]))
    with (tmp_path / "huge.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (10**10, 17, 3)})
    (tmp_path / "deep.json").write_text("[" * 10**5)
    (tmp_path / "far.json").write_text(json.dumps([{"image_id": x, "keypoints": [1] * 51} for x in (0, 10**12)]))
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=path.name):
            read(path)


@given(st.sampled_from(JOINT_NAMES), st.sampled_from(["", " ", "-", "."]), st.booleans(), st.booleans())
def test_names_match_whatever_their_spelling(name, gap, short, side_last):
    words = name.split("_")
    if words[0] in ("left", "right"):
        side = words[0][0] if short else words[0]
        words = [*words[1:], side] if side_last else [side, *words[1:]]
    assert plain_name(gap.join(word.title() for word in words)) == name


@pytest.mark.parametrize("layout", [name for name in FILE_LAYOUTS if name != "wholebody133"])
def test_an_unnamed_layout_is_recognised_from_its_shape(layout, clips):
    env = camenv.make(motions=clips, rig="wide", views=1, skeleton=FILE_LAYOUTS[layout])
    env.reset(seed=0)
    obs, _ = env.sample(12, 60)
    for keypoints, confidence in zip(obs["keypoints"], obs["confidence"]):
        view = Detections.from_arrays("cam", range(60), np.dstack([keypoints[:, 0], confidence[:, 0]]))
        assert name_keypoints(view, None) == FILE_LAYOUTS[layout]


def test_a_layout_that_stays_open_names_the_candidates():
    view = Detections.from_arrays("cam", range(50), np.random.default_rng(0).uniform(1, 500, (50, 25, 3)))
    with pytest.raises(InputError, match=r"cam: .*--joints body25 or body25b"):
        name_keypoints(view, None)
    assert name_keypoints(view, "BODY25B") == LAYOUTS["body25b"]


def test_a_detectors_own_words_for_the_trunk_follow_its_layout():
    def named(*names):
        return name_keypoints(Detections.from_arrays("cam", [0], np.ones((1, len(names), 3)), names=names), None)

    assert named("Nose", "Neck", *LAYOUTS["body25"][2:]) == LAYOUTS["body25"]
    theirs = {"pelvis": "root", "neck": "thorax", "head": "neck_base", "head_top": "head"}
    assert named(*(theirs.get(x, x).replace("ankle", "foot") for x in LAYOUTS["h36m17"])) == LAYOUTS["h36m17"]
