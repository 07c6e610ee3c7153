"""The column check for values that lie far outside the range of all earlier batches."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from tieout.gate.checks.forecast import ABOVE, BELOW, median
from tieout.gate.checks.series import Series
from tieout.gate.checks.shares import Outcomes
from tieout.gate.findings import amount, finding
from tieout.gate.state.baseline import LONG_HISTORY
from tieout.gate.state.clock import DAY
from tieout.gate.state.focus import Beyond
from tieout.gate.state.inside import Grouping, Range
from tieout.gate.state.judgement import Focused

# A value must pass the record by this share of the whole range, and by this many of the end's usual steps.
_SHARE_OF_THE_RANGE = 0.5
_USUAL_STEPS = 20
# The ends of a range are rounded outward, by up to this share of their size.
_ROUNDING = 0.11
# In a long tail each record is a multiple of the usual end. A value must pass it by that multiple, to this power.
_POWER_FOR_A_LONG_TAIL = 2
# A positive value is also far too small at this fraction of the record.
_FRACTION_OF_THE_LEAST = 0.1
# If the least value has already been this fraction of its usual size, the column nears zero, and may reach it.
_NEARS_ZERO = 0.25
# Times may always reach a year further than they did.
_DAYS_OF_SLACK = 366
# A counter gains a digit now and then, so a text may be one character longer than any before.
_CHARACTERS_OF_SLACK = 1
# A range from fewer rows than this is still growing.
_FEWEST_ROWS = 300


class _Past(NamedTuple):
    ends: Sequence[float]
    """One end of each batch's range. Low ends are negated, so that further out is always larger."""
    width: float
    lateness: float
    """How many of the usual waits between batches have passed since the last one."""


def ranges(series: Series) -> Outcomes:
    column, inside = series.column or "", series.batch.inside
    now, is_text = inside.ranges.get(column), series.now.text is not None
    type = "text_shape_change" if is_text else "range_change"
    # The odd values of a code are found as new members.
    is_code = is_text and (series.has_few_categories or (column, Grouping.VALUE) in inside.histograms)
    if now is None or is_code or series.follows_calendar:
        return
    batches = [batch for batch in series.looked_into(type) if column in batch.inside.ranges]
    if len(batches) < LONG_HISTORY or sum(batch.inside.rows for batch in batches) < _FEWEST_ROWS:
        return

    earlier = [batch.inside.ranges[column] for batch in batches]
    known = Range(min(ends.low for ends in earlier), max(ends.high for ends in earlier))
    waits = [later.at - sooner.at for sooner, later in pairwise(batches)]
    lateness = max(1.0, (series.batch.at - batches[-1].at) / max(1.0, median(waits)))
    for side, end in ((ABOVE, now.high), (BELOW, now.low)):
        past_ends = [ends.high if side == ABOVE else -ends.low for ends in earlier]
        past = _Past(past_ends, known.high - known.low, lateness)
        limit = side * _limit(series, past, side, (series.batch.at - batches[-1].at) / DAY)
        if side * end > side * limit:
            yield _outcome(series, type, Beyond(limit, is_above=side == ABOVE), known)


def _holds_times(series: Series) -> bool:
    return series.batch.inside.ranges[series.column or ""].is_of_times


def _limit(series: Series, past: _Past, side: int, days_passed: float) -> float:
    record, usual = max(past.ends), median(past.ends)
    usual_step = median([abs(later - sooner) for sooner, later in pairwise(past.ends)])
    margin = max(_SHARE_OF_THE_RANGE * past.width, _USUAL_STEPS * usual_step * past.lateness)
    if _holds_times(series):
        return record + max(margin, _DAYS_OF_SLACK + days_passed)
    if series.now.text and side == ABOVE:
        margin = max(margin, _CHARACTERS_OF_SLACK)
    if series.now.numbers:
        margin = max(margin, _ROUNDING * abs(record))
    limit = record + margin
    if usual > 0:
        return max(limit, record * (record / usual) ** _POWER_FOR_A_LONG_TAIL)
    # These ends are the negated lows of a column that has only had positive values.
    if side == BELOW and record < 0 and series.now.numbers and not series.wanders:
        if record / usual <= _NEARS_ZERO:
            return 0.0
        fraction = _FRACTION_OF_THE_LEAST * (record / usual) ** _POWER_FOR_A_LONG_TAIL
        return min(limit, record * fraction)
    return limit


def _outcome(series: Series, type: str, beyond: Beyond, known: Range) -> Focused:
    """The batch's own end is a row's value, so it is not told."""
    if _holds_times(series):
        what = f"times are over a year {'later' if beyond.is_above else 'earlier'} than any before"
    elif series.now.text:
        lengths = f"{known.low:.0f}" if known.low == known.high else f"{known.low:.0f} to {known.high:.0f}"
        what = f"texts are {'longer' if beyond.is_above else 'shorter'} than any before, which had {lengths} characters"
    else:
        side = "above" if beyond.is_above else "below"
        what = f"values are far {side} the earlier range, of about {amount(known.low)} to {amount(known.high)}"
    found = finding(type, "WARNING", series.column, "rows_out_of_range", 0, None, f"some {what}.", (0, 0))
    return Focused(found, beyond)
