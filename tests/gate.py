"""Fixtures and rows for tests of the gate."""

from datetime import UTC, datetime

import pytest

ORDERS = "id int, status text, amount float"


def orders(count, *, nulls=0, shift=0):
    """Rows whose first ``nulls`` amounts are NULL."""
    return [(n, ("new", "paid", "sent")[n % 3], None if n < nulls else n % 10 + shift) for n in range(count)]


class Gate:
    """Runs commands on one database, with JSON output."""

    def __init__(self, db, cli, monkeypatch):
        self.db, self.cli, self.monkeypatch = db, cli, monkeypatch
        monkeypatch.setenv("TIEOUT_CONNECTION", db.url)

    def __call__(self, *arguments, at=None):
        if at is not None:
            self.monkeypatch.setenv("TIEOUT_NOW", at.replace(tzinfo=UTC).isoformat())
        outcome = self.cli(*arguments, "--output", "json")
        assert "internal" not in outcome.out, self.cli(*arguments, "--debug").err
        return outcome

    def alarms(self, *arguments, at: datetime | None = None):
        """The WARNING and CRITICAL findings of a run in which every table could be read."""
        report = self(*arguments or ["check"], at=at).json
        assert report.get("errors") == [], report
        return {(f["type"], f["column"], f["severity"]) for f in report["anomalies"] if f["severity"] != "INFO"}

    def orders(self, count, **faults):
        self.db.load("orders", ORDERS, orders(count, **faults))

    def accept(self, table, *arguments, at=None):
        return self("accept", "--table", table, "--reason", "meant", "--yes", *arguments, at=at)


@pytest.fixture
def gate(new_db, cli, monkeypatch):
    """On SQLite, the quickest to load, for what does not depend on the engine."""
    return Gate(new_db("sqlite"), cli, monkeypatch)


@pytest.fixture
def each_gate(db, cli, monkeypatch):
    return Gate(db, cli, monkeypatch)
