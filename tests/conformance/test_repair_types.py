"""The repair law for each engine's own types and between unlike ones, and the values that a target cannot hold."""

import pytest

from tests.repairing import SCRIPT, assert_mends, refused


def one_column(db, table, declared, values):
    """A table with a row for each value, which is in the engine's own SQL. ``values`` maps each id to its value."""
    inserts = (f"INSERT INTO {table} VALUES ({key}, {value})" for key, value in values.items())
    db.execute(f"CREATE TABLE {table} (id INTEGER, v {declared})", *inserts)


def wide(db, table, columns, plan):
    """``columns`` holds each column's type and two values. ``plan`` says which of the two each id has."""
    declared = ", ".join(f"c{at} {column[0]}" for at, column in enumerate(columns))
    rows = (", ".join([str(key), *(column[which] for column in columns)]) for key, which in plan.items())
    db.execute(
        f"CREATE TABLE {table} (id INTEGER, {declared})", *(f"INSERT INTO {table} VALUES ({row})" for row in rows)
    )


# Each value is inserted, deleted, written by an update and guarded by one.
SOURCE_PLAN, TARGET_PLAN = {1: 1, 2: 2, 3: 1, 4: 2}, {3: 2, 4: 1, 5: 1, 6: 2}
OWN_TYPES = {
    "duckdb": [
        ("FLOAT", "0.1", "3.4028235e38"),
        ("HUGEINT", "170141183460469231731687303715884105727", "-1"),
        ("UBIGINT", "18446744073709551615", "0"),
        ("DECIMAL(4, 4)", "0.5", "-0.0001"),
        ("DATE", "'infinity'", "'0044-03-15 (BC)'"),
        ("TIMESTAMPTZ", "'2030-01-31 06:00:00.25+02'", "'-infinity'"),
        ("TIMESTAMP_NS", "'2030-01-31 06:00:00.123456789'", "'1969-12-31 23:59:59'"),
        ("TIME", "'24:00:00'", "'00:00:00.000001'"),
        ("TIMETZ", "'01:00:00+05'", "'12:00:00+00'"),
        ("INTERVAL", "'1 month -2 days 0.000001 seconds'", "'30 days'"),
        ("UUID", "'00000000-0000-0000-0000-000000000001'", "'ffffffff-ffff-ffff-ffff-ffffffffffff'"),
        ("ENUM('a', 'it''s')", "'a'", "'it''s'"),
        ("VARCHAR COLLATE NOCASE", "'a'", "'A'"),
        ("BIT", "'0101'", "'1'"),
        ("JSON", """'{"b": 1.50,  "a": [1e400, "é\\n"]}'""", "'null'"),
        ("DECIMAL(38, 9)[]", "[12345678901234567890123456789.123456789, NULL]", "[]"),
        ("FLOAT[2]", "['0.1', 'nan']", "['1', '-inf']"),
        ("TIMESTAMPTZ[]", "['2030-01-31 06:00:00+02']", "[NULL]"),
        (
            'STRUCT(a BLOB, "b c" TIMESTAMP, d INTERVAL[])',
            "('\\xFF', '2030-01-31 06:00:00', ['1 day'])",
            "(NULL, NULL, [])",
        ),
        ("MAP(INTEGER, VARCHAR)", "MAP {2: 'it''s', 1: NULL}", "MAP {}"),
        ("UNION(n INTEGER, t VARCHAR)", "union_value(n := 1)", "union_value(t := '1')"),
        ("GEOMETRY", "'POINT(1 2)'", "'LINESTRING(0 0, 1 1)'"),
    ],
    "sqlite": [
        ("TIMESTAMP", "'2030-01-31T06:00:00.250Z'", "'soon'"),
        ("DATE", "'2030-01-31'", "20300131"),
        ("INTEGER", "1.5", "'n/a'"),
        ("NUMERIC", "19.99", "9e999"),
        ("BOOLEAN", "'true'", "0"),
        ("TEXT COLLATE RTRIM", "'a'", "'a '"),
        ("JSON", """'{"b": 1.50, "a": 2}'""", "'12'"),
        ("UUID", "x'00000000000000000000000000000001'", "'FFFFFFFF-FFFF-FFFF-FFFF-FFFFFFFFFFFF'"),
        ("", "1", "'one'"),
        ("", "x'01'", "x''"),
        ("TEXT", "x'00ff'", "'00ff'"),
        ("BLOB", "'00ff'", "x'00ff'"),
    ],
    "postgres": [
        ("real", "0.1", "'NaN'"),
        ("numeric", "'-Infinity'", "1e-40"),
        ("numeric(5, -2)", "1200", "0"),
        ("money", "-1.25", "0"),
        ("date", "'infinity'", "'0044-03-15 BC'"),
        ("timestamptz", "'2030-01-31 06:00:00.25+02'", "'0044-03-15 06:00:00+00 BC'"),
        ("time", "'24:00:00'", "'00:00:00.000001'"),
        ("timetz", "'01:00:00+05'", "'12:00:00+00'"),
        ("interval", "'1 month'", "'30 days -0.000001 seconds'"),
        ("uuid", "'00000000-0000-0000-0000-000000000001'", "'ffffffff-ffff-ffff-ffff-ffffffffffff'"),
        ("mood", "'a'", "'it''s'"),
        ("citext", "'a'", "'A'"),
        ("char(5)", "'a'", "''"),
        ("short", "'abc'", "'a'"),
        ("bit(4)", "B'0101'", "B'1111'"),
        ("varbit", "B'0101'", "B''"),
        ("inet", "'10.0.0.1'", "'10.0.0.0/8'"),
        ("xml", "'<a>1</a>'", "'<b/>'"),
        ("json", """'{"b": 1.50,  "a": [1e400, "é\\n"], "b": 2}'""", "'null'"),
        ("jsonb", """'{"b": 1.50, "a": "\\\\u0000"}'""", "'[]'"),
        ("hstore", """'a=>NULL, "b\\""=>c'""", "''"),
        ("text[]", """ARRAY['a"b', 'NULL', NULL, 'c\\']""", "'[0:1]={a,b}'"),
        ("numeric(5, 2)[]", "'{{1.5,2},{3,NaN}}'", "'{}'"),
        ("timestamptz[]", "'{2030-01-31 06:00:00+02}'", "'{infinity}'"),
        ("bytea[]", "ARRAY['\\x00ff'::bytea]", "'{NULL}'"),
        ("interval[]", "'{1 month -2 days}'", "'{1 second}'"),
        ("daterange", "'[2030-01-02,2030-02-01)'", "'empty'"),
        ("point", "'(0.1,0.30000000000000004)'", "'(1,2)'"),
    ],
    "mysql": [
        ("FLOAT", "0.1", "3.4028234e38"),
        ("DOUBLE(8, 2)", "1.14", "-5"),
        ("BIGINT UNSIGNED", "18446744073709551615", "0"),
        ("INT(5) ZEROFILL", "7", "0"),
        ("BIT(64)", "18446744073709551615", "1"),
        ("YEAR", "2155", "1901"),
        ("DATE", "'0000-00-00'", "'2030-00-01'"),
        ("TIMESTAMP(3) NULL", "'2030-01-31 06:00:00.25'", "'1970-01-01 00:00:01'"),
        ("TIME(6)", "'-838:59:58.000001'", "'00:00:00'"),
        ("ENUM('a', 'it''s', '1', 'b\\\\')", "'it''s'", "'b\\\\'"),
        ("SET('b', 'a')", "'a,b'", "''"),
        ("VARCHAR(5) CHARACTER SET latin1", "'é€'", "'É€'"),
        ("VARCHAR(5)", "'a'", "'a '"),
        ("CHAR(5)", "'a'", "''"),
        ("BINARY(2)", "X'0001'", "X'01'"),
        ("JSON", """'{"b": 1.50,  "a": ["é", 18446744073709551615]}'""", "'null'"),
        ("GEOMETRY", "ST_GeomFromText('POINT(1 2)', 4326)", "ST_GeomFromText('LINESTRING(0 0, 1 1)')"),
    ],
}
POSTGRES_TYPES = (
    *("CREATE EXTENSION citext", "CREATE EXTENSION hstore"),
    *("CREATE TYPE mood AS ENUM ('a', 'it''s')", "CREATE DOMAIN short AS varchar(3)"),
)


def test_each_type_of_an_engine_is_mended(db):
    if db.engine == "postgres":
        db.execute(*POSTGRES_TYPES)
    wide(db, "s", OWN_TYPES[db.engine], SOURCE_PLAN)
    wide(db, "t", OWN_TYPES[db.engine], TARGET_PLAN)
    assert_mends(db, db)


TEXT = "VARCHAR(200)"
# A column of a source in DuckDB, and the target's column that holds the same two values in another way.
AS_TEXT = [
    (("DECIMAL(9, 2)", "1.5", "-2"), (TEXT, "'1.500'", "'-2e0'")),
    (("BOOLEAN", "true", "false"), (TEXT, "'yes'", "'F'")),
    (("TIMESTAMPTZ", "'2030-01-31 06:00:00+00'", "'2030-02-01'"), (TEXT, "'2030-01-31T08:00+02'", "'unknown'")),
    (("INTERVAL", "'1 month -1.5 seconds'", "'2 days'"), (TEXT, "'P1MT-1.5S'", "'48:00'")),
    (("BLOB", "'\\xFF'", "''"), (TEXT, "'0xFF'", "''")),
    (("INTEGER[]", "[1, 2]", "[]"), (TEXT, "'[1, 2.0]'", "'[ ]'")),
    (("VARCHAR", "'007'", "'1e2'"), ("INTEGER", "7", "100")),
    (("TIMESTAMP", "'2030-01-31'", "'2030-02-01'"), ("DATE", "'2030-01-31'", "'2030-02-01'")),
    (("INTERVAL", "'90 minutes'", "'0 seconds'"), ("TIME", "'01:30:00'", "'00:00:00'")),
    (("DOUBLE", "0.1", "1e3"), ("DECIMAL(9, 2)", "0.1", "1000")),
    (("INTEGER", "1", "0"), ("BOOLEAN", "TRUE", "FALSE")),
]


def test_values_are_converted_to_the_targets_types(db, new_db):
    source = new_db("duckdb")
    wide(source, "s", [own for own, _ in AS_TEXT], SOURCE_PLAN)
    wide(db, "t", [other for _, other in AS_TEXT], TARGET_PLAN)
    assert_mends(source, db)


def test_keys_are_found_as_they_are_stored(db, new_db):
    source = new_db("duckdb")
    source.load("s", "id int, v text", [[7, "new"], [9, "new"]])
    db.load("t", "id text, v text", [["007", "old"], ["8.0", "old"]])
    assert_mends(source, db)
    assert sorted(db.execute("SELECT id FROM t")) == [("007",), ("9",)]


def test_naive_times_are_written_in_the_targets_zone(db, new_db):
    source = new_db("duckdb")
    source.load(
        "s", "id timestamp, v timestamp", [["2030-07-01 12:00:00", "2030-01-01 12:00:00.25"], ["2030-07-02", None]]
    )
    # The second value lies in the hour that Paris skips.
    db.load("t", "id timestamp, v timestamp", [["2030-07-01 18:00:00", "2030-03-31 02:30:00"], ["2031-01-01", None]])
    assert_mends(source, db, source_timezone="America/New_York", target_timezone="Europe/Paris")
    assert "2030-01-01 18:00:00.25" in SCRIPT.read_text()

    source.load("s", "id int, v timestamp", [[1, "2030-10-27 00:30:00"], [2, "2030-10-27 01:30:00"]])
    db.load("t", "id int, v timestamp")
    assert "the hour that repeats" in refused(source, db, target_timezone="Europe/Paris")


@pytest.mark.parametrize(
    ("engine", "source_type", "value", "target_type", "reason"),
    [
        ("duckdb", "DECIMAL(9, 3)", "7.125", "DECIMAL(9, 2)", "more decimal places"),
        ("duckdb", "DOUBLE", "7.123456789", "FLOAT", "more digits"),
        ("duckdb", "DOUBLE[]", "[7.125]", "INTEGER[]", "more decimal places"),
        ("duckdb", "STRUCT(a INT, b INT)", "(7, 125)", "STRUCT(a INT)", "another shape"),
        ("duckdb", "TIMESTAMP", "'2030-01-31 07:12:05'", "DATE", "not of that type"),
        ("duckdb", "VARCHAR", "'7 1/25'", "INTEGER", "not of that type"),
        ("duckdb", "INTEGER", "NULL", "INTEGER NOT NULL", "is NULL"),
        ("sqlite", "DECIMAL(38, 9)", "7125712571257125.7125", "DECIMAL(38, 9)", "more digits"),
        ("sqlite", "DOUBLE", "'nan'", "REAL", "NaN"),
        ("sqlite", "VARCHAR", "'007125'", "STRING", "turn into a number"),
        ("postgres", "VARCHAR", "'7125  '", "varchar(4)", "longer"),
        ("postgres", "VARCHAR", "'7125 '", "char(9)", "ends in a blank"),
        ("postgres", "VARCHAR", "'7125' || chr(0)", "text", "NUL"),
        ("postgres", "INTEGER", "71250", "smallint", "range"),
        ("postgres", "INTEGER", "7125", "numeric(5, -2)", "decimal places"),
        ("postgres", "INTEGER", "7125", "boolean", "range"),
        ("postgres", "DOUBLE[]", "[7.125]", "numeric(5, 2)[]", "decimal places"),
        ("postgres", "JSON", """'{"a": 7, "a": 125}'""", "jsonb", "repeats a name"),
        ("postgres", "INTERVAL", "'7.125 seconds'", "interval(1)", "finer"),
        ("postgres", "VARCHAR", "'2030-01-31 00:00:07.125'", "timestamp(0)", "finer"),
        ("mysql", "VARCHAR", "'A'", "ENUM('a')", "labels"),
        ("mysql", "VARCHAR", "'a,b'", "SET('b', 'a')", "their order"),
        ("mysql", "VARCHAR", "'😀'", "VARCHAR(9) CHARACTER SET utf8mb3", "character set"),
        ("mysql", "BLOB", "'7125'", "BINARY(5)", "fixed length"),
        ("mysql", "DOUBLE", "7.125", "DOUBLE(8, 2)", "decimal places"),
        ("mysql", "DOUBLE", "'inf'", "DOUBLE", "finite"),
        ("mysql", "INTEGER", "71", "YEAR", "range"),
        ("mysql", "TIMESTAMP", "'7125-01-01'", "TIMESTAMP NULL", "range"),
    ],
)
def test_a_value_that_the_target_would_cut_is_refused(new_db, engine, source_type, value, target_type, reason):
    source, target = new_db("duckdb"), new_db(engine)
    one_column(source, "s", source_type, {1: value})
    one_column(target, "t", target_type, {})
    message = refused(source, target)
    assert reason in message
    assert "column 'v'" in message
    assert "125" not in message


@pytest.mark.parametrize(
    ("source_type", "value", "target_type", "options"),
    [
        ("TIMESTAMP_NS", "'2030-01-31 06:00:00.999999999'", "TIMESTAMP_MS", {}),
        ("DOUBLE", "7.126", "DECIMAL(9, 2)", {"column_tolerance": "v=0.005"}),
        ("DOUBLE", "7.123456789", "FLOAT", {"column_tolerance": "v=0.01%"}),
    ],
)
def test_digits_that_the_comparison_forgives_are_dropped_and_counted(new_db, source_type, value, target_type, options):
    db = new_db("duckdb")
    one_column(db, "s", source_type, {1: value})
    one_column(db, "t", target_type, {})
    stricter = {"column_tolerance": "v=0.000000001"} if options else {"exact_precision": True}
    assert "cannot take a value" in refused(db, db, **stricter)
    assert_mends(db, db, **options)
    assert "Values cut or rounded to fit: 1." in SCRIPT.read_text()


@pytest.mark.parametrize("engine", ["clickhouse"])
def test_clickhouses_own_types_are_mended_and_what_it_would_change_is_refused(new_db, engine):
    db = new_db(engine)
    columns = [
        ("Float32", "0.1", "nan"),
        ("UInt64", "18446744073709551615", "0"),
        ("Date", "'1970-01-01'", "'2149-06-06'"),
        ("DateTime('Asia/Tokyo')", "'2030-01-31 06:00:00'", "'2001-01-01 00:00:00'"),
        ("DateTime64(9)", "'2030-01-31 06:00:00.123456789'", "'1969-12-31 23:59:59.5'"),
        ("UUID", "'00000000-0000-0000-0000-000000000001'", "'ffffffff-ffff-ffff-ffff-ffffffffffff'"),
        ("Enum8('a' = 1, 'it''s' = 2)", "'a'", "'it''s'"),
        ("FixedString(3)", "'a'", "'abc'"),
        ("LowCardinality(Nullable(String))", "'a'", "NULL"),
        ("Array(Nullable(Decimal(9, 2)))", "[1.5, NULL]", "[]"),
    ]
    declared = ", ".join(f"c{at} {column[0]}" for at, column in enumerate(columns))
    for table, plan in (("s", SOURCE_PLAN), ("t", TARGET_PLAN)):
        rows = (", ".join([str(key), *(column[which] for column in columns)]) for key, which in plan.items())
        db.execute(f"CREATE TABLE {table} (id Int32, {declared}) ENGINE = MergeTree ORDER BY id")
        db.execute(*(f"INSERT INTO {table} SELECT {row}" for row in rows))
    assert_mends(db, db)

    db.execute("CREATE OR REPLACE TABLE t (id Int32, c1 Int8) ENGINE = MergeTree ORDER BY id")
    assert "out of its range" in refused(db, db, column="c1")
    db.execute("CREATE OR REPLACE TABLE t (id Int32) ENGINE = ReplacingMergeTree ORDER BY id")
    assert "ReplacingMergeTree" in refused(db, db)
