"""Every kind of rule gives the exact count on every engine. The answers are computed in plain Python."""

import json
import random
import re
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

from tests.gate import Gate

NOW = datetime(2030, 1, 10)
COLUMNS = (
    "id int, line int, status text, sku text, amount decimal, ratio float, paid bool, due date, sold_at timestamp,"
    " product_id int, brand text"
)
STATUSES = ["paid", "PAID", "paid ", "sent", "NO", "007", "7", "it's", "back\\slash", "100%", "süß", "suss", "", None]
SKUS = ["ABC-12", "abc-12", "ABC-12\n", "xABC-12", "ABC-", "ABC-١٢", "A\nC-12", "A.C-12", "ÄBC-12", "A]C-1", "😀", None]
PRODUCTS = [(1, "acme"), (2, "acme"), (3, "Bolt"), (3, "Bolt"), (None, "none")]
ACCEPTED = ["paid", "NO", "007", "it's", "back\\slash", "100%", "süß"]
PATTERNS = [r"[A-Z]{3}-[0-9]+", r"^\w.\w-\d*$", r"(?i)abc-12|.", r"[^\]a-z]+", r"A[].]C-1\d??", r"(?s).{6}"]


def sales():
    chance = random.Random(5)
    return [
        {
            "id": chance.choice([None, *range(60)]),
            "line": chance.choice([1, 2, None]),
            "status": chance.choice(STATUSES),
            "sku": chance.choice(SKUS),
            "amount": chance.choice([None, *map(Decimal, ["-0.0001", "0", "0.1", "2.5", "19.99", "1000"])]),
            "ratio": chance.choice([None, 0.1, 0.3, 0.1 + 0.2, -1.5]),
            "paid": chance.choice([True, False, None]),
            "due": chance.choice([None, date(2029, 12, 31), date(2030, 1, 1), date(2030, 2, 1)]),
            "sold_at": NOW - timedelta(hours=chance.choice([-48, 30, 31, 100])),
            "product_id": chance.choice([1, 2, 3, 4, None]),
            "brand": chance.choice(["acme", "ACME", "Bolt", None]),
        }
        for _ in range(150)
    ]


def failing(rows, column, holds):
    return sum(row[column] is not None and not holds(row[column]) for row in rows)


def repeats(rows, *columns):
    keys = [key for row in rows if None not in (key := tuple(row[name] for name in columns))]
    return len(keys) - len(set(keys))


def rules_with_answers(rows, table):
    second_lines = [row for row in rows if row["line"] == 2]
    pairs = [(row["product_id"], row["brand"]) for row in rows]
    return [
        ({"check": "amount >= 0"}, failing(rows, "amount", lambda amount: amount >= 0)),
        ({"check": "amount > 0", "where": "line = 2"}, failing(second_lines, "amount", lambda amount: amount > 0)),
        ({"column": "status", "not_null": True}, sum(row["status"] is None for row in rows)),
        ({"column": "status", "accepted": ACCEPTED}, failing(rows, "status", ACCEPTED.__contains__)),
        ({"column": "id", "accepted": ["007", "8.0"]}, failing(rows, "id", (7, 8).__contains__)),
        (
            {"column": "amount", "accepted": ["0.10", "1e3"]},
            failing(rows, "amount", (Decimal("0.1"), 1000).__contains__),
        ),
        ({"column": "ratio", "accepted": [0.1, 0.3]}, failing(rows, "ratio", (0.1, 0.3).__contains__)),
        ({"column": "paid", "accepted": ["yes"]}, failing(rows, "paid", bool)),
        ({"column": "due", "accepted": ["2030-01-01"]}, failing(rows, "due", date(2030, 1, 1).__eq__)),
        *(
            ({"column": "sku", "matches": pattern}, failing(rows, "sku", re.compile(pattern, re.ASCII).fullmatch))
            for pattern in PATTERNS
        ),
        (
            {"column": "amount", "min": 0, "max": 19.99},
            failing(rows, "amount", lambda one: 0 <= one <= Decimal("19.99")),
        ),
        ({"column": "ratio", "max": 0.3}, failing(rows, "ratio", lambda ratio: ratio <= 0.3)),
        ({"column": "due", "min": "2030-01-01"}, failing(rows, "due", lambda due: due >= date(2030, 1, 1))),
        (
            {"column": "sold_at", "max": "2030-01-08 17:00"},
            failing(rows, "sold_at", (NOW - timedelta(hours=31)).__ge__),
        ),
        ({"unique": ["id", "line"]}, repeats(rows, "id", "line")),
        ({"unique": "status"}, repeats(rows, "status")),
        ({"unique": "amount", "where": "line = 2"}, repeats(second_lines, "amount")),
        ({"column": "product_id", "references": "products.id"}, failing(rows, "product_id", (1, 2, 3).__contains__)),
        ({"column": "brand", "references": "products.brand"}, failing(rows, "brand", ("acme", "Bolt").__contains__)),
        (
            {"column": ["product_id", "brand"], "references": ["products.id", "products.brand"]},
            sum(None not in pair and pair not in PRODUCTS for pair in pairs),
        ),
        (
            {"sql": f"SELECT * from {table} a join {table} b on a.id = b.id where a.line = 1 and b.line = 2"},
            sum(a["line"] == 1 and a["id"] is not None and a["id"] == b["id"] for a in rows for b in second_lines),
        ),
    ]


def test_every_kind_of_rule_counts_exactly(any_db, cli, monkeypatch):
    gate, rows = Gate(any_db, cli, monkeypatch), sales()
    spell = str.upper if any_db.engine == "snowflake" else str
    any_db.load(
        spell("sales"), re.sub(r"\w+(?= )", lambda name: spell(name[0]), COLUMNS), [row.values() for row in rows]
    )
    any_db.load(spell("products"), f"{spell('id')} int, {spell('brand')} text", PRODUCTS)
    counted = rules_with_answers(rows, f"{any_db.name}.sales" if any_db.engine == "bigquery" else "sales")
    total = sum(row["amount"] for row in rows if row["line"] == 2 and row["amount"] is not None)
    measured = [
        ({"metric": "count(*)", "min": 150, "max": 150}, True),
        ({"metric": "count(*)", "min": 151}, False),
        ({"metric": "round(sum(amount), 2)", "max": f"{total:.2f}", "where": "line = 2"}, True),
        ({"metric": "round(sum(amount), 2)", "max": f"{total - Decimal('0.01'):.2f}", "where": "line = 2"}, False),
        ({"metric": "sum(amount)", "min": -1, "where": "line = 3"}, False),
        ({"column": "sold_at", "fresh": "30h"}, True),
        ({"column": "sold_at", "fresh": "29h"}, False),
    ]
    rules = [rule for rule, _ in (*counted, *measured)]
    Path("tieout.yml").write_text(json.dumps({"tables": {"sales": {"rules": rules}}}, ensure_ascii=False), "utf-8")

    report = gate("verify", "--table", "sales", "--show", 1, at=NOW).json
    assert report["errors"] == []
    results = report["rules"]
    found = {one["rule"]: one for one in report["anomalies"] if one["type"] == "rule_failed"}
    for (rule, expected), result in zip(counted, results, strict=False):
        assert (result["failing_rows"], result["passed"]) == (expected, False), rule
        assert found[result["name"]]["current"] == expected, rule
        if "sql" not in rule:
            assert len(found[result["name"]]["sample"]) == 1, rule
        # SQLite has no patterns of its own, so there the query lists the column's values.
        if not (any_db.engine == "sqlite" and "matches" in rule):
            assert len(any_db.execute(found[result["name"]]["sql"])) == expected, rule
    assert [result["passed"] for result in results[len(counted) :]] == [passes for _, passes in measured]
