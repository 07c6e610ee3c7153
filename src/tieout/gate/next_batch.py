"""A file, judged as the next batch of a database's table: by its columns, keys, links, rules and baseline."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tieout.gate import rules as tests
from tieout.gate.checks import files, next_batch
from tieout.gate.collect.catalog import Catalog
from tieout.gate.collect.database import Database
from tieout.gate.collect.file_table import FileSpace, FileTable
from tieout.gate.collect.held_keys import HeldKeys
from tieout.gate.collect.reader import TableReader
from tieout.gate.config import TableConfig
from tieout.gate.file_batches import Outcome, judge_as_batch
from tieout.gate.file_rules import joined, with_parents_fetched
from tieout.gate.findings import NotChecked
from tieout.gate.plan.config_changes import config_changes
from tieout.gate.rules import Rule
from tieout.gate.state.baseline import Baseline
from tieout.gate.state.context import RunContext
from tieout.gate.state.outline import Key
from tieout.gate.state.profile import key_name
from tieout.gate.table import CheckedTable
from tieout.gate.table_rules import TestedRules, check_with_rules
from tieout.model.names import match_name
from tieout.model.schema import INSTANTS, Table

_CONSTRAINTS = NotChecked(
    None, "constraints", "The table's NOT NULL and CHECK constraints were not tested, nor the widths of its types."
)
# With a baseline, the other findings of a new table are left to the comparison with it.
_ALWAYS_FAULTS = ("table_empty", "duplicate_keys")


@dataclass(frozen=True)
class NextBatch:
    space: FileSpace

    def check(
        self,
        database: Database,
        catalog: Catalog,
        table: Table,
        config: TableConfig,
        rules: Sequence[Rule],
        baseline: Baseline | None,
        context: RunContext,
    ) -> tuple[CheckedTable, TestedRules]:
        """It takes the place of ``check_with_rules``."""
        held, own = database.open(table, config), self.space.database
        # A column that the catalog leaves untyped has the kind that its values show.
        columns = tuple(held.outline.columns.get(column.name, column) for column in table.columns)
        file = self.space.load_like_table(replace(table, columns=columns))
        config = _for_the_file(held.outline.config, file)

        on_file = [rule for rule in rules if not _needs_the_table(rule)]
        runnable, failed = with_parents_fetched(on_file, lambda: database, self.space, file.table, table)
        alone = replace(context, links=[], is_one_batch=True)
        checked, tested = check_with_rules(own, own.catalog(()), file.table, config, runnable, None, alone)
        if database.is_dry_run:
            return checked, joined(tested, failed)

        reader, outcome = own.open(file.table, config), Outcome(not_checked=[*file.not_checked, _CONSTRAINTS])
        outcome.findings += files.misfit_values(file.misfits, reader.outline.columns)
        outcome.findings += next_batch.other_columns(held.outline.columns, reader.outline.columns)
        for rule in filter(_needs_the_table, rules):
            reason = f"{rule.title} is about the whole table, so it was not tested on the file."
            outcome.not_checked.append(NotChecked(None, "rule_failed", reason))
        keys = HeldKeys(database, self.space, file.table)
        _look_up_keys(keys, reader, held, rules, outcome)
        _look_up_links(keys, reader, baseline, context, outcome)

        if baseline and config_changes(baseline, held.outline).filter:
            baseline = None
        outcome.findings += [found for found in checked.findings if baseline is None or found.type in _ALWAYS_FAULTS]
        if baseline and checked.profile.rows:
            as_batch = judge_as_batch(self.space, reader, checked.profile, held, baseline, context)
            outcome.findings += as_batch.findings
            outcome.not_checked += as_batch.not_checked
        file.confirm_unchanged()
        gaps = [*checked.not_checked, *outcome.not_checked]
        checked = replace(checked, was_compared=baseline is not None, findings=outcome.findings, not_checked=gaps)
        return checked, joined(tested, failed)


def _for_the_file(config: TableConfig, file: FileTable) -> TableConfig:
    """The config without its names for columns that the file lacks, since those get a finding of their own."""
    kinds = {column.name: column.kind for column in file.table.columns}
    return replace(
        config,
        key=config.key_columns if set(config.key_columns) <= set(kinds) else (),
        segments=tuple(name for name in config.segments if name in kinds),
        time_column=config.time_column if kinds.get(config.time_column or "") in INSTANTS else None,
        rising_key=None,
    )


def _needs_the_table(rule: Rule) -> bool:
    """A query names the database's tables, and a total of the table says nothing of a part of it."""
    is_total = isinstance(rule.test, tests.Aggregate | tests.RowCount) and not rule.only_batch
    return is_total or isinstance(rule.test, tests.FailingRows | tests.QueryValue)


def _look_up_keys(
    keys: HeldKeys, file: TableReader, held: TableReader, rules: Sequence[Rule], outcome: Outcome
) -> None:
    table, of_file = held.outline.table, [column.name for column in file.outline.table.columns]
    wanted: list[Key] = list(held.outline.keys)
    for rule in rules:
        if not isinstance(rule.test, tests.Unique):
            continue
        if rule.where or rule.allow.amount or rule.severity != "CRITICAL":
            reason = f"{rule.title} was tested within the file, and not against the table's rows."
            outcome.not_checked.append(NotChecked(None, "rule_failed", reason))
        else:
            names = [column.name for column in table.columns]
            wanted.append(tuple(match_name(name, names) or name for name in rule.test.columns))

    shared = set(of_file) & {column.name for column in table.columns}
    present = [key for key in dict.fromkeys(wanted) if set(key) <= shared]
    for key in present:
        outcome.findings += next_batch.held_keys(key, keys.count_unknown(file, key, keys.copy(table, key)))
    if not present:
        reason = "The file has no key of the table, so rows that the table already holds were not looked for."
        outcome.not_checked.append(NotChecked(None, "duplicate_keys", reason))


def _look_up_links(
    keys: HeldKeys, file: TableReader, baseline: Baseline | None, context: RunContext, outcome: Outcome
) -> None:
    """A link that only a name suggests counts once the baseline trusts it."""
    learned = {one.link: one for one in baseline.references if one.is_trusted} if baseline else {}
    own = file.outline.table
    for link in context.links or ():
        known = learned.get(link.id)
        if not (known or link.is_declared):
            continue
        if not set(link.columns) <= set(file.outline.columns):
            outcome.not_checked.append(NotChecked(key_name(link.columns), "orphan_keys", "The file lacks this key."))
            continue
        is_own = (link.parent.schema, link.parent.name) == (own.schema, own.name)
        parent = keys.copy(link.parent, link.parent_columns, with_own_rows=is_own)
        usual_share = known.counts[-1].share if known and known.counts else 0.0
        outcome.findings += next_batch.orphans(link, keys.count_unknown(file, link.columns, parent), usual_share)
