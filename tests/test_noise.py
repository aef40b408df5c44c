import numpy as np
import pytest
from scipy import stats

import camenv
from camenv import LIMBS, DapsaNoise, InputError, MvcpsaNoise

H36M = camenv.h36m_cameras()


def record(clips, noise, count, frames, rig="h36m", **arguments):
    env = camenv.make(motions=clips, noise=noise, rig=rig, skeleton=LIMBS, **arguments)
    env.reset(seed=1)
    return env.sample(count, frames)


def errors_in_metres(obs, truth):
    depth = np.einsum("bvi,btji->btvj", truth["R"][:, :, 2], truth["joints"]) + truth["t"][:, None, :, 2:]
    errors = (obs["keypoints"] - truth["keypoints"]) * (depth / truth["K"][:, None, :, 0, :1])[..., None]
    return np.where(obs["confidence"][..., None] > 0, errors, np.nan)


def test_dapsa_is_student_t_and_fitting_recovers_it(clips, tmp_path):
    model = DapsaNoise(LIMBS, np.linspace(2.5, 6, 12), np.linspace(0.01, 0.03, 12))
    obs, truth = record(clips, model, 1500, 1)
    errors = errors_in_metres(obs, truth)[..., 0, 1].ravel()
    assert stats.kstest(errors[np.isfinite(errors)], stats.t(2.5, scale=0.01).cdf).pvalue > 0.005
    fitted = DapsaNoise.fit(obs["keypoints"][:, 0], truth["joints"][:, 0], H36M, joints=LIMBS)
    np.testing.assert_allclose(fitted.scale, model.scale, rtol=0.06)
    np.testing.assert_allclose(fitted.dof, model.dof, rtol=0.2)


@pytest.mark.parametrize("kind", [DapsaNoise, MvcpsaNoise])
def test_fitted_models_save_and_load(clips, tmp_path, kind):
    obs, truth = record(clips, "dapsa", 1, 60)
    fitted = kind.fit(obs["keypoints"][0], truth["joints"][0], H36M, joints=LIMBS, confidence=obs["confidence"][0])
    fitted.save(tmp_path / "noise.npz")
    before, after = (
        record(clips, model, 4, 3)[0]["keypoints"] for model in (fitted, camenv.load_noise(tmp_path / "noise.npz"))
    )
    assert np.array_equal(before, after)
    with pytest.raises(InputError, match="not fitted to pelvis"):
        camenv.make(noise=fitted)
    with pytest.raises(InputError, match="at least 20"):
        kind.fit(obs["keypoints"][0, :3], truth["joints"][0, :3], H36M, joints=LIMBS)


def test_mvcpsa_errs_in_3d_so_the_views_agree(clips):
    obs, truth = record(clips, "dapsa", 1, 150)
    source_error = np.linalg.norm(camenv.triangulate(obs["keypoints"][0], H36M) - truth["joints"][0], axis=-1)
    fitted, target = (
        MvcpsaNoise.fit(obs["keypoints"][0], truth["joints"][0], H36M, joints=LIMBS),
        camenv.dome_cameras()[[3, 400, 800]],
    )
    for noise, tolerance in ((fitted, 0.05), ("mvcpsa", 0.7)):
        obs, truth = record(clips, noise, 300, 1, rig=target)
        joints = camenv.triangulate(obs["keypoints"][:, 0], target)
        seen = (obs["confidence"][:, 0] > 0).all((1, 2))
        np.testing.assert_allclose(target.project(joints[seen]), obs["keypoints"][seen, 0], atol=0.01)
        error = np.linalg.norm(joints - truth["joints"][:, 0], axis=-1)[seen]
        assert np.median(error) == pytest.approx(np.nanmedian(source_error), rel=tolerance)


def test_detector_noise_spans_real_detectors(clips):
    obs, truth = record(clips, "detector", 400, 40, rig="random")
    errors, confidence = errors_in_metres(obs, truth), obs["confidence"]
    size = np.linalg.norm(errors, axis=-1)
    by_scene = np.nanmedian(size, (1, 2, 3))
    assert by_scene.min() < 0.015 and by_scene.max() > 0.055
    assert np.nanquantile(size, 0.99) > 6 * np.nanmedian(size)
    assert np.nanmedian(size[~truth["visible"]]) > 1.2 * np.nanmedian(size[truth["visible"]])
    assert np.median(size[(confidence > 0) & (confidence < 0.4)]) > 1.5 * np.median(size[confidence > 0.8])
    missing = (confidence == 0).mean((1, 2, 3))
    assert missing.min() == 0 and missing.max() > 0.15 and not obs["keypoints"][confidence == 0].any()
    x = np.nan_to_num(errors[..., 0]).clip(-0.1, 0.1)
    next_frame, later = ((x[:, lag:] * x[:, :-lag]).mean((1, 2, 3)) / (x * x).mean((1, 2, 3)) for lag in (1, 10))
    assert next_frame.min() < 0.68 and next_frame.max() > 0.9 and later.min() < 0.2 and later.max() > 0.52


def test_detector_noise_swaps_whole_limbs(clips):
    obs, truth = record(clips, camenv.DetectorNoise(strength=0, mishaps=False), 300, 30)
    arms, true_arms = obs["keypoints"][..., :6, :], truth["keypoints"][..., :6, :]
    whole = (obs["confidence"][..., :6] > 0).all(-1)
    straight, swapped = (
        np.abs(arms - x).max((-1, -2))[whole] < 0.01 for x in (true_arms, true_arms[..., [1, 0, 3, 2, 5, 4], :])
    )
    assert (straight | swapped).all() and 0.002 < swapped.mean() < 0.03
