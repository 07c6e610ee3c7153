"""What ClickHouse's catalog declares of one table."""

import re
from dataclasses import replace

from tieout.engines.base import Engine
from tieout.engines.clickhouse.types import column_of
from tieout.engines.type_names import family_of, size_of
from tieout.model.declarations import Capacity, Declarations, DeclaredColumn, plain_capacity
from tieout.model.schema import Column, Kind, Table
from tieout.sql.text import bind

_COLUMNS = f"""
SELECT name, type, default_kind, default_expression, is_in_sorting_key OR is_in_partition_key
FROM system.columns WHERE database = {bind("schema")} AND table = {bind("table")}
"""
_ENGINE = f"SELECT engine FROM system.tables WHERE database = {bind('schema')} AND name = {bind('table')}"
# The other engines of the family merge rows that have one sorting key, and the rest take no UPDATE.
_PLAIN_ENGINES = ("MergeTree", "ReplicatedMergeTree", "SharedMergeTree")
_SPANS = {
    "date": ("1970-01-01 00:00:00", "2149-06-06 00:00:00"),
    "datetime": ("1970-01-01 00:00:00", "2106-02-07 06:28:15"),
}
_NANOSECOND_SPAN = ("1677-09-22 00:00:00", "2262-04-11 23:47:15")
_NANOSECOND_PLACES = 9
_LABEL = re.compile(r"'((?:[^'\\]|\\.)*)' =")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "0": "\0"}


def read_declarations(engine: Engine, table: Table) -> Declarations:
    params = {"schema": table.schema, "table": table.name}
    fields = {name: rest for name, *rest in engine.look_up(_COLUMNS, params)}
    columns = {}
    for column in table.columns:
        declared, default_kind, default, is_in_key = fields[column.name]
        columns[column.name] = DeclaredColumn(
            _capacity(column, declared),
            is_nullable=declared.removeprefix("LowCardinality(").startswith(("Nullable(", "Variant(", "Dynamic")),
            default=default or None,
            is_generated=default_kind in ("MATERIALIZED", "ALIAS"),
            is_fixed=bool(is_in_key),
        )
    ((storage,),) = engine.look_up(_ENGINE, params)
    return Declarations(
        columns,
        aspects=("nullable", "default"),
        unchangeable_as=None if storage in _PLAIN_ENGINES else f"a {storage} table",
        has_transactions=False,
    )


def _capacity(column: Column, declared: str) -> Capacity:
    capacity, family = plain_capacity(column), family_of(column.type)
    if integer := re.fullmatch("(u?)int([0-9]+)", family):
        return capacity.with_bits(int(integer[2]), signed=not integer[1])
    if family == "array":
        element = declared.partition("Array(")[2].removesuffix(")")
        return replace(capacity, element=_capacity(column_of(column.name, element), element))
    if family.startswith("enum"):
        return replace(capacity, labels=tuple(map(_unescaped, _LABEL.findall(declared))))
    if family == "fixedstring":
        return replace(capacity, bytes=size_of(column.type))
    if family == "datetime64" and column.scale == _NANOSECOND_PLACES:
        return replace(capacity, span=_NANOSECOND_SPAN)
    has_members = column.kind == Kind.JSON and family != "json"
    return replace(capacity, span=_SPANS.get(family), is_duration=column.kind == Kind.TIME, has_members=has_members)


def _unescaped(label: str) -> str:
    return re.sub(r"(?s)\\(.)", lambda found: _ESCAPED.get(found[1], found[1]), label)
