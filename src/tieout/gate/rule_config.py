"""The ``rules:`` of a table in ``tieout.yml``, from the fields that a user writes to a ``Rule``."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from decimal import Decimal
from difflib import get_close_matches
from functools import cache
from typing import TYPE_CHECKING, Literal, cast

from tieout.gate import rules
from tieout.gate.rules import NUMBER, Allowance, Bound, Rule
from tieout.model.errors import TieoutError
from tieout.model.findings import Severity
from tieout.model.names import shown, split_name
from tieout.model.units import parse_duration

if TYPE_CHECKING:
    from pydantic import TypeAdapter

_TESTS = ("check", "not_null", "accepted", "matches", "min", "max", "unique", "references", "metric", "fresh", "sql")
_MOST_ACCEPTED = 5000
# A name that is made from a rule's SQL is cut to this length.
_LONGEST_NAME = 100


@dataclass(frozen=True, kw_only=True)
class RuleConfig:
    """Each value is read as the text that was typed. The other types are there for editors, which see the YAML."""

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    name: str | None = None
    severity: Literal["info", "warning", "critical", "INFO", "WARNING", "CRITICAL"] = "critical"
    column: tuple[str, ...] | str = ()
    check: str | None = None
    not_null: Literal[True] | None = None
    accepted: tuple[str | float | bool | None, ...] | None = None
    matches: str | None = None
    min: str | float | None = None
    max: str | float | None = None
    unique: Literal[True] | tuple[str, ...] | str | None = None
    references: tuple[str, ...] | str | None = None
    metric: str | None = None
    fresh: str | None = None
    sql: str | None = None
    allow: str | int | None = None
    where: str | None = None
    only: Literal["batch"] | None = None


def read_rules(written: object, path: str) -> list[Rule]:
    """One entry of the list. It gives a rule for each thing that it tests."""
    from tieout.config_file import LINE_FIELD, checked

    if not isinstance(written, Mapping):
        raise TieoutError("config", f"{path}: a rule is a set of fields, such as {{column: id, not_null: true}}.")
    given = {str(name): value for name, value in written.items() if name != LINE_FIELD}
    place = f"{path}, line {written.get(LINE_FIELD)}"
    called = next((given[name] for name in ("name", "column", "check", "metric") if given.get(name)), None)
    title = f"The rule {shown(str(called))} ({place})" if called else f"The rule at {place}"
    try:
        _require_known_fields(given)
        return list(_rules(checked(_shape(), given, "Its field"), place))
    except TieoutError as error:
        raise TieoutError("config", f"{title} cannot be read. {error.message}") from None


@cache
def _shape() -> "TypeAdapter[RuleConfig]":
    from pydantic import TypeAdapter

    return TypeAdapter(RuleConfig)


def _mistake(message: str) -> TieoutError:
    return TieoutError("config", message)


def _require_known_fields(given: Mapping[str, object]) -> None:
    known = [field.name for field in fields(RuleConfig)]
    for name, value in given.items():
        if name not in known:
            near = get_close_matches(name.lower(), known, n=1)
            advice = f"Did you mean {near[0]}?" if near else f"The fields are {', '.join(known)}."
            raise _mistake(f"It has the unknown field {shown(name)}. {advice}")
        if value is None or value == [] or (isinstance(value, str) and not value.strip()):
            raise _mistake(f"Its field {name} is empty.")
    if not given.keys() & set(_TESTS):
        raise _mistake(f"It tests nothing. Give it one of {', '.join(_TESTS)}.")


def _rules(written: RuleConfig, place: str) -> Iterator[Rule]:
    tests = dict(_tests(written))
    if (written.sql and (written.where or written.only)) or (written.sql and len(tests) > 1):
        raise _mistake("A rule with sql takes no where, no only and no other test. Narrow the query itself.")
    if written.allow is not None and (written.metric or written.fresh):
        raise _mistake("A metric or a freshness counts no rows, so it takes no allow.")
    for made_name, test in tests.items():
        name = " ".join(f"{made_name} where {written.where}".split() if written.where else made_name.split())
        if written.name:
            name = written.name if len(tests) == 1 else f"{written.name}: {name}"
        yield Rule(
            name=name if written.name or len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…",
            test=test,
            place=place,
            severity=cast(Severity, written.severity.upper()),
            allow=_allowance(str(written.allow or 0)),
            where=written.where,
            only_batch=written.only == "batch",
        )


def _tests(written: RuleConfig) -> Iterator[tuple[str, rules.Test]]:
    """Each thing that an entry tests, under a name that is made from it."""
    columns = _as_tuple(written.column)
    low, high = (None if end is None else Bound(str(end)) for end in (written.min, written.max))
    if written.check:
        yield written.check, rules.Check(written.check)
    if written.not_null:
        yield from ((f"{name} not null", rules.NotNull(name)) for name in _needed(columns, "not_null"))
    if written.accepted:
        if len(written.accepted) > _MOST_ACCEPTED:
            raise _mistake(f"It accepts more than {_MOST_ACCEPTED:,} values. Put them in a table, and use references.")
        values = tuple(map(str, written.accepted))
        yield from ((f"{name} accepted", rules.Accepted(name, values)) for name in _needed(columns, "accepted"))
    if pattern := written.matches:
        yield from ((f"{name} matches {pattern}", rules.Matches(name, pattern)) for name in _needed(columns, "matches"))
    if written.metric:
        _require_numbers(low, high)
        yield f"{written.metric} {_range(low, high)}", rules.Aggregate(written.metric, low, high)
    elif low or high:
        for name in _needed(columns, "min or max"):
            yield f"{name} {_range(low, high)}", rules.Within(name, low, high)
    if written.unique:
        key = _needed(columns, "unique: true") if written.unique is True else _as_tuple(written.unique)
        yield f"{', '.join(key)} unique", rules.Unique(key)
    if written.references:
        targets = _as_tuple(written.references)
        yield f"{', '.join(columns)} references {', '.join(targets)}", _references(columns, targets)
    if written.fresh:
        if len(columns) > 1:
            raise _mistake("Its field fresh takes one column at most.")
        seconds = float(parse_duration(written.fresh, "Its field fresh"))
        yield " ".join([*columns, "fresh", written.fresh]), rules.Fresh(seconds, *columns)
    if written.sql:
        yield written.sql, rules.FailingRows(written.sql)


def _as_tuple(names: tuple[str, ...] | str) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else names


def _needed(columns: tuple[str, ...], test: str) -> tuple[str, ...]:
    if not columns:
        raise _mistake(f"With {test}, it needs a column.")
    return columns


def _require_numbers(low: Bound | None, high: Bound | None) -> None:
    if not (low or high):
        raise _mistake("A metric needs a min, a max, or both.")
    if not all(re.fullmatch(NUMBER, end.value) for end in (low, high) if end):
        raise _mistake("The min and the max of a metric are plain numbers, such as 1000 or 0.5.")
    if low and high and Decimal(low.value) > Decimal(high.value):
        raise _mistake("Its min is above its max.")


def _range(low: Bound | None, high: Bound | None) -> str:
    if low and high:
        return f"from {low.value} to {high.value}"
    return f"at least {low.value}" if low else f"at most {high.value if high else ''}"


def _references(columns: tuple[str, ...], targets: tuple[str, ...]) -> rules.References:
    places = [split_name(target) for target in targets]
    parents = {tuple(place[:-1]) for place in places}
    if len(_needed(columns, "references")) != len(targets) or len(parents) > 1 or () in parents:
        raise _mistake("For each of its columns, references takes a column of one table, such as products.id.")
    parent = ".".join('"' + part.replace('"', '""') + '"' for part in parents.pop())
    return rules.References(columns, parent, tuple(place[-1] for place in places))


def _allowance(text: str) -> Allowance:
    if re.fullmatch("[0-9]{1,18}", text):
        return Allowance(Decimal(text))
    share = re.fullmatch("([0-9]{1,2}([.][0-9]{1,12})?) ?%", text)
    if share is None:
        raise _mistake("Its field allow takes a number of rows, such as 10, or a share below 100%, such as 0.1%.")
    return Allowance(Decimal(share[1]), is_percent=True)
