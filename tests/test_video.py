import itertools
import sys
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image, ImageDraw
from test_capture import against

import camenv
from camenv import LIMBS
from camenv.body.skeleton import BODY, indices
from camenv.geometry.gaps import bridge_gaps
from recipes.capture import lift_files
from recipes.capture.sources import read_sources
from recipes.evaluation.lifters import limbs_of, mpjpe_mm
from recipes.video import MediaPipe
from recipes.video.frames import read_frames

CAMERAS, SIZE, SHRINK = camenv.h36m_cameras(), (240, 320), 4
GREYS = 35 + 20 * np.arange(12)


class Dots:
    """Finds the dots that `film` draws, each joint in its own grey."""

    joints, shown = LIMBS, 0

    def __call__(self, image):
        Dots.shown += 1
        rows, columns = np.nonzero(image[..., 1] > 20)
        owners = np.abs(image[rows, columns, 1, None] - GREYS).argmin(1)
        counts = np.bincount(owners, minlength=12)
        found = [np.bincount(owners, x + 0.5, 12) / counts.clip(1) for x in (columns, rows)]
        return np.dstack([*found, counts > 6])[: len(rows)]


def film(path, limbs, view, times, turns=0, codec="libx264rgb"):
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 30, {"crf": "0", "preset": "ultrafast"})
        stream.codec_context.width, stream.codec_context.height = SIZE[:: 1 - 2 * (turns % 2)]
        stream.codec_context.pix_fmt, stream.codec_context.time_base = "rgb24", Fraction(1, 600)
        stream.set_display_rotation(90 * turns)
        for moment in times:
            at, image = int(30 * moment), Image.new("L", SIZE)
            pose = limbs[at] + (30 * moment - at) * (limbs[at + 1] - limbs[at])
            for grey, point in zip(GREYS.tolist(), CAMERAS.project(pose)[view] / SHRINK + [-5, 35]):
                ImageDraw.Draw(image).circle(point.tolist(), 2, grey)
            frame = av.VideoFrame.from_image(image.rotate(-90 * turns, expand=True).convert("RGB"))
            frame.pts, frame.time_base = round(600 * (moment - times[0])), Fraction(1, 600)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.fixture(scope="module")
def limbs(clips):
    return (clips[0].joints - clips[0].joints[:, :1] * [0.8, 0.8, 0])[:, indices(BODY, LIMBS)]


@pytest.fixture(scope="module")
def videos(limbs, tmp_path_factory):
    """Upright; stored on its side, and late; and at a rate that halves part way."""
    folder, steady = tmp_path_factory.mktemp("videos"), np.arange(140) / 30
    return [
        film(folder / "a.mp4", limbs, 0, steady),
        film(folder / "b é.MOV", limbs, 1, steady + 0.8, turns=-1),
        film(folder / "c.mp4", limbs, 2, np.r_[steady[:70], steady[70::2] + 0.01], turns=2),
    ]


def test_videos_need_no_option_and_are_detected_once(videos, limbs, command, tmp_path):
    words = "lift", *videos, "--detector", "test_video:Dots", "--out", tmp_path
    status, said = command(*words)
    (clip,), shown = camenv.load_motions(tmp_path / "motion.npz"), Dots.shown
    assert status == 0 and "b é started 0.8" in said and clip.fps == 30 and len(clip.joints) == 140
    assert mpjpe_mm(limbs_of(clip), limbs[:140]) < 25
    assert command(*words, "--force", "--overlay")[0] == 0 and Dots.shown == shown
    for number, video in enumerate(videos, 1):
        (times, images), (new_times, drawn) = (
            zip(*read_frames(x)) for x in (video, tmp_path / f"overlay-{number}.mp4")
        )
        np.testing.assert_allclose(new_times, times, atol=1e-4)
        blue = np.argwhere(drawn[40][..., 2] > drawn[40][..., 0] + 80.0)[:, ::-1]
        left = Dots()(images[40])[0, ::2]
        gaps = np.linalg.norm(left[left[:, 2] > 0, None, :2] - blue, axis=-1).min(1)
        assert np.median(gaps) < 4  # A right limb may be drawn over a left joint.


def test_a_bad_video_is_named(videos, limbs, command, tmp_path):
    whole = videos[0].read_bytes()
    (tmp_path / "cut.mp4").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "empty.mp4").write_bytes(b"")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile nobody.mp4\n")
    film(tmp_path / "nobody.mp4", limbs + np.array([0, 0, 30]), 0, np.arange(5) / 30)
    for name, cause in {
        "cut": "damaged",
        "empty": "damaged",
        "list": "not a video",
        "nobody": "nobody",
        "absent": "no such",
    }.items():
        status, said = command(
            "lift", tmp_path / f"{name}.mp4", "--detector", "test_video:Dots", "--out", tmp_path / "out"
        )
        assert status == 2 and f"{name}.mp4: " in said and cause in said and said.count("\n") == 1


def test_without_the_extra_the_message_gives_the_command(videos, command, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mediapipe.python.solutions.pose", None)
    status, said = command("lift", *videos, "--out", tmp_path)
    assert status == 2 and "pip install '.[video]'" in said


def by_consensus(found, cameras):
    """Each joint from the most views that agree to within 30 pixels; a detector may swap a view's left and right."""
    best, joints = np.full(found.shape[::2][:2], np.inf), np.full((len(found), found.shape[2], 3), np.nan)
    for views in (list(x) for count in (2, 3, 4) for x in itertools.combinations(range(4), count)):
        placed = camenv.triangulate(found[:, views, :, :2], cameras[views], found[..., 2][:, views])
        worst = np.linalg.norm(cameras[views].project(np.nan_to_num(placed)) - found[:, views, :, :2], axis=-1).max(1)
        better = (cost := np.where(worst < 30, worst - 30 * len(views), worst)) < best
        best[better], joints[better] = cost[better], placed[better]
    return bridge_gaps(joints)


@pytest.mark.filterwarnings("ignore")
def test_real_footage_through_mediapipe(shared, tmp_path):
    pytest.importorskip("mediapipe", reason="the video extra is not installed")
    videos, reference = (
        sorted((shared / "data/balancing/videos").iterdir()),
        np.load(shared / "data/balancing/reference.npz"),
    )
    capture, found = lift_files(videos, keep=tmp_path), np.zeros((100, 4, 12, 3))
    joints_mm, rotation_deg, _ = against(reference, capture)
    for view, seen in enumerate(read_sources(videos, MediaPipe, tmp_path)):
        found[seen.frames, view] = seen.people[:, indices(seen.names, LIMBS)]
    cameras = camenv.Cameras(*(reference[key] for key in ("K", "distortion", "R", "t", "image_size")))
    same_mm = mpjpe_mm(limbs_of(capture.clip), by_consensus(found, cameras))
    print(f"{same_mm:.1f} mm from the same detections, triangulated")
    assert joints_mm < 50 and rotation_deg < 3 and same_mm < 25
