"""The store as one SQLite file. Reading never creates or changes it, and a save is one transaction."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal

from tieout.model.errors import TieoutError
from tieout.model.output import to_json
from tieout.model.records import FindingId, Health, Prune, Save, StoredBaseline, StoredReading, StoredScope, TableId
from tieout.store.format import MIGRATIONS, checksum, migrate, pack_points, unpack_points, version_of

Log = Literal["findings", "runs", "approvals"]

_WAIT_SECONDS = 120
"""A run waits this long for another one's lock."""
_MOST_REFUSED = 20_000
"""Only the newest refused readings are loaded, so that a long failure does not slow every run."""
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


class _Damaged(ValueError):
    """The file fails a check of its integrity."""


class Store:
    def __init__(self, path: Path, name: str | None = None) -> None:
        self.path = path
        self.name = name or str(path)
        """What errors call it."""
        self._sound: set[str] = set()

    # Reading

    def scope(self, scope: str) -> StoredScope:
        with self._reading("scopes", "baselines", "health") as db:
            default = _select(db, "scopes WHERE scope = ?", [scope])
            baselines = _select(db, "baselines WHERE scope = ?", [scope])
            checks = _select(db, "health WHERE scope = ?", [scope])
            # The readings are too many for an integrity check at each run. That is safe, since a refused reading
            # that damage hides can only make the gate stricter.
            newest = f"readings WHERE scope = ? AND refused AND series = 'table' ORDER BY at DESC LIMIT {_MOST_REFUSED}"
            refused = defaultdict[TableId, list[tuple[str, int]]](list)
            for _, schema, name, _, at, _, rows, _ in reversed(_select(db, newest, [scope])):
                refused[TableId(schema, name)].append((at, rows))
        return StoredScope(
            next((default_schema for _, default_schema in default), None),
            {TableId(schema, name): StoredBaseline(*parts) for _, schema, name, *parts in baselines},
            {TableId(schema, name): at for _, schema, name, at, _ in checks},
            dict(refused),
            {TableId(schema, name): _first_raised(body) for _, schema, name, _, body in checks},
            {TableId(schema, name): _notes(body) for _, schema, name, _, body in checks},
        )

    def scopes(self) -> list[str]:
        with self._reading("scopes") as db:
            return [scope for scope, _ in _select(db, "scopes ORDER BY scope", [])]

    def checked(self, scope: str | None = None) -> list[tuple[TableId, dict[str, Any]]]:
        """Each table, with its health at its last check."""
        with self._reading("health") as db:
            rows = _select(db, f"health WHERE {_IN_SCOPE} ORDER BY scope, schema, name", {"scope": scope})
        return [
            (TableId(schema, name), _details(body) | {"scope": place, "checked_at": at})
            for place, schema, name, at, body in rows
        ]

    def log(self, log: Log, since: str, scope: str | None = None) -> list[dict[str, Any]]:
        """Saved findings, run records or approvals, newest first."""
        # A run's findings share ``rowid - position``, so the newest run comes first, with its findings in order.
        order = "rowid - position DESC, position" if log == "findings" else "rowid DESC"
        with self._reading(log) as db:
            wanted = f"{log} WHERE at >= :since AND {_IN_SCOPE} ORDER BY at DESC, {order}"
            return [json.loads(body) for *_, body in _select(db, wanted, {"since": since, "scope": scope})]

    def readings(self, scope: str, table: TableId, since: str = "") -> list[StoredReading]:
        """One table's measures over time: each series in turn, oldest first.

        A table that is unchanged saves no reading, so the one that was in force at ``since`` is given too.
        """
        in_force = f"SELECT max(at) FROM readings WHERE {_ONE_TABLE} AND series = 'table' AND at <= ?"
        is_wanted = f"at >= ? OR (series = 'table' AND at = ({in_force}))"
        with self._reading("readings") as db:
            wanted = f"readings WHERE {_ONE_TABLE} AND ({is_wanted}) ORDER BY series, at"
            rows = _select(db, wanted, [scope, *table, since, scope, *table, since])
        return [StoredReading(series, at, n, *unpack_points(points)) for _, _, _, series, at, _, n, points in rows]

    # Writing

    def save(self, save: Save, check: Callable[[], None] = lambda: None) -> None:
        """``check`` raises if the run was stopped meanwhile, and then nothing is saved."""
        with self._writing("quick_check") as db:
            stamp = (save.scope, save.at)
            record = save.record and {**save.record, "outcome": save.outcome}
            for log, body in (("runs", record), ("approvals", save.approval)):
                if body is not None:
                    _insert(db, log, save.run_id, *stamp, to_json(body))
            for position, finding in enumerate(save.findings):
                body = {**finding, "run_id": save.run_id, "scope": save.scope, "detected_at": save.at}
                _insert(db, "findings", save.run_id, position, *stamp, to_json(body))
            if save.health or save.lessons:
                _insert(db, "scopes", save.scope, save.default_schema)
            _save_measures(db, save)
            _save_lessons(db, save)
            check()

    def prune(self, prune: Prune) -> int:
        """Returns the number of entries dropped."""
        if not self.path.exists():
            return 0
        with self._writing("integrity_check") as db:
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
            uri = f"{self.path.absolute().as_uri()}?mode={mode}"
            if mode == "rw" and self._absent():
                uri = "file::memory:"
            with closing(sqlite3.connect(uri, _WAIT_SECONDS, uri=True, isolation_level=None)) as db:
                yield db
        except OSError as error:
            message = f"Cannot use the store {self.name}: {error.strerror}. Name another with --store."
            raise TieoutError("store", message) from None
        except (sqlite3.Error, ValueError) as error:
            # An extended code such as SQLITE_IOERR_READ starts with its primary one.
            code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
            raise TieoutError("store", f"The store {self.name} {_CAUSES.get(code, _DAMAGED)}.", code) from None

    def _absent(self) -> bool:
        """Only a file that is not there is a first run. One that cannot be looked at is an error."""
        try:
            size = self.path.stat().st_size
        except FileNotFoundError:
            return True
        # SQLite would take a file of one byte for an empty database.
        if size == 1:
            raise _Damaged
        return False

    @contextmanager
    def _reading(self, *tables: str) -> Iterator[sqlite3.Connection]:
        """A flipped bit in a key would hide its row, so each table is checked against its indexes on first use."""
        with self._connected() as db, closing(sqlite3.connect(":memory:", isolation_level=None)) as copy:
            db.execute("BEGIN")
            if version_of(db, self.name) < len(MIGRATIONS):
                db.backup(copy)
                migrate(copy, self.name)
                db = copy
            for table in set(tables) - self._sound:
                _inspect(db, f"integrity_check({table})")
                self._sound.add(table)
            yield db

    @contextmanager
    def _writing(self, inspection: str) -> Iterator[sqlite3.Connection]:
        with self._connected("rwc") as db:
            db.execute("BEGIN IMMEDIATE")
            migrate(db, self.name)
            _inspect(db, inspection)
            yield db
            db.execute("COMMIT")


def _inspect(db: sqlite3.Connection, pragma: str) -> None:
    if db.execute(f"PRAGMA {pragma}").fetchall() != [("ok",)]:
        raise _Damaged


def _select(db: sqlite3.Connection, source: str, values: Any) -> list[tuple[Any, ...]]:
    """Whole rows without their last column, the checksum, which each row must match."""
    rows = db.execute(f"SELECT * FROM {source}", values).fetchall()
    if any(checksum(row[:-1]) != row[-1] for row in rows):
        raise _Damaged
    return [row[:-1] for row in rows]


def _insert(db: sqlite3.Connection, table: str, *row: str | int | bytes) -> None:
    db.execute(f"INSERT OR REPLACE INTO {table} VALUES ({'?, ' * len(row)}?)", (*row, checksum(row)))


def _health_body(health: Health, earlier_at: str, earlier_body: str, now: str) -> str:
    """A finding that stood at the check before keeps its time. It is kept whole if the table could not be read."""
    earlier = _first_raised(earlier_body)
    notes = _notes(earlier_body) if health.notes is None else health.notes
    standing = earlier if health.standing is None else {one: earlier.get(one, now) for one in health.standing}
    details = dict(health.details)
    if health.standing is None and (unended := json.loads(earlier_body).get("anomalies")):
        details["anomalies"] = [{"detected_at": earlier_at, **found} for found in unended]
    return to_json({**details, "standing": [[*one, since] for one, since in standing.items()], "notes": notes})


def _first_raised(health_body: str) -> dict[FindingId, str]:
    return {FindingId(*parts): since for *parts, since in json.loads(health_body).get("standing", ())}


def _notes(health_body: str) -> dict[str, Any]:
    return dict(json.loads(health_body).get("notes", {}))


def _details(health_body: str) -> dict[str, Any]:
    return {name: value for name, value in json.loads(health_body).items() if name not in ("standing", "notes")}


def _save_measures(db: sqlite3.Connection, save: Save) -> None:
    for table in save.unwatched:
        db.execute(f"DELETE FROM health WHERE {_ONE_TABLE} AND at <= ?", (save.scope, *table, save.at))
    for health in save.health:
        place = (save.scope, *health.table)
        if not _select(db, f"health WHERE {_ONE_TABLE} AND at > ?", (*place, save.at)):
            earlier = [(at, body) for *_, at, body in _select(db, f"health WHERE {_ONE_TABLE}", place)]
            earlier_at, earlier_body = earlier[0] if earlier else ("", "{}")
            _insert(db, "health", *place, save.at, _health_body(health, earlier_at, earlier_body, save.at))
    for one in save.readings:
        points = pack_points(one.points)
        _insert(db, "readings", save.scope, *one.table, one.series, one.at, int(one.refused), one.rows, points)


def _save_lessons(db: sqlite3.Connection, save: Save) -> None:
    for lesson in save.lessons:
        place = (save.scope, *lesson.table)
        (held,) = db.execute(f"SELECT revision FROM baselines WHERE {_ONE_TABLE}", place).fetchone() or [None]
        # If another run changed the baseline since this one read it, only an approval may overwrite it.
        if held != lesson.read and save.approval is None:
            continue
        if new := lesson.baseline:
            _insert(db, "baselines", *place, new.revision, new.state, new.past)
        else:
            for kept in ("baselines", "health"):
                db.execute(f"DELETE FROM {kept} WHERE {_ONE_TABLE}", place)
