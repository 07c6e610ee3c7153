"""Flags that several commands share."""

from collections.abc import Callable
from dataclasses import Field
from typing import Any, TypeVar

import click

from tieout.model.flags import Flag, choices_of, flag_name, is_count

F = TypeVar("F", bound=Callable[..., Any])


def group(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    """Several option decorators as one."""

    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def option_for(field: Field[Any], flag: Flag) -> Callable[[Any], Any]:
    """The option for a field of the request."""
    name = flag_name(field.name)
    if field.type is bool:
        return click.option(name, is_flag=True, help=flag.help)
    if field.default == ():
        return click.option(name, metavar=flag.metavar, multiple=True, help=f"{flag.help} Repeatable.")
    if choices := choices_of(field):
        return click.option(name, type=click.Choice(choices), help=flag.help)
    parsed_as = int if is_count(field) else str
    return click.option(name, metavar=flag.metavar, type=parsed_as, default=field.default, help=flag.help)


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
contract_flag = click.option(
    "--contract", "contracts", multiple=True, metavar="FILE", help="Also test this data contract. Repeatable."
)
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
