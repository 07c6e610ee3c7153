"""``--schema-diff``: what is lost is a finding, what is equivalent is not listed, and what is unknown is a note."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.reconciling import reconcile, saved
from tests.repairing import compare

SAME, WIDER, NARROWER = "same", "wider", "narrower"


def diff(source, target, /, **options):
    return compare(source, target, **{"schema_diff": True, "rows": False, "key": ()} | options)


def listed(result):
    return {(found.column, found.aspect) for found in result.schema}


def raised(result):
    return {(found.column, found.metric) for found in result.anomalies}


def tables(source, target, source_columns, target_columns):
    source.execute(f"CREATE TABLE s ({source_columns})")
    target.execute(f"CREATE TABLE t ({target_columns})")


TYPES = {
    ("mysql", "postgres"): [
        ("INT", "integer", SAME),
        ("DATETIME(6)", "timestamp", SAME),
        ("TINYINT(1)", "boolean", SAME),
        ("DECIMAL(10, 2)", "numeric(10, 2)", SAME),
        ("DOUBLE", "double precision", SAME),
        ("FLOAT", "real", SAME),
        ("VARCHAR(20)", "varchar(20)", SAME),
        ("LONGTEXT", "text", SAME),
        ("LONGBLOB", "bytea", SAME),
        ("JSON", "jsonb", SAME),
        ("DATE", "date", SAME),
        ("CHAR(36)", "uuid", SAME),
        ("BINARY(16)", "uuid", SAME),
        ("ENUM('low', 'high')", "level", SAME),
        ("INT UNSIGNED", "bigint", WIDER),
        ("BIGINT UNSIGNED", "numeric(20)", WIDER),
        ("TEXT", "text", WIDER),
        ("ENUM('low', 'high')", "varchar(4)", WIDER),
        ("TIMESTAMP NULL", "timestamptz", WIDER),
        ("INT", "double precision", WIDER),
        ("INT UNSIGNED", "integer", NARROWER),
        ("BIGINT UNSIGNED", "bigint", NARROWER),
        ("TINYINT", "boolean", NARROWER),
        ("DECIMAL(10, 2)", "numeric(10, 1)", NARROWER),
        ("DECIMAL(10, 2)", "numeric(10, 3)", NARROWER),
        ("DOUBLE", "real", NARROWER),
        ("BIGINT", "double precision", NARROWER),
        ("VARCHAR(20)", "varchar(19)", NARROWER),
        ("VARCHAR(20)", "char(20)", NARROWER),
        ("VARCHAR(20)", "integer", NARROWER),
        ("DATETIME(6)", "timestamp(3)", NARROWER),
        ("DATETIME", "date", NARROWER),
        ("TIMESTAMP NULL", "timestamp", NARROWER),
        ("ENUM('low', 'high', 'secret-label')", "level", NARROWER),
    ],
    ("postgres", "mysql"): [
        ("boolean", "TINYINT(1)", SAME),
        ("timestamp", "DATETIME(6)", SAME),
        ("varchar(100)", "TEXT", WIDER),
        ("varchar(100)", "TINYTEXT", NARROWER),
        ("text", "TEXT", NARROWER),
        ("integer", "INT UNSIGNED", NARROWER),
        ("timestamp", "DATETIME", NARROWER),
        ("timestamptz", "TIMESTAMP(6) NULL", NARROWER),
        ("numeric", "DECIMAL(65, 30)", NARROWER),
        ("varchar(9)", "VARCHAR(9) CHARACTER SET latin1", NARROWER),
        ("varchar(9)", "VARCHAR(9) CHARACTER SET cp1251", NARROWER),
        ("double precision", "DOUBLE(8, 2)", NARROWER),
        ("bytea", "VARBINARY(9)", NARROWER),
    ],
    ("duckdb", "postgres"): [
        ("INTEGER[]", "integer[]", SAME),
        ("INTERVAL", "interval", SAME),
        ("STRUCT(a INT)", "jsonb", WIDER),
        ("INTEGER[]", "smallint[]", NARROWER),
        ("TIMESTAMP_NS", "timestamp", NARROWER),
        ("HUGEINT", "numeric(38)", NARROWER),
        ("VARCHAR", "short", NARROWER),
        ("INTERVAL", "interval(0)", NARROWER),
    ],
    ("postgres", "sqlite"): [
        ("bigint", "INTEGER", SAME),
        ("varchar(20)", "VARCHAR(20)", SAME),
        ("numeric(10, 2)", "DECIMAL(10, 2)", SAME),
        ("varchar(20)", "VARCHAR(5)", WIDER),
        ("numeric(20, 2)", "DECIMAL(20, 2)", NARROWER),
        ("bigint", "REAL", NARROWER),
    ],
    ("sqlite", "duckdb"): [
        ("INTEGER", "BIGINT", SAME),
        ("TIMESTAMP", "TIMESTAMP", SAME),
        ("DECIMAL(10, 2)", "DECIMAL(10, 2)", SAME),
        ("INTEGER", "INTEGER", NARROWER),
        ("REAL", "FLOAT", NARROWER),
    ],
}


@pytest.mark.parametrize("engines", TYPES, ids="-".join)
def test_types_across_engines(new_db, engines):
    source, target = map(new_db, engines)
    if target.engine == "postgres":
        target.execute("CREATE TYPE level AS ENUM ('low', 'high')", "CREATE DOMAIN short AS varchar(3)")
    cases = TYPES[engines]
    tables(source, target, *(", ".join(f"c{at} {case[side]}" for at, case in enumerate(cases)) for side in (0, 1)))
    result = diff(source, target)

    def verdict(name):
        return NARROWER if (name, "type") in raised(result) else WIDER if (name, "type") in listed(result) else SAME

    assert [(*case[:2], verdict(f"c{at}")) for at, case in enumerate(cases)] == cases
    assert "secret-label" not in json.dumps(result.to_dict(), default=str)


SHOP = (
    "id BIGINT NOT NULL PRIMARY KEY, email VARCHAR(50) NOT NULL UNIQUE, qty BIGINT DEFAULT 1,"
    " state VARCHAR(9) DEFAULT 'new', paid BOOLEAN DEFAULT FALSE, price DECIMAL(9, 2) DEFAULT -1.5"
)


def test_a_faithful_schema_has_no_differences_but_types(db, new_db):
    source = new_db("postgres")
    tables(source, db, SHOP, SHOP)
    source.execute("CREATE INDEX one ON s (qty, state)")
    db.execute("CREATE INDEX another ON t (qty, state)")
    result = diff(source, db)
    assert result.passed
    # DuckDB keeps no length for text.
    assert listed(result) == ({("email", "type"), ("state", "type")} if db.engine == "duckdb" else set())
    assert not result.notes


def test_lost_guarantees_are_findings_and_the_rest_is_listed(db):
    loose = "id BIGINT NOT NULL, mail VARCHAR(50), qty BIGINT NOT NULL DEFAULT 2 UNIQUE, state VARCHAR(9) DEFAULT 'new'"
    tables(db, db, SHOP, loose)
    db.execute("CREATE INDEX one ON s (state)")
    result = diff(db, db, map="email=mail", exclude="p*")
    lost = {("id", "key"), ("email", "key"), ("email", "nullable")}
    assert raised(result) == lost
    assert {found.type for found in result.anomalies} == {"schema_mismatch"}
    assert listed(result) == lost | {("qty", "nullable"), ("qty", "default"), ("qty", "key"), ("state", "index")}


def test_a_key_is_kept_by_any_key_on_the_same_columns_or_fewer(db):
    columns = "a BIGINT NOT NULL, b BIGINT NOT NULL, c BIGINT NOT NULL, d BIGINT"
    tables(
        db,
        db,
        f"{columns}, PRIMARY KEY (a, b), UNIQUE (c, d), UNIQUE (d)",
        f"{columns}, UNIQUE (b, a), UNIQUE (c), UNIQUE (a, d)",
    )
    assert raised(diff(db, db)) == {("d", "key")}
    assert diff(db, db, exclude="d").passed


@pytest.mark.parametrize("engine", ["postgres", "sqlite"])
def test_a_partial_unique_index_is_a_guarantee_but_keeps_no_whole_one(new_db, engine):
    db = new_db(engine)
    tables(db, db, "a BIGINT UNIQUE, b BIGINT, c TEXT", "a BIGINT, b BIGINT, c TEXT")
    db.execute("CREATE UNIQUE INDEX one ON s (b) WHERE c = 'secret'", "CREATE UNIQUE INDEX two ON t (a) WHERE b > 0")
    db.execute("CREATE UNIQUE INDEX three ON s (lower(c))", "CREATE UNIQUE INDEX four ON t (upper(c))")
    result = diff(db, db)
    assert raised(result) == {("a", "key"), ("b", "key")}
    assert "expressions or conditions of unique indexes" in result.notes[0]
    assert "secret" not in str(result.to_dict())


@pytest.mark.parametrize(
    ("engine", "declared", "advance"),
    [
        ("postgres", "serial", "SELECT setval('t_id_seq', 731)"),
        ("postgres", "int GENERATED BY DEFAULT AS IDENTITY", "ALTER TABLE t ALTER id RESTART 732"),
        ("duckdb", "INT DEFAULT nextval('numbers')", "SELECT max(nextval('numbers')) FROM range(731)"),
    ],
)
def test_a_sequence_behind_its_column_is_found_and_no_number_is_printed(cli, new_db, engine, declared, advance):
    db = new_db(engine)
    db.execute("CREATE SEQUENCE numbers")
    tables(db, db, "id INT", f"id {declared}")
    db.execute("INSERT INTO s VALUES (731)", "INSERT INTO t VALUES (731)")
    outcome = reconcile(cli, db, db, "--schema-diff --where id<0")
    assert [(found["type"], found["metric"]) for found in outcome.json["anomalies"]] == [
        ("schema_mismatch", "sequence")
    ]
    assert "731" not in json.dumps([outcome.json["schema"], outcome.json["anomalies"], outcome.json["notes"]])
    db.execute(advance)
    assert diff(db, db).passed
    db.execute("UPDATE s SET id = 732", "UPDATE t SET id = 732")
    assert raised(diff(db, db)) == {("id", "sequence")}


def test_mysql_numbers_rows_by_itself_and_mariadb_by_a_sequence_too(new_db):
    db = new_db("mysql")
    tables(db, db, "id INT AUTO_INCREMENT PRIMARY KEY", "id INT AUTO_INCREMENT PRIMARY KEY")
    db.execute("INSERT INTO s VALUES (731)", "INSERT INTO t VALUES (731)")
    assert diff(db, db).schema == []
    db.execute("ALTER TABLE t MODIFY id INT")
    assert (listed(diff(db, db)), raised(diff(db, db))) == ({("id", "sequence")}, set())
    if "MariaDB" in db.execute("SELECT version()")[0][0]:
        db.execute("CREATE SEQUENCE numbers", "ALTER TABLE t MODIFY id INT DEFAULT nextval(numbers)")
        assert raised(diff(db, db)) == {("id", "sequence")}
        db.execute("SELECT nextval(numbers)")
        assert "cannot tell whether the target's sequence" in diff(db, db).notes[0]


def test_a_transform_and_a_stated_zone_make_a_narrower_type_intended(new_db):
    db = new_db("duckdb")
    tables(db, db, "flag VARCHAR NOT NULL, seen TIMESTAMPTZ", "flag BOOLEAN, seen TIMESTAMP")
    assert raised(diff(db, db)) == {("flag", "type"), ("flag", "nullable"), ("seen", "type")}
    result = diff(db, db, transform={"flag": "flag = 'Y'"}, target_timezone="UTC")
    assert raised(result) == {("flag", "nullable")}
    assert ("flag", "type", "VARCHAR", "BOOLEAN") in [tuple(vars(found).values()) for found in result.schema]


def test_a_column_that_the_target_lacks_is_one_finding_with_or_without_rows(new_db):
    db = new_db("duckdb")
    tables(db, db, "id INT, lost INT", "id INT, added INT")
    assert [(found.type, found.column) for found in diff(db, db).anomalies] == [("column_mismatch", "lost")]
    assert listed(diff(db, db)) == {("lost", "column"), ("added", "column")}
    assert [found.column for found in diff(db, db, rows=True).anomalies] == ["lost", "added"]


def test_sides_with_no_catalog_say_what_was_compared(new_db):
    db = new_db("postgres")
    db.execute("CREATE TABLE t (id integer, name varchar(5))", "CREATE VIEW s AS SELECT id::bigint, name FROM t")
    pq.write_table(pa.schema({"id": pa.int64(), "name": pa.string()}).empty_table(), "s.parquet")
    for source, options, lost, note in (
        ("s.parquet", {}, {("id", "type")}, "has no catalog"),
        (db, {}, {("id", "type")}, "is a view"),
        (saved("s.csv", "id,name\n"), {}, set(), "is a text file"),
        (db, {"source": None, "source_query": "SELECT *, 1 AS more FROM s"}, {("more", "column")}, "is a query"),
    ):
        result = diff(source, db, **options)
        assert raised(result) == lost
        assert any(note in sentence for sentence in result.notes)


def test_types_that_cannot_be_judged_are_named(new_db):
    db = new_db("duckdb")
    tables(db, db, "a STRUCT(x BIGINT), b STRUCT(x INT)", "a STRUCT(x INT), b STRUCT(x INT)")
    result = diff(db, db)
    assert listed(result) == {("a", "type")}
    assert result.notes == ["--schema-diff cannot tell whether the target's type holds the source's in: 'a'."]


@pytest.mark.parametrize("engine", ["clickhouse", "spark", "snowflake", "bigquery"])
def test_a_warehouse_is_compared_as_far_as_it_declares(new_db, engine):
    source, target = new_db("duckdb"), new_db(engine)
    source.load("s", "id int, name text, price decimal, total wide, must int not null")
    target.load("t", "id int, name text, price decimal, total int, must int")
    result = diff(source, target)
    assert raised(result) == {("total", "type"), ("must", "nullable")}
    assert "did not compare these" in result.notes[0]


RENAMED = "id int, {} text, {} decimal, {} int, {} int, {} int"


def rows(*, shuffled):
    return [[key, f"name {key}", f"{key}.50", 7, None, (key + shuffled) % 4] for key in range(4)]


def renames(result):
    return {found.hint.partition("--map ")[2] for found in result.anomalies if "same values" in found.hint}


@pytest.mark.parametrize("options", [{"rows": True, "schema_diff": False}, {}], ids=["rows", "schema"])
def test_a_renamed_column_gets_a_hint(db, new_db, options):
    """A constant, a column of NULLs and the same values in other rows get none."""
    source = new_db("duckdb")
    source.load("s", RENAMED.format(*"abcde"), rows(shuffled=False))
    db.load("t", RENAMED.format(*"vwxyz"), rows(shuffled=True))
    assert renames(diff(source, db, key="id", **options)) == {"a=v.", "b=w."}
    file = saved(
        "s.csv", "id,a,b\n" + "".join(f"{key},{name},{price}\n" for key, name, price, *_ in rows(shuffled=False))
    )
    assert renames(diff(file, db, key="id", **options)) == {"a=v.", "b=w."}


@pytest.mark.parametrize("engine", ["clickhouse", "spark", "snowflake", "bigquery"])
def test_a_renamed_column_is_found_in_a_warehouse(new_db, engine):
    source, target = new_db("duckdb"), new_db(engine)
    source.load("s", RENAMED.format(*"abcde"), rows(shuffled=False))
    target.load("t", RENAMED.format(*"vwxyz"), rows(shuffled=True))
    assert renames(diff(source, target, key="id")) == {"a=v.", "b=w."}
