"""The store as one SQLite file. Reading never creates or changes it, and a save is one transaction."""

import json
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal

from tieout.model.errors import TieoutError
from tieout.model.output import to_json
from tieout.model.records import Point, Prune, Reading, Save, StoredBaseline, StoredScope, TableId
from tieout.store.format import MIGRATIONS, migrate, version_of

Log = Literal["findings", "runs", "approvals"]

_WAIT_SECONDS = 120
_MOST_REFUSED = 20_000
_DAMAGED = "is damaged, and was left as it is. Restore a copy, or move it away to start afresh"
_CAUSES = {
    "SQLITE_BUSY": "is locked by another process. Run again when that has finished",
    "SQLITE_FULL": "is on a full disk. Free some space",
    "SQLITE_IOERR": "could not be read or written. Check its disk for space and faults",
    "SQLITE_READONLY": "cannot be written. Check its permissions, or name another with --store",
    "SQLITE_CANTOPEN": "cannot be opened. Check that it names a file, and its permissions",
}
_ONE_TABLE = "scope = ? AND schema = ? AND name = ?"
_IN_SCOPE = "(:scope IS NULL OR scope = :scope)"


class Store:
    def __init__(self, path: Path, name: str | None = None) -> None:
        self.path = path
        self.name = name or str(path)
        """What errors call it."""

    # Reading

    def scope(self, scope: str) -> StoredScope:
        with self._reading() as db:
            default = db.execute("SELECT default_schema FROM scopes WHERE scope = ?", [scope]).fetchone()
            baselines = {}
            for schema, name, *parts, checksum in db.execute(
                "SELECT schema, name, revision, state, past, checksum FROM baselines WHERE scope = ?", [scope]
            ):
                table = TableId(schema, name)
                baselines[table] = StoredBaseline(*parts)
                if checksum != _checksum(table, baselines[table]):
                    raise ValueError
            checks = db.execute("SELECT schema, name, at FROM health WHERE scope = ?", [scope])
            refused = defaultdict[TableId, list[tuple[str, int]]](list)
            for schema, name, at, rows in db.execute(
                "SELECT schema, name, at, row_count FROM readings WHERE scope = ? AND refused AND series = 'table'"
                f" ORDER BY at DESC LIMIT {_MOST_REFUSED}",
                [scope],
            ):
                refused[TableId(schema, name)].append((at, rows))
            return StoredScope(
                default[0] if default else None,
                baselines,
                {TableId(schema, name): at for schema, name, at in checks},
                {table: readings[::-1] for table, readings in refused.items()},
            )

    def scopes(self) -> list[str]:
        with self._reading() as db:
            return [scope for (scope,) in db.execute("SELECT scope FROM scopes ORDER BY scope")]

    def checked(self, scope: str | None = None) -> list[tuple[TableId, dict[str, Any]]]:
        """Each table, with its health at its last check."""
        with self._reading() as db:
            sql = f"SELECT scope, schema, name, at, body FROM health WHERE {_IN_SCOPE} ORDER BY scope, schema, name"
            return [
                (TableId(schema, name), json.loads(body) | {"scope": place, "checked_at": at})
                for place, schema, name, at, body in db.execute(sql, {"scope": scope})
            ]

    def log(self, log: Log, since: str, scope: str | None = None) -> list[dict[str, Any]]:
        """Saved findings, run records or approvals, newest first."""
        order = "rowid - position DESC, position" if log == "findings" else "rowid DESC"
        with self._reading() as db:
            sql = f"SELECT body FROM {log} WHERE at >= :since AND {_IN_SCOPE} ORDER BY at DESC, {order}"
            return [json.loads(body) for (body,) in db.execute(sql, {"since": since, "scope": scope})]

    def readings(self, scope: str, table: TableId, since: str = "") -> list[Reading]:
        """One table's measures over time, oldest first."""
        with self._reading() as db:
            fields = "series, at, row_count, points, refused"
            sql = f"SELECT {fields} FROM readings WHERE {_ONE_TABLE} AND at >= ? ORDER BY at"
            return [
                Reading(table, series, at, rows, [Point(*one) for one in json.loads(zlib.decompress(points))], bool(no))
                for series, at, rows, points, no in db.execute(sql, [scope, *table, since])
            ]

    # Writing

    def save(self, save: Save) -> None:
        with self._writing() as db:
            stamp = (save.run_id, save.scope, save.at)
            for log, body in (("runs", save.record), ("approvals", save.approval)):
                if body is not None:
                    db.execute(f"INSERT OR IGNORE INTO {log} VALUES (?, ?, ?, ?)", (*stamp, to_json(body)))
            for position, finding in enumerate(save.findings):
                body = {**finding, "run_id": save.run_id, "scope": save.scope, "detected_at": save.at}
                row = (save.run_id, position, save.scope, save.at, to_json(body))
                db.execute("INSERT OR IGNORE INTO findings VALUES (?, ?, ?, ?, ?)", row)
            if save.health or save.lessons:
                db.execute("INSERT OR REPLACE INTO scopes VALUES (?, ?)", (save.scope, save.default_schema))
            _save_measures(db, save)
            _save_lessons(db, save)

    def prune(self, prune: Prune) -> int:
        """Returns the number of entries dropped."""
        if not self.path.exists():
            return 0
        with self._writing() as db:
            dropped = sum(
                db.execute(f"DELETE FROM {log} WHERE at < :before AND {_IN_SCOPE}", vars(prune)).rowcount
                for log in ("runs", "findings", "readings")
            )
        with self._connected() as db:
            db.execute("VACUUM")
        return dropped

    # The file

    @contextmanager
    def _connected(self, mode: str = "rw") -> Iterator[sqlite3.Connection]:
        try:
            if mode == "rwc":
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Even a reader asks for "rw": it may have to roll back what a killed writer left.
            uri = "file::memory:" if mode == "rw" and self._absent() else f"{self.path.absolute().as_uri()}?mode={mode}"
            with closing(sqlite3.connect(uri, _WAIT_SECONDS, uri=True, isolation_level=None)) as db:
                yield db
        except OSError as error:
            message = f"Cannot use the store {self.name}: {error.strerror}. Name another with --store."
            raise TieoutError("store", message) from None
        except (sqlite3.Error, ValueError, zlib.error) as error:
            code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
            raise TieoutError("store", f"The store {self.name} {_CAUSES.get(code, _DAMAGED)}.", code) from None

    def _absent(self) -> bool:
        """Only a file that is not there is a first run. One that cannot be looked at is an error."""
        try:
            size = self.path.stat().st_size
        except FileNotFoundError:
            return True
        if size == 1:  # SQLite takes one byte for an empty file
            raise ValueError
        return False

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        with self._connected() as db:
            db.execute("BEGIN")
            if version_of(db, self.name) == len(MIGRATIONS):
                yield db
                return
            with closing(sqlite3.connect(":memory:", isolation_level=None)) as copy:
                db.backup(copy)
                migrate(copy, self.name)
                yield copy

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._connected("rwc") as db:
            db.execute("BEGIN IMMEDIATE")
            migrate(db, self.name)
            if db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise ValueError
            yield db
            db.execute("COMMIT")


def _checksum(table: TableId, baseline: StoredBaseline) -> int:
    """SQLite checks a file's structure only, and one changed digit in a baseline could be a false pass."""
    return zlib.crc32(baseline.past, zlib.crc32("\0".join([*table, baseline.state]).encode()))


def _save_measures(db: sqlite3.Connection, save: Save) -> None:
    for health in save.health:
        db.execute(
            "INSERT INTO health VALUES (?, ?, ?, ?, ?) ON CONFLICT (scope, schema, name)"
            " DO UPDATE SET at = excluded.at, body = excluded.body WHERE excluded.at >= health.at",
            (save.scope, *health.table, save.at, to_json(health.details)),
        )
    for reading in save.readings:
        place = (save.scope, *reading.table, reading.series, reading.at)
        points = zlib.compress(to_json(reading.points).encode())
        db.execute(
            "INSERT OR REPLACE INTO readings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*place, save.run_id, reading.refused, reading.rows, points),
        )


def _save_lessons(db: sqlite3.Connection, save: Save) -> None:
    for lesson in save.lessons:
        place = (save.scope, *lesson.table)
        (held,) = db.execute(f"SELECT revision FROM baselines WHERE {_ONE_TABLE}", place).fetchone() or [None]
        if held != lesson.read and save.approval is None:
            continue
        if new := lesson.baseline:
            row = (*place, new.revision, new.state, new.past, _checksum(lesson.table, new))
            db.execute("INSERT OR REPLACE INTO baselines VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        else:
            for kept in ("baselines", "health"):
                db.execute(f"DELETE FROM {kept} WHERE {_ONE_TABLE}", place)
