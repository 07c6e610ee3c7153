"""What DuckDB's catalog declares of one table."""

import re
from dataclasses import replace
from typing import cast

from duckdb.sqltypes import DuckDBPyType

from tieout.engines.base import Engine, Row
from tieout.engines.duckdb.nested import parse_type
from tieout.engines.duckdb.types import column_of
from tieout.engines.type_names import SIGNED_BITS, family_of
from tieout.model.declarations import Capacity, Declarations, DeclaredColumn, Index, Numbering, plain_capacity
from tieout.model.schema import Column, Kind, Table
from tieout.sql.text import bind

_NANOSECOND_SPAN = ("1677-09-22 00:00:00", "2262-04-11 23:47:15")
_NEXT_VALUE = re.compile(r"nextval\('((?:[^']|'')+)'")
_LABEL = re.compile(r"'((?:[^']|'')*)'")
_NAME_PART = re.compile(r'"((?:[^"]|"")+)"|([^."]+)')


def read_declarations(engine: Engine, table: Table) -> Declarations:
    place = {"database": table.database or engine.database, "schema": table.schema, "table": table.name}

    def listed(fields: str, function: str) -> list[Row]:
        where = " AND ".join(f"{part}_name = {bind(part)}" for part in place)
        return engine.look_up(f"SELECT {fields} FROM {function}() WHERE {where}", place)

    if table.is_view:
        return Declarations({column.name: DeclaredColumn(capacity_of(column)) for column in table.columns})
    wanted = "column_name, data_type, is_nullable, column_default, is_generated, generation_expression"
    fields = {name: rest for name, *rest in listed(wanted, "duckdb_columns")}
    columns = {}
    for column in table.columns:
        declared, is_nullable, default, is_generated, expression = fields[column.name]
        numbering = _numbering(engine, table, default or "")
        columns[column.name] = DeclaredColumn(
            capacity_of(column, declared),
            is_nullable,
            default=None if numbering else default or expression,
            numbering=numbering,
            is_generated=is_generated,
        )
    # A column's name is quoted only where it must be.
    names = {text: name for name in columns for text in (name, engine.dialect.quote(name))}
    found = listed("TRY_CAST(expressions AS VARCHAR[]), is_unique", "duckdb_indexes")
    indexes = (Index(tuple(map(names.get, parts or [""])), is_unique) for parts, is_unique in found)
    return Declarations(columns, tuple(index for index in indexes if not (index.is_unique and all(index.columns))))


def _numbering(engine: Engine, table: Table, default: str) -> Numbering | None:
    call = _NEXT_VALUE.match(default)
    if call is None:
        return None
    *place, name = (plain or quoted.replace('""', '"') for quoted, plain in _NAME_PART.findall(call[1]))
    listing = (
        "SELECT lower(schema_name), start_value, last_value, increment_by FROM duckdb_sequences()"
        f" WHERE database_name = {bind('database')} AND lower(sequence_name) = lower({bind('name')})"
    )
    params = {"database": table.database or engine.database, "name": name.replace("''", "'")}
    by_schema = {schema: rest for schema, *rest in engine.look_up(listing, params)}
    for schema in (*place[-1:], table.schema, "main"):
        if schema.lower() in by_schema:
            start, last, step = by_schema[schema.lower()]
            following = start if last is None else last + step
            return Numbering((following, following), descends=step < 0)
    return Numbering(is_readable=False)


def capacity_of(column: Column, declared: str = "") -> Capacity:
    """``declared`` is the type with an enum's labels, which the column leaves out."""
    capacity, family = plain_capacity(column), family_of(column.type)
    if column.kind == Kind.JSON and column.type not in ("JSON", "VARIANT"):
        nested = parse_type(column.type)
        if nested.id not in ("list", "array"):
            return replace(capacity, has_members=True)
        element = cast("DuckDBPyType", nested.children[0][1])
        return replace(capacity, element=capacity_of(column_of(column.name, str(element))))
    if bits := SIGNED_BITS.get(family.removeprefix("u")):
        return capacity.with_bits(bits, signed=not family.startswith("u"))
    if family == "enum" and declared:
        return replace(capacity, labels=tuple(label.replace("''", "'") for label in _LABEL.findall(declared)))
    return replace(capacity, span=_NANOSECOND_SPAN) if family in ("timestamp_ns", "timestamptz_ns") else capacity
