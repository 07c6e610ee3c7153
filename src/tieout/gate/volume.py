"""Row counts against what a table's own past predicts: of the whole, of a batch, and what was lost."""

from collections.abc import Sequence
from itertools import pairwise
from math import exp, log, sqrt
from typing import NamedTuple

from tieout.gate import fixed
from tieout.gate.bands import forecast, median
from tieout.gate.baseline import LONG_HISTORY, Baseline, Step
from tieout.gate.findings import Verdict, finding
from tieout.gate.rules import TableRules
from tieout.gate.subject import DAY, HOUR, WEEK
from tieout.model.findings import Severity
from tieout.model.records import Point

Z = 3.3
"""Volume is one measure and the commonest fault, so it gets as much of the budget as all columns together."""
_MATTERS = 0.12
SHORTEST_RHYTHM = 300
"""Readings closer together than this are someone at work on the table, not its schedule."""

Counts = Sequence[tuple[float, float]]
"""Times, each with a row count."""


class Counted(NamedTuple):
    """A count to judge."""

    at: float
    rows: int
    what: str
    metric: str = "batch_row_count"
    least: float = 1.0
    most: float = 1.0
    """How many usual batches it may amount to."""
    z: float = Z


def judge(counted: Counted, history: Counts, rules: TableRules) -> Verdict:
    if len(history) < LONG_HISTORY:
        return Verdict()
    times, counts = zip(*history, strict=True)
    rows, floor = counted.rows, 1 + median(counts) / 100
    expected = forecast(times, [log(count + floor) for count in counts], counted.at)

    def count(value: float) -> float:
        return max(0.0, exp(min(value, 60)) - floor)

    def band(centre: float) -> tuple[float, float]:
        usual = count(centre)
        # A quiet day is noisier than the days that the spread came from.
        widen = sqrt(max(1.0, median(counts) / max(1.0, usual))) if expected.spread * sqrt(median(counts)) < 2 else 1
        low = min(count(centre - widen * expected.reach(counted.z, -1)), usual * (1 - _MATTERS), usual - 3)
        high = max(count(centre + widen * expected.reach(counted.z, 1)), usual * (1 + _MATTERS), usual + 3)
        if drop := rules.limit("volume_drop"):
            low = usual * (1 - drop / 100) + 1e-6
        elif usual >= 20:  # whatever the spread, a loss that is unheard of and past the fixed limit is found
            low = max(low, min(usual / 2 + 1e-6, 0.8 * min(counts) if counted.metric != "row_count" else min(counts)))
        if growth := rules.limit("volume_spike"):
            high = usual * (1 + growth / 100) - 1e-6
        return max(0.0, low) * counted.least, high * counted.most

    usual, (low, high) = count(expected.centre), band(expected.centre)
    verdict = Verdict(points=[Point(None, counted.metric, rows, low, high)], covered={(None, counted.metric)})
    if any(least <= rows <= most for least, most in map(band, (expected.centre, *expected.also))):
        return verdict
    side = -1 if rows < low else 1
    edge = usual * (counted.least if side < 0 else counted.most)
    gap = abs(log(rows + floor) - log(edge + floor))
    unheard_of = gap > 1.5 * expected.worst(side) and gap > 1.5 * expected.reach(counted.z, side)
    if counted.metric == "row_count":
        unheard_of = unheard_of or (rows < min(counts) if side < 0 else rows > max(counts))
    elif SHORTEST_RHYTHM * len(times) < counted.at - times[0] < WEEK - HOUR:
        unheard_of = False  # it may be the first weekend
    large = rows <= edge / 2 + 1e-6 if side < 0 else rows >= edge * 4 - 1e-6
    severity: Severity = "CRITICAL" if large and unheard_of else "WARNING"
    message = f"{counted.what} has {rows:,} rows, where {low:,.0f} to {high:,.0f} were expected."
    kind = "volume_drop" if side < 0 else "volume_spike"
    expected_range = (round(low), round(high))
    verdict.findings.append(finding(kind, severity, None, counted.metric, round(usual), rows, message, expected_range))
    return verdict


def of_rebuilt(baseline: Baseline, refused: Counts, now: float, rows: int, rules: TableRules) -> Verdict:
    """The whole count of a table that is not known to grow."""
    steps = baseline.steps_since("volume_drop")
    history = [(step.at, float(step.rows)) for step in steps]
    weekly = _weekly_dips(refused, steps, now)
    verdict = judge(Counted(now, rows, "The table", "row_count"), sorted([*history, *weekly]), rules)
    by_fixed = fixed.row_count(*_references(baseline, rows), rows, rules)
    if not verdict.covered:
        return by_fixed
    lowest = min(count for _, count in (*history, *weekly))
    sliding = [found for found in by_fixed.findings if found.type == "volume_drop" and found.severity == "CRITICAL"]
    if sliding and rows < 0.8 * lowest and all(found.severity != "CRITICAL" for found in verdict.findings):
        verdict.findings = sliding
    return verdict


def _references(baseline: Baseline, rows: int) -> tuple[int, int]:
    """The counts that growth and a drop are measured from. One high or low reading must not become the rule."""
    before, peak = baseline.profile.rows, baseline.peak
    steps = baseline.steps_since("volume_drop")[-LONG_HISTORY * 2 :]
    counts = [step.rows for step in steps]
    replaced = any(new.lost >= old.rows for old, new in pairwise(steps))
    if len(counts) < 2 or not (replaced or (sorted(counts) != counts and sorted(counts, reverse=True) != counts)):
        return before, peak
    earlier = sorted(counts[: max(place for place, count in enumerate(counts) if count >= min(peak, max(counts))) + 1])
    if rows < before:
        return before, min(peak, earlier[(len(earlier) - 1) // 2])
    return max(before, round(median(counts))), peak


def _weekly_dips(refused: Counts, steps: Sequence[Step], now: float) -> Counts:
    """Refused counts that came on this weekday three weeks running, and mended by themselves each time.

    A quiet weekend is CRITICAL by the fixed limits, so without this it could never be learned.
    """
    dips = []
    for weeks in (1, 2, 3):
        then = now - weeks * WEEK
        learned = [(step.at, float(step.rows)) for step in steps if abs(step.at - then) < DAY / 2]
        near = [(at, rows) for at, rows in refused if abs(at - then) < DAY / 2 and rows and at > steps[0].at]
        if not (near or learned) or not any(then + DAY / 2 < step.at < then + WEEK - DAY / 2 for step in steps):
            return []
        dips += [] if learned else near[-1:]
    return dips


def of_additions(baseline: Baseline, now: float, added: int, rules: TableRules) -> Verdict:
    """The rows added since the last reading, where no time column divides them into days."""
    steps = baseline.steps_since("volume_drop")
    history = [(new.at, float(new.rows - old.rows)) for old, new in pairwise(steps) if new.rows > old.rows]
    if len(history) < LONG_HISTORY or (added <= 0 and len(history) < len(steps) - 1):
        return Verdict()
    loaded = [at for at, _ in history]
    usual = median([later - earlier for earlier, later in pairwise(loaded)])
    cycles = (now - loaded[-1]) / usual if usual >= SHORTEST_RHYTHM else 1.0
    least, most = (cycles if cycles < 0.8 else 1.0), (cycles if cycles > 1.2 else 1.0)
    if added <= 0 and least < 1:
        return Verdict()
    return judge(Counted(now, max(0, added), "The batch", least=least, most=most), history, rules)


def of_losses(baseline: Baseline, rows: int, lost: int, rules: TableRules) -> Verdict:
    """Any shrinking of a table that has only grown. A past incident does not count as its habit."""
    before, steps = baseline.profile.rows, baseline.steps[1:]
    shrunk = [step for step in steps if step.lost]
    proven = len(steps) - len(shrunk) >= 5 and baseline.grows
    if not (proven or len(baseline.calendar.days) >= LONG_HISTORY) or not lost:
        return Verdict()
    if not all(step.unusual for step in shrunk) or len(shrunk) > max(1, len(steps) // 10):
        return Verdict()
    # Under a growing count, a few rows may only have had their time corrected.
    if rows >= before and (not proven or lost < before / 100):
        return Verdict()
    if lost * 100 < (rules.limit("volume_drop") or 0) * before:
        return Verdict()
    message = f"{lost:,} of the {before:,} earlier rows are gone from a table that has only grown."
    left = rows if rows < before else before - lost
    return Verdict([finding("volume_drop", "WARNING", None, "row_count", before, left, message, (before, None))])
