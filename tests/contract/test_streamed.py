"""A streamed engine through the command line and the API, on Firebird."""

import socket
import sqlite3
import sys
from contextlib import closing, contextmanager
from datetime import datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlalchemy as sa

import tieout
from tests.gate import ORDERS, Gate, orders
from tests.streamed import STREAMED, Firebird

SECRET = "hunter2"
ITEMS = "id int primary key, name text, price decimal"
ROWS = [(1, "bolt", Decimal("1.5")), (2, "nut", Decimal("0.25")), (3, "100%", None)]


@pytest.fixture
def firebird(tmp_path):
    with closing(Firebird(tmp_path, None)) as db:
        db.load("old_items", ITEMS, ROWS)
        db.load("new_items", ITEMS, [*ROWS[:1], (2, "nut", Decimal("0.26")), *ROWS[2:]])
        yield db


@contextmanager
def before_each_statement(listener):
    sa.event.listen(sa.Engine, "before_cursor_execute", listener)
    try:
        yield
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", listener)


@pytest.fixture
def sent():
    """The statements that read rows, as SQLAlchemy hands them to the driver."""
    statements = []

    def note(_connection, _cursor, statement, *_):
        if "rdb$" not in statement.lower():
            statements.append(statement)

    with before_each_statement(note):
        yield statements


def compare(db, **options):
    sides = {
        role: f"{age}_items" for role, age in (("source", "old"), ("target", "new")) if f"{role}_query" not in options
    }
    return tieout.reconcile(**{"connection": db.url, "key": "id", "rows": True} | sides | options)


def refusal(db, **options):
    with pytest.raises(tieout.TieoutError) as caught:
        compare(db, **options)
    return caught.value


def test_only_the_needed_columns_are_asked_for_under_the_filter(firebird, sent):
    result = compare(firebird, key="auto", where="id >= :least", param={"least": 2}, column="price", rows=True)
    assert (result.source.row_count, result.rows.changed, result.source.consistency) == (2, 1, "snapshot")
    assert result.source.scope == f"firebird:///{firebird.path}"
    sent.clear()
    compare(firebird, where="id > 1", exclude="NAME")
    assert sorted(sent) == [f'SELECT "ID", "PRICE" FROM "{age}_ITEMS" WHERE ((id > 1))' for age in ("NEW", "OLD")]


def test_a_dry_run_shows_the_select_and_sends_none(firebird, sent):
    result = compare(firebird, dry_run=True)
    on_the_server = sorted(one.sql for one in result.statements if one.scope.startswith("firebird"))
    assert on_the_server == [f'SELECT "ID", "NAME", "PRICE" FROM "{age}_ITEMS"' for age in ("NEW", "OLD")]
    assert sent == []


def test_queries_transforms_and_two_filters_on_one_table(firebird):
    query = "SELECT id, name, CASE WHEN id = :id THEN price - 0.01 ELSE price END AS price FROM new_items"
    assert compare(firebird, target_query=query, param={"id": 2}).passed
    assert compare(firebird, target_transform={"price": "if(id = 2, price - 0.01, price)"}).passed
    halves = compare(firebird, target="old_items", source_where="id < 3", target_where="name LIKE '%0%'")
    assert (halves.rows.missing, halves.rows.unexpected) == (2, 1)
    assert "the same rows" in str(refusal(firebird, target="old_items"))


def test_the_other_options_of_reconcile(firebird, tmp_path):
    result = compare(
        firebird,
        sum="price",
        by="name",
        non_null="price",
        schema_diff=True,
        diff_file="d.csv",
        recheck=1,
        recheck_wait=0,
    )
    assert (result.rows.changed, result.source.sums) == (1, {"PRICE": Decimal("1.75")})
    assert any("is streamed" in note for note in result.notes)
    assert "0.26" in Path("d.csv").read_text()
    assert compare(firebird, accepted="d.csv").passed
    firebird.load("ledger", "id int", [(1,), (2,), (3,), (4,)])
    assert not compare(firebird, rows=False, expect_keys="ledger").passed
    assert "streamed" in str(refusal(firebird, repair_sql=tmp_path / "repair.sql"))


def test_a_wildcard_takes_each_declared_key(firebird, cli):
    Path("suite.yml").write_text("reconcile: [{source: OLD_*, target: NEW_*, rows: true}]")
    outcome = cli("reconcile", "--config", "suite.yml", "--connection", firebird.url, "--output", "json")
    assert outcome.code == 1
    assert '"changed": 1' in outcome.out


def test_quoted_names_keep_their_case(firebird):
    firebird.load('"old_items"', {"id": "int primary key", 'a "b" 100%': "text"}, [(1, "x")])
    firebird.load('"Other"', {"id": "int", 'a "b" 100%': "text"}, [(1, "y")])
    result = compare(firebird, target="Other", key="auto")
    assert (result.source.row_count, result.rows.changed) == (1, 1)


def test_a_duckdb_table_of_the_same_name_is_not_read_in_its_place(firebird, new_db):
    duckdb = new_db("duckdb")
    duckdb.load("OLD_ITEMS", ITEMS, ROWS[:2])
    result = compare(firebird, target="old_items", target_connection=duckdb.url)
    assert (result.source.row_count, result.rows.missing) == (3, 1)


def test_both_sides_are_read_in_one_snapshot(firebird):
    def write_between(_connection, _cursor, statement, *_):
        if statement.startswith('SELECT "ID"'):
            firebird.execute("DELETE FROM old_items", "DELETE FROM new_items")

    with before_each_statement(write_between):
        result = compare(firebird)
    assert (result.source.row_count, result.target.row_count) == (3, 3)
    assert firebird.execute("SELECT count(*) FROM old_items") == [(0,)]


def test_nothing_is_written(firebird):
    body = "BEGIN DELETE FROM old_items; RETURN 1; END"
    firebird.execute("CREATE SEQUENCE counter", f"CREATE FUNCTION wipe RETURNS INT AS {body}")
    firebird.execute("CREATE FUNCTION harmless RETURNS INT AS BEGIN RETURN 1; END")
    assert compare(firebird, where="harmless() = 1").source.row_count == 3
    assert refusal(firebird, where="wipe() = 1").type == "query"
    assert refusal(firebird, where="gen_id(counter, 1) > 0").type == "usage"
    assert refusal(firebird, where="NEXT VALUE FOR counter > 0").type == "usage"
    assert firebird.execute("SELECT count(*), gen_id(counter, 0) FROM old_items") == [(3, 0)]


def test_firebirds_own_types_arrive_whole(firebird):
    declared = {
        "ID": "SMALLINT",
        "PADDED": "CHAR(5)",
        "LATIN": "VARCHAR(5) CHARACTER SET WIN1252",
        "OCTETS": "VARCHAR(5) CHARACTER SET OCTETS",
        "STORY": "BLOB SUB_TYPE TEXT",
        "SINGLE": "FLOAT",
        "CLOCK": "TIME",
        "CENTS": "NUMERIC(4,2)",
    }
    row = [1, "é", "€", b"\xff\x00", "字" * 50_000, 0.1, time(6, 0, 0, 100), Decimal("327.67")]
    firebird.load("old_items", declared, [row])
    table = pa.table({name: [value] for name, value in zip(declared, row, strict=True)})
    pq.write_table(table.set_column(5, "SINGLE", pa.array([0.1], pa.float32())), "items.parquet")
    assert compare(firebird, target="items.parquet", exact_precision=True).passed


def test_a_type_that_does_not_arrive_whole_is_refused_by_name(firebird):
    for table, first in (("old_items", 1), ("new_items", 2)):
        firebird.load(table, {"ID": "int", "SIZES": "INTEGER[2]"}, [(1, [first, 5])])
    error = refusal(firebird)
    assert (error.type, "ARRAY" in str(error)) == ("unsupported", True)
    assert compare(firebird, exclude="sizes", non_null="sizes").source.non_null == {"SIZES": 1}
    as_text = {"sizes": "CAST(sizes AS VARCHAR)"}
    assert refusal(firebird, transform=as_text, target_transform=as_text).type == "data"


def test_errors_quote_neither_the_driver_nor_a_credential(firebird, cli, tmp_path):
    firebird.insert("old_items", [(4, SECRET, None)])
    url = firebird.url.replace("tester@", f"tester:{SECRET}@")
    sides = ["--source", "old_items", "--target", "new_items", "--debug"]
    failed = cli("reconcile", "--connection", url, *sides, "--where", "id < 4 OR CAST(name AS INT) = 1")
    absent = cli("reconcile", "--connection", url.replace(".fdb", "-gone.fdb"), *sides)
    learned = cli("investigate", "--connection", url, "--store", "store.db")
    assert "could not compute or convert" in failed.err
    assert (failed.code, absent.code, learned.code) == (1, 1, 0)
    assert SECRET not in repr([failed, absent, learned])
    assert SECRET.encode() not in Path("store.db").read_bytes()
    assert not list(tmp_path.glob("*-gone.fdb"))


@pytest.mark.parametrize(
    ("url", "hidden", "named"),
    [
        ("oracle+oracledb://", "oracledb", "'oracledb'.*tieout.oracle."),
        ("mssql+pyodbc://", "pyodbc", "'pyodbc'.*tieout.mssql."),
        ("other+driver://", "nothing", "dialect 'other.driver'"),
    ],
)
def test_a_missing_driver_is_named(url, hidden, named, monkeypatch):
    monkeypatch.setitem(sys.modules, hidden, None)
    with pytest.raises(tieout.TieoutError, match=named) as caught:
        tieout.connect(f"{url}me:{SECRET}@127.0.0.1/shop")
    assert caught.value.type == "missing_driver"


def test_a_missing_odbc_driver_is_named_without_the_connection_string():
    with pytest.raises(tieout.TieoutError, match=r"(?i)odbc") as caught:
        tieout.connect(f"mssql+pyodbc:///?odbc_connect=Driver%3DAbsent%3BPWD%3D{SECRET}")
    assert (caught.value.type, SECRET in str(caught.value)) == ("missing_driver", False)


def test_a_server_that_is_down_is_reported_by_its_code():
    pytest.importorskip("oracledb")
    with socket.socket() as unheard, pytest.raises(tieout.TieoutError, match="Cannot reach") as caught:
        unheard.bind(("127.0.0.1", 0))
        tieout.connect(f"oracle+oracledb://me:{SECRET}@127.0.0.1:{unheard.getsockname()[1]}/?service_name=shop")
    assert caught.value.code == "DPY-6005"


def test_a_streamed_source_repairs_another_engines_table(firebird, new_db):
    target = new_db("sqlite")
    target.load("new_items", ITEMS, ROWS[1:])
    assert not compare(firebird, target_connection=target.url, repair_sql="repair.sql").passed
    target.run_script("repair.sql")
    assert compare(firebird, target_connection=target.url).passed


@pytest.fixture
def streamed_sqlite(tmp_path):
    return STREAMED["streamed sqlite"](tmp_path, None)


def test_a_value_of_another_type_is_an_error_and_is_never_bent(streamed_sqlite):
    streamed_sqlite.load("old_items", "id int, count int", [(1, 7)])
    streamed_sqlite.load("new_items", "id int, count int", [(1, 7.5)])
    error = refusal(streamed_sqlite)
    assert (error.type, "'count'" in str(error), "7.5" in str(error)) == ("data", True, False)


def test_numbers_of_any_width_and_precise_times_keep_every_digit(streamed_sqlite):
    columns = "id int, amount DECIMAL, seen timestamp"
    rows = [(1, 1e300, "9999-12-31 23:59:59.9999999"), (2, 1e-30, "0001-01-01 00:00:00"), (3, 100, None)]
    streamed_sqlite.load("old_items", columns, rows)
    streamed_sqlite.load("new_items", columns, [(1, 1, "9999-12-31 23:59:59.9999998"), (2, 2e-30, rows[1][2]), rows[2]])
    for method in ("exact", "checksum"):
        result = compare(streamed_sqlite, method=method, show=5, sum="amount", by="seen:month", diff_file="d.parquet")
        assert [sorted(row["source"]) for row in result.rows.sample] == [["amount", "seen"], ["amount"]]
    assert compare(streamed_sqlite, key="amount", column="amount").rows.unchanged == 1
    assert compare(streamed_sqlite, key="seen", column="seen", where="id < 3").rows.unchanged == 1
    assert compare(streamed_sqlite, keep_differences=True).differences().num_rows >= 2


# The gate


@pytest.fixture
def watched(tmp_path, cli, monkeypatch):
    with closing(Firebird(tmp_path, None)) as db:
        yield Gate(db, cli, monkeypatch)


def test_the_gate_learns_fails_and_accepts(watched, sent):
    watched.orders(500)
    assert watched("investigate").code == 0
    assert sent == ['SELECT "ID", "STATUS", "AMOUNT" FROM "ORDERS"']
    assert watched.alarms() == set()
    watched.orders(500, nulls=250)
    (finding,) = [one for one in watched("check").json["anomalies"] if one["severity"] == "CRITICAL"]
    assert finding["column"] == "AMOUNT"
    assert len(watched.db.execute(finding["sql"])) == 250
    assert watched.accept("orders").code == 0
    assert watched.alarms() == set()
    assert watched("suggest").code == watched("check", "--dry-run").code == 0


def test_the_gate_follows_keys_filters_and_rules(watched):
    db = watched.db
    db.load("orders", ORDERS.replace("id int", "id int primary key"), orders(200))
    db.load("lines", "id int, order_id int, hidden int", [(n, n, n) for n in range(200)])
    Path("tieout.yml").write_text("""
tables:
  LINES:
    filter: mod(id, 2) = 0
    exclude_columns: [HIDDEN]
    rules:
      - check: hidden < 500
      - sql: SELECT l.* FROM lines l LEFT JOIN orders o ON o.id = l.order_id WHERE o.id IS NULL
""")
    assert watched.alarms() == set()
    db.insert("lines", [(n, n, n) for n in range(600, 640)])
    found = watched("check", "--show", "1").json
    assert found["errors"] == []
    assert sorted(one["current"] for one in found["anomalies"] if one["type"] == "rule_failed") == [20, 40]
    assert "orphan_keys" in [one["type"] for one in found["anomalies"]]
    assert "tieout_copy" not in str(found)


def test_the_gate_reads_days_by_a_precise_time(streamed_sqlite, cli, monkeypatch):
    gate, start = Gate(streamed_sqlite, cli, monkeypatch), datetime(2030, 1, 7)

    def day(number, nulls=False):
        times = (start + timedelta(days=number, minutes=7 * n) for n in range(200))
        return [(200 * number + n, f"{at}.0000001", None if nulls else n % 9 + 0.5) for n, at in enumerate(times)]

    streamed_sqlite.load(
        "sales", "id int, created_at timestamp, price DECIMAL", [row for n in range(20) for row in day(n)]
    )
    assert gate.alarms(at=start + timedelta(days=20, hours=3)) == set()
    streamed_sqlite.insert("sales", day(20))
    assert gate.alarms(at=start + timedelta(days=21, hours=3)) == set()
    streamed_sqlite.insert("sales", day(21, nulls=True))
    assert {column for _, column, _ in gate.alarms(at=start + timedelta(days=22, hours=3))} == {"price"}
    with closing(sqlite3.connect(streamed_sqlite.path, isolation_level=None)) as db:
        db.execute("UPDATE sales SET price = 1e300 WHERE id = 1")
    assert "more than 38 digits" in str(gate("check").json["errors"])


def test_a_file_is_judged_as_the_next_batch_of_a_table(streamed_sqlite, cli, monkeypatch):
    gate = Gate(streamed_sqlite, cli, monkeypatch)
    gate.orders(500)
    assert gate.alarms() == set()
    for nulls, columns in ((0, set()), (250, {"amount"})):
        rows = [(500 + key, *rest) for key, *rest in orders(500, nulls=nulls)]
        pq.write_table(pa.table(list(zip(*rows, strict=True)), names=["id", "status", "amount"]), "next.parquet")
        assert {column for _, column, _ in gate.alarms("verify", "--file=next.parquet", "--as=orders")} == columns


def test_a_contracts_query_runs_on_the_server(watched):
    watched.orders(30)
    Path("orders.odcs.yaml").write_text("""
apiVersion: v3.1.0
kind: DataContract
id: orders
schema:
  - name: orders
    quality: [{type: sql, query: "SELECT count(*) AS n FROM {object} WHERE status = 'new'", mustBe: 0}]
""")
    found = watched("check", "--contract", "orders.odcs.yaml").json
    assert [one["current"] for one in found["anomalies"] if one["type"] == "rule_failed"] == [10]


def test_rows_that_arrive_during_a_run_are_no_orphans(server_of, tmp_path, cli, monkeypatch):
    """MySQL stands for a server with no snapshot, by showing each statement the newest rows."""
    kind = STREAMED["streamed mysql"]
    db = kind(tmp_path, server_of(kind.server_type))
    db.url += "?init_command=SET+SESSION+TRANSACTION+ISOLATION+LEVEL+READ+COMMITTED"
    gate = Gate(db, cli, monkeypatch)
    db.load("orders", "id int primary key", [(n,) for n in range(200)])
    db.load("items", "id int, order_id int", [(n, n) for n in range(200)])
    assert gate.alarms() == set()

    def write_before_the_items_are_read(_connection, _cursor, statement, *_):
        if statement.startswith("SELECT `id`, `order_id`"):
            db.insert("orders", [(n,) for n in range(200, 220)])
            db.insert("items", [(n, n) for n in range(200, 220)])

    with before_each_statement(write_before_the_items_are_read):
        assert gate.alarms() == set()
    assert db.execute("SELECT count(*) FROM items") == [(220,)]
