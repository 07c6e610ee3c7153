"""What ``dbt_diff`` returns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from decimal import Decimal
from typing import Any, Literal

from tieout.engines.run import Statement
from tieout.model.errors import TieoutError
from tieout.model.findings import Finding, findings_json
from tieout.recon.diagnosis.pattern import Diagnosis
from tieout.recon.result import ComparedColumn
from tieout.render.diff_text import diff_lines
from tieout.render.lines import Line
from tieout.render.model_changes import change_sentence, leniency_phrases, tally
from tieout.render.outcome import Json
from tieout.render.reportable import Reportable

Status = Literal["error", "changed", "removed", "new", "identical"]

HINTS = {
    "model_changed": "Check that the pull request means to change these rows and columns.",
    "model_removed": "Check that nothing still reads its table, which dbt leaves in production.",
    "model_new": "Production has no such model, so there is nothing to compare it with.",
}


@dataclass(frozen=True)
class ModelTable:
    table: str
    scope: str | None = None
    row_count: int | None = None
    read_at: str | None = None


@dataclass(frozen=True, kw_only=True)
class RowChanges:
    added: int
    removed: int
    changed: int
    unchanged: int
    sample: Sequence[Mapping[str, Any]] = field(default=(), repr=False)


@dataclass(frozen=True)
class Total:
    before: Decimal
    after: Decimal
    change_pct: float | None


@dataclass(frozen=True, kw_only=True)
class ColumnChange:
    """A column whose values or total differ."""

    name: str
    changed: int = 0
    """The rows that were paired by their key, and whose value differs."""
    to_null: int = 0
    from_null: int = 0
    replaced: int = 0
    """Among the rows that could not be paired: the values that gave way to others."""
    total: Total | None = None


@dataclass(frozen=True)
class SchemaChange:
    column: str
    change: Literal["added", "removed", "retyped", "renamed"]
    before: str | None
    after: str | None
    """The column's types, or its names if it was renamed."""


@dataclass(frozen=True, kw_only=True)
class ModelDiff:
    name: str
    status: Status
    error: TieoutError | None = None
    production: ModelTable | None = None
    build: ModelTable | None = None
    key: Sequence[str] = ()
    key_basis: str | None = None
    compared: Sequence[ComparedColumn] = ()
    rows: RowChanges | None = None
    columns: Sequence[ColumnChange] = ()
    schema_changes: Sequence[SchemaChange] = ()
    diagnosis: Sequence[Diagnosis] = ()
    downstream_models: Sequence[str] = ()
    downstream_exposures: Sequence[str] = ()
    in_force: Sequence[str] = ()
    """Everything that made ``identical`` easier, each as a short phrase."""
    notes: Sequence[str] = ()

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self), "error": self.error and self.error.to_dict()}


@dataclass(frozen=True, kw_only=True, repr=False)
class DbtDiffResult(Reportable):
    """A build against production. ``to_dict()`` is what ``--output json`` prints."""

    results: Sequence[ModelDiff]
    """In the order in which dbt built them. The removed models come last."""
    fail_on_change: bool
    not_built: Sequence[str] = ()
    """The models that are edited or new, or that ``--select`` names, and that the last run did not build."""
    skipped: int = 0
    """The number of models that ``--select`` left out."""
    skipped_models: Sequence[str] = ()
    """Their names."""
    notes: Sequence[str] = ()
    statements: Sequence[Statement] | None = None
    """What a dry run would have sent. A dry run checks nothing, so it never passes."""

    @property
    def passed(self) -> bool:
        return self.statements is None and all(map(self._passes, self.results))

    def _passes(self, model: ModelDiff) -> bool:
        return model.status == "identical" or (model.status != "error" and not self.fail_on_change)

    @property
    def anomalies(self) -> Sequence[Finding]:
        return [finding for model in self.results for finding in self._findings(model)]

    def _findings(self, model: ModelDiff) -> list[Finding]:
        type = f"model_{model.status}"
        if type not in HINTS:
            return []
        finding = Finding(
            table=model.name,
            type=type,
            severity="CRITICAL" if self.fail_on_change else "INFO",
            message=change_sentence(model.to_dict()),
            metric="row_count",
            baseline=model.production.row_count if model.production else None,
            current=model.build.row_count if model.build else None,
            hint=HINTS[type],
        )
        return [finding]

    @property
    def verdict(self) -> str:
        if self.statements is not None:
            return "DRY RUN: nothing was checked."
        models = [model.to_dict() for model in self.results]
        verdict = f"{'PASSED' if self.passed else 'FAILED'}: {tally(models, self.not_built, self.skipped)}."
        in_force = leniency_phrases(models)
        return f"{verdict} In force: {'; '.join(in_force)}." if in_force else verdict

    def to_dict(self) -> dict[str, Any]:
        results = [
            {**model.to_dict(), "passed": self._passes(model), **findings_json(self._findings(model))}
            for model in self.results
        ]
        return {
            "passed": self.passed,
            "verdict": self.verdict,
            "fail_on_change": self.fail_on_change,
            "results": results,
            "not_built": list(self.not_built),
            "skipped": self.skipped,
            "skipped_models": list(self.skipped_models),
            "notes": list(self.notes),
            **findings_json(self.anomalies),
        }

    @property
    def _command(self) -> str:
        return "dbt-diff"

    @property
    def _is_dry_run(self) -> bool:
        return self.statements is not None

    def _lines(self, report: Json) -> Iterable[Line]:
        return diff_lines(report)

    def _page(self, report: Json) -> str:
        from tieout.render.signoff import to_signoff

        return to_signoff(report)

    def __repr__(self) -> str:
        return f"<DbtDiffResult {self.verdict}>"
