"""Pieces of SQL that the scans of a batch share.

To group many columns in one read, they are stacked: each row is joined to a list of slots, one for each column.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from tieout.engines.dialect import Dialect
from tieout.gate.collect.reader import TableReader
from tieout.model.schema import Kind
from tieout.sql.relation import Relation, aliased
from tieout.sql.text import bind

NULL_TEXT = "NULLIF('', '')"
NO_PERIOD = "0"

# Only the start of a long text is measured, and less of it gives its pattern. That bounds the cost of free text.
_MEASURED_CHARACTERS = 250
_PATTERN_CHARACTERS = 40
# A pattern is hashed to one of this many numbers, which are too few to give any text away.
_PATTERNS = 251
_TAGS = 2**31
_MORE_THAN_ANY_BATCH = 1_000_000_000_000

_Name = TypeVar("_Name", bound=Hashable)


@dataclass(frozen=True)
class Periods:
    """Rows that are measured period by period."""

    reader: TableReader
    relation: Relation
    period: str
    """The SQL of a row's day, or ``NO_PERIOD``."""
    row_count: int

    def at_most(self, rows: int) -> "Periods":
        """A random sample of about so many rows."""
        share = min(1.0, rows / max(1, self.row_count))
        return replace(self, relation=self.reader.sampled(self.relation, share), row_count=min(rows, self.row_count))

    def select(self, values: Iterable[str]) -> str:
        """Each row's period as ``span``, and the values as ``c0``, ``c1`` and so on."""
        dialect = self.reader.dialect
        rows = self.relation.select([f"{self.period} AS span", *aliased(values)])
        # A bound on the rows keeps a row store from reading the table once for each slot.
        return rows if dialect.columnar else dialect.limit(rows, _MORE_THAN_ANY_BATCH)

    def aggregate(self, wanted: Mapping[_Name, str], inputs: Sequence[str] = ()) -> dict[int, dict[_Name, Any]]:
        """Each period's aggregates by name. If ``inputs`` are given, the aggregates read those as ``c0`` and so on."""
        dialect, names = self.reader.dialect, list(wanted)
        relation, period = self.relation, self.period
        if inputs:
            relation, period = Relation(f"({self.select(inputs)}) AS batch", params=relation.params), "span"
        group_by = [] if period == NO_PERIOD else dialect.group_by_first([period])
        results: dict[int, dict[_Name, Any]] = {}
        at_once = dialect.max_select_items - 1
        for start in range(0, len(names), at_once):
            chunk = names[start : start + at_once]
            statement = relation.select(aliased([period, *(wanted[name] for name in chunk)], "tie_out_"), group_by)
            for number, *amounts in self.reader.engine.rows(statement, relation.params):
                results.setdefault(int(number), {}).update(zip(chunk, amounts, strict=True))
        return results


def with_slots(batch: str, count: int) -> str:
    """What follows FROM to give each row once for each ``slot``."""
    slots = " UNION ALL ".join(f"SELECT {slot} AS slot" for slot in range(count))
    return f"({batch}) AS batch CROSS JOIN ({slots}) AS slots"


def by_slot(places: Mapping[int, int], otherwise: str = NULL_TEXT) -> str:
    """For each slot, the value at one place of ``Periods.select``. ``otherwise`` gives the type if there is none."""
    cases = [f"WHEN {slot} THEN c{place}" for slot, place in places.items()]
    return f"CASE slot {' '.join(cases)} END" if cases else otherwise


def in_slots(slots: Iterable[int]) -> str:
    listed = ", ".join(map(str, slots))
    return f"slot IN ({listed})" if listed else "1 = 0"


def word(reader: TableReader, name: str) -> str:
    """A value as the text that it is grouped and tagged by."""
    if reader.outline.columns[name].kind in (Kind.TEXT, Kind.UNTYPED):
        return reader.dialect.first_characters(reader.text(name), _MEASURED_CHARACTERS)
    return reader.text(name)


def exact_value(reader: TableReader, name: str) -> str:
    """A column as it is grouped and compared, whatever its collation, in a form that any client can run."""
    column = reader.outline.columns[name]
    if column.freeform:
        return reader.dialect.by_code_points(reader.value(name))
    return reader.dialect.comparable(*reader.field(name), column)


def plain_text(reader: TableReader, name: str) -> str:
    """The text of a column that can hold anything is spelled with functions that another client lacks."""
    return reader.value(name) if reader.outline.columns[name].freeform else reader.text(name)


def number(reader: TableReader, name: str) -> str:
    """A value as a float that is safe to multiply, or NULL if it is unfit."""
    column, double = reader.outline.columns[name], reader.dialect.as_double(reader.value(name))
    if column.kind != Kind.FLOAT and not column.loose:
        return double
    # PostgreSQL raises an error where a product is too small for a float.
    return f"CASE WHEN {reader.is_fit_number(name)} THEN CASE WHEN ABS({double}) < 1e-60 THEN 0 ELSE {double} END END"


def keyed_hash(dialect: Dialect, text: str) -> str:
    """A value's tag. Its parameter is ``secret``."""
    secret = f"COALESCE({bind('secret')}, '')"
    return dialect.remainder(dialect.digest(dialect.concat([secret, text])), _TAGS)


def pattern(dialect: Dialect, text: str) -> str:
    """A text's pattern of letters, digits and signs."""
    start = dialect.first_characters(text, _PATTERN_CHARACTERS)
    letters = dialect.replace_all(dialect.replace_all(start, "[A-Z]+", "A"), "[a-z]+", "a")
    # The digits of a date tell its format, so each is kept. A single run of digits is a counter, which may grow.
    has_one_run = dialect.matches(text, "[^0-9]*[0-9]*[^0-9]*")
    by_runs, by_digits = dialect.replace_all(letters, "[0-9]+", "9"), dialect.replace_all(letters, "[0-9]", "9")
    return f"CASE WHEN {has_one_run} THEN {by_runs} ELSE {by_digits} END"


def shape_of(dialect: Dialect, pattern: str) -> str:
    """The number that stands for a pattern."""
    return dialect.remainder(dialect.digest(pattern), _PATTERNS)
