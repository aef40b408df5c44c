"""The body as boxes (abstract-image paper, §3.2): a torso and eight limb segments, and a head that only hides."""

import numpy as np

from camenv.body.landmarks import relative_size
from camenv.body.skeleton import BODY, indices
from camenv.geometry.vectors import Axes, Vector, add, axes_along, between, length, point, put, scale, sub
from camenv.kernels import inline, kernel

# Each limb's end joints, and half its thickness in metres on an average adult.
LIMB_PARTS = {
    "left_upper_arm": ("left_shoulder", "left_elbow", 0.045),
    "left_forearm": ("left_elbow", "left_wrist", 0.038),
    "right_upper_arm": ("right_shoulder", "right_elbow", 0.045),
    "right_forearm": ("right_elbow", "right_wrist", 0.038),
    "left_thigh": ("left_hip", "left_knee", 0.06),
    "left_shin": ("left_knee", "left_ankle", 0.048),
    "right_thigh": ("right_hip", "right_knee", 0.06),
    "right_shin": ("right_knee", "right_ankle", 0.048),
}
PARTS = ("torso", *LIMB_PARTS)
PART_COLOURS = np.array(
    [
        (255, 255, 255),
        *((0, 255, 255), (0, 64, 255), (255, 255, 0), (255, 0, 0)),
        *((128, 0, 255), (0, 255, 0), (255, 128, 0), (255, 0, 192)),
    ],
    np.uint8,
)
PART_COLOURS.flags.writeable = False
TORSO_CORNERS = ("left_shoulder", "right_shoulder", "left_hip", "right_hip")
TORSO_HALF_DEPTH, HEAD_HALF_SIZE = 0.09, 0.09

PART_COUNT, SOLID_COUNT = len(PARTS), len(PARTS) + 1
_ENDS = np.array([indices(BODY, limb[:2]) for limb in LIMB_PARTS.values()])
_HALF_WIDTHS = np.array([limb[2] for limb in LIMB_PARTS.values()])
_CORNERS, _LEG = indices(BODY, TORSO_CORNERS), indices(BODY, ("left_hip", "left_knee", "left_ankle"))
_HEAD, _HEAD_TOP = (int(index) for index in indices(BODY, ("head", "head_top")))


@inline
def new_boxes() -> np.ndarray:
    """Room for the boxes. Each one's rows are its three axes, its centre, and its half size along each axis."""
    return np.empty((SOLID_COUNT, 5, 3))


@inline
def read_box(box: np.ndarray) -> tuple[Axes, Vector, Vector]:
    return (point(box, 0), point(box, 1), point(box, 2)), point(box, 3), point(box, 4)


@inline
def write_box(box: np.ndarray, axes: Axes, centre: Vector, half: Vector) -> None:
    put(box, 0, axes[0])
    put(box, 1, axes[1])
    put(box, 2, axes[2])
    put(box, 3, centre)
    put(box, 4, half)


@kernel
def fill_boxes(pose: np.ndarray, boxes: np.ndarray) -> float:
    """Fit the boxes to a pose [len(BODY), 3], and return the body's size beside an average adult's."""
    size = relative_size(pose, _LEG[0], _LEG[1], _LEG[2])
    left_shoulder, right_shoulder = point(pose, _CORNERS[0]), point(pose, _CORNERS[1])
    left_hip, right_hip = point(pose, _CORNERS[2]), point(pose, _CORNERS[3])
    top, bottom = between(left_shoulder, right_shoulder, 0.5), between(left_hip, right_hip, 0.5)
    shoulders, hips = sub(left_shoulder, right_shoulder), sub(left_hip, right_hip)
    torso = axes_along(sub(top, bottom), add(shoulders, hips))
    half = TORSO_HALF_DEPTH * size, (length(shoulders) + length(hips)) / 4, length(sub(top, bottom)) / 2
    write_box(boxes[0], torso, between(top, bottom, 0.5), half)
    for limb in range(len(_ENDS)):
        a, b, width = point(pose, _ENDS[limb, 0]), point(pose, _ENDS[limb, 1]), _HALF_WIDTHS[limb] * size
        half = width, width, length(sub(b, a)) / 2
        write_box(boxes[limb + 1], axes_along(sub(b, a), torso[1]), between(a, b, 0.5), half)
    head, top = point(pose, _HEAD), point(pose, _HEAD_TOP)
    half = scale((1.0, 1.0, 1.0), HEAD_HALF_SIZE * size)
    write_box(boxes[PART_COUNT], axes_along(sub(top, head), shoulders), head, half)
    return size
