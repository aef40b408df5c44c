"""One take of a data set."""

from dataclasses import dataclass

import numpy as np

from camenv.body.clips import Clip
from camenv.body.skeleton import Names, indices
from camenv.geometry.cameras import Cameras


@dataclass(frozen=True, eq=False)
class Recording:
    clip: Clip  # The ground truth, which names the subject.
    action: str
    split: str  # "train", "validation", "test", or "unused"
    cameras: Cameras | None = None
    detections: np.ndarray | None = None  # [T, V, J, 3]: pixels and confidence, from a real detector
    names: Names = ()  # Of the detections.
    filmed: Clip | None = None  # Where the camera moves: the truth in a world in which it stands still.

    @property
    def truth(self) -> Clip:
        """The joints in the world of `cameras`."""
        return self.filmed or self.clip


def with_pelvis(joints: np.ndarray, names: Names) -> np.ndarray:
    """In camenv the pelvis is the midpoint of the hips, wherever a data set puts its root."""
    joints = np.array(joints, np.float32)
    joints[:, names.index("pelvis")] = joints[:, indices(names, ("left_hip", "right_hip"))].mean(1)
    return joints
