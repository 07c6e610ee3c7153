"""Which tables a run checks: those that were asked for, less those that the config excludes."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from tieout.gate.collect.catalog import Catalog, Tables
from tieout.gate.collect.database import Database
from tieout.gate.config import GateConfig, names_table
from tieout.gate.findings import NotChecked
from tieout.gate.request import ProfileRequest
from tieout.gate.rules import Rule, RuleResult
from tieout.model.credentials import without_credentials
from tieout.model.errors import TieoutError
from tieout.model.names import shown
from tieout.model.records import TableId
from tieout.model.schema import Table


@dataclass(frozen=True, kw_only=True)
class Selection:
    tables: Mapping[TableId, Table | None]
    """A table that has a baseline and is gone has None."""
    were_named: bool
    """Whether the user or dbt named the tables, as opposed to whole schemas being checked."""
    skipped: Sequence[tuple[str, NotChecked]]
    """The label of each table that is not checked, and why."""
    unwatched: Sequence[TableId]
    """The tables that no run will check again."""
    homeless_rules: Sequence[tuple[str, Mapping[Rule, TieoutError]]] = ()
    """The config's entries that have rules and match no table."""

    @property
    def homeless_results(self) -> list[RuleResult]:
        return [
            RuleResult(table=entry, name=rule.name, passed=False, error="No table has this name.")
            for entry, failed in self.homeless_rules
            for rule in failed
        ]


def select_tables(
    database: Database,
    catalog: Catalog,
    request: ProfileRequest,
    config: GateConfig,
    *,
    checked_before: Collection[TableId],
    is_against: bool,
    built: Tables | None,
    has_rules: bool,
) -> Selection:
    """``built`` is what a build tool has made. If it is given, no whole schema is checked."""
    default = database.default_schema
    named = catalog.named(request.tables, request.schemas)
    skipped, unwatched = [], []
    if named or built is not None:
        candidates = (built or {}) | named
    else:
        candidates = catalog.whole_schemas(request.schemas)
        schemas = {default, *(name.schema for name in candidates)}
        unwatched += [name for name in checked_before if name.schema in schemas and name not in candidates]
        unknown = NotChecked(None, "config", "The config names this table, but there is none of that name.")
        skipped += [(without_credentials(name), unknown) for name in _unmatched_names(config, candidates, default)]

    tables = Tables()
    for name, table in candidates.items():
        label = name.label(default)
        if config.of(name, default).exclude:
            if name in named:
                raise TieoutError("usage", f"The config excludes {shown(label)}. Drop one of the two.")
            skipped.append((label, NotChecked(None, "all", "The config excludes this table.")))
            unwatched.append(name)
        elif is_against and table is None:
            # A build need not have every table that production has.
            if name in named:
                raise TieoutError("not_found", f"No table {shown(label)} in {database.scope}. Build it first.")
        else:
            tables[name] = table

    # A build need not have every table, so there an entry may match none.
    homeless = []
    for entry in _entries_with_unused_rules(config, candidates, default) if has_rules and not is_against else ():
        if not _matches_a_table(entry, catalog, default):
            homeless.append((without_credentials(entry), {rule: _no_table(rule) for rule in config.rules[entry]}))
        elif not named and built is None:
            reason = "Its rules were not tested, since it is in a schema that this run leaves out. Pass --schema."
            skipped.append((entry, NotChecked(None, "rule_failed", reason)))
    return Selection(
        tables=tables, were_named=bool(named or built), skipped=skipped, unwatched=unwatched, homeless_rules=homeless
    )


def _entries_with_unused_rules(config: GateConfig, tables: Collection[TableId], default_schema: str) -> list[str]:
    return [entry for entry in config.rules if not any(names_table(entry, name, default_schema) for name in tables)]


def _matches_a_table(entry: str, catalog: Catalog, default_schema: str) -> bool:
    schemas = catalog.present_schemas() if set(entry) & set(".*?") else [default_schema]
    tables = (
        TableId(schema, name)
        for schema in schemas
        if _may_be_in(entry, schema, default_schema)
        for name in catalog.present_names(schema)
    )
    return any(names_table(entry, name, default_schema) for name in tables)


def _may_be_in(entry: str, schema: str, default_schema: str) -> bool:
    """Listing a schema takes a query, so only those that the entry could mean are listed."""
    start = re.split(r"[.*?]", entry.casefold().lstrip('"'))[0].rstrip('"')
    return schema == default_schema or schema.casefold().startswith(start)


def _no_table(rule: Rule) -> TieoutError:
    return TieoutError("not_found", f"{rule.title} could not run. No table has the name that it stands under.")


def _unmatched_names(config: GateConfig, tables: Collection[TableId], default_schema: str) -> list[str]:
    """The config's entries that match no table. A pattern may well match none, and so may a name in another schema."""
    used = {pattern for name in tables for pattern in config.patterns_for(name, default_schema)}
    return [
        entry
        for entry in config.entries
        if entry not in used and entry not in config.rules and not set(entry) & set("*?.")
    ]
