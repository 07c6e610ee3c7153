"""Which of a batch's rows a finding is about, where its metric does not say. ``collect`` turns these into SQL."""

from dataclasses import dataclass

from tieout.gate.state.inside import Grouping
from tieout.gate.state.references import Link
from tieout.gate.state.segments import Absence, Tally
from tieout.gate.state.ties import Tie


@dataclass(frozen=True)
class InSegments:
    """The rows of some segments. The one that holds most of the fault comes first."""

    column: str
    tags: tuple[str, ...]
    tally: Tally | None = None
    """What is wrong in them. It is None if that is their size."""


@dataclass(frozen=True)
class LostSegments:
    """The rows that some segments had before they stopped arriving. The largest segment comes first."""

    absences: tuple[Absence, ...]


@dataclass(frozen=True)
class WithTrait:
    trait: str
    has_it: bool = True


@dataclass(frozen=True)
class Strangers:
    """The rows whose values or shapes are new."""

    grouping: Grouping
    groups: tuple[str, ...]


@dataclass(frozen=True)
class Beyond:
    """The rows past a limit on the column's ``Range``."""

    limit: float
    is_above: bool
    is_on_size: bool = False
    """Whether the limit is on a number's size, whatever its sign. Zero has no size."""


@dataclass(frozen=True)
class Breaking:
    """The rows that break a tie."""

    tie: Tie
    suspects: tuple[str, ...]
    """The columns that are most likely to be wrong, since the most broken ties have them in common."""
    involved: tuple[str, ...]
    """The columns of all the ties that broke with it."""


Focus = InSegments | LostSegments | WithTrait | Strangers | Beyond | Breaking | Link
