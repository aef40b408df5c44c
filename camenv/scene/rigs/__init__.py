"""Where the cameras stand: each rig draws camera settings for the motion in front of it."""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

import numpy as np

from camenv.errors import one_of
from camenv.geometry.cameras import Cameras
from camenv.scene.rigs.fixed import DomeRig, FixedRig, h36m_cameras
from camenv.scene.rigs.proposal import ProposalRig
from camenv.scene.rigs.wide import WideRig


@runtime_checkable
class Rig(Protocol):
    default_views: int
    max_views: int

    def draw(self, keys: np.ndarray, points: np.ndarray, views: int) -> np.ndarray:
        """Packed cameras [S, views, lens.ROW] for S keys and the joints [S, N, 3] that each setting will see."""


RIGS: dict[str, Callable[[], Rig]] = {
    "random": lambda: ProposalRig(h36m_cameras()),
    "wide": WideRig,
    "dome": DomeRig,
    "h36m": lambda: FixedRig(h36m_cameras()),
}


def find_rig(rig: str | Cameras | Rig) -> Rig:
    if isinstance(rig, Cameras):
        return FixedRig(rig)
    return rig if isinstance(rig, Rig) else RIGS[one_of("rig", rig, RIGS, "give a Cameras or a ProposalRig")]()
