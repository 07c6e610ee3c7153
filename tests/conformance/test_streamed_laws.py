"""The laws, on streamed engines."""

import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.conformance import test_laws as laws
from tests.databases import DATABASES
from tests.streamed import STREAMED, Firebird, law_loader, server_loader
from tieout.plugins import check_laws
from tieout.plugins.law_table import LawTable
from tieout.plugins.laws import TABLE, Place, broken_laws

pytestmark = pytest.mark.slow

FIREBIRD_LACKS = ["wide_decimals", "microseconds"]


@pytest.fixture(scope="module")
def place(server_of, tmp_path_factory):
    """As the fixture of the same name among the laws, for the streamed engines and their partners."""
    folder, loaded = tmp_path_factory.mktemp("streamed_laws"), {}
    columns = {"variant": "text", "id": "int", "code": "text"} | {name: one[0] for name, one in laws.COLUMNS.items()}

    def load(engine):
        if engine == "parquet":
            types = [pa.string(), pa.int64(), pa.string(), *(one[1] for one in laws.COLUMNS.values())]
            schema = pa.schema(zip(columns, types, strict=True))
            pq.write_table(
                pa.table(list(zip(*laws.table_rows(True), strict=True)), schema=schema), folder / "a.parquet"
            )
            return folder / "a.parquet", None, True, None
        kind = STREAMED.get(engine) or DATABASES[engine]
        db, rows, declared = kind(folder, server_of(kind.server_type)), laws.table_rows(kind.holds_nan), columns
        if kind is Firebird:
            # Its timestamps have four digits, so these are stored as text. The laws for plugins try its own.
            declared = {"VARIANT" if name == "variant" else name: type for name, type in columns.items()} | {
                "t": "text"
            }
            as_text = [at for at, name in enumerate(declared) if name in ("w", "t")]
            rows = [[str(x) if at in as_text and x is not None else x for at, x in enumerate(row)] for row in rows]
        db.load("laws", declared, rows)
        return "laws", db.url, kind.holds_nan, db

    yield lambda engine: loaded.get(engine) or loaded.setdefault(engine, load(engine))
    if "firebird" in loaded:
        loaded["firebird"][3].close()


@pytest.mark.parametrize(
    ("engine", "partner"), [("firebird", "itself"), ("firebird", "postgres"), *((one, "parquet") for one in STREAMED)]
)
def test_a_copy_matches_and_each_difference_is_found_alone(place, engine, partner):
    laws.test_a_copy_matches_and_each_difference_is_found_alone(
        place, engine, engine if partner == "itself" else partner
    )


def test_firebird_passes_the_laws_of_checksums_and_keys(place):
    laws.test_checksums_hide_nothing(place, "firebird", "itself")
    laws.test_any_key_or_none_gives_the_same_answer(place, "firebird", "parquet")


@pytest.mark.parametrize("engine", STREAMED)
def test_totals_are_exact_and_fingerprints_do_not_depend_on_the_engine(place, engine):
    laws.test_totals_are_exact(place, engine, ["i", "d", "b", "w"])
    laws.test_fingerprints_do_not_depend_on_the_engine(place, engine)


def test_firebird_passes_the_laws_for_plugins_in_its_own_types(tmp_path, new_db):
    firebird, postgres, table = Firebird(tmp_path, None), new_db("postgres"), LawTable(FIREBIRD_LACKS)
    check_laws(firebird.url, law_loader(firebird), lacks=FIREBIRD_LACKS)
    law_loader(postgres, str.lower)(TABLE, table.to_arrow())
    assert list(broken_laws(table, Place(TABLE, firebird.url), Place(TABLE, postgres.url))) == []
    firebird.close()


def test_the_laws_for_plugins_fail_an_engine_that_loses_digits(tmp_path):
    firebird = Firebird(tmp_path, None)
    with pytest.raises(AssertionError, match=r"Against itself: The method exact must find every .*SEEN_AT"):
        check_laws(firebird.url, law_loader(firebird), lacks=["wide_decimals"])
    firebird.close()


def test_postgres_passes_the_laws_for_plugins_as_a_real_server_would_be_tried(new_db):
    url = new_db("postgres").url.replace("postgresql://", "postgresql+psycopg://")
    check_laws(f"sqlalchemy+{url}", server_loader(url))


@pytest.mark.parametrize(("server", "lacks"), [("MSSQL", ["nan"]), ("ORACLE", ["empty_text"])])
def test_a_real_server(server, lacks):
    url = os.environ.get(f"TIEOUT_TEST_{server}")
    if not url:
        pytest.skip(f"set TIEOUT_TEST_{server} to the URL of a database in which a table may be made")
    check_laws(url, server_loader(url), lacks=lacks)
