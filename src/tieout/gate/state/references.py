"""References from a table's columns to another table's key, and the rows in which they lead nowhere."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tieout.gate.state.late_parents import Lateness
from tieout.model.schema import Table


class ParentKeys(NamedTuple):
    """A summary of a parent's keys, which shows whether they have changed."""

    rows: int
    checksum: str


class LinkId(NamedTuple):
    """What a link keeps in another database, whose schemas may have other names."""

    columns: tuple[str, ...]
    parent: str
    parent_columns: tuple[str, ...]


class Link(NamedTuple):
    """Columns whose values may all be in another table."""

    columns: tuple[str, ...]
    parent: Table
    parent_columns: tuple[str, ...]
    is_declared: bool
    """Whether the catalog or a dbt test states it, as opposed to a name suggesting it."""
    parent_keys: ParentKeys
    lateness: Lateness = Lateness()
    """What the earlier checks saw."""

    @property
    def id(self) -> LinkId:
        return LinkId(self.columns, self.parent.name, self.parent_columns)


class OrphanCount(NamedTuple):
    rows: int
    """The rows whose key has no NULL in it. Only those refer to anything."""
    orphans: float
    """It is a fraction only where a share was accepted."""

    @property
    def share(self) -> float:
        return self.orphans / self.rows if self.rows else 0.0


class KeyCounts(NamedTuple):
    """What one comparison of a table's keys with its parent's found."""

    rows: int
    orphans: int
    keys: int
    """The table's distinct keys."""
    orphan_keys: int
    parent_keys: int
    has_only_small_integers: bool


class DayOfOrphans(NamedTuple):
    day: int
    orphans: int


@dataclass(frozen=True, kw_only=True)
class Orphans:
    """What is known of one link's orphans."""

    link: LinkId
    parent_schema: str | None
    """It is None if the parent is in the table's own schema."""
    is_trusted: bool
    """Whether the link is declared, or its values were seen to be contained in a way that chance does not explain."""
    counts: Sequence[OrphanCount]
    """One for each reading, oldest first."""
    parent_keys: ParentKeys | None
    """The parent's keys at the newest count. It is None if that count must not be built on."""
    all_read_at: float | None = None
    """When every row was last compared. It is kept only under ``rescan``."""
    read_through: Link | None = field(default=None, compare=False)
    """The link that this reading counted. It is not stored, and is None if nothing was counted."""
    worst_day: DayOfOrphans | None = field(default=None, compare=False)
    """It is looked up only when orphans have increased, and is not stored."""
    lateness: Lateness | None = field(default=None, compare=False)
    """The link's lateness after this count. It is stored with the check, and not in the baseline."""
    is_late_as_usual: bool = field(default=False, compare=False)
    """Whether the orphans are like earlier ones that the parent caught up with."""
