"""Files as datasets, in the workspace."""

from collections.abc import Callable, Sequence

from tieout.engines.workspace import Workspace
from tieout.model.errors import TieoutError
from tieout.sources.dataset import Dataset
from tieout.sources.files import DataFile
from tieout.sources.lakes import is_delta_folder
from tieout.sources.needs import any_column
from tieout.sources.parquet.reader import Readable, Settled, open_parquet, readable_files
from tieout.sources.text.grid import Grid
from tieout.sources.text.reader import TextFiles
from tieout.sql.relation import Relation


def open_files(
    name: str, files: Sequence[DataFile], workspace: Workspace, may_read: Callable[[str], bool] = any_column
) -> Dataset | TextFiles:
    """Text files are not read yet, since the names that a caller expects help to find their header."""
    formats = {file.format for file in files}
    if "parquet" not in formats:
        return TextFiles(name, files)
    if formats != {"parquet"}:
        raise TieoutError("file", f"{name} matches both Parquet and text files. Narrow the glob.")
    workspace.run.progress(f"Reading {name}")
    return parquet_dataset(name, files, readable_files(files, workspace, may_read=may_read), workspace)


def parquet_dataset(
    name: str,
    files: Sequence[DataFile],
    readable: Sequence[Readable],
    workspace: Workspace,
    settled: Settled | None = None,
) -> Dataset:
    relation, columns = open_parquet(name, files, readable, workspace, settled)
    notes = []
    if any(is_delta_folder(folder) for folder in files[0].path.absolute().parents):
        notes.append(f"{name} lies in a Delta table, so it may hold deleted rows. To read the table, name its folder.")
    return Dataset(name, workspace.engine, relation, columns, _origin(files), files=files, notes=notes)


def text_dataset(text: TextFiles, grid: Grid, workspace: Workspace) -> Dataset:
    relation = Relation(grid.table)
    return Dataset(
        text.label, workspace.engine, relation, grid.columns, _origin(text.files), files=text.files, grid=grid
    )


def _origin(files: Sequence[DataFile]) -> object:
    return [file.name if file.is_remote else file.path.resolve() for file in files]
