import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import camenv
from camenv import Cameras, InputError
from camenv.geometry import metrics

seeds = st.integers(0, 2**32)


def cameras_of(obs, truth, b=0):
    return Cameras(truth["K"][b], truth["distortion"][b], truth["R"][b], truth["t"][b], obs["image_size"][b])


def scene(clips, seed, **arguments):
    env = camenv.make(motions=clips, noise=None, **arguments)
    env.reset(seed=seed)
    return env.sample(1, 5)


@given(seed=seeds, rig=st.sampled_from(["wide", "random", "h36m", "dome"]))
def test_projection_agrees_with_opencv(clips, seed, rig):
    obs, truth = scene(clips, seed, rig=rig)
    cameras, joints = cameras_of(obs, truth), truth["joints"][0, 0].astype(float)
    for v in range(4):
        turn = cv2.Rodrigues(cameras.R[v].copy())[0]
        expected = cv2.projectPoints(joints, turn, cameras.t[v], cameras.K[v], cameras.distortion[v])[0][:, 0]
        np.testing.assert_allclose(cameras.project(joints)[v], expected, atol=1e-5)
        np.testing.assert_allclose(truth["keypoints"][0, 0, v], expected, atol=2e-3)


@given(seed=seeds, views=st.integers(2, 9))
def test_triangulation_undoes_projection(clips, seed, views):
    obs, truth = scene(clips, seed, rig="wide", views=views)
    joints = camenv.triangulate(obs["keypoints"][0], cameras_of(obs, truth), obs["confidence"][0])
    seen = (obs["confidence"][0] > 0).sum(1) >= 2
    assert np.array_equal(np.isfinite(joints[..., 0]), seen)
    np.testing.assert_allclose(joints[seen], truth["joints"][0][seen], atol=1e-4)


def test_points_behind_a_camera_or_folded_back_by_its_lens_are_not_seen(clips):
    K = [[[300, 0, 500], [0, 300, 500], [0, 0, 1]]] * 2
    R = np.array([[[1, 0, 0], [0, 0, -1], [0, 1, 0]]] * 2)
    lenses = Cameras(K, [[0] * 5, [-0.1, 0, 0, 0, 0]], R, np.zeros((2, 3)), [[1000, 1000]] * 2)
    env = camenv.make(motions=clips, rig=lenses.moved_to(np.array([[0, 30, 1], [-95, -30, 1]])), noise=None)
    obs, truth = env.reset(seed=0)
    assert ((truth["keypoints"][1] > 0) & (truth["keypoints"][1] < 1000)).all()
    assert not obs["confidence"].any() and not truth["visible"].any() and np.isfinite(truth["keypoints"]).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"t": np.zeros((3, 3))}, r"t must have shape \[4, 3\], not \[3, 3\]"),
        ({"R": np.tile(np.diag([1, 1, -1]), (4, 1, 1))}, "rotation matrices"),
        ({"K": np.zeros((4, 3, 3))}, "K must be"),
        ({"distortion": np.full((4, 5), np.nan)}, "finite"),
        ({"image_size": np.zeros((4, 2))}, "image_size must be from 1"),
    ],
)
def test_bad_cameras_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        replace(camenv.h36m_cameras(), **change)


def test_the_h36m_preset_is_the_published_calibration(shared):
    for v, published in enumerate(json.loads((shared / "data/rigs/h36m.json").read_text())):
        for key, tolerance in {"K": 0.01, "distortion": 1e-5, "R": 1e-5, "t": 2e-4, "image_size": 0}.items():
            np.testing.assert_allclose(getattr(camenv.h36m_cameras(), key)[v], published[key], atol=tolerance)


@given(seed=seeds)
def test_metrics_forgive_only_what_they_align(seed):
    rng = np.random.default_rng(seed)
    truth, turns = rng.normal(size=(6, 12, 3)), Rotation.random(6, rng=rng).as_matrix()
    assert metrics.aligned_errors(3 * truth @ turns[0], truth).max() < 1e-9
    assert metrics.procrustes_errors(3 * truth @ turns + 1, truth).max() < 1e-9
    assert metrics.aligned_errors(truth @ turns, truth).mean() > 0.1
    assert metrics.procrustes_errors(-truth, truth).mean() > 0.1
    assert metrics.relative_rotation_errors(turns @ turns[0], turns).max() < 1e-6
    tilted = np.stack([Rotation.from_rotvec([0.2, 0, 0]).as_matrix() @ turns[0], turns[1]])
    assert metrics.relative_rotation_errors(tilted, turns[:2]) == pytest.approx([0.2])
