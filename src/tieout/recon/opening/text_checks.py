"""What must hold of a text file once its columns are paired, before any value is compared."""

from collections.abc import Collection, Mapping

from tieout.model.names import shown
from tieout.model.schema import TEXTS, Column
from tieout.sources.dataset import Dataset
from tieout.sources.files import ReadOptions
from tieout.sources.text.cell_types import differ_in_quoting
from tieout.sources.text.stray_rows import StrayRow, stray_rows
from tieout.sql.text import bind


def check_text_file(
    dataset: Dataset,
    other: Dataset | None,
    partners: Mapping[Column, Column],
    used: Collection[Column],
    options: ReadOptions,
) -> None:
    """Refuse a row of units or totals, and a cell with no known value in a column that is used."""
    if dataset.grid is None:
        return
    filtered = dataset.filtered_columns().values()
    for stray in stray_rows(dataset.grid, options, dataset.engine):
        # A filter on the column may be how the row is left out.
        if stray.column not in filtered and not (other and _also_holds(other, partners.get(stray.column), stray)):
            raise stray.error
    for column in (*used, *filtered):
        dataset.grid.require_known_cells(column)


def _also_holds(other: Dataset, column: Column | None, stray: StrayRow) -> bool:
    """Whether the other side has such a row too, as a copy of a report does."""
    if (
        column is None
        or column in other.made
        or column.name in other.unfetched
        or (stray.cell is not None and column.kind not in TEXTS)
    ):
        return False
    if other.grid:
        rows, value = other.grid.rows, f"nullif(trim({other.grid.cell(column)}), '')"
    else:
        rows, value = other.relation, other.engine.dialect.value(column)
    if stray.cell is None:
        rows = rows.where(f"{value} IS NULL")
    else:
        text = other.engine.dialect.text(value, column)
        rows = rows.where(f"TRIM({text}) = {bind('tie_label')}", {"tie_label": stray.cell})
    (count,) = other.engine.scan(rows, ["COUNT(*)"])
    return count is None or count > 0  # A dry run counts nothing, and so refuses nothing.


def note_quoting(source: Dataset, pairs: Collection[tuple[Column, Column]]) -> None:
    for first, second in pairs:
        if source.grid and differ_in_quoting(first, second):
            source.grid.notes.append(
                f"Column {shown(first.name)} is a {first.type} in the source and a {second.type} in the target."
                " The strings were read as the values that they spell."
            )
