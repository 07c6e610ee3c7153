"""``status``, ``report``, ``history`` and ``dashboard``."""

from collections.abc import Mapping, Sequence
from typing import Any

import click

from tieout.api import records as api
from tieout.cli.options import group, reporting, store_flag
from tieout.cli.terminal import print_lines, say
from tieout.gate.result import Listing
from tieout.model.errors import TieoutError
from tieout.model.output import to_json
from tieout.render.lines import table_lines
from tieout.render.outcome import segment_name, to_the_second

_NOTHING_YET = "The store has no tables for this connection. Run `tieout investigate`."
_FIELDS = {
    "anomalies": (
        "detected_at",
        "severity",
        "type",
        "table",
        "column",
        "period",
        "segment",
        "since",
        "message",
        "run_id",
    ),
    "runs": ("started_at", "command", "passed", "critical", "warning", "info", "scope", "run_id"),
    "approvals": ("approved_at", "approver", "table", "column", "type", "reason", "scope"),
}

stored = group(
    click.option("--connection", metavar="URL", help="Only this connection's scope."),
    store_flag,
    reporting,
)


@click.command()
@stored
def status(output: str, error_exit_code: int, **fields: Any) -> None:
    """Show each table's health at its last check, and how its batch is found."""
    listing = api.status(**fields)
    if not _printed(listing, output, _NOTHING_YET):
        tables = [{**entry, "batch": (entry["batch"] or {}).get("summary")} for entry in listing.entries]
        columns = ["table", "status", "row_count", "critical", "warning", "checked_at", "batch"]
        if len({entry["scope"] for entry in tables}) > 1:
            columns.append("scope")
        _print_entries(tables, columns)


@click.command()
@stored
def report(output: str, error_exit_code: int, **fields: Any) -> None:
    """Show the stored profiles."""
    listing = api.report(**fields)
    if not _printed(listing, output, _NOTHING_YET):
        for table in listing.entries:
            say(f"{table['table']} in {table['scope']}: {table['row_count']:,} rows")
            measures = ("null_rate", "distinct_count", "mean", "standard_deviation")
            _print_entries(table["columns"], ["column", "column_type", *measures])
            say()


@click.command()
@click.option("--runs", is_flag=True, help="List run records instead of findings.")
@click.option("--approvals", is_flag=True, help="List what was accepted instead of findings.")
@click.option("--days", type=click.IntRange(0), default=30, metavar="N", help="How far back. Default: 30.")
@click.option("--prune", is_flag=True, help="Drop the runs, findings and readings from before --days.")
@stored
def history(runs: bool, approvals: bool, prune: bool, output: str, error_exit_code: int, **fields: Any) -> None:
    """List saved findings, runs or approvals, newest first.

    Example: tieout history --runs --days 7
    """
    if prune and (runs or approvals):
        raise TieoutError("usage", "--prune drops runs, findings and readings together. Pass it with --days alone.")
    if prune:
        dropped = api.prune(**fields)
        click.echo(to_json({"pruned": dropped}) if output == "json" else f"Dropped {dropped:,} old entries.")
        return
    listing = api.history(runs=runs, approvals=approvals, **fields)
    if not _printed(listing, output, f"Nothing in the last {fields['days']} days."):
        _print_entries(listing.entries, _FIELDS[listing.name])


@click.command()
@click.option("--out", default="tieout-dashboard.html", metavar="PATH", help="Default: tieout-dashboard.html.")
@click.option("--days", type=click.IntRange(0), default=90, metavar="N", help="How far back. Default: 90.")
@stored
def dashboard(output: str, error_exit_code: int, **fields: Any) -> None:
    """Write one HTML page of every table's health and history. It works offline.

    Example: tieout dashboard --days 365 --out health.html
    """
    path = api.dashboard(**fields)
    if output == "json":
        click.echo(to_json({"path": str(path)}))
    else:
        say(f"Wrote {path}")


def _printed(listing: Listing, output: str, when_empty: str) -> bool:
    """Print a listing that needs no table, because it is JSON or empty, and return whether this was one."""
    if output == "json":
        click.echo(to_json(listing.to_dict()))
    elif not listing.entries:
        say(when_empty)
    return output == "json" or not listing.entries


def _print_entries(entries: Sequence[Mapping[str, Any]], fields: Sequence[str]) -> None:
    print_lines(
        table_lines(
            [field.replace("_", " ").upper() for field in fields],
            [[_cell(field, entry[field]) for field in fields] for entry in entries],
        )
    )


def _cell(field: str, value: Any) -> object:
    if value and (field.endswith("_at") or field == "since"):
        return to_the_second(value)
    if field == "segment":
        return segment_name(value)
    return f"{value:.6g}" if isinstance(value, float) else value
