"""Planning the scan of a whole table: which of the costly measures it takes.

Throughout, ``before`` is the baseline's profile. A new table's has no rows and no columns.
"""

from dataclasses import dataclass, replace

from tieout.gate.state.outline import Key, Outline
from tieout.gate.state.profile import Profile, key_name
from tieout.model.schema import Kind

SMALL_ROWS = 100_000
"""Up to here every column's distinct values are counted exactly. Beyond, that would be most of the cost."""
# Statistics can count deleted rows, so they overrule the last reading only when they are this many times too high.
_STATISTICS_MARGIN = 20
# The square of a decimal of up to this many digits cannot overflow a float.
_MOST_SAFE_DIGITS = 60


@dataclass(frozen=True, kw_only=True)
class TableScanPlan:
    exact_columns: tuple[str, ...]
    """The columns whose distinct values are counted exactly."""
    estimated_columns: tuple[str, ...]
    """The columns whose distinct values are estimated by the engine, or else counted in a sample."""
    composite_keys: tuple[Key, ...]
    unguarded_columns: tuple[str, ...]
    """The decimals that are averaged without testing each value. If a mean comes out NaN, it is taken again."""
    takes_checksum: bool
    tries_checksum_first: bool
    """Most small tables are as they were, and a checksum shows that at a fraction of a profile's cost."""
    kept_columns: tuple[str, ...] = ()
    """The columns whose distinct counts are kept from the baseline."""


def is_known_to_be_small(outline: Outline, before: Profile) -> bool | None:
    """Whether the table has ``SMALL_ROWS`` at most. None means that its rows must be counted to tell."""
    estimate = outline.table.estimated_rows or 0
    has_filter = bool(outline.config.filter)
    if before.rows:
        # Statistics know nothing of a filter.
        has_grown_vastly = estimate > _STATISTICS_MARGIN * SMALL_ROWS and not has_filter
        return before.rows <= SMALL_ROWS and not has_grown_vastly
    # A view has no statistics, and a row store's may be stale.
    if estimate and outline.is_columnar and not has_filter:
        return estimate <= SMALL_ROWS
    return None


def plan_table_scan(outline: Outline, before: Profile, is_small: bool) -> TableScanPlan:
    countable = [name for name in outline.columns if not outline.is_opaque(name) and not outline.is_enforced((name,))]
    exact = tuple(name for name in countable if is_small or _may_be_key(outline, name, before))
    composite_keys = tuple(key for key in outline.keys if len(key) > 1 and not outline.is_enforced(key))
    unguarded = () if is_small else tuple(name for name in outline.columns if _is_safe_decimal(outline, name, before))
    return TableScanPlan(
        exact_columns=exact,
        estimated_columns=tuple(name for name in countable if name not in exact),
        composite_keys=composite_keys,
        unguarded_columns=unguarded,
        takes_checksum=is_small and bool(outline.columns),
        tries_checksum_first=is_small and _checksum_is_comparable(outline, composite_keys, before),
    )


def for_part_of_the_rows(
    plan: TableScanPlan, outline: Outline, before: Profile, keeps_distincts: bool
) -> TableScanPlan:
    """The plan for a scan that skips some periods. Keys are still counted in the whole table."""
    plan = replace(plan, takes_checksum=False, tries_checksum_first=False)
    if not keeps_distincts:
        return plan
    keys = tuple(name for name in plan.exact_columns if _may_be_key(outline, name, before))
    kept = tuple(name for name in (*plan.exact_columns, *plan.estimated_columns) if name not in keys)
    return replace(plan, exact_columns=keys, estimated_columns=(), kept_columns=kept)


def _may_be_key(outline: Outline, name: str, before: Profile) -> bool:
    if outline.keys:
        return (name,) in outline.keys
    # A table with no known key may lead with one. It is counted exactly for as long as it proves unique.
    is_first = name == next(iter(outline.columns))
    earlier = before.columns.get(name)
    return is_first and outline.is_identifier(name) and (earlier is None or earlier.unique)


def _is_safe_decimal(outline: Outline, name: str, before: Profile) -> bool:
    """Whether the only unfit value that the column could hold is NaN, and it has held none so far."""
    column = outline.columns[name]
    earlier = before.columns.get(name)
    if column.kind != Kind.DECIMAL or column.freeform or (earlier and earlier.unfit):
        return False
    return 0 < (column.precision or 0) <= _MOST_SAFE_DIGITS


def _checksum_is_comparable(outline: Outline, composite_keys: tuple[Key, ...], before: Profile) -> bool:
    if not before.checksum:
        return False
    types_now = {name: column.type for name, column in outline.columns.items()}
    types_before = {name: column.type for name, column in before.columns.items()}
    return types_now == types_before and set(map(key_name, composite_keys)) == set(before.keys)
