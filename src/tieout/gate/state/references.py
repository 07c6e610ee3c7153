"""References from a table's columns to another table's key."""

from typing import NamedTuple

from tieout.model.schema import Table


class Link(NamedTuple):
    """Columns whose values may all be in another table."""

    columns: tuple[str, ...]
    parent: Table
    parent_columns: tuple[str, ...]


class Orphans(NamedTuple):
    """How many rows of a link lead nowhere."""

    columns: tuple[str, ...]
    rows: int
