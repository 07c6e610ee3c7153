"""What a recheck costs, and whether it tells lag from drift: python -m benchmarks.recheck [cost] [replica]

Needs PostgreSQL's programs. The replica is a second database, to which each change is applied three seconds late.
"""

import argparse
import random
import statistics
import tempfile
import threading
import time
from collections import deque
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg

import tieout
from benchmarks.speed import data
from benchmarks.speed.places import Places
from tieout.engines.run import progress_listener

LAG_SECONDS, WAIT, RECHECKS, RUNS = 3, "4s", 3, 10
REPLICA_ROWS, CHANGES_A_SECOND = 100_000, 100
DRIFT = [
    "UPDATE s SET amount = amount + 0.01 WHERE id IN (2, 4)",
    "DELETE FROM s WHERE id IN (6, 8)",
    "INSERT INTO s (id) VALUES (1), (3)",
]
DRIFTED = {1, 2, 3, 4, 6, 8}


def cost(places):
    """The progress messages mark where the first pass ends, and where the recheck does."""
    source, target = places.tables(data.scattered, places.small)
    sides = {"source_connection": source.url, "target_connection": target.url, "source": "t", "target": "t"}
    first_passes, rechecks = [], []
    for _ in range(5):
        times = {}
        progress_listener.set(lambda message, times=times: times.setdefault(message, time.perf_counter()))
        start = time.perf_counter()
        rows = tieout.reconcile(**sides, key="id", rows=True, recheck=1, recheck_wait=0).rows
        assert (rows.changed, rows.missing, rows.unexpected) == (data.CHANGED, data.MISSING, data.UNEXPECTED)
        first_passes.append(times["Looking up the differing keys"] - start)
        rechecks.append(times["Diagnosing"] - times["Looking up the differing keys"])
    first, again = statistics.median(first_passes), statistics.median(rechecks)
    print(f"First pass {first:.2f} s; recheck of 110 keys {again:.2f} s, which is {again / first:.1%} of it")


def changes(chance):
    """Inserts, updates and deletes, none of which touches a drifted row."""
    last = 2 * REPLICA_ROWS
    while True:
        last += 2
        yield f"INSERT INTO s (id, amount) VALUES ({last}, 1)"
        yield f"DELETE FROM s WHERE id = {2 * chance.randrange(10, last // 2)}"
        # Half of the updates go to the newest rows, as they do in a table of orders.
        for lowest in (10, last // 2 - 2_000):
            yield f"UPDATE s SET amount = amount + 1 WHERE id = {2 * chance.randrange(lowest, last // 2)}"


@contextmanager
def writer(primary_url, replica_url):
    stop = threading.Event()

    def write():
        on_their_way = deque()
        with (
            psycopg.connect(primary_url, autocommit=True) as primary,
            psycopg.connect(replica_url, autocommit=True) as replica,
        ):
            for change in changes(random.Random(1)):
                primary.execute(change)
                on_their_way.append((time.monotonic() + LAG_SECONDS, change))
                while on_their_way[0][0] <= time.monotonic():
                    replica.execute(on_their_way.popleft()[1])
                if stop.wait(1 / CHANGES_A_SECOND):
                    return

    thread = threading.Thread(target=write)
    thread.start()
    try:
        time.sleep(LAG_SECONDS)
        yield
    finally:
        stop.set()
        thread.join()


def replica(places):
    primary, copy = (places.database(name, s=(data.rows, REPLICA_ROWS)) for name in ("live", "lagging"))
    sides = {"source_connection": primary, "target_connection": copy, "source": "s", "target": "s"}

    def run():
        flags = {"key": "id", "sum": "amount", "rows": True, "show": 99}
        return tieout.reconcile(**sides, **flags, recheck=RECHECKS, recheck_wait=WAIT)

    with writer(primary, copy):
        results = [run() for _ in range(RUNS)]
        settled = [result.rows.settled for result in results]
        print(
            f"{sum(map(bool, results))} of {RUNS} runs passed, with {min(settled)} to {max(settled)} settled keys each"
        )
        with psycopg.connect(copy, autocommit=True) as db:
            db.execute("; ".join(DRIFT))
        found = [{row["key"]["id"] for row in run().rows.sample} for _ in range(RUNS // 2)]
        print(f"{found.count(DRIFTED)} of {len(found)} runs found exactly the {len(DRIFTED)} drifted rows")


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("cases", nargs="*", help="cost, replica; default: both")
parser.add_argument("--data", type=Path, help="a folder that keeps the generated files between runs")
arguments = parser.parse_args()

with ExitStack() as stack:
    folder = arguments.data or Path(stack.enter_context(tempfile.TemporaryDirectory()))
    folder.mkdir(exist_ok=True)
    for case in (cost, replica):
        if case.__name__ in arguments.cases or not arguments.cases:
            case(Places(folder.resolve(), stack, scale=1))
