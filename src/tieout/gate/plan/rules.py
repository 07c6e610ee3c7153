"""Choosing the rows of a rule that is only for the batch."""

from tieout.gate.state.baseline import Baseline
from tieout.gate.state.clock import DAY
from tieout.gate.state.context import RunContext
from tieout.gate.state.observation import Observation
from tieout.gate.state.rows import NewestRows, PastWatermark, SomeDays, TimeRange
from tieout.gate.state.rule_counts import NewRows

# The newest days reach this far on, so that they take in rows with a time in the future.
_DAYS_AHEAD = 20 * 365


def new_rows(observation: Observation, baseline: Baseline, context: RunContext, was_rewritten: bool) -> NewRows:
    """Where it cannot be told which rows are new, all are. ``was_rewritten`` says that old rows have changed."""
    position, watermark, days = observation.position, observation.watermark, observation.days
    if context.is_build or context.is_one_batch or watermark.column is None:
        return NewRows()
    if not position.continues:
        return _from_day(days.column, min(days.last_day, days.newest_day)) if days else NewRows()

    may_be_rebuilt = was_rewritten or position.lost > 0 or any(entry.lost for entry in baseline.history)
    if may_be_rebuilt and not (watermark.by_day or baseline.grows):
        return NewRows()
    past_the_watermark = (position.new_rows or 0) + watermark.future_rows
    added = observation.profile.rows - baseline.profile.rows + baseline.watermark.future_rows
    late = max(0, added - past_the_watermark)
    # A column of dates cannot tell a day's second load from its first.
    if late and watermark.time_column:
        return _from_day(watermark.column, int((baseline.watermark.value or 0) // DAY), late)
    return NewRows(PastWatermark(baseline.watermark), NewestRows(watermark.column, past_the_watermark), late)


def _from_day(column: str, first: int, late: int = 0) -> NewRows:
    end = first + _DAYS_AHEAD
    return NewRows(TimeRange(column, first * DAY, end * DAY), SomeDays(column, first, end), late)
