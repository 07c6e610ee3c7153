"""Suggestions as the ``tables:`` section of a config."""

from collections.abc import Sequence

from tieout.gate import rules
from tieout.gate.state.clock import DAY
from tieout.gate.suggest.keys import name_part
from tieout.gate.suggest.result import SuggestedTable
from tieout.gate.suggest.yaml_text import comment, indented, listed, scalar


def as_config(tables: Sequence[SuggestedTable]) -> str:
    lines = [line for table in tables for line in _table(table)]
    return "\n".join(["# These rules hold now. Keep those that should always hold.", "tables:", *indented(lines), ""])


def _table(table: SuggestedTable) -> list[str]:
    if not table.suggestions:
        return [comment(" ".join([f"{table.label}: No rule is suggested.", *table.notes]))]
    lines = [f"filter: {scalar(table.filter)}"] if table.filter else []
    entries = [f"- {{{_fields(one.test)}}}  {comment(one.evidence)}" for one in table.suggestions]
    lines += ["rules:", *indented([*entries, *map(comment, table.notes)])]
    return [f"{scalar(rules.without_wildcards(table.label))}:", *indented(lines)]


def _fields(test: rules.Test) -> str:
    match test:
        case rules.NotNull(column):
            return f"column: {_names(column)}, not_null: true"
        case rules.Within(column, rules.Bound(least), None):
            return f"column: {_names(column)}, min: {least}"
        case rules.Matches(column, pattern):
            return f"column: {_names(column)}, matches: {scalar(pattern)}"
        case rules.Accepted(column, values):
            return f"column: {_names(column)}, accepted: {listed(values)}"
        case rules.Unique(columns):
            return f"unique: {listed(columns)}"
        case rules.References(columns, parent, parent_columns):
            targets = [f"{parent}.{name_part(name)}" for name in parent_columns]
            return f"column: {_names(*columns)}, references: {_names(*targets)}"
        case rules.Check(expression):
            return f"check: {scalar(expression)}"
        case rules.Fresh(seconds, str(column)):
            return f"column: {_names(column)}, fresh: {seconds / DAY:.0f}d"
    raise AssertionError(f"No {type(test).__name__} is ever suggested for a config.")


def _names(*names: str) -> str:
    """A name that is all blanks would count as an empty field, unless it is in a list."""
    return scalar(names[0]) if len(names) == 1 and names[0].strip() else listed(names)
