"""A body's size, which keypoints alone cannot show."""

from collections.abc import Sequence

import numpy as np

from camenv.body.skeleton import LAYOUTS, indices

_CHAIN = [
    f"{side}_{part}" for side in ("left", "right") for part in ("wrist", "elbow", "shoulder", "hip", "knee", "ankle")
]
_CHAIN_LENGTH = 1.88  # Metres from wrist to ankle along those joints, on the body that the networks work with.
_ANKLE_TO_SHOULDER = 0.77  # As a share of a person's height.


def body_size(joints: np.ndarray) -> np.ndarray:
    """How large h36m17 clips [..., T, 17, 3] are beside the body that the networks work with."""
    chains = joints[..., indices(LAYOUTS["h36m17"], _CHAIN).reshape(2, -1), :]
    return np.linalg.norm(np.diff(chains, axis=-2), axis=-1).sum(-1).mean((-2, -1)) / _CHAIN_LENGTH


def stature(joints: np.ndarray, names: Sequence[str]) -> float:
    """The standing height of whoever moves in a clip [T, J, 3], from their legs and their trunk at its straighter."""
    chains = joints[:, indices(names, _CHAIN).reshape(2, -1)]
    legs = np.linalg.norm(np.diff(chains[:, :, 3:], axis=2), axis=-1).sum(-1).mean()
    trunk = np.linalg.norm((chains[:, :, 2] - chains[:, :, 3]).mean(1), axis=-1)
    return float(legs + np.quantile(trunk, 0.7)) / _ANKLE_TO_SHOULDER
