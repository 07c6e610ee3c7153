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
from tieout.recon.equality import ROLES, Rule
from tieout.recon.feeds import Feed, Pair
from tieout.recon.plan import Grouping
from tieout.recon.samples import REDACTED, typed
from tieout.recon.totals import Tally, Totals, differ, tidy
from tieout.sql.relation import Relation, aliased

MAX_GROUPS = 250_000
Label = tuple[str | None, ...]


@dataclass(frozen=True)
class Groups:
    by: Sequence[str]
    compared: int
    differing: int
    differing_totals: int
    sample: Sequence[dict[str, Any]]


def compare_groups(pair: Pair, by: Sequence[Grouping], sums: Sequence[Rule], tolerance: Decimal, show: int) -> Groups:
    pair.workspace.run.progress("Comparing groups")
    if not all(_groups_in_place(pair, grouping) for grouping in by):
        pair = pair.bring([*(grouping.rule for grouping in by), *sums])
    source, target = pair.each(lambda feed: _totals_by_label(pair, feed, by, sums))
    nothing = Totals(0, 0, dict.fromkeys((rule.name for rule in sums), Decimal(0)), {})
    differing, in_totals = [], 0
    for label in source.keys() | target.keys():
        both = source.get(label, nothing), target.get(label, nothing)
        totals_differ = any(differ(both[0].sums[name], both[1].sums[name], tolerance) for name in nothing.sums)
        in_totals += totals_differ
        if totals_differ or both[0].row_count != both[1].row_count:
            differing.append((label, both))
    differing.sort(key=lambda item: [_sort_key(text, g) for text, g in zip(item[0], by, strict=True)])
    sample = [
        {
            "group": {
                g.name: REDACTED if g.rule.redacted else typed(text, g.rule) for g, text in zip(by, label, strict=True)
            }
        }
        | {role: {"row_count": totals.row_count, "sums": totals.sums} for role, totals in zip(ROLES, both, strict=True)}
        for label, both in differing[:show]
    ]
    return Groups([g.name for g in by], len(source.keys() | target.keys()), len(differing), in_totals, sample)


def _groups_in_place(pair: Pair, grouping: Grouping) -> bool:
    """Whether each engine's own spelling of a label can be matched with the other's."""
    rule = grouping.rule
    return (
        bool(grouping.grain and rule.one_spelling) or rule.spelled_alike or (rule.one_spelling and rule.kind in NUMBERS)
    )


def _totals_by_label(pair: Pair, feed: Feed, by: Sequence[Grouping], sums: Sequence[Rule]) -> dict[Label, Totals]:
    engine, labels = feed.engine, []
    for grouping in by:
        text = str(pair.spelled(feed, grouping.rule)) if pair.workspace.hosts(engine) else feed.text(grouping.rule)
        labels.append(f"SUBSTR({text}, 1, {10 if grouping.grain == 'day' else 7})" if grouping.grain else text)
    fields = [feed.field(rule) for rule in sums]
    inner = feed.relation.select([*aliased(labels, "tie_by_"), *aliased((value for value, _ in fields), "tie_sum_")])
    moved = {rule.columns[feed.role]: (f"tie_sum_{at}", fields[at][1]) for at, rule in enumerate(sums)}
    relation = Relation(f"({inner}) AS tie_labelled", params=feed.relation.params)
    tally = Tally(Feed(feed.role, feed.side, engine, relation, moved), (), sums)
    names = [f"tie_by_{at}" for at in range(len(by))]
    forms = [engine.identity(name, PACKED, PACKED) for name in names]
    select = relation.select(aliased([*tally.aggregates, *(f"MIN({name})" for name in names)], "tie_"), forms)
    rows = engine.rows(f"{select} LIMIT {MAX_GROUPS + 1}", relation.params)
    if len(rows) > MAX_GROUPS:
        raise TieoutError("limit", f"--by is limited to {MAX_GROUPS:,} groups. Group more coarsely, or use --rows.")
    grouped = defaultdict[Label, list[Row]](list)
    for row in rows:
        grouped[tuple(_standard(text, g.rule) for text, g in zip(row[-len(by) :], by, strict=True))].append(row)
    return {label: tally.read(found) for label, found in grouped.items()}


def _standard(text: str | None, rule: Rule) -> str | None:
    if text is None or rule.kind not in NUMBERS:
        return text
    try:
        return f"{tidy(Decimal(text)):f}"
    except ArithmeticError:
        return text


def _sort_key(text: str | None, grouping: Grouping) -> tuple[bool, Decimal, str]:
    value = typed(text, grouping.rule)
    return text is None, Decimal(value) if isinstance(value, int | Decimal) else Decimal(0), text or ""
