"""How an error of any kind reaches the user: one or two lines, and no text that tieout did not write."""

import errno
import re
import traceback
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

import click

from tieout.model.errors import TieoutError
from tieout.model.names import printable
from tieout.model.output import to_json

_REPORTS = ("junit", "markdown", "html")


def report_failure(error: BaseException, arguments: Sequence[str]) -> int:
    """Print the error and return the exit code. The flags are read here because parsing them may be what failed."""
    failure = as_tieout_error(error)
    # Printing fails too if the error was that the output's disk is full.
    with suppress(OSError):
        if "--debug" in arguments:
            for frame in traceback.extract_tb(error.__traceback__):
                click.echo(f"  {frame.filename}:{frame.lineno} in {frame.name}", err=True)
            click.echo(f"  type {failure.type}, code {failure.code}", err=True)
        click.echo(f"Error: {printable(failure.message)}", err=True)
        if _flag(arguments, "--output") == "json":
            click.echo(to_json({"passed": False, "error": failure.to_dict()}))
    code = _flag(arguments, "--error-exit-code")
    is_an_exit_code = re.fullmatch("[0-9]{1,3}", code) and 1 <= int(code) <= 255
    return int(code) if is_an_exit_code else 1


def replace_reports(error: BaseException, arguments: Sequence[str], command: click.Command | None) -> None:
    """An earlier run's green report must not outlive a command that failed before it could begin.

    ``command`` is None if its name is what was mistyped.
    """
    kinds = [kind for kind in _REPORTS if command is None or any(option.name == kind for option in command.params)]
    # What looks like a flag is one: the path before it was forgotten.
    paths = {kind: path for kind in kinds if (path := _flag(arguments, f"--{kind}")) and not path.startswith("-")}
    if paths:
        from tieout.api.report_files import ReportFiles

        ReportFiles(arguments[0] if command else "tieout", **paths).write_error(_without_stray_words(error))


def _without_stray_words(error: BaseException) -> TieoutError:
    """A report is passed on, and a word that no flag took may be a private value that lacked its quotes or its =."""
    if isinstance(error, click.UsageError) and error.message.startswith("Got unexpected extra argument"):
        return TieoutError("usage", "The command has words that belong to no flag. Check its quotes.")
    return as_tieout_error(error)


def as_tieout_error(error: BaseException) -> TieoutError:
    if isinstance(error, TieoutError):
        return error
    if isinstance(error, click.ClickException):
        message = " ".join(error.format_message().split())
        return TieoutError("usage", f"{message} See --help.")
    if isinstance(error, KeyboardInterrupt | click.Abort):
        return TieoutError("cancelled", "Interrupted. Running queries were cancelled.")
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return TieoutError("file", "Cannot write the output or a temporary file: the disk is full. Free some space.")
    name = type(error).__name__
    return TieoutError(
        "internal", f"Unexpected {name}: a bug in tieout. Please report it, with --debug's output.", name
    )


def _flag(arguments: Sequence[str], name: str) -> str:
    """The last value given to a flag, as ``--name value`` or ``--name=value``. It is empty if there is none."""
    words: list[str] = []
    for word in arguments:
        words += word.split("=", 1) if word.startswith("--") else [word]
    values = [value for flag, value in pairwise(words) if flag == name]
    return values[-1] if values else ""
