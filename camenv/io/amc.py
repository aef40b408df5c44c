"""Acclaim's pair of files: a skeleton (ASF) and its motion (AMC), as CMU and HDM05 publish them."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from camenv.body.clips import Clip
from camenv.errors import InputError
from camenv.io.mocap import INCH, to_clip
from camenv.io.reading import read_text, reading

FPS = 120  # AMC states no rate. This is CMU's and HDM05's, but for the CMU subjects below.
CMU_AT_60 = {33, 34, 42, 60, 61, 62, 74, 75, 77, 79, 80, 84, 87, 88, 89, 106, 107, 139, 141, 143}
# A bone's name means its far end.
_TRUNK = {"spine": "upperback", "neck": "thorax", "head": "upperneck", "head_top": "head"}
_SIDED = {"hip": "hipjoint", "knee": "femur", "ankle": "tibia", "toe": "foot"}
_SIDED |= {"shoulder": "clavicle", "elbow": "humerus", "wrist": "radius"}
_BONES = _TRUNK | {f"{side}_{joint}": side[0] + bone for side in ("left", "right") for joint, bone in _SIDED.items()}


@dataclass(frozen=True)
class _Bone:
    parent: str
    span: np.ndarray
    axes: np.ndarray  # In which its angles are given.
    order: str
    freedoms: list[str]


def read_amc(path: Path) -> Clip:
    """The skeleton is the .asf beside it whose name starts the motion's, or the only one there."""
    with reading(_skeleton_of(path), "ASF", 2**22) as skeleton:
        bones, unit = _read_asf(skeleton)
    with reading(path, "AMC"):
        text = read_text(path).lower()
        values, frames = _read_frames(text, bones, skeleton)
        at, turns = {"": np.zeros((frames, 3))}, {"": np.eye(3)}
        for name, bone in bones.items():
            given = np.zeros((frames, 6))
            for column, freedom in enumerate(bone.freedoms):
                if freedom != "l":
                    given[:, ["rx", "ry", "rz", "tx", "ty", "tz"].index(freedom)] = values[name][:, column]
            turn = _turn(given[:, :3], bone.order, degrees=":radians" not in text)
            turns[name] = turns[bone.parent] @ bone.axes @ turn @ bone.axes.T
            at[name] = at[bone.parent] + given[:, 3:] + turns[name] @ bone.span
        cmu = re.fullmatch(r"(?:cmu_)?(\d+)_\d+", path.stem.lower())
        fps = 60 if cmu and int(cmu[1]) in CMU_AT_60 else FPS
        return to_clip({joint: at[bone] for joint, bone in _BONES.items() if bone in at}, fps, up=1, unit=unit)


def _skeleton_of(path: Path) -> Path:
    beside = [file for file in path.parent.glob("[!.]*") if file.suffix.lower() == ".asf"]
    fitting = [file for file in beside if re.match(re.escape(file.stem.lower()) + r"(?!\d)", path.stem.lower())]
    if not fitting and len(beside) != 1:
        raise InputError(f"{path}: needs its skeleton; put the .asf beside it, with a name that starts this file's")
    return max(fitting or beside, key=lambda file: len(file.stem))


def _turn(angles: np.ndarray, order: str, degrees: bool) -> np.ndarray:
    return Rotation.from_euler(order, angles[..., ["xyz".index(axis) for axis in order]], degrees).as_matrix()


def _fields(text: str) -> dict[str, list[str]]:
    return {words[0]: words[1:] for words in map(str.split, text.splitlines()) if words}


def _read_asf(path: Path) -> tuple[dict[str, _Bone], float]:
    """The bones, each after its parent, and the unit in metres."""
    _, *pieces = re.split(r"(?m)^[ \t]*:(\w+)", re.sub(r"#.*", "", read_text(path).lower()))
    sections = dict(zip(pieces[::2], pieces[1::2]))
    units, root = _fields(sections.get("units", "")), _fields(sections["root"])
    degrees = units.get("angle", ["deg"])[0].startswith("deg")
    axes = _turn(np.array(root.get("orientation", [0, 0, 0]), float), root["axis"][0], degrees)
    bones = {"root": _Bone("", np.zeros(3), axes, root["axis"][0], root["order"])}
    listed = {own["name"][0]: own for own in map(_fields, re.split(r"\bbegin\b", sections["bonedata"])[1:])}
    children, waiting = _fields(sections["hierarchy"]), ["root"]
    while waiting:
        for name in children.pop(parent := waiting.pop(), []):
            own = listed.pop(name)
            axes = _turn(np.array(own["axis"][:3], float), own["axis"][3], degrees)
            span = np.array(own["direction"], float).reshape(3) * float(own["length"][0])
            bones[name] = _Bone(parent, span, axes, own["axis"][3], own.get("dof", []))
            waiting.append(name)
    if missing := [
        bone for joint, bone in _BONES.items() if bone not in bones and "_" in joint and joint != "head_top"
    ]:
        raise InputError(f"it is cut short, or lacks CMU's bone {missing[0]!r}")
    return bones, INCH / float(units.get("length", ["1"])[0])


def _read_frames(text: str, bones: dict[str, _Bone], skeleton: Path) -> tuple[dict[str, np.ndarray], int]:
    rows: dict[str, list[list[str]]] = {name: [] for name, bone in bones.items() if bone.freedoms}
    frames = 0
    for name, *numbers in filter(None, map(str.split, text.splitlines())):
        frames += name.isdigit()
        if name in rows:
            rows[name].append(numbers)
    for name, found in rows.items():
        if not frames or len(found) != frames or {len(row) for row in found} != {len(bones[name].freedoms)}:
            raise InputError(
                f"{name!r} is not whole in all {frames:,} frames; it is cut short, or not for {skeleton.name}"
            )
    return {name: np.array(found, float) for name, found in rows.items()}, frames
