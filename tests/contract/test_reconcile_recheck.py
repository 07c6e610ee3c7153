"""Differences in flight: ``--recheck``. The writers here act during each wait, so no test depends on the clock."""

import random
from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest

import tieout
from tests.reconciling import reconcile, refusal, saved
from tieout.engines.run import Run

FLAGS = "--key id --rows --sum qty --by id --recheck {} --show 99"
FATES = ("settled", "in_flight", "missing", "unexpected", "changed")


@pytest.fixture
def meanwhile(monkeypatch):
    """A list of things to do, one in place of each wait."""
    steps = []
    monkeypatch.setattr(Run, "wait", lambda *_: steps.pop(0)() if steps else None)
    return steps


def fates(result):
    return {name: result["rows"][name] for name in FATES if result["rows"][name]}


# Each history gives one key's value in the source and in the target at each reading. None means no row.
HISTORIES = [
    ("settled", [(2, 1), (2, 2)]),
    ("settled", [(1, None), (1, None), (1, 1)]),
    ("settled", [(None, 1), (None, None)]),
    ("settled", [(2, 1), (3, 2), (4, 3)]),
    ("settled", [(2, 1), (3, 1), (4, 2)]),
    ("settled", [(1, None), (None, 1), (None, 1)]),
    ("settled", [(None, 1), (5, None), (5, None)]),
    ("in_flight", [(2, 1), (3, 1), (4, 1)]),
    ("in_flight", [(1, None), (2, None), (3, None)]),
    ("changed", [(2, 1), (2, 1), (2, 1)]),
    ("changed", [(2, 1), (3, 1), (3, 1)]),
    ("changed", [(2, 1), (2, 7), (2, 8)]),
    ("changed", [(2, None), (2, 7), (2, 7)]),
    ("missing", [(2, 1), (2, None), (2, None)]),
    ("unexpected", [(2, 1), (None, 1), (None, 1)]),
]


@pytest.mark.parametrize(
    "engines", [("duckdb",), ("postgres",), ("mysql",), ("sqlite",), ("mysql", "postgres")], ids="-".join
)
def test_each_history_of_a_key_has_its_fate(cli, new_db, engines, meanwhile):
    places = [new_db(engine) for engine in engines]
    source, target = places[0], places[-1]

    def reach(turn):
        for role, (place, table) in enumerate([(source, "s"), (target, "t")]):
            rows = [(key, history[min(turn, len(history) - 1)][role]) for key, (_, history) in enumerate(HISTORIES)]
            place.load(table, "id int primary key, qty int", [(99, 99), *(row for row in rows if row[1] is not None)])

    reach(0)
    meanwhile += [lambda: reach(1), lambda: reach(2)]
    result = reconcile(cli, source, target, FLAGS.format(2)).json
    found = {row["key"]["id"]: "in_flight" if row.get("in_flight") else row["kind"] for row in result["rows"]["sample"]}
    assert found == {key: fate for key, (fate, _) in enumerate(HISTORIES) if fate != "settled"}
    assert fates(result) == {"settled": 7, "in_flight": 2, "changed": 4, "missing": 1, "unexpected": 1}
    assert result["groups"]["differing"] == len(found)
    total = next(finding for finding in result["anomalies"] if finding["type"] == "sum_mismatch")
    left = [history[-1] for fate, history in HISTORIES if fate != "settled"]
    assert total["current"] - total["baseline"] == sum((after or 0) - (before or 0) for before, after in left)


class LaggingCopy:
    """A writer whose changes reach the target one step late, except those to rows that have drifted."""

    def __init__(self, source, target, seed):
        self.source, self.target, self.chance, self.on_their_way = source, target, random.Random(seed), []
        for place, table in ((source, "s"), (target, "t")):
            place.load(table, "id int primary key, qty int", [(key, 0) for key in range(40)])
        self.live, self.last_key = list(range(30)), 100

    def step(self):
        self.target.execute("SELECT 1", *(statement.format("t") for statement in self.on_their_way))
        self.last_key += 1
        gone = self.live.pop(self.chance.randrange(len(self.live)))
        self.live.append(self.last_key)
        self.on_their_way = [
            f"INSERT INTO {{}} VALUES ({self.last_key}, 0)",
            f"DELETE FROM {{}} WHERE id = {gone}",
            *(f"UPDATE {{}} SET qty = qty + 1 WHERE id = {key}" for key in self.chance.sample(self.live, 15)),
        ]
        self.source.execute(*(statement.format("s") for statement in self.on_their_way))


DRIFTS = {
    "changed": "UPDATE t SET qty = 5 WHERE id = {}",
    "missing": "DELETE FROM t WHERE id = {}",
    "unexpected": "INSERT INTO t VALUES (-{}, 0)",
}


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(DRIFTS)))
def test_a_lagging_copy_passes_until_one_row_drifts(cli, new_db, meanwhile, seed, kind):
    copy = LaggingCopy(new_db("postgres"), new_db("postgres"), seed)
    copy.step()
    meanwhile += [copy.step] * 9
    result = reconcile(cli, copy.source, copy.target, FLAGS.format(3)).json
    assert result["passed"], result
    settled = result["rows"]["settled"]
    assert f"passed with {settled} settled differences" in result["verdict"]
    assert result["leniency"] == [f"--recheck 3 ({settled} settled)"]
    assert len(meanwhile) == 8
    copy.target.execute(DRIFTS[kind].format(copy.chance.randrange(30, 40)))
    result = reconcile(cli, copy.source, copy.target, FLAGS.format(3)).json
    assert not result["passed"]
    assert [row["kind"] for row in result["rows"]["sample"]] == [kind]


KEYS = {
    "text": ["a'b", "A", "é %"],
    "decimal": [Decimal("1.5"), Decimal("-2"), Decimal("3.0001")],
    "date": [date(2030, 1, day) for day in (1, 2, 3)],
    "timestamp": [datetime(2030, 1, 1, 6, 0, 0, 250_000 * quarter) for quarter in range(3)],
    "float": [0.1, 0.2, 1e20],
    "int": [-(2**63) + 1, 0, 2**63 - 1],
}


@pytest.mark.parametrize("kind", KEYS)
def test_drift_never_settles_whatever_the_key(cli, any_db, meanwhile, kind):
    first, second, third = KEYS[kind]
    any_db.load("s", f"id {kind}, qty int", [(first, 1), (second, 1), (None, 1)])
    any_db.load("t", f"id {kind}, qty int", [(second, 2), (third, 1)])
    result = reconcile(cli, any_db, any_db, "--key id --rows --recheck 1").json
    assert fates(result) == {"missing": 2, "unexpected": 1, "changed": 1}


def test_keys_that_an_engine_spells_otherwise_are_read_whole(cli, new_db, meanwhile):
    source, target = new_db("sqlite"), new_db("postgres")
    source.execute("CREATE TABLE s (id TIMESTAMP, qty INT)", "INSERT INTO s VALUES ('2030-01-01T06:00:00Z', 1)")
    target.load("t", "id timestamp, qty int")
    result = reconcile(cli, source, target, "--key id --rows --recheck 1").json
    assert fates(result) == {"missing": 1}
    assert any("read a side whole" in note for note in result["notes"])


def test_only_the_differing_keys_are_read_again(cli, new_db, meanwhile, fetched):
    source, target = new_db("mysql"), new_db("postgres")
    source.load("s", "id text, part int, qty int", [(f"k{key}", 1, 0) for key in range(500)])
    target.load("t", "id text, part int, qty int", [(f"k{key}", 1, 0) for key in range(3, 500)])
    meanwhile.append(fetched.clear)
    assert fates(reconcile(cli, source, target, "--key id --key part --rows --recheck 1").json) == {"missing": 3}
    assert sum(fetched) == 3


def test_rows_in_flight_pass_only_within_the_allowance(cli, new_db, meanwhile):
    db = new_db("sqlite")
    db.load("s", "id int, qty int", [(1, 2), (2, 2)])
    db.load("t", "id int, qty int", [(1, 1), (2, 1)])
    meanwhile += [lambda: db.execute("UPDATE s SET qty = qty + 1")] * 2
    assert reconcile(cli, db, db, "--key id --rows --recheck 1 --allow-differences 1").types == ["rows_in_flight"]
    assert reconcile(cli, db, db, "--key id --rows --recheck 1 --allow-differences 2").json["passed"]


def test_a_file_is_read_again_and_accepted_rows_are_not(cli, meanwhile):
    saved("s.csv", "id,qty\n1,1\n2,2\n")
    saved("t.csv", "id,qty\n1,5\n")
    saved("agreed.csv", "kind,id,changed_columns,source_qty,target_qty\nchanged,1,qty,1,5\n")
    meanwhile.append(lambda: saved("t.csv", "id,qty\n1,5\n2,2\n"))
    result = reconcile(cli, "s.csv", "t.csv", FLAGS.format(3), "--accepted", "agreed.csv").json
    assert "passed with 1 accepted difference and 1 settled difference;" in result["verdict"]


def test_a_wait_ends_with_the_timeout():
    sides = {"source": saved("s.csv", "id\n1\n2\n"), "target": saved("t.csv", "id\n1\n")}
    with pytest.raises(tieout.TieoutError, match="--timeout"):
        tieout.reconcile(**sides, key="id", rows=True, recheck=1, recheck_wait="1d", timeout="2s")


@pytest.mark.parametrize("flags", ["--rows --recheck 1", "--key id --recheck 1", "--key id --rows --recheck-wait 1s"])
def test_a_recheck_needs_a_key_and_rows(cli, flags):
    assert "needs" in refusal(reconcile(cli, saved("s.csv", "id\n1\n"), saved("t.csv", "id\n1\n"), flags))


def test_without_a_recheck_lag_is_named_and_drift_is_not(cli, db):
    start = datetime(2030, 1, 1)
    rows = [(key, 0, start + timedelta(minutes=key)) for key in range(50)]
    db.load("t", "id int, qty int, updated timestamp", rows)
    later = [(key, 1, start + timedelta(hours=1, seconds=key * key)) for key in range(6)]
    db.load("s", "id int, qty int, updated timestamp", later + rows[6:])
    result = reconcile(cli, db, db, "--key id --rows").json
    assert ("lag", "updated", 6) in [(item["pattern"], item["column"], item["rows"]) for item in result["diagnosis"]]
    assert all("--recheck" in finding["hint"] for finding in result["anomalies"])

    db.load("s", "id int, qty int, updated timestamp", rows + [(key, 0, start) for key in range(50, 56)])
    assert "--recheck" in reconcile(cli, db, db, "--key id --rows").json["anomalies"][-1]["hint"]

    drifted = [(key, 1, moment + timedelta(seconds=5)) for key, _, moment in rows[:6]]
    db.load("s", "id int, qty int, updated timestamp", drifted + rows[6:])
    assert "lag" not in [item["pattern"] for item in reconcile(cli, db, db, "--key id --rows").json["diagnosis"]]


def test_a_side_that_was_emptied_settles_nothing(cli, db, meanwhile):
    db.load("s", "id int", [(1,)])
    db.load("t", "id int", [(1,), (2,)])
    meanwhile.append(lambda: db.execute("DELETE FROM t"))
    assert "target was emptied" in refusal(reconcile(cli, db, db, "--key id --rows --recheck 1"))


def test_a_file_that_was_written_anew_is_judged_whole(cli, meanwhile):
    saved("s.csv", "id,qty\n1,1\n2,2\n")
    saved("t.csv", "id,qty\n1,1\n")
    meanwhile.append(lambda: saved("t.csv", "id,qty\n1,999\n2,2\n7,7\n,8\n"))
    assert fates(reconcile(cli, "s.csv", "t.csv", FLAGS.format(2)).json) == {
        "settled": 1,
        "changed": 1,
        "unexpected": 2,
    }


def test_a_key_outside_the_other_sides_character_set_is_still_rechecked(cli, new_db, meanwhile):
    source, target = new_db("postgres"), new_db("mysql")
    source.load("s", "id text, qty int", [("Łódź", 1), ("b", 1)])
    target.load("t", "id text CHARACTER SET latin1, qty int", [("b", 2)])
    assert fates(reconcile(cli, source, target, "--key id --rows --recheck 1").json) == {"missing": 1, "changed": 1}


def test_an_accepted_row_of_a_repeated_key_stays_accepted(cli, new_db, meanwhile):
    db = new_db("sqlite")
    db.load("s", "id int, qty int", [(1, 1), (1, 2), (1, 3)])
    db.load("t", "id int, qty int", [(1, 1)])
    saved("agreed.csv", "kind,id,changed_columns,source_qty,target_qty\nmissing,1,,2,\n")
    meanwhile.append(lambda: db.insert("t", [(1, 3)]))
    assert reconcile(cli, db, db, FLAGS.format(1), "--repeated-keys", "compare", "--accepted", "agreed.csv").json[
        "passed"
    ]
