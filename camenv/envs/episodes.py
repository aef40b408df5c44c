"""Episodes that run side by side. A single env has one, and a vector env many; each task says what an action does."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from camenv.envs.control import steer
from camenv.envs.reward import as_estimator, score
from camenv.envs.simulator import MAX_STEP_BYTES, Arrays, Simulator, add_cameras, check_kinds
from camenv.errors import InputError, shaped, whole_number
from camenv.kernels import kernel
from camenv.scene.scenes import Scenes

_ARRAYS = [field.name for field in fields(Scenes) if field.name not in ("names", "fps")]
_OVER_TIME = ("body", "joints", "others")


class Episodes:
    """Cameras that move."""

    def __init__(self, simulator: Simulator, observe: str | Sequence[str], estimator: Any, count: int = 1) -> None:
        self.simulator, self.kinds, self.count = simulator, check_kinds(observe), count
        simulator.check_size(count, 1, self.kinds, MAX_STEP_BYTES)
        self.estimator = as_estimator(estimator, simulator.names, simulator.fps)
        self.observation_space = simulator.observation_space(self.kinds)
        self.action_space: spaces.Space = spaces.Box(-1, 1, (simulator.views, 3), np.float32)
        self._scenes: Scenes | None = None

    @property
    def scenes(self) -> Scenes:
        if self._scenes is None:
            raise ResetNeeded("call reset() first")
        return self._scenes

    def resume(self, scenes: Scenes) -> None:
        self._scenes = scenes

    def begin(self, index: int, scene: Scenes) -> None:
        """Put a new scene in one place. Storage grows to the longest clip so far."""
        if self.count == 1:
            return self.resume(scene)
        held, frames = self._scenes, scene.body.shape[1]
        if held is None or frames > held.body.shape[1]:
            grown = {}
            for name in _ARRAYS:
                like = getattr(scene, name)
                shape = (frames * 5 // 4, *like.shape[2:]) if name in _OVER_TIME else like.shape[1:]
                grown[name] = np.zeros((self.count, *shape), like.dtype)
                if held is not None:
                    grown[name][:, *map(slice, getattr(held, name).shape[1:2])] = getattr(held, name)
            held = self._scenes = replace(scene, **grown)  # type: ignore[arg-type]
        for name in _ARRAYS:
            getattr(held, name)[(index, slice(frames)) if name in _OVER_TIME else index] = getattr(scene, name)[0]

    def check(self, actions: Any, *leading: int) -> np.ndarray:
        shape = *leading, self.simulator.views, 3
        if not (type(actions) is np.ndarray and actions.dtype == np.float32 and actions.shape == shape):
            actions = shaped("action", actions, *shape, dtype=np.float32)
        if not _finite(actions):
            raise InputError(f"action must be finite and in [-1, 1], not {actions.tolist()!r:.200}")
        return actions

    def advance(self, actions: np.ndarray) -> None:
        s = self.scenes
        _tick(s.now, s.last)
        steer(s.rows, actions, s.body, s.others, s.solids, s.edges, s.now, 1 / s.fps)

    def observe(self, kinds: tuple[str, ...], pick: Any = np.s_[:, 0]) -> tuple[Arrays, Arrays, np.ndarray]:
        """The observations, the truth, and the rewards [B]. `pick` indexes their leading axes [B, T]."""
        scenes, lead = self.scenes, pick[0]
        obs, truth, (keypoints, confidence) = self.simulator.observe(scenes, 1, kinds, detect=True)
        confidence = self._narrow(obs, confidence)
        scores = score(self.estimator, scenes.rows, keypoints, confidence, truth["joints"])
        obs, truth = {key: x[pick] for key, x in obs.items()}, {key: x[pick] for key, x in truth.items()}
        add_cameras(scenes.rows[lead], obs, truth)
        truth["contribution"] = scores[lead, 1:]
        return obs, truth, scores[lead, 0]

    def _narrow(self, obs: Arrays, confidence: np.ndarray) -> np.ndarray:
        return confidence


class Selections(Episodes):
    """Cameras that stand still, of which some are switched on."""

    _SWITCHED = ("keypoints", "confidence", "occlusion", "image", "labels", "framing")

    def __init__(self, simulator: Simulator, observe: str | Sequence[str], estimator: Any, count: int, select: int):
        super().__init__(simulator, observe, estimator, count)
        self.select = whole_number("select", select, 1, simulator.views)
        self.action_space = spaces.MultiDiscrete([simulator.views] * self.select)
        self.observation_space["selected"] = spaces.MultiBinary(simulator.views)
        self.selected = np.zeros((count, simulator.views), np.int8)

    def begin(self, index: int, scene: Scenes) -> None:
        super().begin(index, scene)
        self.selected[index] = np.arange(self.simulator.views) < self.select

    def check(self, actions: Any, *leading: int) -> np.ndarray:
        chosen = shaped("action", actions, *leading, self.select)
        if not np.isin(chosen, np.arange(self.simulator.views)).all():
            raise InputError(
                f"action must hold cameras from 0 to {self.simulator.views - 1}, not {chosen.tolist()!r:.200}"
            )
        return chosen.astype(np.int64)

    def advance(self, actions: np.ndarray) -> None:
        _tick(self.scenes.now, self.scenes.last)
        self.selected = (actions[..., None] == np.arange(self.simulator.views)).any(1).astype(np.int8)

    def _narrow(self, obs: Arrays, confidence: np.ndarray) -> np.ndarray:
        for key in obs.keys() & self._SWITCHED:
            obs[key][:, 0][self.selected == 0] = 0
        obs["selected"] = self.selected[:, None].copy()
        return confidence * self.selected[:, None, :, None]


@kernel
def _finite(actions: np.ndarray) -> bool:
    """By the bits, as kernels may assume that numbers are finite."""
    for bits in actions.ravel().view(np.int32):  # noqa: SIM110
        if bits & 0x7F800000 == 0x7F800000:
            return False
    return True


@kernel
def _tick(now: np.ndarray, last: np.ndarray) -> None:
    for b in range(len(now)):
        now[b] = min(now[b] + 1, last[b])
