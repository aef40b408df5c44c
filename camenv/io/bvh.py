"""BVH: a tree of joints with offsets, then each frame's rotations."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from camenv.body.clips import Clip
from camenv.body.rotations import RIG, solve_rotations
from camenv.body.skeleton import BODY, LIMBS
from camenv.errors import InputError
from camenv.io.atomic import atomic_write
from camenv.io.mocap import find_joints, to_clip
from camenv.io.reading import read_text, reading

MAX_JOINTS = 2000
_TO_Y_UP = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])  # Blender's importer undoes exactly this.


@dataclass
class _Joint:
    name: str
    parent: int
    offset: np.ndarray = field(default_factory=lambda: np.zeros(3))
    channels: dict[str, int] = field(default_factory=dict)  # Such as 'xrotation', with its column.


def read_bvh(path: Path) -> Clip:
    with reading(path, "BVH"):
        text = read_text(path)
        parts = re.search(r"(?is)\bMOTION\s+Frames\s*:\s*(\S+)\s+Frame\s+Time\s*:\s*(\S+)", text)
        if not parts or not (start := re.search(r"(?i)\bHIERARCHY\b", text[: parts.start()])):
            raise InputError("it lacks HIERARCHY or MOTION with Frames and Frame Time, so it is cut short or not BVH")
        joints = _hierarchy(text[start.end() : parts.start()])
        values = np.array(text[parts.end() :].replace(",", ".").split(), float)
        frames, width = int(parts[1]), sum(len(joint.channels) for joint in joints)
        if not 0 < frames * width <= len(values) or len(values) % width:
            raise InputError(f"it has {len(values):,} numbers for {frames:,} frames of {width}, so it was cut short")
        _restore_thorax(joints)
        found = find_joints([joint.name for joint in joints], bones=True)
        found = {name: i for name, i in found.items() if name in BODY and name != "spine"}  # A rig's is lower.
        if "neck" in found and joints[found["neck"]].offset.any() and joints[joints[found["neck"]].parent].offset.any():
            found["spine"] = joints[found["neck"]].parent
        if ends := [i for i, joint in enumerate(joints) if joint.parent == found.get("head") and not joint.name]:
            found.setdefault("head_top", ends[0])
        at = _positions(joints, values.reshape(-1, width), list(found.values()))
        posed = _starts_with_rest_pose(np.stack([at[found[name]] for name in LIMBS], 1))
        return to_clip({name: at[i][posed:] for name, i in found.items()}, _rate(parts[2]), up=1)


def _rate(frame_time: str) -> float:
    """0.0333333 means 30 frames a second, and not 30.00003."""
    fps = 1 / float(frame_time.replace(",", "."))
    return round(fps) if abs(fps - round(fps)) < 5e-4 * fps else fps


def _hierarchy(text: str) -> list[_Joint]:
    joints: list[_Joint] = []
    current, column = -1, 0
    for line in re.sub(r"([{}])", r"\n\1\n", text).splitlines():
        word, *rest = line.split() or [""]
        if word.upper() in ("ROOT", "JOINT", "END"):
            joints.append(_Joint("" if word.upper() == "END" else " ".join(rest), current))
            current = len(joints) - 1
        elif word.upper() == "OFFSET":
            joints[current].offset = np.array([x.replace(",", ".") for x in rest], float).reshape(3)
        elif word.upper() == "CHANNELS":
            joints[current].channels = {name.lower(): column + i for i, name in enumerate(rest[1:])}
            column += len(rest) - 1
        elif word == "}":
            current = joints[current].parent
        if len(joints) > MAX_JOINTS:
            raise InputError(f"it has more than {MAX_JOINTS:,} joints")
    return joints


def _restore_thorax(joints: list[_Joint]) -> None:
    """The widespread cgspeed conversion of CMU lost the thorax, which is about as long as the bone below it."""
    by_name = {joint.name.lower(): joint for joint in joints}
    lost = [by_name.get(name) for name in ("neck", "leftshoulder", "rightshoulder")]
    if {"spine1", "lowerback", "lhipjoint"} <= set(by_name) and all(x and not x.offset.any() for x in lost):
        for joint in filter(None, lost):
            joint.offset = by_name["spine1"].offset


def _positions(joints: list[_Joint], values: np.ndarray, wanted: list[int]) -> dict[int, np.ndarray]:
    needed = set(wanted)
    for i in reversed(range(len(joints))):
        needed |= {joints[i].parent} if i in needed else set()
    at, turns = {-1: np.zeros((len(values), 3))}, {-1: np.eye(3)[None]}
    for i in sorted(needed - {-1}):
        joint, local = joints[i], np.tile(joints[i].offset, (len(values), 1))
        for axis, letter in enumerate("xyz"):  # A position channel takes the offset's place.
            if f"{letter}position" in joint.channels:
                local[:, axis] = values[:, joint.channels[f"{letter}position"]]
        at[i], turns[i] = at[joint.parent] + (turns[joint.parent] @ local[..., None])[..., 0], turns[joint.parent]
        if angles := {name[0].upper(): column for name, column in joint.channels.items() if name[1:] == "rotation"}:
            turns[i] = turns[i] @ Rotation.from_euler("".join(angles), values[:, [*angles.values()]], True).as_matrix()
    return at


def _starts_with_rest_pose(limbs: np.ndarray) -> bool:
    """Some converters put a T-pose before the motion, from which the body leaps."""
    steps = np.linalg.norm(np.diff(limbs[:50], axis=0), axis=-1).max(1)
    return len(steps) > 2 and bool(steps[0] > max(4 * steps[1:].max(), 0.1 * np.ptp(limbs[0], axis=0).max()))


def write_bvh(path: str | os.PathLike, clip: Clip) -> None:
    """In metres with y up, from a T-pose that faces +z. Joints have the names that retargeting tools look for."""
    root, offsets, turns = solve_rotations(clip)
    lines, depths = ["HIERARCHY"], []  # type: ignore[var-annotated]
    for bone, offset in zip(RIG, offsets @ _TO_Y_UP.T):
        while depths and depths[-1] != bone.parent:
            depths.pop()
            lines.append("\t" * len(depths) + "}")
        title = "End Site" if bone.is_end else f"{'JOINT' if depths else 'ROOT'} {bone.name}"
        own = [title, "{", "\tOFFSET {:.6f} {:.6f} {:.6f}".format(*offset)]
        if not bone.is_end:
            own.append(
                f"\tCHANNELS {'3' if depths else '6 Xposition Yposition Zposition'} Zrotation Xrotation Yrotation"
            )
        lines += ["\t" * len(depths) + line for line in own]
        depths.append(bone.name)
    lines += ["\t" * depth + "}" for depth in reversed(range(len(depths)))]
    lines += ["MOTION", f"Frames: {len(root)}", f"Frame Time: {1 / clip.fps:.9f}"]
    angles = [_euler(_TO_Y_UP @ turns[bone.name] @ _TO_Y_UP.T) for bone in RIG if not bone.is_end]
    with atomic_write(path) as file:
        np.savetxt(file, np.hstack([root @ _TO_Y_UP.T, *angles]), "%.4f", header="\n".join(lines), comments="")


def _euler(turns: np.ndarray) -> np.ndarray:
    """ZXY degrees without jumps: each frame takes whichever of its two solutions lies nearer to the last frame's."""
    angles = Rotation.from_matrix(turns, assume_valid=True).as_euler("ZXY", degrees=True, suppress_warnings=True)
    twins = angles * [1, -1, 1] + 180
    stay, cross = (np.abs((x[1:] - angles[:-1] + 180) % 360 - 180).sum(1) for x in (angles, twins))
    swapped = np.r_[0, np.cumsum(cross < stay)] % 2
    return np.unwrap(np.where(swapped[:, None], twins, angles), period=360, axis=0)
