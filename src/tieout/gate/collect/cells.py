"""Aggregates of each cell of a grid, with the rows up to the baseline's watermark apart from those past it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from tieout.gate.collect.moments import read_sums
from tieout.gate.collect.reader import Condition, TableReader
from tieout.gate.collect.watermark import Aggregates, Results
from tieout.gate.state.baseline import Watermark
from tieout.gate.state.clock import DAY
from tieout.gate.state.past import BEFORE_ALL, DAYS_IN_A_BLOCK, Cells, Grid
from tieout.gate.state.sums import Sums
from tieout.sql.relation import Relation

# A group's number is how many steps its cell starts after the grid does, plus this if its rows are new.
_NEW = 1_000_000_000
_OLDEST_CELL = -1
_NO_CELL = -2

Groups = Mapping[int | None, Results]
"""The results of each group by its number. Those of all the rows together, if they were asked for, are under None."""


@dataclass(frozen=True)
class Division:
    grid: Grid
    previous: Watermark | None
    """The rows past it are new. If it is None, all are."""
    is_present: Condition | None
    """The new rows that fail it lie in no cell. If it is None, no new row does."""


class CellSums(NamedTuple):
    earlier: Cells
    arrived: Cells


def scan_groups(
    reader: TableReader, relation: Relation, division: Division, wanted: Aggregates, *, with_total: bool = False
) -> Groups:
    number, params = _group_number(reader, division)
    relation = replace(relation, params={**relation.params, **params})
    columns = list(reader.outline.columns)
    found = reader.engine.scan_groups(relation, number, columns, list(wanted.values()), with_total=with_total)
    return {group: dict(zip(wanted, values, strict=True)) for group, values in found.items()}


def read_cells(reader: TableReader, grid: Grid, groups: Groups) -> CellSums:
    earlier, arrived = dict[int, Sums](), dict[int, Sums]()
    for number, found in groups.items():
        if number is not None and number != _NO_CELL:
            cells, steps = (arrived, number - _NEW) if number >= _NEW + _OLDEST_CELL else (earlier, number)
            cells[_start_of(grid, steps)] = read_sums(reader, found)
    return CellSums(earlier, arrived)


def count_cells(reader: TableReader, relation: Relation, grid: Grid) -> dict[int, int]:
    """The row count of each cell, by its start."""
    steps, params = _steps_from_start(reader, grid)
    relation = replace(relation, params={**relation.params, **params})
    found = reader.engine.scan_groups(relation, f"COALESCE({steps}, {_NO_CELL})", [], ["COUNT(*)"])
    in_cells = {number: rows for number, (rows,) in found.items() if number is not None and number != _NO_CELL}
    return {_start_of(grid, number): int(rows) for number, rows in in_cells.items()}


def _start_of(grid: Grid, steps: int) -> int:
    return BEFORE_ALL if steps == _OLDEST_CELL else grid.start + steps * grid.step


def compare_place(reader: TableReader, grid: Grid, operator: str, place: int, parameter: str) -> Condition:
    if grid.is_time:
        return reader.compare_time(grid.column, operator, place * DAY, parameter)
    return f"{reader.value(grid.column)} {operator} {place}", {}


def _group_number(reader: TableReader, division: Division) -> Condition:
    steps, params = _steps_from_start(reader, division.grid)
    number = "NULL"
    if division.is_present:
        is_present, bounds = division.is_present
        number, params = f"CASE WHEN {is_present} THEN {steps} + {_NEW} END", {**params, **bounds}
    if division.previous:
        is_past, bounds = reader.is_past(division.previous)
        number, params = f"CASE WHEN {is_past} THEN {number} ELSE {steps} END", {**params, **bounds}
    return f"COALESCE({number}, {_NO_CELL})", params


def _steps_from_start(reader: TableReader, grid: Grid) -> Condition:
    """How many steps a row's cell starts after the grid does. It is NULL for a row that has no place."""
    dialect = reader.dialect
    in_steps, steps_bounds = compare_place(reader, grid, ">=", grid.steps_start, "first_step")
    is_oldest, oldest_bounds = compare_place(reader, grid, "<", grid.start, "first_block")
    if grid.is_time:
        whole_day = reader.engine.whole_day_number(reader.value(grid.column))
        steps = f"({whole_day or reader.day_number(grid.column)} - ({grid.start}))"
        blocks = dialect.quotient(steps, DAYS_IN_A_BLOCK) if whole_day else f"FLOOR({steps} / {DAYS_IN_A_BLOCK})"
        otherwise = f" ELSE {blocks} * {DAYS_IN_A_BLOCK}"
    else:
        keys_from_start = f"({reader.value(grid.column)} - ({grid.start}))"
        steps, otherwise = f"FLOOR({dialect.as_double(dialect.quotient(keys_from_start, grid.step))})", ""
    return f"CASE WHEN {in_steps} THEN {steps} WHEN {is_oldest} THEN {_OLDEST_CELL}{otherwise} END", {
        **steps_bounds,
        **oldest_bounds,
    }
