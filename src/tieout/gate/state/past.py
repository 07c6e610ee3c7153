"""A table's past: the sums of its rows up to the watermark, period by period, and how they have moved so far.

A row's *place* is the number of its day, or else its rising key.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from tieout.gate.state.clock import DAY
from tieout.gate.state.sums import Sums, added_up
from tieout.model.schema import Partition

DAYS_IN_A_BLOCK = 32
BEFORE_ALL = -(2**64)
"""The start of the cell that holds the oldest rows. It lies before every day and every key."""


@dataclass(frozen=True, kw_only=True)
class Grid:
    """How rows are divided into cells: one for all before ``start``, then blocks of days, then single steps."""

    column: str
    is_time: bool
    start: int
    steps_start: int
    """A grid of keys has no blocks, so there it equals ``start``."""
    step: int = 1

    def place_of(self, mark: float) -> int:
        return int(mark // DAY) if self.is_time else int(mark)

    def cell_start(self, place: int) -> int:
        if place < self.start:
            return BEFORE_ALL
        return place - (place - self.start) % self._width_at(place)

    def cell_end(self, place: int) -> int:
        return self.start if place < self.start else self.cell_start(place) + self._width_at(place)

    def _width_at(self, place: int) -> int:
        return self.step if place >= self.steps_start else DAYS_IN_A_BLOCK


Cells = Mapping[int, Sums]
"""The sums of each cell that has rows, by the cell's start."""


class Motion(StrEnum):
    """A way in which old rows can change. The values are stored."""

    LOST = "lost"
    GAINED = "gained"
    EMPTIED = "emptied"
    """Values became NULL, or unfit."""
    FILLED = "filled"
    """Values took the place of NULLs, or of nothing but zeros."""
    SHIFTED = "shifted"


class Aspect(NamedTuple):
    """What moved, and how. The column is None if it was the rows themselves."""

    motion: Motion
    column: str | None = None


class Dispute(NamedTuple):
    """A change that was reported, and is neither mended nor accepted."""

    trusted: Sums
    """What the period would hold without the change."""
    extents: Mapping[Aspect, float]
    """How many rows' worth each aspect had moved."""


@dataclass(frozen=True, kw_only=True)
class Period:
    """One cell, or several in a row that would be too small alone."""

    start: int
    end: int
    sums: Sums
    read_at: float
    version: str | None = None
    """A keyed hash of the engine's metadata on the partitions that held it when it was read."""
    dispute: Dispute | None = None
    doubted: frozenset[str | None] = frozenset()
    """The columns that drew a finding when its rows arrived, and so may yet be mended. None stands for the rows."""


class Sighting(NamedTuple):
    """A reading found that an aspect had moved by this share, in a period this far behind the watermark."""

    aspect: Aspect
    at: float
    age: int
    share: float
    was_reported: bool


@dataclass(frozen=True, kw_only=True)
class Habit:
    watched_since: float
    comparisons: int = 0
    """How many readings found the table changed, and compared its past."""
    upheavals: int = 0
    """How many of those found most of the past changed or gone, as when a table is rebuilt."""
    sightings: Sequence[Sighting] = ()


@dataclass(frozen=True, kw_only=True)
class Past:
    grid: Grid
    habit: Habit
    distincts_counted_at: float
    """When the distinct values of the whole table were last counted."""
    has_disputes: bool
    load_periods: Callable[[], Sequence[Period]]
    """An unchanged small table does not need its periods decoded."""

    @property
    def periods(self) -> Sequence[Period]:
        """They are in order, the oldest first."""
        return self.load_periods()


@dataclass(frozen=True, kw_only=True)
class PastReading:
    """What one reading found of a table's past."""

    held: Past | None
    """The past that it can be compared with."""
    grid: Grid
    """The grid from now on. Each cell that was read lies within one of its cells."""
    earlier: Cells = field(default_factory=dict)
    """The rows up to the baseline's watermark."""
    arrived: Cells = field(default_factory=dict)
    """The rows past it. A reading that is not learned may leave them out."""
    skipped: frozenset[int] = frozenset()
    """The starts of the periods that were not read."""
    partitions: Sequence[Partition] | None = None
    has_counted_distincts: bool = True

    def in_periods(self) -> tuple[dict[int, Sums], dict[int, Sums]]:
        """The earlier rows of each held period that was read, and the cells that lie in no period."""
        periods = self.held.periods if self.held else ()
        starts = [period.start for period in periods]
        inside, outside = defaultdict[int, list[Sums]](list), {}
        for start, sums in self.earlier.items():
            at = bisect_right(starts, start) - 1
            if at >= 0 and start < periods[at].end:
                inside[starts[at]].append(sums)
            else:
                outside[start] = sums
        return {start: added_up(inside[start]) for start in starts if start not in self.skipped}, outside
