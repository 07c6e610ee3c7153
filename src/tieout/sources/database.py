"""A database's tables, and queries on it, as datasets."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial

from tieout.engines.base import Engine
from tieout.model.errors import TieoutError
from tieout.model.schema import Table
from tieout.sources.dataset import Dataset
from tieout.sql.relation import Relation
from tieout.sql.text import Params


def open_table(engine: Engine, table: Table, label: str) -> Dataset:
    origin = (engine.namespace, table.database, table.schema, table.name)
    return Dataset(label, engine, engine.relation(table), table.columns, origin, table=table)


def find_table(engine: Engine, name: str) -> Dataset:
    """The table that a user's name stands for. Its label has as many parts as the user gave."""
    table = engine.resolve(name)
    if name.casefold() == table.name.casefold():
        return open_table(engine, table, table.name)
    parts = [part for part in (table.database, table.schema, table.name) if part]
    return open_table(engine, table, ".".join(parts))


def query_relation(engine: Engine, text: str, flag: str, values_of: Callable[[frozenset[str]], Params]) -> Relation:
    """A user's SELECT. ``flag`` names it in errors, and ``values_of`` gives the values of its parameters."""
    # The guard's parser is slow to import, and most runs have no query.
    from tieout.sql.guard import guard_query

    guarded = guard_query(text, engine.grammar, flag)
    return Relation(f"{guarded.sql} AS tie_query", params=values_of(guarded.names))


def open_query(engine: Engine, relation: Relation, *, label: str, flag: str) -> Dataset:
    columns = engine.describe(relation)
    if len({column.name for column in columns}) < len(columns):
        raise TieoutError("usage", f"{flag} gives two columns one name. Give each its own with AS.")
    origin = (engine.connection.scope, " ".join(relation.source.split()))
    return Dataset(label, engine, relation, columns, origin)


def within_reach(dataset: Dataset, names: Collection[str], *, must_compute: bool = False) -> Dataset:
    """The dataset, ready for any statement. A streamed engine's will read a copy of these columns, under its filters.

    ``must_compute`` refuses numbers that are too wide for arithmetic, which could still be compared.
    """
    copies = dataset.engine.copies
    if copies is None:
        return dataset
    unfetched = frozenset(column.name for column in dataset.columns).difference(names)
    relation = copies.add(dataset.relation, names, must_compute=must_compute)
    return replace(dataset, relation=relation, unfetched=unfetched)


def fetch_copies(datasets: Sequence[Dataset]) -> None:
    """Bring the rows of streamed engines into the workspace, all at once."""
    streamed = [(copies, dataset.relation) for dataset in datasets if (copies := dataset.engine.copies)]
    if streamed:
        workspace = streamed[0][0].workspace
        workspace.run.progress("Reading rows")
        # The workspace is opened here, so that the threads do not race to open it.
        workspace.open()
        workspace.run.together([partial(copies.fetch, relation) for copies, relation in streamed])
