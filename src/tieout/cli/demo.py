"""``tieout demo``: builds a small shop, learns it, breaks it, and runs the real commands on it."""

import os
import random
import shlex
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import click

from tieout.cli.options import reporting
from tieout.cli.terminal import print_verdict, say
from tieout.model.output import to_json

_DAYS = 42
_COUNTRY_WEIGHTS = {"US": 45, "DE": 25, "FR": 20, "NL": 10}
_LAST_NIGHT = "ordered_at >= (SELECT date(max(ordered_at)) FROM orders)"
_MART = "DROP TABLE IF EXISTS mart_orders; CREATE TABLE mart_orders AS SELECT o.* FROM orders AS o"
_RECONCILE = "reconcile --source orders --target mart_orders --key order_id --sum amount"


@dataclass(frozen=True)
class _Step:
    story: str
    command: str
    sql: str = ""
    fault: str | None = None
    must_find: str | None = None
    """The finding that shows the fault was caught. A step without one must pass."""
    next_day: bool = False


_STEPS = (
    _Step(
        f"A shop with {_DAYS} days of orders. No rules are written: tieout learns them.", "connect sqlite:///shop.db"
    ),
    _Step("", "investigate"),
    _Step(
        "The next night, one small country sends its amounts in cents.",
        "verify --show 2",
        sql=f"UPDATE orders SET amount = amount * 100 WHERE {_LAST_NIGHT} AND country = 'NL'",
        fault="one country in cents",
        must_find="distribution_shift",
        next_day=True,
    ),
    _Step(
        "That is mended by loading the night again, and now most of the load is lost.",
        "verify",
        sql=f"UPDATE orders SET amount = amount / 100.0 WHERE {_LAST_NIGHT} AND country = 'NL';"
        f" DELETE FROM orders WHERE {_LAST_NIGHT} AND order_id % 10 > 0",
        fault="a lost load",
        must_find="volume_drop",
    ),
    _Step(
        "A mart joins orders to promotions, and some customers have two.",
        f"{_RECONCILE} --rows --exclude promo_code",
        sql=_MART.replace("o.*", "o.*, p.promo_code") + " LEFT JOIN promotions AS p USING (customer_id)",
        fault="a join that fans out",
        must_find="duplicate_keys",
    ),
    _Step(
        "The mart is rebuilt, but one order is 5.00 too high and another 5.00 too low. The totals agree...",
        _RECONCILE,
        sql=f"{_MART}; UPDATE mart_orders SET amount = round(amount + 15 - 10 * order_id, 2) WHERE order_id IN (1, 2)",
    ),
    _Step(
        "...and the rows do not.",
        f"{_RECONCILE} --rows --show 5",
        fault="two errors that cancel",
        must_find="changed_rows",
    ),
)


@click.command()
@reporting
def demo(output: str, error_exit_code: int) -> int:
    """Break a small shop in a temporary folder, and watch tieout catch it. Exits 0 if it caught every fault."""
    to_stderr = output == "json"
    steps = []
    with (
        tempfile.TemporaryDirectory(prefix="tieout-demo-") as folder,
        closing(sqlite3.connect(Path(folder, "shop.db"))) as shop,
    ):
        today = datetime.now(UTC).date() - timedelta(days=1)
        _build(shop, today)
        for step in _STEPS:
            if step.next_day:
                _load(shop, today)
                today += timedelta(days=1)
            shop.executescript(step.sql)
            if step.story:
                say(f"# {step.story}", "cyan", err=to_stderr)
            say(f"$ tieout {step.command}", "yellow", err=to_stderr)
            done = _run(step.command, folder, today)
            for line in [*done.stdout.splitlines(), ""]:
                say(line, err=to_stderr)
            caught = done.returncode == 1 and f"CRITICAL  {step.must_find}" in done.stdout
            as_planned = caught if step.must_find else done.returncode == 0
            steps.append({"command": f"tieout {step.command}", "fault": step.fault, "as_planned": as_planned})
    passed = all(step["as_planned"] for step in steps)
    if output == "json":
        click.echo(to_json({"passed": passed, "steps": steps}))
    faults = ", ".join(step.fault for step in _STEPS if step.fault)
    print_verdict(
        f"Caught every fault: {faults}." if passed else "FAILED: a step did not go as planned.", passed, output
    )
    return int(not passed)


def _run(command: str, folder: str, today: date) -> subprocess.CompletedProcess[str]:
    """Run a command with a home and a clock of its own, and with none of the user's settings."""
    settings = {name: value for name, value in os.environ.items() if not name.startswith("TIEOUT_")}
    settings |= {"TIEOUT_HOME": folder, "TIEOUT_NOW": f"{today}T03:00:00+00:00"}
    arguments = [sys.executable, "-m", "tieout", *shlex.split(command)]
    return subprocess.run(
        arguments, cwd=folder, env=settings, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )


def _build(shop: sqlite3.Connection, today: date) -> None:
    shop.executescript(
        "CREATE TABLE orders (order_id INTEGER PRIMARY KEY, customer_id INTEGER, ordered_at TIMESTAMP, country TEXT,"
        " amount DECIMAL(10, 2)); CREATE TABLE promotions (customer_id INTEGER, promo_code TEXT)"
    )
    promotions = [(customer, "WELCOME") for customer in range(100)] + [(customer, "SPRING") for customer in range(20)]
    shop.executemany("INSERT INTO promotions VALUES (?, ?)", promotions)
    for days_ago in range(_DAYS, 0, -1):
        _load(shop, today - timedelta(days=days_ago))


def _load(shop: sqlite3.Connection, day: date) -> None:
    rng = random.Random(day.toordinal())
    minutes = sorted(rng.randrange(24 * 60) for _ in range(rng.randint(190, 210)))
    orders = [
        (
            rng.randrange(500),
            f"{day} {at // 60:02}:{at % 60:02}:00",
            rng.choices(list(_COUNTRY_WEIGHTS), list(_COUNTRY_WEIGHTS.values()))[0],
            rng.randrange(900, 12000) / 100,
        )
        for at in minutes
    ]
    shop.executemany("INSERT INTO orders VALUES (NULL, ?, ?, ?, ?)", orders)
    shop.commit()
