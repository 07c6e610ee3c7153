"""The repair law, on seeded rows with every extreme of every type and with text that could break out of a literal."""

import math
import random
from itertools import product

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.conformance.test_laws import COLUMNS, nudged, ordinary
from tests.databases import DATABASES
from tests.repairing import SCRIPT, assert_mends, compare, refused, run_script

SEED = 20300201
ORDINARY = ["duckdb", "sqlite", "postgres", "mysql"]
HOSTILE = [
    *("'", "''", '"', "`", "\\", "\\'", "a\\", "\\n", "\\x41", "\\u0041", "'; DELETE FROM t; --"),
    *("\n", "\r", "a\r\nb", "\t", "\x1a", "\x7f", "\u2028", "\ufeff", "表\\", "ソ'", "😀"),
    *("--", "-- x\n", "/*", "*/", "/*! x */", "#", ";", ";\n", "$$", "$a$", "$1", "%", "%s", "%(a)s", "?", "{a}", "&a"),
    *(
        ":name",
        ":'name'",
        "\n\\q\n",
        "\\! true",
        "\n\\.\n",
        "\n.quit\n",
        "\nGO\n",
        "\n/\n",
        "\ndelimiter x\n",
        "\\G",
        "\\c",
    ),
]
TYPES = {"id": "int", "code": "text"} | {name: column[0] for name, column in COLUMNS.items()}
ARROW = {"id": pa.int64(), "code": pa.string()} | {name: column[1] for name, column in COLUMNS.items()}


def draw(source, target, count):
    """The two sides' rows. Each extreme is inserted, deleted, written by an update and guarded by one."""
    rng = random.Random(f"{SEED} {source} {target}")
    kinds = [DATABASES[engine] for engine in (source, target) if engine in DATABASES]
    texts = HOSTILE + (
        [] if {source, target} - {"duckdb", "sqlite", "mysql", "parquet", "clickhouse"} else ["a\0b", "\0"]
    )
    if target == "snowflake":
        # Its emulator takes these for variables even inside a string, so they cannot be loaded.
        texts = [text for text in texts if "$" not in text]
    extremes = {name: list(column[2]) for name, column in COLUMNS.items()}
    extremes["f"] += [math.nan, math.inf, -math.inf] if all(kind.holds_nan for kind in kinds) else []
    extremes["f"] += [19.99, 1e23, 0.30000000000000004]
    rng.shuffle(texts)
    # Each row takes several hostile texts, so that a few rows hold them all.
    mixed = ["".join(texts[start::count]) for start in range(count)]

    def row(key, at):
        cells = {name: values[at] if at < len(values) else ordinary(name, rng) for name, values in extremes.items()}
        nulls = dict.fromkeys(rng.sample(list(cells), 2)) if at >= len(extremes["s"]) else {}
        return {"id": key, "code": f"{key}{texts[key % len(texts)]}"} | cells | {"u": mixed[at % count]} | nulls

    def changed(old):
        names = [name for name in COLUMNS if name != "f" or old[name] is None or math.isfinite(old[name])]
        return old | {name: nudged(name, old[name]) for name in rng.sample(names, rng.randrange(1, len(names)))}

    missing, unexpected, written, guarded, same = (
        [row(group * count + at, at) for at in range(count)] for group in range(5)
    )
    source_rows = [*missing, *written, *map(changed, guarded), *same]
    return source_rows, [*unexpected, *map(changed, written), *guarded, *same]


def load(new_db, source, target, count=20):
    source_rows, target_rows = draw(source, target, count)
    target_db = new_db(target)
    target_db.load("t", TYPES, [row.values() for row in target_rows])
    if source == "parquet":
        pq.write_table(pa.Table.from_pylist(source_rows, pa.schema(ARROW)), "s.parquet")
        return "s.parquet", target_db
    source_db = target_db if source == target else new_db(source)
    source_db.load("s", TYPES, [row.values() for row in source_rows])
    return source_db, target_db


def every_pair():
    """Each target with itself and with the next source is a quick test. The rest of the square is slow."""
    quick = {
        *zip(ORDINARY, ORDINARY, strict=True),
        *zip(["mysql", "postgres", "sqlite", "parquet"], ORDINARY, strict=True),
    }
    pairs = product([*ORDINARY, "parquet"], ORDINARY)
    return [pytest.param(*pair, marks=() if pair in quick else pytest.mark.slow) for pair in pairs]


@pytest.mark.parametrize(("source", "target"), every_pair())
def test_after_the_script_the_same_reconcile_passes(new_db, source, target):
    result = assert_mends(*load(new_db, source, target))
    assert (result.repair.inserts, result.repair.updates, result.repair.deletes) == (20, 40, 20)


@pytest.mark.parametrize("target", ["sqlite", "postgres", "mysql"])
def test_the_engines_own_client_reads_the_script_alike(new_db, target):
    assert_mends(
        *load(new_db, "parquet", target), run=lambda db: db.run_in_client(SCRIPT), key="code", method="checksum"
    )


@pytest.mark.parametrize("target", [*ORDINARY, "clickhouse"])
def test_a_key_of_every_type_finds_its_row(new_db, target):
    def row(at, note):
        return [*(values[at % len(values)] for *_, values in COLUMNS.values()), note]

    types = {name: column[0] for name, column in COLUMNS.items()} | {"note": "text"}
    source, db = new_db("duckdb"), new_db(target)
    source.load("s", types, [row(at, "new") for at in range(16)])
    db.load("t", types, [row(at, "old") for at in range(8, 24)])
    assert_mends(source, db, key=list(COLUMNS))


@pytest.mark.slow
@pytest.mark.parametrize("target", ORDINARY)
def test_very_many_columns_and_very_many_line_ends(new_db, target):
    types = {"id": "int", "note": "TEXT"} | {f"c{at}": "int" for at in range(220)}
    source, db = new_db("duckdb"), new_db(target)
    source.load("s", types, [[key, "é\\n\n" * 3000 + "\n" * 3000, *range(220)] for key in (1, 2)])
    db.load("t", types, [[key, "\r\n'" * 3000, *range(1, 221)] for key in (2, 3)])
    assert_mends(source, db)


@pytest.mark.slow
def test_more_differences_than_are_read_by_key(new_db):
    db = new_db("postgres")
    db.execute(
        "CREATE TABLE s AS SELECT id, id * 2 AS v FROM generate_series(1, 12000) AS id",
        "CREATE TABLE t AS SELECT id, id AS v FROM generate_series(1001, 13000) AS id",
        "ALTER TABLE t ADD PRIMARY KEY (id)",
    )
    assert assert_mends(db, db).repair.updates == 11000


@pytest.mark.parametrize("target", ["clickhouse", "snowflake", "bigquery"])
def test_the_law_holds_in_warehouses(new_db, target):
    assert_mends(*load(new_db, "parquet", target, count=15))


@pytest.mark.parametrize("target", ["spark", "trino"])
def test_an_engine_whose_tables_may_take_no_update_is_refused(new_db, target):
    db = new_db(target)
    db.load("s", "id int", [[1]])
    db.load("t", "id int", [[2]])
    assert "takes UPDATE and DELETE" in refused(db, db)


@pytest.mark.parametrize("target", [*ORDINARY, "clickhouse", "snowflake", "bigquery"])
def test_a_row_that_has_moved_on_is_left_alone(new_db, target):
    """Each row moves on by the least step, in one column. That need not be a column which differed."""
    rng = random.Random(SEED)
    rows = [{"id": key, "code": "old"} | {name: ordinary(name, rng) for name in COLUMNS} for key in range(30)]
    doomed, stale, absent = rows[:10], rows[10:20], rows[20:]
    source, db = new_db("duckdb"), new_db(target)
    source.load("s", TYPES, [(row | {"code": "new"}).values() for row in stale + absent])
    db.load("t", TYPES, [row.values() for row in doomed + stale])
    assert compare(source, db, repair_sql=SCRIPT).repair.updates == 10

    moved = [row | {name: nudged(name, row[name])} for row, name in zip(rows, [*COLUMNS] * 3, strict=True)]
    db.load("t", TYPES, [row.values() for row in moved])
    source.load("s", TYPES, [row.values() for row in moved])
    run_script(db)
    assert compare(source, db).passed
