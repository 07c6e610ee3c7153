"""``--diff-file``: every difference, with its values, in a file that only its owner can read."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from tieout.engines.dialect import NUMBER_PATTERN
from tieout.engines.workspace import Workspace, literal
from tieout.model.errors import TieoutError
from tieout.recon.arguments import DIFF_FORMATS
from tieout.recon.equality.pairing import Pairing
from tieout.recon.roles import ALIASES, ROLES
from tieout.recon.rows.diff_columns import (
    CHANGED_COLUMNS,
    FORMULA,
    KIND,
    DiffColumn,
    DiffNames,
    changed_names,
    distinct_names,
)
from tieout.recon.rows.differences import KINDS, Differences
from tieout.recon.rows.samples import shown_text, sort_order
from tieout.sql.relation import Relation, aliased


def write_differences(found: Differences, path: str | Path) -> None:
    """A row for each difference: its kind, its key, the changed columns' names, and both sides' values."""
    names = DiffNames.of(found.keys, found.values)
    columns = [
        DiffColumn(KIND, f"{list(KINDS)}[kind + 1]"),
        *_key_columns(names.keys, found.keys),
        DiffColumn(CHANGED_COLUMNS, changed_names(found.values)),
    ]
    for at, value in enumerate(found.values):
        for role, alias in enumerate(ALIASES):
            columns.append(DiffColumn(names.values[role][at], shown_text(f"{alias}{at}", value), value, f"x{at}"))
    _write(found.relation, columns, found.keys, path, found.workspace)


def write_repeated_keys(repeated: Relation, keys: Sequence[Pairing], path: str | Path, workspace: Workspace) -> None:
    counts = [DiffColumn(f"{role}_rows", f"CAST({role}_rows AS VARCHAR)") for role in ROLES]
    key_columns = _key_columns([key.name for key in keys], keys)
    _write(repeated, [DiffColumn(KIND, "'repeated_key'"), *key_columns, *counts], keys, path, workspace)


def _key_columns(names: Sequence[str], keys: Sequence[Pairing]) -> list[DiffColumn]:
    return [DiffColumn(names[at], shown_text(f"k{at}", key), key) for at, key in enumerate(keys)]


def _write(
    relation: Relation, columns: Sequence[DiffColumn], keys: Sequence[Pairing], path: str | Path, workspace: Workspace
) -> None:
    file_format = DIFF_FORMATS[Path(path).suffix.lower()]
    draft = workspace.new_path()
    if file_format == "xlsx":
        # That module loads openpyxl, which is slow to import.
        from tieout.recon.rows.diff_workbook import write_workbook

        order = sort_order([f"k{at}" for at in range(len(keys))], keys)
        write_workbook(relation, columns, order or "kind", draft, workspace)
    else:
        _copy(relation, columns, file_format, draft, workspace)
    draft.chmod(0o600)
    try:
        Path(path).unlink(missing_ok=True)
        shutil.move(draft, path)
    except OSError as error:
        raise TieoutError("file", f"Cannot write {path}: {error.strerror}. Name a path that can be written.") from None


def _copy(
    relation: Relation, columns: Sequence[DiffColumn], file_format: str, path: Path, workspace: Workspace
) -> None:
    cells = []
    for at, name in enumerate(distinct_names([column.name for column in columns])):
        cell = f"tie_{at}"
        if file_format == "csv":
            cell, name = _no_formula(cell), f"'{name}" if re.match(FORMULA, name) else name
        cells.append(f"{cell} AS {workspace.engine.dialect.quote(name)}")
    values = relation.select(aliased((column.sql for column in columns), "tie_"))
    select = f"SELECT {', '.join(cells)} FROM ({values})"
    workspace.engine.look_up(f"COPY ({select}) TO {literal(path)} (FORMAT {file_format})")


def _no_formula(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell. A negative number needs none."""
    is_formula = f"regexp_matches({cell}, '{FORMULA}') AND NOT regexp_full_match({cell}, '{NUMBER_PATTERN}')"
    return f"if({is_formula}, '''' || {cell}, {cell})"
