"""Parquet files, read where they lie."""

import re
import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tieout.local.datafile import DataFile
from tieout.local.workspace import Workspace, path_literal
from tieout.model.errors import TieoutError
from tieout.model.schema import Column, Kind
from tieout.sql.relation import Relation


def open_parquet(name: str, files: Sequence[DataFile], workspace: Workspace) -> tuple[Relation, tuple[Column, ...]]:
    paths = [path_literal(_uncompressed(file, workspace)) for file in files]
    schemas = [_schema(file, path, workspace) for file, path in zip(files, paths, strict=True)]
    for file, schema in zip(files, schemas, strict=True):
        # DuckDB would cast each file to the first one's types, rounding if need be.
        if schema != schemas[0]:
            raise file.fault(f"has other columns or types than {files[0].name}. Reconcile them apart")
    # Folders such as day=2030-01-31 are columns only where the glob ranges over them.
    partitioned = "/" in re.sub(r"^[^*?\[]*", "", name) or "**" in name
    hive = f"hive_partitioning = {partitioned and all('=' in str(file.path.parent) for file in files)}"
    relation = Relation(f"read_parquet([{', '.join(paths)}], {hive}, hive_types_autocast = false)")
    columns = workspace.engine.describe(relation)
    return relation, tuple(_as_stored(column, schemas[0].get(column.name, [])) for column in columns)


def find_damage(files: Sequence[DataFile], workspace: Workspace) -> TieoutError | None:
    """After a failed query: the error for the first file whose pages cannot all be read."""
    for file in files:
        try:
            path = path_literal(_uncompressed(file, workspace))
            workspace.engine.look_up(f"SELECT max(hash(COLUMNS(*))) FROM read_parquet({path})")
        except TieoutError:
            workspace.run.check()
            return file.fault("is corrupt: some of its pages cannot be read. Write it again")
    return None


def _uncompressed(file: DataFile, workspace: Workspace) -> Path:
    if not file.compression:
        return file.path
    copy = workspace.new_path()
    with file.open() as packed, copy.open("wb") as plain:
        shutil.copyfileobj(packed, plain)
    return copy


def _schema(file: DataFile, path: str, workspace: Workspace) -> dict[str, list[tuple[str, int, str]]]:
    """For each field, nested ones too: DuckDB's type, a decimal's digits, and a time's unit."""
    unit = r"regexp_extract(logical_type || '', '(Milli|Micro|Nano)Seconds', 1)"
    sql = f"SELECT name, duckdb_type, coalesce(precision, 0), {unit} FROM parquet_schema({path}) OFFSET 1"
    try:
        rows = workspace.engine.look_up(sql)
    except TieoutError:
        workspace.run.check()
        raise file.fault("is not a whole Parquet file: its footer is missing or corrupt. Write it again") from None
    fields = defaultdict(list)
    for name, type_name, digits, time_unit in rows:
        fields[name].append((type_name, digits if type_name == "DOUBLE" else 0, time_unit or ""))
    return fields


def _as_stored(column: Column, fields: Sequence[tuple[str, int, str]]) -> Column:
    if any(digits > 38 for _, digits, _ in fields):  # DuckDB reads these as floats
        return Column(column.name, "DECIMAL of over 38 digits", Kind.OTHER)
    if column.kind in (Kind.TIMESTAMP, Kind.TIME) and all(unit == "Milli" for *_, unit in fields):
        return replace(column, scale=3)
    return column
