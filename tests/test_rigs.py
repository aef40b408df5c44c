from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import camenv
from camenv import InputError


def draw(clips, count=600, frames=3, settings=None, **arguments):
    env = camenv.make(motions=clips, noise=None, **arguments)
    env.reset(seed=0)
    obs, truth = env.sample(count, frames, settings)
    return obs, truth, -np.einsum("bvij,bvi->bvj", truth["R"], truth["t"])


def test_the_proposal_follows_equations_2_and_3(clips):
    _, truth, _ = draw(clips)
    R, K = truth["R"][:, 0], truth["K"].reshape(-1, 3, 3)
    angles = np.arctan2(R[:, 2, 1], R[:, 2, 0]), np.arcsin(R[:, 2, 2]), np.arctan2(-R[:, 0, 2], -R[:, 1, 2])
    for angle, limit in zip(angles, (np.pi, np.pi / 6, np.pi / 36)):
        assert stats.kstest(angle, stats.uniform(-limit, 2 * limit).cdf).pvalue > 0.005
    for at in ((0, 0), (1, 1), (0, 2), (1, 2)):
        source = camenv.h36m_cameras().K[:, *at]
        assert stats.kstest(K[:, *at], stats.norm(source.mean(), source.std(ddof=1)).cdf).pvalue > 0.005


def test_the_proposal_follows_equations_4_to_6(clips):
    """With no slack, Eq. 5's distance puts the outermost joint exactly on the image's edge."""
    h36m = camenv.h36m_cameras()[1]
    source = replace(h36m, distortion=np.zeros((1, 5)), K=[[[700, 0, 500], [0, 700, 500], [0, 0, 1]]])
    rig = camenv.ProposalRig(source, margin=0, extra_distance=0)
    _, truth, centres = draw(clips, rig=rig, skeleton=camenv.body.skeleton.BODY)
    np.testing.assert_allclose(np.abs(truth["keypoints"] - 500).max((1, 3, 4)), 500, atol=0.01)
    aim = np.einsum("bvij,bvj->bvi", truth["R"], truth["joints"].mean((1, 2))[:, None] - centres)
    assert aim[..., :2].std() == pytest.approx(0.1, rel=0.05)


@pytest.mark.parametrize("views", [2, 4, 32])
def test_the_proposal_keeps_every_joint_of_a_setting_in_frame_and_its_views_apart(clips, views):
    obs, truth, _ = draw(clips, 64, 27, settings=8, views=views, skeleton="mediapipe33")
    azimuths = np.sort(np.arctan2(truth["R"][..., 2, 1], truth["R"][..., 2, 0]))
    assert np.diff(azimuths, append=azimuths[:, :1] + 2 * np.pi).min() >= np.pi / views - 1e-9
    assert obs["confidence"].all()


def test_the_wide_rig_covers_what_people_use(clips):
    obs, truth, centres = draw(clips, rig="wide")
    size = obs["image_size"]
    fov = np.degrees(2 * np.arctan(size.max(-1) / 2 / truth["K"][..., 0, 0]))
    assert 40 <= fov.min() < 42 and 107 < fov.max() <= 110
    assert 0.3 < (size[..., 0] < size[..., 1]).mean() < 0.5
    assert 0.1 <= centres[..., 2].min() < 0.2 and centres[..., 2].max() > 3.5
    distance = np.linalg.norm(centres[..., :2], axis=-1)
    assert distance.min() < 2 and distance.max() > 10
    assert 0.1 < (np.linalg.norm((centres[..., :2] / distance[..., None]).mean(1), axis=-1) > 0.7).mean() < 0.4
    assert 0.02 < (obs["confidence"] == 0).any((1, 3)).mean() < 0.4


def test_the_dome_has_1536_cameras_that_face_one_point(clips):
    dome = camenv.dome_cameras()
    target = 0.4 * dome.centres.mean(0)
    assert len(np.unique(dome.centres.round(6), axis=0)) == 24 * 64
    np.testing.assert_allclose(np.linalg.norm(dome.centres, axis=1), 5.569)
    np.testing.assert_allclose(dome.project(target[None]), 500, atol=1e-6)
    _, _, centres = draw(clips, 40, rig="dome", views=32)
    chosen = np.linalg.norm(centres[:, :, None] - dome.centres, axis=-1)
    assert chosen.min(-1).max() < 1e-9 and all(len(set(row)) == 32 for row in chosen.argmin(-1))


def test_fixed_rigs_use_their_first_cameras(clips):
    dome = camenv.dome_cameras()[:6]
    assert camenv.make(motions=clips, rig=dome).sample_cameras() == dome
    assert camenv.make(motions=clips, rig="h36m", views=2).sample_cameras() == camenv.h36m_cameras()[:2]
    with pytest.raises(InputError, match="views is 5, but the rig has only 4"):
        camenv.make(rig="h36m", views=5)
