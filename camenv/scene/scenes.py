"""A batch of scenes: everything that was drawn at random, from which any frame's observation follows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from camenv.body.skeleton import Names
from camenv.kernels import in_threads
from camenv.scene.sight import block, look


@dataclass(frozen=True, eq=False, slots=True)
class Scenes:
    body: np.ndarray  # [B, N, len(BODY), 3]
    joints: np.ndarray  # [B, N, J, 3], the landmarks in `names`
    others: np.ndarray  # [B, N, P, len(BODY), 3]: other people
    solids: np.ndarray  # [B, K, 6] and
    edges: np.ndarray  # [B, E, 4]: the room, as `obstacles` describes it. An empty one has none.
    rows: np.ndarray  # [B, V, lens.ROW], the cameras
    keys: np.ndarray  # [B, 2]: one key for what kind of detector a scene has, and one for its errors
    now: np.ndarray  # [B]: the frame from which each scene is observed
    last: np.ndarray  # [B]: its last frame, after which N may have padding
    names: Names
    fps: float

    @property
    def is_empty(self) -> bool:
        return not self.solids.shape[1] and not self.others.shape[2]

    def look(self, frames: int) -> tuple[np.ndarray, np.ndarray]:
        """True pixels [B, T, V, J, 2], and for each whether it is OUTSIDE, HIDDEN, VISIBLE or BLOCKED."""
        shape = len(self.rows), frames, self.rows.shape[1], len(self.names)
        keypoints, sight = np.empty((*shape, 2), np.float32), np.empty(shape, np.uint8)
        cost = 0.6 * frames + 0.025 * sight.size / shape[0]
        in_threads(look, shape[0], cost, self.body, self.joints, self.rows, self.now, keypoints, sight)
        if not self.is_empty:
            self.block(self.joints, sight)
        return keypoints, sight

    def block(self, joints: np.ndarray, sight: np.ndarray) -> None:
        """Mark in `sight` [B, T, V, J] which of `joints` [B, N, J, 3] the room and the other people hide."""
        arguments = joints, self.others, self.solids, self.edges, self.rows, self.now, sight
        in_threads(block, len(sight), 0.05 * sight[0].size, *arguments)

    def window(self, frames: int) -> Self:
        """Only the frames that are being observed, copied."""
        at = np.arange(len(self.now))[:, None], self.now[:, None] + np.arange(frames)
        parts = {"body": self.body[at], "joints": self.joints[at], "others": self.others[at]}
        return replace(self, **parts, now=0 * self.now, last=0 * self.now + frames - 1)
