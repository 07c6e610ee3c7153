"""A rewritten past is found, named and kept open. What a table does by habit is not."""

import random
from datetime import timedelta
from pathlib import Path

import pytest

from tests.gate import START, Gate
from tests.past import PAYMENTS, Ledger, brief, date
from tieout.gate.plan import table_scan

KEYS_ONLY = "id int, shop text, amount float, fee float"


@pytest.fixture(params=["small", "large"])
def size(request, monkeypatch):
    """A large table's periods ride in its table scan. A small one's have a statement of their own."""
    if request.param == "large":
        monkeypatch.setattr(table_scan, "SMALL_ROWS", 100)


def changed(column, day, severity="CRITICAL"):
    return ("history_changed", column, severity, None if day is None else date(day))


def test_each_kind_of_rewrite_is_named_with_a_query_that_shows_its_rows(each_gate, size):
    ledger = Ledger(each_gate, watched=3)
    ledger.update("amount = 0", 5)
    ledger.update("amount = amount * 100", 9)
    ledger.update("fee = NULL", 12, only="shop = 'a'")
    ledger.delete(15, only="shop = 'b'")
    findings = sorted(ledger.next_day(), key=lambda found: found["period"])
    assert brief(findings) == [changed("amount", 5), changed("amount", 9), changed("fee", 12), changed(None, 15)]
    for found, rows in zip(findings, (40, 40, 10, 30), strict=True):
        assert found["period"] in found["message"]
        assert found["period"] in found["sql"]
        assert len(each_gate.db.execute(found["sql"])) == rows


@pytest.mark.parametrize("engine", ["clickhouse", "spark", "snowflake", "bigquery"])
@pytest.mark.parametrize("columns", [PAYMENTS, KEYS_ONLY])
def test_a_warehouse_finds_a_rewritten_past(engine, columns, size, new_db, cli, monkeypatch):
    ledger = Ledger(Gate(new_db(engine), cli, monkeypatch), days=16, rows=16, columns=columns)
    rows = [row for day in range(17) for row in ledger.rows_of(day)]
    for row in rows[40:72] if columns == KEYS_ONLY else rows[48:64]:
        row[-2] = 0.0
    ledger.gate.db.load("payments", columns, rows)
    ledger.day += 1
    findings = [found for found in ledger.findings("verify") if found["type"] == "history_changed"]
    assert brief(findings) == [changed("amount", 3 if columns == PAYMENTS else None)]


def test_a_month_of_two_zeroed_columns_is_one_finding_at_the_second_reading(gate):
    ledger = Ledger(gate, days=90)
    ledger.update("amount = 0, fee = 0", 50, 79)
    (found,) = ledger.findings()
    assert brief([found]) == [changed("amount", 50)]
    assert f"From {date(50)} to {date(79)}" in found["message"]
    assert "also shows in fee" in found["message"]


def test_the_day_that_was_newest_at_the_last_reading_is_compared_too(gate, size):
    ledger = Ledger(gate, watched=3)
    ledger.update("amount = NULL", 32)
    assert brief(ledger.next_day()) == [changed("amount", 32)]


def test_a_change_that_leaves_the_whole_table_as_it_was_is_found(gate, size):
    ledger = Ledger(gate, watched=3)
    ledger.update("amount = amount + 10", 5)
    ledger.update("amount = amount - 10", 6)
    assert brief(ledger.findings()) == [changed("amount", 5)]


def test_deleted_rows_are_no_volume_drop_as_well(gate):
    ledger = Ledger(gate, watched=6)
    ledger.delete(10, 12)
    assert brief(ledger.findings()) == [changed(None, 10)]


def test_losing_most_rows_is_a_volume_drop_alone_and_is_accepted_as_one(gate):
    ledger = Ledger(gate, watched=6)
    ledger.delete(0, 35, only="shop <> 'a'")
    assert {found["type"] for found in ledger.findings()} == {"volume_drop"}
    ledger.accept("--type", "volume_drop")
    assert "history_changed" not in {found["type"] for found in ledger.findings()}


def test_an_old_day_that_is_loaded_again_is_a_warning(gate):
    ledger = Ledger(gate, columns="paid_at timestamp, shop text, amount float", watched=3)
    gate.db.insert("payments", ledger.rows_of(10))
    assert brief(ledger.next_day()) == [changed(None, 10, "WARNING")]


@pytest.mark.parametrize("accepted", [(), ("--type", "history_changed")])
def test_a_critical_change_stands_until_it_is_accepted(gate, accepted):
    ledger = Ledger(gate, watched=6)
    ledger.delete(10, 11)
    ledger.update("fee = NULL", 14, 20)
    ledger.next_day()
    findings = ledger.next_day()
    assert sorted(brief(findings), key=str) == [changed("fee", 14), changed(None, 10)]
    assert all("It has stood for 1 day." in found["message"] and found["since"] for found in findings)
    ledger.accept(*accepted)
    assert ledger.findings() == []
    assert ledger.next_day() == []


def test_accepting_one_column_leaves_the_change_to_another(gate):
    ledger = Ledger(gate, watched=3)
    ledger.update("amount = 0", 5)
    ledger.update("fee = 0", 9)
    ledger.accept("--column", "amount")
    assert [(found["column"], found["period"]) for found in ledger.findings()] == [("fee", date(9))]


def test_a_muted_column_does_not_hide_another(gate):
    ledger = Ledger(gate, watched=3)
    mute = "{type: history_changed, column: amount, until: 2040-01-01, reason: Restated}"
    Path("tieout.yml").write_text(f"tables: {{payments: {{mute: [{mute}]}}}}")
    ledger.update("amount = 0, fee = fee * 2", 5)
    assert brief(ledger.next_day()) == [changed("fee", 5)]


def settle(ledger):
    """Each of the last seven days has its amounts raised a little."""
    ledger.update("amount = amount * 1.02", ledger.day - 7, ledger.day - 1)
    return ledger.next_day()


def test_rows_that_settle_for_a_week_are_normal_and_older_ones_warn_until_mended(gate, size):
    ledger = Ledger(gate)
    for _ in range(5):
        assert settle(ledger) == []
    ledger.update("amount = amount * 2", 20)
    for _ in range(4):
        assert brief(settle(ledger)) == [changed("amount", 20, "WARNING")]
    assert brief(ledger.findings()) == [changed("amount", 20, "WARNING")]
    ledger.update("amount = amount / 2", 20)
    assert settle(ledger) == []
    assert settle(ledger) == []


def test_settling_does_not_excuse_a_wiped_day(gate):
    ledger = Ledger(gate)
    for _ in range(4):
        settle(ledger)
    ledger.update("amount = 0", 31)
    assert brief(settle(ledger)) == [changed("amount", 31, "WARNING")]


def test_a_column_that_is_computed_anew_in_every_row_hides_no_other(gate):
    ledger = Ledger(gate)
    for _ in range(4):
        ledger.update("fee = fee * 1.01", 0, ledger.day)
        assert ledger.next_day() == []
    ledger.update("amount = 0", 5)
    assert brief(ledger.next_day()) == [changed("amount", 5, "WARNING")]


def test_correcting_one_huge_value_is_normal_where_values_are_corrected_by_habit(gate):
    ledger = Ledger(gate)
    for day in range(4):
        ledger.update("amount = amount + 1", day + 1, only="shop = 'a'")
        assert ledger.next_day() == []
    ledger.update("amount = 300", 15, only="id % 40 = 0")
    assert "history_changed" not in {found["type"] for found in ledger.next_day()}


def test_a_wiped_young_day_warns_before_any_habit_is_known(gate):
    ledger = Ledger(gate)
    ledger.update("amount = 0", 27)
    assert brief(ledger.next_day()) == [changed("amount", 27, "WARNING")]


def test_a_huge_late_value_is_no_change_of_unit_but_a_change_of_unit_beside_it_is(gate):
    ledger = Ledger(gate, columns="paid_at timestamp, shop text, amount float", watched=3)
    (late,) = ledger.rows_of(15, 60, 1)
    gate.db.insert("payments", [[*late[:2], 5000.0], *ledger.rows_of(20, 60, 1)])
    gate.db.execute(f"UPDATE payments SET amount = amount * 100 WHERE date(paid_at) = '{date(20)}'")
    assert brief(ledger.next_day()) == [changed("amount", 20)]


def test_late_rows_and_retention_are_normal_and_hide_no_rewrite(gate, size):
    ledger = Ledger(gate, columns="paid_at timestamp, shop text, amount float")
    for day in range(8):
        gate.db.execute(f"DELETE FROM payments WHERE paid_at < '{date(day + 1)} 12:00:00'")
        gate.db.insert("payments", ledger.rows_of(ledger.day - 3, 40, 3) + ledger.rows_of(20 + day, 50, 1))
        assert "history_changed" not in {found["type"] for found in ledger.next_day()}
    gate.db.insert("payments", ledger.rows_of(15, 60, 2))
    gate.db.execute(f"UPDATE payments SET amount = NULL WHERE date(paid_at) = '{date(15)}'")
    assert brief(ledger.next_day()) == [changed("amount", 15)]


def test_mending_a_day_that_drew_a_warning_is_no_rewrite(gate):
    ledger = Ledger(gate, rows=200, watched=3)
    ledger.load_day(lambda rows: [[*row[:3], row[3] * 1.6, row[4]] for row in rows])
    assert [(found["column"], found["severity"]) for found in ledger.findings()] == [("amount", "WARNING")]
    ledger.update("amount = amount / 1.6", 33)
    assert ledger.next_day() == []


def test_a_table_with_only_a_rising_key_has_a_past(each_gate, size):
    ledger = Ledger(each_gate, columns=KEYS_ONLY, watched=4)
    ledger.update("amount = 0", 10)
    (found,) = ledger.next_day()
    assert brief([found]) == [changed("amount", None)]
    amounts = [row[2] for row in each_gate.db.execute(found["sql"])]
    assert amounts.count(0) == 40
    assert len(amounts) < 80


def test_keys_that_leap_keep_their_past(gate, size):
    ledger = Ledger(gate, columns=KEYS_ONLY, watched=4)
    gate.db.insert("payments", [[row[0] * 10**12, *row[1:]] for row in ledger.rows_of(34)])
    ledger.day += 1
    assert "history_changed" not in {found["type"] for found in ledger.findings()}
    ledger.update("amount = NULL", 0, 5)
    assert ("history_changed", "amount") in {(found["type"], found["column"]) for found in ledger.findings()}


@pytest.mark.parametrize("columns", [PAYMENTS, KEYS_ONLY])
def test_a_table_that_is_rebuilt_with_other_rows_has_no_past_to_keep(gate, columns):
    chance, names = random.Random(3), [column.split()[0] for column in columns.split(", ")]
    for day in range(12):
        rows = [
            {"id": n, "paid_at": START + timedelta(day - chance.expovariate(1 / 8)), "shop": "a"}
            | {"amount": chance.paretovariate(1.2), "fee": chance.choice([None, 1.0, 2.0])}
            for n in range(chance.randrange(500, 560))
        ]
        gate.db.load("payments", columns, [[row[name] for name in names] for row in rows])
        assert "history_changed" not in {type for type, _, _ in gate.alarms(at=START + timedelta(day, hours=3))}


def test_nan_and_huge_floats_neither_alarm_nor_hide(new_db, cli, monkeypatch, size):
    ledger = Ledger(Gate(new_db("postgres"), cli, monkeypatch), columns=PAYMENTS.replace("fee float", "fee decimal"))
    ledger.update("amount = 1e308, fee = 'NaN'", 3, only="shop = 'a'")
    ledger.accept()
    for _ in range(3):
        assert ledger.next_day() == []
    ledger.update("amount = 0", 3, only="shop <> 'a'")
    ledger.update("fee = 'NaN'", 8)
    findings = ledger.next_day()
    assert {(found["column"], found["period"]) for found in findings} == {("amount", date(3)), ("fee", date(8))}


def test_show_prints_rows_of_the_rewritten_day(gate):
    ledger = Ledger(gate, watched=3)
    ledger.update("amount = 0", 5)
    (found,) = ledger.findings("verify", "--show", "2")
    assert [(row["paid_at"][:10], float(row["amount"])) for row in found["sample"]] == [(date(5), 0)] * 2


def test_the_columns_of_a_broken_tie_can_be_accepted(gate):
    def load(day, is_broken=False):
        chance = random.Random(day)
        ends = [(chance.randrange(100), chance.randrange(1, 9)) for _ in range(200)]
        swapped = [
            (low + gap, low) if is_broken and 30 < low < 70 else (low, low + gap) for n, (low, gap) in enumerate(ends)
        ]
        gate.db.insert("trips", [(START + timedelta(day, 400 * n), *pair) for n, pair in enumerate(swapped)])

    gate.db.load("trips", "made_at timestamp, low int, high int")
    for day in range(30):
        load(day)
    assert gate.alarms(at=START + timedelta(30, hours=3)) == set()
    load(30, is_broken=True)
    now = START + timedelta(31, hours=3)
    ((type, columns, _),) = gate.alarms(at=now)
    assert (type, sorted(columns.split(","))) == ("relation_change", ["high", "low"])
    assert gate.accept("trips", "--column", "high, low", at=now).json["column"] == columns
    assert gate.alarms(at=now) == set()


@pytest.mark.parametrize("small_change", ["DELETE FROM payments", "UPDATE payments SET amount = NULL"])
def test_one_changed_row_does_not_hide_a_doubled_day(gate, small_change):
    ledger = Ledger(gate, watched=3)
    ledger.update("amount = amount * 2", 5)
    ((one_id,),) = gate.db.execute(f"SELECT MIN(id) FROM payments WHERE {ledger.on(5)}")
    gate.db.execute(f"{small_change} WHERE id = {one_id}")
    assert brief(ledger.next_day()) == [changed("amount", 5)]


@pytest.mark.parametrize(("accepted", "left"), [("amount", "fee"), ("fee", "amount")])
def test_accepting_one_column_leaves_another_that_changed_on_the_same_day(gate, accepted, left):
    ledger = Ledger(gate, watched=3)
    ledger.update("amount = amount * 100, fee = 0", 5)
    assert gate.accept("payments", "--column", accepted, at=ledger.now).code == 0
    assert brief(ledger.findings()) == [changed(left, 5)]


def test_refunds_that_replace_zeros_for_weeks_are_a_habit(gate):
    chance, refunds = random.Random(2), {}

    def run(day):
        orders = [(day * 100 + n, START + timedelta(day, hours=n % 24), 0.0) for n in range(100)]
        gate.db.insert("orders", orders)
        for id, *_ in chance.sample(orders, 4):
            refunds.setdefault(day + chance.randrange(3, 29), []).append(id)
        for id in refunds.get(day, ()):
            gate.db.execute(f"UPDATE orders SET refund = {chance.randrange(10, 90)} WHERE id = {id}")
        return gate.alarms(at=START + timedelta(day + 1, hours=3)) if day >= 30 else set()

    gate.db.load("orders", "id int, created_at timestamp, refund float")
    assert {type for day in range(50) for type, *_ in run(day)} <= {"cardinality_change"}
