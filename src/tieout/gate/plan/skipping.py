"""Choosing the periods that a reading leaves unread: those proven unchanged, or those that wait under ``rescan``."""

import hmac
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import floor
from typing import NamedTuple

from tieout.gate.findings import NotChecked
from tieout.gate.plan.config_changes import config_changes
from tieout.gate.plan.grids import age_of, settling_age
from tieout.gate.plan.past import PastPlan
from tieout.gate.state.baseline import Baseline
from tieout.gate.state.clock import DAY, WEEK, date_of
from tieout.gate.state.context import ConfigChanges, RunContext
from tieout.gate.state.outline import Outline
from tieout.gate.state.past import BEFORE_ALL, Cells, Past, Period
from tieout.model.schema import Partition

# The newest periods hold the watermark, and the rows that the next batch may share a day with.
_NEWEST_ALWAYS_READ = 2
# Where rows age out, a daily run finds up to this many of the oldest periods gone or cut.
_OLDEST_READ_UNDER_RETENTION = 3
# Without ``rescan``, distinct values are counted again after this time, or if this share of the old rows is read.
_DISTINCTS_KEPT_FOR = WEEK
_SHARE_THAT_MAY_MOVE_DISTINCTS = 0.1
# Each stretch of skipped periods adds a condition to the scan, so only the largest are skipped.
_MOST_STRETCHES = 20
_VERSION_BYTES = 8
_MOST_NAMED = 3


class Stretch(NamedTuple):
    """Neighbouring periods that are skipped. It reaches up to the start of the next period that is read."""

    start: int
    end: int
    periods: Sequence[Period]

    @property
    def rows(self) -> int:
        return sum(period.sums.rows for period in self.periods)


def plan_skipping(plan: PastPlan, outline: Outline, baseline: Baseline, context: RunContext) -> PastPlan:
    held = plan.held
    if held is None or not (plan.partitions or context.rescan) or not _sums_still_fit(held, outline, baseline):
        return plan
    if plan.partitions:
        versions = versions_of(held.periods, plan.partitions, baseline.secret)
        may_wait = [bool(one.version and one.version == now) for one, now in zip(held.periods, versions, strict=True)]
    else:
        may_wait = _not_yet_due(held, baseline, context.rescan or 0, context.now)
    first_batch_day = baseline.calendar.last_day if held.grid.is_time else None
    skipped = [
        period
        for period, waits in list(zip(held.periods, may_wait, strict=True))[:-_NEWEST_ALWAYS_READ]
        if waits and period.dispute is None and (first_batch_day is None or period.end <= first_batch_day)
    ]
    largest = sorted(stretches(held, skipped), key=lambda stretch: -stretch.rows)[:_MOST_STRETCHES]
    skipped = [period for stretch in sorted(largest) for period in stretch.periods]
    if not skipped:
        return plan
    keeps_distincts = _may_keep_distincts(held, skipped, context)
    unique = _still_unique(held, outline, baseline) if plan.partitions and keeps_distincts else ()
    return replace(plan, grid=held.grid, skipped=skipped, keeps_distincts=keeps_distincts, unique_when_skipped=unique)


def _still_unique(held: Past, outline: Outline, baseline: Baseline) -> tuple[str, ...]:
    """Accepting part of a change can take in periods whose keys were never counted into the profile."""
    restarts = [one for one in baseline.restarts if one.column or one.type]
    if not outline.has_snapshot or any(one.at >= held.distincts_counted_at - _DISTINCTS_KEPT_FOR for one in restarts):
        return ()
    return tuple(name for name, column in outline.columns.items() if column.whole and baseline.profile.is_unique(name))


def stretches(held: Past, skipped: Sequence[Period]) -> list[Stretch]:
    starts, found, run = {period.start for period in skipped}, list[Stretch](), list[Period]()
    for period in held.periods:
        if period.start in starts:
            run.append(period)
        elif run:
            found.append(Stretch(run[0].start, period.start, run))
            run = []
    return found


def without_recounted(plan: PastPlan, counts: Mapping[int, int]) -> PastPlan:
    """The plan without the skipped periods whose row counts have changed. ``counts`` are those of their cells."""
    starts = [period.start for period in plan.skipped]
    rows = dict.fromkeys(starts, 0)
    has_rows_after = set[int]()
    for start, count in counts.items():
        period = plan.skipped[max(0, bisect_right(starts, start) - 1)]
        rows[period.start] += count
        if start >= period.end:
            has_rows_after.add(period.start)
    same = [one for one in plan.skipped if rows[one.start] == one.sums.rows and one.start not in has_rows_after]
    is_scattered = plan.held is None or len(stretches(plan.held, same)) > _MOST_STRETCHES
    return replace(plan, skipped=[] if is_scattered else same)


def has_seen_the_newest_rows(plan: PastPlan, earlier: Cells, arrived: Cells) -> bool:
    """If the newest periods are gone, the watermark lies in one that was skipped."""
    return any(start > plan.skipped[-1].start for start in (*earlier, *arrived))


def versions_of(periods: Sequence[Period], partitions: Sequence[Partition] | None, secret: str) -> list[str | None]:
    """For each period, a keyed hash of the partitions that reach into it, or into the gap that follows it."""
    if not partitions:
        return [None] * len(periods)
    starts = [period.start for period in periods]
    reaching: list[list[str | None]] = [[] for _ in periods]
    for partition in partitions:
        first, last = (bisect_right(starts, day) - 1 for day in (partition.first_day, partition.last_day))
        for at in range(max(0, first), last + 1):
            reaching[at].append(partition.version)
    return [_keyed_hash(versions, secret) for versions in reaching]


def what_waits(plan: PastPlan, context: RunContext) -> list[NotChecked]:
    """Periods that partitions prove unchanged do not wait for anything."""
    if plan.held is None or not plan.skipped or plan.partitions:
        return []
    grid, waiting = plan.held.grid, stretches(plan.held, plan.skipped)
    rows = sum(stretch.rows for stretch in waiting)
    latest = max(period.read_at for period in plan.skipped) + (context.rescan or 0)
    where = f"in {len(plan.skipped):,} ranges of {grid.column}"
    if grid.is_time:
        more = f" and {len(waiting) - _MOST_NAMED} more" if len(waiting) > _MOST_NAMED else ""
        where = f"({'; '.join(_days_of(stretch) for stretch in waiting[:_MOST_NAMED])}{more})"
    reason = f"Under rescan, {rows:,} old rows {where} were only counted. Their values are due by {_day(latest)}."
    gaps = [NotChecked(None, "history_changed", reason)]
    if plan.keeps_distincts:
        due = plan.held.distincts_counted_at + (context.rescan or 0)
        reason = f"Under rescan, the whole table's distinct values, except those of keys, are due by {_day(due)}."
        gaps.append(NotChecked(None, "cardinality_change", reason))
    return gaps


def _day(moment: float) -> str:
    return str(date_of(int(moment // DAY)))


def _days_of(stretch: Stretch) -> str:
    last = date_of(stretch.periods[-1].end - 1)
    return f"up to {last}" if stretch.start == BEFORE_ALL else f"{date_of(stretch.start)} to {last}"


def _keyed_hash(versions: Sequence[str | None], secret: str) -> str | None:
    known = sorted(version for version in versions if version)
    if not known or len(known) < len(versions):
        return None
    return hmac.digest(secret.encode(), "\n".join(known).encode(), "sha256")[:_VERSION_BYTES].hex()


def _sums_still_fit(held: Past, outline: Outline, baseline: Baseline) -> bool:
    """Stored sums can stand in for rows only if the same columns are measured in the same way."""
    types = {name: column.type for name, column in outline.columns.items()}
    if types != {name: column.type for name, column in baseline.profile.columns.items()}:
        return False
    if config_changes(baseline, outline) != ConfigChanges():
        return False
    return all(types.keys() <= period.sums.columns.keys() for period in held.periods)


def _not_yet_due(held: Past, baseline: Baseline, rescan: float, now: float) -> list[bool]:
    """Each period has its turn in a cycle of the clock, so no run needs to know which runs came before it.

    A period is due if its turn has come since it was last read. A turn follows from the share of the rows before the
    period, so that the periods which are due together are neighbours.
    """
    moving_age = _age_that_moves(held)
    has_retention = any(entry.lost for entry in baseline.history[-1:])
    all_rows, rows_before, waits = sum(period.sums.rows for period in held.periods), 0, []
    for at, period in enumerate(held.periods):
        turn = rescan * rows_before / max(1, all_rows)
        rows_before += period.sums.rows
        has_had_its_turn = floor((now - turn) / rescan) != floor((period.read_at - turn) / rescan)
        is_moving = age_of(period, held.grid, baseline.watermark) <= moving_age
        may_age_out = has_retention and at < _OLDEST_READ_UNDER_RETENTION
        waits.append(not (has_had_its_turn or is_moving or may_age_out))
    return waits


def _age_that_moves(held: Past) -> float:
    """Young rows that have been seen to move are read at every run."""
    ages = [one.age for one in held.habit.sightings if one.age <= settling_age(held)]
    return max(ages, default=0)


def _may_keep_distincts(held: Past, skipped: Sequence[Period], context: RunContext) -> bool:
    if not 0 <= context.now - held.distincts_counted_at < (context.rescan or _DISTINCTS_KEPT_FOR):
        return False
    share_skipped = sum(one.sums.rows for one in skipped) / max(1, sum(one.sums.rows for one in held.periods))
    return bool(context.rescan) or share_skipped >= 1 - _SHARE_THAT_MAY_MOVE_DISTINCTS
