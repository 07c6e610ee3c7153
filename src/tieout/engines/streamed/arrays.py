"""A driver's values as Arrow. A value that is not what its column's type promises is an error, and is never bent."""

from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from types import NoneType
from typing import Any

import pyarrow as pa

from tieout.engines.streamed.passages import ANY_NUMBER_TYPE, PRECISE_TIMESTAMP_TYPE, SINGLE, WIDEST_DECIMAL, Passage
from tieout.model.errors import TieoutError
from tieout.model.names import shown
from tieout.model.schema import Kind

_Types = tuple[pa.DataType, set[Any]]
"""The Arrow type in which values are stored, and the Python types in which they may arrive."""

_TEXT: _Types = (pa.large_string(), {str})
_PLAIN_KINDS: dict[Kind, _Types] = {
    Kind.BOOLEAN: (pa.bool_(), {bool}),
    Kind.INTEGER: (pa.int64(), {int}),
    Kind.BINARY: (pa.large_binary(), {bytes, bytearray, memoryview}),
    Kind.DATE: (pa.date32(), {date}),
    **dict.fromkeys((Kind.TEXT, Kind.UUID, Kind.TIME), _TEXT),
}


class ArrayMaker:
    """Turns one column's values into arrays, a few rows at a time."""

    def __init__(self, name: str, passage: Passage) -> None:
        self.name = name
        self.passage = passage
        self.arrow_type, self._python_types = _types_of(passage)
        # The widest number so far, for a type that declares no width. Each side of the point has at least one digit.
        self._whole_digits = 1
        self._places = 1

    def array(self, values: Sequence[Any]) -> pa.Array:
        try:
            return pa.array(self._checked(values), self.arrow_type)
        except (pa.ArrowException, ArithmeticError, AttributeError, TypeError, ValueError):
            # The error's own text can quote the value.
            problem = f"Column {shown(self.name)} has a value that did not arrive as a whole {self.passage.type}"
            raise TieoutError("data", f"{problem}. Cast it to text in a query, or exclude it.") from None

    @property
    def workspace_type(self) -> str | None:
        """The type that holds all the values so far. It is None for numbers that only text can hold."""
        if self.passage.type == ANY_NUMBER_TYPE:
            fits = self._whole_digits + self._places <= WIDEST_DECIMAL
            return f"DECIMAL({WIDEST_DECIMAL},{self._places})" if fits else None
        if self.passage.kind == Kind.OTHER:
            return "BIGINT"
        return "VARCHAR" if self.passage.type == PRECISE_TIMESTAMP_TYPE else self.passage.type

    def _checked(self, values: Sequence[Any]) -> Sequence[Any]:
        passage = self.passage
        if passage.kind == Kind.OTHER:
            return [None if value is None else 1 for value in values]
        if convert := passage.convert:
            values = [None if value is None else convert(value) for value in values]
        # Arrow would cut a decimal to an integer, or a timestamp to a date, in silence.
        if not set(map(type, values)) - {NoneType} <= self._python_types:
            raise TypeError
        if pa.types.is_timestamp(self.arrow_type):
            are_zoned = {value.tzinfo is not None for value in values if value is not None}
            if are_zoned - {passage.zoned}:
                raise ValueError
        if passage.type == ANY_NUMBER_TYPE:
            return [None if value is None else self._digits(Decimal(value)) for value in values]
        return values

    def _digits(self, number: Decimal) -> str:
        """The number in full. It always has a point, so that its trailing zeros can be dropped safely."""
        if not number.is_finite():
            raise ValueError
        whole, _, fraction = f"{number or Decimal(0):f}".partition(".")
        fraction = fraction.rstrip("0") or "0"
        self._whole_digits = max(self._whole_digits, len(whole.removeprefix("-")))
        self._places = max(self._places, len(fraction))
        return f"{whole}.{fraction}"


def _types_of(passage: Passage) -> _Types:
    if passage.type == ANY_NUMBER_TYPE:
        return pa.large_string(), {Decimal, int}
    if passage.type == PRECISE_TIMESTAMP_TYPE:
        return _TEXT
    match passage.kind:
        case Kind.DECIMAL:
            return pa.decimal128(passage.precision, passage.scale), {Decimal, int}
        case Kind.FLOAT:
            return pa.float32() if passage.precision == SINGLE.precision else pa.float64(), {float}
        case Kind.TIMESTAMP:
            return pa.timestamp("us", "UTC" if passage.zoned else None), {datetime}
        case Kind.OTHER:
            return _PLAIN_KINDS[Kind.INTEGER]
    return _PLAIN_KINDS[passage.kind]
