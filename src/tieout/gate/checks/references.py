"""The check that keys lead somewhere."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from math import sqrt
from typing import NamedTuple

from tieout.gate.findings import finding
from tieout.gate.state.baseline import LONG_HISTORY, Baseline
from tieout.gate.state.clock import DAY
from tieout.gate.state.context import RunContext
from tieout.gate.state.judgement import LocatedFinding
from tieout.gate.state.observation import Observation
from tieout.gate.state.profile import key_name
from tieout.gate.state.references import Link, OrphanCount, Orphans
from tieout.gate.state.rows import AllRows, OneDay
from tieout.model.findings import Severity
from tieout.model.names import shown
from tieout.model.records import timestamp

# A count of stray rows varies by chance, and seldom by more than this many square roots, or this many rows.
_COUNTING_NOISE = 4
_FEWEST_TO_MATTER = 3
# A rise is unusual at this many times one that the table has had twice.
_TIMES_THE_USUAL_RISE = 2
# A rise is CRITICAL at this many times the allowed one, if it doubles the orphans or takes this share of the new rows.
_FAR_OUTSIDE = 3
_LARGE_SHARE = 0.05
# An accepted share is rounded, so a count must pass its limit by half a row.
_SLACK = 0.5
# The orphans lie in one day if it holds this share of the new ones.
_MOST_OF_THEM = 0.9


class _Verdict(NamedTuple):
    severity: Severity
    reason: str
    """It ends the message's first sentence."""
    expected: float = 0
    allowed: float = 0


def check_orphans(observation: Observation, baseline: Baseline, context: RunContext) -> list[LocatedFinding]:
    before = {one.link: one for one in baseline.references}
    findings = []
    for now in observation.references:
        link, known = now.read_through, before.get(now.link)
        # A link has no parent's keys when the table has none of its own to look up.
        if link is None or now.parent_keys is None or not now.counts[-1].orphans:
            continue
        if verdict := _judge(link, known, now.counts[-1], observation, baseline, context):
            if now.is_late_as_usual:
                verdict = verdict._replace(severity="INFO", reason="which usually catches up with so few")
            findings.append(_as_finding(link, known, now, verdict, observation))
    return findings


def _judge(
    link: Link,
    known: Orphans | None,
    count: OrphanCount,
    observation: Observation,
    baseline: Baseline,
    context: RunContext,
) -> _Verdict | None:
    habit = known.counts if known else ()
    if known and known.is_trusted and habit:
        verdict = _against_habit(habit, count, observation, baseline, context)
    elif link.is_declared:
        is_new_build = context.just_built and not baseline.history
        verdict = _Verdict("CRITICAL" if is_new_build else "WARNING", "though the reference is declared")
    elif habit and not habit[-1].orphans:
        return _Verdict("INFO", "where there were none, though the small integers may have matched by chance")
    else:
        return None
    has_whole_parent = known and known.parent_keys and link.parent_keys.rows >= known.parent_keys.rows
    if verdict and context.on_sample and not has_whole_parent:
        return verdict._replace(severity="INFO", reason="which may be built on a sample too")
    return verdict


def _against_habit(
    habit: Sequence[OrphanCount], count: OrphanCount, observation: Observation, baseline: Baseline, context: RunContext
) -> _Verdict | None:
    if not any(earlier.orphans for earlier in habit[-LONG_HISTORY:]):
        return _Verdict("CRITICAL", "where there were none")
    share = habit[-1].share
    expected = share * count.rows
    new_rows = _new_rows(observation, baseline, context)
    # The new rows may bring twice their usual share of orphans, or half of those that are usually found.
    allowed = min(share, (1 - share) / 2) * new_rows + _TIMES_THE_USUAL_RISE * _usual_rise(habit)
    if observation.has_changed or context.is_build:
        keeps_old_rows = baseline.grows and len(habit) >= LONG_HISTORY and not context.is_build
        by_chance = _COUNTING_NOISE * sqrt(share * new_rows if keeps_old_rows else expected)
        allowed += max(by_chance, _FEWEST_TO_MATTER)
    rise = count.orphans - expected
    if rise < allowed + _SLACK:
        return None
    is_large = rise >= min(expected, _LARGE_SHARE * (new_rows or count.rows))
    is_far = rise >= _FAR_OUTSIDE * max(allowed, _FEWEST_TO_MATTER)
    reason = f"where about {expected:,.0f} were expected"
    return _Verdict("CRITICAL" if is_large and is_far else "WARNING", reason, expected, allowed)


def _new_rows(observation: Observation, baseline: Baseline, context: RunContext) -> int:
    """The rows that the last count did not see."""
    rows, past_watermark = observation.profile.rows, observation.position.new_rows
    if context.is_build:
        return rows
    if not observation.has_changed:
        return 0
    if past_watermark is not None:
        return past_watermark
    return max(0, rows - baseline.profile.rows) if baseline.grows else rows


def _usual_rise(habit: Sequence[OrphanCount]) -> float:
    """The second largest rise from one reading to the next. The largest may have been an incident."""
    rises = sorted(new.orphans - old.share * new.rows for old, new in pairwise(habit))
    return max(0.0, rises[-2]) if len(rises) > 1 else 0.0


def _as_finding(
    link: Link, known: Orphans | None, now: Orphans, verdict: _Verdict, observation: Observation
) -> LocatedFinding:
    count, parent = now.counts[-1], shown(link.parent.name)
    message = f"{count.orphans:,.0f} of {count.rows:,} rows have a key that is not in {parent}, {verdict.reason}."
    message += _what_the_parent_did(parent, known, now, observation)
    usual = known.counts[-1].share if known and known.counts else None
    limits = (0, min(1.0, (verdict.expected + verdict.allowed) / count.rows))
    column = key_name(link.columns)
    found = finding("orphan_keys", verdict.severity, column, "orphan_rate", usual, count.share, message, limits)

    worst, time_column = now.worst_day, observation.watermark.time_column
    if not (worst and time_column and worst.orphans >= _MOST_OF_THEM * (count.orphans - verdict.expected)):
        return LocatedFinding(found, AllRows(), link)
    date = timestamp(worst.day * DAY)[: len("2030-01-31")]
    how_many = "All" if worst.orphans == count.orphans else f"{worst.orphans:,}"
    found = replace(found, period=date, message=f"{message} {how_many} of them are from {date}.")
    return LocatedFinding(found, OneDay(time_column, worst.day), link)


def _what_the_parent_did(parent: str, known: Orphans | None, now: Orphans, observation: Observation) -> str:
    before, after = known.parent_keys if known else None, now.parent_keys
    if before is None or after is None:
        return ""
    if before == after:
        return f" The keys of {parent} have not changed."
    if after.rows < before.rows:
        return f" {parent} has gone from {before.rows:,} rows to {after.rows:,}."
    return f" The keys of {parent} have changed" + ("." if observation.has_changed else ", and this table has not.")
