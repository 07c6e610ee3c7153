"""The counts and sums of one column over some rows: a table, a day or a segment."""

from collections.abc import Callable, Mapping
from operator import add, sub
from typing import NamedTuple, TypeVar

SIGNS_OF_DAMAGE = ("garbled", "escaped", "lost_letters", "wrapped")
MARKS = (*SIGNS_OF_DAMAGE, "non_ascii", "link", "spaced", "letterless")
"""These traits give free text a shape, where its patterns are too many to do so."""


class Moments(NamedTuple):
    """What a mean and a standard deviation are computed from."""

    unfit: float = 0
    """The values that are NaN, infinite or no number. They are left out of the sums."""
    total: float = 0
    squares: float = 0


class NumberTraits(NamedTuple):
    zero: float = 0
    negative: float = 0
    whole: float = 0
    tenths: float = 0
    """The values other than zero that have one decimal place at most."""
    sized: float = 0
    """The values whose size has a logarithm: those that are neither zero nor unfit."""
    logs: float = 0
    log_squares: float = 0


class TextTraits(NamedTuple):
    blank: float = 0
    filler: float = 0
    """The values that are a word such as N/A."""
    padded: float = 0
    upper: float = 0
    """The values that have a capital letter."""
    lower: float = 0
    length: float = 0
    length_squares: float = 0


class ColumnState(NamedTuple):
    """A measure that is None was not taken.

    This is a tuple, and not a dataclass, because a wide table's baseline holds thousands of them.
    """

    rows: float
    values: float
    """The rows in which the column is not NULL."""
    moments: Moments | None = None
    numbers: NumberTraits | None = None
    text: TextTraits | None = None
    shapes: Mapping[int, int] | None = None
    """How many values have each shape. A text's shape is its pattern, and a number's is its half power of ten."""
    frequent: Mapping[str, int] | None = None
    """How often each of the commonest values occurs, by a keyed hash of the value."""
    unlisted: int = 0
    """The most often that a value outside ``frequent`` can have occurred. It is 0 if that list is complete."""
    distinct: float | None = None
    repeated: float | None = None
    """The distinct values that occur more than once."""
    sampled: float = 1.0
    """The share of the rows that was measured."""
    marks: Mapping[str, int] | None = None
    """How many texts have each of the ``MARKS``. One that none has is left out."""

    @property
    def null_rate(self) -> float:
        return 1 - self.values / self.rows

    @property
    def fit_values(self) -> float:
        """The values that count toward the mean."""
        return self.values - (self.moments.unfit if self.moments else 0)

    def count_of(self, trait: str) -> float | None:
        """How many rows have a trait, or None if that was not measured."""
        if trait == "null":
            return self.rows - self.values
        if trait in MARKS:
            return None if self.marks is None else self.marks.get(trait, 0)
        if trait == "fraction":
            return self.numbers.sized - self.numbers.whole if self.numbers else None
        return getattr(self.numbers or self.text, trait, None)

    def merge(self, other: "ColumnState") -> "ColumnState":
        """The state of both sets of rows together, which must have no row in common.

        Distinct counts do not add up, so they are lost. So are the frequent values, unless both lists are complete.
        """
        if self.sampled != other.sampled:
            raise ValueError("Two samples can be merged only if they took the same share of their rows.")
        return _combined(self, other, add)

    def minus(self, part: "ColumnState") -> "ColumnState | None":
        """The state of the rows that were added since ``part`` was measured.

        It is None if the counts show that rows were changed too, or if the two were not measured alike.
        """
        if self.sampled < 1 or part.sampled < 1 or _measures_taken(self) != _measures_taken(part):
            return None
        added = _combined(self, part, sub)
        if self.repeated is not None and part.repeated is not None:
            added = added._replace(repeated=self.repeated - part.repeated)
        is_possible = added.rows > 0 and all(0 <= count <= added.rows for count in _counts(added))
        return added if is_possible else None


_Sums = TypeVar("_Sums", Moments, NumberTraits, TextTraits)
_Label = TypeVar("_Label", int, str)


def _combined(first: ColumnState, second: ColumnState, operation: Callable[[float, float], float]) -> ColumnState:
    lists_are_complete = not (first.unlisted or second.unlisted)
    return ColumnState(
        rows=operation(first.rows, second.rows),
        values=operation(first.values, second.values),
        moments=_combined_sums(first.moments, second.moments, operation),
        numbers=_combined_sums(first.numbers, second.numbers, operation),
        text=_combined_sums(first.text, second.text, operation),
        shapes=_combined_counts(first.shapes, second.shapes, operation),
        frequent=_combined_counts(first.frequent, second.frequent, operation) if lists_are_complete else None,
        sampled=first.sampled,
        marks=_combined_counts(first.marks, second.marks, operation),
    )


def _combined_sums(
    first: _Sums | None, second: _Sums | None, operation: Callable[[float, float], float]
) -> _Sums | None:
    if first is None or second is None:
        return None
    return type(first)(*map(operation, first, second))


def _combined_counts(
    first: Mapping[_Label, int] | None, second: Mapping[_Label, int] | None, operation: Callable[[float, float], float]
) -> dict[_Label, int] | None:
    if first is None or second is None:
        return None
    counts = {label: int(operation(first.get(label, 0), second.get(label, 0))) for label in {**first, **second}}
    return {label: times for label, times in counts.items() if times}


def _measures_taken(state: ColumnState) -> list[bool]:
    measures = (state.moments, state.numbers, state.text, state.shapes, state.frequent, state.distinct, state.repeated)
    return [measure is not None for measure in measures]


def _counts(state: ColumnState) -> list[float]:
    """Every measure that counts rows or values, as opposed to summing them."""
    counts = [state.values, state.repeated or 0, *(state.shapes or {}).values(), *(state.frequent or {}).values()]
    if state.moments:
        counts.append(state.moments.unfit)
    if numbers := state.numbers:
        counts += [numbers.zero, numbers.negative, numbers.whole, numbers.tenths, numbers.sized]
    if text := state.text:
        counts += [text.blank, text.filler, text.padded, text.upper, text.lower]
    return counts
