"""Which rows a link's orphans are counted in, and what is known of the link afterwards."""

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto

from tieout.gate.findings import GateFinding
from tieout.gate.state.baseline import RECENT_READINGS, Baseline
from tieout.gate.state.context import RunContext
from tieout.gate.state.observation import Observation
from tieout.gate.state.profile import key_name
from tieout.gate.state.references import KeyCounts, Link, OrphanCount, Orphans

SMALL_INTEGER = 100
"""Any table that counts from 1 holds the integers up to here, so finding them in it proves little."""

# A name's values are contained if no more than this share of the rows, or of the distinct keys, is missing.
_STRAY_SHARE = 0.05
# Small integers prove a link only if they take in this share of the parent's keys.
_COVERED_SHARE = 0.5


class Scope(Enum):
    """The rows that must be compared with the parent."""

    NO_ROWS = auto()
    NEW_ROWS = auto()
    ALL_ROWS = auto()


def rows_to_compare(
    link: Link, known: Orphans | None, observation: Observation, baseline: Baseline, context: RunContext
) -> Scope:
    if known is None or not known.counts or context.is_build:
        return Scope.ALL_ROWS
    if known.parent_keys != link.parent_keys or (link.is_declared and not known.is_trusted):
        return Scope.ALL_ROWS
    # Only a checksum shows that no key was updated in place.
    if not observation.has_changed and observation.profile.checksum:
        return Scope.NO_ROWS
    may_wait = context.rescan and known.all_read_at and context.now - known.all_read_at < context.rescan
    if not may_wait:
        return Scope.ALL_ROWS
    if not observation.has_changed or not known.is_trusted:
        return Scope.NO_ROWS
    # The old rows' count is built on only if the rows past the watermark account for the whole change.
    added = observation.profile.rows - baseline.profile.rows
    was_only_added_to = added > 0 and observation.position.new_rows == added and not baseline.watermark.future_rows
    return Scope.NEW_ROWS if was_only_added_to else Scope.ALL_ROWS


def after_all_rows(
    link: Link, known: Orphans | None, found: KeyCounts, observation: Observation, context: RunContext
) -> Orphans:
    count = OrphanCount(found.rows, found.orphans)
    was_trusted = known is not None and known.is_trusted
    counts = list(known.counts) if known and was_trusted else []
    # A table with no keys says nothing of its habit, and neither does a reading that equals the last one.
    if count.rows and (observation.has_changed or counts[-1:] != [count]):
        counts.append(count)
    return Orphans(
        link=link.id,
        parent_schema=None if link.parent.schema == observation.outline.table.schema else link.parent.schema,
        is_trusted=was_trusted or link.is_declared or _proves_a_link(found),
        counts=counts[-RECENT_READINGS:],
        parent_keys=link.parent_keys if count.rows else None,
        all_read_at=context.now if context.rescan else None,
    )


def after_new_rows(known: Orphans, found: KeyCounts) -> Orphans:
    last = known.counts[-1]
    count = OrphanCount(last.rows + found.rows, last.orphans + found.orphans)
    return replace(known, counts=[*known.counts, count][-RECENT_READINGS:])


def after_accepting(references: Sequence[Orphans], accepted: Sequence[GateFinding]) -> list[Orphans]:
    """The share of orphans that was accepted becomes each link's whole habit."""
    shares = {found.column: found.current for found in accepted if found.type == "orphan_keys"}
    updated = []
    for one in references:
        share = shares.get(key_name(one.link.columns))
        if isinstance(share, float) and one.counts:
            rows = one.counts[-1].rows
            one = replace(one, counts=[OrphanCount(rows, share * rows)], parent_keys=None)
        updated.append(one)
    return updated


def _proves_a_link(found: KeyCounts) -> bool:
    if not found.rows:
        return False
    is_contained = min(found.orphans / found.rows, found.orphan_keys / found.keys) <= _STRAY_SHARE
    shared_keys = found.keys - found.orphan_keys
    covers_parent = shared_keys > 1 and shared_keys >= _COVERED_SHARE * found.parent_keys
    return is_contained and (covers_parent or not found.has_only_small_integers)
