"""Frames, relations and streams hold to the laws, and lose nothing on their way in."""

from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tieout
from tests.conformance.test_laws import assert_finds_just, place, reconcile  # noqa: F401

KINDS = {
    "arrow": lambda table: table,
    "stream": lambda table: table.to_reader(),
    "pandas": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_arrow,
    "lazy": lambda table: pl.from_arrow(table).lazy(),
    "relation": lambda table: duckdb.connect().from_arrow(table),
}


@pytest.mark.parametrize("partner", ["itself", "parquet", "postgres"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_copy_matches_and_each_difference_is_found(place, kind, partner):  # noqa: F811
    table = pq.read_table(place("parquet")[0])

    def places(name):
        return (KINDS[kind](table), None) if name in (kind, "itself") else place(name)

    for method, variant in (("exact", "copy"), ("exact", "every extreme"), ("checksum", "last bytes of blocks")):
        assert_finds_just(reconcile(places, kind, partner, variant, method=method), variant)


def changed(source, target, **options):
    return list(tieout.reconcile(source=source, target=target, key="id", rows=True, **options).rows.columns)


def test_a_nan_is_null_in_pandas_and_a_value_in_polars():
    nulls = pa.table({"id": [1], "x": pa.array([None], pa.float64())})
    assert changed(pd.DataFrame({"id": [1], "x": [float("nan")]}), nulls) == []
    assert changed(pl.DataFrame({"id": [1], "x": [float("nan")]}), nulls) == ["x"]


def test_a_pandas_index_counts_only_if_it_is_named():
    frame = pd.DataFrame({"id": [0, 1], "x": [5, 6]})
    assert tieout.reconcile(source=frame.set_index("id"), target=frame.set_axis([7, 3]), key="id", rows=True).passed
    named = pd.DataFrame({"x": [5, 6]}).rename_axis("id")
    assert tieout.reconcile(source=named["x"], target=frame, key="id", rows=True).passed


@pytest.mark.parametrize(
    ("kind", "first", "second"),
    [
        (pa.timestamp("ns"), 1, 2),
        (pa.timestamp("ns", "Europe/Paris"), 1, 2),
        (pa.duration("ns"), 1, 2),
        (pa.time64("ns"), 1, 2),
        (pa.uint64(), 2**64 - 1, 2**64 - 2),
        (pa.decimal256(60, 0), Decimal(10**50), Decimal(10**50 + 1)),
        (pa.dictionary(pa.int8(), pa.string()), "a", "A"),
        (pa.list_(pa.float64()), [0.1], [0.10000000000000002]),
        (pa.month_day_nano_interval(), (1, 1, 1000), (1, 1, 2000)),
        (pa.month_day_nano_interval(), (1, 1, 1), (1, 1, 2)),
    ],
    ids=str,
)
def test_the_smallest_change_is_found_or_its_type_is_refused(kind, first, second):
    source, target = (pa.table({"id": [1], "x": pa.array([value], kind)}) for value in (first, second))
    try:
        assert changed(source, target) == ["x"]
    except tieout.TieoutError as error:
        assert error.type == "unsupported"
        assert first == 1, "only nanoseconds may be refused"


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (pd.DataFrame({"id": [1, 2], "x": ["planted", 2]}), "Column 'x'"),
        (pa.table([[1], [2]], names=["id", "ID"]), "no name of its own"),
        (42, "cannot be read as a table"),
        (duckdb.connect().sql("SELECT 1 AS id, TIMETZ '06:00:00+01' AS x"), "Cast it"),
    ],
    ids=["mixed", "twice", "number", "zoned"],
)
def test_what_cannot_be_read_is_refused_without_a_value(frame, words):
    with pytest.raises(tieout.TieoutError, match=words) as raised:
        changed(frame, pa.table({"id": [1], "x": [1]}))
    assert "planted" not in str(raised.value)


def test_a_frame_against_itself_proves_nothing():
    frame = pl.DataFrame({"id": [1]})
    with pytest.raises(tieout.TieoutError, match="same rows"):
        changed(frame, frame)


def test_a_frame_takes_filters_transforms_a_ledger_and_a_recheck():
    source = pa.table({"id": [1, 2, 3], "cents": [150, 250, 1], "nothing": [None] * 3}).to_reader()
    target = pl.DataFrame(
        {"id": [1, 2], "cents": [1.5, 2.6], "nothing": [None, None]}, schema_overrides={"nothing": pl.Int8}
    )
    flags = {"source_where": "id < 3", "transform": {"cents": "cents * 0.01"}, "recheck": 1, "recheck_wait": 0}
    result = tieout.reconcile(
        source=source, target=target, key="id", rows=True, expect_keys=target.select("id"), **flags
    )
    assert (result.rows.changed, result.completeness, result.source.scope) == (1, "complete", None)


@pytest.mark.parametrize("kind", KINDS)
def test_the_gate_learns_a_frame_and_stops_a_broken_one(kind):
    def gate(amounts):
        return tieout.ci(data=KINDS[kind](pa.table({"id": range(200), "amount": amounts})), as_table="sales")

    assert gate([n / 4 for n in range(200)]).tables_learned == ["sales"]
    assert [found.type for found in gate([None, None, None, 1.5] * 50).anomalies if found.severity == "CRITICAL"]


def test_differences_come_back_typed():
    moment = datetime(2030, 1, 31, 6, tzinfo=UTC)
    row = {"id": 2**62, "amount": Decimal("1.50"), "ratio": 0.1, "paid": True, "at": moment, "day": moment.date()}
    row |= {"clock": time(6, 0, 1), "raw": b"\xff", "code": "007"}
    source, target = pa.Table.from_pylist([row]), pa.Table.from_pylist([row | {"amount": Decimal("2.25")}])
    result = tieout.reconcile(source=source, target=target, key="id", rows=True, keep_differences=True)
    (found,) = result.differences().to_pylist()
    assert (found["kind"], found["id"], found["changed_columns"]) == ("changed", 2**62, "amount")
    assert {name: found[f"source_{name}"] for name in list(row)[1:]} | {"id": 2**62} == row
    assert found["target_amount"] == Decimal("2.25")
    assert "007" not in str(result.to_dict())
    same = tieout.reconcile(source=source, target=source.slice(0), key="id", rows=True, keep_differences=True)
    assert (same.differences().num_rows, same.differences().column_names) == (0, list(found))
    with pytest.raises(tieout.TieoutError, match="keep_differences"):
        tieout.reconcile(source=source, target=target, key="id", rows=True).differences()


def objects(*values):
    return pd.DataFrame({"id": range(len(values)), "x": pd.Series(values, dtype=object)})


DAY = date(2030, 1, 1)
NEIGHBOURS = [
    ([DAY, datetime(2030, 1, 2, 5)], [DAY, datetime(2030, 1, 2, 9)]),
    ([pd.Timestamp(1)], [pd.Timestamp(2)]),
    ([np.datetime64(1, "ns")], [np.datetime64(2, "ns")]),
    ([pd.Timedelta(1)], [pd.Timedelta(2)]),
    ([time(5, tzinfo=UTC)], [time(5, tzinfo=timezone(timedelta(hours=3)))]),
    ([{"a": 1}, {"b": 2}], [{"a": 1, "b": None}, {"b": 2}]),
    ([[DAY, datetime(2030, 1, 2, 5)]], [[DAY, datetime(2030, 1, 2, 9)]]),
    ([np.array([0.1])], [np.array([0.10000000000000002])]),
    ([Decimal("NaN"), Decimal("Infinity")], [None, Decimal("Infinity")]),
    ([2**70, 1], [2**70 + 1, 1]),
    ([UUID(int=1), pd.NA], [UUID(int=2), None]),
]


@pytest.mark.parametrize(("first", "second"), NEIGHBOURS, ids=str)
def test_python_objects_keep_all_that_they_hold(first, second):
    assert changed(objects(*first), objects(*first)) == []
    assert changed(objects(*first), objects(*second)) == ["x"]


@pytest.mark.parametrize(
    "values",
    [[DAY, 0], ["a", b"b"], [True, 1], [{1, 9}], [2**53 + 1, 0.5], [datetime(2030, 1, 1), datetime.now(UTC)]],
    ids=type,
)
def test_a_column_of_several_kinds_is_refused_unless_it_is_left_out(values):
    with pytest.raises(tieout.TieoutError, match="Column 'x'"):
        changed(objects(*values), objects(*values))
    with pytest.raises(tieout.TieoutError):
        changed(objects(*values), objects(*values), exclude="x", where="x IS NOT NULL")
    assert changed(objects(*values), objects(*values), exclude="x") == []


def test_an_index_that_differs_from_the_column_of_its_name_is_refused():
    frame = pd.DataFrame({"id": [1], "x": [5]})
    assert changed(frame.set_index("id", drop=False), frame) == []
    with pytest.raises(tieout.TieoutError, match="both called 'x'"):
        changed(frame.set_index(pd.Index([7], name="x")), frame)


def relation(value):
    return duckdb.connect().sql(f"SELECT 0 AS id, {value} AS x, [1] AS nested")


SAME = {
    "structs": lambda: [pl.DataFrame({"id": range(1025), "x": [{"a": str(n)} for n in range(1025)]}) for _ in range(2)],
    "categories": lambda: [
        pl.DataFrame({"id": [0], "x": [["a"]]}).cast({"x": pl.List(kind)}) for kind in (pl.Categorical, pl.String)
    ],
    "wide": lambda: [pl.DataFrame({"id": [0], "x": pl.Series([2**70], dtype=pl.Int128)}), objects(2**70)],
    "dictionaries": lambda: [objects({"a": 1}, {}), objects('{"a": 1}', "{}")],
    "bins": lambda: [pd.DataFrame({"id": [0], "x": pd.cut([1], [0, 5])}), objects("(0, 5]")],
    "sparse": lambda: [pd.DataFrame({"id": [0], "x": pd.arrays.SparseArray([3])}), objects(3)],
    "empty": lambda: [pd.DataFrame({"id": [0], "x": [np.nan]}), pa.table({"id": [0], "x": pa.nulls(1, pa.date32())})],
    "json": lambda: [relation("""'{"a":1,"b":2}'::JSON"""), relation("""'{"b":2, "a":1}'::JSON""")],
    "uuid": lambda: [relation(f"'{UUID(int=255)}'::UUID"), relation(f"upper('{UUID(int=255)}')")],
    "interval": lambda: [relation("INTERVAL 1 DAY"), relation("INTERVAL 24 HOUR")],
}


@pytest.mark.parametrize("case", SAME)
def test_the_same_values_in_another_form_are_equal(case):
    assert changed(*SAME[case]()) == []
