"""Delta and Iceberg tables, and Parquet in a bucket: only live rows are read, and only what is needed is fetched."""

import random
import sys
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import obstore
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from obstore.store import S3Store

import tieout
from tests.clouds import S3, new_bucket
from tests.conformance.test_laws import assert_finds_just, place, reconcile  # noqa: F401
from tests.lakes import LAKES, Delta, Iceberg
from tieout.buckets import RemoteObject

ORDERS = pa.table(
    {
        "id": range(30),
        "region": ["o'hare", "west", None] * 10,
        "day": [date(2030, 1, 1 + n // 10) for n in range(30)],
        "at": [datetime(2030, 1, 1 + n // 10, 6, tzinfo=UTC) for n in range(30)],
        "qty": [n % 7 for n in range(30)],
    }
)


def without(*ids):
    return ORDERS.filter(pc.invert(pc.is_in(ORDERS["id"], pa.array(ids))))


def compared(source, target, **options):
    return tieout.reconcile(source=source, target=target, **{"key": "id", "rows": True} | options)


@pytest.fixture(params=LAKES)
def lake(request):
    return LAKES[request.param]


@pytest.fixture
def bucket(server_of, monkeypatch):
    """Its URL, and what pyiceberg needs to write there."""
    cloud = server_of(S3)
    url = new_bucket(cloud, monkeypatch)
    for name, value in {"AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}.items():
        monkeypatch.setenv(name, value)
    keys = {"s3.access-key-id": "dummy", "s3.secret-access-key": "dummy"}
    return url, {"s3.endpoint": cloud.url, "s3.region": "us-east-1", "s3.resolve-region": "false", **keys}


@pytest.mark.parametrize("partner", ["itself", "parquet", "postgres"])
def test_a_copy_matches_and_each_difference_is_found(place, lake, partner):  # noqa: F811
    table = lake("laws", pq.read_table(place("parquet")[0]), "variant")

    def places(name):
        return (Path(table.name) if lake is Delta else table.name, None) if name in ("lake", "itself") else place(name)

    for method, variant in (("exact", "copy"), ("exact", "every extreme"), ("checksum", "last bytes of blocks")):
        assert_finds_just(reconcile(places, "lake", partner, variant, method=method), variant)


def test_a_table_is_compared_with_its_own_past(lake):
    table = lake("./orders", ORDERS, "region")
    first, before_the_delete = table.version, datetime.now(UTC)
    table.delete("id = 4")
    assert compared(table.name, without(4)).passed
    for as_of in (first, before_the_delete):
        result = compared(table.name, table.name, source_as_of=as_of)
        assert (result.rows.missing, result.source.version, result.target.version) == (1, first, table.version)
    for as_of, words in (("2001-01-01", "no such version"), (99, "no such version"), ("soon", "take a version")):
        with pytest.raises(tieout.TieoutError, match=words):
            compared(table.name, ORDERS, source_as_of=as_of)
    with pytest.raises(tieout.TieoutError, match="same rows"):
        compared(table.name, table.name, source_as_of=table.version)
    with pytest.raises(tieout.TieoutError, match="needs a Delta or an Iceberg table"):
        compared(table.name, ORDERS, target_as_of=0)


def test_rows_deleted_by_position_are_not_live(lake):
    table = lake("./orders", ORDERS, **({"delta.enableDeletionVectors": "true"} if lake is Delta else {}))
    table.delete_positions([3, 11])
    assert compared(table.name, without(3, 11)).passed
    assert compared(table.name, without(3, 11), where="id > 2").passed
    assert tieout.reconcile(source=table.name, target=ORDERS).source.row_count == 28


def test_a_renamed_column_keeps_its_values(lake):
    table = lake("./orders", ORDERS, "day", **({"delta.columnMapping.mode": "name"} if lake is Delta else {}))
    table.rename("qty", "units")
    assert compared(table.name, ORDERS, map={"units": "qty"}, where="day > '2030-01-01'").passed


def test_equality_deletes_are_refused():
    table = Iceberg("orders", ORDERS)
    table.delete_equal([3])
    with pytest.raises(tieout.TieoutError, match="equality deletes"):
        compared(table.name, ORDERS, where="id > 20")


def test_a_feature_that_the_reader_lacks_is_refused():
    table = Delta("./orders", ORDERS)
    features = {"readerFeatures": ["fromTheFuture"], "writerFeatures": ["fromTheFuture"]}
    table.commit({"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}})
    with pytest.raises(tieout.TieoutError) as raised:
        compared(table.name, ORDERS)
    assert raised.value.type == "unsupported"


def test_a_glob_over_a_delta_tables_files_says_what_it_may_hold():
    Delta("orders", ORDERS)
    assert "deleted rows" in compared("orders/*.parquet", ORDERS).notes[0]


@pytest.mark.parametrize(
    ("partition", "where"),
    [
        ("day", "day = :day"),
        ("day", "day BETWEEN DATE '2030-01-02' AND '2030-01-02' AND qty >= 0"),
        ("at", """"at" > '2030-01-01 08:00:00+02' AND "at" <= TIMESTAMP '2030-01-02 06:00:00'"""),
        ("region", "REGION IN ('o''hare', 'nowhere')"),
        ("qty", "(qty < 2 AND qty > -1)"),
    ],
)
def test_other_partitions_are_not_opened(lake, partition, where):
    table = lake("./orders", ORDERS, partition)
    flags = {"where": where, "param": {"day": "2030-01-02"} if ":day" in where else {}}
    kept = compared(ORDERS, ORDERS.slice(0, 0), keep_differences=True, **flags).differences()["id"]
    for path in Path("orders").rglob("*.parquet"):
        if pq.read_table(path, columns=["id"], partitioning=None)["id"][0] not in kept:
            path.unlink()
    assert 0 < compared(table.name, ORDERS, **flags).rows.unchanged == len(kept)
    with pytest.raises(tieout.TieoutError, match="lacks a file"):
        compared(table.name, ORDERS)


@pytest.mark.parametrize(
    "where",
    [
        "qty < 1.5",
        "qty = 1 OR qty = 2",
        "NOT qty = 1",
        "qty NOT IN (1, 2)",
        "qty NOT BETWEEN 1 AND 2",
        "qty <= '1.6'",
        "qty < 1e30",
    ],
)
def test_no_row_is_lost_to_a_condition_that_is_read_another_way(lake, where):
    result = compared(lake("./orders", ORDERS, "qty").name, ORDERS, where=where)
    assert result.passed
    assert result.rows.unchanged


def test_columns_that_stay_behind_are_still_known(lake):
    name = lake("./orders", ORDERS).name
    doubled = pa.concat_tables([ORDERS, ORDERS])
    assert compared(name, ORDERS, column="qty", transform={"qty": "qty + 0"}).not_compared == ["region", "day", "at"]
    assert compared(name, ORDERS.drop_columns("at"), exclude="at").passed
    assert compared(name, ORDERS, rows=False, where="#5 > 0").source.row_count == 25
    assert compared(doubled, name, column="qty").rows.status == "invalid_keys"


def test_a_catalog_comes_from_pyicebergs_own_config(monkeypatch):
    table = Iceberg("orders", ORDERS)
    monkeypatch.setenv("PYICEBERG_CATALOG__LAKE__URI", table.uri)
    assert compared("iceberg://lake/shop.orders", ORDERS).source.version == table.version
    for name, kind in (("lake/shop.absent", "not_found"), ("pond/shop.orders", "config"), ("me:pw@lake/a.b", "usage")):
        with pytest.raises(tieout.TieoutError) as raised:
            compared(f"iceberg://{name}", ORDERS)
        assert (raised.value.type, "pw" in str(raised.value)) == (kind, False)


def test_a_missing_library_is_named(monkeypatch):
    Delta("orders", ORDERS)
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(tieout.TieoutError, match="delta extra"):
        compared("./orders", ORDERS)


def test_the_gate_judges_a_tables_newest_day(lake):
    chance, today = random.Random(1), datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)

    def days(*ago, factor=1):
        times = [today - timedelta(days=n, minutes=-14 * at) for n in ago for at in range(100)]
        return pa.table({"created_at": times, "amount": [factor * chance.uniform(10, 20) for _ in times]})

    table = lake("./orders", days(*range(30, 1, -1)))
    assert tieout.ci(data=table.name, as_table="orders").tables_learned == ["orders"]
    table.append(days(1, factor=100))
    assert "distribution_shift" in [found.type for found in tieout.verify(data=table.name, as_table="orders").anomalies]


@pytest.mark.slow
def test_a_table_in_a_bucket(lake, bucket):
    url, storage = bucket
    table = lake(f"{url}/orders", ORDERS, "region", **(storage if lake is Iceberg else {}))
    first = table.version
    table.delete("id = 4")
    assert compared(table.name, without(4)).passed
    assert compared(table.name, ORDERS, source_as_of=first, where="region = 'west'").rows.unchanged == 10
    with pytest.raises(tieout.TieoutError) as raised:
        compared(table.name.replace("orders", "absent"), ORDERS)
    assert raised.value.type == "not_found"


@pytest.mark.slow
def test_parquet_in_a_bucket_is_fetched_by_column_and_partition(bucket, monkeypatch):
    (url, _), chance, fetched, chunks = bucket, random.Random(1), [], RemoteObject.chunks
    rows = pa.table({"id": range(2000), "photo": [chance.randbytes(1000) for _ in range(2000)], "qty": range(2000)})
    pq.write_table(rows, "part.parquet", row_group_size=1000)
    for year in (2029, 2030):
        obstore.put(S3Store(url.removeprefix("s3://")), f"year={year}/part.parquet", Path("part.parquet"))

    def counting(found, start, end):
        fetched.append((found.url, end - start))
        return chunks(found, start, end)

    monkeypatch.setattr(RemoteObject, "chunks", counting)
    flags = {"source_where": "year = 2030", "sum": "qty"}
    assert compared(f"{url}/*/*.parquet", rows, exclude=["photo", "year"], **flags).passed
    assert sum(size for _, size in fetched) < Path("part.parquet").stat().st_size / 5
    fetched.clear()
    assert compared(f"{url}/*/*.parquet", rows, exclude="year", **flags).passed
    assert sum(size for name, size in fetched if "2029" in name) < 100_000
