"""A text file's columns as a user's SQL sees them: in the type that holds every cell exactly, or else as text."""

from collections.abc import Collection

from tieout.engines.workspace import Workspace
from tieout.model.schema import Column, Kind
from tieout.sources.files import ReadOptions
from tieout.sources.normal_forms import MACROS
from tieout.sources.text.conventions import check_date_formats
from tieout.sources.text.grid import Grid
from tieout.sources.text.own_kinds import guess_kind, is_empty
from tieout.sources.text.typed_cells import ZERO_CENTS, normalised_rows
from tieout.sources.typed_rows import TEXT_TYPE
from tieout.sql.relation import Relation

ROW_NUMBER = "tie_n"
_BIGINT_DIGITS = 18
_WIDEST_DECIMAL = 38
_MICROSECOND_PLACES = 6
_OFFSET = "(?i):[0-9]{2}([.,][0-9]+)? ?(Z|UTC|[+-][0-9:]+)$"


def exact_cells(
    grid: Grid, typed: Collection[Column], as_text: Collection[Column], options: ReadOptions, workspace: Workspace
) -> Relation:
    """A table with ``ROW_NUMBER``, and with these columns under their own names."""
    workspace.define(MACROS)
    check_date_formats(options, workspace)
    kinds = dict.fromkeys(as_text, Kind.TEXT)
    for column in typed:
        grid.require_known_cells(column)
        kinds[column] = guess_kind(grid, column, options, workspace).kind
    aliases = {column: f"c{at}" for at, column in enumerate(grid.columns) if column in kinds}
    rows = normalised_rows(grid, aliases, kinds, options, workspace)
    values = [f"n AS {ROW_NUMBER}"]
    for column, alias in aliases.items():
        type_name = _exact_type(rows, alias, grid.cell(column), kinds[column], workspace)
        value = f"CAST({alias} AS {type_name})"
        if type_name is None:
            value = f"if({is_empty(grid, column, options)}, NULL, {grid.cell(column)})"
        values.append(f"{value} AS {workspace.engine.dialect.quote(column.name)}")
    table = workspace.new_name()
    workspace.engine.look_up(f"CREATE TEMP TABLE {table} AS {rows.select(values)} ORDER BY n")
    return Relation(table)


def _exact_type(rows: Relation, value: str, cell: str, kind: Kind, workspace: Workspace) -> str | None:
    """None if no type holds all the values, which are in their normal form."""
    if kind in (Kind.TEXT, Kind.JSON):
        return TEXT_TYPE if kind == Kind.TEXT else "JSON"
    plain_type = {Kind.DECIMAL: "DOUBLE", Kind.TIMESTAMP: "TIMESTAMP", Kind.BOOLEAN: "BOOLEAN"}[kind]
    measures = [
        f"bool_and(TRY_CAST({value} AS {plain_type}) IS NOT NULL)",
        f"coalesce(max(tieout_places({value})), 0)",
    ]
    filled = rows.where(f"{value} IS NOT NULL")
    ((all_fit, places),) = workspace.engine.look_up(filled.select(measures))
    if not all_fit:
        return None
    if kind == Kind.DECIMAL:
        return _number_type(filled, value, cell, places, workspace)
    if kind == Kind.TIMESTAMP:
        return _time_type(filled, value, cell, workspace) if places <= _MICROSECOND_PLACES else None
    return plain_type


def _number_type(rows: Relation, value: str, cell: str, places: int, workspace: Workspace) -> str | None:
    measures = [
        f"max(length(ltrim(split_part({value}, '.', 1), '-')))",
        f"bool_and(regexp_full_match({value}, '[-.0-9]+'))",
        f"bool_or(regexp_matches({cell}, '{ZERO_CENTS}'))",
    ]
    ((digits, are_finite, are_amounts),) = workspace.engine.look_up(rows.select(measures))
    if not are_finite or digits + places > _WIDEST_DECIMAL:
        return None
    if not places and not are_amounts:
        return "BIGINT" if digits <= _BIGINT_DIGITS else "HUGEINT"
    return f"DECIMAL({_WIDEST_DECIMAL}, {places})"


def _time_type(rows: Relation, value: str, cell: str, workspace: Workspace) -> str | None:
    has_offset = f"regexp_matches(trim({cell}), '{_OFFSET}')"
    measures = [f"bool_and({has_offset})", f"bool_or({has_offset})", f"bool_and(ends_with({value}, ' 00:00:00'))"]
    ((all_zoned, some_zoned, all_midnight),) = workspace.engine.look_up(rows.select(measures))
    if some_zoned:
        return "TIMESTAMPTZ" if all_zoned else None
    return "DATE" if all_midnight else "TIMESTAMP"
