"""``dbt`` and ``dbt-run-and-watch``."""

from typing import Any

import click

from tieout.api import dbt as api
from tieout.api.publishing import Publisher
from tieout.cli.gate import gating, learning, print_result, storing
from tieout.cli.options import contract_flag, group, rescan_flag
from tieout.cli.publishing import publishing
from tieout.cli.terminal import progress

_project = group(
    click.option("--project-dir", default=".", metavar="DIR", help="The dbt project. Default: the working folder."),
    click.option("--profiles-dir", metavar="DIR", help="Where profiles.yml is. Default: as dbt finds it."),
    click.option("--target", metavar="NAME", help="The profile's target. Default: the profile's own."),
    gating,
    learning,
    contract_flag,
    rescan_flag,
    storing,
)


@click.command()
@_project
@publishing
def dbt(publish: Publisher, output: str, error_exit_code: int, **fields: Any) -> int:
    """Compare a dbt project's models, seeds and snapshots with their baselines, and learn.

    Example: tieout dbt --project-dir shop --target prod
    """
    with progress():
        result = api.dbt(**fields)
    return print_result(result, output, error_exit_code, publish)


@click.command("dbt-run-and-watch")
@click.option("--select", multiple=True, metavar="SELECTOR", help="Passed to dbt. Repeatable.")
@click.option("--build", is_flag=True, help="Run dbt build in place of dbt run.")
@click.argument("dbt_arguments", nargs=-1, metavar="[-- DBT ARGUMENTS]")
@_project
@publishing
def dbt_run_and_watch(publish: Publisher, output: str, error_exit_code: int, **fields: Any) -> int:
    """Run dbt. If it succeeds, compare what it built with the baselines, and learn.

    Example: tieout dbt-run-and-watch --target prod --select tag:daily -- --full-refresh
    """
    return print_result(api.dbt_run_and_watch(**fields), output, error_exit_code, publish)
