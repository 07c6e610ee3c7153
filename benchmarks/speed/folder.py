"""The daily check of a growing folder of Parquet days, at two ages of the folder."""

import json
import shutil

import duckdb

from benchmarks.speed import data
from benchmarks.speed.timing import Contender, tieout

YOUNG, OLD = 100, 1000


def write_days(folder, days, rows_a_day):
    with duckdb.connect() as db:
        for day in days:
            rows = data.rows(rows_a_day, day * data.ROWS_A_DAY)
            spread = f"TIMESTAMP '{data.FIRST_DAY:%F}' + to_days({day}) + to_seconds(hash(id, 7) % 86400)"
            db.execute(f"COPY (SELECT * REPLACE ({spread} AS created) FROM ({rows})) TO '{folder}/{day:04}.parquet'")


def daily_check(root, days, rows_a_day):
    """The check of the last day. Each run starts from a store that has learned the days before."""
    folder, learned, store = root / f"days-{days}", root / f"days-{days}.db", root / f"days-{days}-run.db"
    shutil.rmtree(folder, ignore_errors=True)
    learned.unlink(missing_ok=True)
    folder.mkdir()

    def check(day, path, **more):
        def is_right(printed):
            found = json.loads(printed)
            return found["passed"] and found["tables_learned"] == ["orders"]

        command = [tieout(), "check", f"--file={folder}/*.parquet", "--as=orders", f"--store={path}", "--output=json"]
        now = data.time_of(day * data.ROWS_A_DAY).replace(hour=6).isoformat()
        return Contender(f"{day:,} days", command, is_right, {"TIEOUT_NOW": now}, **more)

    write_days(folder, range(days - 1), rows_a_day)
    check(days - 1, learned).run()
    write_days(folder, [days - 1], rows_a_day)
    return check(days, store, before=lambda: shutil.copyfile(learned, store))


def folder(places):
    """The ratio is the growth in time."""
    rows_a_day = min(data.ROWS_A_DAY, places.scaled(data.ROWS_A_DAY))
    young, old = (daily_check(places.folder, days, rows_a_day) for days in (YOUNG, OLD))
    yield f"`check` of a folder of Parquet days, {rows_a_day:,} rows each", young, [old]
