"""How PostgreSQL spells what tieout asks of it."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from tieout.engines.dialect import NUMBER_PATTERN, Dialect, Hashed, Part, Total, float_parts
from tieout.engines.postgres.types import ARRAY
from tieout.model.schema import Column, Kind
from tieout.sql.text import balanced

_MOST_ARGUMENTS = 100
"""The most that a function takes."""


class _HalfwayRange(NamedTuple):
    """The sizes between which a short number can lie halfway between two floats, and the counts of digits to try."""

    type_name: str
    low: str
    high: str
    digit_counts: tuple[int, ...]


_HALFWAY_RANGES_BY_BITS = {
    32: _HalfwayRange("float4", "1e7", "1e20", digit_counts=(6, 7, 8)),
    64: _HalfwayRange("float8", "9e15", "1e40", digit_counts=(15, 16)),
}


def _shortest_digits(value: str, column: Column) -> str:
    """A float's shortest digits that read back as the same float.

    The server passes over a shorter number that lies exactly halfway to the next float, as 1e23 does. Only large
    floats can have one.
    """
    type_name, low, high, counts = _HALFWAY_RANGES_BY_BITS[column.precision or 64]
    texts = [f"ltrim(to_char(({value})::float8, '9.{'9' * (count - 1)}EEEE'))" for count in counts]
    tries = " ".join(f"WHEN {text}::{type_name} = {value} THEN {text}::numeric::text" for text in texts)
    plain = f"({value})::text"
    return f"CASE WHEN abs({value}) BETWEEN {low} AND {high} THEN CASE {tries} ELSE {plain} END ELSE {plain} END"


def _array_text(array: str, column: Column) -> str:
    """An array as JSON, with what JSON alone would lose."""
    bounds = f"'bounds', array_dims({array})"
    cases = []
    if column.element == Kind.JSON:
        # An element that is JSON's null would be written as a NULL is.
        texts = f"({array})::text[]"
        cases.append(f"WHEN 'null' = ANY({texts}) THEN json_build_object({bounds}, 'texts', {texts})")
    # JSON has no place for the bounds of an array that does not start at 1.
    is_shifted = f"array_dims({array}) !~ '^([[]1:[0-9]+[]])+$'"
    cases.append(f"WHEN {is_shifted} THEN json_build_object({bounds}, 'elements', {array})")
    return f"(CASE {' '.join(cases)} ELSE to_json({array}) END)::text"


class PostgreSQLDialect(Dialect):
    name = "PostgreSQL"
    sqlglot_dialect = "postgres"
    prefers_concat = True
    columnar = False
    double_type = "DOUBLE PRECISION"
    prefers_joins = True

    def __init__(self, *, server_is_utf8: bool = False) -> None:
        self._server_is_utf8 = server_is_utf8

    def value(self, column: Column) -> str:
        name = self.quote(column.name)
        if column.underlying == "money":
            return f"{name}::numeric"
        if column.bit_width and column.kind == Kind.INTEGER:
            return f"{name}::bigint"
        return f"abbrev({name})" if column.underlying == "inet" else name

    def text(self, value: str, column: Column) -> str:
        match column.kind:
            case Kind.BOOLEAN:
                return f"({value})::int::text"
            case Kind.DECIMAL:
                return f"trim_scale({value})::text"
            case Kind.TIMESTAMP if column.zoned:
                return f"({value} AT TIME ZONE 'UTC')::text"
            case Kind.TIME if column.zoned:
                return f"({value} AT TIME ZONE 'UTC')::time::text"
            case Kind.INTERVAL:
                months = f"extract(year FROM {value}) * 12 + extract(month FROM {value})"
                micros = f"extract(epoch FROM {value} - date_trunc('month', {value})) * 1000000"
                return f"CASE WHEN isfinite({value}) THEN {months} || ' ' || round({micros}) ELSE ({value})::text END"
            case Kind.FLOAT:
                return _shortest_digits(value, column)
            case Kind.JSON if column.underlying == ARRAY:
                return _array_text(value, column)
            case Kind.JSON if column.underlying not in ("json", "jsonb"):
                return f"to_json({value})::text"
            case Kind.BINARY:
                return f"encode({value}, 'hex')"
            case Kind.TEXT | Kind.OTHER:
                return self.by_code_points(f"({value})::text")
        return f"({value})::text"

    def by_code_points(self, text: str) -> str:
        return f'({text} COLLATE "C")'

    def total(self, value: str, column: Column) -> Total:
        if column.kind == Kind.FLOAT:

            def by_digits(rest: str) -> list[Part]:
                return [(f"SUM(({_shortest_digits(rest, column)})::numeric)", 0)]

            return Total(float_parts(value, column, "bigint", by_digits))
        if column.kind == Kind.TEXT:
            text = self.text(value, column)
            number = self.matches(text, NUMBER_PATTERN)
            return Total([(f"SUM(CASE WHEN {number} THEN {text}::numeric END)", 0)], self.count_if(f"NOT {number}"))
        return Total([(f"SUM(({value})::int)" if column.kind == Kind.BOOLEAN else f"SUM({value})", 0)])

    def count_if(self, condition: str) -> str:
        return f"COUNT(*) FILTER (WHERE {condition})"

    def digest(self, text: str) -> str:
        # The function textsend is faster, but a parallel worker gives it the server's encoding.
        encoded = f"textsend({text})" if self._server_is_utf8 else f"convert_to({text}, 'UTF8')"
        return f"('x' || encode(substr(sha256({encoded}), 1, 8), 'hex'))::bit(64)::bigint"

    def row_hash(self, values: Sequence[Hashed], salt: int) -> str | None:
        """Each value is hashed under a seed of its own, and the lot mixed again so that nothing cancels across rows."""
        seeds = random.Random(salt)
        hashes = []
        for value, column, other in values:
            hashed = self._value_hash(value, column, other, seed=seeds.getrandbits(62))
            hash_of_null = seeds.getrandbits(62)
            hashes.append(f"COALESCE({hashed}, {hash_of_null})")
        return f"hashint4extended(0, {balanced(hashes, '#')})"

    def _value_hash(self, value: str, column: Column, other: Column, seed: int) -> str:
        """PostgreSQL's own hashes fold a bigint or a timestamp into 32 bits and drop a numeric's sign: avoid those."""
        text = f"hashtextextended({self.by_code_points(self.text(value, column))}, {seed})"
        if column.kind != other.kind:
            return text
        match column.kind:
            case Kind.INTEGER:
                return f"hashint4extended(1, {value} # {seed})"
            case Kind.BOOLEAN:
                return f"hashint4extended(({value})::int, {seed})"
            case Kind.UUID:
                return f"uuid_hash_extended({value}, {seed})"
            case Kind.FLOAT if column.precision == other.precision:
                return f"hashfloat8extended({value}, {seed})"
            case Kind.DECIMAL if column.precision and other.precision:
                # A numeric with no precision may be infinite, which has the hash of NaN.
                return f"hashint4extended(({value} < 0)::int, hash_numeric_extended({value}, {seed}))"
            case Kind.DATE:
                days = f"hashint4extended({value} - DATE '2000-01-01', {seed})"
                return f"CASE WHEN isfinite({value}) THEN {days} ELSE {text} END"
            case Kind.TIMESTAMP:
                # It counts microseconds from 2000. Its high 32 bits, hashed apart, undo the fold.
                naive = f"({value})::timestamp"
                high = f"date_bin('4294.967296 s', {naive}, '2000-01-01')"
                halves = f"timestamp_hash_extended({high}, timestamp_hash_extended({naive}, {seed}))"
                # From 1900 to 2000, a double holds the seconds since 1970 exactly enough to tell microseconds apart.
                seconds = f"hashfloat8extended(date_part('epoch', {value}), {seed})"
                return (
                    f"CASE WHEN {value} >= '2000-01-01' THEN {halves} WHEN {value} >= '1900-01-01' THEN {seconds}"
                    f" ELSE {text} END"
                )
        return text

    def join(self, texts: Sequence[str]) -> str:
        if len(texts) + 1 >= _MOST_ARGUMENTS:
            return super().join(texts)
        return f"concat_ws('|', {', '.join(texts)})"

    def matches_whole(self, text: str, whole_pattern: str) -> str:
        return f"({self.by_code_points(text)} ~ {whole_pattern})"

    def replace_all(self, text: str, pattern: str, replacement: str) -> str:
        return f"regexp_replace({text}, '{pattern}', '{replacement}', 'g')"

    def random(self) -> str:
        return "random()"

    def epoch_seconds(self, value: str, column: Column) -> str:
        return f"CASE WHEN isfinite({value}) THEN date_part('epoch', {value}) END"

    def as_instant(self, text: str, column: Column) -> str:
        return f"CAST({text} AS {'TIMESTAMPTZ' if column.zoned else 'TIMESTAMP'})"
