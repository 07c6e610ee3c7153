"""Timing whole processes, each of which must first prove that it found the right answer."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PEERS = {
    "reladiff": ["reladiff[postgresql,mysql]==0.6.0"],
    "rowproof": ["rowproof==0.1.7"],
    "fastrecon": ["fastrecon==0.9.3"],
    "by-hand": ["duckdb", "psycopg[binary]", "pymysql"],
    "sheets": ["duckdb", "pandas", "openpyxl", "polars", "fastexcel", "pyarrow"],
    "scherlok": ["scherlok[duckdb]==1.0.5"],
    "diffly": ["diffly==1.6.0"],
    "datacompy": ["datacompy==1.1.0"],
    "soda": ["soda-core-postgres==3.5.6", "setuptools"],
    "expectations": ["great-expectations[postgresql]==1.25.0"],
}
LONG_RUN_SECONDS = 25
"""Noise is a small share of a run this long, so it is not repeated."""


@cache
def tieout(extra="mysql"):
    """This checkout, installed as the peers are. A development environment holds pandas, which Arrow would import."""
    home = ROOT / ".venvs" / f"timed-{extra}"
    subprocess.run(["uv", "venv", "--quiet", "--allow-existing", home], check=True)
    install = ["uv", "pip", "install", "--quiet", "--compile-bytecode", "--reinstall-package=tieout"]
    subprocess.run([*install, "--python", home, f"{ROOT}[{extra}]"], check=True)
    return home / "bin" / "tieout"


def peer(name, program=None):
    """A peer's program, installed from PyPI into an environment of its own."""
    home = ROOT / ".venvs" / f"peer-{name}"
    if not (home / "ready").exists():
        subprocess.run(["uv", "venv", "--quiet", "--allow-existing", home], check=True)
        subprocess.run(
            ["uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", home, *PEERS[name]], check=True
        )
        (home / "ready").touch()
    return home / "bin" / (program or name)


@dataclass
class Contender:
    name: str
    command: list
    is_right: Callable[[str], bool]
    """Given what the command printed."""
    settings: dict = field(default_factory=dict)
    before: Callable[[], None] = lambda: None
    seconds: list = field(default_factory=list)
    megabytes: list = field(default_factory=list)

    def run(self):
        self.before()
        # GNU time reports the child's own peak; ours would include the memory of this process, which forked it.
        with tempfile.NamedTemporaryFile("r") as peak:
            command = ["/usr/bin/time", "--quiet", "--format=%M", f"--output={peak.name}", *map(str, self.command)]
            start = time.perf_counter()
            done = subprocess.run(command, env=os.environ | self.settings, capture_output=True, text=True)
            self.seconds.append(time.perf_counter() - start)
            self.megabytes.append(int(peak.read()) * 1024 / 1e6)
        if not self.is_right(done.stdout):
            raise SystemExit(
                f"{self.name} did not give the right answer:\n{done.stdout[-2000:]}\n{done.stderr[-2000:]}"
            )

    @property
    def median(self):
        return statistics.median(self.seconds)

    def __str__(self):
        return f"{self.name} {self.median:.2f} s, {max(self.megabytes):,.0f} MB"


class Query(Contender):
    """A query on a connection that is open already. Its ``command`` is a function that returns the rows."""

    def run(self):
        start = time.perf_counter()
        rows = self.command()
        self.seconds.append(time.perf_counter() - start)
        if not self.is_right(rows):
            raise SystemExit(f"{self.name} did not give the right answer.")

    def __str__(self):
        return f"{self.name} {self.median:.2f} s"


def race(work, ours, others, runs):
    """Print a row of the table. Others of one name are settings of one tool, and a first run picks the fastest."""
    fastest = {}
    ours.run()
    for other in others:
        other.run()
        fastest[other.name] = min(fastest.get(other.name, other), other, key=lambda setting: setting.median)
    # They take turns, so that noise falls on all of them.
    for _ in range(runs - 1):
        for contender in (ours, *fastest.values()):
            if contender.median < LONG_RUN_SECONDS:
                contender.run()
    against = "; ".join(f"{other} ({other.median / ours.median:.2f}x)" for other in fastest.values())
    print(f"| {work} | {ours} | {against} |", flush=True)
