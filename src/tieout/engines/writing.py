"""How an engine spells a script that changes rows. tieout writes such a script to a file, and never sends it.

A value comes as its standard text, which ``Dialect.text`` describes. A literal must mean the same in every session and
client. So none holds a control character, and none depends on how a session reads a backslash.
"""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from itertools import groupby
from typing import Any, ClassVar

from tieout.engines.dialect import Dialect
from tieout.model.declarations import Capacity
from tieout.model.fitting import Unwritable, check_fits
from tieout.model.schema import Column, Kind, Table

MICROSECONDS_A_DAY = 86_400_000_000
_MOST_CHAINED = 200
"""Engines limit how deep an expression is, so more conditions than this are put in brackets."""


class Writer(ABC):
    how_to_run: ClassVar[str]
    """A sentence for the script's head."""
    opening: ClassVar[Sequence[str]] = ("BEGIN",)
    closing: ClassVar[Sequence[str]] = ("COMMIT",)
    compared_by_value: ClassVar[frozenset[Kind]] = frozenset(
        {Kind.BOOLEAN, Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT, Kind.DATE, Kind.TIMESTAMP, Kind.UUID, Kind.BINARY}
    )
    """The kinds in which ``=`` tells all values apart. The others are compared by their text."""

    def __init__(self, dialect: Dialect, table: Table, own_database: str | None = None) -> None:
        """With ``own_database``, the table's name does not depend on the database that a client starts in."""
        self.dialect = dialect
        parts = (table.database or own_database, table.schema, table.name)
        self.table = ".".join(dialect.quote(part) for part in parts if part)

    # Values

    @abstractmethod
    def string(self, text: str) -> str:
        """Any text as a literal."""

    @abstractmethod
    def literal(self, text: str, capacity: Capacity) -> str:
        """A value for a column. It raises ``Unwritable`` for one that the engine has no way to hold."""

    def checked_literal(self, text: str, capacity: Capacity) -> str:
        """The same, after making sure that the column's type would not cut or round the value."""
        check_fits(text, capacity)
        return self.literal(text, capacity)

    # Conditions

    def holds(self, text: str | None, capacity: Capacity) -> str:
        """Whether a column has just this value, whatever its collation. ``text`` is as the engine wrote it."""
        column = capacity.column
        if text is None:
            return f"{self.dialect.quote(column.name)} IS NULL"
        if column.kind in self.compared_by_value:
            return self._equals(text, capacity)
        return f"{self._exact_text(column)} = {self.string(text)}"

    def finds(self, text: str, capacity: Capacity) -> str:
        """The same for a part of a key, in a way that can use the column's index."""
        exact = self.holds(text, capacity)
        return f"{self._equals(text, capacity)} AND {exact}" if capacity.column.kind == Kind.TEXT else exact

    def finds_written(self, text: str, capacity: Capacity) -> str:
        """The same for a value that ``literal`` wrote, whose text may not be as the engine writes it."""
        return self.finds(text, capacity)

    def is_among(self, texts: Sequence[str], capacity: Capacity) -> str:
        """Whether a column has one of these values. Its collation may let others pass too."""
        literals = (self.checked_literal(text, capacity) for text in texts)
        return f"{self._compared(capacity.column)} IN ({', '.join(literals)})"

    def _equals(self, text: str, capacity: Capacity) -> str:
        return f"{self._compared(capacity.column)} = {self.literal(text, capacity)}"

    def _compared(self, column: Column) -> str:
        """A column as it is compared with its literals."""
        return self.dialect.value(column)

    def _exact_text(self, column: Column) -> str:
        return self.dialect.text(self.dialect.value(column), column)

    # Statements. ``values`` holds the SQL for each column's name.

    def delete(self, conditions: Sequence[str]) -> str:
        return f"DELETE FROM {self.table}\n  WHERE {all_of(conditions)}"

    def update(self, values: Mapping[str, str], conditions: Sequence[str]) -> str:
        return f"UPDATE {self.table} SET {self._assignments(values)}\n  WHERE {all_of(conditions)}"

    def insert(self, values: Mapping[str, str], key: Sequence[str]) -> str:
        """It adds nothing if a row meets the conditions in ``key``."""
        absent = f"NOT EXISTS (SELECT 1 FROM {self.table} WHERE {all_of(key)})"
        return f"{self._insert_into(values)}\n  {self._one_row(values)}\n  WHERE {absent}"

    def _assignments(self, values: Mapping[str, str]) -> str:
        return ", ".join(f"{self.dialect.quote(name)} = {value}" for name, value in values.items())

    def _insert_into(self, values: Mapping[str, str]) -> str:
        return f"INSERT INTO {self.table} ({', '.join(map(self.dialect.quote, values))})"

    def _one_row(self, values: Mapping[str, str]) -> str:
        return f"SELECT {', '.join(values.values())}"


def all_of(conditions: Sequence[str]) -> str:
    if len(conditions) <= _MOST_CHAINED:
        return " AND ".join(conditions)
    starts = range(0, len(conditions), _MOST_CHAINED)
    return all_of([f"({all_of(conditions[start : start + _MOST_CHAINED])})" for start in starts])


def quoted(text: str) -> str:
    """Text that holds nothing but a quote which an engine reads in a special way."""
    return "'" + text.replace("'", "''") + "'"


def in_pieces(text: str, is_plain: Callable[[str], bool], spell_others: Callable[[str], str]) -> list[str]:
    """Literals that make up the text: its plain stretches in quotes, and the rest as the engine spells characters."""
    if is_plain(text):
        return [quoted(text)]
    stretches = ((plain, "".join(characters)) for plain, characters in groupby(text, is_plain))
    return [quoted(stretch) if plain else spell_others(stretch) for plain, stretch in stretches]


def is_plain_ascii(text: str) -> bool:
    """Whether text reads the same in every character set, and whether or not a backslash is an escape."""
    return text.isascii() and text.isprintable() and "\\" not in text


def is_plain_number(text: str) -> bool:
    return re.fullmatch(r"-?[0-9]+([.][0-9]+)?", text) is not None


def check_ordinary_day(text: str) -> None:
    """For an engine whose dates and timestamps lie in the years 1 to 9999."""
    if is_zero_date(text) or "BC" in text or text[4] != "-":
        raise Unwritable("is out of its range")


def is_zero_date(text: str) -> bool:
    """Whether the year, the month or the day is 0, as MySQL allows."""
    return re.match(r"0000-|[0-9]+-(00|[0-9]{2}-00)", text) is not None


def float_digits(text: str) -> str:
    """A float's shortest digits, with an exponent where it is large or small, or its word."""
    digits = repr(float(text))
    return {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}.get(digits, digits)


def interval_in_words(text: str) -> str:
    """An interval's standard text as ``1 months 2 days 3.5 seconds``."""
    months, microseconds = map(int, text.split())
    sign = "-" if microseconds < 0 else ""
    days, rest = divmod(abs(microseconds), MICROSECONDS_A_DAY)
    return f"{months} months {sign}{days} days {sign}{Decimal(rest).scaleb(-6).normalize():f} seconds"


def parse_json(text: str) -> Any:
    """A document with every digit of its numbers, for an engine that would keep only one value of a repeated name."""

    def members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        if len(found) < len(pairs):
            raise Unwritable("repeats a name in a JSON object")
        return found

    return json.loads(text, parse_float=Decimal, parse_int=Decimal, object_pairs_hook=members)


def json_of(value: Any) -> str:
    """The text of what ``parse_json`` gave."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(name)}:{json_of(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(json_of, value)) + "]"
    return str(value) if isinstance(value, Decimal) else json.dumps(value)


def element_text(value: Any, column: Column) -> str:
    """The standard text of a value from inside JSON, for a typed element. JSON's own type must suit the element's."""
    if column.kind == Kind.JSON:
        return json_of(value)
    if isinstance(value, bool) and column.kind == Kind.BOOLEAN:
        return str(int(value))
    is_number = column.kind in (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT)
    if isinstance(value, Decimal) and is_number:
        return f"{value:f}"
    if isinstance(value, str) and (
        value in ("NaN", "Infinity", "-Infinity") if is_number else column.kind != Kind.BOOLEAN
    ):
        return value
    raise Unwritable("has an element of another type")
