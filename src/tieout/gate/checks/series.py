"""One column of a batch beside the same column of earlier batches, and the two comparisons that checks are made of."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import asin, pi, sin, sqrt
from typing import NamedTuple, TypeVar

from tieout.gate.checks.forecast import ABOVE, BELOW, count_limit, forecast, median, turns_month
from tieout.gate.checks.metrics import Average, Share
from tieout.gate.checks.odds import next_burst
from tieout.gate.config import TableConfig
from tieout.gate.state.baseline import LONG_HISTORY, Baseline
from tieout.gate.state.batch import Batch, Part
from tieout.gate.state.column import ColumnState
from tieout.gate.state.profile import FEWEST_IN_A_MEAN
from tieout.model.records import Point

RECENT_BATCHES = 28
"""What is usual for a column is taken from four weeks of batches, where it may have drifted over more."""
SLACK = 1e-9
"""Reaching a limit counts, so a limit is moved by this much against rounding."""

# After three weeks, however restless a share has been, a leap this far past its record counts.
_BATCHES_FOR_A_RECORD = 21
_PAST_THE_RECORD = 0.25
# A trait is rare in a batch that is expected to hold fewer of it than this.
_FEW_HITS = 10
# What occurred in fewer batches than this may be a past incident.
_BATCHES_TO_RECUR = 3
# A batch with more values than a week has days is of no calendar column. An incomplete list counts as that many too.
_MOST_CALENDAR_VALUES = 7
_MANY_MORE_VALUES = 9
# A mean wanders if its range is nearly as large as it is. The extremes are left out, so that takes five batches.
_WANDERING_RANGE = 0.9
_FEWEST_TO_WANDER = 5
_FEW_CATEGORIES = 30

_Label = TypeVar("_Label", int, str)
Counts = Callable[[Batch], tuple[float, float] | None]
"""It gives how many rows of a batch have some trait, and among how many. It gives None if that was not measured."""


class Comparison(NamedTuple):
    """A metric beside the band that its past predicts."""

    value: float
    usual: float
    low: float
    high: float
    worst: float
    """The furthest that it had gone to that side before."""
    is_outside: bool = True

    @property
    def band(self) -> tuple[float, float]:
        return self.low, self.high

    @property
    def excess(self) -> float:
        """Its distance from the usual, in widths of the band."""
        edge = self.high if self.value > self.usual else self.low
        return abs(self.value - self.usual) / max(abs(edge - self.usual), 1e-300)


class _Mean(NamedTuple):
    size: float
    mean: float
    deviation: float


@dataclass(frozen=True)
class Series:
    part: Part
    batch: Batch
    history: Sequence[Batch]
    baseline: Baseline
    config: TableConfig
    z: float
    """The half-width of a band, in standard deviations."""

    @property
    def column(self) -> str | None:
        """The column that a finding names. A view of the whole row has none."""
        return self.part if isinstance(self.part, str) else None

    @cached_property
    def now(self) -> ColumnState:
        return self.batch.states[self.part]

    @cached_property
    def earlier(self) -> list[ColumnState]:
        """The earlier batches in which the column had values of the same kind."""
        return [state for _, state in self._comparable if state.values]

    @cached_property
    def _comparable(self) -> list[tuple[Batch, ColumnState]]:
        held = [(batch, batch.states.get(self.part)) for batch in self.history]
        return [(batch, state) for batch, state in held if state and _kind(state) == _kind(self.now)]

    def _since_accepted(self, type: str) -> list[tuple[Batch, ColumnState]]:
        since = self.baseline.since(self.column, type)
        return [(batch, state) for batch, state in self._comparable if batch.at >= since]

    def past_for(self, type: str) -> list[ColumnState]:
        """The earlier batches that count for a type of finding: those since it was last accepted."""
        return [state for _, state in self._since_accepted(type)]

    def looked_into(self, type: str | None) -> list[Batch]:
        """The earlier batches whose insides were measured: those that count for a type of finding, or else all."""
        earlier = self._since_accepted(type) if type else self._comparable
        return [batch for batch, _ in earlier if batch.inside.rows]

    def own_limit(self, type: str) -> float | None:
        """The limit that the config sets."""
        return self.config.limit(type, self.column)

    def recurring(self, type: str, labels_of: Callable[[ColumnState], Iterable[_Label] | None]) -> set[_Label]:
        """The values or shapes that have occurred in several batches."""
        seen = Counter(label for state in self.past_for(type) for label in labels_of(state) or ())
        return {label for label, batches in seen.items() if batches >= _BATCHES_TO_RECUR}

    def point(self, metric: str, comparison: Comparison) -> Point:
        return Point(self.column, metric, comparison.value, comparison.low, comparison.high)

    @cached_property
    def follows_calendar(self) -> bool:
        """Whether the column holds one value at a time, as a month, a weekday or a batch number does."""
        lists = [(state.frequent, state.unlisted) for state in self.earlier if state.frequent]
        if not lists or len(self.now.frequent or ()) > _MOST_CALENDAR_VALUES:
            return False
        leaders = len({max(frequent, key=frequent.__getitem__) for frequent, _ in lists})
        usual_values = median([len(frequent) + (_MANY_MORE_VALUES if unlisted else 0) for frequent, unlisted in lists])
        # A month that has never changed looks like a constant, until the month turns.
        if usual_values <= 1:
            return leaders > 1 or turns_month(self.batch.at)
        # A batch that straddles midnight in the table's own zone holds two values.
        return usual_values <= 2 and leaders > 2

    @cached_property
    def wanders(self) -> bool:
        """Whether the mean drifts so far that the column could pass through zero, as a temperature can."""
        means = sorted(state.moments.total / state.values for state in self.earlier if state.moments)
        return len(means) >= _FEWEST_TO_WANDER and means[-2] - means[1] > _WANDERING_RANGE * abs(median(means))

    @cached_property
    def has_few_categories(self) -> bool:
        """Among a few categories, a new value has a new pattern or length as a matter of course."""
        return median([state.distinct or 0 for state in self.earlier] or [0]) <= _FEW_CATEGORIES

    @cached_property
    def mean_is_private(self) -> bool:
        """Whether this batch's mean, or the usual one, would tell of single rows."""
        usual_size = median([state.fit_values for state in self.earlier] or [0])
        return min(self.now.fit_values, usual_size) < FEWEST_IN_A_MEAN

    def compare_share(self, type: str, share: Share, matters: float, *, may_fall: bool = False) -> Comparison | None:
        """A share beside its band, or None if it was not measured or its history is short.

        To leave the band, a share must pass its past variation, the sampling noise of this many rows, and the least
        change that ``matters``. A fall is outside the band only with ``may_fall``.
        """
        return self.compare_counts(type, lambda batch: share(batch.states[self.part]), matters, may_fall=may_fall)

    def compare_counts(self, type: str, counts: Counts, matters: float, *, may_fall: bool = False) -> Comparison | None:
        """The same, for a share that is not in the column's own state."""
        hits, trials = counts(self.batch) or (0, 0)
        if not trials:
            return None
        batches, rates, sizes = [], [], []
        for batch, _ in self._since_accepted(type):
            old_hits, old_trials = counts(batch) or (0, 0)
            if old_trials:
                batches.append(batch)
                rates.append(min(1.0, max(0.0, old_hits / old_trials)))
                sizes.append(old_trials)
        if len(batches) < LONG_HISTORY:
            return None

        # On the arcsine scale a share's noise is the same whatever its level.
        times, trusted = [batch.at for batch in batches], [batch.ordinary for batch in batches]
        expected = forecast(times, [asin(sqrt(rate)) for rate in rates], self.batch.at, trusted)
        known_trials = sum(sizes[-RECENT_BATCHES:])
        # In small batches the median of a rare share is 0. Its mean, without the extremes, is not.
        middle = sorted(rates)[1:-1]
        typical = sum(middle) / len(middle)
        is_rare = min(typical, 1 - typical) * trials < _FEW_HITS
        own_limit = self.own_limit(type)

        def edge(centre: float, side: int) -> float:
            usual = _rate(centre)
            furthest = max if side == ABOVE else min
            if own_limit:
                return usual + side * (own_limit / 100 - SLACK)
            if not matters and not typical:
                # The trait has never occurred and any amount matters, so a single value counts.
                return 0.0
            by_variation = _rate(centre + side * expected.reach(self.z, side))
            if side == ABOVE and len(rates) >= _BATCHES_FOR_A_RECORD:
                by_variation = min(by_variation, max(*rates, usual) + _PAST_THE_RECORD)
            if side == ABOVE:
                by_variation = max(by_variation, next_burst(rates))
            chance = furthest(usual, typical) if is_rare else usual
            by_sampling = count_limit(chance, trials, known_trials, self.z, side) / trials
            return furthest(by_variation, by_sampling, usual + side * matters)

        def band(centre: float) -> tuple[float, float]:
            low = max(0.0, edge(centre, BELOW)) if may_fall else 0.0
            return low, min(1.0, edge(centre, ABOVE))

        rate, bands = hits / trials, [band(centre) for centre in expected.centres]
        low, high = bands[0]
        is_outside = not any(least <= rate <= most for least, most in bands)
        worst = max(rates) if rate > high else min(rates)
        return Comparison(rate, _rate(expected.centre), low, high, worst, is_outside)

    def compare_mean(
        self, type: str, average: Average, matters: Callable[[float, float], float], noise: float = 1
    ) -> Comparison | None:
        """A mean beside its band, or None if it was not measured or its history is short.

        ``matters`` gives the least change that does, from the usual mean and standard deviation. ``noise`` scales
        the allowance for sampling error.
        """
        now = _mean_of(average, self.now)
        if now is None:
            return None
        past = [(batch, old) for batch, state in self._since_accepted(type) if (old := _mean_of(average, state))]
        if len(past) < LONG_HISTORY:
            return None
        times, trusted = [batch.at for batch, _ in past], [batch.ordinary for batch, _ in past]
        expected = forecast(times, [old.mean for _, old in past], self.batch.at, trusted)
        usual_deviation = median([old.deviation for _, old in past])
        rounding = rounding_error(expected.centre)

        if own_limit := self.own_limit(type):
            below = above = max(own_limit * usual_deviation, rounding)
        else:
            # One huge value moves a mean, but it moves the batch's own deviation more.
            by_sampling = noise * self.z * max(usual_deviation, now.deviation) / sqrt(now.size)
            least = max(by_sampling, matters(expected.centre, usual_deviation), rounding)
            # A batch that is smaller than usual varies more.
            widening = sqrt(max(1.0, median([old.size for _, old in past]) / now.size))
            below = max(least, widening * expected.reach(self.z, BELOW))
            above = max(least, widening * expected.reach(self.z, ABOVE))

        low, high = expected.centre - below, expected.centre + above
        is_outside = not any(centre - below <= now.mean <= centre + above for centre in expected.centres)
        side = ABOVE if now.mean > high else BELOW
        worst = expected.centre + side * expected.worst(side)
        return Comparison(now.mean, expected.centre, low, high, worst, is_outside)


def rounding_error(mean: float) -> float:
    """How far a mean can move by rounding alone, in a column of single-precision floats."""
    return max(1e-7 * abs(mean), 1e-12)


def _kind(state: ColumnState) -> tuple[bool, bool]:
    """Whether it was measured as numbers, and whether as text."""
    return state.moments is not None, state.text is not None


def _rate(angle: float) -> float:
    """A share, from its value on the arcsine scale."""
    return sin(min(max(angle, 0.0), pi / 2)) ** 2


def _mean_of(average: Average, state: ColumnState) -> _Mean | None:
    count, total, squares = average(state) or (0, 0, 0)
    if count <= 0:
        return None
    return _Mean(count, total / count, sqrt(max(0.0, squares / count - (total / count) ** 2)))
