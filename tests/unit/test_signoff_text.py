"""How a report quotes SQL and cells."""

import pytest

from tieout.render.visible import split_at_change, visible
from tieout.sql.shown import shown_sql


@pytest.mark.parametrize(
    ("dialect", "written", "shown"),
    [
        ("postgres", "SELECT a -- hunter2\n  FROM t /* hunter2 */ WHERE b", "SELECT a\n  FROM t WHERE b"),
        ("postgres", "pgp_sym_decrypt(card, $k$hunter2$k$) = lower('A')", "pgp_sym_decrypt(card, '***') = lower('A')"),
        (
            "postgres",
            "a = 'x://u:hunter2@h' AND b = 'me@example.test'",
            "a = 'x://h' /* cut */ AND b = 'me@example.test'",
        ),
        ("postgres", "url = 'http://h/p?page=2'", "url = 'http://h/p' /* cut */"),
        ("postgres", "pwd BETWEEN 'a' AND 'hunter2' AND b = 'c'", "pwd BETWEEN '***' AND '***' AND b = 'c'"),
        ("postgres", "pwd IN (SELECT 'hunter2' FROM t) OR b = 'c'", "pwd IN (SELECT '***' FROM t) OR b = 'c'"),
        ("postgres", "pwd = 471100 OR length(pwd) > 8 OR b = 2030", "pwd = '***' OR length(pwd) > 8 OR b = 2030"),
        ("postgres", "api_key::text = E'hunter2' OR a = 'b'", "api_key::text = '***' OR a = 'b'"),
        ("postgres", "'hunter2' = u.password OR a = 'b'", "'***' = u.password OR a = 'b'"),
        ("postgres", "md5(password) = md5('hunter2') AND a = 'b'", "md5(password) = md5('***') AND a = 'b'"),
        ("mysql", 'AES_DECRYPT(a, UNHEX("hunter2")) # hunter2', "AES_DECRYPT(a, UNHEX('***'))"),
        ("mysql", "SELECT /*+ hunter2 */ a FROM t", "SELECT  a FROM t"),
        ("clickhouse", "SELECT * FROM s3('u', 'id', 'hunter2')", "SELECT * FROM s3('***', '***', '***')"),
        ("duckdb", "FROM f(a, secret := 'hunter2') WHERE b = 'c'", "FROM f(a, secret := '***') WHERE b = 'c'"),
        ("duckdb", "f({'Authorization': 'Bearer hunter2'})", "f({'***': '***'})"),
        ("duckdb", "FROM f('host=h password=hunter2')", "FROM f('host=h password=***')"),
    ],
)
def test_sql_loses_its_comments_and_its_credentials(dialect, written, shown):
    assert shown_sql(written, dialect).text == shown


@pytest.mark.parametrize(
    "written",
    [
        "token = 'ETH' AND kind = 'authorization' AND note <> '-- kept'",
        "SELECT password_changed FROM t WHERE a = 'it''s'\n\nORDER  BY :n",
        "password_changed_at >= '2030-01-01'",
    ],
)
def test_other_sql_is_quoted_as_it_was_written(written):
    assert shown_sql(written, "postgres").text == written


def test_sql_that_cannot_be_read_is_withheld_with_its_parameters():
    shown = shown_sql("a = :b AND c = 'hunter2", "postgres")
    assert ("hunter2" in shown.text, shown.secret_parameters) == (False, {"b"})


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("é नमस्ते ภาษาไทย 한", "é नमस्ते ภาษาไทย 한"),
        ("\u212b", r"\u212b"),
        ("\u1112\u1161\u11ab", "\u1112\\u1161\\u11ab"),
        ("e\u0323\u0302", r"e\u0323\u0302"),
        ("a\ufe0f\u202e\U000e0041", r"a\ufe0f\u202e\U000e0041"),
    ],
)
def test_only_what_cannot_be_told_apart_is_escaped(text, shown):
    assert visible(text) == shown


def test_the_parts_of_a_change_never_overlap():
    assert split_at_change("aaa", "aa") == ("aa", "a", "")
    assert split_at_change("aa", "aaa") == ("aa", "", "")
