"""The cause of a driver's error, from its code alone. Its text can quote a row or a password."""

import re
from collections.abc import Mapping

_CODE = re.compile(r"[0-9A-Z]{5}|[A-Z]{3}-[0-9]{4,5}|SQLITE_[A-Z_]+")
"""A SQLSTATE, or a code of Oracle's or of SQLite's."""
# The longest start of a SQLSTATE that is listed here decides.
_BY_SQLSTATE = {
    "08": "lost",
    "0A": "unsupported",
    "22": "value",
    "22003": "overflow",
    "22021": "encoding",
    "25006": "write",
    "28": "credentials",
    "3D": "no_database",
    "40": "conflict",
    "42": "invalid",
    "42501": "denied",
    **dict.fromkeys(("42S02", "42S22", "42703", "42P01"), "unknown_name"),
    "HYT00": "time_limit",
}
_WHILE_CONNECTING = {"lost": "unreachable", "time_limit": "unreachable"}
_CAUSES_OF_NO_CONNECTION = ("unreachable", "credentials", "no_database")


class ServerError(Exception):
    """An error that the server gave as a row, with its number."""


def code_of(error: Exception) -> str:
    """The server's code if the driver gives one apart from its text, and else the error's class."""
    error = getattr(error, "orig", None) or error
    first = error.args[0] if error.args else None
    if isinstance(error, ServerError) or (isinstance(first, int) and len(error.args) > 1):
        return str(first)
    codes = [getattr(error, "sqlstate", None), getattr(error, "sqlite_errorname", None)]
    codes.append(getattr(first, "full_code", None))
    # An ODBC driver gives the SQLSTATE first, and then the text. An only argument may be a row's value.
    if len(error.args) > 1:
        codes.append(first)
    return next((code for code in codes if isinstance(code, str) and _CODE.fullmatch(code)), type(error).__name__)


def cause_of(code: str, own_causes: Mapping[str, str], *, is_connected: bool) -> str:
    by_state = _BY_SQLSTATE.get(code) or _BY_SQLSTATE.get(code[:2]) if _CODE.fullmatch(code) else None
    cause = own_causes.get(code) or by_state or "other"
    if is_connected:
        # Firebird gives the SQLSTATE of a refused sign-in for a missing grant too.
        return "denied" if cause == "credentials" else cause
    cause = _WHILE_CONNECTING.get(cause, cause)
    return cause if cause in _CAUSES_OF_NO_CONNECTION else "no_session"
