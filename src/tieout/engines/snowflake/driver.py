"""Talking to Snowflake: connecting, its catalog, streaming rows, and its errors."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import snowflake.connector
from snowflake.connector.constants import FIELD_ID_TO_NAME

from tieout.engines.base import Row
from tieout.engines.foreign_keys import DeclaresForeignKeys, from_column_pairs
from tieout.engines.snowflake.dialect import SnowflakeDialect
from tieout.engines.snowflake.types import column_of
from tieout.engines.time_travel import TimeTravel
from tieout.model.errors import ErrorType, TieoutError
from tieout.model.schema import Column, ForeignKey, Key, PartialView, Table
from tieout.sql.relation import Relation
from tieout.sql.text import bind

if TYPE_CHECKING:
    import pyarrow as pa

    from tieout.engines.writing import Writer
    from tieout.model.declarations import Declarations

# The driver logs the server's text, which can quote a row value.
logging.getLogger("snowflake").addHandler(logging.NullHandler())
# By error number, then by SQLSTATE, then by its class.
_CAUSES: dict[object, str] = {
    **dict.fromkeys((390100, 390101, 390102, 390114, 390144, 390303, 390318, "28"), "credentials"),
    **dict.fromkeys((390186, 390189, "42501"), "denied"),
    **dict.fromkeys((904, 2003, 2043, 2140, "42S02"), "unknown_name"),
    390201: "no_database",
    90073: "quota",
    630: "time_limit",
    100046: "overflow",
    "57P03": "suspended",
    "22003": "overflow",
    "42": "invalid",
    "22": "value",
    "53": "resources",
    "54": "quota",
}
_OWN_CAUSES: dict[object, tuple[ErrorType, str]] = {
    604: ("query", "The query was cancelled on the server. Run again."),
    707: ("query", "A table was replaced during the run, or has no history. Run again, or add time_travel=false."),
    390422: ("authentication", "A network policy of the account refuses this address. Ask for it to be allowed."),
}
_SETTINGS = {
    "TIMEZONE": "UTC",
    "QUERY_TAG": "tieout",
    # Any other value cuts results short without an error.
    "ROWS_PER_RESULTSET": 0,
    "QUOTED_IDENTIFIERS_IGNORE_CASE": False,
    "ABORT_DETACHED_QUERY": True,
    "CLIENT_TELEMETRY_ENABLED": False,
}
_OPTIONS = (
    *("warehouse", "role", "authenticator", "token", "private_key", "private_key_file", "private_key_file_pwd"),
    *("workload_identity_provider", "workload_identity_entra_resource", "host", "port", "protocol"),
)


class Snowflake(TimeTravel, DeclaresForeignKeys):
    dialect = SnowflakeDialect()
    rolls_up = True

    def _connect(self) -> None:
        place, options = self.connection, self.connection.options
        if len(place.path) not in (1, 2) or not set(options) <= {*_OPTIONS, "user", "password", "time_travel"}:
            shape = "snowflake://user:password@account/database/schema"
            raise TieoutError("usage", f"Write a Snowflake URL as {shape}, with any of {', '.join(_OPTIONS)}.")
        given: dict[str, Any] = {name: options[name] for name in _OPTIONS if name in options}
        if "private_key" in given or "private_key_file" in given:
            given.setdefault("authenticator", "SNOWFLAKE_JWT")
        if "workload_identity_provider" in given:
            given.setdefault("authenticator", "WORKLOAD_IDENTITY")
        if "private_key_file_pwd" in given:
            # This is the connector's older name for it.
            given["private_key_password"] = given.pop("private_key_file_pwd")
        database, schema = (*place.path, "PUBLIC")[:2]
        self._db: Any = snowflake.connector.connect(
            account=place.host,
            user=place.user,
            password=place.password,
            database=database,
            schema=schema,
            application="tieout",
            enable_server_session_keep_alive_auto_detection=False,
            paramstyle="qmark",
            arrow_number_to_decimal=True,
            session_parameters=dict(_SETTINGS),
            **given,
        )
        ((self.database, current),) = self._rows("SELECT CURRENT_DATABASE(), CURRENT_SCHEMA()", [])
        if not self.database or not current:
            # Signing in succeeds though the database or the schema is absent, or not granted.
            self._close()
            raise self.failure("no_database")
        self.default_schema = current
        self._refresh()

    def _rows(self, sql: str, values: list[object]) -> list[Row]:
        with self._db.cursor() as cursor:
            return list(cursor.execute(sql, values or None).fetchall())

    def _stream(self, sql: str, values: list[object]) -> Iterator["pa.RecordBatch"]:
        with self._db.cursor() as cursor:
            for table in cursor.execute(sql, values or None).fetch_arrow_batches():
                yield from (batch for batch in table.to_batches() if batch.num_rows)

    def _describe(self, sql: str, values: list[object]) -> tuple[Column, ...]:
        # A user's query is sent as it is, so it reads the present.
        self.consistency = "per_statement"
        with self._db.cursor() as cursor:
            fields = cursor.describe(sql, values or None)
        return tuple(column_of(f.name, FIELD_ID_TO_NAME.get(f.type_code, "?"), f.precision, f.scale) for f in fields)

    def _now(self) -> int:
        ((millis,),) = self._rows("SELECT DATE_PART(EPOCH_MILLISECOND, CURRENT_TIMESTAMP())", [])
        # Time travel knows nothing finer than a millisecond.
        return int(millis) * 1000

    def _cancel(self) -> None:
        self._rows(f"SELECT SYSTEM$CANCEL_ALL_QUERIES({int(self._db.session_id)})", [])

    def _close(self) -> None:
        self._db.close()

    def _classify(self, error: Exception) -> TieoutError:
        number, state = getattr(error, "errno", None), getattr(error, "sqlstate", None) or ""
        if number in _OWN_CAUSES:
            return TieoutError(*_OWN_CAUSES[number], str(number))
        if cause := _CAUSES.get(number) or _CAUSES.get(state) or _CAUSES.get(state[:2]):
            return self.failure(cause, number)
        code = number if number and number > 0 else type(error).__name__
        if hasattr(self, "_db"):
            return self.failure("lost" if state.startswith("08") else "other", code)
        # The connector gives one number to every failure on its own side of the sign-in, so its phrases must tell.
        text = str(error)
        if re.search("(?i)private[ _]key", text):
            advice = "Check private_key or private_key_file, and private_key_file_pwd."
            return TieoutError("authentication", f"The private key for the sign-in cannot be read. {advice}", str(code))
        if "Workload Identity Federation attestation failed" in text:
            advice = "Check workload_identity_provider, the token and the host."
            return TieoutError("authentication", f"No workload identity could be attested. {advice}", str(code))
        if "HTTP request failed after retries" in text and "certificate" not in text.lower():
            return self.failure("unreachable", code)
        return self.failure("no_session", code)

    def _as_of(self) -> str:
        return f"AT(TIMESTAMP => TO_TIMESTAMP_TZ('{self._moment}', 'AUTO'))"

    def _shown(self, what: str, *fields: str) -> list[Row]:
        return self._fields(f"SHOW {what}", *fields)

    def _fields(self, command: str, *fields: str) -> list[Row]:
        """Fields by name, as SHOW and DESCRIBE gain columns from one release to the next."""
        with self._guarded(), self._db.cursor(snowflake.connector.DictCursor) as cursor:
            return [tuple(row[field] for field in fields) for row in cursor.execute(command).fetchall()]

    def _catalog(self, view: str, fields: str, database: str | None, **equal: str | None) -> list[Row]:
        wanted = {name: value for name, value in equal.items() if value is not None}
        catalog = Relation(f"{self.dialect.quote(database or self.database or '')}.INFORMATION_SCHEMA.{view}")
        for name in wanted:
            catalog = catalog.where(f"{name} = {bind(name)}")
        return sorted(self.look_up(catalog.select([fields]), wanted), key=lambda row: row[:2])

    def databases(self) -> list[str]:
        return [name for (name,) in self._shown("DATABASES", "name")]

    def schemas(self, database: str | None = None) -> list[str]:
        return [name for (name,) in self._catalog("SCHEMATA", "schema_name", database)]

    def table_names(self, schema: str, database: str | None = None) -> list[str]:
        return [name for (name,) in self._catalog("TABLES", "table_name", database, table_schema=schema)]

    def declarations(self, table: Table) -> "Declarations":
        from tieout.engines.snowflake.declarations import read_declarations

        return read_declarations(self, table)

    def writer(self, table: Table) -> "Writer":
        from tieout.engines.snowflake.writing import SnowflakeWriter

        return SnowflakeWriter(self.dialect, table, self.database)

    def tables(self, schema: str, database: str | None = None, only: str | None = None) -> list[Table]:
        place = {"table_schema": schema, "table_name": only}
        columns, keys = defaultdict[str, list[Column]](list), defaultdict[str, list[str]](list)
        fields = "table_name, ordinal_position, column_name, data_type, numeric_precision"
        fields += ", COALESCE(numeric_scale, datetime_precision)"
        for table, _, *field in self._catalog("COLUMNS", fields, database, **place):
            columns[table].append(column_of(*field))
        quoted_database = self.dialect.quote(database or self.database or "")
        declared = f"PRIMARY KEYS IN SCHEMA {quoted_database}.{self.dialect.quote(schema)}"
        for table, _, name in sorted(self._shown(declared, "table_name", "key_sequence", "column_name")):
            keys[table].append(name)
        # The reader of a share cannot reach its past.
        shared = (database or self.database, "IMPORTED DATABASE") in self._shown("DATABASES", "name", "kind")
        found = []
        listed = self._catalog("TABLES", "table_name, table_type, row_count, retention_time", database, **place)
        for name, kind, rows, days_of_history in listed:
            if kind == "BASE TABLE" and days_of_history and not shared:
                self._with_history.add((database, schema, name))
            key = (Key(tuple(keys[name]), primary=True, enforced=False),) if name in keys else ()
            size = None if rows is None else int(rows)
            found.append(Table(schema, name, tuple(columns[name]), key, database, kind == "VIEW", size))
        return found

    def foreign_keys(self, schema: str) -> list[ForeignKey]:
        """A key whose parent is in another database is left out."""
        declared = f"IMPORTED KEYS IN SCHEMA {self.dialect.quote(self.database or '')}.{self.dialect.quote(schema)}"
        constraint = ("fk_table_name", "fk_name", "pk_schema_name", "pk_table_name")
        listed = self._shown(
            declared, "pk_database_name", *constraint, "key_sequence", "fk_column_name", "pk_column_name"
        )
        return from_column_pairs(row[1:] for row in listed if row[0] == self.database)

    def partial_view(self, relation: Relation, table: Table | None) -> PartialView | None:
        """Only a policy's owner may list where it applies, but any reader's plan and description show that one does."""
        with suppress(TieoutError):
            plan = self.look_up(f"EXPLAIN USING TEXT {relation.select(['*'])}", relation.params)
            if "RowAccessPolicy" in str(plan):
                return PartialView("a row access policy", certain=False)
        with suppress(TieoutError):
            if table and any(name for (name,) in self._fields(f"DESCRIBE TABLE {self._source(table)}", "policy name")):
                return PartialView("a masking policy", "values", certain=False)
        self.run.check()
        return None
