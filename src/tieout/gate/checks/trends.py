"""The series behind a finding that no reading holds: that of one segment, or of the days around a rewritten one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from math import exp, log

from tieout.gate.checks.segment_scale import LARGEST_LOGARITHM, gap_of
from tieout.gate.checks.series import RECENT_BATCHES
from tieout.gate.findings import GateFinding, Trend, TrendPoint, tidy
from tieout.gate.state.baseline import Baseline
from tieout.gate.state.batch import Batch, BatchKind
from tieout.gate.state.clock import DAY
from tieout.gate.state.focus import InSegments, LostSegments
from tieout.gate.state.inside import Grouping
from tieout.gate.state.judgement import JudgedBatch, LocatedFinding
from tieout.gate.state.moves import Rewrite
from tieout.gate.state.past import BEFORE_ALL, PastReading, Period
from tieout.gate.state.profile import FEWEST_IN_A_MEAN
from tieout.gate.state.segments import REST, TRAIT_OF_TALLY, Tally
from tieout.gate.state.sums import Sums

# A rewritten day is drawn with this many periods on each side.
_NEIGHBOURS = 21
_TALLY_OF_METRIC = {f"{trait}_rate": tally for tally, trait in TRAIT_OF_TALLY.items()}

_Measure = Callable[[Batch], float | None]
"""It gives None for a batch in which the segment was not measured."""


def with_segment_trend(located: LocatedFinding, judged: Sequence[JudgedBatch], baseline: Baseline) -> GateFinding:
    """The segment is picked by its tag, and only shares and ratios are kept, so a trend holds no row's value."""
    found = located.finding
    if not (found.segment or isinstance(located.focus, InSegments | LostSegments)):
        return found
    return replace(found, _trend=_segment_trend(located, _batches_around(located, judged, baseline)))


def _batches_around(located: LocatedFinding, judged: Sequence[JudgedBatch], baseline: Baseline) -> list[Batch]:
    """The recent batches of the finding's kind, with the later ones of this reading."""
    own = next((one.measured for one in judged if one.measured.batch is located.batch), None)
    is_whole = own.plan.kind == BatchKind.WHOLE_TABLE if own else not baseline.batches.arrivals
    if is_whole:
        earlier = baseline.batches.wholes
        new = [one.measured.batch for one in judged if one.measured.plan.kind == BatchKind.WHOLE_TABLE]
    else:
        earlier = baseline.batches.arrivals
        new = [one.measured.batch for one in judged if one.measured.plan.is_arrival]
    by_time = {batch.at: batch for batch in (*earlier[-RECENT_BATCHES:], *new, located.batch) if batch}
    return [by_time[at] for at in sorted(by_time)]


def _segment_trend(located: LocatedFinding, batches: Sequence[Batch]) -> Trend | None:
    found, focus, batch = located.finding, located.focus, located.batch
    if isinstance(focus, LostSegments):
        lost = focus.absences[0]
        return _trend("value_share", batches, partial(_share, lost.column, lost.tag), lost.since, None)
    if batch is None or found.column is None:
        return None
    if isinstance(focus, InSegments):
        expected = (found.expected_low, found.expected_high)
        return _trend(found.metric, batches, _measure_in(focus, found, batch), batch.at, expected)

    # The fault was found in the whole column and then traced to a segment, which has no band of its own.
    tally = _TALLY_OF_METRIC.get(found.metric)
    if not (found.segment and tally and (tag := _worst_tag(batch, found, found.segment.column, tally))):
        return None
    return _trend(found.metric, batches, partial(_rate, found.segment.column, tag, found.column, tally), batch.at, None)


def _measure_in(focus: InSegments, found: GateFinding, batch: Batch) -> _Measure:
    divider, tag, column = focus.column, focus.tags[0], found.column or ""
    if focus.tally is None:
        return partial(_share, divider, tag)
    if focus.tally != Tally.MEAN_LOG:
        return partial(_rate, divider, tag, column, focus.tally)

    gap_now, factor_now = gap_of(batch, divider, tag, column), float(found.current or 0)

    def factor(other: Batch) -> float | None:
        gap = gap_of(other, divider, tag, column)
        if gap is None or gap_now is None or not factor_now:
            return None
        return exp(min(log(factor_now) + gap - gap_now, LARGEST_LOGARITHM))

    return factor


def _trend(
    metric: str,
    batches: Sequence[Batch],
    measure: _Measure,
    fault_at: float,
    expected: tuple[float | None, float | None] | None,
) -> Trend | None:
    """Where no band was ``expected``, the band is the range of the batches before the fault."""
    values = {batch.at: tidy(value) for batch in batches if (value := measure(batch)) is not None}
    earlier = [value for at, value in values.items() if at < fault_at]
    if not earlier:
        return None
    low, high = expected or (min(earlier), max(earlier))
    points = tuple(TrendPoint(at, value, low, high) for at, value in values.items())
    return Trend("segment" if expected else "segment_range", metric, fault_at, points)


def _share(divider: str, tag: str, batch: Batch) -> float | None:
    counts = batch.inside.histograms.get((divider, Grouping.VALUE))
    return counts.get(tag, 0) / batch.inside.rows if counts is not None and batch.inside.rows else None


def _rate(divider: str, tag: str, column: str, tally: Tally, batch: Batch) -> float | None:
    segments = batch.inside.segments.get(divider)
    if segments is None or column not in segments.tallies or tag not in segments.places:
        return None
    place = segments.places[tag]
    return segments.of(column, tally)[place] / segments.rows[place] if segments.rows[place] else None


def _worst_tag(batch: Batch, found: GateFinding, divider: str, tally: Tally) -> str | None:
    """The segment with the most faulty rows beyond its due. It is None unless the rate rose."""
    segments, column = batch.inside.segments.get(divider), found.column or ""
    usual = float(found.baseline or 0)
    if segments is None or column not in segments.tallies or float(found.current or 0) <= usual:
        return None
    counts = zip(segments.tags, segments.of(column, tally), segments.rows, strict=True)
    excess = {tag: hits - usual * rows for tag, hits, rows in counts}
    worst = max(excess, key=excess.__getitem__)
    return None if worst == REST else worst


def past_trend(rewrite: Rewrite, reading: PastReading) -> Trend | None:
    """The periods around a rewritten one as they are now. The band of one that changed is what it held before."""
    found, held = rewrite.finding, reading.held
    moves = {move.period.start: move for move in rewrite.moves if move.aspect.column == found.column}
    if held is None or not held.grid.is_time or not moves or min(moves) == BEFORE_ALL:
        return None
    periods = [period for period in held.periods if period.start != BEFORE_ALL]
    first = [period.start for period in periods].index(min(moves))
    present, _ = reading.in_periods()
    points = []
    for period in periods[max(0, first - _NEIGHBOURS) : first + _NEIGHBOURS + 1]:
        move = moves.get(period.start)
        now = _of_period(found, period, present.get(period.start, period.sums))
        before = _of_period(found, period, move.before) if move else None
        if now is not None:
            points.append(TrendPoint(period.start * DAY, now, before, before))
    return Trend("past", found.metric, min(moves) * DAY, tuple(points)) if points else None


def _of_period(found: GateFinding, period: Period, sums: Sums) -> float | None:
    """The finding's metric. A count is that of one day, so that a block of days can stand beside a single one."""
    days = period.end - period.start
    if found.column is None:
        return tidy(sums.rows / days)
    column = sums.columns.get(found.column)
    if column is None:
        return None
    if found.metric == "null_count":
        return tidy((sums.rows - column.values) / days)
    if found.metric == "non_finite_count":
        return tidy(column.unfit / days)
    if column.mean is None or column.fit < FEWEST_IN_A_MEAN:
        return None
    return tidy(column.mean if found.metric == "mean" else column.variance**0.5)
