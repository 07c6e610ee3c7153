"""The workspace's SQL, with the two types that only a streamed engine brings into it."""

from collections.abc import Sequence
from dataclasses import replace

from tieout.engines.dialect import Hashed
from tieout.engines.duckdb.dialect import DuckDBDialect
from tieout.engines.streamed.passages import ANY_NUMBER_TYPE, PRECISE_TIMESTAMP_TYPE
from tieout.model.schema import Column, Kind


class StreamedDialect(DuckDBDialect):
    """A number of any width is held as a decimal or as text, both with a point. A precise timestamp is held as text."""

    name = "a streamed engine"
    name_parts = 2

    def text(self, value: str, column: Column) -> str:
        if column.type == ANY_NUMBER_TYPE and column.kind == Kind.DECIMAL:
            return f"rtrim(rtrim(CAST({value} AS VARCHAR), '0'), '.')"
        return super().text(value, column)

    def comparable(self, value: str, column: Column, other: Column) -> str:
        if column.type == ANY_NUMBER_TYPE:
            return self.by_code_points(self.text(value, column))
        return super().comparable(value, column, other)

    def row_hash(self, values: Sequence[Hashed], salt: int) -> str | None:
        return super().row_hash([(value, _as_held(own), _as_held(other)) for value, own, other in values], salt)

    def epoch_seconds(self, value: str, column: Column) -> str:
        is_text = column.type == PRECISE_TIMESTAMP_TYPE
        return super().epoch_seconds(f"CAST({value} AS TIMESTAMP)" if is_text else value, column)

    def as_instant(self, text: str, column: Column) -> str:
        if column.type == PRECISE_TIMESTAMP_TYPE:
            # Times that are spelled in this one way sort as their texts do.
            return f"CAST(CAST({text} AS TIMESTAMP) AS VARCHAR)"
        return super().as_instant(text, column)


def _as_held(column: Column) -> Column:
    return replace(column, kind=Kind.TEXT) if column.type == PRECISE_TIMESTAMP_TYPE else column
