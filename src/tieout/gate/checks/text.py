"""Column checks for text: its padding, case, pattern and length."""

from tieout.gate.checks import metrics
from tieout.gate.checks.metrics import SHARES, TRAITS, Share
from tieout.gate.checks.series import Series
from tieout.gate.checks.shares import Outcomes, check_rise, share_finding
from tieout.gate.findings import finding
from tieout.gate.state.column import MARKS, SIGNS_OF_DAMAGE, ColumnState
from tieout.gate.state.focus import WithTrait
from tieout.gate.state.judgement import Focused

_TYPE = "text_shape_change"

# These are the least changes that matter. Smaller ones come and go in healthy data.
_PADDING_MATTERS = 0.015
_CASE_MATTERS = 0.03
_NEW_PATTERNS_MATTER = 0.03
_DAMAGE_MATTERS = 0.03
_MARKS_MATTER = 0.15
_CHARACTERS_MATTER = 0.25
_LENGTH_MATTERS_IN_DEVIATIONS = 0.75

# Case is judged only if nearly all values or nearly none have it. A share in between follows the mix of values.
_NEARLY_NONE = 0.05
# Among a few categories, a new value has a new pattern as a matter of course.
_NEW_PATTERNS_MATTER_IN_CATEGORIES = 0.2
# A column whose values are nearly all distinct may hold a counter, which gains one digit now and then.
_NEARLY_ALL_DISTINCT = 0.9
_CHARACTERS_MATTER_IN_A_COUNTER = 1.2
# Where most values recur, their mix sets the length, and the values themselves are watched.
_MOSTLY_RECURRING = 0.8


def padding(series: Series) -> Outcomes:
    yield from check_rise(series, _TYPE, "padded_rate", "the values are padded", matters=_PADDING_MATTERS)


def letter_case(series: Series) -> Outcomes:
    for metric, trait in (("lower_case_rate", "have lower-case letters"), ("upper_case_rate", "have capitals")):
        share = series.compare_share(_TYPE, SHARES[metric], _CASE_MATTERS, may_fall=True)
        if share is None:
            continue
        yield series.point(metric, share)
        is_or_was_uniform = min(share.usual, 1 - share.usual, share.value, 1 - share.value) <= _NEARLY_NONE
        if share.is_outside and is_or_was_uniform:
            yield share_finding(series, _TYPE, metric, share, f"the values {trait}")


def marks(series: Series) -> Outcomes:
    """Free text has too many patterns to learn, so it is known by how much of it has each mark."""
    if series.now.marks is None or series.follows_calendar:
        return
    for mark in SIGNS_OF_DAMAGE if series.has_few_categories else MARKS:
        is_damage = mark in SIGNS_OF_DAMAGE
        matters = _DAMAGE_MATTERS if is_damage else _MARKS_MATTER
        share = series.compare_share(_TYPE, _share_of_mark(mark), matters, may_fall=not is_damage)
        if share and share.is_outside:
            found = share_finding(series, _TYPE, f"{mark}_rate", share, f"the values {TRAITS[mark].words}", "WARNING")
            yield Focused(found, WithTrait(mark, has_it=share.value > share.usual))


def _share_of_mark(mark: str) -> Share:
    return lambda state: None if state.marks is None else (state.marks.get(mark, 0), state.values)


def patterns(series: Series) -> Outcomes:
    if series.now.text is None or series.follows_calendar:
        return
    usual = series.recurring(_TYPE, lambda state: state.shapes)

    def new_patterns(state: ColumnState) -> tuple[float, float]:
        return sum(times for shape, times in (state.shapes or {}).items() if shape not in usual), state.values

    matters = _NEW_PATTERNS_MATTER_IN_CATEGORIES if series.has_few_categories else _NEW_PATTERNS_MATTER
    trait = "the values have a new pattern of letters, digits and signs"
    yield from check_rise(
        series, _TYPE, "new_pattern_rate", trait, matters=matters, severity="WARNING", share=new_patterns
    )


def length(series: Series) -> Outcomes:
    now = series.now
    if now.text is None or series.follows_calendar:
        return
    known = series.recurring(_TYPE, lambda state: state.frequent)
    known_values = sum(times for tag, times in (now.frequent or {}).items() if tag in known)
    if known_values >= _MOSTLY_RECURRING * now.values:
        return
    may_be_counter = (now.distinct or 0) > _NEARLY_ALL_DISTINCT * now.values
    least_characters = _CHARACTERS_MATTER_IN_A_COUNTER if may_be_counter else _CHARACTERS_MATTER

    def matters(usual_length: float, deviation: float) -> float:
        return max(least_characters, usual_length / 10, _LENGTH_MATTERS_IN_DEVIATIONS * deviation)

    mean = series.compare_mean(_TYPE, metrics.mean_length, matters)
    if mean is None:
        return
    yield series.point("mean_length", mean)
    if mean.is_outside:
        message = f"the mean length is {mean.value:.1f}, where {max(0, mean.low):.1f} to {mean.high:.1f} was expected."
        yield finding(_TYPE, "WARNING", series.column, "mean_length", mean.usual, mean.value, message, mean.band)
