"""Reading Parquet with Arrow: for the types that only Arrow knows, and the files that DuckDB cannot be given."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from tieout.engines.base import BATCH_BYTES, BATCH_ROWS
from tieout.engines.workspace import Workspace, room_to_spill
from tieout.model.errors import TieoutError
from tieout.sources.files import DataFile

_MOST_DECIMAL_DIGITS = 38
_READ_BUFFER_BYTES = 64_000
"""Each column has a buffer of its own."""
_ENCRYPTED = "is encrypted, which tieout cannot read. Compare a decrypted copy"
# These extension types add nothing to what Parquet's own types say.
_PLAIN_EXTENSIONS = ("arrow.uuid", "arrow.json", "arrow.bool8", "arrow.parquet.variant", "geoarrow.wkb", "ogc.wkb")


def telling_types(file: DataFile, path: Path) -> dict[str, str]:
    """The Arrow type of each column whose stored values mean nothing without it, as a duration without its unit."""
    try:
        schema = pq.read_schema(path)
    except (pa.ArrowException, OSError):
        raise find_fault(file, path) from None
    return {field.name: _describe(field) for field in schema if any(map(_is_telling, _fields_in(field)))}


def _fields_in(field: pa.Field) -> Iterator[pa.Field]:
    yield field
    stored = getattr(field.type, "storage_type", field.type)
    if pa.types.is_dictionary(stored):
        yield from _fields_in(pa.field(field.name, stored.value_type))
    for at in range(stored.num_fields):
        yield from _fields_in(stored.field(at))


def _extension(field: pa.Field) -> str | None:
    """An extension type with its parameters. Arrow leaves one that it does not know in the field's metadata."""
    if isinstance(field.type, pa.ExtensionType):
        name, parameters = field.type.extension_name, field.type.__arrow_ext_serialize__().decode(errors="replace")
    elif isinstance(field.type, pa.BaseExtensionType):
        name, parameters = field.type.extension_name, str(field.type)
    else:
        metadata = field.metadata or {}
        name, parameters = (
            metadata.get(key, b"").decode(errors="replace")
            for key in (b"ARROW:extension:name", b"ARROW:extension:metadata")
        )
    return f"{name} {parameters}".strip() if name and name not in _PLAIN_EXTENSIONS else None


def _is_telling(field: pa.Field) -> bool:
    return bool(_extension(field)) or pa.types.is_duration(field.type) or _is_wide_decimal(field.type)


def _is_wide_decimal(arrow_type: pa.DataType) -> bool:
    return bool(pa.types.is_decimal(arrow_type) and arrow_type.precision > _MOST_DECIMAL_DIGITS)


def _describe(field: pa.Field) -> str:
    extensions = [name for inner in _fields_in(field) if (name := _extension(inner))]
    stored = getattr(field.type, "storage_type", field.type)
    return f"{', '.join(extensions)} as {stored}" if extensions else str(stored)


def plain_copy(file: DataFile, path: Path, workspace: Workspace) -> Path:
    """The file again, in plain encodings and small row groups, with decimals that DuckDB cannot hold as text."""
    copy = workspace.new_path()
    _write_copy(file, path, copy, workspace)
    # Reading a page of long values takes hundreds of megabytes, which Arrow would keep for itself.
    pa.default_memory_pool().release_unused()
    return copy


def _write_copy(file: DataFile, path: Path, copy: Path, workspace: Workspace) -> None:
    with _reading(file, path) as reader:
        schema = pa.schema(_with_text_for_decimals(field) for field in reader.schema_arrow)
        has_int96 = any(column.physical_type == "INT96" for column in reader.schema)
        if has_int96:
            _check_int96_fits(file, path, reader)
        with room_to_spill():
            writer = pq.ParquetWriter(copy, schema, use_dictionary=False, write_statistics=False, compression="none")
        with writer:
            for batch in _batches(reader):
                workspace.run.check()
                columns = [_converted(column, field.type) for column, field in zip(batch.columns, schema, strict=True)]
                with room_to_spill():
                    writer.write_batch(pa.record_batch(columns, schema=schema))


def _check_int96_fits(file: DataFile, path: Path, reader: pq.ParquetFile) -> None:
    """Arrow reads an INT96 as nanoseconds, which wrap around outside the years from 1678 to 2261."""
    for batch in _batches(pq.ParquetFile(path, coerce_int96_timestamp_unit="ms")):
        try:
            batch.cast(reader.schema_arrow, safe=True)
        except pa.ArrowException:
            raise file.fault("has INT96 times that cannot be read whole. Write them as TIMESTAMP_MICROS") from None


def _batches(reader: pq.ParquetFile) -> Iterator[pa.RecordBatch]:
    for at in range(reader.num_row_groups):
        group = reader.metadata.row_group(at)
        rows_that_fit = BATCH_BYTES * group.num_rows // max(1, group.total_byte_size)
        yield from reader.iter_batches(max(1, min(BATCH_ROWS, rows_that_fit)), [at], use_threads=False)


def _with_text_for_decimals(field: pa.Field) -> pa.Field:
    stored = field.type
    inner = [_with_text_for_decimals(stored.field(at)) for at in range(stored.num_fields)]
    if _is_wide_decimal(stored):
        return field.with_type(pa.string())
    if all(new.type == stored.field(at).type for at, new in enumerate(inner)):
        return field
    if pa.types.is_struct(stored):
        return field.with_type(pa.struct(inner))
    if pa.types.is_map(stored):
        return field.with_type(pa.map_(inner[0].type.field(0), inner[0].type.field(1)))
    return field.with_type(pa.list_(inner[0]))


def _converted(column: pa.Array, wanted: pa.DataType) -> pa.Array:
    if _is_wide_decimal(column.type):
        # Arrow's own cast writes small numbers with an exponent.
        return pa.array([None if number is None else f"{number:f}" for number in column.to_pylist()], wanted)
    return column.cast(wanted)


@contextmanager
def _reading(file: DataFile, path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, buffer_size=_READ_BUFFER_BYTES, pre_buffer=False) as reader:
            yield reader
    except (pa.ArrowException, OSError):
        raise find_fault(file, path) from None


def find_fault(file: DataFile, path: Path) -> TieoutError:
    """The error for a file that could not be read, by how far Arrow gets with it."""
    with file.open() as stream:
        if stream.read(4) == b"PARE":
            return file.fault(_ENCRYPTED)
    try:
        reader = pq.ParquetFile(path, buffer_size=_READ_BUFFER_BYTES, pre_buffer=False)
    except (pa.ArrowException, OSError):
        return file.fault("is not a whole Parquet file: its footer is missing or corrupt. Write it again")
    try:
        for batch in _batches(reader):
            batch.validate(full=True)
    except (pa.ArrowException, OSError) as error:
        if "crypt" in str(error).lower():
            return file.fault(_ENCRYPTED)
        if "UTF8" in str(error):
            return file.fault("has text that is not UTF-8. Write that column as binary")
        return file.fault("is corrupt: some of its pages cannot be read. Write it again")
    return file.fault("is whole, but uses a part of Parquet that tieout cannot read. Write it with default settings")
