"""``--show``: the first differences, with their values. ``diff_file`` is the only other way that values leave."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import islice
from typing import Any

from tieout.engines.dialect import NUMBER_PATTERN
from tieout.engines.workspace import Workspace
from tieout.model.schema import NUMBERS, TEXTS, Kind
from tieout.recon.equality.pairing import Pairing
from tieout.recon.measure.totals import without_trailing_zeros
from tieout.recon.roles import ROLES, SOURCE, TARGET
from tieout.recon.rows.differences import CHANGED, KINDS, MISSING, UNEXPECTED, Differences
from tieout.recon.sides import Pair, Side
from tieout.sql.relation import Relation, aliased

REDACTED = "[redacted]"
# Rows with no key are put in order by their first columns.
_MOST_ORDERING_COLUMNS = 20


def shown_text(value: str, pairing: Pairing) -> str:
    """A value in its normal form, as people write it."""
    if pairing.redacted:
        return f"'{REDACTED}'"
    text = f"CAST({value} AS VARCHAR)"
    if pairing.kind in TEXTS or pairing.native_number_type:
        return text
    if pairing.kind == Kind.INTERVAL:
        text = _readable_interval(text)
    # A question mark stands before text that could not be read as its kind.
    return f"if(starts_with({text}, '?'), {text}[2:], {text})"


def _readable_interval(text: str) -> str:
    months = f"to_months(TRY_CAST(split_part({text}, ' ', 1) AS INTEGER))"
    microseconds = f"to_microseconds(TRY_CAST(split_part({text}, ' ', 2) AS BIGINT))"
    readable = f"coalesce(CAST({months} + {microseconds} AS VARCHAR), {text})"
    # The workspace's intervals cannot show nanoseconds.
    return f"if(regexp_full_match({text}, '0 -?[0-9]+[.][0-9]+'), {text}[3:] || ' microseconds', {readable})"


def as_json_value(text: str | None, pairing: Pairing, role: int = SOURCE) -> object:
    """A value's text as JSON should have it: a number or a boolean where it is one."""
    if text is None or pairing.kind not in NUMBERS | {Kind.BOOLEAN} or not re.fullmatch(NUMBER_PATTERN, text):
        return text
    if pairing.kind == Kind.BOOLEAN and text in ("0", "1") and pairing.columns[role].kind not in NUMBERS:
        return text == "1"
    number = without_trailing_zeros(Decimal(text))
    return int(number) if number == number.to_integral_value() else number


def sample_differences(found: Differences, limit: int) -> list[dict[str, Any]]:
    """The first differences in key order. A changed row shows the columns that changed."""
    engine = found.workspace.engine
    key_names = [f"k{at}" for at in range(len(found.keys))]
    ordering = found.values[:_MOST_ORDERING_COLUMNS]
    order = sort_order(
        [*key_names, *(f"coalesce(s{at}, t{at})" for at in range(len(ordering)))], [*found.keys, *ordering]
    )
    # Only the rows' numbers are sorted, since sorting wide rows takes much memory.
    first = [rowid for (rowid,) in engine.rows(f"{found.relation.select(['rowid'])} ORDER BY {order} LIMIT {limit:d}")]
    if not first:
        return []
    columns = ["rowid", "kind", *map(shown_text, key_names, found.keys)]
    for at, value in enumerate(found.values):
        columns += [shown_text(f"s{at}", value), shown_text(f"t{at}", value), f"x{at}"]
    chosen = found.relation.where(f"rowid IN ({', '.join(map(str, first))})")
    entries = {rowid: _entry(found, kind, cells) for rowid, kind, *cells in engine.rows(chosen.select(columns))}
    return [entries[rowid] for rowid in first]


def _entry(found: Differences, kind: int, cells: Sequence[Any]) -> dict[str, Any]:
    remaining = iter(cells)
    key = _key(list(islice(remaining, len(found.keys))), found.keys)
    source, target = {}, {}
    for value in found.values:
        before, after, differs = islice(remaining, 3)
        if differs or kind != CHANGED:
            source[value.name] = as_json_value(before, value, SOURCE)
            target[value.name] = as_json_value(after, value, TARGET)
    return {
        "kind": KINDS[kind],
        "key": key or None,
        "source": None if kind == UNEXPECTED else source,
        "target": None if kind == MISSING else target,
    }


def _key(cells: Sequence[str | None], keys: Sequence[Pairing]) -> dict[str, object]:
    return {key.name: as_json_value(text, key) for key, text in zip(keys, cells, strict=True)}


def sort_order(values: Sequence[str], pairings: Sequence[Pairing]) -> str:
    """What may be a number sorts as one, and then as text."""
    terms = []
    for value, pairing in zip(values, pairings, strict=True):
        if pairing.kind in NUMBERS | {Kind.UNTYPED}:
            terms.append(f"TRY_CAST({value} AS DOUBLE)")
        terms.append(value)
    return ", ".join(terms)


def list_repeated_keys(pair: Pair, keys: Sequence[Pairing]) -> Relation:
    """From both sides in the workspace: each key that repeats, as ``k0`` and so on.

    ``source_rows`` and ``target_rows`` count its rows on each side, and are NULL where it does not repeat.
    ``is_shared`` says whether both sides have it.
    """

    def keys_of(side: Side) -> str:
        forms = aliased(pair.key_forms(side, keys), "tie_")
        return side.relation.where(side.has_key(keys)).select([*forms, f"{side.role} AS tie_side"])

    columns = [f"tie_{at} AS k{at}" for at in range(len(keys))]
    for role, name in enumerate(ROLES):
        rows = f"count(*) FILTER (tie_side = {role})"
        columns.append(f"if({rows} > 1, {rows}, NULL) AS {name}_rows")
    columns.append("min(tie_side) <> max(tie_side) AS is_shared")
    both = " UNION ALL ".join(map(keys_of, pair))
    select = f"SELECT {', '.join(columns)} FROM ({both}) GROUP BY ALL HAVING greatest(source_rows, target_rows) > 1"
    return pair.workspace.keep(select, pair.params)


def sample_repeated_keys(
    repeated: Relation, keys: Sequence[Pairing], limit: int, workspace: Workspace
) -> list[dict[str, Any]]:
    names = [f"k{at}" for at in range(len(keys))]
    select = repeated.select(["source_rows", "target_rows", *map(shown_text, names, keys)])
    rows = workspace.engine.rows(f"{select} ORDER BY {sort_order(names, keys)} LIMIT {limit:d}")
    return [
        {
            "kind": "repeated_key",
            "key": _key(cells, keys),
            "source": None,
            "target": None,
            "source_rows": source_rows,
            "target_rows": target_rows,
        }
        for source_rows, target_rows, *cells in rows
    ]
