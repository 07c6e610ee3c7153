"""Parquet files that DuckDB alone would misread, and folders that must not change the data."""

import json
import random
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.reconciling import differences, reconcile, refusal, saved


def written(name, columns, **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), name, **options)
    return name


def test_a_folder_never_replaces_a_stored_column(cli):
    written("day=2030-01-31/src/a/0.parquet", {"id": [1], "day": ["2030-01-01"]})
    written("day=2030-01-31/dst/a/0.parquet", {"id": [1], "day": ["2030-01-02"]})
    sides = [f"day=2030-01-31/{side}/*/*.parquet" for side in ("src", "dst")]
    assert differences(cli, *sides) == {1: "changed"}
    written("src/DAY=x/0.parquet", {"id": [1], "day": ["2030-01-01"]})
    written("dst/DAY=x/0.parquet", {"id": [1], "day": ["2030-01-02"]})
    assert differences(cli, "src/*/*.parquet", "dst/*/*.parquet") == {1: "changed"}


def test_only_folders_that_the_glob_ranges_over_are_columns(cli, monkeypatch):
    Path("run=1").mkdir()
    monkeypatch.chdir("run=1")
    for at, folder in enumerate(["it's%2Fa", "__HIVE_DEFAULT_PARTITION__", "007"]):
        written(f"env=prod/city={folder}/kind=sale/0.parquet", {"id": [at]})
    flat = written("flat.parquet", {"id": [0, 1, 2], "city": ["it's/a", None, "007"]})
    assert differences(cli, "env=prod/*/kind=sale/*.parquet", flat) == {}
    narrowed = reconcile(cli, "env=prod/**/*.parquet", flat, "--key id --rows --where", "city = '007'").json
    assert (narrowed["source"]["row_count"], narrowed["not_compared"]) == (1, ["kind"])


def test_no_stored_column_changes_what_the_folders_say(cli):
    for at, folder in enumerate(["m=1", "M=[2]"]):
        written(f"src/{folder}/0.parquet", {"id": [at], "file_index": [0], "filename": ["x"]})
    flat = written("flat.parquet", {"id": [0, 1], "file_index": [0, 0], "filename": ["x", "x"], "m": ["1", "1"]})
    assert differences(cli, "src/*/*.parquet", flat) == {1: "changed"}


def test_statistics_that_leave_out_nan_do_not_hide_it(cli):
    source = written("s.parquet", {"id": [1, 2], "v": [1.0, 1.0]})
    target = written("t.parquet", {"id": [1, 2], "v": [1.0, float("nan")]})
    assert differences(cli, source, target) == {2: "changed"}
    assert reconcile(cli, source, target, "--where", "v <> 1").types == ["row_count_mismatch"]


def test_decimals_with_the_wrong_statistics_of_an_old_writer(cli):
    """Before version 1.10, parquet-mr sorted a decimal's bytes as signed, and so took 2.00 for less than 1.00."""
    numbers = pa.array(map(Decimal, ("1.00", "2.00", "24.00")), pa.decimal128(13, 2))
    content = Path(written("old.parquet", {"v": numbers}, store_schema=False, use_dictionary=False)).read_bytes()
    least, most = (cents.to_bytes(6) for cents in (100, 2400))
    # In Thrift, each field starts with its distance from the one before. Only the two old fields are kept.
    start = content.rindex(b"\x18\x06" + most + b"\x18\x06" + least)
    end = content.index(b"\x00", content.rindex(least) + 6)
    old_fields = b"\x18\x06" + most + b"\x18\x06" + (200).to_bytes(6)
    footer_size = int.from_bytes(content[-8:-4], "little") - (end - start) + len(old_fields)
    content = content[:start] + old_fields + content[end:-8] + footer_size.to_bytes(4, "little") + b"PAR1"
    saved("old.parquet", content.replace(b"parquet-cpp-arrow", b"parquet-mr 1.8.2 "))
    assert duckdb.sql("SELECT stats_min, stats_min_value FROM parquet_metadata('old.parquet')").fetchall() == [
        ("2.00", None)
    ]
    changed = written("new.parquet", {"v": pa.concat_arrays([numbers[1:2], numbers[1:]])})
    rows = reconcile(cli, "old.parquet", changed, "--rows").json["rows"]
    assert (rows["missing"], rows["unexpected"]) == (1, 1)


def test_an_encoding_that_only_arrow_reads(cli):
    split = {"use_dictionary": False, "column_encoding": {"v": "BYTE_STREAM_SPLIT"}}
    source = written("s.parquet", {"id": [1, 2], "v": pa.array([b"ab", b"cd"], pa.binary(2))}, **split)
    assert differences(cli, source, written("t.parquet", {"id": [1, 2], "v": [b"ab", b"ce"]})) == {2: "changed"}


def test_each_fault_of_a_file_gets_its_own_sentence(cli):
    good = written("good.parquet", {"id": [1], "v": ["a"]})
    invalid = pa.array([b"\xff"]).view(pa.string())
    faults = {
        "not UTF-8": written("text.parquet", {"id": [1], "v": invalid}, write_statistics=False),
        "encrypted": saved("secret.parquet", b"PARE" + bytes(99) + b"PARE"),
        "footer is missing": saved("cut.parquet", Path(good).read_bytes()[:-9]),
    }
    for cause, file in faults.items():
        assert cause in refusal(reconcile(cli, good, file, "--key id --rows"))
    pq.write_table(pa.table([[1], [2]], ["id", "id"]), "twice.parquet")
    assert "two columns named 'id'" in refusal(reconcile(cli, good, "twice.parquet"))


def test_a_value_over_the_limit_is_refused(cli, new_db):
    source, target = (written(f"{name}.parquet", {"v": ["x" * 65_000_000]}) for name in "st")
    assert "limit of 64 MB" in refusal(reconcile(cli, source, target, "--rows"))
    db = new_db("sqlite")
    db.load("s", "v TEXT", [("x" * 65_000_000,)])
    assert "limit of 64 MB" in refusal(reconcile(cli, db, written("small.parquet", {"v": ["x"]}), "--rows"))


MEASURED = """
import json, sys, tieout
result = tieout.reconcile(key="id", rows=True, show=1, **json.loads(sys.argv[1]))
peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
print(json.dumps([result.rows.changed, result.rows.sample[0]["key"], result.notes, peak]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="It reads the peak memory from /proc.")
@pytest.mark.parametrize("held_in", ["parquet", "duckdb", "postgres"])
@pytest.mark.slow
def test_three_hundred_values_of_a_megabyte_stay_within_the_memory_limit(new_db, held_in):
    block = random.Random(1).randbytes(5000).hex()
    texts = [f"{n:03}{block * 100}" for n in range(300)]
    changed = [texts[0], *(text + "!" for text in texts[1:151]), *texts[151:]]
    source = {"source": written("s.parquet", {"id": range(300), "v": texts})}
    if held_in != "parquet":
        db = new_db(held_in)
        db.execute("CREATE TABLE s (id int, v text)")
        text = f"lpad(n || '', 3, '0') || repeat('{block}', 100)"
        db.execute(f"INSERT INTO s SELECT n, {text} FROM generate_series(0, 299) AS numbers(n)")
        source = {"source": "s", "source_connection": db.url}
    sides = source | {"target": written("t.parquet", {"id": range(300), "v": changed})}
    output = subprocess.run([sys.executable, "-c", MEASURED, json.dumps(sides)], capture_output=True, text=True)
    assert output.returncode == 0, output.stderr
    count, first, notes, peak = json.loads(output.stdout)
    assert (count, first) == (150, {"id": 1})
    assert "SHA-256" in notes[0]
    assert peak < 10**9


def test_leniency_applies_before_a_long_value_is_hashed(cli):
    long = "x" * 1_000_000
    source = written("s.parquet", {"id": range(40), "v": [long + "a"] * 39 + ["a"]})
    target = written("t.parquet", {"id": range(40), "v": [long + "b"] + [long + "A"] * 38 + ["A"]})
    result = reconcile(cli, source, target, "--key id --rows --ignore-case").json
    assert (result["rows"]["changed"], "SHA-256" in result["notes"][0]) == (1, True)


def test_hundreds_of_columns_in_one_large_row_group_fit_the_least_memory(cli):
    columns = ", ".join(f"CAST(hash(id, {at}) >> 1 AS BIGINT) AS c{at}" for at in range(150))
    for name, last in (("s", "0"), ("t", "id = 7")):
        rows = f"SELECT id, {columns}, CAST({last} AS INTEGER) AS n FROM range(100000) AS t(id)"
        duckdb.execute(f"COPY ({rows}) TO '{name}.parquet'")
    rows = reconcile(cli, "s.parquet", "t.parquet", "--key id --rows --memory-limit 400MB").json["rows"]
    assert (rows["changed"], rows["unchanged"]) == (1, 99_999)
