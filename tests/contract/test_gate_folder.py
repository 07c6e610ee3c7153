"""A growing folder of Parquet days, of which the unchanged ones are skipped."""

import os
from datetime import UTC, timedelta
from pathlib import Path

import duckdb
import pytest

import tieout
from tests.gate import START

DAYS, ROWS = 30, 4000


def write_day(day, amount="hash(i) % 1000", name=None, sold_at="{time}"):
    time = sold_at.format(time=f"TIMESTAMP '{START}' + to_seconds(i * 86400 // {ROWS})")
    rows = f"SELECT i AS id, {time} AS sold_at, ({amount})::INTEGER AS amount"
    rows += f" FROM range({day * ROWS}, {(day + 1) * ROWS}) AS t(i)"
    path = Path("days", f"{name or day}.parquet")
    duckdb.execute(f"COPY ({rows}) TO '{path}' (COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0)")
    return path


@pytest.fixture
def check(cli, monkeypatch):
    def run(day, **more):
        monkeypatch.setenv("TIEOUT_NOW", (START + timedelta(day, hours=6)).replace(tzinfo=UTC).isoformat())
        return tieout.check(data="days/*.parquet", as_table="sales", **more)

    Path("days").mkdir()
    for day in range(DAYS):
        write_day(day, sold_at="if(i = 9000, NULL, {time})")
    assert run(DAYS).passed
    return run


def test_unchanged_days_are_skipped_and_the_profile_is_that_of_all_rows(check):
    assert any("periods are skipped" in one.sql for one in check(DAYS, dry_run=True).statements)
    write_day(DAYS)
    result = check(DAYS + 1)
    assert (result.anomalies, result.not_checked, result.tables_learned) == ([], [], ["sales"])
    (profile,) = tieout.report().entries
    rows, mean = duckdb.execute("SELECT count(*), avg(amount) FROM 'days/*.parquet'").fetchone()
    assert (profile["row_count"], profile["columns"][1]["null_count"]) == (rows, 1)
    assert profile["columns"][2]["mean"] == pytest.approx(mean)


@pytest.mark.parametrize("fault", ["rewritten", "removed", "added"])
def test_a_change_to_an_old_day_is_found(check, fault):
    old = Path("days/5.parquet")
    before = old.stat()
    if fault == "rewritten":
        write_day(5, amount="hash(i) % 1000 * 3")
        os.utime(old, ns=(before.st_atime_ns, before.st_mtime_ns))
    elif fault == "removed":
        old.unlink()
    else:
        write_day(5, amount="hash(i, 1) % 1000", name="late")
    write_day(DAYS)
    assert "2030-01-12" in {one.period for one in check(DAYS + 1).anomalies}


def test_a_new_row_with_the_key_of_a_skipped_one_is_a_repeat(check):
    path = write_day(DAYS)
    duckdb.execute(f"COPY (SELECT * REPLACE (if(id % 2000 = 0, id // 100, id) AS id) FROM '{path}') TO 'next.parquet'")
    Path("next.parquet").replace(path)
    result = check(DAYS + 1)
    (repeat,) = [one for one in result.anomalies if (one.column, one.severity) == ("id", "CRITICAL")]
    assert "123,998 of 124,000 values are distinct" in repeat.message
