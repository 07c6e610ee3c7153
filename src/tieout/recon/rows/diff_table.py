"""The differences as an Arrow table. A column has its kind's type if that holds every value, and else is text."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from datetime import time

import pyarrow as pa
import pyarrow.compute as pc

from tieout.engines.workspace import Workspace
from tieout.model.schema import Kind
from tieout.recon.equality.pairing import Pairing
from tieout.recon.rows.diff_columns import DiffColumn, distinct_names
from tieout.sql.relation import Relation, aliased

_DECIMAL_DIGITS = {38: pa.decimal128, 76: pa.decimal256}
_LONGEST_TIME = len("06:00:00.000000")


def as_table(rows: Relation, columns: Sequence[DiffColumn], order: str, workspace: Workspace) -> pa.Table:
    select = rows.select(aliased((f"CAST({column.sql} AS VARCHAR)" for column in columns), "tie_"))
    with closing(workspace.engine.stream(f"{select} ORDER BY {order}")) as stream:
        batches = list(stream)
    texts = [pa.chunked_array([batch[at] for batch in batches], pa.string()) for at in range(len(columns))]
    arrays = [_typed(cells, column.pairing) for cells, column in zip(texts, columns, strict=True)]
    return pa.table(arrays, names=distinct_names([column.name for column in columns]))


def _typed(texts: pa.ChunkedArray, pairing: Pairing | None) -> pa.ChunkedArray:
    if pairing is None or pairing.redacted:
        return texts
    with suppress(ValueError):
        if pairing.kind == Kind.BINARY:
            return pa.array([text if text is None else bytes.fromhex(text) for text in texts.to_pylist()], pa.binary())
        if pairing.kind == Kind.TIME and (pc.max(pc.utf8_length(texts)).as_py() or 0) <= _LONGEST_TIME:
            return pa.array([text and time.fromisoformat(text) for text in texts.to_pylist()], pa.time64("us"))
    # Arrow refuses a cast from text that would lose a digit.
    for candidate in _candidates(texts, pairing):
        with suppress(pa.ArrowInvalid):
            values = texts.cast(candidate)
            is_zoned = pa.types.is_timestamp(candidate) and any(column.zoned for column in pairing.columns)
            return values.cast(pa.timestamp(candidate.unit, "UTC")) if is_zoned else values
    return texts


def _candidates(texts: pa.ChunkedArray, pairing: Pairing) -> Iterator[pa.DataType]:
    kinds = {column.kind for column in pairing.columns}
    if pairing.kind == Kind.BOOLEAN:
        yield pa.bool_()
    if pairing.kind in (Kind.BOOLEAN, Kind.INTEGER):
        yield pa.int64()
    if kinds == {Kind.FLOAT}:
        yield pa.float64()
    if pairing.kind in (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT):
        fractions = pc.replace_substring_regex(texts, "^[^.]*[.]?", "")
        declared = [column.scale or 0 for column in pairing.columns if column.kind == Kind.DECIMAL]
        places = max([pc.max(pc.utf8_length(fractions)).as_py() or 0, *declared])
        longest = pc.max(pc.utf8_length(texts)).as_py() or 0
        yield from (
            decimal(digits, places) for digits, decimal in _DECIMAL_DIGITS.items() if longest + places <= digits
        )
    if pairing.kind == Kind.DATE:
        yield pa.date32()
    if pairing.kind in (Kind.DATE, Kind.TIMESTAMP):
        yield from (pa.timestamp("us"), pa.timestamp("ns"))
