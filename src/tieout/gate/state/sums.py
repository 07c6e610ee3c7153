"""The counts and sums of some rows, in a form that can be added up and compared."""

from collections.abc import Iterable, Mapping, Sequence
from math import fsum, sqrt
from typing import NamedTuple

from tieout.gate.state.profile import FEWEST_IN_A_MEAN


class ColumnSums(NamedTuple):
    values: int
    unfit: int = 0
    """The values that are NaN, infinite, or no number at all."""
    mean: float | None = None
    """It is None unless the column holds numbers, and their mean is known."""
    variance: float = 0.0

    @property
    def fit(self) -> int:
        return self.values - self.unfit

    @property
    def magnitude(self) -> float:
        """The root of the mean square. Unlike the mean, it is 0 only if every value is."""
        return sqrt((self.mean or 0.0) ** 2 + self.variance)


class Sums(NamedTuple):
    rows: int
    columns: Mapping[str, ColumnSums]

    def without_private_means(self) -> "Sums":
        """The sums as they may be stored. The mean of a few values tells too much of single rows."""
        columns = {
            name: column if column.fit >= FEWEST_IN_A_MEAN else ColumnSums(column.values, column.unfit)
            for name, column in self.columns.items()
        }
        return Sums(self.rows, columns)


NO_ROWS = Sums(0, {})


def added_up(parts: Iterable[Sums]) -> Sums:
    """The sums of all the parts' rows. A column is left out unless every part has it."""
    filled = [part for part in parts if part.rows]
    if len(filled) <= 1:
        return filled[0] if filled else NO_ROWS
    names = [name for name in filled[0].columns if all(name in part.columns for part in filled)]
    columns = {name: _added_column([part.columns[name] for part in filled]) for name in names}
    return Sums(sum(part.rows for part in filled), columns)


def _added_column(parts: Sequence[ColumnSums]) -> ColumnSums:
    counts = ColumnSums(sum(part.values for part in parts), sum(part.unfit for part in parts))
    known = [(part.fit, part.mean, part.variance) for part in parts if part.mean is not None]
    if not counts.fit or sum(fit for fit, _, _ in known) < counts.fit:
        return counts
    mean = fsum(fit * own_mean for fit, own_mean, _ in known) / counts.fit
    # Distances from the mean are squared, and not the values, or a large mean would drown a small variance.
    squares = fsum(fit * (variance + (own_mean - mean) ** 2) for fit, own_mean, variance in known)
    return counts._replace(mean=mean, variance=squares / counts.fit)
