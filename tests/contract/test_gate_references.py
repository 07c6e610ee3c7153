"""Keys that lead nowhere."""

import json
import random
from datetime import timedelta
from pathlib import Path

import pytest

import tieout
from tests.gate import START, Gate
from tieout.engines.base import Engine
from tieout.gate.plan import table_scan


class Star:
    """Sales that gain a day at a time, and the products that they refer to."""

    def __init__(self, gate, *, stray_share=0.0, days=3):
        self.gate, self.stray_share, self.day, self.chance = gate, stray_share, 0, random.Random(5)
        self.products(range(1, 201))
        rows = [row for _ in range(days) for row in self.sales()]
        gate.db.load("sales", "id int, sold_at timestamp, product_id int", rows)
        self.orphans()

    def products(self, ids):
        self.gate.db.load("products", "id int, name text", [(id, f"item {id % 1000}") for id in ids])

    def sales(self, orphans=0):
        rows = []
        for n in range(200):
            is_orphan = n < orphans or self.chance.random() < self.stray_share
            product = self.chance.randrange(1, 201) + 5000 * is_orphan
            rows.append((self.day * 200 + n, START + timedelta(self.day, n * 400), product))
        self.day += 1
        return rows

    def report(self, *arguments):
        report = self.gate(*arguments or ["check"], at=START + timedelta(self.day, hours=3)).json
        assert not report.get("errors") and "error" not in report, report
        return report

    def orphans(self, *arguments):
        return [found for found in self.report(*arguments)["anomalies"] if found["type"] == "orphan_keys"]

    def next_day(self, *arguments, orphans=0):
        self.gate.db.insert("sales", self.sales(orphans))
        return self.orphans(*arguments)


def orphan_alarms(gate, *arguments):
    return {alarm for alarm in gate.alarms(*arguments) if alarm[0] == "orphan_keys"}


@pytest.fixture
def statements(monkeypatch):
    """Each statement that compares keys."""
    sent, rows = [], Engine.rows

    def recording(engine, sql, params=None):
        sent.extend([sql] if "tie_sides" in sql else [])
        return rows(engine, sql, params)

    monkeypatch.setattr(Engine, "rows", recording)
    return sent


def test_new_orphans_are_critical_and_name_their_day_on_every_engine(any_db, cli, monkeypatch):
    star = Star(Gate(any_db, cli, monkeypatch))
    (found,) = star.next_day(orphans=2)
    assert (found["severity"], found["column"], found["period"]) == ("CRITICAL", "product_id", "2030-01-10")
    assert found["message"].startswith("2 of 800 rows have a key that is not in 'products', where there were none.")


@pytest.mark.parametrize("ids", [range(1001, 1201), range(1, 191), []], ids=["rekeyed", "lost rows", "emptied"])
def test_a_broken_dimension_is_found_from_the_unchanged_facts_alone(each_gate, ids):
    star = Star(each_gate)
    star.products(ids)
    (found,) = star.orphans("verify", "--table", "sales")
    assert (found["severity"], found["period"]) == ("CRITICAL", None)
    assert star.orphans() and star.orphans()
    star.products(range(1, 202))
    assert star.orphans() == []


def test_one_broken_dimension_reads_as_one_cause(gate):
    star = Star(gate)
    gate.db.load("returns", "product_id int", [(id,) for id in range(1, 201)])
    star.orphans()
    star.products(range(1001, 1201))
    first, second = star.orphans()
    assert "for sales.product_id too, so the one cause is likely in products." in first["message"]
    assert "the same fault as in returns.product_id" in second["message"]


def test_a_few_orphans_every_day_are_a_habit_and_many_are_not(gate):
    star = Star(gate, stray_share=0.02)
    assert [star.next_day() for _ in range(20)] == [[]] * 20
    (found,) = star.next_day(orphans=120)
    assert (found["severity"], found["period"]) == ("CRITICAL", "2030-01-30")


def test_a_habit_does_not_hide_a_dimension_that_lost_rows(gate):
    star = Star(gate, stray_share=0.02)
    star.products(range(1, 181))
    assert [found["severity"] for found in star.orphans()] == ["CRITICAL"]


def test_small_integers_that_are_contained_by_chance_raise_no_alarm(gate):
    gate.db.load("groups", "id int", [(id,) for id in range(1, 51)])
    gate.db.load("trials", "group_id int", [(n % 3 + 1,) for n in range(90)])
    gate("check")
    gate.db.insert("trials", [(77,)])
    assert orphan_alarms(gate) == set()


def test_a_name_whose_values_were_never_contained_is_no_link(gate):
    gate.db.load("products", "id int", [(id,) for id in range(1, 201)])
    gate.db.load("sales", "product_id int", [(id,) for id in range(150, 400)])
    gate("check")
    gate.db.execute("DELETE FROM products WHERE id > 160")
    assert orphan_alarms(gate) == set()


@pytest.mark.parametrize(
    ("table", "column", "parent", "key"),
    [
        ("fct_sales", "product_key", "dim_product", "product_key"),
        ("sales", "category_id", "categories", "category_id"),
        ("Sales", "ShipToCustomerID", "Customers", "CustomerID"),
        ("stg_sales", "address_id", "stg_addresses", "id"),
        ("sales", "country_code", "countries", "code"),
    ],
)
def test_usual_names_are_followed(gate, table, column, parent, key):
    gate.db.load(parent, f"{key} int", [(id,) for id in range(1, 21)])
    gate.db.load(table, f"{column} int", [(n % 20 + 1,) for n in range(100)])
    gate("check")
    gate.db.insert(table, [(21,), (None,)])
    assert orphan_alarms(gate) == {("orphan_keys", column, "CRITICAL")}


def test_text_is_compared_exactly_and_integers_across_widths(each_gate):
    db = each_gate.db
    blind = {"SQLite": "COLLATE NOCASE", "DuckDB": "COLLATE NOCASE"}.get(type(db).__name__, "")
    db.load("countries", f"code text {blind}", [("FR",), ("ES",)])
    db.load("products", "id int", [(id,) for id in (1, 2, 2**53, 2**53 + 2)])
    rows = [("FR", 1), ("ES", 2)] * 20
    db.load("sales", f"country_code text {blind}, product_id SMALLINT", rows)
    db.load("returns", "product_id int", [(2**53,), (2**53 + 2,)])
    assert orphan_alarms(each_gate) == set()
    db.insert("sales", [("fr", 1), ("ES ", 2)])
    db.insert("returns", [(2**53 + 1,)])
    found = [one for one in each_gate("check").json["anomalies"] if one["type"] == "orphan_keys"]
    assert {(one["table"], one["column"], one["message"][:7]) for one in found} == {
        ("sales", "country_code", "2 of 42"),
        ("returns", "product_id", "1 of 3 "),
    }


def test_a_declared_composite_key_is_followed_after_its_constraint_is_dropped(each_gate):
    db = each_gate.db
    db.execute(
        "CREATE TABLE shelves (aisle INTEGER, place VARCHAR(9), PRIMARY KEY (aisle, place))",
        "CREATE TABLE stock (b VARCHAR(9), a INTEGER, FOREIGN KEY (a, b) REFERENCES shelves (aisle, place))",
    )
    db.insert("shelves", [(1, "x"), (2, "y")])
    rows = [("x", 1), ("y", 2), (None, 7)] * 10
    db.insert("stock", rows)
    assert orphan_alarms(each_gate) == set()
    db.load("stock", "b VARCHAR(9), a INTEGER", [*rows, ("y", 1)])
    assert orphan_alarms(each_gate) == {("orphan_keys", "a, b", "CRITICAL")}


def test_a_declared_key_that_is_broken_at_first_sight_is_reported(gate):
    gate.db.execute("CREATE TABLE staff (no INTEGER PRIMARY KEY, boss INTEGER REFERENCES STAFF)")
    gate.db.insert("staff", [(1, None), (2, 1), (3, 9)])
    assert orphan_alarms(gate, "verify", "--table", "staff") == {("orphan_keys", "boss", "CRITICAL")}
    assert orphan_alarms(gate) == {("orphan_keys", "boss", "WARNING")}


def test_a_parent_that_is_gone_or_excluded_is_not_checked_and_is_not_forgotten(each_gate):
    star = Star(each_gate)

    def gaps():
        report = star.report("check", "--table", "sales")
        return [(gap["column"], gap["reason"]) for gap in report["not_checked"] if gap["check"] == "orphan_keys"]

    Path("tieout.yml").write_text("tables: {products: {exclude: true}}")
    assert gaps() == [("product_id", "Its keys were not looked up in 'products'. The config excludes that table.")]
    Path("tieout.yml").unlink()
    each_gate.db.execute("DROP TABLE products")
    assert "is not there" in gaps()[0][1]
    star.products(range(1001, 1201))
    assert [found["severity"] for found in star.orphans()] == ["CRITICAL"]


def test_a_parent_that_fails_does_not_fail_the_table(new_db, cli, monkeypatch):
    star = Star(Gate(new_db("postgres"), cli, monkeypatch))
    broken = "CREATE VIEW products AS SELECT 1 / (id - id) AS id FROM sales"
    star.gate.db.execute("DROP TABLE products", broken)
    report = star.report("check", "--table", "sales")
    assert report["tables_verified"] == ["sales"]
    assert [gap["column"] for gap in report["not_checked"] if gap["check"] == "orphan_keys"] == ["product_id"]


def test_a_filter_applies_to_the_table_and_not_to_its_parent(gate):
    Path("tieout.yml").write_text("tables: {sales: {filter: id >= 0}, products: {filter: name <> 'retired'}}")
    star = Star(gate)
    gate.db.insert("sales", [(-1, START, 9999)])
    gate.db.execute("UPDATE products SET name = 'retired' WHERE id < 20")
    assert star.orphans() == []
    assert star.next_day(orphans=1)


@pytest.mark.parametrize("part", [(), ("--type", "orphan_keys"), ("--column", "product_id")])
def test_accepted_orphans_pass_and_further_ones_do_not(gate, part):
    star = Star(gate)
    assert star.next_day(orphans=7)
    assert "orphan_keys" in gate.accept("sales", *part).types
    assert star.orphans("verify") == []
    star.products(range(1, 101))
    assert [found["severity"] for found in star.orphans("verify")] == ["CRITICAL"]


def test_accepting_something_else_leaves_the_orphans_standing(gate):
    star = Star(gate)
    star.next_day(orphans=7)
    gate.accept("sales", "--column", "sold_at")
    assert star.orphans()


def test_a_build_is_judged_by_productions_links_and_a_sampled_parent_is_excused(gate, new_db, cli, monkeypatch):
    Star(gate)
    build = Star(Gate(new_db("sqlite"), cli, monkeypatch))
    against = ("verify", "--against", gate.db.url)
    assert build.orphans(*against) == []
    build.products(range(1, 101))
    assert [found["severity"] for found in build.orphans(*against)] == ["CRITICAL"]
    assert [found["severity"] for found in build.orphans(*against, "--ignore", "volume")] == ["INFO"]
    build.products(range(1001, 1201))
    assert [found["severity"] for found in build.orphans(*against, "--ignore", "volume")] == ["CRITICAL"]


def test_unchanged_tables_are_not_compared_again_and_a_dry_run_lists_the_comparison(gate, statements):
    star = Star(gate)
    statements.clear()
    assert star.report()["tables_learned"] == []
    assert statements == []
    assert any("tie_sides" in statement.sql for statement in tieout.verify(dry_run=True).statements)


def test_rescan_compares_only_the_new_rows_until_the_past_is_due(gate, statements, monkeypatch):
    monkeypatch.setattr(table_scan, "SMALL_ROWS", 100)
    star, rescan = Star(gate), ("check", "--rescan", "3d")
    assert star.next_day(*rescan) == []
    gate.db.execute("UPDATE sales SET product_id = 9999 WHERE id = 5")
    statements.clear()
    assert star.next_day(*rescan) == []
    assert "mark" in statements[0]
    (found,) = star.next_day(*rescan, orphans=2)
    assert found["message"].startswith("2 of 1,200 rows")
    (found,) = star.next_day(*rescan)
    assert found["message"].startswith("3 of 1,400 rows")


def test_a_dbt_relationships_test_is_a_link_for_every_command(gate):
    def model(name):
        return {"name": name, "schema": "main", "database": "shop"}

    test = {
        "test_metadata": {"name": "relationships", "kwargs": {"to": "ref('people')", "field": "no"}},
        "attached_node": "model.shop.sales",
        "column_name": "buyer",
        "depends_on": {"nodes": ["model.shop.people", "model.shop.sales"]},
    }
    nodes = {"model.shop.sales": model("sales"), "model.shop.people": model("people"), "test.shop.buyer": test}
    Path("target").mkdir()
    Path("target/manifest.json").write_text(json.dumps({"nodes": nodes}))
    Path("dbt_project.yml").write_text("name: shop")
    gate.db.load("people", "no int", [(n,) for n in range(50)])
    gate.db.load("sales", "buyer int", [(n % 3,) for n in range(60)])
    assert orphan_alarms(gate, "dbt") == set()
    gate.db.execute("DELETE FROM people WHERE no = 1")
    assert orphan_alarms(gate, "dbt") == orphan_alarms(gate, "verify") == {("orphan_keys", "buyer", "CRITICAL")}
