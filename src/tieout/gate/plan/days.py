"""A table that holds its past, day by day: which of its days and hours are complete."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from statistics import median

from tieout.gate import naming
from tieout.gate.plan.watermark import JUST_AFTER
from tieout.gate.state.baseline import KEPT_DAYS, RECENT_READINGS, Baseline, Calendar, Completeness
from tieout.gate.state.clock import DAY, HOUR, MINUTE, WEEK
from tieout.gate.state.observation import Days, Observation
from tieout.gate.state.rows import TimeRange

# A table with fewer days may be one that is rebuilt to hold today and yesterday.
_FEWEST_DAYS = 3
# A day with this share of its final rows is complete. Once the day is over, the smaller share is enough.
_COMPLETE = 0.95
_MOSTLY_COMPLETE = 0.6
# The completeness curve is read from the last week's points that were taken at about this time of day.
_RECENT_POINTS = 7
_SIMILAR_LAG = 1.5 * HOUR
# Hours are judged only in a table that is read this often, by its last dozen readings, and whose rows are this fresh.
_LONGEST_WAIT = 3 * HOUR
_READINGS_FOR_WAIT = 12
_OLDEST_LIVE_ROW = 6 * HOUR


def day_column(observation: Observation) -> str | None:
    """The time column that could divide the table into days."""
    watermark = observation.position.watermark
    if watermark.time_column is None or watermark.value is None:
        return None
    if naming.marks_changes(watermark.time_column) and not observation.outline.config.time_column:
        return None
    return watermark.time_column


def time_range(observation: Observation, column: str, start: float, end: float) -> TimeRange:
    known = [observation.position.least_key, *observation.least_keys]
    return TimeRange(column, start, end, next((key for key in reversed(known) if key and key.since <= start), None))


def plan_hour_count(observation: Observation, calendar: Calendar) -> TimeRange | None:
    """The rows to count by hour: those from the last day that was judged on. None means that no count is needed."""
    column, watermark = day_column(observation), observation.position.watermark
    if column is None or watermark.value is None:
        return None
    newest_day = int(watermark.value // DAY)
    # Even in a table that has not changed, the newest day may have become complete as time passed.
    awaits_newest_day = watermark.by_day and (calendar.last_day or 0) < newest_day
    if not (observation.has_changed or awaits_newest_day):
        return None
    first_day = newest_day - KEPT_DAYS
    if calendar.last_day is not None:
        first_day = max(first_day, calendar.last_day)
    return time_range(observation, column, float(first_day * DAY), watermark.value + JUST_AFTER)


def divide_into_days(
    observation: Observation, baseline: Baseline, counted_hours: Mapping[int, int], now: float
) -> Days | None:
    """The table's days, from the rows that were just counted in each hour. None means that it holds too few."""
    held, watermark = baseline.calendar, observation.position.watermark
    rows = Counter[int]()
    for hour, count in counted_hours.items():
        rows[hour // 24] += count
    is_first_count = not watermark.by_day
    if watermark.time_column is None or watermark.value is None or (is_first_count and len(rows) < _FEWEST_DAYS):
        return None

    newest, hours = watermark.value, {**held.hours, **counted_hours}
    newest_day = int(newest // DAY)
    lag = now - newest_day * DAY
    curve = _extended_curve(held, rows, newest_day)
    is_complete = _newest_day_is_complete(baseline, hours, curve, newest, now)
    last_day = newest_day if is_complete else newest_day - 1
    newest_hour = int(newest // HOUR)
    last_hour = newest_hour if _newest_hour_is_complete(baseline, newest, now, HOUR) else newest_hour - 1
    new_hours: list[int] = []
    if observation.has_changed and not is_first_count and _is_watched_by_hour(baseline, hours, newest, now):
        new_hours = _completed(hours, held.last_hour, last_hour)[-24:]
    return Days(
        column=watermark.time_column,
        is_first_count=is_first_count,
        rows=rows,
        hours=hours,
        newest_day=newest_day,
        lag=lag,
        newest_share=_usual_share(curve, lag),
        completeness=curve,
        last_day=last_day,
        last_hour=last_hour,
        new_days=_completed(rows, held.last_day, last_day),
        new_hours=new_hours,
        rows_in_new_hours=sum(counted_hours.get(hour, 0) for hour in new_hours),
    )


def _completed(periods: Mapping[int, int], last_judged: int | None, last_complete: int) -> list[int]:
    unjudged = [period for period in sorted(periods) if last_judged is None or period > last_judged]
    return [period for period in unjudged if period <= last_complete]


def _extended_curve(held: Calendar, rows: Counter[int], newest_day: int) -> list[Completeness]:
    """The completeness curve, with a point for the last reading's newest day once its final count is known."""
    curve, then = list(held.completeness), held.newest
    if then and then.day < newest_day and rows[then.day]:
        curve.append(Completeness(then.lag, min(1.0, then.rows / rows[then.day])))
    return curve


def _usual_share(curve: Sequence[Completeness], lag: float) -> float | None:
    shares = [point.share for point in curve if abs(point.lag - lag) <= _SIMILAR_LAG]
    return median(shares[-_RECENT_POINTS:]) if shares else None


def _newest_day_is_complete(
    baseline: Baseline, hours: Mapping[int, int], curve: Sequence[Completeness], newest: float, now: float
) -> bool:
    newest_day = int(newest // DAY)
    lag, recent = now - newest_day * DAY, curve[-_RECENT_POINTS:]
    # The clock cannot tell whether a day of long ago is complete. A backfill that stopped in mid-day may do so again.
    is_backfilling = lag > WEEK and min((point.share for point in recent), default=0) < _COMPLETE

    # The best guide is how complete the earlier days were by this time.
    if not is_backfilling:
        share = _usual_share(curve, lag)
        if share is not None:
            return share >= _COMPLETE or (share >= _MOSTLY_COMPLETE and lag >= DAY)
        if any(point.share >= _COMPLETE and point.lag < lag for point in recent):
            return True

    if not _has_times_of_day(hours):
        return lag >= DAY

    # Next, a day is complete if its rows have reached the hour at which the earlier days ended.
    final_hours = {hour // 24: hour % 24 for hour in sorted(hours) if hour // 24 < newest_day}
    usual_final_hour = median(final_hours.values()) if final_hours else 23
    if newest % DAY // HOUR >= usual_final_hour and _newest_hour_is_complete(baseline, newest, now, DAY):
        return True

    # Last, it is complete once it has been over for as long as rows usually take to arrive, or for half a day.
    ages = [entry.age for entry in baseline.history[-RECENT_READINGS:] if entry.age is not None]
    usual_delay = min(median(ages), DAY / 2) if ages else DAY / 2
    return not is_backfilling and lag >= DAY + usual_delay


def _has_times_of_day(hours: Mapping[int, int]) -> bool:
    """A column of dates puts every row at midnight."""
    return any(hour % 24 for hour in hours)


def _newest_hour_is_complete(baseline: Baseline, newest: float, now: float, cycle: int) -> bool:
    """It is complete if it is over, or if each load stamps all its rows alike and this is one such load."""
    if now // HOUR > newest // HOUR:
        return True
    if baseline.watermark.value is None:
        return False
    # Such a load moves the watermark by a whole number of cycles, give or take a minute.
    advance = newest - baseline.watermark.value
    return advance >= cycle - MINUTE and (advance + MINUTE) % cycle <= 2 * MINUTE


def _is_watched_by_hour(baseline: Baseline, hours: Mapping[int, int], newest: float, now: float) -> bool:
    readings = [*(entry.at for entry in baseline.history[-_READINGS_FOR_WAIT:]), now]
    waits = [later - earlier for earlier, later in pairwise(readings)]
    if baseline.calendar.last_hour is None or not waits:
        return False
    has_several_hours_a_day = len({hour % 24 for hour in hours}) > 1
    return has_several_hours_a_day and median(waits) <= _LONGEST_WAIT and now - newest <= _OLDEST_LIVE_ROW
