"""Rules: what a user states of a table, and what came of testing it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, NamedTuple

from tieout.model.findings import Severity
from tieout.model.names import shown
from tieout.model.schema import INSTANTS, NUMBERS, Kind

NUMBER = r"[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]{1,3})?"
"""How a number is typed in a rule."""

KINDS_OF_TYPE = {
    "string": {Kind.TEXT, Kind.UUID},
    "integer": {Kind.INTEGER},
    "number": set(NUMBERS),
    "boolean": {Kind.BOOLEAN},
    "date": {Kind.DATE},
    "timestamp": {Kind.TIMESTAMP},
    "time": {Kind.TIME},
    "date or time": {*INSTANTS, Kind.TIME},
    "object": {Kind.JSON},
    "array": {Kind.JSON},
    "binary": {Kind.BINARY},
}
"""The kinds of column that each of a contract's types stands for."""


class Bound(NamedTuple):
    value: str
    """The text that was typed. It is read as a number or a time, as the column requires."""
    is_inclusive: bool = True


@dataclass(frozen=True)
class Check:
    expression: str


@dataclass(frozen=True)
class NotNull:
    column: str


@dataclass(frozen=True)
class Accepted:
    column: str
    values: tuple[str, ...]


@dataclass(frozen=True)
class Matches:
    column: str
    pattern: str
    is_search: bool = False
    """Whether a match of any part of the text is enough."""


@dataclass(frozen=True)
class Valid:
    """A value must be in the list, and hold a match of the pattern too."""

    column: str
    values: tuple[str, ...]
    pattern: str


@dataclass(frozen=True)
class NotMissing:
    """A row fails if its value is NULL, or one of those that stand for a missing one."""

    column: str
    values: tuple[str, ...]


@dataclass(frozen=True)
class Length:
    column: str
    least: int | None
    most: int | None


@dataclass(frozen=True)
class MultipleOf:
    column: str
    factor: Decimal


@dataclass(frozen=True)
class Within:
    column: str
    low: Bound | None
    high: Bound | None


@dataclass(frozen=True)
class Unique:
    columns: tuple[str, ...]


@dataclass(frozen=True)
class References:
    columns: tuple[str, ...]
    parent: str
    """The table's name as a user types it, with or without a schema."""
    parent_columns: tuple[str, ...]


@dataclass(frozen=True)
class FailingRows:
    query: str


@dataclass(frozen=True)
class Aggregate:
    expression: str
    low: Bound | None
    high: Bound | None


@dataclass(frozen=True)
class Fresh:
    seconds: float
    column: str | None = None


@dataclass(frozen=True)
class HasColumn:
    column: str
    types: tuple[str, ...] = ()
    """The column must fit each of these. They are keys of ``KINDS_OF_TYPE``."""


@dataclass(frozen=True)
class RowCount:
    """Its rule's ``limit`` says how many rows there must be."""


@dataclass(frozen=True)
class QueryValue:
    """A query that gives one number, which its rule's ``limit`` judges. It may have a contract's placeholders."""

    query: str
    column: str | None


@dataclass(frozen=True)
class Unchecked:
    """Something that a contract states and that is not tested. Its rule's name says what."""

    column: str | None
    reason: str


ColumnTest = NotNull | Accepted | Matches | Within | Valid | NotMissing | Length | MultipleOf
RowTest = Check | ColumnTest
"""These look at one row at a time."""
Test = RowTest | Unique | References | FailingRows | Aggregate | Fresh | HasColumn | RowCount | QueryValue | Unchecked


class Limit(NamedTuple):
    """Where a rule's count of failing rows, or its value, must lie."""

    low: Bound | None
    high: Bound | None
    words: str
    """The same for a person to read, such as ``less than 5%``."""
    is_outside: bool = False
    """Whether it must lie anywhere but between the bounds."""
    is_percent: bool = False


class Allowance(NamedTuple):
    """The failing rows that still pass."""

    amount: Decimal = Decimal(0)
    is_percent: bool = False

    def among(self, rows: int) -> int:
        return int(self.amount * rows / 100 if self.is_percent else self.amount)


@dataclass(frozen=True, kw_only=True)
class Rule:
    name: str
    test: Test
    place: str
    """The file and the line that state it."""
    severity: Severity = "CRITICAL"
    allow: Allowance = Allowance()  # noqa: RUF009
    limit: Limit | None = None
    """It takes the place of ``allow``."""
    where: str | None = None
    only_batch: bool = False

    @property
    def title(self) -> str:
        return f"The rule {shown(self.name)} ({self.place})"


def without_wildcards(table: str) -> str:
    """The name under ``tables:`` that stands for this table alone."""
    return table.replace("*", "[*]").replace("?", "[?]")


def with_distinct_names(rules: Sequence[Rule]) -> list[Rule]:
    """A finding is known by its rule's name, so a name that comes again gets a number."""
    named: dict[str, Rule] = {}
    for rule in rules:
        name, number = rule.name, 1
        while name in named:
            number += 1
            name = f"{rule.name} ({number})"
        named[name] = replace(rule, name=name)
    return list(named.values())


@dataclass(frozen=True, kw_only=True)
class RuleResult:
    """What came of one rule on one table."""

    table: str
    name: str
    passed: bool
    failing_rows: int | None = None
    """It is None for a rule that counts no rows, and for one that could not run."""
    rows: int | None = None
    """How many rows it met."""
    error: str | None = None
    """Why it could not run."""

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))
