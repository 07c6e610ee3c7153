"""The expressions that each engine spells its own way. A dialect knows no check.

The defaults are standard SQL. Exact sums and collation-proof equality have none: plain ``SUM`` and plain ``=``
are where false passes come from.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import ClassVar

from tieout.model.schema import Column, Kind
from tieout.sql.relation import Relation

NUMBER_PATTERN = "[+-]?([0-9]+([.][0-9]*)?|[.][0-9]+)([eE][+-]?[0-9]{1,3})?"
Part = tuple[str, int]
"""An aggregate, and the power of ten that its result is multiplied by."""
Hashed = tuple[str, Column, Column]
"""A value to hash, its column, and the column that it is compared with."""
_COMPARED_EXACTLY = {Kind.BOOLEAN, Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT, Kind.DATE, Kind.TIMESTAMP, Kind.UUID}
"""The kinds whose ``=`` can be trusted, between two columns of one type."""
_MOST_CONCATENATED = 50
"""Engines limit both the nesting of an expression and the number of a function's arguments."""


@dataclass(frozen=True)
class Total:
    """An exact total, as aggregates whose results are added as decimals.

    A float counts as its shortest round-trip digits, so a total does not depend on the order of rows.
    """

    parts: Sequence[Part]
    """A part whose result is NULL counts as 0."""
    refused: str | None = None
    """An aggregate that counts the values which are no number, or which the engine cannot add exactly."""


def float_parts(
    value: str, column: Column, whole: str, digits: Callable[[str], list[Part]], *, split: bool = False
) -> list[Part]:
    """The parts of a float's total.

    Most doubles stand for a decimal of at most nine whole digits and six places. When that decimal reads back as
    the same double, it is the double's shortest form, and is added quickly as a count of millionths. The function
    ``digits`` adds the other floats, slowly. ``whole`` names the engine's 64-bit integer type, and ``split`` is for
    an engine whose SUM stops at 64 bits.
    """
    if column.precision == 32:
        return digits(value)
    short = f"CASE WHEN ABS({value}) < 1e9 THEN ROUND({value} * 1e6) / 1e6 = {value} END"
    millionths = f"(CASE WHEN {short} THEN CAST(ROUND({value} * 1e6) AS {whole}) END)"
    parts = integer_parts(millionths, -6) if split else [(f"SUM({millionths})", -6)]
    return parts + digits(f"(CASE WHEN {short} THEN NULL ELSE {value} END)")


def integer_parts(value: str, exponent: int = 0) -> list[Part]:
    """The total of integers in two halves, for an engine whose SUM stops at 64 bits and whose / truncates."""
    return [(f"SUM({value} / 1000000000)", exponent + 9), (f"SUM({value} % 1000000000)", exponent)]


class Dialect(ABC):
    name: ClassVar[str]
    """The engine's name as its makers write it. Two dialects with the same name hash rows alike."""
    sqlglot_dialect: ClassVar[str]
    """The grammar that users' filters and queries are checked against."""
    quote_mark: ClassVar[str] = '"'
    double_type: ClassVar[str] = "DOUBLE"
    prefers_concat: ClassVar[bool] = False
    """Joins texts with the function, since its ``||`` is slower or means OR."""
    columnar: ClassVar[bool] = True
    """Many values are grouped quickly, so the gate can afford larger samples."""
    name_parts: ClassVar[int] = 3
    max_select_items: ClassVar[int] = 1500
    max_distinct_counts: ClassVar[int] = 10_000
    """How many exact distinct counts one statement may hold."""
    prefers_joins: ClassVar[bool] = False
    """Two sides are paired faster by a join than by grouping their union."""
    bills_bytes: ClassVar[bool] = False
    """Charges for each column that a statement reads, so that fewer reads beat faster ones."""
    distributed: ClassVar[bool] = False
    """Holds more than a client should fetch: two sides in it are narrowed there, down to the rows that differ."""
    hashes_slowly: ClassVar[bool] = False
    """Hashes a row more slowly than it streams one, so that checksums never pay."""
    needs_added_functions: ClassVar[bool] = False
    """Matches patterns and takes digests with functions that tieout adds, which another client lacks."""
    whole_pattern: ClassVar[str] = "^(?:{})$"
    """What makes a regular expression match all of a text, and not just a part."""
    utc_suffix: ClassVar[str] = "+00:00"
    """What ends the text of a time in UTC, for a client whose session may be in another zone."""

    def quote(self, name: str) -> str:
        mark = self.quote_mark
        return mark + name.replace(mark, mark * 2) + mark

    # Statements

    def limit(self, select: str, rows: int) -> str:
        return f"{select} LIMIT {rows:d}"

    def group_by_first(self, expressions: Sequence[str]) -> list[str]:
        """What follows GROUP BY to group by these expressions, which are the first that the statement selects."""
        return [str(position) for position in range(1, len(expressions) + 1)]

    # Values

    def value(self, column: Column) -> str:
        """A column as an ordinary value of its kind: money as a decimal, bits as an integer.

        Every ``value`` argument below is this, or an alias of it.
        """
        return self.quote(column.name)

    @abstractmethod
    def text(self, value: str, column: Column) -> str:
        """The value as text that loses nothing, NULL for NULL.

        Engines that spell a value alike can compare checksums; another spelling only costs time. The standard is:
        a boolean as 0 or 1; numbers in their shortest form (``1.5``, ``5``, ``NaN``); ``2030-01-31``;
        ``2030-01-31 06:00:00.25``, in UTC and with no trailing zeros; ``06:00:00.25``; an interval as
        ``<months> <microseconds>``; bytes as lower-case hex; a UUID with hyphens; arrays and structs as JSON;
        text without the padding of CHAR(n).
        """

    @abstractmethod
    def by_code_points(self, text: str) -> str:
        """Text that compares, joins and groups by code points, whatever its collation."""

    def comparable(self, value: str, column: Column, other: Column) -> str:
        """The value in a form that equals the form of a value of ``other`` only if the two are the same."""
        both_integers = column.kind == other.kind == Kind.INTEGER
        same_type = column.kind == other.kind and column.type == other.type
        if both_integers or (same_type and column.kind in _COMPARED_EXACTLY):
            return value
        return self.by_code_points(self.text(value, column))

    def not_distinct(self, left: str, right: str) -> str:
        """True when two ``comparable`` forms are equal or both NULL."""
        return f"{left} IS NOT DISTINCT FROM {right}"

    # Aggregates

    @abstractmethod
    def total(self, value: str, column: Column) -> Total:
        """The exact total of a column of numbers, booleans or text."""

    def count_values(self, value: str) -> str:
        """How often the value is not NULL."""
        return f"COUNT({value})"

    def count_if(self, condition: str) -> str:
        return f"COUNT(CASE WHEN {condition} THEN 1 END)"

    def variance(self, double: str) -> str:
        return f"VAR_POP({double})"

    def estimate_distinct(self, value: str) -> str | None:
        """A distinct count to within a few percent, if the engine has one that is much cheaper than the exact one."""
        return None

    def distinct_counts(self, relation: Relation, values: Sequence[tuple[str, Column]]) -> str | None:
        """A statement that counts distinct values, for an engine that is slow to do so beside other aggregates.

        It gives a row for each of the ``values``: its position, its distinct count, and how often it is not NULL.
        """
        return None

    def random(self) -> str:
        """A number from 0 up to 1, drawn afresh for each row."""
        return "RAND()"

    # Checksums

    @abstractmethod
    def digest(self, text: str) -> str:
        """The first eight bytes of the SHA-256 of the text in UTF-8, as a big-endian integer, signed or not.

        MD5 is slower on a processor with SHA instructions, and absent from MySQL 9.6 and from servers in FIPS mode.
        """

    def row_hash(self, values: Sequence[Hashed], salt: int) -> str | None:
        """A faster 64-bit hash, for when both sides are on engines of this kind.

        The hash must tell NULL from every value, and must change when a value moves to another column. It must not
        be linear, or two changed rows could cancel out in a sum.
        """
        return None

    def sum_hashes(self, hashes: str) -> str:
        """The sum of 64-bit hashes: exact, or modulo 2**64."""
        return f"SUM({hashes})"

    def remainder(self, number: str, divisor: int) -> str:
        """The remainder from 0 to ``divisor - 1``, for negative numbers too."""
        return f"(({number} % {divisor} + {divisor}) % {divisor})"

    def quotient(self, number: str, divisor: int) -> str:
        """An integer divided by ``divisor``, without the fraction."""
        return f"({number} / {divisor})"

    def among(self, number: str, choices: Sequence[int]) -> str:
        """Whether an integer is one of the sorted choices."""
        return f"{number} IN ({', '.join(map(str, choices))})"

    # Text

    def concat(self, texts: Sequence[str]) -> str:
        """Any number of texts, none of them NULL, as one."""
        if len(texts) > _MOST_CONCATENATED:
            starts = range(0, len(texts), _MOST_CONCATENATED)
            return self.concat([self.concat(texts[start : start + _MOST_CONCATENATED]) for start in starts])
        return f"concat({', '.join(texts)})" if self.prefers_concat else f"({' || '.join(texts)})"

    def join(self, texts: Sequence[str]) -> str:
        """As ``concat``, with ``|`` between the texts."""
        pieces = [piece for text in texts for piece in ("'|'", text)]
        return self.concat(pieces[1:])

    def replace(self, text: str, old: str, new: str) -> str:
        return f"REPLACE({text}, '{old}', '{new}')"

    def first_characters(self, text: str, count: int) -> str:
        return f"SUBSTR({text}, 1, {count:d})"

    def length(self, text: str) -> str:
        """The number of code points."""
        return f"LENGTH({text})"

    def matches(self, text: str, pattern: str) -> str:
        """Whether all of the text matches one of tieout's own patterns, which hold no quote or backslash."""
        return self.matches_whole(text, f"'{self.whole_pattern.format(pattern)}'")

    @abstractmethod
    def matches_whole(self, text: str, whole_pattern: str) -> str:
        """The same, for a literal or a bound value that holds a pattern as ``whole_pattern`` wraps it."""

    def replace_all(self, text: str, pattern: str, replacement: str) -> str:
        """The text with every match of one of tieout's own patterns replaced. Case matters."""
        return f"REGEXP_REPLACE({text}, '{pattern}', '{replacement}')"

    # Numbers and times

    def as_double(self, number: str) -> str:
        return f"CAST({number} AS {self.double_type})"

    def floor(self, number: str) -> str:
        """A number of any size, rounded down."""
        return f"FLOOR({number})"

    @abstractmethod
    def epoch_seconds(self, value: str, column: Column) -> str:
        """A date or timestamp as seconds since 1970, with their fraction; NULL for infinite and zero dates."""

    def as_instant(self, text: str, column: Column) -> str:
        """Bound text such as ``2030-01-31 06:00:00.25``, in UTC, as a value to compare ``column`` with.

        For a date, the text must be a midnight. SQLite keeps times as text in any spelling, so there only
        ``epoch_seconds`` orders them within a day.
        """
        return f"CAST({text} AS TIMESTAMP)"

    def within_days(self, value: str, column: Column, first: date, end: date) -> str:
        """A condition for a person to read and run: from the start of one day in UTC, to that of another."""
        zone = self.utc_suffix if column.zoned else ""
        start, stop = (self.as_instant(f"'{day} 00:00:00{zone}'", column) for day in (first, end))
        return f"{value} >= {start} AND {value} < {stop}"
