"""Pointing at a segment without its value.

A printed query may hold neither a value nor the key of the tags. So it ranks the segments, and picks one by its place.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tieout.gate.collect.reader import TableReader
from tieout.gate.collect.stacking import NULL_TEXT, exact_value, keyed_hash, word
from tieout.sql.relation import Relation


class Ranked(NamedTuple):
    place: int
    label: str | None


@dataclass(frozen=True)
class Ranking:
    reader: TableReader
    rows: Relation
    column: str
    measure: str = "COUNT(*)"
    """The segment with the most of this aggregate comes first."""

    def look_up(self, tags: Sequence[str], secret: str, *, with_labels: bool) -> dict[str, Ranked]:
        """The segments with these tags, as far as the rows still hold them."""
        reader, listed = self.reader, ", ".join(tags)
        ranked = self._select(f"MIN({word(reader, self.column)}) AS tie_text")
        tag, label = keyed_hash(reader.dialect, "tie_text"), "tie_text" if with_labels else NULL_TEXT
        tagged = f"SELECT {tag} AS tie_tag, tie_place, {label} AS tie_label FROM ({ranked}) AS tie_ranked"
        statement = f"SELECT tie_tag, tie_place, tie_label FROM ({tagged}) AS tie_tagged WHERE tie_tag IN ({listed})"
        found = reader.engine.rows(statement, {**self.rows.params, "secret": secret})
        return {str(int(tag)): Ranked(int(place), label) for tag, place, label in found}

    def is_at(self, places: Sequence[int]) -> str:
        """The condition of the rows whose segments have these places."""
        listed = ", ".join(map(str, sorted(places)))
        picked = f"SELECT tie_segment FROM ({self._select()}) AS tie_ranked WHERE tie_place IN ({listed})"
        return f"{exact_value(self.reader, self.column)} IN ({picked})"

    def _select(self, *more: str) -> str:
        reader, value = self.reader, exact_value(self.reader, self.column)
        measured = self.rows.where(f"{reader.value(self.column)} IS NOT NULL").select(
            [f"{value} AS tie_segment", f"{self.measure} AS tie_measure", *more], reader.dialect.group_by_first([value])
        )
        place = "ROW_NUMBER() OVER (ORDER BY tie_measure DESC, tie_segment) AS tie_place"
        return f"SELECT *, {place} FROM ({measured}) AS tie_segments"
