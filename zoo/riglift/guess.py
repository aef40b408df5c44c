"""A first guess at the joints in the world, frame by frame, that a view on somebody else cannot spoil."""

import numpy as np

from camenv.geometry.vectors import Vector, add, cross, dot, out_of, point, put, scale, sub
from camenv.kernels import inline, kernel

_REACH = 0.15  # A ray that passes this many metres from its joint counts a quarter.


@kernel
def guess_joints(
    poses: np.ndarray,  # [T, V, J, 3], from the pelvis, in each camera's axes
    R: np.ndarray,  # [T or 1, V, 3, 3]
    centres: np.ndarray,  # [T or 1, V, 3]
    rays: np.ndarray,  # [T, V, J, 3]
    confidence: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pose from the pelvis [T, J, 3], the pelvis [T, 3], and whether any view placed it [T].

    Each view, and some pairs of views, propose a place for the pose. The one that explains most rays wins, and
    the views count for the pose as far as they agree with it.
    """
    frames, views, count = confidence.shape
    merged, pelvis, found = (
        np.empty((frames, count, 3), np.float32),
        np.zeros((frames, 3), np.float32),
        np.zeros(frames, np.bool_),
    )
    systems, agreement = np.empty((views, 4, 3)), np.empty(views)
    for t in range(frames):
        own, eyes, pose, ray, score = R[t % len(R)], centres[t % len(centres)], merged[t], rays[t], confidence[t]
        for v in range(views):
            agreement[v] = np.count_nonzero(score[v]) + 1e-6
        _merge(poses[t], own, agreement, pose)
        _gather(pose, (0.0, 0.0, 0.0), 1e9, eyes, ray, score, systems, agreement)
        best, place = 0.0, (0.0, 0.0, 0.0)
        for a in range(min(views, 8)):
            for b in range(a, min(views, 8)):
                proposal, solved = _solve(systems, (a + t) % views, (b + t) % views)
                explained = _explained(pose, proposal, eyes, ray, score) if solved else 0.0
                if explained > best:
                    best, place, found[t] = explained, proposal, True
        for _ in range(2 * found[t]):
            _gather(pose, place, _REACH, eyes, ray, score, systems, agreement)
            _merge(poses[t], own, agreement, pose)
            for v in range(1, views):
                systems[0] += systems[v]
            proposal, solved = _solve(systems, 0, 0)
            place = proposal if solved else place
        put(pelvis, t, place)
    return merged, pelvis, found


@inline
def _merge(poses: np.ndarray, R: np.ndarray, weights: np.ndarray, pose: np.ndarray) -> None:
    share = 1 / weights.sum()
    for j in range(len(pose)):
        total = (0.0, 0.0, 0.0)
        for v in range(len(weights)):
            axes = point(R[v], 0), point(R[v], 1), point(R[v], 2)
            total = add(total, scale(out_of(axes, point(poses[v], j)), weights[v] * share))
        put(pose, j, total)


@inline
def _fit(offset: Vector, ray: Vector, reach: float) -> float:
    """How well a ray explains a joint at `offset` from its camera, from 0 to 1."""
    along = max(dot(offset, ray), 0.0)
    return 1 / (1 + (dot(offset, offset) - along * along) / (reach * reach)) ** 2


@inline
def _explained(pose: np.ndarray, place: Vector, eyes: np.ndarray, rays: np.ndarray, confidence: np.ndarray) -> float:
    total = 0.0
    for v in range(len(eyes)):
        start = sub(place, point(eyes, v))
        for j in range(len(pose)):
            total += (confidence[v, j] > 0) * _fit(add(start, point(pose, j)), point(rays[v], j), _REACH)
    return total


@kernel
def _gather(
    pose: np.ndarray,
    place: Vector,
    reach: float,
    eyes: np.ndarray,
    rays: np.ndarray,
    confidence: np.ndarray,
    systems: np.ndarray,
    agreement: np.ndarray,
) -> None:
    """Each view's normal equations for the pelvis (three rows, then the right side), and its total weight."""
    for v in range(len(eyes)):
        x = y = z = target = (0.0, 0.0, 0.0)
        agreement[v] = 1e-6
        for j in range(len(pose)):
            if confidence[v, j] > 0:
                ray, origin = point(rays[v], j), sub(point(eyes, v), point(pose, j))
                weight = (0.2 + confidence[v, j]) * _fit(sub(place, origin), ray, reach)
                x = add(x, scale(sub((1.0, 0.0, 0.0), scale(ray, ray[0])), weight))
                y = add(y, scale(sub((0.0, 1.0, 0.0), scale(ray, ray[1])), weight))
                z = add(z, scale(sub((0.0, 0.0, 1.0), scale(ray, ray[2])), weight))
                target = add(target, scale(sub(origin, scale(ray, dot(ray, origin))), weight))
                agreement[v] += weight
        for row, values in enumerate((x, y, z, target)):
            put(systems[v], row, values)


@inline
def _solve(systems: np.ndarray, a: int, b: int) -> tuple[Vector, bool]:
    first, second = systems[a], systems[b]
    x, y = add(point(first, 0), point(second, 0)), add(point(first, 1), point(second, 1))
    z, target = add(point(first, 2), point(second, 2)), add(point(first, 3), point(second, 3))
    determinant = dot(x, cross(y, z))
    if determinant <= 1e-6 * (x[0] + y[1] + z[2]) ** 3 + 1e-12:
        return (0.0, 0.0, 0.0), False
    adjugate = dot(cross(y, z), target), dot(cross(z, x), target), dot(cross(x, y), target)
    return scale(adjugate, 1 / determinant), True
