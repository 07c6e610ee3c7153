"""Two polars frames in memory, beside diffly and datacompy: uv run --with diffly,datacompy python -m benchmarks.frames

Each tool is timed in this process, on frames that are already loaded, and must first give the right answer.
"""

import argparse
import statistics
import time

import duckdb
import polars
from datacompy import PolarsCompare
from diffly import compare_frames

import tieout
from benchmarks.speed import data


def with_tieout(source, target):
    rows = tieout.reconcile(source=source, target=target, key="id", rows=True).rows
    return rows.changed, rows.missing, rows.unexpected


def with_diffly(source, target):
    found = compare_frames(source, target, primary_key="id", abs_tol=0, rel_tol=0)
    return found.num_rows_joined_unequal(), found.num_rows_left_only(), found.num_rows_right_only()


def with_datacompy(source, target):
    found = PolarsCompare(source, target, join_columns="id")
    return len(found.intersect_rows) - found.count_matching_rows(), len(found.df1_unq_rows), len(found.df2_unq_rows)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--rows", type=int, default=10_000_000)
parser.add_argument("--runs", type=int, default=3, help="runs to take the median of")
arguments = parser.parse_args()

frames = [
    polars.from_arrow(duckdb.sql(f"FROM ({select(arguments.rows)}) ORDER BY hash(id, {seed})").to_arrow_table())
    for seed, select in enumerate((data.rows, data.scattered))
]
seconds = {compare: [] for compare in (with_tieout, with_diffly, with_datacompy)}
for _ in range(arguments.runs):
    for compare, times in seconds.items():
        start = time.perf_counter()
        counts = compare(*frames)
        times.append(time.perf_counter() - start)
        assert counts == (data.CHANGED, data.MISSING, data.UNEXPECTED), (compare.__name__, counts)
for compare, times in seconds.items():
    print(f"{compare.__name__.removeprefix('with_')}: {statistics.median(times):.2f} s")
