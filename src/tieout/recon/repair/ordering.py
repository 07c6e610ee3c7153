"""The order of the updates, where one row takes a unique value that another row gives up."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from tieout.recon.repair.refusals import refusal
from tieout.recon.repair.target_table import TargetTable
from tieout.recon.roles import TARGET
from tieout.recon.rows.differences import CHANGED, Differences
from tieout.sql.relation import Relation
from tieout.sql.text import every

_MOST_HANDOVERS = 100_000
"""They are put in order in memory."""
_ADVICE = "Mend those rows by hand, or drop the unique key for the repair."


def turns_of(table: TargetTable, found: Differences, rows: Relation) -> Relation | None:
    """For each update that must wait or be waited for: its ``rowid`` in ``rows``, and its turn. Both are text."""
    import pyarrow as pa

    selects = list(_handovers(table, found, rows))
    if not selects:
        return None
    handovers = found.workspace.engine.rows(f"{' UNION ALL '.join(selects)} LIMIT {_MOST_HANDOVERS + 1}")
    if len(handovers) > _MOST_HANDOVERS:
        raise refusal(f"over {_MOST_HANDOVERS:,} rows take a unique value from another row", _ADVICE, "limit")
    sorter = TopologicalSorter[int]()
    for taker, giver in handovers:
        sorter.add(taker, giver)
    try:
        order = list(sorter.static_order())
    except CycleError:
        reason = "rows of the target must swap the values of a unique key, which no order of updates allows"
        raise refusal(reason, _ADVICE, "data") from None
    columns = [pa.array(map(str, numbers), pa.large_string()) for numbers in (order, range(len(order)))]
    turns, _ = found.workspace.spill([columns], len(columns))
    return turns


def _handovers(table: TargetTable, found: Differences, rows: Relation) -> Iterator[str]:
    """For each unique key: a SELECT of the changed rows whose new value is the old value of another."""
    new_and_old = {key.columns[TARGET].name: (f"k{at}", f"k{at}") for at, key in enumerate(found.keys)}
    own_key = set(new_and_old)
    for at, value in enumerate(found.values):
        new_and_old[value.columns[TARGET].name] = (f"if(x{at}, s{at}, t{at})", f"t{at}")
    changed = rows.where(f"kind = {CHANGED}")
    for key in table.table.keys:
        names = set(key.columns)
        if not key.enforced or names >= own_key or not names <= set(new_and_old):
            continue
        takers, givers = (
            changed.select(
                ["rowid AS id", *(f"{new_and_old[name][when]} AS part{at}" for at, name in enumerate(names))]
            )
            for when in (0, 1)
        )
        same = every(f"taker.part{at} = giver.part{at}" for at in range(len(names)))
        join = Relation(f"({takers}) AS taker JOIN ({givers}) AS giver ON {same}")
        yield join.where("taker.id <> giver.id").select(["taker.id", "giver.id"])
