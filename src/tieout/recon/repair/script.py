"""Writing a repair script, and refusing one that could not be right."""

from tieout.model.names import shown
from tieout.model.reading import listed
from tieout.recon.plan.columns import Plan
from tieout.recon.repair.refusals import refusal, repeated_keys
from tieout.recon.repair.result import Repair
from tieout.recon.request import ReconcileRequest
from tieout.recon.roles import TARGET
from tieout.recon.rows.differences import Differences
from tieout.recon.sides import Pair


def check_repairable(request: ReconcileRequest, plan: Plan, pair: Pair) -> None:
    """Raise before any row is read."""
    # Most runs write no script, so the modules that do are imported late.
    from tieout.recon.repair.target_table import TargetTable

    if not plan.keys:
        raise refusal("rows cannot be told apart without a key", "Pass --key.", "usage")
    if listed(request.redact):
        raise refusal("it would hold the values that --redact hides", "Use --exclude for those columns.", "usage")
    if request.target_transform:
        reason = "--target-transform cannot be undone, so the values to store are unknown"
        raise refusal(reason, "Convert the source with --transform instead.", "usage")
    if request.rollup:
        raise refusal("--rollup compares totals, and not the rows behind them", "Use --diff-file.", "usage")
    TargetTable.of(plan, pair.target)


def write_repair(request: ReconcileRequest, plan: Plan, pair: Pair, differences: Differences | None) -> Repair:
    """``differences`` is None if rows cannot be paired, since keys repeat."""
    from tieout.recon.repair.head import head_of
    from tieout.recon.repair.script_file import write_script
    from tieout.recon.repair.statements import Statements
    from tieout.recon.repair.target_table import TargetTable

    if differences is None:
        raise repeated_keys()
    compared = {pairing.columns[TARGET] for pairing in plan.compared}
    unfilled = [column for column in pair.target.dataset.filtered_columns().values() if column not in compared]
    if unfilled and differences.counts.missing:
        reason = f"an inserted row would lack {shown(unfilled[0].name)}, which the target's filter tests"
        raise refusal(reason, "Compare that column, or make it with --transform.", "usage")
    pair.workspace.run.progress("Writing the repair script")
    table = TargetTable.of(plan, pair.target)
    statements = Statements(table, differences)
    write_script(_path(request), statements, lambda: head_of(table, statements.tally, plan, pair), pair.workspace)
    tally = statements.tally
    return Repair(str(request.repair_sql), tally.inserts, tally.updates, tally.deletes)


def _path(request: ReconcileRequest) -> str:
    return str(request.repair_sql)
