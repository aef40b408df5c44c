"""The people in one camera's detections, which carry no identities, each followed through time."""

from dataclasses import dataclass

import numpy as np

from camenv.kernels import kernel

MOST_PEOPLE, MIN_JOINTS = 6, 3
_MEMORY = 1.0  # Seconds for which a person who vanished is still looked for.
_REACH, _SPEED = 0.25, 1.5  # How far a person may jump, in body sizes; and how much further for each second unseen.
_SPAN = 0.3  # Seconds over which movement is measured, so that it outweighs the detector's jitter.
_JITTER = 0.02  # In body sizes. Less than this is not movement.


@dataclass(frozen=True, eq=False)
class Person:
    rows: np.ndarray  # Which sightings are theirs: at most one a frame, in order.
    activity: float  # Roughly, how many times their own size they moved.


def find_people(frames: np.ndarray, people: np.ndarray, fps: float) -> list[Person]:
    """From sightings [N, J, 3] and their frames [N], whoever moves most first.

    Where a person's track breaks, the liveliest other track that fits in the gap is taken to be theirs.
    """
    sizes, enough = body_sizes(people), (people[..., 2] > 0).sum(1) >= min(MIN_JOINTS, people.shape[1])
    owners = np.full(len(frames), -1)
    owners[enough] = _link(frames[enough], people[enough], sizes[enough], fps)
    order = np.argsort(owners, kind="stable")[(~enough).sum() :]
    tracks = [rows for rows in np.split(order, np.flatnonzero(np.diff(owners[order])) + 1) if len(rows)]
    rated = sorted(((_activity(people[rows], sizes[rows], fps), rows) for rows in tracks), key=lambda x: -x[0])
    at = frames - frames[0]
    chosen, busy = np.full((MOST_PEOPLE, at[-1] + 1), -1), np.zeros((MOST_PEOPLE, at[-1] + 1), bool)
    activities = np.zeros(MOST_PEOPLE)
    for activity, rows in rated:
        if (free := busy[:, at[rows]].mean(1) <= 0.1).any():
            person = free.argmax()
            rows = rows[chosen[person, at[rows]] < 0]
            if len(rows):
                chosen[person, at[rows]], busy[person, at[rows[0]] : at[rows[-1]] + 1] = rows, True
                activities[person] += activity
    found = [Person(rows[rows >= 0], activity) for rows, activity in zip(chosen, activities) if (rows >= 0).any()]
    # Whoever is seen only for moments is a false detection.
    return [person for person in found if len(person.rows) >= min(0.1 * len(found[0].rows), 2 * fps)]


def body_sizes(people: np.ndarray) -> np.ndarray:
    """The diagonal of the box around each of [..., J, 3]."""
    seen, points = people[..., 2:] > 0, people[..., :2]
    box = points.max(-2, where=seen, initial=-1e9) - points.min(-2, where=seen, initial=1e9)
    return np.linalg.norm(box.clip(0), axis=-1) + 1


def _activity(poses: np.ndarray, sizes: np.ndarray, fps: float) -> float:
    """Being large and clearly seen counts a little, for when nobody moves."""
    lag, size = max(1, round(_SPAN * fps)), np.quantile(sizes, 0.75)
    weights = np.minimum(poses[lag:, :, 2], poses[:-lag, :, 2]).clip(0, 1)
    moved = (np.linalg.norm(poses[lag:, :, :2] - poses[:-lag, :, :2], axis=-1) - _JITTER * size - 2) / size
    return float(
        (weights * moved.clip(0, 0.5)).mean(1).sum() / lag + 1e-5 * size * (poses[..., 2] > 0).mean(1).sum() / fps
    )


@kernel
def _link(frames: np.ndarray, people: np.ndarray, sizes: np.ndarray, fps: float) -> np.ndarray:
    """Each sighting's track. In each frame, the nearest pairs of track and sighting are joined first."""
    owners, alive, start = np.full(len(frames), -1), np.empty(0, np.int64), 0
    # By a track's first sighting: each joint as it was last seen, so that half a body can still be matched.
    known, known_sizes, last = people.copy(), sizes.copy(), frames.copy()
    while start < len(frames):
        stop = np.searchsorted(frames, frames[start], "right")
        alive = alive[frames[start] - last[alive] <= _MEMORY * fps][-4 * MOST_PEOPLE**2 :]
        costs = np.full((len(alive), stop - start), 1e9)
        for a, i in np.ndindex(costs.shape):
            track, unseen = alive[a], (frames[start] - last[alive[a]]) / fps
            gap = _gap(known[track], people[start + i]) / max(known_sizes[track], sizes[start + i])
            if gap < _REACH + _SPEED * unseen:
                costs[a, i] = gap + 0.2 * unseen
        while costs.size and costs.min() < 1e9:
            a, i = divmod(costs.argmin(), costs.shape[1])
            costs[a], costs[:, i] = 1e9, 1e9
            track = owners[start + i] = alive[a]
            last[track], known_sizes[track] = frames[start], max(0.9 * known_sizes[track], sizes[start + i])
            for j in range(people.shape[1]):
                known[track, j, 2] *= 0.7
                for axis in range(3 * (people[start + i, j, 2] > 0)):
                    known[track, j, axis] = people[start + i, j, axis]
        new = start + np.flatnonzero(owners[start:stop] < 0)
        owners[new], alive, start = new, np.concatenate((alive, new)), stop
    return owners


@kernel
def _gap(a: np.ndarray, b: np.ndarray) -> float:
    """The mean distance between the joints that both have."""
    total, weights = 1e-3, 1e-12
    for j in range(len(a)):
        weight = a[j, 2] * b[j, 2]
        total, weights = total + weight * np.hypot(a[j, 0] - b[j, 0], a[j, 1] - b[j, 1]), weights + weight
    return total / weights
