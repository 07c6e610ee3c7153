"""A pandas, polars or Arrow frame, as a Parquet file."""

from datetime import UTC, datetime
from typing import Any

from tieout.engines.workspace import Workspace, room_to_spill
from tieout.model.errors import TieoutError
from tieout.sources.files import DataFile

FRAME = "the frame"
# pandas gives this name to an index that has none. Such an index only numbers the rows.
_UNNAMED_INDEX = "__index_level_"


def frame_as_file(frame: Any, workspace: Workspace) -> DataFile:
    import pyarrow as pa
    import pyarrow.parquet as pq

    path = workspace.new_path().with_suffix(".parquet")
    try:
        # Unless it is asked to, Arrow leaves out a pandas index whose numbers happen to be consecutive.
        table = pa.Table.from_pandas(frame, preserve_index=True) if hasattr(frame, "iloc") else pa.table(frame)
        # The categories of a polars frame come as views of text, which Parquet's writer does not take.
        for at, field in enumerate(table.schema):
            if pa.types.is_dictionary(field.type) and pa.types.is_string_view(field.type.value_type):
                table = table.set_column(at, field.name, table[at].cast(pa.dictionary(pa.int32(), pa.large_string())))
        named = [at for at, name in enumerate(table.column_names) if not name.startswith(_UNNAMED_INDEX)]
        with room_to_spill():
            pq.write_table(table.select(named), path)
    except (pa.ArrowException, TypeError, ValueError):
        # Arrow's own message can quote a value.
        advice = "Pass a path, or a pandas, polars or Arrow frame in which each column holds one type."
        raise TieoutError("usage", f"data cannot be read as a table. {advice}") from None
    written = path.stat()
    return DataFile(FRAME, path, written.st_size, datetime.fromtimestamp(written.st_mtime, UTC))
