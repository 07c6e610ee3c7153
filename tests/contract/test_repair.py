"""``--repair-sql``: keys, filters and columns that need care, the script's file, and what is refused."""

import stat
from pathlib import Path

import pytest

import tieout
from tests.reconciling import reconcile, refusal, saved
from tests.repairing import SCRIPT, assert_mends, compare, refused, run_script


@pytest.fixture
def duck(new_db):
    """A DuckDB with one row to insert, one to update and one to delete."""
    db = new_db("duckdb")
    db.load("s", "id int, v text", [[1, "secret-new"], [2, "secret-missing"]])
    db.load("t", "id int, v text", [[1, "secret-old"], [3, "secret-extra"]])
    return db


def test_the_command_names_the_script_and_prints_no_value(cli, duck):
    outcome = reconcile(cli, duck, duck, "--key id --rows --repair-sql repair.sql")
    assert outcome.code == 1
    assert outcome.json["repair"] == {"path": "repair.sql", "inserts": 1, "updates": 1, "deletes": 1}
    assert "secret" not in outcome.out + outcome.err
    assert stat.S_IMODE(SCRIPT.stat().st_mode) == 0o600
    verbs = [line.split()[0] for line in SCRIPT.read_text().splitlines() if line[0].isupper()]
    assert [verb for verb in verbs if verb != "SET"] == ["BEGIN;", "DELETE", "UPDATE", "INSERT", "COMMIT;"]
    assert duck.execute("SELECT count(*) FROM t WHERE v = 'secret-old'") == [(1,)]


def test_no_script_of_an_earlier_run_is_left(duck):
    assert_mends(duck, duck)
    assert compare(duck, duck, repair_sql=SCRIPT).repair.updates == 0
    assert "secret" not in SCRIPT.read_text()
    duck.insert("t", [[1, "again"]])
    assert "a key repeats" in refused(duck, duck)
    assert not list(Path().glob(".tieout-*"))


def test_a_refusal_leaves_a_file_that_is_no_script(duck):
    SCRIPT.write_text("mine")
    with pytest.raises(tieout.TieoutError, match="--redact"):
        compare(duck, duck, repair_sql=SCRIPT, redact="v")
    assert SCRIPT.read_text() == "mine"


def test_a_dry_run_touches_no_script(duck):
    compare(duck, duck, repair_sql=SCRIPT)
    before = SCRIPT.read_text()
    assert compare(duck, duck, repair_sql=SCRIPT, dry_run=True).repair is None
    assert SCRIPT.read_text() == before


def test_targets_that_no_statement_can_change_are_refused(cli, duck):
    duck.execute("CREATE VIEW seen AS FROM t")
    assert "a query or a file" in refused(duck, duck, target=None, target_query="SELECT * FROM t")
    assert "a view" in refused(duck, duck, target="seen")
    file = saved("t.csv", "id,v\n1,a\n")
    assert "a query or a file" in refusal(reconcile(cli, duck, file, "--key id --rows --repair-sql repair.sql"))
    assert "needs --key" in refusal(reconcile(cli, duck, duck, "--rows --repair-sql repair.sql"))


def test_null_keys_are_refused_only_if_they_differ(duck):
    duck.insert("s", [[None, "a"]])
    assert "NULL in their key" in refused(duck, duck)
    duck.insert("t", [[None, "a"]])
    assert_mends(duck, duck)


def test_a_text_file_and_a_query_can_be_the_source(db):
    db.load("t", "id int, paid decimal, day date, note text", [[1, "1.5", "2030-01-01", "x"], [3, None, None, None]])
    file = saved("s.csv", 'id,amount,day,note\n1,2.50,2030-01-31,"a\r\nb"\n2,,2030-02-01,007\n')
    assert_mends(file, db, map="amount=paid")
    db.load("s", "id int, note text", [[2, "two"], [5, "five"]])
    assert_mends(db, db, source=None, source_query="SELECT id - 1 AS id, note FROM s", column="note")


def test_a_key_that_differs_only_in_case_or_padding_is_another_key(db):
    caseless = {"duckdb": "VARCHAR COLLATE NOCASE", "sqlite": "TEXT COLLATE NOCASE", "postgres": "citext"}
    if db.engine == "postgres":
        db.execute("CREATE EXTENSION citext")
    db.load("s", "id text, v int", [["a", 1], ["A", 2], ["b ", 1], ["c", 2], ["C", 1]])
    db.load("t", {"id": caseless.get(db.engine, "text"), "v": "int"}, [["a", 1], ["b", 1], ["c", 1], ["C", 1]])
    assert_mends(db, db)


def test_unique_values_come_free_before_they_are_taken(db):
    columns = "id int primary key, seat int unique"
    db.load("s", columns, [[1, 20], [2, 30], [3, 40], [5, 10]])
    db.load("t", columns, [[1, 10], [2, 20], [3, 30], [4, 40]])
    assert_mends(db, db)
    db.load("s", columns, [[1, 30], [2, 20], [3, 40], [5, 10]])
    assert "swap" in refused(db, db)


def test_an_error_undoes_the_whole_script(db):
    db.load("s", "id int, v int", [[1, 2], [2, -1]])
    db.load("t", {"id": "int", "v": "int CHECK (v > 0)"}, [[1, 1], [3, 1]])
    compare(db, db, repair_sql=SCRIPT)
    with pytest.raises(Exception, match=r"(?i)constraint"):
        run_script(db)
    assert sorted(db.execute("SELECT * FROM t")) == [(1, 1), (3, 1)]


def test_rows_outside_the_filter_are_left_alone(db):
    outside = [(1, "old", 8), (2, "theirs", 8), (3, "extra", 8)]
    db.load("s", "id int, v text", [[1, "new"], [2, "ours"]])
    db.load("t", "id int, v text, shop int", [(1, "old", 7), (3, "extra", 7), *outside])
    one_shop = {"target_where": "shop = :shop", "param": {"shop": 7}}
    assert "would lack 'shop'" in refused(db, db, exclude="shop", **one_shop)
    compare(db, db, repair_sql=SCRIPT, transform={"shop": "7"}, **one_shop)
    run_script(db)
    assert sorted(db.execute("SELECT * FROM t")) == sorted([(1, "new", 7), *outside])
    assert "An INSERT adds nothing if a row outside the filter has its key" in SCRIPT.read_text()


def test_columns_that_were_not_compared_are_named_or_refused(db):
    db.load("s", "id int, v text, loaded int", [[1, "a", 5]])
    db.load("t", {"id": "int", "v": "text", "loaded": "int NOT NULL DEFAULT 9"})
    assert_mends(db, db, exclude="loaded")
    assert "leaves them NULL or at their defaults: 'loaded'" in SCRIPT.read_text()
    db.load("t", {"id": "int", "v": "text", "loaded": "int NOT NULL"})
    assert "'loaded' was not compared" in refused(db, db, exclude="loaded")


def test_generated_columns_are_not_written(db):
    stored = "" if db.engine == "duckdb" else "STORED"
    db.load("s", "id int, v int, twice int", [[1, 2, 4], [2, 3, 6]])
    db.load("t", {"id": "int", "v": "int", "twice": f"int GENERATED ALWAYS AS (v * 2) {stored}"})
    db.execute("INSERT INTO t (id, v) VALUES (1, 1)")
    assert_mends(db, db)
    db.execute("UPDATE s SET twice = 0")
    assert "only in columns that the target computes" in refused(db, db)


def test_an_identity_column_takes_the_sources_value(new_db):
    db = new_db("postgres")
    db.load("s", "id int, v int", [[5, 1]])
    db.load("t", {"id": "int GENERATED ALWAYS AS IDENTITY", "v": "int"})
    assert_mends(db, db)
    assert "does not move the sequence of column 'id'" in SCRIPT.read_text()
    db.execute("UPDATE s SET id = 6")
    assert "no UPDATE" in refused(db, db, key="v")


def test_mysql_keeps_a_key_of_zero_and_a_time_that_updates_itself(new_db):
    db = new_db("mysql")
    at = "2020-01-01 00:00:00"
    db.load("s", "id int, v int, at timestamp", [[0, 1, at], [1, 2, at]])
    columns = {"id": "int AUTO_INCREMENT PRIMARY KEY", "v": "int", "at": "timestamp ON UPDATE CURRENT_TIMESTAMP(6)"}
    db.load("t", columns, [[1, 1, at]])
    assert_mends(db, db)


def test_values_within_a_tolerance_or_leniency_stay_as_they_are(db):
    db.load("s", "id int, near decimal, name text, v int", [[1, "1.00", "Ann", 2]])
    db.load("t", "id int, near decimal, name text, v int", [[1, "1.25", "ANN ", 1]])
    assert_mends(db, db, column_tolerance="near=0.5", trim=True, ignore_case=True)
    assert db.execute("SELECT near, name, v FROM t") == [(1.25, "ANN ", 2)]


def test_names_stay_names(db):
    name = 'it\'s "a" `b` é; -- $$ :x'
    db.load("s", {"id": "int", name: "int"}, [[1, 2], [2, 2]])
    db.load("t", {"id": "int", name: "int"}, [[1, 1]])
    assert_mends(db, db, run=(lambda db: db.run_in_client(SCRIPT)) if db.engine != "duckdb" else run_script)


def test_a_value_that_was_shortened_to_its_hash_is_refused(duck, monkeypatch):
    monkeypatch.setattr("tieout.recon.rows.long_values._HEAVY_BYTES", 1)
    duck.insert("s", [[7, "x" * 5000]])
    assert "only their hashes" in refused(duck, duck)
    duck.insert("t", [[7, "x" * 5000]])
    assert_mends(duck, duck)


def test_a_row_that_changes_during_the_run_gets_no_statement(new_db, monkeypatch):
    from tieout.recon import run

    db = new_db("mysql")
    db.load("s", "id int, v int", [[1, 2], [2, 2]])
    db.execute("CREATE TABLE t (id BIGINT, v BIGINT) ENGINE = MyISAM", "INSERT INTO t VALUES (1, 1), (2, 1)")
    monkeypatch.setattr(run, "confirm_unchanged", lambda _: db.execute("UPDATE t SET v = 3 WHERE id = 1"))
    assert compare(db, db, repair_sql=SCRIPT).repair.updates == 1
    assert "changed during the run have no statement: 1." in SCRIPT.read_text()
    assert "has no transactions" in SCRIPT.read_text()


def test_a_transformed_source_is_mended_and_a_transformed_target_is_refused(duck):
    assert "--target-transform" in refused(duck, duck, target_transform={"v": "upper(v)"})
    assert "--rollup" in refused(duck, duck, rollup="source", key="v", sum="id")
    assert_mends(duck, duck, transform={"v": "upper(v)"})
    assert sorted(duck.execute("SELECT v FROM t")) == [("SECRET-MISSING",), ("SECRET-NEW",)]


def test_repeated_keys_are_refused_only_if_they_differ(duck):
    duck.insert("s", [[7, "a"], [7, "a"]])
    duck.insert("t", [[7, "a"]])
    assert "a key repeats" in refused(duck, duck, repeated_keys="compare")
    duck.insert("t", [[7, "a"]])
    assert_mends(duck, duck, repeated_keys="compare")


def test_accepted_differences_get_no_statement_and_rechecked_ones_do(db):
    db.load("s", "id int, v int", [[1, 2], [2, 2]])
    db.load("t", "id int, v int", [[1, 1], [2, 2]])
    compare(db, db, diff_file="agreed.csv")
    db.execute("UPDATE t SET v = 5 WHERE id = 2")
    assert_mends(db, db, accepted="agreed.csv", recheck=1, recheck_wait=0.01)
    assert sorted(db.execute("SELECT * FROM t")) == [(1, 1), (2, 2)]
