"""A file, judged as the next batch of a table."""

import csv
from pathlib import Path

from tests.gate import Shop, spoil


def verify(shop, rows, *flags):
    with Path("next.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    report = shop.gate("verify", "--file", "next.csv", "--as", "sales", *flags, at=shop.now).json
    assert (report.get("errors"), report.get("judged_against")) == ([], "table"), report
    return report


def alarms(report):
    return {(one["type"], one["column"]) for one in report["anomalies"] if one["severity"] != "INFO"}


def test_a_file_meets_the_batches_that_any_engine_learned(each_gate):
    shop = Shop(each_gate)
    shop.alarms()
    rows = shop.sales(shop.day)
    shop.day += 1
    clean = verify(shop, rows)
    assert (alarms(clean), [gap["check"] for gap in clean["not_checked"]]) == (set(), ["constraints"])
    without_italy = spoil("country", lambda country: country.replace("Italy", "Spain"))(rows)
    assert ("category_missing", "country") in alarms(verify(shop, without_italy))
    in_cents = spoil("price", lambda price: price * 100)(rows)
    assert alarms(verify(shop, in_cents)) == {("distribution_shift", "price")}
    slashed = spoil("code", lambda code: code.replace("-", "/"))(rows)
    assert ("text_shape_change", "code") in alarms(verify(shop, slashed))


def test_its_size_days_and_columns_are_judged(gate):
    shop = Shop(gate)
    shop.alarms()
    day, shop.day = shop.day, shop.day + 2
    rows = shop.sales(day)
    assert ("volume_drop", None) in alarms(verify(shop, rows[:30]))
    assert alarms(verify(shop, rows + shop.sales(day + 1))) == set()
    assert ("volume_drop", None) in alarms(verify(shop, rows + shop.sales(day + 1, 30)))
    assert ("volume_spike", None) in alarms(verify(shop, shop.sales(day - 3)))
    renamed = [{name.replace("units", "quantity"): value for name, value in row.items()} for row in rows]
    assert alarms(verify(shop, renamed)) == {("column_removed", "units"), ("column_added", "quantity")}


def test_keys_and_parents_are_looked_up_in_the_database(each_gate):
    shop = Shop(each_gate, days=3)
    each_gate.db.load("countries", "name text", [("France",), ("Spain",)])
    Path("tieout.yml").write_text(
        "tables:\n  sales:\n    rules:\n"
        "      - {column: country, references: countries.name}\n"
        "      - {name: total, metric: 'sum(price)', min: 1000000}\n"
    )
    rows = shop.sales(3)
    rows[0]["id"], rows[1]["id"] = 1, 2
    report = verify(shop, rows)
    assert [one["current"] for one in report["anomalies"] if one["type"] == "duplicate_keys"] == [2]
    assert [rule["failing_rows"] for rule in report["rules"]] == [sum(row["country"] == "Italy" for row in rows)]
    assert any("'total'" in gap["reason"] for gap in report["not_checked"])
    assert report["tables_without_baseline"] == ["sales"]


def test_a_declared_link_and_a_short_baseline(gate):
    gate.db.execute("CREATE TABLE shops (id INTEGER PRIMARY KEY)")
    gate.db.execute("CREATE TABLE sales (id INTEGER PRIMARY KEY, place INTEGER REFERENCES shops (id))")
    gate.db.insert("shops", [(1,), (2,)])
    gate.db.insert("sales", [(1, 1), (2, 2)])
    gate("check")
    Path("next.csv").write_text("id,place\n3,1\n4,3\n4,2\n")
    report = gate("verify", "--file", "next.csv", "--as", "sales").json
    assert alarms(report) == {("orphan_keys", "place"), ("duplicate_keys", "id")}
    assert any("fewer than 7 batches" in gap["reason"] for gap in report["not_checked"])
    assert gate("verify", "--file", "next.csv", "--as", "other").json["judged_against"] == "earlier_readings"
