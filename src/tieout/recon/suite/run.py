"""Running many pairs. One pair's error does not stop the others."""

from collections.abc import Sequence
from dataclasses import replace
from queue import Empty, SimpleQueue

from tieout.engines.run import LEAST_MEMORY, Run
from tieout.model.errors import TieoutError
from tieout.recon.run import reconcile_pair
from tieout.recon.suite.config import SuiteConfig
from tieout.recon.suite.job import Job
from tieout.recon.suite.paths import refuse_shared_files, with_own_paths
from tieout.recon.suite.plan import plan_suite
from tieout.recon.suite.result import PairOutcome, SuiteResult

MAX_JOBS = 64


def run_suite(suite: SuiteConfig, select: Sequence[str], jobs: int, run: Run) -> SuiteResult:
    if not 1 <= jobs <= MAX_JOBS:
        raise TieoutError("usage", f"--jobs takes 1 to {MAX_JOBS}.")
    plan = run.do(lambda: plan_suite(suite, select, run))
    pairs = [with_own_paths(job) for job in plan.jobs]
    refuse_shared_files(pairs)
    waiting: SimpleQueue[tuple[int, Job]] = SimpleQueue()
    for numbered in enumerate(pairs):
        waiting.put(numbered)
    outcomes: dict[int, PairOutcome] = {}
    memory_share = max(LEAST_MEMORY, run.memory_limit // jobs)

    def work() -> None:
        while True:
            try:
                at, job = waiting.get_nowait()
            except Empty:
                return
            outcomes[at] = job.outcome or _attempt(job, memory_share, run)

    run.together([work] * jobs)
    return SuiteResult([outcomes[at] for at in range(len(pairs))], plan.uncovered, plan.skipped)


def _attempt(job: Job, memory_share: int, parent: Run) -> PairOutcome:
    request = replace(job.request, memory_limit=job.request.memory_limit or memory_share)
    try:
        with Run(request, parent) as run:
            result = run.do(lambda: reconcile_pair(request, run))
    except TieoutError as error:
        parent.check()
        return PairOutcome(job.name, error=error)
    return PairOutcome(job.name, replace(result, notes=[*result.notes, *job.notes]))
