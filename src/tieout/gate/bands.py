"""What a measure's own past predicts for it, and how far from that it usually lands."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from math import exp, sqrt
from statistics import NormalDist

from tieout.gate.subject import DAY, HOUR, WEEK

FALSE_ALARMS = 0.002
"""The chance per table and batch that bell-shaped noise alone leaves some band. Real tails use up the rest."""
_LEVEL_SPAN = 7


@dataclass(frozen=True)
class Forecast:
    centre: float
    spread: float
    """The standard deviation of past forecasts' errors, without the largest tenth."""
    errors: Sequence[float]
    """Those errors, in rising order."""
    also: Sequence[float] = ()
    """Other values that would be no surprise: the last one, or that of the same day in earlier months."""

    def reach(self, z: float, side: int) -> float:
        """How far the band extends above (1) or below (-1) its centre. What happened three times is habit."""
        habit = side * self.errors[2 if side < 0 else -3] if len(self.errors) >= 14 else 0
        return max(z * (1 + 4 / len(self.errors)) * self.spread, 1.5 * habit)

    def worst(self, side: int) -> float:
        return max(0.0, side * self.errors[0 if side < 0 else -1])


def z_for(measures: int) -> float:
    """The half-width of each band, in standard deviations, when a table's budget is split over its measures."""
    return NormalDist().inv_cdf(1 - FALSE_ALARMS / 2 / max(1, measures))


def median(values: Sequence[float]) -> float:
    """As in ``statistics``, in a third of the time: a wide table takes thousands of medians."""
    ordered, middle = sorted(values), len(values) // 2
    return (ordered[middle] + ordered[~middle]) / 2


def count_limit(rate: float, trials: float, known: float, z: float, side: int) -> float:
    """The binomial limit on a count, for a rate that was itself learned from ``known`` trials."""
    rate = min(max(rate, 0.3 / (known + 1)), 1 - 0.3 / (known + 1))
    if side > 0 and (mean := trials * rate) < 0.5 and trials >= 5:
        # So rare a count is far from bell-shaped: add up Poisson's terms instead.
        count, term, tail = 0, exp(-mean), 1 - exp(-mean)
        while tail > NormalDist().cdf(-z):
            count += 1
            term *= mean / count
            tail -= term
        return count + 0.5
    deviation = sqrt(trials * rate * (1 - rate) * (1 + trials / (known + 1)))
    skew = (z * z - 1) / 6 * (1 - 2 * rate)
    if side * skew < 0:  # on the short side of a skewed count, the correction cannot pass the mean
        skew = -side * min(abs(skew), z * deviation / 2)
    return trials * rate + side * (z * deviation + 0.5) + skew


def forecast(times: Sequence[float], values: Sequence[float], at: float, trusted: Sequence[bool] = ()) -> Forecast:
    """The recent median, moved by the trend and by the usual offset of that weekday or hour.

    ``trusted`` marks the values that the gate saw arrive without a finding.
    """
    if min(values) == max(values):
        return Forecast(values[0], 0.0, [0.0] * len(values))
    slope = _trend(values)
    flat = [value - slope * (place - len(values)) for place, value in enumerate(values)]
    best = _fitted(flat, [0.0] * (len(values) + 1))
    for seasons in _seasons(tuple(times), at):
        fit = _fitted(flat, _offsets(flat, seasons))
        best = fit if _misfit(fit.errors) < 0.87 * _misfit(best.errors) else best
    also = [*best.also, *(flat[place] for place in _lookalikes(tuple(times), at, tuple(trusted)))]
    if len(peers := _month_peers(tuple(times), at)) > 0:
        # A month end is a multiple of the days around it, so it is carried over as a difference.
        jumps = [flat[place] - median(flat[max(0, place - 7) : place + 8]) for place in peers[-3:]]
        also.append(median(flat[-_LEVEL_SPAN:]) + median(jumps))
    far = [value for value in also if abs(value - best.centre) > 2 * best.spread]
    return Forecast(best.centre, best.spread, best.errors, far)


def _trend(values: Sequence[float]) -> float:
    """The change per reading, if the series has moved one way nearly throughout."""
    lag = 7 if len(values) >= 14 else 1
    steps = [(later - earlier) / lag for earlier, later in zip(values, values[lag:], strict=False)][-28:]
    rising = sum(step > 0 for step in steps)
    falling = sum(step < 0 for step in steps)
    return median(steps) if max(rising, falling) >= 0.9 * len(steps) else 0.0


def _fitted(values: Sequence[float], offsets: Sequence[float]) -> Forecast:
    plain = [value - offset for value, offset in zip(values, offsets, strict=False)]
    span = _LEVEL_SPAN
    early = [
        plain[place] - median(plain[:place] + plain[place + 1 : span + 1]) for place in range(min(span, len(plain)))
    ]
    errors = early + [plain[place] - median(plain[place - span : place]) for place in range(span, len(plain))]
    sizes = sorted(map(abs, errors))[: len(errors) - max(1, round(len(errors) / 10))]
    spread = sqrt(sum(size * size for size in sizes) / len(sizes)) / 0.79
    return Forecast(median(plain[-span:]) + offsets[-1], spread, sorted(errors), [plain[-1] + offsets[-1]])


def _misfit(errors: Sequence[float]) -> float:
    sizes = sorted(map(abs, errors))
    return sum(sizes[: -max(1, len(sizes) // 20)])


def _offsets(values: Sequence[float], seasons: Sequence[int]) -> list[float]:
    """Each reading's seasonal offset, learned from the others of its season. The last is the forecast's."""
    span = max(7, len(set(seasons)))
    last = max(0, len(values) - span)
    levels = [median(values[start : start + span]) for start in range(last + 1)]
    apart = [value - levels[min(max(0, place - span // 2), last)] for place, value in enumerate(values)]
    members = defaultdict[int, list[int]](list)
    for place in range(len(values)):
        members[seasons[place]].append(place)
    offsets = []
    for place, season in enumerate(seasons):
        others = [apart[other] for other in members[season][-12:] if other != place]
        offsets.append(median(others) if others else 0.0)
    return offsets


@lru_cache(maxsize=64)
def _seasons(times: tuple[float, ...], at: float) -> list[list[int]]:
    """The ways to group the readings, and last of them the forecast, that the history is long enough for."""
    moments, span = [*times, at], at - times[0]
    hourly = median([later - earlier for earlier, later in pairwise(moments)]) < DAY / 2
    weekdays = [int(moment // DAY + 3) % 7 for moment in moments]
    ways = [[int(moment % DAY // HOUR) for moment in moments]] if hourly and span >= 2 * DAY else []
    return ways + ([[day // 5 for day in weekdays]] if span >= WEEK else []) + ([weekdays] if span >= 2 * WEEK else [])


@lru_cache(maxsize=64)
def _lookalikes(times: tuple[float, ...], at: float, trusted: tuple[bool, ...]) -> list[int]:
    """The reading of a week ago, or a day ago while there is no such week, if there is reason to go by it."""
    cycle = WEEK if at - times[0] >= WEEK - HOUR else DAY
    found = [place for place, time in enumerate(times) if abs(at - cycle - time) < (HOUR if cycle == DAY else 6 * HOUR)]
    nearest = sorted(found, key=lambda place: abs(at - cycle - times[place]))[:1]
    return [place for place in nearest if at - times[0] < 3 * cycle or (trusted and trusted[place])]


@lru_cache(maxsize=64)
def _month_peers(times: tuple[float, ...], at: float) -> list[int]:
    """Readings from the same point of earlier months. One is enough only at the turn of the month."""
    points = [_month_points(time) for time in times]
    for point in _month_points(at):
        peers = [place for place, held in enumerate(points) if point in held and at - times[place] > 20 * DAY]
        if len(peers) >= (1 if point in ("last", "last weekday", "first weekday", "day 1") else 2):
            return peers
    return []


def _month_points(time: float) -> list[str]:
    day = datetime.fromtimestamp(time, UTC)
    working = day.weekday() < 5
    points = {
        "last": (day + timedelta(1)).day == 1,
        "last weekday": working and (day + timedelta(3 if day.weekday() == 4 else 1)).month != day.month,
        "day 1": day.day == 1,
        "first weekday": working and (day - timedelta(3 if day.weekday() == 0 else 1)).month != day.month,
        f"day {day.day}": True,
    }
    return [point for point, holds in points.items() if holds]


def turns_month(time: float) -> bool:
    """Whether a month begins within a day or so, when a calendar column changes."""
    return datetime.fromtimestamp(time - 2 * DAY, UTC).month != datetime.fromtimestamp(time + DAY, UTC).month
