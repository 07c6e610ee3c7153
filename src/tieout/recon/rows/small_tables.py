"""Two small tables on servers. If their rows are the very same texts, the workspace need not be started.

Starting it takes longer than reading such tables does, and a suite may have hundreds of them.
"""

from collections.abc import Sequence
from contextlib import closing
from itertools import chain, islice
from typing import TYPE_CHECKING

from tieout.recon.equality.pairing import Pairing
from tieout.recon.rows.matching import Task
from tieout.recon.sides import Pair, Side, distinct_columns, load_packed, unpacked

if TYPE_CHECKING:
    import pyarrow as pa


def fetch_unless_identical(task: Task) -> Pair | None:
    """Both sides in the workspace, or None if they have the same rows."""
    pair, pairings = task.whole, [*task.keys, *task.values]
    pair.workspace.run.progress("Reading rows")
    source, target = found = pair.each(lambda side: _read(pair, side, distinct_columns(side, pairings)))
    are_held = not isinstance(source, Side) and not isinstance(target, Side)
    if are_held and _are_identical(task, pairings, source, target):
        return None

    def loaded(side: Side) -> Side:
        rows = found[side.role]
        if isinstance(rows, Side):
            return rows
        return load_packed(side, iter([rows]), distinct_columns(side, pairings), pair.workspace)

    return pair.map(loaded)


def _read(pair: Pair, side: Side, pairings: Sequence[Pairing]) -> "pa.Array | Side":
    """The packed rows if they come in one batch. Otherwise they go to the workspace."""
    with closing(side.stream_packed(pairings)) as batches:
        first = list(islice(batches, 2))
        if len(first) == 1:
            return first[0]
        return load_packed(side, chain(first, batches), pairings, pair.workspace)


def _are_identical(task: Task, pairings: Sequence[Pairing], source: "pa.Array", target: "pa.Array") -> bool:
    pair = task.whole
    # A column that is in two pairings is packed once, and the two texts would then not line up.
    if any(len(distinct_columns(side, pairings)) < len(pairings) for side in pair):
        return False
    if [len(source), len(target)] != [totals.row_count for totals in task.totals]:
        return False
    if not source.sort().equals(target.sort()):
        return False
    # Two rows that were both cut short may be the same text. Unpacking refuses them.
    unpacked(source, pair.source, pairings)
    return True
