"""When too many rows differ to fetch, a warehouse counts them itself. It must count what the workspace would."""

import random
from decimal import Decimal
from pathlib import Path

import pytest

from tests.reconciling import reconcile, refusal
from tieout.recon.rows.counted_in_engine import count_in_engine

SEED = 20300202
COLUMNS = "id int, price decimal, ratio float, note text"
COUNTED = ("status", "changed", "missing", "unexpected", "unchanged", "columns")


@pytest.fixture(params=["clickhouse", "spark", "trino", "snowflake", "bigquery"])
def db(request, new_db):
    """Every price is a hundred times too high, beside some scattered damage and rows with no key."""
    rng, db = random.Random(SEED), new_db(request.param)
    source = [(key, Decimal(key + 1), 0.0, rng.choice(["a", "^n", "", None])) for key in range(200)]
    target = [
        (key, price * 100, rng.choice([0.0, -0.0, 0.5]), rng.choice([note, note, "A", None]))
        for key, price, _, note in source[7:]
    ]
    loose = [(None, Decimal(1), 0.0, "x")]
    db.load("s", COLUMNS, source + loose * 3)
    db.load("t", COLUMNS, [*target, (900, None, None, None), *loose, (None, Decimal(2), 0.0, "x")])
    return db


def test_the_engine_counts_what_the_workspace_would(db, cli, monkeypatch, fetched):
    whole = reconcile(cli, db, db, "--key id --sum price --rows --show 3").json
    assert [whole["rows"][count] for count in ("changed", "missing", "unexpected")] == [193, 9, 2]
    monkeypatch.setattr("tieout.recon.plan.strategy.MOST_FETCHED", 20)
    monkeypatch.setattr("tieout.recon.rows.counted_in_engine._SAMPLED_DIFFERENCES", 40)
    fetched.clear()
    counted = reconcile(cli, db, db, "--key id --sum price --rows --show 3").json
    assert [counted["rows"][name] for name in COUNTED] == [whole["rows"][name] for name in COUNTED]
    assert counted["anomalies"] == whole["anomalies"]
    assert sum(fetched) < 100
    assert len(counted["rows"]["sample"]) == 3
    assert ("constant_factor", "price", 1.0) in [(x["pattern"], x["column"], x["share"]) for x in counted["diagnosis"]]
    assert all(found["detail"].startswith("From a sample") for found in counted["diagnosis"])
    assert "one key in 8" in counted["notes"][0]
    keyless = reconcile(cli, db, db, "--rows").json["rows"]
    assert (keyless["missing"], keyless["unexpected"]) == (202, 195)


@pytest.mark.parametrize("db", ["clickhouse", "bigquery"], indirect=True)
def test_every_row_is_fetched_for_a_file_or_a_tolerance(db, cli, monkeypatch):
    monkeypatch.setattr("tieout.recon.plan.strategy.MOST_FETCHED", 20)
    reconcile(cli, db, db, "--key id --rows --diff-file all.csv")
    assert len(Path("all.csv").read_text().splitlines()) == 1 + 193 + 9 + 2
    lenient = reconcile(cli, db, db, "--key id --rows --column-tolerance price=999999").json
    assert (set(lenient["rows"]["columns"]), lenient["notes"]) == ({"ratio", "note"}, [])
    db.insert("t", [(50, None, None, None)])
    assert reconcile(cli, db, db, "--key id --rows").json["rows"]["status"] == "invalid_keys"


@pytest.mark.parametrize("db", ["clickhouse"], indirect=True)
def test_keys_that_start_to_repeat_after_the_count_are_an_error(db, cli, monkeypatch):
    def then_load_again(*arguments):
        counts = count_in_engine(*arguments)
        db.execute("INSERT INTO t SELECT * FROM t")
        return counts

    monkeypatch.setattr("tieout.recon.plan.strategy.MOST_FETCHED", 20)
    monkeypatch.setattr("tieout.recon.comparison.count_in_engine", then_load_again)
    assert "changed while they were read" in refusal(reconcile(cli, db, db, "--key id --rows"))
