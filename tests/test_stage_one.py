import json
import struct
import zlib

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image
from safetensors.torch import save_file

import camenv
import zoo
from camenv import LAYOUTS, LIMBS, InputError
from camenv.body.skeleton import indices, mirror_indices
from camenv.geometry.metrics import procrustes_errors
from camenv.io.photo_labels import read_photo_labels
from camenv.io.photos import as_photo
from recipes.evaluate import evaluate
from recipes.evaluation.stage_one import hits, in_image, measure_image_reader, measure_keypoint_reader, summarise
from recipes.labelled import load_example
from recipes.pose import PoseReader
from recipes.train import TASKS, make_task
from recipes.training.data import load_training_data
from recipes.training.photos import Photos
from recipes.training.ranks import Ranks
from recipes.training.stepper import Stepper
from recipes.video import detectors
from recipes.video.frames import read_frames
from zoo.backbones.hrnet import HRNet
from zoo.to_abstract import crops
from zoo.to_abstract.network import JOINTS
from zoo.to_abstract.occlusion import mirrored

COCO = LAYOUTS["coco17"]


@pytest.fixture(scope="module")
def people(clips):
    env = camenv.make(motions=clips, views=1, rig="h36m", skeleton=COCO, observe=("image", "occlusion"), style="shaded")
    env.reset(seed=1)
    obs, truth = env.sample(12)
    return obs["image"][:, 0, 0], in_image(truth), obs["occlusion"][:, 0, 0], truth


@pytest.fixture(scope="module")
def labels(people, tmp_path_factory):
    """The same photos, laid out as COCO is and with 3D labels in millimetres."""
    (images, keypoints, _, truth), root = people, tmp_path_factory.mktemp("my photos é")
    files = [f"{i}.png" for i in range(len(images))]
    for folder in ("annotations", "val2017"):
        (root / folder).mkdir()
    for file, image in zip(files, images):
        Image.fromarray(image).save(root / "val2017" / file)
    content = {
        "images": [{"id": i, "file_name": file, "width": 256, "height": 256} for i, file in enumerate(files)],
        "categories": [{"id": 1, "keypoints": COCO}],
        "annotations": [
            {"image_id": i, "category_id": 1, "keypoints": np.c_[x, 2 * (np.arange(17) != 1)].ravel().tolist()}
            for i, x in enumerate(keypoints)
        ]
        + [{"image_id": 0, "category_id": 1, "keypoints": [0] * 51, "iscrowd": 1}],
    }
    (coco := root / "annotations/person_keypoints_val2017.json").write_text(json.dumps(content))
    R = truth["image_R"][:, 0, 0]
    t = np.einsum("bij,bkj,bk->bi", R, truth["R"][:, 0], truth["t"][:, 0])
    arrays = {"joints": 1000 * truth["joints"][:, 0], "K": truth["image_K"][:, 0, 0], "R": R, "t": 1000 * t}
    np.savez(root / "solid.npz", images=[f"val2017\\{x}" for x in files], names=COCO, image_size=(256, 256), **arrays)
    return coco, root / "solid.npz"


def values(errors):
    return {error.metric: error.value for error in errors}


def test_the_bundled_models_read_rendered_people(clips):
    found = values(measure_image_reader(zoo.from_pretrained("image-to-abstract"), clips, "", 48))
    assert found["pck_percent"] > 75 and found["occlusion_f1_percent"] > 75 and found["p_mpjpe_mm"] < 90
    found = values(measure_keypoint_reader(zoo.from_pretrained("keypoints-to-abstract"), clips, "", 128))
    assert found["occlusion_f1_percent"] > 80 and found["p_mpjpe_mm"] < 85


def test_the_metrics_are_what_they_say():
    truth = np.zeros((1, 12, 2))
    truth[:, indices(LIMBS, ("left_hip", "right_hip")), 1] = 100
    said, true = np.zeros((2, 1, 9, 9))
    said[0, 0, 1:4], true[0, 0, 3:5] = 0.6, 1
    result = zoo.AbstractResult(truth + np.repeat([19, 21], [9, 3])[:, None] * [1, 0], np.ones((1, 12)), LIMBS, said)
    assert values(summarise("", [(result, truth, true, None)])) == {"pck_percent": 75, "occlusion_f1_percent": 40}


def test_a_small_person_is_found_anywhere_in_a_large_photo(people):
    model, found = zoo.from_pretrained("image-to-abstract"), []
    for image, keypoints, corner in zip(*people[:2], [(700, 20), (30, 400), (400, 250), (760, 500)]):
        (photo := Image.new("RGB", (1024, 768), "grey")).paste(Image.fromarray(image), corner)
        found += list(hits(model.predict(photo), (keypoints + corner)[None, 5:]))
    assert np.mean(found) > 0.7
    blank = model.predict(np.full((200, 300), 90, np.uint8))
    assert not blank.has_figure[0] and not blank.images.any()


@given(st.floats(40, 900), st.floats(-3, 3), st.floats(-0.2, 0.2))
def test_a_point_in_a_crop_is_where_its_pixels_are(side, angle, off):
    photo, square = np.zeros((700, 600, 3), np.uint8), np.array([300 + off * side, 350 - off * side, side])
    reach = int(side / 30)
    photo[350 - reach : 351 + reach, 300 - reach : 301 + reach] = 255
    bright = crops.Pyramid(Image.fromarray(photo)).cut(square, 64, angle)[..., 0].clip(125) - 125.0
    centre = (np.indices(bright.shape)[::-1] * bright).sum((1, 2)) / bright.sum()
    np.testing.assert_allclose(crops.into_crop(np.array([300, 350]), square, 64, angle), centre, atol=0.3)
    assert np.allclose(crops.out_of_crops(crops.into_crop(centre, square, 64)[None, None], square[None], 64), centre)


@given(st.floats(0.1, 30), st.floats(1, 3000))
def test_keypoints_give_the_same_matrix_at_any_size_and_its_mirror_image_when_mirrored(people, zoom, shift):
    model, keypoints = zoo.from_pretrained("keypoints-to-abstract"), people[1][:2]
    plain = model.predict(keypoints, joints="coco17")
    moved = model.predict(keypoints[:, mirror_indices(COCO)] * [-zoom, zoom] + shift, joints=COCO)
    np.testing.assert_allclose(mirrored(moved.occlusion), plain.occlusion, atol=2e-3)
    assert (plain.occlusion + plain.occlusion.mT <= 1 + 1e-6).all()


def test_confidences_may_be_percentages(people):
    model, scores = zoo.from_pretrained("keypoints-to-abstract"), np.linspace(0.3, 1, 17)[None]
    shares, percentages = (model.predict(people[1][:1], x, joints="coco17") for x in (scores, 100 * scores))
    np.testing.assert_allclose(percentages.occlusion, shares.occlusion, atol=1e-4)


def test_a_photo_is_read_as_a_viewer_shows_it(people, tmp_path):
    image, exif = Image.fromarray(people[0][0][:200]), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    image.rotate(90, expand=True).save(tmp_path / "turned.PNG", exif=exif)
    image.convert("RGBA").save(tmp_path / "alpha.png")
    Image.fromarray(np.asarray(grey := image.convert("L")).astype(np.uint16) * 257).save(tmp_path / "deep.png")
    assert as_photo(tmp_path / "turned.PNG").tobytes() == as_photo(tmp_path / "alpha.png").tobytes() == image.tobytes()
    assert (
        as_photo(tmp_path / "deep.png").tobytes()
        == as_photo(np.asarray(grey)).tobytes()
        == grey.convert("RGB").tobytes()
    )
    assert as_photo(np.zeros((20, 20, 4), np.uint8)).getextrema() == ((255, 255),) * 3


class Oracle:
    joints, answer = "coco17", None

    def __call__(self, image):
        return [Oracle.answer * [0.3, 0.3, 1], Oracle.answer]


@pytest.mark.parametrize("route", [("--route", "network"), ("--detector", "test_stage_one:Oracle")])
def test_the_command_draws_all_three_and_keeps_earlier_results(route, people, labels, command, tmp_path):
    Oracle.answer, words = np.c_[people[1][0], np.ones(17)], ("pose", labels[1].parent / "val2017/0.png", *route)
    assert command(*words, "--out", tmp_path)[0] == 0
    with np.load(tmp_path / "pose.npz") as saved, Image.open(tmp_path / "abstract.png") as abstract:
        limbs = saved["joints"][indices(saved["names"].tolist(), LIMBS)]
        assert (
            procrustes_errors(limbs[None], people[3]["joints"][0, :, 5:]).mean() < 0.1 and len(abstract.getcolors()) > 7
        )
        assert np.median(np.abs(saved["keypoints"][indices(saved["keypoint_names"].tolist(), COCO)] - people[1][0])) < 6
    status, said = command(*words, "--out", tmp_path)
    assert status == 2 and "--force" in said and len(list(tmp_path.iterdir())) == 3


def test_a_bad_photo_is_named(labels, command, tmp_path):
    whole = (labels[1].parent / "val2017/0.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + whole[24:29]
    (tmp_path / "huge.png").write_bytes(whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:])
    (tmp_path / "cut.png").write_bytes(whole[:9000])
    (tmp_path / "text.png").write_text("%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 99 99\n")
    Image.new("L", (300, 200)).save(tmp_path / "black.png")
    for name, cause in {"huge": "limit", "cut": "truncated", "text": "not a JPEG", "black": "nobody"}.items():
        status, said = command("pose", tmp_path / f"{name}.png", "--route", "network", "--out", tmp_path / "out")
        assert status == 2 and f"{name}.png: " in said and cause in said and not (tmp_path / "out").exists()


def test_both_kinds_of_labels_give_the_renderers_truth(people, labels):
    order = indices(COCO, JOINTS)
    for plain, solid, keypoints, occlusion in zip(*map(read_photo_labels, labels), *people[1:3], strict=True):
        plain, solid = load_example(plain), load_example(solid)
        np.testing.assert_allclose(solid.keypoints, keypoints[order], atol=0.01)
        np.testing.assert_allclose(plain.keypoints, np.where(order[:, None] == 1, np.nan, keypoints[order]))
        assert (solid.occlusion != occlusion).sum() <= 1 and plain.occlusion is None and 2 < solid.limbs[0, 2] < 9


def test_crops_of_photos_keep_their_labels_when_turned_and_mirrored(labels):
    batch, model = Photos([labels[1]]).draw([(i,) for i in range(24)], 128, 0), zoo.from_pretrained("image-to-abstract")
    result = model.predict(batch["images"], boxes=[(4, 4, 124, 124)] * 24)
    found = values(summarise("", [(result, batch["keypoints"][:, :12], batch["occlusion"], None)]))
    assert found["pck_percent"] > 70 and found["occlusion_f1_percent"] > 70


def test_photos_are_trained_on_measured_and_recorded(labels, motion_folder, command, tmp_path):
    options = "--set", "preset=tiny", "--photos", labels[0], "--photos", labels[1], "--motions", motion_folder
    status, said = command("train", "image-to-abstract", *options, "--steps", 4, "--out", tmp_path)
    assert status == 0 and "held out of person_keypoints_val2017.json, solid.npz" in said
    assert command("evaluate", tmp_path, "--photos", labels[1], "--count", 2, "--record")[0] == 0
    card = (tmp_path / "README.md").read_text()
    assert "22 people in photos, 11 of them with 3D" in card and "| solid, network route |" in card
    assert "my photos" not in card + (tmp_path / "config.json").read_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x["images"][3].update(file_name="gone.png"), "1 of its photos are not there"),
        (lambda x: x["annotations"][0]["keypoints"].pop(), "three numbers"),
        (lambda x: x.pop("categories"), "lacks 'categories'"),
        (lambda x: [a.update(keypoints=[0.5, 0.5, 2] * 17) for a in x["annotations"]], "normalised"),
        (lambda x: x["images"][0].update(width=400), "labelled as 400x256"),
    ],
)
def test_bad_labels_are_named(labels, change, message):
    change(content := json.loads(labels[0].read_text()))
    (path := labels[0].with_name("bad_val2017.json")).write_text(json.dumps(content))
    with pytest.raises(InputError, match=message):
        load_example(read_photo_labels(path)[0])


def test_the_papers_preset_starts_from_a_published_hrnet(motion_folder, tmp_path):
    ours, data = HRNet(8).state_dict(), load_training_data(motion_folder)
    save_file(published := {HRNet.published_name(name): x for name, x in ours.items()}, tmp_path / "hrnet")
    known = (
        "conv2",
        "layer1.0.downsample.0",
        "transition2.2.0.0",
        "stage3.3.fuse_layers.2.0.1.0",
        "stage4.2.fuse_layers.0.3.0",
    )
    assert len(published) == len(ours) and all(f"{name}.weight" in published for name in known)
    settings = {
        "preset": "paper",
        "network": {"width": 8, "size": 64},
        "batch": 2,
        "pretrained": str(tmp_path / "hrnet"),
    }
    stepper = Stepper(make_task(TASKS["image-to-abstract"], settings, data), Ranks(torch.device("cpu")))
    torch.testing.assert_close(stepper.task.model.network.backbone.state_dict(), ours)
    batch = next(stepper.batches(range(1)))
    losses = [stepper.step(batch, 0.3) for _ in range(5)]
    assert set(losses[0]) == {"heatmaps", "occlusion", "loss"} and losses[-1]["loss"] < losses[0]["loss"]
    with pytest.raises(InputError, match="wrong shape"):
        make_task(TASKS["image-to-abstract"], settings | {"network": {"width": 16}}, data)


@pytest.fixture(scope="module")
def real_frames(shared, tmp_path_factory):
    """Every fifth frame of the four videos, with the reference as its 3D labels."""
    pytest.importorskip("mediapipe", reason="the video extra is not installed")
    folder, reference, shown = tmp_path_factory.mktemp("frames"), np.load(shared / "data/balancing/reference.npz"), []
    for view, video in enumerate(sorted((shared / "data/balancing/videos").iterdir())):
        for frame, (_, image) in enumerate(read_frames(video)):
            if frame % 5 == 2:
                Image.fromarray(image).save(folder / f"{view}-{frame}.jpg", quality=95)
                shown.append((view, frame))
    views, frames = np.transpose(shown)
    cameras = {key: reference[key][views] for key in ("K", "distortion", "R", "t", "image_size")}
    images = [f"{view}-{frame}.jpg" for view, frame in shown]
    np.savez(folder / "Pose2Sim's demo.npz", images=images, joints=reference["truth"][frames], names=LIMBS, **cameras)
    return folder / "Pose2Sim's demo.npz"


@pytest.mark.filterwarnings("ignore")
def test_real_footage_one_frame_at_a_time(real_frames):
    errors = {(x.data.split()[-2], x.metric): x.value for x in evaluate("image-to-abstract", photos=real_frames)}
    print(errors)
    assert errors["network", "p_mpjpe_mm"] < 200 and errors["detector", "p_mpjpe_mm"] < 80
    assert PoseReader()(real_frames.with_name("0-2.jpg")).pose.joints.shape == (1, 14, 3)


def test_readings_of_a_photo_are_merged_unless_they_differ_in_person_or_in_left_and_right(monkeypatch):
    body = np.c_[np.random.default_rng(0).uniform(20, 80, (33, 2)), np.ones(33)]
    in_mirror = body[mirror_indices(LAYOUTS["mediapipe33"])] * [-1, 1, 1] + [200, 0, 0]
    holed, off = body * (np.arange(33) != 4)[:, None], np.array([3, 0, 0])
    for readings, expected in (
        ([[holed], [body + off], [in_mirror], [in_mirror]], [body]),
        ([[body], [body], [in_mirror - 30 * off], []], [body]),
        ([[body], [body], *[[(body * [-1, 1, 0.9] + [200, 0, 0])]] * 2], [body]),
        ([[]] * 4, []),
    ):
        monkeypatch.setattr(detectors, "MediaPipe", lambda left=iter(readings): lambda image: next(left))  # noqa: B008
        np.testing.assert_allclose(detectors.MediaPipeStill()(np.zeros((100, 200, 3), np.uint8)), expected)
