"""Ways to say which of a table's rows are meant. ``collect`` turns them into SQL."""

from dataclasses import dataclass

from tieout.gate.state.baseline import Watermark


@dataclass(frozen=True)
class AllRows:
    """Every row that passes the config's filter."""


@dataclass(frozen=True)
class LeastKey:
    """No row from the time ``since`` on has a primary key below ``value``.

    With this bound an index finds the recent rows, though the time column has none.
    """

    since: float
    column: str
    value: int


@dataclass(frozen=True)
class TimeRange:
    """The rows from ``start`` up to, but not including, ``end``."""

    column: str
    start: float
    end: float
    least_key: LeastKey | None = None


@dataclass(frozen=True)
class PastWatermark:
    watermark: Watermark


@dataclass(frozen=True)
class OneDay:
    column: str
    day: int


@dataclass(frozen=True)
class SomeDays:
    """The rows from the day ``first`` up to, but not including, the day ``end``."""

    column: str
    first: int
    end: int


@dataclass(frozen=True)
class NewestRows:
    column: str
    count: int


@dataclass(frozen=True)
class OldestRows:
    column: str
    count: int


ScannedRows = AllRows | TimeRange | PastWatermark
"""The rows that a scan reads. Their bounds are sent as parameters."""
ShownRows = AllRows | OneDay | SomeDays | NewestRows | OldestRows
"""The rows that a finding's query shows. That query is printed, so none of these holds a watermark."""
