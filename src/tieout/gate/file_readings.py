"""A file, judged against the earlier readings of its name."""

import hmac
import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from tieout.gate.checks import files
from tieout.gate.collect.catalog import Catalog
from tieout.gate.collect.database import Database
from tieout.gate.collect.file_table import FileSpace, FileTable, stated_types
from tieout.gate.config import GateConfig, TableConfig
from tieout.gate.file_rules import Connect, joined, with_parents_fetched
from tieout.gate.findings import GateFinding, NotChecked
from tieout.gate.plan.outline import watched_columns
from tieout.gate.rules import Rule
from tieout.gate.state import codec
from tieout.gate.state.baseline import Baseline
from tieout.gate.state.context import RunContext
from tieout.gate.state.deliveries import Deliveries, Delivery, FolderListing
from tieout.gate.table import CheckedTable
from tieout.gate.table_rules import TestedRules, check_with_rules
from tieout.model.names import match_name, split_name
from tieout.model.records import StoredScope, TableId, timestamp
from tieout.model.schema import Table

# Files are remembered for more than two years of days.
_KEPT_DELIVERIES = 1000
_HASH_BYTES = 12
_SCHEMA_AND_NAME = 2


def stored_name(as_table: str, stored: StoredScope, default_schema: str) -> TableId:
    """The name as the store spells it, so that another case does not start a new baseline."""
    *place, last = split_name(as_table, _SCHEMA_AND_NAME)
    schema = place[0] if place else default_schema
    schema = match_name(schema, {default_schema, *(name.schema for name in stored.baselines)}) or schema
    return TableId(schema, match_name(last, [name.name for name in stored.baselines if name.schema == schema]) or last)


@dataclass(frozen=True)
class Arrival:
    """What a file shows before its rows are judged."""

    findings: Sequence[GateFinding]
    retries: Delivery | None
    """The learned file that this one is a second check of."""
    deliveries: Deliveries
    """What is remembered once the file is learned."""


@dataclass(frozen=True)
class FileReading:
    space: FileSpace
    name: TableId
    file: FileTable
    connect: Connect | None = None

    @staticmethod
    def of(
        space: FileSpace, as_table: str, stored: StoredScope, config: GateConfig, relearned: Collection[str] = ()
    ) -> "FileReading":
        name = stored_name(as_table, stored, space.database.default_schema)
        held = stored.baselines.get(name)
        baseline = codec.decode(held) if held else None
        columns = baseline.profile.columns if baseline else {}
        listing = baseline.deliveries.folder if baseline and baseline.deliveries else FolderListing()
        types = {column: profile.type for column, profile in columns.items()}
        untyped = [*relearned, *_never_filled(baseline)]
        stated = stated_types(config.rules_of(name, space.database.default_schema))
        return FileReading(space, name, space.load_like_earlier(name, types, listing, untyped, stated))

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
        arrival = self.arrival(config, baseline, context.now)
        rules, failed = with_parents_fetched(rules, self.connect, self.space, table)
        context, baseline = self.in_context(context, baseline), baseline and _with_first_types(baseline, table)
        checked, tested = check_with_rules(database, catalog, table, config, rules, baseline, context)
        listing = self.file.listing(checked.time_column) if checked.next_baseline else FolderListing()
        self.file.confirm_unchanged()

        findings, gaps, learned = checked.findings, checked.not_checked, checked.next_baseline
        if arrival.retries:
            # The baseline holds this very file, and perhaps later ones, so it is no guide to it.
            reason = f"This file was learned at {timestamp(arrival.retries.at)}, so only its rules were tested again."
            findings, gaps, learned = [], [NotChecked(None, "duplicate_file", reason)], None
        elif any(found.type == "duplicate_file" for found in arrival.findings):
            # A file that is sent again has old times too, which is no second fault.
            is_stopped = any(config.graded(found).severity == "CRITICAL" for found in arrival.findings)
            findings = [found for found in findings if not (is_stopped and found.type == "freshness_stale")]
        checked = replace(
            checked,
            findings=[*arrival.findings, *findings],
            not_checked=[*self.file.not_checked, *gaps],
            next_baseline=learned and replace(learned, deliveries=replace(arrival.deliveries, folder=listing)),
        )
        return checked, joined(tested, failed)

    def in_context(self, context: RunContext, baseline: Baseline | None) -> RunContext:
        """One file replaces the last, until its readings show that it is added to."""
        return replace(context, is_one_batch=self.file.is_one_file and not _holds_its_past(baseline))

    def arrival(self, config: TableConfig, baseline: Baseline | None, now: float) -> Arrival:
        known = baseline.deliveries if baseline and baseline.deliveries else Deliveries(secret=secrets.token_hex(16))
        watched = {column.name: column for column in watched_columns(self.file.table, config)}
        twins = self.file.twins()
        findings = [*files.misfit_values(self.file.misfits, watched), *files.more_twins(twins, known.twins)]
        known = replace(known, twins=len(twins))

        # A glob that grows is a table, which may well be as it was.
        is_a_delivery = self.file.is_one_file or not _holds_its_past(baseline)
        checksum = self.file.checksum() if is_a_delivery else None
        if checksum is None:
            return Arrival(findings, None, known)
        delivery = Delivery(now, _keyed(checksum, known), _keyed("/".join(self.file.file_names), known))
        earlier = files.earlier_delivery(delivery, known.learned)
        if earlier and files.is_retry(delivery, earlier, known.learned):
            return Arrival(findings, earlier, known)
        if earlier:
            findings.append(files.sent_twice(earlier))
        return Arrival(findings, None, replace(known, learned=[*known.learned, delivery][-_KEPT_DELIVERIES:]))


def _never_filled(baseline: Baseline | None) -> list[str]:
    """The columns that have had no value yet. Their stored types say nothing."""
    if baseline is None:
        return []
    empty = [name for name, column in baseline.profile.columns.items() if column.nulls == column.rows]
    earlier = [*baseline.batches.arrivals, *baseline.batches.wholes] if empty else []
    return [name for name in empty if not any(name in one.states and one.states[name].values for one in earlier)]


def _with_first_types(baseline: Baseline, table: Table) -> Baseline:
    """A column's first values give it its type, which is no change."""
    types, columns = {column.name: column.type for column in table.columns}, dict(baseline.profile.columns)
    for name in _never_filled(baseline):
        columns[name] = replace(columns[name], type=types.get(name, columns[name].type))
    return replace(baseline, profile=replace(baseline.profile, columns=columns))


def _holds_its_past(baseline: Baseline | None) -> bool:
    return baseline is not None and (baseline.grows or baseline.watermark.by_day)


def _keyed(text: str, known: Deliveries) -> str:
    return hmac.digest(known.secret.encode(), text.encode(errors="replace"), "sha256")[:_HASH_BYTES].hex()
