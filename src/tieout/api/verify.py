"""``verify``: the gate without learning, on named tables or on what dbt has just built."""

from dataclasses import dataclass
from pathlib import Path

from tieout.api.gate import run_gate
from tieout.api.publishing import with_alerts
from tieout.gate.request import VERIFY, VerifyRequest
from tieout.gate.result import GateResult
from tieout.model.errors import TieoutError
from tieout.model.request import takes


@dataclass(frozen=True, kw_only=True, repr=False)
class BuildRequest(VerifyRequest):
    dbt_project: str | Path | None = None
    """Verify what the last dbt run in this folder built."""


@takes(BuildRequest)
@with_alerts
def verify(request: BuildRequest) -> GateResult:
    """Compare the tables with their baselines, and learn nothing."""
    if request.dbt_project is None:
        return run_gate(request, VERIFY)
    if request.data is not None:
        raise TieoutError("usage", "Pass --file or --dbt-project, not both.")
    from tieout.api.dbt import verify_built

    return verify_built(request, request.dbt_project)
