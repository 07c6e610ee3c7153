"""Finding a model's table: in the build's database, and in production's."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from tieout import settings
from tieout.build_diff.request import DbtDiffRequest
from tieout.dbt_project.artifacts import Model, RunResults
from tieout.dbt_project.connection import chosen_connection, profiles_dir_of
from tieout.dbt_project.profiles import connection_url, database_files, find_profiles, on_the_same_server
from tieout.dbt_project.project import Project
from tieout.engines.base import Engine
from tieout.engines.dialect import Dialect
from tieout.engines.registry import open_engine
from tieout.engines.run import Run
from tieout.engines.urls import parse_connection
from tieout.model.errors import TieoutError
from tieout.model.names import match_name, shown
from tieout.model.schema import Table
from tieout.recon.suite.listing import dotted

_PARTS_WITH_A_DATABASE = 3


@dataclass(frozen=True)
class Place:
    """A table, and how to reach it."""

    url: str = field(repr=False)
    scope: str
    name: str
    """As a request of reconcile takes it."""
    table: Table
    dialect: Dialect
    identity: tuple[str | None, ...]
    """Equal for two places that are the very same table."""


class Places:
    def __init__(self, request: DbtDiffRequest, project: Project, results: RunResults, run: Run) -> None:
        self._project, self._run = project, run
        self._engines: dict[str, Engine] = {}
        folder = request.profiles_dir or profiles_dir_of(results)
        self._profiles = find_profiles(project, folder)
        target, use_default = request.target or results.target, not results.omits_target
        chosen = chosen_connection(request.connection, project, folder, target, use_default=use_default)
        self._build = self._engine(chosen)
        production = self._production_url(request)
        self._production = None if production is None else self._engine(production)

    def _production_url(self, request: DbtDiffRequest) -> str | None:
        if request.state_target is None:
            given = request.state_connection
            return settings.variable("TIEOUT_STATE_CONNECTION") if given is None else given
        if request.state_connection is not None or not request.state_target.strip():
            raise TieoutError("usage", "Give --state-target a target's name, or pass --state-connection, but not both.")
        if self._profiles is None:
            raise TieoutError("config", "--state-target needs a profiles.yml, and none was found. Pass --profiles-dir.")
        return connection_url(self._project, self._profiles, request.state_target)

    def _engine(self, url: str | None) -> Engine:
        # The URL is parsed anew, since TIEOUT_SCOPE would give two databases one name.
        connection = parse_connection(settings.connection(url).url)
        if connection.url not in self._engines:
            self._engines[connection.url] = open_engine(connection, self._run)
        return self._engines[connection.url]

    def in_build(self, model: Model) -> Place:
        """A table of the same name in another database is not what dbt built, so the database must match."""
        if place := self._find(self._build, model) or self._find_nearby(self._build, model):
            return place
        cause = f"dbt built it in the database {shown(model.database or '')}, and {self._build.connection.scope} is not"
        raise TieoutError("not_found", f"{cause} that. Check --target, --connection and TIEOUT_CONNECTION.")

    def in_production(self, model: Model, databases: Collection[str | None]) -> Place:
        """``databases`` are all those that production's manifest names."""
        engine = self._production or self._build
        if place := self._find(engine, model):
            return place
        # A database that was named outright may be a copy of production under another name.
        if self._production and not any(_is_own(engine, database) for database in databases if database):
            return _place(engine, [model.schema, model.alias])
        if place := self._find_nearby(engine, model):
            return place
        cause = f"Production has it in the database {shown(model.database or '')}, which tieout cannot find."
        raise TieoutError("not_found", f"{cause} Name it with --state-target or --state-connection.")

    def _find(self, engine: Engine, model: Model) -> Place | None:
        """None if the engine cannot read the model's database."""
        if model.database is None or _is_own(engine, model.database):
            return _place(engine, [model.schema, model.alias])
        if match_name(model.database, engine.databases()):
            return _place(engine, [model.database, model.schema, model.alias])
        return None

    def _find_nearby(self, engine: Engine, model: Model) -> Place | None:
        """In another database of the same server, or in the one file of that name which the profile knows."""
        database = model.database or ""
        files = database_files(self._project, self._profiles, database) if self._profiles else []
        url = on_the_same_server(engine.connection, database) or (files[0] if len(files) == 1 else None)
        return None if url is None else _place(self._engine(url), [model.schema, model.alias])


def refuse_same_table(production: Place, build: Place) -> None:
    if production.identity == build.identity:
        cause = f"Production and the build are the very same table, {build.name}, so nothing can be compared."
        raise TieoutError("config", f"{cause} Build it in a schema of its own, or check --state and --state-target.")


def _is_own(engine: Engine, database: str) -> bool:
    if engine.dialect.name_parts < _PARTS_WITH_A_DATABASE or engine.database is None:
        return True
    # dbt calls a database in a file by the file's name, which DuckDB may have had to change.
    file_names = [Path(path).stem for path in engine.connection.path if Path(path).is_absolute()]
    return match_name(database, {engine.database, *file_names}) is not None


def _place(engine: Engine, parts: list[str]) -> Place:
    name = dotted(parts)
    try:
        table = engine.resolve(name)
    except TieoutError:
        # A failed statement may have spoiled the transaction that the other models are looked up in.
        engine.refresh()
        raise
    if not table.columns:
        raise TieoutError("query", f"{name} has no column that can be read. Check the view, and the grants.")
    connection = engine.connection
    server = connection.host or engine.namespace
    identity = (server, str(connection.port), table.database or engine.database, table.schema, table.name)
    return Place(connection.url, connection.scope, name, table, engine.dialect, identity)
