"""How MySQL spells what tieout asks of it."""

import re
from collections.abc import Sequence
from datetime import date

from tieout.engines.dialect import Dialect, Part, Total, float_parts
from tieout.model.schema import GEOMETRY_FORM, Column, Kind

_FIXED_PLACES = re.compile(r"double\(\d+,(\d+)\)")
_MOST_FLOAT_DIGITS = 9
_LARGEST_FLOAT = "3.4028234663852886e38"
_PAST_LARGEST_FLOAT = "3.4028236e38"


def _as_printed(double: str, places: int) -> str:
    """A DOUBLE(m,d) as the number that was stored in it, such as 1.14 where it holds 1.1400000000000001.

    The server rounds only the fraction, and adds the whole part again in floating point. A value that did not come
    about in that way, as in a view that computes one, is left as it is.
    """
    printed = f"(CONCAT({double}) + 0e0)"
    stored = f"FLOOR({printed}) + ROUND(({printed} - FLOOR({printed})) * 1e{places}) / 1e{places}"
    return f"(CASE WHEN {double} + 0e0 = {stored} THEN {printed} ELSE {double} + 0e0 END)"


def _extended_wkb(geometry: str) -> str:
    """The server keeps four bytes of SRID before the WKB. Extended WKB has them after the type, under a flag."""
    digits = f"HEX({geometry})"
    with_srid = f"CONCAT(SUBSTR({digits}, 9, 8), '20', LEFT({digits}, 8), SUBSTR({digits}, 19))"
    return f"CASE WHEN LEFT({digits}, 8) = '00000000' THEN SUBSTR({digits}, 9) ELSE {with_srid} END"


class MySQLDialect(Dialect):
    name = "MySQL"
    sqlglot_dialect = "mysql"
    # Here $ also matches before a last line end. The look-ahead matches only at the very end.
    whole_pattern = "(?s)^(?:{})(?!.)"
    utc_suffix = ""
    prefers_concat = True
    columnar = False
    quote_mark = "`"
    name_parts = 2

    def __init__(self, *, is_mariadb: bool = False) -> None:
        self._is_mariadb = is_mariadb

    def value(self, column: Column) -> str:
        name = self.quote(column.name)
        if column.type.startswith(("bit", "year")):
            return f"CAST({name} AS UNSIGNED)"
        if fixed := _FIXED_PLACES.match(column.type):
            return _as_printed(name, int(fixed[1]))
        if "zerofill" in column.type and column.kind != Kind.FLOAT:
            # Adding 0 drops the leading zeros from its text.
            return f"({name} + 0)"
        return name

    def text(self, value: str, column: Column) -> str:
        if column.kind == Kind.FLOAT:
            double = self._shortest(value) if column.precision == 32 else f"{value} + 0e0"
            if self._is_mariadb:
                return f"CONCAT({double})"
            # MySQL drops digits to fit a computed double into 22 characters, except in JSON.
            return f"TRIM(TRAILING '.0' FROM CAST(CAST({double} AS JSON) AS CHAR))"
        if column.kind == Kind.BINARY:
            return f"LOWER(HEX({value}))"
        if column.kind == Kind.OTHER:
            return _extended_wkb(value) if column.own_form == GEOMETRY_FORM else f"HEX({value})"
        if column.scale:
            return f"TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM {value}))"
        return f"CAST({value} AS CHAR)"

    def _shortest(self, single: str) -> str:
        """A FLOAT as the double with its shortest round-trip digits. The server prints only six of them."""
        cases = []
        for digits in range(1, _MOST_FLOAT_DIGITS + 1):
            power = f"(FLOOR(LOG10(ABS({single}))) - {digits - 1})"
            tried = f"(CONCAT(ROUND({single} / POW(10, {power})), 'e', {power}) + 0e0)"
            # MySQL refuses to cast a number past the largest FLOAT. Clipped, such a number would seem to read back.
            clipped = f"GREATEST(LEAST({tried}, {_LARGEST_FLOAT}), -{_LARGEST_FLOAT})"
            reads_back = f"CAST({clipped} AS FLOAT) = {single} AND ABS({tried}) < {_PAST_LARGEST_FLOAT}"
            cases.append(f"WHEN {reads_back} THEN {tried}")
        return f"(CASE WHEN {single} = 0 THEN 0e0 {' '.join(cases)} ELSE {single} + 0e0 END)"

    def by_code_points(self, text: str) -> str:
        return f"CAST({text} AS BINARY)"

    def comparable(self, value: str, column: Column, other: Column) -> str:
        if column.kind in (Kind.TEXT, Kind.JSON, Kind.BINARY, Kind.OTHER):
            # Grouping may look at no more than the first max_sort_length bytes of a value.
            return f"UNHEX(SHA2({self.text(value, column)}, 256))"
        return super().comparable(value, column, other)

    def not_distinct(self, left: str, right: str) -> str:
        return f"{left} <=> {right}"

    def total(self, value: str, column: Column) -> Total:
        if column.kind == Kind.FLOAT:
            double = self._shortest(value) if column.precision == 32 else value
            return Total(float_parts(double, column, "SIGNED", self._double_parts))
        if column.kind == Kind.TEXT:
            fits = self.matches(value, "[+-]?([0-9]{1,35}([.][0-9]{0,30})?|[.][0-9]{1,30})")
            short = self.matches(value, "[+-]?[0-9]{1,10}([.][0-9]{0,10})?[eE][+-]?0?[01]?[0-9]")
            exact = f"SUM(CASE WHEN {fits} OR {short} THEN CAST({value} AS DECIMAL(65, 30)) END)"
            return Total([(exact, 0)], self.count_if(f"NOT ({fits} OR {short})"))
        return Total([(f"SUM({value})", 0)])

    def _double_parts(self, double: str) -> list[Part]:
        # DECIMAL(65, 30) holds the shortest digits of a double in this range. Beyond it, doubles are added as such.
        fits = f"ABS({double}) BETWEEN 1e-13 AND 1e25"
        exact = f"SUM(CASE WHEN {fits} THEN CAST({double} AS DECIMAL(65, 30)) END)"
        return [(exact, 0), (f"SUM(CASE WHEN NOT {fits} THEN {double} END)", 0)]

    def digest(self, text: str) -> str:
        return f"CAST(CONV(LEFT(SHA2({text}, 256), 16), 16, 10) AS UNSIGNED)"

    def quotient(self, number: str, divisor: int) -> str:
        return f"({number} DIV {divisor})"

    def join(self, texts: Sequence[str]) -> str:
        return f"CONCAT_WS('|', {', '.join(texts)})"

    def length(self, text: str) -> str:
        return f"CHAR_LENGTH({text})"

    def matches_whole(self, text: str, whole_pattern: str) -> str:
        return f"(CAST({text} AS CHAR) COLLATE utf8mb4_bin REGEXP {whole_pattern})"

    def replace_all(self, text: str, pattern: str, replacement: str) -> str:
        return f"REGEXP_REPLACE(CAST({text} AS CHAR) COLLATE utf8mb4_bin, '{pattern}', '{replacement}')"

    def epoch_seconds(self, value: str, column: Column) -> str:
        # A TIMESTAMP shows in the session's zone, and a printed query may be run in any. A zero date gives 0.
        if column.zoned:
            return f"(NULLIF(UNIX_TIMESTAMP({value}), 0) * 1e0)"
        return f"(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {value}) / 1e6)"

    def within_days(self, value: str, column: Column, first: date, end: date) -> str:
        if not column.zoned:
            return super().within_days(value, column, first, end)
        start, stop = (f"CONVERT_TZ('{day} 00:00:00', '+00:00', @@session.time_zone)" for day in (first, end))
        return f"{value} >= {start} AND {value} < {stop}"

    def as_instant(self, text: str, column: Column) -> str:
        return f"CAST({text} AS DATETIME(6))"
