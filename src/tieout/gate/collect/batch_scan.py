"""Measuring the batches of a plan."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from tieout.gate.collect.batch_sql import Role, Stacked, batch_statement, batch_sums, stacked_columns
from tieout.gate.collect.inside_scan import list_inside_statements, periods_of, with_insides
from tieout.gate.collect.reader import TableReader
from tieout.gate.plan.batches import BatchPlan, BatchScan
from tieout.gate.state.baseline import Baseline
from tieout.gate.state.batch import Batch, BatchKind, Part, States, added_between, states_of
from tieout.gate.state.clock import DAY, HOUR
from tieout.gate.state.column import MARKS, ColumnState, Moments, NumberTraits, TextTraits
from tieout.gate.state.observation import MeasuredBatch, Observation, Purpose
from tieout.gate.state.profile import Profile
from tieout.gate.state.rows import LeastKey, TimeRange

# A scan is sampled down to this many cells, by whether the engine is columnar.
_MOST_CELLS = {False: 200_000, True: 1_300_000}
# In a large table the table scan is already most of the time that a user will wait, so the samples are smaller.
_LARGE_TABLE_ROWS = 500_000
_MOST_CELLS_IF_LARGE = {False: 32_000, True: 300_000}
# However wide a table is, a sample needs this many rows to show a fault in a few percent of them.
_FEWEST_SAMPLED_ROWS = 2000
# Engines limit the branches of a UNION and the length of a statement.
_COLUMNS_AT_ONCE = 60


def count_hours(reader: TableReader, rows: TimeRange, key: str | None = None) -> tuple[dict[int, int], list[LeastKey]]:
    """The row count of each hour that has any. With a ``key``, also its least value from each day on, oldest first."""
    hour = f"FLOOR({reader.seconds(rows.column)} / {HOUR})"
    aggregates = ["COUNT(*)", *([f"MIN({reader.value(key)})"] if key else [])]
    groups = reader.engine.scan_groups(reader.narrowed_to(rows), hour, [key or rows.column], aggregates)
    found = {number: values for number, values in groups.items() if number is not None}
    counts = {number: int(values[0]) for number, values in found.items()}
    if key is None:
        return counts, []
    newest_first = sorted(found, reverse=True)
    least_so_far = accumulate((int(found[number][1]) for number in newest_first), min)
    least_from_day = {number // 24: least for number, least in zip(newest_first, least_so_far, strict=True)}
    return counts, [LeastKey(day * DAY, key, least) for day, least in sorted(least_from_day.items())]


def collect_batches(
    reader: TableReader, plan: BatchPlan, observation: Observation, baseline: Baseline
) -> list[MeasuredBatch]:
    profile, measured = observation.profile, list[MeasuredBatch]()
    for scan in plan.scans:
        periods = scan_periods(reader, scan, profile.rows, baseline)
        batches = [MeasuredBatch(one, Batch(one.at, periods.get(one.period, {}))) for one in scan.batches]
        measured += with_insides(reader, scan, batches, observation, baseline)
    if plan.difference:
        added = _added_since_baseline(measured, profile, baseline)
        # What was added is judged before the whole that it is part of.
        measured.insert(0, MeasuredBatch(plan.difference, Batch(plan.difference.at, added)))
    return measured


def list_statements(reader: TableReader, scan: BatchScan, baseline: Baseline) -> None:
    """In a dry run, the engine lists each statement in place of sending it."""
    scan_periods(reader, scan, 0, baseline)
    list_inside_statements(reader, scan, baseline)


def _added_since_baseline(measured: Sequence[MeasuredBatch], profile: Profile, baseline: Baseline) -> States:
    """A table that was measured whole only to be subtracted has every measure. Any other has its profile's."""
    for one in measured:
        if one.plan.kind == BatchKind.WHOLE_TABLE and one.plan.purpose == Purpose.LEARN:
            return added_between(baseline.batches.wholes[-1].states, one.batch.states)
    return added_between(states_of(baseline.profile), states_of(profile))


@dataclass
class _Tally:
    """The result rows of one column in one period, added up."""

    sums: defaultdict[str, float] = field(default_factory=lambda: defaultdict(int))
    frequent: dict[str, int] = field(default_factory=dict)
    shapes: Counter[int] = field(default_factory=Counter)


def scan_periods(reader: TableReader, scan: BatchScan, table_rows: int, baseline: Baseline) -> dict[int, States]:
    """The states of each day by its number, or of all the scan's rows under the number 0."""
    columns = stacked_columns(reader, baseline.salt)
    most_cells = (_MOST_CELLS_IF_LARGE if table_rows > _LARGE_TABLE_ROWS else _MOST_CELLS)[reader.dialect.columnar]
    most_rows = max(_FEWEST_SAMPLED_ROWS, most_cells // max(1, len(columns)))
    share = min(1.0, most_rows / max(1, scan.row_count))
    sample = periods_of(reader, scan).at_most(most_rows)

    periods = defaultdict[int, dict[Part, ColumnState]](dict)
    for start in range(0, len(columns), _COLUMNS_AT_ONCE):
        chunk = columns[start : start + _COLUMNS_AT_ONCE]
        tallies = _tally(reader, batch_statement(sample, chunk), {**sample.relation.params, "secret": baseline.secret})
        for number, slot in sorted(tallies):
            periods[number][chunk[slot].part] = _state(chunk[slot], tallies[number, slot], share)
    return dict(periods)


def _tally(reader: TableReader, statement: str, params: Mapping[str, object]) -> dict[tuple[int, int], _Tally]:
    """The tally of each period and slot."""
    names = list(batch_sums(reader.dialect))
    tallies = defaultdict[tuple[int, int], _Tally](_Tally)
    for period, slot, tag, shape, *amounts in reader.engine.rows(statement, params):
        tally, sums = tallies[int(period), int(slot)], dict(zip(names, amounts, strict=True))
        for name, amount in sums.items():
            if amount:
                tally.sums[name] += float(amount)
        if tag is not None:
            tally.frequent[str(int(tag))] = int(sums["values"])
        if shape is not None:
            tally.shapes[int(shape)] += int(sums["values"])
    return tallies


def _state(column: Stacked, tally: _Tally, share: float) -> ColumnState:
    sums = tally.sums
    state = ColumnState(sums["rows"], sums["values"], sampled=share)
    if column.role == Role.OPAQUE:
        return state
    state = state._replace(distinct=sums["distinct"])
    if column.role == Role.ROW:
        return state._replace(repeated=sums["repeated"])

    frequent, unlisted = tally.frequent, 0
    if len(frequent) < sums["distinct"]:
        # Chance decides which of the values that tie for last place were listed, so all of those are dropped.
        unlisted = min(frequent.values(), default=0)
        frequent = {tag: times for tag, times in frequent.items() if times > unlisted}
    state = state._replace(frequent=frequent, unlisted=unlisted)
    if column.role == Role.NUMBER:
        moments = Moments._make(sums[name] for name in Moments._fields)
        numbers = NumberTraits._make(sums[name] for name in NumberTraits._fields)
        return state._replace(moments=moments, numbers=numbers, shapes=dict(tally.shapes))
    state = state._replace(repeated=sums["repeated"])
    if column.role == Role.TEXT:
        text = TextTraits._make(sums[name] for name in TextTraits._fields)
        marks = {mark: int(sums[mark]) for mark in MARKS if sums[mark]}
        return state._replace(text=text, shapes=dict(tally.shapes), marks=marks)
    return state
