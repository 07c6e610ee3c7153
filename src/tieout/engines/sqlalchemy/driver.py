"""Talking to a database through SQLAlchemy: connecting, its catalog, and streaming rows."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

import sqlalchemy as sa

from tieout.engines.foreign_keys import DeclaresForeignKeys
from tieout.engines.sqlalchemy.backend import Backend
from tieout.engines.sqlalchemy.errors import cause_of, code_of
from tieout.engines.sqlalchemy.familiar import MySQL, PostgreSQL, SQLite
from tieout.engines.sqlalchemy.firebird import Firebird
from tieout.engines.sqlalchemy.oracle import Oracle
from tieout.engines.sqlalchemy.sql_server import SQLServer
from tieout.engines.streamed.driver import NO_SCHEMA, StreamedEngine
from tieout.engines.streamed.passages import Fields, refused
from tieout.engines.streamed.spool import Fetch
from tieout.engines.streamed_urls import SQLALCHEMY_PREFIX
from tieout.model.errors import TieoutError
from tieout.model.names import shown
from tieout.model.schema import ForeignKey, Key, Table
from tieout.sql.text import Params

_BACKENDS: dict[str, type[Backend]] = {
    "mssql": SQLServer,
    "oracle": Oracle,
    "firebird": Firebird,
    "postgresql": PostgreSQL,
    "mysql": MySQL,
    "mariadb": MySQL,
    "sqlite": SQLite,
}
_STREAMING = {"stream_results": True}
"""Without it, some drivers hold a whole result in memory."""


class SQLAlchemy(StreamedEngine, DeclaresForeignKeys):
    _backend_type = Backend
    _is_connected = False
    _cursor: Any = None

    @property
    def grammar(self) -> str:
        return self._backend_type.grammar

    # The connection

    def _connect(self) -> None:
        url = sa.make_url(self.connection.url.removeprefix(SQLALCHEMY_PREFIX))
        self._backend_type = _BACKENDS.get(url.get_backend_name(), Backend)
        self._db = self._database(self._backend_type.completed(url)).connect()
        sa.event.listen(self._db, "before_cursor_execute", self._note_cursor)
        self._backend = self._backend_type(self._db)
        self._inspector = sa.inspect(self._db)
        own_schema = self._inspector.default_schema_name
        self._has_schemas = bool(own_schema)
        self.default_schema = self._stored_name(own_schema) if own_schema else NO_SCHEMA
        self._refresh()
        self._is_connected = True

    def _database(self, url: sa.URL) -> sa.Engine:
        try:
            return sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True)
        except sa.exc.NoSuchModuleError:
            missing = f"SQLAlchemy's dialect {shown(url.drivername)}"
        except ImportError as error:
            missing = f"The driver {shown(error.name or url.drivername)}, or a library that it needs,"
        extra = self._backend_type.extra
        advice = f"Install tieout with its extra: tieout[{extra}]." if extra else "Install it beside tieout."
        raise TieoutError("missing_driver", f"{missing} is not installed. {advice}")

    def _note_cursor(self, _connection: object, cursor: object, *_: object) -> None:
        self._cursor = cursor

    def _refresh(self) -> None:
        self._db.rollback()
        # SQLAlchemy rolls back only what it began itself.
        self._db.dialect.do_rollback(self._db.connection)
        self._inspector.clear_cache()
        self.consistency = "snapshot" if self._backend.begin() else "per_statement"

    def _cancel(self) -> None:
        self._backend.cancel(self._cursor)

    def _close(self) -> None:
        # A transaction that is still open is rolled back.
        self._db.close()

    def _classify(self, error: Exception) -> TieoutError:
        code = code_of(error)
        if not self._is_connected and (library := self._backend_type.missing_libraries.get(code)):
            return TieoutError("missing_driver", f"{library} is not installed. Install it on this machine.", code)
        if self._is_connected and getattr(error, "connection_invalidated", False):
            return self.failure("lost", code)
        return self.failure(cause_of(code, self._backend_type.causes, is_connected=self._is_connected), code)

    # Rows

    def quote(self, name: str) -> str:
        marks = self._db.dialect.identifier_preparer
        return marks.initial_quote + name.replace(marks.final_quote, marks.final_quote * 2) + marks.final_quote

    @contextmanager
    def reading(self, select: str, params: Params) -> Iterator[Fetch]:
        self._refuse_actions(select)
        with closing(self._db.exec_driver_sql(*self._backend.bound(select, params), _STREAMING)) as result:
            yield result.fetchmany

    def _query_fields(self, select: str, params: Params) -> Fields:
        self._refuse_actions(select)
        return self._backend.describe(select, params)

    def _refuse_actions(self, select: str) -> None:
        for function in self._backend.acting_functions:
            if re.search(rf"(?i)\b{re.escape(function)}\W*[(]", select):
                raise TieoutError("usage", f"The SQL calls {function}, which could write. tieout only reads.")

    # The catalog

    def _stored_name(self, name: str) -> str:
        """SQLAlchemy gives a name in lower case where Oracle or Firebird stores it in upper case."""
        dialect = self._db.dialect
        return str(dialect.denormalize_name(name) if dialect.requires_name_normalize else name)

    def _stored_names(self, names: Sequence[str]) -> tuple[str, ...]:
        return tuple(map(self._stored_name, names))

    def _reflected_name(self, name: str) -> str:
        dialect = self._db.dialect
        return dialect.normalize_name(name) if dialect.requires_name_normalize else name

    def _reflected_schema(self, schema: str) -> str | None:
        return None if schema == self.default_schema else self._reflected_name(schema)

    def _place(self, table: Table) -> tuple[str, str | None]:
        return self._reflected_name(table.name), self._reflected_schema(table.schema)

    def schemas(self, database: str | None = None) -> list[str]:
        with self._guarded():
            listed = self._inspector.get_schema_names() if self._has_schemas else []
            return sorted({self.default_schema, *self._stored_names(listed)})

    def _list_tables(self, schema: str) -> dict[str, bool]:
        place = self._reflected_schema(schema)
        listed = dict.fromkeys(self._stored_names(self._inspector.get_table_names(place)), False)
        for list_views in (self._inspector.get_view_names, self._inspector.get_materialized_view_names):
            with suppress(NotImplementedError):
                listed |= dict.fromkeys(self._stored_names(list_views(place)), True)
        return listed

    def _table_fields(self, table: Table) -> Fields:
        if self._backend.describes_tables:
            return super()._table_fields(table)
        return [
            (self._stored_name(column["name"]), self._backend.reflected(column["type"]) or refused(_name_of(column)))
            for column in self._inspector.get_columns(*self._place(table))
        ]

    def _keys(self, table: Table) -> list[Key]:
        """A key may be disabled, or only declared. None is trusted to be enforced, so repeats are always counted."""
        keys = []
        with suppress(NotImplementedError):
            if primary := self._inspector.get_pk_constraint(*self._place(table))["constrained_columns"]:
                keys.append(Key(self._stored_names(primary), primary=True, enforced=False))
        with suppress(NotImplementedError):
            for unique in self._inspector.get_unique_constraints(*self._place(table)):
                keys.append(Key(self._stored_names(unique["column_names"]), primary=False, enforced=False))
        return keys

    def foreign_keys(self, schema: str) -> list[ForeignKey]:
        with self._guarded():
            try:
                by_table = self._inspector.get_multi_foreign_keys(self._reflected_schema(schema))
            except NotImplementedError:
                return []
            return [
                ForeignKey(
                    table=self._stored_name(table),
                    columns=self._stored_names(key["constrained_columns"]),
                    parent_schema=self._stored_name(key["referred_schema"]) if key["referred_schema"] else schema,
                    parent=self._stored_name(key["referred_table"]),
                    parent_columns=self._stored_names(key["referred_columns"]),
                )
                for (_, table), keys in by_table.items()
                for key in keys
            ]


def _name_of(column: Any) -> str:
    """The name of a reflected column's type, without its arguments, which may be an enum's labels."""
    is_known = not isinstance(column["type"], sa.types.NullType)
    return type(column["type"]).__name__.upper() if is_known else "a type that SQLAlchemy does not know"
