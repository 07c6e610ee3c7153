"""What the gate's commands return. ``to_dict`` gives the command line's JSON."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from tieout.engines.run import Statement
from tieout.gate.findings import GateFinding
from tieout.gate.rules import RuleResult
from tieout.model.findings import FailOn, findings_json, passes
from tieout.render.gate_text import gate_lines
from tieout.render.lines import Line
from tieout.render.outcome import Json
from tieout.render.reportable import Reportable


@dataclass(frozen=True, kw_only=True)
class GateResult(Reportable):
    """The outcome of ``investigate``, ``watch``, ``ci``, ``check`` or ``verify``. It is true if it passed."""

    command: str
    scope: str
    run_id: str
    fail_on: FailOn | None
    """None for ``investigate``, which has no gate."""
    against: str | None = None
    judged_against: Literal["earlier_readings", "table"] | None = None
    """For a file: whether it met the earlier readings of its name, or the database's table of that name."""
    ignored: Sequence[str] = ()
    tables_verified: Sequence[str] = ()
    """The tables that were compared with a baseline."""
    tables_without_baseline: Sequence[str] = ()
    tables_learned: Sequence[str] = ()
    failed_tables_learned: Sequence[str] = ()
    """The tables that were learned though their findings failed the run, so that a retry may pass."""
    anomalies: Sequence[GateFinding] = ()
    not_checked: Sequence[Mapping[str, str | None]] = ()
    errors: Sequence[Mapping[str, str]] = ()
    """The tables that could not be read, and the rules that could not run: ``table``, ``type`` and ``message``."""
    rules: Sequence[RuleResult] = ()
    require_baseline: bool = False
    statements: Sequence[Statement] | None = None
    """What a dry run held back. A dry run checks nothing, so it has not passed."""

    @property
    def passed(self) -> bool:
        if self.errors or self.statements is not None or (self.require_baseline and self.tables_without_baseline):
            return False
        return self.fail_on is None or passes(self.anomalies, self.fail_on)

    @property
    def _command(self) -> str:
        return self.command

    @property
    def _is_dry_run(self) -> bool:
        return self.statements is not None

    def _lines(self, report: Json) -> Iterable[Line]:
        return gate_lines(report)

    def _for_files(self) -> Json:
        return self.without_shown_values().to_dict()

    @property
    def verdict(self) -> str:
        """The outcome in one line."""
        counts, new = findings_json(self.anomalies), len(self.tables_without_baseline)
        parts = [f"{_tables(len(self.tables_verified))} verified"]
        if new:
            parts.append(f"{new} without a baseline" + (" (--require-baseline)" if self.require_baseline else ""))
        if self.tables_learned:
            parts.append(f"{len(self.tables_learned)} learned")
        if unread := sum("rule" not in error for error in self.errors):
            parts.append(f"{unread} could not be read")
        if self.rules:
            held, total = sum(rule.passed for rule in self.rules), len(self.rules)
            parts.append(f"{held:,} of {total:,} rule{'' if total == 1 else 's'} passed")
        if broken := len(self.errors) - unread:
            parts.append(f"{broken:,} could not run")
        found = ", ".join(f"{counts[level]} {level}" for level in ("critical", "warning", "info") if counts[level])
        word = "FAILED" if not self.passed else "PASSED" if self.fail_on else "DONE"
        return f"{word}: {', '.join(parts)}; {found or 'no findings'}.{self._basis}"

    @property
    def _basis(self) -> str:
        if self.judged_against == "table":
            return " The file was judged as the next batch of the table."
        if self.judged_against and self.tables_without_baseline:
            return " The file had no earlier readings to be judged against."
        return " The file was judged against its earlier readings." if self.judged_against else ""

    def without_shown_values(self) -> Self:
        """The result as it may be stored or sent: without the rows and labels that ``show`` looked up."""
        return replace(self, anomalies=[found.without_shown_values() for found in self.anomalies])

    def to_dict(self) -> dict[str, Any]:
        if self.statements is not None:
            return {"dry_run": True, "statements": [vars(statement) for statement in self.statements]}
        return {
            "passed": self.passed,
            "fail_on": self.fail_on,
            "scope": self.scope,
            "run_id": self.run_id,
            "against": self.against,
            "judged_against": self.judged_against,
            "ignored": list(self.ignored),
            "tables_verified": list(self.tables_verified),
            "tables_without_baseline": list(self.tables_without_baseline),
            "tables_learned": list(self.tables_learned),
            "failed_tables_learned": list(self.failed_tables_learned),
            **findings_json(self.anomalies),
            "rules": [rule.to_dict() for rule in self.rules],
            "not_checked": [dict(entry) for entry in self.not_checked],
            "errors": [dict(entry) for entry in self.errors],
        }


@dataclass(frozen=True, kw_only=True)
class Approval:
    """A change that a person accepted."""

    scope: str
    table: str
    column: str | None
    type: str | None
    reason: str
    approver: str
    approved_at: str
    changes: Sequence[str]
    """What the baseline held and holds now, in sentences."""
    anomalies: Sequence[GateFinding] = ()
    """The findings that it settles."""
    statements: Sequence[Statement] | None = None
    """What a dry run held back. Nothing was accepted then."""

    def to_dict(self) -> dict[str, Any]:
        if self.statements is not None:
            return {"dry_run": True, "statements": [vars(statement) for statement in self.statements]}
        named = ("scope", "table", "column", "type", "reason", "approver", "approved_at")
        fields = {name: getattr(self, name) for name in named}
        return fields | {"changes": list(self.changes)} | findings_json(self.anomalies)


@dataclass(frozen=True)
class Listing:
    """Entries from the store, as ``status``, ``report`` and ``history`` give them."""

    name: str
    """The JSON field that holds them."""
    entries: Sequence[Mapping[str, Any]]

    def to_dict(self) -> dict[str, Any]:
        listed: dict[str, Any] = {self.name: [dict(entry) for entry in self.entries]}
        if self.name != "anomalies":
            return listed
        levels = [entry["severity"].lower() for entry in self.entries]
        counts = {level: levels.count(level) for level in ("info", "warning", "critical")}
        return {"anomaly_count": len(levels), **counts, **listed}


def _tables(count: int) -> str:
    return f"{count} table{'' if count == 1 else 's'}"
