"""A small database with a baseline, for the tests of what is built on the gate."""

from datetime import datetime

import pytest

ROW_VALUE = "row-value-planted"


def load_orders(db, rows, table="orders"):
    db.load(table, "id int, amount int, note text", [(at, at % 10, f"{ROW_VALUE}{at % 3}") for at in range(rows)])


@pytest.fixture
def shop(new_db, cli, monkeypatch):
    """100 orders in SQLite, learned. It is the connection in force."""
    db = new_db("sqlite")
    load_orders(db, 100)
    monkeypatch.setenv("TIEOUT_CONNECTION", db.url)
    assert cli("investigate").code == 0
    return db


def load_standing_orphans(db, cli, *flags):
    """Sales whose newest day, 2030-01-09, refers to no product. One check has found that already."""
    db.load("products", "id int", [(id,) for id in range(101, 111)])
    sales = [(datetime(2030, 1, day, hour), 101 + hour) for day in (6, 7, 8) for hour in range(10)]
    db.load("sales", "sold_at timestamp, product_id int", sales)
    assert cli("check", "--connection", db.url, *flags).code == 0
    db.insert("sales", [(datetime(2030, 1, 9, hour), 999) for hour in range(10)])
    assert cli("check", "--connection", db.url, *flags).code == 1
