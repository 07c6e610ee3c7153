"""Measuring a whole table with as little reading as is allowed. Stored sums stand in for the periods left unread."""

from tieout.gate.collect.reader import TableReader
from tieout.gate.collect.skipping import count_skipped_cells, with_partitions
from tieout.gate.collect.table_scan import TableScan, probe_is_small, scan_table
from tieout.gate.plan.past import PastPlan, plan_past
from tieout.gate.plan.skipping import has_seen_the_newest_rows, plan_skipping, without_recounted
from tieout.gate.plan.table_scan import for_part_of_the_rows, is_known_to_be_small, plan_table_scan
from tieout.gate.plan.watermark import WatermarkPlan
from tieout.gate.state.baseline import Baseline
from tieout.gate.state.context import RunContext


def scan_whole_table(
    reader: TableReader, baseline: Baseline, watermark: WatermarkPlan, context: RunContext
) -> tuple[TableScan, PastPlan]:
    """The scan, and the plan for the past that it followed in the end."""
    outline, before = reader.outline, baseline.profile
    is_small = is_known_to_be_small(outline, before)
    if is_small is None:
        is_small = probe_is_small(reader)
    plan = plan_table_scan(outline, before, is_small)
    of_all = with_partitions(reader, plan_past(outline, baseline, watermark, context, is_small))

    def scan_part(part: PastPlan) -> TableScan | None:
        if not part.skipped:
            return None
        partial = for_part_of_the_rows(plan, outline, before, part.keeps_distincts)
        return scan_table(reader, partial, watermark, part, before, baseline.salt)

    of_part = plan_skipping(of_all, outline, baseline, context)
    scan = scan_part(of_part)
    # Under rescan nothing vouches for the skipped periods. One that has lost or gained rows does not wait.
    if scan and not of_part.partitions and not _has_row_count(reader, scan.profile.rows):
        recounted = without_recounted(of_part, count_skipped_cells(reader, of_part))
        if len(recounted.skipped) < len(of_part.skipped):
            of_part, scan = recounted, scan_part(recounted)
    if scan and scan.cells and (reader.is_dry_run or has_seen_the_newest_rows(of_part, *scan.cells)):
        return scan, of_part
    return scan_table(reader, plan, watermark, of_all, before, baseline.salt), of_all


def _has_row_count(reader: TableReader, rows: int) -> bool:
    (counted,) = reader.engine.scan(reader.relation, ["COUNT(*)"])
    return reader.is_dry_run or int(counted) == rows
