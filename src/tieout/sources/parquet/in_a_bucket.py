"""Parquet files in a bucket. Only the partitions and the columns that are needed are downloaded."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress

import pyarrow as pa
import pyarrow.parquet as pq

from tieout.buckets import RemoteObject
from tieout.engines.workspace import Workspace
from tieout.model.errors import TieoutError
from tieout.model.names import match_name
from tieout.sources.dataset import Dataset
from tieout.sources.file_datasets import parquet_dataset
from tieout.sources.files import downloaded
from tieout.sources.needs import Needs
from tieout.sources.parquet.partitions import partition_columns
from tieout.sources.parquet.reader import readable_files
from tieout.sql.text import bind

_LEAST_SKIPPED_BYTES = 64_000
"""To skip fewer bytes than this would save less time than another request takes."""


def open_in_bucket(name: str, objects: Sequence[RemoteObject], needs: Needs, workspace: Workspace) -> Dataset:
    workspace.run.progress(f"Reading {name}")
    footer = _footer(objects[0])
    stored = footer.schema.to_arrow_schema().names if footer else []
    unfetched = frozenset(stored) - set(needs.among(stored))
    chosen = _in_needed_partitions(name, objects, stored, needs, workspace) if footer else objects
    folder, files = workspace.run.scratch(), []
    for at, found in enumerate(chosen):
        workspace.run.check()
        files.append(downloaded(found, folder / str(at), _needed_parts(found, unfetched)))
    dataset = parquet_dataset(name, files, readable_files(files, workspace, may_read=needs.may_read), workspace)
    return replace(dataset, unfetched=unfetched, origin=[found.url for found in objects])


def _footer(found: RemoteObject) -> pq.FileMetaData | None:
    """None if it cannot be read. The file is then downloaded whole, and its reader says what is wrong with it."""
    with suppress(pa.ArrowException, OSError):
        return pq.read_metadata(found)
    return None


def _in_needed_partitions(
    name: str, objects: Sequence[RemoteObject], stored: Collection[str], needs: Needs, workspace: Workspace
) -> Sequence[RemoteObject]:
    """The workspace itself tests each folder's value, as it later does in every row."""
    folders = partition_columns(name, [found.url for found in objects], stored)
    is_needed = [True] * len(objects)
    for condition in needs.conditions() if folders else ():
        if column := match_name(condition.column, folders):
            values = f"CAST({bind('tie_folders')} AS VARCHAR[])"
            select = f"SELECT [coalesce({condition.on('tie_value')}, false) FOR tie_value IN {values}]"
            with suppress(TieoutError):
                ((passes,),) = workspace.engine.look_up(select, {**condition.params, "tie_folders": folders[column]})
                is_needed = list(map(min, is_needed, passes))
    # With no file there would be no columns. The filter leaves that file's rows out.
    return list(compress(objects, is_needed)) or objects[:1]


def _needed_parts(found: RemoteObject, unfetched: Collection[str]) -> list[tuple[int, int]] | None:
    """The ranges of bytes around those of the unfetched columns. None means the whole file."""
    footer = _footer(found) if unfetched and found.size > _LEAST_SKIPPED_BYTES else None
    parts, start = [], 0
    for gap_start, gap_end in _joined(sorted(_chunks_of(footer, unfetched))) if footer else ():
        if gap_end - gap_start >= _LEAST_SKIPPED_BYTES:
            parts.append((start, gap_start))
            start = gap_end
    return [*parts, (start, found.size)] if parts else None


def _chunks_of(footer: pq.FileMetaData, columns: Collection[str]) -> Iterator[tuple[int, int]]:
    for number in range(footer.num_row_groups):
        group = footer.row_group(number)
        for chunk in map(group.column, range(group.num_columns)):
            # A nested column's path has several parts, and such a column is always fetched.
            if chunk.path_in_schema in columns:
                start = min(filter(None, (chunk.data_page_offset, chunk.dictionary_page_offset)), default=0)
                yield start, start + chunk.total_compressed_size


def _joined(ranges: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for start, end in ranges:
        if joined and joined[-1][1] == start:
            start, _ = joined.pop()
        joined.append((start, end))
    return joined
