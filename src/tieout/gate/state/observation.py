"""What one reading of a table found, before any of it is judged."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from tieout.gate.state.baseline import Completeness, Watermark
from tieout.gate.state.batch import Batch, BatchKind
from tieout.gate.state.outline import Outline
from tieout.gate.state.past import PastReading
from tieout.gate.state.profile import Profile
from tieout.gate.state.references import Orphans
from tieout.gate.state.rows import AllRows, LeastKey, ShownRows

DAYS_OF_SLACK = 366
"""A time is absurd if it lies this far before all the others, or this far in the future."""


@dataclass(frozen=True)
class Position:
    """Where the watermark stands now, and what that says about the rows."""

    watermark: Watermark
    continues: bool
    """Whether the baseline's watermark is of the same column, and so can be compared."""
    moved: bool = False
    new_rows: int | None = None
    """The rows past the baseline's watermark."""
    lost: int = 0
    """How many of the earlier rows are gone."""
    least_key: LeastKey | None = None


@dataclass(frozen=True, kw_only=True)
class Days:
    """The row counts of a table that holds its past, and which of its days and hours are complete."""

    column: str
    is_first_count: bool
    """Whether the table is read by day for the first time, so that its days were found in its past."""
    rows: Mapping[int, int]
    """The rows of each day that was just counted."""
    hours: Mapping[int, int]
    """The rows of each hour, whether it was just counted or is in the baseline."""
    newest_day: int
    lag: float
    """How long after its start the newest day was read."""
    newest_share: float | None
    """The share of its final rows that a day has usually had after this lag."""
    completeness: Sequence[Completeness]
    last_day: int
    """The newest day that is complete."""
    last_hour: int
    """The newest hour that is complete."""
    new_days: Sequence[int]
    """The days that have rows, and were completed since the last reading."""
    new_hours: Sequence[int]
    """The same for hours, in a table that is read several times a day."""
    rows_in_new_hours: int

    def rows_on(self, day: int) -> int:
        return self.rows.get(day, 0)


class Purpose(Enum):
    """Why a batch is measured."""

    JUDGE = auto()
    """It gets every check, and is learned."""
    LEARN = auto()
    """It is learned without being judged."""
    BACKFILL = auto()
    """It is a day that was found in the table's past. It is learned, but nobody saw it arrive."""
    RELOAD = auto()
    """It is a day that was judged before and has grown since. It is checked for repeats only."""
    EARLY_LOOK = auto()
    """It is the hours just loaded. They are learned later, with their day."""
    BUILD = auto()
    """It is another database's build of a rebuilt table. Only its NULLs and means are checked."""


@dataclass(frozen=True, kw_only=True)
class PlannedBatch:
    kind: BatchKind
    purpose: Purpose
    at: float
    rows: int
    period: int = 0
    """The number of its day, if one scan measures several days."""
    shown: ShownRows = field(default_factory=AllRows)

    @property
    def is_arrival(self) -> bool:
        """Whether it is a full batch of rows that no earlier batch held."""
        return self.kind != BatchKind.WHOLE_TABLE and self.purpose not in (Purpose.RELOAD, Purpose.EARLY_LOOK)


@dataclass(frozen=True)
class MeasuredBatch:
    plan: PlannedBatch
    batch: Batch


@dataclass(frozen=True, kw_only=True)
class Observation:
    outline: Outline
    profile: Profile
    position: Position
    has_changed: bool
    """Whether the table is new, or differs from its baseline in any way."""
    days: Days | None = None
    """It is None unless the table holds its past, and its days were counted in this reading."""
    rows_added: int | None = None
    """The change in the row count, if the table is known to grow and has no days to divide its rows into."""
    batches: Sequence[MeasuredBatch] = ()
    references: Sequence[Orphans] = ()
    past: PastReading | None = None
    least_keys: Sequence[LeastKey] = ()
    """Those that the count of hours found, oldest first."""
    far_future_rows: int = 0
    """They are counted only if the table had no rows in the future, and now has some."""

    @property
    def watermark(self) -> Watermark:
        """The watermark that the next reading starts from."""
        watermark = self.position.watermark
        return replace(watermark, by_day=True) if self.days else watermark
