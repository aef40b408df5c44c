import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import sync_playwright
from scipy.signal import find_peaks
from scipy.spatial.transform import Rotation

import camenv
import zoo
from camenv import LAYOUTS, LIMBS, InputError
from camenv.body.landmarks import place
from camenv.body.skeleton import BODY, indices
from camenv.geometry.metrics import relative_rotation_errors
from recipes.benchmarks import sample_files as files
from recipes.capture import lift_files
from recipes.capture.epipolar import Clock, Series
from recipes.capture.result import FILES
from recipes.capture.sync import prominent_peaks, synchronise
from recipes.evaluation.lifters import limbs_of, mpjpe_mm

NAMES, CAMERAS, SIZE = LAYOUTS["body25b"], camenv.h36m_cameras(), (1000, 1000)


def film(body, seed=0, names=NAMES):
    """A function that gives one camera's detections [T, J, 3] of a body [N, 19, 3], at 30 fps, at any times."""
    joints = place(body, BODY, names)

    def detections(view, times):
        at = np.clip(30 * times, 0, len(joints) - 1.001)
        share = (at % 1)[:, None, None]
        pixels = CAMERAS[view].project((1 - share) * joints[at.astype(int)] + share * joints[at.astype(int) + 1])[:, 0]
        pixels += np.random.default_rng([seed, view]).normal(0, 3, pixels.shape)
        return np.dstack([pixels, np.full(pixels.shape[:2], 0.8)]).astype(np.float32)

    return detections


@pytest.fixture(scope="module")
def body(clips):
    """Half a minute of varied motion near the middle of the room."""
    joints, fade = clips[0].joints - clips[0].joints[:, :1] * [0.7, 0.7, 0], np.linspace(0, 1, 20)[:, None, None]
    for clip in clips[1:6]:
        more = clip.joints - clip.joints[:, :1] * [0.7, 0.7, 0]
        joints = np.concatenate([joints[:-20], (1 - fade) * joints[-20:] + fade * more[:20], more[20:]])
    return joints


@pytest.fixture(scope="module")
def lift():
    lifter = zoo.from_pretrained("riglift")
    return lambda paths, **options: lift_files(paths, **{"model": lifter, "image_size": SIZE, "fps": 30} | options)


def write(folder, views, writer=files.npy, names=NAMES):
    folder.mkdir(exist_ok=True)
    return [writer(folder / f"cam{v}", x[:, None] if x.ndim == 3 else x, names) for v, x in enumerate(views)]


def error(capture, body, first=0):
    return mpjpe_mm(limbs_of(capture.clip), body[first : first + len(capture.clip.joints), indices(BODY, LIMBS)])


@pytest.fixture(scope="module")
def views(body):
    return [film(body)(v, np.arange(90) / 30) for v in range(4)]


def test_every_format_gives_the_same_motion(lift, views, body, tmp_path):
    captures = [lift(write(tmp_path / writer.__name__, views, writer)) for writer in files.WRITERS]
    assert captures[0].clip.names[:25] == NAMES and error(captures[0], body) < 20
    for capture in captures[1:]:
        np.testing.assert_array_equal(capture.clip.joints, captures[0].clip.joints)


def test_cameras_that_start_apart_and_run_at_other_rates_are_synchronised(lift, body, tmp_path):
    starts, rates = 5 + np.array([0, 4.71, -4.98, 0.35]), (30, 30, 25, 60)
    shifted = write(tmp_path, [film(body)(v, starts[v] + np.arange(20 * x) / x) for v, x in enumerate(rates)])
    in_step = lift(write(tmp_path / "in step", [film(body)(v, 5 + np.arange(600) / 30) for v in range(4)]))
    assert [view.start for view in in_step.views] == [0] * 4 and not in_step.notes
    for options in ({"fps": rates}, {"fps": (30, 30, 30, 60)}, {"fps": rates, "offsets": starts}):
        capture = lift(shifted, **options)
        np.testing.assert_allclose([view.start for view in capture.views], starts - 5, atol=0.5 / 30)
        assert capture.views[2].fps == 25 and len(capture.clip.joints) == 600
        assert error(capture, body, 150) < 1.15 * error(in_step, body, 150)


def test_a_rate_that_drifts_is_followed(body):
    long = np.concatenate(
        [np.roll(body, 137 * i, 0)[:: (-1) ** i] @ Rotation.from_euler("z", i).as_matrix() for i in range(8)]
    )
    views = [film(long, names=LIMBS)(v, start + np.arange(6000) / fps) for v, start, fps in ((0, 0, 30), (1, 2, 29.97))]
    _, second = synchronise([[Series.of(x, 30)] for x in views], [[2], [1]], [Clock(0, 30)] * 2, True)
    assert abs(second.clock.start - 2) < 0.01 and abs(second.clock.fps - 29.97) < 0.002


def test_motion_that_cannot_settle_the_offset_says_so(lift, body, tmp_path):
    still = [film(body[:1].repeat(2, 0))(v, np.zeros(200)) for v in range(3)]
    capture = lift(write(tmp_path / "still", still))
    assert "--offsets" in capture.notes[-1] and [view.start for view in capture.views] == [0] * 3
    steady = film(
        np.concatenate([body[:30], body[30:0:-1] + 0.0] * 12)
        + np.sin(np.arange(720) * np.pi / 30)[:, None, None] * [0.3, 0, 0]
    )
    paths = write(tmp_path / "steady", [steady(v, 0.7 * v + np.arange(500) / 30) for v in range(2)])
    with pytest.raises(InputError, match=r"cam\d.npy: the motion repeats.*--offsets="):
        lift(paths)
    assert not any(view.advice for view in lift(paths, offsets=[0, 0.7]).views)


def test_one_person_is_followed_through_a_crowd(lift, body, tmp_path):
    times, rng = np.arange(240) / 30, np.random.default_rng(0)
    other = body[600:840] * 0.2 + body[600] * 0.8 + np.linspace([-1.2, 0.6, 0], [0.2, 0.9, 0], 240)[:, None]
    crowd = [rng.permuted(np.stack([np.zeros(240, int), np.ones(240, int)], 1), axis=1) for _ in range(4)]
    views = [
        np.stack([film(body)(v, times), film(other, 1)(v, times)], 1)[np.arange(240)[:, None], crowd[v]]
        for v in range(4)
    ]
    paths = write(tmp_path, views, files.coco)
    assert error(lift(paths), body) < 22 and error(lift(paths, person=2), other) < 30
    with pytest.raises(InputError, match=r"--person.*from 1 to 2"):
        lift(paths, person=3)


def test_keypoints_that_no_model_knows_are_triangulated(lift, body, tmp_path):
    names, times = (*LIMBS, "=cmd|Racket"), np.arange(60) / 30
    views = [film(body, names=(*LIMBS, "left_index"))(v, times) for v in range(4)]
    clip = lift(write(tmp_path, views, files.deeplabcut, names)).clip
    assert clip.names[:13] == (*LIMBS, "cmd_racket")
    assert (
        0.05 < np.median(np.linalg.norm(clip.joints[:, 12] - clip.joints[:, LIMBS.index("left_wrist")], axis=1)) < 0.15
    )


def test_a_calibration_sets_the_world_and_is_stood_upright(lift, views, body, tmp_path):
    paths, path, names = write(tmp_path, views), tmp_path / "calibration.toml", ["cam0", "cam1", "cam2", "cam3"]
    truth = body[:90, indices(BODY, LIMBS)]
    camenv.write_calibration(path, replace(CAMERAS, t=1000 * CAMERAS.t)[::-1], names[::-1])
    capture = lift(paths, calibration=path, image_size=None)
    assert np.linalg.norm(limbs_of(capture.clip) - truth, axis=-1).mean() < 0.015 and "millimetres" in capture.notes[-1]

    R = CAMERAS.R @ CAMERAS.R[0].T  # In the first camera's axes, as Anipose leaves it.
    camenv.write_calibration(path, replace(CAMERAS, R=R, t=CAMERAS.t - R @ CAMERAS.t[0]), "abcd")
    capture = lift(paths, calibration=path)
    assert np.abs(limbs_of(capture.clip)[..., 2] - truth[..., 2]).mean() < 0.04 and "turned" in capture.notes[-1]
    with pytest.raises(InputError, match=r"calibration.toml: .*order"):
        lift(paths[1:] + paths[:1], calibration=path)


def test_the_command_writes_everything_and_replaces_nothing(command, views, tmp_path):
    words = "lift", *write(tmp_path, views, files.openpose), "--image-size", "1000x1000", "--out", tmp_path / "out é"
    status, said = command(*words)
    assert status == 0 and "30 fps is assumed" in said
    before = {path.name: path.read_bytes() for path in (tmp_path / "out é").iterdir()}
    assert sorted(before) == sorted(FILES)
    (clip,) = camenv.load_motions(tmp_path / "out é")
    assert -0.05 < np.median(clip.joints[..., 2].min(1)) < 0.1
    assert command(*words, "--height", "1.5")[0] == 2
    assert before == {path.name: path.read_bytes() for path in (tmp_path / "out é").iterdir()}
    assert command(*words, "--height", "1.5", "--force", "--model", "poseirm")[0] == 0
    assert camenv.load_motions(tmp_path / "out é")[0].joints[..., 2].max() < 0.95 * clip.joints[..., 2].max()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("cam0.npy cam1.npy", "cam0.npy: does not hold its image size"),
        ("cam0.npy cam1.npy --image-size 300x300", "cam0.npy: many of its keypoints lie outside"),
        ("cam0.npy cam1.npy --image-size big", "WIDTHxHEIGHT"),
        ("cam0.npy cam1.npy --image-size 999x999 --fps 30,30,30", "3 values for 2 cameras"),
        ("cam0.npy cam1.npy --image-size 999x999 --offsets 1", "1 values for 2 cameras"),
        ("cam0.npy cam1.npy --image-size 999x999 --joints coco17", "body25 or body25b"),
        ("cam0.npy cam1.npy --image-size 999x999 --height 175", "in metres"),
        ("cam0.npy cam1.npy --calibration cam2.npy", "cam2.npy: it is not UTF-8"),
        ("cam0.npy cam0.npy", "given twice"),
        ("cam0.npy absent", "absent: no such file"),
        ("cam0.npy fewer.npy", "fewer.npy: has 17 keypoints"),
        ("cam0.npy small.npy --image-size 999x999", "small.npy: its keypoints are all within"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(words, message, command, views, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, views)
    np.save("fewer", views[1][:, :17])
    np.save("small", views[1] / [1000, 1000, 1])
    status, said = command("lift", *words.split(), "--out", "out")
    assert status == 2 and message in said and said.count("\n") == 1 and not (tmp_path / "out").exists()


def test_the_report_plays_offline_and_names_the_bad_camera(lift, views, tmp_path):
    if not (browser_path := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    paths, name = write(tmp_path, [*views[:3], views[3][:1].repeat(90, 0)]), "<img src=x onerror=alert(1)><!--"
    lift([*paths[:3], paths[3].rename(tmp_path / f"{name}.npy")]).save(tmp_path / "out")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path, args=["--disable-background-networking"])
        page, events = browser.new_page(offline=True), []
        for kind in ("pageerror", "console", "dialog", "request"):
            page.on(kind, lambda event, kind=kind: events.append(kind))
        page.goto((tmp_path / "out" / "report.html").as_uri())
        assert page.inner_text("#advice li").startswith(f"{name}: It was left out. Its keypoints never move")
        pictures = []
        for frame in (0, 60):
            page.fill("#frame", str(frame))
            page.locator("#time", has_text=f"{frame / 30:.2f} s").wait_for()
            pictures.append(page.evaluate("byId('player').toDataURL()"))
        assert pictures[0] != pictures[1] and page.inner_text("#play") == "Play" and events == ["request"]


def against(reference, capture):
    figures = (
        mpjpe_mm(limbs_of(capture.clip), reference["truth"]),
        np.degrees(relative_rotation_errors(capture.cameras.R, reference["R"]).mean()),
        100 * np.median(np.abs(capture.cameras.K[:, 0, 0] / reference["K"][:, 0, 0] - 1)),
    )
    print("joints {:.1f} mm, rotations {:.1f}°, focal length {:.1f}%".format(*figures))
    return figures


def test_real_footage_needs_only_its_size_and_rate(lift, shared, tmp_path):
    folders, options = sorted((shared / "data/balancing/pose").iterdir()), {"image_size": (1080, 1920), "fps": 60}
    capture, reference = lift(folders, **options), np.load(shared / "data/balancing/reference.npz")
    joints_mm, rotation_deg, focal_percent = against(reference, capture)
    assert joints_mm < 22.5 and rotation_deg < 2 and focal_percent < 8
    views = [
        [
            [np.float32(x["pose_keypoints_2d"]).reshape(-1, 3) for x in json.loads(file.read_text())["people"]]
            for file in sorted(folder.glob("*.json"))
        ]
        for folder in folders
    ]
    for writer in files.CROWDS:
        paths = [writer(tmp_path / f"{writer.__name__}{v}", frames, NAMES) for v, frames in enumerate(views)]
        np.testing.assert_array_equal(lift(paths, **options).clip.joints, capture.clip.joints)


@given(st.integers(0, 2**32), st.integers(3, 200))
def test_peaks_are_those_that_scipy_finds(seed, count):
    values = np.abs(np.random.default_rng(seed).normal(size=count).cumsum())
    expected = find_peaks(values, height=0.5 * values.max(), prominence=0.3 * values.max())[0]
    assert prominent_peaks(values).tolist() == expected.tolist()
