"""Both sides, open and planned, in one snapshot of each. A recheck closes one session and opens the next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from tieout.engines.run import Run
from tieout.engines.workspace import Workspace
from tieout.recon.opening.opener import Opener
from tieout.recon.opening.text_sides import ready_pair
from tieout.recon.opening.visibility import Visibility, check_visibility
from tieout.recon.plan.columns import Plan, declared_key, make_plan
from tieout.recon.plan.partners import Partners
from tieout.recon.request import ReconcileRequest
from tieout.recon.sides import Pair
from tieout.sources.database import fetch_copies
from tieout.sources.dataset import Dataset
from tieout.sources.read_options import read_options_of
from tieout.sources.snapshots import open_and_hold


@dataclass(frozen=True)
class Session:
    run: Run
    """It owns the connections."""
    datasets: Sequence[Dataset]
    """The source, the target, and the ledger of keys if there is one."""
    visibility: Visibility
    partners: Partners
    plan: Plan
    pair: Pair
    queries: Mapping[str, str]
    """The text of each side that is a query, by its role."""

    @property
    def ledger(self) -> Dataset | None:
        _, _, *ledgers = self.datasets
        return ledgers[0] if ledgers else None


def open_session(request: ReconcileRequest, workspace: Workspace, *, any_key: bool = False) -> Session:
    """With ``any_key``, a request that names no key takes the declared one, if there is one."""
    run = workspace.run
    if request.recheck and not request.dry_run:
        # The connections are closed while a recheck waits, so that they hold no snapshot and no lock.
        # The workspace outlives them, so it is opened before a side's own DuckDB could be taken for it.
        workspace.open()
        run = Run(request, workspace.run)
        workspace.run.adopt(run.close)
    opener = Opener(request, workspace, run)
    datasets = open_and_hold(opener.open_all)
    source, target, *_ = datasets
    visibility = check_visibility(datasets, request)
    if any_key and not request.key and declared_key(source, target):
        request = replace(request, key="auto")
    partners = Partners(request, source, target)
    plan = make_plan(request, partners)
    fetch_copies(datasets)
    compares_rows_once = request.rows and not (request.fingerprint or request.rollup or request.recheck)
    may_set_aside = compares_rows_once and request.method != "exact"
    pair = ready_pair(plan, partners, read_options_of(request), workspace, may_set_aside=may_set_aside)
    return Session(run, datasets, visibility, partners, plan, pair, opener.queries)
