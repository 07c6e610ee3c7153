"""The top of the page. It is green only if the tables are healthy, were seen lately, and no later run failed."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from tieout.render.dashboard.runs import Failure, errors_of
from tieout.render.dashboard.tables import STATUS_TONES, TableRow
from tieout.render.outcome import Json, counted, to_the_second

# A table is overdue after twice the usual time between its scope's recent runs, within these bounds.
_TIMES_THE_USUAL_GAP = 2
_RECENT_RUNS = 10
_LEAST_PATIENCE = timedelta(days=2)
_MOST_PATIENCE = timedelta(days=35)
_MOST_NAMED = 5


class Notice(NamedTuple):
    tone: str
    title: str
    """It is the page's heading if this notice is the gravest."""
    detail: str = ""
    run_id: str | None = None


def headline_of(
    rows: Sequence[TableRow], failures: Sequence[Failure], overdue: Mapping[tuple[str, str], int]
) -> list[Notice]:
    """Everything that a reader must know first, the gravest first."""
    notices = [*map(_of_failure, failures[:_MOST_NAMED]), *_of_tables(rows), *_of_age(rows, overdue), *_of_mutes(rows)]
    if not rows:
        notices.append(Notice("warn", "No table has been checked", "Run tieout ci, or check --store and --connection."))
    notices.sort(key=lambda notice: notice.tone != "bad")
    return notices or [Notice("good", "Every table was healthy at its last check")]


def _of_failure(failure: Failure) -> Notice:
    run = failure.run
    started = f"It started at {to_the_second(run['started_at'])}, on {run['scope']}."
    if run.get("error"):
        title = f"The last {'run' if failure.is_newest else 'check'} ended in an error"
        return Notice("bad", title, f"{run['error']['message']} {started}", run["run_id"])
    if not failure.tables:
        return Notice("bad", "The last run failed", f"{errors_of(run)[0]} {started}", run["run_id"])
    more = f" and {len(failure.tables) - _MOST_NAMED:,} more" if len(failure.tables) > _MOST_NAMED else ""
    names = ", ".join(failure.tables[:_MOST_NAMED]) + more
    return Notice("bad", f"The last verify of {names} failed", started, run["run_id"])


def _of_tables(rows: Sequence[TableRow]) -> Iterator[Notice]:
    tones = [STATUS_TONES[row.health["status"]] for row in rows]
    if unwell := len(tones) - tones.count("good"):
        title = f"{unwell:,} of {counted(len(rows), 'table')} {'needs' if unwell == 1 else 'need'} attention"
        yield Notice("bad" if "bad" in tones else "warn", title)


def _of_age(rows: Sequence[TableRow], overdue: Mapping[tuple[str, str], int]) -> Iterator[Notice]:
    if not overdue:
        return
    days = counted(min(overdue.values()), "day")
    if len(overdue) == len(rows):
        yield Notice("warn", f"Nothing has been checked for {days}")
    else:
        verb = "has" if len(overdue) == 1 else "have"
        yield Notice("warn", f"{counted(len(overdue), 'table')} {verb} not been checked for {days} or more")


def _of_mutes(rows: Sequence[TableRow]) -> Iterator[Notice]:
    if muted := sum(len(row.muted) for row in rows):
        yield Notice("warn", f"{counted(muted, 'finding')} {'is' if muted == 1 else 'are'} muted")


def overdue_tables(healths: Sequence[Json], runs: Sequence[Json], now: str) -> dict[tuple[str, str], int]:
    """The tables that no run has seen lately, each with the days since one did. ``runs`` are newest first."""
    starts = defaultdict[str, list[datetime]](list)
    run_at = defaultdict[str, dict[str, str]](dict)
    for run in reversed(runs):
        if run["tables"]:
            starts[run["scope"]].append(datetime.fromisoformat(run["started_at"]))
            run_at[run["scope"]].update(dict.fromkeys(run["tables"], run["started_at"]))
    overdue = {}
    for health in healths:
        scope, table = health["scope"], health["table"]
        seen_at = max(health["checked_at"], run_at[scope].get(table, ""))
        age = datetime.fromisoformat(now) - datetime.fromisoformat(seen_at)
        if age > _patience(starts[scope][-_RECENT_RUNS:]):
            overdue[scope, table] = age.days
    return overdue


def _patience(starts: Sequence[datetime]) -> timedelta:
    gaps = [(later - earlier).total_seconds() for earlier, later in pairwise(starts)]
    usual = timedelta(seconds=median(gaps or [0]))
    return min(max(_TIMES_THE_USUAL_GAP * usual, _LEAST_PATIENCE), _MOST_PATIENCE)
