"""The column check for numbers that have the wrong size in one segment, as if they were in another unit."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import exp, log, sqrt
from typing import NamedTuple

from tieout.gate.checks.forecast import ABOVE, BELOW, forecast, median, z_for
from tieout.gate.checks.segments import Division, Odd, Past, divisions, is_usually_measured, outcome
from tieout.gate.checks.series import Series
from tieout.gate.checks.shares import FAR_OUTSIDE, SURE_FACTOR, Outcomes
from tieout.gate.state.baseline import LONG_HISTORY
from tieout.gate.state.batch import Batch
from tieout.gate.state.clock import DAY
from tieout.gate.state.segments import REST, Segments, Tally

# A scale must move this far, and by this many standard errors.
_SCALE_MATTERS = log(1.2)
_STANDARD_ERRORS = 3.3
# It must pass the furthest that any segment had moved by this factor.
_PAST_THE_RECORD = 1.5
# If the shape of a segment's numbers has changed too, by this much, its band is wider.
_SHAPE_MATTERS = 0.05
_PAST_ITS_SWINGS = 1.25
_WIDER_FOR_OTHER_ROWS = 2
# A segment shares in a fault as far as it is off by more than this many standard deviations.
_ORDINARY_DEVIATIONS = 2.5
# The exponential of a larger number could overflow.
LARGEST_LOGARITHM = 200


class _Level(NamedTuple):
    """The mean logarithm of a column within a segment, and outside it."""

    batch: Batch
    size: float
    inside: float
    outside: float
    deviation: float
    negative_share: float

    @property
    def gap(self) -> float:
        """A change that moves all rows alike, such as a season or a new unit, does not move this."""
        return self.inside - self.outside


_Histories = Mapping[str, Sequence[_Level]]
"""The earlier levels of each segment."""


def scale(series: Series) -> Outcomes:
    if series.now.numbers is None or series.follows_calendar:
        return
    found = [
        division
        for divider, now, past in divisions(series, "distribution_shift")
        if (division := _odd_scales(series, divider, now, past))
    ]

    def tell(odd: Odd) -> str:
        return f"a typical value is {odd.value:.3g} times its usual size"

    yield from outcome(series, "distribution_shift", "segment_scale", Tally.MEAN_LOG, found, tell)


def _odd_scales(series: Series, divider: str, now: Segments, past: Past) -> Division | None:
    column = series.column or ""
    levels = _levels(series.batch, now, column)
    suspects = _far_from_usual(levels, past, column)
    if not suspects:
        return None
    histories = defaultdict[str, list[_Level]](list)
    for batch, then in past:
        for tag, level in _levels(batch, then, column).items():
            histories[tag].append(level)
    odd = [one for tag in suspects if (one := _odd_scale(series, now, tag, levels[tag], histories))]
    if not odd:
        return None
    odd.sort(key=lambda one: -one.fault)
    known = [tag for tag in levels if is_usually_measured(len(histories[tag]), past)]
    whole_fault = sum(_excess(levels[tag], histories[tag]) for tag in known)
    return Division(divider, odd, max(whole_fault, sum(one.fault for one in odd)))


def _levels(batch: Batch, segments: Segments, column: str) -> dict[str, _Level]:
    sizes, means = segments.of(column, Tally.SIZED), segments.of(column, Tally.MEAN_LOG)
    deviations, negatives = segments.of(column, Tally.LOG_DEVIATION), segments.of(column, Tally.NEGATIVES)
    all_sizes, total = sum(sizes), sum(size * mean for size, mean in zip(sizes, means, strict=True))
    return {
        tag: _Level(batch, size, mean, (total - size * mean) / (all_sizes - size), deviation, negative / size)
        for tag, size, mean, deviation, negative in zip(segments.tags, sizes, means, deviations, negatives, strict=True)
        if tag != REST and 0 < size < all_sizes
    }


def gap_of(batch: Batch, divider: str, tag: str, column: str) -> float | None:
    """How far a segment's mean logarithm is from that of the other rows. It is None if that was not measured."""
    segments = batch.inside.segments.get(divider)
    if segments is None or column not in segments.tallies:
        return None
    level = _levels(batch, segments, column).get(tag)
    return level.gap if level else None


def _far_from_usual(levels: Mapping[str, _Level], past: Past, column: str) -> list[str]:
    """A quick test, which spares most segments a forecast."""
    earlier = [(then.places, then.of(column, Tally.SIZED), then.of(column, Tally.MEAN_LOG)) for _, then in past]
    suspects = []
    for tag, level in levels.items():
        own = [means[places[tag]] for places, sizes, means in earlier if tag in places and sizes[places[tag]]]
        if is_usually_measured(len(own), past):
            by_sampling = _STANDARD_ERRORS * level.deviation / sqrt(level.size)
            if abs(level.inside - median(own)) >= max(_SCALE_MATTERS, by_sampling):
                suspects.append(tag)
    return suspects


def _odd_scale(series: Series, now: Segments, tag: str, level: _Level, histories: _Histories) -> Odd | None:
    own = histories[tag]
    if len(own) < LONG_HISTORY:
        return None
    # A large segment that moves opens a gap to every other. The one at fault has moved further than its outside.
    moved = level.inside - median([then.inside for then in own])
    others_moved = level.outside - median([then.outside for then in own])
    if abs(moved) < abs(others_moved):
        return None

    times, trusted = [then.batch.at for then in own], [then.batch.ordinary for then in own]
    expected = forecast(times, [then.gap for then in own], series.batch.at, trusted)
    side = ABOVE if level.gap > expected.centre else BELOW
    # Each measure of each division has an equal part of the budget, which its segments share by their sizes.
    watched = sum(len(segments.tallies) for segments in series.batch.inside.segments.values())
    z = z_for(round(watched * sum(now.rows) / now.rows[now.places[tag]]))
    # A segment that is smaller than usual varies more.
    widening = sqrt(max(1.0, median([then.size for then in own]) / level.size))
    reach = max(
        _SCALE_MATTERS,
        _STANDARD_ERRORS * median([then.deviation for then in own]) / sqrt(level.size),
        widening * expected.reach(z, side),
        _record_of_the_outside(own),
    )
    distance = min(abs(level.gap - centre) for centre in expected.centres)
    if distance <= reach:
        return None
    reach = max(reach, _PAST_THE_RECORD * _record_of_any_segment(histories, level.size))
    if _may_hold_other_rows(level, own):
        reach *= _WIDER_FOR_OTHER_ROWS
    if distance <= reach:
        return None

    shift = level.gap - expected.centre
    is_sure = abs(shift) >= max(log(SURE_FACTOR), FAR_OUTSIDE * reach)
    factor, low, high = (exp(min(one, LARGEST_LOGARITHM)) for one in (shift, -reach, reach))
    fault = max(_excess(level, own), (abs(shift) - reach) * level.size)
    return Odd(tag, now.rows[now.places[tag]], 1.0, factor, (low, high), fault, shift**2 * level.size, is_sure)


def _record_of_any_segment(histories: _Histories, size: float) -> float:
    """What has happened to one segment, such as a new timetable, may happen to any other.

    A swing of a smaller segment counts for less. So that one incident does not hide the next, the largest swing
    counts only if its batch had no finding.
    """
    swings, ordinary = defaultdict[float, float](float), {}
    for own in filter(None, histories.values()):
        for then, surprise in zip(own, _surprises(own), strict=True):
            swing = surprise * sqrt(min(1.0, then.size / size))
            swings[then.batch.at] = max(swings[then.batch.at], swing)
            ordinary[then.batch.at] = then.batch.ordinary
    largest, second, *_ = sorted(swings, key=swings.__getitem__, reverse=True)
    return swings[largest if ordinary[largest] else second]


def _surprises(own: Sequence[_Level]) -> list[float]:
    """How far each gap was from the usual one. What recurs on the same weekday is no surprise."""
    usual, by_weekday = median([then.gap for then in own]), defaultdict[float, list[_Level]](list)
    for then in own:
        by_weekday[then.batch.at // DAY % 7].append(then)
    surprises = []
    for then in own:
        peers = [peer.gap for peer in by_weekday[then.batch.at // DAY % 7] if peer is not then]
        surprises.append(min(abs(then.gap - usual), abs(then.gap - median(peers or [usual]))))
    return surprises


def _record_of_the_outside(own: Sequence[_Level]) -> float:
    """What has moved all the rows, as the weather does, may move those of one segment."""
    usual = median([then.outside for then in own])
    return max((abs(then.outside - usual) for then in own if then.batch.ordinary), default=0.0)


def _may_hold_other_rows(level: _Level, own: Sequence[_Level]) -> bool:
    """A new unit leaves both the spread of the logarithms and the signs as they were."""
    usual_spread = median([then.deviation for then in own])
    swings = [_PAST_ITS_SWINGS * abs(then.deviation - usual_spread) for then in own]
    negatives = median([then.negative_share for then in own])
    noise_of_signs = _STANDARD_ERRORS * sqrt(max(0.0, negatives * (1 - negatives)) / level.size)
    has_another_spread = abs(level.deviation - usual_spread) > max(_SHAPE_MATTERS, *swings)
    has_other_signs = abs(level.negative_share - negatives) > max(_SHAPE_MATTERS, noise_of_signs)
    return has_another_spread or has_other_signs


def _excess(level: _Level, own: Sequence[_Level]) -> float:
    """How far a segment's own level is from its usual one, beyond its ordinary variation, times its rows."""
    earlier = [then.inside for then in own]
    usual = sum(earlier) / len(earlier)
    deviation = sqrt(sum((one - usual) ** 2 for one in earlier) / len(earlier))
    return max(0.0, abs(level.inside - usual) - _ORDINARY_DEVIATIONS * deviation) * level.size
