"""From a motion capture file's named points to a clip: finding the joints, the unit, the up axis and the floor."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from camenv.body.clips import FARTHEST, Clip, lies_on_floor
from camenv.body.landmarks import ANKLE_HEIGHT, LEG, STATURE, place
from camenv.body.skeleton import BODY, JOINT_NAMES, LIMBS, indices, plain_name, spellings
from camenv.errors import InputError
from camenv.geometry.gaps import bridge_gaps

INCH = 0.0254
UNITS = {"m": 1.0, "dm": 0.1, "cm": 0.01, "mm": 0.001, "in": INCH, "cmu": INCH / 0.45}
_LEGS = 0.45, 1.15  # Metres: from a small child's to a very tall adult's.
_FLOOR_TOLERANCE = 0.08

# Each joint's names, best first. Rigs name a bone for where it starts, and their 'shoulder' is the collar bone.
_BONES = {
    "shoulder": ("upperarm", "uparm", "arm", "shldr", "shldrbend", "shoulder"),
    "elbow": ("elbow", "forearm", "forearmbend", "lowerarm", "lowarm"),
    "wrist": ("wrist", "hand"),
    "hip": ("upleg", "upperleg", "thigh", "thighbend", "hip"),
    "knee": ("knee", "lowerleg", "lowleg", "shin", "calf", "leg"),
    "ankle": ("ankle", "foot"),
    "toe": ("toebase", "ball", "toe", "toes"),
}
_CENTRES = {joint: (f"{joint}jc", f"{joint[0]}jc", joint) for joint in _BONES}
_RIG_PREFIX = re.compile(r"(?i)^(mixamorig\d*|bip0*1|character\d*|def|cc_base)")


def find_joints(labels: Sequence[str], bones: bool = False) -> dict[str, int]:
    """Which label is which joint. Unless they are a rig's `bones`, a label such as `LThigh` is a skin marker."""
    plain = [plain_name(_RIG_PREFIX.sub("", label.rpartition(":")[2])) for label in labels]
    at = {name.replace("_", ""): i for i, name in reversed(list(enumerate(plain)))}
    found = {name: plain.index(name) for name in JOINT_NAMES if name in plain}
    for side in ("left", "right"):
        for joint, parts in (_BONES if bones or "leftupleg" in at else _CENTRES).items():
            if fitting := [at[way] for part in parts for way in spellings(side, part) if way in at]:
                found[f"{side}_{joint}"] = fitting[0]
    if missing := [name for name in LIMBS if name not in found]:
        some = ", ".join(label.rpartition(":")[2][:20] for label in labels[:4])
        raise InputError(
            f"none of its {len(labels)} points ({some}, ...) is the joint centre of {', '.join(missing[:3])}"
            f"{' and others' * (len(missing) > 3)}. Skin markers alone are not enough; export the joint centres of a "
            "fitted skeleton"
        )
    return found


def to_clip(points: Mapping[str, np.ndarray], fps: float, up: int, unit: float | None = None) -> Clip:
    """Joints [T, 3] by name, NaN in gaps. `up` is the format's usual axis, and `unit` the file's claim, in metres."""
    names = [name for name, x in points.items() if np.isfinite(x).all(1).any()]
    if missing := [name for name in LIMBS if name not in names]:
        raise InputError(f"{missing[0]} has no position in any frame")
    joints = bridge_gaps(np.stack([points[name] for name in names], 1))
    hips, knees, ankles, shoulders = (
        indices(names, (f"left_{part}", f"right_{part}")) for part in ("hip", "knee", "ankle", "shoulder")
    )
    leg = np.median(sum(np.linalg.norm(joints[:, knees] - joints[:, end], axis=-1) for end in (hips, ankles)))
    joints = joints * (size := metres_per_unit(float(leg), unit))
    if not np.abs(joints).max() < FARTHEST:
        raise InputError(f"a joint lies {np.abs(joints).max():.3g} m from the origin, so the file is damaged")
    if "pelvis" in names:
        joints[:, names.index("pelvis")] = joints[:, hips].mean(1)
    body = (joints[:, shoulders] - joints[:, ankles]).mean((0, 1))
    axis = int(np.abs(body).argmax())
    if axis != up and lies_on_floor(joints[:, hips[0]], joints[:, ankles[0]], leg * size, up, axis):
        axis, body = up, np.ones(3)
    joints = np.roll(joints, 2 - axis, -1) * ([1, 1, 1] if body[axis] > 0 else [1, -1, -1])
    listed = tuple(dict.fromkeys((*BODY, *names)))
    return Clip(place(on_floor(joints, names), names, listed), listed, fps)


def on_floor(joints: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """Joints [T, J, 3] with z up, moved so that the floor is at 0 unless it nearly is."""
    ankles = joints[:, indices(names, ("left_ankle", "right_ankle")), 2].min(1)
    floor = np.quantile(ankles, 0.1) - ANKLE_HEIGHT * STATURE
    return joints - [0, 0, floor * (abs(floor) > _FLOOR_TOLERANCE)]


def metres_per_unit(leg: float, claimed: float | None = None) -> float:
    """The claimed or usual unit in which `leg` is a person's; failing that, the scale of an average adult."""
    if not 1e-9 < leg < 1e9:
        raise InputError(f"the leg's length is {leg:.3g}, so the joints do not form a body")
    nearest = min(UNITS.values(), key=lambda unit: abs(np.log(unit * leg / LEG)))
    return next((unit for unit in (claimed, nearest) if unit and _LEGS[0] < unit * leg < _LEGS[1]), LEG / leg)
