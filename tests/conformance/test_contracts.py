"""What a data contract adds to the rules gives the exact count on every engine."""

import json
import re
from decimal import Decimal
from pathlib import Path

from tests.conformance.test_rules import COLUMNS, NOW, PRODUCTS, failing, repeats, sales
from tests.gate import Gate

SEARCHES = ["BC-1", "^ABC", "12$", "^A|😀", "(^x|2$)", r"^[A-Z]{3}-\d+$"]


def searching(pattern):
    return re.compile(pattern.replace("$", r"\Z"), re.ASCII).search


def options_with_answers(rows):
    cases = [
        *(("sku", {"pattern": pattern}, searching(pattern)) for pattern in SEARCHES),
        ("status", {"minLength": 4}, lambda text: len(text) >= 4),
        ("status", {"maxLength": 4}, lambda text: len(text) <= 4),
        ("sku", {"maxLength": 1}, lambda text: len(text) <= 1),
        ("amount", {"exclusiveMinimum": 0}, lambda amount: amount > 0),
        ("amount", {"multipleOf": 0.01}, lambda amount: amount % Decimal("0.01") == 0),
        ("amount", {"multipleOf": 2.5}, lambda amount: amount % Decimal("2.5") == 0),
        ("amount", {"multipleOf": 8}, lambda amount: amount % 8 == 0),
        ("id", {"multipleOf": 7}, lambda number: number % 7 == 0),
        ("ratio", {"multipleOf": 0.3}, lambda ratio: ratio != 0.1),
        ("id", {"format": "u8"}, lambda number: 0 <= number < 256),
    ]
    return [
        ({"name": column, "logicalTypeOptions": options}, failing(rows, column, holds))
        for column, options, holds in cases
    ]


def metrics_with_answers(rows):
    valid = {"validValues": ["paid", "PAID", "007"], "pattern": "[a-z]"}
    cases = [
        ("status", "nullValues", {}, sum(row["status"] is None for row in rows)),
        ("status", "duplicateValues", {}, repeats(rows, "status")),
        ("status", "invalidValues", valid, failing(rows, "status", "paid".__eq__)),
        (
            "status",
            "missingValues",
            {"missingValues": [None, "", "NO"]},
            sum(row["status"] in (None, "", "NO") for row in rows),
        ),
        ("id", "missingValues", {"missingValues": ["N/A", "", 7]}, sum(row["id"] in (None, 7) for row in rows)),
    ]
    return [
        ({"name": column, "quality": [{"metric": metric, "arguments": arguments, "mustBe": 0}]}, answer)
        for column, metric, arguments, answer in cases
    ]


def test_a_contract_counts_exactly(any_db, cli, monkeypatch):
    gate, rows = Gate(any_db, cli, monkeypatch), sales()
    spell = str.upper if any_db.engine == "snowflake" else str
    columns = re.sub(r"\w+(?= )", lambda name: spell(name[0]), COLUMNS)
    any_db.load(spell("sales"), columns, [row.values() for row in rows])
    any_db.load(spell("products"), f"{spell('id')} int, {spell('brand')} text", PRODUCTS)
    counted = [*options_with_answers(rows), *metrics_with_answers(rows)]
    orphans = failing(rows, "product_id", (1, 2, 3).__contains__)
    counted.append(({"name": "product_id", "relationships": [{"to": "products.id"}]}, orphans))
    types = {"id": "integer", "status": "string", "amount": "number", "paid": "boolean", "sold_at": "timestamp"}
    wrong_types = {"ratio": "integer", "line": "string", "brand": "number", "due": "boolean", "absent": "string"}
    query = "SELECT COUNT(*) FROM {object} WHERE {property} = 2"
    second_lines = sum(row["line"] == 2 for row in rows)
    properties = [
        *(one for one, _ in counted),
        *({"name": name, "logicalType": type} for name, type in (types | wrong_types).items()),
        {"name": "line", "quality": [{"name": "query", "type": "sql", "query": query, "mustBe": second_lines}]},
    ]
    table = {
        "name": "sales",
        "properties": properties,
        "quality": [{"name": "size", "metric": "rowCount", "mustBe": 149}],
    }
    document = {"apiVersion": "v3.1.0", "kind": "DataContract", "schema": [table]}
    Path("sales.json").write_text(json.dumps(document, ensure_ascii=False), "utf-8")
    Path("tieout.yml").write_text("tables: {sales: {contract: sales.json}}")

    report = gate("verify", "--table", "sales", "--show", 1, at=NOW).json

    assert report["errors"] == []
    results = [rule for rule in report["rules"] if " exists" not in rule["name"]]
    assert [rule["failing_rows"] for rule in results[: len(counted)]] == [answer for _, answer in counted]
    assert {rule["name"]: rule["passed"] for rule in results[len(counted) :]} == {
        **{f"{name} is {type}": name in types for name, type in (types | wrong_types).items()},
        "query": True,
        "size": False,
    }
    assert not [found for found in report["anomalies"] if "cannot be shown" in found["message"]]
