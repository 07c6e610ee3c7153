"""A diff file as a workbook. A cell is typed where a spreadsheet holds its value exactly, and else is text."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import Cell, WriteOnlyCell
from openpyxl.styles import Font, PatternFill
from openpyxl.utils import get_column_letter

from tieout.engines.workspace import Workspace, room_to_spill
from tieout.model.errors import TieoutError
from tieout.model.exact import EXACT
from tieout.model.schema import INSTANTS, NUMBERS, Kind
from tieout.recon.equality.pairing import SPREADSHEET_DIGITS, Pairing
from tieout.recon.measure.totals import without_trailing_zeros
from tieout.recon.rows.diff_columns import DiffColumn, cut_to_a_cell, distinct_names, with_quotes
from tieout.sql.relation import Relation, aliased

MAX_ROWS = 1_048_575
_MAX_PLACES = 30
"""A spreadsheet's number format shows no more."""
_FIRST_SURE_DAY = date(1900, 3, 1)
"""Spreadsheets disagree about the days before this one."""
_PLAIN_NUMBER = "-?(0|[1-9][0-9]*)([.][0-9]+)?"
_DAY = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_CLOCK = "([01][0-9]|2[0-3]):[0-9]{2}:[0-9]{2}"
# XML cannot hold these characters, so a workbook spells them as _xFFFF_. Text that looks like that is escaped too.
_NEEDS_ESCAPE = re.compile(r"[\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_CHANGED_FILL = PatternFill("solid", fgColor="FFF2B3")
_HEADER_FONT = Font(bold=True)
_LEAST_WIDTH = 20


@dataclass(frozen=True)
class _Gap:
    """A column for the target's number less the source's. Those are the two columns before it."""

    name: str


def write_workbook(rows: Relation, columns: Sequence[DiffColumn], order: str, path: Path, workspace: Workspace) -> None:
    (count,) = workspace.engine.scan(rows, ["count(*)"])
    if count > MAX_ROWS:
        raise TieoutError("limit", f"A workbook holds {MAX_ROWS:,} rows, and {count:,} differ. Write .parquet or .csv.")
    layout = list(_with_gaps(rows, columns, workspace))
    book = Workbook(write_only=True)
    sheet = book.create_sheet("differences")
    header = distinct_names([column.name for column in layout])
    for number, name in enumerate(header, start=1):
        sheet.column_dimensions[get_column_letter(number)].width = max(_LEAST_WIDTH, len(name) + 4)
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(header))}{count + 1}"
    texts = [f"CAST({sql} AS VARCHAR)" for column in columns for sql in (column.sql, column.changed)]
    with (
        room_to_spill(),
        closing(workspace.engine.stream(f"{rows.select(aliased(texts, 'tie_'))} ORDER BY {order}")) as batches,
    ):
        sheet.append([_header_cell(sheet, name) for name in header])
        for batch in batches:
            for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                sheet.append(_cells(sheet, layout, row))
        book.save(path)


def _with_gaps(rows: Relation, columns: Sequence[DiffColumn], workspace: Workspace) -> Iterator[DiffColumn | _Gap]:
    yield columns[0]
    for before, column in pairwise(columns):
        yield column
        pairing = column.pairing
        if pairing and pairing is before.pairing and _holds_numbers(rows, pairing, (before, column), workspace):
            yield _Gap(f"difference_{pairing.name}")


def _holds_numbers(rows: Relation, pairing: Pairing, both: Sequence[DiffColumn], workspace: Workspace) -> bool:
    if pairing.redacted or pairing.kind != Kind.UNTYPED:
        return pairing.kind in NUMBERS and not pairing.redacted
    tests = [f"bool_and(regexp_full_match({column.sql}, '{_PLAIN_NUMBER}'))" for column in both]
    found = workspace.engine.scan(rows, tests)
    return any(found) and False not in found


def _cells(sheet: Any, layout: Sequence[DiffColumn | _Gap], row: Sequence[str | None]) -> list[Cell]:
    """``row`` holds each column's text, and then whether it changed."""
    kind, rest = row[0], iter(row)
    cells: list[Cell] = []
    texts: list[str | None] = []
    is_changed = False
    for column in layout:
        if isinstance(column, _Gap):
            gap = _gap(*texts[-2:]) if is_changed or kind != "changed" else None
            cells.append(_cell(sheet, gap, Kind.DECIMAL))
            continue
        texts.append(next(rest))
        is_changed = next(rest) == "true"
        cells.append(_cell(sheet, texts[-1], column.pairing.kind if column.pairing else Kind.TEXT))
        if is_changed:
            cells[-1].fill = _CHANGED_FILL
    return cells


def _gap(source: str | None, target: str | None) -> str | None:
    """No value counts as 0, as it does in a total. So the column adds up to the gap between the totals."""
    before, after = (EXACT.create_decimal(text or "0") for text in (source, target))
    gap = EXACT.subtract(after, before)
    return f"{gap:f}" if gap.is_finite() and (source or target) else None


def _header_cell(sheet: Any, name: str) -> Cell:
    cell = _cell(sheet, name, Kind.TEXT)
    cell.font = _HEADER_FONT
    return cell


def _cell(sheet: Any, text: str | None, kind: Kind) -> Cell:
    cell = WriteOnlyCell(sheet)
    if text is None:
        return cell
    if kind == Kind.BOOLEAN and text in ("0", "1"):
        cell.value = text == "1"
    elif kind in NUMBERS | {Kind.UNTYPED} and (number_format := _number_format(text)):
        # The digits are written as they are, since openpyxl would round a number through a float.
        cell.value, cell.data_type, cell.number_format = text, "n", number_format
    elif (moment := _moment(text, kind)) is not None:
        cell.value = moment
        cell.number_format = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss"}[type(moment)]
    else:
        # The type is set after the value, so that text which starts with = is no formula.
        cell.value = _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", cut_to_a_cell(with_quotes(text)))
        cell.data_type, cell.number_format = "s", "@"
    return cell


def _number_format(text: str) -> str | None:
    """The format that shows all of a number's digits, if a spreadsheet can hold them."""
    if not re.fullmatch(_PLAIN_NUMBER, text):
        return None
    digits = f"{without_trailing_zeros(Decimal(text)):f}".replace(".", "").lstrip("-0")
    places = len(text.partition(".")[2])
    if len(digits) > SPREADSHEET_DIGITS or places > _MAX_PLACES:
        return None
    return "0." + "0" * places if places else "0"


def _moment(text: str, kind: Kind) -> date | datetime | time | None:
    """A date or a time in whole seconds. A spreadsheet rounds their fractions."""
    if kind == Kind.TIME and re.fullmatch(_CLOCK, text):
        return time.fromisoformat(text)
    if kind not in INSTANTS or not re.fullmatch(f"{_DAY}( {_CLOCK})?", text):
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    if moment.date() < _FIRST_SURE_DAY:
        return None
    return moment if " " in text else moment.date()
