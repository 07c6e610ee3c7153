"""Choosing the grid that divides a table's past. However long that grows, the number of cells stays bounded."""

from dataclasses import replace

from tieout.gate import naming
from tieout.gate.state.baseline import Watermark
from tieout.gate.state.outline import Outline
from tieout.gate.state.past import BEFORE_ALL, DAYS_IN_A_BLOCK, Grid, Past, Period

# A past holds about this many sums, one for each column in each period. So a wide table has fewer single days.
_SUMS_KEPT = 24_000
_FEWEST_STEPS = 64
_MOST_STEPS = 768
_STEPS_FOR_EACH_BLOCK = 6
# A first reading does not know yet where the rows lie, so it fetches up to this many sums.
_SUMS_FETCHED = 200_000
_MOST_DAYS_FETCHED = 10_000
# A range of keys says less to a reader than a day does, so fewer are kept. A narrow one would give keys away.
_MOST_KEY_RANGES = 128
_FEWEST_KEYS_IN_A_RANGE = 16
# Rows that settle for a week get a day's slack. Without days, the newest tenth of the keys stands for that time.
_SETTLING_DAYS = 8
_SETTLING_SHARE_OF_KEYS = 0.1


def can_divide(outline: Outline, column: str) -> bool:
    """Whether a row keeps its place in a watermark's column, and new rows come at the end."""
    if column in (outline.config.time_column, outline.config.rising_key):
        return not naming.marks_changes(column)
    return outline.columns[column].whole or naming.time_role(column) <= naming.TimeRole.UNKNOWN


def day_grid(outline: Outline, column: str, newest_day: int) -> Grid:
    return _grid_of_days(column, newest_day, _steps(outline))


def first_day_grid(outline: Outline, column: str, today: int) -> Grid:
    """A grid for a table whose newest day is not known yet."""
    days = min(_MOST_DAYS_FETCHED, _SUMS_FETCHED // len(outline.columns))
    return _grid_of_days(column, today, max(days, _steps(outline)))


def is_as_fine_as(grid: Grid, other: Grid) -> bool:
    """Whether each cell of one grid of days lies within a cell of the other."""
    return grid.column == other.column and grid.start <= other.start and grid.steps_start <= other.steps_start


def key_grid(outline: Outline, column: str, lowest: int, highest: int) -> Grid:
    step = _step_for_keys(outline, _FEWEST_KEYS_IN_A_RANGE, highest - lowest)
    start = lowest - lowest % step
    return Grid(column=column, is_time=False, start=start, steps_start=start, step=step)


def next_grid(outline: Outline, held: Past, newest: int) -> Grid:
    """The held grid, made coarser where the table has outgrown it. A cell is never split."""
    grid = held.grid
    if grid.is_time:
        due = day_grid(outline, grid.column, newest)
        return replace(grid, start=max(grid.start, due.start), steps_start=max(grid.steps_start, due.steps_start))
    oldest = next((period.start for period in held.periods if period.start != BEFORE_ALL), grid.start)
    return replace(grid, step=_step_for_keys(outline, grid.step, newest - oldest))


def _steps(outline: Outline) -> int:
    return min(_MOST_STEPS, max(_FEWEST_STEPS, _SUMS_KEPT // len(outline.columns)))


def _grid_of_days(column: str, newest_day: int, days: int) -> Grid:
    steps_start = (newest_day - days) // DAYS_IN_A_BLOCK * DAYS_IN_A_BLOCK
    blocks = days // _STEPS_FOR_EACH_BLOCK
    return Grid(column=column, is_time=True, start=steps_start - blocks * DAYS_IN_A_BLOCK, steps_start=steps_start)


def _step_for_keys(outline: Outline, step: int, span: int) -> int:
    while span > step * min(_MOST_KEY_RANGES, _steps(outline)):
        step *= 2
    return step


def age_of(period: Period, grid: Grid, watermark: Watermark) -> int:
    """How many days or keys lie between a period and the watermark. The watermark's own period has the age 0."""
    return max(0, grid.place_of(watermark.value or 0) - (period.end - 1))


def settling_age(past: Past) -> float:
    """Up to this age rows are young: in many tables they are still completed and corrected."""
    if past.grid.is_time:
        return _SETTLING_DAYS
    oldest = max(past.grid.start, past.periods[0].start)
    return _SETTLING_SHARE_OF_KEYS * (past.periods[-1].end - oldest)
