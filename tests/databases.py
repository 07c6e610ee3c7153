"""An empty database on each engine, behind one small interface for loading test data."""

import itertools
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import ClassVar
from uuid import UUID

import duckdb

from tests import servers
from tieout.model.schema import Kind

_numbers = itertools.count()


class Database:
    """``execute`` takes the engine's own SQL. ``load`` takes the type names in ``types``, or the engine's own."""

    server_type = None
    placeholder = "%s"
    holds_nan = True
    integer_kind = Kind.INTEGER
    slow = False
    types: ClassVar = {
        "int": "BIGINT",
        "text": "VARCHAR(200)",
        "decimal": "DECIMAL(18, 4)",
        "wide": "DECIMAL(38, 9)",
        "float": "DOUBLE PRECISION",
        "bool": "BOOLEAN",
        "date": "DATE",
        "timestamp": "TIMESTAMP",
        "binary": "BLOB",
    }

    def __init__(self, folder, server):
        self.server = server
        self.name = f"db{next(_numbers)}"
        self.create(folder)

    def create(self, folder):
        with closing(self.server.connect()) as admin:
            admin.cursor().execute(f"CREATE DATABASE {self.name}")
        self.url = self.server.url(self.name)

    def connect(self):
        return self.server.connect(self.name)

    def quote(self, name):
        return '"' + name.replace('"', '""') + '"'

    def execute(self, *statements):
        """Run each statement, and return the last one's rows."""
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            return list(cursor.fetchall()) if cursor.description else []

    def run_script(self, path):
        """Send a file of statements whole through the driver, in a session whose settings are all unusual."""
        with closing(self.connect()) as connection:
            self.send_whole(connection, Path(path).read_bytes().decode())

    def run_in_client(self, path):
        """Run the file with the engine's own command-line client, in such a session too."""
        command, environment = self.client_command()
        servers.require(shutil.which(command[0]), f"the program {command[0]}: see .ci/run")
        with Path(path).open("rb") as script:
            done = subprocess.run(command, stdin=script, env=os.environ | environment, capture_output=True)
        assert done.returncode == 0, done.stderr

    def load(self, table, columns, rows=()):
        """Make or replace a table. ``columns`` is ``"id int primary key, qty decimal"``, or a dict of name: type."""
        if isinstance(columns, str):
            columns = dict(column.split(" ", 1) for column in columns.split(", "))
        declared = []
        for name, spelling in columns.items():
            first, _, rest = spelling.partition(" ")
            declared.append(f"{self.quote(name)} {self.types.get(first, first)} {rest}")
        name = self.quote(table)
        self.execute(f"DROP TABLE IF EXISTS {name}", f"CREATE TABLE {name} ({', '.join(declared)})")
        self.insert(table, rows)

    def insert(self, table, rows):
        rows = [[self.adapt(value) for value in row] for row in rows]
        name = self.quote(table).replace("%", "%%") if self.placeholder == "%s" else self.quote(table)
        with closing(self.connect()) as connection:
            step = max(1, 5000 // len(rows[0])) if rows else 1
            for start in range(0, len(rows), step):
                chunk = rows[start : start + step]
                marks = ", ".join([f"({', '.join([self.placeholder] * len(rows[0]))})"] * len(chunk))
                connection.cursor().execute(f"INSERT INTO {name} VALUES {marks}", [*itertools.chain(*chunk)])

    def adapt(self, value):
        return value


class DuckDB(Database):
    engine = "duckdb"
    placeholder = "?"

    def create(self, folder):
        self.path = folder / f"{self.name}.duckdb"
        self.url = f"{self.engine}:///{self.path}"
        self.connect().close()

    def connect(self):
        return duckdb.connect(self.path)

    def send_whole(self, connection, script):
        connection.execute("SET SESSION TimeZone = 'Asia/Kathmandu'")
        connection.execute(script)
        assert connection.execute("SELECT current_setting('TimeZone')").fetchall() == [("Asia/Kathmandu",)]

    def adapt(self, value):
        # As text, so that a list of values is not first brought to one type.
        return value if value is None or isinstance(value, bytes) else str(value)


class SQLite(Database):
    engine = "sqlite"
    holds_nan = False
    placeholder = "?"
    types: ClassVar = Database.types | {"wide": "TEXT"}  # a DECIMAL column would round to a float

    def create(self, folder):
        self.path = folder / f"{self.name}.db"
        self.url = f"{self.engine}:///{self.path}"
        self.execute("PRAGMA journal_mode = WAL")

    def connect(self):
        connection = sqlite3.connect(self.path, isolation_level=None)
        connection.execute("PRAGMA synchronous = OFF")
        return connection

    def send_whole(self, connection, script):
        connection.executescript(script)

    def client_command(self):
        return ["sqlite3", "-bail", "-init", os.devnull, self.path], {}

    def adapt(self, value):
        return str(value) if isinstance(value, Decimal | date | time | UUID) else value


class Postgres(Database):
    engine = "postgres"
    server_type = servers.Postgres
    types: ClassVar = Database.types | {"binary": "BYTEA"}
    odd_settings: ClassVar = {
        "TimeZone": "Asia/Kathmandu",
        "standard_conforming_strings": "off",
        "DateStyle": "SQL,DMY",
        "IntervalStyle": "sql_standard",
        "bytea_output": "escape",
        "extra_float_digits": "-3",
        "client_encoding": "SJIS",
    }

    def send_whole(self, connection, script):
        for name, value in self.odd_settings.items():
            connection.execute(f"SET {name} = '{value}'")
        connection.execute(script)

    def client_command(self):
        options = " ".join(f"-c {name}={value}" for name, value in self.odd_settings.items())
        return ["psql", "-X", "-v", "ON_ERROR_STOP=1", self.url], {"PGOPTIONS": options, "PGCLIENTENCODING": "SJIS"}


class MariaDB(Database):
    engine = "mysql"
    holds_nan = False
    server_type = servers.MySQL if os.environ.get("TIEOUT_TEST_MYSQLD") else servers.MariaDB
    types: ClassVar = Database.types | {"timestamp": "DATETIME(6)"}

    def send_whole(self, connection, script):
        from pymysql.constants import COMMAND

        # This option lets one query hold many statements.
        connection._execute_command(COMMAND.COM_SET_OPTION, b"\0\0")
        connection._read_packet()
        connection.set_character_set("latin1")
        cursor = connection.cursor()
        cursor.execute("SET time_zone = '-07:00', sql_mode = 'NO_BACKSLASH_ESCAPES,ANSI_QUOTES,NO_ZERO_DATE'")
        settings = "SELECT @@time_zone, @@sql_mode, @@character_set_client, @@collation_connection"
        cursor.execute(settings)
        before = cursor.fetchall()
        cursor.execute(script)
        while cursor.nextset():
            pass
        cursor.execute(settings)
        assert cursor.fetchall() == before

    def client_command(self):
        place = ["--protocol=tcp", "--host=127.0.0.1", f"--port={self.server.port}", "--user=tester", self.name]
        return ["mariadb", "--no-defaults", "--default-character-set=sjis", *place], {"MYSQL_PWD": servers.PASSWORD}


def _every_engine():
    from tests.warehouses.databases import BigQuery, ClickHouse, Snowflake, Spark, Trino  # they build on Database

    return DuckDB, SQLite, Postgres, MariaDB, ClickHouse, Spark, Trino, Snowflake, BigQuery


DATABASES = {database.engine: database for database in _every_engine()}
WAREHOUSES = ("clickhouse", "spark", "trino", "snowflake", "bigquery")
