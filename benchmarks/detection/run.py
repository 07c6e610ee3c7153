"""Replay real tables day by day, with faults put in, and score tieout (and Scherlok) on them.

Each data set is two tables: a log that gains a day on top of 90, and a table rebuilt to hold that day alone.
After 28 days of learning, each of 40 days is first shown spoiled, to a copy of the monitor's state, then clean.
A fault is caught if it draws a WARNING or CRITICAL that the clean day does not, and blocked if that is CRITICAL.
A false alarm is a clean day on which a table has any WARNING or CRITICAL.

The plain and subtle suites spoil a load as a whole. The deep suite spoils a few rows, one segment, a tie between
columns, a reference or an old day. A deep fault that happens to touch no row is not counted.

A caught fault that lies in one segment or one old day is also scored on its place. The gravest new finding must name
the right column, segment and day, and it should be the only new finding.

The checks have been adjusted on all of these data sets, those of --held-out included. To learn how a change does on
data that it has not seen, add a data set, and score it before you look at what --by-fault and --verbose print.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta
from functools import partial
from itertools import chain
from multiprocessing import get_context
from pathlib import Path

import duckdb
from datasets import DATASETS, Dataset
from deep import DeepFaults, Trial, dimension_name
from faults import SUITES
from scores import (
    Mark,
    alarms_by_table,
    beyond,
    catch_scores,
    false_alarm_scores,
    place_scores,
    print_scores,
    run_tieout,
)

PAST, LEARNING, SCORED, FAULTS_A_DAY = 90, 28, 40, 2
TABLES = ("log", "rebuilt")
ALL_SUITES = [*SUITES, "deep"]
CLEAN = "SELECT * FROM today"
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
        past = f"{self.days} BETWEEN -{PAST} AND -1"
        self.chance, self.deep = random.Random(data.name), DeepFaults(data, past)
        with duckdb.connect(self.database) as db:
            db.execute(f"CREATE TABLE log AS {past}")
            db.execute(f"CREATE TABLE rebuilt AS {self.days} = -1")
            if data.key:
                keys = f"""SELECT DISTINCT "{data.key}" FROM '{source}' ORDER BY 1"""
                db.execute(f"CREATE TABLE {dimension_name(data)} AS {keys}")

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
                if key := self.data.key:
                    # One more digit makes a key that the dimension lacks, whether it is a number or a text.
                    unused = f'''cast_to_type(max("{key}") || '0', max("{key}")) AS unused'''
                    db.execute(f"CREATE TEMP TABLE spare_key AS SELECT {unused} FROM {dimension_name(self.data)}")
                for table in TABLES:
                    db.execute(f"INSERT INTO {table} SELECT * EXCLUDE (dice) FROM ({query})")
            db.execute("COMMIT")

    def spoil(self, day: int, trial: Trial) -> bool:
        """Load the day with a fault in it, and say whether that changed anything. A few percent may be no row."""
        self.load(day, CLEAN if trial.is_statement else trial.sql)
        with duckdb.connect(self.database) as db:
            if trial.is_statement:
                return db.execute(trial.sql).fetchone()[0] > 0
            clean = f"({self.days} = {day})"
            differing = f"(FROM rebuilt EXCEPT ALL {clean}) UNION ALL ({clean} EXCEPT ALL FROM rebuilt)"
            return bool(db.execute(differing).fetchone())

    def alarms(self, monitor, home: Path, day: int) -> dict[str, dict]:
        return alarms_by_table(monitor(f"duckdb:///{self.database}", home, self.data.start + timedelta(day + 1)))

    def trials(self, suite: str, day: int) -> Iterator[tuple[str, Trial]]:
        """The faults whose turn it is."""
        for turn in range(day * FAULTS_A_DAY, (day + 1) * FAULTS_A_DAY):
            if suite == "deep":
                name = self.deep.names[turn % len(self.deep.names)]
                yield name, self.deep.trial(name, self.data.start + timedelta(day))
            else:
                faults = SUITES[suite]
                names = [name for name in faults if self.data.fractions or "{fraction}" not in (faults[name] or "")]
                name = names[turn % len(names)]
                yield name, Trial(self._with_columns(faults[name]))

    def _with_columns(self, query: str | None) -> str | None:
        number, other = self.chance.sample(self.data.numbers, 2)
        fraction, category = self.chance.choice(self.data.fractions or [""]), self.chance.choice(self.data.categories)
        names = {"number": number, "other": other, "fraction": fraction, "category": category}
        return query and query.format(**{role: f'"{name}"' for role, name in names.items()})

    def show_spoiled(self, monitors: dict, day: int, trial: Trial) -> dict[str, dict]:
        """What each monitor finds, on a copy of its state. It is empty if the trial does not count."""
        kept = shutil.copy(self.database, self.folder / "kept.duckdb")
        found = {}
        # The other suites count every trial, so that their scores compare with earlier ones.
        if self.spoil(day, trial) or not trial.must_touch_rows:
            for monitor, run in monitors.items():
                copy = shutil.copytree(self.folder / monitor, self.folder / "copy")
                found[monitor] = self.alarms(run, copy, day)
                shutil.rmtree(copy)
        shutil.move(kept, self.database)
        return found

    def score(self, monitors: dict, suites: list[str], scored_days: int, verbose: bool) -> Iterator[Mark]:
        for monitor in monitors:
            (self.folder / monitor).mkdir()
        for day in range(LEARNING):
            self.load(day, CLEAN)
            for monitor, run in monitors.items():
                self.alarms(run, self.folder / monitor, day)
        for day in range(LEARNING, LEARNING + scored_days):
            tried = [
                (suite, fault, trial, self.show_spoiled(monitors, day, trial))
                for suite in suites
                for fault, trial in self.trials(suite, day)
            ]
            self.load(day, CLEAN)
            for monitor, run in monitors.items():
                clean = self.alarms(run, self.folder / monitor, day)
                yield from self._false_alarms(monitor, day, clean, verbose)
                for suite, fault, trial, found in tried:
                    for table in trial.tables if found else ():
                        alarms = beyond(clean[table], found[monitor][table])
                        scores = [*catch_scores(suite, alarms)]
                        if trial.day:
                            # A rebuilt table is its own batch, so there is no day to pick out.
                            day_asked = trial.day if table == "log" else None
                            scores += place_scores(alarms, trial.column, trial.segment, day_asked)
                        yield from (Mark(monitor, ("all", self.data.name), *score, fault) for score in scores)

    def _false_alarms(self, monitor: str, day: int, clean: dict[str, dict], verbose: bool) -> Iterator[Mark]:
        name = self.data.name
        for table in TABLES:
            yield from (Mark(monitor, ("all", name), *score) for score in false_alarm_scores(clean[table]))
            for one in clean[table].values() if verbose else ():
                print(f"{monitor} {name} {table} {day}: {one['severity']} {one.get('column')} {one['message']}")


def score_dataset(options: argparse.Namespace, monitors: dict, data: Dataset) -> list[Mark]:
    with tempfile.TemporaryDirectory() as folder:
        replay = Replay(data, data.parquet(options.cache), Path(folder))
        return list(replay.score(monitors, options.suite or ALL_SUITES, options.days, options.verbose))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", action="append", choices=[data.name for data in DATASETS], help="a data set")
    parser.add_argument("--held-out", action="store_true", help="the three data sets that were first scored unseen")
    parser.add_argument("--suite", action="append", choices=ALL_SUITES, help="a suite of faults")
    parser.add_argument("--days", type=int, default=SCORED, help="how many days are scored")
    parser.add_argument("--jobs", type=int, default=1, help="how many data sets are replayed at once")
    parser.add_argument("--scherlok", action="store_true", help="score Scherlok on the same days and faults")
    parser.add_argument("--by-fault", action="store_true", help="print each fault's scores too")
    parser.add_argument("--verbose", action="store_true", help="print each false alarm")
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache/tieout-benchmarks")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    monitors = {"tieout": run_tieout} | ({"scherlok": Scherlok(options.cache)} if options.scherlok else {})
    names = options.only or [data.name for data in DATASETS if data.is_held_out == options.held_out]
    chosen = [data for data in DATASETS if data.name in names]
    # DuckDB's threads do not survive a fork.
    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
        marks_of_each = pool.map(partial(score_dataset, options, monitors), chosen)
        print_scores(chain.from_iterable(marks_of_each), options.by_fault)


if __name__ == "__main__":
    main()
