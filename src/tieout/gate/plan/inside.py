"""Choosing what to measure inside a batch, from the states of its columns and from what was measured before.

A column that was chosen stays chosen, so that it builds up a history. The caps bound both the cost and the state.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from tieout.gate import naming
from tieout.gate.findings import NotChecked
from tieout.gate.state.batch import Batch
from tieout.gate.state.column import SIGNS_OF_DAMAGE, ColumnState
from tieout.gate.state.inside import Grouping
from tieout.gate.state.outline import Outline
from tieout.gate.state.segments import TRAIT_OF_TALLY, Tally
from tieout.model.schema import INSTANTS, NUMBERS, Kind

MOST_VALUES = 400
"""A column with more values than this has no segments, unless the config lists it."""
MOST_LISTED_VALUES = 5000
MOST_SHAPES = 40
MOST_MEASURED_COLUMNS = 40
"""Only so many columns are measured within segments."""

# These bound the columns whose values are counted, their values together, and the columns that divide the measures.
_MOST_CODES = 40
_MOST_VALUES_IN_ALL = 1500
_MOST_SEGMENT_COLUMNS = 8
_MOST_SHAPED_COLUMNS = 12
_MOST_TIME_COLUMNS = 4
# A code repeats. An integer that is not named as one must repeat much more, or it is a measure.
_ROWS_FOR_EACH_VALUE = 3
_ROWS_FOR_EACH_NUMBER = 20
_FEW_NUMBERS = 12
_MOST_NUMBERS = 100
# The values of a code come again in the next batch, as those of an order's id do not.
_LEAST_RECURRING = 0.2
# A text column has a format if a sample shows no more shapes than this.
_FEW_SHAPES = 15
# Finding the shape of every text is slow, so a past with more rows than this is learned from its samples.
_MOST_ROWS_TO_SHAPE = 1_000_000
# A trait that a sample shows this often is no rare one.
_COMMON_IN_A_SAMPLE = 20

_CODE_KINDS = (Kind.TEXT, Kind.UNTYPED, Kind.BOOLEAN, Kind.UUID)
_NUMBER_TRAITS = ("zero", "negative")
_SLOW_TEXT_TRAITS = ("blank", "filler", "padded", *SIGNS_OF_DAMAGE)


@dataclass(frozen=True, kw_only=True)
class InsidePlan:
    histograms: Sequence[tuple[str, Grouping]]
    ranges: Sequence[str]
    traits: Sequence[tuple[str, str]]
    """Columns, each with a trait that is too rare to be left to a sample."""
    segment_columns: Sequence[str]
    tallies: Sequence[tuple[str, Tally]]


def plan_inside(outline: Outline, batches: Sequence[Batch], earlier: Sequence[Batch], is_judged: bool) -> InsidePlan:
    """``batches`` are those of one scan, with the states of their columns. ``earlier`` is their history."""
    guide = guide_states(outline, batches)
    rows = sum(state.rows / state.sampled for batch in batches for state in list(batch.states.values())[:1])
    is_sampled = any(state.sampled < 1 for state in guide.values())
    lasting = {name: state for name, state in guide.items() if not _has_proven_fleeting(name, earlier)}
    codes = _codes(outline, lasting, [*earlier[-2:], *batches], earlier[-1:])

    histograms = [(name, Grouping.VALUE) for name in codes]
    histograms += [(name, Grouping.HOUR) for name in _times_of_day(outline)]
    if is_sampled and (is_judged or rows <= _MOST_ROWS_TO_SHAPE):
        shaped = [name for name, state in guide.items() if _has_a_format(state)]
        histograms += [(name, Grouping.SHAPE) for name in shaped[:_MOST_SHAPED_COLUMNS]]
    return InsidePlan(
        histograms=histograms,
        ranges=[name for name in outline.columns if _has_a_range(outline, name)],
        traits=_rare_traits(outline, guide, codes, is_judged) if is_sampled else [],
        segment_columns=_segment_columns(outline, guide, codes, earlier[-1:]),
        tallies=_tallies(outline, batches),
    )


def guide_states(outline: Outline, batches: Sequence[Batch]) -> dict[str, ColumnState]:
    """The states that choices are made from: those of the largest batch of the last week."""
    if not batches:
        return {}
    largest = max(batches[-7:], key=lambda batch: max((state.rows for state in batch.states.values()), default=0))
    return {name: largest.states[name] for name in outline.columns if name in largest.states}


def _codes(
    outline: Outline, guide: dict[str, ColumnState], recent: Sequence[Batch], last: Sequence[Batch]
) -> list[str]:
    """The columns whose values are few enough to be counted one by one."""
    kept = [name for batch in last for name in batch.inside.grouped_by(Grouping.VALUE) if name in guide]
    kept = [name for name in kept if _can_be_code(outline, name) and _recurs(name, recent)]
    fresh = [name for name, state in guide.items() if _looks_like_code(outline, name, state) and _recurs(name, recent)]
    fresh += [name for name in guide if name not in fresh and _may_be_roster(outline, name, recent)]
    fresh.sort(key=lambda name: (guide[name].moments is not None, guide[name].distinct))

    chosen = [name for name in outline.config.segments if not outline.is_opaque(name)]
    values_so_far = 0.0
    for name in dict.fromkeys([*kept, *fresh]):
        values_so_far += min(guide[name].distinct or 0, MOST_VALUES)
        if name not in chosen and len(chosen) < _MOST_CODES and values_so_far <= _MOST_VALUES_IN_ALL:
            chosen.append(name)
    return chosen


def _can_be_code(outline: Outline, name: str) -> bool:
    column = outline.columns[name]
    return (column.kind in _CODE_KINDS or column.whole) and (name,) not in outline.keys


def _looks_like_code(outline: Outline, name: str, state: ColumnState) -> bool:
    if not (_can_be_code(outline, name) and state.distinct):
        return False
    rows_for_each = state.values / state.distinct
    if state.moments and not naming.is_serial_like(name) and state.distinct > _FEW_NUMBERS:
        return state.distinct <= _MOST_NUMBERS and rows_for_each >= _ROWS_FOR_EACH_NUMBER
    return state.distinct <= MOST_VALUES and rows_for_each >= _ROWS_FOR_EACH_VALUE


def _may_be_roster(outline: Outline, name: str, recent: Sequence[Batch]) -> bool:
    """Whether the last batches each had the same number of values, as they do with one row for each store."""
    counts = {state.distinct for batch in recent[-3:] if (state := batch.states.get(name))}
    is_label = _can_be_code(outline, name) and not is_measure(outline, name)
    return is_label and len(recent) > 1 and len(counts) == 1 and 1 < (counts.pop() or 0) <= MOST_VALUES


def _recurs(name: str, recent: Sequence[Batch]) -> bool:
    """Whether the commonest values of one of the last batches were there in the batch before it."""
    lists = [state.frequent for batch in recent[-3:] if (state := batch.states.get(name)) and state.frequent]
    shared = [len(old.keys() & new.keys()) / len(old) for old, new in pairwise(lists)]
    if not shared:
        return True
    # With many values of equal size, chance decides which are listed, and few are.
    is_a_lottery = any(state.unlisted and _is_even(state) for batch in recent[-1:] if (state := batch.states.get(name)))
    return max(shared) >= _LEAST_RECURRING or is_a_lottery


def _has_proven_fleeting(name: str, earlier: Sequence[Batch]) -> bool:
    """Whether the last three batches whose values were all counted had few in common, as with ids."""
    counted = [counts for batch in earlier if (counts := batch.inside.histograms.get((name, Grouping.VALUE)))]
    shared = [len(old.keys() & new.keys()) / len(old) for old, new in pairwise(counted[-3:])]
    return len(shared) > 1 and max(shared) < _LEAST_RECURRING


def _is_even(state: ColumnState) -> bool:
    """Whether the commonest value is at most twice as common as the average one."""
    commonest = max((state.frequent or {}).values(), default=state.unlisted)
    return commonest <= 2 * state.values / (state.distinct or 1)


def _segment_columns(
    outline: Outline, guide: dict[str, ColumnState], codes: Sequence[str], last: Sequence[Batch]
) -> list[str]:
    listed = [name for name in codes if name in outline.config.segments]
    kept = [name for batch in last for name in batch.inside.segments if name in codes]
    varied = [name for name in codes if name in guide and 1 < (guide[name].distinct or 0) < guide[name].values]
    # A label is likelier to name a source than a number is, and a fault hides best among many segments.
    varied.sort(key=lambda name: (guide[name].moments is not None, -min(guide[name].distinct or 0, _FEW_NUMBERS)))
    return list(dict.fromkeys([*listed, *kept, *varied]))[: max(_MOST_SEGMENT_COLUMNS, len(listed))]


def _tallies(outline: Outline, batches: Sequence[Batch]) -> list[tuple[str, Tally]]:
    """A trait that no batch shows is not counted again in each segment."""
    tallies = []
    for name in measured_columns(outline):
        states = [batch.states[name] for batch in batches if name in batch.states]
        for tally, trait in TRAIT_OF_TALLY.items():
            # Every measured column has one tally at least, which shows that it was measured.
            if tally == Tally.NULLS or any(state.count_of(trait) for state in states):
                tallies.append((name, tally))
        if is_measure(outline, name):
            tallies.append((name, Tally.MEAN_LOG))
    return tallies


def measured_columns(outline: Outline) -> list[str]:
    """The columns that are measured within segments. In a wide table, the numbers come first."""
    names = sorted(outline.columns, key=lambda name: not is_measure(outline, name))
    return names[:MOST_MEASURED_COLUMNS]


def unwatched_columns(outline: Outline) -> list[NotChecked]:
    if len(outline.columns) <= MOST_MEASURED_COLUMNS:
        return []
    reason = f"Only {MOST_MEASURED_COLUMNS} of the {len(outline.columns)} columns are measured within segments."
    return [NotChecked(None, "segments", reason)]


def is_measure(outline: Outline, name: str) -> bool:
    return outline.columns[name].kind in NUMBERS and not outline.is_identifier(name)


def _times_of_day(outline: Outline) -> list[str]:
    times = [name for name, column in outline.columns.items() if column.kind == Kind.TIMESTAMP]
    return times[:_MOST_TIME_COLUMNS]


def _has_a_format(state: ColumnState) -> bool:
    """Where every value is listed, the values themselves are watched."""
    return state.text is not None and state.unlisted > 0 and len(state.shapes or ()) <= _FEW_SHAPES


def _has_a_range(outline: Outline, name: str) -> bool:
    return outline.columns[name].kind in (*NUMBERS, *INSTANTS, Kind.TEXT, Kind.UNTYPED)


def _rare_traits(
    outline: Outline, guide: dict[str, ColumnState], codes: Sequence[str], is_judged: bool
) -> list[tuple[str, str]]:
    wanted = []
    for name, state in guide.items():
        traits = ["null"]
        if state.numbers:
            traits += _NUMBER_TRAITS if outline.columns[name].whole else (*_NUMBER_TRAITS, "fraction")
        # A code's odd values are found as new values.
        if state.text and is_judged and name not in codes:
            traits += _SLOW_TEXT_TRAITS
        rare = [trait for trait in traits if (state.count_of(trait) or 0) < _COMMON_IN_A_SAMPLE]
        wanted += [(name, trait) for trait in rare]
    return wanted
