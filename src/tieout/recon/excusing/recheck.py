"""``--recheck``: reading the differing keys again, to tell a copy that lags from one that is wrong."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from tieout.recon.equality.conditions import are_equal
from tieout.recon.excusing.key_filter import finds_every_row, narrowed_to
from tieout.recon.excusing.remainder import Remainder
from tieout.recon.rows.differences import MISSING, UNEXPECTED, Differences
from tieout.recon.sides import Pair
from tieout.sql.text import every


@dataclass(frozen=True)
class Recheck:
    times: int
    wait_and_reopen: Callable[[], Pair]
    """Both sides, in new snapshots."""
    differences_of: Callable[[Pair, bool], Differences | None]
    """Compares two sides, and is told whether they are narrowed. It gives None if keys repeat."""

    def settle(self, remainder: Remainder, pair: Pair) -> Remainder:
        """``pair`` must still be in the snapshots of the first pass."""
        run, first = pair.workspace.run, remainder.rest
        if not first.counts.in_all:
            return remainder
        run.progress("Looking up the differing keys")
        unsettled, keyless = first.only(first.has_key), first.only(f"NOT {first.has_key}")
        if not _count_keys(unsettled):
            return remainder
        can_narrow = finds_every_row(unsettled, pair)
        readings, notes, versions = [unsettled], list(remainder.notes), _file_versions(pair)
        for turn in range(1, self.times + 1):
            run.progress(f"Waiting for recheck {turn} of {self.times}")
            pair = self.wait_and_reopen()
            # A file that was written anew is no later state of the same rows, so all of it is judged again.
            is_rewritten = _file_versions(pair) != versions
            narrowed = narrowed_to(readings[-1], pair) if can_narrow and not is_rewritten else pair
            is_narrowed = all(narrowed[side.role] is not side for side in pair)
            if not is_narrowed and turn == 1:
                notes.append("--recheck read a side whole, since it could not look these keys up there.")
            now = self.differences_of(narrowed, is_narrowed)
            if now is None:
                notes.append(f"Recheck {turn} settled nothing, since keys repeated in it.")
                continue
            if is_rewritten:
                versions, keyless = _file_versions(pair), now.only(f"NOT {now.has_key}")
            is_open = now.has_key if is_rewritten else _has_partner(now, readings[-1:], "true")
            readings.append(
                now.only(f"{is_open} AND NOT {_has_caught_up(now, readings)}") if now.counts.in_all else now
            )
            if not _count_keys(readings[-1]):
                break
        last = readings[-1]
        has_moved = _source_moved(last, readings[-2]) if len(readings) > 1 else "false"
        return replace(
            remainder,
            rest=last.only(f"NOT {has_moved}").together_with(keyless),
            in_flight=last.only(has_moved),
            settled=_count_keys(unsettled, f"NOT {_has_partner(unsettled, [last], 'true')}"),
            notes=notes,
        )


def _file_versions(pair: Pair) -> list[object]:
    files = [file for side in pair if not side.dataset.snapshot for file in side.dataset.files]
    return [(file.name, file.size, file.modified) for file in files]


def _count_keys(differences: Differences, where: str = "true") -> int:
    (count,) = differences.scan([f"count(DISTINCT ({', '.join(differences.key_names)}))"], where)
    return int(count)


def _has_caught_up(now: Differences, readings: Sequence[Differences]) -> str:
    """The condition of a row whose target has reached a version that was seen in the source."""
    is_the_same_row = every(are_equal(value, f"old_s{at}", f"t{at}") for at, value in enumerate(now.values))
    both_absent = f"old_kind = {UNEXPECTED} AND kind = {MISSING}"
    both_present = f"old_kind <> {UNEXPECTED} AND kind <> {MISSING}"
    is_a_version = f"{both_absent} OR {both_present} AND {is_the_same_row}"
    return _has_partner(now, readings, f"NOT is_repeat AND NOT old_is_repeat AND ({is_a_version})")


def _source_moved(now: Differences, before: Differences) -> str:
    """The condition of a row whose source changed between the last two readings."""
    same_values = [f"old_s{at} IS NOT DISTINCT FROM s{at}" for at in range(len(now.values))]
    is_the_same = every([f"(old_kind = {UNEXPECTED}) = (kind = {UNEXPECTED})", *same_values])
    return _has_partner(now, [before], f"NOT is_repeat AND NOT old_is_repeat AND NOT {is_the_same}")


def _has_partner(now: Differences, readings: Sequence[Differences], condition: str) -> str:
    """Whether an earlier row of this key meets the condition, in which its columns start with ``old_``."""
    names = ["kind", "is_repeat", *now.key_names, *(f"s{at}" for at in range(len(now.values)))]
    earlier = " UNION ALL ".join(one.relation.select(f"{name} AS old_{name}" for name in names) for one in readings)
    same_key = every(f"old_{name} = {name}" for name in now.key_names)
    rows = f"({now.relation.select(['rowid AS tie_rowid', '*'])})"
    return f"rowid IN (SELECT tie_rowid FROM {rows} JOIN ({earlier}) ON {same_key} WHERE {condition})"
