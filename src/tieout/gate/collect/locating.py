"""Finding the segment that holds most of a finding's rows."""

from collections.abc import Sequence
from typing import NamedTuple

from tieout.gate.collect.reader import TableReader
from tieout.gate.collect.stacking import NULL_TEXT, by_slot, in_slots, with_slots, word
from tieout.sql.relation import Relation, aliased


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
    words, text = [word(reader, name) for name in dividers], by_slot({slot: slot for slot in range(count)})
    # The faulty rows are read apart, since only in a WHERE does every engine look a key up in its parent quickly.
    every_row, faulty = rows.select(aliased([*words, "0"])), rows.where(condition).select(aliased([*words, "1"]))
    cells = f"SELECT slot, {text} AS word, c{count} AS hit FROM {with_slots(f'{every_row} UNION ALL {faulty}', count)}"
    counted = (
        f"SELECT slot, MIN(word) AS txt, COUNT(*) - SUM(hit) AS times, SUM(hit) AS hits FROM ({cells}) AS cells"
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
