"""The store's format, and the path from each version to the next."""

import sqlite3

from tieout.model.errors import TieoutError

APPLICATION_ID = int.from_bytes(b"TIEO")

# Entry n holds the statements that turn version n into version n + 1. An entry never changes once it is released.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        "CREATE TABLE scopes (scope TEXT PRIMARY KEY, default_schema TEXT NOT NULL)",
        """CREATE TABLE baselines (scope TEXT, schema TEXT, name TEXT, revision TEXT NOT NULL, state TEXT NOT NULL,
           past BLOB NOT NULL, checksum INTEGER NOT NULL, PRIMARY KEY (scope, schema, name))""",
        """CREATE TABLE health (scope TEXT, schema TEXT, name TEXT, at TEXT NOT NULL, body TEXT NOT NULL,
           PRIMARY KEY (scope, schema, name))""",
        """CREATE TABLE readings (scope TEXT, schema TEXT, name TEXT, series TEXT, at TEXT, run_id TEXT NOT NULL,
           refused INTEGER NOT NULL, row_count INTEGER NOT NULL, points BLOB NOT NULL,
           PRIMARY KEY (scope, schema, name, series, at))""",
        "CREATE INDEX refused_readings ON readings (scope, at) WHERE refused AND series = 'table'",
        """CREATE TABLE findings (run_id TEXT, position INTEGER, scope TEXT NOT NULL, at TEXT NOT NULL,
           body TEXT NOT NULL, PRIMARY KEY (run_id, position))""",
        "CREATE TABLE runs (run_id TEXT PRIMARY KEY, scope TEXT NOT NULL, at TEXT NOT NULL, body TEXT NOT NULL)",
        "CREATE TABLE approvals (run_id TEXT PRIMARY KEY, scope TEXT NOT NULL, at TEXT NOT NULL, body TEXT NOT NULL)",
        "CREATE INDEX findings_by_time ON findings (at)",
        "CREATE INDEX runs_by_time ON runs (at)",
    ),
)


def version_of(db: sqlite3.Connection, name: str) -> int:
    """The file's format version, 0 for an empty one. A file that this release cannot use is an error."""
    owner, version, objects = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if version > len(MIGRATIONS):
        message = f"The store {name} has format {version}, newer than this tieout knows. Upgrade tieout."
        raise TieoutError("store", message)
    if (objects or version) and (owner != APPLICATION_ID or version < 1):
        raise TieoutError("store", f"{name} is a database, but not a tieout store. Check --store and TIEOUT_STORE.")
    return int(version)


def migrate(db: sqlite3.Connection, name: str) -> None:
    """Bring the file to the present format, inside the caller's transaction."""
    for reached, statements in list(enumerate(MIGRATIONS, start=1))[version_of(db, name) :]:
        for statement in statements:
            db.execute(statement)
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {reached}")
