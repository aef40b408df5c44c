"""What an action does to the cameras, and where they may be."""

import math

import numpy as np

from camenv.geometry import lens
from camenv.geometry.vectors import Vector, add, length, point, scale, sub
from camenv.kernels import kernel
from camenv.scene.obstacles import HEIGHT, hits, nearest_solid

ORBIT_SPEED, CLIMB_SPEED, RADIAL_SPEED = math.radians(90), math.radians(45), 1.5  # Per second, at full action.
MAX_SPEED = 4.0  # Metres a second, whatever the action.
MAX_ELEVATION, MIN_DISTANCE, MAX_DISTANCE, MIN_HEIGHT = math.radians(80), 1.0, 15.0, 0.1
CLEARANCE, PERSONAL_SPACE = 0.15, 0.8  # Metres from anything solid, and from anybody's pelvis.


@kernel
def steer(
    rows: np.ndarray,
    actions: np.ndarray,
    body: np.ndarray,
    others: np.ndarray,
    solids: np.ndarray,
    edges: np.ndarray,
    now: np.ndarray,
    seconds: float,
) -> None:
    """Move each scene's cameras [B, V, lens.ROW] about the pelvis. In a room, they give way to people who come near."""
    for b, v in np.ndindex(rows.shape[:2]):
        action, pelvis, people = point(actions[b], v), point(body[b, now[b]], 0), others[b, now[b]]
        in_room = solids.shape[1] > 0
        if action == (0.0, 0.0, 0.0) and not in_room:
            continue
        start = lens.centre(lens.read_camera(rows[b, v]))
        end = _limited(start, start if action == (0.0, 0.0, 0.0) else _aimed(start, pelvis, action, seconds), seconds)
        if in_room:
            end = _limited(start, _slid(end, pelvis, people, solids[b], edges[b]), seconds)
            allowed = min(nearest_solid(solids[b], edges[b], start)[0], CLEARANCE / 2)
            stuck = nearest_solid(solids[b], edges[b], end)[0] < allowed or end[2] < min(start[2], MIN_HEIGHT) - 1e-6
            for k in range(solids.shape[1]):
                stuck |= hits(solids[b], edges[b], k, start, end)
            end = start if stuck else end
        if action != (0.0, 0.0, 0.0) or end != start:
            lens.write_pose(rows[b, v], lens.facing(sub(pelvis, end), 0.0), end)


@kernel
def _aimed(start: Vector, pelvis: Vector, action: Vector, seconds: float) -> Vector:
    """A camera that is already past a limit may go no further past it."""
    orbit, climb, retreat = _clip(action[0], -1, 1), _clip(action[1], -1, 1), _clip(action[2], -1, 1)
    x, y, z = sub(start, pelvis)
    was_distance = max(length((x, y, z)), 1e-6)
    was_elevation = math.asin(_clip(z / was_distance, -1, 1))
    distance = _advance(was_distance, retreat * RADIAL_SPEED * seconds, MIN_DISTANCE, MAX_DISTANCE)
    elevation = _advance(was_elevation, climb * CLIMB_SPEED * seconds, -MAX_ELEVATION, MAX_ELEVATION)
    rise = _clip(max(math.sin(elevation), min(MIN_HEIGHT - pelvis[2], z) / distance), -1, 1)
    azimuth, level = math.atan2(y, x) + orbit * ORBIT_SPEED * seconds, math.sqrt(1 - rise * rise)
    return add(pelvis, scale((level * math.cos(azimuth), level * math.sin(azimuth), rise), distance))


@kernel
def _limited(start: Vector, end: Vector, seconds: float) -> Vector:
    far = length(sub(end, start))
    return end if far <= MAX_SPEED * seconds else add(start, scale(sub(end, start), MAX_SPEED * seconds / far))


@kernel
def _slid(at: Vector, pelvis: Vector, people: np.ndarray, solids: np.ndarray, edges: np.ndarray) -> Vector:
    """The nearest place that is clear of people and solids, so that a camera slides along what it meets."""
    for _ in range(3):
        for p in range(len(people) + 1):
            away = sub(at, point(people[p], 0) if p < len(people) else pelvis)
            if length(away) < PERSONAL_SPACE - 1e-6:
                at = add(at, scale(away, PERSONAL_SPACE / max(length(away), 1e-6) - 1))
                at = at[0], at[1], max(at[2], MIN_HEIGHT)
        gap, way = nearest_solid(solids, edges, at)
        if gap >= CLEARANCE - 1e-6:
            break
        at = add(at, scale(way, CLEARANCE - gap))
    return at


@kernel
def bring_inside(rows: np.ndarray, subjects: np.ndarray, solids: np.ndarray, edges: np.ndarray) -> None:
    """Give each camera [S, V, lens.ROW] that a room has no place for the nearest place around the subject [S, 3]."""
    for s, v in np.ndindex(rows.shape[:2]):
        pelvis, start = point(subjects, s), lens.centre(lens.read_camera(rows[s, v]))
        x, y, _ = sub(start, pelvis)
        for attempt in range(400):
            share, turn = 0.93 ** (attempt // 9), 0.15 * ((attempt % 9 + 1) // 2) * (-1) ** attempt
            cos, sin = share * math.cos(turn), share * math.sin(turn)
            height = _clip(start[2], 2 * MIN_HEIGHT, solids[s, 0, HEIGHT] - 2 * CLEARANCE)
            at = pelvis[0] + cos * x - sin * y, pelvis[1] + sin * x + cos * y, height
            if nearest_solid(solids[s], edges[s], at)[0] >= CLEARANCE:
                break
        if attempt or height != start[2]:
            lens.write_pose(rows[s, v], lens.facing(sub(pelvis, at), 0.0), at)


@kernel
def _clip(value: float, low: float, high: float) -> float:
    return max(low, min(high, value))


@kernel
def _advance(value: float, change: float, low: float, high: float) -> float:
    return _clip(value + change, min(low, value), max(high, value))
