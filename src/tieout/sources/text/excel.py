"""The table in an Excel workbook. A cell counts as the value that it stores, not as its format shows it."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import dropwhile, islice

from tieout.engines.workspace import Workspace
from tieout.model.errors import TieoutError
from tieout.model.names import find_name, shown
from tieout.sources.files import DataFile, ReadOptions
from tieout.sources.text.cell_types import TEXT_TAG, CellType
from tieout.sources.text.grid import Sheet, spill_rows
from tieout.sources.text.header import (
    TOP_ROWS,
    Expected,
    check_header,
    column_names,
    find_header,
    guess_header,
    title_notes,
)
from tieout.sources.text.margins import Margins, is_total_label
from tieout.sources.text.row import Row
from tieout.sources.text.workbook import UNCALCULATED, SheetRow, Unknown, Workbook

warnings.filterwarnings("ignore", module="openpyxl")  # The warnings quote cells.

_TEXT_TYPES = {CellType.WORKBOOK_TEXT, CellType.WORKBOOK_DIGITS}
_SHEETS_NAMED = 9


def guess_headers(file: DataFile, options: ReadOptions) -> list[Row]:
    with ExitStack() as stack:
        tops = _Sheets(file, options, stack).tops().values()
    return [header for top in tops if (header := guess_header(file, top))]


def open_sheet(file: DataFile, options: ReadOptions, expected: Expected, workspace: Workspace) -> Sheet:
    with ExitStack() as stack:
        book = _Sheets(file, options, stack)
        tops = book.tops()
        title = _choose_sheet(file, tops, expected)
        top = tops[title]
        header = find_header(file, top, expected)
        below = [row for row in top if row.line > header.line]
        left = min(_first_filled(row) for row in [header, *below])
        # A column with values and no name is kept, as it is in a CSV file.
        right = max(len(row.cells) for row in [header, *below])
        own_header = Row(header.line, [*header.cells, *[None] * (right - len(header.cells))][left:])
        check_header(file, own_header, [Row(row.line, row.cells[left:]) for row in below], expected)
        table = _Table(file, column_names(file, own_header), left, options.null_text)
        margins = Margins(len(table.names))
        rows = margins.cut(dropwhile(lambda row: row.line <= header.line, book.rows(title)), options)
        sheet = spill_rows(table.names, (table.stored(row) for row in rows if row.cells), workspace)
        epoch = book.epoch
    notes = title_notes(file, top, header)
    if others := [other for other in tops if other != title]:
        notes.append(f"In {file.name}, sheet {shown(title)} has the other side's columns. Not read: {_listed(others)}.")
    types = dict(zip(table.names, table.types, strict=True))
    return replace(
        sheet,
        types=types,
        unknown_cells=table.unknown_cells,
        header_end=header.line,
        may_lack_nulls=True,
        margins=margins,
        notes=notes,
        epoch=epoch,
    )


def _first_filled(row: Row) -> int:
    return next(at for at, cell in enumerate(row.cells) if cell)


def _choose_sheet(file: DataFile, tops: Mapping[str, Sequence[Row]], expected: Expected) -> str:
    """The only sheet in use, or the one that clearly has the other side's columns."""
    if not tops:
        raise file.fault("has no header row: its sheet is empty. Check --sheet and --skip-rows")
    shared = {title: expected.most_in(top) for title, top in tops.items()}
    best, *rest = sorted(shared, key=lambda title: -shared[title])
    if not rest:
        return best
    most, next_most = shared[best], shared[rest[0]]
    others_are_notes = most > next_most and next_most <= 1
    # If the other side has several sheets too, each of them could be the table that is meant.
    others_are_other_tables = most > 2 * next_most and not expected.several_sheets
    if others_are_notes or others_are_other_tables:
        return best
    raise file.fault(f"has several sheets. Pass --sheet with one of {_listed(list(tops))}")


def _listed(titles: Sequence[str]) -> str:
    return ", ".join(map(shown, titles[:_SHEETS_NAMED]))


@dataclass
class _Table:
    """A sheet's columns, and what their cells have shown so far."""

    file: DataFile
    names: Sequence[str]
    left: int
    null_text: Sequence[str]
    unknown_cells: dict[str, TieoutError] = field(default_factory=dict)

    @cached_property
    def types(self) -> list[set[CellType]]:
        return [set() for _ in self.names]

    def stored(self, row: SheetRow) -> Row:
        if len(row.cells) > self.left + len(self.names) or any(row.cells[: self.left]):
            advice = "Name that column, or check --skip-rows and --skip-footer"
            raise self.file.fault(f"has a value in a column with no header. {advice}", row.line)
        cells: list[str | None] = [None] * len(self.names)
        for position, stated in row.types.items():
            at, text = position - self.left, row.cells[position]
            if at < 0:
                continue
            cells[at] = f"{TEXT_TAG}{text}" if stated in _TEXT_TYPES else text
            if text in self.null_text and stated is not UNCALCULATED:
                continue
            if isinstance(stated, Unknown):
                self._remember(self.names[at], stated, row)
            else:
                self.types[at].add(stated)
        return Row(row.line, cells)

    def _remember(self, name: str, cell: Unknown, row: Row) -> None:
        if name not in self.unknown_cells:
            problem = f"column {shown(name)}, {cell.problem}"
            if any(map(is_total_label, row.filled)):
                problem += ". The row looks like a row of totals, which --skip-footer N leaves out"
            self.unknown_cells[name] = self.file.fault(problem, row.line)


class _Sheets:
    """A workbook as the flags say to read it."""

    def __init__(self, file: DataFile, options: ReadOptions, stack: ExitStack) -> None:
        self._file, self._reading = file, options
        stream = stack.enter_context(file.open())
        with self._naming_damage():
            self._book = Workbook(stream)
        self.epoch = self._book.epoch

    @contextmanager
    def _naming_damage(self) -> Iterator[None]:
        try:
            yield
        except TieoutError:
            raise
        except Exception:
            problem = "is not a whole .xlsx workbook: it is cut short, encrypted or of another format"
            raise self._file.fault(problem) from None

    def tops(self) -> dict[str, list[Row]]:
        """The first rows with values of the sheet that was asked for, or of each visible sheet that has any."""
        if self._reading.sheet is None:
            titles = [title for title, part in self._book.sheets.items() if part.is_visible]
        else:
            titles = [find_name(self._reading.sheet, list(self._book.sheets), "sheet", self._file.name)]
        tops: dict[str, list[Row]] = {}
        for title in titles:
            if top := list(islice((row for row in self.rows(title) if row.filled), TOP_ROWS)):
                tops[title] = [*top]
        return tops

    def rows(self, title: str) -> Iterator[SheetRow]:
        """Each row after ``--skip-rows``, up to its last value."""
        with self._naming_damage():
            yield from islice(self._book.rows(title), self._reading.skip_rows, None)
