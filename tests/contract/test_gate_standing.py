"""Findings that stay open, what a failed run learns, and days off."""

from datetime import timedelta
from pathlib import Path

import pytest

import tieout
from tests.gate import START, Shop


def day(number):
    return START + timedelta(number)


def since(outcome):
    return {found["type"]: found["since"] for found in outcome.json["anomalies"]}


def test_a_finding_says_since_when_it_has_stood_until_it_is_mended(gate):
    gate.orders(100)
    gate("check", at=day(0))
    gate.orders(10)
    assert since(gate("verify", at=day(1)))["volume_drop"] is None
    assert since(gate("check", at=day(2)))["volume_drop"] is None
    gate("check", at=day(3))
    (found,) = [one for one in gate("verify", at=day(5)).json["anomalies"] if one["type"] == "volume_drop"]
    assert found["since"] == "2030-01-09T00:00:00+00:00"
    assert found["message"].endswith("It has stood for 3 days.")
    assert "Since: 2030-01-09 00:00:00 UTC." in gate.cli("verify").out
    assert "SINCE" in gate.cli("history").out

    gate.orders(100)
    gate("check", at=day(6))
    gate.orders(10)
    assert since(gate("check", at=day(7)))["volume_drop"] is None


def test_accepting_one_finding_ends_only_that_one(gate):
    gate.orders(100)
    gate("check", at=day(0))
    gate.orders(40, nulls=30)
    gate("check", at=day(1))
    gate.accept("orders", "--type", "volume_drop", at=day(2))
    gate.orders(12, nulls=9)
    standing = since(gate("check", at=day(3)))
    assert standing["volume_drop"] is None
    assert standing["null_rate_change"] == "2030-01-08T00:00:00+00:00"


def test_a_table_that_cannot_be_read_keeps_its_findings_open(gate):
    gate.orders(100)
    gate("check", at=day(0))
    gate.orders(10)
    gate("check", at=day(1))
    Path("broken.yml").write_text("tables: {orders: {key: absent}}")
    assert gate("check", "--config", "broken.yml", at=day(2)).json["errors"]
    assert since(gate("check", at=day(3)))["volume_drop"] == "2030-01-08T00:00:00+00:00"


def test_a_failed_run_that_learned_says_so(gate):
    gate.orders(100)
    gate("check")
    gate.orders(70)
    failed = gate("check", "--fail-on", "warning", "--markdown", "report.md")
    assert (failed.code, failed.json["failed_tables_learned"]) == (1, ["orders"])
    assert "--learn passed" in failed.err
    assert "--learn passed" in Path("report.md").read_text()
    assert gate("check", "--fail-on", "warning").code == 0


def test_learn_passed_makes_a_retry_fail_again(gate):
    gate.orders(100)
    gate("check")
    gate.orders(70)
    gate.db.load("other", "id int", [(1,)])
    failed = gate("check", "--fail-on", "warning", "--learn", "passed")
    assert (failed.json["tables_learned"], failed.json["failed_tables_learned"]) == (["other"], [])
    assert "--learn" not in failed.err
    assert not tieout.check(fail_on="warning", learn="passed")
    assert tieout.check(learn="passed").tables_learned == ["orders"]


@pytest.mark.parametrize(
    "arguments", [("check", "--rescan", "0d"), ("verify", "--rescan", "weekly"), ("verify", "--learn", "passed")]
)
def test_a_wrong_flag_is_refused_before_any_table_is_read(gate, arguments):
    gate.orders(10)
    assert gate(*arguments).json["error"]["type"] == "usage"


@pytest.mark.parametrize("duration", ["0d", "weekly", "''"])
def test_a_wrong_rescan_in_the_config_names_its_place(gate, duration):
    Path("tieout.yml").write_text(f"tables: {{orders: {{rescan: {duration}}}}}")
    assert "tieout.yml: tables.'orders': rescan" in gate("check").json["error"]["message"]


@pytest.mark.parametrize("days_off", [(5,), (5, 6)])
def test_days_off_pass_after_three_weeks_and_other_days_still_fail(gate, days_off):
    shop = Shop(gate, rows=lambda day: 0 if day % 7 in days_off else 120, days=0)
    alarms = [shop.next_day(rebuild=True) for _ in range(36)]
    emptied = {("table_empty", None, "CRITICAL")}
    assert [number for number, found in enumerate(alarms) if found == emptied] == [
        7 * week + weekday for week in range(3) for weekday in days_off
    ]
    assert not any(alarms[21:])
    # The table falls empty on a Tuesday, and its days off do not excuse that it stays so.
    assert all(shop.next_day(lambda rows: [], rebuild=True) == emptied for _ in range(6))


def test_a_day_off_passes_to_its_end_when_it_is_checked_often(gate):
    saturday = 5
    failed_weeks = set()
    for week in range(4):
        gate.orders(100 + week)
        gate("check", at=day(7 * week + saturday - 1))
        gate.orders(0)
        for hour in (0, 10, 20):
            if gate.alarms(at=day(7 * week + saturday) + timedelta(hours=hour)):
                failed_weeks.add(week)
        if week < 3:
            gate.orders(110 + week)
            gate("check", at=day(7 * week + saturday + 1))
    assert failed_weeks == {0, 1, 2}
    assert gate.alarms(at=day(21 + saturday + 1)) == {("table_empty", None, "CRITICAL")}


def test_a_table_that_is_caught_in_mid_load_each_week_has_no_day_off(gate):
    for week in range(5):
        gate.orders(100 + week)
        gate("check", at=day(7 * week - 7) + timedelta(hours=1))
        gate.orders(0)
        assert gate.alarms(at=day(7 * week)) == {("table_empty", None, "CRITICAL")}
