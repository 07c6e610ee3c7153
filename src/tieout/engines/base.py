"""What a driver must do, and what is done for every statement: binding values and replacing the driver's errors."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from tieout.engines.dialect import Dialect
from tieout.engines.run import Run, Statement
from tieout.model.connection import Connection
from tieout.model.errors import ErrorType, TieoutError
from tieout.model.names import find_name, shown, split_name
from tieout.model.schema import Column, PartialView, Partition, Table
from tieout.sql.relation import Relation, aliased
from tieout.sql.text import Params, for_display, render

if TYPE_CHECKING:
    import pyarrow as pa

    from tieout.engines.streamed.copies import Copies
    from tieout.engines.writing import Writer
    from tieout.model.declarations import Declarations

Row = tuple[Any, ...]
GROUP = "tie_group"
BATCH_ROWS = 32_768
BATCH_BYTES = 8_000_000
MOST_SNAPSHOTS = 5
"""How often to start again when tables are replaced just as a snapshot is taken."""
CANCEL_SECONDS = 2
"""How long a driver waits for a server to take a cancellation, or a goodbye."""
ROWS_AT_A_TIME = 16
"""How many rows join a batch between two looks at its weight."""
LONGEST_VALUE = 64_000_000
"""The most bytes that one value may have."""
_ALL_NAME_PARTS = 2
"""A database and a schema: the most that can stand before a table's name."""

# Why a statement failed, in our own words: a driver's text can quote a row value.
_CAUSES: dict[str, tuple[ErrorType, str]] = {
    "unreachable": ("connection", "Cannot reach {scope}. Check that the server is up, and the host and port."),
    "no_session": (
        "connection",
        "Connecting to {scope} failed in a way that tieout does not know ({code})."
        " To see why, try the same URL, with its TLS options, in the engine's own client.",
    ),
    "lost": ("connection", "The connection to {scope} was lost in mid-query. Check the server, and run again."),
    "no_database": ("connection", "The database {scope} does not exist. Check the connection URL."),
    "unreadable": ("connection", "{scope} is damaged, or is not a database of that engine. Check the path."),
    "locked": ("connection", "{scope} is locked by another process. Run again when that has closed it."),
    "suspended": ("connection", "{scope} has no running warehouse. Resume it, or name another in the URL."),
    "credentials": ("authentication", "{scope} refused the sign-in. Check the user and password."),
    "denied": ("permission", "{scope} denied access. Grant this user SELECT on what is read."),
    "write": ("permission", "{scope} refused a statement that would write; tieout only reads. Check the view or SQL."),
    "unknown_name": ("query", "{scope} does not know a table, column or function in the query. Check the SQL or view."),
    "invalid": ("query", "{scope} rejected the query's syntax or types. Check the filter or query; see --dry-run."),
    "value": ("data", "{scope} could not compute or convert a value. Check the casts in the view, query or filter."),
    "overflow": ("data", "A number is too large for {scope} to compute exactly. Narrow the rows with a filter."),
    "time_limit": ("timeout", "{scope} stopped the query at its statement time limit. Raise that, or read less."),
    "resources": ("limit", "{scope} ran out of memory or disk. Free some, raise --memory-limit, or read less."),
    "quota": ("limit", "{scope} refused the query over a quota or limit. Raise that, or read less."),
    "replaced": ("data", "A table of {scope} was emptied, altered or replaced while it was read. Run again."),
    "not_ready": ("query", "{scope} cannot read an object yet, such as a materialized view never filled. Refresh it."),
    "conflict": ("query", "{scope} stopped the query in a conflict with a writer or with replication. Run again."),
    "encoding": ("data", "{scope} holds text that is not valid in its encoding. Mend it, or leave its column out."),
    "unsupported": ("unsupported", "{scope} cannot do this with a column's type. Cast or exclude that column."),
    "other": (
        "query",
        "{scope} gave an error that tieout does not know ({code}). Its text is withheld, since it can quote a value:"
        " to read it, run the SQL that --dry-run prints in your own client.",
    ),
}


class Engine(ABC):
    """A connection that only reads. A driver subclasses it, and supplies the underscored methods."""

    dialect: Dialect
    consistency = "snapshot"
    """``snapshot`` if all statements see the same data, else ``per_statement``."""
    confirms_without_hold = False
    """Whether ``confirm_snapshot`` notices a replaced table even if ``hold`` was never called for it."""
    rolls_up = False
    """Whether estimates for a whole table cost less in the statement that groups it than in a second one."""
    copies: "Copies | None" = None
    """Set in a streamed engine, whose statements run on copies of its rows in the workspace."""

    default_schema: str
    database: str | None = None
    """The name that a three-part table name gives the connection's own database."""

    def __init__(self, connection: Connection, run: Run) -> None:
        self.connection = connection
        self.run = run
        self._busy = threading.Lock()

    @property
    def grammar(self) -> str:
        """The dialect of sqlglot in which a user writes a filter or a query."""
        return self.dialect.sqlglot_dialect

    # Statements

    def open(self) -> None:
        with self._guarded():
            self._connect()
        self.run.adopt(self._release, self._cancel)

    def rows(self, sql: str, params: Params | None = None) -> list[Row]:
        """The result of a statement that reads data. A dry run notes the statement and gets no rows."""
        return [] if self._held_back(sql, params) else self.look_up(sql, params)

    def look_up(self, sql: str, params: Params | None = None) -> list[Row]:
        """The result of a statement on the catalog, which a dry run sends too."""
        with self._guarded():
            return self._rows(*self._bound(sql, params))

    def stream(self, sql: str, params: Params | None = None) -> Generator["pa.RecordBatch", None, None]:
        """A result of any size whose columns are all text, batch by batch. Read it to the end, or close it."""
        if not self._held_back(sql, params):
            with self._guarded():
                for batch in self._stream(*self._bound(sql, params)):
                    self.run.check()
                    yield batch

    def scan(self, relation: Relation, aggregates: Sequence[str]) -> list[Any]:
        """Many aggregates in one SELECT, or as few as the engine's limit allows. A dry run gets None for each."""
        values: list[Any] = []
        for start in range(0, len(aggregates), self.dialect.max_select_items):
            chunk = aggregates[start : start + self.dialect.max_select_items]
            found = self.rows(relation.select(aliased(chunk, "tie_out_")), relation.params)
            values += found[0] if found else [None] * len(chunk)
        return values

    def scan_groups(
        self,
        relation: Relation,
        number: str,
        columns: Sequence[str],
        aggregates: Sequence[str],
        *,
        with_total: bool = False,
    ) -> dict[int | None, list[Any]]:
        """As ``scan``, for each group of rows with the same ``number``, which is never NULL and has few values.

        ``columns`` are those that the aggregates read. The total, if it is asked for, is the group None.
        """
        groups: dict[int | None, list[Any]] = {}
        most = self.dialect.max_select_items - 1
        for start in range(0, len(aggregates), most):
            chunk = aggregates[start : start + most]
            grouping = f"ROLLUP({GROUP})" if with_total else GROUP
            numbered = Relation(f"({self._numbered(relation, number, columns)}) AS tie_numbered")
            statement = numbered.select([GROUP, *aliased(chunk, "tie_out_")], [grouping])
            for group, *values in self.rows(statement, relation.params):
                held = groups.setdefault(None if group is None else int(group), [None] * len(aggregates))
                held[start : start + most] = values
        return groups

    def whole_day_number(self, instant: str) -> str | None:
        """A finite time's day since 1970 as an integer, where rows are grouped much faster by that than by a float."""
        return None

    def _numbered(self, relation: Relation, number: str, columns: Sequence[str]) -> str:
        """A SELECT of the columns, and of each row's number as ``GROUP``."""
        return relation.select([f"{number} AS {GROUP}", *map(self.dialect.quote, columns)])

    def describe(self, relation: Relation) -> tuple[Column, ...]:
        """The columns of a user's query, without reading its rows where the engine can tell."""
        with self._guarded():
            return self._describe(*self._bound(relation.select(["*"]), relation.params))

    def infer_kinds(self, relation: Relation, columns: Sequence[Column]) -> tuple[Column, ...]:
        """The columns, with a kind for any that the catalog leaves untyped but whose values all agree on one."""
        return tuple(columns)

    def hold(self, relations: Sequence[Relation]) -> bool:
        """Keep the tables behind the relations from being emptied or replaced, which snapshots may not survive.

        Call it before the first read. False means that one was replaced already: the engine has taken a new
        snapshot, and the caller must look its tables up again.
        """
        return True

    def confirm_snapshot(self) -> None:  # noqa: B027
        """After the last read: raise if a table that was read is not the one that the snapshot knows."""

    def refresh(self) -> None:
        """Leave the snapshot and its locks, as is needed after a failed statement. Later reads get a new one."""
        with self._guarded():
            self._refresh()

    def failure(self, cause: str, code: object = None) -> TieoutError:
        kind, sentence = _CAUSES[cause]
        message = sentence.format(scope=self.connection.scope, code=f"code {code}" if code else "with no code")
        return TieoutError(kind, message, str(code) if code else cause)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """Use the connection alone, and turn whatever the driver raises into an error that quotes no value."""
        self.run.check()
        with self._busy:
            try:
                yield
            except TieoutError:
                raise
            except Exception as error:
                self.run.check()
                raise self._classify(error) from None

    def _bound(self, sql: str, params: Params | None) -> tuple[str, list[object]]:
        """The statement with the driver's placeholders, and its values in their order."""
        # A parameter's name stands between two NUL characters, which no SQL text can hold.
        names = sql.split("\0")[1::2]
        values = [(params or {})[name] for name in names]
        text, _ = render(sql, lambda at: self._typed_placeholder(at, values[at]), self._escape)
        return text, values

    def _held_back(self, sql: str, params: Params | None) -> bool:
        """Whether this is a dry run, in which case the statement is noted with its cost."""
        if self.run.dry_run:
            with self._guarded():
                estimate = self._estimate(*self._bound(sql, params))
            self.run.statements.append(Statement(self.connection.scope, for_display(sql), estimate))
        return self.run.dry_run

    def _release(self) -> None:
        # A thread that still waits on a dead server holds the connection; closing it from here could block.
        if self._busy.acquire(blocking=False):
            with suppress(Exception):
                self._close()
            self._busy.release()

    # The catalog

    def resolve(self, name: str) -> Table:
        """The table that a user's name of one to three parts stands for."""
        *place, last = split_name(name, self.dialect.name_parts)
        schema, database = self.resolve_schema(place)
        known = self.table_names(schema, database)
        found = find_name(last, known, "table", f"schema {shown(schema)} of {self.connection.scope}")
        for table in self.tables(schema, database, only=found):
            return table
        raise self.failure("denied")

    def resolve_schema(self, parts: Sequence[str]) -> tuple[str, str | None]:
        """The schema, and the database unless it is this connection's own, for the parts before a table's name."""
        scope, database = self.connection.scope, None
        if len(parts) == _ALL_NAME_PARTS:
            database = find_name(parts[0], self.databases(), "database", scope)
            database = None if database == self.database else database
        return find_name(parts[-1], self.schemas(database), "schema", scope) if parts else self.default_schema, database

    def databases(self) -> list[str]:
        """The databases that this connection can read."""
        return [self.database] if self.database else []

    @abstractmethod
    def schemas(self, database: str | None = None) -> list[str]: ...

    @abstractmethod
    def table_names(self, schema: str, database: str | None = None) -> list[str]:
        """The tables and views of a schema."""

    @abstractmethod
    def tables(self, schema: str, database: str | None = None, only: str | None = None) -> list[Table]:
        """A schema's tables and views, or one of them, in a few queries however many there are.

        A view that the engine cannot describe is listed with no columns.
        """

    def relation(self, table: Table) -> Relation:
        parts = [table.database, table.schema, table.name]
        return Relation(".".join(self.dialect.quote(part) for part in parts if part))

    @abstractmethod
    def declarations(self, table: Table) -> "Declarations":
        """What else the catalog declares of a table or a view. Few runs ask, so its module is imported late."""

    def writer(self, table: Table) -> "Writer | None":
        """What spells a script that changes the table's rows, if tieout can write one for this engine."""
        return None

    def partitions(self, table: Table, column: Column) -> list[Partition] | None:
        """All of a table's partitions, if the engine divides it by this time column and shows when each changes."""
        return None

    def partial_view(self, relation: Relation, table: Table | None) -> PartialView | None:
        """What keeps this account from seeing all of a relation, if anything. ``table`` is None for a user's query."""
        return None

    @property
    def namespace(self) -> str:
        """The place in which a table's full name means one table, whichever connection it is reached by."""
        return self.connection.scope

    def version(self) -> str | None:
        """The engine's own id for the snapshot that is being read, if it has one."""
        return None

    # The driver

    @abstractmethod
    def _connect(self) -> None:
        """Connect read-only, in UTC and in one snapshot, and set ``default_schema``."""

    @abstractmethod
    def _rows(self, sql: str, values: list[object]) -> list[Row]: ...

    @abstractmethod
    def _stream(self, sql: str, values: list[object]) -> Iterator["pa.RecordBatch"]: ...

    @abstractmethod
    def _describe(self, sql: str, values: list[object]) -> tuple[Column, ...]: ...

    @abstractmethod
    def _refresh(self) -> None: ...

    @abstractmethod
    def _cancel(self) -> None:
        """Stop the running statement on the server. Called from another thread."""

    @abstractmethod
    def _close(self) -> None: ...

    @abstractmethod
    def _classify(self, error: Exception) -> TieoutError:
        """A ``failure`` for whatever the driver raised."""

    def _placeholder(self, position: int) -> str:
        return "?"

    def _typed_placeholder(self, position: int, value: object) -> str:
        return self._placeholder(position)

    def _escape(self, text: str) -> str:
        """SQL text as the driver needs it beside placeholders."""
        return text

    def _estimate(self, sql: str, values: list[object]) -> int | None:
        """The bytes that the statement would bill."""
        return None


def text_batches(rows: Iterable[Sequence[str | None]]) -> Iterator["pa.RecordBatch"]:
    """Rows of text as Arrow, in batches of a bounded weight however long the values are."""
    import pyarrow as pa

    remaining = iter(rows)
    while chunk := _take_batch(remaining):
        arrays = [pa.array(column, pa.large_string()) for column in zip(*chunk, strict=True)]
        yield pa.record_batch(arrays, names=[f"c{at}" for at in range(len(arrays))])


def _take_batch(rows: Iterator[Sequence[str | None]]) -> list[Sequence[str | None]]:
    batch: list[Sequence[str | None]] = []
    weight = 0
    # Weighing a few rows at a time is much faster than weighing each.
    while weight < BATCH_BYTES and len(batch) < BATCH_ROWS and (few := list(islice(rows, ROWS_AT_A_TIME))):
        batch += few
        weight += sum(map(len, filter(None, chain.from_iterable(few))))
    return batch
