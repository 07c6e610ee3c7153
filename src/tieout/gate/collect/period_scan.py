"""The table scan, cell by cell. The sums of the whole table are those of its cells, added up."""

from collections.abc import Hashable
from math import isnan
from typing import Any, NamedTuple

from tieout.gate.collect.cells import CellSums, Division, Groups, read_cells, scan_groups
from tieout.gate.collect.moments import as_results, read_sums, sums_aggregates
from tieout.gate.collect.reader import TableReader
from tieout.gate.collect.skipping import outside_skipped
from tieout.gate.collect.watermark import Aggregates, watermark_aggregates, watermark_of_groups
from tieout.gate.plan.past import PastPlan
from tieout.gate.plan.table_scan import TableScanPlan
from tieout.gate.plan.watermark import WatermarkPlan
from tieout.gate.state.past import Grid
from tieout.gate.state.sums import added_up


class PeriodScan(NamedTuple):
    whole: dict[Hashable, Any]
    """The results for the whole table."""
    cells: CellSums


def scan_by_period(
    reader: TableReader, plan: TableScanPlan, watermark: WatermarkPlan, past: PastPlan, grid: Grid, of_whole: Aggregates
) -> PeriodScan:
    """``of_whole`` are aggregates that cannot be added up. The engine takes them over all the rows as well."""
    for_watermark, relation = watermark_aggregates(reader, watermark)
    if past.held and past.skipped:
        relation = outside_skipped(reader, relation, past.held, past)
    is_present = reader.compare_time(grid.column, "<=", watermark.now, "present") if grid.is_time else None
    division = Division(grid, watermark.previous if past.held else None, is_present)
    riders = {} if past.skipped else dict(reader.riders)

    def scan(unguarded: tuple[str, ...]) -> Groups:
        wanted = sums_aggregates(reader, unguarded) | for_watermark | of_whole | riders
        return scan_groups(reader, relation, division, wanted, with_total=bool(of_whole))

    groups = dict(scan(plan.unguarded_columns))
    unguarded_means = (found.get((name, "mean")) for found in groups.values() for name in plan.unguarded_columns)
    if any(isnan(mean or 0) for mean in unguarded_means):
        groups = dict(scan(()))
    total = groups.pop(None, {})

    parts = [read_sums(reader, found) for found in groups.values()]
    # A dry run reads as an empty table.
    skipped = [] if reader.is_dry_run else [period.sums for period in past.skipped]
    whole = as_results(reader, added_up([*parts, *skipped]))
    whole |= watermark_of_groups(for_watermark, list(groups.values()))
    if grid.is_time:
        whole[grid.column, "until now"] += sum(sums.rows for sums in skipped)
    whole |= {name: total.get(name) for name in of_whole}
    whole |= {name: sum(found[name] or 0 for found in groups.values()) for name in riders}
    return PeriodScan(whole, read_cells(reader, grid, groups))
