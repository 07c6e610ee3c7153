"""The column check for times that fall at other hours of the day than they used to."""

from collections.abc import Sequence
from math import sqrt

from tieout.gate.checks.odds import Hits, is_unheard_of
from tieout.gate.checks.series import RECENT_BATCHES, Series
from tieout.gate.checks.shares import Outcomes
from tieout.gate.findings import finding
from tieout.gate.state.baseline import LONG_HISTORY
from tieout.gate.state.batch import Batch
from tieout.gate.state.clock import DAY, date_of
from tieout.gate.state.focus import Strangers
from tieout.gate.state.inside import Grouping
from tieout.gate.state.judgement import Focused

_TYPE = "time_of_day_shift"
_HOURS = range(24)
# A distance is the share of the rows that would have to move for two batches to have the same hours.
_DISTANCE_MATTERS = 0.08
_FEWEST_ROWS = 20
# A shift of the clock must explain this share of the distance, and that must pass its record by this factor.
_EXPLAINED_BY_A_SHIFT = 0.45
_PAST_THE_RECORD = 1.1
# A change that no shift explains must be much larger.
_DISTANCE_MATTERS_WITHOUT_A_SHIFT = 0.3
_FAR_PAST_THE_RECORD = 2.5
# A column that has this share of its rows in one hour holds dates, or the time of the load.
_NEARLY_ALL = 0.99
# An hour is strange if it is further than this from every known one, in a column that spreads over several.
_NEARBY = 1
_FEWEST_HOURS = 3
_STRANGE_HOURS_MATTER = 0.01
# Somewhere the clocks change within these dates, as month and day.
_CLOCK_CHANGES = (((3, 8), (4, 8)), ((9, 24), (11, 8)))

Hours = Sequence[float]
"""The share of the rows in each hour of the day."""


def time_of_day(series: Series) -> Outcomes:
    column = series.column or ""
    now, rows = _hours(series.batch, column), series.batch.inside.rows
    past = [(batch, hours) for batch in series.looked_into(_TYPE)[-RECENT_BATCHES:] if (hours := _hours(batch, column))]
    if now is None or len(past) < LONG_HISTORY:
        return
    usual = min(_guides(series.batch, past), key=lambda guide: _distance(now, guide))
    distance = _distance(now, usual)
    if distance < _DISTANCE_MATTERS or _is_a_late_load(now, usual):
        return

    # A batch that is smaller than an earlier one is further from the usual by chance alone.
    record = max(
        min(_distance(hours, guide) for guide in _guides(batch, [other for other in past if other[0] is not batch]))
        * sqrt(max(1.0, batch.inside.rows / rows))
        for batch, hours in past
    )
    shift = min(range(-11, 13), key=lambda hours: (_distance(now, _shifted(usual, hours)), abs(hours)))
    is_shifted = _distance(now, _shifted(usual, shift)) <= (1 - _EXPLAINED_BY_A_SHIFT) * distance
    if is_shifted and abs(shift) == 1 and _may_change_clocks(series.batch.at):
        return
    if is_shifted and distance > _PAST_THE_RECORD * record:
        how_much = "1 hour" if abs(shift) == 1 else f"{abs(shift)} hours"
        message = f"the times of day are about {how_much} {'later' if shift > 0 else 'earlier'} than usual."
    elif distance >= max(_DISTANCE_MATTERS_WITHOUT_A_SHIFT, _FAR_PAST_THE_RECORD * record):
        message = f"{distance:.0%} of the times are at other hours than usual, where at most {record:.0%} were."
    elif now[0] == 1 and all(hours[0] < _NEARLY_ALL for _, hours in past):
        message = "all the times are in the hour after midnight, as they never were before."
    else:
        return
    yield finding(_TYPE, "WARNING", column, "hour_distance", record, distance, message, (0, record))


def empty_hours(series: Series) -> Outcomes:
    """Some rows lie in hours that never had any, as when one source drops its time zone."""
    column, key = series.column or "", (series.column or "", Grouping.HOUR)
    now = series.batch.inside.histograms.get(key, {})
    past = [counts for batch in series.looked_into(_TYPE) if (counts := batch.inside.histograms.get(key))]
    # The time of a load may move to any hour.
    if len(past) < LONG_HISTORY or len(now) < _FEWEST_HOURS or any(len(counts) < _FEWEST_HOURS for counts in past):
        return
    # Longer opening hours, or a change of the clocks, reach the hours next to the known ones.
    known = {(int(hour) + step) % 24 for counts in past for hour in counts for step in range(-_NEARBY, _NEARBY + 1)}
    strange = [hour for hour in now if int(hour) not in known]
    hits = Hits(sum(now[hour] for hour in strange), sum(now.values()))
    if hits.share >= _STRANGE_HOURS_MATTER and is_unheard_of(hits, [Hits(0, sum(counts.values())) for counts in past]):
        message = f"{hits.found:,} of {hits.trials:,} times are at hours of the day that had never had one."
        found = finding(_TYPE, "WARNING", column, "strange_hour_rate", 0.0, hits.share, message, (0, 0))
        yield Focused(found, Strangers(Grouping.HOUR, tuple(strange)))


def _hours(batch: Batch, column: str) -> Hours | None:
    counts = batch.inside.histograms.get((column, Grouping.HOUR), {})
    rows = sum(counts.values())
    return [counts.get(str(hour), 0) / rows for hour in _HOURS] if rows >= _FEWEST_ROWS else None


def _guides(batch: Batch, others: Sequence[tuple[Batch, Hours]]) -> list[Hours]:
    """A batch may look like the week around it, like its weekday, or like the batch next to it."""
    nearest = sorted(others, key=lambda other: abs(other[0].at - batch.at))
    same_weekday = [other for other in others if (other[0].at // DAY - batch.at // DAY) % 7 == 0]
    groups = (nearest[:LONG_HISTORY], same_weekday, nearest[:1])
    return [[sum(hours[hour] for _, hours in group) / len(group) for hour in _HOURS] for group in groups if group]


def _distance(first: Hours, second: Hours) -> float:
    return sum(abs(one - other) for one, other in zip(first, second, strict=True)) / 2


def _shifted(hours: Hours, by: int) -> Hours:
    return [hours[(hour - by) % 24] for hour in _HOURS]


def _is_a_late_load(now: Hours, usual: Hours) -> bool:
    """The time of a load may move to any hour. A date may not leave midnight, nor arrive at it."""
    is_one_moment = max(now) >= _NEARLY_ALL and max(usual) >= _NEARLY_ALL
    return is_one_moment and max(now[0], usual[0]) < _NEARLY_ALL


def _may_change_clocks(at: float) -> bool:
    today = date_of(int(at // DAY))
    return any(first <= (today.month, today.day) <= last for first, last in _CLOCK_CHANGES)
