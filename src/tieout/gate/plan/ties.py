"""Choosing the ties to watch: those that held before, and those that the columns' states suggest and a trial bears out.

The states rule out most combinations for free. For example, A + B = C needs the means to add up.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, permutations
from math import sqrt
from typing import NamedTuple

from tieout.gate.plan.inside import is_measure
from tieout.gate.state.baseline import LONG_HISTORY
from tieout.gate.state.batch import Batch
from tieout.gate.state.clock import DAY, HOUR, MINUTE
from tieout.gate.state.column import ColumnState
from tieout.gate.state.outline import Outline
from tieout.gate.state.ties import Tie, TieKind, TieState
from tieout.model.schema import INSTANTS, Kind

MOST_TIED_NUMBERS = 16
"""Only so many of a table's numbers are tried for ties."""

# These bound the columns that are tried, and the ties of one kind that are tried and watched.
_MOST_TIMES = 5
_MOST_NULLABLE = 12
_MOST_DEPENDENT_COLUMNS = 24
_MOST_TRIED = {TieKind.DETERMINES: 150, TieKind.CORRELATION: 66}
_MOST_TRIED_OF_OTHERS = 60
_MOST_WATCHED = {TieKind.DETERMINES: 20}
_MOST_WATCHED_OF_OTHERS = 10

# A tie holds if it was tested in this many rows, and few of them broke it.
_FEWEST_TESTED = 5
_MOST_BROKEN = 0.02
_MOST_BROKEN_IN_A_DEPENDENCY = 0.1
_STRONG_CORRELATION = 0.6
# Any column determines one that nearly always has the same value. So a dependent column must vary this much.
_MOST_FOR_ONE_VALUE = 0.85
# Means add up if they do so to within this share, which allows for NULLs in one of the columns.
_NEARLY = 0.05
# An order says something only if rows that were paired at random would often break it.
_OVERLAP_IN_DEVIATIONS = 1.5
_DURATION_UNITS = (1, MINUTE, HOUR, DAY)

Guide = Mapping[str, ColumnState]


class _Number(NamedTuple):
    name: str
    mean: float
    variance: float
    mean_log: float


def is_time_to_search(earlier: Sequence[Batch], at: float) -> bool:
    """New ties are looked for while the history is short, and from then on about once a week."""
    measured = [batch for batch in earlier if batch.inside.rows]
    return len(measured) < LONG_HISTORY or at // (7 * DAY) != measured[-1].at // (7 * DAY)


def still_watched(outline: Outline, earlier: Sequence[Batch]) -> list[Tie]:
    """A tie is dropped once it has failed to hold for a week of batches, or its columns have changed."""
    recent = earlier[-LONG_HISTORY:]
    held = {tie for batch in recent for tie, state in batch.inside.ties.items() if holds(tie, state)}
    watched = recent[-1].inside.ties if recent else {}
    return [tie for tie in watched if tie in held and _fits(outline, tie)]


def holds(tie: Tie, state: TieState) -> bool:
    if state.tested < _FEWEST_TESTED:
        return False
    if tie.kind == TieKind.CORRELATION:
        return abs(state.correlation) >= _STRONG_CORRELATION
    return state.broken_share <= (_MOST_BROKEN_IN_A_DEPENDENCY if tie.kind == TieKind.DETERMINES else _MOST_BROKEN)


def with_those_that_hold(watched: Sequence[Tie], trial: Mapping[Tie, TieState], guide: Guide) -> list[Tie]:
    """The watched ties, and the best of those that held in the trial, for as long as there is room."""
    found = [tie for tie, state in trial.items() if holds(tie, state) and _beats_chance(tie, state, guide)]
    found.sort(key=lambda tie: (trial[tie].broken_share, -abs(trial[tie].correlation), -trial[tie].tested))
    # The best tie of each column comes before the second best of any, so that few columns go unguarded.
    seen, turns = Counter[tuple[TieKind, str]](), {}
    for tie in found:
        turns[tie] = seen[tie.kind, tie.columns[-1]]
        seen[tie.kind, tie.columns[-1]] += 1
    chosen, counts = list(watched), Counter(tie.kind for tie in watched)
    for tie in sorted(found, key=turns.__getitem__):
        if counts[tie.kind] < _MOST_WATCHED.get(tie.kind, _MOST_WATCHED_OF_OTHERS):
            chosen.append(tie)
            counts[tie.kind] += 1
    return chosen


def _beats_chance(tie: Tie, state: TieState, guide: Guide) -> bool:
    if tie.kind != TieKind.DETERMINES:
        return True
    by_chance = 1 - _commonest_share(guide[tie.columns[1]])
    return state.broken_share <= by_chance / 5 and state.tested * by_chance >= _FEWEST_TESTED


def candidates(outline: Outline, guide: Guide, watched: Sequence[Tie]) -> list[Tie]:
    numbers = _numbers(outline, guide)
    times = [name for name in guide if outline.columns[name].kind in INSTANTS and guide[name].values][:_MOST_TIMES]
    suggested = [
        *_dependencies(outline, guide),
        *_equalities(outline, guide),
        *_orders(numbers),
        *_arithmetic(numbers),
        *_ties_of_times(outline, times, numbers),
        *_ties_of_nulls(guide),
        *(Tie(TieKind.CORRELATION, (a.name, b.name)) for a, b in combinations(numbers, 2)),
    ]
    tried, counts = [], Counter[TieKind]()
    for tie in suggested:
        if tie not in watched and counts[tie.kind] < _MOST_TRIED.get(tie.kind, _MOST_TRIED_OF_OTHERS):
            tried.append(tie)
            counts[tie.kind] += 1
    return tried


def _fits(outline: Outline, tie: Tie) -> bool:
    """Whether the table still has the tie's columns, in kinds that it can be tested on."""
    if not set(tie.columns) <= set(outline.columns):
        return False
    if tie.kind in (TieKind.NULL_WITH, TieKind.FILLED_WITH):
        return True
    if tie.kind in (TieKind.DETERMINES, TieKind.EQUAL):
        return not any(map(outline.is_opaque, tie.columns))
    are_times = [outline.columns[name].kind in INSTANTS for name in tie.columns]
    if not all(is_time or is_measure(outline, name) for name, is_time in zip(tie.columns, are_times, strict=True)):
        return False
    expected = {TieKind.DURATION: [True, True, False], TieKind.SAME_DAY: [True, True], TieKind.HOUR_OF: [True, False]}
    if tie.kind == TieKind.ORDER:
        return are_times[0] == are_times[1]
    return are_times == expected.get(tie.kind, [False] * len(are_times))


def _numbers(outline: Outline, guide: Guide) -> list[_Number]:
    numbers = []
    for name, state in guide.items():
        if state.moments and state.numbers and state.numbers.sized and (state.distinct or 0) > 1:
            mean = state.moments.total / state.fit_values
            variance = max(0.0, state.moments.squares / state.fit_values - mean**2)
            numbers.append(_Number(name, mean, variance, state.numbers.logs / state.numbers.sized))
    return numbers[:MOST_TIED_NUMBERS]


def _commonest_share(state: ColumnState) -> float:
    return max((state.frequent or {}).values(), default=state.unlisted) / state.values


def _dependencies(outline: Outline, guide: Guide) -> list[Tie]:
    varied = {name: state for name, state in guide.items() if (state.distinct or 0) > 1}
    dependents = [name for name, state in varied.items() if _commonest_share(state) <= _MOST_FOR_ONE_VALUE]
    # Labels and keys determine other columns more often than measures do.
    dependents.sort(key=lambda name: is_measure(outline, name))
    dependents = dependents[:_MOST_DEPENDENT_COLUMNS]
    ties = []
    for name in dependents:
        column, state = outline.columns[name], varied[name]
        distinct = state.distinct or 0
        repeats = column.kind == Kind.TIMESTAMP or state.values - distinct >= _FEWEST_TESTED
        if repeats and (column.whole or not is_measure(outline, name)):
            # A column cannot determine one that has many more values.
            fewer = [other for other in dependents if other != name and (varied[other].distinct or 0) <= 1.2 * distinct]
            ties += [Tie(TieKind.DETERMINES, (name, other)) for other in fewer]
    return ties


def _equalities(outline: Outline, guide: Guide) -> Iterator[Tie]:
    """Two columns can be equal only if they have about as many values, and as many distinct ones."""
    varied = [(name, state) for name, state in guide.items() if (state.distinct or 0) > 1]
    for (a, first), (b, second) in combinations(varied[: 2 * _MOST_DEPENDENT_COLUMNS], 2):
        is_same_kind = outline.columns[a].kind == outline.columns[b].kind
        if is_same_kind and _mismatch(first.distinct or 0, second.distinct or 0) <= _NEARLY:
            yield Tie(TieKind.EQUAL, (a, b))


def _orders(numbers: Sequence[_Number]) -> Iterator[Tie]:
    for a, b in permutations(numbers, 2):
        if 0 < b.mean - a.mean <= _OVERLAP_IN_DEVIATIONS * sqrt(a.variance + b.variance):
            yield Tie(TieKind.ORDER, (a.name, b.name))


def _arithmetic(numbers: Sequence[_Number]) -> list[Tie]:
    """The sums and products that the means allow, the closest first."""
    scored = []
    for result in numbers:
        others = [number for number in numbers if number is not result]
        for terms in (*combinations(others, 2), *combinations(others, 3)):
            tie = Tie(TieKind.SUM, (*(term.name for term in terms), result.name))
            scored.append((_mismatch(sum(term.mean for term in terms), result.mean), tie))
        for a, b in combinations(others, 2):
            tie = Tie(TieKind.PRODUCT, (a.name, b.name, result.name))
            scored.append((abs(a.mean_log + b.mean_log - result.mean_log), tie))
    for (a, b), (c, d) in combinations(combinations(numbers, 2), 2):
        if len({a.name, b.name, c.name, d.name}) == 4:
            tie = Tie(TieKind.BALANCE, (a.name, b.name, c.name, d.name))
            scored.append((_mismatch(a.mean + b.mean, c.mean + d.mean), tie))
    return [tie for mismatch, tie in sorted(scored) if mismatch <= _NEARLY]


def _mismatch(first: float, second: float) -> float:
    return abs(first - second) / (max(abs(first), abs(second)) or 1)


def _ties_of_times(outline: Outline, times: Sequence[str], numbers: Sequence[_Number]) -> Iterator[Tie]:
    yield from (Tie(TieKind.ORDER, pair) for pair in permutations(times, 2))
    for a, b in combinations(times, 2):
        # Two timestamps can share a day by chance. A date beside a timestamp is mostly made from it.
        if outline.columns[a].kind != outline.columns[b].kind:
            yield Tie(TieKind.SAME_DAY, (a, b))
        for number in numbers:
            yield from (Tie(TieKind.DURATION, (a, b, number.name), unit) for unit in _DURATION_UNITS)
    for time in times:
        hours = [number for number in numbers if outline.columns[number.name].whole and 0 <= number.mean < 24]
        yield from (Tie(TieKind.HOUR_OF, (time, number.name)) for number in hours)


def _ties_of_nulls(guide: Guide) -> Iterator[Tie]:
    """Only an exact tie counts: columns that are NULL in just the same rows, or in just the others."""
    nullable = [(name, state) for name, state in guide.items() if 0 < state.values < state.rows][:_MOST_NULLABLE]
    for (a, first), (b, second) in permutations(nullable, 2):
        if _mismatch(first.null_rate, second.null_rate) <= _NEARLY:
            yield Tie(TieKind.NULL_WITH, (a, b))
        if _mismatch(first.null_rate, 1 - second.null_rate) <= _NEARLY:
            yield Tie(TieKind.FILLED_WITH, (a, b))
