"""The workspace's copies of a streamed engine's rows.

A copy has its name from the start, and becomes a view only when its rows have been fetched. So a statement that comes
too early fails, and never sees an empty table. In the same way, reading a column that was not fetched is an error.
"""

import itertools
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from tieout.engines.run import Statement
from tieout.engines.streamed.arrays import ArrayMaker
from tieout.engines.streamed.passages import ANY_NUMBER, WIDEST_DECIMAL, Fields
from tieout.engines.streamed.spool import spool, stored_name
from tieout.engines.workspace import Workspace, path_literal
from tieout.model.errors import TieoutError
from tieout.model.names import shown
from tieout.sql.relation import Relation
from tieout.sql.text import for_display

if TYPE_CHECKING:
    from tieout.engines.streamed.driver import StreamedEngine

_NAME = re.compile(r"\btieout_copy_\d+\b")
# Several engines may share one workspace, so their copies are numbered together.
_numbers = itertools.count()


@dataclass
class _Copy:
    original: Relation
    """The rows, in the engine's own SQL."""
    fields: Fields
    must_compute: bool
    """Whether its numbers are computed with, so that text will not do for those of great width."""
    wanted: set[str] = field(default_factory=set)
    fetched: set[str] | None = None
    file: Path | None = None
    moment: int = 0
    """When it was fetched, as ``Copies.moment`` counts."""


class Copies:
    def __init__(self, engine: "StreamedEngine") -> None:
        self._engine = engine
        self.workspace = Workspace(engine.run)
        """A reconcile puts its own in this place, so that both sides meet there."""
        self.moment = 0
        """It rises whenever the server may have begun to show newer rows."""
        self._by_name: dict[str, _Copy] = {}
        self._names: dict[object, str] = {}

    def add(self, original: Relation, columns: Collection[str], *, must_compute: bool = False) -> Relation:
        """The workspace's relation for a table or a query with its filters. Only the named columns are fetched."""
        identity = (original.source, original.filters, repr(original.params), frozenset(columns))
        if identity not in self._names:
            copy = _Copy(original, self._engine.fields(original), must_compute)
            self._names[identity] = f"tieout_copy_{next(_numbers)}"
            self._by_name[self._names[identity]] = copy
        relation = Relation(self._names[identity])
        self.need(relation, columns)
        return relation

    def need(self, relation: Relation, columns: Collection[str]) -> None:
        """Ask for further columns. If the rows were fetched without them, they are fetched again."""
        for copy in self._named_in(relation.source).values():
            copy.wanted.update(columns)

    def are_read_by(self, sql: str) -> bool:
        return bool(self._named_in(sql))

    def fetch(self, relation: Relation) -> None:
        """Bring in the rows that the relation reads, so that the workspace itself can be asked about them."""
        with self._engine.in_use():
            self.fetch_for(relation.source)

    def fetch_no_sooner(self, relation: Relation, other: Relation) -> None:
        """As ``fetch``, but the rows are at least as new as those of the other relation."""
        self.fetch(other)
        latest = max(copy.moment for copy in self._named_in(other.source).values())
        for copy in self._named_in(relation.source).values():
            if copy.moment < latest:
                copy.fetched = None
        self.fetch(relation)

    def fetch_for(self, sql: str) -> None:
        """As ``fetch``, for a statement of the engine, which is in use already."""
        for name, copy in self._named_in(sql).items():
            if copy.fetched != copy.wanted:
                self._fill(name, copy)

    def free_disk(self) -> None:
        """Drop the copies that the next table is unlikely to need. One that is read again is fetched again."""
        for name, copy in self._by_name.items():
            # A copy of a single column is most often a parent's key, which the next table needs too.
            if copy.file and len(copy.wanted) > 1:
                self.workspace.engine.look_up(f"DROP VIEW {name}")
                copy.file.unlink()
                copy.file = copy.fetched = None

    def with_originals(self, sql: str) -> str:
        """A statement for a person to read, in which each copy gives way to the table that it was made from."""

        def original_of(found: re.Match[str]) -> str:
            if found[0] not in self._by_name:
                return found[0]
            original = self._by_name[found[0]].original
            return f"({original.select(['*'])}) filtered" if original.filters else original.source

        return _NAME.sub(original_of, sql)

    def _named_in(self, sql: str) -> dict[str, _Copy]:
        return {name: self._by_name[name] for name in _NAME.findall(sql) if name in self._by_name}

    def _fill(self, name: str, copy: _Copy) -> None:
        engine, run = self._engine, self._engine.run
        makers = [ArrayMaker(column, passage) for column, passage in copy.fields if column in copy.wanted]
        spelled = [maker.passage.spelling.format(engine.quote(maker.name)) for maker in makers]
        # Rows can be counted only if something is selected.
        select = engine.select(copy.original, spelled or ["1"])
        stored = makers or [ArrayMaker("", ANY_NUMBER)]
        file = self.workspace.new_path()
        if run.dry_run:
            run.statements.append(Statement(engine.connection.scope, for_display(select)))
            spool(lambda _: (), stored, file, run)
        else:
            with engine.reading(select, copy.original.params) as fetch:
                spool(fetch, stored, file, run)
        values = self._values(copy, makers)
        source = f"read_parquet({path_literal(file)}, hive_partitioning = false)"
        self.workspace.engine.look_up(f"CREATE OR REPLACE TEMP VIEW {name} AS SELECT {values} FROM {source}")
        if copy.file:
            copy.file.unlink()
        copy.file, copy.fetched, copy.moment = file, set(copy.wanted), self.moment
        if engine.consistency != "snapshot":
            self.moment += 1

    def _values(self, copy: _Copy, makers: list[ArrayMaker]) -> str:
        """What the view selects from the file."""
        fetched = {maker.name: (stored_name(at), maker) for at, maker in enumerate(makers)}
        values = []
        for name, passage in copy.fields:
            value, maker = fetched.get(name) or ("error('not fetched')", ArrayMaker(name, passage))
            if maker.workspace_type is None and copy.must_compute:
                problem = f"The numbers of column {shown(name)} need more than {WIDEST_DECIMAL} digits between them"
                raise TieoutError("unsupported", f"{problem}. Round it in a view, or list it under exclude_columns.")
            values.append(f"CAST({value} AS {maker.workspace_type or 'VARCHAR'}) AS {self._engine.dialect.quote(name)}")
        return ", ".join(values)
