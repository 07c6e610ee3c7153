"""The connection URL that a target of ``profiles.yml`` stands for."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from tieout.dbt_project.project import Project, dbt_variable, read_yaml, rendered
from tieout.model.connection import Connection
from tieout.model.errors import TieoutError
from tieout.model.names import find_name, shown


@dataclass(frozen=True)
class _Output:
    """A target's fields. Each is rendered when asked for, so that an unused one needs no variable."""

    fields: Mapping[str, Any] = field(repr=False)
    place: str
    folder: Path

    def get(self, *names: str) -> str:
        name = next((name for name in names if self.fields.get(name) is not None), None)
        return rendered(self.fields[name], f"{name} of {self.place}") if name else ""

    def need(self, *names: str) -> str:
        if value := self.get(*names):
            return value
        raise TieoutError("config", f"No {names[0]} in {self.place}. Add it, or pass --connection.")

    def unsupported(self, what: str) -> TieoutError:
        return TieoutError(
            "unsupported", f"tieout cannot connect with {what}, as {self.place} does. Pass --connection."
        )

    def url(self, scheme: str, host: str, port: str, path: list[str], **options: str) -> str:
        user = quote(self.get("user", "username"), safe="")
        password = quote(self.get("password", "pass"), safe="")
        sign_in = f"{user}{':' if password else ''}{password}@" if user else ""
        is_ipv6 = ":" in host
        address = f"[{host}]" if is_ipv6 else quote(host, safe="")
        if port:
            address += f":{port}"
        query = urlencode({name: value for name, value in options.items() if value}, quote_via=quote)
        place = "/".join([address, *(quote(part, safe="") for part in path)])
        return f"{scheme}://{sign_in}{place}{'?' if query else ''}{query}"


def find_profiles(project: Project, profiles_dir: str | Path | None) -> Path | None:
    """``profiles.yml`` where it was said to be, else in the project, the working folder or ``~/.dbt``."""
    if named := profiles_dir or dbt_variable("PROFILES_DIR"):
        return Path(named, "profiles.yml")
    paths = (folder / "profiles.yml" for folder in (project.folder, Path(), Path.home() / ".dbt"))
    return next((path for path in paths if path.exists()), None)


def connection_url(project: Project, profiles: Path, target: str | None, *, use_default: bool = True) -> str:
    """Without ``use_default``, a profile that has several targets is an error unless one is named."""
    name = dbt_variable("PROFILE") or project.setting("profile")
    if name is None:
        message = f"{project.folder} has no dbt_project.yml that names a profile. Check it, or pass --connection."
        raise TieoutError("config", message)
    document = read_yaml(profiles)
    try:
        profile = document[find_name(name, document, "profile", str(profiles))]
        target = target or dbt_variable("TARGET")
        if not target and not use_default and len(profile["outputs"]) > 1:
            message = f"dbt 2 does not record which target it built, and the profile {shown(name)} has several."
            raise TieoutError("config", f"{message} Set DBT_TARGET to that target's name, or pass --connection.")
        target = target or rendered(profile.get("target", "default"), f"target in {profiles}")
        fields = dict(profile["outputs"][find_name(target, profile["outputs"], "target", str(profiles))])
    except (KeyError, TypeError, AttributeError, ValueError):
        raise TieoutError("config", f"The profile {shown(name)} in {profiles} is malformed. Run `dbt debug`.") from None
    output = _Output(fields, f"the target {shown(target)} in {profiles}", project.folder)
    if (adapter := output.need("type")) not in _ADAPTERS:
        raise output.unsupported(f"the adapter {shown(adapter)}")
    return _ADAPTERS[adapter](output)


def database_files(project: Project, profiles: Path, database: str) -> list[str]:
    """The URLs of the DuckDB files, among all targets and what they attach, that dbt knows as this database."""
    found = set()
    try:
        profile = read_yaml(profiles)[dbt_variable("PROFILE") or project.setting("profile") or ""]
        outputs = [fields for fields in profile["outputs"].values() if fields.get("type") == "duckdb"]
        attached = [entry for target in outputs for entry in target.get("attach") or ()]
        for fields in (*outputs, *attached):
            output = _Output(dict(fields), str(profiles), project.folder)
            # Another target may need a variable that is not set here.
            with suppress(TieoutError):
                if (output.get("alias") or Path(output.need("path")).stem) == database:
                    found.add(_file("duckdb", output, output.need("path")))
    except (KeyError, TypeError, AttributeError, ValueError):
        return []
    return sorted(found)


def on_the_same_server(connection: Connection, database: str) -> str | None:
    """The URL of another database that the same account reaches only by a connection of its own, as on PostgreSQL."""
    if connection.engine != "postgresql":
        return None
    parts = urlsplit(connection.url)
    options = [option for option in parts.query.split("&") if option and not option.startswith("dbname=")]
    return f"{parts.scheme}://{parts.netloc}/{quote(database, safe='')}{'?' if options else ''}{'&'.join(options)}"


def _file(engine: str, output: _Output, path: str) -> str:
    # A colon before any slash marks :memory:, md: or a URL.
    if re.match("[^/]*:", path):
        raise output.unsupported("a database that is not a local file")
    # dbt opens a relative path from wherever it was started, which is most often the project's folder.
    in_the_project = output.folder / Path(path).expanduser()
    found = Path(path) if Path(path).exists() and not in_the_project.exists() else in_the_project
    return f"{engine}:///{found.resolve()}"


def _sqlite(output: _Output) -> str:
    paths = output.fields.get("schemas_and_paths")
    files = _Output(paths if isinstance(paths, dict) else {}, f"schemas_and_paths of {output.place}", output.folder)
    return _file("sqlite", output, files.need("main"))


def _postgres(output: _Output) -> str:
    # The target's schema becomes the default one, so that --against pairs a build's with production's.
    options = {name: output.get(name) for name in ("schema", "sslmode", "sslcert", "sslkey", "sslrootcert")}
    database = output.need("dbname", "database")
    return output.url("postgresql", output.need("host"), output.get("port"), [database], **options)


def _mysql(output: _Output) -> str:
    return output.url("mysql", output.need("server", "host"), output.get("port"), [output.need("schema", "database")])


def _snowflake(output: _Output) -> str:
    names = ("warehouse", "role", "authenticator", "token", "private_key")
    names_for_workloads = ("workload_identity_provider", "workload_identity_entra_resource")
    options = {name: output.get(name) for name in (*names, *names_for_workloads)}
    options["private_key_file"] = output.get("private_key_path")
    options["private_key_file_pwd"] = output.get("private_key_passphrase")
    path = [output.need("database"), output.need("schema")]
    return output.url("snowflake", output.need("account"), "", path, **options)


def _bigquery(output: _Output) -> str:
    # Default credentials would be another identity than the one that the profile names.
    if (method := output.get("method") or "oauth") not in ("oauth", "service-account"):
        raise output.unsupported(f"the method {shown(method)}")
    options = {"location": output.get("location"), "credentials_path": output.get("keyfile")}
    options["billing_project"] = output.get("execution_project")
    return output.url("bigquery", output.need("project", "database"), "", [output.need("dataset", "schema")], **options)


def _clickhouse(output: _Output) -> str:
    secure = output.get("secure").lower() == "true"
    port = output.get("port")
    # tieout speaks HTTP, so a port of the native protocol gives way to the usual HTTP one.
    if not port or port in ("9000", "9440") or output.get("driver") == "native":
        port = "8443" if secure else "8123"
    host, database = output.get("host") or "localhost", output.get("schema") or "default"
    return output.url("clickhouse", host, port, [database], secure="true" if secure else "")


# dbt-spark is absent: it connects by Thrift or ODBC, and its profile does not say where Spark Connect listens.
_ADAPTERS: dict[str, Callable[[_Output], str]] = {
    "duckdb": lambda output: _file("duckdb", output, output.get("path") or ":memory:"),
    "sqlite": _sqlite,
    "postgres": _postgres,
    "mysql": _mysql,
    "mariadb": _mysql,
    "snowflake": _snowflake,
    "bigquery": _bigquery,
    "clickhouse": _clickhouse,
}
