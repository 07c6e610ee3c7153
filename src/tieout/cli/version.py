"""``tieout version``."""

import click

from tieout import __version__
from tieout.cli.options import reporting
from tieout.model.output import to_json


@click.command()
@reporting
def version(output: str, error_exit_code: int) -> None:
    """Print the version."""
    click.echo(to_json({"version": __version__}) if output == "json" else f"tieout {__version__}")
