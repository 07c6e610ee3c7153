"""A frame as a dataset of the workspace, or as a Parquet file."""

from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tieout.engines.workspace import Workspace, room_to_spill
from tieout.model.errors import TieoutError
from tieout.model.frame import FRAME, Frame
from tieout.model.names import shown
from tieout.model.schema import Column, Kind
from tieout.sources.dataset import Dataset
from tieout.sources.files import DataFile
from tieout.sources.frames.columns import read_frame
from tieout.sources.parquet.reader import open_parquet, readable_files
from tieout.sql.relation import Relation

_ROWS_PER_BATCH = 122_880
"""DuckDB gives each batch to one thread."""
_WIDEST_DECIMAL = 38
_READ_WHOLE = (
    pa.types.is_boolean,
    pa.types.is_integer,
    pa.types.is_float32,
    pa.types.is_float64,
    pa.types.is_string,
    pa.types.is_large_string,
    pa.types.is_string_view,
    pa.types.is_binary,
    pa.types.is_large_binary,
    pa.types.is_binary_view,
    pa.types.is_date32,
)


def frame_dataset(frame: Frame, label: str, workspace: Workspace) -> Dataset:
    """DuckDB reads the rows where they are in memory. Types that it would round go through the reader of Parquet."""
    if frame.columns is None:
        frame.columns = read_frame(frame.given, label)
    table, unreadable = frame.columns.table, frame.columns.unreadable
    if all(map(_is_read_whole, table.schema)):
        name = workspace.new_name()
        workspace.engine.register(name, pa.Table.from_batches(table.to_batches(_ROWS_PER_BATCH), table.schema))
        relation = Relation(name)
        columns = workspace.engine.describe(relation)
    else:
        files = [_as_file(table, label, workspace)]
        relation, columns = open_parquet(label, files, readable_files(files, workspace), workspace)
    columns += tuple(Column(name, what, Kind.OTHER) for name, what in unreadable.items())
    return Dataset(
        label, workspace.engine, relation, columns, id(frame.given), is_frame=True, unfetched=frozenset(unreadable)
    )


def frame_as_file(frame: Any, workspace: Workspace) -> DataFile:
    columns = read_frame(frame, "data")
    for name, what in columns.unreadable.items():
        advice = "Give it one plain type, or drop it."
        raise TieoutError("usage", f"data cannot be read as a table: column {shown(name)} holds {what}. {advice}")
    return _as_file(columns.table, FRAME, workspace)


def _is_read_whole(field: pa.Field) -> bool:
    stored = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
    if b"ARROW:extension:name" in (field.metadata or {}):
        return False
    if pa.types.is_timestamp(stored):
        # DuckDB has one precision for zoned times.
        return stored.tz is None or stored.unit == "us"
    if pa.types.is_decimal128(stored):
        return bool(0 <= stored.scale <= stored.precision <= _WIDEST_DECIMAL)
    return stored == pa.time64("us") or any(is_of_kind(stored) for is_of_kind in _READ_WHOLE)


def _as_file(table: pa.Table, label: str, workspace: Workspace) -> DataFile:
    path = workspace.new_path().with_suffix(".parquet")
    with room_to_spill():
        pq.write_table(table, path)
    written = path.stat()
    return DataFile(label, path, written.st_size, datetime.fromtimestamp(written.st_mtime, UTC))
