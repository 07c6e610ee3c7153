"""One pair that a suite will run."""

from dataclasses import dataclass, field

from tieout.recon.suite.config import PairConfig
from tieout.recon.suite.result import PairOutcome


@dataclass(frozen=True)
class Job:
    name: str
    request: PairConfig
    table: str
    """What ``{table}`` stands for in its paths."""
    other_names: frozenset[str] = field(default_factory=frozenset)
    """The names that select it too: its wildcard's, and that of any pair which it replaces."""
    outcome: PairOutcome | None = None
    """Set if the outcome is known without running it."""
    any_key: bool = False
    """Whether to use the table's declared key, if it has one and the request names none."""
    notes: tuple[str, ...] = ()

    @property
    def names(self) -> frozenset[str]:
        return self.other_names | {self.name}
