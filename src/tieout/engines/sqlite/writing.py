"""How SQLite spells a script that changes rows."""

import math
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal

from tieout.engines.dialect import NUMBER_PATTERN
from tieout.engines.writing import Writer, in_pieces, is_plain_number
from tieout.model.declarations import Capacity
from tieout.model.fitting import Unwritable, nearest_float
from tieout.model.schema import NUMBERS, Column, Kind

_MISFIT_MARK = chr(1114110)
"""The dialect puts it before a blob among text, and before text among blobs."""
_HEX = re.compile(r"(?:[0-9a-f]{2})*")
_READ_AS_NUMBER = re.compile(rf"\s*{NUMBER_PATTERN}[0-9]*\s*", re.ASCII)
_INTEGERS = range(-(2**63), 2**63)
_EXACT_DIGITS = 15
"""A double holds every integer of this many digits."""
_LARGEST_POWER_OF_TWO = 62
_MOST_ARGUMENTS = 100


class SQLiteWriter(Writer):
    how_to_run = "Run it with: sqlite3 -bail DATABASE < FILE. Without -bail, the client goes on after an error."
    opening = ("BEGIN IMMEDIATE",)

    def string(self, text: str) -> str:
        pieces = in_pieces(text, str.isprintable, self._characters)
        return pieces[0] if len(pieces) == 1 else self.dialect.concat(pieces)

    def _characters(self, text: str) -> str:
        codes = [str(ord(character)) for character in text]
        starts = range(0, len(codes), _MOST_ARGUMENTS)
        calls = [f"char({', '.join(codes[start : start + _MOST_ARGUMENTS])})" for start in starts]
        return calls[0] if len(calls) == 1 else self.dialect.concat(calls)

    def literal(self, text: str, capacity: Capacity) -> str:
        column = capacity.column
        affinity = _affinity(column)
        if text.startswith(_MISFIT_MARK):
            return self._stored_as(text, column)[0]
        if column.kind == Kind.BINARY and _HEX.fullmatch(text):
            return f"X'{text}'"
        if column.kind in NUMBERS | {Kind.BOOLEAN}:
            if text == "NaN":
                raise Unwritable("is NaN, which SQLite stores as NULL")
            if is_plain_number(text) or text in ("Infinity", "-Infinity"):
                return _number(text, as_real=affinity == "real" or column.kind == Kind.FLOAT)
        if affinity in ("numeric", "real") and _READ_AS_NUMBER.fullmatch(text):
            # The column would turn this text into a number, which must then read as the same text.
            if not _is_printed_number(text):
                raise Unwritable("is text that the column would turn into a number")
            return _number(text, as_real=affinity == "real")
        return self.string(text)

    def holds(self, text: str | None, capacity: Capacity) -> str:
        if text is None:
            return super().holds(text, capacity)
        column = capacity.column
        name = self.dialect.quote(column.name)
        values = self._stored_as(text, column)
        exact = f"{name} COLLATE BINARY" if any(map(_is_text, values)) else name
        return f"{exact} = {values[0]}" if len(values) == 1 else f"{exact} IN ({', '.join(values)})"

    def finds(self, text: str, capacity: Capacity) -> str:
        exact = self.holds(text, capacity)
        by_own_collation = exact.replace("` COLLATE BINARY", "`", 1)
        return f"{by_own_collation} AND {exact}" if capacity.column.kind == Kind.TEXT else exact

    def finds_written(self, text: str, capacity: Capacity) -> str:
        name, value = self.dialect.quote(capacity.column.name), self.literal(text, capacity)
        return f"{name} = {value}" + (f" AND {name} COLLATE BINARY = {value}" if _is_text(value) else "")

    def _stored_as(self, text: str, column: Column) -> list[str]:
        """A literal for each stored value that the dialect would write as this text."""
        is_misfit, text = text.startswith(_MISFIT_MARK), text.removeprefix(_MISFIT_MARK)
        blob = [f"X'{text}'"] if _HEX.fullmatch(text) else []
        if blob and is_misfit != (column.kind == Kind.BINARY):
            return blob
        affinity = _affinity(column)
        values = [self.string(text)]
        if affinity != "text" and _is_printed_number(text):
            number = _number(text, as_real=False) if re.fullmatch("-?[0-9]+", text) else _real(float(text))
            is_converted = affinity != "none" and "inf" not in text
            values = [number] if is_converted else [number, *values]
        return values + blob if column.kind == Kind.UUID else values

    # A table may be declared to replace or to ignore a row that breaks a constraint. OR ABORT makes that an error.

    def update(self, values: Mapping[str, str], conditions: Sequence[str]) -> str:
        return super().update(values, conditions).replace("UPDATE", "UPDATE OR ABORT", 1)

    def _insert_into(self, values: Mapping[str, str]) -> str:
        return super()._insert_into(values).replace("INSERT", "INSERT OR ABORT", 1)


def _is_text(literal: str) -> bool:
    return literal.lstrip("(").startswith(("'", "char("))


def _affinity(column: Column) -> str:
    """What the column turns values into, by SQLite's rules for a declared type."""
    declared = column.type.upper()
    if "INT" in declared:
        return "numeric"
    if re.search("CHAR|CLOB|TEXT", declared):
        return "text"
    if "BLOB" in declared or declared in ("", "ANY"):
        return "none"
    return "real" if re.search("REAL|FLOA|DOUB", declared) else "numeric"


def _is_printed_number(text: str) -> bool:
    """Whether the dialect writes some integer or real as just this text."""
    if re.fullmatch("-?[1-9][0-9]{0,18}|-?0", text):
        return int(text) in _INTEGERS
    return bool(re.fullmatch(f"{NUMBER_PATTERN}|-?inf", text)) and repr(float(text)).removesuffix(".0") == text


def _number(text: str, *, as_real: bool) -> str:
    if not as_real and re.fullmatch("-?[0-9]{1,19}", text) and int(text) in _INTEGERS:
        return text
    if nearest_float(Decimal(text), 64) != Decimal(text):
        raise Unwritable("has more digits than SQLite keeps in a number")
    return _real(float(text))


def _real(number: float) -> str:
    """A double, exactly. SQLite can read a decimal fraction as a neighbouring double, but it divides exactly."""
    if math.isinf(number):
        return "9e999" if number > 0 else "-9e999"
    digits = repr(number)
    whole, _, fraction = digits.partition(".")
    if "e" not in digits and len(whole.lstrip("-0") + fraction) <= _EXACT_DIGITS:
        is_exact = Decimal(number) == Decimal(digits)
        return digits if is_exact else f"({int(whole + fraction)} / 1{'0' * len(fraction)}.0)"
    fraction_of_one, exponent = math.frexp(number)
    mantissa, exponent = int(fraction_of_one * 2**53), exponent - 53
    whole_steps, rest = divmod(abs(exponent), _LARGEST_POWER_OF_TWO)
    powers = [2**rest, *[2**_LARGEST_POWER_OF_TWO] * whole_steps]
    operator = " * " if exponent > 0 else " / "
    return f"({operator.join([f'CAST({mantissa} AS REAL)', *map(str, powers)])} /* {digits} */)"
