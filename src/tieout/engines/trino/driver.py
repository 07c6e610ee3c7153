"""Talking to Trino: its statements, its catalog, and streaming rows."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from trino.exceptions import TrinoQueryError

from tieout.engines.base import Engine, Row, text_batches
from tieout.engines.trino.connecting import catalog_and_schema, open_client
from tieout.engines.trino.dialect import TrinoDialect
from tieout.engines.trino.errors import OWN_CAUSES, cause_and_code
from tieout.engines.trino.policies import UNGRANTED_COLUMNS, applied_policy
from tieout.engines.trino.types import column_of, described_column, is_nested
from tieout.model.errors import TieoutError
from tieout.model.names import split_name
from tieout.model.schema import Column, PartialView, Table
from tieout.sql.relation import Relation
from tieout.sql.text import bind

if TYPE_CHECKING:
    import pyarrow as pa

    from tieout.model.declarations import Declarations

# The client logs the server's text, which can quote a row value.
logging.getLogger("trino").addHandler(logging.NullHandler())


class Trino(Engine):
    dialect = TrinoDialect()
    consistency = "per_statement"

    def _connect(self) -> None:
        self._running: Any = None
        self._db: Any = open_client(self.connection)
        self.database, schema = catalog_and_schema(self.connection)
        try:
            found = self._rows("SELECT 1 FROM information_schema.schemata WHERE schema_name = ?", [schema])
        except TrinoQueryError as error:
            if error.error_name == "CATALOG_NOT_FOUND":
                raise self.failure("no_database", error.error_name) from None
            raise
        names_schema = len(self.connection.path) > 1
        if names_schema and not found:
            raise self.failure("no_database")
        self.default_schema = schema

    @contextmanager
    def _cursor(self, sql: str, values: list[object], *, is_text: bool = False) -> Iterator[Any]:
        """A running statement. If it is left before its last row, it is cancelled on the server."""
        # Text needs no conversion, which would take the client longer than all else.
        self._running = self._db.cursor(legacy_primitive_types=is_text)
        try:
            yield self._running.execute(sql, values)
        finally:
            with suppress(Exception):
                self._cancel()
            self._running = None

    def _rows(self, sql: str, values: list[object]) -> list[Row]:
        with self._cursor(sql, values) as cursor:
            return [tuple(row) for row in cursor]

    def _stream(self, sql: str, values: list[object]) -> Iterator["pa.RecordBatch"]:
        with self._cursor(sql, values, is_text=True) as cursor:
            yield from text_batches(cursor)

    def _describe(self, sql: str, values: list[object]) -> tuple[Column, ...]:
        with self._cursor(f"{sql} LIMIT 0", values, is_text=True) as cursor:
            cursor.fetchall()
            # The cursor's own description has only the names of types, in which a row's fields are not quoted.
            described = cursor._query.columns
        return tuple(described_column(column["name"], column["typeSignature"]) for column in described)

    def _refresh(self) -> None:
        """No statement leaves anything behind."""

    def _cancel(self) -> None:
        if running := self._running:
            running.cancel()

    def _close(self) -> None:
        self._db.close()

    def _classify(self, error: Exception) -> TieoutError:
        cause, code = cause_and_code(error, is_connected=hasattr(self, "default_schema"))
        if code in OWN_CAUSES:
            kind, sentence = OWN_CAUSES[code]
            return TieoutError(kind, f"{self.connection.scope} {sentence}", code)
        return self.failure(cause, code)

    # What this user may see

    def partial_view(self, relation: Relation, table: Table | None) -> PartialView | None:
        # The catalog lists only the columns that are granted, but a star stands for all of them.
        names = [self.dialect.quote(column.name) for column in table.columns] if table else []
        is_denied = False
        for selected in filter(None, (["*"], names)):
            try:
                policy = applied_policy(self._record_of(relation, selected))
            except TieoutError as error:
                self.run.check()
                if error.type != "permission":
                    return None
                is_denied = True
            else:
                # Hidden columns matter to fewer runs than a policy does.
                return policy if not is_denied or (policy and policy.certain) else UNGRANTED_COLUMNS
        return None

    def _record_of(self, relation: Relation, selected: list[str]) -> dict[str, Any]:
        """The server's record of a query that reads no rows. It is empty if the server does not give it out."""
        sql, values = self._bound(f"{relation.select(selected)} LIMIT 0", relation.params)
        with self._guarded(), self._cursor(sql, values, is_text=True) as cursor:
            cursor.fetchall()
            request = self._db._create_request()
            response = request.get(request.get_url(f"/v1/query/{cursor.query_id}"))
            return dict(response.json()) if response.ok else {}

    # The catalog

    def resolve(self, name: str) -> Table:
        # All names are in lower case, so a table is found without a list of the others, which can be slow to make.
        *place, last = split_name(name, self.dialect.name_parts)
        found = self.tables(*self.resolve_schema(place), only=last.lower())
        return found[0] if found else super().resolve(name)

    def databases(self) -> list[str]:
        return [name for (name,) in self.look_up("SHOW CATALOGS")]

    def schemas(self, database: str | None = None) -> list[str]:
        return [name for (name,) in self.look_up(f"SELECT schema_name FROM {self._listing('schemata', database)}")]

    def table_names(self, schema: str, database: str | None = None) -> list[str]:
        return sorted(name for (name,) in self._listed("tables", ["table_name"], schema, database))

    def tables(self, schema: str, database: str | None = None, only: str | None = None) -> list[Table]:
        columns = defaultdict(list)
        fields = ["table_name", "ordinal_position", "column_name", "data_type"]
        for table, _, name, declared in sorted(self._listed("columns", fields, schema, database, only)):
            columns[table].append(column_of(name, declared))
        tables = [
            Table(schema, name, tuple(columns[name]), database=database, is_view=table_type == "VIEW")
            for name, table_type in sorted(self._listed("tables", ["table_name", "table_type"], schema, database, only))
        ]
        return [self._with_members(table) for table in tables]

    def _with_members(self, table: Table) -> Table:
        """The table with its arrays, maps and rows described in full. If that fails, they stay without a rule."""
        nested = [self.dialect.quote(column.name) for column in table.columns if is_nested(column.type)]
        if not nested:
            return table
        described = {}
        with suppress(TieoutError):
            query = Relation(f"({self.relation(table).select(nested)}) AS tie_nested")
            described = {column.name: column for column in self.describe(query)}
        self.run.check()
        return replace(table, columns=tuple(described.get(column.name, column) for column in table.columns))

    def declarations(self, table: Table) -> "Declarations":
        from tieout.engines.trino.declarations import read_declarations

        listed = self._listed("columns", ["column_name", "is_nullable"], table.schema, table.database, table.name)
        return read_declarations(table, never_null={name for name, is_nullable in listed if is_nullable == "NO"})

    def _listing(self, view: str, database: str | None) -> str:
        return f"{self.dialect.quote(database or self.database or '')}.information_schema.{view}"

    def _listed(
        self, view: str, fields: list[str], schema: str, database: str | None, only: str | None = None
    ) -> list[Row]:
        """The rows of a view of the catalog, for a schema or for one table of it."""
        relation = Relation(self._listing(view, database)).where(f"table_schema = {bind('schema')}", {"schema": schema})
        if only is not None:
            relation = relation.where(f"table_name = {bind('table')}", {"table": only})
        return self.look_up(relation.select(fields), relation.params)
