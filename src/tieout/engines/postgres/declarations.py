"""What PostgreSQL's catalog declares of one table."""

from dataclasses import replace

from tieout.engines.base import Engine
from tieout.engines.postgres.types import TYPES_QUERY, PostgresType, Types
from tieout.engines.type_names import sizes_of
from tieout.model.declarations import (
    Capacity,
    Declarations,
    DeclaredColumn,
    Index,
    Numbering,
    Repertoire,
    plain_capacity,
)
from tieout.model.schema import Column, Kind, Table
from tieout.sql.text import bind

_INTEGER_BITS = {"int2": 16, "int4": 32, "int8": 64}
_FIXED_BYTES = {"name": 63, "char": 1}
_MONEY_DIGITS, _MONEY_PLACES = 19, 2
_TABLE = f"CAST({bind('table')} AS regclass)"
# A sequence belongs to an identity column, or is named in a column's default.
_COLUMNS = f"""
SELECT a.attname, a.atttypid, a.atttypmod, NOT (a.attnotnull OR t.typnotnull),
       coalesce(pg_get_expr(d.adbin, d.adrelid), t.typdefault), a.attgenerated <> '', a.attidentity = 'a',
       (SELECT min(s.seqrelid) FROM pg_sequence s JOIN pg_depend p
          ON (p.classid = 'pg_attrdef'::regclass AND p.objid = d.oid AND p.refobjid = s.seqrelid)
          OR (p.deptype = 'i' AND p.objid = s.seqrelid AND p.refobjid = a.attrelid AND p.refobjsubid = a.attnum))
FROM pg_attribute a
JOIN pg_type t ON t.oid = a.atttypid
LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
WHERE a.attrelid = {_TABLE} AND a.attnum > 0 AND NOT a.attisdropped
"""
_SEQUENCE = f"""
SELECT seqrelid::regclass::text, seqincrement,
       has_sequence_privilege(seqrelid, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE')
FROM pg_sequence JOIN pg_class ON oid = seqrelid WHERE seqrelid = {bind("sequence")}
"""
_OTHER_INDEXES = f"""
SELECT ARRAY(
         SELECT attname::text FROM unnest(indkey) WITH ORDINALITY AS k(number, place)
         LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = number
         WHERE place <= indnkeyatts ORDER BY place
       ),
       indisunique, indpred IS NOT NULL
FROM pg_index
WHERE indrelid = {_TABLE} AND indisvalid AND NOT (indisunique AND indpred IS NULL AND indexprs IS NULL)
ORDER BY indexrelid
"""
_FACTS = f"""
SELECT relkind = 'm', relhasrules OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal)
FROM pg_class c WHERE oid = {_TABLE}
"""


def read_declarations(engine: Engine, table: Table) -> Declarations:
    params = {"table": engine.relation(table).source}
    fields = {name: rest for name, *rest in engine.look_up(_COLUMNS, params)}
    capacities = _Capacities(engine, [oid for oid, *_ in fields.values()])
    columns = {}
    for column in table.columns:
        oid, modifier, is_nullable, default, is_generated, is_always_identity, sequence = fields[column.name]
        columns[column.name] = DeclaredColumn(
            capacities.of(column, oid, modifier),
            is_nullable,
            default=None if sequence else default,
            numbering=_numbering(engine, sequence) if sequence else None,
            is_generated=is_generated,
            is_fixed=is_always_identity,
        )
    indexes = tuple(Index(tuple(names), *rest) for names, *rest in engine.look_up(_OTHER_INDEXES, params))
    ((is_materialized, has_triggers),) = engine.look_up(_FACTS, params)
    unchangeable_as = "a materialized view" if is_materialized else None
    return Declarations(columns, indexes, unchangeable_as=unchangeable_as, has_triggers=has_triggers)


def _numbering(engine: Engine, sequence: int) -> Numbering:
    ((name, step, is_readable),) = engine.look_up(_SEQUENCE, {"sequence": sequence})
    if not is_readable:
        return Numbering(is_readable=False)
    ((last, was_used),) = engine.look_up(f"SELECT last_value, is_called FROM {name}")
    following = last + step if was_used else last
    return Numbering((following, following), descends=step < 0)


class _Capacities:
    def __init__(self, engine: Engine, oids: list[int]) -> None:
        self._engine = engine
        rows = engine.look_up(TYPES_QUERY.replace("$1", bind("types")), {"types": oids})
        self._types = Types(rows)
        ((self._encoding,),) = engine.look_up("SELECT current_setting('server_encoding')")
        self._by_oid = {row[0]: PostgresType(*row) for row in rows}

    def of(self, column: Column, oid: int, modifier: int) -> Capacity:
        base = self._by_oid[oid]
        while base.category == "d":
            modifier = max(modifier, base.modifier)
            base = self._by_oid[base.parts[0]]
        capacity = plain_capacity(column)
        if base.is_array and base.parts:
            element = self._types.column(column.name, column.type.removesuffix("[]"), base.parts[0], modifier)
            return replace(capacity, element=self.of(element, base.parts[0], modifier))
        if base.category == "e":
            listing = f"SELECT enumlabel::text FROM pg_enum WHERE enumtypid = {bind('type')} ORDER BY enumsortorder"
            labels = self._engine.look_up(listing, {"type": base.oid})
            return replace(capacity, labels=tuple(label for (label,) in labels))
        if base.category == "c" or base.name == "hstore":
            return replace(capacity, has_members=True)
        if column.kind == Kind.TEXT and self._encoding == "LATIN1":
            capacity = replace(capacity, repertoire=Repertoire.LATIN_1)
        elif column.kind == Kind.TEXT and self._encoding not in ("UTF8", "SQL_ASCII"):
            capacity = replace(capacity, character_set=self._encoding)
        return _sized(capacity, base.name, self._sizes(base.oid, modifier))

    def _sizes(self, oid: int, modifier: int) -> list[int]:
        if modifier < 0:
            return []
        spelling = f"SELECT format_type({bind('type')}, CAST({bind('modifier')} AS integer))"
        return sizes_of(self._engine.look_up(spelling, {"type": oid, "modifier": modifier})[0][0])


def _sized(capacity: Capacity, base: str, sizes: list[int]) -> Capacity:
    if base in _INTEGER_BITS:
        return capacity.with_bits(_INTEGER_BITS[base], signed=True)
    if base == "money":
        return capacity.with_digits(_MONEY_DIGITS, _MONEY_PLACES)
    if base in _FIXED_BYTES:
        return replace(capacity, bytes=_FIXED_BYTES[base])
    if base == "numeric" and sizes:
        return capacity.with_digits(*sizes)
    if base == "interval" and sizes:
        return replace(capacity, places=sizes[0])
    if capacity.column.kind == Kind.TEXT:
        return replace(capacity, characters=next(iter(sizes), None), is_padded=base == "bpchar")
    return capacity
