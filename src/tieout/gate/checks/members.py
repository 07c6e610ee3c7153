"""Column checks on every value of a code: a segment that is gone or far off its share, and a new member of a set."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import log
from typing import NamedTuple

from tieout.gate.checks.forecast import median
from tieout.gate.checks.odds import Hits, chance_of_none, is_unheard_of
from tieout.gate.checks.series import RECENT_BATCHES, Series
from tieout.gate.checks.shares import FAR_OUTSIDE, SURE_FACTOR, Outcomes
from tieout.gate.findings import finding, segment_of
from tieout.gate.state.baseline import LONG_HISTORY
from tieout.gate.state.batch import Batch
from tieout.gate.state.clock import DAY
from tieout.gate.state.focus import InSegments, LostSegments, Strangers
from tieout.gate.state.inside import Grouping, Histogram
from tieout.gate.state.judgement import Focused
from tieout.gate.state.segments import Absence
from tieout.model.findings import Severity

# A segment is missed if it would be empty by chance less often than this, or than the column's budget allows.
_UNLIKELY_TO_BE_EMPTY = 1e-4
_BUDGET_FOR_A_COLUMN = 2e-3
# It is surely lost at this chance, after two weeks of never missing a batch.
_SURELY_NOT_EMPTY = 1e-5
BATCHES_TO_BE_SURE = 14
# A segment that comes only on some weekdays must have come on this many of each.
_WEEKS_TO_BE_DUE = 4
# In a history of this many batches, a segment that was missing once still counts as always there.
_BATCHES_TO_FORGIVE_ONE = 20
# A segment of this many rows does not vanish by chance. If two such have, the column's values come and go.
_ROWS_OF_A_LEAVER = 10
_LEAVERS_FOR_A_HABIT = 2

# A segment is off its share by this factor, if it also passes its record by the second, in this many rows.
_FACTOR_MATTERS = 1.7
_PAST_THE_RECORD = 1.4
_ROWS_MATTER = 20
# Its own rows must have changed too, and not only those of the other segments.
_FACTOR_IN_ROWS = 1.4

# A set is closed once it has had no new member for this long. Before that, only several at once are news.
_CLOSED_AFTER = 42 * DAY
_SEVERAL = 2
# A set with rare members may have more that were never seen. It is complete if its rarest is this common.
_ROWS_OF_THE_RAREST = 20
_SHARE_OF_THE_RAREST = 0.01


class _Counted(NamedTuple):
    at: float
    rows: int
    """All the batch's rows, with those in which the column is NULL."""
    counts: Histogram

    def share(self, tag: str) -> float:
        return self.counts.get(tag, 0) / self.rows


def _counted(batch: Batch, column: str) -> _Counted | None:
    counts = batch.inside.histograms.get((column, Grouping.VALUE))
    return None if counts is None else _Counted(batch.at, batch.inside.rows, counts)


def _now_and_past(series: Series, history: Sequence[Batch]) -> tuple[_Counted, list[_Counted]] | None:
    column = series.column or ""
    now = _counted(series.batch, column)
    if now is None or series.follows_calendar:
        return None
    past = [counted for batch in history if (counted := _counted(batch, column))]
    return (now, past) if len(past) >= LONG_HISTORY else None


def _on_same_weekday(now: _Counted, past: Sequence[_Counted]) -> list[_Counted]:
    return [one for one in past if one.at // DAY < now.at // DAY and (now.at // DAY - one.at // DAY) % 7 == 0]


# A segment that is gone


def lost(series: Series) -> Outcomes:
    """Accepting one loss forgives only that one. The segments that have come since are watched as before."""
    if not (known := _now_and_past(series, series.looked_into(None))):
        return
    now, past = known
    column, recent = series.column or "", past[-RECENT_BATCHES:]
    accepted_at = series.baseline.since(column, "category_missing")
    latest = [one for one in past[-LONG_HISTORY:] if one.at >= accepted_at]
    candidates = {tag for one in latest for tag in one.counts if tag not in now.counts}
    unlikely = min(_UNLIKELY_TO_BE_EMPTY, _BUDGET_FOR_A_COLUMN / len(recent[-1].counts))
    chances = {tag: chance for tag in candidates if (chance := _chance_of_absence(tag, now, past, latest)) <= unlikely}
    if not chances:
        return

    leavers = _shares_of_leavers(past)
    shares = {tag: median([one.share(tag) for one in recent if tag in one.counts]) for tag in chances}
    if len(leavers) >= _LEAVERS_FOR_A_HABIT:
        shares = {tag: share for tag, share in shares.items() if share > 2 * max(leavers.values())}
    unexplained = [share for at, share in leavers.items() if at > accepted_at]
    if not shares:
        return
    labels = {tag: label for batch in series.history for tag, label in batch.inside.labels.get(column, {}).items()}
    largest_first = sorted(shares, key=lambda tag: (-shares[tag], tag))
    absences = tuple(Absence(column, tag, now.at, shares[tag], labels.get(tag)) for tag in largest_first)
    is_sure = any(
        chances[tag] <= _SURELY_NOT_EMPTY
        and shares[tag] > 2 * max(unexplained, default=0)
        and len(recent) >= BATCHES_TO_BE_SURE
        and all(tag in one.counts for one in recent)
        for tag in shares
    )
    yield lost_segments(absences, "CRITICAL" if is_sure else "WARNING", column in series.config.segments)


def lost_segments(absences: Sequence[Absence], severity: Severity, is_public: bool) -> Focused:
    largest, share = absences[0], sum(absence.share for absence in absences)
    if len(absences) == 1:
        message = f"a value that usually makes up {share:.1%} of the rows is missing."
    else:
        message = f"{len(absences)} values that usually make up {share:.1%} of the rows are missing."
    found = finding("category_missing", severity, largest.column, "value_share", share, 0.0, message, (None, None))
    label = largest.label if is_public else None
    segment = segment_of(largest.column, label, largest.share / share, largest.share)
    return Focused(replace(found, segment=segment), LostSegments(tuple(absences)))


def _chance_of_absence(tag: str, now: _Counted, past: Sequence[_Counted], latest: Sequence[_Counted]) -> float:
    recent, same_weekday = past[-RECENT_BATCHES:], _on_same_weekday(now, past)
    forgiven = 1 if len(recent) >= _BATCHES_TO_FORGIVE_ONE else 0
    if sum(tag not in one.counts for one in recent) <= forgiven and tag in recent[-1].counts:
        peers = recent
    elif len(same_weekday) >= _WEEKS_TO_BE_DUE and all(tag in one.counts for one in same_weekday):
        peers = same_weekday
    else:
        return 1.0
    # A segment may be dwindling, or small on this weekday.
    groups = (peers, peers[-LONG_HISTORY:], same_weekday, [one for one in latest if one in peers])
    share = min(median([one.share(tag) for one in group]) for group in groups if group)
    return chance_of_none(share * now.rows, _dispersion(tag, peers))


def _dispersion(tag: str, peers: Sequence[_Counted]) -> float:
    """The variance of a segment's rows over their mean. A burst says nothing of a lack, so only shortfalls count."""
    share = median([one.share(tag) for one in peers])
    shortfalls = [max(0.0, share - one.share(tag)) ** 2 * one.rows / share for one in peers]
    return 2 * sum(shortfalls) / len(shortfalls)


def _shares_of_leavers(past: Sequence[_Counted]) -> dict[float, float]:
    """By the time of each batch that lacked a steady and large segment, the share that the largest such had."""
    shares = {}
    for place in range(3, len(past)):
        before, batch = past[max(0, place - LONG_HISTORY) : place], past[place]
        least = [min(one.share(tag) for one in before) for tag in before[-1].counts if tag not in batch.counts]
        if least and max(least) * batch.rows >= _ROWS_OF_A_LEAVER:
            left = [tag for tag in before[-1].counts if tag not in batch.counts]
            shares[batch.at] = max(one.share(tag) for tag in left for one in before)
    return shares


# A segment that is far off its share


def resized(series: Series) -> Outcomes:
    if not (known := _now_and_past(series, series.looked_into("category_shift"))):
        return
    now, past = known
    column, recent = series.column or "", past[-RECENT_BATCHES:]
    outside = {}
    for tag in now.counts:
        if _is_far_off(tag, now, recent, past):

            def rows_of_segment(batch: Batch, tag: str = tag) -> tuple[float, float] | None:
                counted = _counted(batch, column)
                return counted and (counted.counts.get(tag, 0), counted.rows)

            share = series.compare_counts("category_shift", rows_of_segment, 0, may_fall=True)
            if (
                share
                and share.is_outside
                and share.usual
                and abs(log(share.value / share.usual)) >= log(_FACTOR_MATTERS)
            ):
                outside[tag] = share
    if not outside:
        return

    moved = {tag: abs(share.value - share.usual) for tag, share in outside.items()}
    tags = tuple(sorted(moved, key=lambda tag: (-moved[tag], tag)))
    share = outside[tags[0]]
    factor, largest_swing = abs(log(share.value / share.usual)), _largest_swing(tags[0], recent)
    is_sure = factor >= log(SURE_FACTOR) and share.excess >= FAR_OUTSIDE and factor >= 2 * largest_swing
    severity: Severity = "CRITICAL" if is_sure and len(recent) >= BATCHES_TO_BE_SURE else "WARNING"
    message = f"one value makes up {share.value:.1%} of the rows, where {share.usual:.1%} is usual."
    if len(tags) > 1:
        message = f"{len(tags)} values are far off their shares. The furthest off{message.removeprefix('one value')}"
    found = finding("category_shift", severity, column, "value_share", share.usual, share.value, message, share.band)
    label = series.batch.inside.labels.get(column, {}).get(tags[0])
    segment = segment_of(column, label, moved[tags[0]] / sum(moved.values()), share.value)
    yield Focused(replace(found, segment=segment), InSegments(column, tags))


def _is_far_off(tag: str, now: _Counted, recent: Sequence[_Counted], past: Sequence[_Counted]) -> bool:
    """A quick test, which spares most segments a forecast. Only a segment that is always there has a usual share."""
    share = now.share(tag)
    if 1 / _PAST_THE_RECORD < recent[-1].share(tag) / share < _PAST_THE_RECORD:
        return False
    if not all(tag in one.counts for one in recent):
        return False
    shares = [one.share(tag) for one in past if tag in one.counts]
    usual_rows = median([one.counts[tag] for one in _on_same_weekday(now, recent) or recent])
    rows = now.counts[tag]
    if abs(rows - usual_rows) < _ROWS_MATTER:
        return False
    has_grown = share > max(shares) * _PAST_THE_RECORD and rows > usual_rows * _FACTOR_IN_ROWS
    has_shrunk = share < min(shares) / _PAST_THE_RECORD and rows < usual_rows / _FACTOR_IN_ROWS
    return has_grown or has_shrunk


def _largest_swing(tag: str, recent: Sequence[_Counted]) -> float:
    shares = [one.share(tag) for one in recent]
    return max(abs(log(share / median(shares))) for share in shares)


# A new member of a closed set


def newcomers(series: Series) -> Outcomes:
    if not (known := _now_and_past(series, series.looked_into("category_new"))):
        return
    now, past = known
    first_seen: dict[str, float] = {}
    for one in reversed(past):
        first_seen |= dict.fromkeys(one.counts, one.at)
    new = _new_members(now, first_seen)
    if not new:
        return
    closed_at = max(first_seen.values())
    since_closed = [Hits(0, one.rows) for one in past if one.at > closed_at]
    is_closed = now.at - closed_at >= _CLOSED_AFTER
    is_a_break = len(new) >= _SEVERAL and closed_at <= past[len(past) // 4].at
    rows = Hits(sum(new.values()), now.rows)
    if not (is_closed or is_a_break) or len(since_closed) < LONG_HISTORY - 1:
        return
    rarest = min(sum(one.counts.get(tag, 0) for one in past) for tag in first_seen)
    has_no_rare_member = rarest >= max(_ROWS_OF_THE_RAREST, _SHARE_OF_THE_RAREST * sum(one.rows for one in past))
    is_complete = is_closed and series.now.text is not None and has_no_rare_member
    if is_complete or is_unheard_of(rows, since_closed):
        values = "a value is" if len(new) == 1 else f"{len(new)} values are"
        message = (
            f"{values} new, in {rows.found:,} of {rows.trials:,} rows."
            f" The {len(first_seen)} known values had been all for {len(since_closed)} batches."
        )
        found = finding("category_new", "WARNING", series.column, "new_values", 0, len(new), message, (0, 0))
        yield Focused(found, Strangers(Grouping.VALUE, tuple(new)))


def _new_members(now: _Counted, known: Mapping[str, float]) -> dict[str, int]:
    return {tag: rows for tag, rows in now.counts.items() if tag not in known}
