"""The aggregates that suggestions start from. They stay in memory, and none is printed but the counts."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import sqrt

from tieout.gate.collect.reader import TableReader
from tieout.gate.collect.rule_values import as_text
from tieout.gate.collect.stacking import exact_value, number
from tieout.gate.plan.inside import is_measure
from tieout.model.schema import INSTANTS, NUMBERS, Kind

FEWEST_ROWS = 200
"""What one row in fifty breaks still holds by chance in 2% of the tables of this size, and in more of smaller ones."""


@dataclass(frozen=True, kw_only=True)
class ColumnFacts:
    name: str
    kind: Kind
    is_measure: bool
    values: int
    distinct: int
    least: float
    """The least number, the earliest time in seconds, or the length of the shortest text."""
    most: float
    mean: float
    deviation: float


@dataclass(frozen=True)
class Facts:
    rows: int
    columns: Mapping[str, ColumnFacts]

    def well_filled(self, *kinds: Kind) -> list[ColumnFacts]:
        """The columns of these kinds that have enough values to go by."""
        return [one for one in self.columns.values() if one.kind in kinds and one.values >= FEWEST_ROWS]


def read_facts(reader: TableReader) -> Facts:
    wanted = {(name, fact): sql for name in reader.outline.columns for fact, sql in _aggregates(reader, name).items()}
    rows, *answers = reader.engine.scan(reader.relation, ["COUNT(*)", *wanted.values()])
    found = {key: float(answer or 0) for key, answer in zip(wanted, answers, strict=True)}
    columns = {}
    for name, column in reader.outline.columns.items():
        mean = found.get((name, "mean"), 0)
        columns[name] = ColumnFacts(
            name=name,
            kind=column.kind,
            is_measure=is_measure(reader.outline, name),
            values=int(found[name, "values"]),
            distinct=int(found.get((name, "distinct"), 0)),
            least=found.get((name, "least"), 0),
            most=found.get((name, "most"), 0),
            mean=mean,
            deviation=sqrt(max(0, found.get((name, "mean square"), 0) - mean**2)),
        )
    return Facts(int(rows or 0), columns)


def _aggregates(reader: TableReader, name: str) -> dict[str, str]:
    kind = reader.outline.columns[name].kind
    aggregates = {"values": reader.dialect.count_values(reader.value(name))}
    if reader.outline.is_opaque(name):
        return aggregates
    aggregates["distinct"] = f"COUNT(DISTINCT {exact_value(reader, name)})"
    if kind in NUMBERS:
        size = number(reader, name)
        aggregates |= {"mean": f"AVG({size})", "mean square": f"AVG(({size}) * ({size}))"}
    elif kind in INSTANTS:
        size = reader.seconds(name)
    elif kind == Kind.TEXT:
        size = reader.dialect.length(as_text(reader, name))
    else:
        return aggregates
    return aggregates | {"least": f"MIN({size})", "most": f"MAX({size})"}
