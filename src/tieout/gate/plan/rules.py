"""Choosing the rows of a rule that is only for the batch."""

from collections.abc import Sequence

from tieout.gate.state.baseline import Baseline
from tieout.gate.state.clock import DAY
from tieout.gate.state.context import RunContext
from tieout.gate.state.moves import Move, PastJudgement
from tieout.gate.state.observation import Observation
from tieout.gate.state.past import Motion
from tieout.gate.state.rows import NewestRows, PastWatermark, SomeDays, TimeRange
from tieout.gate.state.rule_counts import NewRows

# The newest days reach this far on, so that they take in rows with a time in the future.
_DAYS_AHEAD = 20 * 365
_MOST_DAYS_BACK = 7


def new_rows(observation: Observation, baseline: Baseline, context: RunContext, of_past: PastJudgement) -> NewRows:
    """Where it cannot be told which rows are new, all are."""
    position, watermark, days = observation.position, observation.watermark, observation.days
    if context.is_build or context.is_one_batch or watermark.column is None:
        return NewRows()
    if not position.continues:
        return _from_day(days.column, min(days.last_day, days.newest_day)) if days else NewRows()

    moves = [*of_past.tolerated, *of_past.reported]
    may_be_rebuilt = (
        bool(moves or of_past.rewrites) or position.lost > 0 or any(entry.lost for entry in baseline.history)
    )
    if may_be_rebuilt and not (watermark.by_day or baseline.grows):
        return NewRows()
    past_the_watermark = (position.new_rows or 0) + watermark.future_rows
    added = observation.profile.rows - baseline.profile.rows + baseline.watermark.future_rows
    late = max(0, added - past_the_watermark)
    if watermark.time_column:
        last_day = int((baseline.watermark.value or 0) // DAY)
        # The rule goes back to the first recent day that has changed. A column of dates hides a second load there.
        touched = [move for move, _ in moves if move.aspect.motion != Motion.LOST]
        recent = [move for move in touched if move.period.start >= last_day - _MOST_DAYS_BACK]
        late = max(late, _gained(touched)) - _gained(recent)
        if recent or late:
            return _from_day(watermark.column, min([last_day, *(move.period.start for move in recent)]), late)
    return NewRows(PastWatermark(baseline.watermark), NewestRows(watermark.column, past_the_watermark), late)


def _gained(moves: Sequence[Move]) -> int:
    return round(sum(move.extent for move in moves if move.aspect.motion == Motion.GAINED))


def _from_day(column: str, first: int, late: int = 0) -> NewRows:
    end = first + _DAYS_AHEAD
    return NewRows(TimeRange(column, first * DAY, end * DAY), SomeDays(column, first, end), late)
