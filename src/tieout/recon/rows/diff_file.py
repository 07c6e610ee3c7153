"""``--diff-file``: every difference, with its values, in a file that only its owner can read."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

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

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Listing:
    """Rows of the workspace, and the columns under which a user gets them."""

    rows: Relation
    columns: Sequence[DiffColumn]
    keys: Sequence[Pairing]
    workspace: Workspace

    @classmethod
    def of_differences(cls, found: Differences) -> "Listing":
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
        return cls(found.relation, columns, found.keys, found.workspace)

    @classmethod
    def of_repeated_keys(cls, repeated: Relation, keys: Sequence[Pairing], workspace: Workspace) -> "Listing":
        counts = [DiffColumn(f"{role}_rows", f"CAST({role}_rows AS VARCHAR)") for role in ROLES]
        key_columns = _key_columns([key.name for key in keys], keys)
        return cls(repeated, [DiffColumn(KIND, "'repeated_key'"), *key_columns, *counts], keys, workspace)

    @property
    def order(self) -> str:
        return sort_order([f"k{at}" for at in range(len(self.keys))], self.keys) or "kind"

    def as_table(self) -> "pa.Table":
        from tieout.recon.rows.diff_table import as_table

        return as_table(self.rows, self.columns, self.order, self.workspace)


def _key_columns(names: Sequence[str], keys: Sequence[Pairing]) -> list[DiffColumn]:
    return [DiffColumn(names[at], shown_text(f"k{at}", key), key) for at, key in enumerate(keys)]


def write_listing(listing: Listing, path: str | Path) -> None:
    file_format = DIFF_FORMATS[Path(path).suffix.lower()]
    draft = listing.workspace.new_path()
    if file_format == "xlsx":
        # That module loads openpyxl, which is slow to import.
        from tieout.recon.rows.diff_workbook import write_workbook

        write_workbook(listing.rows, listing.columns, listing.order, draft, listing.workspace)
    else:
        _copy(listing.rows, listing.columns, file_format, draft, listing.workspace)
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
    is_formula = f"regexp_matches({cell}, {literal(FORMULA)}) AND NOT regexp_full_match({cell}, '{NUMBER_PATTERN}')"
    return f"if({is_formula}, '''' || {cell}, {cell})"
