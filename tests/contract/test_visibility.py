"""A side that shows less than its table holds: policies, grants, and tables that are replaced in mid-run."""

import threading
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tieout.recon.run
from tests.contract.test_outages import wait_for
from tests.gate import Gate
from tests.reconciling import reconcile, refusal
from tests.servers import PASSWORD
from tieout.engines.base import Engine


def as_reader(db, *grants):
    """The database's URL for a new account, which the statements call READER."""
    name = f"reader_{db.name}"
    create = f"CREATE USER {name} {'PASSWORD' if db.engine == 'postgres' else 'IDENTIFIED BY'} '{PASSWORD}'"
    db.execute(create, *(grant.replace("READER", name) for grant in grants))
    return db.url.replace("tester", name)


@pytest.fixture
def policed(new_db):
    """The table s has ten rows and a policy that shows the reader five, which are all that t has."""
    db = new_db("postgres")
    db.load("s", "id int", [(n,) for n in range(10)])
    db.load("t", "id int", [(n,) for n in range(5)])
    db.reader = as_reader(
        db,
        "ALTER TABLE s ENABLE ROW LEVEL SECURITY",
        "CREATE POLICY half ON s USING (id < 5)",
        "CREATE VIEW v WITH (security_invoker) AS SELECT * FROM s",
        "CREATE FUNCTION f() RETURNS SETOF s LANGUAGE plpgsql AS 'BEGIN RETURN QUERY TABLE s; END'",
        "GRANT SELECT ON s, t, v TO READER",
    )
    return db


@pytest.mark.parametrize(
    "source", ["--source=s", "--source=v", "--source-query=SELECT id FROM s", "--source-query=SELECT * FROM f()"]
)
def test_a_policy_that_hides_rows_is_an_error_unless_allowed(cli, policed, source):
    command = ["reconcile", "--connection", policed.reader, source, "--target=t", "--rows", "--output", "json"]
    assert "a row-security policy hides rows" in (message := refusal(cli(*command)))
    assert "--allow-partial-view" in message
    allowed = cli(*command, "--allow-partial-view").json
    assert (allowed["passed"], allowed["leniency"]) == (True, ["allow_partial_view"])
    assert "row-security" in allowed["notes"][0]
    assert "Only what this account can see" in allowed["verdict"]


def test_a_policy_that_hides_nothing_is_no_error(cli, policed):
    assert reconcile(cli, policed, policed).types == ["row_count_mismatch"]
    policed.execute("CREATE POLICY everyone ON s FOR SELECT USING (true)")
    assert reconcile(cli, "s", "t", "--connection", policed.reader).types == ["row_count_mismatch"]
    policed.execute("CREATE POLICY unless ON s AS RESTRICTIVE USING (id < 5)")
    assert "row-security" in refusal(reconcile(cli, "s", "t", "--connection", policed.reader))


def test_the_gate_notes_a_policy(cli, policed):
    report = cli("ci", policed.reader, "--output", "json").json
    noted = [(entry["table"], entry["check"]) for entry in report["not_checked"]]
    assert (report["passed"], noted) == (True, [("s", "partial_view"), ("v", "partial_view")])


def test_mysql_columns_without_a_grant_are_not_passed_over(cli, new_db):
    db = new_db("mysql")
    db.load("s", "id int, salary int", [(1, 1)])
    db.load("t", "id int, salary int", [(1, 2)])
    reader = as_reader(db, "GRANT SELECT (id) ON s TO READER", "GRANT SELECT (id) ON t TO READER")
    assert "hides columns" in refusal(reconcile(cli, "s", "t", "--key id --rows --connection", reader))
    assert reconcile(cli, "s", "t", "--key id --connection", reader).json["passed"]


RELOAD = ("INSERT INTO s SELECT generate_series(1, 1000)", "INSERT INTO t SELECT generate_series(1, 10)")
REPLACEMENTS = {
    "truncate": ("TRUNCATE s, t", *RELOAD),
    "rewrite": (*RELOAD, "ALTER TABLE s ALTER id TYPE numeric", "ALTER TABLE t ALTER id TYPE numeric"),
    "recreate": ("DROP TABLE s, t", "CREATE TABLE s (id int)", "CREATE TABLE t (id int)", *RELOAD),
    "swap": (
        *("ALTER TABLE s RENAME TO old_s", "ALTER TABLE next_s RENAME TO s"),
        *("ALTER TABLE t RENAME TO old_t", "ALTER TABLE next_t RENAME TO t"),
        *RELOAD,
    ),
}


def while_in_flight(db, statements, command):
    """Run the command, and commit the statements only once it waits for their locks."""

    def commit():
        wait_for(lambda: db.execute("SELECT 1 FROM pg_locks WHERE NOT granted"))
        writer.execute("COMMIT")

    with closing(db.connect()) as writer:
        for statement in ("BEGIN", *statements):
            writer.execute(statement)
        thread = threading.Thread(target=commit)
        thread.start()
        outcome = command()
        thread.join()
    return outcome


@pytest.mark.parametrize(
    ("how", "read_as"), [*((how, "table") for how in REPLACEMENTS), ("truncate", "view"), ("truncate", "query")]
)
def test_a_table_that_is_replaced_as_the_run_starts_is_read_as_it_became(cli, new_db, how, read_as):
    db = new_db("postgres")
    db.execute(*(f"CREATE TABLE {name} (id int)" for name in ("s", "t", "next_s", "next_t")))
    sides = {
        "table": ["--source=s", "--target=t"],
        "view": ["--source=view_s", "--target=view_t"],
        "query": ["--source-query=SELECT * FROM s", "--target-query=SELECT * FROM t"],
    }[read_as]
    if read_as == "view":
        db.execute(*(f"CREATE VIEW view_{name} AS SELECT * FROM {name}" for name in "st"))
    result = while_in_flight(
        db, REPLACEMENTS[how], lambda: cli("reconcile", "--connection", db.url, *sides, "--output", "json")
    ).json
    assert (result["passed"], result["source"]["row_count"], result["target"]["row_count"]) == (False, 1000, 10)


def test_a_function_whose_table_was_emptied_is_an_error(cli, new_db):
    db = new_db("postgres")
    db.execute("CREATE TABLE s (id int)", "CREATE TABLE t (id int)", "CREATE TABLE nothing (id int)")
    db.execute("CREATE FUNCTION f() RETURNS SETOF s STABLE LANGUAGE plpgsql AS 'BEGIN RETURN QUERY TABLE s; END'")
    command = ["reconcile", "--connection", db.url, "--source-query=SELECT * FROM f()", "--target=nothing"]
    outcome = while_in_flight(db, REPLACEMENTS["truncate"], lambda: cli(*command, "--output", "json"))
    assert "replaced while it was read" in refusal(outcome)


@pytest.mark.parametrize("how", ["truncate", "recreate"])
def test_the_gate_does_not_take_a_table_that_is_being_reloaded_for_empty(cli, new_db, monkeypatch, how):
    gate = Gate(new_db("postgres"), cli, monkeypatch)
    gate.db.execute("CREATE TABLE s (id int)", "CREATE TABLE t (id int)", *RELOAD)
    gate("ci")
    assert while_in_flight(gate.db, REPLACEMENTS[how], gate.alarms) == set()


@pytest.mark.parametrize("how", ["rename", "truncate"])
def test_mysql_tables_that_are_replaced_after_connecting_are_read_as_they_became(cli, new_db, how, monkeypatch):
    db, resolve = new_db("mysql"), Engine.resolve
    for name in ("s", "t", "next_s", "next_t"):
        db.load(name, "id int")
    statements = {
        "rename": ["INSERT INTO next_s VALUES (1)", "RENAME TABLE s TO old, next_s TO s"],
        "truncate": ["TRUNCATE s", "INSERT INTO s VALUES (1)"],
    }[how]

    def replacing_first(engine, name):
        db.execute(*statements if name == "s" else ["SELECT 1"])
        return resolve(engine, name)

    monkeypatch.setattr(Engine, "resolve", replacing_first)
    assert reconcile(cli, db, db).types == ["row_count_mismatch"]


def test_a_parquet_file_that_is_written_to_in_mid_run_is_an_error(cli, monkeypatch):
    compare = tieout.recon.run.first_pass
    for name in "st":
        pq.write_table(pa.table({"id": [1]}), f"{name}.parquet")

    def comparing_then_writing(*arguments, **options):
        found = compare(*arguments, **options)
        pq.write_table(pa.table({"id": [1, 2]}), "t.parquet")
        return found

    monkeypatch.setattr(tieout.recon.run, "first_pass", comparing_then_writing)
    assert "t.parquet was written to" in refusal(reconcile(cli, "s.parquet", "t.parquet"))
