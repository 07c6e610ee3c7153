"""What is known of a table's past after a reading, and after a person has accepted a change to it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from math import ceil, log2

from tieout.gate.findings import GateFinding
from tieout.gate.plan.skipping import versions_of
from tieout.gate.state.clock import DAY
from tieout.gate.state.moves import Move, PastJudgement, Rewrite
from tieout.gate.state.past import Aspect, Dispute, Grid, Habit, Past, PastReading, Period, Sighting
from tieout.gate.state.profile import FEWEST_IN_A_MEAN
from tieout.gate.state.sums import ColumnSums, Sums, added_up

# A third of a year holds a few month ends.
_SIGHTINGS_KEPT_FOR = 120 * DAY
_MOST_SIGHTINGS_OF_AN_ASPECT = 24
# Shares are rounded up to a power of two, and to this one at least, so that few sightings describe a habit.
_SMALLEST_SHARE = 2**-10
# The counts of comparisons are halved at this number, so that a table which is no longer rebuilt is judged again.
_MOST_COMPARISONS = 12
# These findings are mended by deleting rows.
_OF_SURPLUS_ROWS = ("volume_spike", "duplicate_rows", "duplicate_keys", "category_shift")


def next_past(
    reading: PastReading,
    judgement: PastJudgement,
    others: Sequence[GateFinding],
    has_changed: bool,
    secret: str,
    now: float,
) -> Past:
    """``others`` are the reading's other findings, which cast doubt on the rows that it found new."""
    held = reading.held
    # A first reading's findings are on the whole table, and must not excuse a change to any part of it for good.
    doubted = _doubted_by(others if held else ())
    periods = list(_earlier_periods(reading, judgement, now))
    periods += [_cell(reading.grid, start, sums, now, doubted) for start, sums in reading.arrived.items()]
    stored = [_without_private_means(period) for period in _joined(periods, reading.grid)]
    versions = versions_of(stored, reading.partitions, secret)
    stored = [replace(period, version=version) for period, version in zip(stored, versions, strict=True)]
    return Past(
        grid=reading.grid,
        habit=_next_habit(held.habit, judgement, has_changed, now) if held else Habit(watched_since=now),
        distincts_counted_at=held.distincts_counted_at if held and not reading.has_counted_distincts else now,
        has_disputes=any(period.dispute for period in stored),
        load_periods=lambda: stored,
    )


def has_news(reading: PastReading, judgement: PastJudgement, secret: str, is_spread: bool) -> bool:
    """Whether the past is worth storing anew, though the table's profile is as it was.

    If its reading ``is_spread`` over several runs, the next run must know which periods this one has read.
    """
    if reading.held is None or judgement.tolerated or judgement.reported or is_spread:
        return True
    periods = reading.held.periods
    if versions_of(periods, reading.partitions, secret) != [period.version for period in periods]:
        return True
    if reading.skipped and reading.has_counted_distincts:
        return True
    still_disputed = {move.period.start for rewrite in judgement.rewrites for move in rewrite.moves}
    return still_disputed != {period.start for period in periods if period.dispute}


def _doubted_by(findings: Sequence[GateFinding]) -> frozenset[str | None]:
    doubted = set[str | None]()
    for found in findings:
        if found.severity == "INFO":
            continue
        if found.type in _OF_SURPLUS_ROWS:
            doubted.add(None)
        if found.column:
            doubted.update([found.column, *found.column.split(",")])
    return frozenset(doubted)


def _cell(grid: Grid, start: int, sums: Sums, now: float, doubted: frozenset[str | None] = frozenset()) -> Period:
    return Period(start=grid.cell_start(start), end=grid.cell_end(start), sums=sums, read_at=now, doubted=doubted)


def _earlier_periods(reading: PastReading, judgement: PastJudgement, now: float) -> Iterator[Period]:
    present, in_no_period = reading.in_periods()
    disputed = defaultdict[int, dict[Aspect, float]](dict)
    for rewrite in judgement.rewrites:
        for move in rewrite.moves if rewrite.is_told_as_history else ():
            disputed[move.period.start][move.aspect] = move.extent
    for period in reading.held.periods if reading.held else ():
        if period.start not in present:
            yield period
            continue
        sums, dispute = present[period.start], None
        if extents := disputed.get(period.start):
            first = period.dispute or Dispute(period.sums, {})
            # A change that is mended bit by bit is still measured against its first extent.
            dispute = Dispute(first.trusted, {aspect: first.extents.get(aspect, extents[aspect]) for aspect in extents})
        if sums.rows or dispute:
            yield replace(period, sums=sums, read_at=now, dispute=dispute)
    for start, sums in in_no_period.items():
        yield _cell(reading.grid, start, sums, now)


def _joined(periods: Sequence[Period], grid: Grid) -> list[Period]:
    """Periods that share a cell of the grid become one, and a period with too few rows takes in the next."""
    groups: list[list[Period]] = []
    end, rows = 0, 0
    for period in sorted(periods, key=lambda period: period.start):
        if not groups or (grid.cell_start(period.start) >= end and rows >= FEWEST_IN_A_MEAN):
            groups.append([])
            end, rows = period.end, 0
        groups[-1].append(period)
        end = max(end, grid.cell_end(period.end - 1))
        rows += _trusted(period).rows
    return [_as_one(group, grid) for group in groups]


def _as_one(group: Sequence[Period], grid: Grid) -> Period:
    extents = defaultdict[Aspect, float](float)
    for period in group:
        for aspect, extent in period.dispute.extents.items() if period.dispute else ():
            extents[aspect] += extent
    start, end = grid.cell_start(group[0].start), max(grid.cell_end(period.end - 1) for period in group)
    return Period(
        start=start,
        end=end,
        sums=added_up(period.sums for period in group),
        read_at=min(period.read_at for period in group),
        dispute=Dispute(added_up(map(_trusted, group)), dict(extents)) if extents else None,
        doubted=frozenset().union(*(period.doubted for period in group)),
    )


def _trusted(period: Period) -> Sums:
    return period.dispute.trusted if period.dispute else period.sums


def _without_private_means(period: Period) -> Period:
    dispute = period.dispute and period.dispute._replace(trusted=period.dispute.trusted.without_private_means())
    return replace(period, sums=period.sums.without_private_means(), dispute=dispute)


# The habit


def _next_habit(habit: Habit, judgement: PastJudgement, has_changed: bool, now: float) -> Habit:
    comparisons, upheavals = habit.comparisons, habit.upheavals
    if has_changed:
        comparisons, upheavals = comparisons + 1, upheavals + judgement.is_upheaval
    if comparisons >= _MOST_COMPARISONS:
        comparisons, upheavals = comparisons // 2, upheavals // 2
    seen = [_sighting(move, age, now, was_reported=False) for move, age in judgement.tolerated]
    seen += [_sighting(move, age, now, was_reported=True) for move, age in judgement.reported]
    return replace(
        habit, comparisons=comparisons, upheavals=upheavals, sightings=_pruned([*habit.sightings, *seen], now)
    )


def _sighting(move: Move, age: int, now: float, *, was_reported: bool) -> Sighting:
    share = 2.0 ** ceil(log2(max(move.share, _SMALLEST_SHARE)))
    return Sighting(move.aspect, now, age, share, was_reported)


def _pruned(sightings: Sequence[Sighting], now: float) -> list[Sighting]:
    """The recent sightings, without those that say less than another."""
    kept = defaultdict[Aspect, list[Sighting]](list)
    for one in sorted(sightings, key=lambda one: (-one.at, -one.age, -one.share)):
        others = kept[one.aspect]
        is_recent = now - one.at <= _SIGHTINGS_KEPT_FOR
        if is_recent and not any(_says_as_much(other, one) for other in others):
            others.append(one)
    return [one for others in kept.values() for one in others[:_MOST_SIGHTINGS_OF_AN_ASPECT]]


def _says_as_much(one: Sighting, other: Sighting) -> bool:
    is_as_sure = not one.was_reported or (other.was_reported and one.at == other.at)
    return is_as_sure and one.age >= other.age and one.share >= other.share


# When a person accepts a change


def accepted_past(
    reading: PastReading,
    held: Past,
    judgement: PastJudgement,
    rewrites: Sequence[Rewrite],
    columns: Collection[str],
    only: str | None,
    now: float,
) -> Past:
    """The held past, with the present sums of the periods of ``rewrites``, and of ``columns`` in every period.

    ``only`` is the column that the person named, if any.
    The watermark stays where it was, so the new rows are left for the next reading.
    """
    present, _ = reading.in_periods()
    moves = [move for rewrite in rewrites for move in rewrite.moves]
    # Where other columns changed in the same period, accepting one column leaves those to be found again.
    shared = {move.period.start for move in moves if only and move.aspect.column != only}
    starts = {move.period.start for move in moves} - shared
    periods = []
    for period in held.periods:
        sums = present.get(period.start, period.sums)
        if period.start in starts:
            period = replace(period, sums=sums, dispute=None)
        else:
            names = [*columns, only] if only and period.start in shared else columns
            period = _with_accepted_columns(
                period, {name: sums.columns[name] for name in names if name in sums.columns}
            )
        if period.sums.rows or period.dispute:
            periods.append(_without_private_means(period))
    seen = [
        _sighting(move, age, now, was_reported=True) for move, age in judgement.reported if move.period.start in starts
    ]
    return replace(
        held,
        habit=replace(held.habit, sightings=_pruned([*held.habit.sightings, *seen], now)),
        has_disputes=any(period.dispute for period in periods),
        load_periods=lambda: periods,
    )


def _with_accepted_columns(period: Period, accepted: Mapping[str, ColumnSums]) -> Period:
    def renewed(sums: Sums) -> Sums:
        return Sums(sums.rows, {**sums.columns, **accepted})

    dispute = period.dispute
    if dispute:
        extents = {aspect: extent for aspect, extent in dispute.extents.items() if aspect.column not in accepted}
        dispute = Dispute(renewed(dispute.trusted), extents) if extents else None
    return replace(period, sums=renewed(period.sums), dispute=dispute)
