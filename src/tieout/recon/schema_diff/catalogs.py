"""What is known of each side's schema, and which of their columns are compared."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from tieout.engines.workspace import Workspace
from tieout.model.declarations import Aspect, Declarations, DeclaredColumn
from tieout.model.schema import Column, Table
from tieout.recon.roles import ROLES
from tieout.recon.sides import Side


@dataclass(frozen=True)
class Catalog:
    """One side's schema."""

    side: Side
    table: Table | None
    declarations: Declarations
    """It has no columns for a side whose types are not declared."""
    limits: str | None
    """A sentence on what could not be compared for this side, if anything."""

    def declares(self, aspect: Aspect) -> bool:
        return aspect in self.declarations.aspects

    def find(self, column: Column) -> DeclaredColumn | None:
        return self.declarations.columns.get(column.name)


class Schemas(NamedTuple):
    source: Catalog
    target: Catalog
    paired: Mapping[Column, Column]
    """Each column of the source that is compared, with its partner."""
    left_out: frozenset[str]
    """The source's columns that ``--exclude`` or ``--column`` took away."""
    converted: frozenset[str]
    """The source's names for the columns that a transform converts, on either side."""

    def both_declare(self, aspect: Aspect) -> bool:
        return self.source.declares(aspect) and self.target.declares(aspect)


_IN_WORDS: dict[Aspect, str] = {
    "nullable": "NOT NULL",
    "primary key": "primary keys",
    "unique key": "unique keys",
    "sequence": "sequences",
    "default": "defaults",
    "index": "indexes",
}


def read_catalog(side: Side, workspace: Workspace) -> Catalog:
    dataset, role = side.dataset, ROLES[side.role]
    table = None if dataset.files else dataset.table
    if table is None:
        return _without_a_table(side, workspace)
    declarations = side.engine.declarations(table)
    if side.engine.copies:
        limits = f"The {role} is streamed, so --schema-diff compared only the columns' names."
        return Catalog(side, None, declarations, limits)
    if table.is_view:
        limits = f"The {role} is a view, so --schema-diff compared only the columns' names and types."
        return Catalog(side, table, Declarations(declarations.columns, aspects=()), limits)
    unread = [words for aspect, words in _IN_WORDS.items() if aspect not in declarations.aspects]
    limits = f"The {role} is in {side.dialect.name}, so --schema-diff did not compare these: {', '.join(unread)}."
    return Catalog(side, table, declarations, limits if unread else None)


def _without_a_table(side: Side, workspace: Workspace) -> Catalog:
    dataset, role = side.dataset, ROLES[side.role]
    if not dataset.is_in_a_database and not dataset.grid:
        columns = {column.name: DeclaredColumn(workspace.engine.capacity(column)) for column in dataset.columns}
        limits = (
            f"The {role} has no catalog, so --schema-diff compared only the columns' names and types, without lengths."
        )
        return Catalog(side, None, Declarations(columns, aspects=()), limits)
    what = "a text file" if dataset.grid else "a query"
    limits = f"The {role} is {what} and has no catalog, so --schema-diff compared only the columns' names."
    return Catalog(side, None, Declarations({}, aspects=()), limits)
