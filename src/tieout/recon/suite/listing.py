"""One side of a wildcard: the tables that its pattern matches, and which of them another pair reads."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tieout.config_file import read_text
from tieout.engines.base import Engine
from tieout.engines.registry import open_engine
from tieout.engines.run import Run
from tieout.model.errors import TieoutError
from tieout.model.names import match_name, split_name
from tieout.model.schema import Table
from tieout.recon.opening.opener import connection_of
from tieout.recon.suite.config import PairConfig
from tieout.sources.files import is_file_name


class TableId(NamedTuple):
    """What makes a table the same one, however a pair spells it."""

    scope: str
    database: str | None
    schema: str
    name: str


@dataclass(frozen=True)
class Listing:
    engine: Engine
    place: Sequence[str]
    """The parts of the wildcard's name that come before the table's."""
    pattern: str
    tables: Mapping[str, Table]
    """Every table of the schema, by name."""

    @classmethod
    def of(cls, pair: PairConfig, role: str, run: Run) -> "Listing":
        engine = open_engine(connection_of(pair, role), run)
        *place, pattern = split_name(str(getattr(pair, role)), engine.dialect.name_parts)
        if pattern.count("*") != 1 or "*" in "".join(place):
            advice = "A wildcard pair needs one * in the table's name on each side, such as billing.*."
            raise TieoutError("config", advice)
        tables = engine.tables(*engine.resolve_schema(place))
        return cls(engine, place, pattern, {table.name: table for table in tables})

    def matches(self) -> dict[str, str]:
        """Each table that the pattern matches, with the text that the star stands for."""
        prefix, suffix = map(re.escape, self.pattern.split("*"))
        pattern = re.compile(f"{prefix}(.*){suffix}", re.IGNORECASE | re.DOTALL)
        return {name: found[1] for name in self.tables if (found := pattern.fullmatch(name))}

    def label(self, name: str) -> str:
        return ".".join([*self.place, name])

    def quoted(self, name: str) -> str:
        return dotted([*self.place, name])

    def id(self, name: str) -> TableId:
        table = self.tables[name]
        return TableId(self.engine.connection.scope, table.database, table.schema, table.name)

    def read_by(self, pair: PairConfig, role: str) -> set[str]:
        """The tables of this schema that a side of an explicit pair names, outright or in its query."""
        found = set()
        # A side that cannot be understood reads nothing here. The pair reports the error when it runs.
        with suppress(TieoutError):
            if connection_of(pair, role).url == self.engine.connection.url:
                found = {name for parts in self._names_in(pair, role) if (name := self._find(parts))}
        self.engine.run.check()
        return found

    def _names_in(self, pair: PairConfig, role: str) -> list[list[str]]:
        name, query = getattr(pair, role), getattr(pair, f"{role}_query")
        if query is not None:
            text = read_text(query[1:], "query") if query.startswith("@") else query
            return _tables_in(text, self.engine.grammar)
        if name is None or (pair.allow_files and (isinstance(name, Path) or is_file_name(name))):
            return []
        return [split_name(str(name), self.engine.dialect.name_parts)]

    def _find(self, parts: Sequence[str]) -> str | None:
        *place, last = parts
        name = match_name(last, self.tables)
        if name is None or place == self.place:
            return name
        return name if self.engine.resolve_schema(place) == self.engine.resolve_schema(self.place) else None


def dotted(parts: Sequence[str]) -> str:
    """A table's name as a request takes it. A part is quoted if it holds a dot or a quote."""
    return ".".join('"' + part.replace('"', '""') + '"' if re.search('[."`]', part) else part for part in parts)


def _tables_in(query: str, dialect: str) -> list[list[str]]:
    """The parts of each table's name in a query."""
    # The parser is slow to import, and most suites have no query.
    import sqlglot

    from tieout.sql.guard import guard_query
    from tieout.sql.text import render

    sql, _ = render(guard_query(query, dialect, "The query").sql, lambda _: "1")
    tree = sqlglot.parse_one(sql, dialect)
    own_names = {expression.alias.casefold() for expression in tree.find_all(sqlglot.exp.CTE)}
    tables = [table for table in tree.find_all(sqlglot.exp.Table) if table.name]
    return [
        [part.name for part in table.parts] for table in tables if table.db or table.name.casefold() not in own_names
    ]
