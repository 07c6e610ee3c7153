"""Printing for people. Names stay text: no markup is read, and control characters are escaped."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import click

from tieout.engines.run import Statement, progress_listener
from tieout.model.names import printable
from tieout.model.output import to_json
from tieout.render.outcome import place, whereabouts

_COLOURS = {"INFO": "cyan", "WARNING": "yellow", "CRITICAL": "red"}


def say(text: str = "", colour: str | None = None, *, err: bool = False) -> None:
    line = printable(text)
    click.echo(click.style(line, fg=colour) if colour and not os.environ.get("NO_COLOR") else line, err=err)


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], *, numbers_from: int | None = None, indent: str = ""
) -> None:
    """Aligned columns, never wrapped or cut, so that a log can be searched. Those from ``numbers_from`` align right."""
    lines = [[printable("" if cell is None else str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    left = len(header) if numbers_from is None else numbers_from
    for line in lines:
        cells = [cell.ljust(widths[at]) if at < left else cell.rjust(widths[at]) for at, cell in enumerate(line)]
        click.echo(indent + "  ".join(cells).rstrip())


def print_findings(anomalies: Iterable[Mapping[str, Any]]) -> None:
    """Findings, from their JSON form."""
    for found in anomalies:
        say(f"{found['severity']}  {found['type']}  {place(found)}", _COLOURS[found["severity"]])
        say(f"  {found['message']}")
        if where := whereabouts(found):
            say(f"  {where}")
        say(f"  {found['hint']}")
        if sample := found.get("sample"):
            rows = [["NULL" if value is None else value for value in row.values()] for row in sample]
            # The bar keeps a value from starting a line, where a CI runner could take it for a command.
            print_table(list(sample[0]), rows, indent="  | ")


def print_verdict(verdict: str, passed: bool, output: str) -> None:
    """The closing line. Beside JSON it goes to stderr, and only on failure."""
    if output == "text" or not passed:
        say(verdict, "green" if passed else "red", err=output == "json")


def print_statements(statements: Sequence[Statement], output: str) -> None:
    """The result of a dry run."""
    if output == "json":
        click.echo(to_json({"dry_run": True, "statements": [vars(statement) for statement in statements]}))
        return
    for statement in statements:
        billed = "" if statement.estimated_bytes is None else f", about {statement.estimated_bytes:,} bytes billed"
        say(f"-- {statement.scope}{billed}")
        for line in f"{statement.sql};\n".split("\n"):
            say(line)


@contextmanager
def progress() -> Iterator[None]:
    """Show what the run is doing, on a terminal only."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("Connecting") as status:
        token = progress_listener.set(lambda message: status.update(Text(printable(message))))
        try:
            yield
        finally:
            progress_listener.reset(token)
