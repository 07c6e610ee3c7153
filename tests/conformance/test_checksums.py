"""What checksums must get right beyond the laws: buckets that are ranges of keys, and each engine's own hashes."""

import random
from datetime import date, datetime, timedelta
from uuid import UUID

import duckdb
import pytest

from tests.reconciling import differences, reconcile, refusal, saved

SEED = 20300201
ROWS = 3000


@pytest.mark.parametrize(
    ("first", "step"), [(0, 1), (7, 3), (2**53, 1), (2**63 - ROWS - 9, 1), (-1000, 1), (1, 10**12)]
)
def test_differences_are_found_wherever_the_keys_lie(db, new_db, cli, first, step):
    rng, other = random.Random(SEED + first), new_db("postgres")
    keys = [first + step * at for at in range(ROWS)]
    changed, missing = {keys[0], *rng.sample(keys[1:-1], 6)}, {keys[-1], *rng.sample(keys[1:-1], 4)}
    expected = dict.fromkeys(changed, "changed") | dict.fromkeys(missing, "missing")
    expected |= {keys[-1] + 5: "unexpected", None: "missing"}
    db.load("s", "id int unique, n int", [(key, 1) for key in [*keys, None, None]])
    kept = [(key, 1 + (key in changed)) for key in keys if key not in missing]
    other.load("t", "id int unique, n int", [*kept, (keys[-1] + 5, 1), (None, 1)])
    assert differences(cli, db, other) == expected


@pytest.mark.parametrize("engine", ["duckdb", "postgres", "mysql", "clickhouse", "spark"])
def test_a_lag_reads_back_little_more_than_the_rows_it_left_out(new_db, cli, fetched, engine):
    db, other = new_db(engine), new_db("postgres")
    enforced = "" if engine in ("clickhouse", "spark") else " primary key"
    db.load("s", f"id int{enforced}, n int", [(key, 1) for key in range(ROWS)])
    other.load("t", "id int primary key, n int", [(key, 1) for key in range(ROWS - 300)])
    rows = reconcile(cli, db, other, "--key id --rows --method checksum").json["rows"]
    assert (rows["missing"], rows["unchanged"]) == (300, ROWS - 300)
    assert sum(fetched) < 400


@pytest.mark.parametrize("odd", [700.5, "x"])
def test_a_key_of_another_type_in_an_integer_column_of_sqlite(new_db, cli, odd):
    source, target = new_db("sqlite"), new_db("sqlite")
    for place, table, n in ((source, "s", 1), (target, "t", 2)):
        place.load(table, "id int unique, n int", [(odd, n), *((key, 1) for key in range(ROWS))])
    assert differences(cli, source, target) == {odd: "changed"}


def test_rows_that_a_filter_fails_to_read_back_are_an_error(new_db, cli, monkeypatch):
    monkeypatch.setattr("tieout.recon.rows.buckets.Ranges.holding", lambda *_: "1 = 0")
    source, target = new_db("postgres"), new_db("mysql")
    source.load("s", "id int primary key, n int", [(1, 1), (2, 1)])
    target.load("t", "id int primary key, n int", [(1, 1), (2, 2)])
    assert "changed while they were read" in refusal(
        reconcile(cli, source, target, "--key id --rows --method checksum")
    )


def test_more_ranges_than_a_filter_lists(new_db, cli, monkeypatch):
    monkeypatch.setattr("tieout.recon.rows.buckets._MOST_RANGES", 3)
    source, target, changed = new_db("postgres"), new_db("mysql"), range(100, ROWS, 290)
    source.load("s", "id int primary key, n int", [(key, 1) for key in range(ROWS)])
    target.load("t", "id int primary key, n int", [(key, 1 + (key in changed)) for key in range(ROWS)])
    assert differences(cli, source, target) == dict.fromkeys(changed, "changed")


@pytest.mark.parametrize("kind", ["timestamp", "timestamptz"])
def test_times_that_postgres_folds_into_one_hash_are_told_apart(new_db, cli, kind):
    """It hashes the XOR of the two halves of its microseconds since 2000, the high one inverted before then."""
    halves = [((200_000, 12), (200_001, 13)), ((0, 0), (1, 1)), ((5, 9), (-6, 9)), ((-70, 2), (-69, 3))]
    times = [[datetime(2000, 1, 1) + timedelta(microseconds=high << 32 | low) for high, low in two] for two in halves]
    times += [["infinity", "-infinity"], ["infinity", datetime.max], [datetime.min, "0001-01-01 00:00:00.000001"]]
    source, target = new_db("postgres"), new_db("postgres")
    for place, table, side in ((source, "s", 0), (target, "t", 1)):
        place.load(table, f"id int, at {kind}", [(key * 1000, str(two[side])) for key, two in enumerate(times)])
    assert differences(cli, source, target) == {key * 1000: "changed" for key in range(len(times))}


def test_infinite_dates_are_hashed_in_postgres(new_db, cli):
    source, target = new_db("postgres"), new_db("postgres")
    source.load("s", "id int, day date", [(1, "infinity"), (2, "infinity"), (3, str(date.min)), (4, "2000-01-01")])
    target.load("t", "id int, day date", [(1, "infinity"), (2, "-infinity"), (3, str(date.min)), (4, None)])
    assert differences(cli, source, target) == {2: "changed", 4: "changed"}


def test_uuids_that_duckdb_folds_into_one_hash_are_told_apart(new_db, cli):
    """It hashes the two halves alike and XORs them, and stores the high one with its first bit flipped."""
    rng, first_bit = random.Random(SEED), 1 << 127
    halves = [(rng.getrandbits(64), rng.getrandbits(64)) for _ in range(20)]
    swapped = [((a << 64 | b) ^ first_bit, (b << 64 | a) ^ first_bit) for a, b in halves]
    doubled = [((a << 64 | a) ^ first_bit, (b << 64 | b) ^ first_bit) for a, b in halves]
    pairs = [(str(UUID(int=a)), str(UUID(int=b))) for a, b in swapped + doubled] + [(str(UUID(int=0)), None)]
    db = new_db("duckdb")
    for side, table in enumerate("st"):
        db.execute(f"CREATE TABLE {table} (id int, code uuid)")
        db.insert(table, [(key * 1000, two[side]) for key, two in enumerate(pairs)])
    assert differences(cli, db, db) == {key * 1000: "changed" for key in range(len(pairs))}


@pytest.mark.parametrize("engine", ["duckdb", "postgres", "mysql"])
@pytest.mark.parametrize("odd", ["700.5", "-3", "1e30", str(2**63), "", "NaN", str(10**15)])
def test_a_text_files_key_shares_the_buckets_of_integers(new_db, cli, engine, odd):
    rng, db = random.Random(f"{SEED}{odd}"), new_db(engine)
    db.load("t", "id int primary key, n int", [(key, 1) for key in range(ROWS)])
    changed = rng.sample(range(ROWS), 5)
    spellings = ("{}", "{}.0", "+{}", "{}e0")
    lines = [f"{rng.choice(spellings).format(key)},{1 + (key in changed)}" for key in range(ROWS)]
    source = saved("s.csv", "\n".join(["id,n", *lines[:9], f"{odd},1", *lines[9:]]))
    assert sorted(differences(cli, source, db).values()) == ["changed"] * len(changed) + ["missing"]


@pytest.mark.parametrize(("changed", "method"), [("true", "exact"), ("id % 3 = 0", "checksum"), ("id = 7", "checksum")])
def test_a_trial_skips_the_checksums_only_if_nearly_all_rows_differ(cli, monkeypatch, changed, method):
    monkeypatch.setattr("tieout.recon.plan.strategy.CHECKSUMS_FROM_ROWS", ROWS)
    monkeypatch.setattr("tieout.recon.comparison.TRIAL_FROM_ROWS", ROWS)
    for name, n in (("s", "1"), ("t", f"if({changed}, 2, 1)")):
        rows = f"SELECT id, {n} AS n FROM range({ROWS}) AS t(id) ORDER BY hash(id, '{name}')"
        duckdb.execute(f"COPY ({rows}) TO '{name}.parquet'")
    auto, exact = (
        reconcile(cli, "s.parquet", "t.parquet", f"--key id --rows --sum n --method {way}").json
        for way in ("auto", "exact")
    )
    assert auto["rows"] == exact["rows"] | {"method": method}
    assert auto["anomalies"] == exact["anomalies"] != []


@pytest.mark.parametrize(("changed", "method"), [("true", "exact"), ("id < 1000", "checksum"), ("false", "checksum")])
def test_a_trial_through_indexes_draws_on_the_whole_table(new_db, cli, monkeypatch, changed, method):
    monkeypatch.setattr("tieout.recon.plan.strategy.CHECKSUMS_FROM_ROWS", ROWS)
    monkeypatch.setattr("tieout.recon.comparison.TRIAL_FROM_ROWS", ROWS)
    source, target = new_db("postgres"), new_db("postgres")
    for db, table, n in ((source, "s", "0"), (target, "t", f"({changed})::int")):
        db.execute(
            f"CREATE TABLE {table} (id int PRIMARY KEY, n int)",
            f"INSERT INTO {table} SELECT id, {n} FROM generate_series(500, {500 + ROWS}) AS id",
            f"ANALYZE {table}",
        )
    auto, exact = (
        reconcile(cli, source, target, f"--key id --rows --sum n --method {way}").json for way in ("auto", "exact")
    )
    assert auto["rows"] == exact["rows"] | {"method": method}
    assert auto["anomalies"] == exact["anomalies"]
