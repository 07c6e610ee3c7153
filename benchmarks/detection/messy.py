"""Score tieout on a small table of free text, links and counts that is rebuilt at each load.

Each load is first shown with its errors, to a copy of the gate's state, and then clean. By default the loads are
a made-up feed. With --loads they are a record of real errors: a folder with clean/ and dirty/, each of which has
one tab-separated file for each load, whose name ends in the load's number.

One such record is partitions/ in the GitHub repository sergred/automating-data-quality-validation-data. It holds
53 weeks of crawled posts, as they came and as they were cleaned for the paper "Automating Data Quality Validation
for Dynamic Data Ingestion". Keep it outside this repository.

The scores are those of run.py. The checks have been adjusted on that record.
"""

import argparse
import csv
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import duckdb
import feed
import pyarrow as pa
from scores import Mark, alarms_by_table, beyond, catch_scores, false_alarm_scores, print_scores, run_tieout

FEED_LEARNING, FEED_SCORED, ERRORS_A_LOAD = 28, 42, 2
# A record of real errors is short, so it is learned for as few loads as the gate's own limits need.
RECORD_LEARNING = 8
LONGEST_CELL = 10_000_000


class Load(NamedTuple):
    clean: pa.Table
    dirty: dict[str, pa.Table]
    """Its versions with errors, by name. A load that is only learned has none."""
    is_scored: bool


def made_up_loads(scored: int) -> Iterator[Load]:
    names = list(feed.ERRORS)
    for day in range(FEED_LEARNING + scored):
        rows, is_scored = feed.articles(day), day >= FEED_LEARNING
        clean = pa.Table.from_pylist(rows)
        turns = range(day * ERRORS_A_LOAD, (day + 1) * ERRORS_A_LOAD) if is_scored else ()
        errors = [names[turn % len(names)] for turn in turns]
        dirty = {name: pa.Table.from_pylist(feed.ERRORS[name](rows), clean.schema) for name in errors}
        yield Load(clean, dirty, is_scored)


def recorded_loads(folder: Path, scored: int | None) -> Iterator[Load]:
    clean, dirty = _read_loads(folder / "clean"), _read_loads(folder / "dirty")
    every_row = [row for loads in (clean, dirty) for rows in loads.values() for row in rows]
    # Both versions get the same types, so that no error is found merely by a guess at a type.
    integers = {name for name in every_row[0] if all(re.fullmatch(r"(-?\d{1,18})?", row[name]) for row in every_row)}
    schema = pa.schema({name: pa.int64() if name in integers else pa.string() for name in every_row[0]})

    def as_table(rows: list[dict[str, str]]) -> pa.Table:
        return pa.table(
            {name: pa.array([row[name] or None for row in rows], pa.string()) for name in schema.names}
        ).cast(schema)

    numbers = sorted(clean)[: None if scored is None else RECORD_LEARNING + scored]
    for place, number in enumerate(numbers):
        is_scored = place >= RECORD_LEARNING
        has_errors = is_scored and dirty[number] != clean[number]
        yield Load(as_table(clean[number]), {"real errors": as_table(dirty[number])} if has_errors else {}, is_scored)


def _read_loads(folder: Path) -> dict[int, list[dict[str, str]]]:
    csv.field_size_limit(LONGEST_CELL)
    loads = {}
    for path in folder.glob("*.tsv"):
        with path.open(encoding="utf-8", newline="") as file:
            loads[int(re.findall(r"\d+", path.stem)[-1])] = list(csv.DictReader(file, delimiter="\t", restval=""))
    if not loads:
        raise SystemExit(f"{folder} has no .tsv file.")
    return loads


def score(loads: Iterable[Load], days_apart: int, folder: Path, verbose: bool) -> Iterator[Mark]:
    database, home = folder / "messy.duckdb", folder / "home"
    home.mkdir()

    def alarms(rows: pa.Table, state: Path, number: int) -> dict:
        with duckdb.connect(database) as db:
            db.register("new_rows", rows)
            db.execute("CREATE OR REPLACE TABLE feed AS FROM new_rows")
        today = feed.FIRST_DAY + timedelta(number * days_apart + 1)
        return alarms_by_table(run_tieout(f"duckdb:///{database}", state, today))["feed"]

    for number, load in enumerate(loads):
        spoiled = {}
        for error, rows in load.dirty.items():
            copy = shutil.copytree(home, folder / "copy")
            spoiled[error] = alarms(rows, copy, number)
            shutil.rmtree(copy)
        clean = alarms(load.clean, home, number)
        if not load.is_scored:
            continue
        yield from (Mark("tieout", ("all",), *one) for one in false_alarm_scores(clean))
        for error, found in spoiled.items():
            yield from (Mark("tieout", ("all",), *one, error) for one in catch_scores("messy", beyond(clean, found)))
        for one in clean.values() if verbose else ():
            print(f"load {number}: {one['severity']} {one['column']} {one['message']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--loads", type=Path, help="the folder of a record of real errors")
    parser.add_argument("--days-apart", type=int, default=7, help="the days between the record's loads")
    parser.add_argument("--scored", type=int, help="how many loads are scored")
    parser.add_argument("--by-fault", action="store_true", help="print each error's scores too")
    parser.add_argument("--verbose", action="store_true", help="print each false alarm")
    options = parser.parse_args()
    if options.loads:
        loads, days_apart = recorded_loads(options.loads, options.scored), options.days_apart
    else:
        loads, days_apart = made_up_loads(options.scored or FEED_SCORED), 1
    with tempfile.TemporaryDirectory() as folder:
        print_scores(score(loads, days_apart, Path(folder), options.verbose), options.by_fault)


if __name__ == "__main__":
    main()
