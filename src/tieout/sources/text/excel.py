"""Excel workbooks. A cell counts as the value that it stores, not as its format shows it."""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from itertools import dropwhile, islice
from typing import Any

import openpyxl

from tieout.engines.workspace import Workspace
from tieout.model.errors import TieoutError
from tieout.model.names import find_name, shown
from tieout.sources.files import DataFile, ReadOptions
from tieout.sources.text.cell_types import TEXT_TAG, WORKBOOK_DIGITS, CellType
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

warnings.filterwarnings("ignore", module="openpyxl")  # The warnings quote cells.

_TYPES = {
    str: CellType.WORKBOOK_TEXT,
    int: CellType.WORKBOOK_NUMBER,
    float: CellType.WORKBOOK_NUMBER,
    bool: CellType.WORKBOOK_BOOLEAN,
    date: CellType.WORKBOOK_DATE,
    datetime: CellType.WORKBOOK_DATE,
    time: CellType.WORKBOOK_TIME,
    timedelta: CellType.WORKBOOK_TIME,
}
# XML cannot hold control characters, so a workbook spells a carriage return as _x000D_, and that underscore as _x005F_.
_ESCAPED = re.compile("_x(00[01][0-9A-F]|005F|FFF[EF])_")
_MANY_DIGITS = re.compile(rf"(?:[^0-9]*[0-9]){{{WORKBOOK_DIGITS + 1}}}")
_SHEETS_NAMED = 9


@dataclass(frozen=True)
class _Unknown:
    """A cell whose value the workbook does not hold."""

    text: str
    problem: str


_UNCALCULATED = _Unknown("=", "is a formula with no saved result. Open the workbook in a spreadsheet and save it")
_ERROR_CELL = "holds a spreadsheet's error. Mend it, or pass its text to --null-text, as in --null-text '#N/A'"


@dataclass(slots=True)
class _SheetRow(Row):
    values: Sequence[object]


def guess_headers(file: DataFile, options: ReadOptions) -> list[Row]:
    with ExitStack() as stack:
        tops = _Workbook(file, options, stack).tops().values()
    return [header for top in tops if (header := guess_header(file, top))]


def open_sheet(file: DataFile, options: ReadOptions, expected: Expected, workspace: Workspace) -> Sheet:
    with ExitStack() as stack:
        book = _Workbook(file, options, stack)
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

    def stored(self, row: _SheetRow) -> Row:
        if len(row.cells) > self.left + len(self.names) or any(row.cells[: self.left]):
            advice = "Name that column, or check --skip-rows and --skip-footer"
            raise self.file.fault(f"has a value in a column with no header. {advice}", row.line)
        cells: list[str | None] = [None] * len(self.names)
        for at, text in enumerate(row.cells[self.left :]):
            if text is None:
                continue
            value = row.values[self.left + at]
            cells[at] = TEXT_TAG + text if isinstance(value, str) else text
            if text in self.null_text and value is not _UNCALCULATED:
                continue
            if isinstance(value, _Unknown):
                self._remember(self.names[at], value, row)
            elif isinstance(value, str) and _MANY_DIGITS.match(value):
                self.types[at].add(CellType.WORKBOOK_DIGITS)
            else:
                self.types[at].add(_TYPES[type(value)])
        return Row(row.line, cells)

    def _remember(self, name: str, cell: _Unknown, row: Row) -> None:
        if name not in self.unknown_cells:
            problem = f"column {shown(name)}, {cell.problem}"
            if any(map(is_total_label, row.filled)):
                problem += ". The row looks like a row of totals, which --skip-footer N leaves out"
            self.unknown_cells[name] = self.file.fault(problem, row.line)


class _Workbook:
    """openpyxl gives formulas or their saved results, never both. The results are only read where there is need."""

    def __init__(self, file: DataFile, options: ReadOptions, stack: ExitStack) -> None:
        self._file, self._reading, self._stack = file, options, stack
        self._formulas = self._load(data_only=False)
        self.epoch: date = self._formulas.epoch.date()

    @cached_property
    def _results(self) -> Any:
        return self._load(data_only=True)

    def _load(self, *, data_only: bool) -> Any:
        stream = self._stack.enter_context(self._file.open())
        with self._naming_damage():
            book = openpyxl.load_workbook(stream, read_only=True, data_only=data_only)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some writers state fewer rows than they wrote.
            return book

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
            titles = [sheet.title for sheet in self._formulas.worksheets if sheet.sheet_state == "visible"]
        else:
            titles = [find_name(self._reading.sheet, self._formulas.sheetnames, "sheet", self._file.name)]
        tops: dict[str, list[Row]] = {}
        for title in titles:
            if top := list(islice((row for row in self.rows(title) if row.filled), TOP_ROWS)):
                tops[title] = [*top]
        return tops

    def rows(self, title: str) -> Iterator[_SheetRow]:
        """Each row after ``--skip-rows``, up to its last value."""
        with self._naming_damage():
            results = self._result_rows(title)
            for line, values in enumerate(self._formulas[title].iter_rows(values_only=True), start=1):
                if line <= self._reading.skip_rows:
                    continue
                if any(map(_may_be_calculated, values)):
                    saved = next(cells for at, cells in results if at == line)
                    values = [_result(value, cell) for value, cell in zip(values, saved, strict=True)]
                cells = [_text(value) for value in values]
                while cells and not cells[-1]:
                    cells.pop()
                yield _SheetRow(line, cells, values)

    def _result_rows(self, title: str) -> Iterator[tuple[int, Any]]:
        yield from enumerate(self._results[title].iter_rows(), start=1)


def _may_be_calculated(value: object) -> bool:
    if isinstance(value, str):
        return value.startswith(("=", "#"))
    return value is not None and type(value) not in _TYPES


def _result(written: object, saved: Any) -> object:
    """What a cell holds, given what was written in it and the cell as its result was saved."""
    if saved.data_type == "e":
        return _Unknown(str(saved.value), _ERROR_CELL)
    # A formula whose result is empty text has no value either, but its type is saved.
    if saved.value is None and _may_be_calculated(written) and saved.data_type != "str":
        return _UNCALCULATED
    return saved.value


def _text(value: object) -> str | None:
    """The commonest types come first, since this runs for each cell."""
    if value is None:
        return None
    if isinstance(value, str):
        return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), value) if "_x" in value else value
    if isinstance(value, int):
        return str(value).lower()
    if isinstance(value, float):
        digits = repr(value)
        has_exponent_or_word = "e" in digits or "n" in digits
        return (f"{Decimal(digits):f}" if has_exponent_or_word else digits).removesuffix(".0")
    if isinstance(value, _Unknown):
        return value.text
    if isinstance(value, timedelta):
        minutes, seconds = divmod(abs(value), timedelta(minutes=1))
        sign = "-" if value < timedelta() else ""
        return f"{sign}{minutes // 60:02}:{minutes % 60:02}:{seconds.seconds:02}.{seconds.microseconds:06}"
    return str(value)
