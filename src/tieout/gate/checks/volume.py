"""Row counts against what a table's own past predicts: of the whole, of a batch, and of what was lost."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from math import exp, log, sqrt
from typing import NamedTuple

from tieout.gate.checks import fixed
from tieout.gate.checks.forecast import ABOVE, BELOW, forecast, median
from tieout.gate.config import TableConfig
from tieout.gate.findings import GateFinding, finding
from tieout.gate.state.baseline import LONG_HISTORY, Baseline, HistoryEntry
from tieout.gate.state.clock import DAY, HOUR, MINUTE, WEEK
from tieout.gate.state.context import RowCounts
from tieout.gate.state.judgement import Judgement, Metric
from tieout.model.findings import Severity, passes
from tieout.model.records import Point

Z = 3.3
"""Volume is one metric and the commonest fault, so it gets as much of the budget as all columns together."""
SHORTEST_RHYTHM = 5 * MINUTE
"""Readings that are closer together than this show someone at work on the table, and not its schedule."""

# A change matters from this share of the rows, and from this many rows.
_SHARE_MATTERS = 0.12
_ROWS_MATTER = 3
# A count that varies by less than this many square roots varies by chance alone.
_COUNTING_NOISE = 2
# A count of fewer rows can halve by chance.
_FEWEST_TO_HALVE = 20
# In a table of fewer rows, a count that is merely the lowest so far is no sure fault.
_FEWEST_FOR_A_RECORD = 30
# A count is clearly the lowest ever at this share of the record.
_BELOW_THE_RECORD = 0.8
# A CRITICAL count is this many times further off than any before, and than its band allows.
_FAR_OUTSIDE = 1.5
# Reaching a limit counts, so a limit is moved by this many rows against rounding.
_SLACK = 1e-6
# The exponential of a larger number is no row count, and could overflow.
_LARGEST_LOGARITHM = 60
# A reading that comes within this range of its usual time is expected to bring one usual batch.
_ON_TIME = (0.8, 1.2)
# A table has only grown once it has done so this often.
_READINGS_TO_PROVE_GROWTH = 5


class Count(NamedTuple):
    """A row count to judge."""

    at: float
    rows: int
    what: str
    """It is the subject of the finding's message."""
    metric: str = "batch_row_count"
    least: float = 1.0
    most: float = 1.0
    """The count may amount to between ``least`` and ``most`` usual batches."""
    z: float = Z


def check_count(count: Count, history: RowCounts, config: TableConfig) -> Judgement:
    if len(history) < LONG_HISTORY:
        return Judgement()
    times, counts = zip(*history, strict=True)
    rows, is_whole_table = count.rows, count.metric == "row_count"
    typical, lowest = median(counts), min(counts)
    # Counts are forecast on a logarithmic scale. The offset gives an empty batch a logarithm too.
    offset = 1 + typical / 100
    expected = forecast(times, [log(earlier + offset) for earlier in counts], count.at)
    varies_by_chance = expected.spread * sqrt(typical) < _COUNTING_NOISE

    def as_rows(logarithm: float) -> float:
        return max(0.0, exp(min(logarithm, _LARGEST_LOGARITHM)) - offset)

    def band(centre: float) -> tuple[float, float]:
        usual = as_rows(centre)
        # By chance, a quiet day varies more than the days that the spread came from.
        widening = sqrt(max(1.0, typical / max(1.0, usual))) if varies_by_chance else 1
        low = as_rows(centre - widening * expected.reach(count.z, BELOW))
        low = min(low, usual * (1 - _SHARE_MATTERS), usual - _ROWS_MATTER)
        high = as_rows(centre + widening * expected.reach(count.z, ABOVE))
        high = max(high, usual * (1 + _SHARE_MATTERS), usual + _ROWS_MATTER)
        if drop := config.limit("volume_drop"):
            low = usual * (1 - drop / 100) + _SLACK
        elif usual >= _FEWEST_TO_HALVE:
            # Whatever the spread, a loss of half the rows is found if it is also unheard of.
            unheard_of = lowest if is_whole_table else _BELOW_THE_RECORD * lowest
            low = max(low, min(usual / 2 + _SLACK, unheard_of))
        if growth := config.limit("volume_spike"):
            high = usual * (1 + growth / 100) - _SLACK
        return max(0.0, low) * count.least, high * count.most

    usual, (low, high) = as_rows(expected.centre), band(expected.centre)
    judgement = Judgement([], [Point(None, count.metric, rows, low, high)], frozenset({Metric(None, count.metric)}))
    if any(least <= rows <= most for least, most in map(band, expected.centres)):
        return judgement

    # A CRITICAL count is past the fixed CRITICAL limit, which is half or four times the usual, and is unheard of.
    if rows < low:
        type, side, due = "volume_drop", BELOW, usual * count.least
        is_large, is_record = rows <= due / 2 + _SLACK, rows < lowest
    else:
        type, side, due = "volume_spike", ABOVE, usual * count.most
        is_large, is_record = rows >= due * 4 - _SLACK, rows > max(counts)
    gap = abs(log(rows + offset) - log(due + offset))
    is_far = gap > _FAR_OUTSIDE * max(expected.worst(side), expected.reach(count.z, side))
    if is_whole_table:
        is_unheard_of = is_far or (is_record and typical >= _FEWEST_FOR_A_RECORD)
    else:
        may_be_first_weekend = SHORTEST_RHYTHM * len(times) < count.at - times[0] < WEEK - HOUR
        is_unheard_of = is_far and not may_be_first_weekend
    severity: Severity = "CRITICAL" if is_large and is_unheard_of else "WARNING"
    message = f"{count.what} has {rows:,} rows, where {low:,.0f} to {high:,.0f} were expected."
    found = finding(type, severity, None, count.metric, round(usual), rows, message, (round(low), round(high)))
    return replace(judgement, findings=[found])


def check_rebuilt(baseline: Baseline, refused: RowCounts, now: float, rows: int, config: TableConfig) -> Judgement:
    """The whole count of a table that is not known to grow."""
    entries = baseline.volume_history
    history = sorted([*((entry.at, float(entry.rows)) for entry in entries), *_weekly_dips(refused, entries, now)])
    before, peak = _reference_counts(baseline, rows)
    by_fixed_limits = fixed.check_row_count(before, peak, rows, config)
    if len(history) < LONG_HISTORY:
        return by_fixed_limits
    by_history = check_count(Count(now, rows, "The table", "row_count"), history, config)
    # A slide in small steps drags the forecast along with it, but the fixed limit adds the steps up.
    slides = [one for one in by_fixed_limits.findings if (one.type, one.severity) == ("volume_drop", "CRITICAL")]
    is_lowest_ever = rows < _BELOW_THE_RECORD * min(count for _, count in history)
    is_large_enough = median([count for _, count in history]) >= _FEWEST_FOR_A_RECORD
    if slides and is_lowest_ever and is_large_enough and passes(by_history.findings):
        return replace(by_history, findings=slides)
    return by_history


def _reference_counts(baseline: Baseline, rows: int) -> tuple[int, int]:
    """The counts that growth and a drop are measured from. One high or low reading must not become the rule."""
    before, peak = baseline.profile.rows, baseline.peak
    entries = baseline.volume_history[-2 * LONG_HISTORY :]
    counts = [entry.rows for entry in entries]
    was_replaced = any(new.lost >= old.rows for old, new in pairwise(entries))
    goes_up_and_down = counts not in (sorted(counts), sorted(counts, reverse=True))
    if not (was_replaced or goes_up_and_down):
        return before, peak
    if rows >= before:
        return max(before, round(median(counts))), peak
    # A drop is measured from the lower median of the counts up to the peak, in case the peak was a spike.
    place_of_peak = max(place for place, count in enumerate(counts) if count >= min(peak, max(counts)))
    until_peak = sorted(counts[: place_of_peak + 1])
    return before, min(peak, until_peak[place_of_peak // 2])


def _weekly_dips(refused: RowCounts, entries: Sequence[HistoryEntry], now: float) -> RowCounts:
    """The refused counts that came on this weekday three weeks running, and mended by themselves each time.

    A quiet weekend is CRITICAL by the fixed limits, so without this it could never be learned.
    """
    dips = []
    for weeks in (1, 2, 3):
        then = now - weeks * WEEK
        was_mended = any(then + DAY / 2 < entry.at < then + WEEK - DAY / 2 for entry in entries)
        if not was_mended:
            return []
        if any(abs(entry.at - then) < DAY / 2 for entry in entries):
            continue
        refused_then = [(at, rows) for at, rows in refused if abs(at - then) < DAY / 2 and rows and at > entries[0].at]
        if not refused_then:
            return []
        dips.append(refused_then[-1])
    return dips


def check_additions(baseline: Baseline, now: float, added: int, config: TableConfig) -> Judgement:
    """The rows added since the last reading, where no time column divides them into days."""
    changes = list(pairwise(baseline.volume_history))
    history = [(new.at, float(new.rows - old.rows)) for old, new in changes if new.rows > old.rows]
    if len(history) < LONG_HISTORY:
        return Judgement()
    loads = [at for at, _ in history]
    usual_wait = median([later - earlier for earlier, later in pairwise(loads)])
    batches_due = (now - loads[-1]) / usual_wait if usual_wait >= SHORTEST_RHYTHM else 1.0
    is_early, is_late = batches_due < _ON_TIME[0], batches_due > _ON_TIME[1]
    # No new rows are no fault if none are due yet, or if the table has changed without growing before.
    if added <= 0 and (is_early or len(history) < len(changes)):
        return Judgement()
    least, most = batches_due if is_early else 1.0, batches_due if is_late else 1.0
    return check_count(Count(now, max(0, added), "The batch", least=least, most=most), history, config)


def check_losses(baseline: Baseline, rows: int, lost: int, config: TableConfig) -> list[GateFinding]:
    """Any shrinking of a table that has only grown. A past incident does not count as its habit."""
    before, changes = baseline.profile.rows, baseline.history[1:]
    losses = [entry for entry in changes if entry.lost]
    has_proven_growth = len(changes) - len(losses) >= _READINGS_TO_PROVE_GROWTH and baseline.grows
    holds_its_past = len(baseline.calendar.days) >= LONG_HISTORY
    if not lost or not (has_proven_growth or holds_its_past):
        return []
    # Losses are a habit if one passed without a finding, or if more than one change in ten had one.
    if not all(entry.unusual for entry in losses) or len(losses) > max(1, len(changes) // 10):
        return []
    # Under a growing count, a few rows may only have had their time corrected.
    if rows >= before and (not has_proven_growth or lost < before / 100):
        return []
    if lost * 100 < (config.limit("volume_drop") or 0) * before:
        return []
    message = f"{lost:,} of the {before:,} earlier rows are gone from a table that has only grown."
    left = rows if rows < before else before - lost
    return [finding("volume_drop", "WARNING", None, "row_count", before, left, message, (before, None))]
