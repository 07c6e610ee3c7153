"""What Trino's catalog declares of one table."""

from collections.abc import Collection
from dataclasses import replace

from tieout.engines.trino.types import Nested, time_digits
from tieout.engines.type_names import SIGNED_BITS, family_of, size_of
from tieout.model.declarations import Capacity, Declarations, DeclaredColumn, plain_capacity
from tieout.model.schema import Column, Kind, Table

_INTERVAL_DIGITS = 3
"""An interval counts milliseconds."""


def read_declarations(table: Table, never_null: Collection[str]) -> Declarations:
    columns = {
        column.name: DeclaredColumn(_capacity(column), column.name not in never_null) for column in table.columns
    }
    return Declarations(columns, aspects=("nullable",))


def _capacity(column: Column) -> Capacity:
    capacity, family = plain_capacity(column), family_of(column.type)
    if family in SIGNED_BITS:
        return capacity.with_bits(SIGNED_BITS[family], signed=True)
    if family in ("char", "varchar"):
        return replace(capacity, characters=size_of(column.type), is_padded=family == "char")
    if column.kind in (Kind.TIME, Kind.TIMESTAMP):
        return replace(capacity, places=time_digits(column.type))
    if column.kind == Kind.INTERVAL:
        return replace(capacity, places=_INTERVAL_DIGITS)
    if family == "array" and isinstance(column, Nested):
        return replace(capacity, element=_capacity(column.members[0]))
    return replace(capacity, has_members=family in ("map", "row"))
