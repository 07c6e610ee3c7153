"""The aggregates that measure a watermark's candidates. They ride in the table scan."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from tieout.gate.collect.reader import TableReader
from tieout.gate.plan.watermark import WatermarkPlan, WatermarkScan
from tieout.gate.state.baseline import Watermark
from tieout.gate.state.clock import DAY
from tieout.gate.state.observation import DAYS_OF_SLACK
from tieout.gate.state.rows import LeastKey
from tieout.sql.relation import Relation

Aggregates = dict[Hashable, str]
"""The SQL of each aggregate, under the name by which its result is looked up."""
Results = Mapping[Hashable, Any]


def watermark_aggregates(reader: TableReader, plan: WatermarkPlan) -> tuple[Aggregates, Relation]:
    """The aggregates, and the table's relation with the parameters that they use."""
    dialect, aggregates, params = reader.dialect, Aggregates(), dict(reader.relation.params)
    for place, name in enumerate(plan.time_columns):
        until_now, bounds = reader.compare_time(name, "<=", plan.now, f"now{place}")
        aggregates[name, "newest"] = _newest_time(reader, name, until_now)
        aggregates[name, "until now"] = dialect.count_if(until_now)
        params |= bounds
    for name in plan.rising_keys:
        aggregates[name, "highest"] = f"MAX({reader.value(name)})"
    if plan.previous:
        is_past, bounds = reader.is_past(plan.previous)
        aggregates["past previous"] = dialect.count_if(is_past)
        params |= bounds
    if plan.key_search and plan.previous and plan.previous.time_column:
        is_recent, bounds = reader.compare_time(plan.previous.time_column, ">=", plan.key_search.since, "recent")
        aggregates["least key"] = f"MIN(CASE WHEN {is_recent} THEN {reader.value(plan.key_search.key)} END)"
        params |= bounds
    return aggregates, replace(reader.relation, params=params)


def watermark_of_groups(aggregates: Aggregates, groups: Sequence[Results]) -> dict[Hashable, Any]:
    """The results of ``watermark_aggregates`` for a table, from those for each group of its rows."""
    found: dict[Hashable, Any] = {}
    for name in aggregates:
        measure = name[1] if isinstance(name, tuple) else name
        values = [group[name] for group in groups if group[name] is not None]
        if measure in ("until now", "past previous"):
            found[name] = sum(values)
        elif measure == "newest":
            found[name] = max(values, default=None)
        else:
            # A column that can hold anything may give text in one group and a number in another.
            keys = [key for key in map(_bindable_integer, values) if key is not None]
            extreme = max if measure == "highest" else min
            found[name] = extreme(keys) if keys and len(keys) == len(values) else None
    return found


def read_watermark(plan: WatermarkPlan, found: Results) -> WatermarkScan:
    least_key = None
    if plan.key_search and found["least key"] is not None:
        least_key = LeastKey(plan.key_search.since, plan.key_search.key, found["least key"])
    newest = {name: found[name, "newest"] for name in plan.time_columns}
    return WatermarkScan(
        newest_times={name: None if time is None else float(time) for name, time in newest.items()},
        rows_until_now={name: int(found[name, "until now"] or 0) for name in plan.time_columns},
        highest_keys={name: _bindable_integer(found[name, "highest"]) for name in plan.rising_keys},
        rows_past_previous=int(found.get("past previous") or 0),
        least_key=least_key,
    )


def count_far_future(reader: TableReader, watermark: Watermark, earlier: Watermark, now: float) -> int:
    """Rows a few hours ahead are usual where times have no zone, so those far ahead are counted apart."""
    if earlier.future_rows or not (watermark.future_rows and watermark.time_column):
        return 0
    rows = reader.relation.where(*reader.compare_time(watermark.time_column, ">", now + DAYS_OF_SLACK * DAY, "far"))
    return int(reader.engine.scan(rows, ["COUNT(*)"])[0] or 0)


def _newest_time(reader: TableReader, name: str, condition: str) -> str:
    column = reader.outline.columns[name]
    if column.loose:
        # Times that are stored as text do not sort as times, so each is converted first.
        return f"MAX(CASE WHEN {condition} THEN {reader.seconds(name)} END)"
    return reader.dialect.epoch_seconds(f"MAX(CASE WHEN {condition} THEN {reader.value(name)} END)", column)


def _bindable_integer(value: object) -> int | None:
    """The next reading sends the watermark as a parameter, which has 64 bits."""
    if isinstance(value, int | Decimal) and abs(int(value)) < 2**63:
        return int(value)
    return None
