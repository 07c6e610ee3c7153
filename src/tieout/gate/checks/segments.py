"""Column checks within segments: a measure that is wrong in one segment, while the other rows are as usual."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from math import exp, log, sqrt
from typing import NamedTuple

from tieout.gate.checks.forecast import ABOVE, BELOW, forecast, median, z_for
from tieout.gate.checks.metrics import TRAITS
from tieout.gate.checks.odds import Hits, chance_of_at_least, pooled
from tieout.gate.checks.series import RECENT_BATCHES, Series
from tieout.gate.checks.shares import FAR_OUTSIDE, SURE_FACTOR, Outcomes
from tieout.gate.findings import finding, segment_of
from tieout.gate.state.baseline import LONG_HISTORY
from tieout.gate.state.batch import Batch
from tieout.gate.state.focus import InSegments
from tieout.gate.state.judgement import Focused
from tieout.gate.state.segments import REST, TRAIT_OF_TALLY, Segments, Tally
from tieout.model.findings import Severity

# A segment is judged if it was measured in this share of the recent batches.
_USUALLY_MEASURED = 0.7

# A scale must move this far, and pass the furthest that it had moved by this factor.
_SCALE_MATTERS = log(1.2)
_PAST_THE_RECORD = 1.75
# A segment's mean may be steadier than chance would have it, as under a timetable. So half of chance is the floor.
_SAMPLING_NOISE = 0.5
# A segment shares in a fault as far as it is off by more than this many standard deviations.
_ORDINARY_DEVIATIONS = 2.5
# The exponential of a larger number could overflow.
_LARGEST_LOGARITHM = 200

# A rate must be this unlikely under the highest rate that could have been expected, and this far above it.
_UNLIKELY = 1e-7
_RATE_MATTERS = 0.15
_FEWEST_HITS = 5
# A small segment's record may be chance, so this many of its hits are not counted.
_STRAY_HITS = 1
# A trait surely marks a fault if nearly all of this many rows have it, where no segment ever had it in most.
_NEARLY_ALL = 0.98
_ROWS_TO_BE_SURE = 15
_MOST_ROWS = 0.7


class _Odd(NamedTuple):
    """A segment in which a measure is outside its band."""

    tag: str
    rows: int
    usual: float
    value: float
    band: tuple[float, float]
    fault: float
    """Its part of the fault, in a unit that adds up over segments."""
    fit: float
    """How well it explains the fault. A segment that holds just the faulty rows fits best."""
    is_sure: bool


class _Division(NamedTuple):
    """What one column's segments show of a fault."""

    column: str
    odd: Sequence[_Odd]
    """The largest part of the fault comes first."""
    whole_fault: float


Past = Sequence[tuple[Batch, Segments]]


def _divisions(series: Series, type: str) -> Iterator[tuple[str, Segments, Past]]:
    """Each column that divides the batch, with its segments now and in the recent batches."""
    column = series.column or ""
    for divider, now in series.batch.inside.segments.items():
        if column in now.tallies and not series.own_limit(type):
            held = [(batch, batch.inside.segments.get(divider)) for batch in series.looked_into(type)]
            past = [(batch, then) for batch, then in held if then and column in then.tallies][-RECENT_BATCHES:]
            if len(past) >= LONG_HISTORY:
                yield divider, now, past


def _outcome(
    series: Series, type: str, metric: str, tally: Tally, found: Sequence[_Division], tell: Callable[[_Odd], str]
) -> Outcomes:
    """One finding, on the division that explains the fault best."""
    if not found:
        return
    best = max(found, key=lambda division: sum(odd.fit for odd in division.odd) / sqrt(len(division.odd)))
    worst, rows = best.odd[0], sum(series.batch.inside.segments[best.column].rows)
    label = series.batch.inside.labels.get(best.column, {}).get(worst.tag)
    segment = segment_of(best.column, label, worst.fault / best.whole_fault, worst.rows / rows)
    where = f"one {best.column}, which has {worst.rows / rows:.1%} of the rows"
    message = f"{tell(worst)} in {where}."
    if len(best.odd) > 1:
        message += f" {len(best.odd) - 1} more values of {best.column} are off too."
    severity: Severity = "CRITICAL" if worst.is_sure else "WARNING"
    told = finding(type, severity, series.column, metric, worst.usual, worst.value, message, worst.band)
    yield Focused(replace(told, segment=segment), InSegments(best.column, tuple(odd.tag for odd in best.odd), tally))


# The scale of a number


class _Level(NamedTuple):
    """The mean logarithm of a column within a segment, and outside it."""

    size: float
    inside: float
    outside: float

    @property
    def gap(self) -> float:
        """A change that moves all rows alike, such as the weather or a new unit, does not move this."""
        return self.inside - self.outside


def scale(series: Series) -> Outcomes:
    if series.now.numbers is None or series.follows_calendar:
        return
    column, found = series.column or "", []
    watched = sum(len(segments.tags) * len(segments.tallies) for segments in series.batch.inside.segments.values())
    for divider, now, past in _divisions(series, "distribution_shift"):
        levels = _levels(now, column)
        earlier = [(batch, _levels(then, column)) for batch, then in past]
        odd, whole_fault = [], 0.0
        for tag, level in levels.items():
            own = [(batch, then[tag]) for batch, then in earlier if tag in then]
            if len(own) < max(LONG_HISTORY, _USUALLY_MEASURED * len(past)):
                continue
            whole_fault += _excess(level, own)
            if one := _odd_scale(series, now, tag, level, own, z_for(watched)):
                odd.append(one)
        if odd:
            odd.sort(key=lambda one: -one.fault)
            found.append(_Division(divider, odd, max(whole_fault, sum(one.fault for one in odd))))

    def tell(odd: _Odd) -> str:
        return f"a typical value is {odd.value:.3g} times its usual size"

    yield from _outcome(series, "distribution_shift", "segment_scale", Tally.MEAN_LOG, found, tell)


def _levels(segments: Segments, column: str) -> dict[str, _Level]:
    sizes, means = segments.of(column, Tally.SIZED), segments.of(column, Tally.MEAN_LOG)
    all_sizes, total = sum(sizes), sum(size * mean for size, mean in zip(sizes, means, strict=True))
    return {
        tag: _Level(size, mean, (total - size * mean) / (all_sizes - size))
        for tag, size, mean in zip(segments.tags, sizes, means, strict=True)
        if tag != REST and 0 < size < all_sizes
    }


def _excess(level: _Level, own: Sequence[tuple[Batch, _Level]]) -> float:
    """How far a segment's own level is from its usual one, beyond its ordinary variation, times its rows."""
    earlier = [then.inside for _, then in own]
    usual = sum(earlier) / len(earlier)
    deviation = sqrt(sum((one - usual) ** 2 for one in earlier) / len(earlier))
    return max(0.0, abs(level.inside - usual) - _ORDINARY_DEVIATIONS * deviation) * level.size


def _odd_scale(
    series: Series, now: Segments, tag: str, level: _Level, own: Sequence[tuple[Batch, _Level]], z: float
) -> _Odd | None:
    gaps = [then.gap for _, then in own]
    if min(gaps) <= level.gap <= max(gaps) or abs(level.gap - median(gaps)) < _SCALE_MATTERS:
        return None
    # A large segment that moves opens a gap to every other. The one at fault has moved further than its outside.
    moved = level.inside - median([then.inside for _, then in own])
    others_moved = level.outside - median([then.outside for _, then in own])
    if abs(moved) < max(abs(others_moved), _SCALE_MATTERS):
        return None

    expected = forecast([batch.at for batch, _ in own], gaps, series.batch.at, [batch.ordinary for batch, _ in own])
    side = ABOVE if level.gap > expected.centre else BELOW
    deviation = now.of(series.column or "", Tally.LOG_DEVIATION)[now.places[tag]]
    by_sampling = _SAMPLING_NOISE * z * deviation / sqrt(level.size)
    # A segment that is smaller than usual varies more.
    widening = sqrt(max(1.0, median([then.size for _, then in own]) / level.size))
    largest_swing = max(expected.worst(ABOVE), expected.worst(BELOW))
    by_history = widening * max(expected.reach(z, side), _PAST_THE_RECORD * largest_swing)
    reach = max(_SCALE_MATTERS, by_sampling, by_history)
    if any(abs(level.gap - centre) <= reach for centre in expected.centres):
        return None

    shift = level.gap - expected.centre
    is_sure = abs(shift) >= max(log(SURE_FACTOR), FAR_OUTSIDE * reach)
    factor, low, high = (exp(min(one, _LARGEST_LOGARITHM)) for one in (shift, -reach, reach))
    fault = max(_excess(level, own), (abs(shift) - reach) * level.size)
    return _Odd(tag, now.rows[now.places[tag]], 1.0, factor, (low, high), fault, shift**2 * level.size, is_sure)


# The rate of NULLs, blanks, zeros or negatives


def rates(series: Series) -> Outcomes:
    for tally, name in TRAIT_OF_TALLY.items():
        is_sign = tally in (Tally.ZEROS, Tally.NEGATIVES)
        if not series.now.count_of(name) or (is_sign and series.follows_calendar):
            continue
        trait = TRAITS[name]
        found = [
            division
            for divider, now, past in _divisions(series, trait.type)
            if (division := _odd_rates(series, tally, divider, now, past))
        ]

        def tell(odd: _Odd, words: str = trait.words) -> str:
            return f"{odd.value:.0%} of the values {words}, where {odd.usual:.0%} is usual,"

        yield from _outcome(series, trait.type, f"segment_{name}_rate", tally, found, tell)


def _hits(segments: Segments, column: str, tally: Tally) -> dict[str, Hits]:
    return {
        tag: Hits(count, rows)
        for tag, count, rows in zip(segments.tags, segments.of(column, tally), segments.rows, strict=True)
    }


def _odd_rates(series: Series, tally: Tally, divider: str, now: Segments, past: Past) -> _Division | None:
    column = series.column or ""
    counts = _hits(now, column, tally)
    whole = pooled(list(counts.values()))
    suspects = {tag: hits for tag, hits in counts.items() if hits.found >= _FEWEST_HITS and hits.share >= _RATE_MATTERS}
    suspects.pop(REST, None)
    if not suspects:
        return None

    earlier: dict[str, list[Hits]] = {}
    for _, then in past:
        for tag, hits in _hits(then, column, tally).items():
            earlier.setdefault(tag, []).append(hits)
    usual = {tag: median([hits.share for hits in own]) for tag, own in earlier.items()}
    # What has struck one segment, as a storm strikes an airport, may strike any other.
    largest_burst = max(0.0, *(_record(own) - usual[tag] for tag, own in earlier.items()))

    odd = []
    for tag, hits in suspects.items():
        own = earlier.get(tag, [])
        if len(own) < max(LONG_HISTORY, _USUALLY_MEASURED * len(past)):
            continue
        outside = Hits(whole.found - hits.found, whole.trials - hits.trials)
        # A rate that has never been seen in n rows may still be about 1 in n.
        highest = max(_record(own), usual[tag] + largest_burst, outside.share, 1 / pooled(own).trials)
        if hits.share >= highest + _RATE_MATTERS and chance_of_at_least(hits, highest) <= _UNLIKELY:
            is_whole = hits.share >= _NEARLY_ALL and hits.found >= _ROWS_TO_BE_SURE and highest <= _MOST_ROWS
            is_sure = is_whole and not (series.wanders and tally in (Tally.ZEROS, Tally.NEGATIVES))
            fault = hits.found - usual[tag] * hits.trials
            band = (0.0, highest + _RATE_MATTERS)
            odd.append(
                _Odd(tag, int(hits.trials), usual[tag], hits.share, band, fault, fault**2 / hits.trials, is_sure)
            )
    if not odd:
        return None
    odd.sort(key=lambda one: -one.fault)
    whole_fault = whole.found - sum(usual.get(tag, 0) * hits.trials for tag, hits in counts.items())
    return _Division(divider, odd, max(whole_fault, sum(one.fault for one in odd)))


def _record(counts: Sequence[Hits]) -> float:
    return max(max(0.0, hits.found - _STRAY_HITS) / hits.trials for hits in counts)
