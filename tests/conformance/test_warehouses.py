"""What the warehouses must do beyond the laws: the gate, diagnosis, queries, and names that could clash."""

from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pytest

from tests.databases import WAREHOUSES
from tests.gate import ORDERS, Gate, Shop, orders, spoil
from tests.reconciling import differences, reconcile
from tieout.engines.registry import open_engine
from tieout.engines.run import Run
from tieout.engines.urls import parse_connection
from tieout.model.request import Request

pytestmark = pytest.mark.slow


@pytest.fixture(params=WAREHOUSES)
def db(request, new_db):
    return new_db(request.param)


def test_the_gate_holds_a_build_against_production(db, new_db, cli, monkeypatch):
    gate = Gate(db, cli, monkeypatch)
    gate.orders(200)
    db.load("empty", "a int, at timestamp")
    production = gate("investigate").json["scope"]
    build = new_db(db.engine)
    build.load("orders", ORDERS, orders(40, nulls=30) * 2)
    assert gate.alarms("verify", "--connection", build.url, "--against", production) >= {
        ("volume_drop", None, "CRITICAL"),
        ("null_rate_change", "amount", "CRITICAL"),
        ("cardinality_change", "id", "CRITICAL"),
    }


def test_the_gate_judges_the_newest_batch(db, cli, monkeypatch):
    gate = Gate(db, cli, monkeypatch)
    shop = Shop(gate, rows=lambda day: 60, days=10)
    assert shop.alarms() == set()
    found = shop.next_day(lambda rows: spoil("country", str.upper)(spoil("price", lambda _: None, 3)(rows)))
    assert {("null_rate_change", "price"), ("text_shape_change", "country")} <= {alarm[:2] for alarm in found}


@pytest.mark.parametrize("db", [name for name in WAREHOUSES if name != "trino"], indirect=True)  # it plans slowly
def test_a_rising_key_can_stand_for_time(db, cli, monkeypatch):
    """The damage is too small to show in the whole table, and the table has no time that could mark the new rows."""
    gate = Gate(db, cli, monkeypatch)
    Path("tieout.yml").write_text("tables: {orders: {rising_key: id}}")
    gate.orders(1000)
    for day in range(1, 9):
        assert gate.alarms("check", at=datetime(2030, 1, day)) == set()
        held = 900 + 100 * day
        db.insert("orders", orders(held + 100, nulls=held + 50 if day == 8 else 0)[held:])
    assert gate.alarms("check", at=datetime(2030, 1, 9)) == {("null_rate_change", "amount", "CRITICAL")}


def test_missing_rows_and_repeats_are_diagnosed(db, cli):
    rows = [(n, datetime(2030, 1, 1 + n // 10), "ab"[n % 2]) for n in range(100)]
    db.load("s", "id int, at timestamp, promo text", rows)
    db.load("t", "id int, at timestamp, promo text", rows[:80])
    assert [found["pattern"] for found in reconcile(cli, db, db, "--key id --rows").json["diagnosis"]] == [
        "newest_rows"
    ]
    db.insert("t", [(n, at, "c") for n, at, _ in rows[:9]])
    (found,) = reconcile(cli, db, db, "--key id --rows").json["diagnosis"]
    assert (found["pattern"], found["column"], found["rows"]) == ("fan_out", "promo", 9)


def test_no_padding_alias_or_skipped_null_hides_a_row(db, cli):
    """Row 0 is what an outer join would pad with; row 1 differs only in where its NULL is."""
    columns = "id int, c0 int, tie_0 int, s text"
    db.load("s", columns, [(0, 0, 0, ""), (1, None, 1, "x"), (2, 5, 6, "a"), (3, 7, 8, "y")])
    db.load("t", columns, [(1, 1, None, "x"), (2, 5, 6, "A"), (3, 7, 8, "y")])
    assert differences(cli, db, db) == {0: "missing", 1: "changed", 2: "changed"}
    result = reconcile(cli, db, db, "--sum c0 --sum tie_0").json
    assert (result["source"]["sums"], result["target"]["sums"]) == ({"c0": 12, "tie_0": 15}, {"c0": 13, "tie_0": 14})


def test_a_query_and_a_view_keep_every_digit(db, cli):
    amount = Decimal("12345678901234.5678")
    db.load("s", "id int, amount decimal, day date", [(1, amount, date(2030, 1, 1)), (2, 1, date(2030, 1, 2))])
    table = f"{db.name}.{db.quote('s')}"
    db.execute(f"CREATE VIEW {db.name}.{db.quote('v')} AS SELECT * FROM {table} WHERE {db.quote('id')} = 1")
    before = "CAST(:before AS DATE)" if db.engine == "trino" else ":before"
    query = f"SELECT * FROM {table} WHERE {db.quote('day')} < {before}"
    flags = ["--connection", db.url, "--source-query", query, "--param", "before=2030-01-02", "--target", "v"]
    result = cli("reconcile", *flags, "--key", "id", "--sum", "amount", "--rows", "--output", "json").exact_json
    assert (result["passed"], result["source"]["sums"]) == (True, {"amount": amount})
    assert (result["source"]["consistency"], result["source"]["version"]) == ("per_statement", None)


def test_a_dry_run_reads_no_rows(db, cli):
    """Any statement that read the view's row would fail on its cast."""
    db.needs("dry runs")
    db.load("t", "id text", [("no number",)])
    whole = "INT64" if db.engine == "bigquery" else "BIGINT"
    failing = f"CAST({db.quote('id')} AS {whole})"
    if db.engine == "spark":
        # A view keeps the settings that it was made under, and this server's casts give NULL in place of an error.
        failing = f"coalesce({failing}, raise_error('no number'))"
    select = f"SELECT {failing} AS {db.quote('n')} FROM {db.name}.{db.quote('t')}"
    db.execute(f"CREATE VIEW {db.name}.{db.quote('s')} AS {select}")
    flags = "--map n=id --key n --rows"
    assert reconcile(cli, db, db, flags).json["error"]["type"] in ("data", "query")
    result = reconcile(cli, db, db, f"{flags} --dry-run").json
    assert any("COUNT(*)" in statement["sql"] for statement in result["statements"])


@pytest.mark.parametrize("db", [name for name in WAREHOUSES if name != "trino"], indirect=True)  # it has none
def test_a_collation_hides_no_difference(db, cli):
    db.needs("collation")
    blind = {
        "clickhouse": "String",  # it has collations only for sorting
        "spark": "STRING COLLATE UTF8_LCASE",
        "snowflake": "VARCHAR COLLATE 'en-ci'",
        "bigquery": "STRING COLLATE 'und:ci'",
    }[db.engine]
    db.load("s", {"id": blind, "v": blind}, [("a", "x"), ("A", "x"), ("b", "x")])
    db.load("t", {"id": blind, "v": blind}, [("a", "x"), ("A", "X"), ("B", "x")])
    assert differences(cli, db, db) == {"A": "changed", "b": "missing", "B": "unexpected"}


@pytest.mark.parametrize("db", ["snowflake", "bigquery"], indirect=True)
def test_rows_that_arrive_during_a_run_are_not_seen(db):
    db.needs("snapshots")
    db.load("t", "id int", [(1,)])
    with Run(Request()) as run:
        engine = open_engine(parse_connection(db.url), run)
        relation = engine.relation(engine.resolve("t"))
        db.insert("t", [(2,)])
        assert engine.scan(relation, ["COUNT(*)"]) == [1]


@pytest.mark.parametrize("db", ["snowflake"], indirect=True)
@pytest.mark.parametrize(
    ("value", "changed"),
    [
        ("TO_VARIANT(0.30000000000000004::FLOAT)", "TO_VARIANT(0.3::FLOAT)"),
        ("[0.30000000000000004::FLOAT]::ARRAY(FLOAT)", "[0.3::FLOAT]::ARRAY(FLOAT)"),
        ("{'at': '2030-01-01 00:00:00.000000001'::TIMESTAMP_NTZ}", "{'at': '2030-01-01'::TIMESTAMP_NTZ}"),
        (f"'1.{'0' * 36}1'::DECFLOAT", "1::DECFLOAT"),
        ("[0.1]::VECTOR(FLOAT, 1)", "[0.10000001]::VECTOR(FLOAT, 1)"),
        ("TO_GEOMETRY('POINT(0.3 1)', 4326)", "TO_GEOMETRY('POINT(0.3 1)', 3857)"),
        ("ST_MAKEPOINT(0.30000000000000004, 1)", "ST_MAKEPOINT(0.3, 1)"),
    ],
)
def test_the_smallest_change_is_found_in_the_types_of_snowflake(db, cli, value, changed):
    db.needs("Snowflake's own types")
    for name, last in (("s", value), ("t", changed)):
        db.execute(f"CREATE TABLE {name} AS SELECT 1 AS id, {value} AS v UNION ALL SELECT 2, {last}")
    assert differences(cli, db, db) == {2: "changed"}
