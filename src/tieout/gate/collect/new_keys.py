"""Counting a key's repeats without reading the rows whose keys are too low to be repeated."""

from tieout.gate.collect.reader import TableReader
from tieout.gate.collect.skipping import outside_skipped
from tieout.gate.plan.past import PastPlan
from tieout.sql.text import bind


def count_repeats(reader: TableReader, past: PastPlan, key: str) -> int | None:
    """The key is unique among the skipped rows, so each repeat has the key of a row that is read.

    None means that those rows have no key, as in a dry run.
    """
    if past.held is None:
        return None
    value = reader.value(key)
    (lowest,) = reader.engine.scan(outside_skipped(reader, reader.relation, past.held, past), [f"MIN({value})"])
    if lowest is None:
        return None
    within_reach = reader.relation.where(f"{value} >= {bind('lowest_key')}", {"lowest_key": lowest})
    rows, distinct = reader.engine.scan(within_reach, ["COUNT(*)", f"COUNT(DISTINCT {value})"])
    return int(rows - distinct)
