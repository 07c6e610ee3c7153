"""Announcements as Slack, Discord, Teams and anything that takes JSON want them."""

import html
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus

import requests

from tieout.model.errors import TieoutError
from tieout.model.output import to_json
from tieout.notify import delivery
from tieout.notify.delivery import Undelivered
from tieout.notify.news import Announcement, Event
from tieout.render.escaping import escape
from tieout.render.outcome import Json, findings

_LINE_CHARACTERS = 600
"""A longer line is cut, so that it cannot crowd out the others."""
# A service refuses or cuts a long message, so the lines of one may take only so much room.
_SLACK_BYTES, _DISCORD_BYTES, _TEAMS_BYTES = 12_000, 1_900, 24_000
_URL = re.compile(r"https?://([^\s/?#]+@)?(?P<host>[\w.-]+|\[[0-9a-f:]+\])(:\d{1,5})?([/?]\S*)?")


@dataclass(frozen=True)
class Webhook:
    url: str = field(repr=False)

    def __post_init__(self) -> None:
        if not _URL.fullmatch(self.url):
            raise TieoutError("usage", "--webhook takes an https:// URL. If it is a CI secret, check that it exists.")

    def __str__(self) -> str:
        # Only the host is shown, since the rest of the URL is its secret.
        return _URL.sub(r"the webhook at \g<host>", self.url)

    def send(self, announcement: Announcement) -> None:
        body = to_json(payload(self.url, announcement)).encode()
        headers = {"Content-Type": "application/json"}
        try:
            # A redirect would turn the POST into a GET, and a message that was dropped into a success.
            with requests.post(
                self.url, body, headers=headers, timeout=delivery.TIMEOUT_SECONDS, allow_redirects=False, stream=True
            ) as response:
                status, asked = response.status_code, response.headers.get("Retry-After", "")
        except requests.Timeout:
            raise Undelivered("it did not answer in time", transient=True) from None
        except (OSError, ValueError):
            raise Undelivered("it could not be reached", transient=True) from None
        if status >= HTTPStatus.MULTIPLE_CHOICES:
            wait = float(asked) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", asked) else None
            is_busy = status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
            transient = is_busy or status >= HTTPStatus.INTERNAL_SERVER_ERROR
            raise Undelivered(f"it answered {status}", transient=transient, retry_after=wait)


def payload(url: str, announcement: Announcement) -> Json:
    """The message for the service that the URL names."""
    address, _, _ = url.partition("?")
    message_for = next(build for pattern, build in _SERVICES if re.search(pattern, address))
    return message_for(announcement)


def _slack(announcement: Announcement) -> Json:
    lines = _fitted(announcement, lambda line: html.escape(line, quote=False), _SLACK_BYTES)
    return {"text": "\n".join(lines), "mrkdwn": False, "parse": "none", "unfurl_links": False, "unfurl_media": False}


def _discord(announcement: Announcement) -> Json:
    # Discord reads no markup in a code block, and only a backtick can end one.
    lines = _fitted(announcement, lambda line: line.replace("`", "ˋ").replace("@", "@\u200b"), _DISCORD_BYTES)
    return {"content": "\n".join(["```", *lines, "```"]), "allowed_mentions": {"parse": []}}


def _teams(announcement: Announcement) -> Json:
    # A TextRun, unlike a TextBlock, reads no Markdown.
    def block(line: str) -> Json:
        return {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": line}]}

    lines = _fitted(announcement, str, _TEAMS_BYTES, lambda line: len(to_json(block(line))) + len(", "))
    card = {"type": "AdaptiveCard", "version": "1.4", "body": [block(line) for line in lines]}
    return {
        "type": "message",
        "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}],
    }


def _plain(announcement: Announcement) -> Json:
    result = announcement.result
    return {
        # Mattermost and others that copy Slack's format show this field, as Markdown.
        "text": "\n".join(_fitted(announcement, escape, _SLACK_BYTES)),
        "command": announcement.command,
        "scope": result.get("scope"),
        "passed": result["passed"],
        "events": [_event(event, announcement.link(event)) for event in announcement.events],
        "anomalies": findings(result),
        "explanation": result.get("explanation"),
    }


def _event(event: Event, link: str | None) -> Json:
    return {"change": event.change, **vars(event.problem), **({"link": link} if link else {})}


def _fitted(
    announcement: Announcement,
    as_text: Callable[[str], str],
    room: int,
    size: Callable[[str], int] = lambda line: len(line.encode()) + 1,
) -> Sequence[str]:
    """The title and as many lines as the service has room for, then a count of the rest."""
    lines = [announcement.title, *announcement.lines()]
    kept: list[str] = []
    for line in lines:
        text = as_text(line if len(line) <= _LINE_CHARACTERS else f"{line[:_LINE_CHARACTERS]}…")
        room -= size(text)
        if room < 0:
            return [*kept, f"… and {len(lines) - len(kept):,} more"]
        kept.append(text)
    return kept


# A service's name may stand in the path, as it does behind a relay.
_SERVICES: list[tuple[str, Callable[[Announcement], Json]]] = [
    (r"/hooks\.slack(-gov)?\.com/", _slack),
    (r"[/.]discord(app)?\.com/", _discord),
    (r"[/.](webhook\.office|logic\.azure|api\.powerplatform)\.com[:/]", _teams),
    ("", _plain),
]
