"""The route that fetches both sides' rows into the workspace, and matches them there."""

from collections.abc import Sequence
from dataclasses import replace

from tieout.recon.measure.keys import KeyCounter, KeyCounts, Unmatched
from tieout.recon.roles import SOURCE
from tieout.recon.rows.differences import RowCounts
from tieout.recon.rows.matching import Matching, Task, rows_changed_meanwhile
from tieout.recon.rows.samples import list_repeated_keys
from tieout.recon.rows.small_tables import fetch_unless_identical
from tieout.recon.sides import Pair, Side


def match_fetched(task: Task) -> Matching:
    if task.strategy.skips_identical and task.narrowed is None:
        local = fetch_unless_identical(task)
        if local is None:
            return match_identical(task)
    else:
        local = task.rows.fetch([*task.keys, *task.values], copy=task.narrowed is not None)
    _check_nothing_was_lost(task, local)
    return match_in_workspace(task, local)


def match_in_workspace(task: Task, local: Pair) -> Matching:
    is_whole = task.narrowed is None
    matching = Matching(local=local, local_is_whole=is_whole)
    counter = KeyCounter(local, task.keys, task.totals if is_whole else None)
    if task.keys:
        local.workspace.run.progress("Counting keys")
        matching = replace(matching, key_counts=counter.counts if is_whole else _with_the_rest(task, counter.counts))
    if task.strategy.compares_rows and not matching.keys_repeat:
        return matching.with_differences(local, task)
    if task.strategy.compares_repeats:
        repeated = list_repeated_keys(local, task.keys)
        (fetched,) = local.workspace.engine.scan(repeated, ["count(*)"])
        # A key that repeats in the buckets that were set aside does so on both sides.
        set_aside = matching.key_counts[SOURCE].repeated - counter.counts[SOURCE].repeated
        return replace(matching.with_differences(local, task, repeated), repeated_keys=fetched + set_aside)
    return replace(matching, unmatched=counter.unmatched()) if task.keys else matching


def match_identical(task: Task) -> Matching:
    """For when the sides are known to have the same rows. Keys may still repeat, alike on both sides."""
    matching = Matching()
    if task.keys:
        matching = Matching(key_counts=_with_the_rest(task, [KeyCounts(), KeyCounts()]), unmatched=Unmatched(0, 0))
    if task.strategy.compares_rows and not matching.keys_repeat:
        return matching.with_counts(RowCounts())
    if task.strategy.compares_repeats:
        return replace(matching.with_counts(RowCounts()), repeated_keys=matching.key_counts[SOURCE].repeated)
    return matching


def _with_the_rest(task: Task, fetched: Sequence[KeyCounts]) -> list[KeyCounts]:
    """Each side's key counts. The rows that checksums set aside are the same on both, so one side's count serves."""
    counter = KeyCounter(task.whole, task.keys, task.totals)

    def ease_of_counting(side: Side) -> tuple[bool, ...]:
        return counter.is_known_unique(side), task.whole.is_in_workspace(side), side.dialect.prefers_joins

    easiest = max(task.whole, key=ease_of_counting)
    set_aside = counter.count(easiest) - fetched[easiest.role]
    counts = [found + set_aside for found in fetched]
    if [found.rows for found in counts] != [totals.keyed_rows for totals in task.totals]:
        raise rows_changed_meanwhile()
    return counts


def _check_nothing_was_lost(task: Task, local: Pair) -> None:
    """As many rows must be left behind on both sides: those that checksums set aside, or none."""
    left_behind = {
        task.totals[side.role].row_count - side.fetched_rows for side in local if side.fetched_rows is not None
    }
    expected = 0 if task.narrowed is None else task.rows_set_aside
    if len(left_behind) > 1 or (expected is not None and left_behind - {expected}):
        raise rows_changed_meanwhile()
