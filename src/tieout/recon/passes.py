"""What a request demands of a comparison: in its first pass, and in each recheck."""

from dataclasses import replace

from tieout.recon.comparison import Comparison, compare
from tieout.recon.plan.columns import Plan
from tieout.recon.plan.strategy import Demand
from tieout.recon.request import ReconcileRequest
from tieout.recon.roles import ROLES
from tieout.recon.rollup import compare_rolled_up
from tieout.recon.rows.differences import Differences, no_differences
from tieout.recon.sides import Pair


def first_pass(request: ReconcileRequest, plan: Plan, pair: Pair) -> Comparison:
    has_a_file = any(path is not None for path in (request.diff_file, request.repair_sql, request.accepted))
    demand = Demand(
        rows=request.rows,
        method=request.method,
        all_rows_fetched=request.fingerprint,
        compares_repeats=request.repeated_keys == "compare",
        all_differences_fetched=has_a_file or request.recheck > 0 or request.keep_differences,
    )
    if request.rollup:
        return compare_rolled_up(pair, plan, demand, ROLES.index(request.rollup))
    return compare(pair, plan, demand)


def later_pass(request: ReconcileRequest, plan: Plan, pair: Pair, *, is_narrowed: bool) -> Differences | None:
    """Only the rows are compared. It gives None if they cannot be paired, since keys repeat."""
    # Checksums would only add a read of the few rows that are left.
    request = replace(request, fingerprint=False, method="exact" if is_narrowed else request.method)
    return differences_in(first_pass(request, replace(plan, sums=(), non_null=()), pair), plan)


def differences_in(found: Comparison, plan: Plan) -> Differences | None:
    """Every difference. It is None if rows were not paired, or if their differences were too many to fetch."""
    matching = found.paired.matching
    if matching.row_counts is None or found.sample:
        return None
    return matching.differences or no_differences(found.whole.workspace, plan.keys, plan.values)
