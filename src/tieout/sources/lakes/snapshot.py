"""One snapshot of a lake's table, and its live rows as a dataset."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from importlib import import_module

import pyarrow as pa
import pyarrow.parquet as pq

from tieout import buckets
from tieout.engines.workspace import Workspace, room_to_spill
from tieout.model.errors import TieoutError
from tieout.sources.dataset import Dataset
from tieout.sources.file_datasets import parquet_dataset
from tieout.sources.files import DataFile
from tieout.sources.needs import Bound, Needs
from tieout.sources.parquet.reader import readable_files

_LIBRARIES = {"delta": "deltalake", "iceberg": "pyiceberg"}
_ROWS_PER_GROUP = 122_880
_BYTES_PER_GROUP = 16_000_000


class Snapshot(ABC):
    identity: object
    """Equal for two snapshots of the same table."""
    version: str
    schema: pa.Schema

    @abstractmethod
    def batches(self, columns: Sequence[str], bounds: Sequence[Bound]) -> Iterable[pa.RecordBatch]:
        """Every live row that is within the bounds, and perhaps other live rows."""


def open_lake(name: str, kind: str, needs: Needs, workspace: Workspace) -> Dataset:
    try:
        import_module(_LIBRARIES[kind])
    except ImportError:
        advice = f"Install tieout with its {kind} extra."
        raise TieoutError("missing_driver", f"Reading {name} needs {_LIBRARIES[kind]}. {advice}") from None
    workspace.run.progress(f"Reading {name}")
    with _in_our_words(name, kind):
        snapshot: Snapshot = import_module(f"tieout.sources.lakes.{kind}").open_snapshot(name, _moment(needs.as_of))
        columns = _as_dataset(name, snapshot.schema, (), workspace).columns
        fetched = needs.among(snapshot.schema.names)
        schema = pa.schema(snapshot.schema.field(column) for column in fetched)
        batches = () if workspace.run.dry_run else snapshot.batches(fetched, list(needs.bounds(columns, workspace)))
        dataset = _as_dataset(name, schema, batches, workspace)
    unfetched = frozenset(snapshot.schema.names) - set(fetched)
    origin = (snapshot.identity, snapshot.version)
    return replace(dataset, columns=columns, unfetched=unfetched, origin=origin, snapshot=snapshot.version)


def _moment(as_of: str | None) -> int | datetime | None:
    """A version, or a time. A time with no zone is in UTC."""
    if as_of is None:
        return None
    if as_of.isdecimal():
        return int(as_of)
    try:
        time = datetime.fromisoformat(as_of)
    except ValueError:
        message = "--source-as-of and --target-as-of take a version, or a time such as 2030-01-31T06:00:00Z."
        raise TieoutError("usage", message) from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def no_such_version(name: str) -> TieoutError:
    return TieoutError("not_found", f"{name} has no such version, or none that old. Check its history.")


def _as_dataset(name: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch], workspace: Workspace) -> Dataset:
    path = workspace.new_path().with_suffix(".parquet")
    with room_to_spill():
        writer = pq.ParquetWriter(path, schema, use_dictionary=False)
    with writer:
        for group in _in_groups(batches, schema):
            workspace.run.check()
            with room_to_spill():
                writer.write_table(group)
    written = path.stat()
    files = [DataFile(name, path, written.st_size, datetime.fromtimestamp(written.st_mtime, UTC))]
    return parquet_dataset(name, files, readable_files(files, workspace), workspace)


def _in_groups(batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> Iterator[pa.Table]:
    """A library's batches are small, and as many row groups would be slow to read."""
    group: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in batches:
        group.append(batch.select(schema.names).cast(schema))
        rows, size = rows + len(batch), size + group[-1].nbytes
        if rows >= _ROWS_PER_GROUP or size >= _BYTES_PER_GROUP:
            yield pa.Table.from_batches(group, schema)
            group, rows, size = [], 0, 0
    if rows:
        yield pa.Table.from_batches(group, schema)


@contextmanager
def _in_our_words(name: str, kind: str) -> Iterator[None]:
    """A library's own message can quote a value or a credential."""
    try:
        yield
    except TieoutError:
        raise
    except Exception as error:
        code, text = type(error).__name__, str(error).lower()
        if "equality delete" in text:
            problem = (
                "has equality deletes, which pyiceberg cannot apply. Compact it, or read it through Trino or Spark"
            )
            raise TieoutError("unsupported", f"{name} {problem}.", code) from None
        if isinstance(error, NotImplementedError) or "unsupported" in text or "not supported" in text:
            problem = f"uses a feature that {_LIBRARIES[kind]} lacks. Upgrade that, or read it through Trino or Spark"
            raise TieoutError("unsupported", f"{name} {problem}.", code) from None
        if code in ("TableNotFoundError", "NoSuchTableError", "NoSuchNamespaceError"):
            raise TieoutError("not_found", f"No {kind.title()} table {name}. Check the name.", code) from None
        is_absent = isinstance(error, FileNotFoundError) or "not found" in text
        if is_absent and not buckets.says_no_such_bucket(error):
            problem = "lacks a file that it lists. If it was vacuumed or its snapshots expired, read a later version"
            raise TieoutError("file", f"{name} {problem}.", code) from None
        if buckets.is_bucket_url(name):
            raise buckets.failure("read", name, error) from None
        advice = "Check that it is whole, and that its own library can read it."
        raise TieoutError("file", f"Cannot read the {kind.title()} table {name} ({code}). {advice}", code) from None
