"""Which of a model's rows are compared: a snapshot's current ones, and those that pass ``--where``."""

from collections.abc import Sequence

from tieout.build_diff.columns import ColumnPair
from tieout.build_diff.places import Place
from tieout.dbt_project.definitions import Snapshot
from tieout.model.names import match_name


def current_rows(snapshot: Snapshot | None, place: Place) -> str | None:
    """A build's snapshot has no history, so production's history would only show as removed rows."""
    if snapshot is None:
        return None
    names = [column.name for column in place.table.columns]
    valid_to, is_deleted = (match_name(snapshot.columns[name], names) for name in ("dbt_valid_to", "dbt_is_deleted"))
    if valid_to is None:
        return None
    quote = place.dialect.quote
    condition = f"{quote(valid_to)} IS NULL"
    if snapshot.valid_to_current:
        condition = f"({condition} OR {quote(valid_to)} = {snapshot.valid_to_current})"
    return f"{condition} AND COALESCE({quote(is_deleted)}, 'False') <> 'True'" if is_deleted else condition


def bookkeeping(pairs: Sequence[ColumnPair], snapshots: Sequence[Snapshot]) -> list[ColumnPair]:
    """The columns in which dbt notes when it ran."""
    names = [name for snapshot in snapshots for name in snapshot.columns.values()]
    return [pair for pair in pairs if any(map(pair.is_called, names))]


def applies(where: str, places: Sequence[Place]) -> bool:
    """Whether both tables have every column that a filter mentions."""
    # The guard's parser is slow to import, and most runs have no filter.
    from tieout.sql.guard import guard_filter

    for place in places:
        mentioned = guard_filter(where, place.dialect.sqlglot_dialect, "--where").columns
        if not mentioned <= {column.name.lower() for column in place.table.columns}:
            return False
    return True


def as_shown(where: str, place: Place) -> str:
    """A filter as a report may quote it."""
    from tieout.sql.shown import shown_sql

    return shown_sql(where, place.dialect.sqlglot_dialect).text
