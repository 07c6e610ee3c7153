"""Makes the sample store of the present format: python -m tests.stores.make

A sample stands for the stores that users hold, so once its format is released it is never made again.
"""

import os
import random
import sqlite3
import tempfile
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import tieout
from tieout.store.format import MIGRATIONS

SCOPE = "sample-shop"
DAYS = 12


def morning(day):
    return (datetime(2030, 1, 7, 3) + timedelta(day)).isoformat()


def load(path, days, *, prices=True, products=40):
    """The shop after some days of sales. The last day's prices can be lost."""
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(
            "DROP TABLE IF EXISTS sales; CREATE TABLE sales (id INT, sold_at TIMESTAMP, country TEXT, price REAL);"
            "DROP TABLE IF EXISTS products; CREATE TABLE products (id INT)"
        )
        db.executemany("INSERT INTO products VALUES (?)", [[n] for n in range(products)])
        chance = random.Random(1)
        for n in range(days * 120):
            price = round(10 + 5 * chance.random(), 2) if prices or n < (days - 1) * 120 else None
            at = datetime(2030, 1, 7) + timedelta(minutes=12 * n)
            db.execute("INSERT INTO sales VALUES (?, ?, ?, ?)", (n, str(at), ("FR", "ES", "IT")[n % 3], price))
    return f"sqlite:///{path}"


def make(store):
    store.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(TIEOUT_HOME=folder, TIEOUT_SCOPE=SCOPE, TIEOUT_STORE=str(store))
        os.environ.update(USER="sample", GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_SYSTEM=os.devnull)
        for day in range(DAYS - 3, DAYS + 1):
            os.environ["TIEOUT_NOW"] = morning(day)
            os.environ["TIEOUT_CONNECTION"] = load(Path(folder, "shop.db"), day, products=10 if day == DAYS else 40)
            tieout.ci()
        tieout.accept(table="products", reason="The range was cut.")


if __name__ == "__main__":
    make(Path(__file__).absolute().with_name(f"format-{len(MIGRATIONS)}.db"))
