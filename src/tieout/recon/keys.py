"""Counting keys where both sides are: how many, how many repeat, and how many the other side lacks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from tieout.recon.equality import Rule
from tieout.recon.feeds import Feed, Pair
from tieout.sql.relation import Relation, aliased
from tieout.sql.text import every


@dataclass(frozen=True)
class Repeats:
    """Of a side's rows that have a whole key."""

    rows: int
    distinct: int
    repeated: int

    def __add__(self, other: "Repeats") -> "Repeats":
        return Repeats(self.rows + other.rows, self.distinct + other.distinct, self.repeated + other.repeated)

    def __sub__(self, other: "Repeats") -> "Repeats":
        return self + Repeats(-other.rows, -other.distinct, -other.repeated)


class KeyCounter:
    """Asks only for what is not known. ``keyed_rows`` gives each side's rows with a whole key, if those are."""

    def __init__(self, pair: Pair, keys: Sequence[Rule], keyed_rows: Sequence[int] | None = None) -> None:
        self._pair, self._keys, self._keyed_rows = pair, keys, keyed_rows
        self._engine = pair.source.engine
        self._names = [f"tie_{at}" for at in range(len(keys))]

    def is_unique(self, feed: Feed) -> bool:
        # Keys that are spelled apart, and so unique to their engine, may still be one value.
        strict = all(rule.one_spelling for rule in self._keys)
        return strict and feed.side.is_unique([rule.columns[feed.role] for rule in self._keys])

    @cached_property
    def repeats(self) -> list[Repeats]:
        if self._engine.prefers_joins or all(map(self.is_unique, self._pair)):
            return self._pair.each(self.count)
        found = self._union
        return [Repeats(*found[:3]), Repeats(*found[3:6])]

    def count(self, feed: Feed) -> Repeats:
        """One side's repeats, in its own engine."""
        if self.is_unique(feed):
            rows = (
                self._keyed_rows[feed.role]
                if self._keyed_rows
                else self._integers(feed, self._select(feed), ["COUNT(*)"])[0]
            )
            return Repeats(rows, rows, 0)
        if (count := self._distinct_by_bitmap(feed)) is not None:
            return Repeats(count, count, 0)
        grouped = f"SELECT COUNT(*) AS n FROM ({self._select(feed)}) AS k GROUP BY {', '.join(self._names)}"
        return Repeats(*self._integers(feed, grouped, ["SUM(n)", "COUNT(*)", feed.engine.count_if("n > 1")]))

    def _distinct_by_bitmap(self, feed: Feed) -> int | None:
        """The rows, if a bit for each integer in the key's range shows that none repeats: far cheaper than grouping."""
        rule, *more = self._keys
        if more or self._pair.native(rule) != "BIGINT" or not self._pair.workspace.hosts(feed.engine):
            return None
        low, high, rows = self._integers(feed, self._select(feed), ["MIN(tie_0)", "MAX(tie_0)", "COUNT(*)"])
        if rows < 10_000 or high - low > min(64 * rows, feed.engine.run.engine_memory()):
            return None
        (distinct,) = self._integers(feed, self._select(feed), [f"bit_count(bitstring_agg(tie_0, {low}, {high}))"])
        return rows if distinct == rows else None

    @cached_property
    def unmatched(self) -> tuple[int, int]:
        """The distinct keys that only the source has, and that only the target has."""
        if self._engine.prefers_joins:
            source, target = (
                f"(SELECT DISTINCT * FROM ({self._select(feed)}) AS k)" if found.repeated else f"({self._select(feed)})"
                for feed, found in zip(self._pair, self.repeats, strict=True)
            )
            on = every(f"s.{name} = t.{name}" for name in self._names)
            (shared,) = self._integers(
                self._pair.source, f"SELECT 1 FROM {source} AS s JOIN {target} AS t ON {on}", ["COUNT(*)"]
            )
        else:
            shared = self._union[6]
        return self.repeats[0].distinct - shared, self.repeats[1].distinct - shared

    @cached_property
    def _union(self) -> list[int]:
        """Everything from one grouping of both sides, which reads each key once."""
        both = " UNION ALL ".join(
            self._select(feed, f"{1 - feed.role} AS in_s", f"{feed.role} AS in_t") for feed in self._pair
        )
        grouped = f"SELECT SUM(in_s) AS ns, SUM(in_t) AS nt FROM ({both}) AS k GROUP BY {', '.join(self._names)}"
        count_if = self._engine.count_if
        counts = [sql for n in ("ns", "nt") for sql in (f"SUM({n})", count_if(f"{n} > 0"), count_if(f"{n} > 1"))]
        return self._integers(self._pair.source, grouped, [*counts, count_if("ns > 0 AND nt > 0")])

    def _select(self, feed: Feed, *more: str) -> str:
        forms = aliased(self._pair.key_forms(feed, self._keys), "tie_")
        return feed.relation.where(feed.has_key(self._keys)).select([*forms, *more])

    def _integers(self, feed: Feed, select: str, aggregates: Sequence[str]) -> list[int]:
        relation = Relation(f"({select}) AS counted", params=self._pair.params)
        return [int(value or 0) for value in feed.engine.scan(relation, aggregates)]


def with_repeated_keys(pair: Pair, feed: Feed, keys: Sequence[Rule], columns: Sequence[Rule]) -> Feed:
    """The rows whose key repeats, still in their engine. The key's forms are ``tie_key_0`` and so on."""
    forms, names = pair.key_forms(feed, keys), [f"tie_key_{at}" for at in range(len(keys))]
    keyed = feed.relation.where(feed.has_key(keys))
    fields = [feed.field(rule) for rule in columns]
    rows = keyed.select([*aliased(forms, "tie_key_"), *aliased((value for value, _ in fields), "tie_value_")])
    repeated = (
        f"SELECT {', '.join(f'{name} AS twice_{at}' for at, name in enumerate(names))}"
        f" FROM ({keyed.select(aliased(forms, 'tie_key_'))}) AS k GROUP BY {', '.join(names)} HAVING COUNT(*) > 1"
    )
    on = every(f"r.{name} = d.twice_{at}" for at, name in enumerate(names))
    relation = Relation(f"({rows}) AS r JOIN ({repeated}) AS d ON {on}", params=feed.relation.params)
    moved = {rule.columns[feed.role]: (f"tie_value_{at}", fields[at][1]) for at, rule in enumerate(columns)}
    return replace(feed, relation=relation, moved=moved)
