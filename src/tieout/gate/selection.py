"""Which tables a run checks: those that were asked for, less those that the config excludes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from tieout.gate.collect.catalog import Catalog, Tables
from tieout.gate.collect.database import Database
from tieout.gate.config import GateConfig
from tieout.gate.findings import NotChecked
from tieout.gate.request import ProfileRequest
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


def select_tables(
    database: Database,
    catalog: Catalog,
    request: ProfileRequest,
    config: GateConfig,
    *,
    checked_before: Collection[TableId],
    is_against: bool,
    built: Tables | None,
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
    return Selection(tables=tables, were_named=bool(named or built), skipped=skipped, unwatched=unwatched)


def _unmatched_names(config: GateConfig, tables: Collection[TableId], default_schema: str) -> list[str]:
    """The config's entries that match no table. A pattern may well match none, and so may a name in another schema."""
    used = {pattern for name in tables for pattern in config.patterns_for(name, default_schema)}
    return [entry for entry in config.entries if entry not in used and not set(entry) & set("*?.")]
