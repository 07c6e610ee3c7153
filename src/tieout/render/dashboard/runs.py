"""The run history, and the failed runs that no table's health tells of."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

from tieout.render.outcome import Json, place, told

_MOST_FINDINGS = 100
"""A run lists only so many of its findings, the gravest first. Each table has them all."""
_OF_A_RUN = ("run_id", "started_at", "command", "scope", "passed", "critical", "warning", "info", "against")


class Failure(NamedTuple):
    """A failed run that nothing has put right since."""

    run: Json
    tables: Sequence[str] = ()
    """The tables that it failed, and that no later check has seen."""
    is_newest: bool = True
    """It is False for a check that an error ended, if another run has come since."""


class _Terms(NamedTuple):
    """What a run compared with, and what it let pass."""

    against: str | None
    ignored: frozenset[str]
    fails_on_warning: bool

    @classmethod
    def of(cls, run: Json) -> Self:
        return cls(run.get("against"), frozenset(run.get("ignored") or ()), run.get("fail_on") == "warning")

    def forgives_no_more_than(self, other: Self) -> bool:
        is_as_strict = self.ignored <= other.ignored and self.fails_on_warning >= other.fails_on_warning
        return is_as_strict and self.against == other.against


def standing_failures(runs: Sequence[Json], healths: Sequence[Json], approvals: Sequence[Json]) -> list[Failure]:
    """``runs`` are newest first, and so are the failures."""
    seen_at = {(one["scope"], one["table"]): one["approved_at"] for one in reversed(approvals)}
    for health in healths:
        key = (health["scope"], health["table"])
        seen_at[key] = max(health["checked_at"], seen_at.get(key, ""))

    by_scope = defaultdict[str, list[Json]](list)
    for run in runs:
        by_scope[run["scope"]].append(run)
    failures = []
    for scope, own in by_scope.items():
        seen = {table: at for (place, table), at in seen_at.items() if place == scope}
        failures += [*_standing_error(own, seen), *_standing_verdicts(own, seen, runs[0])]
    return sorted(failures, key=lambda failure: failure.run["started_at"], reverse=True)


def _standing_error(runs: Sequence[Json], seen_at: Mapping[str, str]) -> Iterator[Failure]:
    """The error that ended one scope's last run, or its last check if only some tables were seen since."""
    later: list[Json] = []
    for run in runs:
        if run.get("error") and not (later and _is_verify(run)):
            verified = {name for one in later for name in one["tables"]}
            unseen = [name for name, at in seen_at.items() if at <= run["started_at"] and name not in verified]
            if (unseen or not (seen_at or later)) and not any(_repeats(one, run) for one in later):
                yield Failure(run, is_newest=not later)
            return
        later.append(run)


def _repeats(run: Json, failed: Json) -> bool:
    """Whether a run is a check of all that the failed one was to check."""
    named, wanted = (set(_outcome(one, "named_tables")) for one in (run, failed))
    return not _is_verify(run) and (not named or (bool(wanted) and wanted <= named))


def _standing_verdicts(runs: Sequence[Json], seen_at: Mapping[str, str], newest_of_all: Json) -> Iterator[Failure]:
    """One scope's failed runs. Only a run that forgives no more than a failed one did can clear it."""
    cleared = defaultdict[_Terms, set[str]](set)
    told_of: set[str] = set()
    for run in runs:
        terms = _Terms.of(run)
        # A build's database is often thrown away, and no later run would ever clear its failure.
        if not run["passed"] and not run.get("error") and (run is newest_of_all or not terms.against):
            later = [told_of, *(names for other, names in cleared.items() if other.forgives_no_more_than(terms))]
            unseen = [name for name in _failed_tables(run) if not any(name in names for names in later)]
            tables = [name for name in unseen if seen_at.get(name, "") <= run["started_at"]]
            if tables or (run is runs[0] and _has_error_of_no_table(run)):
                told_of.update(tables)
                yield Failure(run, tables)
        cleared[terms].update(run["tables"])
        # A table that raised no warning would have passed under ``--fail-on warning`` too.
        warned = {found["table"] for found in _outcome(run, "anomalies") if found["severity"] != "INFO"}
        cleared[terms._replace(fails_on_warning=True)].update(set(run["tables"]) - warned)


def _is_verify(run: Json) -> bool:
    return bool(run["command"].endswith("verify"))


def _failed_tables(run: Json) -> list[str]:
    """Only ``verify`` has any, since every other command saves each table's health."""
    if not _is_verify(run):
        return []
    failing = ("CRITICAL", "WARNING") if run["fail_on"] == "warning" else ("CRITICAL",)
    named = {found["table"] for found in _outcome(run, "anomalies") if found["severity"] in failing}
    named |= {error["table"] for error in _outcome(run, "errors")}
    return [name for name in run["tables"] if name in named or not named]


def _has_error_of_no_table(run: Json) -> bool:
    """A rule on a table that does not exist is such an error."""
    return any(error["table"] not in run["tables"] for error in _outcome(run, "errors"))


def _outcome(run: Json, name: str) -> Sequence[Any]:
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
