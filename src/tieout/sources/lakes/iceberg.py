"""An Iceberg table, through pyiceberg. It applies deletes by position, and refuses those by equality."""

import os
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import reduce
from typing import Any

import pyarrow as pa
from pyiceberg import expressions
from pyiceberg.catalog import load_catalog
from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.io import FileIO, InputFile, OutputFile
from pyiceberg.io.pyarrow import ArrowScan, schema_to_pyarrow
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import StaticTable, Table
from pyiceberg.utils.config import Config

from tieout import buckets
from tieout.model.errors import TieoutError
from tieout.model.names import shown
from tieout.sources.lakes import ICEBERG_SCHEME, local_path
from tieout.sources.lakes.snapshot import Snapshot, no_such_version
from tieout.sources.needs import Bound

_COMPARISONS: dict[str, Any] = {
    "=": expressions.EqualTo,
    "<": expressions.LessThan,
    "<=": expressions.LessThanOrEqual,
    ">": expressions.GreaterThan,
    ">=": expressions.GreaterThanOrEqual,
}


def open_snapshot(name: str, as_of: int | datetime | None) -> Snapshot:
    table = _from_catalog(name) if name.startswith(ICEBERG_SCHEME) else _from_metadata(name)
    if as_of is None:
        return _Iceberg(table, None)
    if isinstance(as_of, datetime):
        snapshot = table.snapshot_as_of_timestamp(int(as_of.timestamp() * 1000))
    else:
        snapshot = table.snapshot_by_id(as_of)
    if snapshot is None:
        raise no_such_version(name)
    return _Iceberg(table, snapshot.snapshot_id)


def _from_catalog(name: str) -> Table:
    catalog, _, table = name.removeprefix(ICEBERG_SCHEME).partition("/")
    if "@" in catalog or "." not in table or "?" in table:
        raise TieoutError("usage", "Write an Iceberg table as iceberg://catalog/namespace.table.")
    settings = Config().get_catalog_config(catalog)
    if settings is None:
        advice = "Add it to .pyiceberg.yaml, or set its PYICEBERG_CATALOG__ variables."
        raise TieoutError("config", f"pyiceberg's config has no catalog {shown(catalog)}. {advice}")
    # A catalog in a database would otherwise create its own tables there, and tieout only reads.
    properties: dict[str, Any] = {**settings, "init_catalog_tables": "false"}
    return load_catalog(catalog, **properties).load_table(table)


def _from_metadata(name: str) -> Table:
    io = _Files()
    file = io.new_input(name)
    if not file.exists():
        raise TieoutError("not_found", f"No file matches {name}. Check the path.")
    return StaticTable((name,), FromInputFile.table_metadata(file), name, io, NoopCatalog(name))


class _Iceberg(Snapshot):
    def __init__(self, table: Table, snapshot_id: int | None) -> None:
        """With no id it is the current snapshot, in the current schema."""
        self._table, self._id = table, snapshot_id
        scan = table.scan(snapshot_id=snapshot_id)
        snapshot = scan.snapshot()
        self.identity = table.metadata.table_uuid
        self.version = str(snapshot.snapshot_id) if snapshot else "empty"
        self._schema = scan.projection()
        self.schema = schema_to_pyarrow(self._schema, include_field_ids=False)

    def batches(self, columns: Sequence[str], bounds: Sequence[Bound]) -> Iterator[pa.RecordBatch]:
        """The bounds only choose among the data files. Which rows are deleted is worked out without them."""
        table = self._table
        tasks = list(table.scan(snapshot_id=self._id).plan_files())
        # pyiceberg reads a condition's names by the current schema, in which they may stand for other columns.
        if bounds and self._schema == table.schema():
            condition = reduce(expressions.And, map(_expression, bounds))
            chosen = {task.file.file_path for task in table.scan(condition, snapshot_id=self._id).plan_files()}
            tasks = [task for task in tasks if task.file.file_path in chosen]
        reader = ArrowScan(table.metadata, table.io, self._schema.select(*columns), expressions.AlwaysTrue())
        # Given all its tasks at once, the reader would hold all their rows in memory.
        for task in tasks:
            yield from reader.to_record_batches([task])


def _expression(bound: Bound) -> Any:
    values = (
        value.replace(tzinfo=UTC) if isinstance(value, datetime) and bound.column.zoned else value
        for value in bound.values
    )
    return reduce(expressions.Or, (_COMPARISONS[bound.operator](bound.column.name, value) for value in values))


class _Files(FileIO):
    """For a table with no catalog: its files are reached as any other is, with the same credentials."""

    def new_input(self, location: str) -> InputFile:
        # Hadoop's writers spell S3's scheme with a letter more.
        return _File(re.sub("^s3[an]://", "s3://", location))

    def new_output(self, location: str) -> OutputFile:
        raise PermissionError("tieout only reads.")

    def delete(self, location: str | InputFile | OutputFile) -> None:
        raise PermissionError("tieout only reads.")


class _File(InputFile):
    def __len__(self) -> int:
        with self.open() as stream:
            return int(stream.seek(0, os.SEEK_END))

    def exists(self) -> bool:
        try:
            self.open().close()
        except FileNotFoundError:
            return False
        return True

    def open(self, seekable: bool = True) -> Any:
        if buckets.is_bucket_url(self.location):
            return buckets.open_object(self.location)
        return local_path(self.location.removeprefix("file://").removeprefix("file:")).open("rb")
