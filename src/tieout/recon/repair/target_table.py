"""The table that a script changes, and the targets for which no script could be right."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tieout.engines.writing import Writer
from tieout.model.declarations import Declarations, DeclaredColumn
from tieout.model.names import shown
from tieout.model.schema import Column, Kind, Table
from tieout.recon.plan.columns import Plan
from tieout.recon.repair.refusals import refusal
from tieout.recon.roles import TARGET
from tieout.recon.sides import Side


@dataclass(frozen=True)
class TargetTable:
    side: Side
    table: Table
    declarations: Declarations
    writer: Writer
    compared: Sequence[Column]
    """The key's columns, and then the other compared ones."""
    filter_guards: Sequence[Column]
    """Columns that were not compared, but tell a row inside the filter from one outside it that has the same key."""

    @classmethod
    def of(cls, plan: Plan, side: Side) -> "TargetTable":
        table = side.dataset.table
        if table is None or side.dataset.files:
            raise refusal("the target is a query or a file, which no statement can change", "Name a table.", "usage")
        writer = side.engine.writer(table)
        if writer is None:
            reason = f"tieout cannot tell whether a table of {side.dialect.name} takes UPDATE and DELETE"
            raise refusal(reason, "Use --diff-file, and merge its rows yourself.")
        declarations = side.engine.declarations(table)
        if what := ("a view" if table.is_view else declarations.unchangeable_as):
            reason = f"the target is {what}, in which a statement cannot be trusted to change just one row"
            raise refusal(reason, "Name the table that holds the rows, or use --diff-file.", "usage")
        if any(key.columns[TARGET].kind == Kind.JSON for key in plan.keys):
            reason = "the key holds JSON, which has many spellings, so a second run could insert a row again"
            raise refusal(reason, "Choose another key.")
        compared = [pairing.columns[TARGET] for pairing in plan.compared]
        guards = [column for column in _filter_columns(plan, side) if column not in compared]
        for name in (table.schema, table.name, *(column.name for column in (*compared, *guards))):
            if not name.isprintable():
                reason = f"the name {shown(name)} has a control character, which clients read in different ways"
                raise refusal(reason, "Rename it.")
        return cls(side, table, declarations, writer, compared, guards)

    def declared(self, column: Column) -> DeclaredColumn:
        """With the column as it was compared, which may have a kind where its catalog gives none."""
        declared = self.declarations.columns[column.name]
        if declared.capacity.column is column:
            return declared
        return replace(declared, capacity=replace(declared.capacity, column=column))

    @property
    def unfilled(self) -> list[Column]:
        """The columns that an INSERT leaves to their defaults."""
        compared = {column.name for column in self.compared}
        others = (column for column in self.table.columns if column.name not in compared)
        return [column for column in others if not self.declared(column).is_generated]


def _filter_columns(plan: Plan, side: Side) -> list[Column]:
    """Where a key may repeat outside the filter, a statement must also name the old values of the filter's columns."""
    if side.dataset.where is None or side.is_unique(plan.keys):
        return []
    columns = list(dict.fromkeys(side.dataset.filtered_columns().values()))
    if side.dataset.filter_columns and not (columns and all(column.has_text for column in columns)):
        reason = "the target's key is not declared unique, and its filter is not on columns that tieout can read"
        raise refusal(f"{reason}, so a statement could reach a row outside the filter", "Filter on ordinary columns.")
    return columns
