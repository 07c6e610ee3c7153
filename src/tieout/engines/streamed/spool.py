"""Writing a driver's rows to a Parquet file, in bounded memory."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tieout.engines.base import BATCH_BYTES
from tieout.engines.run import Run
from tieout.engines.streamed.arrays import ArrayMaker
from tieout.engines.workspace import room_to_spill

Fetch = Callable[[int], Sequence[Sequence[Any]]]
"""Gives up to this many further rows, and none at the end."""

_MOST_VALUES = 8192
"""How many values are held as Python's objects at a time, unless a single row has more."""
_CHUNK_BYTES = 1_000_000
"""What those values should weigh. Where they weigh more, fewer rows are taken next."""


def stored_name(position: int) -> str:
    return f"tie_{position}"


def spool(fetch: Fetch, makers: Sequence[ArrayMaker], path: Path, run: Run) -> None:
    schema = pa.schema((stored_name(at), maker.arrow_type) for at, maker in enumerate(makers))
    held: list[pa.RecordBatch] = []
    weight = 0
    with room_to_spill():
        writer = pq.ParquetWriter(path, schema, use_dictionary=False)

    def write_held() -> None:
        with room_to_spill():
            writer.write_table(pa.Table.from_batches(held, schema))
        held.clear()

    # A driver may raise an OSError too, so only the writing counts as a full disk.
    try:
        for chunk in _chunks(fetch, makers, schema):
            run.check()
            held.append(chunk)
            weight += chunk.get_total_buffer_size()
            if weight >= BATCH_BYTES:
                write_held()
                weight = 0
        write_held()
    finally:
        with room_to_spill():
            writer.close()


def _chunks(fetch: Fetch, makers: Sequence[ArrayMaker], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    most_rows = max(1, _MOST_VALUES // len(makers))
    size = 1
    while taken := fetch(size):
        columns = zip(*taken, strict=True)
        arrays = [maker.array(values) for maker, values in zip(makers, columns, strict=True)]
        chunk = pa.record_batch(arrays, schema=schema)
        yield chunk
        rows_that_fit = len(taken) * _CHUNK_BYTES // max(1, chunk.get_total_buffer_size())
        size = max(1, min(most_rows, rows_that_fit, 2 * size))
