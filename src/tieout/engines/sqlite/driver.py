"""Talking to SQLite: connecting, its catalog, streaming rows, and its errors."""

import hashlib
import math
import re
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING

from tieout.engines.base import Row, text_batches
from tieout.engines.foreign_keys import DeclaresForeignKeys, from_column_pairs
from tieout.engines.sqlite.dialect import SQLiteDialect
from tieout.engines.sqlite.types import column_of
from tieout.model.errors import TieoutError
from tieout.model.exact import EXACT
from tieout.model.schema import Column, ForeignKey, Key, Kind, Table
from tieout.sql.relation import Relation
from tieout.sql.text import bind

if TYPE_CHECKING:
    import pyarrow as pa

    from tieout.engines.writing import Writer
    from tieout.model.declarations import Declarations

# By the storage classes that a column's values have.
_KINDS = {
    "integer": Kind.INTEGER,
    "real": Kind.FLOAT,
    "text": Kind.TEXT,
    "blob": Kind.BINARY,
    "integer,real": Kind.DECIMAL,
    "real,integer": Kind.DECIMAL,
}
_CAUSES = {
    "SQLITE_BUSY": "locked",
    "SQLITE_NOTADB": "unreadable",
    "SQLITE_CORRUPT": "unreadable",
    "SQLITE_CANTOPEN": "denied",
    "SQLITE_READONLY": "write",
    "SQLITE_FULL": "resources",
    "SQLITE_NOMEM": "resources",
    "SQLITE_TOOBIG": "quota",
    "SQLITE_MISMATCH": "value",
}
# Nearly every fault of a query has the one code SQLITE_ERROR, so its text is searched.
_CAUSES_BY_TEXT = {
    "no such": "unknown_name",
    **dict.fromkeys(("syntax error", "misuse", "wrong number of arguments", "ambiguous column"), "invalid"),
    **dict.fromkeys(("malformed JSON", "bad JSON path", "user-defined"), "value"),
    **dict.fromkeys(("too many", "too large"), "quota"),
    "integer overflow": "overflow",
    "decode": "encoding",
}
# A key that names no column of its parent refers to the parent's primary key.
_FOREIGN_KEYS = """
SELECT child.name, part.id, 'main', part.`table`, part.seq, part.`from`,
       coalesce(part.`to`, (SELECT name FROM pragma_table_info(part.`table`) WHERE pk = part.seq + 1), '')
FROM sqlite_master AS child, pragma_foreign_key_list(child.name) AS part
WHERE child.type = 'table' AND child.rootpage > 0
"""


class _DecimalTotal:
    def __init__(self) -> None:
        self.total = Decimal(0)

    def step(self, value: object) -> None:
        self.total = EXACT.add(self.total, EXACT.create_decimal(str(value)))

    def finalize(self) -> str:
        return str(self.total)


class _HashTotal:
    def __init__(self) -> None:
        self.total = 0

    def step(self, value: int) -> None:
        self.total += value

    def finalize(self) -> str:
        return str(self.total % 2**64)


def _digest(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], signed=True)


class SQLite(DeclaresForeignKeys):
    dialect = SQLiteDialect()
    default_schema = "main"

    def _connect(self) -> None:
        path = Path(self.connection.path[0])
        if not path.is_file():
            raise self.failure("no_database")
        db = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, isolation_level=None, check_same_thread=False)
        self._db = db
        # SQLite prints 15 digits of a float, overflows a sum, and has neither hashes nor patterns.
        db.create_function("tieout_digits", 1, lambda real: repr(real).removesuffix(".0"), deterministic=True)
        db.create_function("tieout_digest", 1, _digest, deterministic=True)
        db.create_function("tieout_matches", 2, _matches, deterministic=True)
        db.create_function("tieout_replace", 3, lambda old, new, text: text and re.sub(old, new, text))
        db.create_function("floor", 1, lambda number: number and number // 1, deterministic=True)
        db.create_function("ln", 1, lambda number: number and math.log(number), deterministic=True)
        db.create_aggregate("tieout_total", 1, _DecimalTotal)  # type: ignore[arg-type]
        db.create_aggregate("tieout_hash_total", 1, _HashTotal)  # type: ignore[arg-type]
        db.execute("PRAGMA query_only = 1")
        self._refresh()

    def _rows(self, sql: str, values: list[object]) -> list[Row]:
        return self._db.execute(sql, values).fetchall()

    def _stream(self, sql: str, values: list[object]) -> Iterator["pa.RecordBatch"]:
        return text_batches(self._db.execute(sql, values))

    def _describe(self, sql: str, values: list[object]) -> tuple[Column, ...]:
        return tuple(column_of(field[0], "") for field in self._db.execute(f"{sql} LIMIT 0", values).description)

    def _refresh(self) -> None:
        self._db.rollback()
        self._db.execute("BEGIN")
        # The first read takes the snapshot.
        self._db.execute("SELECT count(*) FROM sqlite_master").fetchall()

    def _cancel(self) -> None:
        self._db.interrupt()

    def _close(self) -> None:
        self._db.close()

    def _classify(self, error: Exception) -> TieoutError:
        code = getattr(error, "sqlite_errorname", type(error).__name__)
        family = "_".join(code.split("_")[:2])
        by_text = (cause for sign, cause in _CAUSES_BY_TEXT.items() if sign in str(error))
        return self.failure(_CAUSES.get(family) or next(by_text, "other"), code)

    def schemas(self, database: str | None = None) -> list[str]:
        return ["main"]

    def table_names(self, schema: str, database: str | None = None) -> list[str]:
        return list(self._kinds_of_table())

    def _kinds_of_table(self) -> dict[str, str]:
        own = "type IN ('table', 'view') AND substr(name, 1, 7) <> 'sqlite_'"
        return dict(self.look_up(f"SELECT name, type FROM sqlite_master WHERE {own} ORDER BY name"))

    def declarations(self, table: Table) -> "Declarations":
        from tieout.engines.sqlite.declarations import read_declarations

        return read_declarations(self, table)

    def writer(self, table: Table) -> "Writer":
        from tieout.engines.sqlite.writing import SQLiteWriter

        return SQLiteWriter(self.dialect, table)

    def tables(self, schema: str, database: str | None = None, only: str | None = None) -> list[Table]:
        return [self._table(name, kind) for name, kind in self._kinds_of_table().items() if only in (None, name)]

    def _table(self, name: str, kind: str) -> Table:
        try:
            sql = f"SELECT name, type, pk FROM pragma_table_xinfo({bind('table')}) WHERE hidden <> 1"
            fields = self.look_up(sql, {"table": name})
        except TieoutError:
            self.run.check()
            fields = []
        columns = tuple(column_of(column, declared) for column, declared, _ in fields)
        # A column's place in the primary key counts from 1, and is 0 outside it.
        in_order = sorted((place, column) for column, _, place in fields if place)
        primary = tuple(column for _, column in in_order)
        keys = [Key(primary, primary=True, enforced=True)] if primary else []
        return Table("main", name, columns, (*keys, *self._unique_keys(name)), is_view=kind == "view")

    def _unique_keys(self, table: str) -> list[Key]:
        sql = (
            f"SELECT list.name, info.name FROM pragma_index_list({bind('table')}) AS list,"
            " pragma_index_info(list.name) AS info WHERE list.`unique` AND NOT list.partial AND list.origin <> 'pk'"
        )
        indexes: dict[str, list[str]] = {}
        for index, column in self.look_up(sql, {"table": table}):
            indexes.setdefault(index, []).append(column)
        # A part of an index that is an expression has no name.
        return [Key(tuple(names), primary=False, enforced=True) for names in indexes.values() if all(names)]

    def foreign_keys(self, schema: str) -> list[ForeignKey]:
        return from_column_pairs(self.look_up(_FOREIGN_KEYS))

    def infer_kinds(self, relation: Relation, columns: Sequence[Column]) -> tuple[Column, ...]:
        untyped = [column for column in columns if column.kind == Kind.UNTYPED]
        stored = [f"group_concat(DISTINCT nullif(typeof({self.dialect.value(column)}), 'null'))" for column in untyped]
        found = zip(untyped, self.scan(relation, stored), strict=True)
        kinds = {column: _KINDS.get(storage_classes, Kind.UNTYPED) for column, storage_classes in found}
        return tuple(replace(column, kind=kinds.get(column, column.kind)) for column in columns)


def _matches(text: object, pattern: str) -> bool | None:
    return None if text is None else re.fullmatch(pattern, str(text), re.DOTALL) is not None
