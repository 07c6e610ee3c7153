"""Faults inside a batch: each gives one finding, which says where it lies and has a query that shows its rows."""

from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.chain import COLUMNS, STORES, Chain, in_store_c, one_in, sales, where, without
from tests.databases import WAREHOUSES
from tests.gate import START, Gate


class Fault(NamedTuple):
    spoil: Callable
    type: str
    column: str
    severity: str
    divider: str | None = None
    shows_only_its_rows: bool = True


def times(column, factor):
    return lambda row: row[column] and row[column] * factor


def earlier(column, hours):
    return lambda row: row[column] - timedelta(hours=hours)


FAULTS = {
    "one store in cents": Fault(
        where(in_store_c, net=times("net", 100), tax=times("tax", 100), gross=times("gross", 100)),
        "distribution_shift",
        "net",
        "CRITICAL",
        "store",
    ),
    "one store doubled": Fault(
        where(in_store_c, net=times("net", 2), tax=times("tax", 2), gross=times("gross", 2)),
        "distribution_shift",
        "net",
        "WARNING",
        "store",
    ),
    "one store NULL": Fault(where(in_store_c, sku=lambda row: None), "null_rate_change", "sku", "CRITICAL", "store"),
    "a sum is off": Fault(
        where(one_in(10), gross=lambda row: row["gross"] + 0.5), "relation_change", "net,tax,gross", "CRITICAL"
    ),
    "shipped before sold": Fault(
        where(one_in(50), shipped_at=earlier("sold_at", 1)), "relation_change", "sold_at,shipped_at", "WARNING"
    ),
    "a product in several departments": Fault(
        where(one_in(5), department=lambda row: "fruit"),
        "relation_change",
        "product_id,department",
        "CRITICAL",
        shows_only_its_rows=False,
    ),
    "a few negatives": Fault(
        where(lambda row: row["discount"] and row["id"] % 20 == 0, discount=times("discount", -1)),
        "negative_values",
        "discount",
        "WARNING",
    ),
    "ids far out of range": Fault(
        where(one_in(100), id=lambda row: row["id"] + 900_000_000), "range_change", "id", "WARNING"
    ),
    "a prefix is lost": Fault(where(one_in(60), sku=lambda row: row["sku"][3:]), "text_shape_change", "sku", "WARNING"),
    "the time zone is dropped": Fault(
        where(lambda row: True, sold_at=earlier("sold_at", 6), shipped_at=earlier("shipped_at", 6)),
        "time_of_day_shift",
        "sold_at",
        "WARNING",
        shows_only_its_rows=False,
    ),
}
# A run on a warehouse's emulator is slow, so those get only the faults whose queries differ most.
FAULTS_OF_OTHER_SQL = ["one store in cents", "a sum is off", "a product in several departments", "a prefix is lost"]


def test_each_fault_gives_one_finding_whose_query_shows_its_rows(any_db, cli, monkeypatch):
    chain = Chain(Gate(any_db, cli, monkeypatch))
    for name in FAULTS_OF_OTHER_SQL if any_db.engine in WAREHOUSES else FAULTS:
        fault = FAULTS[name]
        clean = sales(chain.day)
        spoiled = {row["id"] for row in chain.add_day(fault.spoil) if row not in clean}
        found = chain.findings("verify")
        assert [(one["type"], one["column"], one["severity"]) for one in found] == [fault[1:4]], name
        assert (found[0]["segment"] or {}).get("column") == fault.divider, name
        assert found[0]["period"] == chain.newest_day, name
        assert chain.newest_day in found[0]["message"], name
        shown = any_db.execute(found[0]["sql"])
        assert shown, name
        if fault.shows_only_its_rows:
            assert {int(row[0]) for row in shown} == spoiled, name
        chain.take_back_day()

    chain.add_day(without(in_store_c))
    (found,) = chain.findings("verify", "--show", 1)
    assert (found["type"], found["column"], found["severity"]) == ("category_missing", "store", "CRITICAL")
    assert found["segment"]["value"] == found["sample"][0]["store"] == "store-C"
    assert [row[0] for row in any_db.execute(found["sql"])] == ["store-C"]


def test_clean_days_raise_nothing(gate):
    chain = Chain(gate, seed=1)
    for _ in range(10):
        chain.add_day()
        assert chain.findings("check") == []


def test_a_rebuilt_table_has_segments_and_ties_too(gate):
    def alarms(day, spoil=lambda rows: rows):
        gate.db.load("sales", COLUMNS, [list(row.values()) for row in spoil(sales(day))])
        return gate.alarms("verify" if day == 16 else "check", at=START + timedelta(day + 1, hours=3))

    assert [alarms(day) for day in range(16)] == [set()] * 16
    for name, fault in FAULTS.items():
        assert alarms(16, fault.spoil) == {fault[1:4]}, name
    assert alarms(16, without(in_store_c)) == {("category_missing", "store", "CRITICAL")}


def test_a_large_batch_is_sampled_but_its_rare_traits_are_counted(gate, monkeypatch):
    monkeypatch.setattr("tieout.gate.collect.batch_scan._FEWEST_SAMPLED_ROWS", 100)
    monkeypatch.setattr("tieout.gate.collect.batch_scan._MOST_CELLS", {False: 0, True: 0})
    chain = Chain(gate)
    chain.add_day(where(one_in(100), net=times("net", -1), tax=times("tax", -1), gross=times("gross", -1)))
    assert "3 of 300 values are negative" in chain.findings("verify")[0]["message"]


def test_a_lost_segment_stays_open_until_it_is_back(gate):
    chain = Chain(gate)
    chain.add_day(without(in_store_c))
    first_day = chain.newest_day
    assert chain.findings("check")[0]["since"] is None
    for _ in range(3):
        chain.add_day(without(in_store_c))
        (found,) = chain.findings("check")
        assert (found["type"], found["severity"]) == ("category_missing", "CRITICAL")
        assert found["since"] > first_day


def test_an_accepted_loss_does_not_blind_the_gate_to_the_next(gate):
    chain = Chain(gate)
    chain.add_day(without(in_store_c))
    assert gate.accept("sales", "--column", "store", "--type", "category_missing", at=chain.now).code == 0
    chain.add_day(without(in_store_c))
    assert chain.findings("check") == []
    chain.add_day(without(lambda row: row["store"] in ("store-C", "store-D")))
    (found,) = chain.findings("check", "--show", 1)
    assert (found["type"], found["segment"]["value"]) == ("category_missing", "store-D")
    assert found["severity"] == "CRITICAL"


def test_a_column_that_nears_zero_may_reach_it(gate):
    def load(day, least):
        gate.db.load("t", "id int, amount float", [(n, least + n * (day + 50) % 997 * 1.013) for n in range(400)])
        return gate.alarms(at=START + timedelta(day))

    assert [load(day, least) for day, least in enumerate([0.5, 0.4, 0.02, 0.6, 0.3, 0.5, 0.7, 0.4, 0])] == [set()] * 9


def test_one_stranger_is_news_in_a_set_that_has_long_been_complete(gate):
    def load(week, last):
        kinds = [*["article", "video"] * (10 + week % 2), last]
        gate.db.load("posts", "id int, kind text", [(week * 100 + n, kind) for n, kind in enumerate(kinds)])
        return gate.alarms(at=START + timedelta(weeks=week))

    assert [load(week, "video") for week in range(9)] == [set()] * 9
    assert load(9, "website") == {("category_new", "kind", "WARNING")}


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [
        (lambda rows: rows, []),
        (without(lambda row: row["store"] == "s7"), [("category_missing", "store", "CRITICAL")]),
        (lambda rows: [*rows, *[rows[7]] * 5], [("category_shift", "store", "CRITICAL")]),
        (where(lambda row: row["store"] == "s7", sold=lambda row: None), [("null_rate_change", "sold", "WARNING")]),
        (where(lambda row: row["store"] == "s7", sold=times("sold", 100)), [("range_change", "sold", "WARNING")]),
    ],
)
def test_in_a_table_with_one_row_for_each_store_one_row_is_news(gate, spoil, expected):
    def rows_of(day):
        on = (START + timedelta(day)).date()
        return [{"on": on, "store": f"s{n}", "sold": 200 + (n * 37 + day * day * 11) % 300} for n in range(50)]

    gate.db.load("daily", "day date, store text, sold int", [row.values() for n in range(20) for row in rows_of(n)])
    gate.alarms(at=START + timedelta(20, hours=3))
    gate.db.insert("daily", [row.values() for row in spoil(rows_of(20))])
    found = gate("verify", "--show", 1, at=START + timedelta(21, hours=3)).json["anomalies"]
    assert [(one["type"], one["column"], one["severity"]) for one in found] == expected
    assert [one["segment"]["value"] for one in found] == ["s7"] * len(expected)


def test_a_day_that_is_always_judged_in_part_is_not_held_against_whole_ones(gate):
    def local_day(day):
        """It runs from 15:00 to 15:00 in UTC, and one shift works only in the evening."""
        times = [START + timedelta(day, hours=-9, minutes=6 * n) for n in range(240)]
        return [(at, "evening" if at.hour >= 18 else "ab"[n % 2]) for n, at in enumerate(times)]

    gate.db.load("calls", "created_at timestamp, shift text", [row for day in range(20) for row in local_day(day)])
    gate.alarms(at=START + timedelta(20, hours=3))
    for day in range(20, 30):
        gate.db.insert("calls", local_day(day))
        assert gate.alarms(at=START + timedelta(day + 1, hours=3)) == set(), day


@pytest.mark.parametrize(
    ("time", "type"),
    [(None, "null_rate_change"), (datetime(2099, 1, 1), "range_change"), (datetime(1970, 1, 2), "range_change")],
)
def test_new_rows_with_no_time_or_an_absurd_one_do_not_escape(each_gate, time, type):
    chain = Chain(each_gate, days=10)
    chain.add_day(where(one_in(12), sold_at=lambda row: time))
    for _ in range(2):
        (found,) = chain.findings("check")
        assert (found["type"], found["column"], found["severity"]) == (type, "sold_at", "CRITICAL")
        assert len(each_gate.db.execute(found["sql"])) == 25
        chain.add_day()


def test_the_rows_that_have_no_value_are_a_segment_too(gate, monkeypatch):
    without_store = where(in_store_c, store=lambda row: None)
    monkeypatch.setattr("tests.chain.sales", lambda day, seed: without_store(sales(day, seed)))
    chain = Chain(gate)
    rows = chain.add_day(where(lambda row: row["store"] is None, discount=times("discount", 100)))
    (found,) = chain.findings("verify")
    assert (found["column"], found["severity"], found["segment"]["column"]) == ("discount", "CRITICAL", "store")
    assert len(gate.db.execute(found["sql"])) == sum(row["store"] is None for row in rows)


def test_one_store_that_drops_its_time_zone_is_named(gate):
    chain = Chain(gate)
    chain.add_day(where(in_store_c, sold_at=earlier("sold_at", 7), shipped_at=earlier("shipped_at", 7)))
    (found,) = chain.findings("verify", "--show", 1)
    assert (found["type"], found["segment"]["value"]) == ("time_of_day_shift", "store-C")


def test_two_causes_give_two_findings(gate):
    chain = Chain(gate)
    lose_store_d = without(lambda row: row["store"] == "store-D")
    chain.add_day(lambda rows: lose_store_d(FAULTS["one store in cents"].spoil(rows)))
    found = {(one["type"], one["segment"]["value"]) for one in chain.findings("verify", "--show", 1)}
    assert found == {("category_missing", "store-D"), ("distribution_shift", "store-C")}


def test_a_second_loss_does_not_hide_the_first(gate):
    chain = Chain(gate, days=10)
    chain.add_day(without(in_store_c))
    first_day = chain.newest_day
    assert [found["severity"] for found in chain.findings("check")] == ["WARNING"]
    chain.add_day(without(lambda row: row["store"] in ("store-C", "store-D")))
    (found,) = chain.findings("check")
    assert f"Another value has been missing since {first_day}." in found["message"]


def test_the_ends_of_a_range_give_no_id_away(gate):
    def load(day, *more):
        ids = [*range(73_519_437 + 60 * day, 73_519_497 + 60 * day), *more]
        gate.db.load("t", "account_id int", [[one] for one in ids])
        return gate("check", at=START + timedelta(day)).json["anomalies"]

    assert not any(found["type"] == "range_change" for day in range(9) for found in load(day))
    (found,) = load(9, 5)
    assert "of about 73,000,000 to 74,000,000" in found["message"]
    assert found["segment"] is None


def stored_text():
    return Path("home/profiles.db").read_bytes().decode(errors="replace")


def test_a_label_is_told_only_on_request(gate):
    chain = Chain(gate)
    chain.add_day(FAULTS["one store NULL"].spoil)
    assert "store-" not in gate("check", at=chain.now).out
    (found,) = chain.findings("check", "--show", 2)
    assert found["segment"]["value"] == "store-C"
    assert found["segment"]["share_of_fault"] == 1
    assert [(row["store"], row["sku"]) for row in found["sample"]] == [("store-C", None)] * 2
    assert not any(store in stored_text() + gate.cli("history").out for store in STORES)


def test_the_labels_of_listed_columns_are_kept_and_told(gate):
    Path("tieout.yml").write_text("tables:\n  sales:\n    segments: [store]\n")
    chain = Chain(gate)
    chain.add_day(without(in_store_c))
    assert chain.findings("check")[0]["segment"]["value"] == "store-C"
    assert "store-C" in gate.cli("history").out
