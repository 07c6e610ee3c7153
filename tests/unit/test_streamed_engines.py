"""The URLs of streamed engines, and the types of the two that no test can start."""

from datetime import UTC, date, datetime
from decimal import Decimal
from urllib.parse import quote_plus

import pytest
import sqlglot

from tieout import TieoutError
from tieout.engines.sqlalchemy import oracle, sql_server
from tieout.engines.sqlalchemy.errors import code_of
from tieout.engines.streamed import passages
from tieout.engines.streamed.arrays import ArrayMaker
from tieout.engines.urls import parse_connection
from tieout.model.credentials import without_credentials

ODBC = "Driver={ODBC Driver 18};Server=tcp:db,1433;Database=shop;UID=me;PWD={hunter2;Database=hunter2}}}"


@pytest.mark.parametrize(
    ("url", "engine", "scope"),
    [
        ("postgresql+pg8000://me:hunter2@db/shop", "postgresql", "postgresql://db/shop"),
        ("sqlalchemy+postgresql+pg8000://me:hunter2@db/shop", "sqlalchemy", "postgresql://db/shop"),
        ("mssql+pyodbc://me:hunter2@db:1433/shop?driver=ODBC+Driver+18", "sqlalchemy", "mssql://db/shop"),
        (f"mssql+pyodbc:///?odbc_connect={quote_plus(ODBC)}", "sqlalchemy", "mssql://tcp:db,1433/shop"),
        (f"mssql+pyodbc:///?odbc_connect={ODBC}", "sqlalchemy", "mssql://tcp:db,1433/shop"),
        ("oracle+oracledb://me:hunter2@db:1522/?service_name=sales", "sqlalchemy", "oracle://db:1522/sales"),
        ("oracle://me:hunter2@alias", "sqlalchemy", "oracle://alias"),
        ("db2+ibm_db://db/shop?pwd=hunter2", "sqlalchemy", "db2://db/shop"),
    ],
)
def test_a_scope_names_the_database_and_no_credential(url, engine, scope):
    connection = parse_connection(url)
    assert (connection.engine, connection.scope) == (engine, scope)
    assert parse_connection(connection.url) == connection
    assert "hunter2" not in without_credentials(url)


@pytest.mark.parametrize(
    "url",
    [
        "mssql+pyodbc://me:1/hunter2@db/shop",
        "mssql+pyodbc://me:a@hunter2@db/shop",
        "mssql+pyodbc://db/shop;PWD=hunter2",
        "oracle+oracledb:///?dsn=me/hunter2%40db",
        "nothing://me:hunter2@db/shop",
    ],
)
def test_a_url_that_could_leak_is_refused(url):
    with pytest.raises(TieoutError) as caught:
        parse_connection(url)
    assert (caught.value.type, "hunter2" in str(caught.value)) == ("usage", False)


def test_only_a_code_is_taken_from_an_error():
    assert code_of(Exception("42S02", "[42S02] hunter2")) == "42S02"
    assert code_of(KeyError("90210")) == "KeyError"
    assert code_of(ValueError("hunter2", "hunter2")) == "ValueError"


def arrived(passage, value):
    return ArrayMaker("c", passage).array([value, None]).to_pylist()[0]


# Each value is in the form that the maker's manual gives for the spelling.
@pytest.mark.parametrize(
    ("server", "described", "value", "held"),
    [
        (sql_server, ("datetime2(7)", 27, 7), "9999-12-31 23:59:59.9999999", "9999-12-31 23:59:59.9999999"),
        (sql_server, ("datetime2(7)", 27, 7), "2030-01-31 06:00:10.0000000", "2030-01-31 06:00:10"),
        (sql_server, ("datetime", 23, 3), "2030-01-31 06:00:00.997", datetime(2030, 1, 31, 6, 0, 0, 997000)),
        (sql_server, ("datetimeoffset(0)", 26, 0), "2030-01-31 06:00:00.0000000", datetime(2030, 1, 31, 6, tzinfo=UTC)),
        (sql_server, ("time(7)", 16, 7), "06:00:00.0000001", "06:00:00.0000001"),
        (sql_server, ("date", 10, 0), "0001-01-01", date.min),
        (sql_server, ("money", 19, 4), Decimal("922337203685477.5807"), Decimal("922337203685477.5807")),
        (sql_server, ("nchar(3)", 0, 0), "a  ", "a"),
        (oracle, ("NUMBER", 0, -127), ".71", "0.71"),
        (oracle, ("NUMBER", 0, -127), "-1.0E+70", f"-1{'0' * 70}.0"),
        (oracle, ("NUMBER", 126, -127), "." + "3" * 40, "0." + "3" * 40),
        (oracle, ("NUMBER", 18, 0), "9" * 18, 10**18 - 1),
        (oracle, ("NUMBER", 38, 0), "9" * 38, Decimal("9" * 38)),
        (oracle, ("DATE", None, None), " 2030-01-31 06:00:01", datetime(2030, 1, 31, 6, 0, 1)),
        (oracle, ("TIMESTAMP_TZ", 0, 6), " 2030-01-31 06:00:00.000000000", datetime(2030, 1, 31, 6, tzinfo=UTC)),
        (oracle, ("TIMESTAMP", 0, 9), " 2030-01-31 06:00:00.000000001", "2030-01-31 06:00:00.000000001"),
    ],
)
def test_a_type_arrives_whole(server, described, value, held):
    passage = server.passage_of(*described)
    assert arrived(passage, value) == held
    assert sqlglot.parse_one(passage.spelling.format("c"), "oracle" if server is oracle else "tsql")


@pytest.mark.parametrize(
    ("passage", "value"),
    [
        (oracle.passage_of("DATE", None, None), "-0044-03-15 00:00:00"),
        (oracle.passage_of("TIMESTAMP", 0, 6), " 2030-01-31 06:00:00.000000001"),
        (passages.INTEGER, Decimal("1.5")),
        (passages.INTEGER, 2**63),
        (passages.decimal(5, 1), Decimal("1.55")),
        (passages.decimal(5, 1), Decimal("NaN")),
        (passages.decimal(5, 1), Decimal("123456")),
        (passages.ANY_NUMBER, 0.1),
        (passages.DATE, datetime(2030, 1, 31, 6)),
        (passages.timestamp(), datetime(2030, 1, 31, tzinfo=UTC)),
        (passages.timestamp(zoned=True), datetime(2030, 1, 31)),
        (passages.TEXT, b"bytes"),
    ],
)
def test_a_value_that_would_be_bent_is_an_error(passage, value):
    with pytest.raises(TieoutError, match="did not arrive as a whole"):
        arrived(passage, value)


@pytest.mark.parametrize(
    ("server", "name"),
    [(sql_server, "sql_variant"), (sql_server, "geography"), (oracle, "INTERVAL_DS"), (oracle, "JSON")],
)
def test_any_other_type_is_refused_under_its_own_name(server, name):
    column = server.passage_of(name, 0, 0).column("c")
    assert (column.type, column.has_text) == (name, False)
