"""Reading the URL of a streamed engine. It is handed over as it stands, so only its scope is worked out here."""

import re
from urllib.parse import parse_qsl, unquote, urlsplit

from tieout.model.connection import Connection

SQLALCHEMY = "sqlalchemy"
PLUGIN = "plugin"
SQLALCHEMY_PREFIX = f"{SQLALCHEMY}+"
"""Before any of SQLAlchemy's URLs, it keeps tieout from using an engine of its own."""
PLUGIN_GROUP = "tieout.engines"
KNOWN_TO_SQLALCHEMY = ("mssql", "oracle", "firebird")

_DIALECT_GROUP = "sqlalchemy.dialects"
_SCHEME = re.compile(r"[a-z][a-z0-9_]*([+][a-z0-9_]+)*")
_DEFAULT_PORTS = {"mssql": 1433, "oracle": 1521, "firebird": 3050}
# These are the only parameters that a scope takes, since any other may be a credential.
_HOST_SETTINGS = ("server", "host", "dsn")
_DATABASE_SETTINGS = ("database", "service_name", "dbq")
_ODBC_SETTING = re.compile(r"\s*([^=;]+?)\s*=\s*(\{(?:[^}]|\}\})*\}|[^;]*)\s*(?:;|\Z)")
_PLAIN_NAME = re.compile(r"[\w .,:/\\$()~+-]*")


def streamed_engine_for(scheme: str) -> str | None:
    """Which of the two reads a scheme that is none of tieout's own, if either does."""
    if not _SCHEME.fullmatch(scheme):
        return None
    name, _, driver = scheme.partition("+")
    if name in KNOWN_TO_SQLALCHEMY or scheme.startswith(SQLALCHEMY_PREFIX):
        return SQLALCHEMY
    # Listing what is installed takes longer than a small run does.
    from importlib.metadata import entry_points

    if entry_points(group=PLUGIN_GROUP, name=name):
        return PLUGIN
    return SQLALCHEMY if driver or entry_points(group=_DIALECT_GROUP, name=name) else None


def streamed_connection(engine: str, scheme: str, rest: str) -> Connection:
    """It raises ``ValueError`` for a URL whose scope could hold a part of a credential."""
    name = scheme.removeprefix(SQLALCHEMY_PREFIX).partition("+")[0]
    parts = urlsplit(f"//{rest}")
    # An @ past the host is the sign of an unencoded password, whose start would pass for the host.
    if "@" in parts.path + parts.query or "#" in rest or rest.count("@") > 1 or not rest.isprintable():
        raise ValueError
    settings = {key.lower(): value for key, value in parse_qsl(parts.query)}
    settings |= _odbc_settings(settings.get("odbc_connect", ""))
    host = unquote(parts.hostname or "") or _first(settings, _HOST_SETTINGS)
    path = unquote(parts.path.removeprefix("/"))
    database = "/".join(filter(None, (path, _first(settings, _DATABASE_SETTINGS))))
    if not _PLAIN_NAME.fullmatch(host + database):
        raise ValueError
    address = f"[{host}]" if parts.hostname and ":" in host else host
    if parts.port and parts.port != _DEFAULT_PORTS.get(name):
        address += f":{parts.port}"
    scope = f"{name}://{address}/{database}".removesuffix("/")
    return Connection(engine, f"{scheme}://{rest}", scope, host, parts.port, path=(path,) if path else ())


def _odbc_settings(text: str) -> dict[str, str]:
    """A value in braces may hold semicolons, so a password's tail is never taken for another setting."""
    return {key.lower(): value.strip("{} ") for key, value in _ODBC_SETTING.findall(text)}


def _first(settings: dict[str, str], names: tuple[str, ...]) -> str:
    return next((settings[name] for name in names if name in settings), "")
