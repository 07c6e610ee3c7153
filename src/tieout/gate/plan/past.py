"""Planning the reading of a table's past: which grid divides its rows, and which periods are left unread."""

from collections.abc import Sequence
from dataclasses import dataclass

from tieout.gate.plan.grids import can_divide, first_day_grid
from tieout.gate.plan.watermark import WatermarkPlan
from tieout.gate.state.baseline import Baseline
from tieout.gate.state.clock import DAY
from tieout.gate.state.context import RunContext
from tieout.gate.state.outline import Outline
from tieout.gate.state.past import Grid, Past, Period
from tieout.model.schema import Partition


@dataclass(frozen=True, kw_only=True)
class PastPlan:
    held: Past | None = None
    """The baseline's past, if its watermark is still in use."""
    grid: Grid | None = None
    """If it is given, the table scan divides its rows by it."""
    skipped: Sequence[Period] = ()
    """The periods whose stored sums stand in for their rows."""
    partitions: Sequence[Partition] | None = None
    """If the engine lists them, a period is skipped only where they prove it unchanged."""
    keeps_distincts: bool = False
    """Whether the baseline's distinct counts are kept, for the columns that are no keys."""
    unique_when_skipped: tuple[str, ...] = ()
    """The columns of integers that are proven to have no repeats among the skipped rows."""


def plan_past(
    outline: Outline, baseline: Baseline, watermark: WatermarkPlan, context: RunContext, is_small: bool
) -> PastPlan:
    """A small table's periods get a statement of their own, which is sent only if its checksum has changed."""
    if context.is_build or context.is_one_batch:
        return PastPlan()
    if held := _comparable_past(baseline, watermark):
        return PastPlan(held=held, grid=None if is_small else held.grid)
    likeliest = next(iter(watermark.time_columns), None)
    if is_small or not context.learns or likeliest is None or not can_divide(outline, likeliest):
        return PastPlan()
    return PastPlan(grid=first_day_grid(outline, likeliest, int(context.now // DAY)))


def _comparable_past(baseline: Baseline, watermark: WatermarkPlan) -> Past | None:
    past, previous = baseline.past, watermark.previous
    if past is None or previous is None or previous.value is None or past.grid.column != previous.column:
        return None
    # Under a clock that was set back, some of the old rows would count as lying in the future.
    return None if past.grid.is_time and previous.value > watermark.now else past
