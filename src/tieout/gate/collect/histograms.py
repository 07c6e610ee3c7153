"""Counting every row of a batch by its codes, its texts' shapes and its hours, in one read."""

from collections import defaultdict
from collections.abc import Sequence

from tieout.gate.collect.reader import TableReader
from tieout.gate.collect.stacking import Periods, by_slot, in_slots, keyed_hash, pattern, shape_of, with_slots, word
from tieout.gate.plan.inside import MOST_LISTED_VALUES, MOST_SHAPES, MOST_VALUES
from tieout.gate.state.clock import DAY, HOUR
from tieout.gate.state.inside import Grouping

Wanted = Sequence[tuple[str, Grouping]]
Histograms = dict[tuple[str, Grouping], dict[str, int]]
Labels = dict[str, dict[str, str]]


def scan_histograms(rows: Periods, wanted: Wanted, secret: str) -> tuple[dict[int, Histograms], dict[int, Labels]]:
    """The histograms of each period, and the labels that the config asks for. One with too many groups is left out."""
    histograms, labels = defaultdict[int, Histograms](dict), defaultdict[int, Labels](dict)
    if not wanted:
        return {}, {}
    overflowed = set()
    found = rows.reader.engine.rows(_statement(rows, wanted), {**rows.relation.params, "secret": secret})
    for period, slot, place, tag, hour, label, times in found:
        name, grouping = key = wanted[int(slot)]
        group = str(int(hour if grouping == Grouping.HOUR else tag))
        groups = histograms[int(period)].setdefault(key, {})
        groups[group] = groups.get(group, 0) + int(times)
        if label is not None:
            labels[int(period)].setdefault(name, {})[group] = label
        if place > _most_groups(rows.reader, name, grouping):
            overflowed.add((int(period), key))
    for period, key in overflowed:
        del histograms[period][key]
        labels[period].pop(key[0], None)
    return histograms, labels


def hour_of_day(reader: TableReader, name: str) -> str:
    seconds = reader.seconds(name)
    return reader.dialect.as_double(f"FLOOR({seconds} / {HOUR}) - 24 * FLOOR({seconds} / {DAY})")


def _most_groups(reader: TableReader, name: str, grouping: Grouping) -> int:
    if grouping == Grouping.SHAPE:
        return MOST_SHAPES
    return MOST_LISTED_VALUES if name in reader.outline.config.segments else MOST_VALUES


def _group(reader: TableReader, name: str, grouping: Grouping) -> str:
    if grouping == Grouping.HOUR:
        return hour_of_day(reader, name)
    return pattern(reader.dialect, word(reader, name)) if grouping == Grouping.SHAPE else word(reader, name)


def _statement(rows: Periods, wanted: Wanted) -> str:
    reader, dialect = rows.reader, rows.reader.dialect
    slots = {kind: [slot for slot, (_, grouping) in enumerate(wanted) if grouping == kind] for kind in Grouping}
    listed = [slot for slot in slots[Grouping.VALUE] if wanted[slot][0] in reader.outline.config.segments]

    batch = rows.select(_group(reader, name, grouping) for name, grouping in wanted)
    text = by_slot({slot: slot for slot in (*slots[Grouping.VALUE], *slots[Grouping.SHAPE])})
    hour = by_slot({slot: slot for slot in slots[Grouping.HOUR]}, dialect.as_double("NULL"))
    cells = f"SELECT span, slot, {text} AS word, {hour} AS num FROM {with_slots(batch, len(wanted))}"
    counted = (
        f"SELECT span, slot, MIN(word) AS txt, num, COUNT(*) AS times FROM ({cells}) AS cells"
        f" GROUP BY span, slot, {dialect.by_code_points('word')}, num"
    )
    ranked = (
        "SELECT span, slot, txt, num, times, ROW_NUMBER() OVER (PARTITION BY span, slot ORDER BY times DESC) AS place"
        f" FROM ({counted}) AS counted WHERE txt IS NOT NULL OR num IS NOT NULL"
    )
    tag = (
        f"CASE WHEN {in_slots(slots[Grouping.VALUE])} THEN {keyed_hash(dialect, 'txt')}"
        f" WHEN {in_slots(slots[Grouping.SHAPE])} THEN {shape_of(dialect, 'txt')} END"
    )
    # One group more than the most shows that there are too many.
    is_wanted = f"place <= {MOST_VALUES + 1} OR ({in_slots(listed)} AND place <= {MOST_LISTED_VALUES + 1})"
    label = f"CASE WHEN {in_slots(listed)} THEN txt END"
    return (
        f"SELECT span, slot, place, {tag} AS tag, num, {label} AS label, times"
        f" FROM ({ranked}) AS ranked WHERE {is_wanted}"
    )
