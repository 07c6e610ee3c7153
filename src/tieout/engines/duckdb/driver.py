"""Talking to DuckDB: connecting, its catalog, streaming rows, and its errors."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from tieout.engines.base import BATCH_ROWS, Row
from tieout.engines.duckdb.dialect import DuckDBDialect
from tieout.engines.duckdb.types import column_of
from tieout.engines.foreign_keys import DeclaresForeignKeys
from tieout.model.errors import TieoutError
from tieout.model.schema import Column, ForeignKey, Key, Partition, Table
from tieout.sql.text import bind

if TYPE_CHECKING:
    import pyarrow as pa

    from tieout.engines.writing import Writer
    from tieout.model.declarations import Capacity, Declarations

_LONG_VALUE_PERCENT = 90
_CAUSES = (
    (duckdb.OutOfMemoryException, "resources"),
    (duckdb.CatalogException, "unknown_name"),
    (duckdb.BinderException, "invalid"),
    (duckdb.ParserException, "invalid"),
    (duckdb.PermissionException, "denied"),
    (duckdb.NotImplementedException, "unsupported"),
    (duckdb.DataError, "value"),
    (duckdb.InvalidInputException, "value"),
)
_ATTACH_CAUSES = {
    "set lock": "locked",
    "Permission denied": "denied",
    **dict.fromkeys(("not a valid DuckDB", "Corrupt", "Could not read enough", "SQLite"), "unreadable"),
}


class DuckDB(DeclaresForeignKeys):
    dialect = DuckDBDialect()
    _shared = False
    partitioned_view: tuple[Table, Callable[[str], list[Partition] | None]] | None = None
    """A view of files, and what lists them as the partitions of a time column."""

    def _connect(self) -> None:
        path = Path(self.connection.path[0]) if self.connection.path else None
        if path and not path.is_file():
            raise self.failure("no_database")
        settings: dict[str, str | bool | int | float | list[str]] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            # That rewrite scans the table again for each COUNT(DISTINCT).
            "disabled_optimizers": "distinct_aggregate_rewrite",
            # With this many bits, grouping by bucket needs an array and no hash table.
            "perfect_ht_threshold": 17,
            "memory_limit": f"{self.run.engine_memory()}B",
            "temp_directory": str(self.run.scratch() / "spill"),
        }
        self._db = duckdb.connect(config=settings)
        if path:
            self._attach(path)
        self._db.execute("SET SESSION TimeZone = 'UTC'")
        # In a Jupyter kernel without ipywidgets the bar is off already, and DuckDB refuses any attempt to set it.
        if self._rows("SELECT current_setting('enable_progress_bar')", []) == [(True,)]:
            self._db.execute("SET enable_progress_bar = false")
        self._refresh()
        ((self.database, self.default_schema),) = self._rows("SELECT current_database(), current_schema()", [])

    def _attach(self, path: Path) -> None:
        stem = path.name.lstrip(".").partition(".")[0]
        name = self.dialect.quote(f"{stem}_db" if stem.lower() in ("memory", "main", "temp", "system") else stem)
        literal = str(path).replace("'", "''")
        try:
            self._db.execute(f"ATTACH '{literal}' AS {name} (TYPE duckdb, READ_ONLY); USE {name}")
        except duckdb.Error as error:
            if "file handle conflict" not in str(error):
                cause = next((cause for sign, cause in _ATTACH_CAUSES.items() if sign in str(error)), "no_session")
                raise self.failure(cause, type(error).__name__) from None
            # This process, a test perhaps, has the file open for writing. Share that, in a read-only transaction.
            self._db = duckdb.connect(path)
            self._shared = True

    def _rows(self, sql: str, values: list[object]) -> list[Row]:
        return self._db.execute(sql, values).fetchall()

    def _stream(self, sql: str, values: list[object]) -> Iterator["pa.RecordBatch"]:
        reader: pa.RecordBatchReader = self._db.sql(sql, params=values or None).to_arrow_reader(BATCH_ROWS)
        yield from reader

    def _describe(self, sql: str, values: list[object]) -> tuple[Column, ...]:
        return tuple(column_of(name, type_name) for name, type_name, *_ in self._rows(f"DESCRIBE {sql}", values))

    def _refresh(self) -> None:
        # A file attached read-only is locked against writers, so only a shared one needs a transaction.
        if self._shared:
            with suppress(duckdb.TransactionException):
                self._db.execute("ROLLBACK")
            self._db.execute("BEGIN TRANSACTION READ ONLY")

    def _cancel(self) -> None:
        self._db.interrupt()

    def _close(self) -> None:
        self._db.close()

    def _classify(self, error: Exception) -> TieoutError:
        if not hasattr(self, "default_schema"):
            return self.failure("no_session", type(error).__name__)
        cause = next((cause for kind, cause in _CAUSES if isinstance(error, kind)), "other")
        if "No space left" in str(error):
            cause = "resources"
        elif "not valid UTF8" in str(error) or "Invalid unicode" in str(error):
            cause = "encoding"
        elif "Referenced column" in str(error):
            cause = "unknown_name"
        return self.failure(cause, type(error).__name__)

    def partitions(self, table: Table, column: Column) -> list[Partition] | None:
        if self.partitioned_view is None:
            return None
        view, list_partitions = self.partitioned_view
        return list_partitions(column.name) if view == table else None

    def register(self, name: str, table: "pa.Table") -> None:
        """Let queries read an Arrow table by this name, where it lies in memory."""
        with self._guarded():
            self._db.register(name, table)

    def limit_threads(self, most: int) -> None:
        # The setting would also slow the program that shares the database.
        if not self._shared:
            self.look_up(f"SET threads = least({most}, current_setting('threads'))")

    @contextmanager
    def in_any_order(self) -> Iterator[None]:
        """Let rows be stored in any order. To keep their order, DuckDB runs a query with an OFFSET in one thread."""
        self._keep_order(False)
        try:
            yield
        finally:
            self._keep_order(True)

    def _keep_order(self, is_kept: bool) -> None:
        if not self._shared:
            self.look_up(f"SET preserve_insertion_order = {is_kept}")

    @contextmanager
    def room_for_long_values(self) -> Iterator[None]:
        """Nearly all of the run's memory. To unpack its own long values, DuckDB reserves far more than it fills."""
        self._limit_memory(self.run.memory_limit * _LONG_VALUE_PERCENT // 100)
        yield
        self._limit_memory(self.run.engine_memory())

    def _limit_memory(self, size: int) -> None:
        if not self._shared:
            self.look_up(f"SET memory_limit = '{size}B'")

    def _catalog(self, fields: str, function: str, database: str | None, **equal: str | None) -> list[Row]:
        wanted = {name: value for name, value in equal.items() if value is not None}
        wanted["database_name"] = database or self.database or ""
        where = " AND ".join(f"{name} = {bind(name)}" for name in wanted)
        return self.look_up(f"SELECT {fields} FROM {function}() WHERE {where}", wanted)

    def schemas(self, database: str | None = None) -> list[str]:
        return [name for (name,) in self._catalog("schema_name", "duckdb_schemas", database)]

    def table_names(self, schema: str, database: str | None = None) -> list[str]:
        found = self._catalog("table_name", "duckdb_tables", database, schema_name=schema)
        found += self._catalog("view_name", "duckdb_views", database, schema_name=schema)
        return sorted(name for (name,) in found)

    def foreign_keys(self, schema: str) -> list[ForeignKey]:
        """DuckDB allows no foreign key across schemas."""
        fields = "table_name, constraint_column_names, referenced_table, referenced_column_names"
        listed = self._catalog(fields, "duckdb_constraints", None, schema_name=schema, constraint_type="FOREIGN KEY")
        return [ForeignKey(table, tuple(own), schema, parent, tuple(theirs)) for table, own, parent, theirs in listed]

    def declarations(self, table: Table) -> "Declarations":
        from tieout.engines.duckdb.declarations import read_declarations

        return read_declarations(self, table)

    def capacity(self, column: Column) -> "Capacity":
        """What the type of a file's column holds."""
        from tieout.engines.duckdb.declarations import capacity_of

        return capacity_of(column)

    def writer(self, table: Table) -> "Writer":
        from tieout.engines.duckdb.writing import DuckDBWriter

        return DuckDBWriter(self.dialect, table)

    def tables(self, schema: str, database: str | None = None, only: str | None = None) -> list[Table]:
        place = {"schema_name": schema, "table_name": only}
        sizes: dict[str, int] = dict(self._catalog("table_name, estimated_size", "duckdb_tables", database, **place))
        columns, keys = defaultdict[str, list[Column]](list), defaultdict[str, list[Key]](list)
        fields = "table_name, column_index, column_name, data_type"
        for table, _, name, type_name in sorted(self._catalog(fields, "duckdb_columns", database, **place)):
            columns[table].append(column_of(name, type_name))
        fields = "table_name, constraint_type, constraint_column_names"
        for table, kind, names in self._catalog(fields, "duckdb_constraints", database, **place):
            if kind in ("PRIMARY KEY", "UNIQUE"):
                keys[table].append(Key(tuple(names), kind == "PRIMARY KEY", enforced=True))
        for table, is_unique, parts in self._catalog(
            "table_name, is_unique, TRY_CAST(expressions AS VARCHAR[])", "duckdb_indexes", database, **place
        ):
            # An index may be on an expression, which is no key. A column's name is quoted only where it must be.
            spellings = {text: one.name for one in columns[table] for text in (one.name, self.dialect.quote(one.name))}
            if is_unique and parts and all(part in spellings for part in parts):
                keys[table].append(Key(tuple(spellings[part] for part in parts), primary=False, enforced=True))
        found = [
            Table(schema, name, tuple(columns[name]), tuple(keys[name]), database, estimated_rows=size)
            for name, size in sizes.items()
        ]
        for (name,) in self._catalog("view_name", "duckdb_views", database, schema_name=schema, view_name=only):
            # The catalog keeps a view's columns as they were when it was made.
            view = Table(schema, name, (), database=database, is_view=True)
            try:
                found.append(replace(view, columns=self.describe(self.relation(view))))
            except TieoutError:
                self.refresh()
                found.append(view)
        return sorted(found, key=lambda table: table.name)
