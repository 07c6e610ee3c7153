"""Hints fit the run that they are given in, and the manual's advice holds when it is followed."""

import re
import shlex
import threading
import time
from collections import deque
from contextlib import closing, contextmanager

from tests.reconciling import reconcile, refusal, saved
from tests.services import ROOT

LAG_ROWS = 200


def hints(cli, changed, flags):
    saved("s.csv", "id,v\n" + "".join(f"{n},{n + 1}\n" for n in range(9)))
    saved("t.csv", "id,v\n" + "".join(f"{n},{changed(n + 1)}\n" for n in range(9)))
    return " ".join(found["hint"] for found in reconcile(cli, "s.csv", "t.csv", flags).json["anomalies"])


def test_a_hint_names_no_diagnosis_that_is_absent_and_no_flag_that_was_passed(cli):
    def scrambled(number):
        return number**3 % 17 + 20

    assert "diagnosis" in hints(cli, lambda number: number * 100, "--key id --rows")
    assert "diagnosis" not in hints(cli, scrambled, "--key id --rows")
    assert "--rows" in hints(cli, scrambled, "--sum v")
    assert "--show" in hints(cli, scrambled, "--rows")
    for flags in ("--key id --sum v --by id --rows --show 1", "--rows --show 1"):
        assert not re.search("--rows|--show", hints(cli, scrambled, flags))


def test_a_build_in_productions_own_database_is_told_the_cure(new_db, cli, monkeypatch):
    db = new_db("postgres")
    db.load("orders", "id int", [(n,) for n in range(100)])
    db.execute("CREATE SCHEMA build", "CREATE TABLE build.orders AS SELECT * FROM orders LIMIT 9")
    production = cli("ci", db.url, "--output=json").json["scope"]
    command = ["verify", "--connection", f"{db.url}?schema=build", "--against", production, "--output=json"]
    cure = re.search(r"(TIEOUT_SCOPE)=(\w+)", refusal(cli(*command)))
    monkeypatch.setenv(*cure.groups())
    assert cli(*command).types == ["volume_drop"]


@contextmanager
def under_load(source, replica, statements):
    """Send the statements for each new order to the source at once, and to the replica LAG_ROWS orders later."""
    stop, lagging = threading.Event(), threading.Event()

    def write():
        waiting = deque()
        with closing(source.connect()) as first, closing(replica.connect()) as second:
            for number in range(1001, 10**6):
                waiting.append(statements(number))
                first.execute(waiting[-1])
                if len(waiting) > LAG_ROWS:
                    second.execute(waiting.popleft())
                    lagging.set()
                if stop.is_set():
                    break
                time.sleep(0.005 if lagging.is_set() else 0)

    thread = threading.Thread(target=write)
    thread.start()
    try:
        assert lagging.wait(60)
        yield
    finally:
        stop.set()
        thread.join()


def test_the_manuals_commands_for_a_live_replica_pass_under_load_and_find_drift(cli, new_db, monkeypatch):
    section = (ROOT / "docs/recheck.md").read_text().split("## Without a wait")[1].replace("\\\n", "")
    only_added, also_changed = (shlex.split(line) for line in re.findall(r"(?m)^tieout (.*)", section)[:2])

    def insert(number):
        return f"INSERT INTO orders VALUES ({number}, 0)"

    def insert_and_update(number):
        return f"{insert(number)}; UPDATE orders SET amount = amount + 1 WHERE order_id = {number % 200 + 1}"

    for command, statements, drift in ((only_added, insert, 1), (also_changed, insert_and_update, 600)):
        source, replica = new_db("postgres"), new_db("postgres")
        for role, db in (("SOURCE", source), ("TARGET", replica)):
            db.load("orders", "order_id int primary key, amount int", [(n, 0) for n in range(1, 1001)])
            monkeypatch.setenv(f"TIEOUT_{role}_CONNECTION", db.url)
        with under_load(source, replica, statements):
            assert [cli(*command).code for _ in range(3)] == [0, 0, 0]
            replica.execute(f"UPDATE orders SET amount = -1 WHERE order_id > {1000 - drift} AND order_id <= 1000")
            assert cli(*command, "--output=json").types == ["changed_rows"]
