"""Rules: what a user states of a table, and what came of testing it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, NamedTuple

from tieout.model.findings import Severity
from tieout.model.names import shown

NUMBER = r"[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]{1,3})?"
"""How a number is typed in a rule."""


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


RowTest = Check | NotNull | Accepted | Matches | Within
"""These look at one row at a time."""
Test = RowTest | Unique | References | FailingRows | Aggregate | Fresh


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
    where: str | None = None
    only_batch: bool = False

    @property
    def title(self) -> str:
        return f"The rule {shown(self.name)} ({self.place})"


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
