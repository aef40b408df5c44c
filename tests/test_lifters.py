"""What every lifter promises."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import camenv
import zoo
from camenv import LAYOUTS, LIMBS, DetectorNoise, InputError
from camenv.body.skeleton import indices
from recipes.evaluation.cases import simulated_cases
from recipes.evaluation.lifters import errors_of, limbs_of, mpjpe_mm
from zoo.lifting.size import stature
from zoo.lifting.windows import windows

MILD = DetectorNoise(0.5, mishaps=False)
LIMITS_MM = {"poseirm": 38, "riglift": 20}


@pytest.fixture(scope="module", params=LIMITS_MM)
def lifter(request):
    return zoo.from_pretrained(request.param)


@pytest.fixture(scope="module")
def case(clips):
    return next(simulated_cases(clips, 1, 60, rig="h36m", noise=MILD, skeleton="h36m17"))


def test_it_is_accurate_without_calibration(lifter, clips):
    errors = [errors_of(case.lifted_by(lifter), case) for case in simulated_cases(clips, 8, rig="wide", noise=MILD)]
    assert np.mean([row["mpjpe_mm"] for row in errors]) < LIMITS_MM[lifter.family]
    assert np.median([row["rotation_deg"] for row in errors]) < 7


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_input_keypoint_comes_back_where_the_cameras_saw_it(lifter, clips, layout):
    case = next(simulated_cases(clips, 1, 30, rig="h36m", noise=None, skeleton=layout))
    result = case.lifted_by(lifter)
    assert result.names[: len(case.names)] == list(case.names)
    gaps = np.linalg.norm(result.cameras.project(result.joints[:, : len(case.names)]) - case.keypoints, axis=-1)
    assert np.median(gaps, (0, 1)).max() < 15


@pytest.mark.parametrize(
    ("frames", "views", "fps"), [(1, 1, 30), (1, 4, 30), (2, 2, 240), (28, 32, 15), (170, 3, 120), (700, 2, 30)]
)
def test_any_length_frame_rate_and_number_of_views_will_do(lifter, clips, frames, views, fps):
    case = next(simulated_cases(clips, 1, frames, views=views, fps=fps, noise=MILD))
    result = case.lifted_by(lifter)
    assert result.joints.shape == (frames, 17, 3) and len(result.cameras) == views
    assert mpjpe_mm(limbs_of(result), case.truth) < (110 if views == 1 else 55)


@pytest.mark.parametrize("names", [LIMBS[:6], LIMBS[6:], ("nose", "left_wrist"), ("left_knee",)])
def test_any_subset_of_joints_gives_a_whole_finite_body(lifter, clips, names):
    env = camenv.make(motions=clips, skeleton=names, rig="h36m")
    env.reset(seed=0)
    obs = env.sample(1, 20)[0]
    result = lifter.lift(obs["keypoints"][0], obs["confidence"][0], joints=names, image_size=obs["image_size"][0])
    assert set(LIMBS) <= set(result.names) and np.isfinite(result.joints).all()


def test_the_world_is_upright_on_the_floor_and_the_height_is_as_given(lifter, case):
    result = case.lifted_by(lifter, height=1.2)
    pelvis, heading = result.joints[0, result.names.index("pelvis")], result.cameras.R[0, 2]
    assert np.abs(pelvis[:2]).max() < 1e-5 and abs(heading[0]) < 1e-6 < heading[1]
    assert stature(result.joints, result.names) == pytest.approx(1.2, rel=1e-3)
    assert np.abs(limbs_of(result)[..., 2] - case.truth[..., 2] * 1.2 / stature(case.truth, LIMBS)).mean() < 0.05


def test_a_known_calibration_gives_its_own_world(lifter, case):
    turn = np.array([[0, 1, 0], [0, 0, 1], [1, 0, 0]])  # y is up there.
    cameras = replace(case.cameras, R=case.cameras.R @ turn.T)
    result = lifter.lift(case.keypoints, case.confidence, cameras=cameras)
    assert result.cameras == cameras and np.linalg.norm(limbs_of(result) - case.truth @ turn.T, axis=-1).mean() < 0.04


def test_the_order_of_views_and_the_form_of_the_input_do_not_matter(lifter, case):
    plain, order = case.lifted_by(lifter), [2, 0, 3, 1]
    shuffled = replace(
        case, keypoints=case.keypoints[:, order], confidence=case.confidence[:, order], cameras=case.cameras[order]
    )
    assert mpjpe_mm(limbs_of(shuffled.lifted_by(lifter)), limbs_of(plain)) < 4
    gaps = np.where(case.confidence[..., None] > 0, case.keypoints, np.nan)
    tensors = replace(
        case, keypoints=torch.tensor(gaps, requires_grad=True), confidence=torch.tensor(case.confidence).clamp(min=0.01)
    )
    assert np.array_equal(tensors.lifted_by(lifter).joints, plain.joints)


def test_frames_that_nobody_saw_are_bridged(lifter, case):
    blind = replace(case, confidence=case.confidence * (np.abs(np.arange(60) - 30) > 2)[:, None, None])
    assert (
        errors_of(blind.lifted_by(lifter), case)["world_mm"]
        < 1.3 * errors_of(case.lifted_by(lifter), case)["world_mm"] + 5
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: {"keypoints": c.keypoints[0]}, r"shape \[T, V, J, 2\], not \[4, 17, 2\]"),
        (lambda c: {"confidence": c.confidence[:5]}, r"shape \[60, 4, 17\], not \[5, 4, 17\]"),
        (lambda c: {"joints": "body25"}, "17 joints, but joints='body25' names 25.*'coco17'"),
        (lambda c: {"joints": ["wing"] * 17}, "'wing'; choose from pelvis"),
        (lambda c: {"image_size": None}, "image_size is needed"),
        (lambda c: {"image_size": (300, 200)}, "outside the 300x200 image"),
        (lambda c: {"keypoints": c.keypoints / 1000}, "normalised"),
        (lambda c: {"confidence": 0 * c.confidence}, "nobody to lift"),
        (lambda c: {"height": 175}, "from 0.3 to 3, not 175"),
        (lambda c: {"fps": -1}, "not -1"),
        (lambda c: {"cameras": c.cameras[:2]}, "4 views, not 2"),
        (lambda c: {"cameras": replace(c.cameras, t=1000 * c.cameras.t)}, "give t in metres"),
    ],
)
def test_bad_input_is_named(lifter, case, change, message):
    good = {"keypoints": case.keypoints, "confidence": case.confidence, "image_size": (1000, 1000)}
    with pytest.raises(InputError, match=message):
        lifter.lift(**good | change(case))


@pytest.mark.parametrize("frames", [1, 5, 27, 28, 100, 1000])
@pytest.mark.parametrize("stride", [1, 2, 8])
def test_windows_cover_every_frame(frames, stride):
    total = np.zeros(frames)
    for at, weights in windows(frames, 27, 24, stride, 3):
        np.add.at(total, at, weights)
    assert total.min() > 0


def test_real_footage(lifter, shared):
    reference = np.load(shared / "data/balancing/reference.npz")
    result = lifter.lift(
        reference["keypoints"], reference["confidence"], joints="body25b", image_size=reference["image_size"], fps=60
    )
    assert (
        mpjpe_mm(result.joints[:, indices(result.names, LIMBS)], reference["truth"])
        < {"poseirm": 45, "riglift": 30}[lifter.family]
    )
