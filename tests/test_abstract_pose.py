import io

import numpy as np
import pytest
import torch
from PIL import Image

import camenv
import zoo
from camenv import InputError
from camenv.body.skeleton import mirror_indices
from camenv.render import codes
from recipes.evaluation.poses import pose_errors, scaled_errors_mm, single_views
from recipes.train import train
from zoo.abstract_pose import shapes
from zoo.backbones.hrnet import HRNet


@pytest.fixture(scope="module")
def model():
    return zoo.from_pretrained("abstract-pose")


@pytest.fixture(scope="module")
def images(clips):
    return next(single_views(clips, 24, observe="image"))[0]["image"][:, 0, 0]


@pytest.mark.parametrize(("style", "limit_mm"), [("cube", 35), ("flat", 45)])
def test_the_bundled_model_is_accurate(model, clips, style, limit_mm):
    obs, truth = next(single_views(clips, 128, observe="image", style=style))
    pose, viewpoint = pose_errors(model.predict(obs["image"][:, 0, 0]), truth).mean(1)
    assert pose < limit_mm and viewpoint < 5


def test_the_public_codes_decode_the_heatmaps_to_the_same_pose(model, images):
    result = model.predict(images[:4], heatmaps=True, lengths="preset")
    assert result.bone_heatmaps.shape == (4, 13, 128, 128) and result.viewpoint_heatmap.shape == (4, 64, 64)
    joints, joints_subject = codes.reconstruct(result.bone_heatmaps, result.viewpoint_heatmap)
    np.testing.assert_allclose(result.joints, joints, atol=1e-4)
    np.testing.assert_allclose(result.joints_subject, joints_subject, atol=1e-4)
    assert result.names == list(camenv.LAYOUTS["abstract14"]) and not result.joints[:, 0].any()


def jpeg(picture):
    picture.save(file := io.BytesIO(), "JPEG", quality=90)
    return Image.open(file)


@pytest.mark.parametrize(
    ("change", "limit_mm"),
    [
        (lambda picture: picture.convert("RGBA"), 0.01),
        (lambda picture: torch.tensor(np.array(picture)), 0.01),
        (lambda picture: picture.resize((1024, 1024), Image.Resampling.NEAREST), 0.01),
        (lambda picture: picture.resize((700, 700), Image.Resampling.BICUBIC), 20),
        (lambda picture: picture.resize((150, 150), Image.Resampling.BILINEAR), 30),
        (lambda picture: picture.crop((-70, 0, 300, 256)), 20),
        (jpeg, 30),
    ],
)
def test_images_may_come_at_any_size_and_in_any_form(model, images, change, limit_mm):
    changed = model.predict([change(Image.fromarray(image)) for image in images])
    assert scaled_errors_mm(changed.joints, model.predict(images).joints).mean() < limit_mm
    assert model.predict(images[0]).joints.shape == (1, 14, 3)


def test_an_image_without_a_figure_is_refused(model, images):
    photo = np.random.default_rng(0).integers(0, 256, images[0].shape, np.uint8)
    cases = {
        "image 1 has no figure": [images[0], 0 * photo],
        "no figure": 0 * photo + 255,
        "not an abstract image": photo,
        "uint8": images / 255,
        r"not uint8 \[3, 256, 256\]": images[0].transpose(2, 0, 1),
    }
    for message, bad in cases.items():
        with pytest.raises(InputError, match=message):
            model.predict(bad)


def test_a_parts_features_are_its_moments_and_what_covers_it():
    labels = np.zeros((1, 104, 104), np.uint8)
    labels[0, 2:102, 40:60], labels[0, 47:57, 30:70] = 1, 3
    torso, arm = shapes.describe(labels)[0, [0, 2]]
    np.testing.assert_allclose(arm[:4], [1, 2, 0, 0], atol=1e-6)  # Present; 400 pixels, in units of ten; centred.
    np.testing.assert_allclose(arm[[4, 6]] / 2, np.array([4, 1]) / 12**0.5, rtol=1e-3)
    covered = slice(shapes.FEATURES - 36, shapes.FEATURES - 27)
    assert torso[covered][2] == pytest.approx(0.4 * 200**0.5, rel=0.02) and not arm[covered].any()


def test_the_plot_has_four_panels(model, images):
    figure = model.plot(images[0])
    figure.savefig(io.BytesIO())
    assert len(figure.axes) == 4


def test_the_papers_preset_trains_and_loads(motion_folder, tmp_path):
    with torch.device("meta"):
        assert sum(weight.numel() for weight in HRNet(32).parameters()) == pytest.approx(28.5e6, rel=0.005)
    settings = {"preset": "paper", "network": {"width": 2, "grid": 16}, "batch": 4, "checks": 1}
    record = train("abstract-pose", tmp_path, motion_folder, steps=2, settings=settings)
    assert (record.settings["optimiser"], record.settings["schedule"]) == ("adam", "restarts")
    image = camenv.make(views=1, observe="image").reset(seed=0)[0]["image"]
    result = zoo.from_pretrained(tmp_path).predict(image, heatmaps=True)
    assert result.bone_heatmaps.shape == (1, 13, 16, 16) and np.isfinite(result.joints_subject).all()


def test_a_figure_in_a_mirror_gets_the_mirrored_pose(model, images):
    twins = np.vstack([[0, 0, 0], camenv.PART_COLOURS[mirror_indices(camenv.PARTS)]]).astype(np.uint8)
    labels = (images[:4, :, ::-1, None] == np.vstack([[0, 0, 0], camenv.PART_COLOURS])).all(-1).argmax(-1)
    plain, mirrored = model.predict(images[:4]), model.predict(twins[labels])
    np.testing.assert_allclose(mirrored.joints[:, mirror_indices(plain.names)] * [-1, 1, 1], plain.joints, atol=1e-4)
    np.testing.assert_allclose(mirrored.viewpoint * [-1, 1], plain.viewpoint, atol=1e-4)
