"""A contract's tables, each with the rules that it states."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from tieout.config_file import Fields, read_as_text
from tieout.gate import rules
from tieout.gate.contracts.columns import SHARED_FIELDS, column_rules
from tieout.gate.contracts.part import Part
from tieout.gate.contracts.quality import quality_rules
from tieout.gate.contracts.relationships import NamedTable, relationship_rules
from tieout.gate.rules import Rule, without_wildcards
from tieout.model.errors import TieoutError
from tieout.model.names import shown

_DOCUMENT_FIELDS = (
    *("apiVersion", "kind", "id", "name", "version", "status", "tenant", "tags", "servers", "dataProduct", "domain"),
    *("description", "schema", "support", "price", "team", "roles", "slaDefaultElement", "slaProperties"),
    *("authoritativeDefinitions", "customProperties", "contractCreatedTs"),
)
_TABLE_FIELDS = (*SHARED_FIELDS, "dataGranularityDescription")


def read_contract(path: str | Path, entry: str | None = None) -> dict[str, list[Rule]]:
    """The rules, under names as ``tables:`` has them. ``entry`` is the name that the contract stands under."""
    document = _document(path)
    has_one_type_for_times = document.needed("apiVersion").startswith("v3.0")
    parts = document.parts("schema")
    stated: dict[str, list[Rule]] = {}
    tables = [NamedTable(part, _table_name(part, len(parts), entry)) for part in parts]
    for table in tables:
        pattern = entry if entry is not None and len(tables) == 1 else without_wildcards(table.name)
        found = list(_table_rules(table.part, tables, has_one_type_for_times))
        nothing = table.part.unchecked("The table", None, "The contract states nothing of it but its name.")
        stated.setdefault(pattern, []).extend(found or [nothing])
    if not stated:
        stated[entry or "*"] = [document.unchecked("The contract", None, "It describes no table.")]
    elif entry is not None and not _is_pattern(entry) and entry.casefold() not in map(str.casefold, stated):
        raise document.mistake(f"None of its tables is {shown(entry)}, which the config gives it for.", "schema")
    # Service levels are those of the whole contract, so they are listed once, with its first table.
    next(iter(stated.values())).extend(_service_levels(document))
    return stated


def _document(path: str | Path) -> Part:
    fields = read_as_text(path, "contract")
    if not isinstance(fields, Fields) or fields.get("kind") != "DataContract":
        message = f"{path} is no document of the Open Data Contract Standard. Those have kind: DataContract."
        raise TieoutError("config", message)
    document = Part(fields, str(path))
    if not re.fullmatch(r"v3\.[01]\.[0-9]+", document.needed("apiVersion")):
        raise document.mistake("Its apiVersion must be v3.0.x or v3.1.x.", "apiVersion")
    document.require_known(_DOCUMENT_FIELDS)
    return document


def _is_pattern(entry: str) -> bool:
    return "*" in entry or "?" in entry


def _table_name(table: Part, tables: int, entry: str | None) -> str:
    """A contract of one table describes the entry's table. The tables of a larger one are in the entry's schema."""
    name = table.physical_name
    if entry is None or _is_pattern(entry):
        return name
    if tables == 1:
        return entry
    schema, dot, _ = entry.rpartition(".")
    return name if "." in name or entry.endswith('"') else f"{schema}{dot}{name}"


def _table_rules(table: Part, tables: Sequence[NamedTable], has_one_type_for_times: bool) -> Iterator[Rule]:
    table.require_known(_TABLE_FIELDS)
    columns = table.parts("properties")
    for column in columns:
        yield from column_rules(column, has_one_type_for_times)
        yield from quality_rules(table, column)
        yield from relationship_rules(table, column, tables)
    yield from _primary_key(columns)
    yield from quality_rules(table, None)
    yield from relationship_rules(table, None, tables)
    if typed := [column for column in columns if column.text("physicalType")]:
        reason = "At most the kind of a physicalType is tested, such as text or integer, and not its name or its size."
        yield typed[0].unchecked("The exact type of each column", None, reason, "physicalType")


def _primary_key(columns: Sequence[Part]) -> Iterator[Rule]:
    key = [column for column in columns if column.flag("primaryKey")]
    key.sort(key=lambda column: column.whole_number("primaryKeyPosition") or 0)
    is_stated_already = len(key) == 1 and key[0].flag("unique")
    if key and not is_stated_already:
        names = tuple(column.physical_name for column in key)
        yield key[0].rule(f"{', '.join(names)} unique", rules.Unique(names), "primaryKey")


def _service_levels(document: Part) -> Iterator[Rule]:
    for level in document.parts("slaProperties"):
        what = f"The service level {shown(level.needed('property'))}"
        yield level.unchecked(what, None, "Service levels are not tested. For the age of the data, write a fresh rule.")
