"""Reconciling the usual table. Each case yields its title, tieout's command, and the commands to hold it against."""

from benchmarks.speed import data
from benchmarks.speed.contenders import by_hand, fastrecon, floor, library, ours, reladiff, rowproof, side_flags
from benchmarks.speed.data import IDENTICAL, SCATTERED
from benchmarks.speed.places import Table
from benchmarks.speed.timing import Contender, tieout

BISECTIONS = ("-j 2", "-j 2 --bisection-factor 256")


def csv(places):
    sides = places.files(data.scattered, places.small, "csv")
    others = [floor(sides, places.small), by_hand(sides, SCATTERED), *fastrecon(sides, SCATTERED)]
    yield "Two CSV files, 2M", ours(sides, SCATTERED), others


def parquet(places):
    sides = places.files(data.scattered, places.large)
    others = [floor(sides, places.large), by_hand(sides, SCATTERED), *fastrecon(sides, SCATTERED)]
    others += [library(name, sides, SCATTERED) for name in ("diffly", "datacompy")]
    yield "Two Parquet files, 10M", ours(sides, SCATTERED), others


def two_databases(places):
    sides = places.tables(data.scattered, places.small)
    others = [floor(sides, places.small), *reladiff(sides, SCATTERED, *BISECTIONS), rowproof(sides, SCATTERED)]
    yield "Two PostgreSQL databases, 2M", ours(sides, SCATTERED), others
    sides = places.tables(data.rows, places.small)
    others = [floor(sides, places.small), *reladiff(sides, IDENTICAL, "-j 2", "-j 1 --bisection-factor 2")]
    yield "The same, identical tables", ours(sides, IDENTICAL), others


def mariadb(places):
    sides = [places.in_postgres(data.rows, places.small), places.in_mariadb(data.scattered, places.small)]
    others = [floor(sides, places.small), *reladiff(sides, SCATTERED, *BISECTIONS)]
    yield "PostgreSQL against MariaDB, 2M", ours(sides, SCATTERED), others


def one_database(places):
    url = places.database("one", s=(data.rows, places.small), t=(data.scattered, places.small))
    sides = [Table(url, "s"), Table(url, "t")]
    joindiff = reladiff(sides, SCATTERED, "-a joindiff -j 1", "-a joindiff -j 2")
    yield "One PostgreSQL database, 2M", ours(sides, SCATTERED), [floor(sides, places.small), *joindiff]
    queries = [
        f"--command={query}"
        for a, b in ("st", "ts")
        for query in (
            f"SELECT count(*), count(id), count(DISTINCT id) FROM {a}",
            f"SELECT sum(amount), count(amount) FROM {a}",
            f"SELECT count(*) FROM {a} WHERE NOT EXISTS (SELECT 1 FROM {b} WHERE {b}.id = {a}.id)",
        )
    ]
    command = [places.postgres.programs / "psql", "-XAt", url, *queries]
    plain = Contender("six queries in psql", command, lambda printed: printed.split()[2::3] == ["10", "10"])
    command = [tieout(), "reconcile", *side_flags(sides), "--key=id", "--sum=amount", "--output=json"]
    totals = Contender("tieout", command, lambda printed: '"missing_keys": 10, "extra_keys": 10' in printed)
    yield "The same, totals and keys alone", totals, [floor(sides, places.small), plain]


def _grown(title, sides_of, count):
    """Ten times the rows, held against the usual size: the ratio is the growth in time."""
    usual, larger = (ours(sides_of(rows), SCATTERED, name=f"{rows:,} rows") for rows in (count, 10 * count))
    return title, usual, [larger]


def growth_in_csv(places):
    yield _grown("Two CSV files", lambda rows: places.files(data.scattered, rows, "csv"), places.small)


def growth_in_parquet(places):
    yield _grown("Two Parquet files", lambda rows: places.files(data.scattered, rows), places.large)


def growth_in_postgres(places):
    yield _grown("Two PostgreSQL databases", lambda rows: places.tables(data.scattered, rows), places.small)
