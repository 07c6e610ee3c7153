"""What ``suggest`` prints passes as printed, on every engine."""

import random
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest
import yaml

from tests.gate import Gate

NOW = datetime(2030, 3, 1, 3)
COLUMNS = (
    "id int, product_id int, status text, sku text, net decimal, tax decimal, gross decimal, lucky int, level float,"
    " created_at timestamp, shipped_at timestamp, remark text"
)
STATUSES = ["NO", "007", "it's", 'say "hi"', "two\nlines", "back\\slash", "süß", "null", "", "Secret", "secret"]


def load_shop(db, rows=600):
    chance, sales = random.Random(3), []
    for number in range(rows):
        net = Decimal(f"{chance.lognormvariate(3, 1):.2f}")
        tax = round(net * Decimal("0.2"), 2)
        created = NOW - timedelta(hours=2 * number + 4)
        sales.append(
            [
                *(number, chance.randrange(30), STATUSES[number % len(STATUSES)], f"ZQX-{chance.randrange(90)}"),
                *(net, tax, net + tax, chance.randrange(10**9), chance.gauss(50, 10)),
                *(created, created + timedelta(hours=chance.randrange(4)), None if number == 7 else f"a {number}"),
            ]
        )
    db.load("sales", COLUMNS, sales)
    db.load("products", "id int, name text", [(number, f"p{number}") for number in range(30)])


def suggested(gate, *arguments):
    outcome = gate("suggest", *arguments, at=NOW)
    assert (outcome.code, outcome.json["errors"]) == (0, [])
    return outcome.json["text"]


def passing_rules(gate):
    report = gate("verify", at=NOW).json
    assert report["errors"] == []
    assert [rule["name"] for rule in report["rules"] if not rule["passed"]] == []
    return [rule["name"] for rule in report["rules"]]


def test_it_finds_what_holds_by_design_and_passes_as_printed(any_db, cli, monkeypatch):
    gate = Gate(any_db, cli, monkeypatch)
    load_shop(any_db)
    text = suggested(gate, "--show")
    Path("tieout.yml").write_text(text, "utf-8")

    names = [name.replace('"', "").replace("`", "") for name in passing_rules(gate)]
    assert {name for name in names if "not null" not in name and "net + tax" not in name} == {
        *("id unique", "product_id references products.id", "status accepted", "sku matches [A-Z]+-[0-9]+"),
        *("net at least 0", "tax at least 0", "gross at least 0", "net <= gross"),
        *("created_at <= shipped_at", "created_at fresh 3d"),
    }
    assert any("net + tax" in name for name in names)
    assert ("sku not null" in names, "remark not null" in names) == (True, False)
    rules = yaml.safe_load(text)["tables"]["sales"]["rules"]
    assert [rule["accepted"] for rule in rules if "accepted" in rule] == [sorted(STATUSES)]


def test_its_contract_passes_when_given_back(each_gate):
    load_shop(each_gate.db)
    Path("shop.yaml").write_text(suggested(each_gate, "--show", "--format", "odcs"), "utf-8")
    Path("tieout.yml").write_text("tables: {sales: {contract: shop.yaml}}")
    expected = {"id is integer", "id unique", "product_id references products.id", "net at least 0", "query exactly 0"}
    assert expected | {"status invalidValues exactly 0", "name is string"} <= set(passing_rules(each_gate))


@pytest.mark.parametrize("format", ["yaml", "odcs"])
def test_awkward_names_stay_names(each_gate, format):
    db = each_gate.db
    mark = "`" if db.engine in ("mysql", "mariadb") else '"'
    names = ["NO", "it's #1", 'a "b"', "line\nend: {x}", "a.b"]
    columns = ", ".join(f"{mark}{name.replace(mark, mark * 2)}{mark} text" for name in names)
    rows = ", ".join(f"({', '.join([repr('ab'[number % 2])] * len(names))})" for number in range(200))
    for table in ("t*", "u.v", "w\nx"):
        db.execute(f"CREATE TABLE {mark}{table}{mark} ({columns})")
        db.execute(f"INSERT INTO {mark}{table}{mark} VALUES {rows}")
    db.load("two", "other int", [[None]])

    text = suggested(each_gate, "--format", format)
    Path("out.yml").write_text(text, "utf-8")
    Path("tieout.yml").write_text(text if format == "yaml" else "tables: {two: {contract: out.yml}}", "utf-8")
    required = [name for name in passing_rules(each_gate) if name.endswith("not null")]
    assert len(required) == 3 * len(names)
