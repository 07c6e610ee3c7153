"""Measuring what is inside the batches of one scan, once the states of their columns are known."""

from collections.abc import Sequence
from dataclasses import replace

from tieout.gate.collect.histograms import scan_histograms
from tieout.gate.collect.reader import TableReader
from tieout.gate.collect.segment_scan import scan_segments
from tieout.gate.collect.stacking import NO_PERIOD, Periods
from tieout.gate.collect.tie_scan import scan_sampled_ties, try_ties
from tieout.gate.collect.totals import scan_totals
from tieout.gate.plan import ties
from tieout.gate.plan.batches import BatchScan
from tieout.gate.plan.inside import InsidePlan, guide_states, plan_inside
from tieout.gate.state.baseline import LONG_HISTORY, Baseline
from tieout.gate.state.batch import Batch, BatchKind
from tieout.gate.state.clock import DAY
from tieout.gate.state.inside import Inside
from tieout.gate.state.observation import MeasuredBatch, Observation, PlannedBatch, Purpose
from tieout.gate.state.rows import TimeRange
from tieout.gate.state.segments import BATCHES_WITH_SEGMENTS
from tieout.gate.state.ties import Tie

# Ties are tried on the newest days that have this many rows together.
_ROWS_FOR_A_TRIAL = 1000
# A past with more rows is looked into for two weeks only, which is just enough for a finding to be CRITICAL.
_MOST_ROWS_OF_A_PAST = 200_000
_DAYS_OF_A_LARGE_PAST = 14


def periods_of(reader: TableReader, scan: BatchScan) -> Periods:
    period = reader.day_number(scan.day_column) if scan.day_column else NO_PERIOD
    return Periods(reader, reader.narrowed_to(scan.rows), period, scan.row_count)


def with_insides(
    reader: TableReader,
    scan: BatchScan,
    measured: Sequence[MeasuredBatch],
    observation: Observation,
    baseline: Baseline,
) -> Sequence[MeasuredBatch]:
    wanted = [one for one in measured if _is_looked_into(one.plan, observation) and one.batch.states]
    if not wanted:
        return measured
    if wanted[0].plan.purpose == Purpose.BACKFILL and scan.row_count > _MOST_ROWS_OF_A_PAST:
        wanted = wanted[-_DAYS_OF_A_LARGE_PAST:]
    is_whole = wanted[0].plan.kind == BatchKind.WHOLE_TABLE
    earlier = baseline.batches.wholes if is_whole else baseline.batches.arrivals
    is_judged = len(earlier) >= LONG_HISTORY and any(one.plan.purpose == Purpose.JUDGE for one in wanted)
    batches, planned = [one.batch for one in wanted], [one.plan for one in wanted]

    plan = plan_inside(reader.outline, batches, earlier, is_judged)
    watched = _ties_to_watch(reader, _newest(scan, planned, _days_for_a_trial(planned)), batches, earlier)
    recent = _newest(scan, planned, len(planned) if is_judged else BATCHES_WITH_SEGMENTS)
    time_column = None if scan.day_column else observation.watermark.time_column
    insides = _scan(reader, _newest(scan, planned, len(planned)), recent, plan, watched, time_column, baseline)
    return [
        replace(one, batch=replace(one.batch, inside=insides.get(one.plan.period, Inside())))
        if one.plan in planned
        else one
        for one in measured
    ]


def list_inside_statements(reader: TableReader, scan: BatchScan, baseline: Baseline) -> None:
    """A dry run has no states to plan from, so it goes by the last batch that was learned."""
    earlier = baseline.batches.arrivals or baseline.batches.wholes
    plan = plan_inside(reader.outline, earlier[-1:], earlier, is_judged=len(earlier) >= LONG_HISTORY)
    _scan(reader, scan, scan, plan, ties.still_watched(reader.outline, earlier), None, baseline)


def _is_looked_into(batch: PlannedBatch, observation: Observation) -> bool:
    if batch.kind == BatchKind.WHOLE_TABLE:
        return batch.purpose == Purpose.JUDGE and not observation.watermark.by_day
    return batch.is_arrival


def _newest(scan: BatchScan, batches: Sequence[PlannedBatch], days: int) -> BatchScan:
    """The scan, narrowed to the last of its days."""
    if not (scan.day_column and isinstance(scan.rows, TimeRange)):
        return scan
    kept = batches[-days:]
    start = float(kept[0].period * DAY)
    least_key = next((key for key in reversed(scan.least_keys) if key.since <= start), scan.rows.least_key)
    rows = replace(scan.rows, start=start, least_key=least_key)
    return replace(scan, rows=rows, row_count=sum(batch.rows for batch in kept))


def _days_for_a_trial(batches: Sequence[PlannedBatch]) -> int:
    rows = 0
    for days, batch in enumerate(reversed(batches), 1):
        rows += batch.rows
        if rows >= _ROWS_FOR_A_TRIAL:
            return days
    return len(batches)


def _ties_to_watch(
    reader: TableReader, scan: BatchScan, batches: Sequence[Batch], earlier: Sequence[Batch]
) -> list[Tie]:
    watched = ties.still_watched(reader.outline, earlier)
    if not ties.is_time_to_search(earlier, batches[-1].at):
        return watched
    guide = guide_states(reader.outline, batches)
    trial = try_ties(periods_of(reader, scan), ties.candidates(reader.outline, guide, watched))
    return ties.with_those_that_hold(watched, trial, guide)


def _scan(
    reader: TableReader,
    whole: BatchScan,
    recent: BatchScan,
    plan: InsidePlan,
    watched: Sequence[Tie],
    time_column: str | None,
    baseline: Baseline,
) -> dict[int, Inside]:
    every_row, recent_rows = periods_of(reader, whole), periods_of(reader, recent)
    totals = scan_totals(every_row, plan, watched, time_column)
    histograms, labels = scan_histograms(every_row, plan.histograms, baseline.secret)
    segments = scan_segments(recent_rows, plan, baseline.secret)
    sampled_ties = scan_sampled_ties(recent_rows, watched)
    return {
        period: replace(
            inside,
            histograms=histograms.get(period, {}),
            labels=labels.get(period, {}),
            segments=segments.get(period, {}),
            ties={**inside.ties, **sampled_ties.get(period, {})},
        )
        for period, inside in totals.items()
    }
