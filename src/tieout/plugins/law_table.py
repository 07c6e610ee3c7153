"""The one table that the laws load. It holds several variants of the same rows, told apart by a column."""

from collections.abc import Collection
from typing import Any

import pyarrow as pa

from tieout.plugins.law_rows import law_columns

Difference = tuple[str, int, list[str]]
"""Its kind, its row's key, and the columns that changed."""

ORIGINAL, COPY, CHANGED, REPEATED = "original", "copy", "changed", "repeated"


class LawTable:
    """Each value has a row of its own, in which the other columns are NULL. So each change is found alone."""

    def __init__(self, lacks: Collection[str]) -> None:
        self.columns = law_columns(lacks)
        self.original: list[dict[str, Any]] = []
        self._changed: list[dict[str, Any]] = []
        self.differences: list[Difference] = []
        for name, column in self.columns.items():
            for value in column.values:
                self._add(name, value, value)
                self._add(name, value, column.nudged(value))
                self._add(name, value, None)
        lost, added = len(self.original), len(self.original) + 1
        self.original.append({"ID": lost})
        self._changed.append({"ID": added})
        self.differences += [("missing", lost, []), ("unexpected", added, [])]

    def _add(self, name: str, old: object, new: object) -> None:
        key = len(self.original)
        self.original.append({"ID": key, name: old})
        self._changed.append({"ID": key, name: new})
        if new is not old:
            self.differences.append(("changed", key, [name]))

    def to_arrow(self) -> pa.Table:
        variants = {
            ORIGINAL: self.original,
            COPY: self.original[::-1],
            CHANGED: self._changed,
            REPEATED: [*self.original, self.original[0]],
        }
        types = {"KIND": pa.string(), "ID": pa.int64()} | {name: column.type for name, column in self.columns.items()}
        rows = [{"KIND": kind, **row} for kind, listed in variants.items() for row in listed]
        return pa.Table.from_pylist(rows, pa.schema(types))
