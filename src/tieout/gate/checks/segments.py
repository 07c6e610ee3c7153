"""What the checks within segments share: the past of each segment, and one finding for all that are off."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from math import sqrt
from typing import NamedTuple

from tieout.gate.checks.series import RECENT_BATCHES, Series
from tieout.gate.checks.shares import Outcomes
from tieout.gate.findings import finding, segment_of
from tieout.gate.state.baseline import LONG_HISTORY
from tieout.gate.state.batch import Batch
from tieout.gate.state.focus import InSegments
from tieout.gate.state.judgement import Focused
from tieout.gate.state.segments import NO_VALUE, Segments, Tally
from tieout.model.findings import Severity

# A segment is judged if it was measured in this share of the recent batches.
_USUALLY_MEASURED = 0.7


class Odd(NamedTuple):
    """A segment in which a measure is outside its band."""

    tag: str
    rows: int
    usual: float
    value: float
    band: tuple[float, float]
    fault: float
    """Its part of the fault, in a unit that adds up over segments."""
    fit: float
    """How well it explains the fault. A segment that holds just the faulty rows fits best."""
    is_sure: bool


class Division(NamedTuple):
    """What one column's segments show of a fault."""

    column: str
    odd: Sequence[Odd]
    """The largest part of the fault comes first."""
    whole_fault: float


Past = Sequence[tuple[Batch, Segments]]


def divisions(series: Series, type: str) -> Iterator[tuple[str, Segments, Past]]:
    """Each column that divides the batch, with its segments now and in the recent batches."""
    column = series.column or ""
    for divider, now in series.batch.inside.segments.items():
        if column in now.tallies and not series.own_limit(type):
            held = [(batch, batch.inside.segments.get(divider)) for batch in series.looked_into(type)]
            past = [(batch, then) for batch, then in held if then and column in then.tallies][-RECENT_BATCHES:]
            if len(past) >= LONG_HISTORY:
                yield divider, now, past


def is_usually_measured(batches_with_it: int, past: Past) -> bool:
    return batches_with_it >= max(LONG_HISTORY, _USUALLY_MEASURED * len(past))


def outcome(
    series: Series, type: str, metric: str, tally: Tally, found: Sequence[Division], tell: Callable[[Odd], str]
) -> Outcomes:
    """One finding, on the division that explains the fault best."""
    if not found:
        return
    best = max(found, key=lambda division: sum(odd.fit for odd in division.odd) / sqrt(len(division.odd)))
    worst, rows = best.odd[0], sum(series.batch.inside.segments[best.column].rows)
    label = series.batch.inside.labels.get(best.column, {}).get(worst.tag)
    segment = segment_of(best.column, label, worst.fault / best.whole_fault, worst.rows / rows)
    where = f"one {best.column}, which has {worst.rows / rows:.1%} of the rows"
    if worst.tag == NO_VALUE:
        where = f"the {worst.rows / rows:.1%} of the rows that have no {best.column}"
    message = f"{tell(worst)} in {where}."
    if len(best.odd) > 1:
        message += f" {len(best.odd) - 1} more values of {best.column} are off too."
    severity: Severity = "CRITICAL" if worst.is_sure else "WARNING"
    told = finding(type, severity, series.column, metric, worst.usual, worst.value, message, worst.band)
    yield Focused(replace(told, segment=segment), InSegments(best.column, tuple(odd.tag for odd in best.odd), tally))
