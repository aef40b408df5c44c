"""What a perfect detector would know: each joint's pixel, and whether the camera can see it."""

import numpy as np

from camenv.geometry import lens
from camenv.geometry.vectors import Vector, between, into, length, point, sub
from camenv.kernels import inline, kernel
from camenv.render.solids import fill_boxes, new_boxes, read_box
from camenv.scene.obstacles import RADIUS, distance_to_line, hits

FLESH = 0.15  # Metres. What lies this close to a joint is the body around it, and does not hide it.
MAX_PIXEL = 1e6  # Bounds the pixels of joints far out of frame or behind a camera.
OUTSIDE, HIDDEN, VISIBLE, BLOCKED = range(4)  # HIDDEN by the subject's own body; BLOCKED by anything else.


@kernel
def look(
    start: int,
    stop: int,
    body: np.ndarray,  # [B, N, len(BODY), 3]
    joints: np.ndarray,  # [B, N, J, 3]
    rows: np.ndarray,  # [B, V, lens.ROW]
    now: np.ndarray,  # [B]
    keypoints: np.ndarray,  # out [B, T, V, J, 2], for frames `now` onwards
    sight: np.ndarray,  # out [B, T, V, J]: OUTSIDE, HIDDEN or VISIBLE
) -> None:
    _, frames, views, count = sight.shape
    boxes, (lines, blocked) = new_boxes(), _new_lines(views * count)
    for b in range(start, stop):
        for t in range(frames):
            flesh, pose = FLESH * fill_boxes(body[b, now[b] + t], boxes), joints[b, now[b] + t]
            for v in range(views):
                camera = lens.read_camera(rows[b, v])
                eye = lens.centre(camera)
                for j in range(count):
                    joint = point(pose, j)
                    x, y, _, sight[b, t, v, j] = lens.project(camera, joint)
                    keypoints[b, t, v, j, 0] = max(-MAX_PIXEL, min(MAX_PIXEL, x))
                    keypoints[b, t, v, j, 1] = max(-MAX_PIXEL, min(MAX_PIXEL, y))
                    skin = between(joint, eye, min(1.0, flesh / max(length(sub(eye, joint)), 1e-9)))
                    _write_line(lines, v * count + j, skin, eye)
            cross_boxes(lines, boxes, blocked)
            for v in range(views):
                for j in range(count):
                    sight[b, t, v, j] *= VISIBLE - blocked[v * count + j]


@kernel
def block(
    start: int,
    stop: int,
    joints: np.ndarray,
    others: np.ndarray,
    solids: np.ndarray,
    edges: np.ndarray,
    rows: np.ndarray,
    now: np.ndarray,
    sight: np.ndarray,
) -> None:
    """Mark the joints in frame that a wall, an obstacle or another person stands in front of."""
    _, frames, views, count = sight.shape
    boxes, (lines, blocked) = new_boxes(), _new_lines(views * count)
    for b in range(start, stop):
        for t in range(frames):
            pose, spread = joints[b, now[b] + t], 0.0
            for j in range(count):
                spread = max(spread, length(sub(point(pose, j), point(pose, 0))))
            for v in range(views):
                eye = lens.centre(lens.read_camera(rows[b, v]))
                for k in range(solids.shape[1]):
                    if k == 0 or distance_to_line(solids[b], k, eye, point(pose, 0)) < solids[b, k, RADIUS] + spread:
                        for j in range(count):
                            if sight[b, t, v, j] % BLOCKED and hits(solids[b], edges[b], k, eye, point(pose, j)):
                                sight[b, t, v, j] = BLOCKED
                for j in range(count * (others.shape[2] > 0)):
                    _write_line(lines, v * count + j, point(pose, j), eye)
            for p in range(others.shape[2]):
                fill_boxes(others[b, now[b] + t, p], boxes)
                cross_boxes(lines, boxes, blocked)
                for v, j in np.ndindex(views, count):
                    if blocked[v * count + j] and sight[b, t, v, j] != OUTSIDE:
                        sight[b, t, v, j] = BLOCKED


@inline
def _new_lines(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Room for `cross_boxes`' segments and its marks, padded to whole vectors."""
    padded = -(-count // 16) * 16
    return np.zeros((6, padded), np.float32), np.empty(padded, np.int32)


@inline
def _write_line(lines: np.ndarray, i: int, a: Vector, b: Vector) -> None:
    for axis, value in enumerate(between(a, b, 0.5) + sub(between(a, b, 0.5), b)):
        lines[axis, i] = value


@inline
def _single(a: Vector) -> Vector:
    return np.float32(a[0]), np.float32(a[1]), np.float32(a[2])  # type: ignore[return-value]


@kernel
def cross_boxes(lines: np.ndarray, boxes: np.ndarray, blocked: np.ndarray) -> None:
    """Mark the segments that pass through any box, whatever the boxes stand for.

    `lines` is [6, N]: each segment's midpoint, then the vector from there to an end. The test is by separating
    axes, which needs no branch or division, so that many segments go through it at once.
    """
    blocked[:] = 0
    for box in range(len(boxes)):
        (x, y, z), centre, half = read_box(boxes[box])
        axes, centre, half = (_single(x), _single(y), _single(z)), _single(centre), _single(half)
        for i in range(len(blocked)):
            m = into(axes, sub((lines[0, i], lines[1, i], lines[2, i]), centre))
            d = into(axes, (lines[3, i], lines[4, i], lines[5, i]))
            dx, dy, dz = abs(d[0]), abs(d[1]), abs(d[2])
            blocked[i] |= (
                (abs(m[0]) <= half[0] + dx)
                & (abs(m[1]) <= half[1] + dy)
                & (abs(m[2]) <= half[2] + dz)
                & (abs(m[1] * d[2] - m[2] * d[1]) <= half[1] * dz + half[2] * dy)
                & (abs(m[2] * d[0] - m[0] * d[2]) <= half[2] * dx + half[0] * dz)
                & (abs(m[0] * d[1] - m[1] * d[0]) <= half[0] * dy + half[1] * dx)
            )
