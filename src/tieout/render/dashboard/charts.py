"""A table's readings as the dashboard's charts: few points and few digits, since a chart is a few hundred pixels."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import compress, groupby, islice, pairwise
from operator import gt, lt
from typing import NamedTuple

from tieout.model.records import StoredReading
from tieout.render.outcome import Json

NEWEST = 45
"""So many of the newest readings are all drawn."""
STRETCHES = 24
"""The readings before them are split into so many stretches, and each stretch is thinned."""
_SMALLEST_EXPONENT = -300
"""Scaling by a smaller power of ten would overflow a float."""

Measure = tuple[str | None, str]
"""A column, or None for the table, and a metric."""


class _Lines(NamedTuple):
    """One measure's readings, with the band that was expected of each."""

    times: list[float]
    values: list[float]
    lows: list[float]
    highs: list[float]


def charts(readings: Sequence[StoredReading]) -> Iterator[Json]:
    """Each measure as columns of numbers, which pack far smaller than points do."""
    for series, own in groupby(readings, lambda reading: reading.series):
        row_count = (None, "batch_row_count" if series == "batch" else "row_count")
        for (column, metric), lines in _lines(list(own), row_count).items():
            yield {"series": series, "column": column, "metric": metric, **_chart(lines)}


def _lines(readings: Sequence[StoredReading], row_count: Measure) -> dict[Measure, _Lines]:
    lines = defaultdict[Measure, _Lines](lambda: _Lines([], [], [], []))

    def extend(measure: Measure, *columns: Sequence[float]) -> None:
        for line, more in zip(lines[measure], columns, strict=True):
            line.extend(more)

    for measures, group in groupby(readings, lambda reading: reading.measures):
        alike = list(group)
        times = [int(datetime.fromisoformat(reading.at).timestamp()) for reading in alike]
        # A reading's numbers are the value, the low and the high of each of its measures in turn.
        columns = zip(*(reading.numbers for reading in alike), strict=True)
        for measure in measures:
            values, lows, highs = islice(columns, 3)
            extend(measure, times, values, lows, highs)
        # A reading that was compared with nothing still has a row count, though no band for it.
        if row_count not in measures:
            no_band = [math.nan] * len(alike)
            extend(row_count, times, [reading.rows for reading in alike], no_band, no_band)
    return lines


def _chart(lines: _Lines) -> Json:
    places = range(len(lines.times))
    # A large store has millions of readings, for which ``map`` is much faster than a loop.
    too_low = compress(places, map(lt, lines.values, lines.lows))
    too_high = compress(places, map(gt, lines.values, lines.highs))
    strays = {*too_low, *too_high}
    kept = _thinned(lines.values, strays)
    times, values, lows, highs = ([line[at] for at in kept] for line in lines)
    magnitude = _magnitude([*values, *lows, *highs])
    # A value is good to a thousandth of the chart's range and a limit to a hundredth. Counts are kept whole.
    value_exponent = max(_SMALLEST_EXPONENT, min(0, magnitude - 3))
    limit_exponent = max(_SMALLEST_EXPONENT, magnitude - 2)
    return {
        "steps": [later - earlier for earlier, later in pairwise([0, *times])],
        "value": _scaled(values, value_exponent),
        "low": _scaled(lows, limit_exponent),
        "high": _scaled(highs, limit_exponent),
        "strays": [place for place, at in enumerate(kept) if at in strays],
    }


def _magnitude(numbers: Sequence[float]) -> int:
    """The power of ten of half the numbers' range or, if they are all equal, of their size."""
    finite = list(filter(math.isfinite, numbers)) or [0]
    # Halving each end first keeps the range of two huge floats finite.
    half_range = max(finite) / 2 - min(finite) / 2
    return math.floor(math.log10(half_range or abs(finite[0]) or 1))


def _thinned(value: Sequence[float], strays: set[int]) -> Sequence[int]:
    """The places to draw. An older stretch keeps its lowest and highest reading, and at least one of its strays."""
    older = len(value) - NEWEST
    if older <= 2 * STRETCHES:
        return range(len(value))
    kept = {0, *range(older, len(value))}
    for start, end in pairwise(older * at // STRETCHES for at in range(STRETCHES + 1)):
        stretch = value[start:end]
        ends = (start + stretch.index(min(stretch)), start + stretch.index(max(stretch)))
        kept.update(ends)
        if strays and strays.isdisjoint(ends):
            kept.update(sorted(strays.intersection(range(start, end)))[:1])
    return sorted(kept)


def _scaled(line: Sequence[float], exponent: int) -> tuple[int, list[int | None]]:
    """A power of ten and its multiples, with gaps for what is not finite."""
    factor = 10.0**-exponent
    return exponent, [round(scaled) if math.isfinite(scaled := number * factor) else None for number in line]
