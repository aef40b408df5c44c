"""camenv study cameras --motions cmu-train --test cmu-test --out study

Ways to move four cameras among pillars: at random, not at all, only turning, greedily with an oracle, and by PPO.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from PIL import Image, ImageDraw

import camenv
from camenv import InputError, PoseRoom
from camenv.io.atomic import atomic_write
from camenv.render.picture import INK
from recipes.evaluation.cases import SEED
from recipes.studies import Study
from zoo.record import Measurement

STEPS, SEEDS, EPISODES, MOST_STEPS = 300_000, (0, 1, 2), 96, 100
RADII = (2, 2.5, 3, 3.5, 4, 5)  # Metres. The ring that does best on the training motion is the baseline.
Policy = Callable[[PoseRoom, dict], np.ndarray]


def ring(radius: float) -> camenv.Cameras:
    """Four evenly spread cameras at head height, with a 70° lens."""
    four = camenv.dome_cameras()[3 * 64 : 4 * 64 : 16]
    four = replace(four, K=np.tile([[715, 0, 500], [0, 715, 500], [0, 0, 1]], (4, 1, 1)))
    return four.moved_to([0, 0, 0.9] - radius * four.R[:, 2])


def make_env(motions: Any, radius: float) -> gymnasium.Env:
    options: dict[str, Any] = {"room": "pillars", "rig": ring(radius), "observe": ("framing", "obstacles"), "fps": 10}
    env = camenv.make(motions=motions, noise=camenv.DetectorNoise(0.5, mishaps=False), **options)
    return gymnasium.wrappers.TimeLimit(gymnasium.wrappers.FilterObservation(env, ["framing", "ranges"]), MOST_STEPS)


def still(env: PoseRoom, obs: dict) -> np.ndarray:
    return np.zeros((env.views, 3), np.float32)


def following(env: PoseRoom, obs: dict) -> np.ndarray:
    """The least move, so that each camera only turns to face the subject."""
    return still(env, obs) + np.float32(1e-4)


def at_random(env: PoseRoom, obs: dict) -> np.ndarray:
    return env.action_space.sample()


def greedy(env: PoseRoom, obs: dict) -> np.ndarray:
    """Each camera in turn takes the move with the best next reward, which it knows, noise and all."""
    action, moves = still(env, obs), np.vstack([[0, 0, 0], [0, 0, 1e-3], np.eye(3), -np.eye(3)])
    for v in range(env.views):
        tried = np.where(np.arange(env.views)[:, None] == v, moves[:, None], action)
        action = max(tried, key=env.preview)
    return action


def train_ppo(job: Study, radius: float, seed: int) -> Policy:
    try:
        from stable_baselines3 import PPO
        from stable_baselines3.common.env_util import make_vec_env
        from stable_baselines3.common.vec_env import VecNormalize
    except ImportError:
        raise InputError("this study needs the rl extra; in camenv's folder, run: pip install '.[rl]'") from None
    envs = make_vec_env(lambda: gymnasium.wrappers.FlattenObservation(make_env(job.data.train, radius)), 32, seed)
    envs, options = VecNormalize(envs, gamma=0.9), {"n_steps": 64, "batch_size": 512, "n_epochs": 4, "gamma": 0.9}
    agent = PPO("MlpPolicy", envs, 1e-3, **options, seed=seed, device="cpu").learn(job.steps or STEPS)  # type: ignore[arg-type]
    space = make_env(job.data.train, radius).observation_space
    return lambda _, obs: agent.predict(envs.normalize_obs(gymnasium.spaces.flatten(space, obs)), deterministic=True)[0]  # type: ignore


def play(env: gymnasium.Env, policy: Policy, seed: int) -> Iterator[float]:
    """Each step's error in millimetres."""
    (obs, _), over = env.reset(seed=SEED + seed), False
    env.action_space.seed(seed)
    while not over:
        obs, reward, _, over, _ = env.step(policy(env.unwrapped, obs))  # type: ignore[arg-type]
        yield -1000 * float(reward)


def error_mm(motions: Any, radius: float, policy: Policy) -> float:
    env = make_env(motions, radius)
    return float(np.mean([error for seed in range(EPISODES) for error in play(env, policy, seed)]))


def study(job: Study) -> Iterator[list[Measurement]]:
    test, radius = next(iter(job.tests.values())), min(RADII, key=lambda x: error_mm(job.data.train, x, still))
    agents = [train_ppo(job, radius, seed) for seed in SEEDS]
    policies: dict[str, list[Policy]] = {
        "random": [at_random],
        f"fixed ring at {radius:g} m": [still],
        "ring that turns to follow": [following],
        "greedy oracle": [greedy],
        "PPO": agents,
    }
    errors = {name: [error_mm(test, radius, policy) for policy in listed] for name, listed in policies.items()}
    yield [
        Measurement(data=name, metric="error_mm", value=np.mean(x), spread=np.std(x, ddof=1) if x[1:] else None)
        for name, x in errors.items()
    ]
    first, *rest = (
        Image.fromarray(np.vstack(pair))
        for pair in zip(_film(test, radius, "Fixed ring", still), _film(test, radius, "PPO", agents[0]))
    )
    with atomic_write(job.out / "cameras.gif") as file:
        first.save(file, "GIF", save_all=True, append_images=rest, duration=100, loop=0)


def _film(motions: Any, radius: float, title: str, policy: Policy) -> Iterator[np.ndarray]:
    env = make_env(motions, radius)
    for error in play(env, policy, 0):
        image = Image.fromarray(env.render())  # type: ignore[arg-type]
        ImageDraw.Draw(image).text((10, 8), f"{title}: {error:.0f} mm", INK, font_size=18)
        yield np.asarray(image)
