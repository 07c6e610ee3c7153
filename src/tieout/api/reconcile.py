"""``reconcile``, for one pair and for a suite."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tieout.engines.run import Run
from tieout.model.reading import listed
from tieout.model.request import Request, takes
from tieout.recon.request import ReconcileRequest
from tieout.recon.result import ReconcileResult
from tieout.recon.run import reconcile_pair
from tieout.recon.suite.result import SuiteResult


@takes(ReconcileRequest)
def reconcile(request: ReconcileRequest) -> ReconcileResult:
    """Check that a target agrees with its source. Each keyword is the flag of the same name.

    A check that cannot run raises ``TieoutError``; one that ran returns a result::

        assert tieout.reconcile(source="raw.orders", target="mart.orders", key="order_id", rows=True).passed
    """
    with Run(request) as run:
        return run.do(lambda: reconcile_pair(request, run))


def reconcile_suite(
    config: str | Path = "tieout.yml", *, select: str | Sequence[str] = (), jobs: int = 1, **overrides: Any
) -> SuiteResult:
    """Reconcile the pairs in a config. Any keyword of ``reconcile`` overrides that field in every pair.

    ``timeout`` and ``memory_limit`` bound the suite as a whole. A pair's error is in its outcome, and fails the suite.
    """
    from tieout.recon.suite.config import read_suite
    from tieout.recon.suite.run import run_suite

    bounds = Request(timeout=overrides.pop("timeout", None), memory_limit=overrides.pop("memory_limit", None))
    with Run(bounds) as run:
        return run_suite(read_suite(config, overrides), listed(select), jobs, run)
