"""Following one person through a camera's detections, which carry no identities."""

from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from camenv.geometry.triangulation import clean_detections

MIN_JOINTS = 3
_MEMORY = 1.0  # Seconds for which a person who vanished is still looked for.
_REACH, _SPEED = 0.25, 1.5  # How far a person may jump, in body sizes; and how much further for each second unseen.
_SPAN = 0.3  # Seconds over which movement is measured, so that it outweighs the detector's jitter.


@dataclass
class Track:
    last: np.ndarray  # [J, 3]: each joint as it was last seen, so that half a body can still be matched
    frames: list[int] = field(default_factory=list)
    poses: list[np.ndarray] = field(default_factory=list)

    def add(self, frame: int, pose: np.ndarray) -> None:
        self.frames.append(frame)
        self.poses.append(pose)
        self.last = np.where(pose[:, 2:] > 0, pose, self.last * [1, 1, 0.7])


def follow(frames: dict[int, np.ndarray], fps: float) -> tuple[dict[int, np.ndarray], int]:
    """The pose [J, 3] in each frame of whoever moves most in the image; and the most people that a frame held.

    Where that person's track breaks, the liveliest other track that fits in the gap is taken to be theirs.
    """
    chosen: dict[int, np.ndarray] = {}
    taken: list[tuple[int, int]] = []
    tracks = sorted(_link(frames, fps), key=lambda track: -_activity(track, fps))
    for track in tracks:
        first, last = track.frames[0], track.frames[-1]
        shared = sum(frame in chosen for frame in track.frames)
        if shared <= 0.1 * len(track.frames) and not any(start < first and last < end for start, end in taken):
            for frame, pose in zip(track.frames, track.poses):
                chosen.setdefault(frame, pose)
            taken.append((first, last))
    return chosen, max(map(len, frames.values()))


def _link(frames: dict[int, np.ndarray], fps: float) -> list[Track]:
    tracks: list[Track] = []
    alive: list[Track] = []
    for frame, found in frames.items():
        if not len(found):
            continue
        pixels, scores = clean_detections(found[None, ..., :2], found[None, ..., 2])
        people = np.dstack([pixels[0], scores[0]])[(scores[0] > 0).sum(1) >= min(MIN_JOINTS, found.shape[1])]
        alive = [track for track in alive if frame - track.frames[-1] <= _MEMORY * fps]
        owners = {}
        if alive and len(people):
            unseen = np.array([[frame - track.frames[-1]] for track in alive]) / fps
            gaps = _gaps(np.array([track.last for track in alive]), people)
            allowed = gaps < _REACH + _SPEED * unseen
            pairs = zip(*linear_sum_assignment(np.where(allowed, gaps + 0.2 * unseen, 10)))
            owners = {person: alive[track] for track, person in pairs if allowed[track, person]}
        for person, pose in enumerate(people):
            if person not in owners:
                owners[person] = Track(pose)
                tracks.append(owners[person])
                alive.append(owners[person])
            owners[person].add(frame, pose)
    return tracks


def _size(poses: np.ndarray) -> np.ndarray:
    """The diagonal of the box around each of [..., J, 3]."""
    seen, points = poses[..., 2:] > 0, poses[..., :2]
    return (
        np.linalg.norm(points.max(-2, where=seen, initial=-1e9) - points.min(-2, where=seen, initial=1e9), axis=-1) + 1
    )


def _gaps(known: np.ndarray, people: np.ndarray) -> np.ndarray:
    """[tracks, people]: the mean distance between the joints that both have, in body sizes."""
    weights = known[:, None, :, 2] * people[..., 2]
    distances = np.linalg.norm(known[:, None, :, :2] - people[..., :2], axis=-1)
    mean = ((weights * distances).sum(-1) + 1e-3) / (weights.sum(-1) + 1e-12)
    return mean / np.maximum(_size(known)[:, None], _size(people))


def _activity(track: Track, fps: float) -> float:
    """Pixels moved, summed over time. Being large and clearly seen counts a little, for when nobody moves."""
    poses, lag = np.array(track.poses), max(1, round(_SPAN * fps))
    weights = np.minimum(poses[lag:, :, 2], poses[:-lag, :, 2])
    moved = weights * np.linalg.norm(poses[lag:, :, :2] - poses[:-lag, :, :2], axis=-1)
    return float(moved.mean(1).sum() + 0.01 * _size(poses) @ poses[..., 2].mean(1))
