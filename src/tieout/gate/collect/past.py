"""Reading what the table scan did not bring of a table's past."""

from tieout.gate.collect.cells import CellSums, Division, read_cells, scan_groups
from tieout.gate.collect.moments import sums_aggregates
from tieout.gate.collect.reader import Condition, TableReader
from tieout.gate.plan import grids
from tieout.gate.plan.past import PastPlan
from tieout.gate.plan.watermark import JUST_AFTER
from tieout.gate.state.baseline import Baseline, Watermark
from tieout.gate.state.clock import DAY
from tieout.gate.state.context import RunContext
from tieout.gate.state.observation import Observation
from tieout.gate.state.past import Cells, Grid, Past, PastReading
from tieout.sql.relation import Relation
from tieout.sql.text import bind

# The distance between two keys must fit in 64 bits.
_LARGEST_KEY_SPAN = 2**62


def read_past(
    reader: TableReader,
    plan: PastPlan,
    scanned: CellSums | None,
    observation: Observation,
    baseline: Baseline,
    context: RunContext,
) -> PastReading | None:
    """``scanned`` is what the table scan brought. None means that the table has no past, or that it is as it was."""
    watermark = observation.position.watermark
    if context.is_build or context.is_one_batch or watermark.column is None or watermark.value is None:
        return None
    if not grids.can_divide(reader.outline, watermark.column):
        return None
    if plan.held and observation.position.continues:
        has_same_columns = observation.profile.columns.keys() == baseline.profile.columns.keys()
        is_proven_unchanged = bool(observation.profile.checksum) and has_same_columns and not observation.has_changed
        if is_proven_unchanged and scanned is None and not (plan.held.has_disputes or context.rescan):
            return None
        return _next_reading(reader, plan, plan.held, scanned, baseline.watermark, watermark, context)
    if not context.learns:
        return None
    return _first_reading(reader, plan, None if plan.held else scanned, watermark.column, watermark)


def list_past_statement(reader: TableReader, plan: PastPlan, baseline: Baseline) -> None:
    """In a dry run, the engine lists the statement that a small table gets if it has changed."""
    if plan.held and plan.grid is None:
        _read_old_rows(reader, plan.held.grid, baseline.watermark, baseline.watermark)


def _next_reading(
    reader: TableReader,
    plan: PastPlan,
    held: Past,
    scanned: CellSums | None,
    previous: Watermark,
    watermark: Watermark,
    context: RunContext,
) -> PastReading:
    earlier, arrived = scanned or _read_old_rows(reader, held.grid, previous, watermark)
    grid = grids.next_grid(reader.outline, held, held.grid.place_of(watermark.value or 0))
    # Keys may leap, so the new ones are divided only once it is known how far they reach.
    if context.learns and not grid.is_time and (watermark.value or 0) > (previous.value or 0):
        arrived = _read_new_rows(reader, reader.relation.where(*reader.is_past(previous)), grid, watermark)
    return PastReading(
        held=held,
        grid=grid,
        earlier=earlier,
        arrived=arrived,
        skipped=frozenset(period.start for period in plan.skipped),
        partitions=plan.partitions,
        has_counted_distincts=not plan.keeps_distincts,
    )


def _first_reading(
    reader: TableReader, plan: PastPlan, scanned: CellSums | None, column: str, watermark: Watermark
) -> PastReading | None:
    grid = _first_grid(reader, column, watermark)
    if grid is None:
        return None
    is_on_planned_column = plan.grid is not None and plan.grid.column == column
    if scanned and plan.grid and grids.is_as_fine_as(plan.grid, grid):
        arrived = scanned.arrived
    else:
        arrived = _read_new_rows(reader, reader.relation, grid, watermark)
    partitions = plan.partitions if is_on_planned_column else None
    return PastReading(held=None, grid=grid, arrived=arrived, partitions=partitions)


def _first_grid(reader: TableReader, column: str, watermark: Watermark) -> Grid | None:
    if watermark.time_column:
        return grids.day_grid(reader.outline, column, int((watermark.value or 0) // DAY))
    highest = int(watermark.value or 0)
    (lowest,) = reader.engine.scan(reader.relation, [f"MIN({reader.value(column)})"])
    if lowest is None or not -_LARGEST_KEY_SPAN < lowest <= highest < lowest + _LARGEST_KEY_SPAN:
        return None
    return grids.key_grid(reader.outline, column, int(lowest), highest)


def _read_old_rows(reader: TableReader, grid: Grid, previous: Watermark, watermark: Watermark) -> CellSums:
    """A grid of days takes in the new rows too."""
    division = Division(grid, previous, _is_up_to(reader, watermark) if grid.is_time else None)
    return read_cells(reader, grid, scan_groups(reader, reader.relation, division, sums_aggregates(reader)))


def _read_new_rows(reader: TableReader, rows: Relation, grid: Grid, watermark: Watermark) -> Cells:
    division = Division(grid, None, _is_up_to(reader, watermark))
    return read_cells(reader, grid, scan_groups(reader, rows, division, sums_aggregates(reader))).arrived


def _is_up_to(reader: TableReader, watermark: Watermark) -> Condition:
    """Rows that came after the table scan are left for the next reading, which will find them past the watermark."""
    if watermark.time_column:
        return reader.compare_time(watermark.time_column, "<", (watermark.value or 0) + JUST_AFTER, "new_mark")
    return f"{reader.value(watermark.rising_key or '')} <= {bind('new_mark')}", {"new_mark": watermark.value}
