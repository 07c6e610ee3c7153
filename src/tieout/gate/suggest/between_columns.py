"""Candidates between columns: orders, sums and products. The means rule out most of them for free."""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations
from math import hypot

from tieout.gate.collect.reader import TableReader
from tieout.gate.plan.ties import MOST_TIED_NUMBERS
from tieout.gate.rules import Check
from tieout.gate.suggest.facts import ColumnFacts, Facts
from tieout.gate.suggest.trial import Candidate
from tieout.model.schema import INSTANTS, NUMBERS, Kind

_MOST_TIMES = 6
_MOST_FORMULAS = 100
# A column with fewer values, such as a flag, fits many formulas by chance.
_FEWEST_DISTINCT = 4
_FEWEST_DISTINCT_IN_AN_ORDER = 20
# Two numbers are in an order by design only if they are alike enough that chance would often break it.
_WIDEST_GAP_IN_DEVIATIONS = 1
_WIDEST_RATIO_OF_DEVIATIONS = 2
# Means add up to within this share, which allows for NULLs. Those of a product need only come near.
_MISMATCH_OF_A_SUM = 0.05
_MISMATCH_OF_A_PRODUCT = 0.5
# Amounts may each have been rounded to a cent. That is allowed only for columns that vary by far more.
_CENT = 0.011
_LEAST_DEVIATION_IN_CENTS = 10


def tie_candidates(reader: TableReader, facts: Facts) -> Iterator[Candidate]:
    numbers = [one for one in facts.well_filled(*NUMBERS) if one.is_measure and one.distinct >= _FEWEST_DISTINCT]
    numbers = numbers[:MOST_TIED_NUMBERS]
    for first, second in permutations(facts.well_filled(*INSTANTS)[:_MOST_TIMES], 2):
        if first.kind == second.kind and first.most > second.least:
            yield _order(reader, first, second)
    for first, second in permutations(numbers, 2):
        if _are_alike(first, second) and min(first.distinct, second.distinct) >= _FEWEST_DISTINCT_IN_AN_ORDER:
            yield _order(reader, first, second)
    formulas = sorted(_formulas(reader, numbers), key=lambda scored: scored[0])
    yield from (candidate for _, candidate in formulas[:_MOST_FORMULAS])


def _are_alike(lower: ColumnFacts, higher: ColumnFacts) -> bool:
    is_near = 0 < higher.mean - lower.mean <= _WIDEST_GAP_IN_DEVIATIONS * hypot(lower.deviation, higher.deviation)
    narrow, wide = sorted((lower.deviation, higher.deviation))
    return is_near and wide <= _WIDEST_RATIO_OF_DEVIATIONS * narrow


def _order(reader: TableReader, first: ColumnFacts, second: ColumnFacts) -> Candidate:
    names = first.name, second.name
    check = Check(" <= ".join(map(reader.dialect.quote, names)))
    return Candidate(check, "their ranges overlap, yet it holds in all", names, topic=frozenset(names))


def _formulas(reader: TableReader, numbers: Sequence[ColumnFacts]) -> Iterator[tuple[float, Candidate]]:
    """Each comes with how far the means are from fitting it."""
    for result in numbers:
        others = [one for one in numbers if one is not result]
        for terms in (*combinations(others, 2), *combinations(others, 3)):
            mismatch = _mismatch(sum(term.mean for term in terms), result.mean)
            if mismatch <= _MISMATCH_OF_A_SUM:
                yield from ((mismatch, one) for one in _equations(reader, terms, " + ", result))
        for factors in combinations(others, 2):
            mismatch = _mismatch(factors[0].mean * factors[1].mean, result.mean)
            if mismatch <= _MISMATCH_OF_A_PRODUCT:
                yield from ((mismatch, one) for one in _equations(reader, factors, " * ", result))


def _mismatch(first: float, second: float) -> float:
    return abs(first - second) / (max(abs(first), abs(second)) or 1)


def _equations(
    reader: TableReader, terms: Sequence[ColumnFacts], operator: str, result: ColumnFacts
) -> Iterator[Candidate]:
    """The exact equation where the types are exact, and then one that allows for rounding."""
    columns = [*terms, result]
    names = tuple(column.name for column in columns)
    left = operator.join(reader.dialect.quote(term.name) for term in terms)
    right = reader.dialect.quote(result.name)
    are_whole = all(column.kind == Kind.INTEGER for column in columns)
    has_floats = any(column.kind == Kind.FLOAT or reader.outline.columns[column.name].freeform for column in columns)
    if are_whole or not has_floats:
        yield Candidate(Check(f"{left} = {right}"), "it holds in all", names, topic=frozenset(names))
    if not are_whole and min(column.deviation for column in columns) >= _LEAST_DEVIATION_IN_CENTS * _CENT:
        check = Check(f"ABS({left} - {right}) < {_CENT}")
        yield Candidate(check, "it holds to a cent in all", names, topic=frozenset(names))
