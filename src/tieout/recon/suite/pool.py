"""Doing many comparisons, a few at a time."""

from collections.abc import Callable, Sequence
from queue import Empty, SimpleQueue
from typing import TypeVar

from tieout.engines.run import LEAST_MEMORY, Run
from tieout.model.errors import TieoutError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

MAX_JOBS = 64


def memory_share(run: Run, jobs: int) -> int:
    """The memory limit for each of the jobs that run at one time."""
    if not 1 <= jobs <= MAX_JOBS:
        raise TieoutError("usage", f"--jobs takes 1 to {MAX_JOBS}.")
    return max(LEAST_MEMORY, run.memory_limit // jobs)


def in_turns(work: Callable[[Item], Outcome], items: Sequence[Item], jobs: int, run: Run) -> list[Outcome]:
    """The outcome for each item, in their order."""
    waiting: SimpleQueue[int] = SimpleQueue()
    for at in range(len(items)):
        waiting.put(at)
    outcomes: dict[int, Outcome] = {}

    def take_turns() -> None:
        while True:
            try:
                at = waiting.get_nowait()
            except Empty:
                return
            outcomes[at] = work(items[at])

    run.together([take_turns] * jobs)
    return [outcomes[at] for at in range(len(items))]
