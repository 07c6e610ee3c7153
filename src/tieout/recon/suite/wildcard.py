"""A wildcard pair, as a pair for each of its tables."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from tieout.engines.run import Run
from tieout.model.errors import TieoutError
from tieout.model.names import match_name, shown
from tieout.model.reading import listed
from tieout.recon.checks import finding
from tieout.recon.suite.config import PairConfig
from tieout.recon.suite.job import Job
from tieout.recon.suite.listing import Listing, TableId
from tieout.recon.suite.result import PairOutcome, UncoveredTable

_NO_REPAIR = "No repair was written, since this table declares no primary key. Give it a pair of its own, with a key."


@dataclass(frozen=True)
class Match:
    """A table of the source, and its place in the target."""

    source: str
    wanted: str
    """The name that the target should have."""
    target: str | None
    """That name as the target spells it, or None if it has no such table."""


@dataclass(frozen=True)
class Wildcard:
    name: str
    pair: PairConfig
    source: Listing
    target: Listing

    @classmethod
    def open(cls, name: str, pair: PairConfig, run: Run) -> "Wildcard":
        wildcard = cls(name, pair, Listing.of(pair, "source", run), Listing.of(pair, "target", run))
        matches, pattern = wildcard.matches(), shown(str(pair.source))
        if not matches:
            scope = wildcard.source.engine.connection.scope
            raise TieoutError("not_found", f"No table matches {pattern} in {scope}. Check it.")
        if all(map(wildcard.excludes, matches)):
            raise TieoutError("config", f"exclude_tables leaves out every table of {pattern}. Narrow it.")
        return wildcard

    def matches(self) -> list[Match]:
        """What the source's star matches fills the target's."""
        wanted = {name: self.target.pattern.replace("*", star) for name, star in self.source.matches().items()}
        return [Match(name, wanted[name], match_name(wanted[name], self.target.tables)) for name in wanted]

    def excludes(self, match: Match) -> bool:
        return self._is_excluded(self.source, match.source)

    def _is_excluded(self, side: Listing, name: str) -> bool:
        spellings = (name.casefold(), side.label(name).casefold())
        globs = [glob.casefold() for glob in listed(self.pair.exclude_tables)]
        return any(spelling == glob or fnmatchcase(spelling, glob) for glob in globs for spelling in spellings)

    def job(self, match: Match) -> Job:
        label = self.target.label(match.wanted)
        job = Job(label, self.pair, match.target or match.wanted, frozenset([self.name]))
        if match.target is None:
            message = f"The source has {self.source.label(match.source)}, and the target has no such table."
            missing = finding(label, "table_missing", None, "table_count", 1, 0, message)
            return replace(job, outcome=PairOutcome(label, missing=missing))
        source, target = self.source.quoted(match.source), self.target.quoted(match.target)
        # Every table gets its own key, so asking for the declared one is no error where there is none.
        key = () if listed(self.pair.key) == ["auto"] else self.pair.key
        request = replace(self.pair, source=source, target=target, key=key, allow_files=False)
        tables = (self.source.tables[match.source], self.target.tables[match.target])
        has_a_key = key or any(declared.primary for table in tables for declared in table.keys)
        if request.repair_sql is not None and not has_a_key:
            return replace(job, request=replace(request, repair_sql=None), any_key=True, notes=(_NO_REPAIR,))
        return replace(job, request=request, any_key=True)

    def replaced_by(self, job: Job) -> tuple[Match, Job] | None:
        """The table whose pair an explicit one replaces, and that pair as it then runs.

        It must read both of the tables. A pair that shares only one of them is a check of something else, unless the
        target lacks the table: then the pair may name an unpaired table of the target's schema, as after a rename.
        """
        pair = job.request
        if pair.source is None and pair.target is None:
            return None
        sources, targets = self.source.read_by(pair, "source"), self.target.read_by(pair, "target")
        matches = self.matches() if sources and targets else []
        has_its_own_target = bool(targets - {match.target for match in matches})
        for match in matches:
            is_renamed = match.target is None and pair.source is not None and has_its_own_target
            if match.source in sources and (match.target in targets or is_renamed):
                table = match.wanted if pair.target is None else min(targets)
                names = job.other_names | {self.name, self.target.label(match.wanted)}
                return match, replace(job, table=table, other_names=names, any_key=True)
        return None

    def covers(self, match: Match) -> Iterator[TableId]:
        yield self.source.id(match.source)
        if match.target is not None:
            yield self.target.id(match.target)

    def tables(self) -> Iterator[tuple[TableId, UncoveredTable]]:
        """Each table that either pattern matches, as it is reported if no pair reads it."""
        left_out = {match.target for match in self.matches() if self.excludes(match)}
        for name in self.source.matches():
            is_excluded = self._is_excluded(self.source, name)
            yield self.source.id(name), UncoveredTable("source", self.source.label(name), is_excluded)
        for name in self.target.matches():
            is_excluded = name in left_out or self._is_excluded(self.target, name)
            yield self.target.id(name), UncoveredTable("target", self.target.label(name), is_excluded)
