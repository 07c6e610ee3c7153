"""Fixtures and rows for tests of the gate."""

import itertools
import random
from datetime import UTC, datetime, timedelta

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


START = datetime(2030, 1, 7)  # a Monday
SALES = "id int, sold_at timestamp, country text, code text, price float, units int"


class Shop:
    """A table of sales that gains a day at a time, and is checked at 03:00 the next morning."""

    def __init__(self, gate, rows=lambda day: 120, columns=SALES, days=21):
        self.gate, self.rows, self.day, self._ids = gate, rows, days, itertools.count(1)
        self._names = [column.split()[0] for column in columns.split(", ")]
        self._chance = random.Random(7)
        gate.db.load("sales", columns)
        self.insert([row for day in range(days) for row in self.sales(day)])

    def sales(self, day, count=None):
        count, chance = self.rows(day) if count is None else count, self._chance
        return [
            {
                "id": next(self._ids),
                "sold_at": START + timedelta(day, 86400 * (n + chance.random()) // count),
                "country": chance.choices(["France", "Spain", "Italy"], [5, 3, 2])[0],
                "code": f"{chance.randrange(1990, 2020)}-0{chance.randrange(1, 10)}-{chance.randrange(10, 28)}",
                "price": round(chance.lognormvariate(3, 0.5), 2),
                "units": chance.randrange(1, 5),
            }
            for n in range(count)
        ]

    def insert(self, rows):
        self.gate.db.insert("sales", [[row[name] for name in self._names] for row in rows])

    @property
    def now(self):
        return START + timedelta(self.day, hours=3)

    def alarms(self, *arguments):
        return self.gate.alarms(*arguments, at=self.now)

    def next_day(self, spoil=lambda rows: rows, *, rebuild=False):
        if rebuild:
            self.gate.db.execute("DELETE FROM sales")
        self.insert(spoil(self.sales(self.day)))
        self.day += 1
        return self.alarms()


def spoil(column, value, every=1):
    """A fault that changes one column in every n-th row."""
    return lambda rows: [row | {column: value(row[column])} if n % every == 0 else row for n, row in enumerate(rows)]
