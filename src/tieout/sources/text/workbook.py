"""The cells of an Excel workbook, each as text with its type.

openpyxl finds the sheets and tells which styles are dates. Its own reader of cells is not used: it takes twice as long,
gives a formula or its saved result but never both, and drops rows that are out of order.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from string import digits
from typing import IO, Any, NamedTuple
from xml.etree.ElementTree import Element, fromstring, iterparse

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.stylesheet import Stylesheet
from openpyxl.utils import column_index_from_string
from openpyxl.utils.datetime import from_excel, from_ISO8601
from openpyxl.xml.constants import ARC_STYLE, SHARED_STRINGS, SHEET_MAIN_NS

from tieout.sources.text.cell_types import WORKBOOK_DIGITS, CellType
from tieout.sources.text.row import Row

_ROW, _CELL, _VALUE, _FORMULA, _INLINE, _SHARED, _RUN, _TEXT = (
    f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("row", "c", "v", "f", "is", "si", "r", "t")
)
_CALCULATION = f"{{{SHEET_MAIN_NS}}}calcPr"
# XML cannot hold control characters, so a workbook spells a carriage return as _x000D_, and that underscore as _x005F_.
_ESCAPED = re.compile("_x(00[01][0-9A-F]|005F|FFF[EF])_")
_MANY_DIGITS = re.compile(rf"(?:[^0-9]*[0-9]){{{WORKBOOK_DIGITS + 1}}}")
_MOST_ROWS = 100_000_000
"""Far more than a sheet can have. A higher row number is damage, and counting up to it would seem to hang."""


@dataclass(frozen=True)
class Unknown:
    """Stands for the type of a cell whose value the workbook does not hold."""

    problem: str


UNCALCULATED = Unknown("is a formula with no saved result. Recalculate the workbook in a spreadsheet and save it")
_ERROR = Unknown("holds a spreadsheet's error. Mend it, or pass its text to --null-text, as in --null-text '#N/A'")
Cell = tuple[str, CellType | Unknown]


@dataclass(slots=True)
class SheetRow(Row):
    types: dict[int, CellType | Unknown]
    """By position, for each cell that has a value."""


class SheetPart(NamedTuple):
    path: str
    is_visible: bool


class Workbook:
    """Damage may raise any error."""

    def __init__(self, stream: IO[bytes]) -> None:
        # The type stubs of openpyxl leave out parts of its reader and its styles.
        reader: Any = ExcelReader(stream, read_only=True, keep_links=False)
        reader.read_manifest()
        reader.read_workbook()
        self._archive, self._epoch = reader.archive, reader.wb.epoch
        self.sheets = {
            sheet.name: SheetPart(part.target, is_visible=sheet.state == "visible")
            for sheet, part in reader.parser.find_sheets()
            if "chartsheet" not in part.Type and part.target in reader.valid_files
        }
        # openpyxl takes this for true where a workbook does not state it.
        settings = fromstring(self._archive.read(reader.parser.workbook_part_name)).find(_CALCULATION)
        self._awaits_calculation = settings is not None and settings.get("fullCalcOnLoad") in ("1", "true")
        tree: Any = fromstring(self._archive.read(ARC_STYLE)) if ARC_STYLE in reader.valid_files else None
        styles: Any = Stylesheet() if tree is None else Stylesheet.from_tree(tree)
        self._date_styles, self._duration_styles = styles.date_formats, styles.timedelta_formats
        strings = reader.package.find(SHARED_STRINGS)
        items = self._elements(strings.PartName.removeprefix("/"), _SHARED) if strings else ()
        self._shared_texts = [_joined_runs(item) for item in items]

    @property
    def epoch(self) -> date:
        first_day: date = self._epoch.date()
        return first_day

    def rows(self, title: str) -> Iterator[SheetRow]:
        """Every row from the first line on, each up to its last value."""
        line = 0
        for row in self._elements(self.sheets[title].path, _ROW):
            stated = int(float(row.get("r", line + 1)))
            if not line < stated <= _MOST_ROWS:
                raise ValueError("The rows are out of order.")
            yield from (SheetRow(blank, [], {}) for blank in range(line + 1, stated))
            line = stated
            yield self._row(line, row)

    def _elements(self, path: str, tag: str) -> Iterator[Element]:
        with self._archive.open(path) as part:
            for _, element in iterparse(part):
                if element.tag == tag:
                    yield element
                    element.clear()

    def _row(self, line: int, row: Element) -> SheetRow:
        cells: list[str | None] = []
        types = {}
        for element in row.findall(_CELL):
            if place := element.get("r"):
                skipped = column_index_from_string(place.rstrip(digits)) - 1 - len(cells)
                if skipped < 0:
                    raise ValueError("The cells are out of order.")
                cells += [None] * skipped
            if cell := self._cell(element):
                text, types[len(cells)] = cell
                cells.append(text)
            else:
                cells.append(None)
        while cells and not cells[-1]:
            cells.pop()
            types.pop(len(cells), None)
        return SheetRow(line, cells, types)

    def _cell(self, element: Element) -> Cell | None:
        stated, value = element.get("t", "n"), element.findtext(_VALUE)
        if stated == "inlineStr" and (inline := element.find(_INLINE)) is not None:
            return _text_cell(_joined_runs(inline))
        if not value:
            # A formula whose result is empty text has no value either, but its type is saved.
            is_uncalculated = stated != "str" and element.find(_FORMULA) is not None
            return ("=", UNCALCULATED) if is_uncalculated else None
        if value == "0" and stated == "n" and self._awaits_calculation and element.find(_FORMULA) is not None:
            # XlsxWriter saves 0 in place of each result, and asks the spreadsheet to calculate them all on opening.
            return "=", UNCALCULATED
        match stated:
            case "n":
                style = int(element.get("s") or 0)
                return self._serial_cell(value, style) if style in self._date_styles else _number_cell(value)
            case "s":
                return _text_cell(self._shared_texts[int(value)])
            case "b":
                return "true" if int(value) else "false", CellType.WORKBOOK_BOOLEAN
            case "d":
                moment: Any = from_ISO8601(value)
                return _time_cell(moment)
            case "e":
                return value, _ERROR
        return _text_cell(value)

    def _serial_cell(self, value: str, style: int) -> Cell:
        """A number of days that is shown as a date, a time or a duration."""
        days = float(value)
        try:
            moment: Any = from_excel(days, self._epoch, timedelta=style in self._duration_styles)
        except (OverflowError, ValueError):
            return "#VALUE!", _ERROR
        return _time_cell(moment)


def _joined_runs(item: Element) -> str:
    """A text without its formatting, and without its phonetic guide."""
    return "".join([part.findtext(_TEXT, "") for part in (item, *item.findall(_RUN))])


def _text_cell(text: str) -> Cell:
    if "_x" in text:
        text = _ESCAPED.sub(lambda found: chr(int(found[1], 16)), text)
    has_many_digits = len(text) > WORKBOOK_DIGITS and _MANY_DIGITS.match(text)
    return text, CellType.WORKBOOK_DIGITS if has_many_digits else CellType.WORKBOOK_TEXT


def _number_cell(value: str) -> Cell:
    """A whole number keeps every digit. Any other is the double nearest to it, written in full."""
    if "." not in value and "e" not in value.lower():
        return str(int(value)), CellType.WORKBOOK_NUMBER
    shortest = repr(float(value))
    in_full = f"{Decimal(shortest):f}" if "e" in shortest else shortest
    return in_full.removesuffix(".0"), CellType.WORKBOOK_NUMBER


def _time_cell(value: date | time | timedelta) -> Cell:
    if isinstance(value, timedelta):
        minutes, seconds = divmod(abs(value), timedelta(minutes=1))
        sign = "-" if value < timedelta() else ""
        text = f"{sign}{minutes // 60:02}:{minutes % 60:02}:{seconds.seconds:02}.{seconds.microseconds:06}"
        return text, CellType.WORKBOOK_TIME
    return str(value), CellType.WORKBOOK_DATE if isinstance(value, date) else CellType.WORKBOOK_TIME
