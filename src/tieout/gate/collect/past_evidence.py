"""The query that shows the rows of a rewritten period, and those of them that were asked for."""

from dataclasses import replace

from tieout.gate.collect.evidence import with_evidence
from tieout.gate.collect.faulty_rows import within_days
from tieout.gate.collect.reader import TableReader
from tieout.gate.findings import GateFinding
from tieout.gate.state.baseline import Baseline
from tieout.gate.state.context import RunContext
from tieout.gate.state.judgement import LocatedFinding, TableJudgement
from tieout.gate.state.moves import Rewrite
from tieout.gate.state.observation import Observation
from tieout.gate.state.past import BEFORE_ALL, Grid
from tieout.gate.state.rows import AllRows
from tieout.sql.relation import Relation

# This is the first day of 1900, before which not every engine has dates.
_EARLIEST_DAY = -25_567


def with_rows_shown(
    reader: TableReader, rewrite: Rewrite, grid: Grid, observation: Observation, baseline: Baseline, context: RunContext
) -> GateFinding:
    rows, found = _rows_of(reader, rewrite, grid), rewrite.finding
    only_these = replace(reader, dataset=replace(reader.dataset, relation=rows))
    has_more_nulls = found.metric == "null_count" and float(found.current or 0) > float(found.baseline or 0)
    # Any other change cannot be told from the rows that are there now, so all of the period's are shown.
    asked = found if has_more_nulls else replace(found, column=None, metric="row_count")
    judgement = TableJudgement([LocatedFinding(asked, AllRows())], [], [])
    (shown,) = with_evidence(only_these, judgement, observation, baseline, context)
    return replace(found, sql=shown.sql, sample=shown.sample)


def _rows_of(reader: TableReader, rewrite: Rewrite, grid: Grid) -> Relation:
    start = min(move.period.start for move in rewrite.moves)
    end = max(move.period.end for move in rewrite.moves)
    if grid.is_time:
        return within_days(reader, grid.column, max(start, _EARLIEST_DAY), end)
    key = reader.value(grid.column)
    return reader.relation.where(f"{key} < {end}" if start == BEFORE_ALL else f"{key} >= {start} AND {key} < {end}")
