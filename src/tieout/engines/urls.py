"""Reading a connection URL."""

import re
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from tieout.engines.registry import BY_SCHEME, Registration
from tieout.engines.streamed_urls import streamed_connection, streamed_engine_for
from tieout.model.connection import Connection
from tieout.model.credentials import without_credentials
from tieout.model.errors import TieoutError

_MALFORMED = (
    "The connection URL is malformed. Percent-encode any @ : / ? or # in its values, start its parameters with ?,"
    " and check the port."
)
_STRAY_PARAMETER = re.compile(r"(?i)[&;?,:\s][\w-]+\s*=|(password|pwd|token)\s*=|://")


def parse_connection(url: str) -> Connection:
    scheme, separator, rest = url.strip().partition("://")
    # SQLAlchemy and Airflow name a driver after a plus sign.
    engine = BY_SCHEME.get(scheme.lower().partition("+")[0])
    try:
        if separator and engine:
            return _file(engine.schemes[0], rest) if engine.is_file else _server(engine, rest)
        if separator and (streamed := streamed_engine_for(scheme.lower())):
            return streamed_connection(streamed, scheme.lower(), rest)
    except ValueError:
        raise TieoutError("usage", _MALFORMED) from None
    schemes = ", ".join(f"{name}://" for name in BY_SCHEME)
    advice = f"Start it with one of {schemes} or with a dialect and a driver of SQLAlchemy, such as mssql+pyodbc://"
    raise TieoutError("usage", f"The connection is not a URL that tieout knows. {advice}")


def _file(scheme: str, rest: str) -> Connection:
    name = rest.partition("?")[0]
    if not name.startswith("/") or name == "/":
        raise TieoutError("usage", f"Name the file as {scheme}:///relative.db or {scheme}:////absolute.db.")
    file = Path(name[1:])
    if without_credentials(name) != name and not file.exists():
        raise ValueError
    path = str(file.resolve())
    return Connection(scheme, f"{scheme}:///{path}", f"{scheme}:///{path}", path=(path,))


def _server(engine: Registration, rest: str) -> Connection:
    scheme = engine.schemes[0]
    url = f"{scheme}://{rest}"
    parts = urlsplit(re.split("/?;", url)[0] if engine.parameters_follow_semicolons else url)
    # An @ past the host is the sign of an unencoded password, whose start would pass for the host.
    if "@" in parts.path + parts.query or "#" in url or not url.isprintable():
        raise ValueError
    options = dict(parse_qsl(parts.query, keep_blank_values=True))
    host, port = unquote(parts.hostname or ""), parts.port
    path = [unquote(part) for part in parts.path.split("/") if part]
    if engine.parameters_follow_semicolons:
        path = [unquote(name) for part in ("catalog", "schema") for name in re.findall(f";{part}=([^;]+)", url)]
    if engine.parameters_replace_address:
        host = options.get("host", host)
        port = int(options["port"]) if "port" in options else port
        path = [options["dbname"]] if "dbname" in options else path
    # A parameter that lacks its question mark would become part of the scope, which is printed.
    if any(_STRAY_PARAMETER.search(part) for part in (host, *path)):
        raise ValueError
    return Connection(
        engine=scheme,
        url=url,
        scope=_scope(engine, host, port, path),
        host=host,
        port=port or engine.default_port,
        user=unquote(parts.username) if parts.username else options.get("user"),
        password=unquote(parts.password) if parts.password else options.get("password"),
        path=tuple(path),
        options=options,
    )


def _scope(engine: Registration, host: str, port: int | None, path: list[str]) -> str:
    """Every spelling of one database gives the same scope."""
    address = f"[{host}]" if ":" in host else host
    if port and port != engine.default_port:
        address += f":{port}"
    names = [name.upper() for name in path] if engine.folds_names_to_upper_case else path
    return "/".join([f"{engine.schemes[0]}://{address}", *names])
