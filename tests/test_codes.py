import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import camenv
from camenv.render import codes
from recipes.evaluation.poses import pose_targets

azimuths, elevations = st.floats(-np.pi, np.pi), st.floats(-1.3, 1.3)


def gap(a, b):
    return np.abs((np.subtract(a, b) + np.pi) % (2 * np.pi) - np.pi).max()


@given(azimuths, elevations, st.sampled_from([32, 64, 128]))
def test_a_viewpoint_round_trips_between_cells(azimuth, elevation, size):
    heatmap = codes.viewpoint_to_heatmap([azimuth, elevation], size)
    assert heatmap.shape == (size, size) and gap(codes.heatmap_to_viewpoint(heatmap), [azimuth, elevation]) < 1e-3


@given(azimuths, st.floats(-np.pi / 2, np.pi / 2), st.sampled_from([16, 128]))
def test_a_bone_round_trips_between_cells_and_over_the_poles(around, tilt, size):
    bone = codes.angles_to_direction(np.array([around, tilt]))
    decoded = codes.heatmaps_to_bones(codes.bones_to_heatmaps(0.3 * bone, size))
    assert np.linalg.norm(decoded - bone) < (1e-3 if size == 128 else 0.05)


def test_heatmaps_wrap():
    behind = codes.viewpoint_to_heatmap([np.pi, 0])
    np.testing.assert_allclose(behind[:, 0], behind[:, -1])
    assert behind[:, 0].max() > 0.7 and behind[:, 32].max() < 1e-9
    level = codes.bones_to_heatmaps([-1, 0, 0])
    assert min(edge.max() for edge in (level[0], level[-1], level[:, 0], level[:, -1])) > 0.7


@pytest.fixture(scope="module")
def truth(clips):
    env = camenv.make(views=1, motions=clips, rig="dome", observe="labels", skeleton="abstract14", image_size=8)
    env.reset(seed=0)
    return env.sample(16)[1]


@given(turn=azimuths)
def test_the_seam_turns_with_the_subject(truth, turn):
    joints, R, spin = truth["joints"][:, 0], truth["image_R"][:, 0, 0], Rotation.from_rotvec([0, 0, turn]).as_matrix()
    assert gap(codes.viewpoint_of(joints @ spin.T, R @ spin.T), codes.viewpoint_of(joints, R)) < 1e-6


def test_a_viewpoint_grows_to_the_left_and_upwards():
    facing_x = np.array([(0, ("left" in name) - ("right" in name), 0) for name in codes.JOINTS])
    for place, expected in (((1, 0, 0), (0, 0)), ((0, 1, 0), (np.pi / 2, 0)), ((1, 0, 1), (0, np.pi / 4))):
        assert gap(codes.viewpoint_of(facing_x, [(0, 0, 0), (0, 0, 0), np.negative(place)]), expected) < 1e-9


def test_a_pose_is_reconstructed_from_its_heatmaps(truth):
    joints, viewpoint = pose_targets(truth)
    bones = codes.pose_to_bones(joints)
    maps = codes.bones_to_heatmaps(bones), codes.viewpoint_to_heatmap(viewpoint)
    in_camera, in_subject = codes.reconstruct(*maps, np.linalg.norm(bones, axis=-1))
    assert maps[0].shape == (16, 13, 128, 128)
    np.testing.assert_allclose(in_camera, joints, atol=1e-3)
    world = truth["joints"][:, 0] - truth["joints"][:, 0, :1]
    assert np.abs(in_subject[..., 2] - world[..., 2]).mean() < 0.01
    left = (in_subject[:, [4, 8]] - in_subject[:, [1, 11]]).sum(1)
    assert (left[:, 1] > 5 * np.abs(left[:, 0])).all()
