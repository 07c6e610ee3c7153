"""From a config's entries to the pairs that will run, and the tables that none of them reads."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tieout.engines.run import Run
from tieout.model.credentials import without_credentials
from tieout.model.errors import TieoutError
from tieout.model.names import find_name, shown, split_name
from tieout.model.request import Request
from tieout.recon.roles import ROLES
from tieout.recon.suite.config import PairConfig, SuiteConfig
from tieout.recon.suite.job import Job
from tieout.recon.suite.listing import TableId
from tieout.recon.suite.result import PairOutcome, UncoveredTable
from tieout.recon.suite.wildcard import Match, Wildcard
from tieout.sources.files import is_file_name


@dataclass(frozen=True)
class SuitePlan:
    jobs: Sequence[Job]
    """The selected pairs, in the order of the config."""
    skipped: Sequence[str]
    """The names of the others."""
    uncovered: Sequence[UncoveredTable]


def plan_suite(suite: SuiteConfig, select: Sequence[str], parent: Run) -> SuitePlan:
    """Every wildcard is listed, selected or not, since it decides the key of a pair that replaces one of its own."""
    with Run(Request(), parent) as run:
        entries = {at: _entry(suite, pair, at + 1, run) for at, pair in enumerate(suite.pairs)}
        wildcards = {at: entry for at, entry in entries.items() if isinstance(entry, Wildcard)}
        explicit = {at: entry for at, entry in entries.items() if isinstance(entry, Job)}
        covered: set[TableId] = set()
        expanded = {}
        for at, wildcard in wildcards.items():
            replaced = _replace(wildcard, explicit)
            own = [match for match in wildcard.matches() if match not in replaced and not wildcard.excludes(match)]
            expanded[at] = [wildcard.job(match) for match in own]
            covered.update(table for match in own for table in wildcard.covers(match))
            covered.update(table for job in explicit.values() for table in _read_by(job, wildcard))
    jobs = [job for at in entries for job in (expanded[at] if at in expanded else [explicit[at]])]
    selected = _selected(jobs, select)
    # A run of some pairs says nothing of a wildcard that was not asked for as a whole.
    reported = [wildcard for wildcard in wildcards.values() if not select or wildcard.name in select]
    uncovered = {id: table for wildcard in reported for id, table in wildcard.tables() if id not in covered}
    skipped = [job.name for job in jobs if select and not job.names.intersection(select)]
    return SuitePlan(selected, skipped, list(uncovered.values()))


def _entry(suite: SuiteConfig, pair: PairConfig, number: int, run: Run) -> Job | Wildcard:
    name = without_credentials(pair.name or str(pair.target or pair.source or f"pair {number}"))
    try:
        pair = suite.connected(pair)
        return Wildcard.open(name, pair, run) if pair.is_wildcard else Job(name, pair, _table_name(pair, name))
    except TieoutError as error:
        run.check()
        return Job(name, pair, name, outcome=PairOutcome(name, error=error))


def _table_name(pair: PairConfig, name: str) -> str:
    """The target's name without its schema, or without its folder and ending. A query goes by its pair's name."""
    if pair.target is None:
        return name
    target = without_credentials(str(pair.target))
    if is_file_name(target):
        return Path(target).stem
    with suppress(TieoutError):
        return split_name(target)[-1]
    return name


def _replace(wildcard: Wildcard, explicit: dict[int, Job]) -> set[Match]:
    """Put each pair that replaces one of the wildcard's back as it will run, and return the tables that they take."""
    replaced = set()
    for at, job in explicit.items():
        if job.outcome is None and (found := wildcard.replaced_by(job)):
            match, explicit[at] = found
            replaced.add(match)
    return replaced


def _read_by(job: Job, wildcard: Wildcard) -> Iterator[TableId]:
    if job.outcome is None:
        for side in (wildcard.source, wildcard.target):
            yield from (side.id(name) for role in ROLES for name in side.read_by(job.request, role))


def _selected(jobs: Sequence[Job], select: Sequence[str]) -> list[Job]:
    known = {name for job in jobs for name in job.names}
    for name in set(select) - known:
        # The name may be that of a table under a wildcard that could not be listed.
        for job in jobs:
            if job.request.is_wildcard and job.outcome and job.outcome.error:
                raise TieoutError(job.outcome.error.type, f"No pair {shown(name)} was found. {job.outcome.error}")
        alike = find_name(name, known, "pair", "the config")
        raise TieoutError("not_found", f"No pair {shown(name)} in the config. Did you mean {shown(alike)}?")
    return [job for job in jobs if not select or job.names.intersection(select)]
