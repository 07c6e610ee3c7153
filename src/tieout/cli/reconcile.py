"""``tieout reconcile``."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from tieout.api.publishing import Publisher
from tieout.cli.options import group, option_for, reading, reporting
from tieout.cli.publishing import publishing
from tieout.cli.terminal import print_lines, print_statements, print_verdict, progress, say
from tieout.model.errors import TieoutError
from tieout.model.flags import flags_of
from tieout.model.output import to_json
from tieout.recon.request import ReconcileRequest


def _pair_options() -> Iterator[Callable[[Any], Any]]:
    for field, flag in flags_of(ReconcileRequest):
        yield option_for(field, flag)
        # The report belongs beside the record in the help, though it is the publisher's and not the request's.
        if field.name == "record":
            yield click.option("--html", metavar="PATH", help="Write a report to sign off with.")


_suite = group(
    click.option(
        "--config", metavar="PATH", help="Reconcile the pairs in this file. Default, with no sides: tieout.yml."
    ),
    click.option("--select", metavar="NAME", multiple=True, help="Only this pair of the config. Repeatable."),
    click.option("--jobs", metavar="N", type=int, help="Pairs at a time. Default: 1."),
)
_SIDES = {"source", "target", "source_query", "target_query"}


@click.command()
@group(*_pair_options(), _suite, reading, reporting)
@publishing
def reconcile(publish: Publisher, output: str, error_exit_code: int, **flags: Any) -> int:
    """Check that a target agrees with its source: counts, keys, exact totals, then row by row.

    \b
    tieout reconcile --source raw.orders --target mart.orders --key order_id --sum amount --rows
    """
    from tieout.api import reconcile as api
    from tieout.render.pair_text import pair_lines
    from tieout.render.suite_text import suite_lines

    context = click.get_current_context()
    given = {
        name: value for name, value in flags.items() if context.get_parameter_source(name) != ParameterSource.DEFAULT
    }
    is_suite = "config" in given or (not _SIDES & set(given) and Path("tieout.yml").is_file())
    misplaced = _SIDES if is_suite else {"select", "jobs"}
    if misplaced.intersection(given):
        raise TieoutError(
            "usage", "Give one pair with --source and --target, or a suite with --config, --select and --jobs."
        )
    with progress():
        if is_suite:
            suite = api.reconcile_suite(**given)
            data, results = suite.to_dict(), [outcome.result for outcome in suite.results]
            errors = [(outcome.name, outcome.error) for outcome in suite.results if outcome.error]
        else:
            result = api.reconcile(**given)
            data, results, errors = result.to_dict(), [result], []
    # The text report shows each pair's error in its place.
    if output == "json" or flags["dry_run"]:
        for name, error in errors:
            say(f"Error in {name}: {error}", "red", err=True)
    if flags["dry_run"]:
        statements = [statement for ran in results if ran is not None for statement in ran.statements or ()]
        print_statements(statements, output)
        return error_exit_code if errors else 0
    data = publish(data)
    if output == "json":
        click.echo(to_json(data))
    else:
        print_lines(suite_lines(data) if is_suite else pair_lines(data))
    print_verdict(data["verdict"], data["passed"], output)
    return error_exit_code if errors else int(not data["passed"])
