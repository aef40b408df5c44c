"""PoseRoom-v0."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from camenv.envs.control import steer, triangulation_reward
from camenv.envs.simulator import Arrays, MotionsLike, Simulator, add_cameras, check_kinds
from camenv.errors import InputError, one_of, shaped, whole_number
from camenv.geometry.cameras import MAX_IMAGE_SIDE, Cameras
from camenv.keys import forks, seed_to_key
from camenv.render.images import Style
from camenv.render.picture import draw_room
from camenv.render.solids import PART_COUNT
from camenv.scene.noise import Noise
from camenv.scene.rigs import Rig
from camenv.scene.scenes import Scenes

_EPISODES, _SAMPLES, _SETTINGS = range(3)  # Each has its own key and count, so none disturbs another.


class PoseRoom(gymnasium.Env):
    """A person moves in front of V cameras, which an agent may move too.

    ## Observations
    A dict with, for each kind in `observe`:
    - `"keypoints"`: `keypoints` [V, J, 2] in pixels, `confidence` [V, J] (0 where missing), `image_size` [V, 2].
    - `"occlusion"`: `occlusion` [V, 9, 9], 1 where the row's part hides the column's.
    - `"image"`: `image` [V, S, S, 3], an abstract image in RGB.
    - `"labels"`: `labels` [V, S, S], the same image as 0 for the background and 1 to 9 for the parts.

    `info` is the truth: `joints` [J, 3] in the world, `keypoints` without noise, `visible` [V, J], the cameras'
    `K`, `distortion`, `R` and `t`, and with images the virtual cameras' `image_K` and `image_R`.

    ## Actions
    [V, 3] in [−1, 1]: each camera's orbit, elevation and distance about the pelvis. A camera that moves turns to
    face the pelvis; zeros leave it fixed in the world.

    ## Reward
    Minus the mean error, in metres, of triangulating the noisy keypoints. A joint costs at most 0.5, which is also
    the cost of one that fewer than two views saw.

    ## Episode end
    An episode is one clip, and is truncated at its last frame.

    ## Arguments
    - `views`: 1 to 32; by default 4, or all of a fixed rig's.
    - `observe`: the kinds of observation above.
    - `motions`: `"builtin"`, a file, a folder, or clips.
    - `skeleton`: a layout's name, or a list of joint names.
    - `rig`: `"random"`, `"wide"`, `"dome"`, `"h36m"`, a `Cameras` or a `ProposalRig`.
    - `noise`: `"detector"`, `"dapsa"`, `"mvcpsa"`, `None`, or a noise model.
    - `style`, `image_size`: `"cube"`, `"flat"`, `"mixed"` or a `Style`; and S.
    - `fps`: steps a second, to which motion is resampled.
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 30}  # noqa: RUF012

    def __init__(
        self,
        views: int | None = None,
        observe: str | Sequence[str] = ("keypoints",),
        motions: MotionsLike = "builtin",
        skeleton: str | Sequence[str] = "h36m17",
        rig: str | Cameras | Rig = "random",
        noise: str | Noise | None = "detector",
        style: str | Style = "cube",
        image_size: int = 256,
        fps: float = 30,
        render_mode: str | None = None,
    ) -> None:
        self._kinds = check_kinds(observe)
        self._simulator = simulator = Simulator(views, motions, skeleton, rig, noise, style, image_size, fps)
        self.views, self.joint_names, self.fps = simulator.views, list(simulator.names), simulator.fps
        self.render_mode = render_mode and one_of("render_mode", render_mode, self.metadata["render_modes"])
        self.metadata = {**self.metadata, "render_fps": self.fps}
        self.action_space = spaces.Box(-1, 1, (self.views, 3), np.float32)
        self.observation_space = self._observation_space(simulator.image_size)
        self._scene: Scenes | None = None
        self._frame = 0
        self._seed(int(self.np_random.integers(2**63)))

    def _observation_space(self, size: int) -> spaces.Dict:
        views, joints = self.views, len(self.joint_names)
        makers: dict[str, Callable[[], dict[str, spaces.Space]]] = {
            "keypoints": lambda: {
                "keypoints": spaces.Box(0, MAX_IMAGE_SIDE, (views, joints, 2), np.float32),
                "confidence": spaces.Box(0, 1, (views, joints), np.float32),
                "image_size": spaces.Box(1, MAX_IMAGE_SIDE, (views, 2), np.int64),
            },
            "occlusion": lambda: {"occlusion": spaces.Box(0, 1, (views, PART_COUNT, PART_COUNT), np.int8)},
            "image": lambda: {"image": spaces.Box(0, 255, (views, size, size, 3), np.uint8)},
            "labels": lambda: {"labels": spaces.Box(0, PART_COUNT, (views, size, size), np.uint8)},
        }
        return spaces.Dict({key: space for kind in self._kinds for key, space in makers[kind]().items()})

    def _seed(self, seed: int) -> None:
        self._keys, self._counts = forks(seed_to_key(seed), 0, np.arange(3)).tolist(), [0, 0, 0]

    def _take(self, stream: int, count: int) -> tuple[int, int]:
        """A stream's key, and the first of its next `count` numbers."""
        self._counts[stream] += count
        return self._keys[stream], self._counts[stream] - count

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Arrays, Arrays]:
        """Start a new clip, in front of a new camera setting or of `options["cameras"]`."""
        rows = self._given_cameras(options or {})
        if seed is not None:
            super().reset(seed=whole_number("seed", seed, 0, 2**64))
            self._seed(int(seed))
        self._scene, self._frame = self._simulator.episode(*self._take(_EPISODES, 1), rows), 0
        return self.observe()

    def _given_cameras(self, options: dict[str, Any]) -> np.ndarray | None:
        for name in options:
            one_of("reset option", name, ["cameras"])
        if (cameras := options.get("cameras")) is None:
            return None
        if not isinstance(cameras, Cameras) or len(cameras) < self.views:
            found = len(cameras) if isinstance(cameras, Cameras) else f"a {type(cameras).__name__}"
            raise InputError(f"options['cameras'] must be a Cameras with at least {self.views} views, not {found}")
        return cameras.rows()[: self.views]

    def step(self, action: Any) -> tuple[Arrays, float, bool, bool, Arrays]:
        scene = self._current()
        moves = action
        if not (type(action) is np.ndarray and action.dtype == np.float32 and action.shape == (self.views, 3)):
            moves = shaped("action", action, self.views, 3, dtype=np.float32)
        if not math.isfinite(np.vdot(moves, moves)):
            raise InputError(f"action must be finite and in [-1, 1], not {moves.tolist()}")
        last, rows = scene.body.shape[1] - 1, scene.rows[0]
        self._frame = min(self._frame + 1, last)
        steer(rows, moves, scene.body[0], self._frame, 1 / self.fps)
        obs, truth, (keypoints, confidence) = self._observe(self._kinds, detect=True)
        reward = triangulation_reward(rows, keypoints[0, 0], confidence[0, 0], truth["joints"])
        return obs, reward, False, self._frame == last, truth

    def observe(self, *kinds: str | Sequence[str]) -> tuple[Arrays, Arrays]:
        """The current frame again, in any kinds of observation; by default those of `observe=`. Changes nothing."""
        wanted = tuple(kind for group in kinds for kind in check_kinds(group))
        return self._observe(wanted or self._kinds)[:2]

    def _observe(self, kinds: tuple[str, ...], detect: bool = False) -> tuple[Arrays, Arrays, tuple[np.ndarray, ...]]:
        scene = self._current()
        obs, truth, detections = self._simulator.observe(scene, self._frame, 1, kinds, detect)
        obs, truth = (
            {key: array[0, 0] for key, array in obs.items()},
            {key: array[0, 0] for key, array in truth.items()},
        )
        add_cameras(scene.rows[0], obs, truth)
        return obs, truth, detections

    def _current(self) -> Scenes:
        if self._scene is None:
            raise ResetNeeded("call reset() first")
        return self._scene

    def sample(
        self,
        size: int,
        frames: int = 1,
        settings: int | None = None,
        *,
        compare: int = 1,
        start: int | None = None,
        share: tuple[int, int] = (0, 1),
    ) -> tuple[Arrays, Arrays]:
        """A training batch of new scenes, with leading axes [size, frames]; cameras and `image_size` lack the second.

        The samples come from `settings` camera settings in equal runs, numbered in `truth["setting"]`. Each run of
        `compare` settings is shown the same motion through the same kind of detector. Samples are numbered from the
        last seed on; `start` draws from that number without moving the count. With `share=(i, n)`, only
        every nth setting from the ith is drawn, so that n processes can split one batch. The episode is not disturbed.
        """
        size, frames = whole_number("size", size, 1, 2**24), whole_number("frames", frames, 1, 2**20)
        settings = size if settings is None else whole_number("settings", settings, 1, size)
        compare = whole_number("compare", compare, 1, settings)
        if size % settings or settings % compare:
            raise InputError(f"settings ({settings}) must divide size ({size}), and compare ({compare}) settings")
        shares = whole_number("share's count", share[1], 1, settings)
        mine = slice(whole_number("share's index", share[0], 0, shares - 1), None, shares)
        self._simulator.check_size(size // shares, frames, self._kinds)
        if start is None:
            start = self._take(_SAMPLES, size)[1]
        start = whole_number("start", start, 0, 2**42)
        scenes = self._simulator.batch(self._keys[_SAMPLES], start, size, frames, settings, compare, mine)
        obs, truth, _ = self._simulator.observe(scenes, 0, frames, self._kinds)
        add_cameras(scenes.rows, obs, truth)
        truth["setting"] = np.arange(settings)[mine].repeat(size // settings)
        return obs, truth

    def sample_cameras(self) -> Cameras:
        """A new camera setting from the rig, placed for a few seconds of several clips."""
        scenes = self._simulator.batch(*self._take(_SETTINGS, 8), 8, math.ceil(4 * self.fps), 1, 1, slice(None))
        return Cameras.from_rows(scenes.rows[0])

    def render(self) -> np.ndarray:
        """One RGB picture: the room in 3D, beside each camera's view with its detections."""
        scene, (obs, _) = self._current(), self.observe("keypoints")
        body = scene.body[0, self._frame]
        return draw_room(Cameras.from_rows(scene.rows[0]), body, obs["keypoints"], obs["confidence"], self.joint_names)
