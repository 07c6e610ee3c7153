"""How PostgreSQL spells a script that changes rows."""

import re
from collections.abc import Mapping
from typing import Any

from tieout.engines.writing import (
    Writer,
    element_text,
    float_digits,
    interval_in_words,
    is_plain_ascii,
    is_plain_number,
    is_zero_date,
    parse_json,
    quoted,
)
from tieout.model.declarations import Capacity
from tieout.model.fitting import Unwritable, check_fits
from tieout.model.schema import Column, Kind

_ESCAPES = {"\\": "\\\\", "'": "''", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_LAST_FOUR_DIGIT_CODE = 0xFFFF
# A type such as INTERVAL DAY drops whatever is finer than its last field.
_INTERVAL_WITHOUT_SECONDS = re.compile(r"interval .*(year|month|day|hour|minute)")


class PostgreSQLWriter(Writer):
    how_to_run = "Run it with: psql -v ON_ERROR_STOP=1 -f FILE"
    # The conditions compare some values by their text, which these settings decide. They end with the transaction.
    opening = (
        "BEGIN",
        "SET LOCAL client_encoding = 'UTF8'",
        "SET LOCAL TimeZone = 'UTC'",
        "SET LOCAL DateStyle = 'ISO'",
        "SET LOCAL IntervalStyle = 'postgres'",
        "SET LOCAL bytea_output = 'hex'",
        "SET LOCAL extra_float_digits = 3",
        "SET LOCAL array_nulls = on",
    )

    def string(self, text: str) -> str:
        """In an E string, a backslash is an escape whatever ``standard_conforming_strings`` says."""
        if is_plain_ascii(text):
            return quoted(text)
        if "\0" in text:
            raise Unwritable("has a NUL character")
        return f"E'{''.join(map(_escaped, text))}'"

    def literal(self, text: str, capacity: Capacity) -> str:
        """A string takes the type of the column that it meets. Unlike a cast, that never cuts a value short."""
        column = capacity.column
        if column.kind == Kind.BOOLEAN:
            return "TRUE" if text == "1" else "FALSE"
        if column.kind in (Kind.INTEGER, Kind.DECIMAL) and is_plain_number(text) and not column.bit_width:
            return text
        return self.string(_input_text(text, capacity))

    def _compared(self, column: Column) -> str:
        return self.dialect.value(column) if column.underlying == "money" else self.dialect.quote(column.name)

    def _insert_into(self, values: Mapping[str, str]) -> str:
        # The clause lets an identity column take the source's value, and does nothing in a table that has none.
        return f"{super()._insert_into(values)} OVERRIDING SYSTEM VALUE"


def _escaped(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    if is_plain_ascii(character):
        return character
    code = ord(character)
    return f"\\u{code:04x}" if code <= _LAST_FOUR_DIGIT_CODE else f"\\U{code:08x}"


def _input_text(text: str, capacity: Capacity) -> str:
    """A value as the server reads it."""
    column = capacity.column
    match column.kind:
        case Kind.INTEGER if column.bit_width:
            return f"{int(text):0{column.bit_width}b}"
        case Kind.FLOAT:
            return float_digits(text)
        case Kind.BINARY:
            return f"\\x{text}"
        case Kind.DATE | Kind.TIMESTAMP | Kind.TIME if not text.endswith("infinity"):
            if is_zero_date(text):
                raise Unwritable("is a zero date")
            moment = text.replace(" (BC)", "").removesuffix(" BC")
            return moment + ("+00" if column.zoned else "") + (" BC" if "BC" in text else "")
        case Kind.INTERVAL:
            if _INTERVAL_WITHOUT_SECONDS.fullmatch(column.type):
                raise Unwritable("may be finer than the fields that it keeps")
            return interval_in_words(text)
        case Kind.JSON:
            return _structure_text(text, capacity)
    return text


def _structure_text(text: str, capacity: Capacity) -> str:
    underlying = capacity.column.underlying
    if underlying == "json":
        return text
    document = parse_json(text)
    if underlying == "jsonb":
        if "\\u0000" in text.replace("\\\\", ""):
            raise Unwritable("has a NUL character")
        return text
    if capacity.element:
        return _array_text(document, capacity.element)
    if underlying != "hstore":
        raise Unwritable("would have to be written as a composite value, which tieout cannot do")
    if not isinstance(document, dict) or not all(isinstance(item, str | None) for item in document.values()):
        raise Unwritable("is not an object of texts")
    return ",".join(f"{_in_array(name)}=>{_in_array(item)}" for name, item in document.items())


def _array_text(document: Any, element: Capacity) -> str:
    if isinstance(document, dict) and set(document) == {"bounds", "elements"}:
        return f"{document['bounds']}={_array_text(document['elements'], element)}"
    if not isinstance(document, list):
        raise Unwritable("is not an array")
    if element.column.kind != Kind.JSON and any(isinstance(item, list) for item in document):
        if not all(isinstance(item, list) and 0 < len(item) == len(document[0]) for item in document):
            raise Unwritable("is an array whose rows differ in length")
        return "{" + ",".join(_array_text(item, element) for item in document) + "}"
    return "{" + ",".join(_in_array(None if item is None else _element(item, element)) for item in document) + "}"


def _element(item: Any, capacity: Capacity) -> str:
    column = capacity.column
    if column.bit_width and isinstance(item, str):
        return item
    text = element_text(item, column)
    # Inside JSON, the server writes an interval in words and CHAR(n) with its padding, and it reads both back.
    if column.kind == Kind.INTERVAL or capacity.is_padded:
        return text
    if column.kind == Kind.TIME and column.zoned:
        return text
    check_fits(text, capacity)
    return _input_text(text, capacity)


def _in_array(text: str | None) -> str:
    return "NULL" if text is None else '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
