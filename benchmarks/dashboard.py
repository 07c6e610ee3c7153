"""The dashboard of 500 tables with a year of daily runs: python -m benchmarks.dashboard

Each table has the measures of the sample store's sales table, with fresh noise on each day.
"""

import os
import random
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import tieout
from tests.browser import chromium
from tests.stores import make as sample
from tieout.model.records import Health, Point, Reading, Save, TableId, timestamp
from tieout.store.format import checksum
from tieout.store.local import Store

TABLES, DAYS = 500, 365


def fill(path):
    held, sales = Store(Path(shutil.copy(Path(sample.__file__).with_name("format-1.db"), "sample.db"))), "sales"
    newest = {reading.series: reading for reading in held.readings(sample.SCOPE, TableId("main", sales))}
    health, record = dict(held.checked())[TableId("main", sales)], held.log("runs", "")[0]
    names, chance, store = [f"table_{n}" for n in range(TABLES)], random.Random(1), Store(path)

    def noisy(reading):
        for at, measure in enumerate(reading.measures):
            numbers = [n * chance.uniform(0.95, 1.05) for n in reading.numbers[3 * at : 3 * at + 3]]
            yield Point(*measure, *(map(round, numbers) if measure[1].endswith("row_count") else numbers))

    for day in range(DAYS, 0, -1):
        at, first = timestamp(datetime.now(UTC) - timedelta(day - 0.5)), TableId("main", names[0])
        readings = [Reading(first, one.series, at, one.rows, [*noisy(one)]) for one in newest.values()]
        checked = [Health(TableId("main", name), health | {"table": name}) for name in names if day == 1]
        run = record | {"started_at": at, "tables": names}
        place = {"run_id": f"{day:032}", "scope": sample.SCOPE, "default_schema": "main", "at": at}
        store.save(Save(**place, record=run, readings=readings, health=checked))
    # Tables are packed one by one, so copies take as much room as different tables would.
    with closing(sqlite3.connect(path)) as db, db:
        for row in db.execute("SELECT * FROM readings").fetchall():
            copies = [(*row[:2], name, *row[3:-1]) for name in names[1:]]
            db.executemany(f"INSERT INTO readings VALUES ({'?, ' * 8}?)", [(*one, checksum(one)) for one in copies])
    measures = sum(len(one.measures) for one in newest.values())
    print(f"{measures} measures a table; store {path.stat().st_size >> 20} MiB")


def timed(label, action):
    start, used = time.perf_counter(), time.process_time()
    action()
    print(f"  {label}: {time.perf_counter() - start:.2f} s, of which tieout's CPU {time.process_time() - used:.2f} s")


def measure(browser, store):
    timed("write", lambda: tieout.dashboard(out="page.html", days=DAYS, store=store))
    print(f"  size: {Path('page.html').stat().st_size / 1e6:.1f} MB")
    timed("load", lambda: (browser.visit("page.html"), browser.wait_for("#runs .badge")))
    timed("first chart", lambda: (browser.all("summary")[0].click(), browser.wait_for("figure svg")))
    timed("search", lambda: browser.all("#search")[0].send_keys("4"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        os.chdir(folder)
        store = Path(folder, "profiles.db")
        fill(store)
        measure(browser, store)
        empty = Save(run_id="empty", scope=sample.SCOPE, default_schema="main", at="")
        timed("a save to this store", lambda: Store(store).save(empty))
