"""Finding each camera's start and rate, and which of its people is the subject, from the motion alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import percentile_filter, uniform_filter1d

from recipes.capture.epipolar import RATE, Clock, Series, clock_equations, scan_lags

MAX_LAG = 20.5  # Seconds. Two cameras may each be ten from the first.
USUAL_RATES = (24, 25, 30, 50, 60, 120)
_WINDOW = 60  # Seconds of the liveliest motion, in which the lag is first found.
_AROUND = 8  # Seconds of lags with which each lag is compared.
_LUCK = 1.0  # Seconds of overlap at which a good fit is as likely to be luck as not.
_REFERENCES, _CANDIDATES = 3, 4
_SURE, _CLEAR = 2.6, 5.0  # The score of a match, and of one that ends the search.
_RIVAL_SCORE, _RIVAL_DEPTH = 0.6, 0.12  # A lag this near to the best one's fits as well.
NEAR, _APART = 0.25, 0.8  # Seconds within which a start is the given one; and the score's bonus where that is moot.
_SIGMAS = 5  # A clock is changed only by more than this many standard errors.

Known = list[tuple[Series, Clock]]


class Match(NamedTuple):
    clock: Clock
    person: int = 0
    score: float = 0.0  # Below `_SURE`, the motion said nothing, and the clock is the one that was given.
    rivals: tuple[float, ...] = ()  # Other starts that fit about as well.

    @property
    def found(self) -> bool:
        return self.score >= _SURE


def synchronise(
    views: Sequence[Sequence[Series]], activities: Sequence[Sequence[float]], clocks: Sequence[Clock], search: bool
) -> list[Match]:
    """Each view lists its people. The subject is whoever moves most in the views that are found to show them.

    One view keeps its clock, and the others are set by it. Without `search`, all keep theirs.
    """
    seeds = sorted((-x, v, person) for v, listed in enumerate(activities) for person, x in enumerate(listed))
    best, most, taken = [Match(clock) for clock in clocks], 0.0, set()
    for _, v, person in seeds[: 4 * (len(views) > 1)]:
        left = sum(
            max((x for p, x in enumerate(own) if (w, p) not in taken), default=0) for w, own in enumerate(activities)
        )
        if (v, person) in taken or left <= most:
            continue
        matches = _grow(views, clocks, v, person, search)
        members = {(w, match.person) for w, match in enumerate(matches) if match.found}
        taken |= members
        if len(members) > 1 and (total := sum(activities[w][p] for w, p in members)) > most:
            best, most = matches, total
    return best


def _grow(
    views: Sequence[Sequence[Series]], clocks: Sequence[Clock], seed: int, person: int, search: bool
) -> list[Match]:
    matches = [Match(clock, person, np.inf) if v == seed else Match(clock) for v, clock in enumerate(clocks)]
    times, tried = _liveliest(views[seed][person], clocks[seed]), [[seed]] * len(views)
    for second in (False, True):  # A view that was unsure gets another try against more cameras.
        for v in range(len(views)):
            sure = [w for w, match in enumerate(matches) if match.found and not match.rivals and w != v]
            sure = sorted(sure, key=lambda w: -matches[w].score)[: _REFERENCES + second]
            if v == seed or (
                second
                and ((matches[v].score >= _CLEAR and not matches[v].rivals) or (sure == tried[v] and len(sure) < 2))
            ):
                continue
            known, tried[v] = [(views[w][matches[w].person], matches[w].clock) for w in sure], sure
            # Once other cameras are known to have started apart, this one's given start deserves no favour.
            apart = any(abs(matches[w].clock.start - clocks[w].start) > NEAR for w in sure)
            matches[v] = _place(known, views[v], clocks[v], times, search, apart and second)
    return matches


def _liveliest(series: Series, clock: Clock) -> np.ndarray:
    times = clock.start + np.arange(0, len(series.points) / clock.fps, 1 / RATE)
    if len(times) <= (count := _WINDOW * RATE):
        return times
    points, weights = series.sampled(clock, times)
    moved = np.linalg.norm(points[3:] - points[:-3], axis=-1).clip(0, 0.3) * np.minimum(weights[3:], weights[:-3])
    first = max(0, int(uniform_filter1d(moved.sum(1), count, mode="constant").argmax()) - count // 2)
    return times[first : first + count]


def _place(known: Known, people: Sequence[Series], given: Clock, times: np.ndarray, search: bool, apart: bool) -> Match:
    found = [_search(known, series, given, times, search, apart)._replace(person=i) for i, series in enumerate(people)]
    best = max(found, key=_by_score)
    if search and best.score < _CLEAR and len(times) > 5 * RATE:  # It may not run at the rate that was given.
        rates = [given._replace(fps=fps) for fps in USUAL_RATES if abs(fps / given.fps - 1) > 0.01]
        other = max((_search(known, people[best.person], clock, times, True) for clock in rates), key=_by_score)
        if other.score > max(best.score + 0.7, _SURE + 1.5) and not other.rivals:
            best = other._replace(person=best.person)
    if not best.found or not search:
        return best._replace(clock=given) if best.found else Match(given)
    series, given = people[best.person], given._replace(fps=best.clock.fps)
    clock, normal = _refine(known, series, best.clock, times, False)
    if abs(clock.start - given.start) < max(_SIGMAS / np.sqrt(normal[0, 0] + 1e-9), 0.3 / given.fps) < 0.3:
        clock = given  # Cameras that were in step stay exactly so.
    return best._replace(clock=clock if best.rivals else _follow_drift(known, series, clock, times))


def _by_score(match: Match) -> float:
    return match.score


def _search(known: Known, series: Series, given: Clock, times: np.ndarray, move: bool, apart: bool = False) -> Match:
    """A lag's depth is the log ratio by which it fits better than those around it, less for a short overlap.

    Its score adds how surely the views move together there, which unrelated people do not, however well an F fits.
    """
    reach = round((MAX_LAG + 0.001 * abs(times[0])) * RATE)
    own = series.sampled(given, times[0] + np.arange(-reach, len(times) + reach) / RATE)
    depths, starts = np.zeros(2 * reach + 1), given.start + (reach - np.arange(2 * reach + 1)) / RATE
    for other, clock in known:
        misfits, weights = scan_lags(*other.sampled(clock, times), *own)
        usable = np.flatnonzero(weights > 0.15 * weights.max())
        level, seconds = np.log(misfits[usable]) / 2, weights[usable] / (RATE * own[1].shape[1])
        if len(usable):
            around = percentile_filter(level, 60, _AROUND * RATE + 1, mode="reflect")
            depths[usable] += (around - level) * seconds / (seconds + _LUCK) / len(known)
    near = (np.abs(starts - given.start) < NEAR) & (not apart)
    peaks = prominent_peaks(depths) if move else np.array([reach])
    peaks = peaks[np.argsort(-depths[peaks] - near[peaks])][:_CANDIDATES]
    if not len(peaks):
        return Match(given)
    accords = [[clock_equations(*x, series, given._replace(start=s), times)[1] for x in known] for s in starts[peaks]]
    scores = np.max(accords, 1) + 2 * depths[peaks] + _APART * apart
    alike = (scores >= scores.max() - _RIVAL_SCORE) & (depths[peaks] >= depths[peaks[scores.argmax()]] - _RIVAL_DEPTH)
    best = 0 if alike[0] and near[peaks[0]] else scores.argmax()  # Among lags that fit alike, the given one stands.
    if not (apart or near[peaks[best]]) and depths[peaks[best]] < depths[reach] + _RIVAL_DEPTH:
        return Match(given)
    rivals = [float(starts[at]) for at in peaks[alike] if at != peaks[best]]
    return Match(given._replace(start=starts[peaks[best]]), 0, scores[best], tuple(rivals))


def _refine(known: Known, series: Series, clock: Clock, times: np.ndarray, rate: bool) -> tuple[Clock, np.ndarray]:
    """Gauss–Newton on the start, and perhaps on the rate. Returns the last normal equations too."""
    free, middle, half, stretch, step = 1 + rate, times.mean(), np.ptp(times) / 2, 1.0, np.zeros(2)
    for _ in range(12):
        normal = sum((clock_equations(*other, series, clock, times)[0] for other in known), np.zeros((2, 3)))
        # Noise in the speeds shortens the steps, so they are stretched for as long as they keep their direction.
        stretch *= 2 if step @ normal[:, 2] >= 0 else 0.4
        step[:free] = stretch * np.linalg.solve(normal[:free, :free] + 1e-6 * np.eye(free), normal[:free, 2])
        step /= max(1, (size := abs(step[0]) + abs(step[1]) * half) / 0.1)
        frame = (middle - clock.start - step[0]) * clock.fps
        clock = Clock(middle - frame / (fps := clock.fps * (1 - step[1])), fps)
        if size < 0.001:
            break
    return clock, normal


def _follow_drift(known: Known, series: Series, clock: Clock, window: np.ndarray) -> Clock:
    """Rates such as 29.97 and 30 part by a frame in half a minute. The fit grows outward from the window."""
    first, last = clock.start, clock.start + len(series.points) / clock.fps
    if last - first < 25:
        return clock
    found, half = clock, _WINDOW / 2
    while True:
        times = np.arange(max(first, window.mean() - half), min(last, window.mean() + half), 1 / RATE)
        found, normal = _refine(known, series, found, times, True)
        if len(times) >= (last - first) * RATE - 1:
            break
        half *= 3
    spread = np.sqrt(np.linalg.inv(normal[:, :2] + 1e-6 * np.eye(2))[1, 1])
    change = abs(found.fps / clock.fps - 1)
    return found if change > _SIGMAS * spread and change * len(series.points) > 0.5 else clock


def prominent_peaks(values: np.ndarray) -> np.ndarray:
    """Those over half of the highest value, that stand 0.3 of it clear. Importing `scipy.signal` takes a second."""

    def fall(side: np.ndarray) -> float:
        return side[0] - side[np.maximum.accumulate(side) <= side[0]].min()

    tops = 1 + np.flatnonzero((values[1:-1] > values[:-2]) & (values[1:-1] >= values.max() / 2))
    return np.array([i for i in tops if min(fall(values[i:]), fall(values[i::-1])) >= 0.3 * values.max()], int)
