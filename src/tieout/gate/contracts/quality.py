"""A contract's quality entries: what each measures, and the limits that its operators set."""

import re
from collections.abc import Iterator
from decimal import Decimal
from difflib import get_close_matches

from tieout.gate import rules
from tieout.gate.contracts.part import Part
from tieout.gate.rules import NUMBER, Bound, Limit, Rule
from tieout.model.findings import Severity
from tieout.model.names import shown

_OPERATORS = {
    "mustBe": "exactly",
    "mustNotBe": "other than",
    "mustBeGreaterThan": "more than",
    "mustBeGreaterOrEqualTo": "at least",
    "mustBeLessThan": "less than",
    "mustBeLessOrEqualTo": "at most",
    "mustBeBetween": "strictly between",
    "mustNotBeBetween": "not strictly between",
}
_FIELDS = (
    *("id", "name", "description", "type", "metric", "rule", "arguments", "validValues", "query", "unit", "severity"),
    *("engine", "implementation", "dimension", "method", "businessImpact", "schedule", "scheduler", "tags"),
    *("authoritativeDefinitions", "customProperties", *_OPERATORS),
)
_TYPES = ("library", "sql", "text", "custom")
# These are the library's metrics, each with the arguments that it takes.
_METRICS = {
    "nullValues": (),
    "missingValues": ("missingValues",),
    "invalidValues": ("validValues", "pattern"),
    "duplicateValues": ("properties",),
    "rowCount": (),
}
# Version 3.0 has these names under ``rule``, and allows any other.
_OLDER_NAMES = {"nullCheck": "nullValues", "duplicateCount": "duplicateValues", "validValues": "invalidValues"}
# A name that is this much like a known one is taken for a misspelling.
_LIKENESS_OF_A_TYPO = 0.85
# The standard leaves severities open. Any other word fails the run.
_SEVERITIES: dict[str, Severity] = {"info": "INFO", "warning": "WARNING", "warn": "WARNING"}
_TRUTHS = {"true": "1", "false": "0"}
_NONE_AT_ALL = Limit(Bound("0"), Bound("0"), "exactly 0")


def quality_rules(table: Part, column: Part | None) -> Iterator[Rule]:
    """The entries of a property, or those of the table itself if ``column`` is None."""
    for entry in (column or table).parts("quality"):
        entry.require_known(_FIELDS)
        yield from _entry_rules(entry, table, column.physical_name if column else None)


def _entry_rules(entry: Part, table: Part, column: str | None) -> Iterator[Rule]:
    type, own_name = _type_of(entry), entry.text("name") or entry.text("id")
    title = f"The quality entry {shown(own_name)}" if own_name else "A quality entry"
    if type in ("text", "custom"):
        yield entry.unchecked(title, column, f"Entries of the type {type} are not tested.")
        return
    metric = "query" if type == "sql" else _metric_of(entry)
    if metric is None:
        yield entry.unchecked(
            title, column, f"Its rule {shown(entry.needed('rule'))} is not in the standard's library."
        )
        return

    if metric == "duplicateValues" and column is None and entry.has("rule") and not entry.has("arguments"):
        yield entry.unchecked(title, None, "It does not say which columns make a duplicate.")
        return

    test = rules.QueryValue(entry.needed("query"), column) if type == "sql" else _test(entry, metric, table, column)
    counts_rows = not isinstance(test, rules.QueryValue | rules.RowCount)
    is_percent = type == "library" and _is_percent(entry, counts_rows)
    limits = [_limit(entry, operator, is_percent) for operator in _OPERATORS if entry.has(operator)]
    if not limits and not (counts_rows and entry.has("rule")):
        raise entry.mistake("A quality entry needs an operator, such as mustBe: 0.")
    subject = ", ".join(test.columns) if isinstance(test, rules.Unique) else column
    for limit in limits or [_NONE_AT_ALL]:
        made_name = " ".join(filter(None, (subject, metric, limit.words)))
        yield Rule(
            name=f"{own_name}: {limit.words}" if own_name and len(limits) > 1 else own_name or made_name,
            test=test,
            limit=limit,
            place=entry.place(),
            severity=_SEVERITIES.get((entry.text("severity") or "").lower(), "CRITICAL"),
        )


def _type_of(entry: Part) -> str:
    if type := entry.text("type"):
        if type not in _TYPES:
            raise entry.unknown("type", type, _TYPES, "type")
        return type
    if entry.has("query"):
        return "sql"
    is_measured = any(map(entry.has, ("metric", "rule", "arguments", *_OPERATORS)))
    return "library" if is_measured else "text"


def _metric_of(entry: Part) -> str | None:
    """None stands for a rule of version 3.0 that some other tool defines."""
    if entry.has("metric") or not entry.has("rule"):
        metric = entry.needed("metric")
        if metric not in _METRICS:
            raise entry.unknown("metric", metric, _METRICS, "metric")
        return metric
    name, known = entry.needed("rule"), [*_METRICS, *_OLDER_NAMES]
    if name in known:
        return _OLDER_NAMES.get(name, name)
    if get_close_matches(name, known, cutoff=_LIKENESS_OF_A_TYPO):
        raise entry.unknown("rule", name, known, "rule")
    return None


def _test(entry: Part, metric: str, table: Part, column: str | None) -> rules.Test:
    arguments = entry.part("arguments")
    if arguments.fields and not _METRICS[metric]:
        raise entry.mistake(f"The metric {metric} takes no arguments.", "arguments")
    arguments.require_known(_METRICS[metric])
    if metric == "rowCount":
        return rules.RowCount()
    if metric == "duplicateValues" and (column is None or arguments.has("properties")):
        return rules.Unique(tuple(map(table.column_called, arguments.texts("properties"))))
    if column is None:
        raise entry.mistake(f"The metric {metric} belongs under a property.")
    if metric == "duplicateValues":
        return rules.Unique((column,))
    if metric == "nullValues":
        return rules.NotNull(column)
    if metric == "missingValues":
        return rules.NotMissing(column, arguments.texts("missingValues") if arguments.fields else ("",))
    return _validity(entry, arguments, column)


def _validity(entry: Part, arguments: Part, column: str) -> rules.Test:
    # Version 3.0 has the list in the entry itself.
    holder = arguments if arguments.has("validValues") else entry
    pattern = arguments.needed("pattern") if arguments.has("pattern") else None
    if holder.has("validValues"):
        values = holder.texts("validValues")
        return rules.Valid(column, values, pattern) if pattern else rules.Accepted(column, values)
    if pattern is None:
        raise entry.mistake("The metric invalidValues needs validValues or a pattern among its arguments.")
    return rules.Matches(column, pattern, is_search=True)


def _is_percent(entry: Part, counts_rows: bool) -> bool:
    unit, units = entry.text("unit") or "rows", ("rows", "percent") if counts_rows else ("rows",)
    if unit not in units:
        raise entry.unknown("unit", unit, units, "unit")
    return unit == "percent"


def _limit(entry: Part, operator: str, is_percent: bool) -> Limit:
    is_range = operator.endswith("Between")
    numbers = [_TRUTHS.get(text.lower(), text) for text in entry.texts(operator)]
    if len(numbers) != (2 if is_range else 1) or not all(re.fullmatch(NUMBER, number) for number in numbers):
        raise entry.mistake(f"The field {operator} takes {'two numbers' if is_range else 'a number'}.", operator)
    if is_range and Decimal(numbers[0]) >= Decimal(numbers[1]):
        raise entry.mistake(f"The field {operator} takes the lower number first.", operator)
    # The standard defines mustBeBetween as mustBeGreaterThan together with mustBeLessThan.
    is_inclusive = not operator.endswith(("Than", "Between"))
    return Limit(
        low=None if "Less" in operator else Bound(numbers[0], is_inclusive),
        high=None if "Greater" in operator else Bound(numbers[-1], is_inclusive),
        words=f"{_OPERATORS[operator]} {' and '.join(numbers)}{'%' if is_percent else ''}",
        is_outside="Not" in operator,
        is_percent=is_percent,
    )
