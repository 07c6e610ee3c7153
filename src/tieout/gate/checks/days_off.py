"""Days off: the weekdays on which a rebuilt table is always empty."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf

from tieout.gate.findings import GateFinding
from tieout.gate.state.baseline import Baseline
from tieout.gate.state.clock import HOUR, WEEK
from tieout.gate.state.context import RunContext

# Three weeks make a rhythm. They are looked for among four, so that one missed check does not end it.
_WEEKS_TO_PROVE = 3
_WEEKS_REMEMBERED = 4
# A check that comes this much earlier or later is still the same check of the week.
_SAME_TIME = 6 * HOUR


def is_day_off(baseline: Baseline, context: RunContext) -> bool:
    """Whether the table is expected to be empty now. One that fell empty before its day off began is not."""
    filled = [entry.at for entry in baseline.history if entry.rows]
    empty = [at for at, rows in context.refused if not rows]
    if not filled:
        return False
    since_last_filled = [at for at in empty if at > filled[-1]]
    return all(_is_usually_empty(at, empty, filled) for at in (context.now, *since_last_filled))


def excused(found: GateFinding) -> GateFinding:
    """A finding as it is told on a day off."""
    if found.type != "table_empty":
        return found
    message = "The table has no rows, as is usual at this time of the week."
    return replace(found, severity="INFO", message=message, expected_low=0)


def _is_usually_empty(moment: float, empty: Sequence[float], filled: Sequence[float]) -> bool:
    """Whether earlier weeks found the table empty at this time, and filled again within the week."""
    earlier_weeks = [moment - weeks * WEEK for weeks in range(1, _WEEKS_REMEMBERED + 1)]
    return sum(_was_off(then, empty, filled) for then in earlier_weeks) >= _WEEKS_TO_PROVE


def _was_off(then: float, empty: Sequence[float], filled: Sequence[float]) -> bool:
    nearest = min((*filled, *empty), key=lambda at: abs(at - then))
    if nearest in filled or abs(nearest - then) > _SAME_TIME:
        return False
    filled_again = min((at for at in filled if at > nearest), default=inf)
    last_filled = max((at for at in filled if at < nearest), default=-inf)
    fell_empty = min(at for at in empty if at > last_filled)
    # A table that is caught in mid-load is empty too, but has its rows soon after.
    return filled_again - fell_empty > _SAME_TIME and filled_again < then + WEEK
