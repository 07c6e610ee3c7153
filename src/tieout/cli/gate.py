"""``investigate``, ``watch``, ``ci``, ``check``, ``verify`` and ``accept``."""

import sys
from typing import Any

import click

from tieout import settings
from tieout.api.gate import run_accept, run_gate
from tieout.api.publishing import Publisher
from tieout.api.verify import verify as run_verify
from tieout.cli.options import contract_flag, group, option_for, reading, reporting, rescan_flag, rules_flag, store_flag
from tieout.cli.publishing import alerting, publishing
from tieout.cli.terminal import print_lines, print_statements, print_verdict, progress, say
from tieout.gate import request as commands
from tieout.gate.request import AcceptRequest, CheckRequest, Command, ProfileRequest
from tieout.gate.result import Approval, GateResult
from tieout.model.errors import TieoutError
from tieout.model.flags import flags_of
from tieout.model.output import to_json
from tieout.model.reading import ReadFlags
from tieout.render.gate_text import gate_lines, gate_warnings

_file_flags = group(
    click.option("--file", "data", metavar="PATH", help="Check this file or glob, and not a database. Needs --as."),
    click.option("--as", "as_table", metavar="NAME", help="The name that the file is known by, as a table is."),
    *(option_for(field, flag) for field, flag in flags_of(ReadFlags)),
)
storing = group(
    store_flag,
    rules_flag,
    reading,
    reporting,
)
profiling = group(
    click.option("--table", "tables", multiple=True, metavar="NAME", help="Only this table. Repeatable."),
    click.option("--schema", "schemas", multiple=True, metavar="NAME", help="This schema too. Repeatable."),
    contract_flag,
    rescan_flag,
    storing,
    _file_flags,
)
gating = click.option(
    "--fail-on",
    type=click.Choice(["critical", "warning"], case_sensitive=False),
    default="critical",
    help="The least severity that fails the run. Default: critical.",
)
learning = click.option(
    "--learn",
    type=click.Choice(["noncritical", "passed"], case_sensitive=False),
    default="noncritical",
    help="passed: learn nothing from a table whose findings fail the run. Default: noncritical.",
)
_showing = click.option(
    "--show",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="Print each finding's segment and up to N of its rows, values and all.",
)


@click.command()
@learning
@profiling
def investigate(output: str, error_exit_code: int, **fields: Any) -> int:
    """Profile the tables and learn their baselines, with no gate.

    Example: tieout investigate --connection duckdb:///shop.duckdb
    """
    return print_result(_run(ProfileRequest(**fields), commands.INVESTIGATE), output, error_exit_code)


@click.command()
@click.option("--schedule", metavar="CRON", help="Keep running, at each tick of this expression, in UTC.")
@learning
@profiling
@alerting
def watch(schedule: str | None, publish: Publisher, output: str, error_exit_code: int, **fields: Any) -> int:
    """Compare the tables with their baselines, and learn. A CRITICAL finding fails it.

    Example: tieout watch --table orders
    """

    request = ProfileRequest(**fields)

    def tick() -> int:
        return print_result(_run(request, commands.WATCH), output, error_exit_code, publish)

    if schedule is None:
        return tick()
    if fields["dry_run"]:
        raise TieoutError("usage", "Pass --schedule or --dry-run, not both.")
    from tieout.cli.schedule import run_on_schedule

    # A missing connection or a mistyped flag should fail now, and not at the first tick.
    if request.data is None:
        settings.connection(fields["connection"])
    return run_on_schedule(schedule, tick, publish, output)


def _one_step(command: Command) -> click.Command:
    help = f"""Connect, compare the tables with their baselines, and learn. A URL is saved, as by connect.

    Example: tieout {command.name} "$DATABASE_URL" --fail-on warning
    """

    @click.command(command.name, help=help)
    @click.argument("url", required=False)
    @gating
    @learning
    @_showing
    @profiling
    @publishing
    def one_step(url: str | None, publish: Publisher, output: str, error_exit_code: int, **fields: Any) -> int:
        if url is not None:
            fields["connection"] = url
        request = CheckRequest(**fields)
        result = _run(request, command)
        if url is not None and not request.dry_run:
            from tieout.api.setup import save_connection

            save_connection(url)
        return print_result(result, output, error_exit_code, publish)

    return one_step


ci, check = _one_step(commands.CI), _one_step(commands.CHECK)


@click.command()
@gating
@_showing
@click.option("--against", metavar="SCOPE", help="Compare with the baselines of another database, such as production.")
@click.option("--ignore", type=click.Choice(["volume"]), multiple=True, help="volume: for a build on a sample.")
@click.option("--require-baseline", is_flag=True, help="Fail on a table that has no baseline.")
@click.option("--record", metavar="PATH", help="Also append the run record to this file, as a line of JSON.")
@click.option("--dbt-project", metavar="DIR", help="Verify what the last dbt run in this project built.")
@profiling
@publishing
def verify(publish: Publisher, output: str, error_exit_code: int, **fields: Any) -> int:
    """Compare the tables with their baselines, and learn nothing, so that a failure repeats.

    Example: tieout verify --table orders --against postgresql://db.example.com/shop
    """
    with progress():
        result = run_verify(**fields)
    return print_result(result, output, error_exit_code, publish)


@click.command()
@click.option("--table", metavar="NAME", help="The table whose present state is right.")
@click.option("--reason", required=True, metavar="TEXT", help="Why; kept with the approval.")
@click.option("--column", metavar="NAME", help="Accept only this column's change.")
@click.option("--type", metavar="TYPE", help="Accept only findings of this type, such as volume_drop.")
@click.option("--yes", is_flag=True, help="Do not ask. Needed without a terminal.")
@storing
@_file_flags
def accept(yes: bool, output: str, error_exit_code: int, **fields: Any) -> int:
    """Show what would change, ask, and make a table's present state its baseline.

    Example: tieout accept --table orders --reason "Archived the orders before 2020"
    """

    def confirm(approval: Approval) -> None:
        to_stderr = output == "json"
        for found in approval.anomalies:
            say(f"{found.severity}  {found.type}  {found.column or approval.table}: {found.message}", err=to_stderr)
        for change in approval.changes or ["The profile stays as it is."]:
            say(change, err=to_stderr)
        if not yes and not sys.stdin.isatty():
            raise TieoutError("usage", "Nothing was accepted: there is no terminal to ask on. Pass --yes.")
        if not yes and not click.confirm("Make this the baseline?", err=True):
            raise TieoutError("cancelled", "Nothing was accepted.")

    fields["table"] = fields["table"] or fields["as_table"]
    if fields["table"] is None:
        raise TieoutError("usage", "Name what to accept: --table NAME, or --file PATH with --as NAME.")
    approval = run_accept(AcceptRequest(**fields), confirm)
    if approval.statements is not None:
        print_statements(approval.statements, output)
    elif output == "json":
        click.echo(to_json(approval.to_dict()))
    else:
        say(f"Accepted {approval.table}, approved by {approval.approver}.", "green")
    return 0


def _run(request: ProfileRequest, command: Command) -> GateResult:
    with progress():
        return run_gate(request, command)


def print_result(result: GateResult, output: str, error_exit_code: int, publish: Publisher | None = None) -> int:
    """Print a run's result, and return its exit code."""
    if result.statements is not None:
        print_statements(result.statements, output)
        return 0
    report = result.to_dict()
    if publish:
        # What --show looked up is printed here, and goes nowhere else.
        report = publish(result.without_shown_values().to_dict()) | report
    if output == "json":
        click.echo(to_json(report))
        print_lines(line._replace(is_error=True) for line in gate_warnings(report))
        if result.passed and not (result.tables_verified or result.tables_without_baseline):
            say(result.verdict, err=True)
    else:
        print_lines(gate_lines(report))
    print_verdict(result.verdict, result.passed, output)
    return error_exit_code if result.errors else int(not result.passed)
