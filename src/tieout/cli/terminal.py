"""Printing for people. Names stay text: no markup is read, and control characters are escaped."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import click

from tieout.engines.run import Statement, progress_listener
from tieout.model.names import printable
from tieout.model.output import to_json
from tieout.render.lines import Line


def say(text: str = "", colour: str | None = None, *, err: bool = False) -> None:
    line = printable(text)
    click.echo(click.style(line, fg=colour) if colour and not os.environ.get("NO_COLOR") else line, err=err)


def print_lines(lines: Iterable[Line]) -> None:
    for line in lines:
        say(line.text, line.colour, err=line.is_error)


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
