"""What all streamed engines share. Their catalog is the server's, and their statements run in the workspace."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from tieout.engines.base import Engine, Row
from tieout.engines.run import Run
from tieout.engines.streamed.copies import Copies
from tieout.engines.streamed.dialect import StreamedDialect
from tieout.engines.streamed.passages import Fields
from tieout.engines.streamed.spool import Fetch
from tieout.model.connection import Connection
from tieout.model.declarations import Declarations
from tieout.model.errors import FATAL_ERRORS, TieoutError
from tieout.model.names import shown
from tieout.model.schema import Column, Key, Table
from tieout.sql.relation import Relation
from tieout.sql.text import Params, bind

if TYPE_CHECKING:
    import pyarrow as pa

NO_SCHEMA = "main"
"""What the one schema is called in a database that has none."""

_ALIAS_OF_A_QUERY = re.compile(r"\) AS (tie_\w+)\Z")


class StreamedEngine(Engine):
    """``relation`` and a user's query are in the server's SQL. ``copies.add`` makes them fit for any statement."""

    dialect = StreamedDialect()
    consistency = "per_statement"
    default_schema = NO_SCHEMA
    copies: Copies

    def __init__(self, connection: Connection, run: Run) -> None:
        super().__init__(connection, run)
        self.copies = Copies(self)
        self._fields_by_source: dict[str, Fields] = {}

    def in_use(self) -> AbstractContextManager[None]:
        return self._guarded()

    def refresh(self) -> None:
        super().refresh()
        self.copies.moment += 1

    # The server's side

    def quote(self, name: str) -> str:
        """A name as the server quotes it."""
        return self.dialect.quote(name)

    def relation(self, table: Table) -> Relation:
        parts = [table.name] if table.schema == NO_SCHEMA == self.default_schema else [table.schema, table.name]
        return Relation(".".join(map(self.quote, parts)))

    def select(self, original: Relation, expressions: Sequence[str]) -> str:
        # Oracle takes no AS before the alias of a query, and no server needs it.
        source = _ALIAS_OF_A_QUERY.sub(r") \1", original.source)
        return Relation(source, original.filters).select(expressions)

    def fields(self, original: Relation) -> Fields:
        """The columns of a table that was listed, or of a query."""
        if original.source not in self._fields_by_source:
            with self._guarded():
                described = self._query_fields(self.select(Relation(original.source), ["*"]), original.params)
            self._fields_by_source[original.source] = described
        return self._fields_by_source[original.source]

    def describe(self, relation: Relation) -> tuple[Column, ...]:
        if self.copies.are_read_by(relation.source):
            return super().describe(relation)
        return _columns(self.fields(relation))

    def tables(self, schema: str, database: str | None = None, only: str | None = None) -> list[Table]:
        with self._guarded():
            listed = self._list_tables(schema)
        return [self._table(schema, name, listed[name]) for name in sorted(listed) if only in (None, name)]

    def table_names(self, schema: str, database: str | None = None) -> list[str]:
        with self._guarded():
            return sorted(self._list_tables(schema))

    def declarations(self, table: Table) -> Declarations:
        """Its columns have the workspace's types, which say too little of the server's to compare them."""
        return Declarations({}, aspects=())

    def _table(self, schema: str, name: str, is_view: bool) -> Table:
        bare = Table(schema, name, (), is_view=is_view)
        try:
            with self._guarded():
                fields = self._table_fields(bare)
                keys = [] if is_view else self._keys(bare)
        except TieoutError as error:
            self.run.check()
            if error.type in FATAL_ERRORS:
                raise
            self.refresh()
            return bare
        self._fields_by_source[self.relation(bare).source] = fields
        return Table(schema, name, _columns(fields), tuple(keys), is_view=is_view)

    @abstractmethod
    def reading(self, select: str, params: Params) -> AbstractContextManager[Fetch]:
        """Send a SELECT in the server's SQL, and give what fetches its rows."""

    @abstractmethod
    def _query_fields(self, select: str, params: Params) -> Fields: ...

    @abstractmethod
    def _list_tables(self, schema: str) -> dict[str, bool]:
        """Each name, with whether it is that of a view."""

    @abstractmethod
    def _keys(self, table: Table) -> list[Key]: ...

    def _table_fields(self, table: Table) -> Fields:
        return self._query_fields(self.relation(table).select(["*"]), {})

    # The workspace's side

    def _placeholder(self, position: int) -> str:
        """The workspace binds the values, so they are only numbered here."""
        return bind(str(position))

    def _ready(self, sql: str) -> Engine:
        """The workspace's engine, once it holds the rows that the statement reads."""
        self.copies.fetch_for(sql)
        return self.copies.workspace.engine

    def _held_back(self, sql: str, params: Params | None) -> bool:
        if self.run.dry_run:
            with self._guarded():
                self._ready(sql).rows(sql, params)
        return self.run.dry_run

    def _rows(self, sql: str, values: list[object]) -> list[Row]:
        return self._ready(sql).look_up(sql, _numbered(values))

    def _stream(self, sql: str, values: list[object]) -> Iterator["pa.RecordBatch"]:
        return self._ready(sql).stream(sql, _numbered(values))

    def _describe(self, sql: str, values: list[object]) -> tuple[Column, ...]:
        return self._ready(sql).describe(Relation(f"({sql})", params=_numbered(values)))


def _numbered(values: Sequence[object]) -> Params:
    return {str(at): value for at, value in enumerate(values)}


def _columns(fields: Fields) -> tuple[Column, ...]:
    by_lower_case: dict[str, str] = {}
    for name, _ in fields:
        # The workspace would take one of the two for the other.
        if by_lower_case.setdefault(name.lower(), name) != name:
            problem = f"Two columns are named {shown(name)}, but for their case"
            raise TieoutError("unsupported", f"{problem}. Rename one in a view or a query.")
    return tuple(passage.column(name) for name, passage in fields)
