"""How well two cameras' keypoints agree at a time lag, with nothing known about the cameras.

Two views of one moment obey bᵀ F a = 0 for some fundamental matrix F. At a wrong lag, no F fits a moving body.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import fft
from scipy.ndimage import gaussian_filter1d

from recipes.capture.people import body_sizes

RATE = 15  # Lags a second that the coarse search tries.
FEWEST_POINTS = 60
_BLUR = 0.04  # Seconds. Without it, a lag between two frames would win just by averaging their noise.
_BRISK = 0.05  # Body sizes. A larger movement counts no more.
_GAP = 0.12  # Seconds to either side, for speeds.
_MOST_FRAMES = 450
_MEMORY, _LEVEL = 0.45, 0.2  # The seconds over which a miss's change is taken; and the weight of the miss itself.
_PAIRS = np.triu_indices(3)
_PAIR_AT = np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])


class Clock(NamedTuple):
    """A camera's frame n, counted from its first, was taken at `start + n / fps`."""

    start: float
    fps: float


@dataclass(frozen=True, eq=False)
class Series:
    """One person's limb joints in one camera, smoothed, centred and in units of their size."""

    points: np.ndarray  # [T, J, 3]: x, y, 1
    weights: np.ndarray  # [T, J]

    @classmethod
    def of(cls, poses: np.ndarray, fps: float) -> Self:
        """From [T, J, 3] of x, y and confidence."""
        seen = poses[..., 2] > 0
        if not seen.any():
            return cls(np.ones(poses.shape), np.zeros(seen.shape))
        size, weights = np.median(body_sizes(poses[seen.any(1)])), poses[..., 2] / poses[..., 2].max()
        points = np.dstack([(poses[..., :2] - poses[seen, :2].mean(0)) / size, seen]) * weights[..., None]
        points = gaussian_filter1d(points.astype(float), max(_BLUR * fps, 0.8), axis=0, mode="nearest")
        return cls(points / points[..., 2:].clip(1e-9), np.minimum(weights, points[..., 2]).astype(float))

    def sampled(self, clock: Clock, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Points and weights between frames. Weights are 0 outside the recording."""
        frames, last = (times - clock.start) * clock.fps, len(self.points) - 1
        before = frames.clip(0, max(last - 1, 0)).astype(int)
        after, share = np.minimum(before + 1, last), (frames.clip(0, last) - before)[:, None, None]
        weights = np.minimum(self.weights[before], self.weights[after]) * ((frames >= 0) & (frames <= last))[:, None]
        return (1 - share) * self.points[before] + share * self.points[after], weights


def scan_lags(a: np.ndarray, a_weights: np.ndarray, b: np.ndarray, b_weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each way to slide `a` [T, J, 3] along a longer `b`: the mean squared misfit of the best F, and the weight.

    The fit's normal matrix is Σ (b bᵀ) ⊗ (a aᵀ), so 36 cross-correlations give it for every lag at once.
    """
    length = fft.next_fast_len(len(b), True)
    first, second = (
        fft.rfft(x[..., _PAIRS[0]] * x[..., _PAIRS[1]] * w[..., None], length, 0)
        for x, w in ((a, a_weights), (b, b_weights))
    )
    sums = fft.irfft(second.mT @ first.conj(), length, 0)[: len(b) - len(a) + 1]
    normal = sums[:, _PAIR_AT[:, None, :, None], _PAIR_AT[None, :, None, :]].reshape(-1, 9, 9)
    enough = normal[:, 8, 8] > 1
    misfits = np.ones(len(normal))
    misfits[enough] = _fit(normal[enough])[0]
    return misfits, normal[:, 8, 8] * enough


def _fit(normal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Taubin's fit, which measures misfit in the image: its mean square [...], and F [..., 3, 3]."""
    plane, moments = np.diag([1.0, 1.0, 0.0]), normal.reshape(*normal.shape[:-2], 3, 3, 3, 3)
    slopes = np.einsum("ik,...jl->...ijkl", plane, moments[..., 2, :, 2, :])
    slopes = (slopes + np.einsum("...ik,jl->...ijkl", moments[..., :, 2, :, 2], plane)).reshape(normal.shape)
    means = normal[..., :8, 8:] / normal[..., 8:, 8:]
    whiten = np.linalg.inv(np.linalg.cholesky(slopes[..., :8, :8] + 1e-6 * normal[..., 8:, 8:] * np.eye(8)))
    values, vectors = np.linalg.eigh(whiten @ (normal[..., :8, :8] - means @ normal[..., 8:, :8]) @ whiten.mT)
    F = whiten.mT @ vectors[..., :1]
    return values[..., 0].clip(1e-9), np.concatenate([F, -means.mT @ F], -2).reshape(*normal.shape[:-2], 3, 3)


def clock_equations(
    known: Series, known_clock: Clock, series: Series, clock: Clock, times: np.ndarray
) -> tuple[np.ndarray, float]:
    """Normal equations [2, 3] for moving `clock`'s start, and its rate about the middle of `times`, in units of noise;
    and by how many standard errors the two views' movements across the epipolar lines go together.

    The fit is robust, and is mostly to the change in each miss, as a detector's errors last for many frames.
    """
    ends = [(c.start, c.start + (len(s.points) - 1) / c.fps) for s, c in ((known, known_clock), (series, clock))]
    used = times[(times >= max(end[0] for end in ends)) & (times <= min(end[1] for end in ends))]
    used = used[:: len(used) // _MOST_FRAMES + 1]
    both = np.r_[used, used - _MEMORY]
    (a, a_weights), (b, b_weights) = known.sampled(known_clock, both), series.sampled(clock, both)
    # A speed taken between whole frames to either side shares no noise with the point, so it favours no lag.
    gap = max(1, round(_GAP * clock.fps)) / clock.fps
    (later, later_weights), (earlier, earlier_weights) = (series.sampled(clock, both + x) for x in (gap, -gap))
    change = (later - earlier) / (2 * gap) * (later_weights * earlier_weights > 0.01)[..., None]
    prior = np.sqrt(a_weights * b_weights).reshape(2, len(used), a.shape[1]).min(0)
    if (seen := prior > 0.1).sum() < FEWEST_POINTS:
        return np.zeros((2, 3)), 0.0
    a, b, change = (x.reshape(2, *seen.shape, 3)[:, seen] for x in (a, b, change))  # Now, and earlier.
    terms, weights = (b[..., None] * a[..., None, :]).reshape(2, -1, 9), prior[seen]
    for _ in range(4):
        F = _fit(terms[0].T @ (terms[0] * (weights / weights.sum())[:, None]))[1]
        norms = np.square(a[0] @ F[:2].T).sum(1) + np.square(b[0] @ F[:, :2]).sum(1)
        norms += 0.02 * norms.mean() + 1e-18
        weights = prior[seen] * _trust(terms[0] @ F.ravel() / np.sqrt(norms)) / norms
    worth = min(1.0, np.ptp(used) / len(used) / _MEMORY)
    moves = (b.mean(0) @ F * (a[0] - a[1])).sum(1), (a.mean(0) @ F.T * (b[1] - b[0])).sum(1)
    together = np.zeros(seen.shape)  # Joints move with one another, so each frame counts once.
    together[seen] = prior[seen] * np.prod(np.tanh(moves / np.sqrt(norms) / _BRISK), 0)
    accord = together.sum() / np.sqrt(np.square(together.sum(1)).sum() / worth + 1e-12)

    # F may change only in ways that keep `norms`, or it would shrink every miss by going flat.
    plane = np.diag([1.0, 1.0, 0.0])
    growth = plane @ F @ (a[0].T * weights) @ a[0] + (b[0].T * weights) @ b[0] @ F @ plane
    by_start, when = -(change * (a @ F.T)).sum(-1), np.broadcast_to(used[:, None] - times.mean(), seen.shape)[seen]
    by_F = terms @ np.linalg.svd(growth.reshape(1, 9))[2][1:].T
    now, earlier = np.dstack([by_F, by_start, by_start * when, -terms @ F.ravel()]) / np.sqrt(norms)[:, None]
    normal: Any = sum(
        share * (rows.T * prior[seen] * _trust(rows[:, -1])) @ rows
        for share, rows in ((_LEVEL, now), (1, now - earlier))
    )
    # Another F takes up part of any change of lag, so F is eliminated.
    own = normal[8:10, 8:] - normal[8:10, :8] @ np.linalg.solve(normal[:8, :8] + 1e-6 * np.eye(8), normal[:8, 8:])
    return own * worth, float(accord)


def _trust(misses: np.ndarray) -> np.ndarray:
    """Student-t weights, near the inverse of the variance."""
    return 4 / (3 * (1.3 * np.median(np.abs(misses)) + 1e-4) ** 2 + misses**2)
