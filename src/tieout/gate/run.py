"""One run of the gate: select the tables, check each, and decide whether it is learned."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime

from tieout import settings
from tieout.gate.checks.days_off import excused, is_day_off
from tieout.gate.checks.standing import with_since
from tieout.gate.checks.structure import removed_table
from tieout.gate.collect.catalog import Tables
from tieout.gate.collect.parents import Parents
from tieout.gate.config import TableConfig
from tieout.gate.findings import GateFinding, NotChecked
from tieout.gate.outcome import Baselines, GateRun, RunOutcome, TableOutcome
from tieout.gate.plan.late_parents import noted_lateness, with_noted_lateness, without_late_orphans
from tieout.gate.request import CheckRequest
from tieout.gate.result import GateResult
from tieout.gate.rules import References, Rule, RuleResult
from tieout.gate.run_result import result_of
from tieout.gate.saving import save_of
from tieout.gate.selection import Selection, select_tables
from tieout.gate.state import codec
from tieout.gate.state.context import RunContext
from tieout.gate.state.references import Link
from tieout.gate.table_rules import TestedRules
from tieout.model.errors import TieoutError
from tieout.model.findings import passes
from tieout.model.records import (
    BaselineUpdate,
    Save,
    StoredBaseline,
    TableId,
)
from tieout.model.units import parse_duration

_YES, _NO = ("1", "true", "yes", "on"), ("0", "false", "no", "off")


def baselines_locked() -> bool:
    """A value that is neither yes nor no is an error, since a mistyped lock must not learn."""
    value = (settings.variable("TIEOUT_BASELINE_LOCKED") or "0").strip().lower()
    if value not in _YES + _NO:
        raise TieoutError("config", "TIEOUT_BASELINE_LOCKED must be 1 or 0.")
    return value in _YES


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
