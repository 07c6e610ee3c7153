"""DuckDB's arrays, structs, maps and unions as JSON that loses nothing."""

import json
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import cast

import duckdb
from duckdb.sqltypes import DuckDBPyType

# A quoted name is matched first, so that the word is left alone inside one.
_ENUM = re.compile(r'("(?:[^"]|"")*")|\bENUM\b(?=[,)\[])')

LeafSpelling = Callable[[str, str], str | None]
"""Gives the JSON for a value and the name of its plain type, or None if ``to_json`` writes that type well."""


@lru_cache(maxsize=1000)
def parse_type(type_name: str) -> DuckDBPyType:
    """The type of this name. An enum, whose labels the name leaves out, is taken for text."""
    # The shared default connection may be in use by the program that calls tieout.
    with duckdb.connect(config={"threads": 1}) as parser:
        return parser.sqltype(_ENUM.sub(lambda found: found[1] or "VARCHAR", type_name))


def children_of(nested: DuckDBPyType) -> list[tuple[str, DuckDBPyType]]:
    if nested.id not in ("list", "array", "struct", "tuple", "map", "union"):
        return []
    children = cast("list[tuple[str, DuckDBPyType]]", nested.children)
    # An array also lists its size, and a union its tag.
    return {"array": children[:1], "union": children[1:]}.get(nested.id, children)


def leaves(nested: DuckDBPyType) -> Iterator[DuckDBPyType]:
    """The plain types inside a type, at any depth."""
    for _, child in children_of(nested):
        yield from leaves(child) if children_of(child) else [child]


def json_text(value: str, nested: DuckDBPyType, spell_leaf: LeafSpelling, depth: int = 0) -> str:
    """The value as JSON text, and NULL for NULL."""
    children = children_of(nested)
    if not children:
        return spell_leaf(value, str(nested)) or _own_json(value)
    if all(spell_leaf(value, str(leaf)) is None for leaf in leaves(nested)):
        return _own_json(value)

    def inner(part: str, part_type: DuckDBPyType) -> str:
        return f"coalesce({json_text(part, part_type, spell_leaf, depth + 1)}, 'null')"

    item = f"tie_item_{depth}"
    if nested.id in ("list", "array"):
        text = _joined("[]", value, item, inner(item, children[0][1]))
    elif nested.id == "map":
        key = inner(f"{item}.key", children[0][1])
        # The name of a member must be a string.
        name = f"if(starts_with({key}, '\"'), {key}, CAST(to_json({key}) AS VARCHAR))"
        text = _joined(
            "{}", f"map_entries({value})", item, f"{name} || ':' || {inner(f'{item}.value', children[1][1])}"
        )
    elif nested.id == "union":
        cases = [
            f"WHEN {_literal(name)} THEN {_member(name, inner(f'union_extract({value}, {_literal(name)})', child))}"
            for name, child in children
        ]
        text = f"'{{' || CASE CAST(union_tag({value}) AS VARCHAR) {' '.join(cases)} END || '}}'"
    else:
        parts = [inner(f"struct_extract_at({value}, {at})", child) for at, (_, child) in enumerate(children, start=1)]
        if nested.id == "tuple":
            text = f"'[' || concat_ws(',', {', '.join(parts)}) || ']'"
        else:
            members = [_member(name, part) for (name, _), part in zip(children, parts, strict=True)]
            text = f"'{{' || concat_ws(',', {', '.join(members)}) || '}}'"
    return f"CASE WHEN {value} IS NOT NULL THEN {text} END"


def _own_json(value: str) -> str:
    return f"CASE WHEN {value} IS NOT NULL THEN CAST(to_json({value}) AS VARCHAR) END"


def _joined(brackets: str, items: str, item: str, text: str) -> str:
    texts = f"list_transform({items}, lambda {item}: {text})"
    return f"'{brackets[0]}' || array_to_string({texts}, ',') || '{brackets[1]}'"


def _member(name: str, text: str) -> str:
    return f"{_literal(json.dumps(name) + ':')} || {text}"


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
