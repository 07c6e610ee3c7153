"""Narrowing by checksums: one scan of each side sets aside the buckets of keys whose rows are all the same.

A bucket's checksum is its count of rows and the sum of their 64-bit hashes, salted afresh for each run. Narrowing
may keep rows that turn out equal. It hides a difference only if two such sums collide.
"""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

from tieout.engines.base import Row
from tieout.recon.equality.pairing import Pairing
from tieout.recon.rows.buckets import Ranges, choose_buckets
from tieout.recon.sides import Pair, Side
from tieout.sql.relation import Relation, aliased

# The buckets that differ are listed in SQL, and the strictest engine takes 16,384 items in a list.
_MOST_LISTED = 16_000
_NO_BUCKET = -1
_TRIAL_ROWS = 50_000
"""Of two shuffled sides of 50M rows, this many of each still have 50 keys in common."""
TRIAL_FROM_ROWS = 20 * _TRIAL_ROWS
"""On fewer rows, the trial would cost a large share of what it can save."""
_LEAST_TRIAL_KEYS = 30
_TRIAL_BUCKETS = 16
_NEARLY_ALL = 0.9


class Checksum(NamedTuple):
    bucket: int
    rows: int
    hashes: int


class Scan(NamedTuple):
    """What one scan of a side found."""

    checksums: set[Checksum]
    extras: list[Row]
    """For each bucket, the results of the aggregates that the caller added."""


class Checksums:
    def __init__(self, pair: Pair, keys: Sequence[Pairing], values: Sequence[Pairing], size: int) -> None:
        self._pair, self._keys, self._compared = pair, keys, [*keys, *values]
        self._salt = secrets.randbits(62)
        self._buckets = choose_buckets(pair, keys, size, lambda side: self._hash(side, keys or values))

    def would_nearly_all_differ(self) -> bool:
        """A guess from a trial, where a cheap one is to be had."""
        pair = self._pair
        if isinstance(self._buckets, Ranges) and not any(side.dialect.columnar for side in pair):
            return self._some_buckets_differ(self._buckets.spread(_TRIAL_BUCKETS))
        # The first rows may be unlike the rest. A wrong guess costs little only where no row crosses a network.
        return pair.shares_engine and all(map(pair.is_in_workspace, pair)) and self._first_rows_differ()

    def _some_buckets_differ(self, buckets: Sequence[int]) -> bool:
        """An index reads these buckets alone."""
        scans = self._pair.each(lambda side: self.scan(side.where(self._buckets.holding(side, buckets))))
        return len(differing_buckets(*scans)) >= _NEARLY_ALL * len(buckets)

    def _first_rows_differ(self) -> bool:
        """Judged by the keys that the first rows of both sides share."""

        def first_rows(side: Side) -> str:
            key_hash, row_hash = self._hash(side, self._keys), self._hash(side, self._compared)
            hashes = [f"{key_hash} AS key_hash", f"{row_hash} AS row_hash"]
            return f"({side.relation.select([*hashes, f'{side.role} AS role'])} LIMIT {_TRIAL_ROWS})"

        both = Relation(f"({' UNION ALL '.join(map(first_rows, self._pair))})")
        by_key = both.select(["min(row_hash) <> max(row_hash) AS differs"], ["key_hash"])
        shared = Relation(f"({by_key} HAVING min(role) <> max(role))", params=self._pair.params)
        in_both, differing = self._pair.source.engine.scan(shared, ["count(*)", "count_if(differs)"])
        return (in_both or 0) >= _LEAST_TRIAL_KEYS and differing >= _NEARLY_ALL * in_both

    def scan(self, side: Side, extras: Sequence[str] = ()) -> Scan:
        found = side.engine.rows(self._select(side, extras), side.relation.params)
        # The other side may still be at work, which leaves time to import what comes next.
        self._pair.workspace.warm_up()
        checksums = {Checksum(int(bucket), int(rows), int(hashes) % 2**64) for bucket, rows, hashes, *_ in found}
        return Scan(checksums, [row[len(Checksum._fields) :] for row in found])

    def differing_in_engine(self) -> set[int]:
        """The buckets that differ, for two sides in one engine, which then returns nothing else."""
        both = " UNION ALL ".join(self._select(side) for side in self._pair)
        sql = f"SELECT DISTINCT tie_0 FROM ({both}) AS sums GROUP BY tie_0, tie_1, tie_2 HAVING COUNT(*) = 1"
        return {int(bucket) for (bucket,) in self._pair.source.engine.rows(sql, self._pair.params)}

    def narrowed_to(self, buckets: set[int]) -> Pair | None:
        """The sides without the other buckets, or None if so many differ that it would save little."""
        if len(buckets) > min(self._buckets.count // 2, _MOST_LISTED):
            return None
        listed = sorted(buckets) or [_NO_BUCKET]
        return self._pair.changed(lambda side: side.where(self._buckets.holding(side, listed)))

    def _select(self, side: Side, extras: Sequence[str] = ()) -> str:
        bucket = self._buckets.of(side)
        hashes = side.dialect.sum_hashes(self._hash(side, self._compared))
        columns = aliased([bucket, "COUNT(*)", hashes, *extras], "tie_")
        return side.relation.select(columns, side.dialect.group_by_first([bucket]))

    def _hash(self, side: Side, pairings: Sequence[Pairing]) -> str:
        """The engine's own fast hash if the other side's is the same. Else SHA-256, which every engine has."""
        other = self._pair.opposite(side)
        if side.dialect.name == other.dialect.name:
            fields = [(*side.field(pairing), other.field(pairing)[1]) for pairing in pairings]
            if fast := side.dialect.row_hash(fields, self._salt):
                return fast
        return side.dialect.digest(side.packed(pairings, prefix=f"{self._salt:x}"))


def differing_buckets(source: Scan, target: Scan) -> set[int]:
    return {checksum.bucket for checksum in source.checksums ^ target.checksums}


def rows_outside(buckets: set[int], scan: Scan) -> int:
    return sum(checksum.rows for checksum in scan.checksums if checksum.bucket not in buckets)
