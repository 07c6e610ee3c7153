"""Sends each destination what it has not yet been told."""

from collections.abc import Iterable
from functools import partial

from tieout.notify.delivery import Undelivered, persist
from tieout.notify.links import dashboard_url
from tieout.notify.mail import Mailbox
from tieout.notify.news import Announcement, Problems, news
from tieout.notify.webhook import Webhook
from tieout.render.outcome import Json

_NOT_ON_THE_DASHBOARD = ("reconcile", "dbt-diff")


class Alerts:
    def __init__(self, command: str, webhooks: Iterable[str], emails: Iterable[str]) -> None:
        self._command = command
        self._dashboard = None if command in _NOT_ON_THE_DASHBOARD else dashboard_url()
        destinations: list[Webhook | Mailbox] = [*map(Webhook, webhooks), *map(Mailbox, emails)]
        self._told: dict[Webhook | Mailbox, Problems] = {destination: {} for destination in destinations}

    def announce(self, result: Json) -> list[str]:
        """Deliver the news, and return a sentence for each failure. What failed is sent again the next time."""
        failures = []
        for destination, told in self._told.items():
            events, problems = news(told, result)
            try:
                if events:
                    persist(partial(destination.send, Announcement(self._command, result, events, self._dashboard)))
                self._told[destination] = problems
            except Undelivered as reason:
                failures.append(f"The alert to {destination} was not delivered: {reason}.")
        return failures
