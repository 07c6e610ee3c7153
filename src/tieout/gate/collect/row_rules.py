"""Counting the rows that fail the rules on single rows. However many rules there are, that takes one scan."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tieout.gate import rules
from tieout.gate.collect.reader import TableReader
from tieout.gate.collect.rule_sql import RowCondition, row_condition
from tieout.gate.rules import Rule
from tieout.gate.state.rule_counts import RuleCount
from tieout.model.errors import TieoutError
from tieout.sql.relation import Relation
from tieout.sql.text import Params

_ALL = "(all)"

Conditions = Mapping[Rule, RowCondition]


def row_conditions(reader: TableReader, stated: Sequence[Rule]) -> dict[Rule, RowCondition]:
    """A rule that cannot be put into SQL is left out. It gives its error when it is tried alone."""
    conditions = {}
    for number, rule in enumerate(stated):
        if isinstance(rule.test, rules.RowTest):
            with suppress(TieoutError):
                conditions[rule] = row_condition(reader, rule, rule.test, number)
    return conditions


def with_riders(reader: TableReader, conditions: Conditions) -> TableReader:
    """A reader whose scan of the table also counts for those rules that can ride in it."""
    return reader.with_riders(*_counts(reader, {rule: one for rule, one in conditions.items() if one.can_ride}))


def _counts(reader: TableReader, conditions: Conditions) -> tuple[dict[Hashable, str], Params]:
    counts: dict[Hashable, str] = {}
    for rule, condition in conditions.items():
        counts["rows met", condition.is_met or _ALL] = (
            reader.dialect.count_if(condition.is_met) if condition.is_met else "COUNT(*)"
        )
        counts["failing", rule] = reader.dialect.count_if(condition.is_failing)
    params = {name: value for condition in conditions.values() for name, value in condition.params.items()}
    return counts, params


def read_counts(conditions: Conditions, found: Mapping[Hashable, Any]) -> dict[Rule, RuleCount]:
    """The counts of those rules that ``found`` has."""
    return {
        rule: RuleCount(
            rows=int(found["rows met", condition.is_met or _ALL] or 0),
            failing=int(found["failing", rule] or 0),
            column=condition.column,
        )
        for rule, condition in conditions.items()
        if ("failing", rule) in found
    }


def count_rows(reader: TableReader, rows: Relation, conditions: Conditions) -> dict[Rule, RuleCount]:
    counts, params = _counts(reader, conditions)
    found = reader.engine.scan(replace(rows, params={**rows.params, **params}), list(counts.values()))
    return read_counts(conditions, dict(zip(counts, found, strict=True)))
