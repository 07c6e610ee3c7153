"""The comments at the top of a script: what it does, how to run it, and what it cannot mend. They hold no row value."""

from collections.abc import Iterable, Iterator

from tieout.model.names import shown
from tieout.recon.plan.columns import Plan
from tieout.recon.repair.statements import Tally
from tieout.recon.repair.target_table import TargetTable
from tieout.recon.sides import Pair


def head_of(table: TargetTable, tally: Tally, plan: Plan, pair: Pair) -> Iterator[str]:
    source, target = (side.dataset for side in pair)
    yield f"Source: {source.label}, as read at {source.read_at}."
    yield f"Target: {target.label}, in {target.engine.connection.scope}."
    yield f"Deletes: {tally.deletes:,}. Updates: {tally.updates:,}. Inserts: {tally.inserts:,}."
    yield table.writer.how_to_run
    yield "A row that has changed since it was compared is left alone. Afterwards, reconcile again."
    for caveat in _caveats(table, tally, plan):
        yield f"Note: {caveat}"


def _caveats(table: TargetTable, tally: Tally, plan: Plan) -> Iterator[str]:
    if not table.declarations.has_transactions:
        yield "This table has no transactions, so an error leaves the statements before it in force."
    if table.declarations.has_triggers:
        yield "The table has triggers or rules, which may change what is written."
    if tally.moved_on:
        yield f"Rows that changed during the run have no statement: {tally.moved_on:,}."
    for name, count in tally.reduced.items():
        yield f"Column {shown(name)} is coarser than the source's. Values cut or rounded to fit: {count:,}."
    if plan.one_sided:
        names = _listed(column.name for _, column in plan.one_sided)
        yield f"No statement adds or drops a column, and only one side has these: {names}."
    if generated := [column.name for column in table.compared if table.declared(column).is_generated]:
        yield f"The target computes these columns, so they are not written: {_listed(generated)}."
    if tally.inserts:
        yield from _caveats_on_inserts(table)


def _caveats_on_inserts(table: TargetTable) -> Iterator[str]:
    if table.unfilled:
        names = _listed(column.name for column in table.unfilled)
        yield f"These columns were not compared, so an INSERT leaves them NULL or at their defaults: {names}."
    if table.side.dataset.where:
        yield "The target was filtered. An INSERT adds nothing if a row outside the filter has its key."
    for column in table.compared:
        numbering = table.declared(column).numbering
        if numbering and (numbering.next_between or not numbering.is_readable):
            yield f"An INSERT does not move the sequence of column {shown(column.name)}. Check it with --schema-diff."


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(shown, names))
