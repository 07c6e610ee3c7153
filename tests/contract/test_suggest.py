"""``suggest``: what it leaves out, and what it respects."""

import os
from pathlib import Path

import yaml

import tieout
from tests.conformance.test_suggest import NOW, load_shop, passing_rules, suggested


def test_no_row_value_is_printed_without_show(gate):
    load_shop(gate.db)
    for format in ("yaml", "odcs"):
        text = suggested(gate, "--format", format)
        assert "'status' has a closed set of 11 values" in text
        assert [value for value in ("ecret", "ZQX", "süß", "2030") if value in text] == []


def test_a_small_table_gets_only_its_declared_keys(gate):
    gate.db.execute("CREATE TABLE orders (code TEXT PRIMARY KEY, amount INTEGER)")
    gate.db.insert("orders", [(f"c{number}", number) for number in range(50)])
    assert yaml.safe_load(suggested(gate)) == {"tables": {"orders": {"rules": [{"unique": ["code"]}]}}}


def test_a_set_with_a_rare_or_a_new_value_is_not_closed(gate):
    rows = [
        (NOW.replace(year=2000 + number // 20), "ab"[number % 2], "ab"[number == 3], "ab"[number > 300])
        for number in range(400)
    ]
    gate.db.load("orders", "created_at timestamp, steady text, rare text, new text", rows)
    rules = yaml.safe_load(suggested(gate, "--show"))["tables"]["orders"]["rules"]
    assert [rule["column"] for rule in rules if "accepted" in rule or "fresh" in rule] == ["steady"]


def test_a_pair_of_columns_can_be_the_key(gate):
    rows = [(f"s{shop}", week, 1.5) for shop in range(20) for week in range(20)]
    gate.db.load("stock", "shop text, week_no int, level float", rows)
    assert {"unique": ["shop", "week_no"]} in yaml.safe_load(suggested(gate))["tables"]["stock"]["rules"]


def test_it_keeps_to_the_configs_filter_and_exclusions(gate):
    load_shop(gate.db)
    config = "tables: {products: {exclude: true}, sales: {filter: 'id <> 7', exclude_columns: [sku, 'n*']}}"
    Path("tieout.yml").write_text(config)
    text = suggested(gate)
    assert [word for word in ("products", "sku", "net") if word in text] == []
    assert "excludes 'products'" in gate("suggest", "--table", "products").json["error"]["message"]
    Path("tieout.yml").write_text(text)
    assert "remark not null" in passing_rules(gate)


def test_the_command_prints_what_the_function_returns_and_stores_nothing(gate):
    gate.orders(300)
    result = tieout.suggest(tables="orders")
    assert "{unique: [id]}" in result.text
    assert gate.cli("suggest", "--table", "orders").out == result.text
    assert list(Path(os.environ["TIEOUT_HOME"]).glob("*")) == []
    assert "COUNT(DISTINCT" in gate.cli("suggest", "--dry-run").out


def test_a_table_that_cannot_be_read_is_an_error_beside_the_others(gate):
    load_shop(gate.db)
    Path("tieout.yml").write_text("tables: {products: {filter: 'nope = 1'}}")
    outcome = gate("suggest")
    assert (outcome.code, [error["table"] for error in outcome.json["errors"]]) == (1, ["products"])
    assert list(yaml.safe_load(outcome.json["text"])["tables"]) == ["sales"]
