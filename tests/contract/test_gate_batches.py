"""Each kind of fault in the newest batch, and what must not count as one."""

from datetime import timedelta
from pathlib import Path

import pytest

from tests.gate import SALES, Gate, Shop, spoil
from tieout.engines.base import Engine

NO_TIME = SALES.replace("sold_at timestamp, ", "")
FAULTS = {
    "partial": (lambda rows: rows[::4], "volume_drop", None),
    "nulls": (spoil("price", lambda _: None, 5), "null_rate_change", "price"),
    "blanks": (spoil("code", lambda _: " ", 5), "blank_rate_change", "code"),
    "zeros": (spoil("price", lambda _: 0, 5), "zero_rate_change", "price"),
    "filler": (spoil("country", lambda _: "N/A", 8), "placeholder_value", "country"),
    "placeholder": (spoil("price", lambda _: 19.99, 4), "placeholder_value", "price"),
    "unit": (spoil("price", lambda price: price * 1.6), "distribution_shift", "price"),
    "some units": (spoil("price", lambda price: price * 1000, 12), "distribution_shift", "price"),
    "negatives": (spoil("price", lambda price: -price, 10), "negative_values", "price"),
    "infinity": (spoil("price", lambda _: float("inf"), 12), "non_finite_values", "price"),
    "decimals": (spoil("price", round), "precision_loss", "price"),
    "value gone": (spoil("country", lambda name: name.replace("Italy", "Spain")), "category_missing", "country"),
    "share": (spoil("country", lambda _: "Italy", 2), "category_shift", "country"),
    "case": (spoil("country", str.upper), "text_shape_change", "country"),
    "padding": (spoil("code", lambda code: code + " ", 4), "text_shape_change", "code"),
    "date format": (spoil("code", lambda code: "-".join(code.split("-")[::-1])), "text_shape_change", "code"),
    "fresh ids": (lambda rows: rows + [row | {"id": -row["id"]} for row in rows[::9]], "duplicate_rows", None),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_second_run_finds_a_fault_in_the_newest_day(gate, fault):
    spoiled, kind, column = FAULTS[fault]
    shop = Shop(gate, days=10)
    assert shop.alarms() == set()
    assert (kind, column) in {alarm[:2] for alarm in shop.next_day(spoiled)}


def test_every_engine_finds_faults_gives_runnable_sql_and_keeps_no_value(each_gate):
    gate, shop = each_gate, Shop(each_gate, days=10)
    learned = shop.sales(shop.day)
    assert shop.alarms() == shop.next_day(lambda _: learned) == set()
    faults = [FAULTS[name][0] for name in ("nulls", "case", "date format", "fresh ids")]
    rows = shop.sales(shop.day)
    for fault in faults:
        rows = fault(rows)
    shop.insert(rows)
    shop.day += 1
    outcome = gate("check", at=shop.now)
    found = {(one["type"], one["column"]): one for one in outcome.json["anomalies"]}
    nulls = found["null_rate_change", "price"]
    assert {("text_shape_change", "country"), ("text_shape_change", "code"), ("duplicate_rows", None)} <= set(found)
    assert nulls["expected_low"] == 0 < nulls["expected_high"] < nulls["current"]
    assert len(gate.db.execute(nulls["sql"])) == sum(row["price"] is None for row in rows)
    assert all(gate.db.execute(one["sql"]) for one in found.values())
    assert gate("verify").code == gate("check").code == 1
    printed = outcome.out + gate("status").out + gate("report").out + gate("check", "--dry-run").out
    assert not any(str(row["sold_at"].time()) in printed for row in (learned[-1], rows[119]))
    assert gate("status").json["tables"][0]["batch"]["time_column"] == "sold_at"
    assert b"France" not in Path("home/profiles.db").read_bytes()


@pytest.mark.parametrize(
    ("columns", "rebuild", "kind"),
    [
        (NO_TIME, False, "mark"),
        (NO_TIME.removeprefix("id int, "), False, "difference"),
        (NO_TIME, True, "table"),
        (SALES, True, "table"),
    ],
)
def test_batches_without_a_past(gate, columns, rebuild, kind):
    shop = Shop(gate, columns=columns, days=1 if rebuild else 21)
    shop.alarms()
    assert not any(shop.next_day(rebuild=rebuild) for _ in range(10))
    assert gate("status").json["tables"][0]["batch"]["kind"] == kind
    assert shop.next_day(FAULTS["zeros"][0], rebuild=rebuild) == {("zero_rate_change", "price", "CRITICAL")}


def test_a_large_table_is_judged_on_samples(new_db, cli, monkeypatch):
    gate = Gate(new_db("postgres"), cli, monkeypatch)
    rows = "SELECT n, timestamp '2030-01-01' + n * interval '8.64s', 'c' || n % 5, {} FROM generate_series({}) n"
    gate.db.execute("CREATE TABLE t (id int PRIMARY KEY, at timestamp, kind text, x float8)")
    gate.db.execute("INSERT INTO t " + rows.format("1 + n % 97 / 7.0", "0, 119999"))
    monkeypatch.setenv("TIEOUT_NOW", "2030-01-13T03:00")
    assert gate.alarms() == set()
    gate.db.execute("INSERT INTO t " + rows.format("100 + n % 97 / 0.07", "120000, 129999"))
    monkeypatch.setenv("TIEOUT_NOW", "2030-01-14T03:00")
    assert ("distribution_shift", "x", "CRITICAL") in gate.alarms()


def test_a_new_value_is_info(gate):
    shop = Shop(gate)
    shop.alarms()
    assert shop.next_day(spoil("country", lambda _: "Malta", 20)) == set()
    assert [(f["type"], f["severity"]) for f in gate("history").json["anomalies"]] == [("category_new", "INFO")]


def test_an_open_day_late_rows_and_updates_are_no_incident(gate):
    shop = Shop(gate)
    shop.alarms()
    today = shop.sales(shop.day)
    shop.insert(today[:30])
    assert gate.alarms(at=shop.now + timedelta(hours=9)) == set()
    gate.db.execute("UPDATE sales SET country = 'Spain', units = 4 WHERE id % 20 = 0")
    assert shop.next_day(lambda _: today[30:] + shop.sales(shop.day - 1, 40) + shop.sales(3, 10)) == set()
    assert shop.next_day() == set()


def test_a_column_that_is_filled_in_later_is_no_incident(gate):
    shop, unpriced = Shop(gate, days=20), spoil("price", lambda _: None, 2)
    for _ in range(10):
        gate.db.execute("UPDATE sales SET price = 10 + id % 2500 / 100.0 WHERE price IS NULL")
        assert shop.next_day(unpriced) == set()


def test_growth_and_month_ends_are_no_incident(gate):
    def rows(day):
        return int(40 * 1.01**day) * (3 if day in (24, 52, 83, 113) else 1)

    shop = Shop(gate, rows, days=110)
    shop.alarms()
    assert not any(shop.next_day() for _ in range(6))


def test_a_past_incident_does_not_widen_the_limits(gate):
    shop = Shop(gate)
    gate.db.execute("UPDATE sales SET price = NULL WHERE id BETWEEN 1201 AND 1260")
    shop.alarms()
    assert ("null_rate_change", "price") in {alarm[:2] for alarm in shop.next_day(FAULTS["nulls"][0])}


def test_a_load_that_runs_again_after_its_check(gate):
    shop = Shop(gate)
    shop.alarms()
    shop.next_day()
    gate.db.execute("INSERT INTO sales SELECT -id, sold_at, country, code, price, units FROM sales WHERE id > 2520")
    assert shop.alarms() == {("duplicate_rows", None, "CRITICAL")}


def test_a_repeated_composite_key(gate):
    Path("tieout.yml").write_text("tables: {lines: {key: [basket, line]}}")
    gate.db.load("lines", "basket int, line int, qty int", [(n // 3, n % 3, n) for n in range(90)])
    assert gate.alarms() == set()
    gate.db.insert("lines", [(1, 1, 50)])
    assert gate.alarms() == {("cardinality_change", "basket, line", "CRITICAL")}


@pytest.mark.parametrize("narrowed", [[], ["--column", "price"], ["--type", "distribution_shift"]])
def test_an_accepted_change_is_not_pulled_back(gate, narrowed):
    shop, cents = Shop(gate), spoil("price", lambda price: price * 100 + 0.01)
    shop.alarms()
    assert ("distribution_shift", "price", "CRITICAL") in shop.next_day(cents)
    assert gate.accept("sales", *narrowed).code == 0
    assert not any(level == "CRITICAL" for _, _, level in shop.alarms() | shop.next_day(cents) | shop.next_day(cents))
    if narrowed:
        assert ("blank_rate_change", "code", "CRITICAL") in shop.next_day(lambda rows: FAULTS["blanks"][0](cents(rows)))


def test_a_batch_that_is_found_through_the_primary_key_has_all_its_rows(each_gate, monkeypatch):
    """The key need not rise with the time: here the newest day's faulty rows have the lowest ids."""
    monkeypatch.setattr("tieout.gate.plan.watermark.SMALL_ROWS", 0)
    shop, db, sent, rows = Shop(each_gate), each_gate.db, [], Engine.rows
    db.execute(
        "CREATE TABLE keyed (id BIGINT PRIMARY KEY, sold_at TIMESTAMP NULL, price DOUBLE PRECISION)",
        "INSERT INTO keyed SELECT id, sold_at, price FROM sales",
    )
    shop.alarms("ci", "--table=keyed")
    monkeypatch.setattr(Engine, "rows", lambda self, sql, *more: sent.append(sql) or rows(self, sql, *more))
    day = shop.sales(shop.day)
    db.insert("keyed", [(-row["id"], row["sold_at"], None) for row in day[:60]])
    db.insert("keyed", [(row["id"], row["sold_at"], row["price"]) for row in day[60:]])
    shop.day += 1
    found = each_gate("verify", "--table=keyed", at=shop.now).json["anomalies"]
    assert [(one["type"], one["current"]) for one in found] == [("null_rate_change", 0.5), ("range_change", 60)]
    assert any("least_key" in sql for sql in sent) == (db.engine in ("postgres", "mysql"))
