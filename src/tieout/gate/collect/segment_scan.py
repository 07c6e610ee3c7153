"""Measuring each column within each of a batch's larger segments."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import sqrt

from tieout.gate.collect.reader import TableReader
from tieout.gate.collect.stacking import Periods, by_slot, keyed_hash, number, with_slots, word
from tieout.gate.collect.traits import has_trait
from tieout.gate.plan.inside import InsidePlan
from tieout.gate.state.profile import FEWEST_IN_A_MEAN
from tieout.gate.state.segments import NO_VALUE, REST, TRAIT_OF_TALLY, Segments, Tally
from tieout.sql.relation import aliased

# The rows are sampled down until the scan adds up about this many numbers, by whether the engine is columnar.
_MOST_ADDITIONS = {False: 3_000_000, True: 40_000_000}
_FEWEST_SAMPLED_ROWS = 5000
# So many of a column's segments are measured, the largest first. That takes in every one with 1% of the rows.
_MOST_SEGMENTS = 100
_MOST_LISTED_SEGMENTS = 1000
# A logarithm is kept to this many places, which is a percent of the value.
_PLACES = 2

_Sums = Mapping[tuple[str, str], float]


def scan_segments(rows: Periods, plan: InsidePlan, secret: str) -> dict[int, dict[str, Segments]]:
    """Each period's segments, by the column that divides them."""
    reader, dividers = rows.reader, plan.segment_columns
    if not (dividers and plan.tallies):
        return {}
    sums = _sums(plan)
    most_rows = _MOST_ADDITIONS[reader.dialect.columnar] // (len(dividers) * len(sums))
    sample = rows.at_most(max(_FEWEST_SAMPLED_ROWS, most_rows))

    found = defaultdict[tuple[int, int], dict[str, tuple[int, _Sums]]](dict)
    statement = _statement(sample, plan, list(sums.values()))
    for period, slot, tag, count, *amounts in reader.engine.rows(
        statement, {**sample.relation.params, "secret": secret}
    ):
        named = dict(zip(sums, (float(amount or 0) for amount in amounts), strict=True))
        found[int(period), int(slot)][REST if tag is None else str(int(tag))] = int(count), named

    periods = defaultdict[int, dict[str, Segments]](dict)
    for period, slot in sorted(found):
        periods[period][dividers[slot]] = _segments(dividers[slot], plan, found[period, slot])
    return periods


def _input(reader: TableReader, name: str, tally: Tally) -> str:
    if tally == Tally.MEAN_LOG:
        value = number(reader, name)
        return f"CASE WHEN {value} <> 0 THEN LN(ABS({value})) END"
    return f"CASE WHEN {has_trait(reader, name, TRAIT_OF_TALLY[tally])} THEN 1 END"


def _sums(plan: InsidePlan) -> dict[tuple[str, str], str]:
    """The aggregates of one segment, by column and name. The inputs follow the dividing columns."""
    sums: dict[tuple[str, str], str] = {}
    for place, (name, tally) in enumerate(plan.tallies, len(plan.segment_columns)):
        if tally == Tally.MEAN_LOG:
            sums[name, Tally.SIZED] = f"COUNT(c{place})"
            sums[name, "logs"] = f"SUM(c{place})"
            sums[name, "squares"] = f"SUM(c{place} * c{place})"
        else:
            sums[name, tally] = f"COUNT(c{place})"
    return sums


def _statement(rows: Periods, plan: InsidePlan, sums: Sequence[str]) -> str:
    reader, dialect, dividers = rows.reader, rows.reader.dialect, plan.segment_columns
    inputs = [*(word(reader, name) for name in dividers), *(_input(reader, *tally) for tally in plan.tallies)]
    measured = ", ".join(f"c{place}" for place in range(len(dividers), len(inputs)))
    text = by_slot({slot: slot for slot in range(len(dividers))})
    cells = f"SELECT span, slot, {text} AS word, {measured} FROM {with_slots(rows.select(inputs), len(dividers))}"
    counted = (
        f"SELECT span, slot, MIN(word) AS txt, COUNT(*) AS times, {', '.join(aliased(sums, 's'))}"
        f" FROM ({cells}) AS cells GROUP BY span, slot, {dialect.by_code_points('word')}"
    )
    names = [f"s{place}" for place in range(len(sums))]
    ranked = (
        f"SELECT span, slot, txt, times, {', '.join(names)},"
        f" ROW_NUMBER() OVER (PARTITION BY span, slot ORDER BY times DESC) AS place FROM ({counted}) AS counted"
    )
    listed = sum(name in reader.outline.config.segments for name in dividers)
    is_large = f"place <= CASE WHEN slot < {listed} THEN {_MOST_LISTED_SEGMENTS} ELSE {_MOST_SEGMENTS} END"
    own_tag = f"CASE WHEN txt IS NULL THEN {NO_VALUE} ELSE {keyed_hash(dialect, 'txt')} END"
    tag = f"CASE WHEN times >= {FEWEST_IN_A_MEAN} AND {is_large} THEN {own_tag} END"
    tagged = f"SELECT span, slot, {tag} AS tag, times, {', '.join(names)} FROM ({ranked}) AS ranked"
    totals = ", ".join(aliased((f"SUM({name})" for name in ("times", *names)), "t"))
    return f"SELECT span, slot, tag, {totals} FROM ({tagged}) AS tagged GROUP BY span, slot, tag"


def _segments(divider: str, plan: InsidePlan, found: Mapping[str, tuple[int, _Sums]]) -> Segments:
    tallies = defaultdict[str, dict[Tally, Sequence[float]]](dict)
    sums = [named for _, named in found.values()]
    for name, tally in plan.tallies:
        if name == divider:
            continue
        if tally == Tally.MEAN_LOG:
            measured = _logarithms(name, sums)
        else:
            measured = {tally: [int(named[name, tally]) for named in sums]}
        tallies[name] |= {kind: amounts for kind, amounts in measured.items() if any(amounts)}
    return Segments(list(found), [count for count, _ in found.values()], dict(tallies))


def _logarithms(name: str, sums: Sequence[_Sums]) -> dict[Tally, list[float]]:
    """The mean of very few values would tell of single rows, so it is not kept."""
    tallies: dict[Tally, list[float]] = {Tally.SIZED: [], Tally.MEAN_LOG: [], Tally.LOG_DEVIATION: []}
    for named in sums:
        sized, mean, variance = int(named[name, Tally.SIZED]), 0.0, 0.0
        if sized >= FEWEST_IN_A_MEAN:
            mean = named[name, "logs"] / sized
            variance = max(0.0, named[name, "squares"] / sized - mean**2)
        tallies[Tally.SIZED].append(sized if sized >= FEWEST_IN_A_MEAN else 0)
        tallies[Tally.MEAN_LOG].append(round(mean, _PLACES))
        tallies[Tally.LOG_DEVIATION].append(round(sqrt(variance), _PLACES))
    return tallies
