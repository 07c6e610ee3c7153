"""A batch: the rows that arrived together, as the state of each of their columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto

from tieout.gate.state.column import ColumnState, Moments
from tieout.gate.state.inside import Inside
from tieout.gate.state.profile import Profile


class BatchKind(StrEnum):
    """The four ways to find a table's batch. The values are the names that ``status`` gives them."""

    DAY = "day"
    """The table holds its past, and each day of its time column is a batch."""
    PAST_WATERMARK = "mark"
    """The table grows, and the batch is the rows past the last reading's watermark."""
    DIFFERENCE = "difference"
    """The table grows but has no watermark, and the batch is one reading's state minus the one before."""
    WHOLE_TABLE = "table"
    """The table is rebuilt or updated in place, and is its own batch."""


class RowView(Enum):
    """Several columns of a row that are measured as one value, to find rows that repeat."""

    CONTENT = auto()
    """Every column but the ids, so that a row which is loaded again under a fresh id is the same."""
    GRAIN = auto()
    """The times, labels and serial numbers, which say what a row is about."""


Part = str | RowView
"""What a state describes: a column by its name, or a view of the whole row."""
States = Mapping[Part, ColumnState]


@dataclass(frozen=True)
class Batch:
    at: float
    """The start of its day, or else the time of the reading."""
    states: States
    ordinary: bool = False
    """Whether the gate saw it arrive and found nothing. A batch that was found in the table's past is not."""
    inside: Inside = field(default_factory=Inside)


def states_of(profile: Profile) -> States:
    """The counts and sums that a table's profile holds."""
    states: dict[Part, ColumnState] = {}
    for name, column in profile.columns.items():
        values = column.rows - column.nulls
        moments = None
        if column.mean is not None:
            fit_values = values - column.unfit
            mean_square = column.mean**2 + (column.deviation or 0) ** 2
            moments = Moments(column.unfit, column.mean * fit_values, mean_square * fit_values)
        states[name] = ColumnState(column.rows, values, moments)
    return states


def added_between(before: States, after: States) -> States:
    """What was added between two readings. A column whose counts do not add up was updated, and is left out."""
    states: dict[Part, ColumnState] = {}
    for part, new in after.items():
        old = before.get(part)
        added = new.minus(old) if old else None
        if old is None or added is None:
            continue
        if isinstance(part, RowView):
            # New rows are expected to differ from the old ones, so for whole rows the distinct counts do subtract.
            distinct = (new.distinct or 0) - (old.distinct or 0)
            if not 0 <= distinct <= added.rows:
                continue
            added = added._replace(distinct=distinct)
        states[part] = added
    return states
