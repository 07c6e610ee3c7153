"""The plain aggregates over every row of a batch: ranges, rare traits, and the ties that one row can break."""

from collections.abc import Hashable, Mapping, Sequence
from math import ceil, floor, isfinite, log10
from typing import Any

from tieout.gate.collect.reader import TableReader
from tieout.gate.collect.stacking import Periods, number, plain_text
from tieout.gate.collect.tie_scan import is_of_one_row, read_row_ties, row_tie_aggregates
from tieout.gate.collect.traits import has_trait
from tieout.gate.findings import tidy
from tieout.gate.plan.inside import InsidePlan
from tieout.gate.state.clock import DAY
from tieout.gate.state.inside import Inside, Range
from tieout.gate.state.profile import FEWEST_IN_A_MEAN
from tieout.gate.state.ties import Tie
from tieout.model.schema import INSTANTS, NUMBERS, Kind

# The ends of a column of times are rounded to this many days.
_DAYS_IN_A_STEP = 30
_MOST_DIGITS = 76


def scan_totals(rows: Periods, plan: InsidePlan, ties: Sequence[Tie], time_column: str | None) -> dict[int, Inside]:
    reader, row_ties = rows.reader, [tie for tie in ties if is_of_one_row(tie)]
    wanted: dict[Hashable, str] = {"rows": "COUNT(*)", **row_tie_aggregates(reader, row_ties)}
    for name in plan.ranges:
        wanted[name, "low"], wanted[name, "high"] = _end(reader, name, "MIN"), _end(reader, name, "MAX")
        wanted[name, "values"] = reader.dialect.count_values(reader.value(name))
    for name, trait in plan.traits:
        wanted[name, trait] = reader.dialect.count_if(has_trait(reader, name, trait))
    if time_column:
        wanted["first day"] = f"MIN({reader.day_number(time_column)})"
        wanted["last day"] = f"MAX({reader.day_number(time_column)})"
    return {period: _read(reader, plan, row_ties, found) for period, found in rows.aggregate(wanted).items()}


def _end(reader: TableReader, name: str, extreme: str) -> str:
    """Converting every value costs far more than comparing them, so where it can be, only the end is converted."""
    column, dialect = reader.outline.columns[name], reader.dialect
    end = f"{extreme}({reader.value(name)})"
    # A decimal without a bound may be too large for a float.
    is_bounded = column.kind == Kind.INTEGER or (
        column.kind == Kind.DECIMAL and 0 < (column.precision or 0) <= _MOST_DIGITS
    )
    if is_bounded and not column.freeform:
        return dialect.as_double(end)
    if column.kind in INSTANTS and not column.loose:
        return f"({dialect.as_double(dialect.epoch_seconds(end, column))} / {DAY})"
    return f"{extreme}({ranged_value(reader, name)})"


def ranged_value(reader: TableReader, name: str) -> str:
    """What a column's ``Range`` is of."""
    kind = reader.outline.columns[name].kind
    if kind in NUMBERS:
        return number(reader, name)
    if kind in INSTANTS:
        return f"({reader.dialect.as_double(reader.seconds(name))} / {DAY})"
    return reader.dialect.length(plain_text(reader, name))


def _read(reader: TableReader, plan: InsidePlan, ties: Sequence[Tie], found: Mapping[Hashable, Any]) -> Inside:
    traits: dict[str, dict[str, int]] = {}
    for name, trait in plan.traits:
        traits.setdefault(name, {})[trait] = int(found[name, trait] or 0)
    ranges = {name: ends for name in plan.ranges if (ends := _read_range(reader, name, found))}
    first_day = found.get("first day")
    return Inside(
        rows=int(found["rows"]),
        ranges=ranges,
        traits=traits,
        ties=read_row_ties(ties, found),
        day=int(first_day) if first_day is not None and first_day == found["last day"] else None,
    )


def _read_range(reader: TableReader, name: str, found: Mapping[Hashable, Any]) -> Range | None:
    if found[name, "low"] is None or found[name, "high"] is None or found[name, "values"] < FEWEST_IN_A_MEAN:
        return None
    low, high, kind = float(found[name, "low"]), float(found[name, "high"]), reader.outline.columns[name].kind
    if not (isfinite(low) and isfinite(high)):
        return None
    if kind in INSTANTS:
        first_step, last_step = floor(low / _DAYS_IN_A_STEP), ceil(high / _DAYS_IN_A_STEP)
        return Range(first_step * _DAYS_IN_A_STEP, last_step * _DAYS_IN_A_STEP, is_of_times=True)
    return rounded_outward(low, high) if kind in NUMBERS else Range(low, high)


def rounded_outward(low: float, high: float) -> Range:
    """The ends in steps of a tenth to a hundredth of the distance between them. Each keeps one digit or two."""

    def step_at(end: float) -> float:
        step = 10.0 ** (floor(log10(high - low or abs(end) or 1)) - 1)
        if not end:
            return step
        first_digit = 10.0 ** floor(log10(abs(end)))
        return min(max(step, first_digit / 10), first_digit)

    # Dividing by a step of 0.1 is not exact, so the quotient is tidied before it is rounded.
    low_step, high_step = step_at(low), step_at(high)
    return Range(tidy(floor(tidy(low / low_step)) * low_step), tidy(ceil(tidy(high / high_step)) * high_step))
