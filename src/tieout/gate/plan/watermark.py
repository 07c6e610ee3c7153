"""Choosing the time column or rising key that tells new rows from old, and finding where it stands now."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from tieout.gate import naming
from tieout.gate.plan.table_scan import SMALL_ROWS
from tieout.gate.state.baseline import Baseline, Watermark
from tieout.gate.state.clock import DAY
from tieout.gate.state.observation import Position
from tieout.gate.state.outline import Outline, can_hold_times
from tieout.gate.state.profile import Profile
from tieout.gate.state.rows import LeastKey
from tieout.model.schema import INSTANTS

JUST_AFTER = 0.001
"""These seconds are added to a watermark's time, since engines keep times to different precisions."""

# Each candidate adds two aggregates to the table's scan.
_MOST_TIME_CANDIDATES = 4
# A column is given up once the table has changed this many times without moving it.
_MOST_STALLS = 3
# A time before about 1900 stands for an unknown one.
_EARLIEST_REAL_TIME = -2.2e9
# A column that marks a row's arrival is nearly always filled, and mostly lies in the past.
_MOST_NULLS = 0.05
_FEWEST_IN_THE_PAST = 0.5
# Even a table that is loaded once a month has a row that is younger than this.
_STALE_AFTER = 45 * DAY


class KeySearch(NamedTuple):
    """Asks for the least primary key among the rows from a time on."""

    since: float
    key: str


@dataclass(frozen=True, kw_only=True)
class WatermarkPlan:
    """The candidates that the table scan measures."""

    now: float
    time_columns: tuple[str, ...]
    """The likeliest comes first."""
    rising_keys: tuple[str, ...]
    rejected: tuple[str, ...]
    previous: Watermark | None
    """The baseline's watermark, if its column is still a candidate. The rows past it are counted."""
    key_search: KeySearch | None


@dataclass(frozen=True, kw_only=True)
class WatermarkScan:
    """What the table scan found of the candidates."""

    newest_times: Mapping[str, float | None]
    """Each time column's newest time that is not in the future."""
    rows_until_now: Mapping[str, int]
    highest_keys: Mapping[str, int | None]
    rows_past_previous: int
    least_key: LeastKey | None


def plan_watermark(outline: Outline, baseline: Baseline, now: float) -> WatermarkPlan:
    held = baseline.watermark
    rejected = held.rejected
    if held.column and _has_stalled(baseline):
        rejected = (*rejected, held.column)
    time_columns, rising_keys = _candidates(outline, held, rejected)
    is_still_candidate = held.time_column in time_columns or held.rising_key in (*time_columns, *rising_keys)
    previous = held if held.value is not None and is_still_candidate else None
    has_previous_time = previous is not None and previous.time_column in time_columns
    return WatermarkPlan(
        now=now,
        time_columns=tuple(time_columns),
        rising_keys=tuple(rising_keys),
        rejected=rejected,
        previous=previous,
        key_search=_key_search(outline, baseline) if has_previous_time else None,
    )


def locate_watermark(
    plan: WatermarkPlan, scan: WatermarkScan, outline: Outline, profile: Profile, rows_before: int
) -> Position:
    watermark, previous = _best_candidate(plan, scan, outline, profile), plan.previous
    lost = max(0, rows_before - profile.rows)
    if watermark.column is None or previous is None or previous.value is None or watermark.column != previous.column:
        return Position(watermark, continues=False, lost=lost)
    # An update moves a row past a column such as updated_at, so there the old rows cannot be counted.
    if not naming.marks_changes(watermark.column):
        old_rows_then = rows_before - previous.future_rows
        old_rows_now = profile.rows - scan.rows_past_previous
        lost = max(lost, old_rows_then - old_rows_now)
    return Position(
        replace(watermark, by_day=previous.by_day),
        continues=True,
        moved=watermark.value is not None and watermark.value > previous.value + JUST_AFTER,
        new_rows=max(0, scan.rows_past_previous - watermark.future_rows),
        lost=lost,
        least_key=scan.least_key,
    )


def _has_stalled(baseline: Baseline) -> bool:
    """Whether the table keeps changing, and the watermark has never moved."""
    changes = baseline.history[1:]
    if len(changes) < _MOST_STALLS or any(entry.moved for entry in changes):
        return False
    # Within one day, a column of dates stands still though rows arrive.
    return changes[-1].at - changes[0].at > DAY


def _candidates(outline: Outline, held: Watermark, rejected: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """The time columns and the rising keys that are worth measuring."""
    if outline.config.time_column:
        return [outline.config.time_column], []
    if outline.config.rising_key:
        return [], [outline.config.rising_key]
    usable = {name: column for name, column in outline.columns.items() if name not in rejected}
    times = [
        name
        for name, column in usable.items()
        if column.kind in INSTANTS or (can_hold_times(column) and naming.is_time_like(name))
    ]
    if held.time_column and held.time_column in times and held.value is not None:
        return [held.time_column], []
    times.sort(key=lambda name: _rank(outline, name))

    keys = [key[0] for key in outline.keys if len(key) == 1]
    if not keys:
        keys = [name for name in list(usable)[:1] if naming.is_key_like(name)]
    integer_keys = [name for name in keys if name in usable and usable[name].whole]
    return times[:_MOST_TIME_CANDIDATES], integer_keys[:1]


def _rank(outline: Outline, name: str) -> naming.TimeRole:
    return naming.TimeRole.PARTITION if name == outline.table.partition_column else naming.time_role(name)


def _key_search(outline: Outline, baseline: Baseline) -> KeySearch | None:
    last_day, key = baseline.calendar.last_day, key_to_search(outline, baseline.profile.rows)
    return None if key is None or last_day is None else KeySearch(last_day * DAY, key)


def key_to_search(outline: Outline, rows: int) -> str | None:
    """The search pays only in a large table of a row store. It is right only if later statements see the same rows."""
    if outline.is_columnar or not outline.has_snapshot or rows <= SMALL_ROWS:
        return None
    primary = next((key.columns for key in outline.table.keys if key.primary and key.enforced), ())
    column = outline.columns.get(primary[0]) if primary else None
    return column.name if column and column.whole and not column.loose else None


def _best_candidate(plan: WatermarkPlan, scan: WatermarkScan, outline: Outline, profile: Profile) -> Watermark:
    settled = (outline.config.time_column, plan.previous.column if plan.previous else None)
    fitting: list[tuple[tuple[bool, int, float], Watermark]] = []
    for name in plan.time_columns:
        column, newest, rows_until_now = profile.columns[name], scan.newest_times[name], scan.rows_until_now[name]
        if newest is not None and newest <= _EARLIEST_REAL_TIME:
            newest = None
        future_rows = profile.rows - column.nulls - rows_until_now
        candidate = Watermark(time_column=name, value=newest, future_rows=future_rows, rejected=plan.rejected)
        if name in settled:
            return candidate
        is_mostly_past = rows_until_now >= _FEWEST_IN_THE_PAST * profile.rows
        if newest is not None and is_mostly_past and column.null_rate <= _MOST_NULLS:
            # A column with recent times beats one that is merely well named. Among equals, the newer day wins.
            is_stale = plan.now - newest > _STALE_AFTER
            fitting.append(((is_stale, _rank(outline, name), -newest // DAY), candidate))
    best = min(fitting, key=lambda fit: fit[0])[1] if fitting else Watermark(rejected=plan.rejected)
    if best.time_column and _rank(outline, best.time_column) <= naming.TimeRole.UNKNOWN:
        return best
    # A rising key beats a time that is named for something other than a row's arrival.
    for name in plan.rising_keys:
        if scan.highest_keys[name] is not None:
            return Watermark(rising_key=name, value=scan.highest_keys[name], rejected=plan.rejected)
    return best
