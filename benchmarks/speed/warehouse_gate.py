"""The gate inside ClickHouse, Spark and Trino, each on loopback, beside one bare scan of the same table."""

import json
import shutil
from contextlib import closing
from functools import partial

from benchmarks.scale.run import COLUMNS, CREATE, SERVERS
from benchmarks.speed.timing import Contender, Query, tieout
from tests.databases import DATABASES

ROWS = 5_000_000
NAMES = ("id", "customer", "amount", "sku", "placed", "weight")
# The filter keeps an engine from answering out of its statistics.
BARE_SCAN = f"SELECT count(*), {', '.join(f'max({name})' for name in NAMES)} FROM orders WHERE id % 1 = 0"


def _first_profile(engine, places):
    count, home = places.scaled(ROWS), places.folder / "warehouse-home"
    with closing(SERVERS[engine]()) as server:
        db = DATABASES[engine](None, server)
        db.execute(CREATE[engine].format("orders", COLUMNS[engine].format(bump=0), count, "true"))
        profile = Contender(
            "tieout",
            [tieout(engine), "investigate", "--output=json"],
            lambda printed: len(json.loads(printed)["tables_learned"]) == 1,
            {"TIEOUT_HOME": str(home), "TIEOUT_CONNECTION": db.url},
            before=partial(shutil.rmtree, home, ignore_errors=True),
        )
        scan = Query("bare scan", partial(db.execute, BARE_SCAN), lambda rows: rows[0][0] == count)
        # A server that has just started is still compiling its own code, so a first run of each is not counted.
        for contender in (profile, scan):
            contender.run()
            contender.seconds.clear()
        yield f"First profile, {engine}, 5M", profile, [scan]


clickhouse, spark, trino = (partial(_first_profile, engine) for engine in ("clickhouse", "spark", "trino"))
