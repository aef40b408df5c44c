"""Moving people in front of sampled cameras, with ground truth. `camenv.make("PoseRoom-v0")` is the way in."""

import inspect
from typing import Any, cast

import gymnasium

from camenv.body.clips import Clip, Motions
from camenv.body.generated import GeneratedMotions
from camenv.body.skeleton import JOINT_NAMES, LAYOUTS, LIMBS
from camenv.envs.pose_room import PoseRoom
from camenv.envs.view_select import ViewSelect
from camenv.errors import InputError, one_of
from camenv.geometry.cameras import Cameras
from camenv.geometry.triangulation import triangulate
from camenv.io.calibration import read_calibration, write_calibration
from camenv.io.datasets import Recording, load_dataset
from camenv.io.detections import read_detections
from camenv.io.motion import load_motions, save_motion
from camenv.io.sightings import Detections
from camenv.render.images import Style, flat_image, occlusion_matrix
from camenv.render.shaded import Shaded
from camenv.render.solids import PART_COLOURS, PARTS
from camenv.scene.noise import DapsaNoise, DetectorNoise, MvcpsaNoise, SimulatedMvcpsaNoise, load_noise
from camenv.scene.rigs import ProposalRig
from camenv.scene.rigs.fixed import DomeRig, dome_cameras, h36m_cameras
from camenv.scene.rooms import Room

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
    "Room",
    "Shaded",
    "SimulatedMvcpsaNoise",
    "Style",
    "ViewSelect",
    "dome_cameras",
    "flat_image",
    "h36m_cameras",
    "load_dataset",
    "load_motions",
    "load_noise",
    "make",
    "occlusion_matrix",
    "read_calibration",
    "read_detections",
    "save_motion",
    "triangulate",
    "write_calibration",
]  # fmt: skip

ENVS = {"PoseRoom-v0": PoseRoom, "ViewSelect-v0": ViewSelect}

# With no wrapper and no step limit, `gymnasium.make` returns the bare env, so `observe` and `sample` are in reach.
for _id, _env in ENVS.items():
    _entries = {
        "entry_point": f"camenv:{_env.__name__}",
        "vector_entry_point": f"camenv.envs.vector:{_env.__name__}Vector",
    }
    gymnasium.register(_id, **_entries, order_enforce=False, disable_env_checker=True)  # type: ignore[arg-type]


def make(id: str = "PoseRoom-v0", **arguments: Any) -> PoseRoom:
    """Make an environment; `PoseRoom` and `ViewSelect` list the arguments."""
    known = inspect.signature(PoseRoom).parameters | inspect.signature(ENVS[one_of("environment", id, ENVS)]).parameters
    for name in arguments:
        one_of("argument", name, [name for name in known if name != "arguments"])
    return cast(PoseRoom, gymnasium.make(id, **arguments))
