"""Running many pairs. One pair's error does not stop the others."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from tieout.engines.run import Run
from tieout.engines.spare_connections import SpareConnections
from tieout.model.errors import TieoutError
from tieout.recon.run import reconcile_pair
from tieout.recon.suite.config import SuiteConfig
from tieout.recon.suite.job import Job
from tieout.recon.suite.paths import with_own_paths
from tieout.recon.suite.plan import plan_suite
from tieout.recon.suite.pool import in_turns, memory_share
from tieout.recon.suite.result import PairOutcome, SuiteResult


def run_suite(suite: SuiteConfig, select: Sequence[str], jobs: int, run: Run) -> SuiteResult:
    share = memory_share(run, jobs)
    plan = run.do(lambda: plan_suite(suite, select, run))
    pairs = with_own_paths(plan.jobs)
    with closing(SpareConnections()) as spares:
        outcomes = in_turns(lambda job: job.outcome or _attempt(job, share, run, spares), pairs, jobs, run)
    return SuiteResult(outcomes, plan.uncovered, len(plan.skipped), plan.skipped)


def _attempt(job: Job, memory_limit: int, parent: Run, spares: SpareConnections) -> PairOutcome:
    request = replace(job.request, memory_limit=job.request.memory_limit or memory_limit)
    try:
        with Run(request, parent, spares) as run:
            result = run.do(lambda: reconcile_pair(request, run, any_key=job.any_key))
    except TieoutError as error:
        parent.check()
        return PairOutcome(job.name, error=error)
    return PairOutcome(job.name, replace(result, notes=[*result.notes, *job.notes]))
