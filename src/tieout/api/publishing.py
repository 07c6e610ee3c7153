"""Where a result goes beside its caller: report files, alerts and a language model's guess."""

import functools
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from tieout.api.report_files import ReportFiles
from tieout.model.errors import TieoutError
from tieout.model.reading import listed
from tieout.settings import variable

if TYPE_CHECKING:
    from tieout.gate.request import AlertFlags
    from tieout.gate.result import GateResult
    from tieout.notify.news import Problems

R = TypeVar("R", bound="AlertFlags")


class Publisher:
    """Called with the JSON of each result. It remembers what it announced, so a lasting problem is told only once.

    ``warn`` receives a sentence for each alert or question that failed. Such a failure never changes a verdict.
    What sends is imported only when it is used, since those libraries are slow to load.
    """

    def __init__(
        self,
        command: str,
        warn: Callable[[str], None],
        *,
        webhook: Sequence[str] = (),
        email: Sequence[str] = (),
        explain: bool = False,
        junit: str | None = None,
        markdown: str | None = None,
        html: str | None = None,
    ) -> None:
        self._warn, self._explain = warn, explain
        self.files = ReportFiles(command, junit, markdown, html)
        self._explained: Problems = {}
        self._guess: Mapping[str, str] | None = None
        self._alerts = None
        webhooks = webhook or (variable("TIEOUT_WEBHOOK") or "").split()
        if webhooks or email:
            from tieout.notify.alerts import Alerts

            self._alerts = Alerts(command, webhooks, email)

    def __call__(self, result: Mapping[str, Any]) -> dict[str, Any]:
        """Send the result wherever it should go, and return it, with an ``explanation`` if one was asked for."""
        result = dict(result)
        if result.get("dry_run"):
            return result
        if self._explain:
            self._guess = self._ask(result)
            result["explanation"] = self._guess
        if self._alerts:
            for failure in self._alerts.announce(result):
                self._warn(failure)
        self.files.write(result)
        return result

    def report_error(self, error: TieoutError, *, alert: bool) -> None:
        """Publish the error that ended a run, so that an earlier run's green report does not outlive it."""
        self.files.write_error(error)
        if alert:
            # If publishing fails too, the first error is still the one to report.
            with suppress(TieoutError):
                self({"passed": False, "error": error.to_dict()})

    def take_guess(self) -> Mapping[str, str] | None:
        """The model's guess about the latest result. It is handed out only once."""
        guess, self._guess = self._guess, None
        return guess

    def _ask(self, result: Mapping[str, Any]) -> Mapping[str, str] | None:
        """The model's guess, if some finding is new or has worsened."""
        from tieout.notify.delivery import Undelivered
        from tieout.notify.explain import explain
        from tieout.notify.news import news

        events, self._explained = news(self._explained, result)
        if any(event.change != "ended" and event.problem.type != "error" for event in events):
            try:
                return explain(result)
            except Undelivered as reason:
                self._warn(f"--explain got no answer: {reason}.")
        return None


def with_alerts(check: Callable[[R], "GateResult"]) -> Callable[[R], "GateResult"]:
    """Let a function of the gate send what its request asks for. An alert that fails is a warning."""

    @functools.wraps(check)
    def check_and_alert(request: R) -> "GateResult":
        webhook, email = listed(request.webhook), listed(request.email)
        if not webhook and not email:
            return check(request)
        publish = Publisher(check.__name__.replace("_", "-"), warnings.warn, webhook=webhook, email=email)
        try:
            result = check(request)
        except TieoutError as error:
            publish.report_error(error, alert=True)
            raise
        publish(result.without_shown_values().to_dict())
        return result

    return check_and_alert
