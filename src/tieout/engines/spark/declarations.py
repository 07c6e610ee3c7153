"""What Spark's catalog declares of one table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tieout.engines.spark.types import column_of
from tieout.engines.type_names import SIGNED_BITS, family_of, size_of
from tieout.model.declarations import Capacity, Declarations, DeclaredColumn, plain_capacity
from tieout.model.schema import Column, Table


def read_declarations(fields: Sequence[Any], table: Table) -> Declarations:
    """``fields`` is the schema of the table's rows, as the client gives it."""
    by_name = {field.name: field for field in fields}
    columns = {}
    for column in table.columns:
        field = by_name[column.name]
        columns[column.name] = DeclaredColumn(_capacity(column, field.dataType), field.nullable)
    return Declarations(columns, aspects=("nullable",))


def _capacity(column: Column, data_type: Any) -> Capacity:
    capacity, family = plain_capacity(column), family_of(column.type)
    if family in SIGNED_BITS:
        return capacity.with_bits(SIGNED_BITS[family], signed=True)
    if family in ("char", "varchar"):
        return replace(capacity, characters=size_of(column.type), is_padded=family == "char")
    if family == "array":
        element = data_type.elementType
        return replace(capacity, element=_capacity(column_of(column.name, element.simpleString(), element), element))
    return replace(capacity, has_members=family in ("map", "struct"))
