"""Talking to ClickHouse: connecting, its catalog, streaming rows, and its errors."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple
from uuid import uuid4

import clickhouse_connect
from clickhouse_connect.driver.exceptions import OperationalError
from urllib3.exceptions import ConnectTimeoutError, MaxRetryError, ProtocolError

from tieout.engines.base import BATCH_BYTES, Engine, Row
from tieout.engines.clickhouse.dialect import ClickHouseDialect
from tieout.engines.clickhouse.partitions import list_partitions
from tieout.engines.clickhouse.types import column_of
from tieout.model.errors import ErrorType, TieoutError
from tieout.model.schema import Column, PartialView, Partition, Table
from tieout.sql.relation import Relation
from tieout.sql.text import Params, bind

if TYPE_CHECKING:
    import pyarrow as pa

    from tieout.engines.writing import Writer
    from tieout.model.declarations import Declarations

# The driver logs the server's text, which can quote a row value.
logging.getLogger("clickhouse_connect").addHandler(logging.NullHandler())

_CAUSES = {
    **dict.fromkeys((192, 193, 194, 516), "credentials"),
    **dict.fromkeys((291, 497), "denied"),
    **dict.fromkeys((8, 10, 16, 46, 47, 60), "unknown_name"),
    **dict.fromkeys((36, 42, 43, 44, 53, 59, 62, 179, 184, 206, 215, 352, 386), "invalid"),
    **dict.fromkeys((6, 26, 27, 38, 41, 69, 70, 72, 117, 153, 321, 349, 376, 395, 691), "value"),
    **dict.fromkeys((158, 161, 167, 168, 191, 201, 202, 277, 290, 307, 396), "quota"),
    **dict.fromkeys((173, 241, 243), "resources"),
    **dict.fromkeys((159, 160), "time_limit"),
    81: "no_database",
    164: "write",
    407: "overflow",
}
_BEHIND = "is a replica that lacks the latest rows. Run again, or connect to another."
_NO_SHARD = "cannot reach another server of its cluster. Check the cluster, and run again."
_NO_SETTING = "does not let this user change a setting. Remove it from the URL, or use another user."
_OWN_CAUSES: dict[int, tuple[ErrorType, str]] = {
    **dict.fromkeys((289, 369), ("connection", _BEHIND)),
    **dict.fromkeys((209, 210, 279, 519), ("connection", _NO_SHARD)),
    **dict.fromkeys((452, 472), ("permission", _NO_SETTING)),
    394: ("query", "cancelled the query, as KILL QUERY does. Run again."),
}
_LIMITS = ("read", "result", "timeout", "group_by", "distinct", "set", "join", "sort", "transfer")
# With any other value, a query may answer from a part of the rows, from old ones or with fewer digits, in silence.
_WHOLE_ANSWERS = {
    **{f"{limit}_overflow_mode": "throw" for limit in _LIMITS},
    **dict.fromkeys(("read_overflow_mode_leaf", "timeout_overflow_mode_leaf"), "throw"),
    **dict.fromkeys(("limit", "offset", "page", "parallel_replicas_count", "use_query_cache"), "0"),
    **{f"{store}_ignore_file_doesnt_exist": "0" for store in ("s3", "azure", "hdfs")},
    "skip_unavailable_shards": "0",
    "apply_deleted_mask": "1",
    "count_distinct_implementation": "uniqExact",
    "empty_result_for_aggregation_by_empty_set": "0",
    "output_format_float_precision": "0",
}
# These ask a replica for its latest rows. A profile may forbid them, and the URL may turn them off.
_LATEST_ROWS = {"select_sequential_consistency": "1", "fallback_to_stale_replicas_for_distributed_queries": "0"}
_SETTINGS = {
    "readonly": "1",
    "session_timezone": "UTC",
    "log_comment": "tieout",
    "prefer_column_name_to_alias": "1",
    "cancel_http_readonly_queries_on_client_close": "1",
    "output_format_json_quote_64bit_integers": "0",
    # Without it, NaN and the infinities in a JSON column all become null.
    "output_format_json_quote_denormals": "1",
    "output_format_json_array_of_rows": "0",
    **dict.fromkeys(("max_query_size", "max_ast_elements", "max_expanded_ast_elements"), "20000000"),
}
_CERTIFICATE_OPTIONS = ("verify", "ca_cert", "client_cert", "client_cert_key")
_CLIENT_OPTIONS = ("secure", *_CERTIFICATE_OPTIONS, "user", "password")
_HTTP_PORT = 8123
_HTTPS_PORT = 8443
_LONGEST_QUERY_SECONDS = 86_400
# Reading a queue would take its messages from those who wait for them.
_QUEUE_ENGINES = ("Kafka", "RabbitMQ", "NATS", "FileLog", "S3Queue", "AzureQueue")
# The steps of a query's plan that hide rows from this user.
_HIDING_STEPS = {
    "Row level filter": "a row policy",
    "Row-level security filter": "a row policy",
    "(additional filter)": "the setting additional_table_filters",
}
_PARAMETER_TYPES = {int: "Int64", float: "Float64", str: "String"}


class _Storage(NamedTuple):
    """What stays the same in a table while rows are only added or merged."""

    uuid: object
    first_blocks: set[Row]
    """Each partition, with the number of its first insert. Those numbers only rise, even past a TRUNCATE."""


class _StreamError(Exception):
    """An error that comes after the first rows is sent as text in their place. Only its code is kept."""

    def __init__(self, lines: bytes | bytearray) -> None:
        stated = re.search(rb'(?m)^(?:\{"exception": ?")?Code: (\d+)', lines)
        self.code = int(stated[1]) if stated else None


def _batch(lines: bytes) -> "pa.RecordBatch":
    """Whole lines of JSONEachRow, all of whose values are text. Arrow's own reader refuses a long line."""
    import pyarrow as pa

    try:
        rows = json.loads(b"[" + lines.rstrip(b"\n").replace(b"\n", b",") + b"]")
    except ValueError:
        raise _StreamError(lines) from None
    if "exception" in rows[-1]:
        raise _StreamError(lines)
    return pa.record_batch({name: pa.array([row[name] for row in rows], pa.large_string()) for name in rows[0]})


class ClickHouse(Engine):
    dialect = ClickHouseDialect()
    consistency = "per_statement"

    def _connect(self) -> None:
        self._tag = f"tieout {uuid4()}"
        self._db = self._client()
        self._settings = self._session_settings()
        self._tables_read: dict[str, Table] = {}
        self._held: list[tuple[Table, _Storage]] = []
        ((self.default_schema,),) = self._rows("SELECT currentDatabase()", [])

    def _session_settings(self) -> dict[str, str]:
        """The settings that go with every query. A user whose profile is read-only can change none."""
        known = self._db.server_settings
        given = {name: value for name, value in self.connection.options.items() if name not in _CLIENT_OPTIONS}
        if not set(given) <= set(known):
            raise TieoutError("usage", "The ClickHouse URL has a parameter that is no setting of the server. Check it.")
        settings = {}
        for name, value in (_LATEST_ROWS | given | _SETTINGS | _WHOLE_ANSWERS).items():
            if name not in known or known[name].value == value:
                continue
            if not known[name].readonly:
                settings[name] = value
            elif name in _WHOLE_ANSWERS:
                message = f"This user's ClickHouse profile fixes {name}, which can hide rows. Use another user."
                raise TieoutError("permission", message)
            elif name in given:
                raise TieoutError("usage", "The ClickHouse URL has a setting that this user may not change. Remove it.")
        if known["readonly"].value != "0":
            settings.pop("readonly", None)
        return settings

    def _client(self) -> Any:
        place, options = self.connection, self.connection.options
        secure = options.get("secure", "").lower() in ("true", "1") or place.port in (443, _HTTPS_PORT)
        certificates: dict[str, Any] = {name: options[name] for name in _CERTIFICATE_OPTIONS if name in options}
        names_no_port = place.port == _HTTP_PORT and f":{_HTTP_PORT}" not in place.url
        return clickhouse_connect.get_client(
            host=f"[{place.host}]" if ":" in place.host else place.host,
            port=_HTTPS_PORT if secure and names_no_port else place.port or _HTTP_PORT,
            username=place.user or "default",
            password=place.password or "",
            database=place.path[0] if place.path else "default",
            secure=secure,
            client_name="tieout",
            autogenerate_session_id=False,
            send_receive_timeout=_LONGEST_QUERY_SECONDS,
            **certificates,
        )

    def _request(self, sql: str, values: list[object]) -> dict[str, Any]:
        parameters = {f"p{at}": value for at, value in enumerate(values)}
        return {"query": f"{sql} /* {self._tag} */", "parameters": parameters, "settings": self._settings}

    def _rows(self, sql: str, values: list[object]) -> list[Row]:
        return [tuple(row) for row in self._db.query(**self._request(sql, values)).result_rows]

    def _stream(self, sql: str, values: list[object]) -> Iterator["pa.RecordBatch"]:
        # ClickHouse sizes the blocks of its own formats by rows. Lines of JSON can be read by bytes.
        request = self._request(sql, values) | {"fmt": "JSONEachRow", "transport_settings": {"Accept-Encoding": "gzip"}}
        with closing(self._db.raw_stream(**request)) as response:
            unfinished = bytearray()
            while piece := response.read(BATCH_BYTES, decode_content=True):
                end = piece.rfind(b"\n") + 1
                if end:
                    yield _batch(bytes(unfinished) + piece[:end])
                    unfinished.clear()
                unfinished += piece[end:]
            if unfinished:
                raise _StreamError(unfinished)

    def _describe(self, sql: str, values: list[object]) -> tuple[Column, ...]:
        return tuple(column_of(name, declared) for name, declared, *_ in self._rows(f"DESCRIBE ({sql})", values))

    def _refresh(self) -> None:
        """No statement leaves anything behind."""

    def _cancel(self) -> None:
        self._db.command("KILL QUERY WHERE position(query, {tag:String}) > 0 ASYNC", {"tag": self._tag})

    def _close(self) -> None:
        self._db.close()

    def _classify(self, error: Exception) -> TieoutError:
        stated = re.search(r"Code: (\d+)", str(error))
        code = getattr(error, "code", None) or (stated and int(stated[1]))
        is_connected = hasattr(self, "default_schema")
        if code in _OWN_CAUSES:
            type_of_error, sentence = _OWN_CAUSES[code]
            return TieoutError(type_of_error, f"{self.connection.scope} {sentence}", str(code))
        if code in _CAUSES:
            return self.failure(_CAUSES[code], code)
        # The driver wraps the errors of the network, and gives their class to a proxy's refusals too.
        origin = error.__cause__ if isinstance(error, OperationalError) and error.__cause__ else error
        origin = origin.reason or origin if isinstance(origin, MaxRetryError) else origin
        # A refused connection is a ConnectTimeoutError too.
        if isinstance(origin, ConnectTimeoutError | ProtocolError):
            return self.failure("lost" if is_connected else "unreachable", type(origin).__name__)
        return self.failure("other" if is_connected else "no_session", code or type(origin).__name__)

    def _typed_placeholder(self, position: int, value: object) -> str:
        return f"{{p{position}:{_PARAMETER_TYPES.get(type(value), 'Nullable(String)')}}}"

    def schemas(self, database: str | None = None) -> list[str]:
        return [name for (name,) in self.look_up("SELECT name FROM system.databases")]

    def _catalog(self, fields: str, table: str, name: str, schema: str, only: str | None) -> list[Row]:
        # A materialized view keeps its rows in a table named .inner…
        chosen = f"{name} = {bind('only')}" if only else f"NOT startsWith({name}, '.inner')"
        sql = f"SELECT {name}, {fields} FROM system.{table} WHERE database = {bind('schema')} AND {chosen}"
        return sorted(self.look_up(sql, {"schema": schema, "only": only}))

    def table_names(self, schema: str, database: str | None = None) -> list[str]:
        return [name for name, _ in self._catalog("engine", "tables", "name", schema, None)]

    def declarations(self, table: Table) -> "Declarations":
        from tieout.engines.clickhouse.declarations import read_declarations

        return read_declarations(self, table)

    def writer(self, table: Table) -> "Writer":
        from tieout.engines.clickhouse.writing import ClickHouseWriter

        return ClickHouseWriter(self.dialect, table)

    def tables(self, schema: str, database: str | None = None, only: str | None = None) -> list[Table]:
        columns, partitions = defaultdict[str, list[Column]](list), dict[str, str]()
        fields = "position, name, type, default_kind, is_in_partition_key"
        for table, _, name, declared, default, partition in self._catalog(fields, "columns", "table", schema, only):
            if default != "EPHEMERAL":
                columns[table].append(column_of(name, declared))
            if partition:
                partitions.setdefault(table, name)
        # A primary key only sorts the rows here, and is seldom meant to be unique, so none is reported.
        return [
            Table(
                schema,
                name,
                tuple(columns[name]),
                is_view=engine == "View",
                estimated_rows=rows,
                partition_column=partitions.get(name),
            )
            for name, engine, rows in self._catalog("engine, total_rows", "tables", "name", schema, only)
            if engine not in _QUEUE_ENGINES
        ]

    def relation(self, table: Table) -> Relation:
        relation = super().relation(table)
        self._tables_read[relation.source] = table
        return relation

    def hold(self, relations: Sequence[Relation]) -> bool:
        """Nothing can lock a table, so its storage is noted, and ``confirm_snapshot`` looks at it again."""
        tables = (self._tables_read.get(relation.source) for relation in relations)
        self._held = [(table, self._storage(table)) for table in tables if table]
        return True

    def confirm_snapshot(self) -> None:
        for table, before in self._held:
            now = self._storage(table)
            if now.uuid != before.uuid or not before.first_blocks <= now.first_blocks:
                raise self.failure("replaced")

    def _storage(self, table: Table) -> _Storage:
        parts = (
            "SELECT partition_id, min(min_block_number) FROM system.parts"
            f" WHERE active AND rows > 0 AND database = {bind('schema')} AND table = {bind('table')}"
            " GROUP BY partition_id"
        )
        first_blocks = self._look_up_if_granted(parts, {"schema": table.schema, "table": table.name})
        return _Storage(self._catalog("uuid", "tables", "name", table.schema, table.name), set(first_blocks or ()))

    def partitions(self, table: Table, column: Column) -> list[Partition] | None:
        # With FINAL, a row in one partition can hide a row in another.
        final = self._db.server_settings.get("final")
        if self._settings.get("final", final.value if final else "0").lower() not in ("0", "false"):
            return None
        return list_partitions(self._look_up_if_granted, table, column)

    def _look_up_if_granted(self, sql: str, params: Params | None = None) -> list[Row] | None:
        try:
            return self.look_up(sql, params)
        except TieoutError as error:
            if error.type != "permission":
                raise
        return None

    def partial_view(self, relation: Relation, table: Table | None) -> PartialView | None:
        """A query's plan shows the filters that apply to this user, under views too, and takes no grant to read."""
        with suppress(TieoutError):
            # The catalog leaves out the columns that have no grant. DESCRIBE refuses such a table.
            if table and self._look_up_if_granted(f"DESCRIBE TABLE {relation.source}") is None:
                return PartialView("a grant on single columns", "columns")
            lines = self.look_up(f"EXPLAIN actions = 1 SELECT 1 FROM {relation.source}", relation.params)
            plan = "\n".join(line for (line,) in lines)
            for step, cause in _HIDING_STEPS.items():
                if step in plan:
                    return PartialView(cause)
            # Under a Merge table, a policy's filter is not named as one.
            if table and not table.is_view and re.search(r"(?m)^\W*Filter\b", plan):
                return PartialView("a row policy", certain=False)
            if table and (table.schema, table.name) in self._masked_tables:
                return PartialView("a masking policy", "values", certain=False)
        self.run.check()
        return None

    @cached_property
    def _masked_tables(self) -> set[Row]:
        # Only ClickHouse Cloud has such policies.
        with suppress(TieoutError):
            return set(self.look_up("SELECT database, table FROM system.masking_policies"))
        return set()
