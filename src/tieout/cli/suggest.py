"""``suggest``."""

from typing import Any

import click

from tieout.api.suggest import suggest as run_suggest
from tieout.cli.options import reading, reporting, rules_flag
from tieout.cli.terminal import print_statements, progress, say
from tieout.model.names import shown
from tieout.model.output import to_json


@click.command()
@click.option("--table", "tables", multiple=True, metavar="NAME", help="Only this table. Repeatable.")
@click.option("--schema", "schemas", multiple=True, metavar="NAME", help="This schema too. Repeatable.")
@click.option("--show", is_flag=True, help="Also suggest lists of accepted values, which prints those values.")
@click.option("--format", type=click.Choice(["yaml", "odcs"]), default="yaml", help="odcs: write a data contract.")
@rules_flag
@reading
@reporting
def suggest(output: str, error_exit_code: int, **fields: Any) -> int:
    """Print the rules that hold now, as a tables: section. Nothing is learned or stored.

    Example: tieout suggest --table orders
    """
    with progress():
        result = run_suggest(**fields)
    if result.statements is not None and not result.errors:
        print_statements(result.statements, output)
    elif output == "json":
        click.echo(to_json(result.to_dict()))
    else:
        # A config is UTF-8, whatever the terminal's encoding.
        click.echo(result.text.encode(), nl=False)
    for error in result.errors:
        say(f"Error: {shown(error['table'])}: {error['message']}", err=True)
    return error_exit_code if result.errors else 0
