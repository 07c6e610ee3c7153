"""Why a statement failed on Trino, from the name of its error. The error's text can quote a row, and is never kept."""

import re
from collections.abc import Iterator

import requests
from trino.exceptions import HttpError, OperationalError, TrinoQueryError

from tieout.model.errors import ErrorType

_NAMES = {
    "denied": ("PERMISSION_DENIED",),
    "write": ("READ_ONLY_VIOLATION",),
    "unknown_name": (
        *("NOT_FOUND", "CATALOG_NOT_FOUND", "SCHEMA_NOT_FOUND", "TABLE_NOT_FOUND", "COLUMN_NOT_FOUND"),
        *("FUNCTION_NOT_FOUND", "TYPE_NOT_FOUND", "INVALID_VIEW", "VIEW_IS_STALE"),
    ),
    "invalid": (
        *("SYNTAX_ERROR", "OPERATOR_NOT_FOUND", "AMBIGUOUS_NAME", "AMBIGUOUS_FUNCTION_CALL", "INVALID_LITERAL"),
        *("EXPRESSION_NOT_AGGREGATE", "EXPRESSION_NOT_SCALAR", "NESTED_AGGREGATION", "UNSUPPORTED_SUBQUERY"),
        *("INVALID_ARGUMENTS", "INVALID_COLUMN_REFERENCE", "INVALID_PARAMETER_USAGE", "MISSING_COLUMN_NAME"),
    ),
    "value": (
        *("INVALID_CAST_ARGUMENT", "INVALID_FUNCTION_ARGUMENT", "DIVISION_BY_ZERO", "SUBQUERY_MULTIPLE_ROWS"),
        *("JSON_INPUT_CONVERSION_ERROR", "JSON_VALUE_RESULT_ERROR", "PATH_EVALUATION_ERROR"),
    ),
    "overflow": ("NUMERIC_VALUE_OUT_OF_RANGE",),
    "unsupported": ("NOT_SUPPORTED",),
    "time_limit": ("EXCEEDED_TIME_LIMIT", "EXCEEDED_CPU_LIMIT", "OPTIMIZER_TIMEOUT"),
    "quota": ("QUERY_QUEUE_FULL", "QUERY_REJECTED", "EXCEEDED_SCAN_LIMIT"),
    "replaced": ("HIVE_FILE_NOT_FOUND", "HIVE_PARTITION_DROPPED_DURING_QUERY", "HIVE_TABLE_DROPPED_DURING_QUERY"),
    "unreachable": ("SERVER_STARTING_UP", "NO_NODES_AVAILABLE"),
    "lost": ("SERVER_SHUTTING_DOWN", "REMOTE_HOST_GONE", "TOO_MANY_REQUESTS_FAILED", "PAGE_TRANSPORT_TIMEOUT"),
}
_CAUSES = {name: cause for cause, names in _NAMES.items() for name in names}
_HTTP_CAUSES = {"401": "credentials", "403": "denied"}
_GATEWAY_STATUSES = ("502", "503", "504")

_CANCELLED = "cancelled the query, as kill_query does. Run again."
_TOO_LARGE = "cannot take so large a query. Compare or watch fewer columns at a time."
_MISMATCH = (
    "rejected the query's types. Trino compares no text with a number or a time,"
    " so write a parameter as in CAST(:day AS DATE). See --dry-run."
)
OWN_CAUSES: dict[str, tuple[ErrorType, str]] = {
    **dict.fromkeys(("USER_CANCELED", "ADMINISTRATIVELY_KILLED", "ADMINISTRATIVELY_PREEMPTED"), ("query", _CANCELLED)),
    **dict.fromkeys(("QUERY_TEXT_TOO_LARGE", "QUERY_HAS_TOO_MANY_STAGES", "TOO_MANY_ARGUMENTS"), ("limit", _TOO_LARGE)),
    **dict.fromkeys(("COMPILER_ERROR", "QUERY_EXCEEDED_COMPILER_LIMIT"), ("limit", _TOO_LARGE)),
    "TYPE_MISMATCH": ("query", _MISMATCH),
    "ABANDONED_QUERY": ("timeout", "dropped a query whose rows were read too slowly. Raise its query.client.timeout."),
    "INVALID_SESSION_PROPERTY": ("usage", "refused one of the URL's session_properties. Check its name and value."),
    "SSLError": ("connection", "failed the TLS handshake. Check that the port takes HTTPS, and the option verify."),
}
"""By the error's code: its type, and what follows the server's name in its message."""


def cause_and_code(error: Exception, *, is_connected: bool) -> tuple[str, str]:
    """One of the causes that ``Engine.failure`` knows, and a code that is safe to print."""
    unknown = "other" if is_connected else "no_session"
    absent = "lost" if is_connected else "unreachable"
    if isinstance(error, TrinoQueryError):
        name = error.error_name or ""
        # The server takes a sum that overflows for a fault of its own.
        if error.error_exception == "java.lang.ArithmeticException":
            return "overflow", name
        return _CAUSES.get(name, "resources" if error.error_type == "INSUFFICIENT_RESOURCES" else unknown), name
    if isinstance(error, HttpError | OperationalError) and (stated := re.match("error ([0-9]{3})", str(error))):
        status = stated[1]
        return _HTTP_CAUSES.get(status, absent if status in _GATEWAY_STATUSES else unknown), f"HTTP {status}"
    for earlier in _chain(error):
        if isinstance(earlier, requests.ConnectionError | requests.Timeout | requests.exceptions.ChunkedEncodingError):
            return absent, type(earlier).__name__
    return unknown, type(error).__name__


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    """The error, and each one that was being handled when it was raised."""
    while error:
        yield error
        error = error.__context__
