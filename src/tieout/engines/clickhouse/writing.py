"""How ClickHouse spells a script that changes rows."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta
from typing import Any

from tieout.engines.writing import (
    Writer,
    all_of,
    check_ordinary_day,
    element_text,
    float_digits,
    is_plain_ascii,
    parse_json,
)
from tieout.model.declarations import Capacity
from tieout.model.fitting import Unwritable, as_float32
from tieout.model.schema import Kind

_WAIT = "SETTINGS mutations_sync = 2"
"""Without this, a change is made in the background, and the next statement may not see it."""
_NOT_UTF8_MARK = "\uffff"
"""The dialect puts it before the hex of a String that is not UTF-8."""
_START = datetime(1970, 1, 1)


class ClickHouseWriter(Writer):
    how_to_run = "Run it with: clickhouse client --queries-file FILE. Each ALTER rewrites the parts that it touches."
    opening = closing = ()

    def string(self, text: str) -> str:
        return f"'{''.join(map(_escaped, text))}'"

    def literal(self, text: str, capacity: Capacity) -> str:
        column = capacity.column
        match column.kind:
            case Kind.BOOLEAN:
                return "true" if text == "1" else "false"
            case Kind.INTEGER:
                return text
            case Kind.TEXT if text.startswith(_NOT_UTF8_MARK):
                return f"unhex({self.string(text[1:])})"
            case Kind.TEXT:
                if column.type.startswith("FixedString") and text.endswith("\0"):
                    raise Unwritable("ends in a NUL character, which it drops")
                return self.string(text)
            case Kind.FLOAT:
                # A bare number is read exactly, and text that is cast may not be.
                digits = repr(as_float32(float(text))) if column.precision == 32 else float_digits(text)
                return f"to{column.type}({digits.replace('Infinity', 'inf')})"
            case Kind.DATE | Kind.TIMESTAMP:
                check_ordinary_day(text)
                return _moment(text, capacity)
            case Kind.DECIMAL | Kind.UUID | Kind.TIME:
                return f"CAST('{text}' AS {column.type})"
            case Kind.JSON if capacity.element:
                return self._array(parse_json(text), capacity.element)
        raise Unwritable("would have to be written in that type, which tieout cannot do")

    def _equals(self, text: str, capacity: Capacity) -> str:
        if capacity.column.kind == Kind.FLOAT and text == "NaN":
            return f"isNaN({self._compared(capacity.column)})"
        return super()._equals(text, capacity)

    def _array(self, items: Any, element: Capacity) -> str:
        if not isinstance(items, list):
            raise Unwritable("is not an array")
        texts = (None if item is None else element_text(item, element.column) for item in items)
        return f"[{', '.join('NULL' if text is None else self.checked_literal(text, element) for text in texts)}]"

    def delete(self, conditions: Sequence[str]) -> str:
        return f"ALTER TABLE {self.table} DELETE\n  WHERE {all_of(conditions)} {_WAIT}"

    def update(self, values: Mapping[str, str], conditions: Sequence[str]) -> str:
        return f"ALTER TABLE {self.table} UPDATE {self._assignments(values)}\n  WHERE {all_of(conditions)} {_WAIT}"

    def _one_row(self, values: Mapping[str, str]) -> str:
        # Two equal literals would have one name.
        return "SELECT " + ", ".join(f"{value} AS tie_{at}" for at, value in enumerate(values.values()))


def _escaped(character: str) -> str:
    if character != "'" and is_plain_ascii(character):
        return character
    if character.isprintable() and not character.isascii():
        return character
    return "".join(f"\\x{byte:02X}" for byte in character.encode())


def _moment(text: str, capacity: Capacity) -> str:
    """An older server moves a time outside the years 1900 to 2299 to the nearest inside them.

    So such a time carries a test, which stops the script there.
    """
    column = capacity.column
    if column.kind == Kind.DATE:
        value, read_back = f"toDate32('{text}')", "toInt32({})"
        expected = (date.fromisoformat(text) - _START.date()).days
    else:
        value, read_back = f"toDateTime64('{text}', {column.scale or 0}, 'UTC')", "toInt64(floor(toDecimal128({}, 9)))"
        expected = (datetime.fromisoformat(text.partition(".")[0]) - _START) // timedelta(seconds=1)
    if "1900" <= text < "2300":
        return value
    return (
        f"if(throwIf({read_back.format(value)} != {expected}, 'This server cannot hold a time.') = 0, {value}, {value})"
    )
