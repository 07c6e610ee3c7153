"""A side's counts and exact totals. All of them add up, so a scan may take them whole or group by group."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import reduce
from typing import Any

from tieout.model.errors import TieoutError
from tieout.model.exact import EXACT
from tieout.model.names import shown
from tieout.model.schema import Kind
from tieout.recon.equality.conditions import as_shown
from tieout.recon.equality.pairing import Pairing
from tieout.recon.sides import Field, Side

_ROW_COUNT = "COUNT(*)"


@dataclass(frozen=True)
class Totals:
    row_count: int
    null_keys: int
    sums: Mapping[str, Decimal]
    non_null: Mapping[str, int]

    @property
    def keyed_rows(self) -> int:
        """The rows in which no part of the key is NULL."""
        return self.row_count - self.null_keys

    def plus(self, other: "Totals", sign: int = 1) -> "Totals":
        """With the totals of more rows added, or with a ``sign`` of -1 taken away."""
        sums = {name: EXACT.fma(other.sums[name], sign, total) for name, total in self.sums.items()}
        return Totals(
            self.row_count + sign * other.row_count,
            self.null_keys + sign * other.null_keys,
            {name: without_trailing_zeros(total) for name, total in sums.items()},
            {name: count + sign * other.non_null[name] for name, count in self.non_null.items()},
        )

    @classmethod
    def of_no_rows(cls, sums: Sequence[Pairing]) -> "Totals":
        names = [pairing.name for pairing in sums]
        return cls(0, 0, dict.fromkeys(names, Decimal(0)), dict.fromkeys(names, 0))


class TotalsQuery:
    """The aggregates that a scan must select for a side's totals, and how to read what it returns."""

    def __init__(
        self, side: Side, keys: Sequence[Pairing], sums: Sequence[Pairing], counted: Sequence[Pairing] = ()
    ) -> None:
        self._side = side
        self._keyed = _count_keyed(side, keys)
        self._totals = {pairing.name: side.dialect.total(*_addend(side, pairing)) for pairing in sums}
        self._counts = {pairing.name: side.dialect.count_values(side.value(pairing)) for pairing in (*sums, *counted)}
        wanted = [_ROW_COUNT, self._keyed, *self._counts.values()]
        for total in self._totals.values():
            wanted += [aggregate for aggregate, _ in total.parts]
            if total.refused:
                wanted.append(total.refused)
        self.aggregates = list(dict.fromkeys(wanted))

    def measure(self) -> Totals:
        return self.read([self._side.engine.scan(self._side.relation, self.aggregates)])

    def read(self, rows: Sequence[Sequence[Any]]) -> Totals:
        """The totals of one or more result rows, each of which starts with the ``aggregates``."""
        found = {aggregate: _add(row[at] for row in rows) for at, aggregate in enumerate(self.aggregates)}
        sums = {}
        for name, total in self._totals.items():
            if total.refused and found[total.refused]:
                cause = f"{found[total.refused]:,} of its values are not numbers that can be added exactly"
                message = f"Cannot total {shown(name)} of {self._side.dataset.label}: {cause}. Filter them out."
                raise TieoutError("data", message)
            parts = (EXACT.scaleb(found[aggregate], exponent) for aggregate, exponent in total.parts)
            sums[name] = without_trailing_zeros(_add(parts))
        row_count = int(found[_ROW_COUNT])
        non_null = {name: int(found[aggregate]) for name, aggregate in self._counts.items()}
        return Totals(row_count, row_count - int(found[self._keyed]), sums, non_null)


def _count_keyed(side: Side, keys: Sequence[Pairing]) -> str:
    if not keys:
        return _ROW_COUNT
    # A columnar engine reads the count of one column from its statistics.
    if len(keys) == 1:
        return side.dialect.count_values(side.value(keys[0]))
    return side.dialect.count_if(side.has_key(keys))


def _addend(side: Side, pairing: Pairing) -> Field:
    value, column = side.field(pairing)
    return as_added(pairing, side.role, value), column


def as_added(pairing: Pairing, role: int, value: str) -> str:
    """A spreadsheet's numbers are added as it shows them, unless the other side's are floats with all their digits."""
    meets_floats = any(one.kind == Kind.FLOAT for one in pairing.columns)
    return value if meets_floats else as_shown(pairing, role, value)


def _add(values: Iterable[Any]) -> Decimal:
    """The exact sum of what a driver returned. Integers are added apart, since that is much faster."""
    present = [value for value in values if value is not None]
    integers = sum(value for value in present if type(value) is int)
    others = (Decimal(str(value)) for value in present if type(value) is not int)
    return reduce(EXACT.add, others, Decimal(integers))


def without_trailing_zeros(number: Decimal) -> Decimal:
    return Decimal(f"{EXACT.normalize(number):f}") if number else Decimal(0)


def totals_differ(source: Decimal, target: Decimal, tolerance: Decimal) -> bool:
    """A total that is NaN or infinite agrees with nothing."""
    if not (source.is_finite() and target.is_finite()):
        return True
    return EXACT.subtract(source, target).copy_abs() > tolerance
