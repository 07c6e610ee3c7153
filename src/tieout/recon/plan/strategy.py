"""Choosing how two sides are compared. It is one pure function, so every route that a verdict can take is here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from tieout.engines.dialect import Dialect
from tieout.model.schema import Kind
from tieout.recon.equality.pairing import Pairing, Pushdown, all_allow
from tieout.recon.plan.columns import Plan
from tieout.recon.roles import SOURCE, TARGET

CHECKSUMS_FROM_ROWS = 100_000
"""Below this, fetching every row takes less time than a scan for checksums saves."""
MOST_FETCHED = 100_000
"""Past this many differing rows, a warehouse counts its own differences."""
# Totals that ride in the scan for checksums are kept for each bucket, which takes memory.
_MOST_SUMS_PER_BUCKET = 4


class Route(Enum):
    """Where keys are counted and rows are paired."""

    TOTALS_ONLY = auto()
    """Nowhere: there is no key, and rows are not compared."""
    FETCHED = auto()
    """In the workspace, once both sides' rows are there."""
    IN_ENGINE = auto()
    """In the one engine that holds both sides. Only rows that are not identical leave it."""
    ONE_STATEMENT = auto()
    """As ``IN_ENGINE``, and with the totals in the same statement, since each read is billed."""


@dataclass(frozen=True, kw_only=True)
class Demand:
    """What the caller needs from a comparison."""

    rows: bool
    method: str = "auto"
    all_rows_fetched: bool = False
    """Both sides must be in the workspace whole, as for a fingerprint."""
    compares_repeats: bool = False
    """The rows of a key that repeats are compared as multisets."""
    all_differences_fetched: bool = False
    """Every difference must be in the workspace, however many there are, as for a file of them."""


@dataclass(frozen=True, kw_only=True)
class Placement:
    """Where the two sides are, and what is known of them before any row is counted."""

    dialects: tuple[Dialect, Dialect]
    shares_engine: bool = False
    both_in_workspace: bool = False
    both_on_servers: bool = False
    """Whether neither side is in the workspace."""
    keys_are_enforced: bool = False
    """Whether both sides have a unique index on the key."""
    estimated_rows: int = 0
    has_long_values: bool = False


@dataclass(frozen=True, kw_only=True)
class ChecksumPlan:
    from_rows: int
    """Checksums are taken only if a side has this many rows."""
    with_totals: bool
    """The size is known beforehand, so one scan gives both the checksums and the totals."""
    estimated_rows: int
    compared_in_engine: bool
    starts_with_a_trial: bool = False
    """If a trial suggests that nearly all buckets differ, no checksums are taken."""
    route: Route
    """For the rows of the buckets that differ."""


@dataclass(frozen=True, kw_only=True)
class Strategy:
    route: Route
    """For all the rows: when no checksums are taken, or when most buckets differ."""
    values: Sequence[Pairing] = ()
    """The columns that are read beside the key."""
    compares_rows: bool = False
    compares_repeats: bool = False
    checksums: ChecksumPlan | None = None
    skips_identical: bool = False
    """Fetched rows are first held against each other as texts, which settles two small tables that are the same."""
    most_fetched: int | None = None
    """With more differing rows than this, the engine counts them itself."""


def choose_strategy(plan: Plan, demand: Demand, place: Placement) -> Strategy:
    keys = plan.keys
    values = plan.values if demand.rows or demand.all_rows_fetched else ()
    if not keys and not values:
        return Strategy(route=Route.TOTALS_ONLY)
    fetching = Strategy(
        route=Route.FETCHED, values=values, compares_rows=demand.rows, compares_repeats=demand.compares_repeats
    )
    if demand.all_rows_fetched:
        return fetching

    if place.both_on_servers and place.keys_are_enforced and demand.method != "exact":
        fetching = replace(fetching, skips_identical=_checksums_are_sound(keys, values))

    dialect = place.dialects[SOURCE]
    in_one_server = place.shares_engine and not place.both_in_workspace
    engine_can_pair = in_one_server and all_allow(keys, Pushdown.MATCH_KEYS) and all_allow(values, Pushdown.SKIP_SAME)
    most_fetched = MOST_FETCHED if dialect.distributed and not demand.all_differences_fetched else None
    if engine_can_pair and dialect.bills_bytes and demand.method != "checksum":
        return replace(fetching, route=Route.ONE_STATEMENT, most_fetched=most_fetched)
    direct = replace(fetching, route=Route.IN_ENGINE, most_fetched=most_fetched) if engine_can_pair else fetching

    # Keys alone are counted faster where they are than through checksums.
    keys_need_no_fetch = not demand.rows and (engine_can_pair or place.both_in_workspace)
    # Hashing a long text takes several copies of it.
    if keys_need_no_fetch or place.has_long_values or not _checksums_are_sound(keys, values):
        return direct
    if demand.method == "exact" or (demand.method == "auto" and not _checksums_would_pay(keys, values, place)):
        return direct
    in_one_warehouse = place.shares_engine and dialect.distributed
    is_known_to_be_large = place.estimated_rows >= CHECKSUMS_FROM_ROWS
    checksums = ChecksumPlan(
        from_rows=0 if demand.method == "checksum" else CHECKSUMS_FROM_ROWS,
        with_totals=is_known_to_be_large and not in_one_warehouse and len(plan.sums) <= _MOST_SUMS_PER_BUCKET,
        estimated_rows=place.estimated_rows,
        compared_in_engine=in_one_warehouse,
        starts_with_a_trial=bool(keys) and demand.method == "auto",
        route=Route.IN_ENGINE if engine_can_pair and dialect.distributed else Route.FETCHED,
    )
    return replace(direct, checksums=checksums)


def _checksums_are_sound(keys: Sequence[Pairing], values: Sequence[Pairing]) -> bool:
    """Whether rows with one key always share a bucket, and rows with one hash are always equal."""
    # A float's -0 and 0 are one key with two texts.
    keys_share_a_bucket = all_allow(keys, Pushdown.COUNT_KEYS) and all(key.kind != Kind.FLOAT for key in keys)
    return keys_share_a_bucket and all_allow(values, Pushdown.SKIP_SAME)


def _checksums_would_pay(keys: Sequence[Pairing], values: Sequence[Pairing], place: Placement) -> bool:
    """Whether equal rows are likely to hash alike, and the scan to cost less than it saves."""
    source, target = place.dialects
    if source.hashes_slowly or target.hashes_slowly:
        return False
    if place.shares_engine and (source.bills_bytes or _indexes_can_pair(keys, place)):
        return False
    return all(_hashes_alike(pairing, same_dialect=source.name == target.name) for pairing in (*keys, *values))


def _hashes_alike(pairing: Pairing, *, same_dialect: bool) -> bool:
    if pairing.coarser is not None or pairing.tolerance:
        return False
    same_type = same_dialect and pairing.columns[SOURCE].type == pairing.columns[TARGET].type
    return same_type or pairing.pushdown >= Pushdown.MATCH_KEYS


def _indexes_can_pair(keys: Sequence[Pairing], place: Placement) -> bool:
    """Whether a server can merge the two sides along their keys' indexes, which beats hashing them."""
    if not keys or place.both_in_workspace or not place.dialects[SOURCE].prefers_joins:
        return False
    # Text is compared under another collation than its index has.
    return place.keys_are_enforced and all(key.kind in (Kind.INTEGER, Kind.UUID) for key in keys)
