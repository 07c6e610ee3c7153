"""A table's past as the store holds it. Its periods are kept with the earlier batches, apart from the rest."""

from collections.abc import Callable, Sequence
from typing import Any

from tieout.gate.state.codec.batches import Json
from tieout.gate.state.past import Aspect, Dispute, Grid, Habit, Motion, Past, Period, Sighting
from tieout.gate.state.sums import ColumnSums, Sums


def write_past(past: Past) -> Json:
    grid, habit = past.grid, past.habit
    return {
        "column": grid.column,
        "is_time": grid.is_time,
        "start": grid.start,
        "steps_start": grid.steps_start,
        "step": grid.step,
        "watched_since": habit.watched_since,
        "comparisons": habit.comparisons,
        "upheavals": habit.upheavals,
        "sightings": [
            [one.aspect.motion.value, one.aspect.column, one.at, one.age, one.share, one.was_reported]
            for one in habit.sightings
        ],
        "distincts_counted_at": past.distincts_counted_at,
        "has_disputes": past.has_disputes,
    }


def read_past(stored: Json, load_periods: Callable[[], Sequence[Period]]) -> Past:
    sightings = [
        Sighting(Aspect(Motion(motion), column), at, age, share, was_reported)
        for motion, column, at, age, share, was_reported in stored["sightings"]
    ]
    return Past(
        grid=Grid(
            column=stored["column"],
            is_time=stored["is_time"],
            start=stored["start"],
            steps_start=stored["steps_start"],
            step=stored["step"],
        ),
        habit=Habit(
            watched_since=stored["watched_since"],
            comparisons=stored["comparisons"],
            upheavals=stored["upheavals"],
            sightings=sightings,
        ),
        distincts_counted_at=stored["distincts_counted_at"],
        has_disputes=stored["has_disputes"],
        load_periods=load_periods,
    )


def write_period(period: Period) -> Json:
    """What a period does not have is left out."""
    stored = {"start": period.start, "end": period.end, "read_at": period.read_at, **_write_sums(period.sums)}
    if period.version:
        stored["version"] = period.version
    if period.doubted:
        stored["doubted"] = sorted(period.doubted, key=lambda name: name or "")
    if period.dispute:
        stored["trusted"] = _write_sums(period.dispute.trusted)
        stored["disputed"] = [
            [aspect.motion.value, aspect.column, extent] for aspect, extent in period.dispute.extents.items()
        ]
    return stored


def read_period(stored: Json) -> Period:
    dispute = None
    if "disputed" in stored:
        extents = {Aspect(Motion(motion), column): extent for motion, column, extent in stored["disputed"]}
        dispute = Dispute(_read_sums(stored["trusted"]), extents)
    return Period(
        start=stored["start"],
        end=stored["end"],
        sums=_read_sums(stored),
        read_at=stored["read_at"],
        version=stored.get("version"),
        dispute=dispute,
        doubted=frozenset(stored.get("doubted", ())),
    )


def _write_sums(sums: Sums) -> dict[str, Any]:
    return {"rows": sums.rows, "columns": {name: _write_column(column) for name, column in sums.columns.items()}}


def _write_column(column: ColumnSums) -> list[float]:
    counts = [column.values, column.unfit]
    return [*counts] if column.mean is None else [*counts, column.mean, column.variance]


def _read_sums(stored: Json) -> Sums:
    return Sums(stored["rows"], {name: ColumnSums(*column) for name, column in stored["columns"].items()})
