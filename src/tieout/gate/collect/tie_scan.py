"""Measuring ties. Most are a condition on one row. A dependency needs a grouping, and a correlation needs sums."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from math import sqrt
from typing import Any, NamedTuple

from tieout.gate.collect.histograms import hour_of_day
from tieout.gate.collect.reader import TableReader
from tieout.gate.collect.stacking import NO_PERIOD, Periods, by_slot, exact_value, number, with_slots, word
from tieout.gate.state.clock import HOUR
from tieout.gate.state.ties import Tie, TieKind, TieState
from tieout.model.schema import INSTANTS, Column, Kind
from tieout.sql.text import every

# A trial is on about this many rows.
_TRIAL_ROWS = 1500
# Dependencies are sampled down to this many pairs of values, by whether the engine is columnar.
_MOST_PAIRS = {False: 200_000, True: 1_000_000}
_ROWS_FOR_CORRELATIONS = 50_000
# Amounts may each have been rounded to a cent. A product also carries the rounding of its factors.
_CENT = "0.0101"
_SHARE_OF_A_SUM = "1e-6"
_SHARE_OF_A_PRODUCT = "1e-3"
# A variance below this is only rounding.
_LEAST_VARIANCE = 1e-12

_FLOAT = Column("", "", Kind.FLOAT, 64)
Measured = dict[int, dict[Tie, TieState]]


class RowTest(NamedTuple):
    is_tested: str
    is_broken: str


def is_of_one_row(tie: Tie) -> bool:
    return tie.kind not in (TieKind.DETERMINES, TieKind.CORRELATION)


def try_ties(rows: Periods, ties: Sequence[Tie]) -> dict[Tie, TieState]:
    """How the ties fare in a small sample, over all its periods."""
    sample, row_ties = rows.at_most(_TRIAL_ROWS), [tie for tie in ties if is_of_one_row(tie)]
    together = replace(sample, period=NO_PERIOD)
    trial = _correlations(together, ties).get(0, {})
    for found in together.aggregate(row_tie_aggregates(rows.reader, row_ties)).values():
        trial |= read_row_ties(row_ties, found)
    # A dependency is watched within each period, so it is tried that way too.
    for period in _dependencies(sample, ties).values():
        for tie, state in period.items():
            so_far = trial.get(tie, TieState(0))
            trial[tie] = TieState(so_far.tested + state.tested, so_far.broken + state.broken)
    return {tie: trial[tie] for tie in ties if tie in trial}


def scan_sampled_ties(rows: Periods, ties: Sequence[Tie]) -> Measured:
    pairs = sum(tie.kind == TieKind.DETERMINES for tie in ties)
    periods = _dependencies(rows.at_most(_MOST_PAIRS[rows.reader.dialect.columnar] // max(1, pairs)), ties)
    for period, states in _correlations(rows.at_most(_ROWS_FOR_CORRELATIONS), ties).items():
        periods.setdefault(period, {}).update(states)
    return periods


# Ties of one row


def row_test(reader: TableReader, tie: Tie) -> RowTest:
    is_null = [f"{reader.value(name)} IS NULL" for name in tie.columns]
    is_filled = [f"{reader.value(name)} IS NOT NULL" for name in tie.columns]
    if tie.kind == TieKind.NULL_WITH:
        return RowTest(is_null[0], every([is_null[0], is_filled[1]]))
    if tie.kind == TieKind.FILLED_WITH:
        return RowTest(is_null[0], every(is_null))
    return RowTest(every(is_filled), _values_break(reader, tie))


def _values_break(reader: TableReader, tie: Tie) -> str:
    columns = [reader.outline.columns[name] for name in tie.columns]
    if tie.kind == TieKind.EQUAL:
        first, second = (reader.dialect.comparable(*reader.field(a.name), b) for a, b in (columns, columns[::-1]))
        if any(column.freeform for column in columns):
            first, second = (exact_value(reader, name) for name in tie.columns)
        return f"{first} <> {second}"
    if tie.kind == TieKind.SAME_DAY:
        return " <> ".join(map(reader.day_number, tie.columns))
    if tie.kind == TieKind.HOUR_OF:
        return f"{hour_of_day(reader, tie.columns[0])} <> {number(reader, tie.columns[1])}"

    terms = [reader.seconds(one.name) if one.kind in INSTANTS else number(reader, one.name) for one in columns]
    if tie.kind == TieKind.ORDER:
        return f"{terms[0]} > {terms[1]}"
    if tie.kind == TieKind.DURATION:
        # The duration may have been rounded either way.
        return f"ABS(ABS({terms[1]} - {terms[0]}) - {terms[2]} * {tie.unit}) >= {tie.unit}"
    if tie.kind == TieKind.PRODUCT:
        return f"ABS({terms[0]} * {terms[1]} - {terms[2]}) > {_CENT} + {_SHARE_OF_A_PRODUCT} * ABS({terms[2]})"
    split = 2 if tie.kind == TieKind.BALANCE else -1
    left, right = " + ".join(terms[:split]), " + ".join(terms[split:])
    return f"ABS({left} - ({right})) > {_CENT} + {_SHARE_OF_A_SUM} * ABS({right})"


def row_tie_aggregates(reader: TableReader, ties: Sequence[Tie]) -> dict[Hashable, str]:
    wanted: dict[Hashable, str] = {}
    for tie in ties:
        test = row_test(reader, tie)
        wanted[tie, "tested"] = reader.dialect.count_if(test.is_tested)
        wanted[tie, "broken"] = reader.dialect.count_if(test.is_broken)
    return wanted


def read_row_ties(ties: Sequence[Tie], found: Mapping[Hashable, Any]) -> dict[Tie, TieState]:
    return {tie: TieState(int(found[tie, "tested"] or 0), int(found[tie, "broken"] or 0)) for tie in ties}


# Dependencies


def determinant(reader: TableReader, name: str) -> str:
    """The value that a dependency groups by."""
    if reader.outline.columns[name].kind == Kind.TIMESTAMP:
        return reader.dialect.as_double(f"FLOOR({reader.seconds(name)} / {HOUR})")
    return exact_value(reader, name)


def _determinant_text(reader: TableReader, name: str) -> str:
    if reader.outline.columns[name].kind == Kind.TIMESTAMP:
        return reader.dialect.text(determinant(reader, name), _FLOAT)
    return word(reader, name)


def _dependencies(rows: Periods, ties: Sequence[Tie]) -> Measured:
    """Among the rows with one value of A, those that lack its commonest value of B break the tie.

    The first row of each value cannot break it, so it does not count as tested.
    """
    reader, exact = rows.reader, rows.reader.dialect.by_code_points
    wanted = [tie for tie in ties if tie.kind == TieKind.DETERMINES]
    if not wanted:
        return {}
    lefts = [_determinant_text(reader, tie.columns[0]) for tie in wanted]
    rights = [word(reader, tie.columns[1]) for tie in wanted]
    inputs = list(dict.fromkeys([*lefts, *rights]))
    left, right = (by_slot(dict(enumerate(map(inputs.index, texts)))) for texts in (lefts, rights))
    cells = (
        f"SELECT span, slot, {exact(left)} AS a, {exact(right)} AS b"
        f" FROM {with_slots(rows.select(inputs), len(wanted))}"
    )
    pairs = (
        f"SELECT span, slot, a, COUNT(*) AS times FROM ({cells}) AS cells"
        " WHERE a IS NOT NULL AND b IS NOT NULL GROUP BY span, slot, a, b"
    )
    groups = (
        "SELECT span, slot, SUM(times) - 1 AS tested, SUM(times) - MAX(times) AS broken"
        f" FROM ({pairs}) AS pairs GROUP BY span, slot, a"
    )
    statement = (
        f"SELECT span, slot, SUM(tested) AS c0, SUM(broken) AS c1 FROM ({groups}) AS grouped GROUP BY span, slot"
    )
    periods = defaultdict[int, dict[Tie, TieState]](lambda: dict.fromkeys(wanted, TieState(0)))
    for period, slot, tested, broken in reader.engine.rows(statement, rows.relation.params):
        periods[int(period)][wanted[int(slot)]] = TieState(int(tested), int(broken))
    return dict(periods)


# Correlations


def _signed_logarithm(reader: TableReader, name: str) -> str:
    """On this scale a few huge values do not decide a correlation."""
    value = number(reader, name)
    return f"CASE WHEN {value} < 0 THEN -LN(1 - {value}) ELSE LN(1 + ABS({value})) END"


def _correlations(rows: Periods, ties: Sequence[Tie]) -> Measured:
    wanted = [tie for tie in ties if tie.kind == TieKind.CORRELATION]
    names = list(dict.fromkeys(name for tie in wanted for name in tie.columns))
    sums: dict[tuple[Tie, str], str] = {}
    for tie in wanted:
        x, y = (f"c{names.index(name)}" for name in tie.columns)
        # Adding 0 times the other column leaves out the rows in which that one is NULL.
        terms = {
            "x": f"{x} + 0 * {y}",
            "y": f"{y} + 0 * {x}",
            "xx": f"{x} * {x} + 0 * {y}",
            "yy": f"{y} * {y} + 0 * {x}",
        }
        sums |= {(tie, name): f"AVG({term})" for name, term in (terms | {"xy": f"{x} * {y}"}).items()}
        sums[tie, "pairs"] = f"COUNT({x} + {y})"
    periods = rows.aggregate(sums, [_signed_logarithm(rows.reader, name) for name in names])
    return {period: {tie: _correlation(tie, found) for tie in wanted} for period, found in periods.items()}


def _correlation(tie: Tie, found: Mapping[tuple[Tie, str], Any]) -> TieState:
    """A column that does not vary has no correlation, so then no row counts as tested."""
    if not found[tie, "pairs"]:
        return TieState(0)
    x, y, xx, yy, xy = (float(found[tie, name]) for name in ("x", "y", "xx", "yy", "xy"))
    x_variance, y_variance = xx - x * x, yy - y * y
    if min(x_variance, y_variance) < _LEAST_VARIANCE:
        return TieState(0)
    correlation = (xy - x * y) / sqrt(x_variance * y_variance)
    return TieState(int(found[tie, "pairs"]), correlation=round(max(-1.0, min(1.0, correlation)), 4))
