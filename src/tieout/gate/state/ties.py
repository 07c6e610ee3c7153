"""A tie is something that holds between the columns of a row, though nobody declared it."""

from enum import StrEnum
from typing import NamedTuple


class TieKind(StrEnum):
    """The letters stand for a tie's columns, in their order."""

    DETERMINES = "determines"
    """Each value of A has one value of B. A time stands for its hour."""
    EQUAL = "equal"
    ORDER = "order"
    """A is at most B."""
    SUM = "sum"
    """The last column is the sum of the others."""
    BALANCE = "balance"
    """A + B = C + D."""
    PRODUCT = "product"
    """A * B = C."""
    DURATION = "duration"
    """From the time A to the time B, C units pass."""
    SAME_DAY = "same_day"
    HOUR_OF = "hour_of"
    """B is the hour of the time A."""
    NULL_WITH = "null_with"
    """Where A is NULL, so is B."""
    FILLED_WITH = "filled_with"
    """Where A is NULL, B is not."""
    CORRELATION = "correlation"


class Tie(NamedTuple):
    kind: TieKind
    columns: tuple[str, ...]
    unit: int = 0
    """The seconds in a duration's unit."""


class TieState(NamedTuple):
    tested: int
    """The rows that could have broken the tie."""
    broken: int = 0
    correlation: float = 0.0

    @property
    def broken_share(self) -> float:
        return self.broken / self.tested if self.tested else 0.0
