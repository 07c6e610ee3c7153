"""Whether a column's type holds a value unchanged. Engines cut or round many values without a word."""

import math
import re
import struct
from decimal import Decimal

from tieout.model.declarations import Capacity, Repertoire
from tieout.model.schema import NUMBERS, Kind

_NOT_FINITE = ("NaN", "Infinity", "-Infinity")
_MOST_FLOAT32_DIGITS = 9
_LAST_IN_BASIC_PLANE = 0xFFFF
_BYTES_MARKS = ("\uffff", "\U0010fffe")
"""Code points that no real text starts with. Dialects put one before the hex of bytes that they find among text."""
_CLOCK = r"[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]+)?"
_DAY = r"[0-9]{4,7}-[0-9]{2}-[0-9]{2}( [(]BC[)])?"
_NUMBER = r"-?[0-9]+([.][0-9]+)?|NaN|-?Infinity"
# The standard text of each kind that has one form. Text that is checked against these is safe to put in a literal.
_FORMS = {
    **dict.fromkeys(NUMBERS | {Kind.BOOLEAN}, re.compile(_NUMBER)),
    Kind.DATE: re.compile(f"{_DAY}|-?infinity"),
    Kind.TIMESTAMP: re.compile(f"{_DAY} {_CLOCK}|-?infinity"),
    Kind.TIME: re.compile(f"-?[0-9]*{_CLOCK}"),
    Kind.INTERVAL: re.compile(r"-?[0-9]+ -?[0-9]+"),
    Kind.BINARY: re.compile(r"(?:[0-9a-f]{2})*"),
    Kind.UUID: re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
}


class Unwritable(Exception):
    """A column cannot hold a value. The text ends the sentence "A value of the source ...", and quotes no value."""


def check_fits(text: str, capacity: Capacity) -> None:
    """Raise ``Unwritable`` unless the column holds the value that has this standard text."""
    if not capacity.is_enforced:
        return
    kind = capacity.column.kind
    if kind in _FORMS and not _FORMS[kind].fullmatch(text):
        raise Unwritable("is not of that type")
    if kind in NUMBERS | {Kind.BOOLEAN}:
        _check_number(text, capacity)
    elif kind in (Kind.DATE, Kind.TIMESTAMP, Kind.TIME, Kind.INTERVAL):
        _check_time(text, capacity)
    elif kind == Kind.BINARY:
        _check_bytes(len(text) // 2, capacity)
    elif kind == Kind.TEXT:
        _check_text(text, capacity)


def check_json_numbers(document: object) -> None:
    """For an engine that keeps each number in JSON as an integer of 64 bits or as a double."""
    if isinstance(document, dict | list):
        for item in document.values() if isinstance(document, dict) else document:
            check_json_numbers(item)
    elif isinstance(document, Decimal):
        is_integer = document == document.to_integral_value() and -(2**63) <= document < 2**64
        if not is_integer and nearest_float(document, 64) != document:
            raise Unwritable("has a number in its JSON with more digits than it holds")


def as_float32(number: float) -> float:
    """The nearest float of 32 bits."""
    try:
        return float(struct.unpack("<f", struct.pack("<f", number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)


def nearest_float(number: Decimal, bits: int | None) -> Decimal:
    """What a number counts as once a float of this width holds it: that float's shortest digits."""
    double = float(number)
    if bits != 32:
        return Decimal(repr(double))
    single = as_float32(double)
    tries = (f"{single:.{digits}g}" for digits in range(1, _MOST_FLOAT32_DIGITS + 1))
    return Decimal(next(text for text in tries if as_float32(float(text)) == single))


def _check_number(text: str, capacity: Capacity) -> None:
    column = capacity.column
    if text in _NOT_FINITE:
        if column.kind == Kind.FLOAT or (column.kind == Kind.DECIMAL and column.loose):
            return
        raise Unwritable("is not a finite number")
    number = Decimal(text)
    is_too_small = capacity.least is not None and number < capacity.least
    if is_too_small or (capacity.most is not None and number > capacity.most):
        raise Unwritable("is out of its range")
    if capacity.places is not None and number and _places(text) > capacity.places:
        raise Unwritable("has more decimal places than it holds")
    if column.kind == Kind.FLOAT and nearest_float(number, column.precision) != number:
        raise Unwritable("has more digits than it holds")


def _places(text: str) -> int:
    """How many digits after the point count. For a whole number, its last zeros count below 0."""
    whole, _, fraction = text.partition(".")
    if fraction := fraction.rstrip("0"):
        return len(fraction)
    return len(whole.rstrip("0")) - len(whole)


def _check_time(text: str, capacity: Capacity) -> None:
    kind = capacity.column.kind
    fraction = text.partition(".")[2]
    if kind == Kind.INTERVAL:
        fraction = f"{abs(int(text.split()[1])) % 1_000_000:06}"
    if capacity.places is not None and len(fraction.rstrip("0")) > capacity.places:
        raise Unwritable("has finer fractions of a second than it holds")
    if kind == Kind.TIME and not capacity.is_duration and not (text[2] == ":" and "00" <= text <= "24:00:00"):
        raise Unwritable("is not a time of day")
    if capacity.span and not text.startswith("0000-00-00"):
        first, last = capacity.span
        instant = f"{text} 00:00:00"[: len(first)]
        if "BC" in text or text[4] != "-" or not first <= instant <= last:
            raise Unwritable("is out of its range")


def _check_bytes(length: int, capacity: Capacity) -> None:
    if capacity.bytes is not None and length > capacity.bytes:
        raise Unwritable("is longer than it holds")
    if capacity.is_padded and length != capacity.bytes:
        raise Unwritable("is shorter than its fixed length")


def _check_text(text: str, capacity: Capacity) -> None:
    if text.startswith(_BYTES_MARKS):
        raise Unwritable("is bytes, and not text")
    if capacity.labels is not None:
        _check_labels(text, capacity.labels, is_set=capacity.column.is_set)
    if not _is_within(text, capacity.repertoire):
        raise Unwritable("has a character that its character set lacks")
    size = len(text) if capacity.repertoire <= Repertoire.LATIN_1 else len(text.encode())
    has_too_many = capacity.characters is not None and len(text) > capacity.characters
    if has_too_many or (capacity.bytes is not None and size > capacity.bytes):
        raise Unwritable("is longer than it holds")
    if capacity.is_padded and text.endswith(" "):
        raise Unwritable("ends in a blank, which it drops")


def _check_labels(text: str, labels: tuple[str, ...], *, is_set: bool) -> None:
    if not is_set and text not in labels:
        raise Unwritable("is not among its labels")
    if is_set and text != ",".join(label for label in labels if label in text.split(",")):
        raise Unwritable("is not a list of its labels, in their order")


def _is_within(text: str, repertoire: Repertoire) -> bool:
    if repertoire == Repertoire.UNICODE or text.isascii():
        return True
    if repertoire == Repertoire.BASIC_PLANE:
        return ord(max(text)) <= _LAST_IN_BASIC_PLANE
    # MySQL's latin1 is the Windows code page, which has the euro sign and curly quotes too.
    return repertoire == Repertoire.LATIN_1 and all(ord(one) < 256 or one.encode("cp1252", "ignore") for one in text)
