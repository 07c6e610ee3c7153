"""What is worth announcing: a problem when it starts, when it worsens and when it ends."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Literal

from tieout.model.findings import SEVERITY_RANK
from tieout.model.names import printable
from tieout.model.records import FindingId
from tieout.notify.links import link_to
from tieout.render.outcome import Json, errors, findings, headline, place, told

_RANK = SEVERITY_RANK | {"ERROR": len(SEVERITY_RANK)}


@dataclass(frozen=True)
class Problem:
    """A WARNING, a CRITICAL or an error. The table is None when the whole run failed."""

    table: str | None
    column: str | None
    type: str
    severity: str
    message: str
    period: str | None = None
    segment: Json | None = None
    since: str | None = None
    rule: str | None = None

    @property
    def key(self) -> tuple[str | None, FindingId]:
        """What stays the same from run to run while the problem lasts."""
        return self.table, FindingId.of(self.type, self.column, self.period, self.rule)


Problems = Mapping[tuple[str | None, FindingId], Problem]


@dataclass(frozen=True)
class Event:
    change: Literal["started", "worsened", "ended"]
    problem: Problem

    def __str__(self) -> str:
        problem = self.problem
        where = f" {place(vars(problem))}" if problem.table else ""
        if self.change == "ended":
            return printable(f"ENDED {problem.type}{where}{f': {problem.rule}' if problem.rule else ''}")
        worse = " (worsened)" if self.change == "worsened" else ""
        return printable(f"{problem.severity}{worse}{where}: {told(vars(problem))}")


@dataclass(frozen=True)
class Announcement:
    command: str
    result: Json
    events: list[Event]
    dashboard: str | None = None
    """Where the dashboard is published."""

    def link(self, event: Event) -> str | None:
        return self.dashboard and link_to(self.dashboard, event.problem.table, self.result.get("scope"))

    @property
    def title(self) -> str:
        scope = self.result.get("scope")
        return printable(f"{headline(self.result)} ({self.command}{f' on {scope}' if scope else ''})")

    def lines(self) -> list[str]:
        lines, linked = [], set()
        for event in self.events:
            lines.append(str(event))
            if (link := self.link(event)) and link not in linked:
                linked.add(link)
                lines.append(link)
        if guess := self.result.get("explanation"):
            lines.append(printable(f"A language model's guess ({guess['model']}): {' '.join(guess['text'].split())}"))
        return lines


def _as_problem(finding: Json) -> Problem:
    """A finding of reconcile has no period, segment or since."""
    return Problem(**{one.name: finding[one.name] for one in fields(Problem) if one.name in finding})


def news(known: Problems, result: Json) -> tuple[list[Event], Problems]:
    """How a result differs from the problems that were announced, and the problems to remember from now on."""
    unread = errors(result)
    found = [Problem(name, None, "error", "ERROR", message) for name, message in unread]
    found += [_as_problem(one) for one in findings(result) if one["severity"] != "INFO"]
    # Of two problems with one key, the first is the more severe, and is the one to remember.
    present = {problem.key: problem for problem in reversed(found)}
    events = []
    for problem in found:
        before = known.get(problem.key)
        if before is None or _RANK[problem.severity] > _RANK[before.severity]:
            events.append(Event("worsened" if before else "started", problem))
    unread_tables = {name for name, _ in unread}
    whole_run_failed = None in unread_tables
    for key, problem in known.items():
        if key in present:
            continue
        # Not seeing a finding in a table that could not be read is no sign that it ended.
        if whole_run_failed or problem.table in unread_tables:
            present[key] = problem
        else:
            events.append(Event("ended", problem))
    return events, present
