"""An empty schema on each warehouse. With TIEOUT_TEST_<ENGINE> set to a URL, it is made in that account."""

import atexit
import io
import json
import math
import os
from datetime import date
from decimal import Decimal
from typing import ClassVar
from urllib.parse import urlsplit
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.databases import Database
from tests.warehouses import servers, trino_server
from tieout.engines.urls import parse_connection
from tieout.model.schema import Kind

ARROW = {
    "INTEGER": pa.int64(),
    "STRING": pa.string(),
    "NUMERIC": pa.decimal128(38, 9),
    "FLOAT": pa.float64(),
    "BOOLEAN": pa.bool_(),
    "DATE": pa.date32(),
    "DATETIME": pa.timestamp("us"),
    "TIMESTAMP": pa.timestamp("us", "UTC"),
    "BYTES": pa.binary(),
}


class Account:
    """Stands in for a server. It drops the schemas that tests made in a real account."""

    def __init__(self):
        self.made = []

    def close(self):
        for database in self.made:
            database.execute(database.drop.format(database.name))

    def url(self, schema):
        parts = urlsplit(os.environ[self.variable])
        return parts._replace(path=f"{parts.path.rstrip('/').rpartition('/')[0]}/{schema}").geturl()


def account_or(emulator):
    variable = f"TIEOUT_TEST_{emulator.__name__.upper()}"
    return type(emulator.__name__, (Account,), {"variable": variable}) if os.environ.get(variable) else emulator


class Warehouse(Database):
    """Rows are loaded as text literals, each cast to its column's type."""

    slow = True
    emulator_lacks: ClassVar = {}
    """What the stand-in cannot show, and why."""

    def needs(self, feature):
        """Skip the test where a stand-in would pass it whatever tieout did. A real account runs it."""
        if feature in self.emulator_lacks and not isinstance(self.server, Account):
            reason = self.emulator_lacks[feature]
            pytest.skip(f"{feature} not tested: {reason}; set TIEOUT_TEST_{self.engine.upper()}")

    def create(self, folder):
        self.name = f"tieout_test_{uuid4().hex[:10]}"
        self.url, self.declared = self.server.url(self.name), {}
        self.place = parse_connection(self.url)
        self.make()
        getattr(self.server, "made", []).append(self)

    def quote(self, name):
        return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"

    def execute(self, *statements):
        return [self.send(statement) for statement in statements][-1]

    def load(self, table, columns, rows=()):
        if isinstance(columns, str):
            columns = dict(column.split(" ", 1) for column in columns.split(", "))
        self.declared[table] = [self.types.get(spelling, spelling) for spelling in columns.values()]
        fields = ", ".join(f"{self.quote(n)} {t}" for n, t in zip(columns, self.declared[table], strict=True))
        self.replace(self.quote(table), fields)
        self.insert(table, rows)

    def replace(self, table, fields):
        self.execute(f"CREATE OR REPLACE TABLE {table} ({fields})")

    def insert(self, table, rows):
        rows, types = list(rows), self.declared[table]
        for start in range(0, len(rows), 1000):
            values = ", ".join(f"({', '.join(map(self.literal, row))})" for row in rows[start : start + 1000])
            self.execute(self.inserting(self.quote(table), types, values))

    def literal(self, value):
        if value is None:
            return "NULL"
        if isinstance(value, float) and not math.isfinite(value):
            value = "NaN" if math.isnan(value) else value
        text = value.hex() if isinstance(value, bytes) else str(value)
        text = text.lower() if isinstance(value, bool) else text
        text = text if isinstance(value, str | float | int | bytes | date) else format(value, "f")
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"

    def casts(self, types, name):
        return ", ".join(
            self.from_hex.format(name(at)) if type_name == self.types["binary"] else f"CAST({name(at)} AS {type_name})"
            for at, type_name in enumerate(types)
        )


class ClickHouse(Warehouse):
    engine = "clickhouse"
    server_type = account_or(servers.ClickHouse)
    drop = "DROP DATABASE {}"
    # It has no type for bytes, so they are kept as hex.
    types: ClassVar = {
        name: f"Nullable({spelling})"
        for name, spelling in {
            **dict.fromkeys(("text", "binary"), "String"),
            "int": "Int64",
            "decimal": "Decimal(18, 4)",
            "wide": "Decimal(38, 9)",
            "float": "Float64",
            "bool": "Bool",
            "date": "Date32",
            "timestamp": "DateTime64(6, 'UTC')",
        }.items()
    }

    def make(self):
        import clickhouse_connect

        at = self.place
        secure = at.options.get("secure") == "true"
        self.client = clickhouse_connect.get_client(
            host=at.host,
            port=at.port,
            username=at.user,
            password=at.password,
            secure=secure,
            autogenerate_session_id=False,
        )
        self.send(f"CREATE DATABASE {self.name}")
        self.client.database = self.name

    def send(self, statement):
        if statement.startswith("SELECT"):
            return [tuple(row) for row in self.client.query(statement).result_rows]
        self.client.command(statement, settings={"max_query_size": 10**7, "precise_float_parsing": 1})
        return []

    def replace(self, table, fields):
        self.execute(f"CREATE OR REPLACE TABLE {table} ({fields}) ENGINE = MergeTree ORDER BY ()")

    def inserting(self, table, types, values):
        texts = ", ".join(f"c{at} Nullable(String)" for at in range(len(types)))
        casts = ", ".join(f"CAST(c{at} AS {name})" for at, name in enumerate(types))
        return f"INSERT INTO {table} SELECT {casts} FROM values('{texts}', {values})"


class Spark(Warehouse):
    engine = "spark"
    server_type = servers.Spark
    from_hex = "unhex({})"
    types: ClassVar = Database.types | {
        "text": "STRING",
        "float": "DOUBLE",
        "timestamp": "TIMESTAMP_NTZ",
        "binary": "BINARY",
    }

    def make(self):
        self.send(f"CREATE SCHEMA {self.name}")

    def quote(self, name):
        return "`" + name.replace("`", "``") + "`"

    def send(self, statement):
        import tieout.engines.spark.driver  # noqa: F401  # it silences the client's warning about pandas

        if not hasattr(self.server, "session"):
            from pyspark.sql.connect.session import SparkSession

            self.server.session = SparkSession(f"sc://127.0.0.1:{self.server.port}")
            atexit.register(self.server.session.client.close)  # left to the interpreter's last moment, it hangs
            self.server.session.conf.set("spark.sql.session.timeZone", "UTC")
        session = self.server.session
        if not statement.startswith("CREATE SCHEMA") and getattr(self.server, "schema", None) != self.name:
            session.sql(f"USE {self.name}")
            self.server.schema = self.name
        result = session.sql(statement)
        return [tuple(row) for row in result.collect()] if statement.startswith("SELECT") else []

    def replace(self, table, fields):
        self.execute(f"DROP TABLE IF EXISTS {table}", f"CREATE TABLE {table} ({fields}) USING parquet")

    def inserting(self, table, types, values):
        return f"INSERT INTO {table} SELECT {self.casts(types, lambda at: f'col{at + 1}')} FROM VALUES {values}"


class Trino(Warehouse):
    engine = "trino"
    server_type = trino_server.Trino
    from_hex = "from_hex({})"
    types: ClassVar = Database.types | {
        "text": "VARCHAR",
        "float": "DOUBLE",
        "timestamp": "TIMESTAMP(6)",
        "binary": "VARBINARY",
    }
    quote = Database.quote

    def make(self):
        self.client = self.server.client(self.name)
        self.send(f"CREATE SCHEMA {self.name}")

    def send(self, statement):
        return [tuple(row) for row in self.client.cursor().execute(statement).fetchall()]

    def replace(self, table, fields):
        self.execute(f"DROP TABLE IF EXISTS {table}", f"CREATE TABLE {table} ({fields})")

    def insert(self, table, rows):
        """The rows go as one text of JSON, since Trino takes seconds to plan a long list of VALUES."""
        casts = self.casts(self.declared[table], lambda at: f"texts[{at + 1}]")
        listed = "UNNEST(CAST(json_parse(?) AS ARRAY(ARRAY(VARCHAR)))) AS listed (texts)"
        for start in range(0, len(rows := list(rows)), 1000):
            texts = [[self.text(value) for value in row] for row in rows[start : start + 1000]]
            statement = f"INSERT INTO {self.quote(table)} SELECT {casts} FROM {listed}"
            self.client.cursor().execute(statement, [json.dumps(texts)]).fetchall()

    def text(self, value):
        if value is None or isinstance(value, str):
            return value
        # JSON spells a float as Trino reads it, with NaN and Infinity.
        return json.dumps(value) if isinstance(value, float) else self.literal(value).strip("'")


class Snowflake(Warehouse):
    """Names are made in quotes, so they keep their case, and a filter must quote them too."""

    engine = "snowflake"
    server_type = account_or(servers.Snowflake)
    drop = "DROP SCHEMA {}"
    from_hex = "HEX_DECODE_BINARY({})"
    integer_kind = Kind.DECIMAL
    emulator_lacks: ClassVar = {
        "snapshots": "fakesnow keeps no history, and its launcher drops AT",
        "collation": "fakesnow's launcher drops COLLATE",
        "wide totals": "fakesnow adds and hashes as DuckDB does",
        "Snowflake's own types": "fakesnow has DuckDB's types",
    }
    types: ClassVar = Database.types | {
        "text": "VARCHAR",
        "float": "DOUBLE",
        "timestamp": "TIMESTAMP_NTZ",
        "binary": "BINARY",
    }
    quote = Database.quote

    def make(self):
        import snowflake.connector

        at = self.place
        self.client = snowflake.connector.connect(
            account=at.host,
            user=at.user,
            password=at.password,
            database=at.path[0],
            session_parameters={"CLIENT_TELEMETRY_ENABLED": False, "TIMEZONE": "UTC"},
            enable_server_session_keep_alive_auto_detection=False,
            paramstyle="qmark",
            **{name: value for name, value in at.options.items() if name != "time_travel"},
        )
        atexit.register(self.client.close)
        self.execute(f"CREATE SCHEMA {self.name}", f"USE SCHEMA {self.name}")

    def send(self, statement):
        return self.client.cursor().execute(statement).fetchall()

    def inserting(self, table, types, values):
        casts = self.casts(types, lambda at: f"CAST(column{at + 1} AS VARCHAR)")
        return f"INSERT INTO {table} SELECT {casts} FROM (VALUES {values})"


class BigQuery(Warehouse):
    engine = "bigquery"
    server_type = account_or(servers.BigQuery)
    drop = "DROP SCHEMA {} CASCADE"
    emulator_lacks: ClassVar = {
        "snapshots": "bqemulator is not known to keep history as BigQuery does",
        "collation": "bqemulator has no collations of BigQuery's",
        "wide totals": "bqemulator's launcher cuts BIGNUMERIC to 38 digits",
        "dry runs": "bqemulator fails a dry run on a value, as BigQuery would not",
        "a demand for a partition filter": "bqemulator makes no such demand",
    }
    types: ClassVar = {
        **dict.fromkeys(("decimal", "wide"), "NUMERIC"),
        "int": "INT64",
        "text": "STRING",
        "float": "FLOAT64",
        "bool": "BOOL",
        "date": "DATE",
        "timestamp": "DATETIME",
        "binary": "BYTES",
    }

    def make(self):
        from google.auth.credentials import AnonymousCredentials
        from google.cloud import bigquery

        endpoint = self.place.options.get("endpoint")
        self.client = bigquery.Client(
            self.place.host,
            AnonymousCredentials() if endpoint else None,
            location=self.place.options.get("location"),
            client_options={"api_endpoint": endpoint},
            default_query_job_config=bigquery.QueryJobConfig(default_dataset=f"{self.place.host}.{self.name}"),
        )
        self.client.create_dataset(self.name)

    def send(self, statement):
        return [row.values() for row in self.client.query(statement, job_retry=None).result()]

    def replace(self, table, fields):
        super().replace(f"{self.name}.{table}", fields)

    def insert(self, table, rows):
        from google.cloud import bigquery

        found, file = self.client.get_table(f"{self.name}.{table}"), io.BytesIO()
        if columns := list(zip(*rows, strict=True)):
            arrays = [
                pa.array([Decimal(str(x)) if kind == "NUMERIC" and x is not None else x for x in values], ARROW[kind])
                for values, kind in zip(columns, (field.field_type for field in found.schema), strict=True)
            ]
            pq.write_table(pa.table(arrays, [field.name for field in found.schema]), file)
            config = bigquery.LoadJobConfig(source_format="PARQUET", schema=found.schema)
            self.client.load_table_from_file(file, found, rewind=True, job_config=config).result()
