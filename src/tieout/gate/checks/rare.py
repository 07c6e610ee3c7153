"""Column checks for what had never happened, or hardly ever, and now has in a few rows."""

from collections import Counter
from collections.abc import Mapping, Sequence

from tieout.gate.checks.metrics import TRAITS
from tieout.gate.checks.odds import Hits, is_unheard_of, pooled
from tieout.gate.checks.rosters import has_a_row_for_each_member
from tieout.gate.checks.series import Series
from tieout.gate.checks.shares import Outcomes
from tieout.gate.findings import GateFinding, finding
from tieout.gate.state.baseline import LONG_HISTORY
from tieout.gate.state.batch import Batch
from tieout.gate.state.column import MARKS, SIGNS_OF_DAMAGE
from tieout.gate.state.focus import Strangers, WithTrait
from tieout.gate.state.inside import Grouping
from tieout.gate.state.judgement import Focused
from tieout.gate.state.segments import TRAIT_OF_TALLY

_HARMLESS_MARKS = tuple(mark for mark in MARKS if mark not in SIGNS_OF_DAMAGE)
_OPPOSITES = {
    "non_ascii": "have only ASCII characters",
    "link": "are no links",
    "spaced": "have only one word",
    "letterless": "have letters",
}


def traits(series: Series) -> Outcomes:
    column = series.column or ""
    for name, trait in TRAITS.items():
        now = _hits(series.batch, column, name)
        if now is None or not _is_watched(series, name):
            continue
        past = [hits for batch in series.looked_into(trait.type) if (hits := _hits(batch, column, name))]
        if len(past) < LONG_HISTORY:
            continue
        if is_unheard_of(now, past) or _is_in_a_whole_segment(series, name, now, past):
            yield Focused(_finding(column, trait.type, f"{name}_rate", trait.words, now, past), WithTrait(name))
        if name in _OPPOSITES:
            now, past = _others(now), [_others(hits) for hits in past]
            if is_unheard_of(now, past):
                found = _finding(column, trait.type, f"not_{name}_rate", _OPPOSITES[name], now, past)
                yield Focused(found, WithTrait(name, has_it=False))


def _is_in_a_whole_segment(series: Series, trait: str, now: Hits, past: Sequence[Hits]) -> bool:
    """One row is a stray in most tables, but not in one that has a single row for each segment."""
    is_new = now.found > 0 and not pooled(past).found
    return is_new and trait in TRAIT_OF_TALLY.values() and has_a_row_for_each_member(series)


def _is_watched(series: Series, trait: str) -> bool:
    if series.own_limit(TRAITS[trait].type) or (series.follows_calendar and trait != "null"):
        return False
    if trait in ("zero", "negative"):
        return not series.wanders
    return not (trait in _HARMLESS_MARKS and series.has_few_categories)


def _hits(batch: Batch, column: str, trait: str) -> Hits | None:
    """The count over the whole batch if there is one, and else that of the column's state."""
    state = batch.states[column]
    share_tested = 1 if trait == "null" else 1 - state.null_rate
    whole_count = batch.inside.traits.get(column, {}).get(trait)
    if whole_count is not None:
        return Hits(whole_count, max(whole_count, round(batch.inside.rows * share_tested)))
    count = state.count_of(trait)
    return None if count is None else Hits(count, round(state.rows * share_tested))


def _others(hits: Hits) -> Hits:
    return Hits(hits.trials - hits.found, hits.trials)


def _finding(column: str, type: str, metric: str, words: str, now: Hits, past: Sequence[Hits]) -> GateFinding:
    before = pooled(past)
    earlier = f"{before.found:,.0f}" if before.found else "none"
    message = (
        f"{now.found:,.0f} of {now.trials:,.0f} values {words}, as against {earlier} of {before.trials:,.0f} before."
    )
    record = max(hits.share for hits in past)
    return finding(type, "WARNING", column, metric, before.share, now.share, message, (0, record))


def shapes(series: Series) -> Outcomes:
    """Texts in a pattern that no earlier batch had, in a column where such strangers are seldom."""
    column = series.column or ""
    now = _shapes(series.batch, column)
    if not now or series.now.text is None or series.follows_calendar or series.has_few_categories:
        return
    past = [counts for batch in series.looked_into("text_shape_change") if (counts := _shapes(batch, column))]
    if len(past) < LONG_HISTORY:
        return
    batches_with = Counter(shape for counts in past for shape in counts)
    # An earlier batch's own strangers are the shapes that no other batch had.
    usual = [_rows_of(counts, [shape for shape in counts if batches_with[shape] == 1]) for counts in past]
    strangers = [shape for shape in now if shape not in batches_with]
    if is_unheard_of(_rows_of(now, strangers), usual):
        words = "have a new pattern of letters, digits and signs"
        found = _finding(column, "text_shape_change", "new_pattern_rate", words, _rows_of(now, strangers), usual)
        yield Focused(found, Strangers(Grouping.SHAPE, tuple(strangers)))


def _shapes(batch: Batch, column: str) -> Mapping[str, int]:
    of_state = {str(shape): rows for shape, rows in (batch.states[column].shapes or {}).items()}
    return batch.inside.histograms.get((column, Grouping.SHAPE), of_state)


def _rows_of(counts: Mapping[str, int], groups: Sequence[str]) -> Hits:
    return Hits(sum(counts[group] for group in groups), sum(counts.values()))
