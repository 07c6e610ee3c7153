"""Making the sides that are text files ready to be compared, once their columns are paired."""

from tieout.engines.workspace import Workspace
from tieout.model.names import shown
from tieout.recon.equality.kinds import common_kind
from tieout.recon.equality.pairing import Pairing
from tieout.recon.opening.plain_sides import plain_pair
from tieout.recon.opening.text_checks import check_text_file, note_quoting
from tieout.recon.opening.text_kinds import with_kinds
from tieout.recon.plan.columns import Plan
from tieout.recon.plan.partners import Partners
from tieout.recon.roles import SOURCE, TARGET
from tieout.recon.sides import Pair
from tieout.sources.files import ReadOptions
from tieout.sources.text.grid import store_cells


def ready_pair(
    plan: Plan, partners: Partners, options: ReadOptions, workspace: Workspace, *, may_set_aside: bool
) -> Pair:
    """The source and the target. A text file is checked, and its cells take the kinds of their partners."""
    datasets = [partners.source, partners.target]
    grids = [dataset.grid for dataset in datasets if dataset.grid]
    if not grids:
        return Pair.of(partners.source, partners.target, workspace)
    if pair := plain_pair(plan, datasets, options, workspace, may_set_aside=may_set_aside):
        _note_pairings(plan, partners)
        return pair
    for grid in grids:
        store_cells(grid, workspace)
    _check(plan, partners, options)
    _note_pairings(plan, partners)
    pairings = [*plan.read, *_filtered_pairings(partners)]
    source, target = (
        with_kinds(dataset, role, pairings, [total.columns[role] for total in plan.sums], options, workspace)
        for role, dataset in enumerate(datasets)
    )
    return Pair.of(source, target, workspace)


def _check(plan: Plan, partners: Partners, options: ReadOptions) -> None:
    source, target = partners.source, partners.target
    used = [pairing.columns for pairing in (*plan.read, *plan.non_null)]
    backwards = {new: old for old, new in partners.of.items()}
    check_text_file(source, target, partners.of, [columns[SOURCE] for columns in used], options)
    check_text_file(target, source, backwards, [columns[TARGET] for columns in used], options)


def _note_pairings(plan: Plan, partners: Partners) -> None:
    source, target = partners.source, partners.target
    note_quoting(source, [pairing.columns for pairing in plan.compared])
    grid = target.grid or source.grid
    if grid and partners.loosely_paired:
        names = (f"{shown(old.name)} with {shown(partners.of[old].name)}" for old in partners.loosely_paired)
        grid.notes.append(f"Columns whose names differ only in case and spacing were paired: {', '.join(names)}.")


def _filtered_pairings(partners: Partners) -> list[Pairing]:
    """The pairings of the columns that a filter on a text file mentions, which need their kinds too."""
    in_source, in_target = (
        dataset.filtered_columns().values() if dataset.grid else () for dataset in (partners.source, partners.target)
    )
    mentioned = [(old, new) for old, new in partners.of.items() if old in in_source or new in in_target]
    return [partners.pairing_of(old, new) for old, new in mentioned if common_kind(old, new)]
