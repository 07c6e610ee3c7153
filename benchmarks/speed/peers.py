"""The peers that are libraries or written by hand, as programs: peers.py NAME SOURCE TARGET KEY...

Each prints its changed, missing and unexpected rows.
"""

import sys
from functools import partial
from pathlib import Path


def full_join(source, target, columns, key):
    """What an engineer would write. It does not look for repeated or NULL keys, and does not say what changed."""
    on = " AND ".join(f"s.{part} = t.{part}" for part in key)
    differs = " OR ".join(f"s.{name} IS DISTINCT FROM t.{name}" for name in columns if name not in key)
    missing, unexpected = f"t.{key[0]} IS NULL", f"s.{key[0]} IS NULL"
    changed = f"NOT ({missing} OR {unexpected}) AND ({differs})"
    counts = ", ".join(f"count(*) FILTER (WHERE {test})" for test in (changed, missing, unexpected))
    return f"SELECT {counts} FROM {source} AS s FULL JOIN {target} AS t ON {on}"


def join_in_duckdb(source, target, *key):
    import duckdb

    duckdb.execute("SET enable_progress_bar = false")
    columns = duckdb.sql(f"FROM '{source}'").columns
    return duckdb.execute(full_join(f"'{source}'", f"'{target}'", columns, key)).fetchone()


def join_in_postgres(csv, target, *key):
    import psycopg

    url, _, table = target.rpartition("/")
    with psycopg.connect(url) as db:
        db.execute(f"CREATE TEMP TABLE file (LIKE {table})")
        with db.cursor().copy("COPY file FROM STDIN (FORMAT csv, HEADER)") as copy, Path(csv).open("rb") as file:
            while block := file.read(2**20):
                copy.write(block)
        db.execute("ANALYZE file")
        columns = [column.name for column in db.execute("SELECT * FROM file LIMIT 0").description]
        return db.execute(full_join("file", table, columns, key)).fetchone()


def loop_over_tables(source_url, target_url, *_key):
    """Fetch each table of two databases, and compare its rows by their first column."""
    import psycopg

    changed = missing = unexpected = 0
    with psycopg.connect(source_url) as source, psycopg.connect(target_url) as target:
        for (table,) in source.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall():
            ours, theirs = ({row[0]: row for row in db.execute(f"SELECT * FROM {table}")} for db in (source, target))
            changed += sum(ours[key] != theirs[key] for key in ours.keys() & theirs.keys())
            missing += len(ours.keys() - theirs.keys())
            unexpected += len(theirs.keys() - ours.keys())
    return changed, missing, unexpected


def join_in_pandas(workbook, parquet, *key):
    import duckdb
    import pandas

    sheet = pandas.read_excel(workbook)
    duckdb.register("sheet", sheet)
    return duckdb.execute(full_join("sheet", f"'{parquet}'", sheet.columns, key)).fetchone()


def join_in_polars(workbook, parquet, *key):
    import duckdb
    import polars

    sheet = polars.read_excel(workbook)
    duckdb.register("sheet", sheet)
    return duckdb.execute(full_join("sheet", f"'{parquet}'", sheet.columns, key)).fetchone()


def fastrecon(source, target, *key, row_hash=False):
    import duckdb
    from fastrecon import ReconConfig, compare
    from fastrecon import source as side

    # It downloads two extensions at each start, which these files do not need. Here it finds none, at once.
    duckdb.connect = partial(duckdb.connect, config={"custom_extension_repository": str(Path(source).parent)})
    found = compare(side(source), side(target), keys=list(key), config=ReconConfig(row_hash=row_hash))
    return found.changed_rows, found.missing_in_right, found.missing_in_left


def fastrecon_by_hash(source, target, *key):
    return fastrecon(source, target, *key, row_hash=True)


def diffly(source, target, *key):
    import polars
    from diffly import compare_frames

    found = compare_frames(
        polars.scan_parquet(source), polars.scan_parquet(target), primary_key=key, abs_tol=0, rel_tol=0
    )
    return found.num_rows_joined_unequal(), found.num_rows_left_only(), found.num_rows_right_only()


def datacompy(source, target, *key):
    import polars
    from datacompy import PolarsCompare

    found = PolarsCompare(polars.read_parquet(source), polars.read_parquet(target), join_columns=list(key))
    return len(found.intersect_rows) - found.count_matching_rows(), len(found.df1_unq_rows), len(found.df2_unq_rows)


if __name__ == "__main__":
    program, *arguments = sys.argv[1:]
    print(*globals()[program](*arguments))
