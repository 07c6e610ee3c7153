"""The metrics of a batch that have a name: what the checks judge, and what the dashboard draws."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tieout.gate.state.batch import Batch, RowView
from tieout.gate.state.column import ColumnState
from tieout.gate.state.profile import FEWEST_IN_A_MEAN, NEAR_UNIQUE, Profile
from tieout.model.records import Point

Share = Callable[[ColumnState], tuple[float, float] | None]
"""It gives how many values have some trait, and among how many. It gives None if that was not measured."""
Average = Callable[[ColumnState], tuple[float, float, float] | None]
"""It gives a count, a sum and a sum of squares. It gives None if those were not measured."""

SHARES: dict[str, Share] = {
    "null_rate": lambda state: (state.rows - state.values, state.rows),
    "non_finite_rate": lambda state: (state.moments.unfit, state.values) if state.moments else None,
    "blank_rate": lambda state: (state.text.blank, state.values) if state.text else None,
    "filler_rate": lambda state: (state.text.filler, state.values) if state.text else None,
    "zero_rate": lambda state: (state.numbers.zero, state.values) if state.numbers else None,
    "negative_rate": lambda state: (state.numbers.negative, state.values) if state.numbers else None,
    "padded_rate": lambda state: (state.text.padded, state.values) if state.text else None,
    "lower_case_rate": lambda state: (state.text.lower, state.values - state.text.blank) if state.text else None,
    "upper_case_rate": lambda state: (state.text.upper, state.values - state.text.blank) if state.text else None,
    "whole_rate": lambda state: (state.numbers.whole, state.numbers.sized) if state.numbers else None,
    "tenths_rate": lambda state: (state.numbers.tenths, state.numbers.sized) if state.numbers else None,
}


class Trait(NamedTuple):
    """What a value can be, such as NULL or negative."""

    type: str
    """The type of a finding on it."""
    words: str
    """They complete "3 values ..."."""


TRAITS = {
    "null": Trait("null_rate_change", "are NULL"),
    "blank": Trait("blank_rate_change", "are blank"),
    "filler": Trait("placeholder_value", "are words such as N/A or unknown"),
    "negative": Trait("negative_values", "are negative"),
    "zero": Trait("zero_rate_change", "are 0"),
    "fraction": Trait("distribution_shift", "are not whole numbers"),
    "padded": Trait("text_shape_change", "are padded"),
    "garbled": Trait("text_shape_change", "look as if they were read in the wrong encoding"),
    "escaped": Trait("text_shape_change", "hold escape codes or markup"),
    "lost_letters": Trait("text_shape_change", "have question marks in place of letters"),
    "wrapped": Trait("text_shape_change", "are wrapped in quotes or braces"),
    "non_ascii": Trait("text_shape_change", "have characters outside ASCII"),
    "link": Trait("text_shape_change", "are links"),
    "spaced": Trait("text_shape_change", "have several words"),
    "letterless": Trait("text_shape_change", "have no letter"),
}


def duplicate_rate(state: ColumnState) -> tuple[float, float] | None:
    """It is counted among distinct values, so that one large group of equal rows weighs no more than a pair."""
    if state.distinct is None or state.repeated is None:
        return None
    # A sample holds both of two equal rows only as often as it holds any one.
    trials = state.distinct * state.sampled
    return min(state.repeated, trials), trials


def mean(state: ColumnState) -> tuple[float, float, float] | None:
    return (state.fit_values, state.moments.total, state.moments.squares) if state.moments else None


def mean_logarithm(state: ColumnState) -> tuple[float, float, float] | None:
    return (state.numbers.sized, state.numbers.logs, state.numbers.log_squares) if state.numbers else None


def mean_length(state: ColumnState) -> tuple[float, float, float] | None:
    return (state.values, state.text.length, state.text.length_squares) if state.text else None


def chart_points(batch: Batch, judged: Sequence[Point]) -> list[Point]:
    """Every metric of a batch. One that was not judged, for want of a past, has no band."""
    by_metric = {(point.column, point.metric): point for point in (*_measured(batch), *judged)}
    return list(by_metric.values())


def profile_points(profile: Profile) -> Iterator[Point]:
    """The metrics of a table that was compared with nothing. They are where its charts start."""
    for name, column in profile.columns.items():
        if column.rows:
            yield Point(name, "null_rate", column.null_rate)
        if column.mean is not None and not column.mean_is_private:
            yield Point(name, "mean", column.mean)
        if column.distinct_ratio and column.distinct_ratio >= NEAR_UNIQUE:
            yield Point(name, "distinct_ratio", column.distinct_ratio)
        elif column.distinct:
            yield Point(name, "distinct_count", column.distinct)


def _measured(batch: Batch) -> Iterator[Point]:
    for part, state in batch.states.items():
        if isinstance(part, str):
            yield from _column_points(part, state)
        elif part == RowView.CONTENT:
            yield from _share_point(None, "duplicate_rate", duplicate_rate(state))


def _column_points(column: str, state: ColumnState) -> Iterator[Point]:
    for metric, share in SHARES.items():
        yield from _share_point(column, metric, share(state))
    if state.moments and state.fit_values >= FEWEST_IN_A_MEAN:
        yield Point(column, "mean", state.moments.total / state.fit_values)
    if state.text and state.values:
        yield Point(column, "mean_length", state.text.length / state.values)


def _share_point(column: str | None, metric: str, counts: tuple[float, float] | None) -> Iterator[Point]:
    hits, trials = counts or (0, 0)
    if trials:
        yield Point(column, metric, hits / trials)
