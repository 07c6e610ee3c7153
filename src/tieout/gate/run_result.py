"""Putting the outcomes of a run's tables together as its result."""

import secrets
from dataclasses import replace

from tieout.gate.checks.shared_parents import with_shared_parents
from tieout.gate.findings import NotChecked
from tieout.gate.outcome import GateRun, RunOutcome
from tieout.gate.request import VerifyRequest
from tieout.gate.result import GateResult
from tieout.gate.state.profile import key_name
from tieout.model.errors import TieoutError
from tieout.model.findings import SEVERITY_RANK, passes
from tieout.model.names import shown
from tieout.model.records import (
    TableId,
)


def result_of(run: GateRun, outcome: RunOutcome) -> GateResult:
    request = run.request
    errors = [{"table": table.label, **table.error.to_dict()} for table in outcome.tables if table.error]
    errors += [
        {"table": label, **error.to_dict(), "rule": rule.name}
        for label, failed in (
            *outcome.selection.homeless_rules,
            *((one.label, one.rules.errors) for one in outcome.tables),
        )
        for rule, error in failed.items()
    ]
    result = GateResult(
        command=run.command.name,
        scope=run.database.scope,
        run_id=secrets.token_hex(16),
        fail_on=run.fail_on if run.command.gates else None,
        against=run.against,
        ignored=run.ignored,
        errors=errors,
        require_baseline=isinstance(request, VerifyRequest) and request.require_baseline,
    )
    if run.database.is_dry_run:
        if errors:
            raise TieoutError("query", f"{shown(errors[0]['table'])}: {errors[0]['message']}")
        return replace(result, statements=run.database.held_back)

    read = [table for table in outcome.tables if table.error is None]
    findings = [found for table in read for found in table.findings]
    findings.sort(key=lambda found: -SEVERITY_RANK[found.severity])
    parent_of = {
        (table.label, key_name(link.columns)): TableId(link.parent.schema, link.parent.name).label(
            run.database.default_schema
        )
        for table in read
        for link in table.links
    }
    gaps = [(table.label, gap) for table in read for gap in table.not_checked]
    return replace(
        result,
        tables_verified=[table.label for table in read if table.had_baseline],
        tables_without_baseline=[table.label for table in read if not table.had_baseline],
        tables_learned=[table.label for table in read if table.update],
        failed_tables_learned=[
            table.label for table in read if table.update and not passes(table.findings, run.fail_on)
        ],
        rules=[*outcome.selection.homeless_results, *(one for table in outcome.tables for one in table.rule_results)],
        anomalies=with_shared_parents(findings, parent_of),
        not_checked=[_not_checked_entry(label, gap) for label, gap in (*outcome.selection.skipped, *gaps)],
    )


def _not_checked_entry(label: str, gap: NotChecked) -> dict[str, str | None]:
    return {"table": label, "column": gap.column, "check": gap.check, "reason": gap.reason}
