"""PoseRoom-v0."""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np

from camenv.envs.episodes import Episodes
from camenv.envs.simulator import Arrays, MotionsLike, Simulator, add_cameras, check_kinds
from camenv.errors import InputError, one_of, whole_number
from camenv.geometry.cameras import Cameras
from camenv.keys import forks, seed_to_key
from camenv.render.images import Style
from camenv.render.picture import Setting, draw_room
from camenv.render.shaded import Shaded
from camenv.scene.noise import Noise
from camenv.scene.rigs import Rig
from camenv.scene.rooms import Furnisher

EPISODES, _SAMPLES, _SETTINGS = range(3)  # Each has its own key and count, so none disturbs another.


class PoseRoom(gymnasium.Env):
    """A person moves in front of V cameras, which an agent may move too.

    ## Observations
    A dict with, for each kind in `observe`:
    - `"keypoints"`: `keypoints` [V, J, 2] in pixels, `confidence` [V, J] (0 where missing), `image_size` [V, 2].
    - `"occlusion"`: `occlusion` [V, 9, 9], 1 where the row's part hides the column's.
    - `"image"`: `image` [V, S, S, 3], an abstract image in RGB.
    - `"labels"`: `labels` [V, S, S], the same image as 0 for the background and 1 to 9 for the parts.
    - `"framing"`: `framing` [V, 5], the share of joints detected, and their box's centre and size in the image.
    - `"cameras"`: `camera_position` and `camera_forward`, each [V, 3].
    - `"obstacles"`: `obstacles` [K, 4] as x, y, radius and height; and `ranges` [V, 16], all around each camera.

    `info` is the truth: `joints` [J, 3] in the world, `keypoints` without noise, `visible` [V, J], the cameras'
    `K`, `distortion`, `R` and `t`, with images the virtual cameras' `image_K` and `image_R`, and `contribution` [V],
    by how much the reward would fall without each camera.

    ## Actions
    [V, 3] in [−1, 1]: each camera's orbit, elevation and distance about the pelvis. A camera that moves turns to
    face the pelvis; zeros leave it fixed in the world. It flies at most 4 m/s, and slides along what it meets.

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
    - `style`, `image_size`: `"cube"`, `"flat"`, `"mixed"`, `"shaded"`, a `Style` or a `Shaded`; and S.
    - `fps`: steps a second, to which motion is resampled.
    - `room`: `"empty"`, `"pillars"`, `"furnished"`, `"crowd"`, or a `Room`.
    - `estimator`: in place of triangulation, a lifter, or a function of keypoints, confidence and `Cameras`.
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
        style: str | Style | Shaded = "cube",
        image_size: int = 256,
        fps: float = 30,
        room: str | Furnisher = "empty",
        estimator: Any = None,
        render_mode: str | None = None,
    ) -> None:
        self._simulator = simulator = Simulator(views, motions, skeleton, rig, noise, style, image_size, fps, room)
        self.episodes = self.make_episodes(simulator, observe, estimator, 1)
        self.views, self.joint_names, self.fps = simulator.views, list(simulator.names), simulator.fps
        self.render_mode = render_mode and one_of("render_mode", render_mode, self.metadata["render_modes"])
        self.metadata = {**self.metadata, "render_fps": self.fps}
        self.observation_space, self.action_space = self.episodes.observation_space, self.episodes.action_space
        self._kinds = self.episodes.kinds
        self._keys, self._counts = stream_keys(int(self.np_random.integers(2**63))), [0, 0, 0]

    def make_episodes(self, simulator: Simulator, observe: Any, estimator: Any, count: int) -> Episodes:
        return Episodes(simulator, observe, estimator, count)

    def _take(self, stream: int, count: int) -> tuple[int, int]:
        """A stream's key, and the first of its next `count` numbers."""
        self._counts[stream] += count
        return self._keys[stream], self._counts[stream] - count

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Arrays, Arrays]:
        """Start a new clip, in front of a new camera setting or of `options["cameras"]`."""
        rows = self.given_cameras(options or {})
        if seed is not None:
            self._keys, self._counts = stream_keys(seed), [0, 0, 0]
            super().reset(seed=int(seed))
        self.episodes.begin(0, self._simulator.episode(*self._take(EPISODES, 1), rows))
        return self.observe()

    def given_cameras(self, options: dict[str, Any]) -> np.ndarray | None:
        for name in options:
            one_of("reset option", name, ["cameras"])
        if (cameras := options.get("cameras")) is None:
            return None
        if not isinstance(cameras, Cameras) or len(cameras) < self.views:
            found = len(cameras) if isinstance(cameras, Cameras) else f"a {type(cameras).__name__}"
            raise InputError(f"options['cameras'] must be a Cameras with at least {self.views} views, not {found}")
        return cameras.rows()[: self.views]

    def step(self, action: Any) -> tuple[Arrays, float, bool, bool, Arrays]:
        episodes = self.episodes
        episodes.advance(episodes.check(action)[None])
        (obs, truth, reward), scenes = episodes.observe(self._kinds, (0, 0)), episodes.scenes
        return obs, float(reward), False, scenes.now.item() == scenes.last.item(), truth

    def preview(self, action: Any) -> float:
        """The reward that `step` would give, for oracles. Changes nothing."""
        episodes, scenes = copy.copy(self.episodes), self.episodes.scenes
        episodes.resume(replace(scenes, rows=scenes.rows.copy(), now=scenes.now.copy()))
        episodes.advance(episodes.check(action)[None])
        return float(episodes.observe((), (0, 0))[2])

    def observe(self, *kinds: str | Sequence[str]) -> tuple[Arrays, Arrays]:
        """The current frame again, in any kinds of observation; by default those of `observe=`. Changes nothing."""
        wanted = tuple(kind for group in kinds for kind in check_kinds(group))
        return self.episodes.observe(wanted or self._kinds, (0, 0))[:2]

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
        obs, truth, _ = self._simulator.observe(scenes, frames, self._kinds)
        add_cameras(scenes.rows, obs, truth)
        truth["setting"] = np.arange(settings)[mine].repeat(size // settings)
        return obs, truth

    def sample_cameras(self) -> Cameras:
        """A new camera setting from the rig, placed for a few seconds of several clips."""
        scenes = self._simulator.batch(*self._take(_SETTINGS, 8), 8, math.ceil(4 * self.fps), 1, 1, slice(None))
        return Cameras.from_rows(scenes.rows[0])

    def render(self) -> np.ndarray:
        """One RGB picture: the room in 3D, beside each camera's view with its detections."""
        return self.draw(self.episodes)[0]

    def draw(self, episodes: Episodes) -> tuple[np.ndarray, ...]:
        scenes, obs, pictures = episodes.scenes, episodes.observe(("keypoints",))[0], []
        for i, (keypoints, confidence) in enumerate(zip(obs["keypoints"], obs["confidence"])):
            body, others = (x[i, scenes.now[i]] for x in (scenes.body, scenes.others))
            cameras, setting = Cameras.from_rows(scenes.rows[i]), Setting(scenes.solids[i], scenes.edges[i], others)
            pictures.append(draw_room(cameras, body, keypoints, confidence, self.joint_names, setting))
        return tuple(pictures)


def stream_keys(seed: int) -> list[int]:
    return forks(seed_to_key(whole_number("seed", seed, 0, 2**64)), 0, np.arange(3)).tolist()
