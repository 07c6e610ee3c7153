"""Excel workbooks. A cell counts as the value that it stores, not as its format shows it."""

import warnings
from collections.abc import Iterator
from datetime import timedelta
from itertools import chain, islice
from typing import Any

import openpyxl

from tieout.local.datafile import DataFile, Reading
from tieout.local.grid import Cells, Sheet, header_names, spill_rows
from tieout.local.workspace import Workspace
from tieout.model.errors import TieoutError
from tieout.model.names import find_name, shown

warnings.filterwarnings("ignore", module="openpyxl")  # they quote cells


def open_sheet(file: DataFile, reading: Reading, workspace: Workspace) -> Sheet:
    rows = _rows(file, reading)
    top = list(islice(rows, 21))
    if not top:
        raise file.fault("has no header row: its sheet is empty. Check --sheet and --skip-rows")
    (line, header), *below = top
    margin = min(next(at for at, cell in enumerate(cells) if cell is not None) for _, cells in top)
    names = header_names(file, line, header[margin:], (cells[margin:] for _, cells in below))

    def fitted(line: int, cells: Cells) -> tuple[int, Cells]:
        if len(cells) > margin + len(names) or any(cells[:margin]):
            raise file.fault("has a value in a column with no header. Name that column, or check --skip-rows", line)
        return line, [*cells[margin:], *[None] * (margin + len(names) - len(cells))]

    return spill_rows(names, (fitted(*row) for row in chain(below, rows)), workspace)


def _rows(file: DataFile, reading: Reading) -> Iterator[tuple[int, Cells]]:
    """The rows that hold anything, each up to its last value."""
    with file.open() as stream:
        try:
            sheet = _sheet(file, openpyxl.load_workbook(stream, read_only=True, data_only=True), reading.sheet)
            sheet.reset_dimensions()  # some writers state fewer rows than they wrote
            for line, values in enumerate(sheet.iter_rows(values_only=True), start=1):
                cells = [_text(value) for value in values]
                while cells and not cells[-1]:
                    cells.pop()
                if cells and line > reading.skip_rows:
                    yield line, cells
        except TieoutError:
            raise
        except Exception:
            raise file.fault("is not a whole .xlsx workbook: it is cut short, encrypted or of another format") from None


def _sheet(file: DataFile, book: Any, name: str | None) -> Any:
    if name is not None:
        return book[find_name(name, book.sheetnames, "sheet", file.name)]
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    used = [sheet for sheet in visible if any(cell is not None for row in sheet.values for cell in row)]
    if len(used) > 1:
        raise file.fault(f"has several sheets. Pass --sheet with one of {', '.join(shown(s.title) for s in used[:9])}")
    return (used or book.worksheets)[0]


def _text(value: object) -> str | None:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, timedelta):
        minutes, seconds = divmod(abs(value), timedelta(minutes=1))
        sign = "-" if value < timedelta() else ""
        return f"{sign}{minutes // 60:02}:{minutes % 60:02}:{seconds.seconds:02}.{seconds.microseconds:06}"
    return None if value is None else str(value)
