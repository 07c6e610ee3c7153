"""A wildcard beside explicit pairs: what replaces what, what is left out, and how the reports say so."""

import json
from pathlib import Path

import pytest

from tests.reconciling import refusal, saved

WILDCARD = {"source": "old.*", "target": "new.*"}
ORDERS = {"source": "old.orders", "target": "new.orders"}


@pytest.fixture
def db(new_db):
    """Only orders differs: by a blank in its note."""
    db = new_db("duckdb")
    for schema, note in (("old", "a"), ("new", "a ")):
        db.execute(
            f"CREATE SCHEMA {schema}",
            f"CREATE TABLE {schema}.events AS SELECT 1 AS n",
            f"CREATE TABLE {schema}.orders (id int PRIMARY KEY, note text, total double)",
            f"INSERT INTO {schema}.orders VALUES (1, '{note}', 2.5)",
        )
    return db


@pytest.fixture
def run(db, cli):
    def run(*pairs, flags="--output json"):
        saved("tieout.yml", json.dumps({"defaults": {"connection": db.url, "rows": True}, "reconcile": pairs}))
        return cli("reconcile", *flags.split())

    return run


def outcomes(suite):
    return [(result["name"], result["passed"]) for result in suite["results"]]


@pytest.mark.parametrize(
    "sides",
    [
        ORDERS,
        {"source": "OLD.Orders", "target": '"new".ORDERS'},
        {"source_query": "WITH events AS (SELECT * FROM old.orders) SELECT * FROM events", "target": "new.orders"},
    ],
)
def test_an_explicit_pair_replaces_the_wildcards_and_takes_the_declared_key(run, sides):
    own = sides | {"name": "own", "trim": True, "column_tolerance": {"total": 1}}
    suite = run(WILDCARD, own).json
    assert outcomes(suite) == [("new.events", True), ("own", True)]
    assert (suite["results"][1]["key"], suite["uncovered"]) == (["id"], [])
    for name in ("own", "new.orders"):
        alone = run(WILDCARD, own, flags=f"--select {name} --output json").json
        assert (outcomes(alone), alone["skipped"]) == ([("own", True)], 1)
        assert "--select skipped 1 pair." in alone["verdict"]
    assert outcomes(run(WILDCARD, own, flags="--select new.* --output json").json) == outcomes(suite)


@pytest.mark.parametrize(
    "sides",
    [
        {"source": "old.orders", "target": "main.copy"},
        {"source": "main.copy", "target": "new.orders"},
        {"source_query": "SELECT * FROM main.copy", "target": "new.orders"},
        {"source_query": "SELECT max(id) AS n FROM old.orders", "target_query": "SELECT max(id) AS n FROM new.orders"},
    ],
)
def test_a_pair_that_checks_something_else_replaces_nothing(db, run, sides):
    db.execute("CREATE TABLE main.copy AS SELECT * FROM old.orders")
    suite = run(WILDCARD, sides | {"name": "own", "trim": True}).json
    assert outcomes(suite) == [("new.events", True), ("new.orders", False), ("own", True)]


def test_a_renamed_table_is_neither_missing_nor_uncovered(db, run):
    db.execute("ALTER TABLE new.orders RENAME TO sales")
    assert run(WILDCARD).json["uncovered"] == [{"side": "target", "table": "new.sales", "excluded": False}]
    assert not run(WILDCARD, {"source": "old.orders", "target": "new.events", "rows": False}).json["passed"]
    suite = run(WILDCARD, {"source": "old.orders", "target": "new.sales", "trim": True}).json
    assert (outcomes(suite), suite["uncovered"]) == ([("new.events", True), ("new.sales", True)], [])


def test_every_report_states_what_made_the_pass_easier(db, run):
    db.execute("CREATE TABLE old.tmp_1 (n int)", "CREATE TABLE new.extra (n int)")
    pairs = [WILDCARD | {"exclude_tables": ["TMP_*"]}, ORDERS | {"trim": True}]
    suite = run(*pairs).json
    assert suite["verdict"] == (
        "PASSED: 2 of 2 pairs tie out. No pair reads new.extra."
        " In force: --trim (new.orders); exclude_tables leaves out old.tmp_1."
    )
    assert suite["uncovered"] == [
        {"side": "source", "table": "old.tmp_1", "excluded": True},
        {"side": "target", "table": "new.extra", "excluded": False},
    ]
    text = run(*pairs, flags="--html out.html --markdown out.md --junit out.xml").out
    assert "passed (--trim)" in text
    for report in (text, *(Path(f"out.{ending}").read_text() for ending in ("html", "md", "xml"))):
        assert report.count("--trim") >= 2
        assert "exclude_tables leaves out, in the source: old.tmp_1." in report
        assert "No pair reads, in the target: new.extra." in report


def test_leaving_out_every_table_is_an_error(run):
    suite = run(WILDCARD | {"exclude_tables": "*"}).json
    assert (suite["passed"], suite["verdict"]) == (False, "FAILED: 1 of 1 pairs could not be checked.")
    assert "needs a wildcard" in refusal(run(ORDERS | {"exclude_tables": "x"}))


def test_failures_come_first_for_people_and_the_json_keeps_its_order(run):
    assert outcomes(run(WILDCARD).json) == [("new.events", True), ("new.orders", False)]
    text = run(WILDCARD, flags="--html out.html --markdown out.md").out
    assert "FAILED: 1 of 2 pairs differ." in text
    for report in (text[text.index("source rows") :], Path("out.html").read_text(), Path("out.md").read_text()):
        assert report.index("orders") < report.index("events")


def test_one_wildcard_writes_a_file_for_each_table(db, run):
    db.execute(*(f'CREATE TABLE {schema}."../a b" AS SELECT 1 AS n' for schema in ("old", "new")))
    Path("out").mkdir()
    run(WILDCARD | {"diff_file": "out/{table}.csv"})
    assert sorted(path.name for path in Path("out").iterdir()) == ["%2E.%2Fa%20b.csv", "events.csv", "orders.csv"]
    assert "changed" in Path("out/orders.csv").read_text()


@pytest.mark.parametrize("field", ["diff_file", "repair_sql"])
def test_two_pairs_may_not_write_one_file(run, field):
    pairs = [
        ORDERS | {"name": name, "key": "id", field: path}
        for name, path in (("a", "orders.csv"), ("b", "./{table}.csv"))
    ]
    assert f"would write one {field}" in refusal(run(*pairs))


def test_a_table_with_no_key_gets_no_repair_and_says_so(run):
    (events,) = run(WILDCARD | {"repair_sql": "{table}.sql"}, flags="--select new.events --output json").json["results"]
    assert (events["passed"], events["repair"]) == (True, None)
    assert "No repair was written" in events["notes"][-1]


def test_each_table_may_have_a_file_of_accepted_rows(db, run):
    Path("agreed").mkdir()
    pair = WILDCARD | {"diff_file": "{table}.csv", "accepted": "agreed/{table}.csv"}
    assert outcomes(run(pair).json) == [("new.events", True), ("new.orders", False)]
    Path("orders.csv").rename("agreed/orders.csv")
    suite = run(pair).json
    assert suite["passed"]
    assert "--accepted agreed/orders.csv (1 excused)" in suite["verdict"]
    db.execute("UPDATE new.events SET n = 2")
    assert outcomes(run(pair).json) == [("new.events", False), ("new.orders", True)]
    assert "Keep the two apart" in refusal(run(pair | {"accepted": "{table}.csv"}))
    assert "error" in run(ORDERS | {"accepted": "absent.csv"}).json["results"][0]


def test_a_recheck_passes_over_a_table_with_no_key(run):
    suite = run(WILDCARD | {"recheck": 1, "recheck_wait": "1ms", "trim": True}).json
    assert outcomes(suite) == [("new.events", True), ("new.orders", True)]


def test_the_summary_says_what_a_pair_filtered_and_that_it_only_counted(cli):
    Path("s.csv").write_text("id,qty\n1,1\n2,2\n")
    Path("t.csv").write_text("id,qty\n1,5\n")
    Path("tieout.yml").write_text("reconcile: [{source: s.csv, target: t.csv, where: id = 1}]")
    assert "passed (only rows where id = 1; rows not compared one by one)" in cli("reconcile").out
