"""Laws that hold for every pair of engines and Parquet, under both methods, on seeded values with every extreme."""

import math
import random
import struct
from datetime import date, datetime, timedelta
from decimal import Context, Decimal
from itertools import product

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tieout
from tests.databases import DATABASES, WAREHOUSES

SEED = 20300131
WIDE = Context(prec=50)
COLUMNS = {
    "i": ("int", pa.int64(), [0, -1, 2**63 - 1, -(2**63), 2**32, 2**53 + 1]),
    "d": ("decimal", pa.decimal128(18, 4), [Decimal(x) for x in ("0", "-0.0001", "99999999999.9999", "5.25", "100")]),
    "w": ("wide", pa.decimal128(38, 9), [Decimal(f"{sign}{'9' * 29}.{'9' * 9}") for sign in "+-"] + [Decimal("0.5")]),
    "f": (
        "float",
        pa.float64(),
        [0.0, -0.0, 0.1, 5e-324, 1.7976931348623157e308, -2.2250738585072014e-308, 1e15, 1e-5],
    ),
    "s": (
        "text",
        pa.string(),
        ["", " ", "a", "A", "a ", "é", "e\u0301", "😀", "|", "^n", "^b|^a", "a\nb", "NULL", "'\"\\"],
    ),
    "u": ("text", pa.string(), ["", "x", "00123", "1.50", "aaaaaaa1bbbbbbb2", "%s ?"]),
    "b": ("bool", pa.bool_(), [True, False]),
    "day": ("date", pa.date32(), [date.min, date.max, date(1970, 1, 1), date(2024, 2, 29), date(1582, 10, 10)]),
    "t": ("timestamp", pa.timestamp("us"), [datetime.min, datetime.max, datetime(1969, 12, 31, 23, 59, 59, 999999)]),
    "raw": ("binary", pa.binary(), [b"", b"\x00", b"\xff\xfe", b"|"]),
}
NAMES = list(COLUMNS)
PLACES = [*DATABASES, "parquet"]
# Its other pairs would add only time.
TRINO_AND_PARTNERS = {"trino", "parquet", "postgres"}


def ordinary(name, rng):
    moment = datetime(2020, 1, 1) + timedelta(microseconds=rng.randrange(10**14))
    return {
        "i": rng.randrange(-(10**12), 10**12),
        "d": Decimal(rng.randrange(-(10**9), 10**9)).scaleb(-4),
        "w": WIDE.scaleb(Decimal(rng.randrange(-(10**37), 10**37)), -9),
        "f": rng.choice([rng.uniform(-1e6, 1e6), struct.unpack("d", struct.pack("Q", rng.randrange(2**62)))[0]]),
        "b": rng.random() < 0.5,
        "day": moment.date(),
        "t": moment,
        "raw": rng.randbytes(3),
    }.get(name, "".join(rng.choices("ab Zß字^|", k=rng.randrange(12))))


def nudged(name, value):
    """The nearest other value: the hardest change to find."""
    if value is None:
        return COLUMNS[name][2][0]
    if name in ("i", "d", "w"):
        step = {"i": 1, "d": Decimal("0.0001"), "w": Decimal("1e-9")}[name] * (-1 if value > 0 else 1)
        return value + step if name == "i" else WIDE.add(value, step)
    if name in ("day", "t"):
        return value + (timedelta(days=1) if name == "day" else timedelta(microseconds=1)) * (
            -1 if value.year > 1 else 1
        )
    if name == "f":
        return math.nextafter(value, 1 if value <= 0 else 0)
    return not value if name == "b" else value + (b"\x00" if name == "raw" else " ")


def make_variants():
    """For each variant: the target's rows, and the differences that must be found, as (kind, key, columns)."""
    rng = random.Random(SEED)
    rows = {}
    for key in range(40):
        rows[key] = {
            n: c[2][key] if key < len(c[2]) else None if key % 7 == 0 else ordinary(n, rng) for n, c in COLUMNS.items()
        }
    rows[30] |= {"i": 1, "d": Decimal("5.25"), "s": "ab", "u": "c"}
    rows[31] |= {"i": 7, "s": "left", "u": "right"}
    rows[32] |= {"i": 8, "u": "aaaaaaa1bbbbbbb2"}

    def variant(changes, lost=(), added=()):
        target = {key: row | changes.get(key, {}) for key, row in rows.items() if key not in lost}
        found = [("changed", key, sorted(cells)) for key, cells in changes.items()]
        found += [("missing", key, None) for key in lost] + [("unexpected", key, None) for key in added]
        return target | dict.fromkeys(added, rows[3]), sorted(found, key=lambda item: item[1])

    def changed(key, name):
        return {key: {name: nudged(name, rows[key][name])}}

    variants = {
        "source": variant({}),
        "copy": variant({}),
        "lost": variant({}, lost=[14]),
        "added": variant({}, added=[-5]),
    }
    variants |= {f"one {name}": variant(changed(rng.randrange(16), name)) for name in NAMES}
    variants["every extreme"] = variant(
        {key: {n: nudged(n, rows[key][n]) for n in NAMES} for key in range(15)}, [20], [99]
    )
    variants["to null"] = variant({key: {name: None} for key, name in zip([0, 1, 2, 3, 0], NAMES[4:], strict=False)})
    variants |= {
        "sign flipped": variant({30: {"d": Decimal("-5.25")}}),
        "off by 2**32": variant({30: {"i": 2**32}, 31: {"i": 7 + 2**32}}),
        "swapped between rows": variant({31: {"i": 8}, 32: {"i": 7}}),
        "swapped between columns": variant({31: {"s": "right", "u": "left"}}),
        "moved across a boundary": variant({30: {"s": "a", "u": "bc"}}),
        "last bytes of blocks": variant({32: {"u": "aaaaaaa2bbbbbbb1"}}),
    }
    return variants


VARIANTS = make_variants()
NOT_FINITE = {"nan source": [math.nan, math.inf, -math.inf], "nan copy": [math.nan, math.inf, -math.inf]}
NOT_FINITE["nan changed"] = [None, -math.inf, math.nan]


def table_rows(holds_nan):
    rows = [
        [name, key, f"k|{key}", *row.values()] for name, (target, _) in VARIANTS.items() for key, row in target.items()
    ]
    rows += [
        [name, key, f"k|{key}", *VARIANTS["source"][0][key].values()]
        for name in ("twice", "twice too")
        for key in (1, 1, 2)
    ]
    for name, floats in NOT_FINITE.items() if holds_nan else ():
        rows += [[name, key, "", *(x if n == "f" else None for n in NAMES)] for key, x in enumerate(floats)]
    return rows


@pytest.fixture(scope="module")
def place(server_of, tmp_path_factory):
    """All variants in one table, shuffled for each engine: its name, URL, whether it holds NaN, and database."""
    folder, loaded = tmp_path_factory.mktemp("laws"), {}

    def load(engine):
        kind = DATABASES.get(engine)
        holds_nan = kind is None or kind.holds_nan
        rows = table_rows(holds_nan)
        random.Random(engine).shuffle(rows)
        if kind is None:
            types = {"variant": pa.string(), "id": pa.int64(), "code": pa.string()} | {
                n: c[1] for n, c in COLUMNS.items()
            }
            pq.write_table(pa.table(list(zip(*rows, strict=True)), schema=pa.schema(types)), folder / "laws.parquet")
            return folder / "laws.parquet", None, holds_nan, None
        db = kind(folder, server_of(kind.server_type))
        db.load("laws", {"variant": "text", "id": "int", "code": "text"} | {n: c[0] for n, c in COLUMNS.items()}, rows)
        return "laws", db.url, holds_nan, db

    return lambda engine: loaded.get(engine) or loaded.setdefault(engine, load(engine))


def is_slow(*engines):
    return any(engine in DATABASES and DATABASES[engine].slow for engine in engines)


def reconcile(place, source, target, variant, baseline="source", **options):
    source_column, target_column = ('"variant"' if engine == "snowflake" else "variant" for engine in (source, target))
    return tieout.reconcile(
        source=place(source)[0],
        target=place(target)[0],
        source_connection=place(source)[1],
        target_connection=place(target)[1],
        source_where=f"{source_column} = :a",
        target_where=f"{target_column} = :b",
        param={"a": baseline, "b": variant},
        **{"key": "id", "rows": True, "exclude": "variant", "show": 100} | options,
    )


def assert_finds_just(result, variant):
    found = [
        (row["kind"], row["key"]["id"], sorted(row["source"]) if row["kind"] == "changed" else None)
        for row in result.rows.sample
    ]
    assert found == VARIANTS[variant][1], variant
    assert result.passed == (not found)
    assert result.rows.unchanged + result.rows.changed + result.rows.missing == 40


def every_pair():
    """Each place with itself and with the next one is a quick test. The rest of the square is slow."""
    near = [place for place in PLACES if place not in WAREHOUSES]
    quick = {*zip(near, near, strict=True), *zip(near, near[1:] + near[:1], strict=True)}
    pairs = [pair for pair in product(PLACES, PLACES) if "trino" not in pair or set(pair) <= TRINO_AND_PARTNERS]
    return [pytest.param(*pair, marks=() if pair in quick else pytest.mark.slow) for pair in pairs]


@pytest.mark.parametrize(("source", "target"), every_pair())
def test_a_copy_matches_and_each_difference_is_found_alone(place, source, target):
    # Each pair takes its own draw of the single faults; the pairs together take them all many times.
    single = random.Random(source + target).choice([name for name, (_, found) in VARIANTS.items() if len(found) == 1])
    runs = [(method, variant) for method in ("exact", "checksum") for variant in ("copy", "every extreme", single)]
    brief = source != target and is_slow(source, target)
    if brief:  # a pair and its reverse share the two methods; the rows left alone stand for the copy
        runs = [("exact", "every extreme")] if source < target else [("checksum", single)]
    for method, variant in runs:
        result = reconcile(place, source, target, variant, method=method)
        assert_finds_just(result, variant)
        assert result.rows.method == method
    if place(source)[2] and place(target)[2] and (not brief or source == "parquet"):
        for variant, changed in (("nan copy", 0), ("nan changed", 3)):
            assert reconcile(place, source, target, variant, "nan source", method="checksum").rows.changed == changed


@pytest.mark.parametrize("partner", ["itself", "parquet"])
@pytest.mark.parametrize("engine", PLACES)
def test_checksums_hide_nothing(place, engine, partner):
    """Against itself an engine uses its own fast hash; against another, SHA-256."""
    other = engine if partner == "itself" else "parquet" if engine not in ("duckdb", "parquet") else "sqlite"
    for variant in list(VARIANTS)[-7:]:
        assert_finds_just(reconcile(place, engine, other, variant, method="checksum"), variant)
    twice = reconcile(place, engine, other, "twice too", "twice", method="checksum")
    assert (twice.rows.status, twice.source.duplicate_keys, twice.target.duplicate_keys) == ("invalid_keys", 1, 1)
    assert [(row["key"], row["source_rows"], row["target_rows"]) for row in twice.rows.sample] == [({"id": 1}, 2, 2)]


@pytest.mark.parametrize("partner", ["itself", "parquet"])
@pytest.mark.parametrize("engine", PLACES)
def test_any_key_or_none_gives_the_same_answer(place, engine, partner):
    other = engine if partner == "itself" else partner
    for method in ("exact", "checksum"):
        for key, expected in ((["code", "id"], (15, 1, 1)), ((), (0, 16, 16))):
            rows = reconcile(place, engine, other, "every extreme", key=key, method=method).rows
            assert (rows.changed, rows.missing, rows.unexpected) == expected
    every = reconcile(place, engine, other, "copy", key=[name for name in NAMES if name != "f"], rows=False, exclude=())
    assert every.passed
    assert every.source.distinct_keys + every.source.null_keys == 40


@pytest.mark.parametrize("columns", [["i", "d", "b"], ["w"]], ids=["ordinary", "wide"])
@pytest.mark.parametrize("engine", PLACES)
def test_totals_are_exact(place, engine, columns):
    if columns == ["w"] and is_slow(engine):
        place(engine)[3].needs("wide totals")
    result = reconcile(place, engine, "parquet", "copy", sum=columns, by="day:month", rows=False)
    expected = dict.fromkeys(columns, Decimal(0))
    for row in VARIANTS["source"][0].values():
        for name in columns:
            expected[name] = WIDE.add(expected[name], Decimal(row[name] or 0))
    assert result.source.sums == expected
    assert result.passed


@pytest.mark.parametrize("engine", PLACES)
def test_fingerprints_do_not_depend_on_the_engine(place, engine):
    result = reconcile(place, engine, "parquet", "copy", fingerprint=True)
    assert result.source.fingerprint == result.target.fingerprint
    changed = reconcile(place, engine, "parquet", "one f", fingerprint=True)
    assert changed.source.fingerprint == result.source.fingerprint != changed.target.fingerprint
