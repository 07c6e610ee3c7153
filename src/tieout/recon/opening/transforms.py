"""``--transform``: a side with some columns replaced by expressions, or added to it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from tieout.engines.workspace import Workspace
from tieout.model.errors import TieoutError
from tieout.model.names import shown
from tieout.model.schema import Column
from tieout.sources.dataset import Dataset
from tieout.sources.files import ReadOptions
from tieout.sources.text.exact_cells import ROW_NUMBER, exact_cells, with_types
from tieout.sources.text.header import loose_name
from tieout.sql.guard import Guarded, guard_expression
from tieout.sql.relation import Relation, aliased
from tieout.sql.text import Params


@dataclass(frozen=True)
class Transforms:
    """One side's transforms, once they are known to be harmless."""

    flag: str
    guarded: Mapping[str, Guarded]
    """By the name of the column that each makes."""
    params: Params

    @classmethod
    def of(
        cls, dataset: Dataset, given: Mapping[str, str], flag: str, values_of: Callable[[frozenset[str]], Params]
    ) -> "Transforms":
        guarded = {}
        for name, text in given.items():
            replaced = dataset.find(name.strip())
            made = replaced.name if replaced else name.strip()
            guarded[made] = guard_expression(str(text), dataset.engine.dialect.sqlglot_dialect, flag)
        if len({name.casefold() for name in guarded}) < len(given) or "\0" in "".join(guarded):
            raise TieoutError("usage", f"{flag} takes name=expression, with each name once.")
        return cls(flag, guarded, values_of(frozenset().union(*(one.names for one in guarded.values()))))

    @property
    def expressions(self) -> dict[str, str]:
        return {name: guarded.sql for name, guarded in self.guarded.items()}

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
        mentioned = sorted({name for one in self.guarded.values() for name in one.columns})
        as_values = {name for one in self.guarded.values() for name in one.columns - one.text_columns}
        read = {name: column for name in mentioned if (column := dataset.find(name))}
        typed = {read[name] for name in as_values & read.keys() if loose_name(read[name].name) not in kept_as_text}
        cells = exact_cells(dataset.grid, typed, set(read.values()) - typed, options, workspace)
        quote = dataset.engine.dialect.quote
        named = [f"{quote(column.name)} AS {quote(name)}" for name, column in read.items()]
        rows = Relation(f"({cells.select([ROW_NUMBER, *named])})", params=self.params)
        try:
            made = self._columns(dataset, rows)
        except TieoutError as error:
            raise with_types(error, dataset.engine.describe(rows)[1:]) from None
        return replace(self._with_columns(dataset, made), made_from=rows, guessed=frozenset(made))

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
            self._require_one_value(name, dataset, rows)
            columns.append(replace(described, name=name))
        return columns

    def _require_one_value(self, name: str, dataset: Dataset, rows: Relation) -> None:
        """A function that gives a set of values would drop or repeat rows. Engines allow none in a condition."""
        guarded = self.guarded[name]
        # A window is not allowed there either, and is harmless.
        if guarded.has_window:
            return
        tested = rows.where(f"{guarded.sql} IS NULL").select(["1 AS tie_made"])
        try:
            dataset.engine.describe(Relation(f"({tested}) AS tie_alone", params=rows.params))
        except TieoutError as error:
            if error.type not in ("query", "unsupported"):
                raise
            problem = "must give one value for each row, and its engine says that it may give more or none"
            raise TieoutError("usage", f"{self.flag} {shown(name)} {problem}. Use another function.") from None

    def _with_columns(self, dataset: Dataset, made: Sequence[Column]) -> Dataset:
        """A column that is replaced keeps its place, and new ones come last."""
        columns = {column.name: column for column in (*dataset.columns, *made)}
        expressions = {column: self.expressions[column.name] for column in made}
        return replace(dataset, columns=tuple(columns.values()), made=expressions)
