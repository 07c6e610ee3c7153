"""``--by``: counts and totals for each group."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from tieout.engines.base import Row
from tieout.engines.packing import PACKED
from tieout.model.errors import TieoutError
from tieout.model.schema import NUMBERS
from tieout.recon.equality.pairing import Pairing, Pushdown
from tieout.recon.measure.totals import Totals, TotalsQuery, totals_differ, without_trailing_zeros
from tieout.recon.plan.columns import Grouping
from tieout.recon.roles import ROLES
from tieout.recon.rows.samples import REDACTED, as_json_value
from tieout.recon.sides import Pair, Side
from tieout.sql.relation import Relation, aliased

MAX_GROUPS = 250_000
# How many characters of a timestamp's text name its day or its month.
_GRAIN_LENGTHS = {"day": len("2030-01-31"), "month": len("2030-01")}
Label = tuple[str | None, ...]
GroupTotals = dict[Label, Totals]


@dataclass(frozen=True)
class Groups:
    by: Sequence[str]
    compared: int
    differing: int
    differing_totals: int
    """Those of the differing groups whose totals differ, and not only their counts."""
    sample: Sequence[dict[str, Any]]


def measure_groups(pair: Pair, by: Sequence[Grouping], sums: Sequence[Pairing]) -> list[GroupTotals]:
    """For the source and the target."""
    pair.workspace.run.progress("Comparing groups")
    if not all(map(_engines_label_alike, by)) and not all(side.is_normal for side in pair):
        pair = pair.fetch([*(grouping.pairing for grouping in by), *sums])
    return pair.each(lambda side: _totals_by_label(pair, side, by, sums))


def compare_groups(
    measured: Sequence[GroupTotals],
    by: Sequence[Grouping],
    sums: Sequence[Pairing],
    *,
    tolerance: Decimal,
    judges_counts: bool,
    show: int,
) -> Groups:
    source, target = measured
    no_rows = Totals.of_no_rows(sums)
    labels = source.keys() | target.keys()
    differing: dict[Label, tuple[Totals, Totals]] = {}
    differing_totals = 0
    for label in labels:
        before, after = source.get(label, no_rows), target.get(label, no_rows)
        sums_differ = any(totals_differ(before.sums[name], after.sums[name], tolerance) for name in no_rows.sums)
        differing_totals += sums_differ
        if sums_differ or (judges_counts and before.row_count != after.row_count):
            differing[label] = (before, after)
    first = sorted(differing, key=lambda label: list(map(_sort_key, label, by)))[:show]
    sample = [_sample_entry(label, differing[label], by) for label in first]
    return Groups([grouping.name for grouping in by], len(labels), len(differing), differing_totals, sample)


def _sample_entry(label: Label, both: Sequence[Totals], by: Sequence[Grouping]) -> dict[str, Any]:
    group = {
        grouping.name: REDACTED if grouping.pairing.redacted else as_json_value(text, grouping.pairing)
        for grouping, text in zip(by, label, strict=True)
    }
    sides = {role: {"row_count": one.row_count, "sums": one.sums} for role, one in zip(ROLES, both, strict=True)}
    return {"group": group, **sides}


def _engines_label_alike(grouping: Grouping) -> bool:
    """Whether each engine's own text for a label can be matched with the other's, so that no row need be fetched."""
    pairing = grouping.pairing
    # A day is only the start of its text, and the labels of numbers are brought to one form afterwards.
    if grouping.grain or pairing.kind in NUMBERS:
        return pairing.pushdown >= Pushdown.COUNT_KEYS
    return pairing.pushdown >= Pushdown.MATCH_KEYS


def _totals_by_label(pair: Pair, side: Side, by: Sequence[Grouping], sums: Sequence[Pairing]) -> GroupTotals:
    labels = aliased((_label(pair, side, grouping) for grouping in by), "tie_by_")
    names = [f"tie_by_{at}" for at in range(len(by))]
    inner = side.relation.select([*labels, *aliased(map(side.value, sums), "tie_sum_")])
    labelled = Relation(f"({inner}) AS tie_labelled", params=side.relation.params)
    query = TotalsQuery(side.renamed(sums, "tie_sum_", labelled), (), sums)
    selected = aliased([*query.aggregates, *(f"MIN({name})" for name in names)], "tie_")
    select = labelled.select(selected, [side.dialect.comparable(name, PACKED, PACKED) for name in names])
    rows = side.engine.rows(side.dialect.limit(select, MAX_GROUPS + 1), labelled.params)
    if len(rows) > MAX_GROUPS:
        raise TieoutError("limit", f"--by is limited to {MAX_GROUPS:,} groups. Group more coarsely, or use --rows.")
    # Several of an engine's groups may be one, as 1.50 and 1.5 are.
    grouped = defaultdict[Label, list[Row]](list)
    for row in rows:
        texts = row[len(query.aggregates) :]
        grouped[tuple(map(_normal_label, texts, by))].append(row)
    return {label: query.read(found) for label, found in grouped.items()}


def _label(pair: Pair, side: Side, grouping: Grouping) -> str:
    pairing = grouping.pairing
    text = str(pair.normal_text(side, pairing)) if pair.is_in_workspace(side) else side.text(pairing)
    return side.dialect.first_characters(text, _GRAIN_LENGTHS[grouping.grain]) if grouping.grain else text


def _normal_label(text: str | None, grouping: Grouping) -> str | None:
    if text is None or grouping.pairing.kind not in NUMBERS:
        return text
    try:
        return f"{without_trailing_zeros(Decimal(text)):f}"
    except ArithmeticError:
        return text


def _sort_key(text: str | None, grouping: Grouping) -> tuple[bool, Decimal, str]:
    """Numbers sort by value and other labels as text. NULL comes last."""
    value = as_json_value(text, grouping.pairing)
    number = Decimal(value) if isinstance(value, int | Decimal) else Decimal(0)
    return text is None, number, text or ""
