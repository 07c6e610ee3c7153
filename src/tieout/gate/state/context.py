"""What a reading is judged in the light of: the run that it is part of, and what was learned before."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tieout.gate.state.baseline import Baseline
from tieout.gate.state.profile import Profile
from tieout.gate.state.references import Link

RowCounts = Sequence[tuple[float, float]]
"""Times, each with a row count."""


@dataclass(frozen=True, kw_only=True)
class RunContext:
    now: float
    learns: bool = True
    against: bool = False
    """Whether the baseline is that of another database, as with ``verify --against``."""
    on_sample: bool = False
    """Whether the table was built on part of the data, as with ``verify --ignore volume``."""
    just_built: bool = False
    is_one_batch: bool = False
    """Whether the rows replace those of the last reading, so that they have neither days nor a past."""
    last_checked: float | None = None
    refused: RowCounts = ()
    """The readings that a CRITICAL finding kept out of the baseline."""
    show: int = 0
    """How many of a finding's rows the user asked to see."""
    rescan: float | None = None
    """The seconds within which the whole past must be read again. None means at every run."""
    links: Sequence[Link] | None = None
    """The table's links whose parents can be read. If it is None, they are looked up when they are counted."""

    @property
    def is_build(self) -> bool:
        """Whether the table is a stand-in for the baseline's own, and so holds none of its batches."""
        return self.against or self.on_sample


@dataclass(frozen=True, kw_only=True)
class ConfigChanges:
    """How a table's config differs from the one that its baseline was measured under."""

    filter: bool = False
    excluded: tuple[str, ...] = ()
    """The columns that the baseline has, and that are now left out."""
    included: tuple[str, ...] = ()
    """The columns that were left out, and no longer are."""
    key: bool = False
    watermark_column: bool = False


@dataclass(frozen=True, kw_only=True)
class Reference:
    """The stored baseline, made fit to be compared with the present reading."""

    baseline: Baseline
    """It is blank if the table is new, or has a new filter."""
    last_profile: Profile | None = None
    """The profile that was last learned. Under a new filter, its columns and types can still be compared."""
    changes: ConfigChanges = field(default_factory=ConfigChanges)
    was_adapted: bool = False
    """Whether it differs from the stored baseline, which is then worth replacing even if no row has changed."""

    @property
    def has_same_rows(self) -> bool:
        """Whether there is a baseline, and it was measured on the rows that are read now."""
        return self.last_profile is not None and not self.changes.filter
