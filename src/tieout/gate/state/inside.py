"""What is measured inside a batch, beyond each column on its own."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from tieout.gate.state.segments import Segments
from tieout.gate.state.ties import Tie, TieState


class Grouping(StrEnum):
    """A way to sort a column's values into a few groups."""

    VALUE = "value"
    """Each value is a group, under its tag."""
    SHAPE = "shape"
    """Each pattern of letters, digits and signs is a group."""
    HOUR = "hour"
    """Each hour of the day is a group."""


Histogram = Mapping[str, int]
"""The rows in each group. No group is left out."""


class Range(NamedTuple):
    """The ends of a column's numbers, of its texts' lengths, or of its times in days.

    They are rounded outward, so that they do not give a row's value away.
    """

    low: float
    high: float
    is_of_times: bool = False


@dataclass(frozen=True, kw_only=True)
class Inside:
    """Everything here is counted over the whole batch, except where it says otherwise."""

    rows: int = 0
    histograms: Mapping[tuple[str, Grouping], Histogram] = field(default_factory=dict)
    labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """The value behind each tag, for the columns that the config lists under ``segments``."""
    ranges: Mapping[str, Range] = field(default_factory=dict)
    traits: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """How many of a column's values have each rare trait. It is filled only if the columns' states are of a sample."""
    segments: Mapping[str, Segments] = field(default_factory=dict)
    """In a large batch they are measured in a sample."""
    ties: Mapping[Tie, TieState] = field(default_factory=dict)
    """In a large batch, dependencies and correlations are measured in a sample."""
    day: int | None = None
    """The day of the table's time column, if all the rows are of one."""

    def grouped_by(self, grouping: Grouping) -> list[str]:
        """The columns that have a histogram of this kind."""
        return [column for column, kind in self.histograms if kind == grouping]
