"""Databases that are read as streamed engines: Firebird, embedded, and tieout's own engines through SQLAlchemy."""

from contextlib import closing
from ctypes.util import find_library
from datetime import datetime
from importlib.util import find_spec
from typing import ClassVar

import pyarrow as pa
import sqlalchemy as sa

from tests import servers
from tests.databases import Database, MariaDB, Postgres, SQLite


class Firebird(Database):
    engine = "firebird"
    placeholder = "?"
    # Firebird 3 has decimals of 18 digits.
    types: ClassVar = Database.types | {"wide": "VARCHAR(50)"}

    def create(self, folder):
        servers.require(find_library("fbclient"), "Firebird: apt-get install firebird3.0-server-core")
        servers.require(find_spec("sqlalchemy_firebird"), "Firebird's driver: uv sync --all-extras")
        from firebird.driver import create_database

        self.path = folder / f"{self.name}.fdb"
        self.url = f"firebird+firebird://tester@/{self.path}"
        # While one connection stays open, the others need not start the engine again.
        self._held = create_database(str(self.path), user="tester", charset="UTF8")

    def close(self):
        self._held.close()

    def execute(self, *statements):
        """Each statement is committed, since Firebird knows a new table only then."""
        rows = []
        for statement in statements:
            with self._held.cursor() as cursor:
                cursor.execute(statement)
                rows = cursor.fetchall() if cursor.description else []
            self._held.commit()
        return rows

    def load(self, table, columns, rows=()):
        """Names are made upper case, as Firebird makes those that are not quoted."""
        if isinstance(columns, str):
            columns = {name.upper(): rest for name, rest in (column.split(" ", 1) for column in columns.split(", "))}
        declared = []
        for name, spelling in columns.items():
            first, _, rest = spelling.partition(" ")
            declared.append(f"{self.quote(name)} {self.types.get(first, first)} {rest}")
        self.execute(f"RECREATE TABLE {table} ({', '.join(declared)})")
        self.insert(table, rows)

    def insert(self, table, rows):
        # The driver cannot send a timestamp from before 1858, and the server reads no more than four places.
        rows = [[value.isoformat(" ")[:24] if isinstance(value, datetime) else value for value in row] for row in rows]
        if rows:
            with self._held.cursor() as cursor:
                cursor.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
            self._held.commit()


def through_sqlalchemy(own, driver):
    class Streamed(own):
        def create(self, folder):
            super().create(folder)
            self.url = f"sqlalchemy+{driver}://{self.url.partition('://')[2]}"

    return Streamed


STREAMED = {
    "firebird": Firebird,
    "streamed postgres": through_sqlalchemy(Postgres, "postgresql+psycopg"),
    "streamed mysql": through_sqlalchemy(MariaDB, "mysql+pymysql"),
    "streamed sqlite": through_sqlalchemy(SQLite, "sqlite"),
}
_LAW_TYPES = {
    pa.int64(): "int",
    pa.string(): "text",
    pa.decimal128(18, 4): "decimal",
    pa.decimal128(38, 9): "wide",
    pa.float64(): "float",
    pa.bool_(): "bool",
    pa.date32(): "date",
    pa.timestamp("ms"): "timestamp",
    pa.timestamp("us"): "timestamp",
    pa.binary(): "binary",
}


def law_loader(db, spelled=str):
    """What ``check_laws`` loads its table with. ``spelled`` gives each name as the database stores it."""

    def load(name, table):
        columns = {spelled(field.name): _LAW_TYPES[field.type] for field in table.schema}
        db.load(spelled(name), columns, [list(row.values()) for row in table.to_pylist()])

    return load


def server_loader(url):
    """The same for a user's own SQL Server or Oracle."""
    from sqlalchemy.dialects import mssql, oracle

    types = {
        "int": sa.BigInteger(),
        "text": sa.Unicode(200),
        "decimal": sa.Numeric(18, 4),
        "wide": sa.Numeric(38, 9),
        "float": sa.Double().with_variant(oracle.BINARY_DOUBLE(), "oracle"),
        "bool": sa.Boolean(),
        "date": sa.Date(),
        "timestamp": sa.TIMESTAMP().with_variant(mssql.DATETIME2(), "mssql"),
        "binary": sa.LargeBinary(),
    }

    def load(name, table):
        # SQLAlchemy leaves a name in lower case unquoted, so each server stores it in its own usual case.
        columns = [sa.Column(field.name.lower(), types[_LAW_TYPES[field.type]]) for field in table.schema]
        target = sa.Table(name.lower(), sa.MetaData(), *columns)
        with closing(sa.create_engine(url, poolclass=sa.NullPool).connect()) as connection:
            target.drop(connection, checkfirst=True)
            target.create(connection)
            connection.commit()
            for row in table.to_pylist():
                connection.execute(target.insert(), {column.lower(): value for column, value in row.items()})
            connection.commit()

    return load
