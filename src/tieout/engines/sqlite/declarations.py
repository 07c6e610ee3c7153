"""What SQLite's catalog declares of one table."""

from collections import defaultdict
from dataclasses import replace

from tieout.engines.base import Engine
from tieout.engines.type_names import SIGNED_BITS, family_of, size_of, sizes_of
from tieout.model.declarations import Capacity, Declarations, DeclaredColumn, Index, Numbering, plain_capacity
from tieout.model.schema import Column, Kind, Table
from tieout.sql.text import bind

_TABLE = bind("table")
# The field hidden is 2 or 3 for a generated column.
_COLUMNS = f"SELECT name, `notnull`, dflt_value, hidden > 1, pk FROM pragma_table_xinfo({_TABLE})"
_INDEXES = f"""
SELECT list.name, list.`unique`, list.partial, list.origin, info.name
FROM pragma_index_list({_TABLE}) AS list, pragma_index_info(list.name) AS info ORDER BY list.name, info.seqno
"""
_TRIGGERS = f"SELECT 1 FROM sqlite_master WHERE type = 'trigger' AND tbl_name = {_TABLE} COLLATE NOCASE"


def read_declarations(engine: Engine, table: Table) -> Declarations:
    params = {"table": table.name}
    parts = defaultdict(list)
    for index, is_unique, is_partial, origin, name in engine.look_up(_INDEXES, params):
        parts[index, bool(is_unique), bool(is_partial), origin].append(name)
    # A primary key with no index of its own is the row's number, which is never NULL and counts on from the largest.
    key_is_row_number = all(origin != "pk" for *_, origin in parts)
    fields = {name: rest for name, *rest in engine.look_up(_COLUMNS, params)}
    columns = {}
    for column in table.columns:
        is_required, default, is_generated, place_in_key = fields[column.name]
        is_row_number = bool(place_in_key) and key_is_row_number
        columns[column.name] = DeclaredColumn(
            replace(_as_declared(column), is_enforced=False),
            is_nullable=not (is_required or is_row_number),
            default=default,
            numbering=Numbering() if is_row_number else None,
            is_generated=bool(is_generated),
        )
    indexes = (Index(tuple(names), is_unique, is_partial) for (_, is_unique, is_partial, _), names in parts.items())
    others = tuple(index for index in indexes if index.is_partial or not (index.is_unique and all(index.columns)))
    return Declarations(columns, others, has_triggers=bool(engine.look_up(_TRIGGERS, params)))


def _as_declared(column: Column) -> Capacity:
    capacity, family, sizes = plain_capacity(column), family_of(column.type), sizes_of(column.type)
    # INTEGER is SQLite's own name for its 64 bits. Any other name was chosen for its size.
    if column.kind == Kind.INTEGER and family != "integer" and family in SIGNED_BITS:
        return capacity.with_bits(SIGNED_BITS[family], signed="unsigned" not in column.type.lower())
    if column.kind == Kind.DECIMAL and sizes:
        return capacity.with_digits(*[*sizes, 0][:2])
    if column.kind == Kind.TEXT:
        return replace(capacity, characters=size_of(column.type), is_padded=family == "char")
    return capacity
