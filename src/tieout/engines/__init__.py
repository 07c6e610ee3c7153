"""Databases behind one interface. An engine is one file and one line here."""

from importlib import import_module

from tieout.engines.base import Engine
from tieout.engines.run import Run
from tieout.model.connection import Connection
from tieout.model.errors import TieoutError

# A URL's engine: its module, which is also the name of its extra, and its class.
_ENGINES = {
    "duckdb": ("duckdb", "DuckDB"),
    "sqlite": ("sqlite", "SQLite"),
    "postgresql": ("postgres", "PostgreSQL"),
    "mysql": ("mysql", "MySQL"),
    "snowflake": ("snowflake", "Snowflake"),
    "bigquery": ("bigquery", "BigQuery"),
    "clickhouse": ("clickhouse", "ClickHouse"),
    "sc": ("spark", "Spark"),
}


def open_engine(connection: Connection, run: Run) -> Engine:
    """Connect, for as long as the run lasts."""
    module, name = _ENGINES[connection.engine]
    try:
        engine: Engine = getattr(import_module(f"tieout.engines.{module}"), name)(connection, run)
    except ImportError:
        message = f"The driver for {name} is not installed. Install tieout with its extra: tieout[{module}]."
        raise TieoutError("missing_driver", message) from None
    engine.open()
    return engine
