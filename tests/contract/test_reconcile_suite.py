"""Many pairs from a config."""

import pytest

from tests.reconciling import refusal, saved

CONFIG = """
connections: {app: "${APP_URL}", warehouse: "${WAREHOUSE_URL}"}
defaults: {source_connection: app, target_connection: warehouse, rows: true}
reconcile:
  - {name: orders, source: public.orders, target: raw.orders, key: [id], sum: [amount]}
  - {source: "billing.*", target: "raw.billing_*"}
  - {name: broken, source: nowhere, target: raw.orders}
"""


@pytest.fixture
def suite(new_db, monkeypatch, cli):
    app, warehouse = new_db("postgres"), new_db("duckdb")
    app.execute("CREATE SCHEMA billing", "CREATE TABLE orders AS SELECT 1 AS id, 2.5 AS amount")
    warehouse.execute("CREATE SCHEMA raw", "CREATE TABLE raw.orders AS SELECT 1 AS id, 2.50 AS amount")
    for name, key in (("invoices", "PRIMARY KEY"), ("Events.v2", ""), ("refunds", "")):
        app.execute(
            f'CREATE TABLE billing."{name}" (id int {key}, v text)', f"INSERT INTO billing.\"{name}\" VALUES (1, 'a')"
        )
    for name, value in (("invoices", "b"), ("events.v2", "a")):
        warehouse.execute(f"CREATE TABLE raw.\"billing_{name}\" AS SELECT 1 AS id, '{value}' AS v")
    monkeypatch.setenv("APP_URL", app.url)
    monkeypatch.setenv("WAREHOUSE_URL", warehouse.url)
    saved("tieout.yml", CONFIG)
    return lambda *flags: cli("reconcile", *flags)


@pytest.mark.parametrize("jobs", [1, 3])
def test_one_summary_and_no_error_stops_the_rest(suite, jobs):
    outcome = suite("--config", "tieout.yml", "--jobs", jobs, "--output", "json", "--error-exit-code", "2")
    found = {
        result["name"]: result["error"]["type"] if "error" in result else [item["type"] for item in result["anomalies"]]
        for result in outcome.json["results"]
    }
    assert list(found.items()) == [
        ("orders", []),
        ("raw.billing_Events.v2", []),
        ("raw.billing_invoices", ["changed_rows"]),
        ("raw.billing_refunds", ["table_missing"]),
        ("broken", "not_found"),
    ]
    assert (outcome.json["passed"], outcome.code) == (False, 2)


def test_select_and_text(suite):
    assert (suite("--select", "orders").code, suite("--select", "raw.billing_invoices").code) == (0, 1)
    assert suite("--select", "raw.billing_invoices", "--key", "id", "--exclude", "v").code == 0
    assert "FAILED: 2 of 5 pairs differ, and 1 could not be checked" in suite().out
    assert "Did you mean 'orders'" in refusal(suite("--select", "order", "--output", "json"))


def test_a_missing_secret_fails_its_pairs(suite, monkeypatch):
    monkeypatch.setenv("APP_URL", "")
    results = suite("--output", "json").json["results"]
    assert ["${APP_URL}" in result["error"]["message"] for result in results] == [True] * 3


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("reconcile: [{source: a, target: b, keys: [id]}]", "pair 1: keys: unknown field"),
        ("defaults: {row: true}\nreconcile: [{source: a, target: b}]", "defaults: row: unknown field"),
        ("reconcile: [{source: a, target: b, show: many}]", "show"),
        ("reconcile: [{source: a, source: b}]", "repeated"),
        ("reconcil: []", "Did you mean"),
        ("reconcile: []", "lists no pairs"),
        ("connections: {a: 'postgres://u:secret@h/d\nreconcile: [", "not valid YAML"),
        ("reconcile: " + "[" * 50 + "]" * 50, "limits"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(20)), "limits"),
        ("#" * 2**20, "1 MB"),
    ],
    ids=range(10),
)
def test_a_bad_config(cli, text, said):
    message = refusal(cli("reconcile", "--config", saved("c.yml", text), "--output", "json"))
    assert said in message
    assert "secret" not in message
