"""The row counts of days and hours, in a table that holds its past."""

from dataclasses import replace

from tieout.gate.checks import volume
from tieout.gate.checks.forecast import median
from tieout.gate.config import TableConfig
from tieout.gate.findings import GateFinding, finding
from tieout.gate.state.baseline import KEPT_DAYS, LONG_HISTORY, Baseline
from tieout.gate.state.clock import DAY, HOUR, date_of
from tieout.gate.state.judgement import Judgement
from tieout.gate.state.observation import Days

# There are 24 times as many hours as days to be unlucky in, so their bands are wider.
_Z_FOR_HOURS = volume.Z + 1.2
# An accepted row count is that of a day that began up to two days before it was accepted.
_DAYS_BEFORE_ACCEPTING = 2
# A weekday is judged by its last twelve weeks. With fewer rows than this, it can be empty by chance.
_WEEKS_REMEMBERED = 12
_FEWEST_ROWS_TO_MISS = 8


def check_day(days: Days, day: int, baseline: Baseline, config: TableConfig) -> Judgement:
    first_day = baseline.since(None, "volume_drop") / DAY - _DAYS_BEFORE_ACCEPTING
    counts = {**baseline.calendar.days, **{earlier: days.rows[earlier] for earlier in days.new_days if earlier < day}}
    history = [(float(DAY * earlier), float(rows)) for earlier, rows in sorted(counts.items()) if earlier >= first_day]
    # The newest day may still be waiting for its late rows.
    share_due = days.newest_share if day == days.newest_day and days.newest_share else 1.0
    count = volume.Count(float(DAY * day), days.rows_on(day), f"The day {date_of(day)}", least=share_due)
    judgement = volume.check_count(count, history, config)
    return replace(judgement, findings=[replace(found, period=str(date_of(day))) for found in judgement.findings])


def check_new_hours(days: Days, baseline: Baseline, config: TableConfig) -> list[GateFinding]:
    """Each new hour is judged against the same hour of earlier days."""
    since, findings = baseline.since(None, "volume_drop"), list[GateFinding]()
    for hour in days.new_hours:
        peers = [peer for peer in sorted(days.hours) if peer < hour and (hour - peer) % 24 == 0]
        history = [(float(HOUR * peer), float(days.hours[peer])) for peer in peers if HOUR * peer >= since]
        count = volume.Count(float(HOUR * hour), days.hours[hour], f"The hour {hour_name(hour)}", z=_Z_FOR_HOURS)
        judgement = volume.check_count(count, history, config)
        findings += [replace(found, period=hour_name(hour)) for found in judgement.findings]
    return findings


def hour_name(hour: int) -> str:
    return f"{date_of(hour // 24)}T{hour % 24:02}:00Z"


def check_skipped_days(days: Days, baseline: Baseline) -> list[GateFinding]:
    """Days that are empty, though their weekday nearly always has rows. Loads have resumed, so this only warns."""
    counts, last_judged = baseline.calendar.days, baseline.calendar.last_day
    if last_judged is None or len(counts) < LONG_HISTORY or baseline.since(None, "volume_drop") >= last_judged * DAY:
        return []
    first_known, usual_rows = min(counts), {}
    for day in range(max(last_judged + 1, days.last_day - KEPT_DAYS), days.last_day + 1):
        same_weekday = [peer for peer in range(day - 7, first_known - 1, -7) if peer <= last_judged]
        peers = [counts.get(peer, 0) for peer in same_weekday[:_WEEKS_REMEMBERED]]
        if days.rows_on(day) or not peers:
            continue
        is_seldom_empty = peers.count(0) <= len(peers) // 5
        if is_seldom_empty and median(peers) >= _FEWEST_ROWS_TO_MISS:
            usual_rows[day] = round(median(peers))
    if not usual_rows:
        return []
    first = min(usual_rows)
    others = f", nor had {len(usual_rows) - 1} more of the days since" if len(usual_rows) > 1 else ""
    message = f"The day {date_of(first)} had no rows{others}, where about {usual_rows[first]:,} are usual."
    found = finding("volume_drop", "WARNING", None, "batch_row_count", usual_rows[first], 0, message, (1, None))
    return [replace(found, period=str(date_of(first)))]
