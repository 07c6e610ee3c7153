"""Whether a table has been silent for longer than its own rhythm allows."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

from tieout.gate.bands import median
from tieout.gate.baseline import Baseline
from tieout.gate.findings import Verdict, finding
from tieout.gate.subject import DAY, HOUR, WEEK
from tieout.gate.volume import SHORTEST_RHYTHM
from tieout.model.findings import Severity
from tieout.model.records import Point

_GRACE = 0.75 * HOUR
_FEWEST_GAPS = 4


def judge(baseline: Baseline, now: float, newest: float | None, loaded: bool, own_limit: float | None) -> Verdict:
    """``newest`` is the newest time in the table, if it has a time column; ``loaded``, whether it has new rows."""
    steps = baseline.steps
    last = newest if newest is not None else now if loaded or not steps else steps[-1].at
    due = last + own_limit * HOUR if own_limit else _due(baseline, now, newest, loaded)
    if due is None:
        return Verdict()
    hours, limit = round((now - last) / HOUR, 1), round(max(0.0, due - last) / HOUR, 1)
    verdict = Verdict(points=[Point(None, "hours_since_update", hours, 0, limit)])
    accepted = baseline.since(None, "freshness_stale")
    if now < due or accepted >= due:
        return verdict
    loads = _loads(baseline, newest)
    gaps = [later - earlier for earlier, later in pairwise(loads)]
    # One missed load is all but certain only for a table that has been on time for weeks.
    punctual = len(gaps) >= 20 and max(gaps) <= 1.25 * median(gaps) and median(gaps) >= DAY / 2
    severity: Severity = "CRITICAL" if punctual or now - last >= 2.5 * (due - last) else "WARNING"
    usual = round(median([step.age or 0 for step in steps]) / HOUR, 1) if newest is not None and steps else limit
    what = "The newest row is" if newest is not None else "The last change is"
    message = f"{what} {hours:,} hours old, where new rows were due after {limit:,} hours."
    verdict.findings.append(
        finding("freshness_stale", severity, None, "hours_since_update", usual, hours, message, (0, limit))
    )
    return verdict


def _loads(baseline: Baseline, newest: float | None) -> list[float]:
    """When the gate saw new rows."""
    return [step.at for place, step in enumerate(baseline.steps) if step.moved or newest is None or place == 0]


def _due(baseline: Baseline, now: float, newest: float | None, loaded: bool) -> float | None:
    """A table is late once both its rows' own times and the loads that the gate has seen say so."""
    loads, steps = _loads(baseline, newest), baseline.steps
    if not loads or (loaded and newest is None):
        return None
    cycle = median([later - earlier for earlier, later in pairwise(loads)]) if len(loads) > 1 else 0
    ages = sorted(step.age for step in steps[-30:] if step.age is not None and step.at in loads)
    by_loads = None
    if cycle >= SHORTEST_RHYTHM:
        # The gate sees a load only at its next check, and that wait is grace already.
        gap, waited = _usual_gap(loads, loads[-1], now), median([step.unwatched for step in steps[-30:]])
        by_loads = loads[-1] + gap + max(0.0, max(gap / 10, 2 * HOUR) - waited) - 60
    hours = [hour * float(HOUR) for hour in sorted(baseline.calendar.hours)]
    if newest is None or len(hours) <= _FEWEST_GAPS or not ages:
        return by_loads if len(loads) > _FEWEST_GAPS and not loaded else None
    gap, age = _usual_gap(hours, newest, now), ages[len(ages) * 3 // 4]
    if age > max(WEEK, 3 * gap):  # a table of old rows, whose times say nothing about its loads
        return by_loads if len(loads) > _FEWEST_GAPS and not loaded else None
    live = age <= _usual_gap(hours, newest - age, newest - age) + _GRACE and (not cycle or cycle < DAY / 2)
    due = newest + gap + _GRACE + (age if live else 0)
    if gap > DAY + 2 * HOUR and not live:
        # The next day that has rows is loaded as long after its start as the others were.
        lags = [step.at - (step.at - step.age) // DAY * DAY for step in steps[-30:] if step.age is not None]
        due = max(due, (newest + gap) // DAY * DAY + median(lags) - 60)
    if loaded:
        return max(due, newest + age + 1.1 * max(DAY, cycle, gap))
    return max(due, by_loads or (due if live else loads[-1] + DAY - 60))


def _usual_gap(times: Sequence[float], start: float, now: float) -> float:
    """The longest silence that is normal from ``start`` on: in general, or at this time of the day or week."""
    gaps = sorted(later - earlier for earlier, later in pairwise(times))
    quarter, three_quarters = gaps[len(gaps) // 4], gaps[(len(gaps) - 1) * 3 // 4]
    usual = three_quarters + 4 * max(0.0, three_quarters - quarter)
    end = min(now, start + WEEK)
    for cycle, most in ((DAY, 14), (WEEK, 5)):
        longest = []
        for back in range(1, most + 1):
            first, last = (bisect_right(times, moment - back * cycle) for moment in (start, end))
            if first and (span := times[first - 1 : last + 1])[1:]:
                longest.append(max(later - earlier for earlier, later in pairwise(span)))
        # The lower middle, so that one past outage does not become the rule.
        if len(longest) >= (3 if cycle == DAY else 1):
            usual = max(usual, sorted(longest)[(len(longest) - 1) // 2])
    return usual
