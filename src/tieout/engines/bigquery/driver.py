"""Talking to BigQuery: connecting, its catalog, streaming rows, and its errors."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar

import google.auth
import requests
from google.api_core.exceptions import BadRequest, Forbidden, GoogleAPICallError, NotFound, RetryError
from google.auth.credentials import AnonymousCredentials
from google.auth.exceptions import GoogleAuthError, TransportError
from google.cloud import bigquery
from google.oauth2 import service_account
from requests.exceptions import SSLError

from tieout.engines.base import CANCEL_SECONDS, Row, text_batches
from tieout.engines.bigquery.dialect import BigQueryDialect
from tieout.engines.bigquery.partitions import LISTING, as_partitions
from tieout.engines.bigquery.types import column_of, with_members
from tieout.engines.time_travel import TimeTravel
from tieout.model.errors import ErrorType, TieoutError
from tieout.model.names import find_name
from tieout.model.schema import Column, Key, PartialView, Partition, Table
from tieout.sql.relation import Relation

if TYPE_CHECKING:
    import pyarrow as pa

    from tieout.engines.writing import Writer
    from tieout.model.declarations import Declarations

T = TypeVar("T")
# By reason, then by HTTP status.
_CAUSES: dict[object, str] = {
    **dict.fromkeys(("quotaExceeded", "rateLimitExceeded", "jobRateLimitExceeded", "responseTooLarge", 429), "quota"),
    **dict.fromkeys(("billingTierLimitExceeded", "billingNotEnabled", "bytesBilledLimitExceeded"), "quota"),
    "timeout": "time_limit",
    "resourcesExceeded": "resources",
    "invalidQuery": "invalid",
    "accessDenied": "denied",
    "notFound": "unknown_name",
    401: "credentials",
}
# One reason covers every fault of a query or its values, so the start of the text must tell them apart.
_INVALID = {
    r"\w+ overflow": "overflow",
    "unrecognized name|function not found": "unknown_name",
    "the query is too large": "quota",
    r"bad \w+ value|invalid (date|time|\w*numeric)|division by zero": "value",
}
# By a phrase of the error's text.
_OWN_CAUSES: dict[str, tuple[ErrorType, str]] = {
    "partition elimination": ("query", "A table demands a filter on its partition column. Add one to the filter."),
    "drive credentials": (
        "permission",
        "A table is a file in Google Drive that this account cannot read. Share the file with it, or sign in to gcloud"
        " with --enable-gdrive-access.",
    ),
    "bigquery.jobs.create": (
        "permission",
        "This account may not run queries in that project. Name one where it may with billing_project in the URL.",
    ),
    "overridetimetravelrestrictions": (
        "permission",
        "A table has had a row access policy, so its past cannot be read. Add time_travel=false to the URL.",
    ),
    "invalid snapshot time": ("query", "A table was replaced during the run. Run again, or add time_travel=false."),
}
# A table over a Google Sheet is read from Drive with the caller's own token.
_SCOPES = ["https://www.googleapis.com/auth/cloud-platform", "https://www.googleapis.com/auth/drive.readonly"]
_PARAMETER_TYPES = {int: "INT64", float: "FLOAT64"}
# By default the client would try an absent server for ten minutes.
_RETRY_SECONDS = 15
_RETRY: Any = bigquery.DEFAULT_RETRY.with_timeout(_RETRY_SECONDS)
_LEAST_BILLED = 10 * 2**20
"""The bytes that BigQuery bills for each table, however little of it is read."""
_CATALOG_THREADS = 8


class BigQuery(TimeTravel):
    dialect = BigQueryDialect()
    rolls_up = True
    _job: Any = None

    def _connect(self) -> None:
        place, options = self.connection, self.connection.options
        known = ("location", "billing_project", "credentials_path", "endpoint", "time_travel")
        if len(place.path) != 1 or not set(options) <= set(known):
            raise TieoutError(
                "usage", f"Write a BigQuery URL as bigquery://project/dataset, with any of {', '.join(known)}."
            )
        self.database = place.host
        self.default_schema = place.path[0]
        self._tagged: set[tuple[str | None, str, str]] = set()
        """The tables that have a column under a policy tag or a data policy."""
        self._db: Any = bigquery.Client(
            project=options.get("billing_project") or place.host,
            credentials=self._credentials(),
            client_options={"api_endpoint": options.get("endpoint")},
        )
        try:
            dataset = self._db.get_dataset(self._dataset(self.default_schema, None), retry=_RETRY)
        except NotFound:
            raise self.failure("no_database") from None
        self._location = options.get("location") or dataset.location
        self._refresh()

    def _credentials(self) -> Any:
        options = self.connection.options
        auth: Any = google.auth
        if options.get("endpoint", "").startswith("http://"):
            # This is an emulator. No token goes out unencrypted.
            return AnonymousCredentials()  # type: ignore[no-untyped-call]
        if "credentials_path" in options:
            # Only a service account's key is taken: another file can name a program to run or an address to call.
            keys: Any = service_account.Credentials
            try:
                return keys.from_service_account_file(options["credentials_path"], scopes=_SCOPES)
            except (OSError, ValueError, AttributeError):
                raise GoogleAuthError from None
        return auth.default(_SCOPES)[0]

    def _start(self, sql: str, values: list[object], **settings: object) -> Any:
        config = bigquery.QueryJobConfig(
            default_dataset=self._dataset(self.default_schema, None),
            labels={"tool": "tieout"},
            query_parameters=[
                bigquery.ScalarQueryParameter(f"p{at}", _PARAMETER_TYPES.get(type(value), "STRING"), value)  # type: ignore[arg-type]
                for at, value in enumerate(values)
            ],
            **settings,
        )
        return self._db.query(sql, config, location=self._location, retry=_RETRY, job_retry=None)

    def _at_one_time(self, send: Callable[[str], T], sql: str) -> T:
        """No statement may read a table both as it was and as it is, as a view or a subquery beside it does."""
        try:
            return send(sql)
        except BadRequest as error:
            if "SYSTEM_TIME" not in str(error) or self._as_of() not in sql:
                raise
        self.consistency = "per_statement"
        return send(sql.replace(self._as_of(), ""))

    def _result(self, sql: str, values: list[object]) -> Iterator[Row]:
        limits = {}
        if self.run.max_bytes is not None:
            estimate = self._estimate(sql, values) or 0
            # The server holds the statement to the same limit, should the estimate prove low.
            allowed = estimate + self.run.spend(estimate)
            limits["maximum_bytes_billed"] = max(allowed, 2 * _LEAST_BILLED)

        def send(text: str) -> Any:
            self._job = self._start(text, values, **limits)
            return self._job.result(retry=_RETRY, job_retry=None)

        return map(tuple, self._at_one_time(send, sql))

    def _rows(self, sql: str, values: list[object]) -> list[Row]:
        return list(self._result(sql, values))

    def _stream(self, sql: str, values: list[object]) -> Iterator["pa.RecordBatch"]:
        return text_batches(self._result(sql, values))

    def _estimate(self, sql: str, values: list[object]) -> int | None:
        job = self._at_one_time(lambda text: self._start(text, values, dry_run=True, use_query_cache=False), sql)
        return int(job.total_bytes_processed or 0)

    def _describe(self, sql: str, values: list[object]) -> tuple[Column, ...]:
        # A user's query is sent as it is, so it reads the present.
        self.consistency = "per_statement"
        return tuple(map(column_of, self._start(sql, values, dry_run=True).schema))

    def _now(self) -> int:
        job = self._start("SELECT UNIX_MICROS(CURRENT_TIMESTAMP()) AS micros", [])
        ((micros,),) = job.result(retry=_RETRY, job_retry=None)
        return int(micros)

    def _cancel(self) -> None:
        if self._job:
            self._job.cancel(retry=None, timeout=CANCEL_SECONDS)

    def _close(self) -> None:
        self._db.close()

    def _classify(self, error: Exception) -> TieoutError:
        if isinstance(error, RetryError) and error.cause:
            error = error.cause
        is_connected = hasattr(self, "_moment")
        unknown = "other" if is_connected else "no_session"
        if isinstance(error, requests.ConnectionError | requests.Timeout | TransportError):
            cause = "lost" if is_connected else "unreachable"
            return self.failure(unknown if isinstance(error, SSLError) else cause, type(error).__name__)
        if isinstance(error, GoogleAuthError):
            advice = "Run gcloud auth application-default login, or check credentials_path."
            return TieoutError("authentication", f"No working Google credentials for {self.connection.scope}. {advice}")
        if not isinstance(error, GoogleAPICallError):
            return self.failure(unknown, type(error).__name__)
        detail = next((item for item in error.errors if isinstance(item, dict)), {})
        reason = detail.get("reason")
        for phrase, (type_of_error, sentence) in _OWN_CAUSES.items():
            if phrase in str(error).lower():
                return TieoutError(type_of_error, sentence, reason)
        cause = _CAUSES.get(reason) or _CAUSES.get(error.code) or unknown
        if cause == "invalid":
            text = str(detail.get("message", "")).lower()
            cause = next((found for start, found in _INVALID.items() if re.match(start, text)), cause)
        return self.failure(cause, reason or error.code)

    def _placeholder(self, position: int) -> str:
        return f"@p{position}"

    def _source(self, table: Table) -> str:
        source = ".".join(map(self.dialect.quote, (table.database or self.connection.host, table.schema, table.name)))
        # Without an alias, a column named as its table would stand for the whole row.
        clashes = any(column.name.lower() == table.name.lower() for column in table.columns)
        return f"{source} AS tie_table" if clashes else source

    def _as_of(self) -> str:
        return f"FOR SYSTEM_TIME AS OF TIMESTAMP '{self._moment}'"

    def _dataset(self, schema: str, database: str | None) -> bigquery.DatasetReference:
        return bigquery.DatasetReference(database or self.connection.host, schema)

    def resolve_schema(self, parts: Sequence[str]) -> tuple[str, str | None]:
        # No listing holds every project that can be read.
        if len(parts) < 2 or parts[0] == self.database:
            return super().resolve_schema(parts[-1:])
        return find_name(parts[1], self.schemas(parts[0]), "schema", self.connection.scope), parts[0]

    def schemas(self, database: str | None = None) -> list[str]:
        with self._guarded():
            return [found.dataset_id for found in self._db.list_datasets(database or self.database, retry=_RETRY)]

    def table_names(self, schema: str, database: str | None = None) -> list[str]:
        with self._guarded():
            listed = self._db.list_tables(self._dataset(schema, database), retry=_RETRY)
            return sorted(found.table_id for found in listed)

    def declarations(self, table: Table) -> "Declarations":
        from tieout.engines.bigquery.declarations import read_declarations

        with self._guarded():
            found = self._db.get_table(self._dataset(table.schema, table.database).table(table.name), retry=_RETRY)
        return read_declarations(found, table)

    def writer(self, table: Table) -> "Writer":
        from tieout.engines.bigquery.writing import BigQueryWriter

        return BigQueryWriter(self.dialect, table, self.connection.host)

    def tables(self, schema: str, database: str | None = None, only: str | None = None) -> list[Table]:
        names = [name for name in self.table_names(schema, database) if only in (None, name)]
        # The API is free, where INFORMATION_SCHEMA is billed.
        with self._guarded(), ThreadPoolExecutor(_CATALOG_THREADS) as pool:
            return list(pool.map(lambda name: self._table(schema, name, database), names))

    def _table(self, schema: str, name: str, database: str | None) -> Table:
        try:
            found = self._db.get_table(self._dataset(schema, database).table(name), retry=_RETRY)
        except Forbidden:
            return Table(schema, name, (), database=database)
        if found.table_type == "TABLE":
            self._with_history.add((database, schema, name))
        parts = (part.to_api_repr() for field in found.schema for part in with_members(field))
        if any((part.get("policyTags") or {}).get("names") or part.get("dataPolicies") for part in parts):
            self._tagged.add((database, schema, name))
        primary = found.table_constraints and found.table_constraints.primary_key
        partitioning = found.time_partitioning or found.range_partitioning
        return Table(
            schema,
            name,
            tuple(map(column_of, found.schema)),
            (Key(tuple(primary.columns), primary=True, enforced=False),) if primary else (),
            database,
            is_view=found.table_type == "VIEW",
            estimated_rows=found.num_rows if found.table_type == "TABLE" else None,
            partition_column=(partitioning.field or "_PARTITIONTIME") if partitioning else None,
            needs_partition_filter=bool(found.require_partition_filter),
        )

    def partitions(self, table: Table, column: Column) -> list[Partition] | None:
        if (
            table.database,
            table.schema,
            table.name,
        ) not in self._with_history or table.partition_column != column.name:
            return None
        place = ".".join(map(self.dialect.quote, (table.database or self.connection.host, table.schema)))
        try:
            listed = self.look_up(LISTING.format(place=place), {"table": table.name})
        except TieoutError as error:
            # The view takes a grant of its own, and without it the table is simply read whole.
            if error.type not in ("permission", "query"):
                raise
            return None
        return as_partitions(listed, datetime.fromisoformat(self._moment))

    def partial_view(self, relation: Relation, table: Table | None) -> PartialView | None:
        """BigQuery shows that a policy applies, but not whether it lets this account see everything."""
        statistics = {}
        with suppress(TieoutError), self._guarded():
            # A dry run is free. It reads the present, since the past of a table with a policy is refused.
            sql, values = self._bound(relation.select(["*"]).replace(self._as_of(), ""), relation.params)
            statistics = self._start(sql, values, dry_run=True, use_query_cache=False)._properties["statistics"]
        self.run.check()
        is_filtered = statistics.get("rowLevelSecurityStatistics", {}).get("rowLevelSecurityApplied")
        if is_filtered or (table and self._has_row_policies(table)):
            return PartialView("a row access policy", certain=False)
        is_masked = statistics.get("dataMaskingStatistics", {}).get("dataMaskingApplied")
        if is_masked or (table and (table.database, table.schema, table.name) in self._tagged):
            return PartialView("a policy tag", "values", certain=False)
        return None

    def _has_row_policies(self, table: Table) -> bool:
        """Listing them is free, but takes a permission that a reader may lack. The client has no method for it."""
        path = self._dataset(table.schema, table.database).table(table.name).path
        with suppress(TieoutError), self._guarded():
            answer = self._db._connection.api_request("GET", f"{path}/rowAccessPolicies", timeout=_RETRY_SECONDS)
            return bool(answer.get("rowAccessPolicies"))
        return False
