"""``dbt_diff``."""

from tieout.build_diff.request import DbtDiffRequest
from tieout.build_diff.result import DbtDiffResult
from tieout.build_diff.run import diff_build
from tieout.engines.run import Run
from tieout.model.request import takes


@takes(DbtDiffRequest)
def dbt_diff(request: DbtDiffRequest) -> DbtDiffResult:
    """Compare each model that dbt last built with production's. Each keyword is the flag of the same name.

    A model's error is in its result, and fails the run. A change fails it only under ``fail_on_change``::

        changed = [model.name for model in tieout.dbt_diff(state="prod").results if model.status == "changed"]
    """
    with Run(request) as run:
        return diff_build(request, run)
