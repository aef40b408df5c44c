from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import minimum_filter1d
from scipy.spatial.transform import Rotation

import camenv
import zoo
from camenv import LIMBS, Cameras, DetectorNoise
from camenv.body.skeleton import BODY, PARENT, indices, mirror_indices
from camenv.geometry.metrics import relative_rotation_errors
from recipes.evaluation.cases import simulated_cases
from recipes.evaluation.lifters import limbs_of, mpjpe_mm
from zoo.riglift import faults
from zoo.riglift.adjustment import Bundle

MILD = DetectorNoise(0.5, mishaps=False)


@pytest.fixture(scope="module")
def lifter():
    return zoo.from_pretrained("riglift")


@pytest.fixture(scope="module")
def cases(clips):
    return list(simulated_cases(clips, 2, 170, rig="h36m", noise=MILD, skeleton="halpe26"))


def test_bundle_adjustment_recovers_the_cameras(clips):
    case, rng = next(simulated_cases(clips, 1, 170, rig="h36m", noise=None)), np.random.default_rng(0)
    true, frames = case.cameras, slice(0, None, 4)
    R = Rotation.from_rotvec(rng.normal(0, 0.08, (4, 3))).as_matrix() @ true.R
    start = replace(true, R=R, K=true.K * [[1.25, 1, 1], [1, 1.25, 1], [1, 1, 1]], t=true.t * [1, 1, 1.25])
    guess = case.truth[frames] + rng.normal(0, 0.03, case.truth[frames].shape)
    found = Bundle(case.keypoints[frames], case.confidence[frames], LIMBS, guess, start, 1.0).solve(10)
    assert np.degrees(relative_rotation_errors(found.cameras.R, true.R)).max() < 1.5 and np.median(found.misses) < 0.002
    np.testing.assert_allclose(found.cameras.K[:, 0, 0], true.K[:, 0, 0], rtol=0.02)


def test_bones_are_constant_and_windows_leave_no_seam(lifter, clips):
    case = next(simulated_cases(clips, 1, 1300, rig="h36m", noise=MILD))
    result = case.lifted_by(lifter)
    joints = dict(zip(result.names, result.joints.swapaxes(0, 1)))
    assert (
        max(np.linalg.norm(joints[name] - joints[PARENT[name]], axis=1).std() for name in joints if name in PARENT)
        < 1e-5
    )
    jolts = [np.linalg.norm(np.diff(x, 2, axis=0), axis=-1).mean(1) for x in (limbs_of(result), case.truth)]
    watched = minimum_filter1d((case.confidence > 0).sum((1, 2)), 7)[1:-1] > 30
    assert watched[610:690].any() and (jolts[0] - jolts[1])[watched].max() < 0.025


def bystander(case, other):
    keypoints = case.keypoints[:, 2].copy()
    keypoints[:140] = other.keypoints[:140, 0] + 60
    return keypoints


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (bystander, faults.MISFIT),
        (lambda case, _: ([1000, 0] + case.keypoints[:, 2] * [-1, 1])[:, mirror_indices(case.names)], faults.MISFIT),
        (lambda case, _: case.keypoints[case.confidence[:, 2].sum(1).argmax(), 2], faults.FROZEN),
        (lambda case, _: np.nan, faults.EMPTY),
    ],
)
def test_one_bad_view_is_found_and_spoils_nothing(lifter, cases, spoil, reason):
    case, keypoints, rest = cases[0], cases[0].keypoints.copy(), [0, 1, 3]
    keypoints[:, 2] = spoil(*cases)
    confidence = case.confidence.copy()
    confidence[:, 2] = 0.8
    result = replace(case, keypoints=keypoints, confidence=confidence).lifted_by(lifter)
    without = replace(
        case, keypoints=keypoints[:, rest], confidence=confidence[:, rest], cameras=case.cameras[rest]
    ).lifted_by(lifter)
    assert result.left_out == {2: reason} and not without.left_out
    assert mpjpe_mm(limbs_of(result), case.truth) < 1.1 * mpjpe_mm(limbs_of(without), case.truth)


def test_swaps_and_outliers_are_reported(lifter, clips):
    case = next(simulated_cases(clips, 1, 60, rig="h36m", noise=None, skeleton="halpe26"))
    keypoints, names = case.keypoints.copy(), case.names
    legs = [j for j, name in enumerate(names) if name.endswith(("hip", "knee", "ankle", "toe", "heel"))]
    widest = (
        np.linalg.norm(keypoints[20:24, :, legs] - keypoints[20:24, :, mirror_indices(names)[legs]], axis=-1)
        .mean((0, 2))
        .argmax()
    )
    keypoints[20:24, widest, legs] = keypoints[20:24, widest, mirror_indices(names)[legs]]
    keypoints[40, 1, names.index("left_wrist")] += 90
    result = replace(case, keypoints=keypoints).lifted_by(lifter)
    assert result.unswapped[20:24, widest, legs].all() and result.unswapped.sum() == 4 * len(legs)
    assert np.argwhere(result.rejected).tolist() == [[40, 1, names.index("left_wrist")]]
    assert result.view_error_px.max() < 3 and result.reprojection_px.max() > 110


def test_cameras_may_move_if_they_are_known(lifter, clips):
    env, frames = camenv.make(motions=clips, rig="wide", noise=MILD, skeleton=LIMBS), []
    env.reset(seed=1)
    for _ in range(60):
        obs, *_, truth = env.step(np.full((4, 3), [0.5, 0.1, 0.1]))
        cameras = Cameras(truth["K"], truth["distortion"], truth["R"], truth["t"], obs["image_size"])
        frames.append((obs["keypoints"], obs["confidence"], truth["joints"], cameras))
    keypoints, confidence, truth, cameras = zip(*frames)
    result = lifter.lift(keypoints, confidence, joints=LIMBS, cameras=cameras)
    assert np.linalg.norm(limbs_of(result) - truth, axis=-1).mean() < 0.025


def test_cameras_that_coincide_fall_back_on_the_prior_and_say_so(lifter, clips, cases):
    spread, bunched = (
        cases[0],
        next(simulated_cases(clips, 1, 170, rig=camenv.h36m_cameras()[[0, 0, 0, 0]], noise=MILD)),
    )
    sure, unsure = spread.lifted_by(lifter), bunched.lifted_by(lifter)
    assert mpjpe_mm(limbs_of(unsure), bunched.truth) < 80
    assert np.median(unsure.uncertainty) > 2 * np.median(sure.uncertainty[:, indices(sure.names, LIMBS)])


def test_a_subject_who_stands_still_is_lifted(lifter, clips):
    statue = camenv.Clip(clips[0].joints[:1], BODY, 30)
    for noise in (MILD, None):
        case = next(simulated_cases(statue, 1, 60, rig="wide", noise=noise))
        result = case.lifted_by(lifter)
        assert not result.left_out and mpjpe_mm(limbs_of(result), case.truth) < 35
