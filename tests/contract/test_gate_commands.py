"""The gate's commands: records, approvals, settings, the API, and bad input."""

import json
import re
from datetime import datetime, timedelta
from pathlib import Path

import pytest

import tieout
from tests.gate import ORDERS, orders

STORE = Path("home/profiles.db")


def test_run_records_and_history(gate):
    start = datetime(2030, 1, 1)
    gate.orders(1000)
    gate("investigate", at=start)
    gate("ci", at=start)
    gate.orders(300)
    failed = gate("check", at=start + timedelta(40)).json
    gate("verify", "--record", "runs.jsonl", "--fail-on", "warning")
    runs = gate("history", "--runs", "--days", 60).json["runs"]
    assert [(run["command"], run["passed"]) for run in runs] == [("verify", False), ("check", False), ("ci", True)]
    assert json.loads(Path("runs.jsonl").read_text()) == runs[0]
    assert re.fullmatch("[0-9a-f]{32}", runs[0].pop("run_id"))
    assert runs[0] == {
        "command": "verify",
        "scope": gate.db.url,
        "tieout_version": tieout.__version__,
        "tables": ["orders"],
        "passed": False,
        "fail_on": "warning",
        "critical": 1,
        "warning": 0,
        "info": 0,
        "against": None,
        "started_at": "2030-02-10T00:00:00+00:00",
        "finished_at": "2030-02-10T00:00:00+00:00",
        "ignored": [],
    }
    assert [(f["type"], f["run_id"]) for f in gate("history").json["anomalies"]] == [("volume_drop", failed["run_id"])]
    assert len(gate("history", "--runs").json["runs"]) == 2
    assert gate("history", "--prune").json["pruned"] > 0
    assert len(gate("history", "--runs", "--days", 60).json["runs"]) == 2
    assert gate("verify").code == 1
    assert gate("verify", "--record", "no/such/folder").json["error"]["type"] == "file"


def test_verify_changes_nothing_but_the_run_records(gate):
    gate.orders(1000)
    gate("ci")
    before = [gate(command).json for command in ("report", "status", "history")]
    gate.orders(700)
    assert gate("verify").types == gate("verify").types == ["volume_drop"]
    assert [gate(command).json for command in ("report", "status", "history")] == before
    assert not Path("home/config.json").exists()


def test_status_report_and_text_output(gate, cli):
    assert "investigate" in cli("status").out
    gate.orders(1000)
    gate("ci")
    gate.orders(10)
    assert "FAILED: 1 table verified" in cli("ci").out
    (table,) = gate("status").json["tables"]
    assert (table["table"], table["status"], table["row_count"]) == ("orders", "critical", 10)
    assert gate("report").json["tables"][0]["row_count"] == 1000
    gate.accept("orders")
    assert "healthy" in cli("status").out
    assert "amount" in cli("report").out
    assert "volume_drop" in cli("history").out
    assert "meant" in cli("history", "--approvals").out


def test_accept_needs_a_yes_and_records_the_approver(gate, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "gitconfig")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("USER", "operator")
    gate.orders(1000)
    gate("ci")
    gate.orders(10)
    refused = gate("accept", "--table", "orders", "--reason", "meant")
    assert (refused.code, gate("verify").code) == (1, 1)
    assert "from 1,000 to 10" in refused.err
    gate.accept("orders")
    (approval,) = gate("history", "--approvals").json["approvals"]
    assert (approval["table"], approval["reason"], approval["approver"]) == ("orders", "meant", "operator")


def test_accepting_one_change_leaves_the_others(gate):
    gate.orders(1000)
    gate("ci")
    gate.db.load("orders", "id int, amount float", [(n, amount) for n, _, amount in orders(300, nulls=150, shift=50)])
    left = {"volume_drop", "column_removed", "null_rate_change", "distribution_shift"}
    for settled, arguments in (
        ("column_removed", ["--column", "status"]),
        ("null_rate_change", ["--column", "amount", "--type", "null_rate_change"]),
        ("volume_drop", ["--type", "volume_drop"]),
        ("distribution_shift", ["--column", "amount"]),
    ):
        assert set(gate("verify").types) == left
        assert gate.accept("orders", *arguments).types == [settled]
        left.remove(settled)
    assert gate("ci").types == []
    assert gate.accept("orders", "--type", "volume_drop").code == 1


def test_connect_and_config_are_saved(new_db, cli, tmp_path):
    first, second = new_db("sqlite"), new_db("duckdb")
    first.load("orders", ORDERS, orders(1000))
    second.load("orders", ORDERS, orders(10))
    assert cli("connect", f"sqlite:///{first.path.name}").code == cli("config", "--store", "kept/store.db").code == 0
    assert Path("home/config.json").stat().st_mode & 0o077 == 0
    assert cli("investigate").code == 0
    assert cli("ci", second.url).code == 0  # one name in two databases: separate baselines
    assert cli("config", "--output", "json").json["scope"] == second.url
    assert (tmp_path / "kept/store.db").exists()
    assert not STORE.exists()


def test_the_api_gives_the_command_lines_json(gate):
    gate.orders(1000)
    assert tieout.ci().passed
    gate.orders(300)
    result = tieout.verify(tables=["orders"])
    assert not result.passed
    assert not result
    assert result.to_dict() | {"run_id": ""} == gate("verify", "--table", "orders").json | {"run_id": ""}
    assert tieout.history(runs=True).to_dict() == gate("history", "--runs").json
    assert tieout.accept(table="orders", reason="meant").anomalies[0].type == "volume_drop"
    assert tieout.verify().passed
    with pytest.raises(tieout.TieoutError):
        tieout.verify(fail_on="warn")


def test_a_dry_run_prints_sql_and_saves_nothing(each_gate):
    each_gate.orders(10)
    outcome = each_gate("ci", "--dry-run")
    assert outcome.code == 0
    assert any("COUNT(*)" in statement["sql"] for statement in outcome.json["statements"])
    assert not STORE.exists()


@pytest.mark.parametrize(
    "arguments",
    [
        ["ci", "--fail-on", "warn"],
        ["ci", "duckdb:///mistyped.duckdb"],
        ["connect", "sqlite:///mistyped.db"],
        ["verify", "--table", "nope"],
        ["verify", "--table", "orders; DROP TABLE orders"],
        ["ci", "--schema", "nope"],
        ["ci", "--config", "nope.yml"],
        ["ci", "--store", ""],
        ["verify", "--ignore", "schema"],
        ["accept", "--table", "orders", "--reason", " ", "--yes"],
        ["history", "--runs", "--approvals"],
    ],
)
def test_bad_input_is_one_line_and_creates_nothing(gate, arguments, tmp_path):
    gate.orders(10)
    outcome = gate(*arguments)
    assert (outcome.code, outcome.json["passed"], outcome.err.count("\n")) == (1, False, 1)
    assert not [*tmp_path.glob("mistyped*"), *tmp_path.glob("home/*")]


def test_a_connection_with_no_table_is_an_error(gate):
    assert gate("ci").json["error"]["type"] == "not_found"
