"""A file, a glob or a frame, as a table of the workspace."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from tieout.engines.run import Run
from tieout.engines.workspace import Workspace, path_literal
from tieout.gate import naming
from tieout.gate.collect.database import Database
from tieout.gate.collect.reader import open_unheld
from tieout.gate.config import TableConfig
from tieout.gate.findings import NotChecked
from tieout.gate.request import FileFlags
from tieout.gate.rules import HasColumn, Rule
from tieout.gate.state.deliveries import FolderListing
from tieout.model.errors import TieoutError
from tieout.model.frame import FRAME
from tieout.model.names import match_name, shown
from tieout.model.records import TableId
from tieout.model.schema import Column, Table
from tieout.sources.dataset import Dataset
from tieout.sources.file_datasets import open_files, text_dataset
from tieout.sources.files import DataFile, find_files
from tieout.sources.lakes import lake_format
from tieout.sources.needs import Needs
from tieout.sources.parquet.folder import Folder
from tieout.sources.places import open_place
from tieout.sources.read_options import read_options_of
from tieout.sources.snapshots import confirm_unchanged
from tieout.sources.text.header import Expected, loose_name, match_loosely
from tieout.sources.text.reader import read_alone, read_beside
from tieout.sources.text.typed_cells import typed_cells
from tieout.sources.twins import find_twins
from tieout.sources.typed_rows import DECIMAL_TYPE, TEXT_TYPE, TypedRows, converted, workspace_type
from tieout.sql.relation import Relation

# A spreadsheet gives these numbers to the years from 1982 to 2064.
_LIKELY_SERIAL_DAYS = (30_000, 60_000)
_TYPES_IN_CONTRACTS = {
    "string": TEXT_TYPE,
    "integer": "BIGINT",
    "number": DECIMAL_TYPE,
    "boolean": "BOOLEAN",
    "date": "DATE",
    "timestamp": "TIMESTAMP",
}


def stated_types(rules: Sequence[Rule]) -> dict[str, str]:
    """The workspace's type for each column to which a contract gives one."""
    tests = [rule.test for rule in rules if isinstance(rule.test, HasColumn)]
    return {
        test.column: _TYPES_IN_CONTRACTS[type] for test in tests for type in test.types if type in _TYPES_IN_CONTRACTS
    }


@dataclass(frozen=True, kw_only=True)
class FileTable:
    table: Table
    source: Dataset
    misfits: Mapping[str, int]
    """How many values did not fit, for each column that has any."""
    not_checked: Sequence[NotChecked]
    folder: Folder | None = None
    """It is None unless the files are several, and of Parquet."""

    def listing(self, time_column: str | None) -> FolderListing:
        """What the next reading need not find out again."""
        return FolderListing(time_column, self.folder.days(time_column) if self.folder and time_column else {})

    @property
    def is_one_file(self) -> bool:
        return len(self.source.files) == 1 and self.source.snapshot is None

    @property
    def file_names(self) -> list[str]:
        """They lack their folders, since a job that is run again may download into another."""
        return [os.path.basename(file.name) for file in self.source.files]  # noqa: PTH119

    def checksum(self) -> str | None:
        """It depends on the rows alone, and not on their order or on that of the columns. No rows have none."""
        reader = open_unheld(self.source.engine, self.table, TableConfig())
        row = reader.dialect.digest(reader.packed(sorted(reader.outline.columns)))
        rows, total = reader.engine.scan(reader.relation, ["COUNT(*)", reader.dialect.sum_hashes(row)])
        return f"{rows} {total}" if rows else None

    def twins(self) -> list[tuple[str, str]]:
        """Each file that has rows and repeats another, with that other."""
        return [(twin.name, first.name) for twin, first in find_twins(self.source.files) if self._has_rows(twin)]

    def _has_rows(self, file: DataFile) -> bool:
        if self.source.grid:
            return any(part.rows for part in self.source.grid.parts if part.file == file)
        first_row = f"SELECT 1 FROM read_parquet({path_literal(file.path)}) LIMIT 1"
        return bool(file.compression or self.source.engine.look_up(first_row))

    def confirm_unchanged(self) -> None:
        confirm_unchanged([self.source])


class FileSpace:
    """The workspace in which a run's file is a table."""

    def __init__(self, run: Run, flags: FileFlags, scope: str) -> None:
        self._flags, self._options = flags, read_options_of(flags)
        self.workspace = Workspace(run)
        self.database = Database(self.workspace.engine, scope)

    def load_like_earlier(
        self,
        name: TableId,
        types: Mapping[str, str],
        listing: FolderListing,
        relearned: Collection[str],
        stated: Mapping[str, str],
    ) -> FileTable:
        """``types`` are those of the earlier readings. A column that is ``relearned`` takes the type that it shows.

        The types that a contract has ``stated`` decide for the columns of a text file that have none yet.
        """
        kept = {column: type_name for column, type_name in types.items() if column not in relearned}
        # Parquet states its types, so there a new one is a change to report.
        return self._load(name, list(types), kept, listing, converts_parquet=False, stated=stated)

    def load_like_table(self, table: Table) -> FileTable:
        types = {column.name: workspace_type(column) for column in table.columns}
        file = self._load(TableId(table.schema, table.name), list(types), types, FolderListing(), converts_parquet=True)
        # Nothing in the workspace enforces the keys, so their repeats must be counted.
        keys = tuple(replace(key, enforced=False) for key in table.keys)
        return replace(file, table=replace(file.table, keys=keys))

    def create(self, name: TableId, select: str, *, as_view: bool = False) -> Table:
        engine = self.workspace.engine
        schema, table = map(engine.dialect.quote, name)
        engine.look_up(f"CREATE SCHEMA IF NOT EXISTS {schema}")
        engine.look_up(f"CREATE OR REPLACE {'VIEW' if as_view else 'TABLE'} {schema}.{table} AS {select}")
        return Table(name.schema, name.name, engine.describe(Relation(f"{schema}.{table}")), is_view=as_view)

    def column_of(self, type_name: str) -> Column:
        """A stored type lacks the labels of an enum, so such a column is read as text."""
        type_name = TEXT_TYPE if "ENUM" in type_name else type_name
        return self.workspace.engine.describe(Relation(f"(SELECT CAST(NULL AS {type_name}))"))[0]

    def _load(
        self,
        name: TableId,
        known: Sequence[str],
        types: Mapping[str, str],
        listing: FolderListing,
        converts_parquet: bool,
        stated: Mapping[str, str] | None = None,
    ) -> FileTable:
        source, folder = self._open(known, listing)
        own_names = [column.name for column in source.columns]
        names = _paired_names(own_names, known)
        if known and source.grid and not set(names.values()) & set(known):
            # The file may have no header, and then its names are a row's values.
            advice = "Check that it is the right file, that it has a header, and --skip-rows."
            raise TieoutError("file", f"{source.label} has none of the columns of {shown(name.name)}. {advice}")

        rows = TypedRows(source.relation)
        if source.grid or converts_parquet or source.label == FRAME:
            columns = {type_name: self.column_of(type_name) for type_name in set(types.values())}
            wanted = {own: columns[types[new]] for own, new in names.items() if new in types}
            if source.grid:
                by_contract = {own: stated[key] for own in names if stated and (key := match_name(names[own], stated))}
                guessed = [] if converts_parquet else wanted.keys() - by_contract.keys()
                wanted = {own: self.column_of(type_name) for own, type_name in by_contract.items()} | wanted
                rows = typed_cells(source.grid, wanted, guessed, self._options, self.workspace)
            else:
                rows = converted(source.relation, wanted, self.workspace)

        quote = self.workspace.engine.dialect.quote
        select = rows.relation.select(f"{quote(own)} AS {quote(new)}" for own, new in names.items())
        gaps = [NotChecked(names[own], "distribution_shift", reason) for own, reason in rows.doubts.items()]
        for own, new in names.items():
            if own != new:
                reason = f"The file calls it {shown(own)}, which was taken for the same name."
                gaps.append(NotChecked(new, "column_removed", reason))
        table = self.create(name, select, as_view=source.grid is None)
        if source.grid:
            gaps += self._serial_days(table, types)
        if folder:
            self.workspace.engine.partitioned_view = (table, folder.partitions)
        return FileTable(
            table=table,
            folder=folder,
            source=source,
            misfits={names[own]: count for own, count in rows.misfits.items()},
            not_checked=gaps,
        )

    def _open(self, known: Sequence[str], listing: FolderListing) -> tuple[Dataset, Folder | None]:
        data, workspace = self._flags.data, self.workspace
        if isinstance(data, str | os.PathLike) and lake_format(os.fspath(data)):
            table = open_place(os.fspath(data), Needs(), workspace)
            assert isinstance(table, Dataset)
            return table, None
        if isinstance(data, str | os.PathLike):
            label = os.fspath(data)
            files = find_files(label, workspace)
        else:
            # That module loads Arrow, which a file may not need.
            from tieout.sources.frames.datasets import frame_as_file

            label, files = FRAME, [frame_as_file(data, workspace)]
        if len(files) > 1 and all(file.format == "parquet" for file in files):
            folder = Folder(label, files, listing.time_column, listing.days, workspace)
            return folder.dataset, folder
        opened = open_files(label, files, workspace)
        if isinstance(opened, Dataset):
            return opened, None
        if known:
            expected = Expected(frozenset(map(loose_name, known)), certain=True)
            grid = read_beside(opened, self._options, expected, [], workspace)
        else:
            grid = read_alone(opened, self._options, workspace)
        return text_dataset(opened, grid, workspace), None

    def _serial_days(self, table: Table, known: Collection[str]) -> Iterator[NotChecked]:
        """The new columns whose integers may be days, as a spreadsheet counts them."""
        engine, (first, last) = self.workspace.engine, _LIKELY_SERIAL_DAYS
        for column in table.columns:
            if column.name not in known and column.whole and naming.is_time_like(column.name):
                are_days = f"bool_and({engine.dialect.quote(column.name)} BETWEEN {first} AND {last})"
                if engine.look_up(engine.relation(table).select([are_days]))[0][0]:
                    reason = "It is read as integers. If they are a spreadsheet's days, save them as dates."
                    yield NotChecked(column.name, "freshness_stale", reason)


def _paired_names(own_names: Sequence[str], known: Sequence[str]) -> dict[str, str]:
    """Each of the file's names, with the known name that differs from it only in case and spacing, or else itself."""
    names = {own: own for own in own_names}
    unknown = [own for own in own_names if own not in known]
    for name in known:
        if name not in own_names and (own := match_loosely(name, unknown)):
            names[own] = name
            unknown.remove(own)
    return names
