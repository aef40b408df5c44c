"""Choosing the subject's sightings once the cameras are known, which mends tracks that jumped between people."""

import numpy as np

from camenv import Cameras
from camenv.body.skeleton import indices
from recipes.capture.people import Person, body_sizes
from recipes.capture.views import View
from zoo import LiftResult

_NEAR = 0.15  # Body sizes from the lifted body, within which a sighting may be theirs.
_RAYS_MEET = 0.1  # Metres.


def nearest_sightings(view: View, camera: Cameras, result: LiftResult) -> np.ndarray:
    """`view.chosen`, changed in the frames where another sighting lies much nearer to the lifted body."""
    at = (view.times[view.frames] * result.fps).round().astype(int)
    body = result.joints[:, indices(result.names, np.take(view.names, view.limbs))]
    expected, seen = camera.project(body[at.clip(0, len(body) - 1)])[:, 0], view.sightings[:, view.limbs]
    misses = (
        np.linalg.norm(expected - seen[..., :2], axis=-1) / body_sizes(np.dstack([expected, seen[..., 2] + 1]))[:, None]
    )
    cost = ((misses.clip(0, 0.5) * seen[..., 2]).sum(1) + 0.02) / (seen[..., 2].sum(1) + 1e-9)
    cost[(cost > _NEAR) | (at < 0) | (at >= len(body))] = np.inf
    cost[view.chosen] = np.minimum(cost[view.chosen], 2 * _NEAR) / 2
    order = np.lexsort((cost, view.frames))
    best = order[np.unique(view.frames[order], return_index=True)[1]]
    return best[np.isfinite(cost[best])]


def same_person(first: View, person: Person, view: View, cameras: Cameras) -> np.ndarray:
    """The sightings of whoever in `view` is `person` in `first`; none if nobody is. `cameras` are those two views'."""
    times = first.times[first.frames[person.rows[:: len(person.rows) // 300 + 1]]]
    best, least = np.zeros(0, int), _RAYS_MEET
    for other in view.people:
        both = np.stack([first.resampled(person.rows, times), view.resampled(other.rows, times)], 1)[:, :, view.limbs]
        rays, seen = cameras.rays(both[..., :2]), (both[..., 2] > 0).all(1)
        across = np.cross(rays[:, 0], rays[:, 1])[seen]
        gaps = np.abs(across @ np.subtract(*cameras.centres)) / np.linalg.norm(across, axis=1).clip(1e-6)
        if len(gaps) and (gap := np.quantile(gaps, 0.6)) < least:
            best, least = other.rows, gap
    return best
