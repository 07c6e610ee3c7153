"""The commands that read the store: ``status``, ``report``, ``history`` and ``dashboard``."""

from datetime import timedelta
from pathlib import Path
from typing import Any, get_args

from tieout import settings
from tieout.gate.report import profiles
from tieout.gate.result import Listing
from tieout.model.errors import TieoutError
from tieout.model.output import write_text
from tieout.model.records import Prune, timestamp
from tieout.store import open_store
from tieout.store.local import Log

# A century reaches back far enough, and much more would pass the first date that Python has.
MOST_DAYS = 36_500
_WHERE_AND_WHEN = ("period", "segment", "since")
# The store keeps these fields of a table's health, a finding or a run for the dashboard, and no listing has them.
_FOR_THE_DASHBOARD = ("anomalies", "trend", "muted_from", "outcome")


def scopes_in_force(connection: str | None, stored: list[str]) -> list[str]:
    """The connection's scope and that of files, or every scope if there is no connection."""
    own = settings.connection(connection).scope if settings.has_connection(connection) else settings.named_scope()
    return stored if own is None else [own, settings.files_scope()]


def status(*, connection: str | None = None, store: str | Path | None = None) -> Listing:
    """Each table's health at its last check, and how its batch is found."""
    with open_store(store) as opened:
        scopes = scopes_in_force(connection, opened.scopes())
        return Listing("tables", [_listed(health) for scope in scopes for _, health in opened.checked(scope)])


def report(*, connection: str | None = None, store: str | Path | None = None) -> Listing:
    """The stored profiles."""
    with open_store(store) as opened:
        scopes = scopes_in_force(connection, opened.scopes())
        return Listing("tables", [profile for scope in scopes for profile in profiles(scope, opened.scope(scope))])


def history(
    *,
    runs: bool = False,
    approvals: bool = False,
    days: int = 30,
    connection: str | None = None,
    store: str | Path | None = None,
) -> Listing:
    """Saved findings, runs or approvals, newest first: of every scope, unless a connection is passed."""
    if runs and approvals:
        raise TieoutError("usage", "Pass --runs or --approvals, not both.")
    log: Log = "runs" if runs else "approvals" if approvals else "findings"
    with open_store(store) as opened:
        entries = opened.log(log, _days_ago(days), _named(connection))
    if log == "approvals":
        return Listing(log, entries)
    entries = [_listed(entry) for entry in entries]
    if log == "runs":
        return Listing(log, entries)
    # A finding that an earlier release saved lacks these fields.
    return Listing("anomalies", [entry | {name: entry.get(name) for name in _WHERE_AND_WHEN} for entry in entries])


def dashboard(
    *,
    out: str | Path = "tieout-dashboard.html",
    days: int = 90,
    connection: str | None = None,
    store: str | Path | None = None,
) -> Path:
    """Write one HTML page of each table's health and history: of every scope, unless a connection is passed."""
    from tieout.render.dashboard.page import to_dashboard
    from tieout.render.dashboard.tables import TableHistory

    since, scope, path = _days_ago(days), _named(connection), Path(out).absolute()
    with open_store(store) as opened:
        if path.resolve() == opened.path.resolve():
            raise TieoutError("usage", "--out names the store itself. Name another file.")
        checked = opened.checked(scope)
        columns = {
            (own, profile["table"]): profile["columns"]
            for own in {health["scope"] for _, health in checked}
            for profile in profiles(own, opened.scope(own))
        }
        tables = (
            TableHistory(
                health,
                columns.get((health["scope"], health["table"]), ()),
                opened.readings(health["scope"], table, since),
            )
            for table, health in checked
        )
        # What has happened since a table's last check bears on its health, however few days were asked for.
        reach = min([since, *(health["checked_at"] for _, health in checked)])
        logs = {log: opened.log(log, reach, scope) for log in get_args(Log)}
        write_text(path, to_dashboard(tables, **logs, days=days, since=since, now=timestamp(settings.now())))
    return path


def prune(*, days: int = 30, connection: str | None = None, store: str | Path | None = None) -> int:
    """Drop the runs, findings and readings from before the last ``days``, and return their number."""
    with open_store(store) as opened:
        return opened.prune(Prune(_days_ago(days), _named(connection)))


def _listed(entry: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in entry.items() if name not in _FOR_THE_DASHBOARD}


def _named(connection: str | None) -> str | None:
    return None if connection is None else settings.connection(connection).scope


def _days_ago(days: int) -> str:
    if days < 0:
        raise TieoutError("usage", "--days must be 0 or more.")
    return timestamp(settings.now() - timedelta(days=min(days, MOST_DAYS)))
