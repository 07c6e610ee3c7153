"""The tables: section of tieout.yml."""

from datetime import datetime
from pathlib import Path

import pytest

from tests.gate import SALES, Shop


def configure(text):
    Path("tieout.yml").write_text(f"tables: {text}")


def test_exclusions_and_a_filter(gate):
    configure("{'tmp_*': {exclude: true}, orders: {exclude_columns: [amount], filter: 'id < 100'}}")
    gate.db.load("tmp_1", "a int")
    gate.orders(1000)
    report = gate("ci").json
    assert (report["tables_learned"], [gap["table"] for gap in report["not_checked"]]) == (["orders"], ["tmp_1"])
    gate.orders(100, nulls=100)
    assert gate.alarms() == set()


def test_limits_and_severities(gate):
    gate.orders(1000)
    gate("ci")
    gate.orders(900, nulls=360)
    configure(
        "{orders: {checks: [{type: volume_drop, limit: 5, severity: critical},"
        " {type: null_rate_change, column: amount, limit: 50}]}}"
    )
    assert gate.alarms() == {("volume_drop", None, "CRITICAL")}


def test_a_mute_lists_the_finding_and_ends(gate):
    configure("{orders: {mute: [{type: volume_drop, until: 2030-01-31, reason: backfill}]}}")
    gate.orders(1000)
    gate("ci", at=datetime(2030, 1, 1))
    gate.orders(100)
    muted = gate("ci", at=datetime(2030, 1, 31, 12))
    assert (muted.code, muted.json["info"], "backfill" in muted.out) == (0, 1, True)
    assert gate("ci", at=datetime(2030, 2, 1)).code == 1


def test_a_named_time_column_wins(gate):
    configure("{sales: {time_column: SOLD_AT}}")
    Shop(gate, columns=SALES, days=3)
    gate.db.execute("ALTER TABLE sales ADD created_at timestamp DEFAULT '2030-01-09'")
    gate("ci", at=datetime(2030, 1, 10))
    assert gate("status").json["tables"][0]["batch"]["time_column"] == "sold_at"


@pytest.mark.parametrize(
    "entry",
    [
        "{exclued: true}",
        "{checks: [{type: volume_dorp}]}",
        "{checks: [{type: table_empty, limit: 1}]}",
        "{mute: [{type: volume_drop, until: 2030-01-31}]}",
        "{time_column: amount}",
        "{key: [nope]}",
        "{filter: '1 = 1; DROP TABLE orders'}",
    ],
)
def test_a_bad_entry_fails_the_run(gate, entry):
    gate.orders(10)
    configure(f"{{orders: {entry}}}")
    outcome = gate("verify", "--error-exit-code", 3)
    assert (outcome.code, outcome.json["passed"]) == (3, False)
