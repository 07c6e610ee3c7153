"""Column checks for numbers: their signs, their scale, their mean and their decimals."""

from collections.abc import Mapping
from math import exp, log

from tieout.gate.checks import fixed, metrics
from tieout.gate.checks.forecast import ABOVE, BELOW, median
from tieout.gate.checks.metrics import SHARES, Share
from tieout.gate.checks.series import Comparison, Series
from tieout.gate.checks.shares import FAR_OUTSIDE, SURE_FACTOR, Outcomes, check_rise, severity_of, share_finding
from tieout.gate.findings import amount, finding
from tieout.gate.state.baseline import LONG_HISTORY
from tieout.gate.state.column import ColumnState
from tieout.gate.state.focus import Beyond
from tieout.gate.state.judgement import Focused, Metric
from tieout.model.findings import Severity

# These are the least changes that matter. Smaller ones come and go in healthy data.
_ZEROS_MATTER = 0.03
_NEGATIVES_MATTER = 0.01
_OUTLIERS_MATTER = 0.025
_ROUND_NUMBERS_MATTER = 0.15
_SCALE_MATTERS = log(1.07)
_MEAN_MATTERS_IN_DEVIATIONS = 0.25
_MEAN_MATTERS = 0.02
_CONSTANT_MATTERS = 1e-3

# One or two values say nothing of a scale.
_FEWEST_FOR_A_SCALE = 3
# Logarithms have no long tail, so they need less allowance for sampling than a plain mean.
_SCALE_NOISE = 0.7
# The exponential of a larger number could overflow.
_LARGEST_LOGARITHM = 200

# Decimals were always there if two weeks of batches had some. Their loss must be too unlikely for chance.
_BATCHES_WITH_DECIMALS = 14
_MOST_WHOLE_SHARE = 0.95
_TOO_UNLIKELY = 1e-3
# A handful of distinct values can all be round by chance.
_FEW_VALUES = 10


def signs(series: Series) -> Outcomes:
    if series.now.numbers is None or series.follows_calendar:
        return
    severity: Severity | None = "WARNING" if series.wanders else None
    yield from check_rise(
        series, "zero_rate_change", "zero_rate", "the values are 0", matters=_ZEROS_MATTER, severity=severity
    )
    trait = "the values are negative"
    yield from check_rise(
        series, "negative_values", "negative_rate", trait, matters=_NEGATIVES_MATTER, severity=severity
    )


def scale(series: Series) -> Outcomes:
    """A change of unit moves the geometric mean by the same factor, and a few huge values do not move it."""
    numbers = series.now.numbers
    if numbers is None or numbers.sized < _FEWEST_FOR_A_SCALE or not _judges_sizes(series):
        return
    logs = series.compare_mean("distribution_shift", metrics.mean_logarithm, lambda *_: _SCALE_MATTERS, _SCALE_NOISE)
    if logs is None or not logs.is_outside:
        return
    shift, largest_swing = abs(logs.value - logs.usual), abs(logs.worst - logs.usual)
    is_sure = shift >= log(SURE_FACTOR) and logs.excess >= FAR_OUTSIDE and shift >= 2 * largest_swing
    severity: Severity = "CRITICAL" if is_sure else "WARNING"
    value, usual, low, high = (exp(min(one, _LARGEST_LOGARITHM)) for one in (logs.value, logs.usual, *logs.band))
    message = f"a typical value is {amount(value)}, where {amount(low)} to {amount(high)} was expected."
    yield finding("distribution_shift", severity, series.column, "geometric_mean", usual, value, message, (low, high))


def _judges_sizes(series: Series) -> bool:
    """A limit in the config is on the plain mean, and replaces the other checks of a column's sizes."""
    return not series.follows_calendar and not series.own_limit("distribution_shift")


def outliers(series: Series) -> Outcomes:
    """Values far outside the column's usual sizes, as when only one source changed its unit."""
    earlier = [state.shapes for state in series.earlier if state.numbers and state.shapes]
    if len(earlier) < LONG_HISTORY or not _judges_sizes(series):
        return
    for side, word in ((ABOVE, "larger"), (BELOW, "smaller")):
        # A column that can pass through zero has tiny values as a matter of course.
        if side == BELOW and series.wanders:
            continue
        ends = sorted(_end_of_sizes(sizes, side) for sizes in earlier)
        usual_end = ends[len(ends) * 3 // 4]
        # If the end never varies, it may lie right at the edge of its step. Small values are erratic in any case.
        needs_margin = ends[1] == ends[-2] or side == BELOW
        last_usual_size = usual_end + 1 if needs_margin else usual_end
        share = series.compare_share("distribution_shift", _share_beyond(last_usual_size, side), _OUTLIERS_MATTER)
        if share and share.is_outside:
            trait = f"the values are far {word} than usual"
            found = share_finding(series, "distribution_shift", "outlier_rate", share, trait, "WARNING")
            half_powers = last_usual_size + 1 if side == ABOVE else -last_usual_size
            yield Focused(found, Beyond(10 ** (half_powers / 2), is_above=side == ABOVE, is_on_size=True))


def _end_of_sizes(sizes: Mapping[int, int], side: int) -> int:
    """The half power of ten beyond which a batch has 1% of its values. It is negated for the small side."""
    passed, one_percent = 0, sum(sizes.values()) / 100
    for size in sorted(sizes, reverse=side == ABOVE):
        passed += sizes[size]
        if passed > one_percent:
            return side * size
    return 0


def _share_beyond(end: int, side: int) -> Share:
    def share(state: ColumnState) -> tuple[float, float] | None:
        if state.numbers is None or state.shapes is None:
            return None
        return sum(times for size, times in state.shapes.items() if side * size > end), state.numbers.sized

    return share


def mean(series: Series) -> Outcomes:
    if series.follows_calendar:
        yield Metric(series.column, "mean")
        return
    compared = series.compare_mean("distribution_shift", metrics.mean, _least_shift_of_mean)
    if compared is None:
        return
    yield Metric(series.column, "mean") if series.mean_is_private else series.point("mean", compared)
    if compared.is_outside:
        value, usual, (low, high) = compared.value, compared.usual, compared.band
        message = f"the mean is {amount(value)}, where {amount(low)} to {amount(high)} was expected."
        yield finding("distribution_shift", "WARNING", series.column, "mean", usual, value, message, (low, high))


def _least_shift_of_mean(usual: float, deviation: float) -> float:
    # A share of the mean is never asked for beyond the fixed limit, which a narrow column reaches first.
    by_size = min(_MEAN_MATTERS * abs(usual), fixed.DEVIATIONS * deviation)
    if not by_size:
        by_size = _CONSTANT_MATTERS * abs(usual)
    return max(_MEAN_MATTERS_IN_DEVIATIONS * deviation, by_size)


def vanished_decimals(series: Series) -> Outcomes:
    """However much their share varies, decimals that were always there must not vanish."""
    numbers = series.now.numbers
    if numbers is None or not numbers.sized or numbers.whole != numbers.sized or series.follows_calendar:
        return
    earlier = [state.numbers for state in series.past_for("precision_loss") if state.numbers]
    shares = sorted(old.whole / old.sized for old in earlier if old.sized)
    if len(shares) < _BATCHES_WITH_DECIMALS:
        return
    whole = Comparison(value=1.0, usual=median(shares), low=shares[0], high=shares[-2], worst=shares[-1])
    chance_of_all_whole = whole.usual ** (series.now.distinct or 0)
    if whole.high <= _MOST_WHOLE_SHARE and chance_of_all_whole < _TOO_UNLIKELY:
        yield share_finding(series, "precision_loss", "whole_rate", whole, "the values are whole", "WARNING")


def rounded_values(series: Series) -> Outcomes:
    for metric, trait in (("whole_rate", "are whole numbers"), ("tenths_rate", "have one decimal place at most")):
        share = series.compare_share("precision_loss", SHARES[metric], _ROUND_NUMBERS_MATTER)
        if share is None:
            continue
        yield series.point(metric, share)
        # At least a quarter of the values that had more decimals must have lost them.
        is_large = share.value - share.usual >= (1 - share.usual) / 4
        if share.is_outside and is_large and not series.follows_calendar:
            are_all_round = share.value == 1 and (series.now.distinct or 0) > _FEW_VALUES
            severity = severity_of(share) if are_all_round else "WARNING"
            yield share_finding(series, "precision_loss", metric, share, f"the values {trait}", severity)
