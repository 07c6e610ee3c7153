"""Talking to Spark: connecting, its catalog, streaming rows, and its errors."""

import logging
import re
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import suppress
from itertools import takewhile
from typing import TYPE_CHECKING, Any
from unittest.mock import patch

import pyarrow as pa

from tieout.engines.base import BATCH_BYTES, CANCEL_SECONDS, Engine, Row
from tieout.engines.spark.dialect import SparkDialect
from tieout.engines.spark.types import column_of, is_nested
from tieout.model.errors import TieoutError
from tieout.model.schema import Column, PartialView, Table
from tieout.sql.relation import Relation

if TYPE_CHECKING:
    from tieout.model.declarations import Declarations

# The client warns about pandas, which tieout does not use.
warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
# Under python -c it takes itself for its own doctests and ends the process, unless that looks interactive.
with patch.object(sys, "ps1", ">>> ", create=True):
    from pyspark.errors import AnalysisException
    from pyspark.sql.connect import functions, plan
    from pyspark.sql.connect.client import SparkConnectClient
    from pyspark.sql.connect.conf import RuntimeConf

# By SQLSTATE, then by its class, then by the status of the call.
_CAUSES = {
    **dict.fromkeys(("42P01", "42703", "42704", "42883"), "unknown_name"),
    **dict.fromkeys(("42501", "PERMISSION_DENIED"), "denied"),
    **dict.fromkeys(("22", "21", "P0"), "value"),
    **dict.fromkeys(("28", "UNAUTHENTICATED"), "credentials"),
    **dict.fromkeys(("54", "RESOURCE_EXHAUSTED"), "quota"),
    **dict.fromkeys(("0A", "56038"), "unsupported"),
    "22003": "overflow",
    # A table's path is gone.
    "42K03": "replaced",
    "42": "invalid",
    "53": "resources",
    "DEADLINE_EXCEEDED": "time_limit",
}
# Spark's names for errors whose SQLSTATE says too little.
_CONDITIONS = {
    **dict.fromkeys(("FAILED_READ_FILE.FILE_NOT_EXIST", "DELTA_SCHEMA_CHANGE_SINCE_ANALYSIS"), "replaced"),
    "FAILED_READ_FILE.CANNOT_READ_FILE_FOOTER": "unreadable",
    "INVALID_HANDLE.SESSION_CLOSED": "lost",
    "INVALID_HANDLE.SESSION_NOT_FOUND": "lost",
    # The client does not know one of the server's types.
    "UNSUPPORTED_OPERATION": "unsupported",
}
_SETTINGS = {
    "spark.sql.session.timeZone": "UTC",
    # Without it, a sum that overflows wraps, and a cast that fails gives NULL.
    "spark.sql.ansi.enabled": "true",
}
# These are Spark's defaults, which a cluster may have changed. Databricks serverless lets nobody set or read them.
_DEFAULTS = {
    "spark.sql.groupByOrdinal": "true",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
}
_TAG = "tieout"
# The lines by which a table's description shows that Unity Catalog guards it. They do not say from whom.
_GUARDS = {
    "Row Filter": PartialView("a row filter", "rows", certain=False),
    "# Column Masks": PartialView("a column mask", "values", certain=False),
}


class Spark(Engine):
    dialect = SparkDialect()
    consistency = "per_statement"

    def _connect(self) -> None:
        # The client logs the server's text, which can quote a row value.
        for name in ("pyspark.sql.connect.logging", "SQLQueryContextLogger", "DataFrameQueryContextLogger"):
            logging.getLogger(name).disabled = True
        url = re.sub(";(catalog|schema)=[^;]*", "", self.connection.url)
        try:
            # By default it would try an absent server for ten minutes.
            self._db: Any = SparkConnectClient(url, retry_policy={"max_retries": 4})
        except ValueError:
            raise TieoutError("usage", "Write a Spark URL as sc://host:port/;name=value;name=value.") from None
        self.run.adopt(self._db.close)
        self._partial_views: dict[tuple[str | None, str, str], PartialView] = {}
        for name, value in _SETTINGS.items():
            RuntimeConf(self._db).set(name, value)
        for name, value in _DEFAULTS.items():
            self._restore_default(name, value)
        try:
            if self.connection.path:
                self._rows(f"USE {'.'.join(map(self.dialect.quote, self.connection.path))}", [])
        except AnalysisException as error:
            if error.getSqlState() in ("42704", "42P08"):
                raise self.failure("no_database", error.getSqlState()) from None
            raise
        ((self.database, self.default_schema),) = self._rows("SELECT current_catalog(), current_schema()", [])

    def _restore_default(self, name: str, value: str) -> None:
        settings = RuntimeConf(self._db)
        with suppress(AnalysisException):
            settings.set(name, value)
            return
        with suppress(AnalysisException):
            if str(settings.get(name)).lower() != value:
                message = f"This Spark server fixes {name}, and tieout cannot read safely unless that is {value}."
                raise TieoutError("permission", f"{message} Use another cluster, or change its settings.")

    def _plan(self, sql: str, values: list[object]) -> Any:
        arguments = {f"p{at}": functions.lit(value) for at, value in enumerate(values)}
        return plan.SQL(sql, None, arguments).to_proto(self._db)

    def _rows(self, sql: str, values: list[object]) -> list[Row]:
        batches = self._stream(sql, values)
        return [row for batch in batches for row in zip(*(column.to_pylist() for column in batch.columns), strict=True)]

    def _stream(self, sql: str, values: list[object]) -> Iterator[pa.RecordBatch]:
        # A tag belongs to one thread, so each statement sets it again.
        self._db.add_tag(_TAG)
        for part in self._db.to_table_as_iterator(self._plan(sql, values), {}):
            if isinstance(part, pa.Table) and part.num_rows:
                for batch in part.to_batches():
                    yield from self._slices(batch)

    def _slices(self, batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
        """The server sends up to 128 MB at once, and each later step copies what it is given."""
        try:
            batch.validate(full=True)
        except pa.ArrowInvalid:
            # A Spark string can hold any bytes.
            raise self.failure("encoding") from None
        step = max(1, BATCH_BYTES * batch.num_rows // max(1, batch.nbytes))
        for start in range(0, batch.num_rows, step):
            yield batch.slice(start, step)

    def _describe(self, sql: str, values: list[object]) -> tuple[Column, ...]:
        columns = []
        for field in self._db.schema(self._plan(sql, values)).fields:
            declared = field.metadata.get("__CHAR_VARCHAR_TYPE_STRING") or field.dataType.simpleString()
            columns.append(column_of(field.name, declared, field.dataType))
        return tuple(columns)

    def _refresh(self) -> None:
        """No statement leaves anything behind."""

    def _cancel(self) -> None:
        self._db.interrupt_tag(_TAG)

    def _close(self) -> None:
        if "session_id=" not in self.connection.url:
            # Results are released in the background, and the server logs an error for any that comes later.
            wait(list(getattr(self._db, "_release_futures", ())), timeout=CANCEL_SECONDS)
            self._db.release_session()

    def _classify(self, error: Exception) -> TieoutError:
        state = str(getattr(error, "getSqlState", lambda: None)() or "")
        status = getattr(getattr(error, "getGrpcStatusCode", lambda: None)(), "name", "")
        condition = str(getattr(error, "getCondition", lambda: None)() or "")
        code = condition or state or status or type(error).__name__
        is_connected = hasattr(self, "default_schema")
        if status == "UNAVAILABLE" or condition == "RETRIES_EXCEEDED":
            return self.failure("lost" if is_connected else "unreachable", code)
        cause = _CONDITIONS.get(condition) or _CAUSES.get(state) or _CAUSES.get(state[:2]) or _CAUSES.get(status)
        return self.failure(cause or ("other" if is_connected else "no_session"), code)

    def _placeholder(self, position: int) -> str:
        return f":p{position}"

    def _place(self, *parts: str | None) -> str:
        return ".".join(self.dialect.quote(part) for part in parts if part)

    def databases(self) -> list[str]:
        return [name for (name,) in self.look_up("SHOW CATALOGS")]

    def schemas(self, database: str | None = None) -> list[str]:
        found = self.look_up(f"SHOW SCHEMAS IN {self._place(database or self.database)}")
        return [name[1:-1].replace("``", "`") if name.startswith("`") else name for (name,) in found]

    def table_names(self, schema: str, database: str | None = None) -> list[str]:
        listed = self.look_up(f"SHOW TABLES IN {self._place(database, schema)}")
        return sorted(name for _, name, is_temporary, *_ in listed if not is_temporary)

    def declarations(self, table: Table) -> "Declarations":
        from tieout.engines.spark.declarations import read_declarations

        with self._guarded():
            fields = self._db.schema(self._plan(self.relation(table).select(["*"]), [])).fields
        return read_declarations(fields, table)

    def tables(self, schema: str, database: str | None = None, only: str | None = None) -> list[Table]:
        names = [name for name in self.table_names(schema, database) if only in (None, name)]
        return [self._table(schema, name, database) for name in names]

    def _table(self, schema: str, name: str, database: str | None) -> Table:
        """The description lists the columns, then sections that each start with a line of their own."""
        place = self._place(database, schema, name)
        lines: list[Row] = []
        with suppress(TieoutError):
            lines = self.look_up(f"DESCRIBE TABLE EXTENDED {place}")
        declared = {line[0]: line[1] for line in takewhile(lambda line: line[1], lines)}
        data_types = {}
        if nested := [self.dialect.quote(column) for column, type in declared.items() if is_nested(type)]:
            with suppress(TieoutError), self._guarded():
                fields = self._db.schema(self._plan(f"SELECT {', '.join(nested)} FROM {place}", [])).fields
                data_types = {field.name: field.dataType for field in fields}
        self.run.check()
        columns = tuple(column_of(column, type, data_types.get(column)) for column, type in declared.items())
        rest = [(line[0], line[1]) for line in lines[len(columns) :]]
        facts = dict(rest)
        labels = [label for label, _ in rest]
        # The section on partitions has a title and a line of headings before its first column.
        partition_column = labels[2] if labels[:1] == ["# Partition Information"] else None
        if guard := next((guard for label, guard in _GUARDS.items() if label in facts), None):
            self._partial_views[database, schema, name] = guard
        rows = re.search(r"(\d+) rows", facts.get("Statistics", ""))
        return Table(
            schema,
            name,
            columns,
            database=database,
            is_view=facts.get("Type") == "VIEW",
            estimated_rows=int(rows[1]) if rows else None,
            partition_column=partition_column,
        )

    def partial_view(self, relation: Relation, table: Table | None) -> PartialView | None:
        return self._partial_views.get((table.database, table.schema, table.name)) if table else None
