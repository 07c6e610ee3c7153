"""One run of ``suggest``: each table is read, and nothing is learned or stored."""

from collections.abc import Iterator, Sequence
from functools import partial

from tieout.gate import rules
from tieout.gate.checks.rules import judge_rule
from tieout.gate.collect.catalog import Catalog
from tieout.gate.collect.database import Database
from tieout.gate.collect.reader import TableReader
from tieout.gate.collect.rule_types import measure_column
from tieout.gate.collect.rules import RuleSetting
from tieout.gate.config import GateConfig
from tieout.gate.state.references import Link
from tieout.gate.state.rule_counts import NewRows
from tieout.gate.suggest import over_time
from tieout.gate.suggest.as_config import as_config
from tieout.gate.suggest.as_contract import as_contract
from tieout.gate.suggest.between_columns import tie_candidates
from tieout.gate.suggest.facts import FEWEST_ROWS, read_facts
from tieout.gate.suggest.keys import references, unique_keys
from tieout.gate.suggest.result import SuggestedTable, Suggestion, SuggestRequest, SuggestResult
from tieout.gate.suggest.single_columns import column_candidates
from tieout.gate.suggest.trial import those_that_hold
from tieout.model.errors import TieoutError
from tieout.model.names import shown
from tieout.model.records import TableId
from tieout.model.schema import Kind

# A column gets the first of these logical types that takes its kind.
_LOGICAL_TYPES = ("string", "integer", "number", "boolean", "date", "timestamp", "time")


def suggest_rules(database: Database, request: SuggestRequest, config: GateConfig, now: float) -> SuggestResult:
    catalog, default = database.catalog(()), database.default_schema
    parents = database.parents(catalog, config)
    setting = RuleSetting(catalog=catalog, new_rows=NewRows(), time_column=None, now=now)
    named = catalog.named(request.tables, request.schemas)
    tables, errors = [], []
    for name, table in (named or catalog.whole_schemas(request.schemas)).items():
        label, table_config = name.label(default), config.of(name, default)
        if table_config.exclude and named:
            raise TieoutError("usage", f"The config excludes {shown(label)}. Drop one of the two.")
        if table_config.exclude:
            continue
        if _has_a_twin(name, catalog):
            note = "Another table's name differs only in case, and a rule would apply to both."
            tables.append(SuggestedTable(label=label, notes=[note]))
            continue
        database.progress(f"Reading {label}")
        try:
            if table is None:
                raise database.denial()
            links = parents.links_of(table, ()).readable
            work = partial(_suggest_for, label=label, links=links, request=request, setting=setting)
            tables.append(database.read(table, table_config, work))
        except TieoutError as error:
            database.recover_from(error)
            errors.append({"table": label, **error.to_dict()})
            tables.append(SuggestedTable(label=label, notes=["It could not be read."]))
    text = as_contract(tables) if request.format == "odcs" else as_config(tables)
    return SuggestResult(text=text, errors=errors, statements=database.held_back)


def _has_a_twin(table: TableId, catalog: Catalog) -> bool:
    return sum(name.casefold() == table.name.casefold() for name in catalog.present_names(table.schema)) > 1


def _suggest_for(
    reader: TableReader, *, label: str, links: Sequence[Link], request: SuggestRequest, setting: RuleSetting
) -> SuggestedTable:
    facts = read_facts(reader)
    time = over_time.time_column(reader, facts)
    candidates = [*column_candidates(facts), *tie_candidates(reader, facts)]
    notes = []
    if facts.rows < FEWEST_ROWS:
        notes.append(f"It has {facts.rows:,} rows. Under {FEWEST_ROWS}, too much holds by chance.")
    for column in over_time.closed_sets(reader, facts, time):
        if request.show:
            candidates.append(over_time.accepted_values(reader, column))
        else:
            notes.append(f"{shown(column.name)} has a closed set of {column.distinct} values. --show lists them.")

    suggestions = [
        *(_types(reader) if request.format == "odcs" else ()),
        *unique_keys(reader, facts, setting),
        *references(reader, links),
        *those_that_hold(reader, candidates),
    ]
    if time and (fresh := over_time.freshness(reader, time, setting)):
        suggestions.append(fresh)
    reader.confirm_unchanged()
    return SuggestedTable(label=label, filter=reader.outline.config.filter, suggestions=suggestions, notes=notes)


def _types(reader: TableReader) -> Iterator[Suggestion]:
    """Each column, with its logical type if it has one that all its values fit."""
    for name, column in reader.outline.columns.items():
        kind = Kind.INTEGER if column.whole else column.kind
        types = [type for type in _LOGICAL_TYPES if kind in rules.KINDS_OF_TYPE[type]]
        test = rules.HasColumn(name, tuple(types[:1]))
        has_failed = judge_rule(rules.Rule(name="", place="", test=test), measure_column(reader, test, reader.relation))
        yield Suggestion(rules.HasColumn(name) if has_failed else test, "")
