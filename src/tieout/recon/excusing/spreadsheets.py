"""What a spreadsheet makes of a diff file's cells when it saves them: another spelling, or another value."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from math import isclose

from tieout.engines.dialect import NUMBER_PATTERN
from tieout.model.exact import EXACT
from tieout.model.schema import INSTANTS, NUMBERS, Kind
from tieout.recon.equality.pairing import SPREADSHEET_DIGITS
from tieout.recon.measure.totals import without_trailing_zeros
from tieout.recon.rows.diff_columns import cut_to_a_cell
from tieout.sources.text.conventions import FALSE_WORDS, TRUE_WORDS

_TRUTHS = dict.fromkeys(("true", *TRUE_WORDS), "1") | dict.fromkeys(("false", *FALSE_WORDS), "0")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)([.][0-9]+)?")
_CLOCK = (
    r"(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})(:(?P<second>[0-9]{2})([.,](?P<fraction>[0-9]+))?)? ?(?P<half>[AP]M)?"
)
_ISO_INSTANT = re.compile(rf"(?P<year>[0-9]{{4}})[-/](?P<month>[0-9]{{1,2}})[-/](?P<day>[0-9]{{1,2}})([ T]{_CLOCK})?")
_LOCAL_DAY = re.compile(
    r"(?P<first>[0-9]{1,2})(?P<mark>[-/.])(?P<second>[0-9]{1,2})[-/.](?P<year>[0-9]{4})(?P<rest>.*)"
)
_ISO_DAY_OR_CLOCK = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9:.]+)?|[0-9]{2}:[0-9]{2}:[0-9.]+")
_LOCAL_TIME = re.compile(
    r"[0-9]+[-/.][0-9]+[-/.][0-9]+( .*)?|[0-9]+:[0-9:.,]+( ?[AP]M)?|[0-9]+-\w{3}(-[0-9]+)?|\w{3}-[0-9]+"
)
_SERIAL_OR_NAMED_DAY = re.compile(r"[0-9]{5}([.,][0-9]+)?|([0-9]+[ -])?[A-Za-z]{3,9}[ -][0-9, :]+")
_GROUPED_NUMBER = re.compile(r"-?[0-9]{1,3}(([,'\s][0-9]{3})+([.,][0-9]+)?|([.][0-9]{3})+,[0-9]+)")
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[?!]|Err:[0-9]+|#{3,}")
_MONTHS = 12
_DIGITS_IN_A_GROUP = 3
_NOT_PLAIN_ASCII = re.compile("[^ -~]|[?]")
_CELL_WIDTH = 11
"""A spreadsheet rounds a number to this many characters, or writes it with an exponent."""
_NOISE = 1e-14
"""The share of a number that lies past its 15th digit."""


def plain(text: str | None, kind: Kind) -> str | None:
    """The one spelling that a value's ordinary spellings share."""
    if text is None:
        return None
    if kind == Kind.BOOLEAN and text.lower() in _TRUTHS:
        return _TRUTHS[text.lower()]
    is_a_number = kind in NUMBERS | {Kind.BOOLEAN} and re.fullmatch(NUMBER_PATTERN, text)
    if is_a_number or (kind == Kind.UNTYPED and _PLAIN_NUMBER.fullmatch(text)):
        return f"{without_trailing_zeros(Decimal(text)):f}"
    if kind in INSTANTS and (instant := _ISO_INSTANT.fullmatch(text)):
        return f"{instant['year']}-{instant['month']:0>2}-{instant['day']:0>2} {_clock(instant)}"
    if kind == Kind.TIME and (time := re.fullmatch(_CLOCK, text)):
        return _clock(time)
    return cut_to_a_cell(text)


def _clock(found: re.Match[str]) -> str:
    hour = int(found["hour"] or 0)
    if found["half"]:
        hour = hour % 12 + (12 if found["half"] == "PM" else 0)
    return f"{hour:02}:{found['minute'] or '00'}:{found['second'] or '00'}.{(found['fraction'] or '').rstrip('0')}"


@dataclass(frozen=True)
class Habits:
    """How the program that saved a file writes numbers and dates."""

    has_decimal_commas: bool
    day_comes_first: bool | None
    """None if the file's dates do not show their order."""

    @classmethod
    def of(cls, dates: Iterable[str | None], *, has_decimal_commas: bool) -> "Habits":
        orders = set()
        for day in filter(None, (_LOCAL_DAY.fullmatch(text or "") for text in dates)):
            if day["mark"] == "." or int(day["first"]) > _MONTHS:
                orders.add(True)
            elif int(day["second"]) > _MONTHS:
                orders.add(False)
        return cls(has_decimal_commas, orders.pop() if len(orders) == 1 else None)

    def readings(self, cell: str | None, kind: Kind) -> tuple[str | None, str | None]:
        """A cell's plain form if it is as tieout wrote it, and if it follows these habits."""
        return plain(cell, kind), None if cell is None else plain(self._as_meant(cell, kind), kind)

    def _as_meant(self, cell: str, kind: Kind) -> str:
        if kind in NUMBERS | {Kind.UNTYPED} and (number := re.fullmatch("-?[0-9]+,([0-9]+)", cell)):
            may_be_thousands = len(number[1]) == _DIGITS_IN_A_GROUP or kind == Kind.UNTYPED
            return cell.replace(",", ".") if self.has_decimal_commas or not may_be_thousands else cell
        day = _LOCAL_DAY.fullmatch(cell) if kind in INSTANTS else None
        if day and (self.day_comes_first is not None or int(day["first"]) == int(day["second"])):
            month, day_of_month = day.group("second", "first") if self.day_comes_first else day.group("first", "second")
            return f"{day['year']}-{month}-{day_of_month}{day['rest']}"
        return cell


def looks_spoiled(cell: str | None, value: str | None) -> bool:
    """Whether a cell that does not match a value is what a spreadsheet would make of that value."""
    if not cell or not value:
        return False
    if _SPREADSHEET_ERROR.fullmatch(cell) or (cell in ("TRUE", "FALSE") and cell == value.upper()):
        return True
    if "\r" in value and cell == value.replace("\r\n", "\n"):
        return True
    if _ISO_DAY_OR_CLOCK.fullmatch(value) and _SERIAL_OR_NAMED_DAY.fullmatch(cell):
        return True
    if _GROUPED_NUMBER.fullmatch(cell) and re.sub(r"\D", "", cell).rstrip("0") == re.sub(r"\D", "", value).rstrip("0"):
        return True
    number, exact = cell.replace(",", "."), value.strip()
    if re.fullmatch(NUMBER_PATTERN, number) and re.fullmatch(NUMBER_PATTERN, exact):
        return _is_respelled_or_rounded(number, exact)
    if _LOCAL_TIME.fullmatch(cell) or _ISO_DAY_OR_CLOCK.fullmatch(cell):
        return _is_a_rewritten_time(cell, value)
    # A file that was opened in the wrong encoding keeps only its ASCII.
    is_garbled = not value.isascii() and ("?" in cell or len(cell) > len(value))
    return is_garbled and _NOT_PLAIN_ASCII.sub("", cell) == _NOT_PLAIN_ASCII.sub("", value)


def _is_respelled_or_rounded(cell: str, value: str) -> bool:
    number, exact = Decimal(cell), Decimal(value)
    # A spreadsheet drops zeros and signs, and adds none but an exponent.
    if number == exact:
        return len(cell) < len(value) or "E" in cell
    if len(EXACT.normalize(exact).as_tuple().digits) > SPREADSHEET_DIGITS and isclose(number, exact, rel_tol=_NOISE):
        return True
    last_digit = Decimal(1).scaleb(int(number.as_tuple().exponent))
    was_cut_to_fit = "E" in cell or _CELL_WIDTH <= len(cell) < len(value)
    return was_cut_to_fit and abs(EXACT.subtract(number, exact)) < last_digit


def _is_a_rewritten_time(cell: str, value: str) -> bool:
    if _ISO_DAY_OR_CLOCK.fullmatch(cell) and _ISO_DAY_OR_CLOCK.fullmatch(value):
        # A cell in tieout's own spelling is spoiled only if it has lost the end of its seconds.
        return "." in value and value.partition(".")[0] == cell.partition(".")[0] and len(cell) < len(value)
    in_cell, in_value = ({int(digits) for digits in re.findall("[0-9]+", text)} for text in (cell, value))
    if not _ISO_DAY_OR_CLOCK.fullmatch(value):
        # Text such as 1-2 or MAR1 gains a year or a month when it is taken for a date.
        return bool(in_value) and in_value <= in_cell
    # A year may have lost its century, and an hour may be on a clock of twelve.
    return in_cell <= {form for part in in_value for form in (part, part % 100, part % 12 or 12)}
