"""What must be asked of the engine before periods are skipped, and the conditions that leave their rows out."""

from collections.abc import Sequence
from dataclasses import replace

from tieout.gate.collect.cells import compare_place, count_cells
from tieout.gate.collect.reader import Condition, TableReader
from tieout.gate.plan.past import PastPlan
from tieout.gate.plan.skipping import stretches
from tieout.gate.state.past import BEFORE_ALL, Grid, Past
from tieout.sql.relation import Relation
from tieout.sql.text import every, some


def with_partitions(reader: TableReader, plan: PastPlan) -> PastPlan:
    """A filter or a policy can give other rows from the same partitions, so under either they prove nothing."""
    grid, outline = plan.grid, reader.outline
    if grid is None or not grid.is_time or outline.config.filter:
        return plan
    partitions = reader.engine.partitions(outline.table, outline.columns[grid.column])
    return replace(plan, partitions=partitions) if partitions and not reader.hidden_data() else plan


def count_skipped_cells(reader: TableReader, plan: PastPlan) -> dict[int, int]:
    """The row count of each cell in the skipped periods, and in the gaps that follow them."""
    if plan.held is None:
        return {}
    ranges = [(stretch.start, stretch.end) for stretch in stretches(plan.held, plan.skipped)]
    return count_cells(reader, reader.relation.where(*_in_any(reader, plan.held.grid, ranges)), plan.held.grid)


def outside_skipped(reader: TableReader, relation: Relation, held: Past, plan: PastPlan) -> Relation:
    """The other rows, as ranges that an index or partitions can serve. The comment is for a dry run's reader."""
    skipped = stretches(held, plan.skipped)
    starts, ends = [BEFORE_ALL, *(one.end for one in skipped)], [*(one.start for one in skipped), None]
    ranges = [(start, end) for start, end in zip(starts, ends, strict=True) if start != end]
    in_range, params = _in_any(reader, held.grid, ranges)
    why = "their partitions are unchanged" if plan.partitions else "they wait under rescan"
    note = f"/* {len(plan.skipped)} of {len(held.periods)} periods are skipped: {why} */"
    return relation.where(f"{note} {in_range} OR {_has_no_place(reader, held.grid)}", params)


def _in_any(reader: TableReader, grid: Grid, ranges: Sequence[tuple[int, int | None]]) -> Condition:
    conditions, params = [], dict[str, object]()
    for at, (start, end) in enumerate(ranges):
        bounds = []
        if start != BEFORE_ALL:
            bounds.append(compare_place(reader, grid, ">=", start, f"from{at}"))
        if end is not None:
            bounds.append(compare_place(reader, grid, "<", end, f"until{at}"))
        conditions.append(every(condition for condition, _ in bounds))
        for _, values in bounds:
            params |= values
    return some(conditions), params


def _has_no_place(reader: TableReader, grid: Grid) -> str:
    """Text that is no time is neither before nor after any day."""
    is_text = grid.is_time and reader.outline.columns[grid.column].freeform
    return f"{reader.seconds(grid.column) if is_text else reader.value(grid.column)} IS NULL"
