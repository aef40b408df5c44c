"""A batch of scenes: everything that was drawn at random, from which any frame's observation follows."""

from dataclasses import dataclass

import numpy as np

from camenv.body.skeleton import Names
from camenv.kernels import in_threads
from camenv.scene.sight import look


@dataclass(frozen=True, eq=False, slots=True)
class Scenes:
    body: np.ndarray  # [B, N, len(BODY), 3]
    joints: np.ndarray  # [B, N, J, 3], the landmarks in `names`
    names: Names
    fps: float
    rows: np.ndarray  # [B, V, lens.ROW], the cameras
    keys: np.ndarray  # [2, B]: one key for what kind of detector a scene has, and one for its errors

    def look(self, first: int, frames: int) -> tuple[np.ndarray, np.ndarray]:
        """True pixels [B, T, V, J, 2], and for each whether it is OUTSIDE, HIDDEN or VISIBLE."""
        shape = len(self.rows), frames, self.rows.shape[1], len(self.names)
        keypoints, sight = np.empty((*shape, 2), np.float32), np.empty(shape, np.uint8)
        cost = 0.015 * sight.size / shape[0]
        in_threads(look, shape[0], cost, self.body, self.joints, self.rows, first, keypoints, sight)
        return keypoints, sight
