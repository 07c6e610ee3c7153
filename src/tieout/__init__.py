"""Stops wrong data before it ships.

The names in ``__all__`` are the whole public API. They load on first use, which keeps start-up short.
"""

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tieout.api.dbt import dbt as dbt
    from tieout.api.dbt import dbt_run_and_watch as dbt_run_and_watch
    from tieout.api.dbt_diff import dbt_diff as dbt_diff
    from tieout.api.gate import accept as accept
    from tieout.api.gate import check as check
    from tieout.api.gate import ci as ci
    from tieout.api.gate import investigate as investigate
    from tieout.api.gate import watch as watch
    from tieout.api.reconcile import reconcile as reconcile
    from tieout.api.reconcile import reconcile_suite as reconcile_suite
    from tieout.api.records import dashboard as dashboard
    from tieout.api.records import history as history
    from tieout.api.records import report as report
    from tieout.api.records import status as status
    from tieout.api.setup import config as config
    from tieout.api.setup import connect as connect
    from tieout.api.suggest import suggest as suggest
    from tieout.api.verify import verify as verify
    from tieout.build_diff.result import DbtDiffResult as DbtDiffResult
    from tieout.gate.findings import GateFinding as GateFinding
    from tieout.gate.result import Approval as Approval
    from tieout.gate.result import GateResult as GateResult
    from tieout.gate.result import Listing as Listing
    from tieout.gate.suggest.result import SuggestResult as SuggestResult
    from tieout.model.errors import TieoutError as TieoutError
    from tieout.model.findings import Finding as Finding
    from tieout.recon.result import ReconcileResult as ReconcileResult
    from tieout.recon.suite.result import SuiteResult as SuiteResult

__version__ = "0.1.0"

_HOMES = {
    "accept": "api.gate",
    "check": "api.gate",
    "ci": "api.gate",
    "investigate": "api.gate",
    "suggest": "api.suggest",
    "verify": "api.verify",
    "watch": "api.gate",
    "dbt": "api.dbt",
    "dbt_run_and_watch": "api.dbt",
    "dbt_diff": "api.dbt_diff",
    "DbtDiffResult": "build_diff.result",
    "dashboard": "api.records",
    "history": "api.records",
    "report": "api.records",
    "status": "api.records",
    "config": "api.setup",
    "connect": "api.setup",
    "GateFinding": "gate.findings",
    "Approval": "gate.result",
    "GateResult": "gate.result",
    "Listing": "gate.result",
    "SuggestResult": "gate.suggest.result",
    "Finding": "model.findings",
    "TieoutError": "model.errors",
    "reconcile": "api.reconcile",
    "reconcile_suite": "api.reconcile",
    "ReconcileResult": "recon.result",
    "SuiteResult": "recon.suite.result",
}
__all__ = [*_HOMES]

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'tieout' has no attribute {name!r}")
        return getattr(import_module(f"tieout.{_HOMES[name]}"), name)
