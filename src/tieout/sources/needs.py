"""What a run needs of a source that must be fetched. The rest of it can stay where it is."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from typing import TYPE_CHECKING, NamedTuple

from tieout.engines.workspace import Workspace
from tieout.model.errors import TieoutError
from tieout.model.names import match_name
from tieout.model.schema import Column, Kind

if TYPE_CHECKING:
    from tieout.sql.conditions import Condition

_BOUNDED_KINDS = (Kind.INTEGER, Kind.TEXT, Kind.DATE, Kind.TIMESTAMP)
_MICROSECOND_PLACES = 6


class Bound(NamedTuple):
    """A condition whose constants are values of its column's own type. A time is naive, and in UTC."""

    column: Column
    operator: str
    values: Sequence[int | str | date | datetime]


def any_column(_name: str) -> bool:
    return True


@dataclass(frozen=True)
class Needs:
    may_read: Callable[[str], bool] = any_column
    """Whether a column of this name may be read."""
    conditions: Callable[[], Sequence["Condition"]] = tuple
    """What every row that counts must meet. It is a function, since parsing a filter takes time."""
    as_of: str | None = None

    def among(self, names: Sequence[str]) -> list[str]:
        """The columns to fetch. Rows can be counted only if there is at least one."""
        return [name for name in names if self.may_read(name)] or list(names[:1])

    def bounds(self, columns: Sequence[Column], workspace: Workspace) -> Iterator[Bound]:
        """The conditions that another engine is sure to read as the workspace does."""
        known = {column.name: column for column in columns}
        for condition in self.conditions():
            column = known.get(match_name(condition.column, known) or "")
            if column and column.kind in _BOUNDED_KINDS and (column.scale or 0) <= _MICROSECOND_PLACES:
                values = [_value_of(constant, column, condition, workspace) for constant in condition.constants]
                if None not in values:
                    yield Bound(column, condition.operator, [value for value in values if value is not None])


def _value_of(
    constant: str, column: Column, condition: "Condition", workspace: Workspace
) -> int | str | date | datetime | None:
    """None unless the column's type holds the constant exactly."""
    typed = f"CAST({constant} AS {column.type})"
    is_exact = f"typeof({constant}) = 'VARCHAR'" if column.kind == Kind.TEXT else f"{typed} = {constant}"
    if column.kind in (Kind.DATE, Kind.TIMESTAMP):
        is_exact += f" AND year({typed}) BETWEEN 1 AND 9999"
    value = f"CAST({typed} AS TIMESTAMP)" if column.kind == Kind.TIMESTAMP else typed
    with suppress(TieoutError):
        found: list[tuple[int | str | date | datetime]]
        found = workspace.engine.look_up(f"SELECT {value} WHERE {is_exact}", condition.params)
        return found[0][0] if found else None
    return None
