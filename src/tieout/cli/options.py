"""Flags that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


def group(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    """Several option decorators as one."""

    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


# Every command has these. It returns ``error_exit_code`` itself for an error that it reports and does not raise.
reporting = group(
    click.option("--output", type=click.Choice(["text", "json"]), default="text", help="json: one object on stdout."),
    click.option(
        "--error-exit-code",
        type=click.IntRange(1, 255),
        default=1,
        metavar="N",
        help="Exit with N on an error, to tell it from a finding.",
    ),
    click.option("--debug", is_flag=True, expose_value=False, help="Add frames and error codes to an error."),
)

connection_flag = click.option(
    "--connection", metavar="URL", help="Default: TIEOUT_CONNECTION, else the one that connect saved."
)
store_flag = click.option(
    "--store", metavar="PATH|URL", help="Default: TIEOUT_STORE, else the saved one, else in TIEOUT_HOME."
)
rules_flag = click.option("--config", metavar="PATH", help="The file with a tables: section. Default: ./tieout.yml.")
rescan_flag = click.option(
    "--rescan", metavar="DURATION", help="Spread the reading of each table's past over this time: 7d."
)
bytes_flag = click.option(
    "--max-bytes", metavar="SIZE", help="Refuse to bill more than this, where the engine can tell."
)

# Every command that reads a database has these, which are the fields of ``Request``.
reading = group(
    connection_flag,
    click.option("--timeout", metavar="DURATION", help="Cancel the run and its queries after this long, such as 5m."),
    click.option("--dry-run", is_flag=True, help="Print the SQL that would read data, and stop."),
    click.option("--memory-limit", metavar="SIZE", help="Bound this process's memory. Default: 1GB."),
    bytes_flag,
)
