"""Cells of text from CSV, JSON or Excel files, in the workspace, with the way back to each row's line."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import NamedTuple

from tieout.engines.base import text_batches
from tieout.engines.workspace import Workspace
from tieout.model.errors import TieoutError
from tieout.model.names import shown
from tieout.model.schema import Column, Kind
from tieout.sources.files import DataFile
from tieout.sources.text.cell_types import TEXT_TAG, CellType, column_of
from tieout.sources.text.header import unnamed
from tieout.sources.text.margins import Margins
from tieout.sources.text.plain_csv import PlainCsv
from tieout.sources.text.row import Row
from tieout.sql.relation import Relation

SERIAL_EPOCH = date(1899, 12, 30)
"""The day from which spreadsheets count dates, unless a workbook states another."""

# An export writes ="00123" so that a spreadsheet keeps the zeros.
_GUARDED = '="[^"]*"'
_GUARDED_DIGITS = '="[0-9 ./+-]*"'


@dataclass(frozen=True)
class Sheet:
    """One file's rows, ready to be read."""

    names: Sequence[str]
    source: str
    """What follows FROM; its columns are ``tie_0`` and so on."""
    line_of: Callable[[int], int | None]
    """The line on which a row, counted from 0, starts."""
    reread: Callable[[], str] | None = None
    """For when ``source`` fails: raises the error that names the line or, if none is at fault, gives another."""
    types: Mapping[str, set[CellType]] | None = None
    """The types of each column's cells, if the format states them. Cells of text then start with ``TEXT_TAG``."""
    unknown_cells: Mapping[str, TieoutError] = field(default_factory=dict)
    """For each column that has a cell with no known value, the error to raise if the column is used."""
    header_end: int = 0
    """The last line of the header."""
    delimiter: str | None = None
    plain: PlainCsv | None = None
    """Set if the cells may be read straight from the file."""
    may_guard_text: bool = False
    """Whether some cell could be written as ``="00123"``."""
    may_lack_nulls: bool = False
    """Whether the file's writer may put empty text for NULL, as one that quotes every field has to."""
    margins: Margins = field(default_factory=Margins)
    notes: Sequence[str] = ()
    epoch: date | None = SERIAL_EPOCH
    """None for a format in which a number never stands for a spreadsheet's date."""


class Part(NamedTuple):
    """One file, and the numbers of its rows in the grid."""

    file: DataFile
    sheet: Sheet
    rows: range


class CellFault(Exception):
    """A cell that cannot be read. Whoever knows its column turns this into an error."""

    def __init__(self, row: int, problem: str) -> None:
        self.row = row
        self.problem = problem

    @property
    def is_misfit(self) -> bool:
        """Whether the cell is not of its column's kind, as opposed to being open to two readings."""
        return self.problem.startswith("is not")


@dataclass
class Grid:
    label: str
    table: str
    rows: Relation
    """The stored cells, and ``n``: the row's number from 0, in the order of the files."""
    columns: tuple[Column, ...] = ()
    stored: dict[str, str] = field(default_factory=dict)
    """The SQL for each column's stored cell, by the column's name."""
    is_tagged: bool = False
    parts: list[Part] = field(default_factory=list)
    empty_rows: int = 0
    notes: list[str] = field(default_factory=list)
    has_sure_header: bool = False
    """Whether the names are known to be names, and not the values of a file that has no header."""
    currencies: dict[Column, str] = field(default_factory=dict)
    """The currency signs that were taken off. Two sides share one dictionary, keyed by the source's column."""
    unstored: PlainCsv | None = None
    """Set while the cells are only in this file. There is then no ``table``, and the rows have no numbers."""
    is_reread: bool = False
    """Whether each statement reads the file anew."""

    def cell(self, column: Column) -> str:
        """A cell as text."""
        stored = self.stored[column.name]
        return _untagged(stored) if self.is_tagged else stored

    def storage(self, column: Column) -> str:
        """The table's own column for these cells."""
        return f"tie_{list(self.stored).index(column.name)}"

    def json_cell(self, column: Column) -> str:
        """A cell as a JSON value."""
        stored = self.stored[column.name]
        if not self.is_tagged:
            return stored
        return f"if({self.is_written(column)}, CAST(to_json(substr({stored}, 2)) AS VARCHAR), {stored})"

    def is_written(self, column: Column) -> str:
        """Whether a cell is text as someone wrote it. A stored number follows no country's conventions."""
        return f"starts_with({self.stored[column.name]}, '{TEXT_TAG}')" if self.is_tagged else "true"

    def with_files(self, rows: Relation) -> Relation:
        """Rows that have ``n``, with the column ``file_start``: the number of the first row of each row's file."""
        starts = [part.rows.start for part in self.parts if part.rows]
        files = f"(SELECT unnest(CAST({starts} AS BIGINT[])) AS file_start)"
        return Relation(f"({rows.select(['*'])}) ASOF JOIN {files} ON n >= file_start")

    def part_of(self, row: int) -> Part:
        return next(part for part in self.parts if row in part.rows)

    def line_of(self, row: int) -> int | None:
        part = self.part_of(row)
        return part.sheet.line_of(row - part.rows.start)

    def fault(self, row: int, problem: str) -> TieoutError:
        """An error that names the file and the line of a row."""
        return self.part_of(row).file.fault(problem, self.line_of(row))

    def note_column(self, column: Column, how: str) -> None:
        note = f"In {self.label}, column {shown(column.name)} {how}."
        if note not in self.notes:
            self.notes.append(note)

    def require_known_cells(self, column: Column) -> None:
        for part in self.parts:
            for name, error in part.sheet.unknown_cells.items():
                if name.casefold() == column.name.casefold():
                    raise error


def _untagged(stored: str) -> str:
    return f"if(starts_with({stored}, '{TEXT_TAG}'), substr({stored}, 2), {stored})"


def load_grid(label: str, sheets: Iterable[tuple[DataFile, Sheet]], workspace: Workspace, *, tagged: bool) -> Grid:
    """Stack the files' rows. Columns pair by name, and every file must have them all.

    ``tagged`` says that every file states the types of its cells.
    """
    table = workspace.new_name()
    grid = Grid(label, table, Relation(table), is_tagged=tagged)
    _fill(grid, sheets, workspace)
    return grid


def unstored_grid(label: str, file: DataFile, sheet: Sheet, workspace: Workspace) -> Grid:
    """The columns of a plain file, whose rows are not read yet."""
    table = workspace.new_name()
    grid = Grid(label, table, Relation(table), parts=[Part(file, sheet, range(0))], unstored=sheet.plain)
    _name_columns(grid, sheet, workspace)
    grid.columns, grid.notes = _columns(grid), list(sheet.notes)
    return grid


def store_cells(grid: Grid, workspace: Workspace) -> None:
    """Read the rows of a grid that was left unstored. Its columns stay the same."""
    if grid.unstored:
        ((file, sheet, _),) = grid.parts
        grid.unstored, grid.parts, grid.notes = None, [], []
        _fill(grid, [(file, sheet)], workspace)


def _name_columns(grid: Grid, sheet: Sheet, workspace: Workspace) -> None:
    workspace.expect_columns(len(sheet.names))
    grid.stored = {name: f"tie_{at}" for at, name in enumerate(sheet.names)}


def _fill(grid: Grid, sheets: Iterable[tuple[DataFile, Sheet]], workspace: Workspace) -> None:
    for file, sheet in sheets:
        if not grid.parts:
            _name_columns(grid, sheet, workspace)
            cells = ", ".join(f"{cell} VARCHAR" for cell in grid.stored.values())
            workspace.engine.look_up(f"CREATE TEMP TABLE {grid.table} ({cells})")
        start = grid.parts[-1].rows.stop if grid.parts else 0
        count = _insert(grid, file, sheet, workspace)
        grid.parts.append(Part(file, sheet, range(start, start + count)))
        grid.notes += [*sheet.notes, *sheet.margins.notes(file)]
    grid.columns = _columns(grid)
    _survey(grid, workspace)


def _insert(grid: Grid, file: DataFile, sheet: Sheet, workspace: Workspace) -> int:
    own = {name.casefold(): f"tie_{at}" for at, name in enumerate(sheet.names)}
    if set(own) != {name.casefold() for name in grid.stored}:
        raise file.fault(f"has other columns than {grid.parts[0].file.name}. Read them apart")
    cells = [own[name.casefold()] for name in grid.stored]
    if sheet.types is not None and not grid.is_tagged:
        cells = [_untagged(cell) for cell in cells]
    insert = f"INSERT INTO {grid.table} SELECT {', '.join(cells)} FROM"
    try:
        return int(workspace.engine.look_up(f"{insert} {sheet.source}")[0][0])
    except TieoutError as error:
        if error.type != "data" or sheet.reread is None:
            raise
        return int(workspace.engine.look_up(f"{insert} {sheet.reread()}")[0][0])


def _columns(grid: Grid) -> tuple[Column, ...]:
    types = defaultdict[str, set[CellType]](set)
    for part in grid.parts:
        for name in part.sheet.names:
            types[name.casefold()] |= {CellType.UNSTATED} if part.sheet.types is None else part.sheet.types[name]
    return tuple(column_of(name, types[name.casefold()]) for name in grid.stored)


def _survey(grid: Grid, workspace: Workspace) -> None:
    """Set aside the rows and the unnamed columns that hold nothing, and unwrap guarded text."""
    cells = list(grid.stored.values())
    has_values = f"coalesce({', '.join(cells)}) IS NOT NULL"
    may_guard = any(part.sheet.may_guard_text for part in grid.parts)
    guards = [f"""bool_or(starts_with({cell}, '="'))""" if may_guard else "false" for cell in cells]
    measures = [
        "coalesce(min(rowid), 0)",
        f"count(*) FILTER (NOT {has_values})",
        f"[{', '.join(f'count({cell})' for cell in cells)}]",
        f"[{', '.join(guards)}]",
    ]
    first_rowid, empty, filled, guarded = workspace.engine.look_up(Relation(grid.table).select(measures))[0]
    grid.rows = Relation(f"(SELECT rowid - {first_rowid} AS n, * FROM {grid.table})")
    # In JSON, an object of NULLs was written on purpose.
    if empty and not any(part.file.is_json for part in grid.parts):
        grid.rows = grid.rows.where(has_values)
        grid.empty_rows = empty
        lines = "1 line" if empty == 1 else f"{empty:,} lines"
        grid.notes.append(f"{grid.label} has {lines} of separators alone. Such a line is not counted as a row.")
    columns = []
    for at, column in enumerate(grid.columns):
        # A delimiter at either end of every line makes a column with no name and no values.
        if filled[at] or column.name != unnamed(at):
            columns.append(_unwrap(grid, column, workspace) if guarded[at] else column)
    grid.columns = tuple(columns) or grid.columns


def _unwrap(grid: Grid, column: Column, workspace: Workspace) -> Column:
    """Take off the guards if every cell has one, or if only digits do. Otherwise they are part of the text."""
    cell = grid.stored[column.name]
    is_guarded = f"regexp_full_match({cell}, '{_GUARDED}')"
    tests = [
        f"bool_and({is_guarded})",
        f"""bool_and(regexp_full_match({cell}, '{_GUARDED_DIGITS}')) FILTER (starts_with({cell}, '="'))""",
    ]
    every_cell, only_digits = workspace.engine.look_up(grid.rows.select(tests))[0]
    if column.kind == Kind.JSON or not (every_cell or only_digits):
        return column
    grid.stored[column.name] = f"if({is_guarded}, substr({cell}, 3, length({cell}) - 3), {cell})"
    grid.note_column(column, 'has cells written as ="…". They were read as the text between the quotes')
    return replace(column, type=str(CellType.GUARDED_TEXT)) if every_cell else column


def spill_rows(names: Sequence[str], rows: Iterable[Row], workspace: Workspace) -> Sheet:
    """A sheet from rows that Python reads."""
    batches = text_batches([*row.cells, str(row.line)] for row in rows)
    source = workspace.spill((batch.columns for batch in batches), len(names) + 1)[0].source

    def line_of(row: int) -> int:
        return int(workspace.engine.look_up(f"SELECT tie_{len(names)} FROM {source} LIMIT 1 OFFSET {row}")[0][0])

    return Sheet(names, source, line_of)
