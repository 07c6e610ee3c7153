"""The flags for report files, alerts and ``--explain``.

A command takes ``@publishing`` (or ``@alerting``, without the files) just above its function, receives ``publish``,
and passes its JSON through that before it prints: ``data = publish(result.to_dict())``.
"""

import functools
from collections.abc import Callable
from typing import Any

import click

from tieout.api.publishing import Publisher
from tieout.cli.failure import as_tieout_error
from tieout.cli.options import group
from tieout.cli.terminal import say

Command = Callable[..., int]
_FLAGS = ("webhook", "email", "explain", "junit", "markdown", "html")

_files = group(
    click.option("--junit", metavar="PATH", help="Also write the result as JUnit XML."),
    click.option("--markdown", metavar="PATH", help="Also write the result as Markdown."),
)
_alerts = group(
    click.option("--webhook", metavar="URL", multiple=True, help="Alert Slack, Discord, Teams or a JSON endpoint."),
    click.option("--email", metavar="ADDRESS", multiple=True, help="Alert by e-mail, through TIEOUT_SMTP_URL."),
    click.option("--explain", is_flag=True, help="Add a guess at the cause, from the model in TIEOUT_EXPLAIN_MODEL."),
)


def print_guess(publish: Publisher) -> None:
    if guess := publish.take_guess():
        say(f"A language model's guess ({guess['model']}), which may be wrong:")
        for line in guess["text"].splitlines():
            say(f"  {line}")


def _warn(message: str) -> None:
    say(f"Warning: {message}", "yellow", err=True)


def alerting(command: Command) -> Command:
    """Add ``--webhook``, ``--email`` and ``--explain``. An error that ends the command is published too."""

    @functools.wraps(command)
    def run(**flags: Any) -> int:
        own = {name: flags.pop(name) for name in _FLAGS if name in flags}
        publish = Publisher(click.get_current_context().command.name or "", _warn, **own)
        try:
            publish.files.check_paths()
            if not flags.get("dry_run"):
                publish.files.withdraw_earlier()
            code = command(publish=publish, **flags)
        except (Exception, KeyboardInterrupt) as error:
            # Whoever interrupts a run needs no alert.
            publish.report_error(as_tieout_error(error), alert=not isinstance(error, KeyboardInterrupt))
            raise
        if flags["output"] == "text":
            print_guess(publish)
        return code

    return _alerts(run)


def publishing(command: Command) -> Command:
    """As ``alerting``, with ``--junit`` and ``--markdown``."""
    return _files(alerting(command))
