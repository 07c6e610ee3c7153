"""Column checks on distinct values: how many there are, and whether rows or keys repeat."""

from tieout.gate import naming
from tieout.gate.checks import fixed, metrics
from tieout.gate.checks.forecast import median
from tieout.gate.checks.series import RECENT_BATCHES, Series
from tieout.gate.checks.shares import NEVER, Outcomes, share_finding
from tieout.gate.findings import finding
from tieout.gate.state.baseline import LONG_HISTORY
from tieout.gate.state.batch import Part, RowView
from tieout.gate.state.judgement import Metric
from tieout.gate.state.profile import NEAR_UNIQUE
from tieout.model.findings import Severity

# Among fewer values than this, all can be distinct by chance.
_FEWEST_TO_BE_UNIQUE = 30
# The second-lowest count lowers the band only if it is well under the usual one.
_LOW_COUNT_MARGIN = 1.3
# A count has a noise of about its square root. The band is at least this many of those wide.
_COUNT_DEVIATIONS = 3
_REPEATS_MATTER = 0.01
# If every row repeats where most never did, the load ran twice.
_MOST_ROWS = 0.5

_TRAITS: dict[Part, str] = {
    RowView.CONTENT: "the distinct rows occur twice or more, ids aside",
    RowView.GRAIN: "the times and labels repeat",
}


def cardinality(series: Series) -> Outcomes:
    """A count of distinct values may or may not grow with the batch, so the band allows for both."""
    distinct, values = series.now.distinct, series.now.values
    counted = series.past_for("cardinality_change")
    past = [(state.distinct, state.values) for state in counted if state.distinct is not None and state.values]
    if distinct is None or not values or len(past) < LONG_HISTORY:
        return
    yield Metric(series.column, "distinct_count")
    usual_ratio = median([old_distinct / old_values for old_distinct, old_values in past])
    if usual_ratio < NEAR_UNIQUE or values < _FEWEST_TO_BE_UNIQUE:
        yield Metric(series.column, "distinct_ratio")

    recent = past[-RECENT_BATCHES:]
    lows = sorted(old_distinct * min(1.0, values / old_values) for old_distinct, old_values in recent)
    highs = sorted(old_distinct * max(1.0, values / old_values) for old_distinct, old_values in recent)
    last_distinct, usual_low, usual_high = recent[-1][0], median(lows), median(highs)
    fewest_seen = min(usual_low, lows[1] * _LOW_COUNT_MARGIN, last_distinct)
    most_seen = max(usual_high, highs[-2], last_distinct)
    allowed = (series.own_limit("cardinality_change") or fixed.CARDINALITY_PERCENT) / 100
    low = min(fewest_seen * (1 - allowed), usual_low - _COUNT_DEVIATIONS * usual_low**0.5)
    high = max(most_seen * (1 + allowed), usual_high + _COUNT_DEVIATIONS * usual_high**0.5)
    if low < distinct < high or series.follows_calendar:
        return
    usual, now = round(median([old_distinct for old_distinct, _ in recent])), round(distinct)
    message = f"there are {now:,} distinct values, where about {usual:,} are usual."
    band = (max(0.0, low), high)
    yield finding("cardinality_change", "WARNING", series.column, "distinct_count", usual, now, message, band)


def repeats(series: Series) -> Outcomes:
    """Rows, or the values of a column that is named like a key, occur more than once."""
    now, column = series.now, series.column
    if column is not None and (now.moments or not naming.is_serial_like(column)):
        return
    type = "duplicate_rows" if column is None else "cardinality_change"
    share = series.compare_share(type, metrics.duplicate_rate, _REPEATS_MATTER)
    if share is None:
        return
    if series.part == RowView.CONTENT:
        yield series.point("duplicate_rate", share)
    elif share.usual > NEVER:
        # Anything less than a whole row is judged only if it used to be unique.
        return
    if not share.is_outside:
        return
    # Rows that are equal by chance get commoner as a batch grows.
    growth = now.values / now.sampled / median([state.values / state.sampled for state in series.earlier])
    share_by_chance = 1 - (1 - share.usual) ** max(1.0, growth)
    if share.value > share_by_chance:
        severity: Severity | None = "CRITICAL" if share.value == 1 and share.worst < _MOST_ROWS else None
        trait = _TRAITS.get(series.part, "the values repeat")
        yield share_finding(series, type, "duplicate_rate", share, trait, severity)
