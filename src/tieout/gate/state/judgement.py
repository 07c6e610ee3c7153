"""What the checks make of an observation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tieout.gate.findings import GateFinding, NotChecked
from tieout.gate.state.batch import Batch
from tieout.gate.state.focus import Focus
from tieout.gate.state.observation import MeasuredBatch
from tieout.gate.state.rows import ShownRows
from tieout.gate.state.segments import Absence
from tieout.model.records import Point


class Metric(NamedTuple):
    column: str | None
    name: str


class Focused(NamedTuple):
    """A finding, with what picks out its rows if its metric does not say."""

    finding: GateFinding
    focus: Focus | None = None


@dataclass(frozen=True)
class Judgement:
    """What one or more checks found. Judgements are joined with ``+``."""

    findings: Sequence[GateFinding] = ()
    points: Sequence[Point] = ()
    """The metrics that were judged, each with the range that was expected."""
    learned_limits: frozenset[Metric] = frozenset()
    """The metrics that the table's own history speaks for, so that their fixed limits do not apply."""
    not_checked: Sequence[NotChecked] = ()
    focus: Mapping[GateFinding, Focus] = field(default_factory=dict)
    """What picks out the rows of some of the findings."""

    def __add__(self, other: "Judgement") -> "Judgement":
        return Judgement(
            [*self.findings, *other.findings],
            [*self.points, *other.points],
            self.learned_limits | other.learned_limits,
            [*self.not_checked, *other.not_checked],
            {**other.focus, **self.focus},
        )


@dataclass(frozen=True)
class JudgedBatch:
    measured: MeasuredBatch
    judgement: Judgement
    joins_history: bool
    """Whether later batches are judged against it."""
    is_ordinary: bool
    absences: Sequence[Absence]
    """The segments that are away after it."""

    @property
    def located(self) -> list["LocatedFinding"]:
        shown, focus = self.measured.plan.shown, self.judgement.focus
        return [
            LocatedFinding(found, shown, focus.get(found), self.measured.batch) for found in self.judgement.findings
        ]


class LocatedFinding(NamedTuple):
    finding: GateFinding
    rows: ShownRows
    focus: Focus | None = None
    """What picks out the faulty rows, where the finding's metric does not say."""
    batch: Batch | None = None
    """The batch that it was found in."""


@dataclass(frozen=True)
class TableJudgement:
    findings: Sequence[LocatedFinding]
    """They are in order of severity, the gravest first."""
    points: Sequence[Point]
    batches: Sequence[JudgedBatch]

    @property
    def not_checked(self) -> list[NotChecked]:
        return list(dict.fromkeys(gap for one in self.batches for gap in one.judgement.not_checked))

    def absences_after(self, before: Sequence[Absence]) -> Sequence[Absence]:
        """The segments that are away once these batches are learned."""
        return self.batches[-1].absences if self.batches else before
