"""The aggregates that count a column's values and take their mean. Those of several sets of rows can be added up."""

from collections.abc import Collection
from math import isfinite
from typing import Any

from tieout.gate.collect.reader import TableReader
from tieout.gate.collect.watermark import Aggregates, Results
from tieout.gate.state.sums import ColumnSums, Sums
from tieout.model.schema import NUMBERS, Kind


def has_mean(reader: TableReader, name: str) -> bool:
    return reader.outline.columns[name].kind in NUMBERS and not reader.outline.is_identifier(name)


def sums_aggregates(reader: TableReader, unguarded: Collection[str] = ()) -> Aggregates:
    wanted: Aggregates = {"rows": "COUNT(*)"}
    for name in reader.outline.columns:
        wanted[name, "values"] = reader.dialect.count_values(reader.value(name))
        wanted |= moments(reader, name, is_guarded=name not in unguarded)
    return wanted


def moments(reader: TableReader, name: str, is_guarded: bool) -> Aggregates:
    """A guarded mean leaves out the values that are unfit, and counts the rest."""
    dialect, column, wanted = reader.dialect, reader.outline.columns[name], Aggregates()
    if not has_mean(reader, name):
        return wanted
    number = dialect.as_double(reader.value(name))
    if is_guarded and (column.kind == Kind.FLOAT or column.loose):
        number = f"CASE WHEN {reader.is_fit_number(name)} THEN {number} END"
        wanted[name, "fit"] = dialect.count_if(reader.is_fit_number(name))
    wanted[name, "mean"] = f"AVG({number})"
    wanted[name, "variance"] = dialect.variance(number)
    return wanted


def read_sums(reader: TableReader, found: Results) -> Sums:
    return Sums(int(found["rows"] or 0), {name: _read_column(name, found) for name in reader.outline.columns})


def _read_column(name: str, found: Results) -> ColumnSums:
    values = int(found[name, "values"] or 0)
    fit = int(found.get((name, "fit"), values) or 0)
    mean, variance = finite(found.get((name, "mean"))), finite(found.get((name, "variance")))
    if not fit or mean is None or variance is None:
        return ColumnSums(values, values - fit)
    return ColumnSums(values, values - fit, mean, max(variance, 0.0))


def as_results(reader: TableReader, sums: Sums) -> dict[Any, Any]:
    """What ``sums_aggregates`` would give for rows that have these sums."""
    found: dict[Any, Any] = {"rows": sums.rows}
    for name in reader.outline.columns:
        column = sums.columns.get(name, ColumnSums(0))
        found[name, "values"], found[name, "fit"] = column.values, column.fit
        if column.mean is not None:
            found[name, "mean"], found[name, "variance"] = column.mean, column.variance
    return found


def finite(number: Any) -> float | None:
    return float(number) if number is not None and isfinite(number) else None
