"""The conditions that pick out a finding's rows. None of them holds a value from the table."""

from tieout.gate.collect.histograms import hour_of_day
from tieout.gate.collect.reader import TableReader
from tieout.gate.collect.references import is_orphan
from tieout.gate.collect.stacking import exact_value, pattern, shape_of, word
from tieout.gate.collect.tie_scan import determinant, is_of_one_row, row_test
from tieout.gate.collect.totals import ranged_value
from tieout.gate.collect.traits import has_trait
from tieout.gate.findings import GateFinding
from tieout.gate.state.clock import date_of
from tieout.gate.state.focus import Beyond, Breaking, Focus, InSegments, Strangers, WithTrait
from tieout.gate.state.inside import Grouping
from tieout.gate.state.references import Link
from tieout.gate.state.rows import AllRows, NewestRows, OneDay, ShownRows, SomeDays
from tieout.gate.state.segments import TRAIT_OF_TALLY
from tieout.gate.state.ties import Tie
from tieout.sql.relation import Relation

_TRAIT_OF_METRIC = {
    "blank_rate": "blank",
    "filler_rate": "filler",
    "padded_rate": "padded",
    "lower_case_rate": "lower",
    "upper_case_rate": "upper",
    "zero_rate": "zero",
    "negative_rate": "negative",
    "whole_rate": "whole",
    "tenths_rate": "tenths",
}


def shown_relation(reader: TableReader, shown: ShownRows) -> Relation:
    if isinstance(shown, AllRows):
        return reader.relation
    if isinstance(shown, OneDay):
        return within_days(reader, shown.column, shown.day, shown.day + 1)
    if isinstance(shown, SomeDays):
        return within_days(reader, shown.column, shown.first, shown.end)
    value = reader.value(shown.column)
    order, last, reaches = ("DESC", "MIN", ">=") if isinstance(shown, NewestRows) else ("ASC", "MAX", "<=")
    in_order = reader.relation.where(f"{value} IS NOT NULL").select([f"{value} AS tie_mark"])
    marks = reader.dialect.limit(f"{in_order} ORDER BY tie_mark {order}", shown.count)
    return reader.relation.where(f"{value} {reaches} (SELECT {last}(tie_mark) FROM ({marks}) AS tie_marks)")


def within_days(reader: TableReader, name: str, first: int, end: int) -> Relation:
    column = reader.outline.columns[name]
    return reader.relation.where(reader.dialect.within_days(reader.value(name), column, date_of(first), date_of(end)))


def is_faulty(reader: TableReader, found: GateFinding, focus: Focus | None) -> str | None:
    """What marks a faulty row on its own. There is no such mark where, say, a mean has moved."""
    name = found.column or ""
    match focus:
        case Link():
            return is_orphan(reader, focus)
        case Breaking(tie) if is_of_one_row(tie):
            return row_test(reader, tie).is_broken
        case WithTrait(trait, has_it):
            return _with_trait(reader, name, trait, has_it)
        case Beyond(limit, is_above, is_on_size):
            value = ranged_value(reader, name)
            return f"{f'ABS(NULLIF({value}, 0))' if is_on_size else value} {'>' if is_above else '<'} {limit:.6g}"
        case Strangers(Grouping.SHAPE, shapes):
            shape = shape_of(reader.dialect, pattern(reader.dialect, word(reader, name)))
            return f"{reader.value(name)} IS NOT NULL AND {shape} IN ({', '.join(shapes)})"
        case Strangers(Grouping.HOUR, hours):
            return f"{hour_of_day(reader, name)} IN ({', '.join(hours)})"
        case InSegments(tally=tally) if tally is not None and tally in TRAIT_OF_TALLY:
            return has_trait(reader, name, TRAIT_OF_TALLY[tally])
    return _by_metric(reader, found) if name in reader.outline.columns else None


def _by_metric(reader: TableReader, found: GateFinding) -> str | None:
    name, usual, current = found.column or "", found.baseline, found.current
    if found.metric in ("null_rate", "null_count"):
        return has_trait(reader, name, "null")
    if found.metric == "non_finite_rate":
        return f"NOT ({reader.is_fit_number(name)})"
    if found.metric in _TRAIT_OF_METRIC and isinstance(current, float | int) and isinstance(usual, float | int):
        return _with_trait(reader, name, _TRAIT_OF_METRIC[found.metric], current > usual)
    return None


def _with_trait(reader: TableReader, name: str, trait: str, has_it: bool) -> str:
    condition = has_trait(reader, name, trait)
    return condition if has_it else f"NOT ({condition})"


def in_broken_groups(reader: TableReader, tie: Tie, rows: Relation) -> str:
    """The rows whose value in a dependency's first column comes with several in its second."""
    first, second = determinant(reader, tie.columns[0]), exact_value(reader, tie.columns[1])
    groups = rows.select([first], reader.dialect.group_by_first([first]))
    return f"{first} IN ({groups} HAVING COUNT(DISTINCT {second}) > 1)"
