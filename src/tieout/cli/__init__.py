"""The command line: a thin front end over ``tieout.api``. A command's module loads only when it is called."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

import click

from tieout import __version__

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
# Each command's module under tieout.cli, and its line in the help.
COMMANDS = {
    "reconcile": ("reconcile", "Check that a target agrees with its source."),
    "connect": ("setup", "Check a connection, and save it."),
    "investigate": ("gate", "Profile the tables and learn their baselines."),
    "ci": ("gate", "Connect, compare with the baselines, and learn."),
    "check": ("gate", "The same as ci."),
    "watch": ("gate", "Compare with the baselines and learn, once or on a schedule."),
    "verify": ("gate", "Compare with the baselines, and learn nothing."),
    "accept": ("gate", "Make a table's present state its baseline."),
    "suggest": ("suggest", "Print the rules that hold now, for the config or as a data contract."),
    "dbt": ("dbt", "Check a dbt project's models, and learn."),
    "dbt-run-and-watch": ("dbt", "Run dbt, then check what it built."),
    "dbt-diff": ("dbt_diff", "Compare the models that dbt just built with production's."),
    "mcp": ("mcp", "Serve the checks to an AI client."),
    "status": ("records", "Show each table's health at its last check."),
    "report": ("records", "Show the stored profiles."),
    "history": ("records", "List saved findings, runs or approvals."),
    "dashboard": ("records", "Write one HTML page of every table's health and history."),
    "config": ("setup", "Show the settings, or save where the store is."),
    "demo": ("demo", "Break a small shop, and watch tieout catch it."),
    "version": ("version", "Print the version."),
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module_name, _ = COMMANDS[cmd_name]
        module = import_module(f"tieout.cli.{module_name}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, line) for name, (_, line) in COMMANDS.items()])


@click.group("tieout", cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="tieout %(version)s")
def tieout() -> None:
    """Stop wrong data before it ships. Try: tieout demo"""


def main(arguments: Sequence[str]) -> int:
    """Run one command and return its exit code. A command returns 0 or 1; errors of every kind end here."""
    arguments = _command_first(arguments)
    try:
        return int(tieout.main(arguments or ["--help"], "tieout", standalone_mode=False) or 0)
    except (Exception, KeyboardInterrupt) as error:
        from tieout.cli.failure import replace_reports, report_failure

        # The error may be that the command's own module cannot be loaded, and that is still the one to report.
        with suppress(Exception):
            replace_reports(error, arguments, tieout.get_command(click.Context(tieout), arguments[0]))
        return report_failure(error, arguments)


def _command_first(arguments: Sequence[str]) -> list[str]:
    """Move the command's name to the front, since flags such as --debug may stand before it as well as after it."""
    for at, word in enumerate(arguments):
        if word in COMMANDS:
            return [word, *arguments[:at], *arguments[at + 1 :]]
    return list(arguments)


def _stop_on_signals() -> None:
    """Treat a cancelled CI job and a closed terminal as Ctrl-C, so that queries stop and spilled rows are removed."""
    for name in ("SIGTERM", "SIGHUP", "SIGQUIT"):
        number = getattr(signal, name, None)
        # Windows lacks some of these, and nohup asks for one to be ignored.
        if number is not None and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)


def _interrupt(number: int, _frame: object) -> None:
    # A closing terminal sends its signal twice, and the second must not cut the clean-up short.
    signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def run() -> None:
    # A run makes many small objects and hardly any cycles, so the collector need seldom look.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    _stop_on_signals()
    code = main(sys.argv[1:])
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    # Everything is closed by now. Tearing down the interpreter is slow, and aborts if a cancelled query still runs.
    os._exit(code)
