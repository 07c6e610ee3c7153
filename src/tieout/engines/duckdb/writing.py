"""How DuckDB spells a script that changes rows."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from duckdb.sqltypes import DuckDBPyType

from tieout.engines.duckdb.declarations import capacity_of
from tieout.engines.duckdb.nested import children_of, parse_type
from tieout.engines.duckdb.types import column_of
from tieout.engines.writing import (
    Writer,
    element_text,
    float_digits,
    in_pieces,
    interval_in_words,
    is_zero_date,
    parse_json,
)
from tieout.model.declarations import Capacity
from tieout.model.fitting import Unwritable
from tieout.model.schema import NUMBERS, Kind

_LONGEST_BARE_NUMBER = 18
"""A longer literal could be read as a double."""


class DuckDBWriter(Writer):
    how_to_run = "Run it with: duckdb -bail DATABASE < FILE"
    # The conditions compare nested values by their text, in which a time shows in the session's zone.
    opening = (
        "SET VARIABLE tieout_time_zone = current_setting('TimeZone')",
        "SET SESSION TimeZone = 'UTC'",
        "BEGIN",
    )
    closing = ("COMMIT", "SET SESSION TimeZone = getvariable('tieout_time_zone')")

    def string(self, text: str) -> str:
        pieces = in_pieces(text, str.isprintable, lambda others: ", ".join(f"chr({ord(one)})" for one in others))
        return pieces[0] if text.isprintable() else f"concat({', '.join(pieces)})"

    def literal(self, text: str, capacity: Capacity) -> str:
        column = capacity.column
        match column.kind:
            case Kind.BOOLEAN:
                return "TRUE" if text == "1" else "FALSE"
            case Kind.INTEGER:
                return text
            case Kind.DECIMAL if max(len(text), column.precision or len(text)) <= _LONGEST_BARE_NUMBER:
                return text
            case Kind.TEXT:
                return self.string(text)
            case Kind.BINARY:
                return f"unhex('{text}')"
            case Kind.OTHER:
                return f"st_geomfromwkb(unhex({self.string(text)}))"
            case Kind.JSON if column.type == "VARIANT":
                raise Unwritable("would have to be written as a VARIANT, which tieout cannot do")
            case Kind.JSON if column.type != "JSON":
                return self._nested(parse_json(text), parse_type(column.type))
            case Kind.FLOAT:
                text = float_digits(text)
            case Kind.INTERVAL:
                text = interval_in_words(text)
            case Kind.DATE | Kind.TIMESTAMP | Kind.TIME if not text.endswith("infinity"):
                if is_zero_date(text):
                    raise Unwritable("is a zero date")
                text += "+00" if column.zoned else ""
        return f"CAST({self.string(text)} AS {column.type})"

    def _nested(self, value: Any, nested: DuckDBPyType) -> str:
        """An array, a struct or a map, member by member. A cast from JSON would round numbers and drop members."""
        children = children_of(nested)
        if value is None:
            return "NULL"
        if not children:
            capacity = capacity_of(column_of("", str(nested)))
            leaf = self.checked_literal(element_text(value, capacity.column), capacity)
            # Without the cast, the elements would first be brought to a type that they share.
            return leaf if leaf.startswith("CAST(") else f"CAST({leaf} AS {nested})"
        if nested.id in ("list", "array") and isinstance(value, list):
            return f"[{', '.join(self._nested(item, children[0][1]) for item in value)}]"
        if nested.id == "map" and isinstance(value, dict):
            return self._map(value, children[0][1], children[1][1])
        if nested.id == "struct" and isinstance(value, dict) and set(value) == {name for name, _ in children}:
            members = (f"{self.dialect.quote(name)}: {self._nested(value[name], child)}" for name, child in children)
            return "{" + ", ".join(members) + "}"
        if nested.id == "union" and isinstance(value, dict) and len(value) == 1:
            for name, child in children:
                if name in value:
                    return f"union_value({self.dialect.quote(name)} := {self._nested(value[name], child)})"
        raise Unwritable("has another shape")

    def _map(self, members: Mapping[str, Any], key_type: DuckDBPyType, item_type: DuckDBPyType) -> str:
        entries = []
        for name, item in members.items():
            # In JSON, every key is a string.
            is_number = column_of("", str(key_type)).kind in NUMBERS and re.fullmatch(r"-?[0-9]+([.][0-9]+)?", name)
            key = self._nested(Decimal(name) if is_number else name, key_type)
            entries.append(f"{key}: {self._nested(item, item_type)}")
        return "MAP {" + ", ".join(entries) + "}"
