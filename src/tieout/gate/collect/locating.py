"""Finding the segment that holds most of a finding's rows."""

from collections.abc import Sequence
from typing import NamedTuple

from tieout.gate.collect.reader import TableReader
from tieout.gate.collect.stacking import NO_PERIOD, NULL_TEXT, Periods, by_slot, in_slots, with_slots, word
from tieout.sql.relation import Relation


class Concentration(NamedTuple):
    """The segment of one column that has the most faulty rows beyond its due."""

    column: str
    label: str | None
    rows: int
    faulty: int
    all_rows: int
    all_faulty: int


def find_concentrations(
    reader: TableReader,
    rows: Relation,
    condition: str,
    usual_rate: float,
    dividers: Sequence[str],
    labelled: Sequence[str],
) -> list[Concentration]:
    """One for each of the ``dividers``. Only the columns that are ``labelled`` bring their value back."""
    dialect, count = reader.dialect, len(dividers)
    inputs = [*(word(reader, name) for name in dividers), f"CASE WHEN {condition} THEN 1 ELSE 0 END"]
    batch, text = Periods(reader, rows, NO_PERIOD, 0).select(inputs), by_slot({slot: slot for slot in range(count)})
    cells = f"SELECT slot, {text} AS word, c{count} AS hit FROM {with_slots(batch, count)}"
    counted = (
        f"SELECT slot, MIN(word) AS txt, COUNT(*) AS times, SUM(hit) AS hits FROM ({cells}) AS cells"
        f" GROUP BY slot, {dialect.by_code_points('word')}"
    )
    ranked = (
        "SELECT slot, txt, times, hits, SUM(times) OVER (PARTITION BY slot) AS all_times,"
        " SUM(hits) OVER (PARTITION BY slot) AS all_hits,"
        f" ROW_NUMBER() OVER (PARTITION BY slot ORDER BY hits - {usual_rate:.6f} * times DESC) AS place"
        f" FROM ({counted}) AS counted"
    )
    slots = [slot for slot, name in enumerate(dividers) if name in labelled]
    label = f"CASE WHEN {in_slots(slots)} THEN txt END" if slots else NULL_TEXT
    statement = (
        f"SELECT slot, {label} AS label, times, hits, all_times, all_hits"
        f" FROM ({ranked}) AS ranked WHERE place = 1 AND txt IS NOT NULL"
    )
    found = reader.engine.rows(statement, rows.params)
    return [Concentration(dividers[int(slot)], label, *map(int, counts)) for slot, label, *counts in sorted(found)]
