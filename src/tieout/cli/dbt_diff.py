"""``tieout dbt-diff``."""

from collections.abc import Callable, Iterator
from typing import Any

import click
from click.core import ParameterSource

from tieout.api.publishing import Publisher
from tieout.build_diff.request import DbtDiffRequest
from tieout.cli.options import group, option_for, reading, reporting
from tieout.cli.publishing import publishing
from tieout.cli.terminal import print_lines, print_statements, print_verdict, progress, say
from tieout.model.flags import flags_of
from tieout.model.output import to_json
from tieout.render.diff_text import diff_lines


def _options() -> Iterator[Callable[[Any], Any]]:
    for field, flag in flags_of(DbtDiffRequest):
        if field.name == "state":
            yield click.option("--state", metavar=flag.metavar, required=True, help=flag.help)
        else:
            yield option_for(field, flag)
    yield click.option("--html", metavar="PATH", help="Write a report to sign off with.")


@click.command("dbt-diff")
@group(*_options(), reading, reporting)
@publishing
def dbt_diff(publish: Publisher, output: str, error_exit_code: int, **flags: Any) -> int:
    """Compare each model that dbt just built with the same model in production, row by row.

    Example: tieout dbt-diff --state prod-artifacts --markdown comment.md
    """
    from tieout.api import dbt_diff as api

    source_of = click.get_current_context().get_parameter_source
    given = {name: value for name, value in flags.items() if source_of(name) != ParameterSource.DEFAULT}
    with progress():
        result = api.dbt_diff(**given)
    failed = [model for model in result.results if model.error]
    # The text report shows each model's error in its place.
    if output == "json" or result.statements is not None:
        for model in failed:
            say(f"Error in {model.name}: {model.error}", "red", err=True)
    if result.statements is not None:
        print_statements(result.statements, output)
        return error_exit_code if failed else 0
    data = publish(result.to_dict())
    if output == "json":
        click.echo(to_json(data))
    else:
        print_lines(diff_lines(data))
    print_verdict(data["verdict"], data["passed"], output)
    return error_exit_code if failed else int(not data["passed"])
