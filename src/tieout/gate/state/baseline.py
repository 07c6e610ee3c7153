"""What the gate has learned about one table. Only ``learn`` makes a new one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from tieout.gate.state.batch import Batch
from tieout.gate.state.deliveries import Deliveries
from tieout.gate.state.past import Past
from tieout.gate.state.profile import Profile
from tieout.gate.state.references import Orphans
from tieout.gate.state.segments import Absence

LONG_HISTORY = 7
"""From this many readings or batches on, limits come from the table's own variation. It is one of each weekday."""
RECENT_READINGS = 30
"""A table's present habits are taken from this many readings, which is a month of daily runs."""
KEPT_DAYS = 190
"""Daily row counts are kept for half a year, in which a monthly load shows its rhythm."""
ROW_COUNT_FINDINGS = ("volume_drop", "volume_spike", "table_empty")

# A table grows if it was added to this many times, in most of its changes, and in a fair part of all its readings.
# A rebuilt table's count rises in only about half of its changes.
_FEWEST_ADDITIONS = 3
_ADDITIONS_AMONG_CHANGES = 0.8
_ADDITIONS_AMONG_READINGS = 0.3


def kept_its_rows(rows_lost: int, rows_before: int) -> bool:
    """Whether a table was added to, and not replaced. Retention may take up to a tenth of its rows."""
    return rows_lost <= rows_before / 10


class HistoryEntry(NamedTuple):
    """A learned reading that differed from the one before."""

    at: float
    rows: int
    lost: int = 0
    """How many of the earlier rows were gone."""
    moved: bool = False
    """Whether the watermark had advanced."""
    age: float | None = None
    """How old the newest row was."""
    unwatched: float = 0
    """The time since the check before, within which the change happened."""
    unusual: bool = False
    """Whether its volume drew a finding."""


@dataclass(frozen=True, kw_only=True)
class Watermark:
    """The column that tells new rows from old ones, and how far it had got."""

    time_column: str | None = None
    rising_key: str | None = None
    value: float | int | None = None
    """The newest time, or else the highest key. It comes from a row, so it is never printed."""
    future_rows: int = 0
    """The rows that are dated in the future. They lie past the watermark, but are not new."""
    by_day: bool = False
    """Whether the table holds its past, so that each day of the time column is a batch."""
    rejected: tuple[str, ...] = ()
    """The columns that turned out not to advance with new rows."""

    @property
    def column(self) -> str | None:
        return self.time_column or self.rising_key


class NewestDay(NamedTuple):
    """The newest day of a table, as a reading found it."""

    day: int
    rows: int
    lag: float
    """How long after the day's start it was read."""


class Completeness(NamedTuple):
    """A point on the completeness curve: this long after its start, a day had this share of its final rows."""

    lag: float
    share: float


@dataclass(frozen=True, kw_only=True)
class Calendar:
    """The row counts of a table that holds its past. Days and hours are numbered from 1970."""

    days: Mapping[int, int] = field(default_factory=dict)
    hours: Mapping[int, int] = field(default_factory=dict)
    last_day: int | None = None
    """The newest day that was judged."""
    last_hour: int | None = None
    """The newest hour that was judged."""
    newest: NewestDay | None = None
    completeness: Sequence[Completeness] = ()


@dataclass(frozen=True, kw_only=True)
class EarlierBatches:
    """The batches that the next one is judged against, oldest first."""

    arrivals: Sequence[Batch] = ()
    """The days, or the rows that each reading found added."""
    wholes: Sequence[Batch] = ()
    """The whole table at each reading, for as long as it may be one that is rebuilt."""


@dataclass(frozen=True, kw_only=True)
class MeasuredUnder:
    """The parts of a table's config that decide what is measured."""

    filter_hash: str | None = None
    """The hash is keyed, since a filter may hold a row's value."""
    excluded: tuple[str, ...] = ()
    key: tuple[str, ...] = ()
    watermark_column: str | None = None


class Restart(NamedTuple):
    """From this time on, a check ignores what came before. None stands for every column, or every type of finding."""

    column: str | None
    type: str | None
    at: float


@dataclass(frozen=True, kw_only=True)
class Baseline:
    profile: Profile
    salt: int
    """It goes into the hashes of whole rows."""
    secret: str
    """It is the key of the hashes that stand for values."""
    measured_under: MeasuredUnder | None = None
    """It is None in a baseline of format 1, which did not record it."""
    history: Sequence[HistoryEntry] = ()
    watermark: Watermark = field(default_factory=Watermark)
    calendar: Calendar = field(default_factory=Calendar)
    restarts: Sequence[Restart] = ()
    absences: Sequence[Absence] = ()
    references: Sequence[Orphans] = ()
    past: Past | None = None
    deliveries: Deliveries | None = None
    """It is None unless the readings are of files."""
    load_batches: Callable[[], EarlierBatches] = EarlierBatches
    """Earlier batches are most of a baseline's size, and an unchanged table does not need them decoded."""

    @property
    def batches(self) -> EarlierBatches:
        return self.load_batches()

    @property
    def peak(self) -> int:
        """The row count before the present run of drops."""
        peak = self.profile.rows
        for entry in reversed(self.volume_history[:-1]):
            if entry.rows <= peak:
                break
            peak = entry.rows
        return peak

    @property
    def grows(self) -> bool:
        """Whether the readings show a table that is added to, as opposed to rebuilt."""
        recent = self.history[-RECENT_READINGS:]
        changes = [(old, new) for old, new in pairwise(recent) if new.rows != old.rows]
        additions = sum(new.rows > old.rows and kept_its_rows(new.lost, old.rows) for old, new in changes)
        return (
            additions >= _FEWEST_ADDITIONS
            and additions >= _ADDITIONS_AMONG_CHANGES * len(changes)
            and additions >= _ADDITIONS_AMONG_READINGS * len(recent)
        )

    @property
    def volume_history(self) -> list[HistoryEntry]:
        """The readings since a row count was last accepted."""
        since = self.since(None, "volume_drop")
        return [entry for entry in self.history if entry.at >= since]

    def since(self, column: str | None, type: str) -> float:
        """When the history that counts for a check begins."""
        types = ROW_COUNT_FINDINGS if type.startswith("volume") else (type,)
        times = [one.at for one in self.restarts if one.column in (None, column) and one.type in (None, *types)]
        return max(times, default=float("-inf"))
