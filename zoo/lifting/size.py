"""A body's size, which keypoints alone cannot show."""

import numpy as np

from camenv.body.skeleton import LAYOUTS, indices

_CHAIN = ("wrist", "elbow", "shoulder", "hip", "knee", "ankle")
_CHAINS = np.stack([indices(LAYOUTS["h36m17"], [f"{side}_{part}" for part in _CHAIN]) for side in ("left", "right")])
_CHAIN_LENGTH = 1.88  # Metres from wrist to ankle along those joints, on an average adult.


def body_size(joints: np.ndarray) -> np.ndarray:
    """How large h36m17 clips [..., T, 17, 3] are beside an average adult, who is `landmarks.STATURE` tall."""
    return np.linalg.norm(np.diff(joints[..., _CHAINS, :], axis=-2), axis=-1).sum(-1).mean((-2, -1)) / _CHAIN_LENGTH
