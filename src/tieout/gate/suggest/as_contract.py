"""Suggestions as a document of the Open Data Contract Standard 3.1."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from tieout.gate import rules
from tieout.gate.state.clock import DAY
from tieout.gate.suggest.result import SuggestedTable
from tieout.gate.suggest.yaml_text import comment, indented, listed, scalar
from tieout.model.names import split_name

_HEAD = ("apiVersion: v3.1.0", "kind: DataContract", "id: suggested", "version: 0.1.0", "status: draft")
# The standard's schema lets a reference hold only such names. Any other is reached through ids.
_PLAIN_NAME = re.compile("[A-Za-z_][A-Za-z0-9_]*")

Sections = defaultdict[str, list[str]]
"""The lines under each field of a table or a property. Those under no field are its own."""
Ids = Mapping[tuple[tuple[str, ...], str], tuple[str, str]]
"""For the parts of a table's name and one of its columns: the ids of both."""


def as_contract(tables: Sequence[SuggestedTable]) -> str:
    described = [table for table in tables if table.suggestions]
    ids = _ids(described)
    lines = [*_HEAD, *(comment(f"{one.label}: {' '.join(one.notes)}") for one in tables if not one.suggestions)]
    lines += ["schema:" if described else "schema: []"]
    lines += indented(line for table in described for line in _table(table, ids))
    if levels := [line for table in described for line in _service_levels(table)]:
        lines += ["slaProperties:", *indented(levels)]
    return "\n".join([*lines, ""])


def _ids(tables: Sequence[SuggestedTable]) -> Ids:
    """Ids are given only if some reference needs them."""
    tests = [(table, one.test) for table in tables for one in table.suggestions]
    links = [(table, test) for table, test in tests if isinstance(test, rules.References)]
    names = [name for table, link in links for name in (table.label, link.parent, *link.columns, *link.parent_columns)]
    if all(map(_PLAIN_NAME.fullmatch, names)):
        return {}
    table_ids = {table.label: f"table_{number}" for number, table in enumerate(tables, 1)}
    columns = [(table.label, test.column) for table, test in tests if isinstance(test, rules.HasColumn)]
    return {
        (_parts(label), column): (table_ids[label], f"column_{number}")
        for number, (label, column) in enumerate(columns, 1)
    }


def _parts(table: str) -> tuple[str, ...]:
    return tuple(split_name(table))


def _table(table: SuggestedTable, ids: Ids) -> list[str]:
    own: Sections = defaultdict(list)
    columns: dict[str, Sections] = defaultdict(lambda: defaultdict(list))
    types = {one.test.column: one.test.types for one in table.suggestions if isinstance(one.test, rules.HasColumn)}
    own[""] += map(comment, table.notes)
    for name in types:
        if ids:
            table_id, column_id = ids[_parts(table.label), name]
            own[""] += [] if columns else [f"id: {table_id}"]
            columns[name][""].append(f"id: {column_id}")
        columns[name][""] += [f"logicalType: {type}" for type in types[name]]

    for test, evidence in table.suggestions:
        why = f"  {comment(evidence)}"
        match test:
            case rules.NotNull(name):
                columns[name][""].append(f"required: true{why}")
            case rules.Unique((name,)):
                columns[name][""].append(f"unique: true{why}")
            case rules.Unique(key):
                entry = f"metric: duplicateValues, arguments: {{properties: {listed(key)}}}"
                own["quality"].append(f"- {{{entry}, mustBe: 0}}{why}")
            # The standard's schema allows options only beside a logical type.
            case rules.Within(name, rules.Bound(least), None) if types[name]:
                columns[name]["logicalTypeOptions"].append(f"minimum: {least}{why}")
            case rules.Matches(name, pattern) if types[name]:
                columns[name]["logicalTypeOptions"].append(f"pattern: {scalar(f'^{pattern}$')}{why}")
            case rules.Accepted(name, values):
                entry = f"metric: invalidValues, arguments: {{validValues: {listed(values)}}}"
                columns[name]["quality"].append(f"- {{{entry}, mustBe: 0}}{why}")
            # A brace in a column's name could be taken for a placeholder.
            case rules.Check(expression) if "{" not in expression:
                query = _failing_count(expression, table.filter)
                own["quality"].append(f"- {{type: sql, query: {scalar(query)}, mustBe: 0}}{why}")
            case rules.References():
                if entry := _relationship(table.label, test, ids):
                    own["relationships"].append(f"- {{{entry}}}{why}")
                else:
                    own[""].append(comment(f"Its reference to {test.parent} needs that table in the contract too."))
    properties = [line for name in types for line in _entry(name, columns[name])]
    return _entry(table.label, {"": own.pop(""), "properties": properties, **own})


def _entry(name: str, sections: Mapping[str, list[str]]) -> list[str]:
    lines = list(sections[""])
    for field, inner in sections.items():
        lines += [f"{field}:", *indented(inner)] if field else []
    return [f"- name: {scalar(name)}", *indented(lines)]


def _failing_count(expression: str, filter: str | None) -> str:
    """The config's filter narrows no query, so it is written out. It may end in a comment, hence the line end."""
    narrowed = f" AND ({filter}\n)" if filter else ""
    return f"SELECT COUNT(*) FROM {{object}} WHERE NOT ({expression}){narrowed}"


def _relationship(table: str, test: rules.References, ids: Ids) -> str:
    """It is empty if the standard has no way to name one of the columns."""
    starts = [_reference(table, column, ids) for column in test.columns]
    targets = [_reference(test.parent, column, ids) for column in test.parent_columns]
    return f"from: {listed(starts)}, to: {listed(targets)}" if all(starts) and all(targets) else ""


def _reference(table: str, column: str, ids: Ids) -> str:
    if _PLAIN_NAME.fullmatch(table) and _PLAIN_NAME.fullmatch(column):
        return f"{table}.{column}"
    found = ids.get((_parts(table), column))
    return f"schema/{found[0]}/properties/{found[1]}" if found else ""


def _service_levels(table: SuggestedTable) -> Iterator[str]:
    for test, evidence in table.suggestions:
        if isinstance(test, rules.Fresh):
            element = scalar(f"{table.label}.{test.column}")
            level = f"property: latency, value: {test.seconds / DAY:.0f}, unit: d, element: {element}"
            yield f"- {{{level}}}  {comment(evidence)}"
