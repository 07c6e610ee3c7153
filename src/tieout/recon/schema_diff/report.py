"""What a schema diff collects as it goes: the differences, the findings for those that lose something, and notes."""

from dataclasses import dataclass, field

from tieout.model.findings import Finding
from tieout.recon.schema_diff.result import SchemaDifference

_HINTS = {
    "column": "Add the column to the target, pair a renamed one with --map, or leave it out with --exclude.",
    "type": "Widen the target's column. If you convert its values on purpose, say how with --transform.",
    "nullable": "Declare the target's column NOT NULL.",
    "key": "Add the primary key or unique constraint to the target.",
    "sequence": "Move the sequence past the column's largest value before the target takes writes.",
}


@dataclass
class Report:
    table: str
    """The target's label."""
    differences: list[SchemaDifference] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, difference: SchemaDifference, loss: str | None = None) -> None:
        """List a difference. With ``loss``, a sentence on what is lost, it is a finding too."""
        self.differences.append(difference)
        if loss is None:
            return
        finding = Finding(
            table=self.table,
            column=difference.column,
            type="column_mismatch" if difference.aspect == "column" else "schema_mismatch",
            severity="CRITICAL",
            message=loss,
            metric=difference.aspect,
            baseline=difference.source,
            current=difference.target,
            hint=_HINTS[difference.aspect],
        )
        self.findings.append(finding)
