"""Sides, filters, groups, evidence and outputs, and the errors for each."""

import csv
import json
import stat
from datetime import datetime
from pathlib import Path

import duckdb
import pytest

import tieout
from tests.reconciling import reconcile, refusal, saved

COLUMNS = "id int primary key, qty decimal, region text, placed timestamp"
ROWS = [(n, 10 * n, "EU" if n % 2 else "US", datetime(2030, 1 + n % 3, n)) for n in range(1, 11)]


@pytest.fixture
def shop(db):
    db.load("s", COLUMNS, ROWS)
    db.load("t", COLUMNS, ROWS)
    return db


@pytest.fixture
def lite(new_db):
    db = new_db("sqlite")
    db.load("s", COLUMNS, ROWS)
    db.load("t", COLUMNS, ROWS)
    return db


def test_a_query_as_a_side(cli, shop):
    shop.load("rollup", "area text, cents int", [("EU", 25000), ("US", 30000)])
    query = "SELECT region, SUM(qty) * 100 AS cents -- per region\nFROM s WHERE region LIKE '%'"
    query += " AND id > :least GROUP BY region;"
    saved("q.sql", query)
    for source in (query, "@q.sql"):
        flags = ["--connection", shop.url, "--target", "rollup", "--map", "region=area", "--param", "least=0"]
        outcome = cli("reconcile", "--source-query", source, *flags, "--key", "region", "--sum", "cents", "--rows")
        assert outcome.code == 0, outcome
        assert "counts, keys, totals and rows agree over 2 rows" in outcome.out


def test_groups(cli, shop):
    shop.execute(
        "UPDATE t SET region = 'US' WHERE id = 1",
        "UPDATE t SET qty = qty + 1 WHERE id = 3",
        "UPDATE t SET qty = qty - 1 WHERE id = 4",
    )
    assert reconcile(cli, shop, shop, "--sum qty").json["passed"]
    outcome = reconcile(cli, shop, shop, "--sum qty --by region")
    assert ([found["current"] for found in outcome.json["anomalies"]], outcome.types) == ([2], ["group_mismatch"])
    assert "EU" not in outcome.out
    assert reconcile(cli, shop, shop, "--sum qty --by placed:month --show 1").json["groups"] == {
        "by": ["placed:month"],
        "compared": 3,
        "differing": 2,
        "sample": [
            {
                "group": {"placed:month": "2030-01"},
                "source": {"row_count": 3, "sums": {"qty": 180}},
                "target": {"row_count": 3, "sums": {"qty": 181}},
            }
        ],
    }


def test_non_null_and_one_sided_columns(cli, shop):
    shop.execute("UPDATE t SET region = NULL WHERE id = 1", "ALTER TABLE t ADD COLUMN extra INT")
    assert reconcile(cli, shop, shop, "--non-null region").types == ["non_null_mismatch"]
    assert reconcile(cli, shop, shop, "--key auto --rows").types == ["column_mismatch", "changed_rows"]
    result = reconcile(cli, shop, shop, "--key auto --rows --exclude extra --exclude region").json
    assert (result["passed"], result["key"], result["not_compared"]) == (True, ["id"], ["region", "extra"])


def test_allowed_differences(cli, lite):
    lite.execute("DELETE FROM t WHERE id = 1", "UPDATE t SET region = 'x' WHERE id = 2")
    for allowance, passed in (("2", True), ("1", False), ("20%", True), ("19.9%", False)):
        result = reconcile(cli, lite, lite, "--key id --rows --allow-differences", allowance).json
        assert (result["passed"], result["rows"]["status"], result["rows"]["missing"]) == (passed, "mismatch", 1)
    assert reconcile(cli, lite, lite, "--key id --rows --allow-differences 2 --sum qty").types == ["sum_mismatch"]


def test_evidence(cli, shop):
    saved("ledger.csv", "ID\n" + "".join(f"{n:03}\n" for n in range(2, 12)))
    saved("m.json", '{"row_count": 10, "sums": {"QTY": 550.00}}')
    result = reconcile(cli, shop, shop, "--key id --manifest m.json --expect-keys s --expect-rows 10 --min-rows 1").json
    assert (result["passed"], result["completeness"]) == (True, "complete")
    assert result["completeness_basis"] == ["expect_rows", "expect_keys", "manifest"]
    outcome = reconcile(cli, shop, shop, "--key id --expect-keys ledger.csv --manifest m.json --where id<>5")
    assert [(found["type"], found["baseline"], found["current"]) for found in outcome.json["anomalies"]] == [
        ("expected_rows_mismatch", 10, 9),
        ("expected_sum_mismatch", 550, 500),
        ("expected_keys_missing", 0, 2),
        ("expected_keys_extra", 0, 1),
    ]
    outcome = reconcile(cli, shop, shop, "--min-rows 11")
    assert (outcome.types, outcome.json["completeness"]) == (["expected_rows_mismatch"], "not_checked")


@pytest.mark.parametrize(
    "text",
    ["{}", '{"rows": 1}', '{"row_count": true}', '{"sums": {"qty": NaN}}', "[" * 9999, '{"sums": 3}', " " * 2**20],
)
def test_a_bad_manifest(cli, lite, text):
    assert "manifest" in refusal(reconcile(cli, lite, lite, "--manifest", saved("m.json", text)))


def test_diff_files_records_and_redaction(cli, lite):
    lite.execute("UPDATE t SET region = '=cmd|x', qty = -1 WHERE id = 2", "DELETE FROM t WHERE id = 3")
    for name in ("d.csv", "d.parquet", "d.jsonl"):
        reconcile(cli, lite, lite, "--key id --rows --show 9 --record log --source-version v7 --diff-file", name)
        found = duckdb.execute(
            f"SELECT kind, id::INT, changed_columns, target_qty::INT FROM '{name}' ORDER BY 2"
        ).fetchall()
        assert found == [("changed", 2, "qty,region", -1), ("missing", 3, None, None)]
        assert stat.S_IMODE(Path(name).stat().st_mode) == 0o600
    assert "'=cmd|x" in [row["target_region"] for row in csv.DictReader(Path("d.csv").read_text().splitlines())]
    records = [json.loads(line) for line in Path("log").read_text().splitlines()]
    assert [(record["rows"]["sample"], record["source"]["version"]) for record in records] == [([], "v7")] * 3
    outcome = reconcile(
        cli, lite, lite, "--key region --key id --rows --show 9 --by region --redact region --diff-file d.csv"
    )
    assert "cmd" not in outcome.out + Path("d.csv").read_text()
    assert outcome.json["rows"]["sample"][0]["key"]["region"] == "[redacted]"
    assert not Path("home").exists()


def test_a_dry_run_prints_selects_and_reads_nothing(cli, shop):
    flags = [
        "--connection",
        shop.url,
        "--source",
        "s",
        "--target",
        "t",
        "--key",
        "id",
        "--sum",
        "qty",
        "--rows",
        "--by",
        "region",
    ]
    for method in ("exact", "checksum"):
        outcome = cli(
            "reconcile",
            *flags,
            "--method",
            method,
            "--where",
            "region = :r",
            "--param",
            "r=secret",
            "--dry-run",
            "--record",
            "log",
            "--output",
            "json",
        )
        assert (outcome.code, "secret" in outcome.out, Path("log").exists()) == (0, False, False)
        statements = [statement["sql"] for statement in outcome.json["statements"]]
        assert all(sql.startswith("SELECT") for sql in statements)
        assert "region = :r" in statements[0]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--key", "idd"], "Did you mean 'id'"),
        (["--tolerance", "-1"], "--tolerance"),
        (["--tolerance", "nan"], "--tolerance"),
        (["--tolerance", "inf"], "--tolerance"),
        (["--sum", "placed"], "--sum needs numbers"),
        (["--keys", "id"], "No such option"),
        (["--param", "b=1"], "not used"),
        (["--where", "id = :b"], "--param b="),
        (["--where", "id = 1; DROP TABLE t"], "one boolean"),
        (["--where", "1 = 1) OR (1 = 1"], "one boolean"),
        (["--where", "id = 1 UNION SELECT 1"], "one boolean"),
        (["--where", "id + 1"], "one boolean"),
        (["--where", ""], "one boolean"),
        (["--where", "\"regoin\" = 'EU'"], "does not know"),
        (["--target", "S"], "same rows"),
        (["--target", "t; DROP TABLE s"], "No table"),
        (["--target", "a.b.c.d"], "not a table name"),
        (["--target", "nothing.csv"], "No file or table"),
        (["--diff-file", "d.csv"], "needs --rows"),
        (["--rows", "--show", "10001"], "limited to 10,000"),
        (["--rows", "--allow-differences", "0.5"], "count of rows"),
        (["--timeout", "soon"], "duration"),
        (["--source-timezone", "Mars/Base"], "not a time zone"),
        (["--record", "no/folder/log"], "Cannot write"),
        (["--source-connection", ""], "is empty"),
        (["--source-connection", "sqlite:///typo.db"], "does not exist"),
        (["--source-connection", "duckdb:///typo.db"], "does not exist"),
    ],
)
def test_bad_input(cli, lite, flags, said):
    assert said in refusal(reconcile(cli, lite, lite, "--key id", *flags))
    assert not Path("typo.db").exists()
    assert (
        cli(
            "reconcile", "--source", "s", "--target", "t", "--connection", lite.url, *flags, "--error-exit-code", "7"
        ).code
        == 7
    )


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM t",
        "SELECT 1; DELETE FROM t",
        "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone",
        "SELECT * INTO copied FROM t",
        "SELECT * FROM t FOR UPDATE",
        "SELECT nextval('x')",
        "SELECT * FROM t INTO OUTFILE 'x'",
        "COPY t TO 'x'",
    ],
)
def test_a_query_that_could_write_is_refused(cli, shop, query):
    outcome = cli("reconcile", "--connection", shop.url, "--source", "s", "--target-query", query, "--output", "json")
    assert "--target-query" in refusal(outcome)
    assert shop.execute("SELECT COUNT(*) FROM t") == [(10,)]


def test_names_full_of_quotes_and_markup(cli, db):
    table, key, value = "a\"b`c'd</i>[red]%s?;--", "k\"`' :x $1", "\x1b[31m<b>%(v)s|\\"
    for name, text in ((table, "a"), ("t", "b")):
        db.load(name, {key: "int", value: "text"}, [(1, text), (2, None)])
    flags = [
        "--connection",
        db.url,
        "--source",
        table,
        "--target",
        "t",
        "--key",
        key,
        "--non-null",
        value,
        "--by",
        value,
    ]
    for method in ("exact", "checksum"):
        outcome = cli("reconcile", *flags, "--rows", "--method", method, "--show", "3", "--diff-file", "d.csv")
        assert "1 unchanged, 1 changed" in outcome.out, outcome.err
        assert table in outcome.out
        assert "\x1b" not in outcome.out


def test_the_api_in_a_test_that_holds_the_database_open(new_db):
    db = new_db("duckdb")
    with db.connect() as open_for_writing:
        open_for_writing.execute("CREATE TABLE s AS SELECT 1 AS id, 2 AS v")
        saved("t.csv", "id,v\n1,2\n")
        assert tieout.reconcile(connection=db.url, source="s", target=Path("t.csv"), key="id", rows=True).passed
        saved("t.csv", "id,v\n1,3\n")
        result = tieout.reconcile(
            connection=db.url, source="s", target="t.csv", key=["id"], sum="v", where="id = :n", param={"n": 1}
        )
        assert (bool(result), result.anomalies[0].change_pct) == (False, 50.0)
        with pytest.raises(tieout.TieoutError, match="No table"):
            tieout.reconcile(connection=db.url, source="s", target="t.csv".replace(".csv", "x"))


def test_queries_on_both_sides_with_a_parameter_used_twice(cli, shop):
    query = "WITH some_rows AS (SELECT * FROM {} WHERE id > :n AND qty > :n)"
    query += " SELECT id, qty / 8.0 AS v, placed, 'x' AS c, NULL AS z FROM some_rows"
    shop.execute("DELETE FROM t WHERE id IN (1, 7, 8, 9)")
    for method in ("exact", "checksum"):
        sides = {f"{role}_query": query.format(role[0]) for role in ("source", "target")}
        result = tieout.reconcile(
            connection=shop.url, **sides, param="n=2", key="id", sum="v", rows=True, method=method
        )
        assert (result.rows.missing, result.rows.unchanged, result.source.sums) == (3, 5, {"v": 65})
