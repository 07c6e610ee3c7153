"""A small database with a baseline, for the tests of what is built on the gate."""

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
