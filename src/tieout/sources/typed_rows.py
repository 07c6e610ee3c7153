"""Giving values the types that their columns should have. A value that does not fit is counted, and becomes NULL."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tieout.engines.workspace import Workspace
from tieout.model.schema import Column, Kind
from tieout.sql.relation import Relation

_WIDEST_DECIMAL = 38
_FLOAT32_BITS = 32

TEXT_TYPE = "VARCHAR"
DECIMAL_TYPE = "DECIMAL(27,9)"
"""It is exact, so that a rule can add amounts up, and it leaves room for the product of two."""
_TYPES = {
    **{kind: kind.upper() for kind in (Kind.BOOLEAN, Kind.DATE, Kind.TIME, Kind.TIMESTAMP, Kind.UUID, Kind.JSON)},
    Kind.INTEGER: "BIGINT",
    Kind.FLOAT: "DOUBLE",
}


@dataclass(frozen=True)
class TypedRows:
    relation: Relation
    misfits: Mapping[str, int] = field(default_factory=dict)
    """How many values did not fit, for each column that has any."""
    doubts: Mapping[str, str] = field(default_factory=dict)
    """For each column that was read as text though it looks like more, a sentence that says why."""


def workspace_type(column: Column) -> str:
    """The workspace's type for a column of any engine."""
    if column.kind == Kind.DECIMAL:
        is_bounded = column.precision and column.precision <= _WIDEST_DECIMAL
        if is_bounded and column.scale is not None and 0 <= column.scale <= (column.precision or 0):
            return f"DECIMAL({column.precision},{column.scale})"
        return "DECIMAL(38,0)" if column.scale == 0 else DECIMAL_TYPE
    if column.kind == Kind.FLOAT and column.precision == _FLOAT32_BITS:
        return "FLOAT"
    return _TYPES.get(column.kind, TEXT_TYPE)


def cast(text: str, column: Column) -> str:
    """Text as a value of the workspace's column, or NULL. A plain cast would drop a fraction or a time of day."""
    value = f"TRY_CAST({text} AS {column.type})"
    if column.whole:
        return f"if(regexp_full_match({text}, '-?[0-9]+([.]0*)?'), {value}, NULL)"
    if column.kind == Kind.DATE:
        return f"if(TRY_CAST({text} AS TIMESTAMP) = {value}, {value}, NULL)"
    return value


def count_misfits(rows: Relation, tests: Mapping[str, str], workspace: Workspace) -> dict[str, int]:
    """``tests`` holds, for each column, the condition of a value that does not fit."""
    if not tests:
        return {}
    (counts,) = workspace.engine.look_up(rows.select(f"count(*) FILTER ({test})" for test in tests.values()))
    return {name: count for name, count in zip(tests, counts, strict=True) if count}


def converted(rows: Relation, wanted: Mapping[str, Column], workspace: Workspace) -> TypedRows:
    """Rows that have types of their own, with those of the ``wanted`` columns instead."""
    dialect, values, tests = workspace.engine.dialect, [], {}
    for column in workspace.engine.describe(rows):
        value = name = dialect.quote(column.name)
        target = wanted.get(column.name, column)
        if target.type != column.type and column.has_text:
            value = cast(dialect.text(name, column), target)
            tests[column.name] = f"{name} IS NOT NULL AND {value} IS NULL"
        values.append(f"{value} AS {name}")
    return TypedRows(Relation(f"({rows.select(values)})"), count_misfits(rows, tests, workspace))
