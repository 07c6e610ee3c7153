"""``--transform``: a side with some columns replaced by expressions, or added to it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from tieout.engines.workspace import Workspace
from tieout.model.errors import TieoutError
from tieout.model.names import shown
from tieout.model.schema import Column
from tieout.sources.dataset import Dataset
from tieout.sources.files import ReadOptions
from tieout.sources.text.exact_cells import ROW_NUMBER, exact_cells
from tieout.sources.text.header import loose_name
from tieout.sql.guard import guard_expression
from tieout.sql.relation import Relation, aliased
from tieout.sql.text import Params


@dataclass(frozen=True)
class Transforms:
    """One side's transforms, once they are known to be harmless."""

    flag: str
    expressions: Mapping[str, str]
    """By the name of the column that each makes."""
    params: Params
    mentioned: frozenset[str]

    @classmethod
    def of(
        cls, dataset: Dataset, given: Mapping[str, str], flag: str, values_of: Callable[[frozenset[str]], Params]
    ) -> "Transforms":
        expressions: dict[str, str] = {}
        params: dict[str, object] = {}
        mentioned: set[str] = set()
        for name, text in given.items():
            guarded = guard_expression(str(text), dataset.engine.dialect.sqlglot_dialect, flag)
            replaced = dataset.find(name.strip())
            expressions[replaced.name if replaced else name.strip()] = guarded.sql
            params |= values_of(guarded.names)
            mentioned |= guarded.columns
        if len({name.casefold() for name in expressions}) < len(given) or "\0" in "".join(expressions):
            raise TieoutError("usage", f"{flag} takes name=expression, with each name once.")
        return cls(flag, expressions, params, frozenset(mentioned))

    def on_a_relation(self, dataset: Dataset) -> Dataset:
        """For a table, a query or Parquet files. Their engine works the expressions out, in the filtered rows."""
        quote = dataset.engine.dialect.quote
        rows = replace(dataset.relation, params={**dataset.relation.params, **self.params})
        kept = [quote(column.name) for column in dataset.readable_columns if column.name not in self.expressions]
        # The expressions get their names last, since ClickHouse would let one expression see another's result.
        inner = rows.select([*kept, *aliased(self.expressions.values(), "tie_made_")])
        named = [f"tie_made_{at} AS {quote(name)}" for at, name in enumerate(self.expressions)]
        outer = Relation(f"({inner}) AS tie_transforms").select([*kept, *named])
        relation = Relation(f"({outer}) AS tie_transformed", params=rows.params)
        made = dataset.engine.infer_kinds(relation, self._columns(dataset, rows))
        return replace(self._with_columns(dataset, made), relation=relation)

    def on_text_files(
        self, dataset: Dataset, kept_as_text: Collection[str], options: ReadOptions, workspace: Workspace
    ) -> Dataset:
        """The expressions are worked out later, when the other cells are given their kinds.

        ``kept_as_text`` holds the loose names of the columns that the other side has as text.
        """
        assert dataset.grid is not None
        read = {name: column for name in sorted(self.mentioned) if (column := dataset.find(name))}
        as_text = {column for column in read.values() if loose_name(column.name) in kept_as_text}
        cells = exact_cells(dataset.grid, set(read.values()) - as_text, as_text, options, workspace)
        quote = dataset.engine.dialect.quote
        named = [f"{quote(column.name)} AS {quote(name)}" for name, column in read.items()]
        rows = Relation(f"({cells.select([ROW_NUMBER, *named])})", params=self.params)
        return replace(self._with_columns(dataset, self._columns(dataset, rows)), made_from=rows)

    def _columns(self, dataset: Dataset, rows: Relation) -> list[Column]:
        """The column that each expression makes. They are asked for one by one, so that an error can name its own."""
        columns = []
        for name, expression in self.expressions.items():
            alone = Relation(f"({rows.select([f'{expression} AS tie_made'])}) AS tie_alone", params=rows.params)
            try:
                described, *more = dataset.engine.describe(alone)
            except TieoutError as error:
                raise TieoutError(error.type, f"{self.flag} {shown(name)}: {error}", error.code) from None
            if more:
                raise TieoutError("usage", f"{self.flag} {shown(name)} gives several columns. It must give one.")
            columns.append(replace(described, name=name))
        return columns

    def _with_columns(self, dataset: Dataset, made: Sequence[Column]) -> Dataset:
        """A column that is replaced keeps its place, and new ones come last."""
        columns = {column.name: column for column in (*dataset.columns, *made)}
        expressions = {column: self.expressions[column.name] for column in made}
        return replace(dataset, columns=tuple(columns.values()), made=expressions)
