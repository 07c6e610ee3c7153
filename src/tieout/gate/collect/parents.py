"""Finding a table's links, and making sure that each one's parent can be read."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from tieout.engines.base import Engine
from tieout.engines.foreign_keys import DeclaresForeignKeys
from tieout.gate.collect.catalog import Catalog
from tieout.gate.collect.reader import TableReader, open_unheld
from tieout.gate.config import GateConfig, TableConfig
from tieout.gate.findings import NotChecked
from tieout.gate.plan.outline import watched_columns
from tieout.gate.plan.parents import TablesByThing, key_column
from tieout.gate.state.profile import key_name
from tieout.gate.state.references import Link, Orphans, ParentKeys
from tieout.model.errors import FATAL_ERRORS, TieoutError
from tieout.model.names import match_name, shown
from tieout.model.records import TableId
from tieout.model.schema import Column, ForeignKey, Table

# One checksum of a parent serves all the tables that refer to it, so it cannot take the salt of any.
_NO_SALT = 0


class Links(NamedTuple):
    readable: list[Link]
    not_checked: list[NotChecked]


class Parents:
    """The parents of a run's tables. Each is read once, however many tables refer to it."""

    def __init__(self, engine: Engine, catalog: Catalog, config: GateConfig) -> None:
        self._engine = engine
        self.catalog = catalog
        self._config = config
        self._declared: dict[str, list[ForeignKey]] = {}
        self._by_thing: dict[str, TablesByThing] = {}
        self._keys: dict[tuple[TableId, tuple[str, ...]], ParentKeys | TieoutError] = {}

    def links_of(self, table: Table, known: Sequence[Orphans], tested: Sequence[ForeignKey] = ()) -> Links:
        """``known`` is what the baseline holds, and ``tested`` is what a build tool's tests state."""
        config = self._config.of(TableId(table.schema, table.name), self._engine.default_schema)
        columns = {column.name: column for column in watched_columns(table, config)}
        declared = [key for stated in (*self._declared_on(table), *tested) if (key := _as_spelled(stated, columns))]
        # A link outlasts the constraint or the name that it was found by.
        remembered = [_as_foreign_key(one, table) for one in known if one.is_trusted]
        remembered = [key for key in remembered if set(key.columns) <= set(columns)]
        taken = {name for key in (*declared, *remembered) for name in key.columns if len(key.columns) == 1}
        named = [key for name in columns if name not in taken and (key := self._named_by(table, columns[name]))]

        # A finding is known by its columns, so each set of columns has one link.
        chosen: dict[tuple[str, ...], ForeignKey] = {}
        for key in (*declared, *remembered, *named):
            chosen.setdefault(key.columns, key)
        links = Links([], [])
        for key in chosen.values():
            try:
                links.readable.append(self._link(key, is_declared=key in declared))
            except TieoutError as error:
                self._engine.run.check()
                if error.type in FATAL_ERRORS:
                    raise
                reason = f"Its keys were not looked up in {shown(key.parent)}. {error.message}"
                links.not_checked.append(NotChecked(key_name(key.columns), "orphan_keys", reason))
        return links

    def _declared_on(self, table: Table) -> list[ForeignKey]:
        if not isinstance(self._engine, DeclaresForeignKeys):
            return []
        if table.schema not in self._declared:
            self._declared[table.schema] = self._engine.foreign_keys(table.schema)
        return [key for key in self._declared[table.schema] if key.table == table.name]

    def _named_by(self, table: Table, column: Column) -> ForeignKey | None:
        if table.schema not in self._by_thing:
            names = self.catalog.present_names(table.schema)
            watched = [name for name in names if not self._is_excluded(TableId(table.schema, name))]
            self._by_thing[table.schema] = TablesByThing(watched)
        for name, referent in self._by_thing[table.schema].candidates(table.name, column):
            parent = self.catalog.present(TableId(table.schema, name))
            parent_column = key_column(parent, column, referent) if parent else None
            if parent_column and (name, parent_column) != (table.name, column.name):
                return ForeignKey(table.name, (column.name,), table.schema, name, (parent_column,))
        return None

    def _is_excluded(self, name: TableId) -> bool:
        return self._config.of(name, self._engine.default_schema).exclude

    def _link(self, key: ForeignKey, is_declared: bool) -> Link:
        parent = self.catalog.present(TableId(key.parent_schema, key.parent))
        if parent is None:
            raise TieoutError("not_found", "That table is not there, or this account cannot see it.")
        name = TableId(parent.schema, parent.name)
        if self._is_excluded(name):
            raise TieoutError("config", "The config excludes that table.")
        parent_columns = _spelled(key.parent_columns, [column.name for column in parent.columns])
        if parent_columns is None:
            raise TieoutError("not_found", f"That table shows no column {shown(key_name(key.parent_columns))}.")
        if (name, parent_columns) not in self._keys:
            self._keys[name, parent_columns] = self._read_keys(parent, parent_columns)
        keys = self._keys[name, parent_columns]
        if isinstance(keys, TieoutError):
            raise keys
        return Link(key.columns, parent, parent_columns, is_declared, keys)

    def _read_keys(self, parent: Table, columns: tuple[str, ...]) -> ParentKeys | TieoutError:
        try:
            reader = open_parent(self._engine, parent, columns)
            checksum = reader.dialect.sum_hashes(reader.row_hash(columns, _NO_SALT))
            rows, total = self._engine.scan(reader.relation, ["COUNT(*)", checksum])
            view = self._engine.partial_view(reader.relation, parent)
        except TieoutError as error:
            if error.type not in FATAL_ERRORS:
                self._engine.refresh()
            return error
        # The keys of hidden rows would all look like orphans.
        if view and view.certain and view.hides != "columns":
            return TieoutError("permission", view.sentence("that table"))
        return ParentKeys(int(rows or 0), str(total))


def open_parent(engine: Engine, parent: Table, columns: tuple[str, ...]) -> TableReader:
    """A parent's key columns. Its own filter does not apply, since a row that is not watched is still there."""
    return open_unheld(engine, parent, TableConfig(exclude_columns=("*",), key=columns))


def _spelled(names: Sequence[str], known: Collection[str]) -> tuple[str, ...] | None:
    found = tuple(filter(None, (match_name(name, known) for name in names)))
    return found if len(found) == len(names) else None


def _as_spelled(key: ForeignKey, watched: Collection[str]) -> ForeignKey | None:
    """The key with its columns as the table spells them, or None if one of them is not watched."""
    columns = _spelled(key.columns, watched)
    return ForeignKey(key.table, columns, key.parent_schema, key.parent, key.parent_columns) if columns else None


def _as_foreign_key(known: Orphans, table: Table) -> ForeignKey:
    link = known.link
    return ForeignKey(table.name, link.columns, known.parent_schema or table.schema, link.parent, link.parent_columns)
