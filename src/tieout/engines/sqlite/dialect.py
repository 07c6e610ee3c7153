"""How SQLite spells what tieout asks of it."""

from datetime import date

from tieout.engines.dialect import NUMBER_PATTERN, Dialect, Part, Total, float_parts, integer_parts
from tieout.engines.packing import PACKED
from tieout.model.schema import NUMBERS, Column, Kind

_MISFIT_MARK = "char(1114110)"
"""A non-character, which no real value starts with. It marks a blob among text, or text among blobs."""
_JULIAN_DAY_OF_1970 = 2440587.5


def _if_stored_as(storage_class: str, value: str) -> str:
    return f"(CASE typeof({value}) WHEN '{storage_class}' THEN {value} END)"


class SQLiteDialect(Dialect):
    name = "SQLite"
    sqlglot_dialect = "sqlite"
    whole_pattern = "{}"
    needs_added_functions = True
    columnar = False
    hashes_slowly = True
    # An unknown name in double quotes would be read as a string.
    quote_mark = "`"
    double_type = "REAL"
    name_parts = 2

    def text(self, value: str, column: Column) -> str:
        blob = f"lower(hex({value}))"
        other = f"CAST({value} AS TEXT)"
        if column.kind == Kind.BINARY:
            return f"CASE typeof({value}) WHEN 'blob' THEN {blob} ELSE {_MISFIT_MARK} || {other} END"
        if column.kind != Kind.UUID:
            blob = f"{_MISFIT_MARK} || {blob}"
        return f"CASE typeof({value}) WHEN 'real' THEN tieout_digits({value}) WHEN 'blob' THEN {blob} ELSE {other} END"

    def by_code_points(self, text: str) -> str:
        return f"({text} COLLATE BINARY)"

    def comparable(self, value: str, column: Column, other: Column) -> str:
        if column == PACKED:
            # A packed row has no collation, and a second form of it would double what is sorted.
            return value
        if column.kind in NUMBERS and column.kind == other.kind:
            return self.by_code_points(value)
        return self.by_code_points(self.text(value, column))

    def not_distinct(self, left: str, right: str) -> str:
        return f"{left} IS {right}"

    def total(self, value: str, column: Column) -> Total:
        def by_digits(number: str) -> list[Part]:
            return [(f"tieout_total({number}) FILTER (WHERE {number} IS NOT NULL)", 0)]

        parts = [
            *integer_parts(_if_stored_as("integer", value)),
            *by_digits(_if_stored_as("text", value)),
            *float_parts(_if_stored_as("real", value), column, "INTEGER", by_digits, split=True),
        ]
        is_number = self.matches(value, NUMBER_PATTERN)
        no_number = f"CASE typeof({value}) WHEN 'blob' THEN 1 WHEN 'text' THEN NOT {is_number} END"
        return Total(parts, refused=self.count_if(no_number))

    def digest(self, text: str) -> str:
        return f"tieout_digest({text})"

    def sum_hashes(self, hashes: str) -> str:
        return f"tieout_hash_total({hashes})"

    def matches_whole(self, text: str, whole_pattern: str) -> str:
        return f"tieout_matches({text}, {whole_pattern})"

    def replace_all(self, text: str, pattern: str, replacement: str) -> str:
        return f"tieout_replace('{pattern}', '{replacement}', {text})"

    def random(self) -> str:
        # Its own function gives a signed 64-bit integer.
        return "(random() / 18446744073709551616.0 + 0.5)"

    def variance(self, double: str) -> str:
        return f"(AVG({double} * {double}) - AVG({double}) * AVG({double}))"

    def epoch_seconds(self, value: str, column: Column) -> str:
        seconds = f"round((julianday({value}) - {_JULIAN_DAY_OF_1970}) * 86400, 3)"
        return f"CASE WHEN typeof({value}) = 'text' THEN {seconds} END"

    def as_instant(self, text: str, column: Column) -> str:
        return text

    def within_days(self, value: str, column: Column, first: date, end: date) -> str:
        return f"date({value}) >= '{first}' AND date({value}) < '{end}'"
