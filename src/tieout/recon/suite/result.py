"""What ``reconcile_suite`` returns."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from tieout.model.errors import TieoutError
from tieout.model.findings import Finding, findings_json
from tieout.recon.result import ReconcileResult
from tieout.render.caveats import scope_phrases
from tieout.render.lines import Line
from tieout.render.outcome import Json, counted
from tieout.render.reportable import Reportable
from tieout.render.suite_text import suite_lines

_MOST_NAMES = 3


@dataclass(frozen=True)
class PairOutcome:
    """One pair of a suite: its result, the error that stopped it, or the finding that its target is missing."""

    name: str
    result: ReconcileResult | None = None
    error: TieoutError | None = None
    missing: Finding | None = None

    @property
    def passed(self) -> bool:
        return bool(self.result)

    @property
    def is_empty(self) -> bool:
        return self.result is not None and self.result.source.row_count == self.result.target.row_count == 0

    @property
    def anomalies(self) -> Sequence[Finding]:
        if self.result is not None:
            return self.result.anomalies
        return [self.missing] if self.missing else []

    @property
    def in_force(self) -> list[str]:
        """A suite's summary has no other place for a pair's filters, or for how little it compared."""
        if self.result is None:
            return []
        source, target = vars(self.result.source), vars(self.result.target)
        return [*scope_phrases(source, target, compares_rows=self.result.rows is not None), *self.result.in_force]

    def to_dict(self) -> dict[str, Any]:
        if self.result is not None:
            return {"name": self.name, **self.result.to_dict(), "in_force": self.in_force}
        error = {"error": self.error.to_dict()} if self.error else {}
        return {"name": self.name, "passed": False, **error, **findings_json(self.anomalies)}


@dataclass(frozen=True)
class UncoveredTable:
    """A table that a wildcard's pattern matches, and that no pair reads."""

    side: Literal["source", "target"]
    table: str
    excluded: bool
    """Whether ``exclude_tables`` left it out."""


@dataclass(frozen=True)
class SuiteResult(Reportable):
    """Many pairs, in the order of the config."""

    results: Sequence[PairOutcome]
    uncovered: Sequence[UncoveredTable] = ()
    skipped: int = 0
    """The number of pairs that ``--select`` left out."""
    skipped_pairs: Sequence[str] = ()
    """Their names."""

    @property
    def passed(self) -> bool:
        return all(outcome.passed for outcome in self.results)

    @property
    def anomalies(self) -> Sequence[Finding]:
        return [finding for outcome in self.results for finding in outcome.anomalies]

    @property
    def in_force(self) -> list[str]:
        """Everything that made a pass easier, each as a short phrase that says where."""
        pairs: dict[str, list[str]] = {}
        for outcome in self.results:
            for phrase in outcome.in_force:
                pairs.setdefault(phrase, []).append(outcome.name)
        found = [f"{phrase} ({_few(names, 'pair')})" for phrase, names in pairs.items()]
        if excluded := [table.table for table in self.uncovered if table.excluded and table.side == "source"]:
            found.append(f"exclude_tables leaves out {_few(excluded, 'table')}")
        return found

    @property
    def verdict(self) -> str:
        sentences = [self._outcome()]
        if empty := sum(outcome.is_empty for outcome in self.results):
            sentences.append(f"In {empty} of the pairs both sides are empty, so nothing was compared.")
        if self.skipped:
            sentences.append(f"--select skipped {counted(self.skipped, 'pair')}.")
        if unread := [table.table for table in self.uncovered if not table.excluded]:
            sentences.append(f"No pair reads {_few(unread, 'table')}.")
        if in_force := self.in_force:
            sentences.append(f"In force: {'; '.join(in_force)}.")
        return " ".join(sentences)

    def _outcome(self) -> str:
        total = len(self.results)
        if self.passed:
            return f"PASSED: {total} of {total} pairs tie out."
        errors = sum(outcome.error is not None for outcome in self.results)
        differing = sum(not outcome.passed for outcome in self.results) - errors
        if not differing:
            return f"FAILED: {errors} of {total} pairs could not be checked."
        could_not = f", and {errors} could not be checked" if errors else ""
        return f"FAILED: {differing} of {total} pairs differ{could_not}."

    def to_dict(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "results": [outcome.to_dict() for outcome in self.results],
            "uncovered": [asdict(table) for table in self.uncovered],
            "skipped": self.skipped,
            "skipped_pairs": list(self.skipped_pairs),
            "in_force": self.in_force,
            "verdict": self.verdict,
            **findings_json(self.anomalies),
        }

    @property
    def _command(self) -> str:
        return "reconcile"

    @property
    def _is_dry_run(self) -> bool:
        return any(one.result is not None and one.result.statements is not None for one in self.results)

    def _lines(self, report: Json) -> Iterable[Line]:
        return suite_lines(report)

    def _page(self, report: Json) -> str:
        from tieout.render.signoff import to_signoff

        return to_signoff(report)


def _few(names: Sequence[str], noun: str) -> str:
    """The names if they are few, and else their number."""
    return ", ".join(names) if len(names) <= _MOST_NAMES else counted(len(names), noun)
