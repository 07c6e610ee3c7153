"""The parsers that tieout has of its own give a value or a plain error, whatever they are fed."""

from contextlib import suppress
from decimal import Decimal
from urllib.parse import quote

import pyarrow as pa
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tieout import TieoutError
from tieout.engines.packing import unpack
from tieout.engines.urls import parse_connection
from tieout.model.credentials import without_credentials
from tieout.model.names import printable, split_name
from tieout.model.units import parse_duration, parse_size
from tieout.recon.arguments import parse_allowance, parse_amount, parse_tolerance
from tieout.recon.equality.json_form import canonical_json
from tieout.sql.guard import guard_filter, guard_query


def pieces(*words):
    return st.lists(st.sampled_from(words) | st.text(max_size=2), max_size=9).map("".join)


@settings(max_examples=500)
@given(pieces("1", "0", ".", "e", "-", "+", "%", "ms", "h", " ", "MB", "nan", "inf", "_", "٣", "9" * 30, "e999"))
def test_amounts_durations_and_sizes(text):
    for parse in (parse_amount, parse_duration, parse_size, lambda *a: parse_tolerance(*a).amount):
        with suppress(TieoutError):
            assert 0 <= parse(text, "--flag") < Decimal("Infinity")
    with suppress(TieoutError):
        assert parse_allowance(text).amount >= 0


def test_their_right_values():
    assert [parse_duration(text, "") for text in ("90", "1h30m", "250ms", "1.5 s")] == [90, 5400, Decimal("0.25"), 1.5]
    assert [parse_size(text, "") for text in ("10", "500MB", "2GiB")] == [10, 5 * 10**8, 2**31]
    assert [str(parse_tolerance(text, "")) for text in ("0.10", "0.1%", "1ms", "1e-3")] == [
        "0.1",
        "0.1%",
        "0.001s",
        "0.001",
    ]


@given(st.lists(st.text(st.characters(exclude_characters="\0"), min_size=1), min_size=1, max_size=3))
def test_any_name_can_be_written_in_quotes(parts):
    assert split_name(".".join('"' + part.replace('"', '""') + '"' for part in parts)) == parts
    assert printable(parts[0]).isprintable()


@settings(max_examples=500)
@given(pieces(".", '"', "`", "a", "\0", "\n"))
def test_names(text):
    with suppress(TieoutError):
        assert all(split_name(text))


SCHEMES = st.sampled_from(["postgres", "mysql", "snowflake", "clickhouse", "sc", "bigquery", "sqlite", "duckdb"])


@settings(max_examples=500)
@given(SCHEMES, pieces("/", ":", "@", "?", "#", "[", "]", "%", "=", "&", ";", "host", "5432", "port=", "\0"))
def test_urls(scheme, rest):
    with suppress(TieoutError):
        assert "://" in parse_connection(f"{scheme}://{rest}").scope


@settings(max_examples=1000)
@given(
    SCHEMES,
    pieces("/", ":", "@", "?", "#", "%", "=", "&", ";", "12"),
    pieces("/", "@", "?", "=", ";"),
    st.sampled_from(["/db", ""]),
)
def test_no_password_reaches_a_scope_even_unencoded(scheme, before, after, path):
    assume(scheme != "sc")  # its URL has no password, and its token may hold anything
    url = f"{scheme}://user:{before}secret{after}@host{path}"
    assert "secret" not in without_credentials(url).lower()
    try:
        said = parse_connection(url).scope
    except TieoutError as error:
        said = str(error)
    assert "secret" not in said.lower()
    assert "user" not in said.lower()


@given(st.text(min_size=1))
def test_an_encoded_password_arrives_whole(password):
    assert parse_connection(f"mysql://u:{quote(password, safe='')}@h/d").password == password


@pytest.mark.parametrize(
    ("url", "scope"),
    [
        ("postgres://u:p@DB.example.com:5432/shop?sslmode=require", "postgresql://db.example.com/shop"),
        ("postgresql+psycopg://db.example.com/shop/", "postgresql://db.example.com/shop"),
        ("postgresql:///shop?host=db.example.com&port=6432&password=p", "postgresql://db.example.com:6432/shop"),
        ("mariadb://u:p%40@[::1]:3306/shop", "mysql://[::1]/shop"),
        ("snowflake://u:p@Acct/shop/public?warehouse=w", "snowflake://acct/SHOP/PUBLIC"),
        ("sc://spark:15003/;token=a/b@c", "sc://spark:15003"),
    ],
)
def test_scopes(url, scope):
    assert parse_connection(url).scope == scope


SQL = pieces(
    "a",
    " = ",
    "1",
    "'",
    '"',
    "`",
    ";",
    "--",
    "/*",
    "*/",
    "/*!",
    "\\",
    "(",
    ")",
    ":p",
    " OR ",
    "SELECT ",
    "\n",
    "$$",
    "#",
    "\0",
)


@settings(max_examples=500)
@given(
    SQL,
    st.sampled_from(["duckdb", "sqlite", "postgres", "mysql", "snowflake", "bigquery", "clickhouse", "spark", "trino"]),
)
def test_the_guard_passes_on_what_it_would_pass_again(text, dialect):
    for guard in (guard_filter, guard_query):
        try:
            once = guard(text, dialect, "--flag")
        except TieoutError:
            continue
        assert set(once.sql.split("\0")[1::2]) == once.names
        plain = "".join(f":{piece}" if at % 2 else piece for at, piece in enumerate(once.sql.split("\0")))
        assert guard(plain, dialect, "--flag").names == once.names


def test_the_guard_drops_comments_and_leaves_text_alone():
    guarded = guard_filter("a::text = ':b;' /*! OR 1 */ AND c[1:n] = :d -- ;", "postgres", "")
    assert (guarded.sql, guarded.names) == ("(a::text = ':b;' AND c[1:n] = \0d\0)", {"d"})


@given(st.lists(st.none() | pieces("^", "|", "n", "a", "b"), min_size=1, max_size=5))
def test_packed_rows_come_back_as_they_were(cells):
    packed = "|".join("^n" if cell is None else cell.replace("^", "^a").replace("|", "^b") for cell in cells)
    assert [array.to_pylist() for array in unpack(pa.array([packed] * 2), len(cells))] == [[cell] * 2 for cell in cells]


@given(pieces("[", "]", "{", "}", '"a"', ":", ",", "1", ".0", "e99999", "null", "NaN"))
def test_canonical_json_is_its_own_canonical_form(text):
    once = canonical_json(text)
    assert once == f"?{text}" or canonical_json(once) == once


@pytest.mark.parametrize("function", ["query", "procedure", "native_query", "raw_query"])
def test_a_table_function_that_passes_sql_on_to_another_server_is_refused(function):
    with pytest.raises(TieoutError, match="could write"):
        guard_query(f"SELECT * FROM TABLE(shop.system.{function}(query => 'EXECUTE p'))", "trino", "--flag")
