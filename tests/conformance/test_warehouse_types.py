"""Every type of ClickHouse, Spark and Trino: the smallest change is found, or the column is refused by name.

The samples of an engine are the columns of two tables. Row 1 is the same in both, row 2 holds the smallest change,
and row 3 is the same again, and NULL where the type allows it.
"""

import re
import zipfile
from dataclasses import dataclass

import duckdb
import pytest

from tests.gate import Gate
from tests.reconciling import differences, reconcile, refusal
from tests.warehouses import servers
from tieout.engines.registry import open_engine
from tieout.engines.run import Run
from tieout.engines.urls import parse_connection
from tieout.model.request import Request

pytestmark = pytest.mark.slow


@dataclass
class Sample:
    type: str
    value: str
    changed: str
    copy: str | None = None
    """``value`` in DuckDB's SQL, for a Parquet file. Without it, another engine's typed column is refused."""
    has_rule: bool = True


def integer(type, largest):
    copy = f"{largest}::DECIMAL(38, 0)" if largest < 10**38 else f"'{largest}'"
    return Sample(type, f"'{largest}'", f"'{largest - 1}'", copy)


def decimal(type, places):
    number = f"1.{'0' * (places - 1)}"
    copy = f"'{number}1'::DECIMAL(38, {places})" if places < 38 else f"'{number}1'"
    return Sample(type, f"'{number}1'", f"'{number}2'", copy)


UUID = "61f0c404-5cb3-11e7-907b-a6006ad3dba"
NOON, WIDE = "2030-01-01 12:00:00", f"1.{'0' * 35}"
POINT, NEXT_POINT = "(0.3, 1)", "(0.30000000000000004, 1)"
UNITS = ["Nanosecond", "Microsecond", "Millisecond", "Second", "Minute", "Hour", "Day", "Week", "Month", "Quarter"]
CLICKHOUSE = [
    *(integer(f"Int{bits}", 2 ** (bits - 1) - 1) for bits in (8, 16, 32, 64, 128, 256)),
    *(integer(f"UInt{bits}", 2**bits - 1) for bits in (8, 16, 32, 64, 128, 256)),
    *(decimal(f"Decimal{bits}({places})", places) for bits, places in ((32, 8), (64, 17), (128, 37), (256, 75))),
    decimal("Decimal(20, 19)", 19),
    Sample("Float32", "0.1", "0.10000001", "0.1::FLOAT"),
    Sample("Float64", "0.30000000000000004", "0.3", "'0.30000000000000004'::DOUBLE"),
    Sample("Float64", "-nan", "inf", "'nan'::DOUBLE"),
    Sample("BFloat16", "1", "1.0078125"),
    Sample("Bool", "true", "false", "true"),
    Sample("String", "'a'", "'a\\0'", "'a'"),
    Sample("FixedString(4)", "'ab'", "'ab\\0c'", "'ab'"),
    Sample("FixedString(4)", "'ab'", "'ab '", "'ab'"),
    Sample("LowCardinality(String)", "'a'", "'A'", "'a'"),
    Sample("Nullable(String)", "''", "NULL", "''"),
    *(Sample(f"Enum{bits}('planted' = 1, 'a)b' = 2)", "'planted'", "'a)b'", "'planted'") for bits in ("", 8, 16)),
    Sample("UUID", f"'{UUID}0'", f"'{UUID}1'", f"'{UUID}0'::UUID"),
    Sample("IPv4", "'10.0.0.1'", "'10.0.0.2'", "'10.0.0.1'"),
    Sample("IPv6", "'2001:db8::1'", "'2001:db8::2'", "'2001:db8::1'"),
    Sample("Date", "'2149-06-06'", "'2149-06-05'", "DATE '2149-06-06'"),
    Sample("Date32", "'1900-01-01'", "'1900-01-02'", "DATE '1900-01-01'"),
    Sample("DateTime32('UTC')", f"'{NOON}'", "'2030-01-01 12:00:01'", f"TIMESTAMP '{NOON}'"),
    # The clocks go back between these two, which both read 01:30 in New York.
    Sample("DateTime('America/New_York')", "1919914200", "1919917800", "TIMESTAMPTZ '2030-11-03 05:30:00+00'"),
    Sample("DateTime64(9, 'UTC')", f"'{NOON}.000000001'", f"'{NOON}.000000002'", f"TIMESTAMP_NS '{NOON}.000000001'"),
    Sample("Time", "'12:00:00'", "'12:00:01'", "TIME '12:00:00'"),
    Sample("Time64(6)", "'12:00:00.00001'", "'12:00:00.000011'", "TIME '12:00:00.00001'"),
    *(Sample(f"Interval{unit}", "1", "2") for unit in (*UNITS, "Year")),
    Sample("SimpleAggregateFunction(sum, Int64)", "1", "2", "1"),
    Sample("SimpleAggregateFunction(groupArrayArray(5), Array(Int64))", "[1]", "[2]", "[1]"),
    Sample("AggregateFunction(sum, UInt8)", *(f"initializeAggregation('sumState', {n})" for n in (1, 2)), None, False),
    Sample("Array(Nullable(Int64))", "[9007199254740993, NULL]", "[9007199254740993]", "[9007199254740993, NULL]"),
    Sample("Array(Float64)", "[0.30000000000000004]", "[0.3]", "['0.30000000000000004'::DOUBLE]"),
    Sample("Array(Nullable(Float64))", "[nan, -inf]", "[NULL, -inf]", "['nan'::DOUBLE, '-inf'::DOUBLE]"),
    Sample("Array(Float32)", "[0.5]", "[0.50000006]", "[0.5::FLOAT]"),
    Sample("Array(Decimal(38, 36))", f"['{WIDE}1']", f"['{WIDE}2']", f"""'[{WIDE}1]'"""),
    Sample("Array(String)", """['a","b', '/é']""", "['a', 'b', '/é']", """['a","b', '/é']"""),
    Sample("Array(FixedString(4))", "['ab']", "['ab\\0c']", "['ab']"),
    Sample("Array(Nullable(Enum8('planted' = 1, 'b' = 2)))", "['planted', NULL]", "['b', NULL]", "['planted', NULL]"),
    Sample("Array(Array(Bool))", "[[true], []]", "[[], [true]]", "[[true], []]"),
    Sample("Array(Date)", "['2030-01-01']", "['2030-01-02']", "[DATE '2030-01-01']"),
    Sample("Array(DateTime('America/New_York'))", "[1919914200]", "[1919917800]", "[TIMESTAMP '2030-11-03 05:30:00']"),
    Sample("Tuple(a Int8, b DateTime('America/New_York'))", "(1, 1919914200)", "(1, 1919917800)"),
    Sample("Array(DateTime64(9, 'UTC'))", f"['{NOON}.1']", f"['{NOON}.100000001']", f"[TIMESTAMPTZ '{NOON}.1+00']"),
    Sample("Array(Time64(9))", "['12:00:00.000000001']", "['12:00:00.000000002']"),
    Sample("Array(Dynamic)", "[CAST(toDate(0) AS Dynamic)]", "[CAST(toDate32(0) AS Dynamic)]"),
    Sample("Tuple(Int8, Int8)", "(1, 2)", "(2, 1)", "[1, 2]"),
    Sample("Tuple(a Nullable(Int8), `b, c'` String)", "(NULL, '')", "(0, '')", """{a: NULL::INT, "b, c'": ''}"""),
    Sample("Nested(a Int8, b Array(String))", "[(1, ['x'])]", "[(1, ['y'])]", "[{a: 1, b: ['x']}]"),
    Sample("Map(String, Nullable(Int8))", "map('b', 1, 'a', NULL)", "map('b', 1)", "MAP {'a': NULL, 'b': 1}"),
    Sample("Map(UInt64, Int8)", "map(1, 2)", "map(1, 1, 1, 2)", "MAP {1: 2}"),
    Sample("Map(Float64, Int8)", "map(0.3, 1)", "map(0.30000000000000004, 1)"),
    Sample("Map(Array(String), Int8)", "map(['a,b'], 1)", "map(['a', 'b'], 1)"),
    Sample("JSON", """'{"a": {"b": 0.3}}'""", """'{"a": {"b": 0.30000000000000004}}'""", "{a: {b: 0.3}}"),
    Sample("JSON(a Decimal(38, 36))", *(f"""'{{"a": "{WIDE}{n}"}}'""" for n in (1, 2)), f"""'{{"a": {WIDE}1}}'"""),
    Sample("JSON(a DateTime('America/New_York'))", """'{"a": 1919914200}'""", """'{"a": 1919917800}'"""),
    Sample("Variant(Date, Array(String), UInt64)", "toUInt64(1)", "toUInt64(2)"),
    Sample("Variant(Array(Enum8('planted' = 1)), Float64)", "nan", "inf"),
    Sample("Dynamic", "toDateTime(1919914200, 'America/New_York')", "toDateTime(1919917800, 'America/New_York')"),
    Sample("QBit(Float64, 1)", "[0.3]", "[0.30000000000000004]"),
    Sample("Point", POINT, NEXT_POINT),
    *(Sample(type, f"[{POINT}]", f"[{NEXT_POINT}]") for type in ("Ring", "LineString", "MultiPoint")),
    *(Sample(type, f"[[{POINT}]]", f"[[{NEXT_POINT}]]") for type in ("Polygon", "MultiLineString")),
    Sample("MultiPolygon", f"[[[{POINT}]]]", f"[[[{NEXT_POINT}]]]"),
    Sample("Geometry", f"CAST([{POINT}] AS Ring)", f"CAST([{NEXT_POINT}] AS Ring)"),
    Sample("Array(Nothing)", "[]", "[]", "[]::INT[]"),
]

WKB, NEXT_WKB = (f"X'01010000000{last}0000000000F03F0000000000000040'" for last in (0, 1))
LONG_STRUCT = f"STRUCT<{', '.join(f'f{at}: INT' for at in range(30))}, last: BINARY>"
# By the class that Spark has for the type.
SPARK = {
    "ByteType": [integer("TINYINT", 2**7 - 1)],
    "ShortType": [integer("SMALLINT", 2**15 - 1)],
    "IntegerType": [integer("INT", 2**31 - 1)],
    "LongType": [integer("BIGINT", 2**63 - 1)],
    "DecimalType": [decimal("DECIMAL(38, 37)", 37)],
    "FloatType": [Sample("FLOAT", "0.1", "0.10000001", "0.1::FLOAT")],
    "DoubleType": [Sample("DOUBLE", "2e23", "2.0000000000000002e23", "2e23::DOUBLE")],
    "BooleanType": [Sample("BOOLEAN", "true", "false", "true")],
    "StringType": [
        Sample("STRING", "'a'", "'a '", "'a'"),
        Sample("STRING COLLATE UNICODE_CI_AI", "'e'", "'É'", "'e'"),
        Sample("STRING COLLATE UTF8_BINARY_RTRIM", "'a'", "'a '", "'a'"),
    ],
    "CharType": [Sample("CHAR(4)", "'ab'", "' ab'", "'ab'")],
    "VarcharType": [Sample("VARCHAR(4)", "'ab'", "'ab '", "'ab'")],
    "BinaryType": [Sample("BINARY", "X'FE'", "X'FF'", "unhex('FE')")],
    "NullType": [Sample("VOID", "NULL", "NULL", "NULL::VARCHAR")],
    "DateType": [Sample("DATE", "'1582-10-10'", "'1582-10-11'", "DATE '1582-10-10'")],
    "TimeType": [Sample("TIME(6)", "'12:00:00.00001'", "'12:00:00.000011'", "TIME '12:00:00.00001'")],
    "TimestampType": [Sample("TIMESTAMP", f"'{NOON}Z'", f"'{NOON}.000001Z'", f"TIMESTAMPTZ '{NOON}+00'")],
    "TimestampNTZType": [Sample("TIMESTAMP_NTZ", f"'{NOON}'", f"'{NOON}.000001'", f"TIMESTAMP '{NOON}'")],
    **{
        f"Timestamp{zone}NanosType": [
            Sample(f"TIMESTAMP_{zone}(9)", f"'{NOON}'", f"'{NOON}.000000001'", f"TIMESTAMP_NS '{NOON}'")
        ]
        for zone in ("LTZ", "NTZ")
    },
    "DayTimeIntervalType": [
        Sample("INTERVAL DAY TO SECOND", "'1 00:00:00'", "'1 00:00:00.000001'", "INTERVAL 1 DAY"),
        Sample("INTERVAL HOUR", "'24'", "'25'", "INTERVAL 1 DAY"),
    ],
    "YearMonthIntervalType": [Sample("INTERVAL YEAR TO MONTH", "'1-2'", "'1-3'", "INTERVAL 14 MONTH")],
    "CalendarIntervalType": [Sample("INTERVAL", *(f"make_interval(0, 1, 0, 1, 0, 0, {n})" for n in (0, "0.000001")))],
    "GeometryType": [Sample("GEOMETRY(ANY)", f"st_geomfromwkb({WKB})", f"st_geomfromwkb({WKB}, 4326)")],
    "GeographyType": [Sample("GEOGRAPHY(4326)", f"st_geogfromwkb({WKB})", f"st_geogfromwkb({NEXT_WKB})")],
    "VariantType": [
        Sample("VARIANT", f"parse_json('[{WIDE}1]')", f"parse_json('[{WIDE}2]')", f"'[{WIDE}1]'"),
        Sample("VARIANT", "parse_json('{\"a\": null}')", "parse_json('{}')", "{a: NULL::INT}"),
    ],
    "ArrayType": [
        Sample("ARRAY<BIGINT>", "array(9007199254740993, NULL)", "array(9007199254740993)", "[9007199254740993, NULL]"),
        Sample("ARRAY<DOUBLE>", "array(2e23)", "array(2.0000000000000002e23)", "[2e23::DOUBLE]"),
        Sample("ARRAY<FLOAT>", "array('NaN', '-inf')", "array(NULL, '-inf')", "['nan'::FLOAT, '-inf'::FLOAT]"),
        Sample("ARRAY<DECIMAL(38, 36)>", f"array({WIDE}1)", f"array({WIDE}2)", f"'[{WIDE}1]'"),
        Sample("ARRAY<STRING>", """array('[a","b]', NULL)""", "array('[a', 'b]', NULL)", """['[a","b]', NULL]"""),
        Sample("ARRAY<STRING>", "array('\\uFFFD')", "array(X'FF')", "[chr(65533)]"),
        Sample("ARRAY<STRING COLLATE UTF8_LCASE>", "array('a')", "array('A')", "['a']"),
        Sample("ARRAY<ARRAY<BOOLEAN>>", "array(array(true), NULL)", "array(array(true), array())", "[[true], NULL]"),
        Sample("ARRAY<DATE>", "array('2030-01-01')", "array('2030-01-02')", "[DATE '2030-01-01']"),
        Sample("ARRAY<TIMESTAMP>", f"array('{NOON}')", f"array('{NOON}.000001')", f"[TIMESTAMPTZ '{NOON}+00']"),
        Sample("ARRAY<BINARY>", "array(X'FE')", "array(X'FF')", "[unhex('FE')]"),
        Sample("ARRAY<INTERVAL SECOND>", "array('1')", "array('1.000001')"),
        Sample("ARRAY<VARIANT>", "array(parse_json('1'))", "array(parse_json('\"1\"'))", "[1]"),
    ],
    "MapType": [
        Sample("MAP<STRING, INT>", "map('b', 1, 'a', NULL)", "map('b', 1)", "MAP {'a': NULL, 'b': 1}"),
        Sample("MAP<INT, INT>", "map(1, 2)", "map(2, 1)", "MAP {1: 2}"),
        Sample("MAP<DATE, INT>", *(f"map(DATE '2030-01-0{day}', 1)" for day in (1, 2)), "MAP {DATE '2030-01-01': 1}"),
        Sample("MAP<BINARY, INT>", "map(X'FE', 1)", "map(X'FF', 1)"),
        Sample("MAP<ARRAY<STRING>, INT>", "map(array('a,b'), 1)", "map(array('a', 'b'), 1)"),
    ],
    "StructType": [
        Sample("STRUCT<a: INT, `b, c'`: STRING>", "(NULL, '')", "(0, '')", """{a: NULL::INT, "b, c'": ''}"""),
        Sample("STRUCT<a: INT>", "struct(NULL)", "NULL", "{a: NULL::INT}"),
        Sample("STRUCT<a: INT, a: INT>", "(1, 2)", "(0, 2)", has_rule=False),
        Sample(LONG_STRUCT, f"({'0, ' * 30}X'FE')", f"({'0, ' * 30}X'FF')"),
    ],
}
# No column can be of these classes.
SPARK_BASE_CLASSES = {
    *("AbstractDataType", "AnsiIntervalType", "AnyDataType", "AnyTimeType", "AnyTimestampNanoType"),
    *("AnyTimestampType", "AtomicType", "DataType", "DatetimeType", "FractionalType", "IndeterminateStringType"),
    *("IntegralType", "NumericType", "ObjectType", "SpatialType", "SQLUserDefinedType", "ExplicitUTF8BinaryStringType"),
}
# SQL cannot make a value of these. Like any type that tieout does not know, they are refused.
SPARK_USERS_CLASSES = {"UserDefinedType", "PythonUserDefinedType"}

PICOSECOND = f".{'0' * 11}1"
NEW_YORK = "with_timezone(TIMESTAMP '2030-11-03 0{}:30:00', 'UTC') AT TIME ZONE 'America/New_York'"
# Each of these cuts the first byte from a character, which leaves text that is not UTF-8.
# As a constant, the planner would mend it.
CUT, NEXT_CUT = (f"regexp_replace(IF(rand() < 1, '{letter}'), '\\xC3')" for letter in "éè")
TRINO = [
    integer("tinyint", 2**7 - 1),
    integer("smallint", 2**15 - 1),
    integer("integer", 2**31 - 1),
    integer("bigint", 2**63 - 1),
    decimal("decimal(38, 37)", 37),
    Sample("real", "'0.1'", "'0.10000001'", "0.1::FLOAT"),
    Sample("double", "2e23", "2.0000000000000002e23", "2e23::DOUBLE"),
    Sample("boolean", "true", "false", "true"),
    Sample("varchar(4)", "'ab'", "'ab '", "'ab'"),
    Sample("varchar", CUT, NEXT_CUT, "chr(65535) || 'A9'"),
    Sample("char(4)", "'ab'", "'ab' || chr(9)", "'ab'"),
    Sample("varbinary", "X'FE'", "X'FF'", "unhex('FE')"),
    Sample("uuid", f"'{UUID}0'", f"'{UUID}1'", f"'{UUID}0'::UUID"),
    Sample("ipaddress", "'2001:db8::1'", "'2001:db8::2'", "'2001:db8::1'"),
    Sample("json", "JSON '{\"a\": null}'", "JSON '{}'", "{a: NULL::INT}"),
    Sample("date", "'1582-10-10'", "'1582-10-11'", "DATE '1582-10-10'"),
    Sample("time(0)", "'12:00:00'", "'12:00:10'", "TIME '12:00:00'"),
    Sample("time(12)", "'12:00:00'", f"'12:00:00{PICOSECOND}'", "'12:00:00'"),
    Sample("time(12) with time zone", "'01:00:00+05:30'", f"'01:00:00{PICOSECOND}+05:30'", "'19:30:00'"),
    Sample("timestamp(12)", f"'{NOON}'", f"'{NOON}{PICOSECOND}'", f"TIMESTAMP_NS '{NOON}'"),
    Sample("timestamp(12) with time zone", f"'{NOON} UTC'", f"'{NOON}{PICOSECOND} UTC'", f"TIMESTAMP_NS '{NOON}'"),
    # The clocks go back between these two, which both read 01:30 in New York.
    Sample("timestamp(0) with time zone", *map(NEW_YORK.format, (5, 6)), "TIMESTAMPTZ '2030-11-03 05:30:00+00'"),
    Sample("interval day to second", "INTERVAL '-1' DAY", "INTERVAL '-86400.001' SECOND", "'-1 day'"),
    Sample("interval year to month", "INTERVAL '-14' MONTH", "INTERVAL '-15' MONTH", "'-14 months'"),
    Sample("array(bigint)", "ARRAY[9007199254740993, NULL]", "ARRAY[9007199254740993]", "[9007199254740993, NULL]"),
    Sample("array(real)", "ARRAY[nan(), 0.1e0]", "ARRAY[NULL, 0.1e0]", "['nan'::FLOAT, 0.1::FLOAT]"),
    Sample("array(char(8))", """ARRAY['a","😀']""", "ARRAY['a', '😀']", """['a","😀']"""),
    Sample("array(array(boolean))", "ARRAY[ARRAY[true], NULL]", "ARRAY[ARRAY[true], ARRAY[]]", "[[true], NULL]"),
    Sample("array(timestamp(9))", f"ARRAY['{NOON}']", f"ARRAY['{NOON}.000000001']", f"[TIMESTAMP '{NOON}']"),
    Sample("array(varbinary)", "ARRAY[X'FE']", "ARRAY[X'FF']", "[unhex('FE')]"),
    Sample(
        "map(integer, integer)", "MAP(ARRAY[2, 1], ARRAY[1, NULL])", "MAP(ARRAY[2], ARRAY[1])", "MAP {1: NULL, 2: 1}"
    ),
    Sample("map(varbinary, integer)", "MAP(ARRAY[X'FE'], ARRAY[1])", "MAP(ARRAY[X'FF'], ARRAY[1])"),
    Sample("""row(a integer, "b, c'" varchar)""", "(NULL, '')", "(0, '')", """{a: NULL::INT, "b, c'": ''}"""),
    Sample("row(integer, integer)", "(1, 2)", "(2, 1)", "[1, 2]"),
    Sample("row(a integer, b time(12))", "(1, '12:00:00')", f"(1, '12:00:00{PICOSECOND}')"),
    Sample("HyperLogLog", "empty_approx_set()", "(SELECT approx_set(1))", has_rule=False),
    Sample("array(tdigest)", "ARRAY[]", "ARRAY[NULL]", has_rule=False),
]
# Like any type that tieout does not know, these sketches are refused. The others exist only within a statement.
TRINO_UNSAMPLED = {"P4HyperLogLog", "SetDigest", "qdigest"} | {
    *("CodePoints", "JoniRegExp", "JsonPath", "JsonPath2016", "LikePattern", "Re2JRegExp"),
    *("color", "function", "json2016", "unknown"),
}
SAMPLES = {
    "clickhouse": CLICKHOUSE,
    "spark": [sample for samples in SPARK.values() for sample in samples],
    "trino": TRINO,
}


def test_each_type_of_clickhouse_has_a_sample(new_db):
    families = new_db("clickhouse").execute("SELECT name FROM system.data_type_families WHERE alias_to = ''")
    sampled = {word for sample in CLICKHOUSE for word in re.findall(r"\w+", sample.type)}
    assert {name for (name,) in families} - sampled == set()


def test_each_type_of_spark_has_a_sample(server_of):
    (jar,) = server_of(servers.Spark).home.glob("lib/*/site-packages/pyspark/jars/spark-sql-api_*.jar")
    with zipfile.ZipFile(jar) as archive:
        classes = set(re.findall(r"sql/types/(\w+Type)\.class", " ".join(archive.namelist())))
    assert classes - SPARK_BASE_CLASSES - SPARK_USERS_CLASSES == set(SPARK)


def test_each_type_of_trino_has_a_sample(new_db):
    known = {name for (name,) in new_db("trino").execute("SELECT type_name FROM system.jdbc.types")}
    sampled = {re.sub(r"\(.*\)", "", sample.type) for sample in TRINO}
    assert known - sampled - TRINO_UNSAMPLED == {"tdigest"}  # it is sampled inside an array


def column_names(engine, chosen=lambda sample: True):
    return [f"v{at}" for at, sample in enumerate(SAMPLES[engine]) if chosen(sample)]


def changes(sample):
    return sample.value != sample.changed


def make_table(db, name, second_row):
    """Views, since some types cannot be stored. Trino stores them all, and would plan a view anew for each query."""
    samples = SAMPLES[db.engine]
    third_row = None if db.engine == "clickhouse" else "NULL"
    selects = []
    for key, pick in enumerate((lambda one: one.value, second_row, lambda one: third_row or one.value), 1):
        values = (f"CAST({pick(sample)} AS {sample.type}) AS v{at}" for at, sample in enumerate(samples))
        selects.append(f"SELECT {key} AS id, {', '.join(values)}")
    kind = "TABLE" if db.engine == "trino" else "OR REPLACE VIEW"
    db.execute(f"CREATE {kind} {name} AS {' UNION ALL '.join(selects)}")


@pytest.fixture(params=list(SAMPLES))
def db(request, new_db):
    db = new_db(request.param)
    make_table(db, "s", lambda sample: sample.value)
    make_table(db, "t", lambda sample: sample.changed)
    return db


def changed_cells(cli, db, target, names, *flags):
    """How many rows differ in each of the named columns. Only row 2 may."""
    excluded = [word for name in column_names(db.engine) if name not in names for word in ("--exclude", name)]
    result = reconcile(cli, db, target, "--key id --rows --show 9", *excluded, *flags).json
    assert "error" not in result, result
    assert [row for row in result["rows"]["sample"] if row["key"]["id"] != 2] == []
    return {name: counts["changed"] for name, counts in result["rows"]["columns"].items()}


@pytest.mark.parametrize("method", ["exact", "checksum"])
def test_the_smallest_change_is_found_on_the_same_engine(db, cli, method):
    names = column_names(db.engine, lambda sample: sample.has_rule)
    changed = column_names(db.engine, lambda sample: sample.has_rule and changes(sample))
    assert changed_cells(cli, db, db, names, "--method", method) == dict.fromkeys(changed, 1)


def test_each_change_alone_moves_the_row_hash(db):
    """In the test above, a change in any one column would bring the whole row back."""
    with Run(Request()) as run:
        engine = open_engine(parse_connection(db.url), run)
        hashes = []
        for table in map(engine.resolve, "st"):
            columns = [column for column in table.columns[1:] if column.has_text]
            each = [f"MIN({engine.dialect.row_hash([(engine.dialect.value(one), one, one)], 7)})" for one in columns]
            hashes.append(engine.scan(engine.relation(table).where("id = 2"), each))
    moved = [column.name for column, before, after in zip(columns, *hashes, strict=True) if before != after]
    assert moved == column_names(db.engine, lambda sample: sample.has_rule and changes(sample))


def test_a_copy_in_parquet_matches_and_the_smallest_change_is_found(db, cli):
    samples = {f"v{at}": sample for at, sample in enumerate(SAMPLES[db.engine]) if sample.copy}
    present = "true" if db.engine == "clickhouse" else "id < 3"
    values = ", ".join(f"CASE WHEN {present} THEN {sample.copy} END AS {name}" for name, sample in samples.items())
    duckdb.connect().execute(f"COPY (SELECT id, {values} FROM range(1, 4) AS keys(id)) TO 'copy.parquet'")
    assert changed_cells(cli, db, "copy.parquet", samples) == {}
    changed = [name for name, sample in samples.items() if changes(sample)]
    assert changed_cells(cli, db, "copy.parquet", samples, "--source", "t") == dict.fromkeys(changed, 1)


def test_a_type_with_no_rule_is_refused_by_name(db, cli):
    duckdb.connect().execute("COPY (SELECT 1 AS id, 0.5::DOUBLE AS number) TO 'copy.parquet'")
    for name in column_names(db.engine, lambda sample: not sample.copy):
        flags = ["--key", "id", "--rows", "--column", name, "--map", f"{name}=number"]
        assert f"Column '{name}' has" in refusal(reconcile(cli, db, "copy.parquet", *flags))
    for name in column_names(db.engine, lambda sample: not sample.has_rule):
        assert f"Column '{name}' has" in refusal(reconcile(cli, db, db, f"--key id --rows --column {name}"))


def test_the_gate_reads_every_type_and_prints_no_label(db, cli, monkeypatch):
    gate = Gate(db, cli, monkeypatch)
    outcome = gate("investigate", "--table", "s")
    assert (outcome.json["errors"], outcome.json["tables_learned"]) == ([], ["s"])
    assert "planted" not in outcome.out + outcome.err
    assert gate.alarms("check", "--table", "s") == set()


def create(db, **selects):
    for name, select in selects.items():
        db.execute(f"CREATE TABLE {name} ENGINE = MergeTree ORDER BY () AS SELECT {select}")


def test_nested_times_of_clickhouse_compare_as_instants(new_db, cli):
    db = new_db("clickhouse")
    create(
        db,
        s=f"number AS id, [toDateTime('{NOON}', 'UTC')] AS v FROM numbers(2)",
        t="number AS id, [toDateTime64(['2030-01-01 21:00:00', '2030-01-01 12:00:00'][id + 1], 3, 'Asia/Tokyo')] AS v"
        " FROM numbers(2)",
    )
    assert differences(cli, db, db) == {1: "changed"}


def test_times_past_the_calendar_of_clickhouse_are_told_apart(new_db, cli):
    db, far = new_db("clickhouse"), "1 AS id, fromUnixTimestamp64Milli(toInt64({})) AS v"
    create(db, s=far.format(10**15), t=far.format(10**15 + 1000))
    assert differences(cli, db, db) == {1: "changed"}


def test_the_gate_counts_the_nulls_of_a_dynamic_column(new_db, cli, monkeypatch):
    db = new_db("clickhouse")
    gate = Gate(db, cli, monkeypatch)
    create(db, s="number AS id, CAST(number AS Dynamic) AS v FROM numbers(200)")
    assert gate.alarms("check") == set()
    db.execute("TRUNCATE s", "INSERT INTO s SELECT number, NULL FROM numbers(200)")
    assert ("null_rate_change", "v", "CRITICAL") in gate.alarms("verify", "--ignore", "volume")


def test_text_of_spark_that_is_not_utf8_is_refused(new_db, cli):
    db = new_db("spark")
    for name, byte in (("s", "FE"), ("t", "FF")):
        db.execute(f"CREATE TABLE {name} USING parquet AS SELECT 1 AS id, CAST(X'{byte}' AS STRING) AS v")
    assert "not valid in its encoding" in refusal(reconcile(cli, db, db, "--key id --rows"))
