"""One table with its rules. A rule that cannot run is an error of its own, and stops nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tieout.gate.checks.rules import judge_rule
from tieout.gate.collect.catalog import Catalog
from tieout.gate.collect.database import Database
from tieout.gate.collect.reader import TableReader
from tieout.gate.collect.row_rules import Conditions, count_rows, read_counts, row_conditions, with_riders
from tieout.gate.collect.rule_evidence import with_failing_rows
from tieout.gate.collect.rules import RuleSetting, measure, rows_of
from tieout.gate.config import TableConfig
from tieout.gate.findings import GateFinding, NotChecked
from tieout.gate.rules import HasColumn, RowCount, Rule, RuleResult, Unchecked
from tieout.gate.state.baseline import Baseline
from tieout.gate.state.context import RunContext
from tieout.gate.state.rule_counts import RuleCount
from tieout.gate.table import CheckedTable, check_table
from tieout.model.errors import TieoutError
from tieout.model.schema import Table

# After one of these errors, the table may well be readable without its rules.
_ERRORS_OF_A_RULE = ("query", "data", "unsupported", "permission", "not_found")


@dataclass(kw_only=True)
class TestedRules:
    results: list[RuleResult] = field(default_factory=list)
    """Their table is filled in later."""
    findings: list[GateFinding] = field(default_factory=list)
    errors: dict[Rule, TieoutError] = field(default_factory=dict)
    not_checked: list[NotChecked] = field(default_factory=list)


def check_with_rules(
    database: Database,
    catalog: Catalog,
    table: Table,
    config: TableConfig,
    rules: Sequence[Rule],
    baseline: Baseline | None,
    context: RunContext,
) -> tuple[CheckedTable, TestedRules]:
    def work(reader: TableReader, may_ride: bool) -> tuple[CheckedTable, TestedRules]:
        conditions = row_conditions(reader, rules)
        checked = check_table(with_riders(reader, conditions) if may_ride else reader, baseline, context)
        setting = RuleSetting(
            catalog=catalog, new_rows=checked.new_rows, time_column=checked.time_column, now=context.now
        )
        counts = read_counts(conditions, checked.ridden)
        counts |= _counted_together(
            reader, {rule: conditions[rule] for rule in conditions if rule not in counts}, setting
        )
        tested = TestedRules()
        for rule in rules:
            _test(reader, rule, counts.get(rule), setting, context.show, tested)
        if rules and not tested.errors:
            reader.confirm_unchanged()
        return checked, tested

    try:
        return database.read(table, config, lambda reader: work(reader, may_ride=True))
    except TieoutError as error:
        if not rules or error.type not in _ERRORS_OF_A_RULE:
            raise
        database.recover_from(error)
    return database.read(table, config, lambda reader: work(reader, may_ride=False))


def _counted_together(reader: TableReader, conditions: Conditions, setting: RuleSetting) -> dict[Rule, RuleCount]:
    """One scan for the rules on the table, and one for those on its batch. If one fails, its rules are left out."""
    counts: dict[Rule, RuleCount] = {}
    for only_batch in (False, True):
        group = {rule: condition for rule, condition in conditions.items() if rule.only_batch == only_batch}
        if len(group) > 1:
            try:
                counts |= count_rows(reader, rows_of(reader, next(iter(group)), setting), group)
            except TieoutError as error:
                reader.recover_from(error)
    return counts


def _test(
    reader: TableReader, rule: Rule, count: RuleCount | None, setting: RuleSetting, show: int, tested: TestedRules
) -> None:
    """``count`` is None if the rule has not been measured yet."""
    if isinstance(rule.test, Unchecked):
        reason = f"{rule.name} ({rule.place}) was not tested. {rule.test.reason}"
        tested.not_checked.append(NotChecked(rule.test.column, "contract", reason))
        return
    try:
        count = count or measure(reader, rule, setting)
    except TieoutError as error:
        reader.recover_from(error)
        tested.errors[rule] = TieoutError(error.type, f"{rule.title} could not run. {error.message}")
        tested.results.append(RuleResult(table="", name=rule.name, passed=False, error=error.message))
        return
    if reader.is_dry_run:
        return

    found = judge_rule(rule, count)
    # A column's type is mostly read from the catalog, and then no rows are counted.
    rows = None if isinstance(rule.test, HasColumn) and count.failing is None else count.rows
    result = RuleResult(table="", name=rule.name, passed=found is None, failing_rows=count.failing, rows=rows)
    tested.results.append(result)
    if found:
        tested.findings.append(_with_evidence(reader, found, rule, setting, show))
    elif count.rows == 0 and not isinstance(rule.test, HasColumn | RowCount):
        tested.not_checked.append(NotChecked(count.column, "rule_failed", f"{rule.title} met no rows."))
    if rule.only_batch and setting.new_rows.late:
        reason = f"{rule.title} may have missed {setting.new_rows.late:,} rows, which came late or have no time."
        tested.not_checked.append(NotChecked(count.column, "rule_failed", reason))


def _with_evidence(reader: TableReader, found: GateFinding, rule: Rule, setting: RuleSetting, show: int) -> GateFinding:
    """A rule has failed even if its rows cannot be fetched."""
    try:
        return with_failing_rows(reader, found, rule, setting, show)
    except TieoutError as error:
        reader.recover_from(error)
        found = with_failing_rows(reader, found, rule, setting, show=0)
        return replace(found, sample=[], message=f"{found.message} Its rows cannot be shown. {error.message}")
