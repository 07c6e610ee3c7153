"""Any frame as Arrow columns. One that cannot be had whole is set aside, and is an error only if it is used."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq

from tieout.model.errors import TieoutError
from tieout.model.names import shown
from tieout.sources.frames.from_pandas import Unreadable, pandas_columns

# DuckDB's own export to Arrow loses a part of these.
_LOSSY_IN_RELATIONS = ("TIME WITH TIME ZONE", "BIGNUM", "UHUGEINT", "BIT")
_NANOSECONDS_IN_A_DAY = 86_400 * 10**9

NamedColumn = tuple[pa.Field | str, Any]
"""A field or a name, with its Arrow values or why there are none."""


@dataclass(frozen=True)
class FrameColumns:
    table: pa.Table
    unreadable: dict[str, str]
    """What each column that was set aside holds."""


def read_frame(frame: Any, label: str) -> FrameColumns:
    try:
        found = list(_columns(frame))
    except TieoutError:
        raise
    except Exception as error:
        # The library's own message can quote a value.
        advice = "Pass a path, or a pandas, polars or Arrow frame. If it is lazy, collect it to see what fails."
        raise TieoutError("usage", f"{label} cannot be read as a table ({type(error).__name__}). {advice}") from None
    fields, arrays, unreadable, seen = [], [], {}, set()
    for field, values in found:
        name = field if isinstance(field, str) else field.name
        if name.lower() in seen or not name:
            raise TieoutError("usage", f"{label} has a column with no name of its own, {shown(name)}. Rename it.")
        seen.add(name.lower())
        values = values if isinstance(values, Unreadable) else _storable(values)
        if isinstance(values, Unreadable):
            unreadable[name] = values.what
        else:
            fields.append(pa.field(name, values.type, metadata=getattr(field, "metadata", None)))
            arrays.append(values)
    if not fields:
        raise TieoutError("usage", f"{label} has no column that can be read. Check what made it.")
    return FrameColumns(pa.table(arrays, schema=pa.schema(fields)), unreadable)


def _columns(frame: Any) -> Iterator[NamedColumn]:
    libraries = {kind.__module__.partition(".")[0].lstrip("_") for kind in type(frame).__mro__}
    if "pandas" in libraries:
        return pandas_columns(frame)
    if "polars" in libraries:
        return _polars_columns(frame)
    return _relation_columns(frame) if "duckdb" in libraries else _arrow_columns(frame)


def _arrow_columns(frame: Any) -> Iterator[NamedColumn]:
    table = pa.table(frame)
    for field, values in zip(table.schema, table.columns, strict=True):
        # pandas gives this name to an index that has none. Such an index only numbers the rows.
        if not field.name.startswith("__index_level_"):
            yield field, values


def _polars_columns(frame: Any) -> Iterator[NamedColumn]:
    rows = frame.collect() if hasattr(frame, "collect") else frame
    for series in rows.get_columns() if hasattr(rows, "get_columns") else [rows]:
        kind = str(series.dtype)
        if kind == "Object":
            yield series.name, Unreadable("Python objects")
        elif kind in ("Int128", "UInt128"):
            yield series.name, pa.chunked_array(series.cast(str))
        else:
            yield from _arrow_columns(series.to_frame())


def _relation_columns(relation: Any) -> Iterator[NamedColumn]:
    """DuckDB hands JSON and UUIDs over as plain text."""
    for (field, values), kind in zip(_arrow_columns(relation), map(str, relation.types), strict=True):
        if kind.rstrip("[]") in _LOSSY_IN_RELATIONS:
            values = Unreadable(f"{kind} in a relation")
        elif kind == "JSON" and pa.types.is_string(values.type):
            values = values.cast(pa.json_())
        elif kind == "UUID" and pa.types.is_string(values.type):
            values = pa.array([text and UUID(text).bytes for text in values.to_pylist()], pa.uuid())
        yield field, values


def _storable(values: Any) -> Any:
    """The values in a type that Parquet can hold too."""
    # A column of nothing but None has no type, and text can be compared with any.
    if pa.types.is_null(values.type):
        return values.cast(pa.string())
    if pa.types.is_interval(values.type):
        return pa.array([span and _interval_text(span) for span in values.to_pylist()], pa.string())
    try:
        if values.type.num_fields or pa.types.is_dictionary(values.type):
            values = values.cast(_without_views(values.type))
        pq.write_table(pa.table({"values": values[:1]}), io.BytesIO())
    except pa.ArrowException:
        return Unreadable(f"Arrow's {values.type}")
    return values


def _interval_text(span: Any) -> str:
    """Its normal form: the months, and then the microseconds."""
    microseconds = Decimal(f"{span.days * _NANOSECONDS_IN_A_DAY + span.nanoseconds}e-3")
    return f"{span.months} {f'{microseconds:f}'.rstrip('0').rstrip('.')}"


def _without_views(stored: pa.DataType) -> pa.DataType:
    """Inside another type, Parquet's writer does not take the views in which polars keeps text."""
    if pa.types.is_string_view(stored):
        return pa.large_string()
    if pa.types.is_binary_view(stored):
        return pa.large_binary()
    if pa.types.is_dictionary(stored):
        return pa.dictionary(pa.int32(), _without_views(stored.value_type))
    if pa.types.is_struct(stored):
        return pa.struct(field.with_type(_without_views(field.type)) for field in stored)
    if pa.types.is_list(stored) or pa.types.is_large_list(stored) or pa.types.is_fixed_size_list(stored):
        return pa.large_list(stored.value_field.with_type(_without_views(stored.value_type)))
    return stored
