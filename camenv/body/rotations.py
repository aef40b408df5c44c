"""Joint rotations from joint positions, on a skeleton with constant bones that animation tools know."""

from typing import NamedTuple

import numpy as np

from camenv.body.clips import Clip
from camenv.body.landmarks import place
from camenv.body.skeleton import BODY

# At rest the person stands in a T-pose and faces −y, as in Blender; so their left is +x.
_LEFT, _BACK, _UP = np.eye(3)
_STRAIGHT = 0.25  # The sine of the bend below which a knee or elbow shows little of its limb's twist.


class Bone(NamedTuple):
    """A node that sits at the joint `at`. Where several bones leave one joint, each has a node of its own there."""

    name: str
    parent: str
    at: str
    rest: np.ndarray = np.zeros(3)  # The direction from its parent, at rest.

    @property
    def is_end(self) -> bool:
        return self.name.endswith("End")


def _limbs(side: str, outward: np.ndarray) -> tuple[list[Bone], list[Bone]]:
    def chain(parent: str, start: str, *links: tuple[str, str, np.ndarray]) -> list[Bone]:
        bones = [Bone(f"{side.title()}{links[0][0]}", parent, start)]
        for name, at, rest in links[1:]:
            bones.append(Bone(f"{side.title()}{name}", bones[-1].name, f"{side}_{at}", rest))
        return bones

    foot = -0.94 * _BACK - 0.34 * _UP
    arm = ("Shoulder", "", _UP), ("Arm", "shoulder", outward), ("ForeArm", "elbow", outward), ("Hand", "wrist", outward)
    leg = ("Pelvis", "", _UP), ("UpLeg", "hip", outward), ("Leg", "knee", -_UP), ("Foot", "ankle", -_UP)
    return (
        chain("Spine1", "neck", *arm, ("HandEnd", "wrist", outward)),
        chain("Hips", "pelvis", *leg, ("ToeBase", "toe", foot), ("ToeEnd", "toe", -_BACK)),
    )


(_LEFT_ARM, _LEFT_LEG), (_RIGHT_ARM, _RIGHT_LEG) = _limbs("left", _LEFT), _limbs("right", -_LEFT)
RIG = (  # Depth first.
    Bone("Hips", "", "pelvis"),
    Bone("Spine", "Hips", "pelvis"),
    Bone("Spine1", "Spine", "spine", _UP),
    Bone("Neck", "Spine1", "neck", _UP),
    Bone("Head", "Neck", "head", _UP),
    Bone("HeadEnd", "Head", "head_top", _UP),
    *(bone._replace(rest=_UP) if bone.at == "neck" else bone for bone in _LEFT_ARM + _RIGHT_ARM),
    *_LEFT_LEG,
    *_RIGHT_LEG,
)


def solve_rotations(clip: Clip) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
    """The root's path [T, 3], each node's offset at rest [len(RIG), 3], and its rotation in its parent [T, 3, 3].

    Each bone aims from where its parents have put it, so a length that varies does not add up along a limb.
    """
    joint = dict(zip(BODY, _body(clip).swapaxes(0, 1)))
    starts = {bone.name: bone.at for bone in RIG}
    offsets = {bone.name: np.zeros(3) for bone in RIG}
    for bone in RIG[1:]:
        length = np.median(np.linalg.norm(joint[bone.at] - joint[starts[bone.parent]], axis=1))
        offsets[bone.name] = _unit(bone.rest) * (length or 0.06 * bone.is_end)
    hips, shoulders = (joint[f"left_{part}"] - joint[f"right_{part}"] for part in ("hip", "shoulder"))
    lefts = {"Spine": _unit(hips) + _unit(shoulders), "Spine1": shoulders}
    if {"left_ear", "right_ear"} <= set(clip.names):
        lefts["Head"] = np.subtract(*(clip.joints[:, clip.names.index(f"{side}_ear")] for side in ("left", "right")))
    world = {"Hips": _frame(hips, joint["spine"] - joint["pelvis"]) @ _frame(_LEFT, _UP).T}
    at, local = {"Hips": joint["pelvis"]}, dict(world)
    for bone, child in zip(RIG[1:], RIG[2:]):
        if bone.is_end:
            continue
        above = turn = world[bone.parent]
        at[bone.name] = at[bone.parent] + above @ offsets[bone.name]
        if child.at != bone.at:
            aim = joint[child.at] - at[bone.name]
            turn = _swing(above @ _unit(child.rest), _unit(aim)) @ above
            if bone.name in lefts:
                turn = _frame(aim, lefts[bone.name] + 1e-3 * turn @ _LEFT) @ _frame(_UP, _LEFT).T
            elif hinge := _HINGES.get(child.at):
                bend = np.cross(_unit(aim), _unit(joint[hinge[0]] - joint[child.at]))
                sine, usual = np.linalg.norm(bend, axis=1, keepdims=True), turn @ hinge[1]
                turn = _frame(aim, bend * sine**2 / _STRAIGHT**3 + usual) @ _frame(child.rest, hinge[1]).T
        world[bone.name], local[bone.name] = turn, above.mT @ turn
    return joint["pelvis"], np.array(list(offsets.values())), local


# For each hinge, the joint beyond it, and the axis about which it bends at rest.
_HINGES = {
    **{f"{side}_knee": (f"{side}_ankle", _LEFT) for side in ("left", "right")},
    **{f"{side}_elbow": (f"{side}_wrist", axis) for side, axis in (("left", -_UP), ("right", _UP))},
}


def _body(clip: Clip) -> np.ndarray:
    """[T, len(BODY), 3]. Feet point at the toes that the clip has."""
    clip.check_body()
    body = place(clip.joints, clip.names, BODY).astype(float)
    for side in ("left", "right"):
        tips = [
            i for i, name in enumerate(clip.names) if name.startswith(side) and name.endswith(("toe", "foot_index"))
        ]
        if tips and f"{side}_toe" not in clip.names:
            body[:, BODY.index(f"{side}_toe")] = clip.joints[:, tips].mean(1)
    return body


def _unit(x: np.ndarray) -> np.ndarray:
    return x / np.linalg.norm(x, axis=-1, keepdims=True).clip(1e-12)


def _frame(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Rotations [..., 3, 3] whose first column lies along `first`, and whose second is nearest to `second`."""
    x = _unit(first)
    z = _unit(np.cross(x, second))
    return np.stack([x, np.cross(z, x), z], -1)


def _swing(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The least rotations from unit vectors [T, 3] onto others, as two reflections."""
    middle = _unit(start + end + 1e-7 * np.cross(start, [0.36, 0.48, 0.8]))
    first, second = (np.eye(3) - 2 * x[:, :, None] * x[:, None] for x in (start, middle))
    return second @ first
