"""What Snowflake's catalog declares of one table."""

from dataclasses import replace

from tieout.engines.base import Engine
from tieout.engines.type_names import sizes_of
from tieout.model.declarations import Capacity, Declarations, DeclaredColumn, Numbering, plain_capacity
from tieout.model.schema import Column, Kind, Table
from tieout.sql.text import bind

_DEFAULT_LENGTH = 8_388_608
"""A BINARY that declares no length has this one, and a VARCHAR more. Such a column counts as unbounded."""


def read_declarations(engine: Engine, table: Table) -> Declarations:
    catalog = f"{engine.dialect.quote(table.database or engine.database or '')}.INFORMATION_SCHEMA.COLUMNS"
    wanted = "column_name, character_maximum_length, is_nullable, column_default, is_identity"
    listing = f"SELECT {wanted} FROM {catalog} WHERE table_schema = {bind('schema')} AND table_name = {bind('table')}"
    fields = {name: rest for name, *rest in engine.look_up(listing, {"schema": table.schema, "table": table.name})}
    columns = {}
    for column in table.columns:
        length, is_nullable, default, is_identity = fields[column.name]
        is_numbered = is_identity == "YES" or (default or "").upper().endswith(".NEXTVAL")
        columns[column.name] = DeclaredColumn(
            _capacity(column, int(length) if length and int(length) < _DEFAULT_LENGTH else None),
            is_nullable == "YES",
            default=None if is_numbered else default,
            numbering=Numbering(is_readable=False) if is_numbered else None,
        )
    return Declarations(columns, aspects=("nullable", "primary key", "sequence", "default"))


def _capacity(column: Column, length: int | None) -> Capacity:
    capacity = plain_capacity(column)
    if column.type.startswith("NUMBER"):
        return capacity.with_digits(*sizes_of(column.type))
    if column.kind == Kind.TEXT:
        return replace(capacity, characters=length)
    if column.kind == Kind.BINARY:
        return replace(capacity, bytes=length)
    return replace(capacity, has_members=column.type == "MAP")
