"""A text file's cells, given their kinds: checked, every one, and put in the spelling that decides equality."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from tieout.engines.workspace import Workspace
from tieout.model.schema import Column, Kind
from tieout.recon.equality.conditions import normal_form
from tieout.recon.equality.pairing import Pairing
from tieout.recon.roles import SOURCE
from tieout.sources.dataset import Dataset
from tieout.sources.files import ReadOptions
from tieout.sources.normal_forms import MACROS, TEXT, Normalised, select_normalised
from tieout.sources.text.cell_types import are_json_values
from tieout.sources.text.conventions import TextColumn, check_date_formats
from tieout.sources.text.exact_cells import ROW_NUMBER
from tieout.sources.text.grid import Grid
from tieout.sources.text.normalised import NormalisedTable
from tieout.sql.relation import Relation, aliased
from tieout.sql.text import every

_FILTER_TYPES = {
    **dict.fromkeys((Kind.INTEGER, Kind.DECIMAL, Kind.UNTYPED), "DECIMAL(38, 12)"),
    **{kind: kind.upper() for kind in (Kind.BOOLEAN, Kind.DATE, Kind.TIME, Kind.TIMESTAMP, Kind.UUID)},
    Kind.FLOAT: "DOUBLE",
}


def with_kinds(
    dataset: Dataset,
    role: int,
    pairings: Sequence[Pairing],
    summed: Collection[Column],
    options: ReadOptions,
    workspace: Workspace,
) -> Dataset:
    """The dataset as a table that queries can read by column name. A column's first pairing is the one that counts."""
    if dataset.grid is None:
        return dataset
    grid, engine = dataset.grid, workspace.engine
    paired = _paired(role, pairings)
    columns, normalisers = text_columns(grid, role, pairings, summed, options, workspace)
    table = NormalisedTable(grid, columns, normalisers, options, workspace)
    table.fill()
    engine.look_up(f"DROP TABLE {grid.table}")
    quote = engine.dialect.quote
    made = {column.name: f"m{at}" for at, column in enumerate(dataset.made)}
    cells = {text.column.name: alias for alias, text in columns.items()} | made
    rows = Relation(table.name, params=dataset.relation.params)
    if dataset.relation.filters:
        rows = rows.where(f"n IN ({_rows_that_pass(dataset, columns, table.name)})")
    if made:
        rows = Relation(f"{table.name} JOIN {_made_cells(dataset, role, paired, rows, workspace).source} USING (n)")
    source = rows.select(f"{alias} AS {quote(name)}" for name, alias in cells.items())
    return replace(dataset, relation=Relation(f"({source})", params=rows.params))


def text_columns(
    grid: Grid,
    role: int,
    pairings: Sequence[Pairing],
    summed: Collection[Column],
    options: ReadOptions,
    workspace: Workspace,
) -> tuple[dict[str, TextColumn], dict[str, str]]:
    """Each column with its kind, and the SQL that gives it its normal form. Both are under ``c0`` and so on."""
    workspace.define(MACROS)
    check_date_formats(options, workspace)
    paired = _paired(role, pairings)
    columns: dict[str, TextColumn] = {}
    normalisers: dict[str, str] = {}
    for at, column in enumerate(grid.columns):
        pairing = paired.get(column)
        normalisers[f"c{at}"] = normal_form(pairing, role, TEXT) if pairing else TEXT
        columns[f"c{at}"] = TextColumn(
            grid,
            column,
            kind=pairing.kind if pairing else Kind.UNTYPED,
            partner_key=pairing.columns[SOURCE] if pairing else column,
            is_summed=column in summed,
            is_json_value=column.kind == Kind.JSON or bool(pairing and _compares_json_values(pairing)),
            options=options,
            workspace=workspace,
        )
    return columns, normalisers


def _paired(role: int, pairings: Sequence[Pairing]) -> dict[Column, Pairing]:
    return {pairing.columns[role]: pairing for pairing in reversed(pairings)}


def _made_cells(
    dataset: Dataset, role: int, paired: Mapping[Column, Pairing], rows: Relation, workspace: Workspace
) -> Relation:
    """What the transforms give for these rows, in its normal form, as ``m0`` and so on beside ``n``."""
    assert dataset.made_from is not None
    dialect = workspace.engine.dialect
    inputs = dataset.made_from.where(f"{ROW_NUMBER} IN ({rows.select(['n'])})", rows.params)
    values = Relation(f"({inputs.select([ROW_NUMBER, *aliased(dataset.made.values(), 'tie_made_')])})")
    cells = {"n": Normalised(ROW_NUMBER)}
    for at, column in enumerate(dataset.made):
        text = dialect.text(dialect.value(replace(column, name=f"tie_made_{at}")), column)
        cells[f"m{at}"] = Normalised(text, normal_form(paired[column], role, TEXT) if column in paired else TEXT)
    return workspace.keep(select_normalised(values, cells), inputs.params)


def _compares_json_values(pairing: Pairing) -> bool:
    return pairing.kind == Kind.JSON and are_json_values(*pairing.columns)


def _rows_that_pass(dataset: Dataset, columns: Mapping[str, TextColumn], table: str) -> str:
    """A query for the numbers of the rows that pass the side's filters."""
    aliases = {text.column: alias for alias, text in columns.items()}
    typed = [
        f"{_for_filter(aliases[column], columns[aliases[column]], table)} AS {dataset.engine.dialect.quote(name)}"
        for name, column in dataset.filtered_columns().items()
    ]
    rows = f"SELECT {', '.join(['n AS tie_row', *typed])} FROM {table}"
    return f"SELECT tie_row FROM ({rows}) WHERE {every(dataset.relation.filters)}"


def _for_filter(cell: str, text: TextColumn, table: str) -> str:
    """A column as a filter sees it: of its kind or, between text files, a number if every one of its cells is."""
    kind = text.kind
    if kind == Kind.UNTYPED:
        plain = f"bool_and(regexp_full_match({cell}, '-?(0|[1-9][0-9]{{0,25}})([.][0-9]{{1,12}})?'))"
        if not text.workspace.engine.look_up(f"SELECT {plain} FROM {table}")[0][0]:
            kind = Kind.TEXT
    return f"CAST({cell} AS {_FILTER_TYPES[kind]})" if kind in _FILTER_TYPES else cell
