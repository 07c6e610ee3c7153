"""A segment is the rows of a batch that have one value in one column. Its value is known by a keyed hash: its tag."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

REST = ""
"""This tag stands for all the rows that are in no listed segment."""
NO_VALUE = str(2**31)
"""This tag stands for the rows in which the dividing column is NULL. No value has so high a tag."""
BATCHES_WITH_SEGMENTS = 28
"""Segments are judged against four weeks, so those of earlier batches are neither measured nor kept."""


class Tally(StrEnum):
    """What is measured of a column within each segment."""

    NULLS = "nulls"
    BLANKS = "blanks"
    ZEROS = "zeros"
    NEGATIVES = "negatives"
    SIZED = "sized"
    """The values that have a logarithm."""
    MEAN_LOG = "mean_log"
    LOG_DEVIATION = "log_deviation"


TRAIT_OF_TALLY = {Tally.NULLS: "null", Tally.BLANKS: "blank", Tally.ZEROS: "zero", Tally.NEGATIVES: "negative"}


@dataclass(frozen=True)
class Segments:
    """A batch, or a sample of it, divided by one column. Every sequence is in the order of ``tags``."""

    tags: Sequence[str]
    rows: Sequence[int]
    tallies: Mapping[str, Mapping[Tally, Sequence[float]]]
    """They are listed by the column that was measured. A tally that is 0 in every segment is left out."""

    @cached_property
    def places(self) -> dict[str, int]:
        return {tag: place for place, tag in enumerate(self.tags)}

    def of(self, column: str, tally: Tally) -> Sequence[float]:
        return self.tallies[column].get(tally) or [0] * len(self.tags)


class Absence(NamedTuple):
    """A steady segment that has stopped arriving."""

    column: str
    tag: str
    since: float
    """The time of the first batch that lacked it."""
    share: float
    """Its usual share of the rows."""
    label: str | None = None
    """Its value, if the config allows that to be stored."""
