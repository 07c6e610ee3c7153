"""A Delta table, through deltalake's query engine, which applies deletion vectors and column mapping."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime

import pyarrow as pa
from deltalake import DeltaTable

from tieout import buckets
from tieout.sources.lakes import local_path
from tieout.sources.lakes.snapshot import Snapshot, no_such_version
from tieout.sources.needs import Bound


def open_snapshot(name: str, as_of: int | datetime | None) -> Snapshot:
    if buckets.is_bucket_url(name):
        buckets.split_url(name.rstrip("/"))
    table = DeltaTable(name if buckets.is_bucket_url(name) else local_path(name).absolute())
    if isinstance(as_of, datetime):
        as_of = _version_at(table, as_of)
    if as_of is not None:
        if not 0 <= as_of <= table.version():
            raise no_such_version(name)
        table.load_as_version(as_of)
    return _Delta(table)


def _version_at(table: DeltaTable, time: datetime) -> int:
    """It is -1 before the first commit, where the library itself would give version 0."""
    milliseconds = time.timestamp() * 1000
    for commit in table.history():
        if (commit.get("inCommitTimestamp") or commit["timestamp"]) <= milliseconds:
            return int(commit["version"])
    return -1


class _Delta(Snapshot):
    def __init__(self, table: DeltaTable) -> None:
        self._table = table
        self.identity, self.version = table.table_uri, str(table.version())
        self.schema = pa.schema(table.schema().to_arrow())

    def batches(self, columns: Sequence[str], bounds: Sequence[Bound]) -> Iterable[pa.RecordBatch]:
        """Only partitions are ruled out, since a writer's statistics for other columns may be cut or rounded."""
        partitioned_by = self._table.metadata().partition_columns
        conditions = [_condition(bound) for bound in bounds if bound.column.name in partitioned_by]
        batches: Iterable[pa.RecordBatch]
        batches = pa.RecordBatchReader.from_stream(self._table.scan(list(columns), " AND ".join(conditions) or None))
        return batches


def _condition(bound: Bound) -> str:
    name = '"' + bound.column.name.replace('"', '""') + '"'
    return f"({' OR '.join(f'{name} {bound.operator} {_literal(value)}' for value in bound.values)})"


def _literal(value: int | str | date) -> str:
    if isinstance(value, int):
        return str(value)
    text = value if isinstance(value, str) else value.isoformat()
    return "'" + text.replace("'", "''") + "'"
