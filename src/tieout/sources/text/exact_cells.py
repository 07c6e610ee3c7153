"""A text file's columns as a user's SQL sees them: in the type that holds every cell exactly, or else as text."""

from collections.abc import Collection, Sequence

from tieout.engines.workspace import Workspace
from tieout.model.errors import TieoutError
from tieout.model.names import shown
from tieout.model.schema import Column, Kind
from tieout.sources.files import ReadOptions
from tieout.sources.normal_forms import MACROS
from tieout.sources.text.cell_types import WORKBOOK_DIGITS
from tieout.sources.text.conventions import check_date_formats
from tieout.sources.text.grid import Grid
from tieout.sources.text.own_kinds import guess_kind, is_empty
from tieout.sources.text.typed_cells import ZERO_CENTS, normalised_rows
from tieout.sources.typed_rows import TEXT_TYPE
from tieout.sql.relation import Relation

ROW_NUMBER = "tie_n"
_MOST_NAMED = 10
# A telephone number or a code can look like a whole number with a sign or an exponent.
_CODE = "[+][0-9]+|[0-9]+[eE][0-9]+"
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
    rows = normalised_rows(grid, aliases, kinds, options, workspace) if aliases else grid.rows
    stored, named = [f"n AS {ROW_NUMBER}"], [ROW_NUMBER]
    for column, alias in aliases.items():
        is_from_a_sheet = column.precision == WORKBOOK_DIGITS and kinds[column] == Kind.DECIMAL
        value = f"tieout_fifteen_digits({alias})" if is_from_a_sheet else alias
        if type_name := _exact_type(rows, value, grid.cell(column), kinds[column], workspace):
            stored.append(f"CAST({value} AS {type_name}) AS {alias}")
        else:
            stored.append(f"if({is_empty(grid, column, options)}, NULL, {grid.cell(column)}) AS {alias}")
        # A column with no values could be of any type, as NULL is.
        is_blank = column in typed and not workspace.engine.look_up(
            f"{rows.where(f'{alias} IS NOT NULL').select(['1'])} LIMIT 1"
        )
        named.append(f"{'NULL' if is_blank else alias} AS {workspace.engine.dialect.quote(column.name)}")
    table = workspace.new_name()
    workspace.engine.look_up(f"CREATE TEMP TABLE {table} AS {rows.select(stored)} ORDER BY n")
    return Relation(f"({Relation(table).select(named)})")


def with_types(error: TieoutError, columns: Sequence[Column]) -> TieoutError:
    """An error in a user's SQL, with the types that its columns were given."""
    if error.code != "BinderException" or not columns:
        return error
    types = ", ".join(f"{shown(column.name)} as {column.type}" for column in columns[:_MOST_NAMED])
    return TieoutError(error.type, f"{error} It reads {types}. Cast a column that should be another.", error.code)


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
        f"bool_or(regexp_full_match({cell}, '{_CODE}'))",
    ]
    ((digits, are_finite, are_amounts, has_codes),) = workspace.engine.look_up(rows.select(measures))
    if not are_finite or digits + places > _WIDEST_DECIMAL:
        return None
    if not places and not are_amounts:
        if has_codes:
            return None
        return "BIGINT" if digits <= _BIGINT_DIGITS else "HUGEINT"
    return f"DECIMAL({_WIDEST_DECIMAL}, {places})"


def _time_type(rows: Relation, value: str, cell: str, workspace: Workspace) -> str | None:
    has_offset = f"regexp_matches(trim({cell}), '{_OFFSET}')"
    measures = [f"bool_and({has_offset})", f"bool_or({has_offset})", f"bool_and(ends_with({value}, ' 00:00:00'))"]
    ((all_zoned, some_zoned, all_midnight),) = workspace.engine.look_up(rows.select(measures))
    if some_zoned:
        return "TIMESTAMPTZ" if all_zoned else None
    return "DATE" if all_midnight else "TIMESTAMP"
