"""Reads ``backup:///path/to/folder``, a folder that DuckDB's EXPORT DATABASE wrote, by restoring it."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import duckdb
import pyarrow as pa

from tieout.plugins import Reader

ROWS_PER_FETCH = 1000
# These are the types that the driver is known to hand over whole.
TYPES = {
    "BOOLEAN": pa.bool_(),
    **dict.fromkeys(("TINYINT", "SMALLINT", "INTEGER", "BIGINT"), pa.int64()),
    "DOUBLE": pa.float64(),
    "VARCHAR": pa.string(),
    "BLOB": pa.binary(),
    "DATE": pa.date32(),
    "TIMESTAMP": pa.timestamp("us"),
}


class BackupReader(Reader):
    def __init__(self, url: str) -> None:
        backup = unquote(urlsplit(url).path).replace("'", "''")
        self._folder = tempfile.TemporaryDirectory()
        self._db = duckdb.connect(Path(self._folder.name, "restored.duckdb"))
        self._db.execute(f"IMPORT DATABASE '{backup}'")
        self._db.execute("BEGIN TRANSACTION READ ONLY")

    def tables(self) -> list[str]:
        return [name for (name,) in self._db.execute("SHOW TABLES").fetchall()]

    def columns(self, select: str, values: Sequence[Any]) -> list[tuple[str, pa.DataType | str]]:
        described = self._db.execute(f"DESCRIBE {select}", values).fetchall()
        return [(name, arrow_type(type_name)) for name, type_name, *_ in described]

    def rows(self, select: str, values: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
        # The driver's own rows would give the year 9999 for an infinite date. By way of Arrow, that is an error.
        for batch in self._db.execute(select, values).to_arrow_reader(ROWS_PER_FETCH):
            yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)

    def primary_key(self, table: str) -> list[str]:
        keys = "duckdb_constraints() WHERE constraint_type = 'PRIMARY KEY' AND schema_name = 'main' AND table_name = ?"
        found = self._db.execute(f"SELECT unnest(constraint_column_names) FROM {keys}", [table]).fetchall()
        return [name for (name,) in found]

    def close(self) -> None:
        self._db.close()
        self._folder.cleanup()


def arrow_type(type_name: str) -> pa.DataType | str:
    """For any other type it gives the name, by which tieout refuses the column."""
    if decimal := re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", type_name):
        return pa.decimal128(int(decimal[1]), int(decimal[2]))
    return TYPES.get(type_name, type_name)
