"""What every route is given, and what it finds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tieout.model.errors import TieoutError
from tieout.recon.equality.pairing import Pairing
from tieout.recon.measure.keys import KeyCounts, Unmatched
from tieout.recon.measure.totals import Totals
from tieout.recon.plan.strategy import Strategy
from tieout.recon.rows.differences import Differences, RowCounts, find_differences
from tieout.recon.sides import Pair
from tieout.sql.relation import Relation


@dataclass(frozen=True)
class Task:
    """The rows to match, after their totals were measured."""

    whole: Pair
    keys: Sequence[Pairing]
    strategy: Strategy
    totals: Sequence[Totals]
    narrowed: Pair | None = None
    """The rows of the buckets whose checksums differ, if checksums left out the others."""
    rows_set_aside: int | None = None
    """How many rows of each side are in the other buckets, if that is known."""

    @property
    def rows(self) -> Pair:
        return self.narrowed or self.whole

    @property
    def values(self) -> Sequence[Pairing]:
        return self.strategy.values

    @property
    def has_null_keys(self) -> bool:
        return any(totals.null_keys for totals in self.totals)


@dataclass(frozen=True, kw_only=True)
class Matching:
    """How the two sides' keys and rows match."""

    key_counts: Sequence[KeyCounts] = ()
    """For the source and the target, if there is a key."""
    unmatched: Unmatched | None = None
    repeated_keys: int = 0
    """The keys whose rows were compared as multisets, since they repeat on either side."""
    row_counts: RowCounts | None = None
    """None if rows were not compared, or cannot be paired since keys repeat."""
    differences: Differences | None = None
    """The rows that differ. None if the sides were shown to be the same without a join, or if too many differ."""
    local: Pair | None = None
    """What reached the workspace: at least every row that differs."""
    local_is_whole: bool = False
    too_many_differ: bool = False
    """The route stopped, since more rows differ than the strategy lets it fetch."""

    @property
    def keys_repeat(self) -> bool:
        return any(counts.repeated for counts in self.key_counts)

    def with_counts(self, row_counts: RowCounts) -> "Matching":
        return replace(self, row_counts=row_counts, unmatched=row_counts.unmatched if self.key_counts else None)

    def with_differences(self, local: Pair, task: Task, repeated: Relation | None = None) -> "Matching":
        """With the rows in the workspace compared. Only the keys that ``repeated`` lists may repeat."""
        differences = find_differences(local, task.keys, task.values, task.has_null_keys, repeated)
        return replace(self.with_counts(differences.counts), local=local, differences=differences)


def rows_changed_meanwhile() -> TieoutError:
    return TieoutError("data", "A side's rows changed while they were read. Run again, with a filter for settled rows.")
