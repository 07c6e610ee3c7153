"""The store's format, and the path from each version to the next."""

import json
import sqlite3
import struct
import zlib
from collections.abc import Sequence
from functools import lru_cache
from math import nan
from typing import Any

from tieout.model.errors import TieoutError
from tieout.model.records import Measures, Point

APPLICATION_ID = int.from_bytes(b"TIEO")

# Entry n holds the statements that turn version n into version n + 1. An entry never changes once it is released.
# Each row ends in a checksum. Each column that rows are found by is indexed, so SQLite's integrity check covers it.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        "CREATE TABLE scopes (scope TEXT PRIMARY KEY, default_schema TEXT NOT NULL, checksum INTEGER NOT NULL)",
        """CREATE TABLE baselines (scope TEXT, schema TEXT, name TEXT, revision TEXT NOT NULL, state TEXT NOT NULL,
           past BLOB NOT NULL, checksum INTEGER NOT NULL, PRIMARY KEY (scope, schema, name))""",
        """CREATE TABLE health (scope TEXT, schema TEXT, name TEXT, at TEXT NOT NULL, body TEXT NOT NULL,
           checksum INTEGER NOT NULL, PRIMARY KEY (scope, schema, name))""",
        """CREATE TABLE readings (scope TEXT, schema TEXT, name TEXT, series TEXT, at TEXT, refused INTEGER NOT NULL,
           row_count INTEGER NOT NULL, points BLOB NOT NULL, checksum INTEGER NOT NULL,
           PRIMARY KEY (scope, schema, name, series, at))""",
        """CREATE TABLE findings (run_id TEXT, position INTEGER, scope TEXT NOT NULL, at TEXT NOT NULL,
           body TEXT NOT NULL, checksum INTEGER NOT NULL, PRIMARY KEY (run_id, position))""",
        """CREATE TABLE runs (run_id TEXT PRIMARY KEY, scope TEXT NOT NULL, at TEXT NOT NULL, body TEXT NOT NULL,
           checksum INTEGER NOT NULL)""",
        """CREATE TABLE approvals (run_id TEXT PRIMARY KEY, scope TEXT NOT NULL, at TEXT NOT NULL, body TEXT NOT NULL,
           checksum INTEGER NOT NULL)""",
        "CREATE INDEX refused_readings ON readings (scope, at) WHERE refused AND series = 'table'",
        "CREATE INDEX findings_by_time ON findings (at, scope)",
        "CREATE INDEX runs_by_time ON runs (at, scope)",
        "CREATE INDEX approvals_by_time ON approvals (at, scope)",
    ),
    # Format 2 changes no table. A baseline's state gains the config that it was measured under, when it is next saved.
    (),
    # Format 3 changes no table either. A baseline gains its segments, ties, references and past periods.
    (),
)


def checksum(row: Sequence[Any]) -> int:
    """SQLite checks a file's structure only, and one changed digit in a baseline could be a false pass."""
    # No UTF-8 text starts with this byte, so bytes and text never have the same form.
    cells = [b"\xff" + cell if isinstance(cell, bytes) else str(cell).encode() for cell in row]
    return zlib.crc32(b"\0".join(cells))


def pack_points(points: Sequence[Point]) -> bytes:
    """A line of JSON with the columns and metrics, then each one's value, low and high as little-endian doubles."""
    given = [number for point in points for number in (point.value, point.low, point.high)]
    numbers = [nan if number is None else number for number in given]
    names = json.dumps([(point.column, point.metric) for point in points], separators=(",", ":"))
    return zlib.compress(f"{names}\n".encode() + struct.pack(f"<{len(numbers)}d", *numbers))


def unpack_points(packed: bytes) -> tuple[Measures, tuple[float, ...]]:
    names, _, numbers = zlib.decompress(packed).partition(b"\n")
    return _measures(names), struct.unpack(f"<{len(numbers) // struct.calcsize('<d')}d", numbers)


# Nearly all of a table's readings have the same measures.
@lru_cache(maxsize=64)
def _measures(names: bytes) -> Measures:
    return tuple((column, metric) for column, metric in json.loads(names))


def version_of(db: sqlite3.Connection, name: str) -> int:
    """The file's format version, 0 for an empty one. A file that this release cannot use is an error."""
    owner, version, objects = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if version > len(MIGRATIONS):
        message = f"The store {name} has format {version}, newer than this tieout knows. Upgrade tieout."
        raise TieoutError("store", message)
    is_empty = not objects and not version
    is_a_store = owner == APPLICATION_ID and version >= 1
    if not (is_empty or is_a_store):
        raise TieoutError("store", f"{name} is a database, but not a tieout store. Check --store and TIEOUT_STORE.")
    return int(version)


def migrate(db: sqlite3.Connection, name: str) -> None:
    """Bring the file to the present format, inside the caller's transaction."""
    version = version_of(db, name)
    for reached, statements in enumerate(MIGRATIONS[version:], start=version + 1):
        for statement in statements:
            db.execute(statement)
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {reached}")
