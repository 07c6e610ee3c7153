"""The engines that tieout knows, by the schemes of their URLs. A driver is imported only when it is used."""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from tieout.engines.streamed_urls import PLUGIN, SQLALCHEMY
from tieout.model.connection import Connection
from tieout.model.errors import TieoutError

if TYPE_CHECKING:
    from tieout.engines.base import Engine
    from tieout.engines.run import Run


@dataclass(frozen=True, kw_only=True)
class Registration:
    schemes: tuple[str, ...]
    """The first is the one that a scope uses."""
    package: str
    """Its package under ``tieout.engines``, and the name of the extra that installs its driver."""
    driver: str
    """Its subclass of ``Engine``, in that package's ``driver`` module."""
    default_port: int | None = None
    is_file: bool = False
    """Whether its URL names a file, and not a server."""
    parameters_follow_semicolons: bool = False
    parameters_replace_address: bool = False
    """Whether ``host``, ``port`` and ``dbname`` among its parameters stand for those parts of the URL."""
    folds_names_to_upper_case: bool = False


ENGINES = (
    Registration(schemes=("duckdb",), package="duckdb", driver="DuckDB", is_file=True),
    Registration(schemes=("sqlite",), package="sqlite", driver="SQLite", is_file=True),
    Registration(
        schemes=("postgresql", "postgres"),
        package="postgres",
        driver="PostgreSQL",
        default_port=5432,
        parameters_replace_address=True,
    ),
    Registration(schemes=("mysql", "mariadb"), package="mysql", driver="MySQL", default_port=3306),
    Registration(schemes=("snowflake",), package="snowflake", driver="Snowflake", folds_names_to_upper_case=True),
    Registration(schemes=("bigquery",), package="bigquery", driver="BigQuery"),
    Registration(schemes=("clickhouse",), package="clickhouse", driver="ClickHouse", default_port=8123),
    Registration(
        schemes=("sc",), package="spark", driver="Spark", default_port=15002, parameters_follow_semicolons=True
    ),
    Registration(schemes=("trino",), package="trino", driver="Trino", default_port=8080),
)
BY_SCHEME = {scheme: engine for engine in ENGINES for scheme in engine.schemes}
# These have no scheme of their own. A connection names one of them if ``streamed_urls`` finds that it reads the URL.
_STREAMED = {
    SQLALCHEMY: Registration(schemes=(), package="sqlalchemy", driver="SQLAlchemy"),
    PLUGIN: Registration(schemes=(), package="plugin", driver="Plugin"),
}


def open_engine(connection: Connection, run: "Run") -> "Engine":
    """Connect, for as long as the run lasts."""
    known = BY_SCHEME.get(connection.engine) or _STREAMED[connection.engine]
    try:
        module = import_module(f"tieout.engines.{known.package}.driver")
    except ImportError:
        advice = f"Install tieout with its extra: tieout[{known.package}]."
        raise TieoutError("missing_driver", f"The driver for {known.driver} is not installed. {advice}") from None
    engine: Engine = getattr(module, known.driver)(connection, run)
    engine.open()
    return engine
