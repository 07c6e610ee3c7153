"""A contract's relationships, as rules on references."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tieout.gate import rules
from tieout.gate.contracts.part import Part
from tieout.gate.rules import Rule
from tieout.model.names import shown

_FIELDS = ("type", "from", "to", "id", "description", "customProperties")


class NamedTable(NamedTuple):
    part: Part
    name: str
    """What the database calls it."""


class _End(NamedTuple):
    table: str
    column: str


def relationship_rules(table: Part, column: Part | None, tables: Sequence[NamedTable]) -> Iterator[Rule]:
    """The relationships of a property, or those of the table itself if ``column`` is None."""
    own_name = next(one.name for one in tables if one.part is table)
    for relationship in (column or table).parts("relationships"):
        relationship.require_known(_FIELDS)
        if (type := relationship.text("type")) not in (None, "foreignKey"):
            raise relationship.unknown("type", str(type), ["foreignKey"], "type")
        if column and relationship.has("from"):
            raise relationship.mistake("Under a property, a relationship takes no from.", "from")
        starts = [_End(own_name, column.physical_name)] if column else _ends(relationship, "from", tables)
        targets = _ends(relationship, "to", tables)
        if starts is None or targets is None:
            reason = "It leads into another contract, or to a nested property."
            yield relationship.unchecked("A relationship", column.physical_name if column else None, reason)
        elif any(start.table != own_name for start in starts):
            raise relationship.mistake("A relationship must start from the table that it stands under.", "from")
        elif not starts or len(starts) != len(targets) or len({target.table for target in targets}) > 1:
            raise relationship.mistake("For each of its columns, a relationship takes a column of one table.", "to")
        else:
            columns = tuple(start.column for start in starts)
            test = rules.References(columns, targets[0].table, tuple(target.column for target in targets))
            name = f"{', '.join(columns)} references {', '.join('.'.join(target) for target in targets)}"
            yield relationship.rule(name, test)


def _ends(relationship: Part, field: str, tables: Sequence[NamedTable]) -> list[_End] | None:
    """None means that one of them cannot be followed."""
    ends = [_end(relationship, reference, tables) for reference in relationship.texts(field)]
    return None if None in ends else list(filter(None, ends))


def _end(relationship: Part, reference: str, tables: Sequence[NamedTable]) -> _End | None:
    if "#" in reference:
        return None
    if "/" in reference:
        return _end_by_ids(relationship, reference, tables)
    table_name, *path = reference.split(".")
    if not path:
        raise relationship.mistake(f"Write {shown(reference)} as table.column.")
    if len(path) > 1:
        return None
    # A table that the contract does not describe may still be in the database.
    table = next((one for one in tables if one.part.needed("name") == table_name), None)
    return _End(table.name, table.part.column_called(path[0])) if table else _End(table_name, path[0])


def _end_by_ids(relationship: Part, reference: str, tables: Sequence[NamedTable]) -> _End | None:
    match reference.strip("/").split("/"):
        case ["schema", table_id, "properties", column_id, *nested]:
            for table in tables:
                for column in table.part.parts("properties") if table.part.text("id") == table_id else ():
                    if column.text("id") == column_id:
                        return None if nested else _End(table.name, column.physical_name)
    raise relationship.mistake(f"No property has the ids in {shown(reference)}.")
