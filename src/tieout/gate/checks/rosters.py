"""Column checks for a roster: a column whose values come equally often in every batch, as in one row for each store.

Chance has no part in such counts, so a single row is news.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from math import log

from tieout.gate.checks.members import BATCHES_TO_BE_SURE, lost_segments
from tieout.gate.checks.series import RECENT_BATCHES, Series
from tieout.gate.checks.shares import SURE_FACTOR, Outcomes
from tieout.gate.findings import finding, segment_of
from tieout.gate.state.baseline import LONG_HISTORY
from tieout.gate.state.batch import Batch
from tieout.gate.state.focus import InSegments
from tieout.gate.state.inside import Grouping, Histogram
from tieout.gate.state.judgement import Focused
from tieout.gate.state.segments import Absence
from tieout.model.findings import Severity

# A column is a roster if this share of its values, and at least this many, have always had the same rows.
_NEARLY_ALL = 0.9
_FEWEST_MEMBERS = 3
# If more batches than this have lost a member, the values come and go.
_MOST_DEPARTURES = 1
# A member's rows must change by this factor.
_FACTOR_MATTERS = 2


def steady_members(column: str, history: Sequence[Batch]) -> Histogram:
    """The rows that each member has had in every recent batch. It is empty if the column is no roster."""
    held = [batch.inside.histograms.get((column, Grouping.VALUE)) for batch in history[-RECENT_BATCHES:]]
    past = [counts for counts in held if counts is not None]
    if len(past) < LONG_HISTORY:
        return {}
    steady = {tag: rows for tag, rows in past[-1].items() if all(counts.get(tag) == rows for counts in past)}
    is_roster = len(steady) >= max(_FEWEST_MEMBERS, _NEARLY_ALL * max(map(len, past)))
    departures = sum(bool(earlier.keys() - later.keys()) for earlier, later in pairwise(past))
    return steady if is_roster and departures <= _MOST_DEPARTURES else {}


def has_a_row_for_each_member(series: Series) -> bool:
    """Whether each row of a batch stands for a whole segment."""
    columns = series.batch.inside.grouped_by(Grouping.VALUE)
    fine = [name for name in columns if set(series.batch.inside.histograms[name, Grouping.VALUE].values()) == {1}]
    return any(steady_members(name, series.history) for name in fine)


def attendance(series: Series) -> Outcomes:
    column, inside = series.column or "", series.batch.inside
    now, history = inside.histograms.get((column, Grouping.VALUE)), series.looked_into(None)
    steady = steady_members(column, history) if now and not series.follows_calendar else {}
    # Where most members changed, the fault is in the whole batch, and other checks tell it.
    if not now or sum(now.get(tag) == rows for tag, rows in steady.items()) <= len(steady) / 2:
        return
    all_rows, is_proven = history[-1].inside.rows, len(history) >= BATCHES_TO_BE_SURE
    labels = {tag: label for batch in history for tag, label in batch.inside.labels.get(column, {}).items()}

    away = sorted(steady.keys() - now.keys(), key=lambda tag: (-steady[tag], tag))
    if away and series.baseline.since(column, "category_missing") <= history[-1].at:
        absences = [Absence(column, tag, series.batch.at, steady[tag] / all_rows, labels.get(tag)) for tag in away]
        yield lost_segments(absences, "CRITICAL" if is_proven else "WARNING", column in series.config.segments)

    factors = {tag: abs(log(now[tag] / rows)) for tag, rows in steady.items() if tag in now}
    off = sorted((tag for tag in factors if factors[tag] >= log(_FACTOR_MATTERS)), key=lambda tag: (-factors[tag], tag))
    if off and series.baseline.since(column, "category_shift") <= history[-1].at:
        worst = off[0]
        severity: Severity = "CRITICAL" if is_proven and factors[worst] >= log(SURE_FACTOR) else "WARNING"
        usual, share = steady[worst] / all_rows, now[worst] / inside.rows
        message = f"one value has {now[worst]:,} rows, where it has always had {steady[worst]:,}."
        if len(off) > 1:
            message += f" {len(off) - 1} more values are off too."
        found = finding("category_shift", severity, column, "value_share", usual, share, message, (usual, usual))
        share_of_fault = abs(now[worst] - steady[worst]) / sum(abs(now[tag] - steady[tag]) for tag in off)
        segment = segment_of(column, labels.get(worst), share_of_fault, share)
        yield Focused(replace(found, segment=segment), InSegments(column, tuple(off)))
