"""Rooms: a user's own floor plan, and presets that are furnished anew around each scene."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from camenv.errors import InputError, number, one_of, whole_number
from camenv.geometry.vectors import turn
from camenv.kernels import kernel

MAX_OBSTACLES, MAX_EDGES, MAX_PEOPLE = 256, 8192, 16
ELBOW_ROOM = 0.4  # Metres between the pelvis and anything solid.
_SQUARE = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])
Packed = tuple[np.ndarray, np.ndarray]  # `solids` and `edges`, as `obstacles` describes them.


class Furnisher(ABC):
    solid_count, edge_count, people = 0, 0, 0
    home = np.zeros(2)  # The spot about which the subject moves.

    @abstractmethod
    def furnish(self, rng: np.random.Generator, paths: np.ndarray) -> Packed:
        """A room around the pelvis' paths [N, 2]."""

    def admit(self, rng: np.random.Generator, body: np.ndarray) -> int:
        """Move a clip [N, J, 3], in place, to where it has room; and return for how many frames it has."""
        return len(body)


class Empty(Furnisher):
    def furnish(self, rng: np.random.Generator, paths: np.ndarray) -> Packed:
        return np.zeros((0, 6)), np.zeros((0, 4))


class Preset(Furnisher):
    """Four walls, 4.5 to 6 m beyond the subject's path, and boxes of some `widths` and `heights` that keep off it."""

    def __init__(self, boxes: int, widths: tuple[float, float], heights: tuple[float, float], people: int = 0) -> None:
        self.solid_count, self.edge_count, self.people = boxes + 1, 4 * boxes + 4, people
        self.widths, self.heights = widths, heights

    def furnish(self, rng: np.random.Generator, paths: np.ndarray) -> Packed:
        tries, solids, edges = 4 * self.solid_count, np.zeros((self.solid_count, 6)), np.zeros((self.edge_count, 4))
        boxes = rng.uniform(*self.widths, (tries, 2)) / 2, rng.uniform(-1, 1, (tries, 2)), rng.uniform(0, np.pi, tries)
        walls, heights = rng.uniform(4.5, 6, 2), rng.uniform(*self.heights, self.solid_count)
        _lay_out(paths[:: len(paths) // 200 + 1].astype(float), *boxes, walls, heights, solids, edges)
        return solids, edges


@kernel
def _lay_out(
    paths: np.ndarray,
    halves: np.ndarray,
    spots: np.ndarray,  # From −1 to 1 across the floor.
    turns: np.ndarray,
    walls: np.ndarray,
    heights: np.ndarray,
    solids: np.ndarray,
    edges: np.ndarray,
) -> None:
    """The walls, and then the first boxes that leave the paths free."""
    left, right, near, far = paths[:, 0].min(), paths[:, 0].max(), paths[:, 1].min(), paths[:, 1].max()
    middle, half, count = ((left + right) / 2, (near + far) / 2), ((right - left) / 2, (far - near) / 2), 1
    _write_rectangle(0, middle, (half[0] + walls[0], half[1] + walls[1]), 0.0, 3.2, solids, edges)
    for i in range(len(spots)):
        x, y, gap = middle[0] + (half[0] + 3.8) * spots[i, 0], middle[1] + (half[1] + 3.8) * spots[i, 1], 1e9
        for step in range(len(paths)):
            gap = min(gap, math.hypot(x - paths[step, 0], y - paths[step, 1]))
        if gap - math.hypot(halves[i, 0], halves[i, 1]) > 1.5 * ELBOW_ROOM and count < len(solids):
            _write_rectangle(count, (x, y), (halves[i, 0], halves[i, 1]), turns[i], heights[count - 1], solids, edges)
            count += 1


@kernel
def _write_rectangle(
    k: int, centre: tuple, half: tuple, angle: float, height: float, solids: np.ndarray, edges: np.ndarray
) -> None:
    for i in range(4):
        x, y, _ = turn((_SQUARE[i, 0] * half[0], _SQUARE[i, 1] * half[1], 0.0), math.cos(angle), math.sin(angle))
        edges[4 * k + i, 0] = edges[4 * k + (i + 3) % 4, 2] = centre[0] + x
        edges[4 * k + i, 1] = edges[4 * k + (i + 3) % 4, 3] = centre[1] + y
    for column, value in enumerate((4.0 * k, 4.0 * k + 4, centre[0], centre[1], math.hypot(half[0], half[1]), height)):
        solids[k, column] = value


class Room(Furnisher):
    """A floor plan and `obstacles`, each a shapely polygon and its height, in metres; and other `people` who move.

    Each clip is turned and moved to where it fits, as near to the origin as it can. Where it fits nowhere, its episode
    ends before the subject would walk into something.
    """

    def __init__(self, floor: Any, obstacles: Sequence[tuple[Any, float]] = (), ceiling: float = 3, people: int = 0):
        import shapely  # Only these rooms need it.

        self.people = whole_number("people", people, 0, MAX_PEOPLE)
        whole_number("the number of obstacles", len(obstacles), 0, MAX_OBSTACLES)
        if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in obstacles):
            raise InputError("obstacles must be a list of (shapely polygon, height in metres)")
        solids, edges = [], np.zeros((0, 4))
        for k, (shape, height) in enumerate([(floor, number("ceiling", ceiling, 2, 100)), *obstacles]):
            name = f"obstacle {k - 1}" if k else "the floor plan"
            if (
                not isinstance(shape, shapely.Polygon)
                or shape.is_empty
                or not shape.is_valid
                or np.abs(shape.bounds).max() > 1000
            ):
                raise InputError(f"{name} must be a valid shapely Polygon, in metres, not {shape!r:.80}")
            rings = [shapely.get_coordinates(ring) for ring in shapely.get_rings(shape)]
            first, edges = len(edges), np.vstack([edges, *(np.c_[ring[:-1], ring[1:]] for ring in rings)])
            centre = rings[0].mean(0)
            radius = np.linalg.norm(rings[0] - centre, axis=1).max()
            solids.append([first, len(edges), *centre, radius, number(f"{name}'s height", height, 0.01, 100)])
        self.solid_count, self.edge_count = len(solids), whole_number("the number of edges", len(edges), 3, MAX_EDGES)
        self._packed = np.array(solids), edges
        self._free = floor.difference(shapely.union_all([shape for shape, _ in obstacles])).buffer(-ELBOW_ROOM)
        if self._free.is_empty:
            raise InputError(f"the room has no spot that is {ELBOW_ROOM} m from its walls and obstacles")
        self.home = shapely.get_coordinates(
            shapely.shortest_line(self._free.buffer(-1).union(self._free.point_on_surface()), shapely.Point(0, 0))
        )[0]

    def furnish(self, rng: np.random.Generator, paths: np.ndarray) -> Packed:
        return self._packed

    def admit(self, rng: np.random.Generator, body: np.ndarray) -> int:
        import shapely

        shapely.prepare(self._free)
        path, best = body[:, 0, 0] + 1j * body[:, 0, 1], (-1, 1, 0j)
        for attempt in range(64):  # The last starts on the free spot itself.
            spin = np.exp(1j * attempt * rng.uniform(0, 2 * np.pi))
            shift = complex(*self.home) + (
                0.08 * attempt * complex(*rng.standard_normal(2)) if attempt < 63 else -spin * path[0]
            )
            moved = spin * path + shift
            free = np.append(shapely.intersects_xy(self._free, moved.real, moved.imag), False).argmin()
            if (best := max(best, (int(free), spin, shift), key=lambda x: x[0]))[0] == len(path):
                break
        moved = best[1] * (body[..., 0] + 1j * body[..., 1]) + best[2]
        body[..., 0], body[..., 1] = moved.real, moved.imag
        return max(best[0], 1)


ROOMS = {
    "empty": Empty(),
    "pillars": Preset(14, (0.45, 0.8), (3.2, 3.2)),
    "furnished": Preset(12, (0.5, 1.8), (0.4, 2.0)),
    "crowd": Preset(0, (1, 1), (1, 1), people=6),
}


def find_room(room: str | Furnisher) -> Furnisher:
    return room if isinstance(room, Furnisher) else ROOMS[one_of("room", room, ROOMS, "give a camenv.Room")]


def spread_people(rng: np.random.Generator, room: Furnisher, body: np.ndarray, others: np.ndarray) -> None:
    """Move other people [N, P, J, 3], in place, to 1 to 3 m from the subject, on paths that meet nobody if they can."""
    paths = [body[:, 0, :2]]
    for person in others.swapaxes(0, 1):
        angles, reach, best = rng.uniform(0, 2 * np.pi, 8), rng.uniform(1, 3, (8, 1)), (-np.inf, person)
        for shift in paths[0].mean(0) + reach * np.c_[np.cos(angles), np.sin(angles)]:
            moved = person + np.r_[shift - (room.home), 0].astype(np.float32)
            frames = room.admit(rng, moved)
            moved[frames:] = moved[frames - 1]  # They stop short of whatever is in their way.
            best = max(best, (np.linalg.norm(moved[:, 0, :2] - paths, axis=-1).min(), moved), key=lambda x: x[0])
            if best[0] > 2 * ELBOW_ROOM:
                break
        person[:] = best[1]
        paths.append(person[:, 0, :2])
