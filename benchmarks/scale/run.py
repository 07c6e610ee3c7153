"""Reconcile two large tables inside ClickHouse, Spark and Trino, and measure what reaches tieout.

    python -m benchmarks.scale.run [--engine clickhouse] [--rows 5000000 50000000]

Each engine runs on loopback (install it with .ci/tools/chdb.sh, spark.sh or trino.sh). tieout runs as its own
process, behind a relay that counts every byte that the server sends. The exit code is 1 unless each planted
difference is found and nothing else, under 1 MB is fetched, and peak memory at the largest size is within 5% of that
at the smallest.
"""

import argparse
import json
import os
import socket
import socketserver
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress

from tests.databases import DATABASES
from tests.warehouses import servers, trino_server

PLANTED = 100  # rows each of changed, missing and unexpected
COLUMNS = {
    "clickhouse": "toInt64(n) AS id, toInt64(n * 7919 % 1000003) AS customer, toDecimal64(n % 100000 + {bump}, 2) / 100"
    " AS amount, concat('sku-', toString(n % 9973)) AS sku, toDateTime(1700000000 + n, 'UTC') AS placed,"
    " if(n % 11 = 0, NULL, n % 97 / 8) AS weight",
    "spark": "n AS id, n * 7919 % 1000003 AS customer, CAST((n % 100000 + {bump}) / 100 AS DECIMAL(18, 2)) AS amount,"
    " concat('sku-', n % 9973) AS sku, timestamp_seconds(1700000000 + n) AS placed,"
    " IF(n % 11 = 0, NULL, n % 97 / 8) AS weight",
    "trino": "n AS id, n * 7919 % 1000003 AS customer, CAST((n % 100000 + {bump}) * 0.01 AS DECIMAL(18, 2)) AS amount,"
    " 'sku-' || CAST(n % 9973 AS VARCHAR) AS sku, from_unixtime(1700000000 + n) AS placed,"
    " IF(n % 11 = 0, NULL, n % 97 / 8e0) AS weight",
}
CREATE = {
    "clickhouse": "CREATE TABLE {} ENGINE = MergeTree ORDER BY id AS SELECT {} FROM"
    " (SELECT number AS n FROM numbers({})) WHERE {}",
    "spark": "CREATE TABLE {} USING parquet AS SELECT {} FROM (SELECT id AS n FROM range({})) WHERE {}",
    "trino": "CREATE TABLE {} AS SELECT {} FROM"
    " (SELECT sequential_number AS n FROM TABLE(sequence(start => 0, stop => {} - 1))) WHERE {}",
}
# Trino keeps its tables in memory.
SIZES = {"clickhouse": [5_000_000, 50_000_000], "spark": [5_000_000, 50_000_000], "trino": [5_000_000, 20_000_000]}


class Spark(servers.Spark):
    """With Spark's own defaults, in place of those that suit tiny tables."""

    settings, cores, memory = (), 2, "6g"


class Trino(trino_server.Trino):
    """With Trino's own defaults, in place of those that suit tiny tables."""

    java_options, settings, heap, stored = (), (), "10g", "5GB"


SERVERS = {"clickhouse": servers.ClickHouse, "spark": Spark, "trino": Trino}


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), None)
        self.upstream, self.fetched = upstream, []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, client, _):
        with socket.create_connection(("127.0.0.1", self.upstream)) as server:
            threading.Thread(target=pump, args=(client, server, []), daemon=True).start()
            pump(server, client, self.fetched)


def pump(source, sink, sizes):
    with suppress(OSError):
        while data := source.recv(65536):
            sizes.append(len(data))
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def load(db, rows):
    """Make tables s and t, and return the differences between them."""
    step, columns, create = rows // PLANTED, COLUMNS[db.engine], CREATE[db.engine]
    bump = f"if(n % {step} = 1 AND n < {rows}, 1, 0)"
    db.execute(
        create.format("s", columns.format(bump=0), rows, "true"),
        create.format("t", columns.format(bump=bump), rows + PLANTED, f"n % {step} <> 2 OR n >= {rows}"),
    )
    return {
        difference
        for at in range(PLANTED)
        for difference in (("changed", at * step + 1), ("missing", at * step + 2), ("unexpected", rows + at))
    }


def measure(server, db, rows):
    planted, relay = load(db, rows), Relay(server.port)
    url = db.url.replace(f":{server.port}", f":{relay.server_address[1]}")
    flags = f"--source s --target t --key id --sum amount --rows --show {4 * PLANTED} --output json".split()
    started = time.monotonic()
    process = subprocess.Popen(
        [sys.executable, "-c", WITH_PEAK, "reconcile", *flags],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"TIEOUT_CONNECTION": url},
    )
    out, err = process.communicate()
    seconds, result = time.monotonic() - started, json.loads(out or sys.exit(err.decode()))
    relay.shutdown()
    if "error" in result:
        sys.exit(result["error"]["message"])
    found = result["rows"]
    return {
        "engine": db.engine,
        "rows": rows,
        "exact": {(row["kind"], row["key"]["id"]) for row in found["sample"]} == planted
        and found["unchanged"] == rows - 2 * PLANTED,
        "fetched_bytes": sum(relay.fetched),
        "peak_memory_mb": round(int(err.split()[-2]) * 1024 / 1e6),
        "seconds": round(seconds),
    }


# A child's own count of its peak, on Linux. The one that wait() gives starts from the size of its parent.
WITH_PEAK = """
import sys
from tieout.cli import main
main(sys.argv[1:])
print(*(line for line in open("/proc/self/status") if line.startswith("VmHWM")), file=sys.stderr)
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--engine", nargs="+", choices=list(COLUMNS), default=list(COLUMNS))
    parser.add_argument("--rows", nargs="+", type=int)
    options, passed = parser.parse_args(), True
    for engine in options.engine:
        results = []
        with closing(SERVERS[engine]()) as server:
            for rows in sorted(options.rows or SIZES[engine]):
                results.append(measure(server, DATABASES[engine](None, server), rows))
                print(json.dumps(results[-1]), flush=True)
        passed &= all(result["exact"] and result["fetched_bytes"] < 10**6 for result in results)
        passed &= results[-1]["peak_memory_mb"] <= 1.05 * results[0]["peak_memory_mb"]
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
