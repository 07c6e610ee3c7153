"""The quick ways to read large CSV files. Each gives up at anything odd, and the files are then read in full."""

from collections.abc import Sequence
from dataclasses import replace

from tieout.engines.workspace import Workspace
from tieout.model.errors import TieoutError
from tieout.recon.opening.shared_lines import have_one_layout, without_shared_lines
from tieout.recon.opening.text_kinds import text_columns
from tieout.recon.plan.columns import Plan
from tieout.recon.sides import Pair
from tieout.sources.dataset import Dataset
from tieout.sources.files import ReadOptions
from tieout.sources.text.plain_cells import NotPlain, PlainCells


def plain_pair(
    plan: Plan, datasets: Sequence[Dataset], options: ReadOptions, workspace: Workspace, *, may_set_aside: bool
) -> Pair | None:
    """The sides, if all their text files are plain. With ``may_set_aside``, a checksum may stand for some rows."""
    grids = [dataset.grid for dataset in datasets if dataset.grid]
    if not all(grid.unstored for grid in grids):
        return None
    try:
        cells = [_cells_of(dataset, role, plan, options, workspace) for role, dataset in enumerate(datasets)]
        if may_set_aside and (pair := _by_lines(plan, datasets, [side for side in cells if side], workspace)):
            for grid in grids:
                grid.is_reread = True
            return pair
        source, target = (
            replace(dataset, relation=side.stored()) if side else dataset
            for dataset, side in zip(datasets, cells, strict=True)
        )
    except NotPlain:
        return None
    except TieoutError as error:
        # Reading a file in full mends what DuckDB refused, or names the line at fault.
        if error.type not in ("data", "limit"):
            raise
        workspace.run.check()
        return None
    return Pair.of(source, target, workspace)


def _by_lines(
    plan: Plan, datasets: Sequence[Dataset], cells: Sequence[PlainCells], workspace: Workspace
) -> Pair | None:
    if len(cells) < len(datasets) or not have_one_layout(plan, datasets, [side.file for side in cells]):
        return None
    try:
        return without_shared_lines(plan, datasets, cells, workspace)
    except NotPlain:
        return None


def _cells_of(dataset: Dataset, role: int, plan: Plan, options: ReadOptions, workspace: Workspace) -> PlainCells | None:
    if dataset.grid is None or dataset.grid.unstored is None:
        return None
    summed = [total.columns[role] for total in plan.sums]
    columns, normalisers = text_columns(dataset.grid, role, plan.read, summed, options, workspace)
    return PlainCells(dataset.grid.unstored, columns, normalisers, workspace)
