"""Motion clips, and collections of them for the simulator to draw from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from camenv.body.landmarks import place
from camenv.body.skeleton import BODY, LIMBS, Names, distinct, indices, joint_names, plain_name
from camenv.errors import InputError, number, shaped

FPS_RANGE = (1.0, 2000.0)
FARTHEST = 1e5  # Metres from the origin.


@dataclass(frozen=True, eq=False)
class Clip:
    """One person's motion."""

    joints: np.ndarray  # [T, J, 3], metres, z up
    names: Names
    fps: float
    subject: str = ""  # Who moves, where known; held-out sets are split by it.

    def __post_init__(self) -> None:
        listed = joint_names(self.names) if isinstance(self.names, str) else self.names
        names = distinct([plain_name(name) for name in listed])
        object.__setattr__(self, "names", names)
        object.__setattr__(self, "joints", shaped("joints", self.joints, "T", len(names), 3, dtype=np.float32))
        object.__setattr__(self, "fps", number("fps", self.fps, *FPS_RANGE))

    def check_body(self) -> None:
        """Refuse a clip that the simulator cannot move, or that is plainly not in metres."""
        if missing := [name for name in LIMBS if name not in self.names]:
            raise InputError(f"the clip lacks {', '.join(missing)}; all 12 limb joints are needed")
        hip, knee, ankle = self.joints[:, indices(self.names, ("left_hip", "left_knee", "left_ankle"))].swapaxes(0, 1)
        leg = np.mean(np.linalg.norm(hip - knee, axis=1) + np.linalg.norm(knee - ankle, axis=1))
        if not 0.15 < leg < 2:
            raise InputError(f"the leg is {leg:.4g} long, where an adult's is 0.83; convert the joints to metres")
        if (farthest := np.abs(self.joints).max()) > FARTHEST:
            raise InputError(f"a joint lies {farthest:.3g} m from the origin, so the clip is damaged")
        # Somebody lying down has a level trunk too, but they are on the floor.
        trunk = np.mean(self.joints[:, self.names.index("left_shoulder")] - hip, 0)
        along_y = trunk[1] > 0.4 * leg > 2 * abs(trunk[2]) and np.median(hip[:, 1] - ankle[:, 1]) > 0.6 * leg
        if along_y and not lies_on_floor(hip, ankle, leg, up=2, along=1):
            raise InputError("the person stands along y, but z must be up; turn (x, y, z) into (z, x, y)")
        axis, lowest = int(np.abs(trunk).argmax()), np.median(self.joints[..., 2].min(1))
        stretched = abs(trunk[axis]) > 0.4 * leg < abs(np.median((hip - ankle)[:, axis]))
        if stretched and (not -0.15 < lowest / leg < 1.5 if axis < 2 else trunk[2] < 0 > np.median(hip[:, 2])):
            way = f"{'-' * int(trunk[axis] < 0)}{'xyz'[axis]}"
            raise InputError(f"the person stands along {way}, but z must be up, with the floor at 0")


def lies_on_floor(hip: np.ndarray, ankle: np.ndarray, leg: float, up: int, along: int) -> bool:
    """Whether a body that points `along` one axis lies on the zero of the axis `up`, rather than stands on its own."""
    return bool(0 < np.median(hip[:, up]) < leg and not 0 < np.quantile(ankle[:, along], 0.2) < 0.2 * leg)


class Store(NamedTuple):
    """Clips laid end to end, as kernels read them."""

    frames: np.ndarray  # [N, len(BODY), 3], float32
    starts: np.ndarray  # [clips + 1]
    fps: np.ndarray  # [clips]


class MotionSource(Protocol):
    @property
    def mirror(self) -> bool: ...

    @property
    def vary(self) -> bool: ...

    def pick(self, chances: np.ndarray, progress: np.ndarray) -> tuple[Store, np.ndarray]:
        """A store, and a clip in it for each number in (0, 1), given how many frames were drawn before it."""


class Motions(Sequence[Clip]):
    """A sequence of clips, from which scenes are drawn in proportion to duration.

    The clips stay as they are. With `mirror`, half of the scenes drawn from them swap left and right; with
    `vary`, each scene has its own body size and proportions.
    """

    def __init__(self, clips: Iterable[Clip], *, mirror: bool = False, vary: bool = False) -> None:
        self._clips, self.mirror, self.vary = tuple(clips), mirror, vary
        if not self._clips:
            raise InputError("there are no motion clips; give at least one")
        for clip in self._clips:
            if not isinstance(clip, Clip):
                raise InputError(f"motions must be camenv.Clip objects, not {type(clip).__name__}")
            clip.check_body()

    def __len__(self) -> int:
        return len(self._clips)

    def __getitem__(self, index: Any) -> Any:
        found = self._clips[index]
        return found if isinstance(found, Clip) else Motions(found, mirror=self.mirror, vary=self.vary)

    def __repr__(self) -> str:
        return f"Motions({len(self)} clips, {self._ends[-1] / 60:.1f} minutes, mirror={self.mirror}, vary={self.vary})"

    def __deepcopy__(self, memo: dict) -> "Motions":
        return self  # Gymnasium copies an env's arguments, and the clips never change.

    @cached_property
    def _ends(self) -> np.ndarray:
        return np.cumsum([len(clip.joints) / clip.fps for clip in self._clips])

    @cached_property
    def store(self) -> Store:
        frames = np.concatenate([place(clip.joints, clip.names, BODY) for clip in self._clips])
        starts = np.cumsum([0, *(len(clip.joints) for clip in self._clips)])
        return Store(frames, starts, np.array([clip.fps for clip in self._clips]))

    def pick(self, chances: np.ndarray, progress: np.ndarray) -> tuple[Store, np.ndarray]:
        return self.store, self._ends.searchsorted(chances * self._ends[-1])
