"""Every option of reconcile leaves a trace on the sign-off page, unless it is known to change nothing."""

import json
from dataclasses import fields
from pathlib import Path

import pytest

import tieout
from tests.reconciling import saved
from tests.signoff import PAGE, page_text
from tieout.cli.reconcile import reconcile as command
from tieout.recon.opening.visibility import Visibility
from tieout.recon.suite.config import PairConfig

ROWS = "id,name,amount,seen\n1,a,10,2030-01-01 10:00:00\n2,b,20,2030-01-02 10:00:00\n"
BASE = {"source": "s.csv", "target": "t.csv", "key": "id", "rows": True}

# These change neither what is compared nor what is forgiven.
INERT = {
    "bound the run, which ends in an error past them": {"timeout", "memory_limit", "max_bytes", "jobs"},
    "say where the result goes": {"html", "junit", "markdown", "record", "diff_file", "keep_differences", "output"},
    "alert, or report an error": {"webhook", "email", "explain", "error_exit_code", "debug"},
    "writes no page": {"dry_run"},
    "only paces the rechecks, whose outcome is stated": {"recheck_wait"},
    "only says how a name is looked up, and the page has what was found": {"allow_files"},
    "only holds the other options": {"config"},
}

# For each option: the keywords that set it, and the text that the page has with them and lacks without the option.
TRACES = {
    "source": ({"source": "other.csv"}, "Source: other.csv"),
    "target": ({"target": "other.csv"}, "Target: other.csv"),
    "where": ({"where": "id > 0"}, "the source and the target that fail this filter id > 0"),
    "source_where": ({"source_where": "id > 0"}, "Rows of the source that fail this filter id > 0"),
    "target_where": ({"target_where": "id > 0"}, "Rows of the target that fail this filter id > 0"),
    "show_params": ({"show_params": True, "where": "id > :n", "param": "n=-47"}, ':n = "-47"'),
    "map": ({"map": "name=label", "target": "renamed.csv", "rows": False}, "name → label"),
    "transform": ({"transform": "name=lower(name)"}, "--transform name=lower(name)"),
    "target_transform": ({"target_transform": "name=lower(name)"}, "--target-transform name=lower(name)"),
    "source_timezone": ({"source_timezone": "Asia/Tokyo"}, "--source-timezone Asia/Tokyo"),
    "target_timezone": ({"target_timezone": "Asia/Tokyo"}, "--target-timezone Asia/Tokyo"),
    "source_version": ({"source_version": "extract 12"}, "Version extract 12"),
    "target_version": ({"target_version": "load 12"}, "load 12"),
    "key": ({"key": "name"}, "The keys name"),
    "sum": ({"sum": "amount"}, "Totals amount"),
    "non_null": ({"non_null": "name"}, "Counts of values name"),
    "tolerance": ({"tolerance": "0.5", "sum": "amount"}, "totals within 0.5"),
    "by": ({"by": "seen:day"}, "2 groups By seen:day"),
    "rollup": ({"rollup": "target", "sum": "amount"}, "--rollup target"),
    "column": ({"column": "name"}, "Not compared: 2 columns amount, seen"),
    "exclude": ({"exclude": "seen"}, "Not compared: 1 column seen"),
    "column_tolerance": ({"column_tolerance": "amount=2%"}, "amount within 2%"),
    "trim": ({"trim": True}, "--trim Blanks around text"),
    "ignore_case": ({"ignore_case": True}, "--ignore-case"),
    "empty_as_null": ({"empty_as_null": True}, "--empty-as-null"),
    "repeated_keys": ({"repeated_keys": "compare"}, "--repeated-keys compare"),
    "allow_differences": ({"allow_differences": 3}, "up to 3 of the rows may differ"),
    "method": ({"method": "checksum", "source": "s", "target": "t"}, "method: checksum"),
    "show": ({"show": 1, "target": "changed.csv"}, '"planted"'),
    "redact": ({"redact": "name", "show": 1, "target": "changed.csv"}, "[redacted]"),
    "accepted": ({"accepted": "agreed.csv", "target": "changed.csv"}, "--accepted agreed.csv (1 excused)"),
    "recheck": ({"recheck": 2, "source": "s", "target": "t"}, "--recheck 2 (0 settled)"),
    "repair_sql": ({"repair_sql": "fix.sql", "source": "changed.csv", "target": "t"}, "fix.sql has the repair"),
    "fingerprint": ({"fingerprint": True}, "Fingerprint"),
    "schema_diff": ({"schema_diff": True}, "What the catalogs declare"),
    "expect_rows": ({"expect_rows": 2}, "--expect-rows 2"),
    "min_rows": ({"min_rows": 0}, "--min-rows 0"),
    "expect_keys": ({"expect_keys": "other.csv"}, "--expect-keys other.csv"),
    "manifest": ({"manifest": "manifest.json"}, "--manifest manifest.json"),
    "encoding": ({"encoding": "cp1252"}, "--encoding cp1252"),
    "delimiter": ({"delimiter": ","}, "--delimiter ,"),
    "skip_rows": ({"skip_rows": 1, "source": "titled.csv", "target": "t"}, "--skip-rows 1"),
    "skip_after_header": ({"skip_after_header": 1}, "--skip-after-header 1"),
    "skip_footer": ({"skip_footer": 1}, "--skip-footer 1"),
    "null_text": ({"null_text": ["N/A", " "]}, "--null-text N/A; --null-text ' '"),
    "decimal_comma": ({"decimal_comma": True}, "--decimal-comma"),
    "thousands": ({"thousands": "space"}, "--thousands space"),
    "date_format": ({"date_format": "%d/%m/%Y"}, "--date-format %d/%m/%Y"),
    "sheet": ({"sheet": "March"}, "--sheet March"),
}
# Each of these needs more than two runs that differ in one keyword.
TESTED_APART = set()


def covers(*options):
    TESTED_APART.update(options)
    return lambda test: test


@pytest.fixture
def shop(new_db):
    for name in ("s.csv", "t.csv", "other.csv"):
        saved(name, ROWS)
    db = new_db("duckdb")
    db.execute(*(f"CREATE TABLE {name} AS FROM '{Path('s.csv').absolute()}'" for name in "st"))
    return db


def page_of(**keywords):
    """The page's text. Whatever the result calls in force must be in it."""
    result = tieout.reconcile(**keywords)
    result.write_html(PAGE)
    text = page_text()
    assert [phrase for phrase in result.in_force if phrase not in text] == []
    return text


def test_every_option_is_classified():
    options = {field.name for field in fields(PairConfig)} | {option.name for option in command.params}
    classified = [*TRACES, *TESTED_APART, *(option for group in INERT.values() for option in group)]
    assert sorted(classified) == sorted(options)


@pytest.mark.parametrize("option", TRACES)
def test_an_option_leaves_its_trace(shop, option):
    saved("renamed.csv", ROWS.replace("name", "label"))
    saved("changed.csv", ROWS.replace(",b,", ",planted,"))
    saved("titled.csv", f"March\n{ROWS}")
    saved("manifest.json", '{"row_count": 2}')
    if option == "accepted":
        tieout.reconcile(**BASE | {"target": "changed.csv", "diff_file": "agreed.csv"})
    keywords, trace = TRACES[option]
    others = {name: value for name, value in keywords.items() if name != option}
    assert trace in page_of(connection=shop.url, **BASE | keywords)
    assert trace not in page_of(connection=shop.url, **BASE | others)


@covers("rows")
def test_a_run_without_rows_says_so(shop):
    assert "Each row, in 4 columns" in page_of(**BASE)
    assert "Rows were not compared one by one" in page_of(**BASE | {"rows": False})


@covers("source_query", "target_query", "param")
def test_queries_and_their_parameters_are_stated(shop):
    text = page_of(connection=shop.url, source_query="FROM s WHERE id > :n", target_query="FROM t", param={"n": 0})
    assert "The source's query FROM s WHERE id > :n The target's query FROM t Parameters :n is withheld" in text


@covers("connection", "source_connection", "target_connection")
@pytest.mark.parametrize("role", ["source", "target"])
def test_each_sides_database_is_stated(shop, new_db, role):
    other = new_db("sqlite")
    other.load("t", {"id": "int"}, [(1,)])
    text = page_of(source="t", target="t", connection=shop.url, **{f"{role}_connection": other.url})
    assert f"{role.capitalize()}: t in sqlite://" in text
    assert "t in duckdb://" in text


@covers("exact_precision")
def test_exact_precision_takes_a_leniency_off_the_page(shop):
    shop.execute("ALTER TABLE t ALTER seen TYPE TIMESTAMP_S")
    tables = BASE | {"connection": shop.url, "source": "s", "target": "t"}
    assert "Forgiven seen compared to 0 digits after the second" in page_of(**tables)
    assert "Forgiven Nothing." in page_of(**tables, exact_precision=True)


@covers("source_as_of", "target_as_of")
@pytest.mark.parametrize("role", ["source", "target"])
def test_a_lakes_version_is_stated(shop, role):
    import pyarrow as pa
    from deltalake import write_deltalake

    for _ in range(2):
        write_deltalake("lake", pa.table({"id": [1, 2]}), mode="append")
    text = page_of(**{"source": "s.csv", "target": "t.csv", role: "./lake", f"{role}_as_of": 0})
    assert f"Later changes to the {role} It was read as of 0." in text


@covers("allow_partial_view")
def test_a_partial_view_is_stated(shop, monkeypatch):
    """test_visibility.py has the policies of real servers."""
    partial = Visibility(notes=(), is_partial=True)
    monkeypatch.setattr("tieout.recon.opening.session.check_visibility", lambda *_: partial)
    assert "--allow-partial-view Only what this account can see" in page_of(**BASE, allow_partial_view=True)


@covers("name", "exclude_tables", "select")
def test_a_suites_own_options_are_stated(shop):
    shop.execute(*(f"CREATE TABLE {name} AS FROM s" for name in ("old_a", "new_a", "old_tmp")))
    wildcard = {"name": "all", "source": "old_*", "target": "new_*", "exclude_tables": "old_tmp"}
    pairs = [wildcard, {"name": "the files", "source": "s.csv", "target": "t.csv"}]
    saved("tieout.yml", json.dumps({"reconcile": pairs}))
    tieout.reconcile_suite(connection=shop.url, select="all").write_html(PAGE)
    assert "Skipped by --select: 1 pair the files exclude_tables leaves out, in the source: old_tmp." in page_text()
