"""Finding tables by name: those in the catalog, and those that only the baseline still has."""

from collections.abc import Collection, Sequence

from tieout.engines.base import Engine
from tieout.model.errors import TieoutError
from tieout.model.names import find_name, match_name, shown, split_name
from tieout.model.records import TableId
from tieout.model.schema import Table

Tables = dict[TableId, Table | None]
"""A table that has a baseline and is gone has None."""

# Up to this many tables are looked up one by one. For more, listing their schema is quicker.
_MOST_LOOKED_UP_ALONE = 3


class Catalog:
    """The engine's catalog beside the tables that have a baseline. Each schema is listed once."""

    def __init__(self, engine: Engine, known: Collection[TableId]) -> None:
        self._engine = engine
        self._known = known
        self._listed: dict[str, dict[str, Table]] = {}
        self._names_alone: dict[str, list[str]] = {}
        self._found_alone: dict[TableId, Table | None] = {}
        self._schemas: list[str] | None = None

    def whole_schemas(self, names: Sequence[str]) -> Tables:
        """The default schema and the named ones."""
        chosen = Tables()
        for schema in dict.fromkeys([self._engine.default_schema, *map(self._schema, names)]):
            for name in sorted({*self._tables(schema), *self._known_in(schema)}):
                chosen[TableId(schema, name)] = self._table(schema, name)
        if not any(chosen.values()):
            place = f"{self._engine.connection.scope} shows no table in schema {shown(self._engine.default_schema)}"
            raise TieoutError("not_found", f"{place}. Check the URL and this user's grants, or pass --schema.")
        return chosen

    def named(self, names: Sequence[str], schemas: Sequence[str] = ()) -> Tables:
        """A bare name is looked for in the default schema, then in the named ones."""
        chosen = Tables()
        others = [self._schema(schema) for schema in schemas]
        for name in names:
            *place, last = split_name(name, self._engine.dialect.name_parts)
            if len(place) == 2 and self._engine.resolve_schema(place)[1] is not None:
                raise TieoutError("usage", f"{shown(name)} is in another database. Connect to that one to check it.")
            searched = [self._schema(place[-1])] if place else [self._engine.default_schema, *others]
            schema = next((schema for schema in searched if match_name(last, self._names(schema))), searched[0])
            where = f"schema {shown(schema)} of {self._engine.connection.scope}"
            found = find_name(last, self._names(schema), "table", where)
            chosen[TableId(schema, found)] = self._table(schema, found, alone=len(names) <= _MOST_LOOKED_UP_ALONE)
        return chosen

    def built(self, tables: Sequence[TableId]) -> Tables:
        """Those of the tables that the catalog has."""
        chosen = Tables()
        for built in tables:
            schema = match_name(built.schema or self._engine.default_schema, self._all_schemas())
            name = match_name(built.name, self._tables(schema)) if schema else None
            if schema and name:
                chosen[TableId(schema, name)] = self._table(schema, name)
        return chosen

    def present_names(self, schema: str) -> Collection[str]:
        """The tables that a schema has now."""
        if schema in self._listed:
            return self._listed[schema]
        if schema not in self._names_alone:
            self._names_alone[schema] = self._engine.table_names(schema)
        return self._names_alone[schema]

    def present(self, table: TableId) -> Table | None:
        """The table, if it is there now. Its name may be in another case."""
        is_listed = table.schema in self._listed or table.schema in self._names_alone
        schema = table.schema if is_listed else match_name(table.schema, set(self.present_schemas()))
        name = match_name(table.name, self.present_names(schema)) if schema else None
        if schema is None or name is None:
            return None
        if schema in self._listed or len(self._found_alone) >= _MOST_LOOKED_UP_ALONE:
            return self._table(schema, name)
        if TableId(schema, name) not in self._found_alone:
            self._found_alone[TableId(schema, name)] = self._table(schema, name, alone=True)
        return self._found_alone[TableId(schema, name)]

    def present_schemas(self) -> list[str]:
        if self._schemas is None:
            self._schemas = self._engine.schemas()
        return self._schemas

    def _all_schemas(self) -> list[str]:
        return [*self.present_schemas(), *(table.schema for table in self._known)]

    def _schema(self, name: str) -> str:
        return find_name(name, set(self._all_schemas()), "schema", self._engine.connection.scope)

    def _known_in(self, schema: str) -> list[str]:
        return [table.name for table in self._known if table.schema == schema]

    def _names(self, schema: str) -> set[str]:
        return {*self.present_names(schema), *self._known_in(schema)}

    def _tables(self, schema: str) -> dict[str, Table]:
        if schema not in self._listed:
            self._listed[schema] = {table.name: table for table in self._engine.tables(schema)}
        return self._listed[schema]

    def _table(self, schema: str, name: str, *, alone: bool = False) -> Table | None:
        # An engine may leave a table out of its listing, such as a partition, and still find it by name.
        listed = None if alone else self._tables(schema).get(name)
        return listed or next(iter(self._engine.tables(schema, only=name)), None)
