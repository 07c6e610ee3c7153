"""Histories on which other monitors miss an incident or raise a false alarm."""

from datetime import timedelta

import pytest

from tests.gate import SALES, START, Shop, spoil

NO_TIME = SALES.replace("sold_at timestamp, ", "")
STALE = "freshness_stale"


def kinds(alarms):
    return {kind for kind, _, _ in alarms}


@pytest.mark.parametrize("daily", [False, True])
def test_a_reading_is_no_part_of_its_own_baseline(gate, daily):
    seen = []
    for day, rows in enumerate((100, 101, 99, 100, 101, 99, 100, 125)):
        gate.orders(rows)
        seen.append(kinds(gate.alarms(at=START + timedelta(day) if daily else None)))
    assert seen == [set()] * 7 + [{"volume_spike"}]


@pytest.mark.parametrize("columns", ["n int, at timestamp", "n int"])
def test_two_gaps_in_hourly_loads_are_both_reported(gate, columns):
    gate.db.load("events", columns, [(-n, START)[: columns.count(",") + 1] for n in range(100)])
    stale = []
    for hour in range(1, 185):
        moment = START + timedelta(hours=hour)
        if not (50 <= hour < 60 or 170 <= hour < 180):
            gate.db.insert("events", [(n, moment)[: columns.count(",") + 1] for n in range(5)])
        stale += [hour] * (STALE in kinds(gate.alarms(at=moment + timedelta(minutes=5))))
    assert {59, 179} <= set(stale) <= {*range(50, 60), *range(170, 180)}


def test_a_bad_hour_is_found_within_the_hour(gate):
    shop = Shop(gate, lambda day: 720, days=9)
    hours = shop.sales(9)
    gate.alarms(at=START + timedelta(9, minutes=5))
    for hour, fault in enumerate([list, list, spoil("price", lambda _: None)]):
        shop.insert(fault(hours[30 * hour : 30 * hour + 30]))
        found = gate.alarms(at=START + timedelta(9, hours=hour + 1, minutes=5))
        assert found == ({("null_rate_change", "price", "CRITICAL")} if hour == 2 else set())


@pytest.mark.parametrize("columns", [SALES, NO_TIME])
def test_nothing_added_is_a_finding_whatever_the_spread(gate, columns):
    shop = Shop(gate, lambda day: (5, 90, 20, 120)[day % 4], columns)
    for _ in range(16):
        shop.next_day()
    assert kinds(shop.next_day(lambda rows: [])) == {STALE}
    shop.day += 30
    assert shop.alarms() == shop.alarms() == {(STALE, None, "CRITICAL")}
    gate.accept("sales")
    assert shop.alarms() == set()


@pytest.mark.parametrize(("columns", "rebuild"), [(SALES, False), (NO_TIME, False), (NO_TIME, True)])
def test_a_weekend_count_passes_on_saturday_and_fails_on_tuesday(gate, columns, rebuild):
    shop = Shop(gate, lambda day: 200 if day % 7 < 5 else 60, columns, days=1 if rebuild else 28)
    for _ in range(4 if columns == SALES else 32):
        shop.next_day(rebuild=rebuild)
    while shop.day % 7 != 1:
        assert shop.next_day(rebuild=rebuild) == set()
    assert shop.next_day(lambda rows: rows[:60], rebuild=rebuild) >= {("volume_drop", None, "CRITICAL")}


@pytest.mark.parametrize("columns", [SALES, SALES.replace("timestamp", "date")])
def test_a_weekday_table_may_rest_at_weekends_only(gate, columns):
    shop = Shop(gate, lambda day: 100 * (day % 7 < 5), columns, days=24)
    if "date" in columns:
        gate.db.execute(
            "CREATE TRIGGER t AFTER INSERT ON sales"
            " BEGIN UPDATE sales SET sold_at = date(sold_at) WHERE rowid = new.rowid; END"
        )
        gate.db.execute("UPDATE sales SET sold_at = date(sold_at)")
    shop.alarms()
    assert not any(shop.next_day() for _ in range(11))
    assert kinds(shop.next_day(lambda rows: [])) == {STALE}


def test_a_twelfth_digit_is_no_change(gate):
    for day in range(31):
        gate.db.load("t", "n int, x float", [(day % 2 + n, 1.5 + 1e-11 * (day == 30)) for n in range(50)])
        assert gate.alarms(at=START + timedelta(day)) == set()


@pytest.mark.parametrize("columns", [SALES, NO_TIME])
def test_a_table_that_only_grew_may_not_shrink(gate, columns):
    shop = Shop(gate, lambda day: 40, columns, days=25)
    for _ in range(10):
        shop.next_day()
    gate.db.execute("DELETE FROM sales WHERE id <= 20")
    assert shop.alarms("verify") == {("volume_drop", None, "WARNING")}
    gate.db.execute("DELETE FROM sales WHERE id % 5 < 3")
    assert shop.alarms() == shop.alarms() == {("volume_drop", None, "CRITICAL")}


def test_the_smallest_country_stops(gate):
    def countries(day, last):
        names = ["A"] * 900 + ["B"] * 80 + ["C"] * last
        return [(START + timedelta(day, n * 86), name) for n, name in enumerate(names)]

    gate.db.load("visits", "at timestamp, country text", [row for day in range(14) for row in countries(day, 20)])
    gate.alarms(at=START + timedelta(14, hours=3))
    gate.db.insert("visits", countries(14, 0))
    assert gate.alarms(at=START + timedelta(15, hours=3)) == {("category_missing", "country", "CRITICAL")}


@pytest.mark.parametrize("columns", ["n int, loaded_at timestamp", "n int"])
def test_a_check_just_before_the_daily_load(gate, columns):
    def load(day, count=20):
        moment = START + timedelta(day, hours=6)
        gate.db.insert("t", [(n, moment)[: columns.count(",") + 1] for n in range(count)])
        return gate.alarms(at=moment + timedelta(minutes=5))

    gate.db.load("t", columns)
    load(0, 100)
    assert [load(day) for day in range(1, 12)] == [set()] * 11
    assert gate.alarms(at=START + timedelta(12, hours=5.5)) == set()
    assert kinds(gate.alarms(at=START + timedelta(12, hours=12))) == {STALE}
    assert "volume_drop" in kinds(load(12, 4) | load(13, 20))
