"""The check of the ties between a batch's columns. Ties that broke together make one finding."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from math import atanh, sqrt
from typing import NamedTuple

from tieout.gate.checks.forecast import median
from tieout.gate.checks.odds import Hits, is_unheard_of, pooled
from tieout.gate.findings import GateFinding, finding
from tieout.gate.state.baseline import LONG_HISTORY, Baseline
from tieout.gate.state.batch import Batch
from tieout.gate.state.focus import Breaking
from tieout.gate.state.judgement import Focused
from tieout.gate.state.ties import Tie, TieKind, TieState
from tieout.model.findings import SEVERITY_RANK, Severity

_TYPE = "relation_change"

# A tie always held if no batch broke it in more than this share of its rows.
_ALWAYS_HELD = 0.002
# It is surely broken in this many rows and this share of them, after two weeks.
_MANY_ROWS = 20
_MANY_OF_THE_ROWS = 0.02
_BATCHES_TO_BE_SURE = 14
# A tie that only nearly holds is surely broken once it fails in most rows.
_MOST_OF_THE_ROWS = 0.5
_NEARLY_HELD = 0.05
# One value that is renamed in mid-batch breaks a dependency in all its rows, so a dependency needs more of them.
_LEAST_SHARE_IN_A_DEPENDENCY = 0.01

# A correlation must fall this far, and this many times further than it ever had.
_FALL_MATTERS = 0.15
_TIMES_THE_RECORD = 2.5
_DEVIATIONS = 5
# It counts only if it is usually strong, and has never been weak.
_STRONG = 0.6
_NEVER_WEAK = 0.5
# Fisher's scale has no place for a perfect correlation.
_NEARLY_PERFECT = 0.999

_WHAT_HELD = {
    TieKind.DETERMINES: "each {0} has one {1}",
    TieKind.EQUAL: "{0} equals {1}",
    TieKind.ORDER: "{0} is at most {1}",
    TieKind.BALANCE: "{0} + {1} = {2} + {3}",
    TieKind.PRODUCT: "{0} * {1} = {2}",
    TieKind.DURATION: "{2} is the time between {0} and {1}",
    TieKind.SAME_DAY: "{0} and {1} are on the same day",
    TieKind.HOUR_OF: "{1} is the hour of {0}",
    TieKind.NULL_WITH: "{1} is NULL where {0} is",
    TieKind.FILLED_WITH: "{1} is filled where {0} is NULL",
}


class _Broken(NamedTuple):
    tie: Tie
    finding: GateFinding


def check_ties(batch: Batch, history: Sequence[Batch], baseline: Baseline) -> list[Focused]:
    broken = []
    for tie, state in batch.inside.ties.items():
        since = _accepted_at(tie, baseline)
        past = [then for old in history if old.at >= since and (then := old.inside.ties.get(tie)) and then.tested]
        if len(past) >= LONG_HISTORY and state.tested:
            check = _fallen_correlation if tie.kind == TieKind.CORRELATION else _broken_rule
            if found := check(tie, state, past):
                broken.append(_Broken(tie, found))
    return [_as_one(group, batch) for group in _sharing_columns(broken)]


def _accepted_at(tie: Tie, baseline: Baseline) -> float:
    """A finding stands for every tie that broke with it, so accepting it restarts the ties of each of its columns."""
    accepted = [one.column for one in baseline.restarts if one.column and set(one.column.split(",")) & set(tie.columns)]
    return max(baseline.since(column, _TYPE) for column in (*accepted, *tie.columns, _name(tie)))


def _name(tie: Tie) -> str:
    return ",".join(tie.columns)


def _broken_rule(tie: Tie, state: TieState, past: Sequence[TieState]) -> GateFinding | None:
    now, earlier = Hits(state.broken, state.tested), [Hits(then.broken, then.tested) for then in past]
    if not is_unheard_of(now, earlier) or (tie.kind == TieKind.DETERMINES and now.share < _LEAST_SHARE_IN_A_DEPENDENCY):
        return None
    before, record = pooled(earlier), max(hits.share for hits in earlier)
    always_held = record <= _ALWAYS_HELD and now.share >= _MANY_OF_THE_ROWS
    nearly_held = record <= _NEARLY_HELD and now.share >= _MOST_OF_THE_ROWS
    is_sure = (always_held or nearly_held) and now.found >= _MANY_ROWS and len(past) >= _BATCHES_TO_BE_SURE
    severity: Severity = "CRITICAL" if is_sure else "WARNING"
    how_often = f"{before.found:,} of {before.trials:,}" if before.found else f"none of {before.trials:,}"
    message = f"{now.found:,} of {now.trials:,} rows break the rule that {_rule(tie)}, as against {how_often} before."
    return finding(_TYPE, severity, _name(tie), "broken_rate", before.share, now.share, message, (0, record))


def _rule(tie: Tie) -> str:
    if tie.kind == TieKind.SUM:
        return f"{' + '.join(tie.columns[:-1])} = {tie.columns[-1]}"
    return _WHAT_HELD[tie.kind].format(*tie.columns)


def _fallen_correlation(tie: Tie, state: TieState, past: Sequence[TieState]) -> GateFinding | None:
    usual = median([then.correlation for then in past])
    sign = 1 if usual > 0 else -1
    weakest, strength = min(sign * then.correlation for then in past), sign * state.correlation
    if abs(usual) < _STRONG or weakest < _NEVER_WEAK or weakest - strength < _FALL_MATTERS:
        return None
    fall, largest_fall = _fisher(abs(usual)) - _fisher(strength), _fisher(abs(usual)) - _fisher(weakest)
    # On Fisher's scale the noise of a correlation is the same whatever its level.
    by_sampling = _DEVIATIONS / sqrt(max(1, state.tested - 3))
    if fall < max(_TIMES_THE_RECORD * largest_fall, by_sampling):
        return None
    first, second = tie.columns
    message = f"the correlation of {first} with {second} is {state.correlation:.2f}, where {usual:.2f} is usual."
    band = (weakest, 1.0) if sign > 0 else (-1.0, -weakest)
    return finding(_TYPE, "WARNING", _name(tie), "correlation", usual, state.correlation, message, band)


def _fisher(correlation: float) -> float:
    return atanh(max(-_NEARLY_PERFECT, min(_NEARLY_PERFECT, correlation)))


def _sharing_columns(broken: Sequence[_Broken]) -> list[list[_Broken]]:
    groups: list[list[_Broken]] = []
    for one in broken:
        touching = [group for group in groups if any(set(one.tie.columns) & set(other.tie.columns) for other in group)]
        groups = [group for group in groups if group not in touching]
        groups.append([*(other for group in touching for other in group), one])
    return groups


def _as_one(group: Sequence[_Broken], batch: Batch) -> Focused:
    """A wrong column is in all the ties that broke, and in few that still hold."""
    in_broken = Counter(name for one in group for name in one.tie.columns)
    in_any = Counter(name for tie in batch.inside.ties for name in tie.columns)
    blame = {name: (count, -in_any[name]) for name, count in in_broken.items()}
    suspects = tuple(name for name, count in in_broken.items() if count == max(in_broken.values()))
    culprit = max(suspects, key=blame.__getitem__)

    def clarity(one: _Broken) -> tuple[bool, int, bool, int]:
        shows_rows = one.tie.kind != TieKind.CORRELATION
        return culprit in one.tie.columns, SEVERITY_RANK[one.finding.severity], shows_rows, -len(one.tie.columns)

    tie, found = max(group, key=clarity)
    gravest = max((one.finding.severity for one in group), key=SEVERITY_RANK.__getitem__)
    if len(group) > 1:
        most = f"{in_broken[culprit]} of which" if in_broken[culprit] < len(group) else "all of which"
        found = replace(found, message=f"{found.message} In all, {len(group)} ties broke, {most} involve {culprit}.")
    return Focused(replace(found, severity=gravest), Breaking(tie, suspects, tuple(in_broken)))
