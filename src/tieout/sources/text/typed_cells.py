"""A text file as typed rows: each column has the type that is wanted of it, or else the one that its cells show."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

from tieout.engines.workspace import Workspace
from tieout.model.schema import INSTANTS, NUMBERS, TEXTS, Column, Kind
from tieout.sources.files import ReadOptions
from tieout.sources.normal_forms import MACROS, MACROS_BY_KIND, TEXT
from tieout.sources.text.conventions import TextColumn, check_date_formats
from tieout.sources.text.grid import Grid
from tieout.sources.text.normalised import NormalisedTable
from tieout.sources.text.own_kinds import could_be, doubt, guess_kind, is_empty
from tieout.sources.text.stray_rows import stray_rows
from tieout.sources.typed_rows import DECIMAL_TYPE, TEXT_TYPE, TypedRows, cast, count_misfits
from tieout.sql.relation import Relation

_PARSED_KINDS = NUMBERS | INSTANTS | {Kind.BOOLEAN, Kind.TIME, Kind.UUID}
# The patterns of normal forms that each type holds without loss.
_INTEGER = "-?[0-9]{1,18}"
_LONG_INTEGER = "-?[0-9]+"
_DECIMAL = "-?[0-9]{1,18}([.][0-9]{1,9})?"
_CODE = "0[0-9]+"
# A number that is written as 12.00 is an amount, though it happens to be whole.
ZERO_CENTS = "[.,]00?[^0-9]*$"


def typed_cells(
    grid: Grid, wanted: Mapping[str, Column], guessed: Collection[str], options: ReadOptions, workspace: Workspace
) -> TypedRows:
    """``wanted`` holds columns of the workspace, by the names that the file gives them.

    The types of those that are ``guessed`` come from an earlier file. A code such as 007 shows such a guess wrong.
    """
    workspace.define(MACROS)
    check_date_formats(options, workspace)
    for stray in stray_rows(grid, options, workspace.engine):
        raise stray.error
    kinds, doubts = {}, {}
    for column in grid.columns:
        grid.require_known_cells(column)
        if column.name in wanted:
            kinds[column] = wanted[column.name].kind if wanted[column.name].kind in _PARSED_KINDS else Kind.TEXT
            continue
        guess = guess_kind(grid, column, options, workspace)
        kinds[column] = guess.kind
        if guess.doubt:
            doubts[column.name] = guess.doubt
    misfits = Counter(_clear_what_cannot_be_parsed(grid, kinds, options, workspace))

    aliases = {column: f"c{at}" for at, column in enumerate(grid.columns)}
    rows = normalised_rows(grid, aliases, kinds, options, workspace)
    values, tests = [], {}
    for column, alias in aliases.items():
        target = wanted.get(column.name)
        if target is None:
            target, unread = _narrowest(rows, alias, grid.cell(column), kinds[column], workspace)
            if unread:
                doubts[column.name] = doubt(kinds[column], unread)
        is_parsed_in_vain = target.kind in TEXTS and kinds[column] not in TEXTS
        value = grid.cell(column) if is_parsed_in_vain else cast(alias, target)
        if column.name in guessed and target.whole:
            value = f"if(regexp_full_match(trim({grid.cell(column)}), '{_CODE}'), NULL, {value})"
        values.append(f"{value} AS {workspace.engine.dialect.quote(column.name)}")
        tests[column.name] = f"{alias} IS NOT NULL AND {value} IS NULL"
    misfits.update(count_misfits(rows, tests, workspace))
    return TypedRows(Relation(f"({rows.select(values)} ORDER BY n)"), misfits, doubts)


def _clear_what_cannot_be_parsed(
    grid: Grid, kinds: Mapping[Column, Kind], options: ReadOptions, workspace: Workspace
) -> dict[str, int]:
    """One word among numbers would hide how the others are written, so it is counted and taken out first."""
    tests, changes = {}, []
    for column, kind in kinds.items():
        if kind not in _PARSED_KINDS:
            continue
        is_cleared = empty = is_empty(grid, column, options)
        if kind in NUMBERS | INSTANTS:
            tests[column.name] = f"NOT {empty} AND NOT {could_be(kind, f'trim({grid.cell(column)})', options)}"
            is_cleared = f"{empty} OR {tests[column.name]}"
        changes.append(f"{grid.storage(column)} = if({is_cleared}, NULL, {grid.storage(column)})")
    misfits = count_misfits(grid.rows, tests, workspace)
    if changes:
        # A row whose cells are all cleared is still a row, and not one of the empty lines that are left out.
        if grid.rows.filters:
            kept = workspace.keep(grid.rows.select(["n"]))
            grid.rows = replace(grid.rows, filters=(f"n IN ({kept.select(['n'])})",))
        workspace.engine.look_up(f"UPDATE {grid.table} SET {', '.join(changes)}")
    return misfits


def normalised_rows(
    grid: Grid, aliases: Mapping[Column, str], kinds: Mapping[Column, Kind], options: ReadOptions, workspace: Workspace
) -> Relation:
    """Each row's normal forms under their aliases, beside its cells."""
    columns, normalisers = {}, {}
    for column, alias in aliases.items():
        kind = kinds[column]
        columns[alias] = TextColumn(
            grid,
            column,
            kind=kind,
            partner_key=column,
            is_summed=False,
            is_json_value=column.kind == Kind.JSON,
            options=options,
            workspace=workspace,
        )
        normalisers[alias] = f"{MACROS_BY_KIND[kind]}({TEXT})" if kind in MACROS_BY_KIND else TEXT
        if kind == Kind.TIMESTAMP:
            normalisers[alias] = f"tieout_instant({TEXT}, NULL)"
    table = NormalisedTable(grid, columns, normalisers, options, workspace, keeps_misfits=True)
    table.fill()
    return Relation(f"{table.name} JOIN ({grid.rows.select(['*'])}) USING (n)")


def _narrowest(rows: Relation, value: str, cell: str, kind: Kind, workspace: Workspace) -> tuple[Column, int]:
    """The first type that holds all of a column's values, and how many of them could not be read as their kind."""
    text = Column("", TEXT_TYPE, Kind.TEXT)
    if kind == Kind.DECIMAL:
        is_whole = f"NOT regexp_matches({cell}, '{ZERO_CENTS}') AND regexp_full_match"
        candidates = {
            Column("", "BIGINT", Kind.INTEGER): f"{is_whole}({value}, '{_INTEGER}')",
            # Whole numbers of more digits name things, and a float would round them.
            text: f"{is_whole}({value}, '{_LONG_INTEGER}')",
            Column("", DECIMAL_TYPE, kind): f"regexp_full_match({value}, '{_DECIMAL}')",
            Column("", "DOUBLE", Kind.FLOAT): "true",
        }
    elif kind == Kind.TIMESTAMP:
        candidates = {
            Column("", "DATE", Kind.DATE): f"ends_with({value}, ' 00:00:00')",
            Column("", "TIMESTAMP", kind): "true",
        }
    else:
        return text if kind == Kind.TEXT else Column("", kind.upper(), kind), 0
    measures = [f"count(*) FILTER (starts_with({value}, '?'))", *(f"bool_and({test})" for test in candidates.values())]
    ((unread, *fits),) = workspace.engine.look_up(rows.where(f"{value} IS NOT NULL").select(measures))
    fitting = [column for column, holds_all in zip(candidates, fits, strict=True) if holds_all and not unread]
    return next(iter(fitting), text), unread
