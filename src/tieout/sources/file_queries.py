"""A query over files. Each file is read as a side would be, and stands in the query as a table."""

from collections.abc import Collection
from dataclasses import replace

from tieout.engines.workspace import Workspace
from tieout.model.errors import TieoutError
from tieout.model.schema import Column
from tieout.sources.dataset import Dataset
from tieout.sources.file_datasets import open_files
from tieout.sources.files import DataFile, ReadOptions, find_files
from tieout.sources.text.exact_cells import ROW_NUMBER, exact_cells, with_types
from tieout.sources.text.header import loose_name
from tieout.sources.text.reader import TextFiles, read_alone
from tieout.sources.text.stray_rows import stray_rows
from tieout.sql.file_references import FileReferences
from tieout.sql.relation import Relation


class QueriedFiles:
    def __init__(
        self, references: FileReferences, kept_as_text: Collection[str], options: ReadOptions, workspace: Workspace
    ) -> None:
        """``kept_as_text`` holds the loose names of the columns that the other side has as text."""
        if references.reads_other_files:
            advice = "Name each one in single quotes, as in from 'export.csv'."
            raise TieoutError("usage", f"A query over files reads nothing but files, by tieout's rules. {advice}")
        self._names, self._kept_as_text = references.names, {*kept_as_text, *map(loose_name, references.text_columns)}
        self._options, self._workspace = options, workspace
        self._files: list[DataFile] = []
        self._notes: list[str] = []
        self._typed: list[Column] = []
        self._tables = {name: self._read(name) for name in references.files}

    def around(self, query: Relation) -> Relation:
        """The query, with each file's name standing for the rows that were read."""
        quote = self._workspace.engine.dialect.quote
        tables = ", ".join(f"{quote(name)} AS ({select})" for name, select in self._tables.items())
        return replace(query, source=f"(WITH {tables} {query.select(['*'])}) AS tie_files")

    def described_in(self, dataset: Dataset, query: Relation) -> Dataset:
        guessed = frozenset(dataset.columns if self._typed else ())
        return replace(
            dataset, files=self._files, notes=self._notes, origin=" ".join(query.source.split()), guessed=guessed
        )

    def explained(self, error: TieoutError) -> TieoutError:
        """Only the columns that the query names are listed, since a file with no header has values for names."""
        return with_types(error, [column for column in self._typed if column.name.lower() in (self._names or ())])

    def _read(self, name: str) -> str:
        files = find_files(name, self._workspace)
        self._files += files
        opened = open_files(name, files, self._workspace)
        return opened.relation.select(["*"]) if isinstance(opened, Dataset) else self._read_text(opened)

    def _read_text(self, text: TextFiles) -> str:
        grid = read_alone(text, self._options, self._workspace)
        used = [column for column in grid.columns if self._names is None or column.name.lower() in self._names]
        for stray in stray_rows(grid, self._options, self._workspace.engine):
            raise stray.error
        typed = [column for column in used if loose_name(column.name) not in self._kept_as_text]
        as_text = [column for column in grid.columns if column not in typed]
        rows = exact_cells(grid, typed, as_text, self._options, self._workspace)
        self._notes += grid.notes
        self._typed += self._workspace.engine.describe(rows)[1:]
        return rows.select([f"* EXCLUDE ({ROW_NUMBER})"])
