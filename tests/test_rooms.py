import gymnasium
import numpy as np
import pytest
import shapely
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import SyncVectorEnv
from hypothesis import given
from hypothesis import strategies as st
from stable_baselines3.common import env_checker

import camenv
import zoo
from camenv import Cameras, InputError, Room
from camenv.envs.control import MAX_SPEED
from camenv.scene.obstacles import hits, nearest_solid
from camenv.scene.rooms import ROOMS
from recipes.studies import cameras as study

FLOOR = shapely.Polygon([(-5, -4), (6, -4), (6, 1), (2, 1), (2, 5), (-5, 5)])
THINGS = [
    (shapely.Point(1.5, -1.5).buffer(0.5, 2), 3.0),
    (shapely.Polygon([(-3, 1), (-1, 1), (-2.5, 1.6), (-3, 3)]), 1.1),
]
OWN = Room(FLOOR, THINGS, people=1)
EVERY_ROOM = pytest.mark.parametrize("room", [*ROOMS, OWN], ids=[*ROOMS, "own"])
SENSES = ("keypoints", "framing", "cameras", "obstacles")
points = st.tuples(st.integers(0, 10**6)).map(
    lambda x: tuple(np.random.default_rng(x).uniform([-4, -3, 0], [2, 4, 2.9]))
)


@given(points, points)
def test_rays_and_distances_agree_with_shapely(a, b):
    solids, edges = OWN.furnish(None, None)
    line = np.linspace(a, b, 4000)
    for k, (shape, height) in enumerate(THINGS, 1):
        assert hits(solids, edges, k, a, b) == (shapely.contains_xy(shape, line[:, :2]) & (line[:, 2] < height)).any()
    at = shapely.Point(a[:2])
    gaps = [max(shape.exterior.distance(at) * (1 - 2 * shape.contains(at)), a[2] - height) for shape, height in THINGS]
    assert nearest_solid(solids, edges, a)[0] == pytest.approx(min(*gaps, FLOOR.exterior.distance(at), 3 - a[2]))


@EVERY_ROOM
@pytest.mark.parametrize("name", camenv.ENVS)
def test_both_checkers_pass(name, room, clips):
    check_env(camenv.make(name, room=room, motions=clips, observe=SENSES))
    env_checker.check_env(camenv.make(name, room=room, motions=clips, observe=SENSES), warn=False)


@pytest.mark.parametrize("noise", [None, "detector", "dapsa", "mvcpsa"])
def test_a_wall_between_hides_the_subject_from_every_sense(noise, clips):
    statue, four = camenv.Clip(clips[0].joints[:1].repeat(9, 0), clips[0].names, 30), camenv.h36m_cameras()
    screen = shapely.Point(0.7 * four.centres[0, :2]).buffer(1.2)
    env = camenv.make(motions=statue, rig=four, noise=noise, room=Room(shapely.box(-9, -9, 9, 9), [(screen, 3)]))
    env.reset(seed=0)
    obs, truth = env.observe("keypoints", "image", "obstacles")
    assert not truth["visible"][0].any() and truth["visible"][1:].any(1).all()
    assert not obs["image"][0].any() and obs["image"][1:].any((1, 2, 3)).all()
    assert (obs["confidence"][0] > 0).mean() <= 0.5 * (noise == "detector") < (obs["confidence"][1:] > 0).mean()
    assert obs["ranges"][0, 0] < 1 < obs["ranges"][0, 8]


def test_each_preset_hides_more_than_an_empty_room(clips):
    seen = {}
    for room in ROOMS:
        env = camenv.make(motions=clips, rig=study.ring(4), room=room)
        env.reset(seed=0)
        seen[room] = env.sample(48, 2, settings=24)[1]["visible"].mean()
    assert all(share < 0.93 * seen["empty"] for room, share in seen.items() if room != "empty")


def test_cameras_keep_to_the_free_space_and_the_speed_limit(clips):
    env, rng = camenv.make(motions=clips, room=OWN, fps=10, observe=SENSES), np.random.default_rng(0)
    for seed in range(12):
        (obs, _), over = env.reset(seed=seed), False
        while not over:
            before, action = obs["camera_position"], rng.uniform(-1, 1, (4, 3)) + np.sin(seed + np.arange(3))
            obs, _, _, over, truth = env.step(action)
            at = obs["camera_position"]
            assert obs in env.observation_space and np.linalg.norm(at - before, axis=1).max() < MAX_SPEED / 10 + 1e-5
            assert (
                shapely.contains_xy(FLOOR, np.r_[at, truth["joints"][:1]][:, :2]).all()
                and ((at[:, 2] > 0) & (at[:, 2] < 3)).all()
            )
            assert not any((shapely.contains_xy(x, at[:, :2]) & (at[:, 2] < height)).any() for x, height in THINGS)
            assert np.linalg.norm(at - truth["joints"][0], axis=1).min() > 0.4


@pytest.mark.parametrize("room", ["empty", "crowd", OWN], ids=["empty", "crowd", "own"])
@pytest.mark.parametrize("name", camenv.ENVS)
def test_the_native_vector_env_is_the_single_envs_side_by_side(name, room, clips):
    short = [camenv.Clip(clip.joints[: 3 + 2 * i], clip.names, 30) for i, clip in enumerate(clips[:5])]
    options = {"motions": short, "room": room, "observe": (*SENSES, "labels"), "image_size": 16}
    native, plain = (gymnasium.make_vec(name, 3, mode, **options) for mode in (None, "sync"))
    assert not isinstance(native, SyncVectorEnv) and native.observation_space == plain.observation_space
    native.action_space.seed(0)
    assert data_equivalence(native.reset(seed=4), plain.reset(seed=4), exact=True)
    for step in range(30):
        action = native.action_space.sample()
        assert data_equivalence(native.step(action), plain.step(action), exact=True)
        if step == 10:
            assert data_equivalence(
                *(env.reset(options={"reset_mask": np.arange(3) == 1})[0] for env in (native, plain))
            )


def triangulate(keypoints, confidence, cameras):
    return camenv.triangulate(keypoints[None], cameras, confidence[None])[0]


def test_the_estimator_is_replaceable_and_contributions_leave_one_camera_out(clips):
    results, action = [], np.full((4, 3), 0.2)
    for estimator in (None, triangulate, zoo.from_pretrained("riglift")):
        env = camenv.make(motions=clips, room="pillars", estimator=estimator)
        env.reset(seed=2)
        foreseen, (obs, reward, *_, truth) = env.preview(action), env.step(action)
        results.append([reward, *truth["contribution"]])
        assert foreseen == reward and -0.5 < reward < 0
    np.testing.assert_allclose(results[0], results[1], atol=1e-6)
    assert results[2] != results[0] and max(results[0][1:]) > 0
    assert len(Cameras(*(truth[key] for key in ("K", "distortion", "R", "t")), obs["image_size"])) == 4


def test_only_the_selected_cameras_see_and_count(clips):
    env = camenv.make("ViewSelect-v0", motions=clips, rig="dome", views=6, select=2)
    env.reset(seed=0)
    assert env.preview([1, 1]) == pytest.approx(-0.5)
    obs, reward, *_, truth = env.step([4, 1])
    assert np.flatnonzero(obs["confidence"].any(1)).tolist() == np.flatnonzero(obs["selected"]).tolist() == [1, 4]
    np.testing.assert_allclose(truth["contribution"], (0.5 + reward) * obs["selected"])
    with pytest.raises(InputError, match="from 0 to 5"):
        env.step([0, 6])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: camenv.make(room="attic"), "pillars"),
        (lambda: Room([(0, 0), (1, 1)]), "floor plan must be a valid shapely Polygon"),
        (lambda: Room(FLOOR, [FLOOR]), "polygon, height"),
        (lambda: Room(shapely.box(0, 0, 0.5, 9)), "no spot"),
        (lambda: Room(shapely.box(0, 0, 4000, 5000)), "in metres"),
    ],
)
def test_a_bad_room_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_the_baselines_give_a_table_and_an_animation(command, clips, tmp_path, monkeypatch):
    for name, value in {"SEEDS": (0,), "EPISODES": 3, "RADII": (3.5,), "MOST_STEPS": 10}.items():
        monkeypatch.setattr(study, name, value)
    status, said = command("study", "cameras", "--steps", 1, "--out", tmp_path)
    errors = {line.rsplit(maxsplit=1)[0]: float(line.split()[-1]) for line in said.strip().splitlines()[1:]}
    assert status == 0 and errors["greedy oracle"] < errors["fixed ring at 3.5 m"] and "PPO" in errors
    assert (tmp_path / "cameras.gif").exists()
