"""How far the rows of a period moved between two readings."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from math import isclose, sqrt
from typing import NamedTuple

from tieout.gate.findings import GateFinding
from tieout.gate.state.past import Aspect, Motion, Period
from tieout.gate.state.sums import ColumnSums, Sums

# Floats that are added in another order differ by far less than this share.
_ROUNDING = 1e-7
# Rows that come or go move every column. If they are more than this share, the columns are not compared.
_FEW_ROWS = 0.2
# They may move a column by the square root of their share, and by this much more.
_BEYOND_A_FEW_ROWS = 0.15
_NEARLY_ALL = 0.85
# A column keeps its shape if the ratio of its mean to its magnitude changes by less than this share.
_SAME_SHAPE = 0.2
# In a column of zeros and equal values, the square of that ratio is the share of the values that are not zero.
_MOSTLY_ZEROS = 0.15
_SAME_BUT_FOR_ROUNDING = 0.01
_ABOUT_ONE = 0.95
_A_FEW_VALUES = 5


class Move(NamedTuple):
    aspect: Aspect
    period: Period
    before: Sums
    after: Sums
    extent: float
    """How many rows' worth moved."""
    among: int
    """How many could have."""

    @property
    def share(self) -> float:
        return self.extent / self.among

    @property
    def share_of_mean(self) -> float:
        """How far the column's mean moved, as a share of itself. One huge value moves it less than the magnitude."""
        old, new = (sums.columns[self.aspect.column or ""].mean or 0.0 for sums in (self.before, self.after))
        return abs(new - old) / max(abs(old), abs(new)) if old != new else 0.0

    @property
    def is_wipe(self) -> bool:
        """Whether a column is left with nothing but NULLs or zeros."""
        column = self.after.columns.get(self.aspect.column or "")
        return column is not None and (not column.fit or (column.mean is not None and not column.magnitude))


@dataclass(frozen=True, kw_only=True)
class Rewrite:
    """The moves that seem to have one cause, and the finding that tells of them."""

    finding: GateFinding
    moves: Sequence[Move]
    is_widespread: bool
    """Whether it reaches most of the past, so that naming a period says little."""

    @property
    def is_told_as_history(self) -> bool:
        """A finding on the whole table may tell of it in its place."""
        return self.finding.type == "history_changed"


@dataclass(frozen=True, kw_only=True)
class PastJudgement:
    rewrites: Sequence[Rewrite] = ()
    tolerated: Sequence[tuple[Move, int]] = ()
    """The moves that drew no finding, each with the age of its period."""
    reported: Sequence[tuple[Move, int]] = ()
    """The same for those that drew one for the first time."""
    is_upheaval: bool = False


def moves_between(period: Period, after: Sums, columns: Collection[str]) -> Iterator[Move]:
    """Every move of a period, except those which follow from another."""
    before = period.sums
    rows_moved = abs(after.rows - before.rows)
    if rows_moved:
        yield from _measured(period, after, None, (Motion.LOST, Motion.GAINED))
    if rows_moved > _FEW_ROWS * before.rows:
        return
    for name in columns:
        old, new = before.columns.get(name), after.columns.get(name)
        if old is None or new is None or old == new:
            continue
        for move in _measured(period, after, name, (Motion.EMPTIED, Motion.FILLED, Motion.SHIFTED)):
            # Values that are filled or emptied move a mean as rows that come or go do.
            came_or_went = rows_moved + (abs(new.fit - old.fit) if move.aspect.motion == Motion.SHIFTED else 0)
            if not (came_or_went and _may_follow_from(came_or_went, move, old, new)):
                yield move


def _may_follow_from(came_or_went: int, move: Move, old: ColumnSums, new: ColumnSums) -> bool:
    is_a_shift = move.aspect.motion == Motion.SHIFTED
    share = min(move.share, move.share_of_mean) if is_a_shift else move.share
    pull = min(_NEARLY_ALL, sqrt(came_or_went / move.among) + _BEYOND_A_FEW_ROWS)
    if share < pull or move.extent <= came_or_went:
        return True
    if not is_a_shift or not new.magnitude:
        return False
    # One huge value moves a column's magnitude far more than its mean. A change of unit moves both alike.
    was, now = (abs(column.mean or 0) / column.magnitude for column in (old, new))
    return not isclose(was, now, rel_tol=_SAME_SHAPE)


def _measured(period: Period, after: Sums, column: str | None, motions: Sequence[Motion]) -> Iterator[Move]:
    for motion in motions:
        if move := measure(Aspect(motion, column), period, period.sums, after):
            yield move


def measure(aspect: Aspect, period: Period, before: Sums, after: Sums) -> Move | None:
    """The move of one aspect, whatever else has moved."""
    extent: float
    if aspect.column is None:
        lost = before.rows - after.rows
        extent, among = lost if aspect.motion == Motion.LOST else -lost, max(before.rows, after.rows)
    else:
        old, new = before.columns.get(aspect.column), after.columns.get(aspect.column)
        if old is None or new is None:
            return None
        extent, among = _extent_in_column(aspect.motion, old, new), max(old.fit, new.fit)
    return Move(aspect, period, before, after, extent, among) if extent > 0 else None


def _extent_in_column(motion: Motion, old: ColumnSums, new: ColumnSums) -> float:
    if motion == Motion.EMPTIED:
        return old.fit - new.fit
    held_only_zeros = old.mean is not None and not old.magnitude
    if old.fit == new.fit and (filled := _zeros_filled(old, new)):
        return filled if motion == Motion.FILLED else 0
    if motion == Motion.FILLED:
        return new.fit if held_only_zeros and new.magnitude else new.fit - old.fit
    if old.mean is None or new.mean is None or held_only_zeros:
        return 0
    distance = max(abs(new.mean - old.mean), abs(new.magnitude - old.magnitude))
    share = min(1.0, distance / max(old.magnitude, new.magnitude))
    return share * max(old.fit, new.fit) if share > _ROUNDING else 0


def _zeros_filled(old: ColumnSums, new: ColumnSums) -> float:
    """How many zeros took a value, if that is all that happened to a column which is mostly zeros.

    One such value moves the column's mean far, and must not count as a change to all its rows.
    """
    if not (old.mean and new.mean and abs(old.mean) < abs(new.mean) and old.magnitude < new.magnitude):
        return 0
    was, now = ((column.mean or 0) ** 2 / column.magnitude**2 for column in (old, new))
    if max(was, now) > _MOSTLY_ZEROS or isclose(was, now, rel_tol=_SAME_BUT_FOR_ROUNDING):
        return 0
    # If k zeros each become x, the sum grows by k times x, and the sum of the squares by k times its square.
    filled = new.fit * (new.mean - old.mean) ** 2 / (new.magnitude**2 - old.magnitude**2)
    return filled if _ABOUT_ONE <= filled <= _A_FEW_VALUES else 0
