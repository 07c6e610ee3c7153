"""``accept``: make a table's present state its baseline, wholly or for one column or type of finding."""

import os
import secrets
import subprocess
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from tieout import settings
from tieout.gate import learn
from tieout.gate.checks.standing import with_since
from tieout.gate.checks.structure import removed_table
from tieout.gate.collect.database import Database
from tieout.gate.collect.reader import TableReader
from tieout.gate.config import GateConfig
from tieout.gate.file_readings import FileReading
from tieout.gate.findings import HINTS, GateFinding
from tieout.gate.outcome import TableOutcome
from tieout.gate.request import AcceptRequest
from tieout.gate.result import Approval
from tieout.gate.saving import health_of
from tieout.gate.state import codec
from tieout.gate.state.baseline import Baseline
from tieout.gate.state.context import RunContext
from tieout.gate.state.profile import ColumnProfile, Profile
from tieout.gate.table import CheckedTable, check_table
from tieout.model.errors import TieoutError
from tieout.model.names import find_name, shown
from tieout.model.records import BaselineUpdate, Save, StoredScope, timestamp

_SECONDS_FOR_GIT = 10


@dataclass(frozen=True)
class Proposal:
    """An approval that nobody has given yet, and what giving it would save."""

    approval: Approval
    save: Save


@dataclass(frozen=True, kw_only=True)
class _Acceptance:
    accepted: Sequence[GateFinding]
    baseline: Baseline | None
    """It is None for a table that is gone, and in a dry run."""
    checked: CheckedTable | None = None
    column: str | None = None


def propose(
    database: Database, request: AcceptRequest, config: GateConfig, stored: StoredScope, file: FileReading | None = None
) -> Proposal:
    type = request.type and find_name(request.type, HINTS, "type of finding", "the gate")
    if type == "rule_failed":
        raise TieoutError("usage", "A rule cannot be accepted away. Change it in the config, or mute it for a time.")
    named = {file.name: file.file.table} if file else database.catalog(stored.baselines).named([request.table])
    ((name, table),) = named.items()
    label, held, now = name.label(database.default_schema), stored.baselines.get(name), settings.now()
    baseline = codec.decode(held) if held else None

    if table is not None:
        reader = database.open(table, config.of(name, database.default_schema))
        context = RunContext(now=now.timestamp())
        if file:
            acceptance = _accept_file(file, reader, baseline, context, label, request.column, type)
        elif request.column or type:
            acceptance = _accept_part(reader, baseline, context, label, request.column, type)
        else:
            acceptance = _accept_whole(reader, baseline, context)
    elif baseline is None:
        raise database.denial()
    elif request.column or type not in (None, "table_removed"):
        raise TieoutError("usage", f"{shown(label)} is gone. Accept that without --column and --type.")
    else:
        acceptance = _Acceptance(accepted=[removed_table(baseline.profile.rows)], baseline=None)

    health, changes = [], []
    if checked := acceptance.checked:
        own, first_raised = config.of(name, database.default_schema), stored.first_raised.get(name, {})
        left = [replace(found, table=label) for found in checked.findings if found not in acceptance.accepted]
        standing = [with_since(own.muted(own.graded(found), now.date()), first_raised, now) for found in left]
        # No rule is tested here, so a table that failed one stays as its last check left it.
        if not any(one.type == "rule_failed" for one in first_raised):
            health.append(health_of(TableOutcome(name=name, label=label, findings=standing, checked=checked)))
    else:
        changes.append("The table is gone, and its baseline is forgotten.")
    if acceptance.baseline:
        changes += _changes(baseline.profile if baseline else None, acceptance.baseline.profile)
    approval = Approval(
        scope=database.scope,
        table=label,
        column=acceptance.column,
        type=type,
        reason=request.reason,
        approver=_approver(),
        approved_at=timestamp(now),
        changes=changes,
        anomalies=[replace(found, table=label) for found in acceptance.accepted],
        statements=database.held_back,
    )
    encoded = codec.encode(acceptance.baseline) if acceptance.baseline else None
    save = Save(
        run_id=secrets.token_hex(16),
        scope=approval.scope,
        default_schema=database.default_schema,
        at=approval.approved_at,
        approval=approval.to_dict(),
        lessons=[BaselineUpdate(name, held.revision if held else None, encoded)],
        health=health,
    )
    return Proposal(approval, save)


def _accept_file(
    file: FileReading,
    reader: TableReader,
    baseline: Baseline | None,
    context: RunContext,
    label: str,
    column: str | None,
    type: str | None,
) -> _Acceptance:
    """A file is remembered as learned only if it is accepted whole, or as the repeat that it is."""
    context = file.in_context(context, baseline)
    arrival = file.arrival(reader.outline.config, baseline, context.now)
    repeats = [found for found in arrival.findings if found.type == "duplicate_file"]
    if repeats and baseline and type == "duplicate_file":
        checked = check_table(reader, baseline, context)
        acceptance = _Acceptance(accepted=[], baseline=baseline, checked=checked)
    elif column or type:
        return _accept_part(reader, baseline, context, label, column, type)
    else:
        acceptance = _accept_whole(reader, baseline, context)
    accepted = acceptance.baseline and replace(acceptance.baseline, deliveries=arrival.deliveries)
    return replace(acceptance, accepted=[*repeats, *acceptance.accepted], baseline=accepted)


def _accept_whole(reader: TableReader, baseline: Baseline | None, context: RunContext) -> _Acceptance:
    checked = check_table(reader, baseline, context)
    if baseline is None:
        return _Acceptance(accepted=checked.findings, baseline=checked.next_baseline, checked=checked)
    as_new = check_table(reader, None, context)
    accepted = None
    if as_new.next_baseline:
        newest_batch = _newest_batch(as_new, context)
        former = (checked.next_baseline or baseline).past
        accepted = learn.accept_whole(as_new.next_baseline, checked.findings, former, newest_batch, context.now)
    return _Acceptance(accepted=checked.findings, baseline=accepted, checked=checked)


def _accept_part(
    reader: TableReader,
    baseline: Baseline | None,
    context: RunContext,
    label: str,
    column: str | None,
    type: str | None,
) -> _Acceptance:
    """Under a new filter too, the stored baseline is the one that is mended. The next run then learns the filter."""
    if baseline is None:
        raise TieoutError("usage", f"{shown(label)} has no baseline yet. Accept it without --column and --type.")
    checked = check_table(reader, baseline, context)
    baseline = learn.with_keys_as_in(baseline, checked.profile)
    known = {**baseline.profile.columns, **baseline.profile.keys, **checked.profile.columns}
    column = column and _column_named(column, known, checked.findings, label)
    findings = [found for found in checked.findings if column in (None, found.column) and type in (None, found.type)]
    if not (findings or column or reader.is_dry_run):
        raise TieoutError("usage", f"{shown(label)} has no {type} finding now, so there is nothing to accept.")
    accepted = learn.accept_part(
        baseline,
        checked.profile,
        findings,
        column=column,
        type=type,
        newest_batch=_newest_batch(checked, context),
        now=context.now,
    )
    retyped = [found.column for found in findings if found.column and found.type == "type_changed"]
    columns = [column] if column and not type else retyped
    accepted = learn.accept_in_past(
        accepted, checked.profile, checked.past, checked.of_past, findings, columns, column, context.now
    )
    return _Acceptance(accepted=findings, baseline=accepted, checked=checked, column=column)


def _column_named(name: str, known: Collection[str], findings: Sequence[GateFinding], label: str) -> str:
    """A column or a key, or else the columns of a broken tie, in any order."""
    for found in findings:
        is_tie = found.type == "relation_change" and name not in known
        if is_tie and found.column and _parts(found.column) == _parts(name):
            return found.column
    return find_name(name, known, "column", shown(label))


def _parts(names: str) -> list[str]:
    return sorted(part.strip().lower() for part in names.split(","))


def _newest_batch(checked: CheckedTable, context: RunContext) -> float:
    return max((batch.at for batch in checked.batches), default=context.now)


def _changes(before: Profile | None, after: Profile) -> Iterator[str]:
    if before is None:
        yield f"A first baseline: {after.rows:,} rows and {len(after.columns)} columns."
        return
    if before.rows != after.rows:
        yield f"The row count goes from {before.rows:,} to {after.rows:,}."
    for name in {**before.columns, **after.columns}:
        old, new = _summary(before.columns.get(name)), _summary(after.columns.get(name))
        if old != new:
            yield f"Column {shown(name)} goes from {old} to {new}."


def _summary(column: ColumnProfile | None) -> str:
    return "absent" if column is None else f"{column.type} with {column.null_rate:.0%} NULLs"


def _approver() -> str:
    with suppress(OSError, subprocess.SubprocessError):
        command = ["git", "config", "user.email"]
        git = subprocess.run(command, capture_output=True, text=True, timeout=_SECONDS_FOR_GIT, check=True)
        if email := git.stdout.strip():
            return email
    return os.environ.get("USER") or os.environ.get("USERNAME") or "unknown"
