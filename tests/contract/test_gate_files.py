"""A file, judged against the earlier readings of its name."""

import csv
import json
import random
import shutil
from datetime import UTC, timedelta
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

import tieout
from tests.gate import START

HEADER = ("order_id", "sold_at", "country", "zip", "amount", "units")


def sales(day, count=200):
    chance = random.Random(day)
    return [
        [
            day * 1000 + n,
            START + timedelta(day, 86400 * n // count + chance.randrange(60)),
            chance.choices(["France", "Spain", "Italy"], [5, 3, 2])[0],
            f"0{chance.randrange(1000, 9999)}",
            f"{chance.lognormvariate(3, 0.5):.2f}",
            chance.randrange(1, 5),
        ]
        for n in range(count)
    ]


def write(path, rows, header=HEADER, **form):
    Path(path).parent.mkdir(exist_ok=True)
    with Path(path).open("w", newline="") as file:
        csv.writer(file, **form).writerows([header, *rows])
    return str(path)


@pytest.fixture
def vendor(cli, monkeypatch):
    """Checks a file on the morning after a day."""

    def run(path, day, *flags, command="check", hours=6):
        monkeypatch.setenv("TIEOUT_NOW", (START + timedelta(day + 1, hours=hours)).replace(tzinfo=UTC).isoformat())
        arguments = (command, "--file", path, "--as", "orders", *flags)
        outcome = cli(*arguments, "--output", "json")
        assert "internal" not in outcome.out, cli(*arguments, "--debug").err
        return outcome

    return run


def alarms(outcome):
    assert outcome.json.get("errors") == [], outcome.out
    return {(one["type"], one["column"]) for one in outcome.json["anomalies"] if one["severity"] == "CRITICAL"}


def column_types():
    return {one["column"]: one["column_type"] for one in tieout.report().entries[0]["columns"]}


def test_kinds_are_learned_from_the_first_file_and_a_misfit_is_counted(vendor):
    first = vendor(write("a.csv", sales(0)), 0)
    assert (first.code, first.json["judged_against"]) == (0, "earlier_readings")
    assert list(column_types().values()) == ["BIGINT", "TIMESTAMP", "VARCHAR", "VARCHAR", "DECIMAL(27,9)", "BIGINT"]

    rows = sales(1)
    rows[5][4], rows[6][4], rows[7][5], rows[8][1] = "hunter2", "1.2.3", "2.5", "2030-02-31 10:00:00"
    second = vendor(write("b.csv", rows), 1)
    counts = {one["column"]: one["current"] for one in second.json["anomalies"] if one["metric"] == "misfit_count"}
    assert counts == {"amount": 2, "units": 1, "sold_at": 1}
    assert (second.code, second.json["tables_learned"]) == (1, [])
    assert "hunter2" not in second.out + second.err


def test_a_column_that_no_longer_fits_can_be_accepted(vendor):
    vendor(write("a.csv", sales(0)), 0)
    write("b.csv", [[*row[:5], row[5] + 0.5] for row in sales(1)])
    assert ("type_changed", "units") in alarms(vendor("b.csv", 1))
    assert vendor("b.csv", 1, "--reason", "sold by weight", "--yes", command="accept").code == 0
    assert column_types()["units"] == "DECIMAL(27,9)"
    assert vendor("b.csv", 1).code == 0
    assert ("duplicate_file", None) in alarms(vendor("a.csv", 2))


def test_a_retry_passes_but_the_same_rows_under_another_name_or_day_do_not(vendor):
    for day in range(3):
        assert vendor(write(f"in/{day}.csv", sales(day)), day).code == 0
    again = vendor(write("retry/2.csv", sales(2)), 2, hours=20)
    assert (again.code, again.json["tables_learned"]) == (0, [])
    assert vendor("in/2.csv", 2, command="verify").code == 0
    assert alarms(vendor(shutil.copy("in/2.csv", "copy.csv"), 2)) == {("duplicate_file", None)}
    assert alarms(vendor("in/2.csv", 3)) == {("duplicate_file", None)}
    assert ("duplicate_file", None) in alarms(vendor(write("3.csv", sales(0)[::-1], delimiter=";"), 3))


def test_an_hourly_file_that_keeps_its_name_is_stopped_when_the_next_is_due(vendor):
    for hour in range(4):
        rows = [[row[0] + hour * 200, *row[2:]] for row in sales(0)]
        assert vendor(write("now.csv", rows, HEADER[:1] + HEADER[2:]), 0, hours=hour).code == 0
    assert vendor("now.csv", 0, hours=3.2).code == 0
    assert ("duplicate_file", None) in alarms(vendor("now.csv", 0, hours=4))


def test_a_file_of_many_days_that_replaces_the_last_is_one_batch(vendor):
    for day in range(3):
        rows = [[row[0], row[1] - timedelta(row[0] % 9), *row[2:]] for row in sales(day)]
        assert alarms(vendor(write("a.csv", rows), day)) == set()
    assert tieout.status().entries[0]["batch"]["kind"] == "table"


def test_a_glob_that_grows_is_read_by_day_and_a_copy_in_it_is_found(vendor):
    for day in range(10):
        write(f"in/{day}.csv", sales(day))
    assert vendor("in/*.csv", 9).code == 0
    write("in/10.csv", sales(10))
    assert vendor("in/*.csv", 10).code == 0
    assert tieout.status().entries[0]["batch"]["kind"] == "day"
    shutil.copy("in/10.csv", "in/11.csv")
    assert ("duplicate_file", None) in alarms(vendor("in/*.csv", 11))


def test_reconciles_flags_read_the_file(vendor):
    def continental(day):
        rows = [[n, f"{at:%d.%m.%Y}", *rest, amount.replace(".", ","), "NA"] for n, at, *rest, amount, _ in sales(day)]
        rows[0][5] = 1
        return write("a.csv", rows, delimiter=";")

    assert "--null-text" in vendor(continental(0), 0).json["error"]["message"]
    assert "--date-format" in vendor("a.csv", 0, "--null-text", "NA").json["error"]["message"]
    assert vendor("a.csv", 0, "--null-text", "NA", "--date-format", "%d.%m.%Y").code == 0
    assert list(column_types().values()) == ["BIGINT", "DATE", "VARCHAR", "VARCHAR", "DECIMAL(27,9)", "BIGINT"]


def test_a_file_without_its_header_shows_no_value(vendor):
    vendor(write("a.csv", sales(0)), 0)
    outcome = vendor(write("b.csv", sales(1), header=["x", "y", "hunter2", "z", "v", "w"]), 1)
    assert outcome.code == 1
    assert "hunter2" not in outcome.out + outcome.err


def test_rules_apply_and_a_parent_is_looked_up_in_the_connection(vendor, new_db):
    Path("tieout.yml").write_text(
        "tables:\n"
        "  other: {rules: [{check: 'a > 0'}]}\n"
        "  orders: {rules: [{check: 'units < 4'}, {column: country, references: countries.name}]}\n"
    )
    rows, db = sales(0), new_db("sqlite")
    alone = vendor(write("a.csv", rows), 0).json
    assert ["--connection" in error["message"] for error in alone["errors"]] == [True]
    db.load("countries", "name text", [("France",), ("Spain",)])
    counts = [rule["failing_rows"] for rule in vendor("a.csv", 0, "--connection", db.url).json["rules"]]
    assert counts == [sum(row[5] == 4 for row in rows), sum(row[2] == "Italy" for row in rows)]


def test_the_records_find_a_file_beside_a_connection(vendor, cli, new_db, monkeypatch):
    db = new_db("sqlite")
    db.load("other", "id int", [(1,)])
    monkeypatch.setenv("TIEOUT_CONNECTION", db.url)
    vendor(write("a.csv", sales(0)), 0)
    vendor("a.csv", 1)
    assert cli("check").code == 0
    assert [(one["table"], one["status"]) for one in tieout.status().entries] == [
        ("other", "healthy"),
        ("orders", "critical"),
    ]
    assert "duplicate_file" in {one["type"] for one in tieout.history().entries}
    assert "duplicate_file" in tieout.dashboard().read_text()


def test_a_frame_keeps_the_types_of_the_first(cli):
    def frame(ids, units):
        return pa.table({"id": ids, "units": units})

    assert tieout.check(data=frame([1, 2, 3], [1, 2, 3]), as_table="orders").tables_learned == ["orders"]
    assert tieout.check(data=frame([4, 5, 6], [1.0, 2.0, 3.0]), as_table="Orders").tables_verified == ["orders"]
    result = tieout.verify(data=frame([7, 8, 9], [1.0, 2.5, 3.0]), as_table="orders")
    assert [(one.column, one.current) for one in result.anomalies if one.type == "type_changed"] == [("units", 1)]
    with pytest.raises(tieout.TieoutError, match="cannot be read as a table"):
        tieout.check(data=object(), as_table="orders")


@pytest.mark.parametrize(
    "flags", ["--file a.csv", "--as orders", "--delimiter ;", "--file a.csv --as orders --table orders"]
)
def test_flags_that_do_not_go_together(cli, flags):
    assert cli("check", *flags.split(), "--output", "json").json["error"]["type"] == "usage"


def test_a_title_is_passed_over_and_a_row_is_never_taken_for_the_header(vendor):
    Path("bare.csv").write_text("Ada,hunter2\nBob,hunter2\n")
    bare = vendor("bare.csv", 0)
    assert (bare.code, "hunter2" in bare.out) == (1, False)
    assert vendor(write("a.csv", [HEADER, *sales(0)], header=["Daily sales"]), 0).code == 0
    assert tuple(column_types()) == HEADER


def test_a_first_file_says_which_columns_may_be_misread(vendor):
    rows = [[46000 + n % 3, "#REF!" if n == 5 else n] for n in range(30)]
    gaps = vendor(write("a.csv", rows, header=["sold_on", "amount"]), 0).json["not_checked"]
    assert {gap["column"] for gap in gaps} == {"sold_on", "amount"}


def test_a_glob_may_grow_from_one_file(vendor):
    for day in range(6):
        write(f"in/{day}.csv", sales(day))
        assert alarms(vendor("in/*.csv", day)) == set(), day


def test_a_first_file_with_no_rows_decides_no_type(vendor):
    vendor(write("a.csv", []), 0)
    assert alarms(vendor(write("b.csv", sales(1)), 1)) <= {("volume_spike", None)}
    rows = sales(2)
    rows[0][4] = "oops"
    assert ("type_changed", "amount") in alarms(vendor(write("c.csv", rows), 2))


def test_a_leading_zero_shows_that_a_column_of_integers_holds_codes(vendor):
    vendor(write("a.csv", [[*row[:3], f"1{row[3][1:]}", *row[4:]] for row in sales(0)]), 0)
    assert ("type_changed", "zip") in alarms(vendor(write("b.csv", sales(1)), 1))
    assert vendor("b.csv", 1, "--reason", "codes", "--yes", command="accept").code == 0
    assert column_types()["zip"] == "VARCHAR"


def test_a_contract_gives_a_text_file_its_types(vendor):
    properties = [{"name": "order_id", "logicalType": "string"}, {"name": "amount", "logicalType": "number"}]
    contract = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "a", "version": "1", "status": "active"}
    Path("c.yaml").write_text(json.dumps(contract | {"schema": [{"name": "orders", "properties": properties}]}))
    outcome = vendor(write("a.csv", [[*row[:4], "", row[5]] for row in sales(0)]), 0, "--contract", "c.yaml")
    assert [rule["passed"] for rule in outcome.json["rules"]] == [True, True]


def test_a_frame_keeps_a_named_index_and_its_categories():
    tieout.check(data=pd.DataFrame({"id": [1, 2, 3], "n": 5}).set_index("id"), as_table="orders")
    assert set(column_types()) == {"id", "n"}
    kinds = pa.DictionaryArray.from_arrays(pa.array([0, 1], pa.uint32()), pa.array(["a", "b"], pa.string_view()))
    assert tieout.check(data=pa.table({"kind": kinds}), as_table="kinds").passed


def test_a_key_under_a_unique_index_is_held_and_a_misspelled_table_is_told(new_db):
    db = new_db("duckdb")
    db.load("orders", {"order id": "int", "n": "int"}, [(1, 1), (2, 2)])
    db.execute('CREATE UNIQUE INDEX one_each ON orders ("order id")', "CREATE UNIQUE INDEX odd ON orders ((n + 1))")
    path = write("a.csv", [(2, 3), (3, 4)], header=("order id", "n"))
    found = tieout.verify(connection=db.url, data=path, as_table="orders").anomalies
    assert [one.column for one in found if one.type == "duplicate_keys"] == ["order id"]
    misspelled = tieout.verify(connection=db.url, data=path, as_table="order")
    assert "has no table of this name" in misspelled.not_checked[0]["reason"]
