"""Replay real tables day by day, with faults put in, and score tieout (and Scherlok) on them.

Each data set is two tables: a log that gains a day on top of 90, and a table rebuilt to hold that day alone.
After 28 days of learning, each of 40 days is first shown spoiled, to a copy of the monitor's state, then clean.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from datetime import date, timedelta
from pathlib import Path

import duckdb
from datasets import DATASETS, Dataset
from faults import SUITES

import tieout

PAST, LEARNING, SCORED, FAULTS_A_DAY = 90, 28, 40, 2
TABLES = ("log", "rebuilt")
SCHERLOK = "scherlok[duckdb]==1.0.5"
# Its watch command prints no JSON, so this calls the function behind it.
SCHERLOK_WATCH = """
import json, sys
from scherlok.connectors import get_connector
from scherlok.service import anomaly_to_dict, profile_and_detect
from scherlok.store.sqlite import ProfileStore

connector, store = get_connector(sys.argv[1]), ProfileStore()
assert connector.connect()
found = [one for table in connector.list_tables() for one in profile_and_detect(connector, store, table)[0]]
print(json.dumps([anomaly_to_dict(one) for one in found]))
"""


def run_tieout(url: str, home: Path, today: date) -> list[dict]:
    os.environ["TIEOUT_NOW"] = f"{today}T03:00:00+00:00"
    result = tieout.check(connection=url, store=home / "profiles.db")
    if result.errors:
        sys.exit(f"tieout could not read {result.errors}")
    return result.to_dict()["anomalies"]


class Scherlok:
    """The peer, from PyPI, in an environment of its own."""

    def __init__(self, cache: Path) -> None:
        self.program = cache / "scherlok/bin/scherlok"
        if not self.program.exists():
            subprocess.run(["uv", "venv", "-q", "--clear", cache / "scherlok"], check=True)
            subprocess.run(["uv", "pip", "install", "-q", "-p", cache / "scherlok", SCHERLOK], check=True)

    def __call__(self, url: str, home: Path, today: date) -> list[dict]:
        command = [self.program.with_name("python"), "-c", SCHERLOK_WATCH, url]
        done = subprocess.run(command, env=os.environ | {"HOME": str(home)}, capture_output=True, text=True, check=True)
        return json.loads(done.stdout)


class Replay:
    def __init__(self, data: Dataset, source: Path, folder: Path) -> None:
        self.data, self.folder, self.database = data, folder, folder / "replay.duckdb"
        self.days = f"""SELECT * FROM '{source}' WHERE "{data.time}"::DATE - DATE '{data.start}'"""
        with duckdb.connect(self.database) as db:
            db.execute(f"CREATE TABLE log AS {self.days} BETWEEN -{PAST} AND -1")
            db.execute(f"CREATE TABLE rebuilt AS {self.days} = -1")

    def load(self, day: int, query: str | None) -> None:
        """Put both tables as they were the day before, then load the query's rows, if there is one."""
        with duckdb.connect(self.database) as db:
            db.execute(f"""BEGIN; DELETE FROM log WHERE "{self.data.time}"::DATE - DATE '{self.data.start}' >= {day}""")
            db.execute("DELETE FROM rebuilt")
            if query is None:
                db.execute(f"INSERT INTO rebuilt {self.days} = {day - 1}")
            else:
                dice = f"hash({day}, row_number() OVER ()) % 100 AS dice"
                db.execute(f"CREATE TEMP TABLE today AS SELECT *, {dice} FROM ({self.days} = {day})")
                for table in TABLES:
                    db.execute(f"INSERT INTO {table} SELECT * EXCLUDE (dice) FROM ({query})")
            db.execute("COMMIT")

    def alarms(self, monitor, home: Path, day: int) -> dict[str, dict]:
        found = defaultdict(dict)
        for one in monitor(f"duckdb:///{self.database}", home, self.data.start + timedelta(day + 1)):
            if one["severity"] != "INFO":
                found[one["table"]][one["type"], one.get("column") or _column_in(one)] = one
        return found

    def spoiled(self, query: str | None, chance: random.Random) -> str | None:
        number, other = chance.sample(self.data.numbers, 2)
        fraction, category = chance.choice(self.data.fractions or [""]), chance.choice(self.data.categories)
        names = {"number": number, "other": other, "fraction": fraction, "category": category}
        return query and query.format(**{role: f'"{name}"' for role, name in names.items()})

    def score(self, monitors: dict, suites: list[str], tally: dict, verbose: bool) -> None:
        chance, name = random.Random(self.data.name), self.data.name
        for monitor in monitors:
            (self.folder / monitor).mkdir()
        for day in range(LEARNING + SCORED):
            trials = []
            for suite in suites if day >= LEARNING else ():
                faults = [
                    (f, q) for f, q in SUITES[suite].items() if self.data.fractions or "{fraction}" not in (q or "")
                ]
                for turn in range(day * FAULTS_A_DAY, (day + 1) * FAULTS_A_DAY):
                    fault, query = faults[turn % len(faults)]
                    self.load(day, self.spoiled(query, chance))
                    for monitor, run in monitors.items():
                        copy = shutil.copytree(self.folder / monitor, self.folder / "copy")
                        trials.append((monitor, suite, fault, self.alarms(run, copy, day)))
                        shutil.rmtree(copy)
            self.load(day, "SELECT * FROM today")
            clean = {monitor: self.alarms(run, self.folder / monitor, day) for monitor, run in monitors.items()}
            for table in TABLES if day >= LEARNING else ():
                for monitor, found in clean.items():
                    levels = [one["severity"] for one in found[table].values()]
                    _count(
                        tally, monitor, ("all", name), {"false alarm": levels, "false CRITICAL": "CRITICAL" in levels}
                    )
                    for one in found[table].values() if verbose else ():
                        print(f"{monitor} {name} {table} {day}: {one['severity']} {one.get('column')} {one['message']}")
                for monitor, suite, fault, found in trials:
                    levels = [one["severity"] for key, one in found[table].items() if key not in clean[monitor][table]]
                    marks = {f"{suite} caught": levels, f"{suite} blocked": "CRITICAL" in levels}
                    _count(tally, monitor, ("all", name, fault), marks)


def _column_in(finding: dict) -> str | None:
    """Scherlok names a finding's column only in its message, in quotes."""
    return finding["message"].split("'")[1] if "hint" not in finding and "'" in finding["message"] else None


def _count(tally: dict, monitor: str, groups: tuple[str, ...], marks: dict) -> None:
    for group in groups:
        for score, mark in marks.items():
            tally[monitor, group][score].append(bool(mark))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", action="append", choices=[data.name for data in DATASETS], help="a data set")
    parser.add_argument("--suite", action="append", choices=list(SUITES), help="a suite of faults")
    parser.add_argument("--scherlok", action="store_true", help="score Scherlok on the same days and faults")
    parser.add_argument("--verbose", action="store_true", help="print each false alarm")
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache/tieout-benchmarks")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    monitors = {"tieout": run_tieout} | ({"scherlok": Scherlok(options.cache)} if options.scherlok else {})
    tally = defaultdict(lambda: defaultdict(list))
    for data in DATASETS:
        if data.name in (options.only or [data.name]):
            with tempfile.TemporaryDirectory() as folder:
                replay = Replay(data, data.parquet(options.cache), Path(folder))
                replay.score(monitors, options.suite or list(SUITES), tally, options.verbose)
    for (monitor, group), scores in sorted(tally.items(), key=lambda item: item[0][0]):
        cells = [f"{score} {sum(marks) / len(marks):.1%} of {len(marks)}" for score, marks in scores.items()]
        print(f"{monitor:9} {group:21} {'; '.join(cells)}")


if __name__ == "__main__":
    main()
