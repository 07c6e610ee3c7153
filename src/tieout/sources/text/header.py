"""Finding the header of a CSV file or a sheet, and the names in it."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from tieout.model.errors import TieoutError
from tieout.sources.files import DataFile
from tieout.sources.text.row import Row, column_at, is_figure, is_word_above_figures
from tieout.sources.text.titles import first_row_past_the_titles

MAX_COLUMNS = 2_000
TOP_ROWS = 100
"""A header is looked for among this many rows."""

_MAIL_ADDRESS = re.compile(r"\S+@\S+[.]\S+")
_PERIOD = re.compile(r"(19|20)[0-9]{2}([-/.][0-9]{1,2}){0,2}|([0-9]{1,2}[-/.]){1,2}(19|20)[0-9]{2}")
"""A year, a month or a day. A report may have a column for each."""


@dataclass(frozen=True)
class Expected:
    """The other side's column names, in their loose form."""

    names: frozenset[str] = frozenset()
    certain: bool = False
    """Whether the other side states its names. If not, they are a guess at the header of another file."""
    several_sheets: bool = False
    """Whether the names come from more than one sheet."""
    is_own_guess: bool = False
    """Whether the names are a guess at this very file's header. They then find it, but cannot confirm it."""

    def count_in(self, row: Row) -> int:
        return len(self.names.intersection(map(loose_name, row.filled)))

    def most_in(self, rows: Sequence[Row]) -> int:
        return max(map(self.count_in, rows), default=0)


def loose_name(name: str) -> str:
    """A form that ``Sold On``, ``sold_on`` and ``SoldOn`` share."""
    return re.sub(r"[\s_.-]", "", unicodedata.normalize("NFC", name).casefold()) or name


def match_loosely(name: str, known: Collection[str]) -> str | None:
    """The one known name that has the same loose form, if there is just one."""
    wanted = loose_name(name)
    alike = [other for other in known if loose_name(other) == wanted]
    return alike[0] if len(alike) == 1 else None


def find_header(file: DataFile, rows: Sequence[Row], expected: Expected) -> Row:
    """The first row, unless titles stand above a row that holds more of the expected names."""
    best = max(rows, key=expected.count_in)
    first = first_row_past_the_titles(file, rows, best)
    # The row with more of the names is then a row of data, whose values happen to be column names.
    is_a_whole_header = expected.count_in(first) > 0 and len(first.filled) >= len(best.filled)
    if first is best or is_a_whole_header:
        return first
    place = f"{file.line_word} {best.line}"
    advice = f"If nothing above that is data, pass --skip-rows {best.line - 1}"
    raise file.fault(f"could be a row of data, but the header seems to be {place}. {advice}", first.line)


def guess_header(file: DataFile, rows: Sequence[Row]) -> Row | None:
    """The header as far as the rows' shapes tell, if there is one. It only serves to find the other side's header."""
    widest = max(rows, key=lambda row: len(row.filled))
    first = first_row_past_the_titles(file, rows, widest)
    has_figures = any(map(is_figure, first.filled))
    has_figures_below = any(is_figure(cell) for row in _below(first, rows) for cell in row.filled)
    header = first if has_figures_below and not has_figures else rows[0]
    return None if _holds_data(header, _below(header, rows), Expected()) else header


def _below(header: Row, rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row.line > header.line]


def title_notes(file: DataFile, rows: Sequence[Row], header: Row) -> list[str]:
    if header is rows[0]:
        return []
    return [f"In {file.name}, the header is {file.line_word} {header.line}. What stands above it was not read."]


def check_header(file: DataFile, header: Row, below: Sequence[Row], expected: Expected) -> None:
    """Refuse a title or a row of data in the header's place. Its cells would be printed as column names."""
    if expected.is_own_guess:
        expected = Expected()
    if _is_too_narrow(header, below):
        advice = "Pass --skip-rows N to reach the header, or check --delimiter"
        raise file.fault(f"looks like a title, not a header. {advice}", header.line)
    if any(sign(header, below, expected) for sign in (_holds_data, _repeats_a_value, _shares_only_figures)):
        raise file.fault("looks like a row of data, not a header. Add a header, or check --skip-rows", header.line)


def _is_too_narrow(header: Row, below: Sequence[Row]) -> bool:
    widths = [len(row.filled) for row in below]
    named = len(header.filled)
    if named == 1 and header.cells[0]:
        return max(widths, default=0) > 1
    # Some columns may lack a name, as the index of a data frame does.
    return max(widths, default=0) > 2 * named


def _holds_data(header: Row, below: Sequence[Row], expected: Expected) -> bool:
    """Whether a row starts with a figure or holds a mail address, and the other side has no such column."""
    names = header.filled
    if names == [str(at) for at in range(len(names))]:  # A data frame numbers the columns that have no names.
        return False
    values = [name for name in names if _MAIL_ADDRESS.fullmatch(name)]
    if names and is_figure(names[0]) and not _stands_apart(header, below):
        values.append(names[0])
    if not expected.certain:
        return bool(values)
    # A header that shares no name at all is refused later, when columns are paired.
    return expected.count_in(header) > 0 and any(loose_name(value) not in expected.names for value in values)


def _stands_apart(header: Row, below: Sequence[Row]) -> bool:
    """Whether a row that starts with a figure is so unlike the rows below that it is a header, as ``2020,id`` is."""
    columns = [(name, column_at(at, below)) for at, name in header.filled_by_position.items()]
    if any(is_word_above_figures(name, column) for name, column in columns):
        return True
    return all(_is_period_above_other_values(name, column) for name, column in columns if is_figure(name))


def _is_period_above_other_values(name: str, column: Sequence[str]) -> bool:
    periods = [cell for cell in column if _PERIOD.fullmatch(cell)]
    return _PERIOD.fullmatch(name) is not None and 2 * len(periods) < len(column)


def _repeats_a_value(header: Row, below: Sequence[Row], expected: Expected) -> bool:
    """Whether a name is also a value of its own column, in a header that the other side does not confirm."""
    is_confirmed = expected.certain or expected.names.issuperset(map(loose_name, header.filled))
    if is_confirmed:
        return False
    # Files that were joined end to end repeat their whole header.
    rows = [row for row in below if row.filled != header.filled]
    return any(name in column_at(at, rows) for at, name in header.filled_by_position.items())


def _shares_only_figures(header: Row, below: Sequence[Row], expected: Expected) -> bool:
    """Whether a row has a figure as the rows below do, and none of its words is in the other file's header."""
    words = [name for name in header.filled if not is_figure(name)]
    if expected.certain or not words or len(words) == len(header.filled):
        return False
    return expected.names.isdisjoint(map(loose_name, words)) and not _stands_apart(header, below)


def column_names(file: DataFile, header: Row) -> list[str]:
    """The names without the blanks around them. A name that is used twice is an error."""
    if len(header.cells) > MAX_COLUMNS:
        raise TieoutError("limit", f"{file.name} is over the limit of {MAX_COLUMNS:,} columns. Check --delimiter.")
    names = [(cell or "").strip() or unnamed(at) for at, cell in enumerate(header.cells)]
    seen: dict[str, int] = {}
    for at, name in enumerate(names, start=1):
        if "\0" in name:
            raise file.fault("holds NUL bytes. Pass its --encoding, such as utf-16-le", header.line)
        first = seen.setdefault(name.casefold(), at)
        if first != at:
            problem = f"gives columns {first} and {at} one name, apart from case and blanks"
            raise file.fault(f"{problem}. Rename one, or check --skip-rows", header.line)
    return names


def unnamed(position: int) -> str:
    return f"column{position + 1}"
