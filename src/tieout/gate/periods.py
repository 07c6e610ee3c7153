"""A table that holds its past, day by day: which days and hours are complete, and their row counts."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

from tieout.gate import volume
from tieout.gate.bands import median
from tieout.gate.baseline import KEPT_DAYS, KEPT_HOURLY_DAYS, LONG_HISTORY, Baseline, Calendar
from tieout.gate.findings import Verdict, finding
from tieout.gate.rules import TableRules
from tieout.gate.subject import DAY, HOUR, WEEK

_RIPE, _UNRIPE = 0.95, 0.6


class Periods:
    """``hours`` holds the row counts that were just measured, from the day of ``Periods.start`` on."""

    def __init__(self, baseline: Baseline, hours: Mapping[int, int], newest: float, now: float) -> None:
        self._baseline, self._held, self._newest, self._now = baseline, baseline.calendar, newest, now
        self._hours = {**self._held.hours, **hours}
        self.rows = Counter[int]()
        for hour, rows in hours.items():
            self.rows[hour // 24] += rows
        self.newest_day = int(newest // DAY)
        self._lag = now - self.newest_day * DAY
        self._ripeness = list(self._held.ripeness)
        if (tail := self._held.tail) and tail[0] < self.newest_day and self.rows[tail[0]]:
            self._ripeness.append((tail[2], min(1.0, tail[1] / self.rows[tail[0]])))
        alike = [share for lag, share in self._ripeness if abs(lag - self._lag) <= 1.5 * HOUR]
        self._share = median(alike[-7:]) if alike else None
        # The clock cannot tell whether a day of long ago is complete. A backfill that stopped in mid-day may again.
        self._backfilling = self._lag > WEEK and min((share for _, share in self._ripeness[-7:]), default=0) < _RIPE
        self.last_day = self.newest_day if self._newest_is_complete() else self.newest_day - 1
        known = self._held.last_day
        self.new_days = [day for day in sorted(self.rows) if (known is None or day > known) and day <= self.last_day]

    @staticmethod
    def start(calendar: Calendar, newest: float) -> float:
        earliest = int(newest // DAY) - KEPT_DAYS
        return float(DAY * (earliest if calendar.last_day is None else max(earliest, calendar.last_day)))

    def _newest_is_complete(self) -> bool:
        if self._share is not None and not self._backfilling:
            return self._share >= _RIPE or (self._share >= _UNRIPE and self._lag >= DAY)
        if not self._backfilling and any(share >= _RIPE and lag < self._lag for lag, share in self._ripeness[-7:]):
            return True
        last_hours = {hour // 24: hour % 24 for hour in sorted(self._hours) if hour // 24 < self.newest_day}
        usual_end = median(list(last_hours.values())) if last_hours else 23
        if not any(hour % 24 for hour in self._hours):  # dates without times
            return self._lag >= DAY
        if self._newest % DAY // HOUR >= usual_end and self._hour_is_complete(DAY):
            return True
        ages = [step.age for step in self._baseline.steps[-30:] if step.age is not None]
        return not self._backfilling and self._lag >= DAY + min(median(ages) if ages else DAY, DAY / 2)

    def _hour_is_complete(self, cycle: int) -> bool:
        """It is over, or its newest row stands where the last load's did, as when a load stamps all its rows alike."""
        mark = self._baseline.layout.mark
        stamped = mark is not None and self._newest - mark >= cycle - 60 and (self._newest - mark + 60) % cycle <= 120
        return stamped or self._now // HOUR > self._newest // HOUR

    @property
    def last_hour(self) -> int:
        return int(self._newest // HOUR) - (not self._hour_is_complete(HOUR))

    def new_hours(self) -> list[int]:
        """The hours that completed since the last reading, for a table that is read several times a day."""
        steps, known = self._baseline.steps, self._held.last_hour
        times = [*(step.at for step in steps[-12:]), self._now]
        waits = [later - earlier for earlier, later in pairwise(times)]
        if known is None or not waits or median(waits) > 3 * HOUR or self._now - self._newest > 6 * HOUR:
            return []
        several = len({hour % 24 for hour in self._hours}) > 1
        return [hour for hour in sorted(self._hours) if known < hour <= self.last_hour and several][-24:]

    def name(self, day: int) -> str:
        """No date: in a column of dates, that would be the mark."""
        back = self.newest_day - day
        return (
            f"the day {back} before the newest"
            if back > 1
            else "the day before the newest"
            if back
            else "the newest day"
        )

    def _full(self, day: int) -> int:
        """A day's rows, with the late ones that are still to come."""
        return round(self.rows[day] / (self._share or 1)) if day == self.newest_day else self.rows[day]

    def judge_day(self, day: int, rules: TableRules) -> Verdict:
        since = self._baseline.since(None, "volume_drop") / DAY - 2
        days = self._held.days | {earlier: self.rows[earlier] for earlier in self.new_days if earlier < day}
        history = [(float(DAY * at), float(rows)) for at, rows in sorted(days.items()) if at >= since]
        least = self._share or 1.0 if day == self.newest_day else 1.0
        what = self.name(day).capitalize()
        return volume.judge(volume.Counted(float(DAY * day), self.rows[day], what, least=least), history, rules)

    def judge_gaps(self) -> Verdict:
        """Days that were skipped, though their weekday nearly always has rows. Loads have resumed, so it only warns."""
        days, known = self._held.days, self._held.last_day
        if known is None or len(days) < LONG_HISTORY or self._baseline.since(None, "volume_drop") >= known * DAY:
            return Verdict()
        first, skipped = min(days), []
        for day in range(max(known + 1, self.last_day - KEPT_DAYS), self.last_day + 1):
            peers = [days.get(peer, 0) for peer in range(day - 7, first - 1, -7) if peer <= known][:12]
            if not self.rows[day] and peers and median(peers) >= 8 and peers.count(0) <= len(peers) // 5:
                skipped.append(round(median(peers)))
        if not skipped:
            return Verdict()
        message = (
            f"{len(skipped)} of the days since the last reading had no rows, where about {skipped[0]:,} are usual."
        )
        return Verdict([finding("volume_drop", "WARNING", None, "batch_row_count", skipped[0], 0, message, (1, None))])

    def judge_hour(self, hour: int, rules: TableRules) -> Verdict:
        since = self._baseline.since(None, "volume_drop")
        same = [(float(HOUR * at), float(rows)) for at, rows in sorted(self._hours.items()) if (hour - at) % 24 == 0]
        history = [(at, rows) for at, rows in same if since <= at < hour * HOUR]
        # There are 24 times as many hours as days to be unlucky in.
        counted = volume.Counted(float(HOUR * hour), self._hours[hour], "One of the newest hours", z=volume.Z + 1.2)
        return Verdict(volume.judge(counted, history, rules).findings)

    def following(self) -> Calendar:
        held, newest = self._held, self.newest_day
        days = held.days | {day: self._full(day) for day in self.rows if day <= self.last_day}
        tail = (newest, self.rows[newest], self._lag)
        if held.tail and (held.tail[0], held.tail[1]) == tail[:2]:
            tail = held.tail
        # A table that is loaded once a month needs a longer memory to show its rhythm.
        hours = sorted(self._hours)
        recent = [hour for hour in hours if hour // 24 > newest - KEPT_HOURLY_DAYS]
        return replace(
            held,
            days={day: rows for day, rows in days.items() if day >= newest - KEPT_DAYS},
            hours={hour: self._hours[hour] for hour in hours[-max(len(recent), 30) :]},
            last_day=max(self.last_day, held.last_day or self.last_day),
            last_hour=self.last_hour,
            tail=tail,
            ripeness=self._ripeness[-30:],
        )
