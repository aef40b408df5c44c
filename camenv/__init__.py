"""Moving people in front of sampled cameras, with ground truth. `camenv.make("PoseRoom-v0")` is the way in."""

import inspect
from typing import Any, cast

import gymnasium

from camenv.body.clips import Clip, Motions
from camenv.body.generated import GeneratedMotions
from camenv.body.skeleton import JOINT_NAMES, LAYOUTS, LIMBS
from camenv.envs.pose_room import PoseRoom
from camenv.errors import InputError, one_of
from camenv.geometry.cameras import Cameras
from camenv.geometry.triangulation import triangulate
from camenv.io.calibration import read_calibration, write_calibration
from camenv.io.datasets import Recording, load_dataset
from camenv.io.detections import read_detections
from camenv.io.motion import load_motions, save_motion
from camenv.io.sightings import Detections
from camenv.render.images import Style, flat_image
from camenv.render.solids import PART_COLOURS, PARTS
from camenv.scene.noise import DapsaNoise, DetectorNoise, MvcpsaNoise, SimulatedMvcpsaNoise, load_noise
from camenv.scene.rigs import ProposalRig
from camenv.scene.rigs.fixed import DomeRig, dome_cameras, h36m_cameras

__all__ = [
    "JOINT_NAMES",
    "LAYOUTS",
    "LIMBS",
    "PARTS",
    "PART_COLOURS",
    "Cameras",
    "Clip",
    "DapsaNoise",
    "Detections",
    "DetectorNoise",
    "DomeRig",
    "GeneratedMotions",
    "InputError",
    "Motions",
    "MvcpsaNoise",
    "PoseRoom",
    "ProposalRig",
    "Recording",
    "SimulatedMvcpsaNoise",
    "Style",
    "dome_cameras",
    "flat_image",
    "h36m_cameras",
    "load_dataset",
    "load_motions",
    "load_noise",
    "make",
    "read_calibration",
    "read_detections",
    "save_motion",
    "triangulate",
    "write_calibration",
]  # fmt: skip

ENV_IDS = ("PoseRoom-v0",)

# With no wrapper and no step limit, `gymnasium.make` returns the bare env, so `observe` and `sample` are in reach.
gymnasium.register("PoseRoom-v0", "camenv.envs.pose_room:PoseRoom", order_enforce=False, disable_env_checker=True)


def make(id: str = "PoseRoom-v0", **arguments: Any) -> PoseRoom:
    """Make an environment; `PoseRoom` lists the arguments."""
    for name in arguments:
        one_of("argument", name, list(inspect.signature(PoseRoom).parameters))
    return cast(PoseRoom, gymnasium.make(one_of("environment", id, ENV_IDS), **arguments))
