"""The one simulator: it draws batches of scenes, and says what their cameras see."""

import os
from collections.abc import Iterable, Sequence

import numpy as np
from gymnasium import spaces

from camenv.body.clips import Clip, Motions, MotionSource
from camenv.body.generated import GeneratedMotions
from camenv.body.landmarks import place
from camenv.body.posing import draw_clip, draw_windows
from camenv.body.skeleton import BODY, LIMBS, indices, joint_names
from camenv.envs import senses
from camenv.envs.control import bring_inside
from camenv.errors import InputError, number, one_of, whole_number
from camenv.geometry.cameras import MAX_IMAGE_SIDE, MAX_VIEWS, Cameras, rows_to_arrays
from camenv.geometry.vectors import point, put
from camenv.io.motion import load_motions
from camenv.kernels import kernel
from camenv.keys import forks
from camenv.render.images import IMAGE_SIZES, Style, blocked_parts, draw_images, draw_occlusion, find_style
from camenv.render.shaded import Shaded, draw_shaded
from camenv.render.solids import PART_COUNT
from camenv.scene.noise import Noise, find_noise
from camenv.scene.rigs import Rig, find_rig
from camenv.scene.rooms import Furnisher, find_room, spread_people
from camenv.scene.scenes import Scenes
from camenv.scene.sight import VISIBLE

Arrays = dict[str, np.ndarray]
MotionsLike = str | os.PathLike | Clip | Sequence[Clip] | GeneratedMotions

KINDS = ("keypoints", "occlusion", "image", "labels", "framing", "cameras", "obstacles")
_PICTURES = frozenset(KINDS[2:4])
MAX_BATCH_BYTES = 2**33
MAX_STEP_BYTES = 2**30  # Lower, as a Gymnasium space holds four arrays of its observation's size.
_VISIBLE = np.array(VISIBLE, np.uint8)  # Comparing with a Python number takes three times as long.
_MOTION, _CAMERAS, _DETECTOR, _ERRORS, _ROOM, _PEOPLE = range(6)  # The random streams.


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
        style: str | Style | Shaded,
        image_size: int,
        fps: float,
        room: str | Furnisher,
    ) -> None:
        self.room = find_room(room)
        self.rig, self.noise, self.names = find_rig(rig), find_noise(noise), joint_names(skeleton)
        self.views = whole_number("views", self.rig.default_views if views is None else views, 1, MAX_VIEWS)
        if self.views > self.rig.max_views:
            raise InputError(f"views is {self.views}, but the rig has only {self.rig.max_views} cameras")
        self.noise.check_joints(self.names)
        self.style, self.fps = find_style(style), number("fps", fps, 1, 1000)
        self.image_size = whole_number("image_size", image_size, *IMAGE_SIZES)
        flat = isinstance(self.style, Style) and self.style.flat
        if flat and (missing := [name for name in LIMBS if name not in self.names]):
            raise InputError(f"flat images are drawn from keypoints, so the skeleton needs {', '.join(missing)}")
        self._limbs = indices(self.names, LIMBS) if flat else None
        self.motions = find_motions(motions)

    def episode(self, key: int, number: int, rows: np.ndarray | None = None) -> Scenes:
        """One scene that lasts a whole clip, seen by the packed cameras `rows` if they are given."""
        numbers = np.array([number])
        body = draw_clip(self.motions, forks(key, _MOTION, numbers), numbers, self.fps)
        return self._scenes(key, body, numbers, numbers, 1, None if rows is None else rows[None], whole=True)

    def batch(self, key: int, start: int, size: int, frames: int, settings: int, compare: int, share: slice) -> Scenes:
        """A `share` of the settings of scenes `start` onwards; each run of `compare` has one motion and detector."""
        numbers, each = start + np.arange(size).reshape(settings, -1)[share].ravel(), size // settings
        shared = numbers - (numbers - start) // each % compare * each
        body = draw_windows(self.motions, forks(key, _MOTION, shared), shared * frames, frames, self.fps)
        return self._scenes(key, body, numbers, shared, each, None, whole=False)

    def _scenes(
        self,
        key: int,
        body: np.ndarray,
        numbers: np.ndarray,
        shared: np.ndarray,
        each: int,
        rows: np.ndarray | None,
        whole: bool,
    ) -> Scenes:
        room, last = self._furnish(key, body, numbers, shared, each)
        joints = place(body, BODY, self.names)
        if rows is None:
            keys = forks(key, _CAMERAS, numbers[::each].copy())
            points = np.concatenate([body, joints], 2) if not set(self.names) <= set(BODY) else body
            rows = self.rig.draw(keys, points.reshape(len(keys), -1, 3), self.views)
            if self.room.solid_count:
                bring_inside(rows, body[::each, 0, 0].astype(float), room[1][::each].copy(), room[2][::each].copy())
            rows = rows.repeat(each, 0)
        keys = np.empty((len(body), 2), np.int64)
        keys[:, 0], keys[:, 1] = forks(key, _DETECTOR, shared), forks(key, _ERRORS, numbers)
        last = last if whole else np.full(len(body), body.shape[1] - 1)
        return Scenes(body, joints, *room, rows, keys, np.zeros(len(body), np.int64), last, self.names, self.fps)

    def _furnish(
        self, key: int, body: np.ndarray, numbers: np.ndarray, shared: np.ndarray, each: int
    ) -> tuple[tuple[np.ndarray, np.ndarray, np.ndarray], np.ndarray]:
        """Other people and a room for each setting, with `body` moved into it; and the last frames that fit."""
        (batch, frames), room = body.shape[:2], self.room
        others, last = np.empty((batch, frames, room.people, *body.shape[2:]), np.float32), np.full(batch, frames - 1)
        solids, edges = np.empty((batch, room.solid_count, 6)), np.empty((batch, room.edge_count, 4))
        owners = forks(key, _PEOPLE, shared).tolist() if room.solid_count else []
        if room.people:
            keys = np.concatenate([forks(own, _MOTION, np.arange(room.people)) for own in owners])
            drawn = draw_windows(self.motions, keys, shared.repeat(room.people), frames, self.fps)
            others[:] = drawn.reshape(batch, room.people, *drawn.shape[1:]).swapaxes(1, 2)
        for b, own in enumerate(owners):
            rng = np.random.default_rng(own % 2**64)
            last[b] = room.admit(rng, body[b]) - 1
            if room.people:
                spread_people(rng, room, body[b], others[b])
        for b in range(0, batch * (room.solid_count > 0), each):
            rng = np.random.default_rng(int(forks(key, _ROOM, numbers[b : b + 1])[0]) % 2**64)
            solids[b : b + each], edges[b : b + each] = room.furnish(rng, body[b : b + each, :, 0, :2].reshape(-1, 2))
        return (others, solids, edges), last

    def observation_space(self, kinds: tuple[str, ...]) -> spaces.Dict:
        views, joints, size, listed = (
            self.views,
            len(self.names),
            self.image_size,
            self.room.solid_count - 1 + self.room.people,
        )
        boxes: dict[str, dict[str, tuple]] = {
            "keypoints": {
                "keypoints": (0, MAX_IMAGE_SIDE, (views, joints, 2), np.float32),
                "confidence": (0, 1, (views, joints), np.float32),
                "image_size": (1, MAX_IMAGE_SIDE, (views, 2), np.int64),
            },
            "occlusion": {"occlusion": (0, 1, (views, PART_COUNT, PART_COUNT), np.int8)},
            "image": {"image": (0, 255, (views, size, size, 3), np.uint8)},
            "labels": {"labels": (0, PART_COUNT, (views, size, size), np.uint8)},
            "framing": {"framing": (0, 1, (views, 5), np.float32)},
            "cameras": {
                "camera_position": (-senses.FARTHEST, senses.FARTHEST, (views, 3), np.float32),
                "camera_forward": (-1, 1, (views, 3), np.float32),
            },
            "obstacles": {
                "obstacles": (-senses.FARTHEST, senses.FARTHEST, (max(1, listed), 4), np.float32),
                "ranges": (0, senses.MAX_RANGE, (views, senses.BEAMS), np.float32),
            },
        }
        return spaces.Dict({key: spaces.Box(*box) for kind in kinds for key, box in boxes[kind].items()})

    def check_size(self, size: int, frames: int, kinds: Iterable[str], limit: int = MAX_BATCH_BYTES) -> None:
        per_view = 32 * len(self.names) + 256 + self.image_size**2 * (3 * ("image" in kinds) + ("labels" in kinds))
        if (total := size * frames * (self.views * per_view + 1024 + 256 * self.room.people)) > limit:
            raise InputError(
                f"{size:,} scenes of {frames:,} frames and {self.views} views need {total / 2**30:,.1f} GiB, and the "
                f"limit is {limit >> 30}; ask for fewer, or for smaller images"
            )

    def observe(
        self, scenes: Scenes, frames: int, kinds: tuple[str, ...], detect: bool = False
    ) -> tuple[Arrays, Arrays, tuple[np.ndarray, ...]]:
        """What a model may see and the truth, with leading axes [B, T]; and the detections, if made or asked for.

        The cameras are left to `add_cameras`.
        """
        pixels, sight = scenes.look(frames)
        truth = {
            "joints": _frames_from(scenes.joints, scenes.now, frames),
            "keypoints": pixels,
            "visible": sight == _VISIBLE,
        }
        detections: tuple[np.ndarray, ...] = ()
        obs, limbs, occlusion = {}, None, None
        pictures = _PICTURES.intersection(kinds)
        flat = self._limbs is not None and pictures
        if detect or flat or "keypoints" in kinds or "framing" in kinds:
            detections = self.noise.detect(scenes, pixels, sight)
        if "keypoints" in kinds:
            obs["keypoints"], obs["confidence"] = detections
        if flat:
            assert self._limbs is not None
            limbs = tuple(array.take(self._limbs, 3) for array in detections)
        if pictures and isinstance(self.style, Shaded):
            drawn = draw_shaded(scenes, self.image_size, self.style, blocked_parts(scenes, frames))
            obs |= {kind: images for kind, images in zip(("image", "labels"), drawn) if kind in pictures}
            truth["image_K"], truth["image_R"] = drawn[2:]
        elif isinstance(self.style, Style):
            for kind in pictures:
                drawn = draw_images(scenes, frames, self.image_size, self.style, kind == "labels", limbs)
                images, occlusion, truth["image_K"], truth["image_R"] = drawn
                obs[kind] = images[..., 0] if kind == "labels" else images
        if "occlusion" in kinds:
            obs["occlusion"] = draw_occlusion(scenes, frames) if occlusion is None else occlusion
        if "framing" in kinds:
            obs["framing"] = senses.framing(scenes.rows, *detections)
        if "cameras" in kinds:
            obs |= senses.camera_poses(scenes, frames)
        if "obstacles" in kinds:
            obs |= senses.surroundings(scenes, frames)
        return obs, truth, detections


@kernel
def _frames_from(joints: np.ndarray, now: np.ndarray, frames: int) -> np.ndarray:
    found = np.empty((len(now), frames, joints.shape[2], 3), np.float32)
    for b, t, j in np.ndindex(found.shape[:3]):
        put(found[b, t], j, point(joints[b, now[b] + t], j))
    return found


def add_cameras(rows: np.ndarray, obs: Arrays, truth: Arrays) -> None:
    """Add packed cameras to the truth, and their image sizes beside any keypoints."""
    truth |= rows_to_arrays(rows.copy())
    size = truth.pop("image_size")
    if "keypoints" in obs:
        obs["image_size"] = size.astype(np.int64)


def check_kinds(kinds: str | Iterable[str]) -> tuple[str, ...]:
    listed = kinds if isinstance(kinds, Iterable) and not isinstance(kinds, str) else [kinds]
    if not (checked := tuple(dict.fromkeys(one_of("observation", kind, KINDS) for kind in listed))):
        raise InputError(f"observe is empty; choose from {', '.join(KINDS)}")
    return checked
