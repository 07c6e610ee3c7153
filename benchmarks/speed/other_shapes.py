"""Reconciling what else users bring: other keys, wide rows, no row alike, many tables, a workbook."""

import json

import psycopg

from benchmarks.speed import data
from benchmarks.speed.contenders import by_hand, floor, forced_methods, library, ours
from benchmarks.speed.data import SCATTERED
from benchmarks.speed.timing import Contender, tieout

WIDE_ROWS = WORKBOOK_ROWS = 200_000
TABLES, ROWS_EACH = 500, 200
ONE_TABLE_IN = 100
"""Of this many tables in the suite, one has a changed row."""


def _race(title, sides, count, expected=SCATTERED, key=("id",), by_hand_in=None):
    others = [floor(sides, count), *forced_methods(sides, expected, key)]
    if by_hand_in:
        others.append(by_hand(sides, expected, key, f"join_in_{by_hand_in}"))
    return title, ours(sides, expected, key), others


def csv_to_postgres(places):
    count = places.small
    sides = [places.file(data.rows, count, "csv", shuffled=True), places.in_postgres(data.scattered, count)]
    yield _race("A CSV file against PostgreSQL, 2M", sides, count, by_hand_in="postgres")


def uuid_key(places):
    sides = places.files(data.scattered, places.large, shape=data.with_uuid)
    yield _race("A UUID key, Parquet, 10M", sides, places.large, by_hand_in="duckdb")
    sides = places.tables(data.scattered, places.small, data.with_uuid)
    yield _race("A UUID key, PostgreSQL, 2M", sides, places.small)


def composite_key(places):
    key = ("status", "id")
    sides = places.files(data.scattered, places.large)
    yield _race("A key of text and a number, Parquet, 10M", sides, places.large, key=key, by_hand_in="duckdb")
    sides = places.tables(data.scattered, places.small)
    yield _race("A key of text and a number, PostgreSQL, 2M", sides, places.small, key=key)


def wide(places):
    count = places.scaled(WIDE_ROWS)
    sides = places.files(data.scattered, count, shape=data.widened)
    yield _race(f"{data.WIDE_COLUMNS} columns, Parquet, 200,000 rows", sides, count, by_hand_in="duckdb")


def all_differ(places):
    sides = places.files(data.all_changed, places.large)
    yield _race("Every row differs, Parquet, 10M", sides, places.large, (places.large, 0, 0), by_hand_in="duckdb")
    sides = places.tables(data.all_changed, places.small)
    yield _race("Every row differs, PostgreSQL, 2M", sides, places.small, (places.small, 0, 0))


def workbook(places):
    count = places.scaled(WORKBOOK_ROWS)
    book = data.write_workbook(data.rows(count), places.folder / f"rows-{count}.xlsx")
    sides = [book, places.file(data.scattered, count, "parquet", shuffled=True)]
    readers = [
        library(f"join_in_{name}", sides, SCATTERED, environment="sheets", label=f"by hand with {name}")
        for name in ("pandas", "polars")
    ]
    yield "A workbook against Parquet, 200,000 rows", ours(sides, SCATTERED), [floor(sides, count), *readers]


def suite(places):
    names = [f"t{number}" for number in range(places.scaled(TABLES))]
    tables = dict.fromkeys(names, (data.rows, ROWS_EACH))
    source, target = (places.database(f"suite_{role}", **tables) for role in ("source", "target"))
    changed = names[::ONE_TABLE_IN]
    with psycopg.connect(target) as db:
        for name in changed:
            db.execute(f"UPDATE {name} SET amount = amount + 1 WHERE id = 2")
    pairs = {"source": "public.*", "target": "public.*", "source_connection": "s", "target_connection": "t"}
    config = places.folder / "suite.yml"
    config.write_text(json.dumps({"connections": {"s": source, "t": target}, "reconcile": [pairs | {"rows": True}]}))

    def is_right(printed):
        counts = [pair["rows"]["changed"] for pair in json.loads(printed)["results"]]
        return (len(counts), sum(counts)) == (len(names), len(changed))

    whole = Contender("tieout", [tieout(), "reconcile", f"--config={config}", "--jobs=2", "--output=json"], is_right)
    loop = by_hand([source, target], (len(changed), 0, 0), program="loop_over_tables")
    yield f"A suite of {TABLES} PostgreSQL tables of {ROWS_EACH} rows", whole, [loop]
