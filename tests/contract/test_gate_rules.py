"""Rules in the config: how they are read, when they fail a run, and where their results appear."""

import json
import textwrap
from datetime import timedelta
from pathlib import Path
from xml.etree import ElementTree

import pytest

import tieout
from tests.gate import START, Shop, spoil
from tests.services import Endpoint
from tieout.engines.base import Engine


def state(rules, table="orders", more=""):
    listed = textwrap.indent(textwrap.dedent(rules).strip(), " " * 6)
    Path("tieout.yml").write_text(f"tables:\n  {table}:\n    rules:\n{listed}\n{more}")


def results(report):
    return [(rule["name"], rule["passed"], rule["failing_rows"]) for rule in report["rules"]]


def test_a_broken_rule_fails_from_the_first_reading_on_and_is_never_learned(gate):
    gate.orders(100, nulls=3)
    state("""
        - {column: amount, not_null: true}
        - {check: "amount >= 0", name: positive}
    """)
    for command in ("ci", "check", "watch", "verify"):
        outcome = gate(command)
        assert outcome.code == 1
        assert results(outcome.json) == [("amount not null", False, 3), ("positive", True, 0)]
        (found,) = [one for one in outcome.json["anomalies"] if one["severity"] != "INFO"]
        assert (found["type"], found["rule"], found["metric"]) == ("rule_failed", "amount not null", "failing_rows")
        assert (found["column"], found["current"], "sample" in found) == ("amount", 3, False)
    assert gate.accept("orders").code == 0
    assert gate("status").json["tables"][0]["status"] == "critical"
    assert gate("check").code == 1
    assert "cannot be accepted" in gate.accept("orders", "--type", "rule_failed").json["error"]["message"]


@pytest.mark.parametrize(("allow", "passes"), [("2", False), ("3", True), ("2.9%", False), ("3%", True)])
def test_allow_is_a_count_or_a_share(gate, allow, passes):
    gate.orders(100, nulls=3)
    state(f"- {{column: amount, not_null: true, allow: {allow}}}")
    assert results(gate("verify").json) == [("amount not null", passes, 3)]


def test_a_value_is_the_text_that_was_typed(gate):
    gate.db.load("orders", "code text", [["NO"], ["007"], ["1.10"], ["null"], ["12:30"], ["7"], ["false"], ["1.1"]])
    state("- {column: code, accepted: [NO, 007, 1.10, null, 12:30]}")
    (found,) = [one for one in gate("verify", "--show", 9).json["anomalies"] if one["rule"]]
    assert [row["code"] for row in found["sample"]] == ["7", "false", "1.1"]


@pytest.mark.parametrize(
    ("rule", "told"),
    [
        ("{column: amount, notnull: true}", "unknown field 'notnull'. Did you mean not_null?"),
        ("{column: amount}", "tests nothing"),
        ("{column: amount, not_null: false}", "not_null"),
        ("{column: amount, accepted: []}", "accepted is empty"),
        ("{column: amount, check: }", "check is empty"),
        ("{not_null: true}", "needs a column"),
        ("{metric: sum(amount)}", "needs a min"),
        ("{metric: sum(amount), min: 1_000}", "plain numbers"),
        ("{metric: sum(amount), min: 1, allow: 2}", "takes no allow"),
        ("{column: amount, not_null: true, allow: 0.1}", "a share below 100%"),
        ("{column: amount, not_null: true, allow: 100%}", "a share below 100%"),
        ("{column: amount, not_null: true, only: today}", "only"),
        ("{column: amount, references: products}", "such as products.id"),
        ("{sql: select 1, where: id > 1}", "takes no where"),
        ("{fresh: soon}", "duration"),
    ],
)
def test_a_misspelled_rule_is_an_error_with_its_line(gate, rule, told):
    gate.orders(10)
    state(f"- {{column: id, not_null: true}}\n- {rule}")
    outcome = gate("verify")
    assert outcome.code != 0
    assert "tieout.yml, line 5" in outcome.json["error"]["message"]
    assert told in outcome.json["error"]["message"]


@pytest.mark.parametrize(
    "rule",
    [
        "column: amont, not_null: true",
        "check: amont > 0",
        "check: '\"amont\" > 0'",
        "check: amount >",
        "check: amount",
        "check: no_such_function(amount) > 0",
        "check: sum(amount) > 0",
        "check: amount > :least",
        "check: amount > 0; drop table orders",
        "column: amount, not_null: true, where: amont > 1",
        "column: amount, accepted: [many]",
        "column: status, min: 1",
        "column: status, matches: '(a'",
        "column: status, matches: '(?=a)a'",
        "column: id, references: nowhere.id",
        "column: id, references: orders.nothing",
        "metric: amount, min: 0",
        "metric: max(status), min: 0",
        "sql: delete from orders",
        "sql: select * from nowhere",
        "fresh: 1h",
    ],
)
def test_a_rule_that_cannot_run_is_an_error_and_the_others_still_run(each_gate, rule):
    each_gate.orders(20, nulls=2)
    state(f"- {{column: id, not_null: true}}\n- {{name: odd, {rule}}}\n- {{column: amount, not_null: true}}")
    outcome = each_gate("verify")
    assert results(outcome.json) == [("id not null", True, 0), ("odd", False, None), ("amount not null", False, 2)]
    (error,) = outcome.json["errors"]
    assert error["message"].startswith("The rule 'odd' (tieout.yml, line 5) could not run.")
    assert outcome.json["tables_without_baseline"] == ["orders"]
    assert "sent" not in outcome.out


@pytest.mark.parametrize("arguments", [[], ["--table", "orders"]])
@pytest.mark.parametrize("entry", ["order", "'stg_*'", "other.orders"])
def test_rules_that_match_no_table_are_an_error(gate, entry, arguments):
    gate.orders(10)
    state("- {column: id, not_null: true}", table=entry)
    report = gate("verify", *arguments).json
    assert not report["passed"]
    assert [error["type"] for error in report["errors"]] == ["not_found"]


def test_the_rules_of_a_table_that_was_not_asked_for_are_no_error(gate):
    gate.orders(10)
    gate.db.load("other", "n int", [[None]])
    state("- {column: n, not_null: true}", table="other")
    assert gate("verify", "--table", "orders").json["passed"]


def test_a_rule_that_met_no_rows_says_so(gate):
    gate.orders(10)
    state("- {column: amount, not_null: true, where: \"status = 'lost'\"}")
    outcome = gate.cli("verify")
    assert outcome.code == 0
    assert "(tieout.yml, line 4) met no rows." in outcome.out


def test_the_filter_narrows_a_rule_and_an_unwatched_column_can_have_one(gate):
    gate.orders(30, nulls=6)
    state("- {column: amount, not_null: true}", more="    filter: id >= 4\n    exclude_columns: [amount]\n")
    assert results(gate("verify").json) == [("amount not null", False, 2)]


@pytest.mark.parametrize("is_large", [False, True])
def test_rules_on_single_rows_ride_in_the_scan_of_the_table(each_gate, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr("tieout.gate.plan.table_scan.SMALL_ROWS", 10)
    shop, sent, rows = Shop(each_gate, days=9), [], Engine.rows
    shop.alarms()
    shop.insert(spoil("units", lambda units: 9, every=40)(shop.sales(shop.day)))
    shop.day += 1
    monkeypatch.setattr(Engine, "rows", lambda self, sql, *more: sent.append(sql) or rows(self, sql, *more))
    shop.alarms("verify")
    without_rules = len(sent)
    state("\n".join(f"- {{check: units < {limit}, severity: info}}" for limit in range(5, 55)), table="sales")
    report = each_gate("verify", at=shop.now).json
    assert [rule["failing_rows"] for rule in report["rules"]] == [3] * 5 + [0] * 45
    assert len(sent) == 2 * without_rules


@pytest.mark.parametrize("columns", ["id int, sold_at timestamp, units int", "id int, units int"])
def test_a_rule_for_the_batch_forgives_the_old_rows(each_gate, columns):
    shop = Shop(each_gate, columns=columns, days=9)
    each_gate.db.execute("UPDATE sales SET units = -1 WHERE id <= 5")
    shop.alarms()
    state("- {check: units > 0, only: batch}\n- {unique: id, only: batch}", table="sales")
    assert shop.next_day() == set()

    rows = spoil("units", lambda units: 0, every=60)(shop.sales(shop.day))
    shop.insert([*rows, rows[-1]])
    shop.day += 1
    for _ in range(2):
        report = each_gate("check", at=shop.now).json
        assert results(report) == [("units > 0", False, 2), ("id unique", False, 1)]
        queries = [found["sql"] for found in report["anomalies"] if found["rule"]]
        assert [len(each_gate.db.execute(sql)) for sql in queries] == [2, 1]


def test_a_rule_for_the_batch_sees_a_second_load_of_the_same_date(gate):
    def days(first, end, amount):
        return [((START + timedelta(day)).date(), amount) for day in range(first, end) for _ in range(20)]

    gate.db.load("orders", "created date, amount int", [*days(0, 5, -1), *days(5, 10, 1)])
    state("- {check: amount > 0, only: batch}")
    assert results(gate("check", at=START + timedelta(9, hours=8)).json) == [("amount > 0", True, 0)]
    gate.db.insert("orders", days(9, 10, -1))
    assert results(gate("check", at=START + timedelta(9, hours=9)).json) == [("amount > 0", False, 20)]


def test_a_rule_for_the_batch_sees_a_late_row_while_old_ones_age_out(gate):
    shop = Shop(gate, days=12)
    state("- {check: units > 0, only: batch}", table="sales")
    shop.alarms()
    shop.insert(spoil("units", lambda units: 0)(shop.sales(10, count=1)))
    gate.db.execute("DELETE FROM sales WHERE id <= 120")
    assert shop.next_day() == {("rule_failed", "units", "CRITICAL")}


def test_the_batch_of_a_rebuilt_table_is_all_of_it(gate):
    state("- {column: amount, not_null: true, only: batch}")
    gate.orders(100)
    assert gate("check").code == 0
    gate.orders(110, nulls=1)
    assert results(gate("check").json) == [("amount not null", False, 1)]


def test_a_rule_on_a_reference_replaces_the_learned_check(gate):
    gate.db.load("products", "id int", [[n] for n in range(1000, 1050)])
    gate.db.load("orders", "id int, product_id int", [(n, 1000 + n % 50) for n in range(2000)])
    state("- {column: product_id, references: products.id, allow: 0.1%}")
    gate("check")
    gate.db.insert("orders", [(2000, 1051)])
    assert gate.alarms() == set()


def test_a_mute_names_a_rule_and_each_rule_stands_on_its_own(gate):
    gate.orders(100, nulls=3)
    mute = "    mute: [{type: rule_failed, rule: filled, until: 2030-02-01, reason: known}]\n"
    state("- {name: filled, column: amount, not_null: true}", more=mute)
    assert gate("check", at=START).json["tables_learned"] == ["orders"]
    state("- {name: filled, column: amount, not_null: true}\n- {name: small, check: amount < 9}", more=mute)
    found = gate("check", at=START + timedelta(1)).json["anomalies"]
    assert [(one["rule"], one["severity"], bool(one["since"])) for one in found] == [
        ("small", "CRITICAL", False),
        ("filled", "INFO", True),
    ]


def test_results_appear_wherever_findings_do_and_rows_only_in_the_terminal(gate):
    gate.db.load("orders", "id int, status text", [(1, "paid"), (2, "row-value")])
    state("""
        - {name: "known <b>", column: status, accepted: [paid]}
        - {name: has id, column: id, not_null: true}
        - {name: broken, column: nothing, not_null: true}
    """)
    with Endpoint() as hook:
        printed = gate.cli("check", "--show", 1, "--junit", "out.xml", "--markdown", "out.md", "--webhook", hook.url)
    assert "row-value" in printed.out
    assert "1 of 3 rules passed, 1 could not run" in printed.out

    cases = {case.get("name"): [child.tag for child in case] for case in ElementTree.parse("out.xml").iter("testcase")}
    assert {name: tags for name, tags in cases.items() if name != "orders"} == {
        "orders: known <b>": ["failure"],
        "orders: has id": [],
        "orders: broken": ["error"],
    }
    markdown = Path("out.md").read_text()
    assert "| orders | known &lt;b&gt; | Failed | 1 |" in markdown
    assert "| orders | has id | Passed | 0 |" in markdown
    gate.cli("dashboard", "--out", "page.html")
    page = Path("page.html").read_text()
    assert "Failed <span>Rule: known &lt;b&gt;. Failing rows: 1." in page
    alert = json.dumps(json.loads(hook.requests[0].body))
    assert "known <b>" in alert
    stored = Path("home/profiles.db").read_bytes().decode(errors="replace")
    assert not any("row-value" in text for text in (markdown, page, alert, stored, Path("out.xml").read_text()))
    assert [rule.passed for rule in tieout.verify().rules] == [False, True, False]


def test_a_dry_run_lists_the_rules_statements(gate):
    gate.orders(10)
    state("- {check: amount >= 123}\n- {unique: status}\n- {metric: sum(amount), min: 1}")
    listed = " ".join(statement["sql"] for statement in gate("verify", "--dry-run").json["statements"])
    assert all(part in listed for part in ("amount >= 123", "tie_keyed", "sum(amount)"))


CONTRACT = """
apiVersion: v3.1.0
kind: DataContract
id: orders
version: 1.0.0
status: active
schema:
  - name: orders
    properties:
      - {name: amount, required: true}
"""


def test_a_contract_can_be_given_for_one_run_on_a_table_or_a_file(gate):
    gate.orders(20, nulls=2)
    Path("orders.yaml").write_text(CONTRACT)
    Path("today.csv").write_text("id,amount\n1,5\n2,\n3,7\n")
    assert [rule.failing_rows for rule in tieout.verify(contracts=Path("orders.yaml")).rules if not rule.passed] == [2]
    of_file = gate("check", "--file", "today.csv", "--as", "orders", "--contract", "orders.yaml").json
    assert [rule["failing_rows"] for rule in of_file["rules"] if not rule["passed"]] == [1]
    misnamed = gate("check", "--file", "today.csv", "--as", "order", "--contract", "orders.yaml").json
    assert "has no table 'order'" in misnamed["error"]["message"]
