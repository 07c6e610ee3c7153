"""A wide table fits in memory, and what is learned of a table stops growing."""

import random
import sqlite3
from contextlib import closing
from datetime import timedelta

from tests.gate import START, Gate, Shop

WIDTH = 500


def test_a_table_of_500_columns_is_checked_within_the_memory_limit(db, cli, monkeypatch):
    gate, chance = Gate(db, cli, monkeypatch), random.Random(1)

    def rows_of(day):
        times = [START + timedelta(day, hours=hour) for hour in range(24)]
        return [[at, chance.choice("ab"), *(chance.randrange(1000) / 10 for _ in range(WIDTH - 2))] for at in times]

    columns = {"created_at": "timestamp", "kind": "text"} | {f"n{place}": "float" for place in range(WIDTH - 2)}
    db.load("wide", columns, [row for day in range(9) for row in rows_of(day)])
    assert gate.alarms("check", at=START + timedelta(9, hours=3)) == set()
    db.insert("wide", [[*row[:-1], None] for row in rows_of(9)])
    report = gate("verify", at=START + timedelta(10, hours=3)).json
    assert [found["column"] for found in report["anomalies"] if found["severity"] == "CRITICAL"] == ["n497"]
    assert "segments" in [gap["check"] for gap in report["not_checked"]]


def stored_bytes():
    with closing(sqlite3.connect("home/profiles.db")) as store:
        return store.execute("SELECT length(past) FROM baselines").fetchone()[0]


def test_what_is_kept_of_earlier_batches_stops_growing(gate):
    shop, sizes = Shop(gate, rows=lambda day: 60, days=30), []
    for _ in range(5):
        shop.alarms()
        sizes.append(stored_bytes())
        shop.insert([row for day in range(shop.day, shop.day + 25) for row in shop.sales(day)])
        shop.day += 25
    assert sizes[1] > 1.3 * sizes[0]
    # The sums of each new day are still added, until the past has its most periods.
    assert sizes[4] < 1.05 * sizes[3]
