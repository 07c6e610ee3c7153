"""Counting the rows whose keys lead nowhere. Only counts leave the engine."""

import hmac
from collections.abc import Sequence
from dataclasses import replace

from tieout.gate.collect.catalog import Catalog
from tieout.gate.collect.parents import Parents, open_parent
from tieout.gate.collect.reader import TableReader
from tieout.gate.config import GateConfig
from tieout.gate.plan.late_parents import with_lateness
from tieout.gate.plan.references import SMALL_INTEGER, Scope, after_all_rows, after_new_rows, rows_to_compare
from tieout.gate.state.baseline import Baseline
from tieout.gate.state.context import RunContext
from tieout.gate.state.observation import Observation
from tieout.gate.state.references import DayOfOrphans, KeyCounts, Link, Orphans
from tieout.gate.state.rows import PastWatermark
from tieout.model.schema import NUMBERS
from tieout.sql.relation import Relation, aliased
from tieout.sql.text import every

_KEY = "tie_key_"


def count_orphans(
    reader: TableReader, observation: Observation, baseline: Baseline, context: RunContext
) -> list[Orphans]:
    """What is known of each link after this reading."""
    unread = {one.link.columns: one for one in baseline.references}
    counted = []
    for link in _links(reader, baseline) if context.links is None else context.links:
        known = unread.pop(link.columns, None)
        # A count in another parent is no habit of this one.
        known = known if known and known.link == link.id else None
        count = _count(reader, _with_keyed_checksum(link, baseline), known, observation, baseline, context)
        counted.append(with_lateness(count, observation.has_changed, context.now))
    # A link whose parent could not be read keeps its habit, and is counted afresh when it can be.
    kept = [one for one in unread.values() if one.is_trusted and set(one.link.columns) <= set(reader.outline.columns)]
    references = [*counted, *(replace(one, parent_keys=None) for one in kept)]
    return sorted(references, key=lambda one: one.link)


def is_orphan(reader: TableReader, link: Link) -> str:
    """A condition on the table's rows that a user can run as it stands."""
    parent = open_parent(reader.engine, link.parent, link.parent_columns)
    own_key, parent_key = _comparable_keys(reader, parent, link)
    has_key, parent_rows = _has_key(reader, link.columns), parent.relation.where(_has_key(parent, link.parent_columns))
    dialect = reader.dialect
    if reader.outline.columns[link.columns[0]].freeform:
        # The text of a column that can hold anything is spelled with functions that the user's client lacks.
        own_key = [dialect.by_code_points(reader.value(name)) for name in link.columns]
        parent_key = [parent.value(name) for name in link.parent_columns]
    elif not dialect.columnar:
        # Once the parent's keys outgrow its memory, a row store answers NOT IN by reading them again for each row.
        keys = parent_rows.select(aliased(parent_key, _KEY), dialect.group_by_first(parent_key))
        is_same = every(f"{_KEY}{at} = {part}" for at, part in enumerate(own_key))
        return f"{has_key} AND NOT EXISTS (SELECT 1 FROM ({keys}) AS tie_parent WHERE {is_same})"
    elif len(link.columns) > 1:
        # Not every warehouse can look for several values at once.
        own_key = [dialect.by_code_points(reader.packed(link.columns))]
        parent_key = [dialect.by_code_points(parent.packed(link.parent_columns))]
    return f"{has_key} AND ({', '.join(own_key)}) NOT IN ({parent_rows.select(parent_key)})"


def _links(reader: TableReader, baseline: Baseline) -> list[Link]:
    parents = Parents(reader.engine, Catalog(reader.engine, ()), GateConfig())
    table = replace(reader.outline.table, columns=tuple(reader.outline.columns.values()))
    return parents.links_of(table, baseline.references).readable


def _with_keyed_checksum(link: Link, baseline: Baseline) -> Link:
    """The plain checksum of a parent with one row would stand for that row's key."""
    checksum = hmac.digest(baseline.secret.encode(), link.parent_keys.checksum.encode(), "sha256").hex()
    return link._replace(parent_keys=link.parent_keys._replace(checksum=checksum))


def _count(
    reader: TableReader,
    link: Link,
    known: Orphans | None,
    observation: Observation,
    baseline: Baseline,
    context: RunContext,
) -> Orphans:
    scope = Scope.ALL_ROWS if reader.is_dry_run else rows_to_compare(link, known, observation, baseline, context)
    if known and scope == Scope.NO_ROWS:
        return known
    if known and scope == Scope.NEW_ROWS:
        rows = reader.narrowed_to(PastWatermark(baseline.watermark))
        now = after_new_rows(known, compare_keys(reader, link, rows))
    else:
        rows = reader.relation
        now = after_all_rows(link, known, compare_keys(reader, link, rows), observation, context)
    now = replace(now, read_through=link)

    share_before = known.counts[-1].share if known and known.counts else 0
    if not (now.is_trusted and now.counts and now.counts[-1].share > share_before):
        return now
    # A parent that was replaced during the run may look empty.
    reader.confirm_unchanged()
    time_column = observation.watermark.time_column
    return replace(now, worst_day=_worst_day(reader, link, rows, time_column)) if time_column else now


def compare_keys(reader: TableReader, link: Link, rows: Relation) -> KeyCounts:
    """Both sides' keys are grouped together. Unlike a join, that needs no index, and a repeated key cannot fan out."""
    dialect, parent = reader.dialect, open_parent(reader.engine, link.parent, link.parent_columns)
    if reader.engine.copies:
        # Beside an older copy of their parent, rows that have arrived since would look like orphans.
        reader.engine.copies.fetch_no_sooner(parent.relation, rows)
    own_key, parent_key = _comparable_keys(reader, parent, link)
    own_side = rows.where(_has_key(reader, link.columns)).select(
        [*aliased(own_key, _KEY), "COUNT(*) AS tie_own", "0 AS tie_parent", f"{_is_large(reader, link)} AS tie_large"],
        dialect.group_by_first(own_key),
    )
    parent_side = parent.relation.where(_has_key(parent, link.parent_columns)).select(
        [*aliased(parent_key, _KEY), "0 AS tie_own", "1 AS tie_parent", "0 AS tie_large"]
    )
    each_key = Relation(f"({own_side} UNION ALL {parent_side}) AS tie_sides").select(
        ["SUM(tie_own) AS own_rows", "MAX(tie_parent) AS in_parent", "MAX(tie_large) AS is_large"],
        [f"{_KEY}{at}" for at in range(len(own_key))],
    )
    aggregates = [
        "SUM(own_rows)",
        "SUM(CASE WHEN in_parent = 0 THEN own_rows END)",
        dialect.count_if("own_rows > 0"),
        dialect.count_if("in_parent = 0"),
        dialect.count_if("in_parent = 1"),
        dialect.count_if("is_large = 1 AND in_parent = 1"),
    ]
    found = reader.engine.scan(Relation(f"({each_key}) AS tie_keys", params=rows.params), aggregates)
    own_rows, orphans, keys, orphan_keys, parent_keys, large_keys = (int(count or 0) for count in found)
    return KeyCounts(own_rows, orphans, keys, orphan_keys, parent_keys, has_only_small_integers=not large_keys)


def _is_large(reader: TableReader, link: Link) -> str:
    """An aggregate that is 1 for a key which is no small integer."""
    name = link.columns[0]
    if reader.outline.columns[name].kind not in NUMBERS:
        return "1"
    return f"MAX(CASE WHEN {reader.value(name)} > {SMALL_INTEGER} THEN 1 ELSE 0 END)"


def _worst_day(reader: TableReader, link: Link, rows: Relation, time_column: str) -> DayOfOrphans | None:
    day = reader.day_number(time_column)
    by_day = rows.where(is_orphan(reader, link)).select(
        [f"{day} AS tie_day", "COUNT(*) AS tie_orphans"], reader.dialect.group_by_first([day])
    )
    worst = reader.dialect.limit(f"{by_day} ORDER BY tie_orphans DESC", 1)
    found = reader.engine.rows(worst, rows.params)
    return next((DayOfOrphans(int(day), int(orphans)) for day, orphans in found if day is not None), None)


def _comparable_keys(reader: TableReader, parent: TableReader, link: Link) -> tuple[list[str], list[str]]:
    """Both keys in forms that are equal only for the same values, whatever the collations and widths."""
    own_key, parent_key = [], []
    for own_name, parent_name in zip(link.columns, link.parent_columns, strict=True):
        own, theirs = reader.outline.columns[own_name], parent.outline.columns[parent_name]
        own_key.append(reader.dialect.comparable(reader.value(own_name), own, theirs))
        parent_key.append(reader.dialect.comparable(parent.value(parent_name), theirs, own))
    return own_key, parent_key


def _has_key(reader: TableReader, columns: Sequence[str]) -> str:
    """As in SQL's own foreign keys, a key with a NULL in it refers to nothing."""
    return " AND ".join(f"{reader.value(name)} IS NOT NULL" for name in columns)
