"""The sums, grids and stored periods of a table's past, on seeded random input."""

import random
import statistics
from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise

import pytest

from tieout.engines.bigquery.partitions import as_partitions
from tieout.gate import learn
from tieout.gate.config import TableConfig
from tieout.gate.plan import grids
from tieout.gate.plan.next_past import next_past
from tieout.gate.plan.skipping import versions_of
from tieout.gate.state import codec
from tieout.gate.state.clock import DAY
from tieout.gate.state.moves import PastJudgement, moves_between
from tieout.gate.state.outline import Outline
from tieout.gate.state.past import BEFORE_ALL, Aspect, Motion, PastReading, Period
from tieout.gate.state.sums import ColumnSums, Sums, added_up
from tieout.model.schema import Column, Kind, Partition, Table

TODAY = 22_000
SEEDS = pytest.mark.parametrize("seed", range(20))


def sums_of(values):
    present = [value for value in values if value is not None]
    if not present:
        return Sums(len(values), {"x": ColumnSums(0)})
    return Sums(
        len(values), {"x": ColumnSums(len(present), 0, statistics.fmean(present), statistics.pvariance(present))}
    )


def random_values(chance):
    centre, spread = chance.choice([0, 1, 1e9, -1e30]), chance.choice([1e-6, 1, 1e20])
    return [None if chance.random() < 0.2 else chance.gauss(centre, spread) for _ in range(chance.randrange(30, 300))]


def in_parts(values, chance):
    values = chance.sample(values, len(values))
    cuts = [0, *sorted(chance.choices(range(len(values)), k=6)), len(values)]
    return added_up(sums_of(values[start:end]) for start, end in pairwise(cuts))


def period_of(sums, start=0):
    return Period(start=start, end=start + 1, sums=sums, read_at=0)


def outline_of(width):
    columns = tuple(Column(f"c{at}", "DOUBLE", Kind.FLOAT) for at in range(width))
    return Outline(table=Table("s", "t", columns), config=TableConfig(), columns={one.name: one for one in columns})


@SEEDS
def test_rows_that_are_added_up_in_another_order_have_not_moved(seed):
    chance = random.Random(seed)
    values = random_values(chance)
    whole, added = sums_of(values), in_parts(values, chance)
    assert added.columns["x"].magnitude == pytest.approx(whole.columns["x"].magnitude)
    assert list(moves_between(period_of(whole), added, ["x"])) == []


@SEEDS
@pytest.mark.parametrize(
    ("spoil", "motion"),
    [
        (lambda value: 0.0, Motion.SHIFTED),
        (lambda value: value * 100, Motion.SHIFTED),
        (lambda value: None, Motion.EMPTIED),
    ],
)
def test_a_wiped_or_rescaled_column_has_moved_almost_wholly_at_any_scale(seed, spoil, motion):
    values = random_values(random.Random(seed))
    spoiled = [None if value is None else spoil(value) for value in values]
    (move,) = moves_between(period_of(sums_of(values)), sums_of(spoiled), ["x"])
    assert move.aspect == Aspect(motion, "x")
    assert move.share > 0.98


def test_a_mean_is_unknown_if_that_of_any_part_is():
    hidden = sums_of([1.0, 2.0]).without_private_means()
    assert added_up([sums_of([3.0] * 9), hidden]).columns["x"] == ColumnSums(11)


def learned_past(outline, rows_on, days_between, readings):
    """The past of a table that gains ``rows_on(day)`` rows a day, and is read every so many days."""
    past, days = None, {}

    def cells(grid, some_days):
        found = {}
        for day in some_days:
            found[grid.cell_start(day)] = found.get(grid.cell_start(day), 0) + days[day]
        return {
            start: Sums(rows, dict.fromkeys(outline.columns, ColumnSums(rows, 0, 1.5))) for start, rows in found.items()
        }

    for today in range(TODAY, TODAY + days_between * readings, days_between):
        old, new = list(days), [day for day in range(today - days_between + 1, today + 1) if rows_on(day)]
        days |= {day: rows_on(day) for day in new}
        grid = grids.next_grid(outline, past, today) if past else grids.day_grid(outline, "c0", today)
        read_by = past.grid if past else grid
        reading = PastReading(held=past, grid=grid, earlier=cells(read_by, old), arrived=cells(read_by, new))
        if past:
            present, in_no_period = reading.in_periods()
            assert [present[one.start].rows for one in past.periods] == [one.sums.rows for one in past.periods]
            assert not in_no_period
        past = next_past(reading, PastJudgement(), [], True, "secret", today * DAY)
    return past, sum(days.values())


@pytest.mark.parametrize("seed", range(6))
def test_every_row_stays_in_one_period_as_the_grid_grows_coarser(seed):
    def rows_on(day):
        return random.Random(f"{seed} {day}").choice([0, 0, 1, 2, 3, 50])

    past, rows = learned_past(outline_of(400), rows_on, days_between=31 + seed, readings=16)
    assert past.periods[0].start == BEFORE_ALL
    assert sum(period.sums.rows for period in past.periods) == rows
    assert all(earlier.end <= later.start for earlier, later in pairwise(past.periods))


def test_no_mean_of_a_few_rows_is_stored():
    past, _ = learned_past(outline_of(1), lambda day: 1, days_between=1, readings=23)
    stored = [(period.sums.rows, period.sums.columns["c0"].mean) for period in past.periods]
    assert stored == [(5, 1.5)] * 4 + [(3, None)]


def test_the_past_of_a_wide_table_stops_growing_and_survives_the_store():
    past, _ = learned_past(outline_of(500), lambda day: 10, days_between=365, readings=8)
    assert len(past.periods) <= 110
    decoded = codec.decode(codec.encode(replace(learn.blank_baseline(), past=past))).past
    assert (decoded.grid, decoded.habit, decoded.periods) == (past.grid, past.habit, past.periods)


@SEEDS
def test_a_period_has_a_new_version_exactly_if_a_partition_that_reaches_it_has(seed):
    chance = random.Random(seed)
    starts = sorted(chance.sample(range(100), 30))
    periods = [period_of(sums_of([1.0]), start) for start in starts]
    partitions = [Partition(first, first + 9, "v1") for first in range(0, 100, 10)]
    rewritten = chance.choice(partitions)
    later = [replace(one, version="v2") if one is rewritten else one for one in partitions]
    before, after = (versions_of(periods, listed, "secret") for listed in (partitions, later))
    reached = [start <= rewritten.last_day and rewritten.first_day < end for start, end in pairwise([*starts, 100])]
    assert [old != new for old, new in zip(before, after, strict=True)] == reached


SNAPSHOT = datetime(2030, 3, 1, tzinfo=UTC)
LONG_AGO = 1


@pytest.mark.parametrize(
    ("name", "days"), [("1971", (365, 729)), ("197202", (761, 789)), ("19700103", (2, 2)), ("1970010323", (2, 2))]
)
def test_a_bigquery_partition_has_the_days_of_its_id(name, days):
    (partition,) = as_partitions([(name, 5, LONG_AGO), ("__NULL__", 1, LONG_AGO)], SNAPSHOT)
    assert (partition.first_day, partition.last_day) == days
    assert partition.version


def test_a_bigquery_partition_that_was_written_after_the_snapshot_has_no_version():
    (partition,) = as_partitions([("20300101", 5, int(SNAPSHOT.timestamp() * 1e6) + 1)], SNAPSHOT)
    assert partition.version is None


@pytest.mark.parametrize("name", ["__UNPARTITIONED__", "__STREAMING_UNPARTITIONED__", None])
def test_bigquery_rows_outside_the_dated_partitions_could_be_of_any_day(name):
    assert as_partitions([("20300101", 5, LONG_AGO), (name, 1, LONG_AGO)], SNAPSHOT) is None
