"""Periods that are left unread: under ``rescan``, or because their partitions are proven unchanged."""

import random
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from tests.gate import START, Gate
from tests.past import PAYMENTS, Ledger, brief, date
from tieout.engines.base import Engine
from tieout.engines.bigquery.driver import BigQuery
from tieout.engines.bigquery.partitions import as_partitions
from tieout.gate.plan import table_scan

RESCAN = ("--rescan", "7d")
KEYS_ONLY = "id int, shop text, amount float, fee float"


@pytest.fixture
def rows_read(monkeypatch):
    """How many rows each scan by period has measured."""
    counts, scan_groups = [], Engine.scan_groups

    def counting(engine, relation, number, columns, aggregates, **options):
        groups = scan_groups(engine, relation, number, columns, aggregates, **options)
        # The counts of cells and of hours read one column at most.
        if len(columns) > 1:
            counts.append(sum(values[0] for group, values in groups.items() if group is not None))
        return groups

    monkeypatch.setattr(Engine, "scan_groups", counting)
    return counts


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(table_scan, "SMALL_ROWS", 100)


def profile(gate):
    (entry,) = gate("report").json["tables"]
    measures = ("null_count", "mean", "standard_deviation")
    return [entry["row_count"], *(column[name] for column in entry["columns"] for name in measures)]


def changes(findings):
    return [(found["column"], found["period"]) for found in findings if found["type"] == "history_changed"]


@pytest.mark.parametrize("columns", [PAYMENTS, KEYS_ONLY])
def test_rescan_reads_a_share_and_learns_the_same_profile_as_a_full_reading(each_gate, columns, rows_read):
    ledger = Ledger(each_gate, *RESCAN, days=70, rows=20, columns=columns)
    ledger.update("fee = NULL", 10, 30, only="id % 10 > 0")
    each_gate.db.insert("payments", [[None, None, "a", 5.0, None][-len(columns.split(",")) :]])
    ledger.accept()
    for _ in range(4):
        rows_read.clear()
        assert ledger.next_day() == []
        assert 0 < sum(rows_read) < 0.3 * 70 * 20
    in_part = profile(each_gate)
    ledger.accept()
    assert in_part == pytest.approx(profile(each_gate))


@pytest.mark.parametrize("command", ["check", "verify"])
@pytest.mark.parametrize("seed", range(4))
def test_a_rewrite_is_found_within_the_rescan_time_however_the_runs_fall(gate, command, seed):
    chance = random.Random(seed)
    ledger = Ledger(gate, *RESCAN, days=50, watched=3 + seed)
    day, changed_on = chance.randrange(1, 45), ledger.day
    ledger.update("amount = 0", day)
    while not (found := changes(ledger.findings(command))):
        assert ledger.day - changed_on < 7
        for _ in range(chance.randrange(1, 4)):
            ledger.load_day()
    assert found == [("amount", date(day))]
    # It stays in view, though its turn has passed.
    assert changes(ledger.next_day(command)) == found


def test_a_table_whose_read_periods_all_settle_is_not_taken_for_rebuilt(gate):
    ledger = Ledger(gate, "--rescan", "30d", days=50)
    for _ in range(5):
        ledger.update("amount = amount * 1.02, fee = fee * 1.02", ledger.day - 7, ledger.day - 1)
        assert ledger.next_day() == []
    ledger.delete(20, only="shop = 'a'")
    assert changes(ledger.next_day()) == [(None, date(20))]


def test_deleted_rows_do_not_wait(each_gate, rows_read):
    ledger = Ledger(each_gate, *RESCAN, days=50, watched=1)
    ledger.delete(20, only="shop = 'a'")
    rows_read.clear()
    assert changes(ledger.findings()) == [(None, date(20))]
    assert max(rows_read) < 5 * 40


def test_rows_that_fill_a_gap_in_the_past_do_not_wait(gate):
    ledger = Ledger(gate, *RESCAN, days=50)
    ledger.delete(20)
    ledger.accept()
    gate.db.insert("payments", ledger.rows_of(20))
    assert ledger.findings() == []
    assert profile(gate)[0] == 50 * 40


def test_losing_the_newest_days_is_seen_under_rescan(gate):
    ledger = Ledger(gate, *RESCAN, days=50, watched=3)
    ledger.delete(50, 52)
    assert (None, date(50)) in changes(ledger.findings())


def test_a_repeat_of_an_old_key_does_not_wait(gate):
    ledger = Ledger(gate, *RESCAN, days=50)
    ledger.load_day(lambda rows: [[1100, *rows[0][1:]], *rows[1:]])
    assert brief(ledger.findings()) == [("cardinality_change", "id", "CRITICAL", None)]


def test_a_new_column_is_measured_in_every_period(gate):
    ledger = Ledger(gate, *RESCAN, days=50)
    gate.db.execute("ALTER TABLE payments ADD COLUMN tip DOUBLE PRECISION DEFAULT 2")
    assert ledger.run()["not_checked"] == []
    assert profile(gate)[-3:] == [0, 2, 0]


def test_not_checked_and_a_dry_run_say_what_waits(gate):
    Path("tieout.yml").write_text("tables: {payments: {rescan: 7d}}")
    ledger = Ledger(gate, days=50)
    reasons = {gap["check"]: gap["reason"] for gap in ledger.run("verify")["not_checked"]}
    assert reasons.keys() == {"history_changed", "cardinality_change"}
    assert f"1,920 old rows ({date(0)} to {date(47)})" in reasons["history_changed"]
    assert date(57) in reasons["history_changed"]
    statements = gate("verify", "--dry-run", at=ledger.now).json["statements"]
    assert any("48 of 50 periods are skipped: they wait under rescan" in one["sql"] for one in statements)


def test_idle_runs_under_rescan_add_no_history(gate):
    ledger = Ledger(gate, *RESCAN, days=50, watched=2)
    for days in range(1, 10):
        gate("check", *RESCAN, at=ledger.now + timedelta(minutes=days))
    assert gate("report").json["tables"][0]["readings"] == 3


@pytest.mark.parametrize("engine", ["clickhouse", "spark", "snowflake", "bigquery"])
def test_rescan_in_a_warehouse(engine, new_db, cli, monkeypatch, rows_read):
    ledger = Ledger(Gate(new_db(engine), cli, monkeypatch), *RESCAN, days=21, rows=10)
    ledger.load_day()
    assert ledger.findings("verify") == []
    assert rows_read[-1] < 100


def clickhouse_ledger(db, cli, monkeypatch, time="DateTime('UTC')", key="toDate(paid_at)"):
    engine = f"MergeTree PARTITION BY {key} ORDER BY ()"
    db.replace = lambda table, fields: db.execute(f"CREATE OR REPLACE TABLE {table} ({fields}) ENGINE = {engine}")
    if time == "Date":
        db.literal = lambda value, as_text=db.literal: as_text(value.date() if isinstance(value, datetime) else value)
    columns = PAYMENTS.replace("timestamp", time)
    return Ledger(Gate(db, cli, monkeypatch), days=40, columns=columns)


@pytest.mark.parametrize("engine", ["clickhouse"])
@pytest.mark.parametrize("time", ["DateTime('Asia/Tokyo')", "DateTime64(3)", "Date"])
def test_unchanged_partitions_are_skipped_and_nothing_is_lost(engine, time, new_db, cli, monkeypatch, large, rows_read):
    ledger = clickhouse_ledger(new_db(engine), cli, monkeypatch, time)
    gate = ledger.gate
    ledger.load_day()
    report = ledger.run()
    assert (changes(report["anomalies"]), report["not_checked"]) == ([], [])
    assert rows_read[-1] <= 5 * 40
    statements = gate("verify", "--dry-run", at=ledger.now).json["statements"]
    assert any("their partitions are unchanged" in one["sql"] for one in statements)
    in_part = profile(gate)
    ledger.accept()
    assert in_part == pytest.approx(profile(gate))

    gate.db.execute(f"ALTER TABLE payments UPDATE amount = 0 WHERE {ledger.on(10)} SETTINGS mutations_sync = 1")
    assert [column for column, _ in changes(ledger.findings())] == ["amount"]


@pytest.mark.parametrize("engine", ["clickhouse"])
@pytest.mark.parametrize(
    "statement",
    [
        f"ALTER TABLE payments DROP PARTITION '{date(10)}'",
        f"DELETE FROM payments WHERE toDate(paid_at) = '{date(10)}' AND shop = 'a'",
        f"ALTER TABLE payments CLEAR COLUMN fee IN PARTITION '{date(10)}' SETTINGS mutations_sync = 1",
    ],
)
def test_every_write_to_an_old_partition_is_seen(engine, statement, new_db, cli, monkeypatch, large):
    ledger = clickhouse_ledger(new_db(engine), cli, monkeypatch)
    ledger.gate.db.execute(statement)
    assert [period for _, period in changes(ledger.findings())] == [date(10)]


@pytest.mark.parametrize("engine", ["clickhouse"])
@pytest.mark.parametrize("obstacle", ["filter", "alias", "other key"])
def test_partitions_that_prove_nothing_are_read(engine, obstacle, new_db, cli, monkeypatch, large, rows_read):
    if obstacle == "filter":
        Path("tieout.yml").write_text("tables: {payments: {filter: amount > 0}}")
    key = "ifNull(shop, '')" if obstacle == "other key" else "toDate(paid_at)"
    ledger = clickhouse_ledger(new_db(engine), cli, monkeypatch, key=key)
    if obstacle == "alias":
        ledger.gate.db.execute("ALTER TABLE payments ADD COLUMN net Nullable(Float64) ALIAS amount - fee")
        ledger.accept()
    assert ledger.findings() == []
    assert rows_read[-1] == 40 * 40


@pytest.mark.parametrize("engine", ["bigquery"])
def test_bigquery_skips_what_its_listing_shows_unchanged(engine, new_db, cli, monkeypatch, large, rows_read):
    """The emulator keeps no times of change, so the listing is supplied here."""
    modified = dict.fromkeys(range(21), 1)

    def partitions(engine, table, column):
        listed = [(date(day).replace("-", ""), 10, time) for day, time in modified.items()]
        return as_partitions(listed, START)

    monkeypatch.setattr(BigQuery, "partitions", partitions)
    ledger = Ledger(Gate(new_db(engine), cli, monkeypatch), days=21, rows=10)
    ledger.update("amount = 0", 5)
    modified[5] = 2
    assert changes(ledger.findings()) == [("amount", date(5))]
    assert rows_read[-1] == 30
