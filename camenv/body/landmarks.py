"""Landmarks that motion capture lacks, placed rigidly on the body part that carries them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from camenv.body.skeleton import BODY, Names, indices
from camenv.geometry.vectors import Vector, add, axes_along, between, length, out_of, point, put, scale, sub
from camenv.kernels import inline, kernel

LEG = 0.83  # Thigh plus shin of the average adult, to whom all sizes in metres refer.
STATURE = 1.70  # That adult's height.
ANKLE_HEIGHT = 0.047  # Standing, as a share of a person's height.


class Site(NamedTuple):
    """An offset from `origin`, in axes with z along one pair of points and y near another.

    A point is a joint, or the midpoint of both sides' if no side is named.
    """

    origin: str
    offset: Vector = (0.0, 0.0, 0.0)
    z: tuple[str, str] = ("hip", "shoulder")
    y: tuple[str, str] = ("right_shoulder", "left_shoulder")


def _side_sites(side: str, left: float) -> dict[str, Site]:
    def face(forward: float, outward: float, up: float) -> Site:
        return Site("head", (forward, left * outward, up), ("head", "head_top"))

    def hand(thumbward: float, along: float) -> Site:
        return Site(f"{side}_wrist", (-thumbward, 0.0, along), (f"{side}_elbow", f"{side}_wrist"))

    def foot(joint: str, outward: float, up: float, along: float) -> Site:
        ankle = f"{side}_ankle"
        return Site(f"{side}_{joint}", (left * outward, up, along), (ankle, f"{side}_toe"), (ankle, f"{side}_knee"))

    sites = {
        "eye_inner": face(0.085, 0.018, 0.035),
        "eye": face(0.082, 0.032, 0.035),
        "eye_outer": face(0.075, 0.046, 0.035),
        "ear": face(0.0, 0.075, 0.015),
        "mouth": face(0.085, 0.025, -0.035),
        "pinky": hand(-0.03, 0.08),
        "index": hand(0.02, 0.09),
        "thumb": hand(0.04, 0.05),
        "big_toe": foot("toe", -0.02, 0.0, 0.06),
        "small_toe": foot("toe", 0.04, -0.01, 0.03),
        "foot_index": foot("toe", 0.0, 0.0, 0.06),
        "heel": foot("ankle", 0.0, -0.065, -0.03),
        "toe": Site(f"{side}_ankle", (-0.11, 0.0, 0.04), (f"{side}_knee", f"{side}_ankle"), ("right_hip", "left_hip")),
    }
    return {f"{side}_{part}": site for part, site in sites.items()}


# Those of `BODY`'s joints that stand here depend on the 12 limb joints alone.
SITES = {
    "pelvis": Site("hip"),
    "mid_shoulder": Site("shoulder"),
    "spine": Site("shoulder", (-0.015, 0.0, -0.18)),
    "neck": Site("shoulder", (0.0, 0.0, -0.06)),
    "head": Site("shoulder", (0.005, 0.0, 0.125)),
    "head_top": Site("shoulder", (0.02, 0.0, 0.22)),
    "upper_neck": Site("head", (0.0, 0.0, -0.05), ("neck", "head")),
    "nose": Site("head", (0.105, 0.0, 0.0), ("head", "head_top")),
    **_side_sites("left", 1.0),
    **_side_sites("right", -1.0),
}


def place(joints: np.ndarray, names: Sequence[str], wanted: Sequence[str]) -> np.ndarray:
    """Joints [..., J, 3] as the `wanted` landmarks, in float32. `names` must include the 12 limb joints."""
    names, wanted = tuple(names), tuple(wanted)
    if wanted != BODY and not set(BODY) <= set(names) and not set(wanted) <= set(names):
        extra = tuple(name for name in BODY if name not in names)
        joints = np.concatenate([joints, place(joints, names, BODY)[..., indices(BODY, extra), :]], -2)
        names += extra
    placed = np.empty((*joints.shape[:-2], len(wanted), 3), np.float32)
    poses = np.ascontiguousarray(joints, np.float32).reshape(-1, len(names), 3)
    _place(poses, *_tables(names, wanted), placed.reshape(-1, len(wanted), 3))
    return placed


@lru_cache(64)
def _tables(names: Names, wanted: Names) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    def pair(name: str) -> np.ndarray:
        return indices(names, (name, name) if name in names else (f"left_{name}", f"right_{name}"))

    sites = [Site(name, z=(name, name), y=(name, name)) if name in names else SITES[name] for name in wanted]
    points = np.array([[pair(name) for name in (site.origin, *site.z, *site.y)] for site in sites])
    return points, np.array([site.offset for site in sites]), indices(names, ("left_hip", "left_knee", "left_ankle"))


@inline
def relative_size(pose: np.ndarray, hip: int, knee: int, ankle: int) -> float:
    """How large a body is beside the average adult's."""
    middle = point(pose, knee)
    return (length(sub(point(pose, hip), middle)) + length(sub(point(pose, ankle), middle))) / LEG


@inline
def _midpoint(pose: np.ndarray, pairs: np.ndarray, i: int) -> Vector:
    return between(point(pose, pairs[i, 0]), point(pose, pairs[i, 1]), 0.5)


@kernel
def _place(poses: np.ndarray, points: np.ndarray, offsets: np.ndarray, leg: np.ndarray, placed: np.ndarray) -> None:
    for t in range(len(poses)):
        pose = poses[t]
        for j in range(len(points)):
            pairs, offset = points[j], point(offsets, j)
            at = _midpoint(pose, pairs, 0)
            if offset != (0.0, 0.0, 0.0):
                z = sub(_midpoint(pose, pairs, 2), _midpoint(pose, pairs, 1))
                y = sub(_midpoint(pose, pairs, 4), _midpoint(pose, pairs, 3))
                at = add(at, out_of(axes_along(z, y), scale(offset, relative_size(pose, leg[0], leg[1], leg[2]))))
            put(placed[t], j, at)
