"""``connect`` and ``config``."""

import click

from tieout.api import setup as api
from tieout.cli.options import reporting
from tieout.cli.terminal import say
from tieout.model.output import to_json


@click.command()
@click.argument("url")
@click.option("--timeout", metavar="DURATION", help="Give up after this long, such as 30s.")
@reporting
def connect(url: str, timeout: str | None, output: str, error_exit_code: int) -> None:
    """Check a connection, and save it for later commands, readable by you alone.

    Example: tieout connect postgresql://reader@db.example.com/shop
    """
    scope = api.connect(url, timeout=timeout)
    if output == "json":
        click.echo(to_json({"scope": scope}))
    else:
        say(f"Connected to {scope}, and saved the connection.")


@click.command()
@click.option("--store", metavar="PATH|URL", help="Keep baselines and records here from now on.")
@reporting
def config(store: str | None, output: str, error_exit_code: int) -> None:
    """Show the settings in force, or save where the store is.

    Example: tieout config --store /var/lib/tieout/profiles.db
    """
    shown = api.config(store=store)
    if output == "json":
        click.echo(to_json(shown))
    else:
        for name, value in shown.items():
            say(f"{name}: {value or 'none'}")
