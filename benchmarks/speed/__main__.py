"""Time tieout beside its peers: python -m benchmarks.speed [CASE ...]

Needs uv, GNU time, and PostgreSQL's and MariaDB's programs. Prints a Markdown table.
"""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.speed.cases import Cases
from benchmarks.speed.folder import folder_case
from benchmarks.speed.streamed import streamed_case
from benchmarks.speed.timing import race

AGAINST_PEERS = ("two_databases", "mariadb", "one_database", "parquet", "profile", "verify", "rules", "help")
AGAINST_ITSELF = ("methods", "rescan", "folder", "streamed", "growth", "growth_in_postgres")
OWN_MODULES = {"folder": folder_case, "streamed": streamed_case}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("cases", nargs="*", help=f"of {', '.join(AGAINST_PEERS + AGAINST_ITSELF)}; default: all")
parser.add_argument("--runs", type=int, default=3, help="runs to take the median of")
parser.add_argument("--scale", type=float, default=1, help="multiplies the rows, for a quick try")
parser.add_argument("--alone", action="store_true", help="time tieout only, while tuning")
parser.add_argument("--data", type=Path, help="a folder that keeps the generated files between runs")
arguments = parser.parse_args()

with ExitStack() as stack:
    folder = arguments.data or Path(stack.enter_context(tempfile.TemporaryDirectory()))
    folder.mkdir(exist_ok=True)
    cases = Cases(folder.resolve(), stack, arguments.scale)
    print("| Work | Ours | Held against | Ratio | Also tried |\n|---|---|---|---|---|")
    for name in arguments.cases or AGAINST_PEERS + AGAINST_ITSELF:
        for work, ours, others in (
            OWN_MODULES[name](cases.folder, arguments.scale) if name in OWN_MODULES else getattr(cases, name)()
        ):
            race(work, ours, [] if arguments.alone else others, arguments.runs)
