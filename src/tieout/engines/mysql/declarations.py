"""What the catalog of MySQL or MariaDB declares of one table."""

import re
from collections import defaultdict
from dataclasses import replace
from decimal import Decimal

from tieout.engines.base import Engine, Row
from tieout.engines.type_names import SIGNED_BITS, family_of, sizes_of
from tieout.model.declarations import (
    Capacity,
    Declarations,
    DeclaredColumn,
    Index,
    Numbering,
    Repertoire,
    plain_capacity,
)
from tieout.model.errors import TieoutError
from tieout.model.schema import Column, Kind, Table
from tieout.sql.text import bind

_REPERTOIRES: dict[str | None, Repertoire] = {
    "ascii": Repertoire.ASCII,
    "latin1": Repertoire.LATIN_1,
    **dict.fromkeys(("utf8", "utf8mb3", "ucs2"), Repertoire.BASIC_PLANE),
    **dict.fromkeys(("utf8mb4", "utf16", "utf16le", "utf32", "gb18030", None), Repertoire.UNICODE),
}
_TIMESTAMP_SPAN = ("1970-01-01 00:00:01", "2038-01-19 03:14:07")
_FIRST_YEAR, _LAST_YEAR = Decimal(1901), Decimal(2155)
_LABEL = re.compile(r"'((?:[^'\\]|''|\\.)*)'", re.DOTALL)
_ESCAPED = {"''": "'", "\\n": "\n", "\\r": "\r", "\\0": "\0"}
_NEXT_VALUE = re.compile(r"nextval\((`(?:[^`]|``)+`\.`(?:[^`]|``)+`)\)")
_COLUMN_FIELDS = (
    "column_name, column_type, character_maximum_length, character_set_name, is_nullable = 'YES', column_default, extra"
)


def read_declarations(engine: Engine, table: Table, *, is_mariadb: bool) -> Declarations:
    def listed(fields: str, view: str, owner: str = "table", name: str = "table_name", order: str = "1") -> list[Row]:
        where = f"{owner}_schema = {bind('schema')} AND {name} = {bind('table')}"
        sql = f"SELECT {name}, {fields} FROM information_schema.{view} WHERE {where} ORDER BY {order}"
        found = engine.look_up(sql, {"schema": table.schema, "table": table.name})
        # The catalog's own comparison may ignore case.
        return [row[1:] for row in found if row[0] == table.name]

    fields = {name: rest for name, *rest in listed(_COLUMN_FIELDS, "columns")}
    columns = {}
    for column in table.columns:
        declared, length, character_set, is_nullable, default, extra = fields[column.name]
        numbering = _numbering(engine, default or "", extra.lower())
        # MariaDB writes the lack of a default as the word NULL.
        has_default = not numbering and not (is_mariadb and default == "NULL")
        columns[column.name] = DeclaredColumn(
            _capacity(column, declared, length, character_set),
            bool(is_nullable),
            default=default if has_default else None,
            numbering=numbering,
            is_generated=re.search(r"(virtual|stored) generated", extra.lower()) is not None,
            changes_on_update="on update" in extra.lower(),
        )
    return Declarations(
        columns,
        _other_indexes(listed("index_name, non_unique, column_name", "statistics", order="index_name, seq_in_index")),
        has_triggers=bool(listed("trigger_name", "triggers", "event_object", "event_object_table")),
        has_transactions=listed("engine", "tables") == [("InnoDB",)],
    )


def _other_indexes(parts: list[Row]) -> tuple[Index, ...]:
    columns = defaultdict(list)
    for index, repeats, name in parts:
        columns[index, not repeats].append(name)
    indexes = (Index(tuple(names), is_unique) for (_, is_unique), names in columns.items())
    return tuple(index for index in indexes if not (index.is_unique and all(index.columns)))


def _numbering(engine: Engine, default: str, extra: str) -> Numbering | None:
    if "auto_increment" in extra:
        return Numbering()
    sequence = _NEXT_VALUE.fullmatch(default)
    if sequence is None:
        return None
    try:
        fields = "next_not_cached_value, start_value, increment, cache_size"
        ((uncached, start, step, cached),) = engine.look_up(f"SELECT {fields} FROM {sequence[1]}")
    except TieoutError as error:
        if error.type != "permission":
            raise
        return Numbering(is_readable=False)
    # MariaDB shows only where its cache ends. A step of 0 stands for the server's own, which is at least 1.
    first_cached = uncached if uncached == start else uncached - (step or 1) * max(cached - 1, 0)
    return Numbering((min(first_cached, uncached), max(first_cached, uncached)), descends=step < 0)


def _capacity(column: Column, declared: str, length: int | None, character_set: str | None) -> Capacity:
    capacity, family = plain_capacity(column), family_of(declared)
    if family in ("enum", "set"):
        return replace(capacity, labels=tuple(map(_unescaped, _LABEL.findall(declared))))
    if family in SIGNED_BITS:
        return capacity.with_bits(SIGNED_BITS[family], signed="unsigned" not in declared)
    if family == "year":
        return replace(capacity, least=_FIRST_YEAR, most=_LAST_YEAR)
    if column.kind == Kind.FLOAT and len(sizes := sizes_of(declared)) > 1:
        capacity = capacity.with_digits(*sizes)
    if "unsigned" in declared:
        return replace(capacity, least=Decimal(0))
    if column.kind in (Kind.TEXT, Kind.BINARY):
        capacity = replace(capacity, is_padded=family in ("char", "binary"))
        if character_set in _REPERTOIRES:
            capacity = replace(capacity, repertoire=_REPERTOIRES[character_set])
        else:
            capacity = replace(capacity, character_set=character_set)
        if family in ("char", "varchar"):
            return replace(capacity, characters=length)
        # The longest types hold more than a statement can carry, like the unbounded types of other engines.
        return capacity if family.startswith("long") else replace(capacity, bytes=length)
    return replace(capacity, span=_TIMESTAMP_SPAN if family == "timestamp" else None, is_duration=family == "time")


def _unescaped(label: str) -> str:
    return re.sub(r"(?s)''|\\.", lambda found: _ESCAPED.get(found[0], found[0][1]), label)
