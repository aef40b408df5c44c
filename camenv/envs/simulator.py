"""The one simulator: it draws batches of scenes, and says what their cameras see."""

import os
from collections.abc import Iterable, Sequence

import numpy as np

from camenv.body.clips import Clip, Motions, MotionSource
from camenv.body.generated import GeneratedMotions
from camenv.body.landmarks import place
from camenv.body.posing import draw_clip, draw_windows
from camenv.body.skeleton import BODY, LIMBS, indices, joint_names
from camenv.errors import InputError, number, one_of, whole_number
from camenv.geometry.cameras import MAX_VIEWS, Cameras, rows_to_arrays
from camenv.io.motion import load_motions
from camenv.keys import forks
from camenv.render.images import IMAGE_SIZES, Style, draw_images, draw_occlusion, find_style
from camenv.scene.noise import Noise, find_noise
from camenv.scene.rigs import Rig, find_rig
from camenv.scene.scenes import Scenes
from camenv.scene.sight import VISIBLE

Arrays = dict[str, np.ndarray]
MotionsLike = str | os.PathLike | Clip | Sequence[Clip] | GeneratedMotions

KINDS = ("keypoints", "occlusion", "image", "labels")
MAX_BATCH_BYTES = 2**33
_MOTION, _CAMERAS, _DETECTOR, _ERRORS = range(4)  # The random streams.


def find_motions(motions: MotionsLike) -> MotionSource:
    if isinstance(motions, str | os.PathLike):
        return GeneratedMotions() if motions == "builtin" else load_motions(motions)
    if isinstance(motions, Motions | GeneratedMotions):
        return motions
    if isinstance(motions, Clip | Sequence):
        return Motions([motions] if isinstance(motions, Clip) else motions)  # type: ignore[arg-type]
    raise InputError(f"motions must be 'builtin', a file, a folder or a list of clips, not {motions!r}")


class Simulator:
    """Holds no state that changes: scenes follow from a key and their numbers. `PoseRoom` lists the arguments."""

    def __init__(
        self,
        views: int | None,
        motions: MotionsLike,
        skeleton: str | Sequence[str],
        rig: str | Cameras | Rig,
        noise: str | Noise | None,
        style: str | Style,
        image_size: int,
        fps: float,
    ) -> None:
        self.rig, self.noise, self.names = find_rig(rig), find_noise(noise), joint_names(skeleton)
        self.views = whole_number("views", self.rig.default_views if views is None else views, 1, MAX_VIEWS)
        if self.views > self.rig.max_views:
            raise InputError(f"views is {self.views}, but the rig has only {self.rig.max_views} cameras")
        self.noise.check_joints(self.names)
        self.style, self.fps = find_style(style), number("fps", fps, 1, 1000)
        self.image_size = whole_number("image_size", image_size, *IMAGE_SIZES)
        if self.style.flat and (missing := [name for name in LIMBS if name not in self.names]):
            raise InputError(f"flat images are drawn from keypoints, so the skeleton needs {', '.join(missing)}")
        self._limbs = indices(self.names, LIMBS) if self.style.flat else None
        self.motions = find_motions(motions)

    def episode(self, key: int, number: int, rows: np.ndarray | None = None) -> Scenes:
        """One scene that lasts a whole clip, seen by the packed cameras `rows` if they are given."""
        numbers = np.array([number])
        body = draw_clip(self.motions, forks(key, _MOTION, numbers), numbers, self.fps)
        return self._scenes(key, body, numbers, numbers, 1, None if rows is None else rows[None])

    def batch(self, key: int, start: int, size: int, frames: int, settings: int, compare: int, share: slice) -> Scenes:
        """A `share` of the settings of scenes `start` onwards; each run of `compare` has one motion and detector."""
        numbers, each = start + np.arange(size).reshape(settings, -1)[share].ravel(), size // settings
        shared = numbers - (numbers - start) // each % compare * each
        body = draw_windows(self.motions, forks(key, _MOTION, shared), shared * frames, frames, self.fps)
        return self._scenes(key, body, numbers, shared, each, None)

    def _scenes(
        self, key: int, body: np.ndarray, numbers: np.ndarray, shared: np.ndarray, each: int, rows: np.ndarray | None
    ) -> Scenes:
        joints = place(body, BODY, self.names)
        if rows is None:
            keys = forks(key, _CAMERAS, numbers[::each].copy())
            points = np.concatenate([body, joints], 2) if not set(self.names) <= set(BODY) else body
            rows = self.rig.draw(keys, points.reshape(len(keys), -1, 3), self.views).repeat(each, 0)
        keys = np.array([forks(key, _DETECTOR, shared), forks(key, _ERRORS, numbers)])
        return Scenes(body, joints, self.names, self.fps, rows, keys)

    def check_size(self, size: int, frames: int, kinds: Iterable[str]) -> None:
        per_view = 32 * len(self.names) + 256 + self.image_size**2 * (3 * ("image" in kinds) + ("labels" in kinds))
        if (total := size * frames * (self.views * per_view + 1024)) > MAX_BATCH_BYTES:
            raise InputError(
                f"{size:,} samples of {frames:,} frames need {total / 2**30:,.0f} GiB, and the limit is "
                f"{MAX_BATCH_BYTES >> 30}; draw smaller batches"
            )

    def observe(
        self, scenes: Scenes, first: int, frames: int, kinds: tuple[str, ...], detect: bool = False
    ) -> tuple[Arrays, Arrays, tuple[np.ndarray, ...]]:
        """What a model may see and the truth, with leading axes [B, T]; and the detections, if made or asked for.

        The cameras are left to `add_cameras`.
        """
        pixels, sight = scenes.look(first, frames)
        truth = {
            "joints": scenes.joints[:, first : first + frames].copy(),
            "keypoints": pixels,
            "visible": sight == VISIBLE,
        }
        detections: tuple[np.ndarray, ...] = ()
        obs, limbs, occlusion = {}, None, None
        pictures = [kind for kind in kinds if kind in ("image", "labels")]
        flat = pictures and self._limbs is not None
        if detect or flat or "keypoints" in kinds:
            detections = self.noise.detect(scenes, first, pixels, sight)
        if "keypoints" in kinds:
            obs["keypoints"], obs["confidence"] = detections
        if flat:
            assert self._limbs is not None
            limbs = tuple(array.take(self._limbs, 3) for array in detections)
        for kind in pictures:
            labels = kind == "labels"
            drawn = draw_images(scenes, first, frames, self.image_size, self.style, labels, limbs)
            images, occlusion, truth["image_K"], truth["image_R"] = drawn
            obs[kind] = images[..., 0] if labels else images
        if "occlusion" in kinds:
            obs["occlusion"] = draw_occlusion(scenes, first, frames) if occlusion is None else occlusion
        return obs, truth, detections


def add_cameras(rows: np.ndarray, obs: Arrays, truth: Arrays) -> None:
    """Add packed cameras to the truth, and their image sizes beside any keypoints."""
    truth.update(rows_to_arrays(rows.copy()))
    size = truth.pop("image_size")
    if "keypoints" in obs:
        obs["image_size"] = size.astype(np.int64)


def check_kinds(kinds: str | Iterable[str]) -> tuple[str, ...]:
    listed = kinds if isinstance(kinds, Iterable) and not isinstance(kinds, str) else [kinds]
    if not (checked := tuple(dict.fromkeys(one_of("observation", kind, KINDS) for kind in listed))):
        raise InputError(f"observe is empty; choose from {', '.join(KINDS)}")
    return checked
