"""Foreign keys, for the engines whose catalogs declare them."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable

from tieout.engines.base import Engine, Row
from tieout.model.schema import ForeignKey


class DeclaresForeignKeys(Engine):
    @abstractmethod
    def foreign_keys(self, schema: str) -> list[ForeignKey]:
        """The foreign keys of a schema's tables, enforced or not, in one query."""


def from_column_pairs(pairs: Iterable[Row]) -> list[ForeignKey]:
    """Each row holds a table, a constraint, the parent's schema and name, a position, a column and the parent's."""
    by_constraint = defaultdict(list)
    for table, constraint, parent_schema, parent, position, column, parent_column in pairs:
        by_constraint[table, constraint, parent_schema, parent].append((position, column, parent_column))
    keys = []
    for (table, _, parent_schema, parent), parts in by_constraint.items():
        _, columns, parent_columns = zip(*sorted(parts), strict=True)
        keys.append(ForeignKey(table, columns, parent_schema, parent, parent_columns))
    return keys
