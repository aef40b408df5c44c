import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

import camenv
import camenv.render.codes
from camenv import Cameras, InputError

EVERYTHING = ("keypoints", "occlusion", "image", "labels")


def same(a, b):
    return data_equivalence(a, b, exact=True)


def centres(truth):
    return -np.einsum("vij,vi->vj", truth["R"], truth["t"])


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"views": 1, "observe": "image", "style": "flat", "rig": "dome", "noise": None, "image_size": 40},
        {"views": 32, "observe": EVERYTHING, "style": "mixed", "rig": "wide", "noise": "dapsa", "image_size": 16},
        {"rig": "h36m", "noise": "mvcpsa", "skeleton": "body25", "render_mode": "rgb_array"},
    ],
)
def test_gymnasiums_checker_finds_nothing(arguments):
    check_env(camenv.make("PoseRoom-v0", **arguments))


def test_shapes_are_as_documented(clips):
    env = camenv.make(motions=clips, views=3, observe=EVERYTHING, image_size=32, skeleton="halpe26")
    per_view = {
        "keypoints": (3, 26, 2),
        "confidence": (3, 26),
        "occlusion": (3, 9, 9),
        "image": (3, 32, 32, 3),
        "labels": (3, 32, 32),
    }
    per_frame = {
        "joints": (26, 3),
        "keypoints": (3, 26, 2),
        "visible": (3, 26),
        "image_K": (3, 3, 3),
        "image_R": (3, 3, 3),
    }
    fixed = {"K": (3, 3, 3), "distortion": (3, 5), "R": (3, 3, 3), "t": (3, 3)}

    def shapes(arrays):
        return {key: value.shape for key, value in arrays.items()}

    def led(axes, table):
        return {key: axes + shape for key, shape in table.items()}

    assert list(map(shapes, env.reset(seed=0))) == [
        per_view | {"image_size": (3, 2)},
        per_frame | fixed | {"contribution": (3,)},
    ]
    obs, truth = env.sample(6, frames=2)
    assert shapes(obs) == led((6, 2), per_view) | {"image_size": (6, 3, 2)}
    assert shapes(truth) == led((6, 2), per_frame) | led((6,), fixed) | {"setting": (6,)}


@pytest.mark.parametrize("noise", ["detector", "dapsa", "mvcpsa"])
def test_observing_sampling_and_pickling_leave_the_episode_alone(clips, noise):
    quiet, busy = (camenv.make(motions=clips, noise=noise, style="flat") for _ in range(2))
    assert same(quiet.reset(seed=5), busy.reset(seed=5))
    for action in np.random.default_rng(0).uniform(-1, 1, (4, 4, 3)):
        busy.sample(3), busy.sample_cameras(), busy.observe("image"), busy.render()
        busy = pickle.loads(pickle.dumps(busy))
        obs, *_, truth = stepped = quiet.step(action)
        assert same(stepped, busy.step(action)) and same((obs, truth), quiet.observe())
        obs["keypoints"][:], truth["joints"][:], truth["t"][:] = 0, 0, 0
    assert same(quiet.reset(), busy.reset()) and not same(quiet.reset(seed=5), quiet.reset(seed=6))


@pytest.mark.parametrize("mode", ["sync", "async", None])
def test_a_vector_env_plays_the_single_envs_episodes(clips, mode):
    vector = gymnasium.make_vec("PoseRoom-v0", 2, vectorization_mode=mode, motions=clips)
    single, action = camenv.make(motions=clips), np.full((2, 4, 3), 0.3, np.float32)
    vector.reset(seed=10), single.reset(seed=11)
    for _ in range(3):
        (obs, rewards, *_, truth), (own, reward, *_, own_truth) = vector.step(action), single.step(action[1])
        assert (
            same(obs["keypoints"][1], own["keypoints"]) and same(truth["R"][1], own_truth["R"]) and rewards[1] == reward
        )
    vector.close()


def test_a_batch_shares_settings_and_splits_among_processes(clips):
    env = camenv.make(motions=clips)
    env.reset(seed=0)
    obs, truth = env.sample(24, 2, settings=8, compare=4)
    assert truth["setting"].tolist() == np.arange(8).repeat(3).tolist()
    R, joints = truth["R"].reshape(8, 3, -1), truth["joints"].reshape(2, 4, 3, -1)
    assert (R[:, :1] == R).all() and len(np.unique(R[:, 0], axis=0)) == 8
    assert (joints == joints[:, :1]).all() and len(np.unique(joints[:, 0].reshape(6, -1), axis=0)) == 6
    half, half_truth = env.sample(24, 2, settings=8, compare=4, start=0, share=(1, 2))
    assert same(half["keypoints"], obs["keypoints"][truth["setting"] % 2 == 1]) and set(half_truth["setting"]) == {
        1,
        3,
        5,
        7,
    }
    assert same(env.sample(5), env.sample(5, start=24))


def test_actions_move_cameras_about_the_subject(clips):
    env = camenv.make(motions=clips, rig="h36m")
    cameras = env.sample_cameras()
    _, before = env.reset(seed=0, options={"cameras": cameras})
    assert same(before["R"], cameras.R.copy())
    *_, after = env.step(np.vstack([np.zeros(3), np.eye(3)]) / 4)
    assert same(after["R"][0], before["R"][0]) and same(after["t"][0], before["t"][0])
    was, now = (centres(truth) - after["joints"][0] for truth in (before, after))
    change = [np.c_[camenv.render.codes.direction_to_angles(x), np.linalg.norm(x, axis=1)] for x in (was, now)]
    np.testing.assert_allclose((change[1] - change[0])[1:], np.diag([np.pi / 2, np.pi / 4, 1.5]) / 120, atol=1e-6)
    np.testing.assert_allclose(after["R"][1:, 2], -now[1:] / np.linalg.norm(now[1:], axis=1, keepdims=True), atol=1e-6)


def test_cameras_stay_above_the_floor_and_observations_inside_their_space(clips):
    env, ended = camenv.make(motions=clips, rig="wide", observe=("keypoints", "occlusion")), False
    env.reset(seed=0)
    while not ended:
        obs, reward, terminated, ended, truth = env.step([[1, -1, -1], [0, -1, 1], [0, 1, -1], [-1, 1, 1]])
        assert (
            centres(truth)[:, 2].min() > 0.0999
            and obs in env.observation_space
            and -0.5 <= reward < 0
            and not terminated
        )


def test_the_reward_is_the_capped_error_of_triangulating(clips):
    env = camenv.make(motions=clips, views=2, rig="wide")
    for seed in range(20):
        env.reset(seed=seed)
        obs, reward, *_, truth = env.step(np.zeros((2, 3)))
        cameras = Cameras(truth["K"], truth["distortion"], truth["R"], truth["t"], obs["image_size"])
        joints = camenv.triangulate(obs["keypoints"][None], cameras, obs["confidence"][None])[0]
        assert reward == pytest.approx(-np.fmin(np.linalg.norm(joints - truth["joints"], axis=1), 0.5).mean())


def test_distance_costs_reward(clips):
    def mean_reward(distance):
        ring = camenv.h36m_cameras()
        env = camenv.make(motions=clips, rig=ring.moved_to(ring.centres - distance * ring.R[:, 2]))
        return np.mean([env.reset(seed=seed) and env.step(np.zeros((4, 3)))[1] for seed in range(40)])

    assert mean_reward(40) < 1.3 * mean_reward(0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"id": "Room"}, "'Room'; choose from PoseRoom-v0"),
        ({"view": 2}, "'view'; choose from views"),
        ({"views": 33}, "from 1 to 32, not 33"),
        ({"views": 2.5}, "not 2.5"),
        ({"observe": ("depth",)}, "'depth'; choose from keypoints, occlusion, image"),
        ({"observe": ()}, "observe is empty"),
        ({"skeleton": "smpl"}, "'smpl'; choose from h36m17"),
        ({"skeleton": ["nose", "tail"]}, "'tail'; choose from pelvis"),
        ({"skeleton": ["nose"], "style": "flat"}, "needs left_shoulder"),
        ({"rig": "ring"}, "'ring'; choose from random, wide, dome, h36m"),
        ({"noise": 0.1}, "0.1; choose from detector, dapsa, mvcpsa"),
        ({"style": "photo"}, "'photo'; choose from cube, flat, mixed"),
        ({"image_size": 0}, "from 8 to 4,096, not 0"),
        ({"motions": 3}, "not 3"),
    ],
)
def test_a_bad_argument_is_named_beside_the_valid_choices(arguments, message):
    with pytest.raises(InputError, match=message):
        camenv.make(**arguments)


def test_bad_calls_are_refused(clips):
    env = camenv.make(motions=clips, observe="image")
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.observe()
    env.reset(seed=0)
    calls = {
        r"shape \[4, 3\], not \[3\]": lambda: env.step(np.zeros(3)),
        "finite": lambda: env.step(np.full((4, 3), np.nan, np.float32)),
        "must divide": lambda: env.sample(10, settings=4),
        "the limit is 8": lambda: env.sample(100_000),
        "at least 4 views, not 2": lambda: env.reset(options={"cameras": camenv.h36m_cameras()[:2]}),
        "'camera'; choose from cameras": lambda: env.reset(options={"camera": None}),
    }
    for message, call in calls.items():
        with pytest.raises(InputError, match=message):
            call()


def test_the_world_needs_no_torch(python):
    python(
        "-c", "import sys, camenv; camenv.make(observe='image').reset(); assert not {'torch', 'zoo'} & {*sys.modules}"
    )
