"""Parquet files. DuckDB reads them where they lie, unless it would lose or misread something in one."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tieout.engines.base import LONGEST_VALUE
from tieout.engines.workspace import Workspace, literal, path_literal
from tieout.model.errors import TieoutError
from tieout.model.names import shown
from tieout.model.schema import Column
from tieout.sources.files import DataFile
from tieout.sources.needs import any_column
from tieout.sources.parquet.partitions import partition_columns
from tieout.sources.parquet.types import Leaf, as_stored, int96_reading
from tieout.sql.relation import Relation

# DuckDB reads 2,048 rows at once. With rows wider than this, that no longer fits in its memory.
_WIDEST_ROW_BYTES = 16_000
_HEAVIEST_GROUP_BYTES = 32_000_000
# DuckDB holds a page and a dictionary of each column that it reads, and needs about half as much again to work.
_USUAL_PAGES_BYTES = 2_000_000
_MEMORY_SHARE_OF_PAGES = 0.5

_PATH_COLUMN = "tieout_file_path"

_SCHEMA = """
SELECT name, coalesce(num_children, 0), type, duckdb_type, coalesce(precision, 0),
       regexp_extract(coalesce(logical_type, converted_type, ''), '(?i)[=_](milli|micro|nano)s', 1)
FROM parquet_schema({path}) OFFSET 1
"""
# The two kinds of column chunk that DuckDB cannot be given. It lacks one encoding of fixed-width bytes, and it trusts
# the statistics of old writers, which sorted a decimal's bytes wrongly.
_CHUNKS = f"""
SELECT max(total_uncompressed_size // greatest(num_values, 1)),
       max(row_group_bytes // greatest(row_group_num_rows, 1)) FILTER (row_group_bytes > {_HEAVIEST_GROUP_BYTES}),
       bool_or(type = 'FIXED_LEN_BYTE_ARRAY' AND contains(encodings, 'BYTE_STREAM_SPLIT')),
       bool_or(contains(type, 'BYTE_ARRAY') AND stats_min IS NOT NULL AND stats_min_value IS NULL)
         AND (SELECT starts_with(created_by, 'parquet-mr') FROM parquet_file_metadata({{path}}))
FROM parquet_metadata({{path}})
"""
_PAGES = f"""
SELECT split_part(path_in_schema, ', ', 1), least(max(total_uncompressed_size), {_USUAL_PAGES_BYTES})
FROM parquet_metadata({{path}}) GROUP BY path_in_schema
"""


@dataclass(frozen=True)
class Readable:
    """A file as DuckDB may be given it."""

    path: Path
    leaves: dict[str, list[Leaf]]
    """The plain fields under each column."""
    arrow_types: dict[str, str]
    """For each column that only its Arrow type explains, that type."""

    def is_plain(self, file: DataFile) -> bool:
        """Whether DuckDB reads the file itself, with no option for its times."""
        has_int96 = any(leaf.physical_type == "INT96" for leaves in self.leaves.values() for leaf in leaves)
        return self.path == file.path and not has_int96


@dataclass(frozen=True)
class Settled:
    """Files in which every row is known to be older than some day. A query for later rows need not open them."""

    files: Collection[DataFile]
    column: str
    """The time column, quoted."""
    before_day: int

    @property
    def condition(self) -> str:
        return f"{self.column} < DATE '1970-01-01' + {self.before_day}"


def readable_files(
    files: Sequence[DataFile],
    workspace: Workspace,
    alike: Collection[DataFile] = (),
    may_read: Callable[[str], bool] = any_column,
) -> list[Readable]:
    """The files that are ``alike`` are known to be plain and of one schema, so only one of them is looked into."""
    model = _readable(next(iter(alike)), workspace, may_read) if alike else None
    return [
        replace(model, path=file.path) if model and file in alike else _readable(file, workspace, may_read)
        for file in files
    ]


def open_parquet(
    name: str,
    files: Sequence[DataFile],
    readable: Sequence[Readable],
    workspace: Workspace,
    settled: Settled | None = None,
) -> tuple[Relation, tuple[Column, ...]]:
    first, *others = readable
    for file, other in zip(files[1:], others, strict=True):
        # DuckDB would cast each file to the first one's types, rounding if need be.
        if (other.leaves, other.arrow_types) != (first.leaves, first.arrow_types):
            raise file.fault(f"has other columns or types than {files[0].name}. Read them apart")

    def source(int96_as: str, more: str = "") -> str:
        # Statistics leave NaN out, so DuckDB must be told not to rule one out by them.
        options = f"hive_partitioning = false, can_have_nan = true, int96_as = '{int96_as}'"
        paths = defaultdict[bool, list[str]](list)
        for file, one in zip(files, readable, strict=True):
            paths[settled is not None and file in settled.files].append(path_literal(one.path))
        scans = {is_old: f"read_parquet([{', '.join(some)}], {options}{more})" for is_old, some in paths.items()}
        if settled is None or len(scans) == 1:
            return next(iter(scans.values()))
        # The condition drops no row. It lets DuckDB see that a query for later rows has no use for these files.
        return f"(SELECT * FROM {scans[True]} WHERE {settled.condition} UNION ALL SELECT * FROM {scans[False]})"

    int96_as, unreadable = int96_reading(first.leaves, source, workspace)
    relation = Relation(source(int96_as))
    described = workspace.engine.describe(relation)
    columns = [
        as_stored(column, leaves, first.arrow_types.get(stored_name), unreadable.get(stored_name))
        for column, (stored_name, leaves) in zip(described, first.leaves.items(), strict=True)
    ]
    folders = partition_columns(name, [file.name for file in files], first.leaves)
    if folders:
        with_paths = Relation(source(int96_as, f", filename = '{_PATH_COLUMN}'"))
        quote, paths = workspace.engine.dialect.quote, [one.path for one in readable]
        made = [f"{_by_file(paths, values)} AS {quote(column)}" for column, values in folders.items()]
        relation = Relation(f"({with_paths.select([f'* EXCLUDE ({_PATH_COLUMN})', *made])})")
        columns += workspace.engine.describe(relation)[len(columns) :]
    return relation, tuple(columns)


def _by_file(paths: Sequence[Path], values: Sequence[str | None]) -> str:
    """The value that belongs to the file which a row is from."""
    place = f"list_position([{', '.join(literal(path.absolute()) for path in paths)}], {_PATH_COLUMN})"
    texts = ", ".join("NULL" if value is None else literal(value) for value in values)
    return f"CAST([{texts}] AS VARCHAR[])[coalesce({place}, error('A row is from no file that was listed.'))]"


def _readable(file: DataFile, workspace: Workspace, may_read: Callable[[str], bool]) -> Readable:
    engine, path = workspace.engine, _uncompressed(file, workspace)
    try:
        leaves = _leaves(file, path, workspace)
        ((value_bytes, row_bytes, *misread),) = engine.look_up(_CHUNKS.format(path=path_literal(path)))
        arrow_schema = f"SELECT 1 FROM parquet_kv_metadata({path_literal(path)}) WHERE key = 'ARROW:schema'"
        is_from_arrow = bool(engine.look_up(arrow_schema))
        engine.describe(Relation(f"read_parquet({path_literal(path)}, hive_partitioning = false)"))
    except TieoutError as error:
        if error.type in ("limit", "file"):
            raise
        workspace.run.check()
        # Arrow reads some files that DuckDB does not, and names the damage in the others.
        leaves, value_bytes, row_bytes, misread, is_from_arrow = {}, 0, 0, [True], True
    if (value_bytes or 0) > LONGEST_VALUE:
        raise TieoutError("limit", f"{file.name} has values over the limit of 64 MB. Compare a hash of them instead.")
    has_wide_decimals = any(leaf.is_wide_decimal for found in leaves.values() for leaf in found)
    needs_copy = has_wide_decimals or any(misread) or (row_bytes or 0) > _WIDEST_ROW_BYTES
    needs_copy = needs_copy or _pages_fill_the_memory(path, leaves, may_read, workspace)
    has_int96 = any(leaf.physical_type == "INT96" for found in leaves.values() for leaf in found)
    if file.fetch_the_rest and (needs_copy or has_int96):
        file.fetch_the_rest()
    if not (is_from_arrow or needs_copy):
        return Readable(path, leaves, {})
    from tieout.sources.parquet import arrow_copy

    arrow_types = arrow_copy.telling_types(file, path)
    if needs_copy:
        path = arrow_copy.plain_copy(file, path, workspace)
        leaves = _leaves(file, path, workspace)
    return Readable(path, leaves, arrow_types)


def _pages_fill_the_memory(
    path: Path, leaves: dict[str, list[Leaf]], may_read: Callable[[str], bool], workspace: Workspace
) -> bool:
    """Hundreds of columns in large row groups do. A copy in small row groups fits."""
    room = workspace.run.engine_memory() * _MEMORY_SHARE_OF_PAGES
    if sum(map(len, leaves.values())) * _USUAL_PAGES_BYTES <= room:
        return False
    pages = workspace.engine.look_up(_PAGES.format(path=path_literal(path)))
    return bool(sum(size for name, size in pages if may_read(name)) > room)


def _leaves(file: DataFile, path: Path, workspace: Workspace) -> dict[str, list[Leaf]]:
    """The footer lists the fields depth first, each with the number of its children."""
    leaves = defaultdict[str, list[Leaf]](list)
    column, still_inside = "", 0
    for name, children, *facts in workspace.engine.look_up(_SCHEMA.format(path=path_literal(path))):
        if still_inside:
            still_inside -= 1
        elif name in leaves:
            raise file.fault(f"has two columns named {shown(name)}. Rename one")
        else:
            column = name
        still_inside += children
        leaves[column] += [] if children else [Leaf(name, *facts)]
    return dict(leaves)


def find_damage(files: Sequence[DataFile], workspace: Workspace) -> TieoutError | None:
    """After a failed query: the error for the first file whose pages cannot all be read."""
    from tieout.sources.parquet import arrow_copy

    for file in files:
        # A file that was downloaded in part would look damaged.
        if file.fetch_the_rest:
            continue
        try:
            path = path_literal(_readable(file, workspace, any_column).path)
            workspace.engine.look_up(
                f"SELECT max(hash(COLUMNS(*))) FROM read_parquet({path}, int96_as = 'timestamp_ns')"
            )
        except TieoutError as error:
            workspace.run.check()
            if error.type == "limit":
                return None
            return arrow_copy.find_fault(file, _uncompressed(file, workspace))
    return None


def _uncompressed(file: DataFile, workspace: Workspace) -> Path:
    if not file.compression:
        return file.path
    copy = workspace.new_path()
    with file.open() as packed, copy.open("wb") as plain:
        shutil.copyfileobj(packed, plain)
    return copy
