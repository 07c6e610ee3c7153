"""Time tieout beside its peers: python -m benchmarks.speed [CASE ...]

Needs uv, GNU time, and PostgreSQL's and MariaDB's programs. Prints a Markdown table.
"""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.speed import folder, gate_cases, other_shapes, reconcile_cases, streamed, warehouse_gate
from benchmarks.speed.places import Places
from benchmarks.speed.timing import race

MODULES = {
    reconcile_cases: "csv parquet two_databases mariadb one_database"
    " growth_in_csv growth_in_parquet growth_in_postgres",
    other_shapes: "csv_to_postgres uuid_key composite_key wide all_differ workbook suite",
    gate_cases: "profile verify rules rescan start_up",
    warehouse_gate: "clickhouse spark trino",
    folder: "folder",
    streamed: "streamed",
}
CASES = {name: getattr(module, name) for module, names in MODULES.items() for name in names.split()}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("cases", nargs="*", help=f"of {', '.join(CASES)}; default: all")
parser.add_argument("--runs", type=int, default=3, help="runs to take the median of")
parser.add_argument("--scale", type=float, default=1, help="multiplies the rows, for a quick try")
parser.add_argument("--without", nargs="+", default=[], metavar="NAME", help="others to leave out, while tuning")
parser.add_argument("--alone", action="store_true", help="time tieout only, while tuning")
parser.add_argument("--data", type=Path, help="a folder that keeps the generated files between runs")
arguments = parser.parse_args()

with ExitStack() as stack:
    root = arguments.data or Path(stack.enter_context(tempfile.TemporaryDirectory()))
    root.mkdir(exist_ok=True)
    places = Places(root.resolve(), stack, arguments.scale)
    print("| Work | Ours | Held against, with its time over ours |\n|---|---|---|")
    for name in arguments.cases or CASES:
        for work, ours, others in CASES[name](places):
            wanted = [other for other in others if not arguments.alone and other.name not in arguments.without]
            race(work, ours, wanted, arguments.runs)
