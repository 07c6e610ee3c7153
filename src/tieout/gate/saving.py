"""What the store is to keep of a run."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from tieout import __version__, settings
from tieout.gate.findings import GateFinding, finding_record
from tieout.gate.outcome import GateRun, RunOutcome, TableOutcome
from tieout.gate.plan.references import after_accepting
from tieout.gate.request import CheckRequest, Command, ProfileRequest
from tieout.gate.result import Approval, GateResult
from tieout.gate.state import codec
from tieout.model.errors import TieoutError
from tieout.model.records import (
    FindingId,
    Health,
    Reading,
    Save,
    StoredScope,
    TableId,
    timestamp,
)


def save_of(run: GateRun, outcome: RunOutcome, result: GateResult) -> Save:
    """What the store is to keep of a run. The record and the findings are those of ``result``."""
    started = timestamp(run.started)
    findings = [finding_record(found) for found in result.anomalies]
    record = _record_of(result, [table.label for table in outcome.tables], started)
    save = Save(
        run_id=result.run_id,
        scope=result.scope,
        default_schema=run.database.default_schema,
        at=started,
        record=record if run.command.records else None,
        # The findings of a run that learns have a log of their own.
        outcome={
            "anomalies": () if run.command.learns else findings,
            "errors": result.errors,
            "named_tables": list(run.request.tables),
        },
        local_only=not run.command.learns,
    )
    if not run.command.learns:
        return save
    return replace(
        save,
        findings=findings if run.command.gates else (),
        lessons=[table.update for table in outcome.tables if table.update],
        readings=[reading for table in outcome.tables for reading in _readings(table, started, run.stored)],
        health=[health_of(table) for table in outcome.tables],
        unwatched=outcome.selection.unwatched,
    )


def save_of_error(request: ProfileRequest, command: Command, scope: str, started: datetime, error: TieoutError) -> Save:
    """What the store is to keep of a run that an error ended: a record, which names no table."""
    result = GateResult(
        command=command.name,
        scope=scope,
        run_id=secrets.token_hex(16),
        fail_on=request.fail_on if isinstance(request, CheckRequest) else "critical",
        errors=[error.to_dict()],
    )
    at = timestamp(started)
    record = _record_of(result, [], at) | {"error": error.to_dict()}
    return Save(
        run_id=result.run_id,
        scope=scope,
        default_schema="",
        at=at,
        record=record,
        outcome={"named_tables": list(request.tables)},
        local_only=not command.learns,
    )


def _record_of(result: GateResult, tables: Sequence[str], started: str) -> dict[str, Any]:
    return {
        "run_id": result.run_id,
        "command": result.command,
        "scope": result.scope,
        "tieout_version": __version__,
        "tables": list(tables),
        "passed": result.passed,
        "fail_on": result.fail_on,
        **_count_by_severity(result.anomalies, ("critical", "warning", "info")),
        "started_at": started,
        "finished_at": timestamp(settings.now()),
        "against": result.against,
        "ignored": list(result.ignored),
    }


def with_accepted_orphans(save: Save, approval: Approval) -> Save:
    """What accepting a column or a type of finding saves, with the orphans that it settles as their links' habit."""
    (lesson,) = save.lessons
    if lesson.baseline is None or not (approval.column or approval.type):
        return save
    baseline = codec.decode(lesson.baseline)
    baseline = replace(baseline, references=after_accepting(baseline.references, approval.anomalies))
    return replace(save, lessons=[replace(lesson, baseline=codec.encode(baseline))])


def _readings(table: TableOutcome, at: str, stored: StoredScope) -> list[Reading]:
    """What the dashboard draws. A reading that equals the last one is left out."""
    checked, is_refused = table.checked, table.is_refused
    if checked is None or not (checked.next_baseline or is_refused or _was_just_refused(table.name, at, stored)):
        return []
    of_table = Reading(table.name, "table", at, checked.profile.rows, checked.points, is_refused)
    of_batches = [
        Reading(table.name, "batch", timestamp(batch.at), batch.rows, batch.points, is_refused)
        for batch in checked.batches
    ]
    return [of_table, *of_batches]


def _was_just_refused(table: TableId, now: str, stored: StoredScope) -> bool:
    """A table that is mended may equal its baseline again, and its charts must still show it coming back."""
    return any(at == stored.checked_at.get(table) and at < now for at, _ in stored.refused.get(table, ()))


def health_of(table: TableOutcome) -> Health:
    counts = _count_by_severity(table.findings, ("info", "warning", "critical"))
    if table.error or table.rules.errors:
        status = "error"
    elif counts["critical"]:
        status = "critical"
    else:
        status = "warning" if counts["warning"] else "healthy"
    details: dict[str, Any] = {
        "table": table.label,
        "status": status,
        "row_count": table.checked.profile.rows if table.checked else None,
        **counts,
        "batch": table.checked.batch_summary if table.checked else None,
        "anomalies": [finding_record(found) for found in table.findings],
        "error": table.error.to_dict() if table.error else None,
    }
    if table.rules.results:
        details["rules"] = [result.to_dict() for result in table.rule_results]
    standing = [FindingId.of(found.type, found.column, found.period, found.rule) for found in table.findings]
    return Health(table.name, details, None if table.error else standing, table.notes)


def _count_by_severity(findings: Sequence[GateFinding], levels: Sequence[str]) -> dict[str, int]:
    return {level: sum(found.severity == level.upper() for found in findings) for level in levels}
