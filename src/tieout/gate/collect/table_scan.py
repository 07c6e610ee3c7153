"""The scan of a whole table. Each measure declares its aggregates by name, and one SELECT computes them all."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field, replace
from math import isnan, sqrt
from typing import Any

from tieout.engines.packing import PACKED
from tieout.gate.collect.cells import CellSums
from tieout.gate.collect.moments import finite, moments, sums_aggregates
from tieout.gate.collect.new_keys import count_repeats
from tieout.gate.collect.period_scan import PeriodScan, scan_by_period
from tieout.gate.collect.reader import Field, TableReader
from tieout.gate.collect.watermark import Aggregates, Results, read_watermark, watermark_aggregates
from tieout.gate.findings import NotChecked
from tieout.gate.plan import table_scan
from tieout.gate.plan.past import PastPlan
from tieout.gate.plan.table_scan import TableScanPlan
from tieout.gate.plan.watermark import WatermarkPlan, WatermarkScan
from tieout.gate.state.outline import Key, Outline
from tieout.gate.state.past import Grid
from tieout.gate.state.profile import ColumnProfile, Counting, Profile, key_name
from tieout.sql.relation import Relation

# The sample has a fixed size, so that its distinct counts can be compared from one reading to the next.
_SAMPLE_ROWS = 10_000


@dataclass(frozen=True)
class TableScan:
    profile: Profile
    watermark: WatermarkScan
    not_checked: list[NotChecked]
    cells: CellSums | None = None
    """It is None unless the scan divided the rows by a grid."""
    ridden: Mapping[Hashable, Any] = field(default_factory=dict)
    """The reader's riders. It is empty if the scan skipped some rows."""


def probe_is_small(reader: TableReader) -> bool:
    """Count the table's rows, but stop as soon as they are too many for a small table."""
    first_rows = reader.dialect.limit(reader.relation.select(["1 AS c0"]), table_scan.SMALL_ROWS + 1)
    counted = reader.engine.rows(f"SELECT COUNT(*) AS c0 FROM ({first_rows}) AS probe", reader.relation.params)
    return all(rows <= table_scan.SMALL_ROWS for (rows,) in counted)


def scan_table(
    reader: TableReader, plan: TableScanPlan, watermark: WatermarkPlan, past: PastPlan, before: Profile, salt: int
) -> TableScan:
    for_watermark, relation = watermark_aggregates(reader, watermark)
    if plan.tries_checksum_first and not reader.is_dry_run:
        wanted = {"rows": "COUNT(*)", "checksum": _checksum(reader, salt), **for_watermark, **reader.riders}
        found = _scan(reader, relation, wanted)
        if (found["rows"], str(found["checksum"])) == (before.rows, before.checksum):
            gaps = _unmeasured(reader.outline, before)
            return TableScan(before, read_watermark(watermark, found), gaps, ridden=_ridden(reader, found))

    cells = None
    if past.grid:
        found, cells = _scan_in_cells(reader, plan, watermark, past, past.grid)
    else:
        found = _scan_at_once(reader, plan, relation, for_watermark, salt)
    profile = _with_kept_distincts(_read_profile(reader.outline, plan, found), before, plan.kept_columns)
    profile = _with_sampled_distincts(reader, profile)
    gaps = _unmeasured(reader.outline, profile)
    return TableScan(profile, read_watermark(watermark, found), gaps, cells, _ridden(reader, found))


def _ridden(reader: TableReader, found: Results) -> dict[Hashable, Any]:
    return {name: found[name] for name in reader.riders if name in found}


def _scan_at_once(
    reader: TableReader, plan: TableScanPlan, relation: Relation, for_watermark: Aggregates, salt: int
) -> dict[Hashable, Any]:
    wanted = sums_aggregates(reader, plan.unguarded_columns) | for_watermark | _estimates(reader, plan)
    wanted |= reader.riders
    if plan.takes_checksum:
        wanted["checksum"] = _checksum(reader, salt)
    found = _scan_with_distincts(reader, relation, wanted, _counted_exactly(reader, plan))

    guarded = Aggregates()
    for name in plan.unguarded_columns:
        if isnan(found.get((name, "mean")) or 0):
            guarded |= moments(reader, name, is_guarded=True)
    return found | _scan(reader, relation, guarded)


def _scan_in_cells(
    reader: TableReader, plan: TableScanPlan, watermark: WatermarkPlan, past: PastPlan, grid: Grid
) -> PeriodScan:
    """Distinct counts cannot be added up from cells, so they get a statement of their own.

    Estimates read every column, so they stay in the first statement if the engine can take them there.
    Where each read of a column is billed, so do the exact counts.
    """
    estimates, fields = _estimates(reader, plan), _counted_exactly(reader, plan)
    rolls_up = reader.engine.rolls_up and not past.skipped
    if rolls_up and reader.dialect.bills_bytes:
        return scan_by_period(reader, plan, watermark, past, grid, estimates | _distinct_aggregates(reader, fields))
    found, cells = scan_by_period(reader, plan, watermark, past, grid, estimates if rolls_up else {})
    of_whole = Aggregates() if rolls_up else estimates
    # The stored sums lack the means of very few values, so a column that has such gaps is averaged afresh.
    for name in reader.outline.columns:
        if past.skipped and found[name, "fit"] and (name, "mean") not in found:
            of_whole |= moments(reader, name, is_guarded=True)
    # Where each read of a column is billed, one statement on a key costs less than two.
    for name in () if reader.dialect.bills_bytes else past.unique_when_skipped:
        if name in fields and (repeats := count_repeats(reader, past, name)) is not None:
            del fields[name]
            found[name, "among"] = found[name, "values"]
            found[name, "exact"] = found[name, "values"] - repeats
    return PeriodScan(found | _scan_with_distincts(reader, reader.relation, of_whole, fields), cells)


def _checksum(reader: TableReader, salt: int) -> str:
    return reader.dialect.sum_hashes(reader.row_hash(list(reader.outline.columns), salt))


def _estimates(reader: TableReader, plan: TableScanPlan) -> Aggregates:
    estimates = {name: reader.dialect.estimate_distinct(reader.value(name)) for name in plan.estimated_columns}
    return {(name, "estimate"): estimate for name, estimate in estimates.items() if estimate}


def _counted_exactly(reader: TableReader, plan: TableScanPlan) -> dict[Hashable, Field]:
    fields: dict[Hashable, Field] = {name: reader.field(name) for name in plan.exact_columns}
    return fields | {key: _composite_key(reader, key) for key in plan.composite_keys}


def _composite_key(reader: TableReader, key: Key) -> Field:
    """The key as one text, which is NULL if any of its parts is."""
    has_every_part = " AND ".join(f"{reader.value(name)} IS NOT NULL" for name in key)
    return f"(CASE WHEN {has_every_part} THEN {reader.packed(key)} END)", PACKED


def _scan(reader: TableReader, relation: Relation, wanted: Aggregates) -> dict[Hashable, Any]:
    return dict(zip(wanted, reader.engine.scan(relation, list(wanted.values())), strict=True))


def _scan_with_distincts(
    reader: TableReader, relation: Relation, wanted: Aggregates, fields: Mapping[Hashable, Field]
) -> dict[Hashable, Any]:
    """The aggregates, and for each field its ``exact`` distinct count and the number of values that it was ``among``.

    Those two come from one statement, so rows that arrive between statements neither hide nor fake a repeat.
    """
    own_statement = reader.dialect.distinct_counts(relation, list(fields.values())) if fields else None
    if own_statement:
        found = _scan(reader, relation, wanted)
        rows = reader.engine.rows(own_statement, relation.params)
        by_position = {position: (distinct, among) for position, distinct, among in rows}
        for position, name in enumerate(fields):
            found[name, "exact"], found[name, "among"] = by_position.get(position, (0, 0))
        return found

    names, at_once = list(fields), reader.dialect.max_distinct_counts
    first, *others = [
        {name: fields[name] for name in names[start : start + at_once]} for start in range(0, len(names) or 1, at_once)
    ]
    found = _scan(reader, relation, wanted | _distinct_aggregates(reader, first, beside=wanted))
    for more in others:
        found |= _scan(reader, relation, _distinct_aggregates(reader, more))
    for name in fields:
        found.setdefault((name, "among"), found.get((name, "values")))
    return found


def _distinct_aggregates(
    reader: TableReader, fields: Mapping[Hashable, Field], beside: Collection[Hashable] = ()
) -> Aggregates:
    counts = Aggregates()
    for name, (value, column) in fields.items():
        counts[name, "exact"] = f"COUNT(DISTINCT {reader.dialect.comparable(value, column, column)})"
        if (name, "values") not in beside:
            counts[name, "among"] = f"COUNT({value})"
    return counts


def _read_profile(outline: Outline, plan: TableScanPlan, found: Results) -> Profile:
    """In a dry run every result is None, which reads as an empty table."""
    rows = int(found["rows"] or 0)
    keys = {
        key_name(key): ColumnProfile(
            type="", rows=rows, nulls=0, distinct=int(found[key, "exact"] or 0), among=int(found[key, "among"] or 0)
        )
        for key in plan.composite_keys
    }
    return Profile(
        rows=rows,
        columns={name: _read_column(outline, name, rows, found) for name in outline.columns},
        keys=keys,
        checksum=None if found.get("checksum") is None else str(found["checksum"]),
    )


def _read_column(outline: Outline, name: str, rows: int, found: Results) -> ColumnProfile:
    values = int(found[name, "values"] or 0)
    among = int(found.get((name, "among"), values) or 0)
    variance = finite(found.get((name, "variance")))
    counted: Counting = "estimate" if (name, "estimate") in found else "exact"
    needs_no_count = outline.is_enforced((name,)) or not rows
    distinct = values if needs_no_count else found.get((name, counted))
    return ColumnProfile(
        type=outline.columns[name].type,
        rows=rows,
        nulls=rows - values,
        mean=finite(found.get((name, "mean"))),
        deviation=None if variance is None else sqrt(max(variance, 0.0)),
        unfit=values - int(found.get((name, "fit"), values) or 0),
        distinct=None if distinct is None else min(int(distinct), among),
        among=among,
        counted=counted,
    )


def _with_kept_distincts(profile: Profile, before: Profile, names: Collection[str]) -> Profile:
    columns = dict(profile.columns)
    for name in names:
        old = before.columns[name]
        columns[name] = replace(columns[name], distinct=old.distinct, among=old.among, counted=old.counted)
    return replace(profile, columns=columns)


def _with_sampled_distincts(reader: TableReader, profile: Profile) -> Profile:
    """The profile, with a count from a random sample for each column that has no distinct count yet."""
    columns = dict(profile.columns)
    uncounted = [name for name in columns if columns[name].distinct is None and not reader.outline.is_opaque(name)]
    if not (uncounted and profile.rows):
        return profile
    sample = reader.sampled(reader.relation, _SAMPLE_ROWS / profile.rows)
    found = _scan_with_distincts(reader, sample, {}, {name: reader.field(name) for name in uncounted})
    counted: Counting = "sample" if profile.rows > _SAMPLE_ROWS else "exact"
    for name in uncounted:
        distinct, among = int(found[name, "exact"]), int(found[name, "among"])
        columns[name] = replace(columns[name], distinct=distinct, among=among, counted=counted)
    return replace(profile, columns=columns)


def _unmeasured(outline: Outline, profile: Profile) -> list[NotChecked]:
    gaps = []
    for name, column in profile.columns.items():
        if outline.is_opaque(name):
            reason = f"Only NULLs and the type are measured in a column of type {column.type}."
            gaps.append(NotChecked(name, "cardinality_change", reason))
        if column.unfit:
            reason = f"{column.unfit:,} values are NaN, infinite or no number, and are left out of the mean."
            gaps.append(NotChecked(name, "distribution_shift", reason))
    return gaps
