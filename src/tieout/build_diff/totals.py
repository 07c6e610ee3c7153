"""The totals of a changed model's numbers, before and after."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal

from tieout.build_diff.plan import ModelPlan
from tieout.build_diff.result import Total
from tieout.dbt_project.keys import is_an_identifier
from tieout.engines.run import Run
from tieout.model.errors import TieoutError
from tieout.model.schema import NUMBERS
from tieout.recon.run import reconcile_pair

_PERCENT_DIGITS = 2
"""A change of under 1% keeps this many significant digits, so that it is never shown as none."""


@dataclass(frozen=True)
class Totals:
    by_column: Mapping[str, Total] = field(default_factory=dict)
    note: str | None = None


def measure_totals(plan: ModelPlan, changed: Collection[str], rows_differ: bool, run: Run) -> Totals:
    """For the numbers among the ``changed`` columns. If rows came or went, for all numbers but the identifiers too."""
    names = [
        pair.name
        for pair in plan.values
        if all(column.kind in NUMBERS for column in pair.both or ()) and pair.name not in plan.request.redact
        if pair.name in changed or (rows_differ and not is_an_identifier(pair.name))
    ]
    if not names:
        return Totals()
    request = replace(plan.request, sum=names, rows=False, key=(), exclude=(), column_tolerance={}, diff_file=None)
    try:
        result = reconcile_pair(replace(request, repeated_keys="invalid_keys"), run)
    except TieoutError as error:
        if error.type != "data":
            raise
        return Totals(note=f"There are no totals. {error}")
    before, after = result.source, result.target
    moved = [name for name in names if name in changed or before.sums[name] != after.sums[name]]
    # The total of one value is that value, which only --show may print.
    lone = [name for name in moved if not request.show and 1 in (before.non_null[name], after.non_null[name])]
    totals = {name: _total(before.sums[name], after.sums[name]) for name in moved if name not in lone}
    note = f"The total of {', '.join(lone)} is one row's value, so it needs --show." if lone else None
    return Totals(totals, note)


def _total(before: Decimal, after: Decimal) -> Total:
    if not (before.is_finite() and after.is_finite() and before):
        return Total(before, after, None)
    percent = float((after - before) / abs(before) * 100)
    return Total(before, after, round(percent, 1) if abs(percent) >= 1 else float(f"{percent:.{_PERCENT_DIGITS}g}"))
