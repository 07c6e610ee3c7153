"""Looking a file's keys up in a database. Nothing is written there, so the database's keys come to the file."""

from collections.abc import Sequence
from dataclasses import replace

from tieout.gate.collect.catalog import Catalog
from tieout.gate.collect.database import Database
from tieout.gate.collect.file_table import FileSpace
from tieout.gate.collect.reader import TableReader
from tieout.gate.collect.references import compare_keys
from tieout.gate.collect.rule_sql import with_every_column
from tieout.gate.config import TableConfig
from tieout.gate.rules import References, Rule
from tieout.gate.state.references import KeyCounts, Link, ParentKeys
from tieout.model.errors import TieoutError
from tieout.model.names import find_name, shown
from tieout.model.records import TableId
from tieout.model.schema import Table
from tieout.sources.typed_rows import cast, workspace_type
from tieout.sql.relation import aliased

_COPIES = "connection"
"""The workspace's schema for the keys that were fetched."""


class HeldKeys:
    def __init__(self, database: Database, space: FileSpace, file: Table) -> None:
        self._database, self._space, self._file = database, space, file

    def copy(self, table: Table, columns: Sequence[str], *, with_own_rows: bool = False) -> Table:
        """Some of a table's columns, in the workspace. ``with_own_rows`` adds the file's rows to them."""
        held = self._database.open(table, TableConfig(exclude_columns=("*",), key=tuple(columns)))
        if hidden := held.hidden_data():
            raise TieoutError("permission", hidden[0].reason)
        if not all(held.outline.columns[name].has_text for name in columns):
            raise TieoutError("unsupported", f"The keys of {shown(table.name)} cannot be compared.")
        texts = held.relation.select(aliased(held.text(name) for name in columns))
        batches = (batch.columns for batch in held.engine.stream(texts, held.relation.params))
        fetched, _ = self._space.workspace.spill(batches, len(columns))
        held.confirm_unchanged()

        engine = self._space.workspace.engine
        quote, values = engine.dialect.quote, []
        for at, name in enumerate(columns):
            column = self._space.column_of(workspace_type(held.outline.columns[name]))
            values.append(f"{cast(f'tie_{at}', column)} AS {quote(name)}")
        select = fetched.select(values)
        if with_own_rows and set(columns) <= {column.name for column in self._file.columns}:
            select += f" UNION ALL {engine.relation(self._file).select(map(quote, columns))}"
        return self._space.create(TableId(_COPIES, self._new_name(table.name)), select)

    def _new_name(self, name: str) -> str:
        """Two rules may need other columns of one parent."""
        taken = {copy.casefold() for copy in self._space.workspace.engine.table_names(_COPIES)}
        while name.casefold() in taken:
            name += "_"
        return name

    def count_unknown(self, reader: TableReader, columns: Sequence[str], copy: Table) -> KeyCounts:
        """The file's rows that have a whole key, and as ``orphans`` those whose key the copy lacks."""
        their_columns = tuple(column.name for column in copy.columns)
        link = Link(tuple(columns), copy, their_columns, is_declared=True, parent_keys=ParentKeys(0, ""))
        return compare_keys(with_every_column(reader), link, reader.relation)

    def with_copied_parent(self, rule: Rule, test: References, catalog: Catalog, own: Table | None) -> Rule:
        """The rule, with a copy for its parent. ``own`` is the table that the file is to be loaded into."""
        ((_, parent),) = catalog.named([test.parent], [own.schema] if own else []).items()
        if parent is None:
            raise TieoutError("not_found", f"The table {test.parent} is gone.")
        names = [column.name for column in parent.columns]
        columns = [find_name(name, names, "column", shown(parent.name)) for name in test.parent_columns]
        is_own = own is not None and (parent.schema, parent.name) == (own.schema, own.name)
        copy = self.copy(parent, columns, with_own_rows=is_own)
        name = copy.name if copy.name.isidentifier() else self._space.workspace.engine.dialect.quote(copy.name)
        return replace(rule, test=replace(test, parent=f"{_COPIES}.{name}"))
