"""One run of the gate: select the tables, check each, and put together the result and what is saved."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from tieout import __version__, settings
from tieout.gate.checks.days_off import excused, is_day_off
from tieout.gate.checks.shared_parents import with_shared_parents
from tieout.gate.checks.standing import with_since
from tieout.gate.checks.structure import removed_table
from tieout.gate.collect.catalog import Catalog, Tables
from tieout.gate.collect.database import Database
from tieout.gate.collect.parents import Parents
from tieout.gate.config import GateConfig, TableConfig
from tieout.gate.findings import GateFinding, NotChecked
from tieout.gate.plan.late_parents import Notes, noted_lateness, with_noted_lateness, without_late_orphans
from tieout.gate.plan.references import after_accepting
from tieout.gate.request import CheckRequest, Command, ProfileRequest, VerifyRequest
from tieout.gate.result import Approval, GateResult
from tieout.gate.rules import References, Rule, RuleResult
from tieout.gate.selection import Selection, select_tables
from tieout.gate.state import codec
from tieout.gate.state.baseline import Baseline
from tieout.gate.state.context import RunContext
from tieout.gate.state.profile import key_name
from tieout.gate.state.references import Link
from tieout.gate.table import CheckedTable
from tieout.gate.table_rules import TestedRules, check_with_rules
from tieout.model.errors import TieoutError
from tieout.model.findings import SEVERITY_RANK, FailOn, passes
from tieout.model.names import shown
from tieout.model.records import (
    BaselineUpdate,
    FindingId,
    Health,
    Reading,
    Save,
    StoredBaseline,
    StoredScope,
    TableId,
    timestamp,
)
from tieout.model.schema import ForeignKey, Table
from tieout.model.units import parse_duration

TableCheck = Callable[
    [Database, Catalog, Table, TableConfig, Sequence[Rule], Baseline | None, RunContext],
    tuple[CheckedTable, TestedRules],
]
Baselines = Mapping[TableId, StoredBaseline]

_YES, _NO = ("1", "true", "yes", "on"), ("0", "false", "no", "off")


def baselines_locked() -> bool:
    """A value that is neither yes nor no is an error, since a mistyped lock must not learn."""
    value = (settings.variable("TIEOUT_BASELINE_LOCKED") or "0").strip().lower()
    if value not in _YES + _NO:
        raise TieoutError("config", "TIEOUT_BASELINE_LOCKED must be 1 or 0.")
    return value in _YES


@dataclass(frozen=True, kw_only=True)
class GateRun:
    """What one run over one connection works from."""

    database: Database
    request: ProfileRequest
    command: Command
    config: GateConfig
    stored: StoredScope
    against: str | None = None
    """The scope that ``stored`` is of, if that is not the connection's own."""
    tested_keys: Mapping[TableId, Sequence[ForeignKey]] = field(default_factory=dict)
    """The references that a build tool's tests state."""
    check: TableCheck = check_with_rules
    """How one table is checked. A file brings its own way."""
    started: datetime = field(default_factory=settings.now)

    @property
    def ignored(self) -> tuple[str, ...]:
        return tuple(self.request.ignore) if isinstance(self.request, VerifyRequest) else ()

    @property
    def fail_on(self) -> FailOn:
        return self.request.fail_on if isinstance(self.request, CheckRequest) else "critical"


@dataclass(frozen=True, kw_only=True)
class TableOutcome:
    name: TableId
    label: str
    findings: Sequence[GateFinding] = ()
    """They have the config's severities and mutes."""
    checked: CheckedTable | None = None
    """It is None if the table is gone, or could not be read."""
    links: Sequence[Link] = ()
    unread_links: Sequence[NotChecked] = ()
    notes: Notes | None = None
    """It is None if the earlier notes still hold."""
    error: TieoutError | None = None
    is_refused: bool = False
    """Whether a finding, or a day off, keeps the reading out of the baseline."""
    update: BaselineUpdate | None = None
    rules: TestedRules = field(default_factory=TestedRules)

    @property
    def rule_results(self) -> list[RuleResult]:
        return [replace(result, table=self.label) for result in self.rules.results]

    @property
    def not_checked(self) -> list[NotChecked]:
        return [*self.rules.not_checked, *self.unread_links, *(self.checked.not_checked if self.checked else ())]

    @property
    def had_baseline(self) -> bool:
        return self.checked is None or self.checked.was_compared


@dataclass(frozen=True)
class RunOutcome:
    selection: Selection
    tables: Sequence[TableOutcome]


def run_gate_on_tables(run: GateRun) -> tuple[GateResult, Save]:
    outcome = check_tables(run, paired_baselines(run))
    result = result_of(run, outcome)
    return result, save_of(run, outcome, result)


def paired_baselines(run: GateRun) -> Baselines:
    """The baselines by the names of this database's tables. With ``--against``, the default schemas pair up."""
    stored = run.stored
    if not run.against:
        return stored.baselines
    if not stored.baselines:
        raise TieoutError("not_found", f"The store has no baseline for {run.against}. Run `tieout ci` there.")
    in_default_schema = {
        TableId(run.database.default_schema, table.name): baseline
        for table, baseline in stored.baselines.items()
        if table.schema == stored.default_schema
    }
    return {**stored.baselines, **in_default_schema}


def check_tables(
    run: GateRun,
    baselines: Baselines,
    built: Tables | None = None,
    is_by_design: Callable[[GateFinding], bool] = lambda found: False,
) -> RunOutcome:
    """A build tool gives the tables that it has ``built``, and says which findings are no fault in them."""
    database = run.database
    may_learn = run.command.learns and not baselines_locked()
    catalog = database.catalog(baselines)
    parents = database.parents(catalog, run.config)
    selection = select_tables(
        database,
        catalog,
        run.request,
        run.config,
        checked_before=run.stored.checked_at,
        is_against=run.against is not None,
        built=built,
        has_rules=run.command.gates,
    )
    outcomes = []
    for number, name in enumerate(selection.tables, 1):
        label = name.label(database.default_schema)
        database.progress(f"Checking {label} ({number} of {len(selection.tables)})")
        try:
            outcomes.append(_check_one(run, selection, parents, name, baselines.get(name), is_by_design, may_learn))
        except TieoutError as error:
            database.recover_from(error)
            untested = TestedRules(results=_untested(_rules_of(run, name), error.message))
            outcomes.append(TableOutcome(name=name, label=label, error=error, rules=untested))
    return RunOutcome(selection, outcomes)


def _check_one(
    run: GateRun,
    selection: Selection,
    parents: Parents,
    name: TableId,
    stored: StoredBaseline | None,
    is_by_design: Callable[[GateFinding], bool],
    may_learn: bool,
) -> TableOutcome:
    database, table = run.database, selection.tables[name]
    label, config = name.label(database.default_schema), run.config.of(name, database.default_schema)
    baseline = codec.decode(stored) if stored else None
    context = _context(run, selection, name, config)
    unread_links: Sequence[NotChecked] = ()
    rules = _rules_of(run, name)
    tested = TestedRules(results=_untested(rules, "The table is gone."))
    known = baseline.references if baseline else ()
    if table is not None:
        links, unread_links = parents.links_of(table, known, run.tested_keys.get(name, ()))
        links = [link for link in links if not any(_states_link(rule, link) for rule in rules)]
        # A build's parent will not catch up, whatever production's does.
        noted = {} if context.is_build else run.stored.notes.get(name, {})
        context = replace(context, links=[with_noted_lateness(link, noted) for link in links])
        checked, tested = run.check(database, parents.catalog, table, config, rules, baseline, context)
        found = [*checked.findings, *tested.findings]
    elif baseline is not None:
        checked, found = None, [removed_table(baseline.profile.rows)]
    else:
        raise database.denial()

    if not context.show:
        found = [one.without_shown_values() for one in found]
    graded = [config.graded(replace(one, table=label)) for one in found if not is_by_design(one)]
    is_empty = checked is not None and checked.was_compared and not checked.profile.rows
    is_off = is_empty and baseline is not None and is_day_off(baseline, context)
    if is_off:
        graded = [excused(one) for one in graded]
    # Another database's findings say nothing of how long a build's have stood.
    first_raised = {} if run.against else run.stored.first_raised.get(name, {})
    findings = [with_since(config.muted(one, run.started.date()), first_raised, run.started) for one in graded]

    # A mute lets a run pass. It does not make a broken reading the baseline, or the mute would never end.
    # Nor is a day off learned: the next load is compared with the last one.
    is_held_back = run.request.learn == "passed" and not passes(findings, run.fail_on)
    # A rule on the whole table is tested afresh each time, so learning cannot hide it once its mute has ended.
    on_batch = {rule.name for rule in rules if rule.only_batch}
    decisive = [
        one if one.rule is None or one.rule in on_batch else config.muted(one, run.started.date()) for one in graded
    ]
    has_untested_batch = any(rule.only_batch for rule in tested.errors)
    is_refused = not passes(decisive) or is_off or is_held_back or has_untested_batch
    update, notes = None, None
    if checked and checked.next_baseline and may_learn:
        counted = checked.next_baseline.references
        notes = noted_lateness(context.links or (), counted)
        if not is_refused:
            learned = replace(checked.next_baseline, references=without_late_orphans(counted, known))
            update = BaselineUpdate(name, stored.revision if stored else None, codec.encode(learned))
    return TableOutcome(
        name=name,
        label=label,
        findings=findings,
        checked=checked,
        links=context.links or (),
        unread_links=unread_links,
        notes=notes,
        is_refused=is_refused,
        update=update,
        rules=tested,
    )


def _rules_of(run: GateRun, name: TableId) -> list[Rule]:
    return run.config.rules_of(name, run.database.default_schema) if run.command.gates else []


def _untested(rules: Sequence[Rule], reason: str) -> list[RuleResult]:
    return [RuleResult(table="", name=rule.name, passed=False, error=reason) for rule in rules]


def _states_link(rule: Rule, link: Link) -> bool:
    """A rule on a link takes the place of what was learned of it, or its ``allow`` would be of no use."""
    is_on_all_rows = not (rule.where or rule.only_batch)
    stated = [name.lower() for name in rule.test.columns] if isinstance(rule.test, References) else None
    return is_on_all_rows and stated == [name.lower() for name in link.columns]


def _context(run: GateRun, selection: Selection, name: TableId, config: TableConfig) -> RunContext:
    last_checked = run.stored.checked_at.get(name)
    return RunContext(
        now=run.started.timestamp(),
        learns=run.command.learns,
        against=run.against is not None,
        on_sample="volume" in run.ignored,
        just_built=selection.were_named and not run.command.learns,
        show=run.request.show if isinstance(run.request, CheckRequest) else 0,
        rescan=_rescan_seconds(run.request.rescan or config.rescan),
        last_checked=_seconds(last_checked) if last_checked else None,
        refused=[(_seconds(at), rows) for at, rows in run.stored.refused.get(name, ())],
    )


def _rescan_seconds(duration: str | None) -> float | None:
    return None if duration is None else float(parse_duration(duration, "rescan"))


def _seconds(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()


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


def save_of(run: GateRun, outcome: RunOutcome, result: GateResult) -> Save:
    """What the store is to keep of a run. The record and the findings are those of ``result``."""
    started = timestamp(run.started)
    record = {
        "run_id": result.run_id,
        "command": result.command,
        "scope": result.scope,
        "tieout_version": __version__,
        "tables": [table.label for table in outcome.tables],
        "passed": result.passed,
        "fail_on": result.fail_on,
        **_count_by_severity(result.anomalies, ("critical", "warning", "info")),
        "started_at": started,
        "finished_at": timestamp(settings.now()),
        "against": result.against,
        "ignored": list(result.ignored),
    }
    save = Save(
        run_id=result.run_id,
        scope=result.scope,
        default_schema=run.database.default_schema,
        at=started,
        record=record if run.command.records else None,
        local_only=not run.command.learns,
    )
    if not run.command.learns:
        return save
    return replace(
        save,
        findings=[found.without_shown_values().to_dict() for found in result.anomalies] if run.command.gates else (),
        lessons=[table.update for table in outcome.tables if table.update],
        readings=[reading for table in outcome.tables for reading in _readings(table, started)],
        health=[health_of(table) for table in outcome.tables],
        unwatched=outcome.selection.unwatched,
    )


def with_accepted_orphans(save: Save, approval: Approval) -> Save:
    """What accepting a column or a type of finding saves, with the orphans that it settles as their links' habit."""
    (lesson,) = save.lessons
    if lesson.baseline is None or not (approval.column or approval.type):
        return save
    baseline = codec.decode(lesson.baseline)
    baseline = replace(baseline, references=after_accepting(baseline.references, approval.anomalies))
    return replace(save, lessons=[replace(lesson, baseline=codec.encode(baseline))])


def _readings(table: TableOutcome, at: str) -> list[Reading]:
    """What the dashboard draws. A reading that equals the last one is left out."""
    checked, is_refused = table.checked, table.is_refused
    if checked is None or not (checked.next_baseline or is_refused):
        return []
    of_table = Reading(table.name, "table", at, checked.profile.rows, checked.points, is_refused)
    of_batches = [
        Reading(table.name, "batch", timestamp(batch.at), batch.rows, batch.points, is_refused)
        for batch in checked.batches
    ]
    return [of_table, *of_batches]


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
    }
    if table.rules.results:
        details["rules"] = [result.to_dict() for result in table.rule_results]
    standing = [FindingId.of(found.type, found.column, found.period, found.rule) for found in table.findings]
    return Health(table.name, details, None if table.error else standing, table.notes)


def _count_by_severity(findings: Sequence[GateFinding], levels: Sequence[str]) -> dict[str, int]:
    return {level: sum(found.severity == level.upper() for found in findings) for level in levels}
