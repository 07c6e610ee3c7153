"""What BigQuery's catalog declares of one table."""

from dataclasses import replace
from typing import Any

from tieout.model.declarations import Capacity, Declarations, DeclaredColumn, plain_capacity
from tieout.model.schema import Column, Kind, Table


def read_declarations(found: Any, table: Table) -> Declarations:
    """``found`` is the table as the client gives it."""
    fields = {field.name: field for field in found.schema}
    columns = {}
    for column in table.columns:
        field = fields[column.name]
        # An array is never NULL either: BigQuery stores an empty one instead.
        is_nullable = field.mode not in ("REQUIRED", "REPEATED")
        columns[column.name] = DeclaredColumn(_capacity(column, field), is_nullable, field.default_value_expression)
    unchangeable_as = None if found.table_type == "TABLE" else "no ordinary table"
    return Declarations(columns, aspects=("nullable", "primary key", "default"), unchangeable_as=unchangeable_as)


def _capacity(column: Column, field: Any) -> Capacity:
    capacity = plain_capacity(column)
    length = int(field.max_length) if field.max_length else None
    if column.kind == Kind.TEXT:
        return replace(capacity, characters=length)
    if column.kind == Kind.BINARY:
        return replace(capacity, bytes=length)
    return replace(capacity, has_members=column.kind == Kind.JSON and column.type != "JSON")
