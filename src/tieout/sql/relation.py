"""A relation: a table, a query or a file, with its filters."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from tieout.sql.text import Params, every


@dataclass(frozen=True)
class Relation:
    source: str
    """What follows FROM."""
    filters: tuple[str, ...] = ()
    params: Params = field(default_factory=dict, repr=False)

    def where(self, condition: str, params: Params | None = None) -> "Relation":
        return replace(self, filters=(*self.filters, condition), params={**self.params, **(params or {})})

    def select(self, expressions: Iterable[str], group_by: Sequence[str] = ()) -> str:
        sql = f"SELECT {', '.join(expressions)} FROM {self.source}"
        if self.filters:
            sql += f" WHERE {every(self.filters)}"
        return f"{sql} GROUP BY {', '.join(group_by)}" if group_by else sql


def aliased(expressions: Iterable[str], prefix: str = "c") -> list[str]:
    """Each expression under a numbered name, so that no user's name has to survive a round trip."""
    return [f"{expression} AS {prefix}{at}" for at, expression in enumerate(expressions)]
