"""The cells of a plain CSV file in their normal form, without the copy that only a closer look would need.

Nothing is mended or explained here. At the first cell that is odd, the caller stores the file and reads it in full.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from tieout.engines.workspace import Workspace
from tieout.sources.normal_forms import Normalised, select_normalised
from tieout.sources.text.conventions import TextColumn
from tieout.sources.text.normalised import is_wrong
from tieout.sources.text.number_marks import SEMICOLON
from tieout.sources.text.plain_csv import PlainCsv
from tieout.sql.relation import Relation
from tieout.sql.text import some

_TRIAL_ROWS = 1000
"""A file that is odd, as one with its own way to write dates, mostly shows it this early."""


class NotPlain(Exception):
    """The file has to be stored, and looked at closely."""


@dataclass(frozen=True)
class PlainCells:
    file: PlainCsv
    columns: Mapping[str, TextColumn]
    normalisers: Mapping[str, str]
    """Both are under the same aliases."""
    workspace: Workspace

    def __post_init__(self) -> None:
        # In such a file 1.234 may be a whole number, which only all its numbers together can settle.
        if self.file.delimiter == SEMICOLON and any(text.holds_numbers for text in self.columns.values()):
            raise NotPlain

    def stored(self) -> Relation:
        """The rows as a table, under their columns' own names."""
        if self._misfit_tests:
            self._refuse(self._normalised(f"(SELECT * FROM {self.file.cells} LIMIT {_TRIAL_ROWS})"), self._misfit_tests)
        engine, table = self.workspace.engine, Relation(self.workspace.new_name())
        with engine.in_any_order():
            engine.look_up(f"CREATE TEMP TABLE {table.source} AS {self._normalised(self.file.cells).select(['*'])}")
        is_empty = f"coalesce({', '.join(self.columns)}) IS NULL"
        self._refuse(table, [is_empty, *self._misfit_tests])
        return self._named(table)

    def in_place(self) -> Relation:
        """The rows as each query reads them from the file. The caller must rule out rows of separators alone."""
        # Without the fence that a table needs, a query works on only the columns that it names.
        cells = [
            f"{Normalised(str(text.as_flags_say()), self.normalisers[alias])} AS {alias}"
            for alias, text in self.columns.items()
        ]
        rows = Relation(f"({Relation(self.file.cells).select(cells)})")
        if self._misfit_tests:
            self._refuse(rows, self._misfit_tests)
        return self._named(rows)

    @property
    def _misfit_tests(self) -> list[str]:
        return [test for alias, text in self.columns.items() if (test := is_wrong(alias, text))]

    def _normalised(self, source: str) -> Relation:
        cells = {alias: text.as_flags_say() for alias, text in self.columns.items()}
        cleaned = Relation(f"({select_normalised(Relation(source), cells)})")
        normalised = {alias: Normalised(alias, spelling) for alias, spelling in self.normalisers.items()}
        return Relation(f"({select_normalised(cleaned, normalised)})")

    def _refuse(self, rows: Relation, tests: list[str]) -> None:
        ((is_odd,),) = self.workspace.engine.look_up(rows.select([f"bool_or({some(tests)})"]))
        if is_odd:
            raise NotPlain

    def _named(self, rows: Relation) -> Relation:
        quote = self.workspace.engine.dialect.quote
        named = [f"{alias} AS {quote(text.column.name)}" for alias, text in self.columns.items()]
        return Relation(f"({rows.select(named)})")
