"""Counting keys where both sides are: how many there are, how many repeat, and how many the other side lacks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from tieout.engines.dialect import Dialect
from tieout.recon.equality.pairing import Pairing, Pushdown, all_allow
from tieout.recon.measure.totals import Totals
from tieout.recon.roles import ROLES, SOURCE, TARGET
from tieout.recon.sides import Pair, Side
from tieout.sql.relation import Relation, aliased
from tieout.sql.text import every

# A bitmap of a key's range is worth trying from this many rows on, if it takes at most so many bits for each row.
_BITMAP_FROM_ROWS = 10_000
_MOST_BITS_PER_ROW = 64


@dataclass(frozen=True)
class KeyCounts:
    """These count only the rows in which no part of the key is NULL."""

    rows: int = 0
    distinct: int = 0
    repeated: int = 0
    """The keys that are on more than one row."""

    def __add__(self, other: "KeyCounts") -> "KeyCounts":
        return KeyCounts(self.rows + other.rows, self.distinct + other.distinct, self.repeated + other.repeated)

    def __sub__(self, other: "KeyCounts") -> "KeyCounts":
        return KeyCounts(self.rows - other.rows, self.distinct - other.distinct, self.repeated - other.repeated)


class Unmatched(NamedTuple):
    """The distinct keys that only one side has."""

    missing: int
    extra: int


class KeyOverlap(NamedTuple):
    """Both sides' keys, from one grouping of the two."""

    source: KeyCounts
    target: KeyCounts
    shared: int

    @staticmethod
    def aggregates(dialect: Dialect, only: str = "1 = 1") -> list[str]:
        """For a relation with a row for each key, in which ``ns`` and ``nt`` count each side's rows."""
        aggregates = []
        for rows in ("ns", "nt"):
            aggregates += [
                f"SUM(CASE WHEN {only} THEN {rows} END)",
                dialect.count_if(f"{only} AND {rows} > 0"),
                dialect.count_if(f"{only} AND {rows} > 1"),
            ]
        return [*aggregates, dialect.count_if(f"{only} AND ns > 0 AND nt > 0")]

    @classmethod
    def read(cls, numbers: Iterable[Any]) -> "KeyOverlap":
        found = (int(number or 0) for number in numbers)
        source, target = (KeyCounts(rows=next(found), distinct=next(found), repeated=next(found)) for _ in ROLES)
        return cls(source, target, shared=next(found))

    @property
    def unmatched(self) -> Unmatched:
        return Unmatched(self.source.distinct - self.shared, self.target.distinct - self.shared)


class KeyCounter:
    """Counts the keys of a pair, and sends a query only for what is not known already."""

    def __init__(self, pair: Pair, keys: Sequence[Pairing], totals: Sequence[Totals] | None = None) -> None:
        """``totals`` are those of this very pair, if they were measured."""
        self._pair, self._keys, self._totals = pair, keys, totals
        self._dialect = pair.source.dialect
        self._names = [f"tie_{at}" for at in range(len(keys))]

    def is_known_unique(self, side: Side) -> bool:
        # Two texts of one value are two keys to the engine that enforces them.
        return all_allow(self._keys, Pushdown.COUNT_KEYS) and side.is_unique(self._keys)

    @cached_property
    def counts(self) -> list[KeyCounts]:
        """For the source and the target, which must be in one engine."""
        if self._dialect.prefers_joins or all(map(self.is_known_unique, self._pair)):
            return self._pair.each(self.count)
        return [self._overlap.source, self._overlap.target]

    def count(self, side: Side) -> KeyCounts:
        """For one side, in its own engine."""
        if self.is_known_unique(side):
            rows = self._keyed_rows(side)
            return KeyCounts(rows, rows, 0)
        if (unique_rows := self._rows_if_bitmap_shows_no_repeat(side)) is not None:
            return KeyCounts(unique_rows, unique_rows, 0)
        grouped = f"SELECT COUNT(*) AS n FROM ({self._select_to_count(side)}) AS k GROUP BY {', '.join(self._names)}"
        return KeyCounts(*self._integers(side, grouped, ["SUM(n)", "COUNT(*)", side.dialect.count_if("n > 1")]))

    def _keyed_rows(self, side: Side) -> int:
        if self._totals:
            return self._totals[side.role].keyed_rows
        (rows,) = self._integers(side, self._select(side), ["COUNT(*)"])
        return rows

    def _rows_if_bitmap_shows_no_repeat(self, side: Side) -> int | None:
        """One bit for each integer in the key's range is far cheaper than grouping."""
        key, *more = self._keys
        if more or self._pair.native_type(key) != "BIGINT" or not self._pair.is_in_workspace(side):
            return None
        low, high, rows = self._integers(side, self._select(side), ["MIN(tie_0)", "MAX(tie_0)", "COUNT(*)"])
        most_bits = min(_MOST_BITS_PER_ROW * rows, side.engine.run.engine_memory())
        if rows < _BITMAP_FROM_ROWS or high - low > most_bits:
            return None
        (distinct,) = self._integers(side, self._select(side), [f"bit_count(bitstring_agg(tie_0, {low}, {high}))"])
        return rows if distinct == rows else None

    def unmatched(self) -> Unmatched:
        shared = self._shared_by_join() if self._dialect.prefers_joins else self._overlap.shared
        return KeyOverlap(self.counts[SOURCE], self.counts[TARGET], shared).unmatched

    def _shared_by_join(self) -> int:
        def distinct_keys(side: Side) -> str:
            select = self._select(side)
            return f"SELECT DISTINCT * FROM ({select}) AS k" if self.counts[side.role].repeated else select

        source, target = map(distinct_keys, self._pair)
        on = every(f"s.{name} = t.{name}" for name in self._names)
        joined = f"SELECT 1 FROM ({source}) AS s JOIN ({target}) AS t ON {on}"
        (shared,) = self._integers(self._pair.source, joined, ["COUNT(*)"])
        return shared

    @cached_property
    def _overlap(self) -> KeyOverlap:
        source = self._select(self._pair.source, "1 AS in_s", "0 AS in_t")
        target = self._select(self._pair.target, "0 AS in_s", "1 AS in_t")
        both = f"({source} UNION ALL {target}) AS k"
        grouped = f"SELECT SUM(in_s) AS ns, SUM(in_t) AS nt FROM {both} GROUP BY {', '.join(self._names)}"
        return KeyOverlap.read(self._integers(self._pair.source, grouped, KeyOverlap.aggregates(self._dialect)))

    def _select(self, side: Side, *more: str) -> str:
        return self._select_forms(side, self._pair.key_forms(side, self._keys), *more)

    def _select_to_count(self, side: Side) -> str:
        """Where each value has one text, a side's keys need no normal form to be told from each other."""
        if side.fields or not all_allow(self._keys, Pushdown.COUNT_KEYS):
            return self._select(side)
        return self._select_forms(side, [self._pair.comparable(side, key) for key in self._keys])

    def _select_forms(self, side: Side, forms: Sequence[str], *more: str) -> str:
        return side.relation.where(side.has_key(self._keys)).select([*aliased(forms, "tie_"), *more])

    def _integers(self, side: Side, select: str, aggregates: Sequence[str]) -> list[int]:
        relation = Relation(f"({select}) AS counted", params=self._pair.params)
        return [int(value or 0) for value in side.engine.scan(relation, aggregates)]


def with_repeated_keys(pair: Pair, side: Side, keys: Sequence[Pairing], columns: Sequence[Pairing]) -> Side:
    """The rows whose key repeats, still in their engine. The key's forms are ``tie_key_0`` and so on."""
    forms = aliased(pair.key_forms(side, keys), "tie_key_")
    names = [f"tie_key_{at}" for at in range(len(keys))]
    keyed = side.relation.where(side.has_key(keys))
    rows = keyed.select([*forms, *aliased(map(side.value, columns), "tie_value_")])
    repeated = Relation(f"({keyed.select(forms)}) AS k").select(aliased(names, "twice_"), names)
    on = every(f"r.{name} = d.twice_{at}" for at, name in enumerate(names))
    joined = f"({rows}) AS r JOIN ({repeated} HAVING COUNT(*) > 1) AS d ON {on}"
    return side.renamed(columns, "tie_value_", Relation(joined, params=side.relation.params))
