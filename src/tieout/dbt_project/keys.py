"""The keys that a dbt project states for a model: by constraints, by uniqueness tests and by ``unique_key``."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tieout.dbt_project.artifacts import QUOTES

Node = Mapping[str, Any]

# The most trusted comes first. An incremental model's unique_key often names a partition, and so repeats.
_BASES = ("primary_key constraint", "uniqueness test", "unique constraint", "unique_key", "partial uniqueness test")
_IDENTIFIER = re.compile(r"(^|_)(id|key|pk|sk|uuid)$", re.IGNORECASE)


@dataclass(frozen=True)
class StatedKey:
    columns: tuple[str, ...]
    """As the project wrote them. One may be an expression, which no table has as a column."""
    basis: str


def is_an_identifier(column: str) -> bool:
    return bool(_IDENTIFIER.search(column))


def stated_keys(node: Node, tests: Sequence[Node]) -> list[StatedKey]:
    """The best comes first. Among equals, that is one which is never NULL, and then one named as an identifier."""
    never_null = {column for test in tests if _name(test) == "not_null" for column in _tested_columns(test)}

    def rank(key: StatedKey) -> tuple[object, ...]:
        may_be_null = not never_null.issuperset(key.columns)
        return _BASES.index(key.basis), may_be_null, not any(map(is_an_identifier, key.columns)), key.columns

    found = [*_constraints(node), *_uniqueness_tests(tests)]
    found.append(StatedKey(_columns((node.get("config") or {}).get("unique_key")), "unique_key"))
    return sorted((key for key in found if key.columns), key=rank)


def _constraints(node: Node) -> Iterator[StatedKey]:
    stated = [(constraint, constraint.get("columns")) for constraint in node.get("constraints") or ()]
    for name, column in (node.get("columns") or {}).items():
        stated += [(constraint, [name]) for constraint in column.get("constraints") or ()]
    for constraint, columns in stated:
        if constraint.get("type") in ("primary_key", "unique"):
            yield StatedKey(_columns(columns), f"{constraint['type']} constraint")


def _uniqueness_tests(tests: Sequence[Node]) -> Iterator[StatedKey]:
    for test in tests:
        if _name(test) in ("unique", "unique_combination_of_columns", "expect_compound_columns_to_be_unique"):
            config = test.get("config") or {}
            is_partial = config.get("where") or str(config.get("severity")).lower() == "warn"
            yield StatedKey(_tested_columns(test), "partial uniqueness test" if is_partial else "uniqueness test")


def _name(test: Node) -> str | None:
    return (test.get("test_metadata") or {}).get("name")


def _tested_columns(test: Node) -> tuple[str, ...]:
    arguments = test["test_metadata"].get("kwargs") or {}
    arguments = {**arguments, **(arguments.get("arguments") or {})}
    several = arguments.get("combination_of_columns") or arguments.get("column_list")
    return _columns(several or arguments.get("column_name") or test.get("column_name"))


def _columns(stated: object) -> tuple[str, ...]:
    """Some adapters take several columns as one text, with commas."""
    names = stated.split(",") if isinstance(stated, str) else stated if isinstance(stated, list) else []
    return tuple(str(name).strip().strip(QUOTES) for name in names)
