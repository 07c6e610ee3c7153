"""The column check for NULLs, blanks, zeros or negatives that fill one segment, while the other rows are as usual."""

from collections.abc import Sequence

from tieout.gate.checks.forecast import median
from tieout.gate.checks.metrics import TRAITS
from tieout.gate.checks.odds import Hits, chance_of_at_least, next_burst, pooled
from tieout.gate.checks.segments import Division, Odd, Past, divisions, is_usually_measured, outcome
from tieout.gate.checks.series import Series
from tieout.gate.checks.shares import Outcomes
from tieout.gate.state.segments import REST, TRAIT_OF_TALLY, Segments, Tally

# A rate must be this unlikely under the highest rate that could have been expected, and this far above it.
_UNLIKELY = 1e-7
_RATE_MATTERS = 0.15
_FEWEST_HITS = 5
# A small segment's record may be chance, so this many of its hits are not counted.
_STRAY_HITS = 1
# A burst may be this many times the largest so far.
_TIMES_THE_LARGEST_BURST = 2
# A trait surely marks a fault if nearly all of this many rows have it, where no segment ever had it in most.
_NEARLY_ALL = 0.98
_ROWS_TO_BE_SURE = 10
_MOST_ROWS = 0.7
_UNLIKELY_IF_WHOLE = 1e-5


def rates(series: Series) -> Outcomes:
    for tally, name in TRAIT_OF_TALLY.items():
        is_sign = tally in (Tally.ZEROS, Tally.NEGATIVES)
        if not series.now.count_of(name) or (is_sign and series.follows_calendar):
            continue
        trait = TRAITS[name]
        found = [
            division
            for divider, now, past in divisions(series, trait.type)
            if (division := _odd_rates(series, tally, divider, now, past))
        ]

        def tell(odd: Odd, words: str = trait.words) -> str:
            return f"{odd.value:.0%} of the values {words}, where {odd.usual:.0%} is usual,"

        yield from outcome(series, trait.type, f"segment_{name}_rate", tally, found, tell)


def _hits(segments: Segments, column: str, tally: Tally) -> dict[str, Hits]:
    return {
        tag: Hits(count, rows)
        for tag, count, rows in zip(segments.tags, segments.of(column, tally), segments.rows, strict=True)
    }


def _odd_rates(series: Series, tally: Tally, divider: str, now: Segments, past: Past) -> Division | None:
    column = series.column or ""
    counts = _hits(now, column, tally)
    whole = pooled(list(counts.values()))
    suspects = {tag: hits for tag, hits in counts.items() if hits.found >= _FEWEST_HITS and hits.share >= _RATE_MATTERS}
    suspects.pop(REST, None)
    if not suspects:
        return None

    earlier: dict[str, list[Hits]] = {}
    for _, then in past:
        for tag, hits in _hits(then, column, tally).items():
            earlier.setdefault(tag, []).append(hits)
    usual = {tag: median([hits.share for hits in own]) for tag, own in earlier.items()}
    # What has struck one segment, as a storm strikes an airport, may strike any other.
    largest_burst = max(0.0, *(_record(own) - usual[tag] for tag, own in earlier.items()))

    # If the whole column has bursts, the next may lie mostly in a few segments.
    is_bursty = next_burst([pooled(list(_hits(then, column, tally).values())).share for _, then in past]) > 0

    odd = []
    for tag, hits in suspects.items():
        own = earlier.get(tag, [])
        if not is_usually_measured(len(own), past):
            continue
        outside = Hits(whole.found - hits.found, whole.trials - hits.trials)
        # A rate that has never been seen in n rows may still be about 1 in n.
        highest = max(_record(own), usual[tag] + largest_burst, outside.share, 1 / pooled(own).trials)
        is_whole = hits.share >= _NEARLY_ALL and hits.found >= _ROWS_TO_BE_SURE and highest <= _MOST_ROWS
        if is_bursty and not is_whole:
            highest = min(1.0, _TIMES_THE_LARGEST_BURST * highest)
        unlikely = _UNLIKELY_IF_WHOLE if is_whole else _UNLIKELY
        if hits.share >= highest + _RATE_MATTERS and chance_of_at_least(hits, highest) <= unlikely:
            is_sure = is_whole and not (series.wanders and tally in (Tally.ZEROS, Tally.NEGATIVES))
            fault = hits.found - usual[tag] * hits.trials
            band = (0.0, highest + _RATE_MATTERS)
            odd.append(Odd(tag, int(hits.trials), usual[tag], hits.share, band, fault, fault**2 / hits.trials, is_sure))
    if not odd:
        return None
    odd.sort(key=lambda one: -one.fault)
    whole_fault = whole.found - sum(usual.get(tag, 0) * hits.trials for tag, hits in counts.items())
    return Division(divider, odd, max(whole_fault, sum(one.fault for one in odd)))


def _record(counts: Sequence[Hits]) -> float:
    return max(max(0.0, hits.found - _STRAY_HITS) / hits.trials for hits in counts)
