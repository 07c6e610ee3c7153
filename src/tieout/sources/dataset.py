"""A dataset: rows that an engine can be asked about, wherever they come from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from tieout import settings
from tieout.engines.base import Engine
from tieout.model.errors import TieoutError
from tieout.model.names import find_name, match_name
from tieout.model.schema import Column, Table
from tieout.sources.files import DataFile, version_of
from tieout.sources.text.grid import Grid
from tieout.sources.text.header import match_loosely
from tieout.sql.relation import Relation
from tieout.sql.text import Params


@dataclass(frozen=True)
class Dataset:
    label: str
    """What reports call it."""
    engine: Engine
    relation: Relation
    columns: tuple[Column, ...]
    origin: object
    """Equal for two datasets that read the same table, query or files."""
    read_at: str = field(default_factory=lambda: settings.now().isoformat(timespec="seconds"))
    table: Table | None = None
    files: Sequence[DataFile] = ()
    grid: Grid | None = None
    """The cells of text files. Until they are given their kinds, ``relation`` holds only the filters."""
    where: str | None = None
    """The filters as the user wrote them."""
    filter_columns: frozenset[str] = frozenset()
    made: Mapping[Column, str] = field(default_factory=dict)
    """The columns that transforms make, each with its expression."""
    made_from: Relation | None = None
    """For text files: the typed cells that those expressions read."""
    guessed: frozenset[Column] = frozenset()
    """The columns that SQL made from a text file's cells, whose types were guessed."""
    notes: Sequence[str] = ()
    is_frame: bool = False
    snapshot: str | None = None
    """The version of a lake's table."""
    unfetched: frozenset[str] = frozenset()
    """The names of the columns that were left in a lake or a bucket, and cannot be read."""

    def filtered(self, filters: Mapping[str, str], values_of: Callable[[frozenset[str]], Params]) -> "Dataset":
        """Only the rows that pass a user's filters, each of which is given under the name that an error calls it.

        ``values_of`` gives the values of the parameters that a filter uses.
        """
        if not filters:
            return self
        # The guard's parser is slow to import, and most runs have no filter.
        from tieout.sql.guard import guard_filter

        relation, mentioned = self.relation, self.filter_columns
        for name, text in filters.items():
            guarded = guard_filter(text, self.engine.grammar, name)
            relation = relation.where(guarded.sql, values_of(guarded.names))
            mentioned |= guarded.columns
        texts = [f"({text})" if len(filters) > 1 else text for text in filters.values()]
        return replace(self, relation=relation, where=" AND ".join(texts), filter_columns=mentioned)

    def with_kinds_inferred(self) -> "Dataset":
        """With a kind for each column that its catalog leaves untyped, but whose values all agree on one."""
        return replace(self, columns=self.engine.infer_kinds(self.relation, self.columns))

    def find(self, name: str) -> Column | None:
        """The column of this name. In a text file, ``sold_on`` also finds ``Sold On``."""
        known = {column.name: column for column in self.columns}
        found = match_name(name, known)
        if found is None and self.grid:
            found = match_loosely(name, known)
        return None if found is None else known[found]

    def column(self, name: str) -> Column:
        """As ``find``, but no such column is an error."""
        if column := self.find(name):
            return column
        known = {column.name: column for column in self.columns}
        # In a file that may have no header, the near names could be a row's values.
        suggested = known if self.grid is None or self.grid.has_sure_header else {}
        try:
            return known[find_name(name, suggested, "column", self.label)]
        except TieoutError as error:
            if self.grid is None:
                raise
            raise TieoutError("not_found", f"{error} If its header is not line 1, pass --skip-rows.") from None

    @property
    def readable_columns(self) -> list[Column]:
        return [column for column in self.columns if column in self.made or column.name not in self.unfetched]

    def filtered_columns(self) -> dict[str, Column]:
        """The columns that the filters mention, by the names that the filters use."""
        # A filter sees the columns as they are before any transform.
        own = replace(self, columns=self.grid.columns) if self.grid else self
        return {name: column for name in sorted(self.filter_columns) if (column := own.find(name))}

    def is_unique(self, columns: Sequence[Column]) -> bool:
        """Whether the engine enforces that these columns never repeat."""
        names = {column.name for column in columns if column not in self.made}
        keys = self.table.keys if self.table else ()
        return any(key.enforced and names >= set(key.columns) for key in keys)

    @property
    def is_in_a_database(self) -> bool:
        return not self.files and not self.is_frame

    @property
    def version(self) -> str | None:
        if self.is_in_a_database:
            return self.engine.version()
        return self.snapshot or (version_of(self.files) if self.files else None)

    @property
    def consistency(self) -> str:
        if self.snapshot:
            return "snapshot"
        return "per_statement" if self.files and self.is_reread else self.engine.consistency

    @property
    def is_reread(self) -> bool:
        """A Parquet file is read anew by each statement, where most text files are read once."""
        return self.grid is None or self.grid.is_reread
