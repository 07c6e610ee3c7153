"""Writing a repair script, and refusing one that could not be right."""

from tieout.model.errors import TieoutError
from tieout.recon.plan.columns import Plan
from tieout.recon.repair.result import Repair
from tieout.recon.request import ReconcileRequest
from tieout.recon.rows.differences import Differences
from tieout.recon.sides import Pair


def check_repairable(request: ReconcileRequest, plan: Plan, pair: Pair) -> None:
    """Raise before any row is read."""
    raise TieoutError("unsupported", "--repair-sql cannot write for this engine.")


def write_repair(request: ReconcileRequest, plan: Plan, pair: Pair, differences: Differences | None) -> Repair:
    """``differences`` is None if rows cannot be paired, since keys repeat."""
    raise TieoutError("unsupported", "--repair-sql cannot write for this engine.")
