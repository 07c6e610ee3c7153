"""A table's profile: what one scan of all its rows measured."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import isclose
from typing import Literal

NEAR_UNIQUE = 0.9
"""From this ratio on, distinct values grow with the rows. So their ratio is judged, and not their count."""
FEWEST_IN_A_MEAN = 5
"""The mean of fewer values tells too much of single rows, so it is judged but never shown."""
# Floats that are added in another order differ in their last digits.
_ROUNDING = 1e-11

Counting = Literal["exact", "estimate", "sample"]


@dataclass(frozen=True, kw_only=True)
class ColumnProfile:
    """Each measure carries its own denominator, so that ``accept`` can replace one and keep the others."""

    type: str
    rows: int
    nulls: int
    mean: float | None = None
    deviation: float | None = None
    unfit: int = 0
    """The values that are NaN, infinite, or no number at all."""
    distinct: int | None = None
    among: int = 0
    """The number of values that ``distinct`` was counted in: all of them, or a sample."""
    counted: Counting = "exact"

    @property
    def null_rate(self) -> float:
        return self.nulls / self.rows if self.rows else 0.0

    @property
    def distinct_ratio(self) -> float | None:
        if self.distinct is None or not self.among:
            return None
        return min(1.0, self.distinct / self.among)

    @property
    def unique(self) -> bool:
        return self.among > 0 and self.repeats == 0

    @property
    def repeats(self) -> int | None:
        """How many values repeat an earlier one. It is None unless all of them were counted."""
        if self.counted != "exact" or self.distinct is None:
            return None
        return self.among - self.distinct

    @property
    def mean_is_private(self) -> bool:
        return self.rows - self.nulls - self.unfit < FEWEST_IN_A_MEAN

    def same_as(self, other: "ColumnProfile") -> bool:
        if (self.type, self.rows, self.nulls, self.unfit) != (other.type, other.rows, other.nulls, other.unfit):
            return False
        # A count that was kept from a reading of fewer rows says nothing of these.
        if self.counted == other.counted == "exact" and self.among == other.among and self.distinct != other.distinct:
            return False
        return isclose(self.mean or 0, other.mean or 0, rel_tol=_ROUNDING, abs_tol=_ROUNDING * (self.deviation or 0))


@dataclass(frozen=True, kw_only=True)
class Profile:
    rows: int
    columns: Mapping[str, ColumnProfile]
    keys: Mapping[str, ColumnProfile] = field(default_factory=dict)
    """The distinct counts of composite keys, each under its ``key_name``."""
    checksum: str | None = None
    """A salted checksum of all the rows of a small table. It shows a change that moves no other measure."""

    def of(self, name: str) -> ColumnProfile | None:
        """A column's measures, or a composite key's."""
        return self.columns.get(name) or self.keys.get(name)

    def has_counted(self, name: str) -> bool:
        """Whether a key had values, and its repeats were counted."""
        key = self.of(name)
        return key is not None and key.repeats is not None and key.among > 0

    def is_unique(self, name: str) -> bool:
        key = self.of(name)
        return key is not None and key.unique

    def same_as(self, other: "Profile") -> bool:
        return (
            (self.rows, self.checksum) == (other.rows, other.checksum)
            and (self.columns.keys(), self.keys.keys()) == (other.columns.keys(), other.keys.keys())
            and all(column.same_as(other.columns[name]) for name, column in self.columns.items())
            and all(key.same_as(other.keys[name]) for name, key in self.keys.items())
        )


def key_name(key: tuple[str, ...]) -> str:
    """What a profile and a finding call a key."""
    return ", ".join(key)


def is_same_key(name: str, other_name: str) -> bool:
    """Whether two key names list the same columns, in whatever order."""
    return sorted(name.split(", ")) == sorted(other_name.split(", "))
