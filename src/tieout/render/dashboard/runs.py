"""The run history, and the failed runs that no table's health tells of."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from tieout.render.outcome import Json, place, told

_MOST_FINDINGS = 100
"""A run lists only so many of its findings, the gravest first. Each table has them all."""
_OF_A_RUN = ("run_id", "started_at", "command", "scope", "passed", "critical", "warning", "info", "against")


class Failure(NamedTuple):
    """A failed run that nothing has put right since."""

    run: Json
    tables: Sequence[str] = ()
    """The tables that it failed, and that no later check has seen."""


def standing_failures(runs: Sequence[Json], healths: Sequence[Json], approvals: Sequence[Json]) -> list[Failure]:
    """``runs`` are newest first, and so are the failures."""
    seen_at = {(one["scope"], one["table"]): one["approved_at"] for one in reversed(approvals)}
    for health in healths:
        key = (health["scope"], health["table"])
        seen_at[key] = max(health["checked_at"], seen_at.get(key, ""))

    failures = []
    seen_later: dict[str, set[str]] = {}
    for run in runs:
        scope = run["scope"]
        is_newest = scope not in seen_later
        later = seen_later.setdefault(scope, set())
        # A build's database is often thrown away, and no later run would ever clear its failure.
        may_stand = not run["passed"] and (run is runs[0] or not run.get("against"))
        if may_stand and run.get("error"):
            was_reached = any(at > run["started_at"] for (own, _), at in seen_at.items() if own == scope)
            if is_newest and not was_reached:
                failures.append(Failure(run))
        elif may_stand:
            unseen = [name for name in _failed_tables(run) if name not in later]
            tables = [name for name in unseen if seen_at.get((scope, name), "") <= run["started_at"]]
            if tables or (is_newest and _has_error_of_no_table(run)):
                failures.append(Failure(run, tables))
        later.update(run["tables"])
    return failures


def _failed_tables(run: Json) -> list[str]:
    """Only ``verify`` has any, since every other command saves each table's health."""
    if not run["command"].endswith("verify"):
        return []
    failing = ("CRITICAL", "WARNING") if run["fail_on"] == "warning" else ("CRITICAL",)
    named = {found["table"] for found in _outcome(run, "anomalies") if found["severity"] in failing}
    named |= {error["table"] for error in _outcome(run, "errors")}
    return [name for name in run["tables"] if name in named or not named]


def _has_error_of_no_table(run: Json) -> bool:
    """A rule on a table that does not exist is such an error."""
    return any(error["table"] not in run["tables"] for error in _outcome(run, "errors"))


def _outcome(run: Json, name: str) -> Sequence[Json]:
    """An earlier release saved no outcome."""
    return list((run.get("outcome") or {}).get(name, ()))


def errors_of(run: Json) -> list[str]:
    of_tables = [f"{error['table']}: {error['message']}" for error in _outcome(run, "errors")]
    return [run["error"]["message"]] if run.get("error") else of_tables


def listed_runs(runs: Sequence[Json], findings: Sequence[Json], failures: Sequence[Failure], since: str) -> Json:
    """Most runs check the same tables, so each list of tables is given once, and a run has its number."""
    logged = defaultdict[str, list[Json]](list)
    for found in findings:
        logged[found["run_id"]].append(found)
    standing = {failure.run["run_id"] for failure in failures}
    numbers: dict[tuple[str, ...], int] = {}
    entries = []
    for run in runs:
        if run["started_at"] >= since or run["run_id"] in standing:
            own = _outcome(run, "anomalies") or logged[run["run_id"]]
            entries.append(
                {
                    **{name: run.get(name) for name in _OF_A_RUN},
                    "has_ended_in_error": bool(run.get("error")),
                    "errors": errors_of(run),
                    "findings": [_brief(found) for found in own[:_MOST_FINDINGS]],
                    "tables": numbers.setdefault(tuple(run["tables"]), len(numbers)),
                }
            )
    return {"runs": entries, "lists": list(numbers)}


def _brief(found: Json) -> Json:
    named = {name: found.get(name) for name in ("severity", "type", "table", "sql")}
    return {**named, "place": place(found), "message": told(found)}
