"""How rows are dealt into buckets by their keys, and the filter that reads some buckets back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from tieout.model.schema import Kind
from tieout.recon.equality.pairing import Pairing
from tieout.recon.sides import Pair, Side
from tieout.sql.text import every, some

_ROWS_PER_BUCKET = 128
# In the workspace a row is cheap to read again, and fewer buckets fit the processor's cache.
_ROWS_PER_BUCKET_IN_WORKSPACE = 1024
# Each count of buckets, with the prime below it. A prime spreads integer keys that rise in even steps.
_PRIMES = {64: 61, 256: 251, 1024: 1021, 4096: 4093, 16384: 16381, 65536: 65521}
_MIXING_PRIME = 257
# With more integers than this in the key's range for each row, a few ranges might hold most of the rows.
_SPARSEST = 16
# The end of the last range must still fit in 64 bits.
_LARGEST_RANGED_KEY = 2**62
_MOST_RANGES = 200


@dataclass(frozen=True)
class Scattered:
    """Buckets that each draw from all over the table."""

    count: int
    of: Callable[[Side], str]

    def holding(self, side: Side, buckets: Sequence[int]) -> str:
        return side.dialect.among(self.of(side), buckets)


@dataclass(frozen=True)
class Ranges:
    """Buckets of neighbouring integer keys. NULL keys are in bucket 0.

    An index reads them back without a scan, and rows that were lost together, as the newest often are, spoil few.
    """

    count: int
    key: Pairing
    width: int
    first: int
    """The bucket of the lowest key."""

    def spread(self, count: int) -> list[int]:
        """So many buckets, evenly spaced."""
        return sorted({self.first + at * self.count // count for at in range(count)})

    def of(self, side: Side) -> str:
        return f"COALESCE({side.dialect.quotient(_integer(side, self.key), self.width)}, 0)"

    def holding(self, side: Side, buckets: Sequence[int]) -> str:
        key, tests = _integer(side, self.key), []
        # An engine with no index would hold each row against every range, so it gets only one.
        for first, last in _cover(buckets, 1 if side.dialect.columnar else _MOST_RANGES):
            up_to_the_end = f"{key} <= {(max(last, 0) + 1) * self.width - 1}"
            if first > 0:
                tests.append(f"{key} >= {first * self.width} AND {up_to_the_end}")
            else:
                tests.append(f"{up_to_the_end} OR {key} IS NULL")
        return every([some(tests), side.dialect.among(self.of(side), buckets)])


def choose_buckets(pair: Pair, keys: Sequence[Pairing], size: int, hashed: Callable[[Side], str]) -> Scattered | Ranges:
    """``hashed`` gives the hash of a row's key, or of all of it where there is no key."""
    rows_are_cheap = all(map(pair.is_in_workspace, pair)) and not pair.workspace.is_wide
    rows_each = _ROWS_PER_BUCKET_IN_WORKSPACE if rows_are_cheap else _ROWS_PER_BUCKET
    count = next((count for count in _PRIMES if count * rows_each >= size), max(_PRIMES))
    if not keys or not all(_holds_integers(pair, key) for key in keys):
        # With a power of two, it does not matter whether an engine's hashes are signed.
        return Scattered(count, lambda side: side.dialect.remainder(hashed(side), count))
    if len(keys) == 1 and (span := _dense_span(pair, keys[0], size)):
        width = _divided_up(len(span), count)
        return Ranges(_divided_up(len(span), width), keys[0], width, first=span.start // width)
    return Scattered(count, lambda side: _residue(side, keys, _PRIMES[count]))


def _holds_integers(pair: Pair, key: Pairing) -> bool:
    """Whether both sides' column does, or one side's does and the other is a text file's."""
    kinds = [key.columns[side.role].kind for side in pair if not side.dataset.grid]
    return key.kind == Kind.INTEGER and set(kinds) == {Kind.INTEGER}


def _integer(side: Side, key: Pairing) -> str:
    """A text file's number that is no such integer equals no key of the other side, so any bucket will do for it."""
    return f"TRY_CAST({side.value(key)} AS BIGINT)" if side.dataset.grid else side.value(key)


def _divided_up(number: int, divisor: int) -> int:
    return (number + divisor - 1) // divisor


def _dense_span(pair: Pair, key: Pairing, size: int) -> range | None:
    """The keys' range, if they can only be integers, fill it well, and it is cheap to ask."""
    for side in pair:
        ends_are_cheap = not side.dialect.bills_bytes and (side.dialect.columnar or side.is_unique([key]))
        if key.columns[side.role].freeform or not ends_are_cheap:
            return None

    def ends(side: Side) -> list[int | None]:
        return side.engine.scan(side.relation, [f"{end}({_integer(side, key)})" for end in ("MIN", "MAX")])

    found = [int(end) for both_ends in pair.each(ends) for end in both_ends if end is not None]
    if not found or min(found) < 0 or max(found) >= _LARGEST_RANGED_KEY:
        return None
    span = range(min(found), max(found) + 1)
    return span if len(span) <= _SPARSEST * size else None


def _residue(side: Side, keys: Sequence[Pairing], prime: int) -> str:
    remainder = side.dialect.remainder
    bucket, *more = (remainder(_integer(side, key), prime) for key in keys)
    for part in more:
        bucket = remainder(f"({bucket} * {_MIXING_PRIME} + {part})", prime)
    return f"COALESCE({bucket}, 0)"


def _cover(numbers: Sequence[int], most: int) -> list[tuple[int, int]]:
    """At most so many ranges that hold all the sorted numbers, parted at their widest gaps."""
    gaps = [(before, after) for before, after in pairwise(numbers) if after > before + 1]
    widest = sorted(gaps, key=lambda gap: gap[1] - gap[0], reverse=True)[: most - 1]
    cuts = sorted(widest)
    starts = [numbers[0], *(after for _, after in cuts)]
    ends = [*(before for before, _ in cuts), numbers[-1]]
    return list(zip(starts, ends, strict=True))
