"""The checks that only a file gets: values that do not fit their column, and a file that was sent before."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from statistics import median

from tieout.gate.findings import GateFinding, finding
from tieout.gate.state.clock import DAY, HOUR, MINUTE
from tieout.gate.state.deliveries import Delivery
from tieout.model.records import timestamp
from tieout.model.schema import INSTANTS, NUMBERS, Column

# A retry comes on the same day in UTC or, since a job may run across midnight, within this time.
_RETRY_WITHIN = 12 * HOUR
# Files that come closer together than this are being caught up on, and show no rhythm.
_SHORTEST_RHYTHM = 10 * MINUTE
_RECENT_DELIVERIES = 12
# The next file is due once this share of the usual wait has passed.
_NEARLY_DUE = 0.9


def misfit_values(misfits: Mapping[str, int], columns: Mapping[str, Column]) -> Iterator[GateFinding]:
    """``columns`` are those that are watched."""
    for name, count in misfits.items():
        if column := columns.get(name):
            values = "1 value does" if count == 1 else f"{count:,} values do"
            message = f"{values} not fit the column's type, {column.type}. The other checks take such a value as NULL."
            if column.kind in NUMBERS | INSTANTS:
                message += " If it is a word for NULL, pass it as --null-text."
            yield finding("type_changed", "CRITICAL", name, "misfit_count", 0, count, message, (0, 0))


def earlier_delivery(delivery: Delivery, learned: Sequence[Delivery]) -> Delivery | None:
    """The last one that had the same rows."""
    return next((one for one in reversed(learned) if one.content == delivery.content), None)


def is_retry(delivery: Delivery, earlier: Delivery, learned: Sequence[Delivery]) -> bool:
    """Whether a job is checking the same file again, as opposed to its sender having sent the same rows again."""
    waited = delivery.at - earlier.at
    is_soon = delivery.at // DAY == earlier.at // DAY or abs(waited) <= _RETRY_WITHIN
    namesakes = [one for one in learned if one.name == delivery.name]
    if not is_soon or namesakes[-1:] != [earlier]:
        return False
    # Where a new file takes this name every hour, the same rows an hour later are no retry.
    waits = [later.at - one.at for one, later in pairwise(namesakes[-_RECENT_DELIVERIES:])]
    has_rhythm = len(waits) > 1 and median(waits) >= _SHORTEST_RHYTHM
    return not (has_rhythm and waited >= _NEARLY_DUE * median(waits))


def sent_twice(earlier: Delivery) -> GateFinding:
    message = f"It has the same rows as the file that was learned at {timestamp(earlier.at)}."
    return finding("duplicate_file", "CRITICAL", None, "repeated_files", 0, 1, message, (0, 0))


def more_twins(twins: Sequence[tuple[str, str]], before: int) -> Iterator[GateFinding]:
    """``twins`` holds the name of each file of a glob that repeats another, with that other's."""
    if len(twins) > before:
        twin, first = twins[-1]
        message = f"{twin} is the same as {first}."
        if len(twins) > 1:
            message += f" In all, {len(twins):,} files repeat another."
        yield finding("duplicate_file", "CRITICAL", None, "repeated_files", before, len(twins), message, (0, before))
