"""How Trino spells what tieout asks of it."""

from collections.abc import Sequence

from tieout.engines.dialect import Hashed
from tieout.engines.digits import BoundedDigits
from tieout.engines.trino.texts import ordinary, text_of, with_name
from tieout.engines.trino.types import time_digits
from tieout.model.schema import Column, Kind
from tieout.sql.relation import Relation, aliased

_MOST_JOINED = 40
"""Trino compiles an expression into one method of Java, whose size is bounded. So many plain values fit."""
_MICROSECOND_DIGITS = 6
_DISTINCT_ERROR = 0.01
"""The standard error of an estimated distinct count. Trino's default is over twice that."""


class TrinoDialect(BoundedDigits):
    name = "Trino"
    sqlglot_dialect = "trino"
    # A $ also matches before a last line end.
    whole_pattern = r"\A(?:{})\z"
    distributed = True

    def value(self, column: Column) -> str:
        return ordinary(self.quote(column.name), column)

    def text(self, value: str, column: Column) -> str:
        return text_of(value, column)

    def by_code_points(self, text: str) -> str:
        # Trino has no collations.
        return text

    def comparable(self, value: str, column: Column, other: Column) -> str:
        if column.kind == other.kind == Kind.TEXT:
            return value
        return super().comparable(value, column, other)

    def _sum(self, number: str, scale: int) -> str:
        return f"SUM({self._decimal(number, scale)})"

    def _decimal(self, text: str, scale: int) -> str:
        return f"CAST({text} AS DECIMAL(38, {scale}))"

    def estimate_distinct(self, value: str) -> str | None:
        return f"approx_distinct({value}, {_DISTINCT_ERROR})"

    def distinct_counts(self, relation: Relation, values: Sequence[tuple[str, Column]]) -> str | None:
        if len(values) == 1:
            return None
        # Each further COUNT(DISTINCT) would add a stage that moves every row, and a query may have only so many stages.
        forms = [self._bytes(value, column, column) for value, column in values]
        arrays = [f"ARRAY[{', '.join(group)}]" for group in _in_groups(forms)]
        rows = relation.select(aliased(arrays, "tie_forms_"))
        every_form = " || ".join(f"tie_forms_{at}" for at in range(len(arrays)))
        cells = f"({rows}) AS tie_rows CROSS JOIN UNNEST({every_form}) WITH ORDINALITY AS cells (tie_form, tie_slot)"
        return f"SELECT tie_slot - 1, COUNT(DISTINCT tie_form), COUNT(tie_form) FROM {cells} GROUP BY tie_slot"

    def digest(self, text: str) -> str:
        return f"from_big_endian_64(substr(sha256(to_utf8({text})), 1, 8))"

    def row_hash(self, values: Sequence[Hashed], salt: int) -> str | None:
        # Each value gives a 1 and eight bytes, and NULL a single 0, so no two rows give the same bytes.
        pieces = [f"coalesce(X'01' || xxhash64({self._bytes(*hashed)}), X'00')" for hashed in values]
        return f"from_big_endian_64(xxhash64({self.concat([f'to_big_endian_64({salt})', *pieces])}))"

    def _bytes(self, value: str, column: Column, other: Column) -> str:
        """As ``comparable``, but as bytes, which are made much faster from a number than its text is."""
        if column.kind == other.kind == Kind.INTEGER:
            return f"to_big_endian_64({value})"
        if column.kind == Kind.FLOAT and column.type == other.type:
            # Adding 0 turns -0.0 into 0.0.
            return f"to_ieee754_64({self.as_double(value)} + 0e0)"
        return f"to_utf8({value if column.kind == other.kind == Kind.TEXT else self.text(value, column)})"

    def sum_hashes(self, hashes: str) -> str:
        return self._sum(hashes, 0)

    def concat(self, texts: Sequence[str]) -> str:
        if len(texts) > _MOST_JOINED:
            # Each lambda is compiled into a method of its own.
            return self.concat([with_name("tie_unused", "0", self.concat(group)) for group in _in_groups(texts)])
        # The function refuses a single argument.
        return f"concat({', '.join(texts)})" if len(texts) > 1 else texts[0]

    def matches_whole(self, text: str, whole_pattern: str) -> str:
        return f"regexp_like({text}, {whole_pattern})"

    def epoch_seconds(self, value: str, column: Column) -> str:
        if column.kind == Kind.DATE:
            return f"(date_diff('day', DATE '1970-01-01', {value}) * 86400e0)"
        return f"to_unixtime({value})" if column.zoned else f"to_unixtime(with_timezone({value}, 'UTC'))"

    def as_instant(self, text: str, column: Column) -> str:
        if column.kind == Kind.DATE:
            return f"CAST(CAST({text} AS TIMESTAMP) AS DATE)"
        # A plain TIMESTAMP would round the text to milliseconds.
        digits = max(time_digits(column.type), _MICROSECOND_DIGITS)
        return f"CAST({text} AS TIMESTAMP({digits}){' WITH TIME ZONE' if column.zoned else ''})"


def _in_groups(expressions: Sequence[str]) -> list[Sequence[str]]:
    return [expressions[start : start + _MOST_JOINED] for start in range(0, len(expressions), _MOST_JOINED)]
