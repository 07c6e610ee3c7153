"""Small tables with primary keys, which are settled without the workspace, and a suite's shared connections."""

import json

import pytest

from tests.conformance.test_laws import COLUMNS, VARIANTS
from tests.reconciling import reconcile, refusal, saved
from tieout.engines.duckdb.driver import DuckDB
from tieout.recon.suite import run as suite

DEFINITION = ", ".join(["id int primary key", *(f"{name} {kind}" for name, (kind, *_) in COLUMNS.items())])


@pytest.fixture
def workspaces(monkeypatch):
    """A list that grows by one whenever a workspace is started."""
    started, connect = [], DuckDB._connect
    monkeypatch.setattr(DuckDB, "_connect", lambda engine: (started.append(engine), connect(engine)))
    return started


def load(db, table, variant):
    rows, _ = VARIANTS[variant]
    db.load(table, DEFINITION, [(key, *row.values()) for key, row in sorted(rows.items(), reverse=table != "s")])


@pytest.mark.parametrize("engines", [("postgres", "postgres"), ("postgres", "mysql"), ("mysql", "mysql")])
def test_every_variant_of_the_laws_gives_what_exact_gives(new_db, cli, engines):
    source, target = map(new_db, engines)
    load(source, "s", "source")

    def rows_by(method):
        return reconcile(cli, source, target, f"--key id --rows --show 99 --method {method}").json["rows"]

    for variant, (_, planted) in VARIANTS.items():
        target.execute("DROP TABLE IF EXISTS t")
        load(target, "t", variant)
        found = rows_by("auto")
        assert {(row["kind"], row["key"]["id"]) for row in found["sample"]} == {one[:2] for one in planted}, variant
        assert planted or found == rows_by("exact")


@pytest.mark.parametrize(("rows", "are_held"), [(200, True), (40_000, False)])
def test_only_tables_that_differ_or_are_large_start_the_workspace(new_db, cli, workspaces, rows, are_held):
    source, target = new_db("postgres"), new_db("postgres")
    for db, table in ((source, "s"), (target, "t")):
        db.execute(f"CREATE TABLE {table} (id int PRIMARY KEY, n int)")
        db.execute(f"INSERT INTO {table} SELECT n, n FROM generate_series(1, {rows}) AS n")
    assert reconcile(cli, source, target, "--key id --rows").json["rows"]["unchanged"] == rows
    assert bool(workspaces) != are_held
    target.execute(f"UPDATE t SET n = 0 WHERE id = {rows}")
    assert reconcile(cli, source, target, "--key id --rows").json["rows"]["changed"] == 1


def test_the_same_texts_in_other_columns_are_a_difference(new_db, cli):
    source, target = new_db("postgres"), new_db("postgres")
    source.load("s", "id int primary key, a int, b int", [(1, 2, 3)])
    target.load("t", "id int primary key, b int, a int", [(1, 2, 3)])
    assert reconcile(cli, source, target, "--key id --rows").json["rows"]["changed"] == 1


def test_rows_that_both_servers_cut_short_do_not_pass(new_db, cli, monkeypatch):
    monkeypatch.setattr("tieout.recon.sides.pack", lambda *_: "'1'::text")
    source, target = new_db("postgres"), new_db("postgres")
    source.load("s", "id int primary key, n int", [(1, 2)])
    target.load("t", "id int primary key, n int", [(1, 3)])
    assert "cut a row short" in refusal(reconcile(cli, source, target, "--key id --rows"))


def run_suite(cli, db, *pairs):
    named = [{"name": f"p{at}", "source": "s", "target": "t", "key": ["id"]} | pair for at, pair in enumerate(pairs)]
    saved("tieout.yml", json.dumps({"defaults": {"connection": db.url, "rows": True}, "reconcile": named}))
    return cli("reconcile", "--output", "json").json["results"]


@pytest.fixture
def twins(new_db):
    db = new_db("postgres")
    for table in "st":
        db.load(table, "id int primary key, n int", [(1, 1)])
    return db


def after_the_first_pair(monkeypatch, action):
    attempt, actions = suite._attempt, [action]

    def attempt_then_act(*arguments):
        outcome = attempt(*arguments)
        while actions:
            actions.pop()()
        return outcome

    monkeypatch.setattr(suite, "_attempt", attempt_then_act)


OTHERS = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'tieout'"


def test_each_pair_has_a_new_snapshot_and_leaves_no_lock(cli, twins, monkeypatch):
    after_the_first_pair(monkeypatch, lambda: twins.execute("SET lock_timeout = '5s'", "TRUNCATE t"))
    assert [pair["passed"] for pair in run_suite(cli, twins, {}, {})] == [True, False]


def test_a_pair_that_fails_in_the_server_does_not_spoil_the_next(cli, twins):
    failed, following = run_suite(cli, twins, {"where": "1 / (n - 1) = 1"}, {})
    assert (failed["error"]["type"], following["passed"]) == ("data", True)


def test_a_connection_that_the_server_ended_between_pairs_is_replaced(cli, twins, monkeypatch):
    after_the_first_pair(monkeypatch, lambda: twins.execute(f"SELECT pg_terminate_backend(pid, 5000) {OTHERS}"))
    assert [pair["passed"] for pair in run_suite(cli, twins, {}, {})] == [True, True]
