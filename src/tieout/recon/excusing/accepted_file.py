"""Reading ``--accepted``: a diff file from which the user has kept the rows that are agreed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tieout.engines.workspace import Workspace
from tieout.model.errors import TieoutError
from tieout.model.names import shown
from tieout.recon.equality.pairing import Pairing
from tieout.recon.rows.diff_columns import CHANGED_COLUMNS, KIND, DiffNames, without_apostrophe, without_quotes
from tieout.recon.rows.differences import KINDS
from tieout.sources.dataset import Dataset
from tieout.sources.file_datasets import open_files
from tieout.sources.files import DataFile, ReadOptions, find_files
from tieout.sources.text.grid import Grid
from tieout.sources.text.header import Expected, loose_name
from tieout.sources.text.reader import TextFiles, read_beside
from tieout.sql.relation import Relation

MAX_ENTRIES = 100_000
_ENCODING_ADVICE = "Pass its --encoding"
_UNESCAPES: dict[str, Callable[[str], str]] = {
    "csv": without_apostrophe,
    "tsv": without_apostrophe,
    "xlsx": without_quotes,
}


@dataclass(frozen=True)
class Entry:
    number: int
    """Its place among the file's rows, from 0."""
    cells: Mapping[str, str | None]
    """By the lower-case name of the column."""
    typed: frozenset[str] = frozenset()
    """The columns in which a workbook has a number or a date, and not text."""


@dataclass(frozen=True)
class AcceptedFile:
    file: DataFile
    entries: Sequence[Entry]
    grid: Grid | None = None

    @property
    def is_csv(self) -> bool:
        return self.file.format in ("csv", "tsv")

    def may_be_spoiled(self, entry: Entry, column: str) -> bool:
        """A spreadsheet guesses at any cell of a CSV file. In a workbook, it leaves text as it is."""
        return self.is_csv or column.lower() in entry.typed

    @property
    def has_decimal_commas(self) -> bool:
        """A spreadsheet that writes decimal commas puts another delimiter between the cells."""
        return self.grid is not None and self.grid.parts[0].sheet.delimiter not in (None, ",")

    def place(self, entry: Entry) -> str:
        line = self.grid.line_of(entry.number) if self.grid else None
        return f"{self.file.line_word} {line}" if line else f"row {entry.number + 1}"

    def fault(self, entry: Entry, column: str, problem: str) -> TieoutError:
        return TieoutError("file", f"{self.file.name}, {self.place(entry)}, column {shown(column)}, {problem}.")


def read_accepted(
    path: str | Path, keys: Sequence[Pairing], values: Sequence[Pairing], workspace: Workspace
) -> AcceptedFile:
    file, *more = find_files(str(path), workspace)
    if more:
        raise TieoutError("usage", f"--accepted takes one file, and {path} matches several.")
    # With no differences, a diff file of JSON Lines is empty.
    if not file.size:
        return AcceptedFile(file, [])
    names = DiffNames.of(keys, values)
    opened = open_files(file.name, [file], workspace)
    accepted = _read_parquet(opened) if isinstance(opened, Dataset) else _read_text(opened, names, workspace)
    if accepted.entries:
        _check_entries(accepted, names)
    return accepted


def _read_parquet(dataset: Dataset) -> AcceptedFile:
    dialect = dataset.engine.dialect
    cells = {column.name: dialect.text(dialect.value(column), column) for column in dataset.columns}
    rows = Relation(f"({dataset.relation.select(['row_number() OVER () - 1 AS tie_n', '*'])})")
    found = dataset.engine.look_up(f"{rows.select(['tie_n', *cells.values()])} LIMIT {MAX_ENTRIES + 1}")
    return AcceptedFile(dataset.files[0], _entries(found, list(cells), dataset.files[0]))


def _read_text(text: TextFiles, names: DiffNames, workspace: Workspace) -> AcceptedFile:
    """The flags for reading text describe the sides, so none of them applies here."""
    expected = Expected(frozenset(map(loose_name, names.all)), certain=True)
    try:
        grid = read_beside(text, ReadOptions(), expected, [], workspace)
    except TieoutError as error:
        problem, advice, _ = str(error).partition(_ENCODING_ADVICE)
        raise (TieoutError("file", f"{problem}Save it as CSV in UTF-8.") if advice else error) from None
    file, columns = text.files[0], [column.name for column in grid.columns]
    cells = [grid.cell(column) for column in grid.columns]
    found = workspace.engine.look_up(f"{grid.rows.select(['n', *cells])} ORDER BY n LIMIT {MAX_ENTRIES + 1}")
    entries = _entries(found, columns, file)
    if file.format == "xlsx":
        _refuse_hidden_rows(file)
        are_text = workspace.engine.look_up(f"{grid.rows.select(map(grid.is_written, grid.columns))} ORDER BY n")
        for at, flags in enumerate(are_text):
            typed = frozenset(name for name, is_text in zip(entries[at].cells, flags, strict=True) if not is_text)
            entries[at] = replace(entries[at], typed=typed)
    return AcceptedFile(file, entries, grid)


def _refuse_hidden_rows(file: DataFile) -> None:
    """Whoever filters a workbook down to the agreed rows does not mean to accept the others."""
    import openpyxl

    with file.open() as stream:
        sheets = openpyxl.load_workbook(stream).worksheets
    for sheet in sheets:
        for number, row in sheet.row_dimensions.items():
            if row.hidden and any(cell.value is not None for cell in sheet[number]):
                raise file.fault("is hidden. Delete the rows that are not agreed, and clear any filter", number)


def _entries(rows: Sequence[Sequence[Any]], names: Sequence[str], file: DataFile) -> list[Entry]:
    if len(rows) > MAX_ENTRIES:
        advice = "A change to so many rows is better stated with --transform."
        raise TieoutError("limit", f"{file.name} is over the limit of {MAX_ENTRIES:,} accepted rows. {advice}")
    as_meant = _UNESCAPES.get(file.format, str)
    columns = [as_meant(name).lower() for name in names]
    return [
        Entry(number, {name: cell and as_meant(cell) for name, cell in zip(columns, cells, strict=True)})
        for number, *cells in rows
    ]


def _check_entries(accepted: AcceptedFile, names: DiffNames) -> None:
    first = accepted.entries[0]
    for entry in accepted.entries if KIND in first.cells else ():
        if entry.cells[KIND] == "repeated_key":
            advice = "To accept its rows, write the diff file with --repeated-keys compare"
            raise accepted.fault(entry, KIND, f"lists a key that repeats, which cannot be accepted. {advice}")
        if entry.cells[KIND] not in KINDS:
            raise accepted.fault(entry, KIND, f"is not {', '.join(KINDS[:-1])} or {KINDS[-1]}")
    for name in (KIND, *names.keys, CHANGED_COLUMNS):
        if name.lower() not in first.cells:
            advice = "--accepted takes a file that --diff-file wrote for the same sides and key"
            raise accepted.file.fault(f"has no column {shown(name)}. {advice}")
