"""Which of a table's kinds of batch a file is measured as, when it is judged as that table's next."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from tieout.gate.plan.batches import BatchScan
from tieout.gate.state.baseline import LONG_HISTORY, Baseline, kept_its_rows
from tieout.gate.state.batch import BatchKind
from tieout.gate.state.clock import DAY
from tieout.gate.state.observation import Days, PlannedBatch, Purpose
from tieout.gate.state.rows import AllRows, OneDay, TimeRange

# A file's span of time leaves out this share of its rows at each end, so that a few late rows do not stretch it.
_STRAGGLERS = 0.05
_HOURS_IN_A_DAY = 24
# A file that spans fewer hours is one day's load, even if it crosses midnight. Two dates are 24 hours apart.
_HOURS_OF_TWO_DAYS = 24
_MOST_DAYS = 31


@dataclass(frozen=True)
class FilePlan:
    scan: BatchScan
    days: Days | None = None


def batch_kind(baseline: Baseline) -> BatchKind | None:
    """None means that the table has too few earlier batches for a file to be compared with."""
    if baseline.watermark.by_day or baseline.grows:
        kind = BatchKind.DAY if baseline.watermark.by_day else BatchKind.PAST_WATERMARK
        return kind if len(baseline.batches.arrivals) >= LONG_HISTORY else None
    # The whole of a table that is only updated in place is no guide to a file of new rows.
    is_rebuilt = any(not kept_its_rows(entry.lost, entry.rows) for entry in baseline.history)
    return BatchKind.WHOLE_TABLE if is_rebuilt and len(baseline.batches.wholes) >= LONG_HISTORY else None


def as_one_batch(kind: BatchKind, rows: int, now: float) -> FilePlan:
    return FilePlan(BatchScan(AllRows(), rows, [PlannedBatch(kind=kind, purpose=Purpose.JUDGE, at=now, rows=rows)]))


def by_day(column: str, hours: Mapping[int, int], rows: int, can_divide: bool) -> FilePlan | None:
    """``hours`` holds the file's rows in each hour. None means that it has several days, and cannot be divided."""
    first, middle, last = (_hour_at(share, hours) for share in (_STRAGGLERS, 0.5, 1 - _STRAGGLERS))
    if last - first < _HOURS_OF_TWO_DAYS:
        day = middle // _HOURS_IN_A_DAY
        return FilePlan(as_one_batch(BatchKind.PAST_WATERMARK, rows, float(day * DAY)).scan, _days(column, {day: rows}))
    if not can_divide:
        return None
    counts = Counter[int]()
    for hour, count in sorted(hours.items()):
        if first // _HOURS_IN_A_DAY <= hour // _HOURS_IN_A_DAY <= last // _HOURS_IN_A_DAY:
            counts[hour // _HOURS_IN_A_DAY] += count
    judged = dict(list(counts.items())[-_MOST_DAYS:])
    batches = [
        PlannedBatch(
            kind=BatchKind.DAY,
            purpose=Purpose.JUDGE,
            at=float(day * DAY),
            rows=count,
            period=day,
            shown=OneDay(column, day),
        )
        for day, count in judged.items()
    ]
    span = TimeRange(column, float(min(judged) * DAY), float((max(judged) + 1) * DAY))
    return FilePlan(BatchScan(span, sum(judged.values()), batches, column), _days(column, judged))


def _hour_at(share: float, hours: Mapping[int, int]) -> int:
    """The hour by which this share of the rows had come."""
    due = share * sum(hours.values())
    for hour in sorted(hours):
        due -= hours[hour]
        if due <= 0:
            return hour
    return max(hours)


def _days(column: str, rows: Mapping[int, int]) -> Days:
    """A file's days are all taken to be complete."""
    newest = max(rows)
    return Days(
        column=column,
        is_first_count=False,
        rows=rows,
        hours={},
        newest_day=newest,
        lag=DAY,
        newest_share=None,
        completeness=(),
        last_day=newest,
        last_hour=(newest + 1) * _HOURS_IN_A_DAY - 1,
        new_days=sorted(rows),
        new_hours=(),
        rows_in_new_hours=0,
    )
