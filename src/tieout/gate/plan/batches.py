"""Choosing a reading's batches: by day, past the watermark, by difference, or the whole table."""

from collections.abc import Sequence
from dataclasses import dataclass

from tieout.gate.plan.days import day_column, time_range
from tieout.gate.plan.table_scan import SMALL_ROWS
from tieout.gate.state.baseline import Baseline, kept_its_rows
from tieout.gate.state.batch import BatchKind
from tieout.gate.state.clock import DAY, HOUR
from tieout.gate.state.context import Reference, RunContext
from tieout.gate.state.observation import Days, Observation, PlannedBatch, Purpose
from tieout.gate.state.rows import AllRows, LeastKey, NewestRows, OneDay, PastWatermark, ScannedRows, TimeRange

# One reading measures eight weeks at most, which shows each weekday often enough.
_MOST_DAYS = 56
# The past of a table this many times SMALL_ROWS is only sampled. Half as many days then get twice the rows each.
_SAMPLED_PAST = 5
# After a long break only the first days are judged, since a lasting fault began in them, and the last days.
_FIRST_DAYS_JUDGED = 15
_LAST_DAYS_JUDGED = 16
# Late rows add a little to a day that was judged. More than this may be a load that ran again.
_RELOAD_GROWTH = 1.2


@dataclass(frozen=True)
class BatchScan:
    """One read of some rows, and the batches that it measures."""

    rows: ScannedRows
    row_count: int
    batches: Sequence[PlannedBatch]
    day_column: str | None = None
    """If it is given, the rows are measured day by day."""
    least_keys: Sequence[LeastKey] = ()
    """These let an index find the rows of its last days alone."""


@dataclass(frozen=True, kw_only=True)
class BatchPlan:
    scans: Sequence[BatchScan] = ()
    difference: PlannedBatch | None = None
    """A batch that needs no scan of its own, since it is this reading minus the last."""
    rows_added: int | None = None
    """The change in the row count, if that is to be judged as the size of a batch."""


def looks_for_batches(observation: Observation, reference: Reference, context: RunContext) -> bool:
    if not observation.profile.rows:
        return False
    # With no baseline nothing can be judged, so batches are measured only to be learned.
    return not context.is_build if reference.has_same_rows else context.learns


def plan_batches(observation: Observation, reference: Reference, context: RunContext) -> BatchPlan:
    baseline, now = reference.baseline, context.now
    if not looks_for_batches(observation, reference, context):
        return _plan_build(observation, reference, context)

    days = observation.days
    day_scans = [*_day_scans(observation, days, baseline), *_hour_scans(observation, days)] if days else []
    by_day = observation.watermark.by_day and day_column(observation) is not None
    # With no checksum, a rebuilt table may have changed in ways that its profile does not show.
    # Nor does a checksum show them just after its columns or their types have changed.
    would_show_a_change = bool(observation.profile.checksum or by_day) and not reference.was_adapted
    if not observation.has_changed and (would_show_a_change or baseline.grows):
        return BatchPlan(scans=day_scans)
    if not by_day:
        return _plan_without_days(observation, baseline, now)

    # Until the watermark has been seen to move, a small table may still be one that is rebuilt.
    has_moved = _was_added_to(observation, baseline) or any(entry.moved for entry in baseline.history)
    if has_moved or observation.profile.rows > SMALL_ROWS:
        return BatchPlan(scans=day_scans)
    return BatchPlan(scans=[*day_scans, _whole_scan(observation, now, _purpose_of_whole(baseline))])


def plan_dry_run(observation: Observation, baseline: Baseline, time_column: str | None, now: float) -> BatchScan:
    """The scan that a batch would most likely need. A dry run reads nothing, so it cannot know."""
    if time_column:
        return BatchScan(TimeRange(time_column, now - DAY, now), 0, (), time_column)
    if baseline.grows and baseline.watermark.rising_key in observation.outline.columns:
        return BatchScan(PastWatermark(baseline.watermark), 0, ())
    return BatchScan(AllRows(), 0, ())


def _plan_build(observation: Observation, reference: Reference, context: RunContext) -> BatchPlan:
    """A full build of a rebuilt table can be judged against production's earlier versions of it."""
    baseline = reference.baseline
    is_full_build = context.against and not context.on_sample and observation.profile.rows > 0
    is_rebuilt = reference.has_same_rows and not (baseline.grows or baseline.watermark.by_day)
    if is_full_build and is_rebuilt:
        return BatchPlan(scans=[_whole_scan(observation, context.now, Purpose.BUILD)])
    return BatchPlan()


def _plan_without_days(observation: Observation, baseline: Baseline, now: float) -> BatchPlan:
    """Until the readings show whether a table grows or is rebuilt, it is measured both ways."""
    position, grows = observation.position, baseline.grows
    column, has_watermark = position.watermark.column, position.watermark.value is not None
    added = observation.profile.rows - baseline.profile.rows
    is_large = observation.profile.rows > SMALL_ROWS
    has_old_rows = bool(baseline.history) and kept_its_rows(position.lost, baseline.profile.rows)
    may_grow = has_old_rows and (grows or added > 0)
    purpose = Purpose.JUDGE if grows else Purpose.LEARN

    scans = []
    if may_grow and column and position.moved and position.new_rows:
        shown = NewestRows(column, position.new_rows)
        batch = PlannedBatch(kind=BatchKind.PAST_WATERMARK, purpose=purpose, at=now, rows=added, shown=shown)
        scans.append(BatchScan(PastWatermark(baseline.watermark), position.new_rows, [batch]))

    # A small table that grows without a watermark is measured whole, so that two readings can be subtracted.
    if not grows or not (has_watermark or is_large):
        scans.append(_whole_scan(observation, now, _purpose_of_whole(baseline)))

    if is_large:
        can_subtract = may_grow and column is None
    else:
        can_subtract = grows and not has_watermark and bool(baseline.batches.wholes)
    difference = None
    if can_subtract and added > 0:
        difference = PlannedBatch(kind=BatchKind.DIFFERENCE, purpose=purpose, at=now, rows=added)
    return BatchPlan(scans=scans, difference=difference, rows_added=added if may_grow and grows else None)


def _was_added_to(observation: Observation, baseline: Baseline) -> bool:
    return observation.position.moved and kept_its_rows(observation.position.lost, baseline.profile.rows)


def _purpose_of_whole(baseline: Baseline) -> Purpose:
    """One bad batch hardly moves the whole of a table that grows, so that is not judged."""
    return Purpose.LEARN if baseline.grows else Purpose.JUDGE


def _whole_scan(observation: Observation, now: float, purpose: Purpose) -> BatchScan:
    rows = observation.profile.rows
    return BatchScan(AllRows(), rows, [PlannedBatch(kind=BatchKind.WHOLE_TABLE, purpose=purpose, at=now, rows=rows)])


def _day_scans(observation: Observation, days: Days, baseline: Baseline) -> list[BatchScan]:
    purposes = _purposes_of_days(observation, days, baseline)
    if not purposes:
        return []
    batches = [
        PlannedBatch(
            kind=BatchKind.DAY,
            purpose=purpose,
            at=float(day * DAY),
            rows=days.rows_on(day),
            period=day,
            shown=OneDay(days.column, day),
        )
        for day, purpose in purposes.items()
    ]
    first, last = min(purposes), max(purposes)
    row_count = sum(rows for day, rows in days.rows.items() if first <= day <= last)
    rows = time_range(observation, days.column, first * DAY, (last + 1) * DAY)
    return [BatchScan(rows, row_count, batches, days.column, observation.least_keys)]


def _purposes_of_days(observation: Observation, days: Days, baseline: Baseline) -> dict[int, Purpose]:
    """The days to measure, oldest first."""
    purposes = {}
    last_judged = baseline.calendar.last_day or 0
    rows_when_judged = baseline.calendar.days.get(last_judged, float("inf"))
    if observation.has_changed and days.rows_on(last_judged) > _RELOAD_GROWTH * rows_when_judged:
        purposes[last_judged] = Purpose.RELOAD

    if days.is_first_count:
        is_sampled = observation.profile.rows > _SAMPLED_PAST * SMALL_ROWS
        most_days = _MOST_DAYS // 2 if is_sampled else _MOST_DAYS
        return purposes | dict.fromkeys(days.new_days[-most_days:], Purpose.BACKFILL)

    new_days = days.new_days[-_MOST_DAYS:]
    unjudged = new_days[_FIRST_DAYS_JUDGED:-_LAST_DAYS_JUDGED]
    return purposes | {day: Purpose.LEARN if day in unjudged else Purpose.JUDGE for day in new_days}


def _hour_scans(observation: Observation, days: Days) -> list[BatchScan]:
    if not days.new_hours:
        return []
    first, last, rows = days.new_hours[0], days.new_hours[-1], days.rows_in_new_hours
    batch = PlannedBatch(
        kind=BatchKind.DAY,
        purpose=Purpose.EARLY_LOOK,
        at=float(first // 24 * DAY),
        rows=rows,
        shown=NewestRows(days.column, rows),
    )
    return [BatchScan(time_range(observation, days.column, first * HOUR, (last + 1) * HOUR), rows, [batch])]
