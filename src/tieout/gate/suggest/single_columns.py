"""Candidates on one column: that it is never NULL, never negative, or has one format."""

import re
from collections.abc import Iterator

from tieout.gate import rules
from tieout.gate.contracts.columns import UUID_PATTERN
from tieout.gate.suggest.facts import ColumnFacts, Facts
from tieout.gate.suggest.trial import Candidate
from tieout.model.schema import NUMBERS, Kind

# A column with one of these words in its name can go below zero, whatever it has held so far.
_SIGNED = re.compile(
    "temp|temperature|lat|latitude|lon|lng|long|longitude|balance|delta|diff|change|profit|margin|offset|delay|growth"
)
_UNSIGNED = re.compile("price|cost|qty|quantity|units|count|age|weight|size|length|duration|distance")
# Values that reach this many times further above their mean than below it are pressed against a floor.
_LEAST_SKEW = 2
# Fewer different values than this can share a format by chance.
_FEWEST_OF_A_FORMAT = 20
# Formats come from this list and never from the data, so that none can hold a row value. The narrower come first.
_FORMATS = (
    UUID_PATTERN,
    r"[^@\s]+@[^@\s]+\.[^@\s]+",
    r"https?://\S+",
    "[0-9]{4}-[0-9]{2}-[0-9]{2}",
    "[A-Z]+[0-9]+",
    "[A-Z]+-[0-9]+",
    "[A-Z]+_[0-9]+",
    "[a-z]+_[0-9]+",
    "[0-9]+-[0-9]+",
)
_ALPHABETS = ("[0-9]", "[A-Z]", "[0-9a-f]", "[A-Z0-9]")
_LONGEST_CODE = 128


def column_candidates(facts: Facts) -> Iterator[Candidate]:
    for column in facts.well_filled(*Kind):
        name = column.name
        if column.values == facts.rows:
            yield Candidate(rules.NotNull(name), "no NULL in")
        if column.kind in NUMBERS and _has_a_floor(column):
            yield Candidate(rules.Within(name, rules.Bound("0"), None), "never negative in", (name,))
        if column.kind == Kind.TEXT and column.distinct >= _FEWEST_OF_A_FORMAT:
            claim = f"{column.distinct:,} different values have this format, in"
            for pattern in _patterns(column):
                yield Candidate(rules.Matches(name, pattern), claim, (name,), topic=("format", name))


def _has_a_floor(column: ColumnFacts) -> bool:
    """Whether something keeps the numbers from going below zero, as opposed to their not having gone there yet."""
    words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", "_", column.name).lower())
    if not column.is_measure or column.least < 0 or column.distinct < 2 or any(map(_SIGNED.fullmatch, words)):
        return False
    is_skewed = column.most - column.mean >= _LEAST_SKEW * (column.mean - column.least)
    starts_at_zero = column.least == 0
    return is_skewed or starts_at_zero or any(map(_UNSIGNED.fullmatch, words))


def _patterns(column: ColumnFacts) -> list[str]:
    has_one_length = 0 < column.least == column.most <= _LONGEST_CODE
    of_one_length = [f"{alphabet}{{{column.most:.0f}}}" for alphabet in _ALPHABETS] if has_one_length else []
    return [*_FORMATS, *of_one_length, "[0-9]+"]
