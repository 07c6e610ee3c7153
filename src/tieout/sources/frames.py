"""A pandas or polars frame, a DuckDB relation or an Arrow stream. Neither library is imported here."""

from datetime import UTC, datetime
from typing import Any

import pyarrow as pa

from tieout.engines.workspace import Workspace, room_to_spill
from tieout.model.errors import TieoutError
from tieout.model.frame import FRAME, Frame
from tieout.model.names import shown
from tieout.sources.dataset import Dataset
from tieout.sources.files import DataFile
from tieout.sources.parquet.reader import open_parquet, readable_files
from tieout.sql.relation import Relation

# pandas gives this name to an index that has none. Such an index only numbers the rows.
_UNNAMED_INDEX = "__index_level_"
_ROWS_PER_BATCH = 122_880
"""DuckDB gives each batch to one thread."""
_WIDEST_DECIMAL = 38
# DuckDB's own export to Arrow loses a part of these.
_LOSSY_IN_RELATIONS = ("TIME WITH TIME ZONE", "BIGNUM", "UHUGEINT", "BIT")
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
    if frame.table is None:
        frame.table = _as_arrow(frame.given, label)
    table = frame.table
    if all(_is_read_whole(table, field) for field in table.schema):
        name = workspace.new_name()
        workspace.engine.register(name, pa.Table.from_batches(table.to_batches(_ROWS_PER_BATCH), table.schema))
        relation = Relation(name)
        columns = workspace.engine.describe(relation)
    else:
        files = [_as_file(table, label, workspace)]
        relation, columns = open_parquet(label, files, readable_files(files, workspace), workspace)
    return Dataset(label, workspace.engine, relation, columns, origin=id(frame.given), is_frame=True)


def frame_as_file(frame: Any, workspace: Workspace) -> DataFile:
    return _as_file(_as_arrow(frame, "data"), FRAME, workspace)


def _is_read_whole(table: pa.Table, field: pa.Field) -> bool:
    stored = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
    if b"ARROW:extension:name" in (field.metadata or {}):
        return False
    if pa.types.is_timestamp(stored):
        # DuckDB has one precision for zoned times.
        return stored.tz is None or stored.unit == "us"
    if pa.types.is_decimal128(stored):
        return bool(0 <= stored.scale <= stored.precision <= _WIDEST_DECIMAL)
    if pa.types.is_interval(stored):
        return all(span is None or span.nanoseconds % 1000 == 0 for span in table[field.name].to_pylist())
    return stored == pa.time64("us") or any(is_of_kind(stored) for is_of_kind in _READ_WHOLE)


def _as_arrow(frame: Any, label: str) -> pa.Table:
    _refuse_lossy_relation(frame, label)
    try:
        table = _read(frame)
    except Exception as error:
        # The library's own message can quote a value.
        advice = "Pass a path, or a pandas, polars or Arrow frame in which each column holds one type."
        problem = f"{label} cannot be read as a table ({type(error).__name__}{_failing_column(frame)})"
        raise TieoutError("usage", f"{problem}. {advice}") from None
    table = table.select([at for at, name in enumerate(table.column_names) if not name.startswith(_UNNAMED_INDEX)])
    seen: set[str] = set()
    for at, field in enumerate(table.schema):
        if field.name.lower() in seen or not field.name:
            raise TieoutError("usage", f"{label} has a column with no name of its own, {shown(field.name)}. Rename it.")
        seen.add(field.name.lower())
        # A column of nothing but None has no type, and text can be compared with any.
        if pa.types.is_null(field.type):
            table = table.set_column(at, field.name, table[at].cast(pa.string()))
    return table


def _read(frame: Any) -> pa.Table:
    if _is_from(frame, "pandas"):
        rows = frame.to_frame() if frame.ndim == 1 else frame
        # Unless it is asked to, Arrow leaves out a named index whose numbers happen to be consecutive.
        return pa.Table.from_pandas(rows, preserve_index=any(name is not None for name in rows.index.names))
    is_lazy = _is_from(frame, "polars") and hasattr(frame, "collect")
    return pa.table(frame.collect() if is_lazy else frame)


def _is_from(frame: Any, library: str) -> bool:
    return any(kind.__module__.partition(".")[0].lstrip("_") == library for kind in type(frame).__mro__)


def _failing_column(frame: Any) -> str:
    """The words that name the first column of a pandas frame that Arrow cannot take, if there is one."""
    if _is_from(frame, "pandas") and frame.ndim == 2:
        for name, column in frame.items():
            try:
                pa.array(column, from_pandas=True)
            except (pa.ArrowException, OverflowError):
                return f", in column {shown(str(name))}"
    return ""


def _refuse_lossy_relation(frame: Any, label: str) -> None:
    if _is_from(frame, "duckdb") and hasattr(frame, "types"):
        for name, kind in zip(frame.columns, frame.types, strict=True):
            if str(kind).rstrip("[]") in _LOSSY_IN_RELATIONS:
                problem = f"Column {shown(name)} of {label} is {kind}, which DuckDB does not hand over whole"
                raise TieoutError("unsupported", f"{problem}. Cast it to VARCHAR.")


def _as_file(table: pa.Table, label: str, workspace: Workspace) -> DataFile:
    import pyarrow.parquet as pq

    path = workspace.new_path().with_suffix(".parquet")
    try:
        # The categories of a polars frame come as views of text, which Parquet's writer does not take.
        for at, field in enumerate(table.schema):
            if pa.types.is_dictionary(field.type) and pa.types.is_string_view(field.type.value_type):
                table = table.set_column(at, field.name, table[at].cast(pa.dictionary(pa.int32(), pa.large_string())))
        with room_to_spill():
            pq.write_table(table, path)
    except pa.ArrowException:
        advice = "Cast its columns of unions, intervals or encoded runs to plainer types."
        raise TieoutError("unsupported", f"{label} has a type that tieout cannot read. {advice}") from None
    written = path.stat()
    return DataFile(label, path, written.st_size, datetime.fromtimestamp(written.st_mtime, UTC))
