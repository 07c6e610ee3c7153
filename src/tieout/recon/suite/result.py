"""What ``reconcile_suite`` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tieout.model.errors import TieoutError
from tieout.model.findings import Finding, findings_json
from tieout.recon.result import ReconcileResult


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

    def to_dict(self) -> dict[str, Any]:
        if self.result is not None:
            return {"name": self.name, **self.result.to_dict()}
        error = {"error": self.error.to_dict()} if self.error else {}
        return {"name": self.name, "passed": False, **error, **findings_json(self.anomalies)}


@dataclass(frozen=True)
class SuiteResult:
    """Many pairs, in the order of the config."""

    results: Sequence[PairOutcome]

    @property
    def passed(self) -> bool:
        return all(outcome.passed for outcome in self.results)

    @property
    def anomalies(self) -> Sequence[Finding]:
        return [finding for outcome in self.results for finding in outcome.anomalies]

    @property
    def verdict(self) -> str:
        passed = sum(outcome.passed for outcome in self.results)
        errors = sum(outcome.error is not None for outcome in self.results)
        could_not = f", and {errors} could not be checked" if errors else ""
        verdict = f"{'PASSED' if self.passed else 'FAILED'}: {passed} of {len(self.results)} pairs tie out{could_not}."
        if empty := sum(outcome.is_empty for outcome in self.results):
            verdict += f" In {empty} of the pairs both sides are empty, so nothing was compared."
        return verdict

    def to_dict(self) -> dict[str, Any]:
        results = [outcome.to_dict() for outcome in self.results]
        return {"passed": self.passed, "results": results, "verdict": self.verdict, **findings_json(self.anomalies)}

    def __bool__(self) -> bool:
        return self.passed
