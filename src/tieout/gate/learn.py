"""The only maker of a baseline: from a reading, after a change of config, and by ``accept``."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tieout.engines.wider_types import is_wider
from tieout.gate.findings import GateFinding
from tieout.gate.plan.config_changes import measured_under
from tieout.gate.plan.next_past import accepted_past, has_news, next_past
from tieout.gate.state.baseline import (
    KEPT_DAYS,
    ROW_COUNT_FINDINGS,
    Baseline,
    Calendar,
    EarlierBatches,
    HistoryEntry,
    NewestDay,
    Restart,
)
from tieout.gate.state.batch import Batch, BatchKind
from tieout.gate.state.context import ConfigChanges, Reference, RunContext
from tieout.gate.state.judgement import TableJudgement
from tieout.gate.state.moves import PastJudgement
from tieout.gate.state.observation import Days, Observation
from tieout.gate.state.past import Motion, Past, PastReading
from tieout.gate.state.profile import ColumnProfile, Profile, is_same_key
from tieout.gate.state.segments import BATCHES_WITH_SEGMENTS

# Ten weeks of daily batches hold two month ends. A history entry is tiny, so more than a year of those is kept.
_KEPT_BATCHES = 70
_KEPT_ENTRIES = 400
# Five weeks of hours show a weekly rhythm. A table that is loaded once a month keeps its last hours however old.
_DAYS_OF_KEPT_HOURS = 35
_FEWEST_KEPT_HOURS = 30
_KEPT_COMPLETENESS = 30

# An accepted loss of old rows that leaves this share of the table does not restart the limits on its row counts.
_FEW_ROWS_LOST = 0.9

_SCHEMA_FINDINGS = ("column_added", "column_removed", "type_changed")


def blank_baseline() -> Baseline:
    """The baseline of a table of which nothing is known yet."""
    return Baseline(profile=Profile(rows=0, columns={}), salt=secrets.randbits(31), secret=secrets.token_hex(16))


# Before a reading is judged


def reference_for(
    stored: Baseline | None,
    start: Baseline,
    changes: ConfigChanges,
    present: Profile,
    allow_wider_types: bool,
    now: float,
) -> Reference:
    """What a reading is compared with. ``start`` is the baseline that it was measured under: stored, or blank."""
    if stored is None:
        return Reference(baseline=start)
    adapted = _under_new_config(with_keys_as_in(stored, present), changes, present, now)
    if changes.filter:
        return Reference(baseline=start, last_profile=adapted.profile, changes=changes)
    baseline = _with_wider_types(adapted, present) if allow_wider_types else adapted
    was_adapted = baseline.profile != stored.profile
    return Reference(baseline=baseline, last_profile=adapted.profile, changes=changes, was_adapted=was_adapted)


def with_keys_as_in(baseline: Baseline, present: Profile) -> Baseline:
    """A key whose columns are now listed in another order is the same key, under a new name."""
    keys: dict[str, ColumnProfile] = {}
    for old_name, key in baseline.profile.keys.items():
        new_names = [name for name in present.keys if is_same_key(name, old_name)]
        keys |= dict.fromkeys(new_names or [old_name], key)
    return replace(baseline, profile=replace(baseline.profile, keys=keys))


def _under_new_config(baseline: Baseline, changes: ConfigChanges, present: Profile, now: float) -> Baseline:
    """The baseline, with the present measures in place of those that the config has made incomparable."""
    if not (changes.excluded or changes.included or changes.key):
        return baseline
    columns = {name: column for name, column in baseline.profile.columns.items() if name not in changes.excluded}
    columns |= {name: present.columns[name] for name in changes.included}
    for name, old in columns.items():
        # A key's values are counted exactly, where another column's may be counted in a sample.
        new = present.columns.get(name)
        if changes.key and new and new.counted != old.counted:
            columns[name] = _with_measures_of(new, old, "cardinality_change")
    keys = {name: baseline.profile.keys.get(name, key) for name, key in present.keys.items()}
    # A checksum of other columns cannot tell whether the rows changed too.
    checksum = present.checksum if changes.excluded or changes.included else baseline.profile.checksum
    profile = replace(baseline.profile, columns=columns, keys=keys, checksum=checksum)
    # Whether two rows are the same depends on the columns that are compared.
    restarts = [Restart(None, "duplicate_rows", now), *(Restart(name, None, now) for name in changes.included)]
    return replace(baseline, profile=profile, restarts=[*baseline.restarts, *restarts])


def _with_wider_types(baseline: Baseline, present: Profile) -> Baseline:
    """A column whose type has widened takes the new type, so that it is still compared."""
    widened = {}
    for name, old in baseline.profile.columns.items():
        new = present.columns.get(name)
        if new and new.type != old.type and is_wider(old.type, new.type):
            widened[name] = replace(old, type=new.type)
    if not widened:
        return baseline
    # A value's hash depends on its type, so the checksum cannot tell whether the rows changed too.
    profile = replace(baseline.profile, columns={**baseline.profile.columns, **widened}, checksum=present.checksum)
    return replace(baseline, profile=profile)


def without_days(baseline: Baseline) -> Baseline:
    """The days of one time column say nothing of another's."""
    return replace(baseline, calendar=Calendar(), load_batches=EarlierBatches)


# After a reading is judged


def next_baseline(
    reference: Reference,
    observation: Observation,
    judgement: TableJudgement,
    of_past: PastJudgement,
    context: RunContext,
) -> Baseline | None:
    """The baseline after learning a reading, or None if the reading has nothing new in it."""
    baseline, days = reference.baseline, observation.days
    config_now = measured_under(observation.outline, baseline.secret)
    is_redefined = reference.was_adapted or baseline.measured_under != config_now
    has_new_days = days is not None and bool(days.new_days)
    # A large table has no checksum, so only the checks of its whole may have noticed that it changed.
    has_odd_whole = any(
        one.measured.plan.kind == BatchKind.WHOLE_TABLE and one.judgement.findings for one in judgement.batches
    )
    has_other_orphans = list(observation.references) != list(baseline.references)
    has_other_past = observation.past is not None and has_news(
        observation.past, of_past, baseline.secret, bool(context.rescan)
    )
    has_other_parts = has_new_days or has_odd_whole or has_other_orphans or has_other_past
    if not (observation.has_changed or is_redefined or has_other_parts):
        return None

    history = list(baseline.history)
    if observation.has_changed:
        history.append(_history_entry(observation, judgement, of_past, context))
    batches = _with_new_batches(baseline.batches, days, judgement)
    return replace(
        baseline,
        profile=observation.profile,
        measured_under=config_now,
        history=history[-_KEPT_ENTRIES:],
        watermark=observation.watermark,
        calendar=_next_calendar(baseline.calendar, days) if days else baseline.calendar,
        absences=judgement.absences_after(baseline.absences),
        references=observation.references,
        past=_next_past(baseline, observation, judgement, of_past, context.now),
        load_batches=lambda: batches,
    )


def _next_past(
    baseline: Baseline, observation: Observation, judgement: TableJudgement, of_past: PastJudgement, now: float
) -> Past | None:
    if observation.past is None:
        is_as_it_was = observation.position.continues and not observation.has_changed
        return baseline.past if is_as_it_was else None
    others = [one.finding for one in judgement.findings]
    return next_past(observation.past, of_past, others, observation.has_changed, baseline.secret, now)


def _history_entry(
    observation: Observation, judgement: TableJudgement, of_past: PastJudgement, context: RunContext
) -> HistoryEntry:
    position, now = observation.position, context.now
    newest = position.watermark.value if position.watermark.time_column else None
    has_lost_old_rows = any(move.aspect.motion == Motion.LOST for move, _ in of_past.reported)
    return HistoryEntry(
        at=now,
        rows=observation.profile.rows,
        lost=position.lost,
        moved=position.moved,
        age=None if newest is None else now - newest,
        unwatched=0 if context.last_checked is None else now - context.last_checked,
        unusual=has_lost_old_rows or any(one.finding.type.startswith("volume") for one in judgement.findings),
    )


def _with_new_batches(earlier: EarlierBatches, days: Days | None, judgement: TableJudgement) -> EarlierBatches:
    # Once a table is read by day, its earlier batches are of another kind.
    arrivals = [] if days and days.is_first_count else list(earlier.arrivals)
    wholes = list(earlier.wholes)
    for one in judgement.batches:
        if one.joins_history:
            history = wholes if one.measured.plan.kind == BatchKind.WHOLE_TABLE else arrivals
            history.append(replace(one.measured.batch, ordinary=one.is_ordinary))
    return EarlierBatches(arrivals=_kept(arrivals), wholes=_kept(wholes))


def _kept(batches: Sequence[Batch]) -> list[Batch]:
    older, newer = batches[-_KEPT_BATCHES:-BATCHES_WITH_SEGMENTS], batches[-BATCHES_WITH_SEGMENTS:]
    return [*(replace(batch, inside=replace(batch.inside, segments={})) for batch in older), *newer]


def _next_calendar(held: Calendar, days: Days) -> Calendar:
    counts = {**held.days, **{day: _final_rows(days, day) for day in days.rows if day <= days.last_day}}
    newest = NewestDay(days.newest_day, days.rows_on(days.newest_day), days.lag)
    # The curve wants the time at which the day first had these rows.
    if held.newest and (held.newest.day, held.newest.rows) == (newest.day, newest.rows):
        newest = held.newest
    hours = sorted(days.hours)
    recent_hours = sum(hour // 24 > days.newest_day - _DAYS_OF_KEPT_HOURS for hour in hours)
    kept_hours = hours[-max(recent_hours, _FEWEST_KEPT_HOURS) :]
    return Calendar(
        days={day: rows for day, rows in counts.items() if day >= days.newest_day - KEPT_DAYS},
        hours={hour: days.hours[hour] for hour in kept_hours},
        last_day=max(days.last_day, held.last_day or days.last_day),
        last_hour=days.last_hour,
        newest=newest,
        completeness=days.completeness[-_KEPT_COMPLETENESS:],
    )


def _final_rows(days: Days, day: int) -> int:
    """A day's rows, with the late ones that are still to come."""
    if day == days.newest_day and days.newest_share:
        return round(days.rows[day] / days.newest_share)
    return days.rows[day]


# When a person accepts a change


def accept_whole(
    first: Baseline, findings: Sequence[GateFinding], former: Past | None, newest_batch: float, now: float
) -> Baseline:
    """``first`` is the table learned as if it were new. Its past counts only from its newest batch on.

    The habit of its ``former`` past is kept, or a table whose rows settle late could never show that they do.
    """
    if first.past and former and first.past.grid.column == former.grid.column:
        first = replace(first, past=replace(first.past, habit=former.habit))
    restarts = [Restart(None, None, newest_batch)]
    if any(found.type == "freshness_stale" for found in findings):
        restarts.append(Restart(None, "freshness_stale", now))
    return replace(first, restarts=restarts)


def accept_part(
    baseline: Baseline,
    present: Profile,
    findings: Sequence[GateFinding],
    *,
    column: str | None,
    type: str | None,
    newest_batch: float,
    now: float,
) -> Baseline:
    """The baseline with only the accepted measures replaced, so that every other finding stands.

    ``findings`` are those that are accepted. The history of what they judge starts again.
    """
    columns, keys = dict(baseline.profile.columns), dict(baseline.profile.keys)
    names = [column] if column else [found.column for found in findings if found.column]
    for name in names:
        held, measured = (keys, present.keys) if name in keys else (columns, present.columns)
        if type is None or (type in _SCHEMA_FINDINGS and findings):
            _replace_column(held, measured, name)
        elif name in held and name in measured:
            held[name] = _with_measures_of(measured[name], held[name], type)
    accepts_row_count = type in ROW_COUNT_FINDINGS and not column
    profile = Profile(rows=present.rows if accepts_row_count else baseline.profile.rows, columns=columns, keys=keys)
    is_about_readings = type in (*ROW_COUNT_FINDINGS, "freshness_stale")
    restart = Restart(column, type, now if is_about_readings else newest_batch)
    return replace(baseline, profile=profile, restarts=[*baseline.restarts, restart])


def accept_in_past(
    baseline: Baseline,
    present: Profile,
    reading: PastReading | None,
    of_past: PastJudgement,
    findings: Sequence[GateFinding],
    columns: Sequence[str],
    only: str | None,
    now: float,
) -> Baseline:
    """The baseline with the changes to its past that ``findings`` tell of, and with any in the accepted ``columns``."""
    if reading is None or reading.held is None:
        return baseline
    accepted = {(found.type, found.column) for found in findings}
    rewrites = [one for one in of_past.rewrites if (one.finding.type, one.finding.column) in accepted]
    past = accepted_past(reading, reading.held, of_past, rewrites, columns, only, now)

    # The measures of the whole table hold the same changes, and would now draw findings of their own.
    profile = baseline.profile
    moves = [move for one in rewrites if one.is_told_as_history for move in one.moves]
    moves = [move for move in moves if only in (None, move.aspect.column)]
    names = {move.aspect.column for move in moves}
    measured = {name: present.columns[name] if name in names else old for name, old in profile.columns.items()}
    rows_changed = {move.period.start: move.after.rows - move.period.sums.rows for move in moves}
    profile = replace(profile, rows=profile.rows + sum(rows_changed.values()), columns=measured)
    # Drops in a row add up, and this one must not.
    restarts = [Restart(None, "volume_drop", now)] if profile.rows < _FEW_ROWS_LOST * baseline.profile.rows else []
    return replace(baseline, profile=profile, past=past, restarts=[*baseline.restarts, *restarts])


def _replace_column(held: dict[str, ColumnProfile], measured: Mapping[str, ColumnProfile], name: str) -> None:
    held.pop(name, None)
    if name in measured:
        held[name] = measured[name]


def _with_measures_of(new: ColumnProfile, old: ColumnProfile, type: str) -> ColumnProfile:
    """The old profile, with the new one's values for the measures that a type of finding compares."""
    if type == "null_rate_change":
        return replace(old, rows=new.rows, nulls=new.nulls)
    if type == "distribution_shift":
        return replace(old, mean=new.mean, deviation=new.deviation)
    if type == "non_finite_values":
        return replace(old, unfit=new.unfit)
    if type == "cardinality_change":
        return replace(old, distinct=new.distinct, among=new.among, counted=new.counted)
    return old
