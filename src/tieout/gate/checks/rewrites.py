"""Telling of a rewritten past: one finding for each cause, and none that another finding restates."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from tieout.gate.config import TableConfig
from tieout.gate.findings import GateFinding, amount, finding
from tieout.gate.state.clock import date_of
from tieout.gate.state.judgement import LocatedFinding, TableJudgement
from tieout.gate.state.moves import Move, PastJudgement, Rewrite
from tieout.gate.state.past import BEFORE_ALL, Aspect, Grid, Motion, Past
from tieout.gate.state.profile import FEWEST_IN_A_MEAN
from tieout.gate.state.sums import Sums, added_up
from tieout.model.findings import SEVERITY_RANK, Reading, Severity

_TYPE = "history_changed"
# Changes to one column in more places than this are taken for the work of one statement.
_MOST_PLACES = 3
_MOST_NAMED = 5
_WIDESPREAD = 0.5
# These findings on a whole table also see a large change to its past.
_OF_A_COLUMN = ("null_rate_change", "distribution_shift", "cardinality_change", "non_finite_values")


class Run(NamedTuple):
    """Moves of one aspect that are a fault together."""

    moves: Sequence[Move]
    severity: Severity


class _Fault(NamedTuple):
    move: Move
    severity: Severity


def as_rewrites(runs: Sequence[Run], held: Past, config: TableConfig) -> list[Rewrite]:
    """The aspect that moved most leads a finding, which takes in whatever else moved in the same periods."""
    faults = [_Fault(move, run.severity) for run in runs for move in run.moves]
    extents = defaultdict[Aspect, float](float)
    for one in faults:
        extents[one.move.aspect] += one.move.extent

    def precedence(aspect: Aspect) -> tuple[bool, int, str]:
        # A column that is muted must not hide another.
        return _is_regraded(_TYPE, aspect.column, config), -round(extents[aspect]), aspect.column or ""

    rewrites = []
    for aspect in sorted(extents, key=precedence):
        for leading in _places([one.move for one in faults if one.move.aspect == aspect], held):
            starts = {move.period.start for move in leading}
            taken = [one for one in faults if one.move.period.start in starts]
            faults = [one for one in faults if one.move.period.start not in starts]
            rewrites.append(
                Rewrite(
                    finding=_finding(leading, taken, held.grid, config),
                    moves=[one.move for one in taken],
                    is_widespread=len(leading) > _WIDESPREAD * len(held.periods),
                )
            )
    return rewrites


def _places(moves: Sequence[Move], held: Past) -> list[list[Move]]:
    """The moves in stretches of neighbouring periods. Ranges of keys have no names to tell their findings apart."""
    position = {period.start: at for at, period in enumerate(held.periods)}
    in_order = sorted(moves, key=lambda move: move.period.start)
    places: list[list[Move]] = []
    for move in in_order:
        if places and position[move.period.start] == position[places[-1][-1].period.start] + 1:
            places[-1].append(move)
        else:
            places.append([move])
    return places if len(places) <= (_MOST_PLACES if held.grid.is_time else 1) else [in_order]


def _finding(leading: Sequence[Move], taken: Sequence[_Fault], grid: Grid, config: TableConfig) -> GateFinding:
    aspect, start = leading[0].aspect, leading[0].period.start
    before, after = added_up(move.before for move in leading), added_up(move.after for move in leading)
    metric, was, now, what = _what_changed(aspect, before, after)
    message = f"{_where(leading, grid)}, {what}."
    others = list(dict.fromkeys(one.move.aspect.column or "the row count" for one in taken))
    others.remove(aspect.column or "the row count")
    if others:
        more = f" and {len(others) - _MOST_NAMED} more" if len(others) > _MOST_NAMED else ""
        message += f" It also shows in {'; '.join(others[:_MOST_NAMED])}{more}."

    unmuted = [one for one in taken if not _is_regraded(_TYPE, one.move.aspect.column, config)]
    severity = max((one.severity for one in unmuted or taken), key=SEVERITY_RANK.__getitem__)
    expected = was if isinstance(was, int | float) else None
    found = finding(_TYPE, severity, aspect.column, metric, was, now, message, (expected, expected))
    return replace(found, period=str(date_of(start)) if grid.is_time and start != BEFORE_ALL else None)


def _where(moves: Sequence[Move], grid: Grid) -> str:
    start, end = moves[0].period.start, moves[-1].period.end
    if not grid.is_time:
        return f"Among the rows up to the last reading's mark in {grid.column}"
    if start == BEFORE_ALL:
        return f"In the rows up to {date_of(end - 1)}"
    return f"On {date_of(start)}" if end == start + 1 else f"From {date_of(start)} to {date_of(end - 1)}"


def _what_changed(aspect: Aspect, before: Sums, after: Sums) -> tuple[str, Reading, Reading, str]:
    """The metric, what it was, what it is, and a clause that says so."""
    if aspect.motion == Motion.LOST:
        clause = f"{before.rows - after.rows:,} of {before.rows:,} old rows are gone"
        return "row_count", before.rows, after.rows, clause
    if aspect.column is None:
        return "row_count", before.rows, after.rows, f"there are {after.rows:,} rows, where there were {before.rows:,}"

    old, new = before.columns[aspect.column], after.columns[aspect.column]
    if aspect.motion != Motion.SHIFTED and new.unfit != old.unfit:
        clause = f"{new.unfit:,} old values are NaN, infinite or no number, where {old.unfit:,} were"
        return "non_finite_count", old.unfit, new.unfit, clause
    if aspect.motion != Motion.SHIFTED and new.values != old.values:
        was, now = before.rows - old.values, after.rows - new.values
        return "null_count", was, now, f"{now:,} of {after.rows:,} old rows are NULL, where {was:,} were"
    if old.mean is None or new.mean is None or min(old.fit, new.fit) < FEWEST_IN_A_MEAN:
        return "mean", None, None, "the values of old rows have changed"
    if amount(old.mean) == amount(new.mean) and amount(old.magnitude) != amount(new.magnitude):
        was_spread, spread = old.variance**0.5, new.variance**0.5
        clause = f"the standard deviation of {new.fit:,} old values went from {amount(was_spread)} to {amount(spread)}"
        return "standard_deviation", was_spread, spread, clause
    clause = f"the mean of {new.fit:,} old values went from {amount(old.mean)} to {amount(new.mean)}"
    return "mean", old.mean, new.mean, clause


def told_once(
    of_table: TableJudgement, of_past: PastJudgement, config: TableConfig
) -> tuple[TableJudgement, PastJudgement]:
    """Where a finding on the whole table sees the same change, the graver one is told.

    Among equals that is the one which names the period, unless the change is in most periods.
    """
    rewrites, restating = [], []
    for rewrite in of_past.rewrites:
        rivals = [one for one in of_table.findings if _restates(one, rewrite, config)]
        gravest = max((one.finding for one in rivals), key=_rank, default=None)
        is_new = not any(move.period.dispute for move in rewrite.moves)
        if gravest and is_new and _yields(rewrite, gravest):
            rewrites.append(replace(rewrite, finding=gravest))
        else:
            rewrites.append(rewrite)
            restating += [one for one in rivals if _rank(one.finding) <= _rank(rewrite.finding)]
    findings = [one for one in of_table.findings if not any(one is other for other in restating)]
    return replace(of_table, findings=findings), replace(of_past, rewrites=rewrites)


def _yields(rewrite: Rewrite, rival: GateFinding) -> bool:
    if _rank(rival) != _rank(rewrite.finding):
        return _rank(rival) > _rank(rewrite.finding)
    return rewrite.is_widespread


def _restates(located: LocatedFinding, rewrite: Rewrite, config: TableConfig) -> bool:
    found, own = located.finding, rewrite.finding
    if located.batch or _is_regraded(found.type, found.column, config) or _is_regraded(own.type, own.column, config):
        return False
    aspects = {move.aspect for move in rewrite.moves}
    if found.type == "volume_drop":
        return found.metric == "row_count" and Aspect(Motion.LOST) in aspects
    return found.type in _OF_A_COLUMN and found.column in {aspect.column for aspect in aspects}


def _is_regraded(type: str, column: str | None, config: TableConfig) -> bool:
    settings = [*(check for check in config.checks if check.severity), *config.mute]
    return any(setting.covers(type, column) for setting in settings)


def _rank(found: GateFinding) -> int:
    return SEVERITY_RANK[found.severity]
