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

# A group's number is even for a cell's earlier rows, and odd for its new ones. The oldest cell has 0 and 1.
_GROUPS_IN_A_CELL = 2
_NO_CELL = -1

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
            is_new = number % _GROUPS_IN_A_CELL
            (arrived if is_new else earlier)[start_of(grid, number)] = read_sums(reader, found)
    return CellSums(earlier, arrived)


def start_of(grid: Grid, number: int) -> int:
    """The start of a group's cell."""
    steps = number // _GROUPS_IN_A_CELL - 1
    return BEFORE_ALL if steps < 0 else grid.start + steps * grid.step


def compare_place(reader: TableReader, grid: Grid, operator: str, place: int, parameter: str) -> Condition:
    if grid.is_time:
        return reader.compare_time(grid.column, operator, place * DAY, parameter)
    return f"{reader.value(grid.column)} {operator} {place}", {}


def _group_number(reader: TableReader, division: Division) -> Condition:
    steps, params = _steps_from_start(reader, division.grid)
    of_earlier = f"({steps} + 1) * {_GROUPS_IN_A_CELL}"
    number = "NULL"
    if division.is_present:
        is_present, bounds = division.is_present
        number, params = f"CASE WHEN {is_present} THEN {of_earlier} + 1 END", {**params, **bounds}
    if division.previous:
        is_past, bounds = reader.is_past(division.previous)
        number, params = f"CASE WHEN {is_past} THEN {number} ELSE {of_earlier} END", {**params, **bounds}
    return f"COALESCE({number}, {_NO_CELL})", params


def _steps_from_start(reader: TableReader, grid: Grid) -> Condition:
    """How many steps a row's cell starts after the grid does. It is -1 in the oldest cell, and NULL for no place."""
    dialect = reader.dialect
    in_steps, steps_bounds = compare_place(reader, grid, ">=", grid.steps_start, "first_step")
    is_oldest, oldest_bounds = compare_place(reader, grid, "<", grid.start, "first_block")
    if grid.is_time:
        steps = f"({reader.day_number(grid.column)} - ({grid.start}))"
        otherwise = f" ELSE FLOOR({steps} / {DAYS_IN_A_BLOCK}) * {DAYS_IN_A_BLOCK}"
    else:
        keys_from_start = f"({reader.value(grid.column)} - ({grid.start}))"
        steps, otherwise = f"FLOOR({dialect.as_double(dialect.quotient(keys_from_start, grid.step))})", ""
    return f"CASE WHEN {in_steps} THEN {steps} WHEN {is_oldest} THEN -1{otherwise} END", {
        **steps_bounds,
        **oldest_bounds,
    }
