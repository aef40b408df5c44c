"""Joint names, the layouts that list them, and the body that the simulator moves."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from camenv.errors import InputError, one_of

Names = tuple[str, ...]


def _pairs(*parts: str) -> Names:
    return tuple(f"{side}_{part}" for part in parts for side in ("left", "right"))


def _sided(side: str, *parts: str) -> Names:
    return tuple(f"{side}_{part}" for part in parts)


_ARM, _LEG, _FOOT = ("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle"), ("big_toe", "small_toe", "heel")
_EYE = ("eye_inner", "eye", "eye_outer")
_LEGS, _ARMS = _sided("right", *_LEG) + _sided("left", *_LEG), _sided("left", *_ARM) + _sided("right", *_ARM)
_FEET = _sided("left", *_FOOT) + _sided("right", *_FOOT)
_COCO = ("nose", *_pairs("eye", "ear", *_ARM, *_LEG))

LIMBS = _pairs(*_ARM, *_LEG)
LAYOUTS: dict[str, Names] = {
    "h36m17": ("pelvis", *_LEGS, "spine", "neck", "head", "head_top", *_ARMS),
    "coco17": _COCO,
    "halpe26": (*_COCO, "head_top", "neck", "pelvis", *_pairs(*_FOOT)),
    "body25": (
        *("nose", "mid_shoulder", *_sided("right", *_ARM), *_sided("left", *_ARM), "pelvis", *_LEGS),
        *("right_eye", "left_eye", "right_ear", "left_ear", *_FEET),
    ),
    "body25b": (*_COCO, "upper_neck", "head_top", *_FEET),
    "mediapipe33": (
        *("nose", *_sided("left", *_EYE), *_sided("right", *_EYE)),
        *_pairs("ear", "mouth", *_ARM, "pinky", "index", "thumb", *_LEG, "heel", "foot_index"),
    ),
    "abstract14": ("pelvis", *_LEGS, "neck", *_ARMS),
}
COCO18 = tuple(name for name in LAYOUTS["body25"] if name not in ("pelvis", *_FEET))  # OpenPose's older model.

# The simulator moves these joints, and places every other landmark from them. A toe is the ball of the foot.
BODY = (*LAYOUTS["h36m17"], "left_toe", "right_toe")
JOINT_NAMES = tuple(dict.fromkeys(BODY + sum(LAYOUTS.values(), ())))

_CHAINS = [
    ("pelvis", "spine", "neck", "head", "head_top"),
    *(("pelvis", *_sided(side, *_LEG, "toe")) for side in ("left", "right")),
    *(("neck", *_sided(side, *_ARM)) for side in ("left", "right")),
]
PARENT = {child: parent for chain in _CHAINS for parent, child in zip(chain, chain[1:])}
PARENTS = np.array([BODY.index(PARENT.get(name, name)) for name in BODY])  # Each comes before its children.


def joint_names(layout: str | Iterable[str]) -> Names:
    """The names in a layout, which is one of `LAYOUTS` or a list of names."""
    if isinstance(layout, str) or not isinstance(layout, Iterable):
        return LAYOUTS[one_of("layout", layout.lower() if isinstance(layout, str) else layout, LAYOUTS, "list names")]
    return distinct([one_of("joint", plain_name(name), JOINT_NAMES) for name in layout])


def plain_name(name: str) -> str:
    """`Left Wrist`, `LWrist`, `wrist.L` and `rig:left-wrist` as `left_wrist`. An unknown name is only made plain."""
    words = re.findall(r"[^\W_]+", str(name).rpartition(":")[2].lower())
    return _SPELLINGS.get("".join(words), "_".join(words) or "unnamed")


def spellings(side: str, part: str) -> list[str]:
    """The ways to write one side's part, in lower case and without separators."""
    return [side + part, side[0] + part, part + side, part + side[0]]


_SPELLINGS = {"midhip": "pelvis", "hipcenter": "pelvis", "hipcentre": "pelvis", "tophead": "head_top"}
for _name in JOINT_NAMES:
    _side, *_part = _name.split("_")
    _ways = spellings(_side, "".join(_part)) if _side in ("left", "right") else [_name.replace("_", "")]
    _SPELLINGS |= dict.fromkeys(_ways, _name)


def distinct(names: Sequence[str]) -> Names:
    if not names:
        raise InputError("the list of joint names is empty; name at least one")
    if len(set(names)) < len(names):
        twice = next(name for i, name in enumerate(names) if name in names[:i])
        raise InputError(f"the joint {twice!r} is named twice; each name must be different")
    return tuple(names)


def indices(names: Sequence[str], wanted: Iterable[str]) -> np.ndarray:
    """Where each wanted joint stands in `names`."""
    return np.array([list(names).index(one_of("joint", name, names)) for name in wanted], np.int64)


def select_joints(values: np.ndarray, names: Sequence[str], wanted: Sequence[str]) -> np.ndarray:
    """[T, V, J, ...] for other names, with zeros for those that `names` lacks."""
    chosen = values[:, :, [names.index(name) if name in names else 0 for name in wanted]]
    chosen[:, :, [name not in names for name in wanted]] = 0
    return chosen


def mirror_indices(names: Sequence[str]) -> np.ndarray:
    """For each joint, its twin on the other side; itself where `names` has none."""
    twins = [re.sub("^(left|right)", lambda side: "right" if side[0] == "left" else "left", name) for name in names]
    return indices(names, [twin if twin in names else name for name, twin in zip(names, twins)])


def limbs_from_hips(joints: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """The 12 limb joints of [..., J, 3], relative to the midpoint of the hips."""
    hips = joints[..., indices(names, _pairs("hip")), :].mean(-2, keepdims=True)
    return joints[..., indices(names, LIMBS), :] - hips
