"""The native vector env, which `gymnasium.make_vec` gives."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from camenv.envs.pose_room import EPISODES, PoseRoom, stream_keys
from camenv.envs.simulator import Arrays
from camenv.envs.view_select import ViewSelect
from camenv.errors import InputError, shaped, whole_number

MAX_ENVS = 2**14


class PoseRoomVector(VectorEnv):
    """Many `PoseRoom`s in one batch. Env i plays what a single env does from the seed plus i.

    An env whose episode has ended is reset by the next step, which ignores its action and gives it no reward.
    """

    single: type[PoseRoom] = PoseRoom

    def __init__(self, num_envs: int = 1, **arguments: Any) -> None:
        self.num_envs, self._env = whole_number("num_envs", num_envs, 1, MAX_ENVS), self.single(**arguments)
        own = self._env.episodes
        self._episodes = self._env.make_episodes(own.simulator, own.kinds, own.estimator, num_envs)
        self.single_observation_space, self.single_action_space = own.observation_space, own.action_space
        self.observation_space, self.action_space = (
            batch_space(x, num_envs) for x in (own.observation_space, own.action_space)
        )
        self.metadata = {**self._env.metadata, "autoreset_mode": AutoresetMode.NEXT_STEP}
        self.render_mode, self.joint_names = self._env.render_mode, self._env.joint_names
        self._keys = self.np_random.integers(2**63, size=num_envs).tolist()
        self._counts, self._ended = [0] * num_envs, np.zeros(num_envs, bool)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Arrays, Arrays]:
        """`options` may have the single env's, and `reset_mask` [B] for the envs to reset."""
        options, seeds = dict(options or {}), seed if isinstance(seed, Sequence) else [None] * self.num_envs
        mask = shaped("reset_mask", options.pop("reset_mask", [True] * self.num_envs), self.num_envs, dtype=bool)
        if not mask.all():
            _ = self._episodes.scenes  # The rest must have been reset before.
        if seed is not None and not isinstance(seed, Sequence):
            super().reset(seed=whole_number("seed", seed, 0, 2**64))
            seeds = range(int(seed), int(seed) + self.num_envs)
        if len(seeds) != self.num_envs:
            raise InputError(f"seed must be one number, or one for each of the {self.num_envs} envs, not {len(seeds)}")
        rows = self._env.given_cameras(options)
        for i in np.flatnonzero(mask).tolist():
            if (own := seeds[i]) is not None:
                self._keys[i], self._counts[i] = stream_keys(own)[EPISODES], 0
            self._begin(i, rows)
        self._ended[mask] = False
        return self._observe()[:2]

    def _begin(self, i: int, rows: np.ndarray | None = None) -> None:
        self._episodes.begin(i, self._episodes.simulator.episode(self._keys[i], self._counts[i], rows))
        self._counts[i] += 1

    def step(self, actions: Any) -> tuple[Arrays, np.ndarray, np.ndarray, np.ndarray, Arrays]:
        self._episodes.advance(self._episodes.check(actions, self.num_envs))
        for i in np.flatnonzero(fresh := self._ended).tolist():
            self._begin(i)
        (obs, truth, rewards), scenes = self._observe(), self._episodes.scenes
        self._ended = (scenes.now == scenes.last) & ~fresh
        return obs, np.where(fresh, 0, rewards), np.zeros(self.num_envs, bool), self._ended.copy(), truth

    def _observe(self) -> tuple[Arrays, Arrays, np.ndarray]:
        obs, truth, rewards = self._episodes.observe(self._episodes.kinds)
        return obs, truth | {f"_{key}": np.ones(self.num_envs, bool) for key in truth}, rewards

    def render(self) -> tuple[np.ndarray, ...]:
        return self._env.draw(self._episodes)


class ViewSelectVector(PoseRoomVector):
    single = ViewSelect
