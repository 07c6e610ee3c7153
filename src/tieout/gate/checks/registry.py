"""The column checks, and which of them each batch gets."""

from collections.abc import Sequence

from tieout.gate.checks import (
    categories,
    distinct,
    hours,
    members,
    missing,
    numbers,
    ranges,
    rare,
    rosters,
    segment_rates,
    segment_scale,
    text,
)
from tieout.gate.checks.shares import ColumnCheck
from tieout.gate.state.batch import BatchKind
from tieout.gate.state.observation import PlannedBatch, Purpose

# A column gets one finding: the gravest, and among equals the first. So causes come before their consequences.
COLUMN_CHECKS: Sequence[ColumnCheck] = (
    segment_rates.rates,
    missing.nulls,
    missing.fillers,
    numbers.signs,
    text.padding,
    text.letter_case,
    numbers.scale,
    segment_scale.scale,
    numbers.vanished_decimals,
    numbers.rounded_values,
    members.lost,
    rosters.attendance,
    categories.categories,
    categories.placeholder,
    rare.traits,
    numbers.outliers,
    numbers.mean,
    members.newcomers,
    members.resized,
    text.marks,
    rare.shapes,
    text.patterns,
    text.length,
    ranges.ranges,
    hours.time_of_day,
    hours.empty_hours,
    distinct.repeats,
    distinct.cardinality,
)
ROW_CHECKS: Sequence[ColumnCheck] = (distinct.repeats,)
"""These also run on the views of the whole row."""
CHECKS_OF_THE_MIX: Sequence[ColumnCheck] = (
    segment_scale.scale,
    members.lost,
    members.resized,
    rosters.attendance,
    categories.categories,
    hours.time_of_day,
)
"""These would take a day whose last hours are still to come for a broken one."""

_CHECKS_BY_PURPOSE: dict[Purpose, Sequence[ColumnCheck]] = {
    Purpose.JUDGE: COLUMN_CHECKS,
    Purpose.LEARN: (),
    Purpose.BACKFILL: (),
    Purpose.RELOAD: (distinct.repeats,),
    Purpose.BUILD: (missing.nulls, numbers.mean),
    # These hold for part of a day too, since the time of day does not sway them much.
    Purpose.EARLY_LOOK: (
        missing.nulls,
        missing.fillers,
        numbers.signs,
        text.padding,
        text.letter_case,
        numbers.outliers,
        distinct.repeats,
    ),
}


def checks_for(batch: PlannedBatch) -> Sequence[ColumnCheck]:
    checks = _CHECKS_BY_PURPOSE[batch.purpose]
    # A whole table's learned limits replace its fixed ones, so only there is a backstop needed.
    if checks and batch.kind == BatchKind.WHOLE_TABLE:
        return (*checks, missing.null_backstop)
    return checks
